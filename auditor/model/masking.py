"""The mask that replaces a secret in output."""

from collections.abc import Callable, Iterable

MASK = "********"

# Start and end offsets, in characters.
type Span = tuple[int, int]
# Returns the spans of a text that must not be shown, sorted and disjoint.
type SpanFinder = Callable[[str], list[Span]]


def merge_spans(spans: Iterable[Span]) -> list[Span]:
    """Return the union of `spans` as sorted, non-empty spans that neither overlap nor touch."""
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        elif start < end:
            merged.append((start, end))
    return merged


def replace_spans(text: str, spans: Iterable[Span], replace: Callable[[str], str]) -> str:
    """Return `text` with `replace` applied to each of the sorted, disjoint `spans`."""
    pieces, offset = [], 0
    for start, end in spans:
        pieces += [text[offset:start], replace(text[start:end])]
        offset = end
    return "".join([*pieces, text[offset:]])


def apply_masks(text: str, spans: Iterable[Span]) -> str:
    """Return `text` with one `MASK` for each line of each span, so that line numbers are preserved."""
    return replace_spans(text, spans, lambda value: "\n".join([MASK] * (value.count("\n") + 1)))
