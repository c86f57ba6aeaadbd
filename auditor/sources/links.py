"""Lists the targets of symlinks within a tree under the links' paths, since a path determines format and role."""

import os
from collections import deque
from collections.abc import Callable
from functools import cache

from msgspec import Struct, structs

from auditor.model.facts import CoverageGap
from auditor.model.location import Location
from auditor.model.settings import Config
from auditor.patterns import match_path_glob
from auditor.sources.classify import describe_file, get_skip_reason, is_media
from auditor.sources.files import Listing, format_path
from auditor.sources.state import mark_trail_siblings_as_state

EXCLUDED = "excluded by config"
# Totals over all symlinks of one audit.
MAX_LINKED_ENTRIES = 50_000
MAX_LINKED_BYTES = 512 << 20


class Link(Struct, frozen=True):
    path: str
    relative: str
    in_state: bool
    # The canonical absolute path.
    target: str
    # The targets of the links followed to reach this one, for cycle detection.
    visited_targets: frozenset[str] = frozenset()


class UnresolvedListing(Listing):
    """A listing whose symlinks have not been followed yet."""

    links: list[Link] = []

    def add_link(self, link: Link, roots: list[str], config: Config, *, is_dangling: bool) -> None:
        directories, name = link.relative.split("/")[:-1], link.relative.rpartition("/")[2]
        if reason := get_skip_reason(name) or (is_media(name) and "media") or (is_dangling and "link to nothing"):
            self.skipped[reason].append(link.path)
        elif not any(is_within(link.target, root) for root in roots):
            if config.include_dependencies and name.startswith("python"):
                self.skipped["a virtual environment's interpreter"].append(link.path)
            else:
                self.gaps.append(CoverageGap(Location(link.path), "link", "it leads out of the audited tree"))
        # Package managers link each package many times, and a virtual environment's `lib64` is its `lib`.
        elif config.include_dependencies and (name == "lib64" or any(map(get_skip_reason, directories))):
            self.skipped["link among dependencies"].append(link.path)
        else:
            self.links.append(link)


def is_within(path: str, root: str) -> bool:
    return os.path.join(path, "").startswith(os.path.join(root, ""))


def is_excluded(path: str, config: Config) -> bool:
    return any(match_path_glob(glob, path) for glob in config.exclude)


def follow_links(
    unresolved: UnresolvedListing, config: Config, list_target: Callable[[str, Config], UnresolvedListing]
) -> Listing:
    """Follow symlinks breadth first, up to the limits. `list_target` lists a file or directory at its real path."""

    @cache
    def list_link_target(target: str) -> UnresolvedListing:
        # Excluding a path does not exclude a symlink to it.
        globs = tuple(glob for glob in config.exclude if not match_path_glob(glob, format_path(target)))
        return list_target(target, structs.replace(config, exclude=globs))

    listing = Listing(unresolved.files, unresolved.gaps, unresolved.skipped)
    pending = deque(sorted(unresolved.links, key=lambda link: link.path))
    entry_count = byte_count = 0
    while pending:
        link = pending.popleft()
        if link.target in link.visited_targets:
            listing.skipped["link that loops"].append(link.path)
            continue
        target_listing = list_link_target(link.target)
        added_entries, added_bytes = _measure_listing(target_listing)
        if entry_count + added_entries > MAX_LINKED_ENTRIES or byte_count + added_bytes > MAX_LINKED_BYTES:
            cause = f"links lead to more than {MAX_LINKED_ENTRIES:,} files or {MAX_LINKED_BYTES >> 20} MB in all"
            listing.gaps.append(CoverageGap(Location(link.path), "over-limit", cause))
            break
        entry_count, byte_count = entry_count + added_entries, byte_count + added_bytes
        pending += _add_aliases(listing, target_listing, link, config)
    listing.files = sorted(mark_trail_siblings_as_state(listing.files), key=lambda file: file.path)
    listing.gaps.sort(key=lambda gap: gap.location)
    return listing


def _measure_listing(unresolved: UnresolvedListing) -> tuple[int, int]:
    entry_count = (
        len(unresolved.files)
        + len(unresolved.gaps)
        + len(unresolved.links)
        + sum(map(len, unresolved.skipped.values()))
    )
    return entry_count, sum(file.size for file in unresolved.files)


def _add_aliases(listing: Listing, target_listing: UnresolvedListing, link: Link, config: Config) -> list[Link]:
    """Add `target_listing` to `listing` under the path of `link`, and return the symlinks nested in it."""
    target_path = format_path(link.target)

    def get_suffix(path: str) -> str:
        return "" if path == target_path else f"/{path}" if target_path == "." else path[len(target_path) :]

    def is_kept(path: str) -> bool:
        if excluded := is_excluded(link.path + get_suffix(path), config):
            listing.skipped[EXCLUDED].append(link.path + get_suffix(path))
        return not excluded

    for file in sorted((file for file in target_listing.files if is_kept(file.path)), key=lambda file: file.path):
        path, relative = link.path + get_suffix(file.path), link.relative + get_suffix(file.path)
        alias = describe_file(
            path, relative, file.size, file.origin, tracked=file.tracked, mode=file.mode, in_state=link.in_state
        )
        listing.files.append(structs.replace(alias, real_path=file.path))
    # A gap that is reported under its real path needs no second finding.
    reported_locations = {gap.location for gap in listing.gaps} if target_listing.gaps else set()
    listing.gaps += [
        structs.replace(gap, location=Location(link.path + get_suffix(gap.location.path)))
        for gap in target_listing.gaps
        if gap.location not in reported_locations and is_kept(gap.location.path)
    ]
    for reason, paths in target_listing.skipped.items():
        listing.skipped[reason] += [link.path + get_suffix(path) for path in paths]
    visited_targets = link.visited_targets | {link.target}
    return [
        Link(
            link.path + get_suffix(nested_link.path),
            link.relative + get_suffix(nested_link.path),
            link.in_state,
            nested_link.target,
            visited_targets,
        )
        for nested_link in sorted(target_listing.links, key=lambda nested_link: nested_link.path)
        if is_kept(nested_link.path)
    ]
