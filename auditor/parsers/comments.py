"""Find the comments in text that has no parser."""

import re
from bisect import bisect_right
from collections.abc import Iterator

from auditor.sources.files import SourceFile

# Each pattern also matches the tokens inside which a comment delimiter has no effect.
_STRING = rb""""(?:[^"\\\n]++|\\.)*+"?|'(?:[^'\\\n]++|\\.)*+'?"""
_C_TOKEN = rb"(?s)/\*(?P<body>.*?)(?:(?P<end>\*/)|\Z)|`[^`]*+`?|//[^\n]*+|\\.|" + _STRING
# In a style sheet, `//` occurs in unquoted URLs.
_CSS_TOKEN = rb"(?s)/\*(?P<body>.*?)(?:(?P<end>\*/)|\Z)|url\([^)\n\"']*+|" + _STRING
_MARKUP_TOKEN = (
    rb"(?is)<!--(?P<body>.*?)(?:(?P<end>--!?>)|(?<=<!--)-?>|\Z)|<!\[CDATA\[.*?(?:\]\]>|\Z)"
    rb"""|<(?P<element>script|style)\b(?:[^>"']++|"[^"]*+"?|'[^']*+'?)*+>?(?P<source>.*?)(?:</(?P=element)|\Z)"""
    rb"""|<\w(?:[^>"']++|"[^"]*+"?|'[^']*+'?)*+"""
)
# In any other text, only a delimiter at the start of a line opens a comment.
_LINE_START_TOKEN = (
    rb"(?ms)^[ \t]*+(?:/\*[\s*!]|<!--|<\#|\{\{-? ?/\*|\{\#|\{- |\(\* |--\[\[|=begin\b|\#=\s)"
    rb"(?P<body>.*?)(?:(?P<end>\*/|-->|\#[}>]|-\}|\*\)|^[ \t-]*+\]\]|^=end\b|=\#)|\Z)"
)
_SUFFIXES = {
    _C_TOKEN: "c h cc cpp hpp cs go rs java kt kts scala groovy gradle swift dart m mm php proto tf hcl sql scss less",
    _CSS_TOKEN: "css",
    _MARKUP_TOKEN: "xml plist config csproj props xsl xslt",
}
_TOKEN_BY_SUFFIX = {suffix: token for token, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}

# After `# ` or `// `, a quote is part of the comment. After another marker it may be code: `*p = "`, `#define A "`.
_COMMENT_LINE = re.compile(r"""\s*(?:(?:#+|//+)\s|(?:#|//|/?\*|;|--\s|<!--|REM\s)(?:(?!\*/|-->)[^"'`])*\Z)""")
_TRAILING_COMMENT = re.compile(r"""(?:^|\s)(?:#|//|/\*)\s[^"'`]*\Z""")


class BlockComments:
    """The terminated block comments of `file`, whose content is `data`."""

    def __init__(self, file: SourceFile, data: bytes) -> None:
        token = _TOKEN_BY_SUFFIX.get(file.name.rpartition(".")[2].lower(), _LINE_START_TOKEN)
        self._boundaries = list(_find_boundaries(_MARKUP_TOKEN if file.format == "html" else token, data, 0, len(data)))

    def __contains__(self, offset: int) -> bool:
        return bisect_right(self._boundaries, offset) % 2 == 1


def _find_boundaries(token: bytes, data: bytes, start: int, end: int) -> Iterator[int]:
    """Yield the start and the end offset of each comment."""
    for match in re.compile(token).finditer(data, start, end):
        if match["end"]:
            yield from match.span("body")
        elif token is _MARKUP_TOKEN and match["element"]:
            inner_token = _CSS_TOKEN if match["element"].lower() == b"style" else _C_TOKEN
            yield from _find_boundaries(inner_token, data, *match.span("source"))


def is_in_line_comment(prefix: str) -> bool:
    """Return whether a line comment is open after `prefix`, the start of a line."""
    is_style_rule = prefix.lstrip().startswith(("#", "*")) and re.search(r"\{[^}]*\burl\(\W?\Z", prefix)
    return bool((_COMMENT_LINE.match(prefix) and not is_style_rule) or _TRAILING_COMMENT.search(prefix))
