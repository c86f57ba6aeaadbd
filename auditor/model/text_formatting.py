"""Formats counts and lists for messages."""

from collections.abc import Sequence


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_list(items: Sequence[str], limit: int | None = None) -> str:
    """Join the first `limit` of `items`, followed by the count of omitted items."""
    visible_items = items[:limit]
    omitted_count = len(items) - len(visible_items)
    return ", ".join(visible_items) + (f" and {omitted_count:,} more" if omitted_count else "")
