"""A source range in the audited tree."""

from msgspec import Struct, structs


class Location(Struct, frozen=True, order=True, gc=False):
    """Lines and columns start at 1, columns count code points, and the end is exclusive."""

    path: str
    line: int = 1
    column: int = 1
    end_line: int = 1
    end_column: int = 1
    label: str = ""

    def with_label(self, label: str) -> Location:
        return structs.replace(self, label=label)
