"""The one file type that every source yields."""

import io
import os
import posixpath
import stat
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from typing import BinaryIO, Literal

from msgspec import Struct, field

from auditor.model.facts import CoverageGap

Format = Literal[
    "python", "javascript", "typescript", "tsx", "shell", "dockerfile", "json", "jsonl", "yaml", "toml", "dotenv",
    "html", "markdown", "go", "rust", "text",
]  # fmt: skip
# `test` covers examples too. `derived` is tool output about the code: lock files, source maps, type stubs.
Role = Literal["shipped", "test", "docs", "derived", "state"]

CODE_FORMATS = frozenset({"python", "javascript", "typescript", "tsx", "go", "rust"})
# A file in one of these runs without a build.
SCRIPT_FORMATS = frozenset({"python", "javascript", "typescript", "tsx", "shell"})
# Files of the `html` format that are compiled to a module.
COMPONENT_SUFFIXES = (".vue", ".svelte", ".astro")
DOCUMENT_FORMATS = frozenset({"json", "yaml", "toml", "dotenv"})


class SourceFile(Struct, frozen=True, gc=False):
    # The path in reports: `/`-separated, and relative to the working directory if it is inside it.
    path: str
    # Relative to the PATH argument.
    relative: str
    name: str
    size: int
    format: Format
    role: Role
    # A path on disk, or the content itself.
    origin: str | bytes
    # None outside a Git repository.
    tracked: bool | None = None
    mode: int = 0o644
    # The dependency that the file belongs to.
    package: str = ""
    # For a file that is reached through a link, its path without links.
    real_path: str = ""

    @property
    def directory(self) -> str:
        """The directory part of `path`: empty, or ending in a slash."""
        return self.path[: self.path.rfind("/") + 1]

    @property
    def is_notebook(self) -> bool:
        return self.name.lower().endswith(".ipynb")

    def open(self) -> BinaryIO:
        return io.BytesIO(self.origin) if isinstance(self.origin, bytes) else open_regular(self.origin)


class ExternalFiles(Struct, frozen=True):
    """The files of the repository outside the PATH arguments. Few are needed, so each is described on demand."""

    paths: Collection[str]
    # Returns None for a path that is excluded or is not a regular file.
    describe: Callable[[str], SourceFile | None]


class Listing(Struct):
    files: list[SourceFile] = []
    gaps: list[CoverageGap] = []
    # Intentionally skipped paths, by reason.
    skipped: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    external_files: ExternalFiles | None = None


def open_regular(path: str) -> BinaryIO:
    """Open a file for reading. A pipe or device is refused, since reading one can block forever."""
    descriptor = os.open(path, os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0))
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise OSError(0, "not a regular file", path)
    return open(descriptor, "rb")


def format_path(path: str) -> str:
    """Bytes that are not UTF-8 are written as `\\xNN`, so that every report format can encode the path."""
    absolute, working_directory = os.path.abspath(path), os.path.join(os.getcwd(), "")
    display_path = (
        absolute[len(working_directory) :] if os.path.join(absolute, "").startswith(working_directory) else absolute
    )
    return escape_path(display_path.replace(os.sep, "/")) or "."


def list_ancestors(path: str) -> Iterator[str]:
    """Yield the report path `path` and each of its parent directories."""
    yield path
    while (parent := posixpath.dirname(path)) != path:
        yield (path := parent) or "."


def escape_path(name: str) -> str:
    return name if name.isascii() else os.fsencode(name).decode(errors="backslashreplace")
