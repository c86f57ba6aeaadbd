"""Finds the literals, comments and blocks of one function without parsing it.

`blocks.scan_blocks` may guess, because the parser confirms its result. Nothing confirms this one, so it does not.
"""

import re
from array import array
from bisect import bisect_right

from auditor.frontends.javascript.blocks import KEYWORD_END, REGULAR_EXPRESSION

_TEMPLATE_TEXT = re.compile(rb"(?:[^`\\$]++|\\.|\$(?!\{))*+(?:`|\$\{)", re.S)
# Group 1 is a string or a comment. Group 2 is a character whose meaning depends on the preceding tokens.
_TOKEN = re.compile(
    rb"""[^{}"'`/<]*+(?:<(?!\s*+[A-Za-z_$>\x80-\xff])[^{}"'`/<]*+)*+"""
    rb"""(?:("[^"\\\n]*+(?:\\\r?.[^"\\\n]*+)*+"|'[^'\\\n]*+(?:\\\r?.[^'\\\n]*+)*+'"""
    rb"""|//[^\r\n]*+|/\*[^*]*+(?:\*(?!/)[^*]*+)*+\*/)|(.))""",
    re.S,
)
_OPERAND_END = re.compile(rb"""[\w$)\]"'`\x80-\xff]""")
_PARENTHESES = re.compile(rb"""\)(?:[^()"'`/\n]++|\)(?:[^()"'`/\n]++|\)[^()"'`/\n]*+\()*+\()*+\(""")
_CONTROL_KEYWORD_END = re.compile(rb"(?:(?<![\w$.])(?:if|while|for|with|await)|[/\n])[ \t]*\Z")
_MAX_PARENTHESES_LENGTH = 300
_OPEN_BRACE, _CLOSE_BRACE, _SLASH, _BACKTICK, _LESS_THAN = b"{}/`<"


class Tokens:
    """The tokens of `data[start:end]`, which are valid only if `is_complete`."""

    def __init__(self, data: bytes, start: int, end: int) -> None:
        self._data, self._start, self._end = data, start, end
        # The start and end of each comment, string, regular expression and text of a template literal.
        self._literal_edges = array("I")
        # The end of each brace, and the index in `_block_ends` of the innermost block that is open after it.
        self._brace_ends, self._block_indexes, self._block_ends = array("I", [0]), array("I", [0]), array("I", [end])
        self.is_complete = self._scan()

    def get_literal_length(self, offset: int) -> int:
        """Return the length of the literal or comment that contains `offset`, or 0 if `offset` is in code."""
        index = bisect_right(self._literal_edges, offset)
        return self._literal_edges[index] - self._literal_edges[index - 1] if index % 2 else 0

    def get_block_end(self, offset: int) -> int:
        """Return the end of the innermost braces around `offset`."""
        return self._block_ends[self._block_indexes[bisect_right(self._brace_ends, offset) - 1]]

    def find_previous_end(self, offset: int) -> int:
        """Return the end of the last token before `offset`, which is in code."""
        data, edges = self._data, self._literal_edges
        while offset > self._start:
            index = bisect_right(edges, offset - 1)
            if index % 2 and data.startswith((b"//", b"/*"), edges[index - 1]):
                offset = edges[index - 1]
            elif data[offset - 1] in b" \t\r\n":
                offset -= 1
            else:
                break
        return offset

    def _scan(self) -> bool:
        """Return false at JSX, at a slash that only a parser can classify, and at a syntax error."""
        data, position, end, edges = self._data, self._start, self._end, self._literal_edges
        # For each enclosing block: its index, and whether it is a template substitution.
        stack = [(0, False)]
        while match := _TOKEN.match(data, position, end):
            position = match.end()
            if match.lastindex == 1:
                edges.extend(match.span(1))
                continue
            token = data[position - 1]
            if token == _OPEN_BRACE:
                stack.append((len(self._block_ends), False))
                self._block_ends.append(end)
            elif token == _CLOSE_BRACE and len(stack) > 1:
                index, is_substitution = stack.pop()
                self._block_ends[index] = position
                token = _BACKTICK if is_substitution else token
            elif token == _SLASH and (slash_end := self._skip_slash(position)):
                edges.extend((position - 1, slash_end) if slash_end > position else ())
                position = slash_end
                continue
            elif token == _LESS_THAN and (data[position - 2] == _LESS_THAN or self._follows_operand(position - 1)):
                continue
            elif token != _BACKTICK:
                return False
            if token == _BACKTICK:
                if not (text := _TEMPLATE_TEXT.match(data, position, end)):
                    return False
                edges.extend((position - 1, text.end()))
                position = text.end()
                if data[position - 1] == _OPEN_BRACE:
                    stack.append((len(self._block_ends), True))
                    self._block_ends.append(end)
            self._brace_ends.append(position)
            self._block_indexes.append(stack[-1][0])
        return len(stack) == 1

    def _follows_operand(self, offset: int) -> bool:
        data, end = self._data, self.find_previous_end(offset)
        is_operand = _OPERAND_END.match(data, end - 1) or self.get_literal_length(end - 1)
        return bool(is_operand) and data[end - 1] != _OPEN_BRACE and not KEYWORD_END.search(data, end - 10, end)

    def _skip_slash(self, position: int) -> int:
        """Return the end of the operator or regular expression whose slash ends at `position`, or 0 if unknown."""
        data, end = self._data, self.find_previous_end(position - 1)
        # A trailing `!` is a negation before an operand, and a non-null assertion after one.
        while data[end - 1] == ord("!"):
            end = self.find_previous_end(end - 1)
        if data[end - 1] == ord(")"):
            return 0 if self._may_end_condition(end) else position
        if self._follows_operand(end):
            return position
        if data.endswith((b"}", b"<", b">", b"++", b"--", b"."), 0, end) and not data.endswith(b"=>", 0, end):
            return 0
        literal = REGULAR_EXPRESSION.match(data, position, self._end)
        return literal.end() if literal and literal[1] else 0

    def _may_end_condition(self, end: int) -> bool:
        """Return whether a statement may follow the parenthesis that ends at `end`."""
        parentheses = _PARENTHESES.match(self._data[max(end - _MAX_PARENTHESES_LENGTH, 0) : end][::-1])
        start = end - parentheses.end() if parentheses else 0
        return not parentheses or _CONTROL_KEYWORD_END.search(self._data, start - 20, start) is not None
