"""Find credentials in authorization headers, URLs, login tuples and command-line options."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import islice

from msgspec import structs

from auditor.analyzers.secrets.detection.catalog import CATALOG, PasswordOption
from auditor.analyzers.secrets.detection.encodings import decode_base64
from auditor.analyzers.secrets.detection.matches import Match, Strength, compile_bounded
from auditor.analyzers.secrets.detection.randomness import is_generated
from auditor.analyzers.secrets.detection.values import is_only_reference, rate_value
from auditor.prefilter import Hit, Trigger

_SCHEME = r"(?:bearer|basic) [\w+/.~=:-]{8}"
_USER_INFO = r"://[^\s/@]+@"
_LOGIN_TUPLE = r"""\w+\W{1,2}\s*+(?:["'][^"'\n]{0,256}+["']|[\w.]++),\s*+["']([^\s"'\\]{4,512}+)["']\s*+[)\]]"""
# For each hit that precedes a user name, the pattern from the hit to the password.
_PASSWORD_AFTER_USER = {
    **dict.fromkeys(("auth=(", "BasicAuth(", "DigestAuth("), _LOGIN_TUPLE),
    # Lines of .netrc and .pgpass, where another file quotes them.
    "machine ": r"""machine [\w.-]{1,253}+(?:\s|\\n)++login \S{1,256}?(?:\s|\\n)++password "?([^\s"'\\]{4,512}+)""",
    ":5432:": r""":5432:[\w*-]{1,63}+:[\w*.@-]{1,63}+:([^\s"'\\]{4,512}+)""",
    # SQL statements that set a user's password.
    "IDENTIFIED BY '": r"""(?i)IDENTIFIED BY '([^\s"'\\]{4,512}+)'""",
    "WITH PASSWORD '": r"""(?i)WITH PASSWORD '([^\s"'\\]{4,512}+)'""",
}
# Commands that read a password from standard input, and the `echo` that pipes it to one.
_STDIN_READERS = ("sudo -S", "--password-stdin", "--with-token")
_PIPED_PASSWORD = (
    r"""(?:echo|printf)(?: -n| ["']?%s(?:\\+n)?["']?)? (?:\\*+["'])?([^\s"'`\\|]++)"""
    r"""(?:(?!; |&& | \| |\\n)[^\n])* ?\|[^|\n;&]*+\Z"""
)
_MAX_COMMAND_LENGTH = 1000
# A command can have several, such as an old and a new password.
_MAX_PASSWORD_COUNT = 4
# How far before a keyword its command can start.
_MAX_PREFIX_LENGTH = 300
# What separates arguments in a command line or in an argument list.
_ARGUMENT_SEPARATOR = r"""(?:\\*+["'],\s*+\\*+["']|(?:[ \t]|\\\r?\n)++(?:\\*+["'])?)"""
_LEADING_FLAGS = rf"(?:{_ARGUMENT_SEPARATOR}-(?:P \w+|\w))*{_ARGUMENT_SEPARATOR}"
_COMMAND_END = r"""(?<![\\,])(?<![\\,]\r)\n|(?<!\\)\\n| \|\|? |&&|;\s++[a-z]++\s|\)["'],|\),? \w++\(|["']\s*+\]|`"""
_ARGUMENT = r"""[^\s"'`\\]"""
_LEADING_ESCAPE = r"""(?:\\++[^\w\s"'`]|(?:\\*+["'])++(?=\w))?"""
_USER_NAME = r"""([^\s"'`\\:%]{0,256}+)(?:\\*+["'])?[:%](?:\\*+["'](?![\s,)\]]))?"""


# Flags, with the cost that follows `htpasswd -C`.
_FLAGS = rf"(?:(?<=C){_ARGUMENT_SEPARATOR}\d++|{_ARGUMENT_SEPARATOR}-\w++)*+"
_OPERAND = rf"""{_ARGUMENT_SEPARATOR}[^\s"'`\\|;&>]*+(?:\\*+["'](?=[ \t]))?"""


def _list_keywords(option: PasswordOption) -> set[str]:
    """Return the spellings of the commands of `option` in a command line and in an argument list."""
    commands = [f" {option.subcommand}"] if option.subcommand else option.commands
    return {
        (command + " " * option.is_common_text).replace(" ", separator)
        for command in commands
        for separator in (" ", '", "', '","', "', '")
    }


