"""The data types of a fix."""

from msgspec import Struct


class CannotFixError(Exception):
    """The message gives the reason why the file is not modified."""


class Edit(Struct, frozen=True):
    # The path in reports, and the path on disk.
    path: str
    target: str
    before: bytes
    after: bytes
    # Unmasked descriptions of the edit and of the user's remaining steps.
    actions: tuple[str, ...]


class Plan(Struct):
    edits: list[Edit] = []
    # Unmasked descriptions of the findings that were not fixed, with the reasons.
    skipped: list[str] = []


class Lookup(Struct, frozen=True):
    """The bytes from `start` to `end` become a lookup of `variable`, between the string literals `head` and `tail`."""

    start: int
    end: int
    variable: str
    head: str = ""
    tail: str = ""

    def concatenate(self, lookup: str) -> str:
        return " + ".join(filter(None, (self.head, lookup, self.tail)))
