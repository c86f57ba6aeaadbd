"""Linear-time matching for patterns from catalogs, users and the audited tree."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache
from typing import cast

import re2


@cache
def compile_re2(pattern: str) -> re.Pattern[bytes]:
    """Compile `pattern` with RE2 in Latin-1 (byte) mode. The result has the interface of `re`, without lookaround."""
    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    options.log_errors = False
    return cast(re.Pattern[bytes], re2.compile(pattern.encode(), options))


@cache
def _compile_path_glob(glob: str) -> re.Pattern[bytes]:
    wildcards = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
    trimmed = glob.removeprefix("./").rstrip("/")
    prefix = "" if "/" in glob.rstrip("/") else "(?:.*/)?"
    tokens = re.split(r"(\*\*/|\*\*|\*|\?)", trimmed)
    body = "".join(wildcards.get(token) or re.escape(token) for token in tokens)
    return compile_re2(f"(?s){prefix}{body}(?:/.*)?")


def match_path_glob(glob: str, path: str) -> bool:
    """Return whether `glob` matches `path` or a parent directory of it.

    `*` and `?` do not match `/`, `**` does, and a `glob` without `/` matches at any depth.
    pathspec's gitignore syntax differs: it gives `[id]`, `!` and `#` a meaning, and not `./` or `**.py`.
    """
    return _compile_path_glob(glob).fullmatch(path.encode(errors="replace")) is not None


class GlobIndex:
    """Matches a path against many globs. Each glob is tested only on paths that contain its rarest literal part."""

    def __init__(self, globs: Iterable[str]) -> None:
        parts_by_glob = {glob: set(re.findall(r"[^*?/]+", glob.removeprefix("./"))) for glob in globs}
        part_counts = Counter(part for parts in parts_by_glob.values() for part in parts)
        self._globs_by_part: defaultdict[str, list[str]] = defaultdict(list)
        for glob, parts in parts_by_glob.items():
            rarest_part = min(parts, key=lambda part: (part_counts[part], -len(part), part), default="")
            self._globs_by_part[rarest_part].append(glob)
        self._part_lengths = set(map(len, self._globs_by_part))
        self._matches: dict[str, list[str]] = {}

    def find_matches(self, path: str) -> list[str]:
        """Return the globs that match `path`, in no particular order."""
        if path not in self._matches:
            parts = {path[start : start + length] for length in self._part_lengths for start in range(len(path))}
            candidates = (glob for part in parts for glob in self._globs_by_part.get(part, ()))
            self._matches[path] = [glob for glob in candidates if match_path_glob(glob, path)]
        return self._matches[path]


def is_valid_re2(pattern: str) -> bool:
    """Return whether `compile_re2` accepts `pattern`."""
    try:
        compile_re2(pattern)
    except re2.error:
        return False
    return True
