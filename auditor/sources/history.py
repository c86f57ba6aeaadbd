"""Lists the versions of files that the commits of a branch introduced."""

import os
import stat
from collections import Counter
from collections.abc import Iterator

from auditor.sources.revisions import query_git
from auditor.sources.snapshot import Snapshot, TreeEntry


class VersionSet(Snapshot):
    """At most one version of each file. `commits` maps each name to the first commit that has this version."""

    def __init__(self, root: str) -> None:
        super().__init__(root, "the commits since the base", {})
        self.commits: dict[str, str] = {}


def list_version_sets(root: str, ref: str) -> list[VersionSet]:
    """Return the file versions of the commits in `ref..HEAD`. The set at index `n` has each file's `n`th version."""
    commits = query_git(root, "rev-list", "--reverse", "--topo-order", "--end-of-options", "HEAD", f"^{ref}", "--")
    # `-c` lists the files of a merge that differ from every parent. `--raw` reads no blob and runs no diff driver.
    arguments = ("--stdin", "-r", "-c", "--raw", "--root", "--no-renames", "--no-abbrev", "-z")
    changes = query_git(root, "diff-tree", *arguments, stdin=commits) if commits else b""
    version_sets: list[VersionSet] = []
    version_counts: Counter[str] = Counter()
    known_versions = set()
    for commit, name, mode, object_id in _parse_changes(changes):
        if not stat.S_ISREG(mode) or (name, object_id) in known_versions:
            continue
        known_versions.add((name, object_id))
        if version_counts[name] == len(version_sets):
            version_sets.append(VersionSet(root))
        version_set = version_sets[version_counts[name]]
        version_set.entries[name], version_set.commits[name] = TreeEntry(mode, object_id, root), commit
        version_counts[name] += 1
    return version_sets


def _parse_changes(changes: bytes) -> Iterator[tuple[str, str, int, str]]:
    """Yield the commit, name, new mode and new object id of each change in the output of `diff-tree --raw -z`."""
    records, commit = iter(os.fsdecode(changes).split("\0")[:-1]), ""
    for record in records:
        if record.startswith(":"):
            # One colon for each parent, then the parents' and the result's modes, their ids, and the status.
            parent_count, fields = record.count(":"), record.lstrip(":").split()
            yield commit, next(records), int(fields[parent_count], 8), fields[-2]
        else:
            commit = record