_OPTIONS_BY_KEYWORD: dict[str, list[PasswordOption]] = {}
for _option in CATALOG.password_options:
    for _keyword in sorted(_list_keywords(_option)):
        _OPTIONS_BY_KEYWORD.setdefault(_keyword, []).append(_option)

TRIGGER = Trigger(
    [*_PASSWORD_AFTER_USER, *_STDIN_READERS, *_OPTIONS_BY_KEYWORD], patterns=(_SCHEME, _USER_INFO), caseless=True
)


def find_logins(data: bytes, hits: list[Hit]) -> Iterator[Match]:
    for offset, source in hits:
        if source == _SCHEME:
            match = match_header(data, offset)
        elif source == _USER_INFO:
            match = _match_user_info(data, offset)
        elif source in _PASSWORD_AFTER_USER:
            login = compile_bounded(_PASSWORD_AFTER_USER[source]).match(data, offset)
            match = login and create_password_match(data, *login.span(1))
        elif source in _STDIN_READERS:
            match = _match_piped_password(data, offset, source)
        else:
            end = offset + len(source.rstrip("\"', "))
            results = (list(_find_option_values(data, offset, end, option)) for option in _OPTIONS_BY_KEYWORD[source])
            yield from next(filter(None, results), ())
            continue
        if match:
            yield match


def match_header(data: bytes, offset: int) -> Match | None:
    """Return the credential after the `Bearer` or `Basic` at `offset`."""
    header = compile_bounded(r"(?i)(bearer|basic) ([\w+/.~-]{1,4096}+=*+)(:[\w+/.~-]{1,4096}+)?").match(data, offset)
    if not header:
        return None
    value, start = header[2].decode().rstrip("."), header.start(2)
    if header[1].lower() == b"bearer":
        # In `ID:SECRET`, the id need not be random.
        tokens = (value, data[start : header.end()].decode().rstrip("."))
        token = next((token for token in tokens if rate_value(token, "token") == Strength.LITERAL), "")
        return (
            Match(start, start + len(token), token, "bearer token", Strength.LITERAL, confidence="medium")
            if token
            else None
        )
    pair = compile_bounded(r"[ -9;-~]*:([ -~]+)").fullmatch(decode_base64(header[2])) if len(value) >= 6 else None
    if not pair:
        return None
    strength = _rate_password(pair[1].decode()) or Strength.DOUBT
    return Match(start, start + len(value), pair[1].decode(), "basic-auth password", strength, encodings=("base64",))


def create_password_match(data: bytes, start: int, end: int, kind: str = "password") -> Match | None:
    """Return a match for the password of a login, unless it is a reference."""
    value = data[start:end].decode(errors="replace")
    strength = _rate_password(value)
    if strength is None and is_only_reference(value):
        return None
    return Match(start, end, value, kind, Strength.POSITION if strength is None else strength)


def _rate_password(value: str) -> Strength | None:
    """Next to a user name, dictionary words can only be a password."""
    strength = rate_value(value, "password")
    return Strength.LITERAL if strength == Strength.WORDS else strength


def _match_user_info(data: bytes, offset: int) -> Match | None:
    url = compile_bounded(r"""://([^\s/:@"'`\[]{0,256}+)(?::([^\s/"'`\\]{0,512}))?@(?=[\w\[${])""").match(data, offset)
    if not url:
        return None
    host, _, path = data[url.end() : url.end() + 200].partition(b"/")
    if host.decode("latin-1").endswith(CATALOG.values.public_hosts):
        return None
    password = create_password_match(data, *url.span(2), "password in a URL") if url[2] else None
    if password and url[1] == url[2]:
        # The default login of a development service.
        return structs.replace(password, strength=min(password.strength, Strength.DOUBT))
    # A self-hosted Sentry DSN has a public key and a numeric project id.
    is_dsn = re.match(rb"\d+(?![\w./-])", path) is not None
    if (password and password.strength != Strength.POSITION) or is_dsn:
        return password
    return _match_token(data, *url.span(1), "token in a URL") or password


