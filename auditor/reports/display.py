"""Presentation options shared by all report formats."""

from msgspec import Struct

# GitHub keeps this many results of an upload.
MAX_SARIF_RESULTS = 5000


class Display(Struct, frozen=True):
    """Options that change the presentation but not the findings. The defaults suit a pipe or a file."""

    # The terminal width in columns. With 0, lines are not wrapped.
    width: int = 0
    color: bool = False
    # Disables the truncation of lists.
    verbose: bool = False
    sarif_category: str = ""

    def get_limit(self, default: int) -> int | None:
        return None if self.verbose else default
