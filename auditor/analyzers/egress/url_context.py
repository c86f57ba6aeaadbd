"""Decide from the text before a URL whether it is contacted, where no parser gives its role."""

import re

from auditor.analyzers.egress.keys import is_address_key, is_mention_key, is_output_name, load_keys
from auditor.analyzers.egress.programs import NETWORK_PROGRAMS
from auditor.extraction.urls import is_api_url
from auditor.parsers.comments import is_in_line_comment

# The number of characters before a URL that are examined.
CONTEXT_LENGTH = 300

_RESOURCE_PREFIX = re.compile(
    r"""(?:\b(?:src|srcset|action|poster|data-src)\s*=\s*|@import\s+|\burl\(\s*|\bimportScripts\(\s*
    |<link\b(?![^<>]*rel=.?(?:canonical|alternate|license|author|help))[^<>]*\bhref\s*=\s*)\\?["']?\Z""",
    re.I | re.X,
)
_REQUEST_PREFIX = re.compile(
    r"""(?:\b(?:fetch|urlopen|WebSocket|EventSource|sendBeacon|import|(?:requests|httpx|axios)\.\w+)\(\s*|\bfrom\s+)"""
    r"""\\?["'`]\Z"""
)
_KEY_PREFIX = re.compile(
    r"""(xmlns:\w+|[\w$@.-]{1,60})\\?["']?\]?\s{0,8}(?::=|=>|[:=])\s{0,8}[rfb]?\\?["'`<]?(?:git\+)?\Z"""
)
_CALL_PREFIX = re.compile(r"""(\w+)!?\(\s*["'`]\Z""")
# A comparison, or navigation of the user's browser.
_NON_REQUEST_PREFIX = re.compile(
    r"""(?:[=!]==?|\bcase|\b(?:window\.open|location\.(?:assign|replace)|openExternal|(?i:starts_?with|ends_?with)"""
    r"""|includes|contains|equals|indexOf|has|match|test|split|replace|RegExp|compile)\()\s*["'`]\Z"""
)
_SENTENCE = re.compile(r"(?:[^\W\d_]+[,.]? ){3}[^\W\d_]+")


def find_resource_loader(preceding: str) -> str:
    """Return the end of `preceding`, the text before a URL, if it is markup, a style or a call that loads the URL."""
    match = _RESOURCE_PREFIX.search(preceding[-CONTEXT_LENGTH:]) or _REQUEST_PREFIX.search(preceding[-60:])
    return match[0] if match else ""


def is_loaded_resource(preceding: str) -> bool:
    return bool(find_resource_loader(preceding))


def is_prose(text: str) -> bool:
    """Return whether `text` starts like a sentence and not like a command line."""
    return re.match(r"\s*(?:\d+\. )?[A-Z][a-z][\w.]*[,:]? \(?\w", text) is not None


def is_regular_expression(preceding: str, url: str, following: str) -> bool:
    """Return whether `url`, between `preceding` and `following`, is part of a regular expression."""
    is_escaped = following.startswith(("\\.", "\\\\.", "[.]", "\\d", "\\\\d"))
    return is_escaped or preceding.endswith(("^", "^(", "^(?:")) or re.match(r"[^/]*//[^/]*\.[*+]", url) is not None


def is_contacted_in_text(preceding: str, url: str, *, is_markup: bool = False, is_record: bool = False) -> bool:
    """Return whether `url` is contacted. `preceding` is the text before it, which can span lines.

    In markup (`is_markup`) and in logged records (`is_record`), only a key that names an address is evidence.
    """
    previous_lines, _, prefix = preceding.rpartition("\n")
    catalog, words = load_keys(), [word.strip("@-\"'`$(") for word in prefix.split()]
    statement = re.split(r"[{;] ", prefix)[-1].split()
    directive = statement[0].lower() if statement and statement[1:2] != ["="] else ""
    if is_in_line_comment(prefix):
        return False
    if is_loaded_resource(preceding):
        return True
    # `return "URL"` in a programming language is no redirect: a redirect has a status code.
    if directive in catalog.inbound_directives and (directive != "return" or "".join(statement[1:2]).isdigit()):
        return False
    if _NON_REQUEST_PREFIX.search(prefix[-60:]):
        return False
    if key_match := _KEY_PREFIX.search(prefix[-90:]):
        key = key_match[1]
        if is_mention_key(key, is_api=is_api_url(url)):
            return False
        if prefix.count('"') % 2 == 0 or " " not in prefix.rpartition('"')[2].strip(": "):
            # "Source: URL" is a sentence, not a setting.
            return is_address_key(key) if is_markup or is_record else not (key.istitle() and prefix.endswith(": "))
    if call := _CALL_PREFIX.search(prefix):
        return not is_output_name(call[1]) and not call[1].lower().startswith(("print", "fprint", "eprint"))
    if prefix.endswith(('"', "'", "`")):
        return not is_record and not (words and is_output_name(words[0]))
    if not NETWORK_PROGRAMS.isdisjoint(words[:3]) and not is_output_name(words[0]):
        return True
    if is_markup or is_record:
        return False
    if not words:
        # A URL on a line of its own continues a sentence, or else is an item of a list.
        previous_line = previous_lines.rstrip().rpartition("\n")[2]
        return is_in_line_comment(previous_line) or not _SENTENCE.search(previous_line)
    is_directive = directive in catalog.upstream_directives or directive in catalog.source_directives
    if (is_directive or (len(words) == 1 and is_address_key(words[0]))) and not _SENTENCE.search(prefix):
        return not words[0].istitle() or is_api_url(url)
    return len(words) <= 2 and (prefix.lstrip().startswith("-") or prefix.endswith(("+", "@ ")))
