"""Runs Git without executing hooks, filters or other code of the audited repository."""

import os
lazy import subprocess

from msgspec import Struct

# Git blocks forever if one of its own files is a FIFO.
TIMEOUT_SECONDS = 300

_SAFE_OPTIONS = ("-c", "core.fsmonitor=false", "-c", f"core.hooksPath={os.devnull}", "-c", "protocol.allow=never")
_SAFE_ENVIRONMENT = {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_NO_REPLACE_OBJECTS": "1", "LC_ALL": "C"}
# A hook inherits these from the running commit, and with them Git treats any directory as that repository's root.
_REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_PREFIX", "GIT_INDEX_FILE")


class GitError(Exception):
    """Git is missing or failed. The message is the first line of its stderr."""


def run_git(directory: str, *arguments: str, stdin: bytes = b"", accept: tuple[int, ...] = (0,)) -> bytes:
    """Return Git's stdout. Use only plumbing that reads no work-tree content, which would run clean filters."""
    command = [_find_git_executable(), *_SAFE_OPTIONS, "-C", directory, *arguments]
    try:
        process = subprocess.run(
            command,
            input=stdin,
            capture_output=True,
            env=_build_environment(directory),
            check=False,
            timeout=TIMEOUT_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise GitError(f"git timed out after {TIMEOUT_SECONDS} seconds") from None
    except OSError as error:
        raise GitError(f"git could not be started: {error.strerror}") from None
    if process.returncode not in accept:
        raise GitError(process.stderr.decode(errors="replace").strip().partition("\n")[0])
    return process.stdout


def _find_git_executable() -> str:
    """Search only absolute PATH entries: Windows, or a `.` in PATH, would find the audited tree's own `git`."""
    for directory in filter(os.path.isabs, os.get_exec_path()):
        executable = os.path.join(directory, "git.exe" if os.name == "nt" else "git")
        if os.path.isfile(executable) and os.access(executable, os.X_OK):
            return executable
    raise GitError("git is not on the PATH")


def _build_environment(directory: str) -> dict[str, str]:
    environment = {name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES}
    # `git commit --all` and `git commit FILE` use a temporary index, whose path is relative to the work-tree root.
    index, root = os.environ.get("GIT_INDEX_FILE"), find_repository_root(directory)
    if index and root and root == find_repository_root("."):
        environment["GIT_INDEX_FILE"] = os.path.join(root, index)
    return environment | _SAFE_ENVIRONMENT


def find_repository_root(directory: str) -> str | None:
    """Return the root of the work tree that contains `directory`, without starting Git."""
    directory = os.path.abspath(directory)
    while not os.path.exists(os.path.join(directory, ".git")):
        directory, name = os.path.split(directory)
        if not name:
            return None
    return directory


class IndexPaths(Struct):
    """The entries of the index, by path."""

    tracked: set[str] = set()
    # Those with the skip-worktree bit, which a sparse checkout sets.
    skip_worktree: list[str] = []
    # The commit id of each submodule.
    submodules: dict[str, str] = {}


def list_index_paths(directory: str) -> IndexPaths:
    """Return the entries of the index below `directory`, with paths relative to it."""
    paths = IndexPaths()
    for record in os.fsdecode(run_git(directory, "ls-files", "-t", "--stage", "-z")).split("\0")[:-1]:
        # `TAG MODE OBJECT STAGE<tab>PATH`
        fields, _, path = record.partition("\t")
        paths.tracked.add(path)
        if fields[0] == "S":
            paths.skip_worktree.append(path)
        if fields.startswith("160000", 2):
            paths.submodules[path] = fields.split()[2]
    return paths


def get_head_commit(directory: str) -> str:
    """Return the id of HEAD, or an empty string if there is none."""
    try:
        return run_git(directory, "rev-parse", "--verify", "--quiet", "HEAD").decode().strip()
    except GitError:
        return ""


def is_tracked(path: str) -> bool:
    """Return whether the file at the absolute `path` is in the index of a repository."""
    directory, name = os.path.split(path)
    try:
        return bool(find_repository_root(directory) and run_git(directory, "ls-files", "--", f":(literal){name}"))
    except GitError:
        return False
