"""Finds the offsets of all extractors' keywords and patterns in one pass over a file."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from threading import Lock, Thread
from weakref import WeakSet

import hyperscan

from auditor.patterns import compile_re2

# The start offset of a match, and the keyword or pattern that matched.
type Hit = tuple[int, str]

_compile_threads: WeakSet[Thread] = WeakSet()


def _join_compile_threads() -> None:
    for thread in list(_compile_threads):
        thread.join()


# A child process inherits no threads, so it would be left with partly compiled databases.
os.register_at_fork(before=_join_compile_threads)


class Trigger:
    """Literal `keywords` and regular `patterns` that select the files on which an extractor runs.

    Keywords are far cheaper to compile. A pattern must be valid for both Hyperscan and RE2, and begin with a literal
    or `\\b` so that its start offset is unambiguous. With `once`, which is cheaper, each keyword or pattern has at most
    one hit, and a pattern's hit has offset 0.
    """

    def __init__(
        self, keywords: Iterable[str] = (), *, patterns: Iterable[str] = (), caseless: bool = False, once: bool = False
    ) -> None:
        self.keywords, self.patterns = dict.fromkeys(keywords), dict.fromkeys(patterns)
        self.caseless, self.once = caseless, once

    def search(self, data: bytes) -> list[Hit]:
        """Return the same hits as `Prefilter.scan`, without Hyperscan."""
        return sorted(self._iterate_hits(data))

    def _iterate_hits(self, data: bytes) -> Iterator[Hit]:
        folded = data.lower() if self.caseless else data
        for keyword in self.keywords:
            needle = (keyword.lower() if self.caseless else keyword).encode()
            start = folded.find(needle)
            while start >= 0:
                yield start, keyword
                start = -1 if self.once else folded.find(needle, start + 1)
        for pattern in self.patterns:
            compiled, start = compile_re2(f"(?i){pattern}" if self.caseless else pattern), 0
            while match := compiled.search(data, start):
                yield 0 if self.once else match.start(), pattern
                if self.once:
                    break
                start = match.start() + 1


class Prefilter:
    """Hyperscan databases, compiled in background threads: compilation dominates small audits and releases the GIL."""

    def __init__(self, triggers: Iterable[Trigger]) -> None:
        unique_triggers = dict.fromkeys(triggers)
        keywords = _Database(
            [(trigger, keyword) for trigger in unique_triggers for keyword in trigger.keywords], is_literal=True
        )
        patterns = _Database(
            [(trigger, pattern) for trigger in unique_triggers for pattern in trigger.patterns], is_literal=False
        )
        self._databases = [database for database in (keywords, patterns) if database.entries]
        self._compile_threads = [Thread(target=database.compile) for database in self._databases]
        # A database has one scratch space, which is not thread-safe.
        self._scratch_lock = Lock()
        for thread in self._compile_threads:
            thread.start()
            _compile_threads.add(thread)

    def scan(self, data: bytes) -> dict[Trigger, list[Hit]]:
        """Return the hits in `data` of each matching trigger, sorted by offset."""
        hits: defaultdict[Trigger, set[Hit]] = defaultdict(set)
        for thread in self._compile_threads:
            thread.join()
        self._compile_threads = []
        with self._scratch_lock:
            for database in self._databases if data else ():
                database.scan(data, hits)
        return {trigger: sorted(trigger_hits) for trigger, trigger_hits in hits.items()}


class _Database:
    def __init__(self, entries: list[tuple[Trigger, str]], *, is_literal: bool) -> None:
        self.entries, self._is_literal = entries, is_literal
        self._lengths = [len(source.encode()) if is_literal else 0 for _, source in entries]
        self._compiled = hyperscan.Database()

    def compile(self) -> None:
        start_flag = 0 if self._is_literal else hyperscan.HS_FLAG_SOM_LEFTMOST
        self._compiled.compile(
            expressions=[source.encode() for _, source in self.entries],
            ids=list(range(len(self.entries))),
            flags=[
                hyperscan.HS_FLAG_CASELESS * trigger.caseless
                | (hyperscan.HS_FLAG_SINGLEMATCH if trigger.once else start_flag)
                for trigger, _ in self.entries
            ],
            literal=self._is_literal,
        )

    def scan(self, data: bytes, hits: defaultdict[Trigger, set[Hit]]) -> None:
        entries, lengths = self.entries, self._lengths

        def record_match(index: int, start: int, end: int, _flags: int, _context: object) -> None:
            trigger, source = entries[index]
            hits[trigger].add((end - lengths[index] if lengths[index] else start, source))

        self._compiled.scan(data, match_event_handler=record_match)


@lru_cache(maxsize=8)
def get_prefilter(triggers: tuple[Trigger, ...]) -> Prefilter:
    """Return the cached prefilter for `triggers`."""
    return Prefilter(triggers)
