"""The progress bar."""

from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn


class Bar:
    """A transient bar that redraws only in `show`, since a refresh thread is unsafe with forked workers."""

    def __init__(self) -> None:
        columns = (TextColumn("{task.description}"), BarColumn(), DownloadColumn())
        self._progress = Progress(
            *columns, console=Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False
        )
        self._task = self._progress.add_task("Reading")

    def show(self, done: int, total: int) -> None:
        self._progress.update(
            self._task, completed=done, total=total, description="Reading" if done < total else "Checking"
        )
        self._progress.start()
        self._progress.refresh()

    def close(self) -> None:
        self._progress.stop()
