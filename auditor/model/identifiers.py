"""Splits an identifier into its words."""

import re
from functools import lru_cache


@lru_cache(maxsize=4096)
def split_identifier(name: str) -> tuple[str, ...]:
    """Return the lowercase words of `name`: `api`, `base`, `url` for both `apiBaseURL` and `API_BASE_URL`."""
    return tuple(word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name))
