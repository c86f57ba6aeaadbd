"""The files of the repository outside the PATH arguments, which imports can lead to."""

import os
import stat
from collections.abc import Callable, Iterable
from functools import cache

from auditor.model.settings import Config
from auditor.sources.classify import describe_file, get_skip_reason
from auditor.sources.files import ExternalFiles, SourceFile, escape_path, format_path
from auditor.sources.git import GitError, find_repository_root, list_index_paths, run_git
from auditor.sources.links import is_excluded, is_within
lazy from auditor.sources.revisions import snapshot_index
lazy from auditor.sources.snapshot import Snapshot
lazy from auditor.sources.snapshot_listing import describe_entry

_WORKSPACE_FILES = ("package.json", "pnpm-workspace.yaml", "pyproject.toml", "go.mod", "go.work", "Cargo.toml")


def list_external_files(
    snapshot: Snapshot | None, paths: tuple[str, ...], config: Config, *, includes_sparse: bool = False
) -> ExternalFiles | None:
    """Return the files of `snapshot`, or of the working tree, that are outside `paths`; None if there are none.

    With `includes_sparse`, files outside a sparse checkout are read from the index.
    """
    scan_roots = [os.path.realpath(path) for path in paths]
    root = snapshot.root if snapshot else _find_root(scan_roots[0])
    if root is None or any(is_within(root, scan_root) for scan_root in scan_roots):
        return None
    is_git_repository = bool(snapshot or find_repository_root(root))
    names = snapshot.entries if snapshot else _list_git_files(root) if is_git_repository else _walk_files(root)
    get_sparse_names = cache(lambda: set(list_index_paths(root).skip_worktree))
    get_index = cache(lambda: snapshot_index(root))

    def describe(name: str, path: str) -> SourceFile | None:
        if is_excluded(path, config):
            return None
        if includes_sparse and not (snapshot or os.path.lexists(os.path.join(root, name))):
            is_sparse = name in get_sparse_names() and name in get_index().entries
            return describe_entry(get_index(), name, path) if is_sparse else None
        return describe_entry(snapshot, name, path) if snapshot else _describe_disk_file(root, name, path)

    return _index_names(root, names, scan_roots, describe)


def _index_names(
    root: str, names: Iterable[str], scan_roots: list[str], describe: Callable[[str, str], SourceFile | None]
) -> ExternalFiles:
    root_prefix, working_prefix = (os.path.join(path, "").replace(os.sep, "/") for path in (root, os.getcwd()))
    scanned_prefixes = tuple(os.path.join(path, "").replace(os.sep, "/") for path in scan_roots)
    names_by_path = {
        escape_path((root_prefix + name).removeprefix(working_prefix)): name
        for name in names
        if not f"{root_prefix}{name}/".startswith(scanned_prefixes) and "node_modules/" not in name
    }
    return ExternalFiles(names_by_path.keys(), lambda path: describe(names_by_path[path], path))


def _find_root(scan_root: str) -> str | None:
    """Return the Git root, or without Git the outermost project directory within the working directory."""
    if root := find_repository_root(scan_root):
        # A home directory under version control is not a project.
        return None if root == os.path.realpath(os.path.expanduser("~")) else root
    directory, working_directory = scan_root, os.getcwd()
    while directory != working_directory and is_within(directory, working_directory):
        directory = os.path.dirname(directory)
        if any(os.path.isfile(os.path.join(directory, name)) for name in _WORKSPACE_FILES):
            root = directory
    return root


def _list_git_files(root: str) -> list[str]:
    """A Git failure is reported by the listing of the PATH arguments."""
    try:
        output = run_git(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    except GitError:
        return []
    return os.fsdecode(output).split("\0")[:-1]


def _walk_files(root: str) -> Iterable[str]:
    for directory, subdirectories, names in os.walk(root):
        subdirectories[:] = (
            [] if "pyvenv.cfg" in names else [name for name in subdirectories if not get_skip_reason(name)]
        )
        prefix = os.path.join(directory, "").removeprefix(os.path.join(root, "")).replace(os.sep, "/")
        yield from (prefix + name for name in names)


def _describe_disk_file(root: str, name: str, path: str) -> SourceFile | None:
    """No symlink is followed, since it can lead out of the repository."""
    absolute = os.path.join(root, name.replace("/", os.sep))
    try:
        status = os.lstat(absolute)
    except OSError:
        return None
    if not stat.S_ISREG(status.st_mode) or format_path(os.path.realpath(absolute)) != path:
        return None
    mode = stat.S_IMODE(status.st_mode)
    return describe_file(path, escape_path(name), status.st_size, absolute, tracked=None, mode=mode, in_state=False)