def _match_token(data: bytes, start: int, end: int, kind: str) -> Match | None:
    """Return a match if the user name from `start` to `end` is a token."""
    value = data[start:end].decode(errors="replace")
    is_token = len(value) >= 20 and is_generated(value) and rate_value(value, "vague") == Strength.LITERAL
    return Match(start, end, value, kind, Strength.LITERAL, confidence="medium") if is_token else None


def _match_piped_password(data: bytes, offset: int, reader: str) -> Match | None:
    pipe = compile_bounded(_PIPED_PASSWORD).search(data, max(offset - _MAX_PREFIX_LENGTH, 0), offset)
    # Hits are case-insensitive, and `sudo -s` reads no password.
    return create_password_match(data, *pipe.span(1)) if pipe and data.startswith(reader.encode(), offset) else None


def _find_option_values(data: bytes, command_start: int, command_end: int, option: PasswordOption) -> Iterator[Match]:
    if data[command_end : command_end + 1] not in b" \t\"'\\" or not _is_command_start(data, command_start, option):
        return
    pattern, ceiling = _compile_option(option), command_end + _MAX_COMMAND_LENGTH
    arguments = (
        pattern.finditer(data, command_end, ceiling) if option.options else [pattern.match(data, command_end, ceiling)]
    )
    for argument in islice(arguments, _MAX_PASSWORD_COUNT):
        if not argument or compile_bounded(_COMMAND_END).search(data, command_end, argument.start()):
            return
        # A wrapper's own options precede the wrapped command, whose options have other meanings.
        if option.is_wrapper and not compile_bounded(_LEADING_FLAGS).fullmatch(data, command_end, argument.start()):
            return
        if match := _match_option_value(data, argument.end(), option):
            yield match


def _match_option_value(data: bytes, offset: int, option: PasswordOption) -> Match | None:
    user = _USER_NAME if option.form == "login" else "()"
    value = compile_bounded(rf"{user}({_LEADING_ESCAPE}{_ARGUMENT}{{0,512}}+)").match(data, offset)
    if not value:
        return None
    password = value[2].decode(errors="replace")
    if re.match(r"(?:[:*)\]},]*|--?[a-z-]+)$", password):
        # A grant's wildcard, the next option, or no password at all.
        return _match_token(data, *value.span(1), "API key") if option.form == "login" else None
    match = create_password_match(data, *value.span(2))
    if match and option.form == "separate" and rate_value(password.rstrip(")"), "password") == Strength.WORDS:
        # Prose has the same form: "pass sshpass -p followed by".
        strength = Strength.WORDS if option.options else Strength.DOUBT
        return Match(match.start, match.end, password, match.kind, strength)
    return match


def _is_command_start(data: bytes, offset: int, option: PasswordOption) -> bool:
    """Return whether the keyword at `offset` starts a word or, if it is a subcommand, follows one of its commands."""
    if not option.subcommand:
        return not compile_bounded(r"(?<!\\)[A-Za-z0-9]\Z").search(data[max(offset - 2, 0) : offset])
    command = rf"(?:\b|(?<=\\n))(?:{'|'.join(option.commands)})\b(?:(?!{_COMMAND_END})[\s\S])*+\Z"
    return compile_bounded(command).search(data, max(offset - _MAX_PREFIX_LENGTH, 0), offset) is not None


@cache
def _compile_option(option: PasswordOption) -> re.Pattern[bytes]:
    """Return a pattern from the first `-` of an option to the start of its value."""
    operands = f"{_FLAGS}(?:{_OPERAND}){{{option.operand_count}}}{_ARGUMENT_SEPARATOR}(?![|;&>#])"
    if not option.options:
        return re.compile(operands.encode())
    forms = []
    for name in option.options:
        if option.operand_count:
            forms.append(name[1:] + operands)
        elif name.startswith("--"):
            forms.append(rf"{name[1:]}(?:=(?:\\*+[\"'])?|{_ARGUMENT_SEPARATOR})")
        else:
            separate = "" if option.form == "attached" else f"{_ARGUMENT_SEPARATOR}|"
            forms.append(rf"{name[1:]}(?:{separate}=?(?:\\*+[\"'](?![,\]]))?(?={_LEADING_ESCAPE}{_ARGUMENT}))")
    # A literal first character lets the search skip other text.
    return re.compile(rf"""-(?<=[\s"']-)(?:{"|".join(forms)})""".encode())
