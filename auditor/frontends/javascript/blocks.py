"""Matches the braces of JavaScript or TypeScript source in one pass, without parsing it."""

import re

from msgspec import Struct

from auditor.parsers.grammars import DEPTH_LIMIT

# Parsing a smaller block costs less than skipping it.
MIN_BLOCK_SIZE = 40
# The approximate size of a run of statements that is parsed at once.
CHUNK_SIZE = 1 << 15

_TEMPLATE_TEXT = rb"(?:[^`\\$]++|\\.|\$(?!\{)|\$\{[^{}`\"'/]*+\})*+"
# Everything up to the next brace, slash or template literal that changes the scanner's state.
# A quote without a match on its line is JSX text.
_CODE = re.compile(
    rb"""[^{}"'`/\\]*+(?:(?:"[^"\\\n]*+(?:\\\r?.[^"\\\n]*+)*+"|'[^'\\\n]*+(?:\\\r?.[^'\\\n]*+)*+'"""
    rb"""|\{[^{}"'`/]{0,%d}+\}|//[^\n]*+|/\*[^*]*+(?:\*(?!/)[^*]*+)*+(?:\*/)?|`%b`|["']|\\.?)[^{}"'`/\\]*+)*+(.?)"""
    % (MIN_BLOCK_SIZE, _TEMPLATE_TEXT),
    re.S,
)
_TEMPLATE = re.compile(_TEMPLATE_TEXT + rb"(`|\$\{|)", re.S)
REGULAR_EXPRESSION = re.compile(rb"(?:[^/\\\[\n]++|\\[^\n]|\[(?:[^\]\\\n]++|\\[^\n])*+\]?)*+(/?)")
_MAX_UNTERMINATED_LENGTH = 1000
_OPERAND_END = re.compile(rb"""(?:[\w$)\]}"'`<\x80-\xff]|[\w)\]](?:\+\+|--))\Z""")
KEYWORD_END = re.compile(
    rb"(?<![\w$.])(?:return|typeof|case|in|of|void|delete|throw|else|do|yield|await|default|instanceof)\Z"
)
_PATTERN_USE = re.compile(rb"[a-z]*\.(?:test|exec)\(")
_SIGNATURE_ENDS = (b")", b") ", b"=>", b"=> ")
_RETURN_TYPE = re.compile(rb"\): [^;={}()?:\n]*[\w>\]] \Z")
_SWITCH_BODY = re.compile(rb"\s*+(?:case|default)\b")
# After a closing brace: the end of a statement, if a declaration follows. A bundler turns a class
# declaration in a lazy module into an assignment.
_STATEMENT_END = re.compile(
    rb"(?:[()\]]{0,9};)?(?:\s++|//[^\n]*+|/\*[^*]*+\*/)*+"
    rb"(?=(?:var|let|const|class|function|async function|export)\s|[\w$]++ ?= ?class\b)"
)
_OPEN_BRACE, _CLOSE_BRACE, _SLASH, _BACKTICK = b"{}/`"


class Blocks(Struct):
    """Each block is identified by the offset at which its content starts, which is 0 for the file."""

    # The blocks that appear to hold statements, in source order.
    starts: list[int] = []
    # The offset of each one's closing brace.
    ends: dict[int, int] = {}
    # Statement boundaries in each large block, about `CHUNK_SIZE` apart.
    boundaries: dict[int, list[int]] = {}


def scan_blocks(data: bytes) -> Blocks:
    """Return the blocks of `data`, or none if its braces do not balance."""
    blocks, size = Blocks(), len(data)
    position = data.find(b"\n") + 1 if data.startswith(b"#!") else 0
    # For each enclosing block: its start (negative for a template substitution) and its next boundary's minimum.
    stack: list[tuple[int, int]] = []
    start, next_boundary = 0, CHUNK_SIZE
    while (match := _CODE.match(data, position)) and match[1]:
        position = match.end()
        token = data[position - 1]
        if token == _OPEN_BRACE:
            stack.append((start, next_boundary))
            start, next_boundary = position, position + CHUNK_SIZE
        elif token == _SLASH:
            position = _skip_slash(data, position)
        elif len(stack) > DEPTH_LIMIT or (token == _CLOSE_BRACE and not stack):
            return Blocks()
        elif token == _BACKTICK or start < 0:
            if token == _CLOSE_BRACE:
                start, next_boundary = stack.pop()
            text = _TEMPLATE.match(data, position)
            if not text or not text[1]:
                return Blocks()
            position = text.end()
            if text[1] != b"`":
                stack.append((start, next_boundary))
                start, next_boundary = -1, size
        else:
            if position - start > MIN_BLOCK_SIZE and (start in blocks.boundaries or _holds_statements(data, start)):
                blocks.ends[start] = position - 1
            start, next_boundary = stack.pop()
            if position > next_boundary and (boundary := _STATEMENT_END.match(data, position)):
                blocks.boundaries.setdefault(start, []).append(boundary.end())
                next_boundary = position + CHUNK_SIZE
    if stack or position > size:
        return Blocks()
    blocks.starts = sorted(blocks.ends)
    return blocks


def _holds_statements(data: bytes, start: int) -> bool:
    """Guess from the text around the brace before `start`. The parser confirms the guess."""
    if data.endswith(_SIGNATURE_ENDS, 0, start - 1):
        return not _SWITCH_BODY.match(data, start)
    return data[start - 2] == ord(" ") and _RETURN_TYPE.search(data, max(start - 120, 0), start - 1) is not None


def _skip_slash(data: bytes, position: int) -> int:
    """Return the end of the operator or regular expression whose slash ends at `position`.

    The result is past the end of `data` for a long unterminated one, so that no text is scanned repeatedly.
    """
    # A trailing `!` is a negation before an operand, and a non-null assertion after one.
    preceding = data[max(position - 80, 0) : position - 1].rstrip(b" \t!")[-12:]
    if preceding.endswith(b"\n") and data[position : position + 1] == b" ":
        return position
    follows_operand = _OPERAND_END.search(preceding[-3:]) and not KEYWORD_END.search(preceding)
    if follows_operand and not preceding.endswith((b")", b"}")):
        return position
    limit = position + _MAX_UNTERMINATED_LENGTH if follows_operand else len(data)
    literal = REGULAR_EXPRESSION.match(data, position, limit)
    assert literal is not None
    if literal[1] and (not follows_operand or _PATTERN_USE.match(data, literal.end())):
        return literal.end()
    return position if literal.end() - position <= _MAX_UNTERMINATED_LENGTH else len(data) + 1
