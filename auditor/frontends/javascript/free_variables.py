"""Decides from the tokens of a function that it does not use an outer variable, so that it need not be lowered."""

import re

from auditor.frontends.javascript.tokens import Tokens
from auditor.ir.builder import find_variable
from auditor.ir.nodes import Function, Variable

# Lowering a smaller function costs little more than scanning it.
MIN_FUNCTION_SIZE = 100
_WINDOW_SIZE = 200
_USE = re.compile(rb"\(|\.[\w$]++\(")
_KEY_END = re.compile(rb"\s*+:")
_PARAMETER_END = re.compile(rb"\s*+[,)}=:]")
_DECLARATION_KEYWORD = re.compile(rb"(?<![\w$.#])(let|const|var|function ?\*?) ?\Z")
# The rest of a parameter list or of a loop's header, with at most one level of parentheses and no literal.
_HEADER_END = rb"""(?:[^()"'`/]++|\([^()"'`/]*+\))*+\)"""
_BODY_START = re.compile(_HEADER_END + rb"(?:[ \t]*+(=>)\s*+|[ \t]*+)(\{?)")
_METHOD_PARAMETERS = re.compile(rb"\(" + _HEADER_END + rb" ?\{")
# These two match reversed text, which ends a search at the first character that does not fit.
_PRECEDING_PARAMETERS = re.compile(rb"(?:\.\.\.)?\s*+(?:[,{][\w$\s,{}]*+)?\(")
_FUNCTION_HEAD = re.compile(rb" ?(?:(?:[\w$]++ ?)?\*? ?noitcnuf(?![\w$.])|(?P<name>[\w$]++)(?: cnysa)?\s*+[{};,])")
_NON_METHODS = frozenset(word[::-1] for word in b"if for while switch with await".split())


class FreeVariableFilter:
    def __init__(self, data: bytes) -> None:
        self._data = data
        # Only for the functions that are not lowered.
        self._tokens: dict[Function, Tokens] = {}

    def may_use(self, function: Function, variable: Variable, offsets: list[int]) -> bool:
        """Return whether a name in `function` that ends at one of `offsets` may be the outer `variable`."""
        name = variable.name
        # CommonJS code also uses these variables as members: `module.exports` and `exports.name`.
        if name == "exports" or function.owner_module.exports.get(name) is variable:
            return True
        if find_variable(function.enclosing_scope, name) is not variable:
            return False
        if function.lowered:
            self._tokens.pop(function, None)
            return True
        data, length = self._data, len(name.encode())
        offsets = [end for end in offsets if data[end - length - 1] not in b".#" or data[end - length - 2] == ord(".")]
        if not offsets:
            return False
        # A name that is first called or dereferenced is rarely local, so scanning would be wasted.
        is_used = _USE.match(data, offsets[0]) and not _METHOD_PARAMETERS.match(data, offsets[0])
        if is_used or function.end - function.start < MIN_FUNCTION_SIZE:
            return True
        tokens = self._tokens.pop(function, None) or Tokens(data, function.start, function.end)
        if not tokens.is_complete or self._has_free_occurrence(function, tokens, length, offsets):
            return True
        self._tokens[function] = tokens
        return False

    def _has_free_occurrence(self, function: Function, tokens: Tokens, length: int, offsets: list[int]) -> bool:
        data, scope_end = self._data, 0
        for end in offsets:
            start = end - length
            if end <= scope_end or tokens.get_literal_length(start):
                continue
            previous = data[tokens.find_previous_end(start) - 1] if start > function.start else ord(";")
            is_key = previous in b"{," and _KEY_END.match(data, end)
            if is_key or (previous in b"{};," and _METHOD_PARAMETERS.match(data, end)):
                continue
            scope_end = self._find_variable_scope(tokens, start, end) or self._find_parameter_scope(
                function, tokens, start, end
            )
            if not scope_end:
                return True
        return False

    def _find_variable_scope(self, tokens: Tokens, start: int, end: int) -> int:
        """Return an offset up to which the declaration of `data[start:end]` is in scope, or 0 if it is not one."""
        data = self._data
        keyword = _DECLARATION_KEYWORD.search(data, start - len(b"function * "), start)
        if keyword is None:
            return 0
        if keyword[1].startswith(b"function"):
            return end
        previous_end = tokens.find_previous_end(keyword.start())
        if data[previous_end - 1] == ord("("):
            body = _BODY_START.match(data, end)
            return tokens.get_block_end(body.end()) if body and body[2] else end
        is_statement = data[previous_end - 1] in b";{}" or b"\n" in data[previous_end : keyword.start()]
        return tokens.get_block_end(start) if is_statement and data[previous_end - 1] not in b"<," else 0

    def _find_parameter_scope(self, function: Function, tokens: Tokens, start: int, end: int) -> int:
        """Return the end of the function whose parameter `data[start:end]` is, or 0 if it may not be one."""
        data = self._data
        if start == function.start and data.startswith((b"=>", b" =>"), end):
            return function.end
        reversed_text = data[max(start - _WINDOW_SIZE, 0) : start][::-1]
        parameters, body = _PRECEDING_PARAMETERS.match(reversed_text), _BODY_START.match(data, end)
        if not parameters or not body or tokens.get_literal_length(opening := start - parameters.end()):
            return 0
        if opening < function.start or not _PARAMETER_END.match(data, end):
            return 0
        if not body[1]:
            head = _FUNCTION_HEAD.match(reversed_text, parameters.end())
            if not head or head["name"] in _NON_METHODS or tokens.get_literal_length(start - head.end()):
                return 0
        if body[2]:
            return tokens.get_block_end(body.end())
        return function.end if body[1] and data[function.start : opening] in (b"", b"async", b"async ") else 0
