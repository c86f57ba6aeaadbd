"""Find values that are assigned to a credential-like name.

The search is textual, so that it applies to every language, to transcripts, and to the strings in reports.
"""

import re
from collections.abc import Iterator

from msgspec import structs

from auditor.analyzers.secrets.detection.catalog import CATALOG
from auditor.analyzers.secrets.detection.logins import match_header
from auditor.analyzers.secrets.detection.matches import Match, Strength, add_alternative, compile_bounded
from auditor.analyzers.secrets.detection.names import NameKind, classify_assigned_name, is_variable_name
from auditor.analyzers.secrets.detection.randomness import is_generated
from auditor.analyzers.secrets.detection.shapes import get_kind_by_name
from auditor.analyzers.secrets.detection.values import is_only_reference, is_random, is_reference, rate_value
from auditor.prefilter import Hit, Trigger
from auditor.sources.classify import is_media

_NAMES = CATALOG.names
_LAST_WORDS = (*_NAMES.passwords, *_NAMES.tokens, *(f"_{ending}" for ending in _NAMES.endings))

# These only locate a name. More detail slows compilation, and merging patterns halves the speed of the scan.
_WORD = f"(?:{'|'.join(_LAST_WORDS)})"
_NAME_PATTERNS = (
    rf"{_WORD}[\d_ ?+*]*[:=>][^\r\n]",
    # A quoted value, fallback or argument, or a `value` key on the next line.
    *(
        rf"""{word}[\d_ ]*[\\"'`\[\]):=,|?\s>(]+(?:or |[br]|n *|string = |\.unwrap_or[\w(| ]+)?[\\"'`v]"""
        for word in _LAST_WORDS
    ),
    # A bare value under a quoted name. JSON's numbers and booleans are shorter, or start like `1.5`.
    rf"""{_WORD}(?:_?\d)?["']\]? ?[:=] ?[^\s,}}][^\s,.}}][^\s,}}]{{4}}""",
    r"[-_](?:key|apikey|token|secret|pass|password|passwd|passphrase|pwd|auth) +\S{2}",
    r"""-(?:key|token|secret|password)["'],""",
    r'(?:key|token|secret|password)" \{',
    # A name with a suffix.
    r"""(?:api-?key|_key|token_|secret|password)[\w-]+[\\"'\] ?]*[:=]""",
)
_VALUE_FIRST = "- value: "

TRIGGER = Trigger([_VALUE_FIRST], patterns=_NAME_PATTERNS, caseless=True)

_QUOTE = r"""\\{0,15}+["'`]"""
_TYPE = r"(?:[\w.?|&'* ]|\[[^\]\n=]{0,80}+\]++|<[^>\n=]{0,60}+>++){1,80}+"
# A lookup whose fallback is the literal.
_LOOKUP = (
    rf"(?:[\w.?]{{1,80}}+(?:[(\[]{_QUOTE}\w++{_QUOTE}[)\]])?\s*+(?:\|\||\?\?|or\b)"
    rf"|os\.(?:getenv|environ\.get)\({_QUOTE}\w++{_QUOTE},)\s*+"
)
# The text between a name and its value.
_SEPARATOR = rf"""(?x)
    # The `value` that follows a `name`, as in Kubernetes.
      (?:{_QUOTE})?,?(?:\s|\\n)*+(?:{_QUOTE})?value(?:{_QUOTE})?:[ \t]*+
    # The same as attributes of XML or Terraform, and the default of a Terraform variable.
    | "(?:\s++value|\ \{{[^{{}}]{{0,300}}?\sdefault)\ *+=\ *+(?=")
    # Before quotes: an assignment with an optional type, a fallback, or the next argument.
    | (?:{_QUOTE}(?:[\])](?!,))?|\[\d*+\]|[\]?])?\ *+(?:(?::{_TYPE})?=|:=?|=>|\|\||\?\?|or|(?P<comma>,))
      \s*+(?:default=|[br@]|SecretStr\(|\(\s*+|(?(comma)(?!)|{_LOOKUP}))?(?={_QUOTE})
    # An XML element's text.
    | >(?=[^\s<]++</)
    # Before a bare value too: a setting, a Make variable, a shell default, a YAML block, or Markdown emphasis.
    | (?:{_QUOTE}|\*\*)?[ \t]*+(?::-|(?::{{1,2}}|[?+])=[ \t]|:\*\*[ \t]|:(?![:/])|\??=(?![=>]))[ \t]*+
      (?:&[\w-]++\ ++)?(?:[|>]-?\s++)?(?:"?\$\{{\w++:-)?
    | (?P<space>\ ++)
"""
_MAX_SEPARATOR_LENGTH = 400
_MAX_VALUE_LENGTH = 2048
_VALUE = (
    rf"""(?P<quote>\"{{3}}|'{{3}}|{_QUOTE})(?P<quoted>(?:[^\r\n"'`\\]++|(?!(?P=quote))(?:\\[^\r\n]|[^\r\n]))++)"""
    r"""|(?P<bare>(?:\\++[^\w\s"'`\0])?(?:[^\s"'`\\\0$<]++|<(?!/)|\$\{\{?+[^}\n]{0,200}+\}|\$)++)"""
)
_AFTER_COMMON_SCHEME = r"""(?i)(?:bearer|basic|token|bot|key) ++([^\s"'`\\]{1,4096}+)"""
# Any scheme, with a token or a first parameter.
_AFTER_ANY_SCHEME = r"""[A-Za-z][\w-]{1,23}+ ++(?:[A-Za-z_]{2,24}+=(?:\\*+["'])?(?=[\w+/]))?([^\s"'`\\,]{8,4096}+)"""
_VALUE_BEFORE_NAME = r"- value: [^\n]{1,2048}+\n ++name: ([\w.-]{1,120}+)"
_LOOKUP_CALLS = (b"env(", b"get(", b"setdefault(", b"set(", b"header(", b"define(", b"put(")


