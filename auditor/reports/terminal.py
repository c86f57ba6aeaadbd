"""Lays out styled lines. Text is never parsed as markup, and rich loads only for color or wide characters."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache

lazy from rich.cells import cell_len
lazy from rich.style import Style

from auditor.model.location import Location
from auditor.reports.display import Display
from auditor.reports.escaping import escape_line
from auditor.reports.summary import format_location

# Text, alone or with a rich style.
Span = str | tuple[str, str]

STYLES = {
    "critical": "bold magenta",
    "high": "bold red",
    "medium": "bold yellow",
    "low": "bold cyan",
    "telemetry": "bold magenta",
    "unexpected": "bold red",
    "allowed": "green",
    "provider": "green",
    "local": "cyan",
}
LOCATION_STYLE = "cyan"

MIN_WIDTH = 40
PIPE_WIDTH = 100


def measure_width(text: str) -> int:
    if text.isascii():
        return len(text)
    return cell_len(text)


@cache
def _get_style_renderer(style: str) -> Callable[[str], str]:
    return Style.parse(style).render


class TextBuilder:
    def __init__(self, display: Display, abbreviations: dict[str, str] | None = None) -> None:
        self.display, self._abbreviations = display, abbreviations or {}
        self.width = display.width and max(display.width, MIN_WIDTH)
        self._lines: list[str] = []

    def add_line(self, *spans: Span, indent: int = 0) -> None:
        """Add `spans` on one line, separated by two spaces."""
        self._lines.append(
            (" " * indent + "  ".join(self._apply_style(*span) for span in _escape_spans(spans))).rstrip()
        )

    def add_paragraph(self, *spans: Span, indent: int = 0, hanging_indent: int = 0) -> None:
        """Add `spans` wrapped at spaces, with `hanging_indent` added after the first line."""
        if not self.width:
            return self.add_line(*spans, indent=indent)
        line, column, separator = " " * indent, indent, ""
        for text, style in _escape_spans(spans):
            for word in text.split(" "):
                size = measure_width(word)
                if word and column > indent + hanging_indent and column + len(separator) + size > self.width:
                    self._lines.append(line.rstrip())
                    line, column, separator = " " * (indent + hanging_indent), indent + hanging_indent, ""
                line += separator + self._apply_style(word, style)
                column, separator = column + len(separator) + size, " "
            separator = "  "
        return self._lines.append(line.rstrip())

    def add_rows(self, rows: Iterable[tuple[str, str]], indent: int = 2) -> None:
        """Add (label, text) rows in two columns, omitting a repeated label."""
        rows, previous = list(rows), ""
        width = max((measure_width(label) for label, _ in rows), default=0)
        for label, text in rows:
            self.add_paragraph(
                (("" if label == previous else label).ljust(width), "dim"),
                text,
                indent=indent,
                hanging_indent=width + 2,
            )
            previous = label

    def add_columns(self, label: Span, items: list[str], size: int, indent: int, hanging_indent: int) -> None:
        """Add `label`, followed by `items` in columns of width `size`."""
        count = max(((self.width or PIPE_WIDTH) - indent - hanging_indent + 2) // (size + 2), 1)
        for first in range(0, len(items), count):
            row = [item.ljust(size) for item in items[first : first + count]]
            self.add_line("" if first else label, *row, indent=indent + hanging_indent * bool(first))

    def format_location(self, location: Location) -> str:
        text = format_location(location)
        root = next((root for root in self._abbreviations if text.startswith(root)), None)
        return self._abbreviations[root] + text.removeprefix(root) if root else text

    def add_heading(self, title: str, note: str = "") -> None:
        self.add_blank_line()
        self.add_paragraph((title, "bold"), (note, "dim"))

    def add_omission_note(self, count: int, indent: int) -> None:
        if count > 0:
            self.add_paragraph((f"… and {count:,} more; --verbose lists all.", "dim"), indent=indent)

    def add_blank_line(self) -> None:
        if self._lines and self._lines[-1]:
            self._lines.append("")

    def render(self) -> str:
        return "\n".join(self._lines) + "\n"

    def _apply_style(self, text: str, style: str) -> str:
        return _get_style_renderer(style)(text) if style and self.display.color else text


def _escape_spans(spans: Iterable[Span]) -> Iterator[tuple[str, str]]:
    for span in spans:
        text, style = (span, "") if isinstance(span, str) else span
        if text:
            yield escape_line(text), style
