"""Finds the files and offsets at which an identifier occurs, without parsing."""

import re
from array import array
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from operator import itemgetter

from auditor.ir.nodes import Span
from auditor.parsers.content import Content

# A large file is indexed in blocks, so that a search reads only the blocks that hold the identifier.
BLOCK_SIZE = 1 << 16
_IS_WORD_BYTE = [chr(byte).isalnum() or chr(byte) in "_$" or byte > 127 for byte in range(256)]
_WORDS_ONLY = bytes(byte if _IS_WORD_BYTE[byte] else 32 for byte in range(256))


class IdentifierIndex:
    def __init__(self, contents: Iterable[Content]) -> None:
        self._blocks: list[tuple[str, list[Span]]] = []
        self._block_indexes: defaultdict[bytes, list[int]] = defaultdict(list)
        self._spans: dict[str, dict[str, list[Span]]] = {}
        self._offsets: dict[tuple[str, str, int], array[int]] = {}
        for content in contents:
            words, start = content.data.translate(_WORDS_ONLY), 0
            while start < len(words):
                end = words.find(b" ", start + BLOCK_SIZE) + 1 or len(words)
                index = len(self._blocks)
                self._blocks.append((content.file.path, [(start, end)]))
                for word in set(words[start:end].split()):
                    self._block_indexes[word].append(index)
                start = end

    def find_spans(self, name: str) -> dict[str, list[Span]]:
        """Return, by path, the blocks in which the first identifier of `name` occurs."""
        if name not in self._spans:
            spans = self._spans[name] = {}
            for index in self._block_indexes.get(_get_search_word(name), ()):
                # Most files are one block, whose list all their identifiers share.
                path, block = self._blocks[index]
                spans[path] = spans[path] + block if path in spans else block
        return self._spans[name]

    def find_offsets(self, content: Content, name: str, start: int, end: int) -> list[int]:
        """Return `find_offsets` for an indexed `content`. Each block is searched only once for `name`."""
        path, offsets = content.file.path, list[int]()
        spans = self.find_spans(name).get(path, ())
        for first, last in spans[bisect_right(spans, start, key=itemgetter(1)) : bisect_left(spans, (end,))]:
            if (path, name, first) not in self._offsets:
                self._offsets[path, name, first] = array("I", find_offsets(content.data, name, first, last))
            ends = self._offsets[path, name, first]
            offsets += ends[bisect_left(ends, start + len(_get_search_word(name))) : bisect_right(ends, end)]
        return offsets

    def find_words(self, pattern: re.Pattern[bytes]) -> list[str]:
        """Return the sorted identifiers that contain a match of `pattern`."""
        return sorted(word.decode(errors="replace") for word in filter(pattern.search, self._block_indexes))


def find_offsets(data: bytes, name: str, start: int, end: int) -> Iterator[int]:
    """Yield the end offset of each whole-word occurrence of `name` in `data[start:end]`."""
    word = _get_search_word(name)
    if len(word) < 3:
        # Most hits of a short word are inside longer ones, which a pattern skips faster.
        yield from (match.end() for match in _compile_word(word).finditer(data, start, end) if word)
        return
    offset = data.find(word, start, end)
    while offset >= 0:
        after = offset + len(word)
        if not (offset and _IS_WORD_BYTE[data[offset - 1]]) and not (after < len(data) and _IS_WORD_BYTE[data[after]]):
            yield after
        offset = data.find(word, after, end)


@lru_cache(maxsize=4096)
def _get_search_word(name: str) -> bytes:
    return next(iter(name.encode().translate(_WORDS_ONLY).split()), b"")


@lru_cache(maxsize=4096)
def _compile_word(word: bytes) -> re.Pattern[bytes]:
    return re.compile(rb"%b(?![\w$])(?<![\w$]%b)" % (re.escape(word), re.escape(word)))
