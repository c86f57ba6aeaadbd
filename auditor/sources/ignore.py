"""Determines which files Git ignores, or would ignore if the tree were a repository."""

import os
import re
import warnings
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress

lazy from pathspec import GitIgnoreSpec

from auditor.sources.files import SourceFile
from auditor.sources.git import GitError, find_repository_root, run_git


def get_ignore_status(queried_files: Iterable[SourceFile], files: Mapping[str, SourceFile]) -> dict[str, bool]:
    """Map paths to whether Git ignores them, omitting files with neither a repository nor a `.gitignore` above."""
    status: dict[str, bool] = {}
    by_repository: defaultdict[str, dict[str, str]] = defaultdict(dict)
    files_outside_git = []
    for file in queried_files:
        if file.tracked or isinstance(file.origin, bytes):
            status[file.path] = False
        elif file.tracked is False and (root := find_repository_root(os.path.dirname(file.origin))):
            by_repository[root]["./" + os.path.relpath(file.origin, root).replace(os.sep, "/")] = file.path
        else:
            files_outside_git.append(file)
    for root, paths in by_repository.items():
        ignored = _query_git_ignored(root, paths)
        status.update({path: name in ignored for name, path in paths.items()})
    return status | _match_ignore_files(files_outside_git, files)


def _query_git_ignored(root: str, names: Collection[str]) -> set[str]:
    """Return the ignored subset of `names`. If Git fails, nothing counts as ignored, which fails closed."""
    directories = {name[: slash.end()] for name in names for slash in re.finditer("/", name)}
    ignore_files = (os.path.join(root, directory, ".gitignore") for directory in directories)
    # Git would block forever on a FIFO.
    if any(os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path)) for path in ignore_files):
        return set()
    with suppress(GitError):
        request = b"".join(os.fsencode(name) + b"\0" for name in names)
        response = run_git(root, "check-ignore", "--no-index", "--stdin", "-z", stdin=request, accept=(0, 1))
        return set(os.fsdecode(response).split("\0"))
    return set()


def _match_ignore_files(queried_files: list[SourceFile], files: Mapping[str, SourceFile]) -> dict[str, bool]:
    status: dict[str, bool] = {}
    # Outer directories come first, so that inner ones override them.
    for ignore_file in sorted(
        (file for file in files.values() if queried_files and file.name == ".gitignore"), key=_get_depth
    ):
        directory = ignore_file.directory
        with (
            suppress(OSError, ValueError, re.error),
            warnings.catch_warnings(action="ignore"),
            ignore_file.open() as stream,
        ):
            spec = GitIgnoreSpec.from_lines(stream.read(1 << 20).decode("utf-8-sig", errors="replace").splitlines())
            for file in queried_files:
                if file.path.startswith(directory) and os.path.isabs(file.path) == os.path.isabs(ignore_file.path):
                    is_ignored = spec.check_file(file.path[len(directory) :]).include
                    status[file.path] = status.get(file.path, False) if is_ignored is None else is_ignored
    return status


def _get_depth(file: SourceFile) -> int:
    return file.path.count("/")
