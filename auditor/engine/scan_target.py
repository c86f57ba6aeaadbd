"""Lists the scan target: the working tree, or with `--staged`, the Git index."""

from auditor.engine.analysis import Analysis
from auditor.engine.approvals import mark_approval_files_as_derived
from auditor.errors import AuditError
from auditor.model.settings import Settings
from auditor.sources.disk import OUTSIDE_SPARSE_CHECKOUT, list_disk
from auditor.sources.files import Listing
from auditor.sources.links import EXCLUDED
from auditor.sources.repository import list_external_files
lazy from auditor.sources.revisions import find_repository, snapshot_index
lazy from auditor.sources.snapshot import Snapshot
lazy from auditor.sources.snapshot_listing import add_sparse_files, list_index


def snapshot_staged_index(request: Settings) -> Snapshot | None:
    if not request.staged:
        return None
    return snapshot_index(find_repository(request.paths, "--staged"))


def list_scan_target(index: Snapshot | None, settings: Settings, *proposed_approval_paths: str) -> Listing:
    listing = (
        list_index(index, settings.paths, settings.config) if index else list_disk(settings.paths, settings.config)
    )
    listing.external_files = list_external_files(
        index, settings.paths, settings.config, includes_sparse=bool(settings.since)
    )
    # A change can modify files that are not checked out, and an unread file would look like a deleted one.
    if settings.since and not index and listing.skipped.get(OUTSIDE_SPARSE_CHECKOUT):
        index = snapshot_index(find_repository(settings.paths, "--since"))
        add_sparse_files(listing, index, settings.paths, settings.config)
    return mark_approval_files_as_derived(
        listing, settings.config_path, settings.config.baseline, *proposed_approval_paths
    )


def reject_empty_scan_target(analysis: Analysis, settings: Settings) -> None:
    if not (analysis.result.coverage.files or analysis.result.coverage.gaps):
        exclusion_note = ", since `exclude` matches all its files" if analysis.listing.skipped.get(EXCLUDED) else ""
        paths = ", ".join(settings.paths)
        raise AuditError(
            f"nothing to audit in {paths}{exclusion_note}; specify the directory that contains the harness."
        )
