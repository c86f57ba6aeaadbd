"""Lists a snapshot as `disk` lists the working tree. Every file is tracked, so no directory is skipped."""

import os
from collections.abc import Iterator

from auditor.errors import AuditError
from auditor.model.facts import CoverageGap
from auditor.model.location import Location
from auditor.model.settings import Config
from auditor.sources.classify import describe_file, is_media
from auditor.sources.disk import OUTSIDE_SPARSE_CHECKOUT, create_submodule_gap, list_disk
from auditor.sources.files import Listing, SourceFile, escape_path, format_path, list_ancestors
from auditor.sources.links import EXCLUDED, Link, UnresolvedListing, follow_links, is_excluded
from auditor.sources.snapshot import SUBMODULE_MODE, SYMLINK_MODE, Snapshot

# A blob that differs from the disk's copy is kept in memory.
MAX_BLOB_SIZE = 256 << 20


def list_index(index: Snapshot, paths: tuple[str, ...], config: Config) -> Listing:
    """List `paths` in `index`. Unstaged files of a state directory come from the disk: state is not committed."""
    for path in paths:
        if not any(_find_members(index, os.path.realpath(path))):
            raise AuditError(f"Git's index has no file in {path}; `git add` the harness, or omit --staged.")
    listing = list_snapshot(index, paths, config)
    state, staged = list_disk((), config), {file.path for file in listing.files}
    unstaged_files = [file for file in state.files if file.path not in staged]
    listing.files = sorted([*listing.files, *unstaged_files], key=lambda file: file.path)
    # The index has the files that a sparse checkout omits.
    state.skipped.pop(OUTSIDE_SPARSE_CHECKOUT, None)
    listing.gaps = sorted({*listing.gaps, *state.gaps}, key=lambda gap: gap.location)
    for reason, skipped in state.skipped.items():
        listing.skipped[reason] = sorted({*listing.skipped[reason], *skipped})
    return listing


def add_sparse_files(listing: Listing, index: Snapshot, paths: tuple[str, ...], config: Config) -> None:
    """Add to the working-tree `listing` the files outside the sparse checkout, from `index`."""
    sparse_paths = set(listing.skipped.pop(OUTSIDE_SPARSE_CHECKOUT))
    index_listing, listed_paths = list_snapshot(index, paths, config), {file.path for file in listing.files}

    def is_sparse(path: str) -> bool:
        return not sparse_paths.isdisjoint(list_ancestors(path))

    sparse_files = [
        file
        for file in index_listing.files
        if file.path not in listed_paths and (is_sparse(file.path) or is_sparse(file.real_path))
    ]
    listing.files = sorted([*listing.files, *sparse_files], key=lambda file: file.path)
    sparse_gaps = [gap for gap in index_listing.gaps if is_sparse(gap.location.path)]
    listing.gaps = sorted([*listing.gaps, *sparse_gaps], key=lambda gap: gap.location)
    for reason, skipped_paths in index_listing.skipped.items():
        if sparse_skipped_paths := list(filter(is_sparse, skipped_paths)):
            listing.skipped[reason] += sparse_skipped_paths


def list_snapshot(snapshot: Snapshot, paths: tuple[str, ...], config: Config) -> Listing:
    state = {os.path.realpath(os.path.expanduser(directory)) for directory in config.state}
    # Maps each name to its path, its path relative to the root, and whether it is state. As on disk, a file
    # under two roots belongs to the first: state roots, then the innermost root.
    members: dict[str, tuple[str, str, bool]] = {}
    roots = list({*state, *map(os.path.realpath, paths)})
    for root in sorted(roots, key=lambda root: (root not in state, -len(root), root)):
        for name, path, relative in _find_members(snapshot, root):
            members.setdefault(name, (path, relative, root in state))

    def list_target(target: str, config: Config) -> UnresolvedListing:
        target_members = {name: (path, relative, False) for name, path, relative in _find_members(snapshot, target)}
        target_listing = _list_members(snapshot, target_members, roots, config)
        if not target_members:
            target_listing.skipped["link to nothing"].append(format_path(target))
        return target_listing

    return follow_links(_list_members(snapshot, members, roots, config), config, list_target)


def describe_entry(snapshot: Snapshot, name: str, path: str) -> SourceFile | None:
    """Return the regular file `name` of `snapshot`, with the report path `path`; None if its blob is missing."""
    if snapshot.get_matching_disk_size(name) is None and snapshot.find_missing_blobs([name]):
        return None
    listing = _list_members(snapshot, {name: (path, escape_path(name), False)}, [], Config())
    return next(iter(listing.files), None)


def _list_members(
    snapshot: Snapshot, members: dict[str, tuple[str, str, bool]], roots: list[str], config: Config
) -> UnresolvedListing:
    listing, regular_files = UnresolvedListing(), []
    for name, (path, relative, in_state) in members.items():
        mode = snapshot.entries[name].mode
        if is_excluded(path, config):
            listing.skipped[EXCLUDED].append(path)
        elif mode == SUBMODULE_MODE:
            listing.gaps.append(create_submodule_gap(path, snapshot.entries[name].object_id))
        elif mode == SYMLINK_MODE:
            target = snapshot.resolve(name)
            link = Link(
                path, relative, in_state, "" if target is None else os.path.normpath(snapshot.get_disk_path(target))
            )
            listing.add_link(link, roots, config, is_dangling=False)
        else:
            regular_files.append(name)

    origins, missing_media = _resolve_origins(snapshot, regular_files)
    for name in regular_files:
        path, relative, in_state = members[name]
        if name in origins:
            (size, origin), mode = origins[name], snapshot.entries[name].mode & 0o755
            listing.files.append(
                describe_file(path, relative, size, origin, tracked=True, mode=mode, in_state=in_state)
            )
        elif name in missing_media:
            listing.skipped["media that this partial clone has not fetched"].append(path)
        else:
            cause = f"it is over the limit of {MAX_BLOB_SIZE >> 20} MB for a file read from Git"
            listing.gaps.append(CoverageGap(Location(path), "over-limit", cause))
    return listing


def _find_members(snapshot: Snapshot, root: str) -> Iterator[tuple[str, str, str]]:
    """Yield the name, the report path and the path relative to `root` of each entry under `root`."""
    root_name = snapshot.get_entry_name(root)
    if root_name is None:
        return
    display_path = format_path(root)
    if root_name in snapshot.entries:
        yield root_name, display_path, display_path.rpartition("/")[2]
        return
    start, prefix = root_name and f"{root_name}/", "" if display_path == "." else display_path.rstrip("/") + "/"
    for name in snapshot.entries:
        if name.startswith(start):
            relative = escape_path(name[len(start) :])
            yield name, prefix + relative, relative


def _resolve_origins(snapshot: Snapshot, names: list[str]) -> tuple[dict[str, tuple[int, str | bytes]], set[str]]:
    """Return the size and origin of each file, and the names of the media files whose blob is missing."""
    # Hashing a work-tree copy is faster than unpacking its blob.
    origins: dict[str, tuple[int, str | bytes]] = {}
    for name in names:
        if (size := snapshot.get_matching_disk_size(name)) is not None:
            origins[name] = size, snapshot.get_disk_path(name)
    missing_media = snapshot.find_missing_blobs(name for name in names if name not in origins and is_media(name))
    sizes = snapshot.get_sizes(name for name in names if name not in origins and name not in missing_media)
    blobs = snapshot.read(name for name, size in sizes.items() if size <= MAX_BLOB_SIZE)
    return origins | {name: (len(blob), blob) for name, blob in blobs.items()}, missing_media
