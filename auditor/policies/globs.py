"""The client-independent form of a rule's target pattern, and an index of such patterns."""

import re
from collections.abc import Iterator, Mapping

from msgspec import Struct

from auditor.errors import LimitError
from auditor.patterns import compile_re2

MAX_WILDCARDS = 200
MAX_GLOB_LENGTH = 20_000


class Wildcard(Struct, frozen=True):
    """`prefix` and `suffix` surround a non-empty match. A wildcard with `fixed_text` matches no longer text."""

    regex: str
    prefix: str = ""
    suffix: str = ""
    fixed_text: str = ""
    shortest_match: str = ""
    crosses_directories: bool = True

    def expand(self, text: str) -> str:
        """Return a match of this wildcard that contains `text`, if it can contain any."""
        if not text:
            return self.shortest_match
        body = text if self.crosses_directories else text.replace("/", "")
        return self.fixed_text or f"{self.prefix}{body}{self.suffix}"


ANYTHING = Wildcard(r"(?s:.*)")
# JavaScript's `.*`.
LINE = Wildcard(r"[^\n\r]*")
NAME = Wildcard(r"[^/]*", crosses_directories=False)
DIRECTORIES = Wildcard(r"(?s:.*/)?", suffix="/")
CONTENTS = Wildcard(r"(?s:/.*)?", prefix="/")
ARGUMENTS = Wildcard(r"(?s: .*)?", prefix=" ")
CHARACTER = Wildcard(r"[^\x80-\xbf][\x80-\xbf]*", fixed_text="x", shortest_match="x")


def create_optional_wildcard(character: str) -> Wildcard:
    return Wildcard(f"(?:{re.escape(character)})?", fixed_text=character)


class Glob:
    """A sequence of `literals` with one of `wildcards` between each pair."""

    __slots__ = ("literals", "wildcards")

    def __init__(self, *parts: str | Wildcard) -> None:
        self.literals: list[str] = [""]
        self.wildcards: list[Wildcard] = []
        for part in parts:
            if isinstance(part, str):
                self.literals[-1] += part
            else:
                self.wildcards.append(part)
                self.literals.append("")
        if len(self.wildcards) > MAX_WILDCARDS or (self.wildcards and sum(map(len, self.literals)) > MAX_GLOB_LENGTH):
            raise LimitError(f"a glob has over {MAX_WILDCARDS} wildcards or {MAX_GLOB_LENGTH} characters")

    @property
    def is_open(self) -> bool:
        """Whether a wildcard accepts arbitrary text."""
        return any(not wildcard.fixed_text for wildcard in self.wildcards)

    @property
    def stem(self) -> str:
        """The text before the first wildcard."""
        return self.literals[0] + (self.wildcards[0].prefix if self.wildcards else "")

    def matches(self, target: str) -> bool:
        head, tail = self.literals[0], self.literals[-1]
        if not self.wildcards:
            return target == head
        if not (target.startswith(head) and target.endswith(tail)) or len(target) < len(head) + len(tail):
            return False
        middle = target[len(head) : len(target) - len(tail)]
        if len(self.wildcards) == 1 and self.wildcards[0] is LINE and middle.isprintable():
            return True
        # `head` and `tail` are omitted, so that rules that differ only in them share one compiled regex.
        inner_literals = [*map(re.escape, self.literals[1:-1]), ""]
        regex = "".join(wildcard.regex + text for wildcard, text in zip(self.wildcards, inner_literals, strict=True))
        return compile_re2(regex).fullmatch(middle.encode(errors="replace")) is not None

    def fill(self, text: str, *, index: int | None = None) -> str:
        """Return a target with `text` in every wildcard, or only in wildcard `index` and minimal text in the rest."""
        expansions = [
            wildcard.expand(text if index in (None, position) else "" if wildcard.prefix or wildcard.suffix else "x")
            for position, wildcard in enumerate(self.wildcards)
        ]
        return "".join(literal + expansion for literal, expansion in zip(self.literals, [*expansions, ""], strict=True))

    def create_example(self) -> str:
        return self.fill("", index=-1)

    def create_probes(self) -> list[str]:
        """Return targets that another glob can match only with wildcards. A glob that matches all covers this one."""
        return list(dict.fromkeys(map(self.fill, ("qz", "", "qz/qz/qz/qz/qz/qz/qz/qz/qz.qz"))))


def split_glob(text: str, wildcards: Mapping[str, Wildcard]) -> list[str | Wildcard]:
    """Split `text` into literals and wildcards. `wildcards` maps the client's syntax, longest token first."""
    return [wildcards.get(token, token) for token in re.split(f"({'|'.join(map(re.escape, wildcards))})", text)]


class _LiteralMap[Item](dict[str, Item]):
    """A dictionary that records the lengths of its keys."""

    def __init__(self) -> None:
        self.lengths: set[int] = set()

    def get_or_add(self, literal: str, default: Item) -> Item:
        self.lengths.add(len(literal))
        return self.setdefault(literal, default)

    def find_substrings(self, target: str) -> set[str]:
        """Return the keys that occur in `target`."""
        if len(self) <= len(target):
            return {literal for literal in self if literal in target}
        starts = range(len(target) + 1)
        return {target[start : start + length] for length in self.lengths for start in starts} & self.keys()


class GlobIndex[Item]:
    """Indexes globs by their literals, so that lookup time does not grow with the glob count."""

    def __init__(self) -> None:
        self._heads: _LiteralMap[_LiteralMap[_LiteralMap[list[Item]]]] = _LiteralMap()

    def add(self, glob: Glob, item: Item) -> None:
        middles = self._heads.get_or_add(glob.literals[0], _LiteralMap()).get_or_add(glob.literals[-1], _LiteralMap())
        inner_literals = filter(None, glob.literals[1:-1])
        rarest = min(inner_literals, key=lambda literal: (len(middles.get(literal, ())), -len(literal)), default="")
        middles.get_or_add(rarest, []).append(item)

    def find_candidates(self, target: str) -> Iterator[list[Item]]:
        """Yield groups of items whose glob may match `target`, each group in insertion order."""
        size = len(target)
        for head_length in self._heads.lengths:
            if head_length <= size and (tails := self._heads.get(target[:head_length])):
                for tail_length in tails.lengths:
                    if tail_length <= size and (middles := tails.get(target[size - tail_length :])):
                        for middle in middles.find_substrings(target):
                            yield middles[middle]
