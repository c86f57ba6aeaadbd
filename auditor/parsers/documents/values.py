"""The types that every document parser returns."""

from collections.abc import Iterable, Iterator

from msgspec import Struct

Scalar = str | int | float | bool | None
KeyPath = tuple[str | int, ...]


class Value(Struct):
    """Offsets count bytes. `key_start` is the offset of the value's key, or -1."""

    data: Scalar | list[Value] | dict[str, Value]
    start: int
    end: int
    key_start: int = -1

    def get(self, *path: str | int) -> Value | None:
        value: Value | None = self
        for step in path:
            if value is None:
                break
            if isinstance(step, str):
                value = value.fields.get(step)
            else:
                value = value.items[step] if step < len(value.items) else None
        return value

    @property
    def fields(self) -> dict[str, Value]:
        """Empty unless the value is a mapping."""
        return self.data if isinstance(self.data, dict) else {}

    @property
    def items(self) -> list[Value]:
        """Empty unless the value is a list."""
        return self.data if isinstance(self.data, list) else []

    @property
    def text(self) -> str:
        """Empty unless the value is a string."""
        return self.data if isinstance(self.data, str) else ""

    def get_text(self, *path: str | int) -> str:
        value = self.get(*path)
        return value.text if value else ""

    def to_plain(self) -> object:
        if isinstance(self.data, dict):
            return {key: value.to_plain() for key, value in self.data.items()}
        return [item.to_plain() for item in self.data] if isinstance(self.data, list) else self.data

    def walk(self) -> Iterator[tuple[KeyPath, Value]]:
        """Yield this value and its descendants with their key paths, in file order."""
        pending: list[tuple[KeyPath, Value]] = [((), self)]
        while pending:
            path, value = pending.pop()
            yield path, value
            if isinstance(value.data, dict | list):
                children: Iterable[tuple[str | int, Value]] = value.fields.items() or enumerate(value.items)
                pending.extend(reversed([((*path, key), child) for key, child in children]))


class Document(Struct):
    # One for each YAML document; otherwise one, or none if nothing could be read.
    roots: list[Value]
    error: str = ""
    error_offset: int = 0
    # Syntax that strict JSON forbids, with its offset: `comment` or `trailing comma`.
    syntax_extensions: list[tuple[str, int]] = []
    # The values overwritten by a duplicate key.
    duplicates: list[tuple[str, Value]] = []

    @property
    def root(self) -> Value:
        return self.roots[0] if self.roots else Value(None, 0, 0)

    def walk(self) -> Iterator[tuple[KeyPath, Value]]:
        for root in self.roots:
            yield from root.walk()
