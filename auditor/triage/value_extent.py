"""Find the end of a credential's value in text of unknown syntax.

A quote or a backslash ends a value in one syntax and continues it in another. In doubt, the value continues.
"""

import re

_MAX_VALUE_LENGTH = 4096
# A quote before the value, or before its user name.
_OPENING_QUOTE = re.compile(r"""(\\{0,15})(\"{3}|'{3}|["'`])(?:[\w.@-]{1,64}:)?\Z""")
_UNQUOTED = re.compile(
    r"""(?x)(?:
        # Any character but the start of a closing tag.
        (?!</)[^\s"'`\\]
        # Quotes inside a shell word or a YAML scalar.
      | (?:\\*+["'`])++(?=[^\s,;:.)\]}+>|&"'`\\/])
        # An escape, unless it is a line break in a JSON string.
      | \\++(?![nrt](?:[\w-]++[=:]|[\s"\\$>]|\Z))[^\r\n"'`]
    )*+"""
)
# A concatenated literal. A URL, an option, a variable or a key after a shell argument is not one.
_ADJACENT_LITERAL = re.compile(
    r"""\\*+["'`]{1,3}+(?:\s|\\\r?\n)*+\+?\s*+[rb]?(\\*+["'`])(?!\w++://|[-$\s,;:)\]}]|[\w-]++: )"""
    r"""(?:(?!\1)(?:\\.|[^\\\n]))++(?=\1(?!:))"""
)
_NEXT_PARAMETER = re.compile(r"[&;,][\w-]++=")
_MAPPING_KEY = re.compile(r"""[ \t]*+(?:- )?["']?[\w.-]++["']?(?::| +=) ++""")
_BRACKETS = {")": "(", "]": "[", "}": "{"}


def find_value_span(text: str, start: int, end: int, *, is_password: bool) -> tuple[int, int]:
    """Return the span of the whole value whose first part is from `start` to `end`."""
    ceiling = start + _MAX_VALUE_LENGTH
    if text.endswith("=", 0, start) and (parameter := _NEXT_PARAMETER.search(text, end, end + 200)):
        ceiling = parameter.start()
    opening = _OPENING_QUOTE.search(text, max(start - 84, 0), start)
    closing = _find_closing_quote(text, start, ceiling, *opening.groups()) if opening else None
    quoted_end = end = max(end, closing or 0)
    if is_password and not opening:
        end = max(end, _find_plain_scalar_end(text, start, ceiling))
    while unquoted := _UNQUOTED.match(text, end, max(ceiling, end)):
        end = unquoted.end()
        if not (adjacent := _ADJACENT_LITERAL.match(text, end, max(ceiling, end))):
            break
        closing = quoted_end = end = adjacent.end()
    return start, end if closing and end == quoted_end else trim_punctuation(text, start, end)


def trim_punctuation(text: str, start: int, end: int) -> int:
    """Return `end` without the trailing separators, and closing brackets that were opened before `start`."""
    value = text[start:end]
    unmatched = {closing: value.count(closing) - value.count(opening) for closing, opening in _BRACKETS.items()}
    while end > start + 1 and (text[end - 1] in ",;" or unmatched.get(text[end - 1], 0) > 0):
        end -= 1
        unmatched[text[end]] = unmatched.get(text[end], 0) - 1
    return end


def _find_closing_quote(text: str, start: int, ceiling: int, backslashes: str, quote: str) -> int | None:
    closing = re.escape(backslashes + quote)
    # A doubled quote, and the shell's '\'' and '"'"', are part of the value.
    embedded = rf"""{closing}(?:\\++'|\\*+"\\*+'\\*+")?{closing}""" if len(quote) == 1 else "(?!)"
    # Inside an escaped string, an unescaped quote closes the outer string.
    character = r"[^\\]" if len(quote) == 3 else rf"[^\\\n{quote}]"
    escape = rf"\\{{{len(backslashes) + 1}}}\\{{0,{len(backslashes)}}}.|\\." if backslashes else r"\\."
    body = re.compile(rf"(?:{embedded}|(?!{closing})(?:{escape}|{character}))*+(?={closing})")
    match = body.match(text, start, ceiling)
    return match.end() if match else None


def _find_plain_scalar_end(text: str, start: int, ceiling: int) -> int:
    """Return the end of a YAML or INI value that can contain spaces, or `start` if the line is no such entry."""
    floor = max(start - 200, 0)
    line_start = max(text.rfind("\n", floor, start) + 1, floor)
    scalar = re.compile(r"[^\s]++(?:[ \t]++[^\s#]\S*+)*+").match(text, start, ceiling)
    return scalar.end() if scalar and _MAPPING_KEY.fullmatch(text, line_start, start) else start
