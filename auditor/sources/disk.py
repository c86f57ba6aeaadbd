"""Lists the working tree. `.gitignore` is not applied, and no symlink is followed out of the tree."""

import copy
import os
import stat
from contextlib import suppress

from auditor.errors import AuditError
from auditor.model.facts import CoverageGap, GapKind
from auditor.model.location import Location
from auditor.model.settings import Config
from auditor.patterns import compile_re2
from auditor.sources.classify import DEPENDENCIES, describe_file, detect_format, get_skip_reason
from auditor.sources.files import CODE_FORMATS, Listing, escape_path, format_path, open_regular
from auditor.sources.git import GitError, IndexPaths, find_repository_root, list_index_paths
from auditor.sources.links import EXCLUDED, Link, UnresolvedListing, follow_links, is_excluded, is_within

OUTSIDE_SPARSE_CHECKOUT = "outside the sparse checkout"
_SUBMODULE_PATH = r'(?m)^[ \t]*path[ \t]*=[ \t]*"?([^"\x00\r\n]*[^"\x00\s])'
_MAX_GITMODULES_SIZE = 1 << 20


def list_disk(paths: tuple[str, ...], config: Config) -> Listing:
    listing = UnresolvedListing()
    state = [os.path.expanduser(directory) for directory in config.state]
    roots = {os.path.realpath(path): path for path in (*paths, *state)}
    state_roots = {os.path.realpath(directory) for directory in state}
    for root, argument in roots.items():
        if not os.path.exists(root):
            raise AuditError(f"{argument} does not exist; specify a harness directory or file.")
    # A file under two roots belongs to the first: state roots, then the innermost root.
    visited: set[str] = set()
    ordered_roots = sorted(roots, key=lambda root: (root not in state_roots, -len(root), root))
    walkers = [
        _DirectoryWalker(root, ordered_roots, config, listing, visited, in_state=root in state_roots)
        for root in ordered_roots
    ]
    for walker in walkers:
        walker.run(walker.root)
        walker.add_absent_entries()
    listing.links += [
        Link(format_path(path), escape_path(os.path.basename(path)), False, os.path.realpath(path))
        for path in dict.fromkeys(map(os.path.abspath, paths))
        if os.path.islink(path) and os.path.isfile(path) and path not in visited
    ]

    def list_target(target: str, config: Config) -> UnresolvedListing:
        walker = copy.copy(next(walker for walker in walkers if is_within(target, walker.root)))
        walker.config, walker.listing, walker.visited = config, UnresolvedListing(), set()
        walker.run(target)
        return walker.listing

    return follow_links(listing, config, list_target)