def find_assignments(data: bytes, hits: list[Hit]) -> Iterator[Match]:
    for offset, source in hits:
        entry = compile_bounded(_VALUE_BEFORE_NAME).match(data, offset) if source == _VALUE_FIRST else None
        if entry and (match := _match_value(data, offset + len(source), entry[1].decode(), offset)):
            yield match
    for name, start, end in find_credential_names(data, hits):
        separator = compile_bounded(_SEPARATOR).match(data, end, end + _MAX_SEPARATOR_LENGTH)
        if not (separator and _introduces_value(separator, name, data[max(start - 24, 0) : start])):
            continue
        if match := _match_value(data, separator.end(), name, start):
            is_doubtful = match.strength > Strength.DOUBT and (
                _is_other_syntax(data, start, separator[0], match) or _is_signed_link(data, start, name)
            )
            yield structs.replace(match, strength=Strength.DOUBT) if is_doubtful else match


def find_credential_names(data: bytes, hits: list[Hit]) -> Iterator[tuple[str, int, int]]:
    """Yield each credential-like name at one of `hits`, with its start and end."""
    end = -1
    for offset, source in hits:
        if source == _VALUE_FIRST or offset < end:
            continue
        head = compile_bounded(r"[\w.-]*").match(data[max(offset - 80, 0) : offset][::-1])
        tail = compile_bounded(r"[\w-]{0,60}").match(data, offset)
        start, end = offset - (head.end() if head else 0), tail.end() if tail else offset
        # In a JSON string, the `n` of an escaped line break precedes the name.
        start += start < offset and data.endswith(b"\\", 0, start)
        # Prose writes the name as two words.
        start -= len(b"API ") * (data[start:end].lower() == b"key" and data.endswith(b"API ", 0, start))
        if classify_assigned_name(name := data[start:end].decode()):
            yield name, start, end


def create_named_match(
    start: int, end: int, value: str, name: str, strength: Strength, *, is_bare: bool = False
) -> Match:
    vendor_kind = get_kind_by_name(value, name) if strength == Strength.LITERAL else ""
    kind = vendor_kind or ("password" if "pass" in name.lower() else "credential")
    return Match(start, end, value, kind, strength, name.lstrip("-."), is_bare, "medium")


def _match_value(data: bytes, offset: int, name: str, name_start: int) -> Match | None:
    literal = compile_bounded(_VALUE).match(data, offset, offset + _MAX_VALUE_LENGTH)
    if not (literal and classify_assigned_name(name)):
        return None
    is_bare = literal["bare"] is not None
    start, end = literal.span("bare" if is_bare else "quoted")
    scheme = compile_bounded(_AFTER_COMMON_SCHEME).match(data, start)
    if scheme and (header := match_header(data, start)):
        return structs.replace(header, name=name)
    has_parameters = scheme and re.search(rb"[^=]=[^=]|^\w{1,12}=$", scheme[1])
    match = _match_span(data, *(scheme.span(1) if scheme else (start, end)), name, name_start, is_bare=is_bare)
    is_other_scheme = name.lower().endswith("authorization") and (has_parameters or not scheme)
    if is_other_scheme and (parameter := compile_bounded(_AFTER_ANY_SCHEME).match(data, start)):
        parameter_match = _match_span(data, *parameter.span(1), name, name_start, is_bare=is_bare)
        return add_alternative(parameter_match, match) if parameter_match and match else parameter_match
    return match


