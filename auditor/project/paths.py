"""Operations on project paths, which are relative inside the working directory and absolute outside it.

A directory is empty or ends in a slash.
"""

import os
import posixpath
from collections.abc import Iterator

from auditor.sources.files import format_path


def get_directory(path: str) -> str:
    return path[: path.rfind("/") + 1]


def get_parent_directory(directory: str) -> str:
    return get_directory((directory or os.getcwd().replace(os.sep, "/"))[:-1])


def iterate_ancestors(directory: str) -> Iterator[str]:
    """Yield `directory` and each directory above it, nearest first."""
    while directory and not os.path.isabs(directory):
        yield directory
        directory = get_directory(directory[:-1])
    yield directory
    directory = get_parent_directory(directory)
    while directory:
        yield directory
        directory = get_directory(directory[:-1])


def join_path(directory: str, relative_path: str) -> str:
    """Return the normalized path; empty for the working directory."""
    path = posixpath.normpath(posixpath.join(directory, relative_path))
    if path.startswith("..") or os.path.isabs(path):
        path = format_path(path)
    return "" if path == "." else path


def join_directory(directory: str, relative_path: str) -> str:
    return posixpath.join(join_path(directory, relative_path), "")


def get_relative_path(path: str, directory: str) -> str:
    """Return `path` relative to `directory`. It starts with `../` if `path` is outside."""
    if path.startswith(directory) and (directory or not os.path.isabs(path)):
        return path.removeprefix(directory)
    return os.path.relpath(path or ".", directory or ".").replace(os.sep, "/")
