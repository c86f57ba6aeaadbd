"""Splits a Dockerfile into instructions."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct

_INSTRUCTION = re.compile(
    rb"^[ \t]*+([A-Za-z]++)[ \t]++((?:[^\\\n]++|\\[ \t\r]*+\n(?:[ \t\r]*+(?:#[^\n]*+)?\n)*+|\\)*+)", re.MULTILINE
)
_CONTINUATION = re.compile(r"\\[ \t\r]*+\n(?:[ \t\r]*+(?:#[^\n]*+)?\n)*+")
_HERE_DOCUMENT = re.compile(r"""(?<!\S)<<-?["']?([A-Za-z_]\w*)["']?""")
_TERMINATOR = re.compile(rb"^\t*+(\w++)\r?$", re.MULTILINE)
# The keyword and options of an instruction whose operands can contain a command or a host.
_HEADER = re.compile(
    rb"[ \t]*(FROM|RUN|CMD|ENTRYPOINT|ARG|ENV|ADD|COPY|LABEL|HEALTHCHECK)[ \t]+(?:--\S+[ \t]+)*"
    rb"(?:(?:\\\r?\n[ \t]*(?:--\S+[ \t]+)*)*CMD[ \t]+)?",
    re.IGNORECASE,
)


class Instruction(Struct, frozen=True):
    keyword: str
    # The operands with continuations joined, followed by the here-document.
    text: str
    line_start: int
    # The span from the keyword to the end of the operands, without the here-document.
    start: int
    end: int


def parse_instructions(data: bytes) -> Iterator[Instruction]:
    """Yield the instructions in `data`. A line of a here-document or of a continuation starts none."""
    terminator_ends, offset = defaultdict[bytes, list[int]](list), 0
    for terminator in _TERMINATOR.finditer(data):
        terminator_ends[terminator[1]].append(terminator.end())
    while match := _INSTRUCTION.search(data, offset):
        text, offset = _CONTINUATION.sub("", match[2].decode(errors="replace")).strip(), match.end()
        if marker := _HERE_DOCUMENT.search(text):
            ends = terminator_ends[marker[1].encode()]
            # Without a terminator, `<<` is part of a quoted string or a shift operator.
            if (index := bisect_right(ends, offset)) < len(ends):
                body, offset = data[offset : ends[index]].decode(errors="replace"), ends[index]
                text = body if marker.start() == 0 else text + body
        yield Instruction(match[1].decode().upper(), text, match.start(), match.start(1), match.end())


def find_instruction_headers(data: bytes) -> Iterator[re.Match[bytes]]:
    """Yield a match of `_HEADER` for each instruction that has one. Group 1 is the keyword; the operands follow."""
    return filter(None, (_HEADER.match(data, instruction.line_start) for instruction in parse_instructions(data)))
