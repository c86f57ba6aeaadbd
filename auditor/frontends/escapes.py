"""Decodes the backslash escapes of string literals."""

import re
import unicodedata

_ESCAPE = re.compile(
    r"\\(?:x([0-9a-fA-F]{2})|u\{([0-9a-fA-F]{1,6})\}|u([0-9a-fA-F]{4})|U([0-9a-fA-F]{8})"
    r"|([0-3]?[0-7]{1,2})|N\{([\w -]+)\}|(\r\n|.))",
    re.S,
)
_SIMPLE = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f", "v": "\v", "\n": "", "\r\n": ""}


def decode_escapes(text: str, *, keeps_unknown: bool) -> str:
    """`keeps_unknown` retains the backslash of an unrecognized escape."""

    def decode_escape(match: re.Match[str]) -> str:
        if digits := match[1] or match[2] or match[3] or match[4] or match[5]:
            code = int(digits, 8 if match[5] else 16)
            return "\ufffd" if 0xD800 <= code <= 0xDFFF or code > 0x10FFFF else chr(code)
        if match[6]:
            try:
                return unicodedata.lookup(match[6])
            except KeyError:
                return match[0]
        return _SIMPLE.get(match[7], match[0] if keeps_unknown and match[7] not in "\\'\"" else match[7])

    return _ESCAPE.sub(decode_escape, text) if "\\" in text else text