def _match_span(data: bytes, start: int, end: int, name: str, name_start: int, *, is_bare: bool) -> Match | None:
    kind = classify_assigned_name(name)
    if is_bare:
        is_parameter = data.endswith((b"?", b"&", b";"), 0, name_start)
        end = start + len(_trim_bare_value(data[start:end], is_parameter=is_parameter))
    value = data[start:end].decode(errors="replace")
    strength = rate_value(value, kind, name, is_literal=not is_bare)
    if strength is None and _is_password_position(value, kind):
        strength = Strength.POSITION
    if strength is None or (is_bare and strength <= Strength.DOUBT and _is_code(value, name)):
        return None
    return create_named_match(start, end, value, name, strength, is_bare=is_bare)


def _is_password_position(value: str, kind: NameKind) -> bool:
    """Return whether an implausible `value` can still be a password, such as `ab{cd}ef`, or `ab` in `ab\\cd`."""
    is_fragment = len(value) < 4 and value.lower() not in CATALOG.values.stock
    return kind in ("password", "token") and (is_fragment or is_reference(value)) and not is_only_reference(value)


def _is_code(value: str, name: str) -> bool:
    """Return whether `value` is a call, a subscript, or a variable of the same name, as in `token=self._token`."""
    qualifier = value.lower().removesuffix(name.lower().rpartition(".")[2].lstrip("-_"))
    has_same_name = qualifier != value.lower() and re.fullmatch(r"(?:[a-z_.]*[._])?", qualifier) is not None
    return has_same_name or re.match(r"[A-Za-z_.]+[(\[](?:[A-Za-z_.]*[)\]]?,?)$", value) is not None


def _introduces_value(separator: re.Match[bytes], name: str, preceding: bytes) -> bool:
    """A space or a comma introduces a value only after an option, in `ENV` or `#define`, or in a lookup's arguments."""
    if separator[0] == b":" and preceding.endswith((b":", b"/", b"${")):
        # A segment of an address, such as a secret reference or an image name, or the shell's `${NAME:?message}`.
        return False
    is_option = name.startswith("--") or (name.startswith("-") and preceding.endswith(b" "))
    if is_option or not (separator["space"] or separator["comma"]):
        return True
    if separator["space"]:
        return preceding.endswith((b"ENV ", b"#define "))
    is_lookup = preceding.rstrip(b"\\\"' \r\n").lower().endswith(_LOOKUP_CALLS)
    return is_lookup and (is_variable_name(name) or "-" in name or name.istitle())


def _is_other_syntax(data: bytes, name_start: int, separator: bytes, match: Match) -> bool:
    """Return whether `match` only resembles an assignment, as in a sentence or a template."""
    preceding = data[max(name_start - 80, 0) : name_start].rpartition(b"\n")[2]
    if separator.lstrip(b"\\")[:1] in (b'"', b"'", b"`"):
        # The last word of a sentence that is a key, as in a translation table.
        return re.search(rb"[a-zA-Z] \Z", preceding) is not None and b":" in separator and "_" not in match.name
    if not match.is_bare:
        # The quote closes the string that contains the name, or belongs to a psql variable.
        quote = data[match.start - 2 : match.start]
        is_closing = preceding.endswith(quote[1:]) and not quote.startswith(b"\\")
        return not is_generated(match.value) and (is_closing or separator == b" :")
    is_inside_line = preceding.strip(b" \t-") and re.match(rb",? [a-z]", data[match.end : match.end + 3])
    is_sentence = separator == b": " and is_inside_line and match.kind != "password"
    is_template_variable = preceding.endswith(b"$") and b" " in separator
    return bool(is_sentence or is_template_variable) and not (match.encodings or is_random(match.value))


def _is_signed_link(data: bytes, name_start: int, name: str) -> bool:
    """Return whether `name` is the parameter that grants access to one image or document, as in `a.png?token=`."""
    if not data.endswith((b"?", b"&"), 0, name_start):
        return False
    url = compile_bounded(r"""(\.\w{3,4})\?[^\s"'?]*+\Z""").search(data, max(name_start - 600, 0), name_start)
    is_link_parameter = classify_assigned_name(name) == "vague" or name.lower().startswith("x-amz-")
    return is_link_parameter and url is not None and is_media(url[1].decode())


def _trim_bare_value(value: bytes, *, is_parameter: bool) -> bytes:
    """Remove the next parameter of a URL or connection string, and trailing punctuation."""
    if is_parameter:
        value = re.split(rb"[&;#]", value, maxsplit=1)[0]
    return value if value.startswith((b"$", b"{")) else re.split(rb"[&;,]\w+=", value, maxsplit=1)[0].rstrip(b",;)}]")
