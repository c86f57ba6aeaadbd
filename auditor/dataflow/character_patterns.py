"""Decides which characters a regular expression from the analyzed code admits, without running it on any input."""

import re
from itertools import accumulate

from auditor.patterns import compile_re2, is_valid_re2

MAX_PATTERN_LENGTH = 1000
# The characters with which a value can leave its position in a script.
METACHARACTERS = ";&|$`<>()\n"

_TOKEN = re.compile(r"\[\^?\]?(?:[^\]\\]|\\.)*\]|\\.|\(\?(?:P?<\w+>|<?[=!]|\w*:?)|\{[\d,]+\}|.", re.DOTALL)
_START_ANCHORS, _END_ANCHORS = ("^", r"\A"), ("$", r"\Z", r"\z")
_NEGATIVE_LOOKAROUNDS = ("(?!", "(?<!")


def is_restrictive_pattern(pattern: str, implied_anchors: str = "") -> bool:
    """Return whether `pattern` matches only whole strings without `METACHARACTERS`.

    `implied_anchors` has `^` and `$` if the matching function anchors the pattern at that end.
    """
    tokens = _TOKEN.findall(pattern) if len(pattern) <= MAX_PATTERN_LENGTH else []
    depths = accumulate((token[0] == "(") - (token == ")") for token in tokens)
    alternatives: list[list[str]] = [[]]
    lookaround_depth = 0
    for token, depth in zip(tokens, depths, strict=True):
        if lookaround_depth or token in _NEGATIVE_LOOKAROUNDS:
            lookaround_depth = 0 if depth < lookaround_depth else lookaround_depth or depth
        elif token == "|" and depth == 0:
            alternatives.append([])
        else:
            alternatives[-1].append(token)
    return all(
        alternative
        and ("^" in implied_anchors or alternative[0] in _START_ANCHORS)
        and ("$" in implied_anchors or alternative[-1] in _END_ANCHORS)
        and not any(map(_admits_metacharacter, alternative))
        for alternative in alternatives
    )


def matches_every_metacharacter(pattern: str) -> bool:
    """Return whether `pattern` is one character class that has all `METACHARACTERS`."""
    atom, *quantifiers = _TOKEN.findall(pattern[:MAX_PATTERN_LENGTH]) or [""]
    is_class = quantifiers in ([], ["+"], ["*"]) and is_valid_re2(atom)
    return is_class and all(compile_re2(atom).fullmatch(character.encode()) for character in METACHARACTERS)


def _admits_metacharacter(token: str) -> bool:
    if token in (*_START_ANCHORS, *_END_ANCHORS) or token[0] in "()|?*+{":
        return False
    return not is_valid_re2(token) or any(
        compile_re2(token).fullmatch(character.encode()) for character in METACHARACTERS
    )
