"""Lists the imports of a JavaScript or TypeScript file without parsing it."""

import re
from collections.abc import Iterator

from auditor.frontends.import_scanner import CodeScanner, ImportStatement
from auditor.frontends.javascript.require_aliases import find_require_aliases

_STRING = rb""" "(?:[^"\\\n]++|\\.?)*+"? | '(?:[^'\\\n]++|\\.?)*+'? """
_COMMENT = rb" //[^\n]*+ | /\*(?:[^*]++|\*(?!/))*+(?:\*/)? "
# A slash starts a regular expression only where an operand is expected.
_REGULAR_EXPRESSION = rb"""
    (?:(?<=[(,=:\[!&|?{;>])|(?<=[(,=:\[!&|?{;>\s][ \t])|(?<=return)|(?<=return[ ]))
    /(?![*/>])(?:[^/\\\[\n]++|\\[^\n]?|\[(?:[^\]\\\n]++|\\[^\n]?)*+\]?)*+/?
"""
MAX_TEMPLATE_DEPTH = 3


def _build_template_pattern() -> bytes:
    """Return the pattern of a template literal whose substitutions nest up to `MAX_TEMPLATE_DEPTH` deep."""
    template, block = rb"`(?:[^`\\]++|\\.?)*+`?", rb"\{[^}]*+\}?"
    for _ in range(MAX_TEMPLATE_DEPTH):
        tokens = b"|".join((_STRING, _COMMENT, _REGULAR_EXPRESSION, b"/", template, block))
        block = rb"""\{(?:[^{}`"'/]++|%b)*+\}?""" % tokens
        template = rb"`(?:[^`\\$]++|\\.?|\$(?:%b)?)*+`?" % block
    return template


_SCANNER = CodeScanner(b"\"'`/", b"|".join((_STRING, _COMMENT, _REGULAR_EXPRESSION, b"/", _build_template_pattern())))
_GAP = rb"(?:\s++|//[^\n]{0,500}+|/\*[^*]{0,500}+\*/){0,40}+"
_SPECIFIER = rb"""(?P<quote>["'`])(?P<specifier>[^"'`\n]{1,500}+)(?P=quote)"""
_CLAUSE = rb"(?:[\w$\s,*]{0,200}?(?:\{(?P<names>[^{};]{0,20000}+)\}\s*+)?\bfrom\s*+)?"
_STATIC_IMPORT = re.compile(rb"import\b\s*+(?P<type>type\s++(?!from\b))?" + _CLAUSE + _SPECIFIER)
_EXPORT_FROM = re.compile(
    rb"export\b\s*+(?P<type>type\s*+)?(?:\*\s*+(?:as\s++[\w$]++\s*+)?|\{(?P<names>[^{};]{0,20000}+)\}\s*+)from\s*+"
    + _SPECIFIER
)
_REQUIRE_FACTORY = rb"createRequire\([\w$.]{1,80}+\)"
_REEXPORT = re.compile(rb"(?:__export(?:Star)?\(|__reExport\([\w$]++,|module\.exports ?=) ?\Z")
_CALL = re.compile(rb"(?:" + _REQUIRE_FACTORY + rb"|[\w$]++)\s*+\(" + _GAP + _SPECIFIER + rb"\s*+[,)]")
_KEYWORDS = (
    re.compile(_REQUIRE_FACTORY + rb"\("),
    re.compile(rb"import\b(?![.:,;)])"),
    re.compile(rb"""require\s*+\(\s*+["'`/]"""),
    re.compile(rb"export\s*+(?:type\s*+)?[{*]"),
)
_TYPE_POSITION = re.compile(rb"\btypeof\s+\Z")
_TYPE_MEMBER = re.compile(rb"\.(?!(?:then|catch|finally)\b)[\w$]")
_MEMBER_ACCESS = re.compile(rb"(?:(?<!\.)(?<!module)\.|[A-Za-z0-9$]|(?<!\b_)_)\Z")


def list_imports(data: bytes) -> Iterator[ImportStatement]:
    """Yield each `import`, `export from`, `require()` and `import()` with a literal specifier."""
    aliases = [name.encode() for name in find_require_aliases(data) if name not in ("require", "__require")]
    alias_calls = [re.compile(rb"%b(?<![\w$]%b)(?=\([\"'`])" % ((re.escape(name),) * 2)) for name in aliases]
    for keyword in _SCANNER.find_matches(data, *_KEYWORDS, *alias_calls):
        start = keyword.start()
        floor = max(start - 12, 0)
        if _MEMBER_ACCESS.search(data, floor, start) and not keyword[0].startswith(b"createRequire"):
            continue
        if call := _CALL.match(data, start):
            if b"${" not in call["specifier"]:
                is_type_only = call[0].startswith(b"import") and bool(
                    _TYPE_POSITION.search(data, floor, start) or _TYPE_MEMBER.match(data, call.end())
                )
                is_reexported = _REEXPORT.search(data, max(start - 80, 0), start) is not None
                yield ImportStatement(_decode_specifier(call), start, call.end(), (), is_type_only, True, is_reexported)
        elif statement := _STATIC_IMPORT.match(data, start) or _EXPORT_FROM.match(data, start):
            yield ImportStatement(_decode_specifier(statement), start, statement.end(), (), _is_type_only(statement))


def _decode_specifier(match: re.Match[bytes]) -> str:
    return match["specifier"].decode(errors="replace")


def _is_type_only(statement: re.Match[bytes]) -> bool:
    if statement["type"]:
        return True
    names = [name.split() for name in (statement["names"] or b"").split(b",") if name.strip()]
    has_default = b"," in statement[0].partition(b"{")[0]
    return bool(names) and not has_default and all(len(name) in (2, 4) and name[0] == b"type" for name in names)
