"""Detects binary formats by their magic bytes, independently of the file name."""

import re
from typing import Literal

Magic = Literal["", "compiled", "archive", "gzip", "sqlite", "sqlite-wal"]

HEAD_SIZE = 512

_SIGNATURES: tuple[tuple[Magic, re.Pattern[bytes]], ...] = (
    # ELF, Mach-O, Java class or universal Mach-O, WebAssembly, Windows PE, CPython bytecode.
    (
        "compiled",
        re.compile(rb"\x7fELF|[\xce\xcf]\xfa\xed\xfe|\xca\xfe\xba\xbe|\0asm|MZ.\0|.[\r\x0e]\r\n.\0\0\0", re.S),
    ),
    (
        "archive",
        re.compile(rb"PK\x03\x04|BZh\d1AY|\xfd7zXZ|7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd|.{257}ustar[\0 ]", re.S),
    ),
    ("gzip", re.compile(rb"\x1f\x8b\x08")),
    ("sqlite", re.compile(rb"SQLite format 3\0")),
    ("sqlite-wal", re.compile(rb"\x37\x7f\x06[\x82\x83]")),
)


def detect_magic(head: bytes) -> Magic:
    return next((magic for magic, signature in _SIGNATURES if signature.match(head)), "")


def is_binary(head: bytes) -> bool:
    return re.search(rb"[\0-\x08\xf8-\xff]|^%PDF", head) is not None
