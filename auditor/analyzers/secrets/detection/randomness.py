"""Distinguish generated tokens from identifiers by their pairs of adjacent characters."""

import re
from functools import cache, lru_cache
from itertools import pairwise

# For each letter, the letters that commonly follow it in English words and identifiers.
_COMMON_SUCCESSORS = {
    "a": "bcdfgiklmnprstuvwxy", "b": "aceijlorsuy", "c": "acdehiklorstuy", "d": "adefilorstuy",
    "e": "abcdefgilmnopqrstuvwxy", "f": "adefilorstu", "g": "aeghilnorsu", "h": "aeiortu", "i": "abcdefglmnoprstvxz",
    "j": "aeosu", "k": "aeis", "l": "abdefilopstuy", "m": "abeilmopstu", "n": "acdefgiklnopstuv",
    "o": "abcdfgiklmnoprstuvwx", "p": "acdehiloprstuy", "q": "u", "r": "acdefgiklmnoprstuvy", "s": "aceghiklmopstuy",
    "t": "acdefhilmoprstuy", "u": "abcdefgilmnoprst", "v": "aeio", "w": "aehinors", "x": "ceipt", "y": "npst",
    "z": "aeio",
}  # fmt: skip
# Randomness is evident in a prefix of this length.
SAMPLE_LENGTH = 256
_ALPHANUMERIC_RUN = re.compile("[A-Za-z0-9]+")


@cache
def _score_pair(first: str, second: str) -> float:
    """Return roughly the log-likelihood ratio of the pair in random text against the pair in an identifier."""
    if first.isdigit():
        return 0 if second.isdigit() else 3
    if second.isdigit():
        return 2.5
    if first.islower() and second.isupper():
        return 1
    is_common = second.lower() in _COMMON_SUCCESSORS[first.lower()]
    return (-1 if is_common else 2.5) if first.islower() else (-0.5 if is_common else 3)


def score_randomness(text: str) -> float:
    """Return the mean score per letter or digit: about -0.5 for an identifier, and about 1.4 for a token."""
    runs = _ALPHANUMERIC_RUN.findall(text, 0, SAMPLE_LENGTH)
    return sum(_score_pair(*pair) for run in runs for pair in pairwise(run)) / max(sum(map(len, runs)), 1)


@lru_cache(maxsize=4096)
def is_generated(token: str) -> bool:
    """Return whether `token`, or one of its alphanumeric runs, is long and random enough to be a generated value."""
    # Numbers and timestamps are no evidence.
    runs = [
        run for run in _ALPHANUMERIC_RUN.findall(token, 0, SAMPLE_LENGTH) if not re.fullmatch(r"\d{4,}T?\d*Z?", run)
    ]
    if any(len(run) >= 16 and score_randomness(run) > 0.15 for run in runs):
        return True
    # A model name has a high score too, but its runs are short.
    is_mixed_case = len(re.findall("[a-z][A-Z]", token)) >= 2
    longest = max(map(len, runs), default=0)
    return (
        sum(map(len, runs)) >= 12
        and (longest >= 12 or (is_mixed_case and longest >= 6))
        and score_randomness(token) > (0.5 if len(token) >= 16 else 0.8)
        and (len(token) >= 16 or is_mixed_case or not token.isalpha())
    )


def is_identifier(value: str) -> bool:
    """Return whether `value` reads as a name, such as a symbol, a storage key or a feature flag."""
    runs = _ALPHANUMERIC_RUN.findall(value, 0, SAMPLE_LENGTH)
    return (
        re.fullmatch(r"[\w$@.:/-]+", value) is not None
        and score_randomness(value) < (0.3 if len(runs) > 2 else 0)
        and not any(len(run) >= 8 and score_randomness(run) > 0.8 for run in runs)
    )
