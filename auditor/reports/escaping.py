"""Escapes scanned text for terminals, CI logs, JSON and Markdown."""

import re
lazy import json

lazy from msgspec.json import format as indent

# CI runners obey `::name` at the start of a line, where wrapping can put any word, and `##[` or `##vso[` anywhere.
_CI_COMMAND = r"(?<!\S):(?=:[A-Za-z])|#(?=#[a-z]{0,12}\[)"


def escape_line(text: str) -> str:
    """Return `text` as one line, with non-printable characters and CI commands escaped."""
    if not text.isprintable():
        text = "".join(character if character.isprintable() else _escape_character(character) for character in text)
    if "::" in text or "##" in text:
        text = re.sub(_CI_COMMAND, lambda match: f"{match[0]}\\", text)
    return text


def _escape_character(character: str) -> str:
    return " " if character == "\t" else character.encode("unicode_escape").decode()


def format_json(data: object) -> str:
    """Return indented ASCII JSON in which no string is a terminal sequence or a CI command."""
    # Scanned JSON can contain a lone surrogate, which strict parsers reject.
    encoded = json.dumps(data, ensure_ascii=False).encode(errors="replace")
    text = indent(encoded).decode().replace("##", "#\\u0023")
    if not text.isascii() or "\x7f" in text:
        text = re.sub("[^\n -~]+", lambda match: json.dumps(match[0])[1:-1], text)
    return text + "\n"


def escape_command_data(text: str) -> str:
    """Escape the message of a GitHub workflow command. The lines of `text` must be printable."""
    return text.replace("%", "%25").replace("\n", "%0A")


def escape_command_property(text: str) -> str:
    return escape_command_data(escape_line(text)).replace(":", "%3A").replace(",", "%2C")


def format_markdown_code(text: str) -> str:
    text = escape_line(text)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if len(fence) > 1 else ""
    return f"{fence}{padding}{text}{padding}{fence}"


def escape_markdown(text: str) -> str:
    """Wrap each word with special characters in a code span, where GitHub creates no link or mention."""

    def wrap_word(match: re.Match[str]) -> str:
        before, quoted, word, after = match.groups()
        if word and "(" in word and after.startswith(")"):
            word, after = f"{word})", after[1:]
        is_plain = word and re.fullmatch(r"""["']?[^\W_]+(?:[-'/][^\W_]+|[.,]\d+)*["']?|[(),.;:…·→]""", word)
        return match[0] if is_plain else f"{before}{format_markdown_code(quoted or word)}{after}"

    return re.sub(r"(\(?)(?:`([^`]+)`|(\S+?))(\)?[.,;:]?)(?!\S)", wrap_word, escape_line(text))
