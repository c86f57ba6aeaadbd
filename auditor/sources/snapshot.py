"""The files in the Git index or in a commit, as raw blobs: no attribute or filter is applied."""

import hashlib
import io
import os
import stat
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import BinaryIO

from msgspec import Struct

from auditor.errors import AuditError
from auditor.sources.files import open_regular
from auditor.sources.git import GitError, run_git

SYMLINK_MODE = 0o120000
SUBMODULE_MODE = 0o160000

_MAX_LINK_DEPTH = 40


class TreeEntry(Struct, frozen=True, gc=False):
    mode: int
    object_id: str
    # The work tree whose object database stores the object: the superproject or a submodule.
    repository: str


class Snapshot:
    """A *name* is a `/`-separated path from the repository root. `title` identifies the snapshot in messages."""

    def __init__(self, root: str, title: str, entries: dict[str, TreeEntry]) -> None:
        self.root, self.title, self.entries = root, title, entries

    def get_entry_name(self, path: str) -> str | None:
        """Return the name of `path`, or None outside the repository. Only symlinks above the root are resolved."""
        parts = os.path.join(os.getcwd(), path).replace(os.sep, "/").split("/")
        for depth in range(1, len(parts) + 1):
            resolved_prefix = os.path.realpath("/".join(parts[:depth]) + "/")
            name = self._get_relative_name(os.path.normpath(os.path.join(resolved_prefix, *parts[depth:])))
            if name is not None and self._get_relative_name(resolved_prefix) is not None:
                return name
        return None

    def _get_relative_name(self, absolute: str) -> str | None:
        root_prefix = os.path.join(self.root, "")
        return (
            absolute[len(root_prefix) :].replace(os.sep, "/")
            if os.path.join(absolute, "").startswith(root_prefix)
            else None
        )

    def resolve(self, name: str) -> str | None:
        """Resolve the snapshot's symlinks in `name`. Return None if they loop or leave the repository."""
        pending, link_count = name.split("/")[::-1], 0
        resolved_parts: list[str] = []
        while pending:
            part = pending.pop()
            if part == "..":
                if not resolved_parts:
                    return None
                resolved_parts.pop()
            elif (link_name := "/".join([*resolved_parts, part])) in self._links:
                if (target := self._links[link_name]) is None:
                    raise self._create_missing_object_error(f"{link_name} is missing")
                link_count += 1
                if os.path.isabs(target) or link_count > _MAX_LINK_DEPTH:
                    return None
                pending += target.split("/")[::-1]
            elif part not in ("", "."):
                resolved_parts.append(part)
        return "/".join(resolved_parts)

    @cached_property
    def _links(self) -> dict[str, str | None]:
        """The target of each symlink. It is None for a missing blob, which is an error only if it is followed."""
        names = {name for name, entry in self.entries.items() if entry.mode == SYMLINK_MODE}
        targets = self.read(names - self.find_missing_blobs(names))
        return {name: os.fsdecode(targets[name]) if name in targets else None for name in names}

    def find_missing_blobs(self, names: Iterable[str]) -> set[str]:
        """Return the `names` whose blob a partial clone has not fetched. `cat-file` would exit at the first."""
        missing_names = set()
        for repository, group, request in self._group_by_repository(names):
            arguments = ("--objects", "--no-object-names", "--missing=allow-any", "--ignore-missing", "--stdin")
            try:
                present_ids = set(run_git(repository, "rev-list", *arguments, stdin=request).decode().split())
            except GitError as error:
                raise self._create_missing_object_error(str(error)) from None
            missing_names |= {name for name in group if self.entries[name].object_id not in present_ids}
        return missing_names

    def get_matching_disk_size(self, name: str) -> int | None:
        """Return the size of the work-tree copy if its hash matches. The index's stat cache can be forged."""
        path, object_id = self.get_disk_path(name), self.entries[name].object_id
        try:
            status = os.lstat(path)
            if not stat.S_ISREG(status.st_mode):
                return None
            digest = hashlib.new("sha1" if len(object_id) == 40 else "sha256", b"blob %d\0" % status.st_size)
            with open_regular(path) as stream:
                while block := stream.read(min(status.st_size + 1, 1 << 20)):
                    digest.update(block)
        except OSError:
            return None
        return status.st_size if digest.hexdigest() == object_id else None

    def get_disk_path(self, name: str) -> str:
        return os.path.join(self.root, name.replace("/", os.sep))

    def get_sizes(self, names: Iterable[str]) -> dict[str, int]:
        return {name: size for name, size, _ in self._run_cat_file(names, with_content=False)}

    def read(self, names: Iterable[str]) -> dict[str, bytes]:
        return {name: content for name, _, content in self._run_cat_file(names, with_content=True)}

    def _group_by_repository(self, names: Iterable[str]) -> Iterable[tuple[str, list[str], bytes]]:
        """Yield each repository with its `names` and their object ids, one per line."""
        by_repository = defaultdict(list)
        for name in names:
            by_repository[self.entries[name].repository].append(name)
        for repository, group in by_repository.items():
            yield repository, group, "".join(f"{self.entries[name].object_id}\n" for name in group).encode()

    def _run_cat_file(self, names: Iterable[str], *, with_content: bool) -> Iterable[tuple[str, int, bytes]]:
        for repository, group, request in self._group_by_repository(names):
            mode = "--batch" if with_content else "--batch-check"
            try:
                response = io.BytesIO(run_git(repository, "cat-file", mode, "--buffer", stdin=request))
            except GitError as error:
                raise self._create_missing_object_error(str(error)) from None
            for name in group:
                header = response.readline().split()
                if header[1:2] != [b"blob"]:
                    raise self._create_missing_object_error(f"{name} is missing")
                size = int(header[2])
                yield name, size, response.read(size + 1)[:-1] if with_content else b""

    def _create_missing_object_error(self, cause: str) -> AuditError:
        return AuditError(
            f"Git lacks files of {self.title} ({cause}); clone without --filter, since nothing is fetched."
        )

    def is_missing(self, path: str) -> bool:
        """Return whether `path` is inside the repository and the snapshot has no file there."""
        name = self.get_entry_name(path)
        return name is not None and self._resolve_file(name) is None

    def _resolve_file(self, name: str) -> str | None:
        target = self.resolve(name)
        return target if target in self.entries and self.entries[target].mode != SUBMODULE_MODE else None

    def open(self, path: str) -> BinaryIO:
        """Open a user-specified file: from the snapshot inside the repository, and from the disk outside it."""
        name = self.get_entry_name(path)
        if name is None:
            return open_regular(path)
        target = self._resolve_file(name)
        if target is None:
            if os.path.lexists(path):
                raise AuditError(
                    f"{path} is not in {self.title}; put it there first, or keep it outside the repository."
                )
            raise FileNotFoundError(path)
        if self.get_matching_disk_size(target) is not None:
            return open_regular(self.get_disk_path(target))
        return io.BytesIO(self.read([target])[target])