class _DirectoryWalker:
    def __init__(
        self,
        root: str,
        roots: list[str],
        config: Config,
        listing: UnresolvedListing,
        visited: set[str],
        *,
        in_state: bool,
    ) -> None:
        self.root, self.roots, self.config, self.listing, self.visited = root, roots, config, listing, visited
        self.in_state = in_state
        self.base = root if os.path.isdir(root) else os.path.dirname(root)
        display_path = format_path(self.base)
        self.prefix = "" if display_path == "." else display_path.rstrip("/") + "/"
        self.index = self._read_index(self.base)
        self.tracked = self.index.tracked if self.index else None
        self.tracked_directories = {name[:end] for name in self.tracked or () for end in _find_slash_offsets(name)}

    def _read_index(self, directory: str) -> IndexPaths | None:
        if find_repository_root(directory) is None:
            return None
        try:
            return list_index_paths(directory)
        except GitError as error:
            path = (self.prefix or ".") if directory == self.base else format_path(directory)
            self._add_gap(path, "git", str(error))
            return None

    def add_absent_entries(self) -> None:
        """Record the entries of the index that are not on the disk: sparse files and uninitialized submodules."""
        pending = [(self.base, self.index)] if self.root == self.base else []
        while pending:
            directory, index = pending.pop()
            if index is None:
                continue
            for name in index.skip_worktree:
                if path := self._claim_absent_path(os.path.join(directory, name)):
                    self.listing.skipped[OUTSIDE_SPARSE_CHECKOUT].append(path)
            for name, commit in index.submodules.items():
                absolute = os.path.normpath(os.path.join(directory, name))
                if os.path.islink(absolute) or is_excluded(format_path(absolute), self.config):
                    continue
                if _has_files(absolute):
                    is_nested = absolute != directory and os.path.exists(os.path.join(absolute, ".git"))
                    pending += [(absolute, self._read_index(absolute))] if is_nested else []
                elif os.path.lexists(absolute) or name not in index.skip_worktree:
                    self.listing.gaps.append(create_submodule_gap(format_path(absolute), commit))

    def _add_exported_submodules(self, gitmodules_path: str) -> None:
        """An archive of a repository has no index. Git exports each submodule as an empty directory."""
        # An unreadable `.gitmodules` gets its own gap.
        with suppress(OSError), open_regular(gitmodules_path) as stream:
            for match in compile_re2(_SUBMODULE_PATH).finditer(stream.read(_MAX_GITMODULES_SIZE)):
                directory = os.path.realpath(os.path.join(os.path.dirname(gitmodules_path), os.fsdecode(match[1])))
                path = format_path(directory)
                is_empty = is_within(directory, self.root) and os.path.isdir(directory) and not _has_files(directory)
                if is_empty and not is_excluded(path, self.config):
                    self._add_gap(path, "submodule", "its directory is empty")

    def _claim_absent_path(self, absolute: str) -> str:
        """Return the report path of `absolute` if it is absent, not excluded, and not claimed by another root."""
        if absolute in self.visited or os.path.lexists(absolute):
            return ""
        self.visited.add(absolute)
        path = format_path(absolute)
        return "" if is_excluded(path, self.config) else path

    def run(self, start: str) -> None:
        # Each pending directory carries the reason, if any, for skipping its untracked entries.
        first_directory = (
            (start, "", "") if start == self.base else self._visit(start, _get_relative_path(start, self.base), "")
        )
        pending = [first_directory] if first_directory else []
        while pending:
            directory, relative, skip_reason = pending.pop()
            try:
                names = os.listdir(directory)
            except OSError as error:
                self._add_gap(
                    (self.prefix + escape_path(relative)).rstrip("/") or ".", "unreadable", str(error.strerror)
                )
                continue
            for name in names:
                if subdirectory := self._visit(os.path.join(directory, name), relative + name, skip_reason):
                    pending.append(subdirectory)

    def _visit(self, absolute: str, relative: str, skip_reason: str) -> tuple[str, str, str] | None:
        """Add the file at `absolute` to the listing, or return the directory to traverse."""
        is_tracked = None if self.tracked is None else relative in self.tracked
        if absolute in self.visited or (skip_reason and not is_tracked and relative not in self.tracked_directories):
            return None
        self.visited.add(absolute)
        display_path = escape_path(relative)
        path, name = self.prefix + display_path, relative.rpartition("/")[2]
        if is_excluded(path, self.config):
            self.listing.skipped[EXCLUDED].append(path)
            return None
        try:
            status = os.lstat(absolute)
        except OSError as error:
            self._add_gap(path, "unreadable", str(error.strerror))
            return None
        if stat.S_ISDIR(status.st_mode):
            return self._enter(absolute, relative, path, skip_reason)
        if stat.S_ISLNK(status.st_mode):
            link = Link(
                path, display_path, self.in_state, os.path.realpath(absolute) if os.path.exists(absolute) else ""
            )
            self.listing.add_link(link, self.roots, self.config, is_dangling=not link.target)
        elif not stat.S_ISREG(status.st_mode):
            self._add_gap(path, "special", "it is a pipe, socket or device")
        elif name == ".git":
            self.listing.skipped[get_skip_reason(name)].append(path)
        else:
            if name == ".gitmodules" and self.tracked is None:
                self._add_exported_submodules(absolute)
            mode = stat.S_IMODE(status.st_mode)
            self.listing.files.append(
                describe_file(
                    path, display_path, status.st_size, absolute, tracked=is_tracked, mode=mode, in_state=self.in_state
                )
            )
        return None

    def _enter(self, absolute: str, relative: str, path: str, skip_reason: str) -> tuple[str, str, str] | None:
        is_environment = _is_virtual_environment(absolute)
        reason = get_skip_reason(os.path.basename(absolute), is_virtual_environment=is_environment)
        if reason == DEPENDENCIES and self.config.include_dependencies:
            reason = ""
        if reason:
            self.listing.skipped[reason].append(path)
            if relative not in self.tracked_directories:
                return None
        return absolute, relative + "/", reason or skip_reason

    def _add_gap(self, path: str, kind: GapKind, cause: str) -> None:
        self.listing.gaps.append(CoverageGap(Location(path), kind, cause))


def create_submodule_gap(path: str, commit: str) -> CoverageGap:
    """The subject is the commit, so that neither a baseline nor the base of `--since` accepts another one."""
    return CoverageGap(Location(path), "submodule", f"its commit {commit[:12]} is not checked out", subject=commit[:12])


def _has_files(directory: str) -> bool:
    try:
        return any(name != ".git" for name in os.listdir(directory))
    except OSError:
        # An unreadable directory has its own gap.
        return os.path.lexists(directory)


def _is_virtual_environment(directory: str) -> bool:
    """`pyvenv.cfg` alone must not hide `directory`: it also needs `lib`, and no source file at its top level."""
    if not os.path.isfile(os.path.join(directory, "pyvenv.cfg")):
        return False
    names = os.listdir(directory)
    return "lib" in map(str.lower, names) and not any(detect_format(name) in CODE_FORMATS for name in names)


def _get_relative_path(path: str, directory: str) -> str:
    return os.path.relpath(path, directory).replace(os.sep, "/")


def _find_slash_offsets(path: str) -> list[int]:
    offsets, end = [], path.find("/")
    while end >= 0:
        offsets.append(end)
        end = path.find("/", end + 1)
    return offsets
