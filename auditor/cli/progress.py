"""A progress bar on stderr, for scans that take long enough to need one."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

lazy from auditor.reports.progress import Bar

DELAY_SECONDS = 0.7


@contextmanager
def open_progress_bar() -> Iterator[Callable[[int, int], None] | None]:
    """Yield a progress callback if stderr is a terminal. The bar is imported only after `DELAY_SECONDS`."""
    start_time, bar = time.monotonic() + DELAY_SECONDS, None

    def update_progress(completed_bytes: int, total_bytes: int) -> None:
        nonlocal bar
        if time.monotonic() >= start_time:
            bar = bar or Bar()
            bar.show(completed_bytes, total_bytes)

    try:
        yield update_progress if sys.stderr.isatty() else None
    finally:
        if bar:
            bar.close()
