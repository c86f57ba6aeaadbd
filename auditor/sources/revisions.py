"""Takes snapshots of the index and of the base of a change."""

import os
from collections.abc import Iterator
from contextlib import suppress

from auditor.errors import AuditError
from auditor.sources.git import GitError, find_repository_root, run_git
from auditor.sources.snapshot import SUBMODULE_MODE, Snapshot, TreeEntry

_FULL_HISTORY_HINT = (
    "run `git fetch --unshallow`, or check out with `fetch-depth: 0` (GitHub) or `GIT_DEPTH: 0` (GitLab)"
)


def find_repository(paths: tuple[str, ...], option: str) -> str:
    """Return the root of the repository that contains all `paths`. `option` is named in errors."""
    root = find_repository_root(os.path.realpath(paths[0]))
    if root is None:
        raise AuditError(f"{option} needs a Git repository, and {paths[0]} is not in one; omit the option.")
    for path in paths:
        if not os.path.join(os.path.realpath(path), "").startswith(os.path.join(root, "")):
            raise AuditError(f"{path} is outside the repository that {option} reads; audit it in a separate run.")
    return root


def snapshot_index(root: str) -> Snapshot:
    entries = {}
    for (mode, object_id, stage), name in _parse_records(query_git(root, "ls-files", "--stage", "-z")):
        if stage != "0":
            raise AuditError(f"{name} has a merge conflict; resolve it and `git add` the file.")
        entries[name] = TreeEntry(int(mode, 8), object_id, root)
    return Snapshot(root, "Git's index", _expand_submodules(root, entries))


def snapshot_commit(root: str, commit: str) -> Snapshot:
    try:
        return Snapshot(root, f"the base commit {commit[:12]}", _list_commit_entries(root, commit))
    except GitError as error:
        raise AuditError(f"Git cannot list the base commit ({error}); clone without --filter.") from None


def find_merge_base(root: str, ref: str) -> str:
    commit = (
        query_git(root, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}").decode().strip()
    )
    base = query_git(root, "merge-base", commit, "HEAD").decode().strip() if commit else ""
    if base:
        return base
    if query_git(root, "rev-parse", "--is-shallow-repository").strip() == b"true":
        raise AuditError(
            f"this is a shallow clone, which does not reach the merge base with {ref}; {_FULL_HISTORY_HINT}."
        )
    if commit:
        raise AuditError(f"HEAD shares no history with {ref}; specify the branch that this one will be merged into.")
    raise AuditError(f"Git knows no commit called {ref}; check the name (such as origin/main), or `git fetch` it.")


def query_git(root: str, *arguments: str, stdin: bytes = b"") -> bytes:
    """Run a Git query, for which exit status 1 means no result."""
    try:
        return run_git(root, *arguments, stdin=stdin, accept=(0, 1))
    except GitError as error:
        raise AuditError(f"Git could not read the repository ({error}); fix that, or audit the working tree.") from None


def _parse_records(listing: bytes) -> Iterator[tuple[list[str], str]]:
    for record in os.fsdecode(listing).split("\0")[:-1]:
        fields, _, name = record.partition("\t")
        yield fields.split(), name


def _list_commit_entries(root: str, commit: str) -> dict[str, TreeEntry]:
    records = _parse_records(run_git(root, "ls-tree", "-r", "-z", "--full-tree", commit))
    return _expand_submodules(root, {name: TreeEntry(int(mode, 8), blob, root) for (mode, _, blob), name in records})


def _expand_submodules(root: str, entries: dict[str, TreeEntry]) -> dict[str, TreeEntry]:
    """Replace each submodule in `entries` with its files, if its commit is available locally."""
    for name, entry in [item for item in entries.items() if item[1].mode == SUBMODULE_MODE]:
        directory = os.path.join(root, name)
        if os.path.exists(os.path.join(directory, ".git")) and not os.path.islink(directory):
            with suppress(GitError):
                submodule_entries = _list_commit_entries(directory, entry.object_id)
                entries.update(
                    {f"{name}/{entry_name}": submodule_entries[entry_name] for entry_name in submodule_entries}
                )
                del entries[name]
    return entries
