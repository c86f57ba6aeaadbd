"""Audits a change against its base. Every approval comes from the base, so that a change cannot approve itself."""

from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import structs

from auditor.config.differences import describe_differences
from auditor.engine.analysis import Analysis, analyze_change
from auditor.engine.approvals import (
    build_approvals,
    mark_approval_files_as_derived,
    read_baseline,
    read_config,
    read_optional_file,
    resolve_settings,
    use_snapshot_for_user_files,
)
from auditor.engine.discovered_config import add_config_effect
from auditor.engine.history import find_removed_secrets
from auditor.engine.scan_target import list_scan_target, reject_empty_scan_target, snapshot_staged_index
from auditor.engine.workers import Progress
from auditor.errors import AuditError
from auditor.model.findings import Finding
from auditor.model.location import Location
from auditor.model.result import Change, ChangeNote, Result, Waived
from auditor.model.settings import Config, Settings
from auditor.model.text_formatting import format_count, format_list
from auditor.sources.files import Listing, SourceFile, format_path
from auditor.sources.renames import find_renames
from auditor.sources.repository import list_external_files
from auditor.sources.revisions import find_merge_base, find_repository, snapshot_commit
from auditor.sources.snapshot import Snapshot
from auditor.sources.snapshot_listing import list_snapshot
from auditor.triage.assemble import sort_by_severity
from auditor.triage.baseline import Baseline, BaselineEntry
from auditor.triage.change.findings import waive_existing_findings
from auditor.triage.change.notes import describe_new_capabilities, describe_new_ignores
from auditor.triage.change.revision import Revision
from auditor.triage.controls import assess_controls
from auditor.triage.redaction import Redactor
from auditor.triage.waivers import Approvals


def audit_change(request: Settings, options: Mapping[str, Any], progress: Progress | None) -> Result:
    root = find_repository(request.paths, "--since")
    commit = find_merge_base(root, request.since)
    base, index = snapshot_commit(root, commit), snapshot_staged_index(request)
    # The change's own config is loaded to report its differences, and to reject it if it is invalid.
    proposed, proposed_path = read_config(index, request)
    config, config_path = _read_base_config(base, request)
    # An env file describes the deployment and approves nothing, so each revision is evaluated with its own copy.
    settings = resolve_settings(request, config, config_path, options, index, None, base)
    base_settings = resolve_settings(request, config, config_path, options, base, index, None)
    proposed_baseline_path = resolve_settings(request, proposed, proposed_path, options, index, None).config.baseline
    proposed_baseline = read_baseline(index, proposed_baseline_path)
    path = settings.config.baseline
    baseline = Baseline() if base.is_missing(path) else read_baseline(base, path)

    with use_snapshot_for_user_files(base):
        approvals = build_approvals(settings, baseline)
        head_listing = list_scan_target(index, settings, proposed_path, proposed_baseline_path)
        base_listing = mark_approval_files_as_derived(
            list_snapshot(base, settings.paths, settings.config), config_path, path
        )
        base_listing.external_files = list_external_files(base, settings.paths, settings.config)
        renamed, modified_paths = _align_listings(base_listing, head_listing)
        # A checkpoint describes the current trail, so a mismatch in the base must not waive one in the head.
        base_settings = structs.replace(base_settings, checkpoint="")
        new, old = analyze_change(head_listing, settings, base_listing, base_settings, progress)
    reject_empty_scan_target(new, settings)
    for imported_path in new.project.files.keys() - {file.path for file in head_listing.files}:
        base_file = old.project.get_file(imported_path)
        if base_file is None or base_file.origin != new.project.files[imported_path].origin:
            modified_paths.add(imported_path)
    # Resolve renames against the base's files, so that restoring an old path in the change cannot undo them.
    base_baseline = structs.replace(
        baseline, missing_paths={entry.path for entry in baseline.entries.values() if base.is_missing(entry.path)}
    )
    matched_fingerprints = {entry.fingerprint for entry in base_baseline.match_findings(old.result.findings).values()}
    unmatched_fingerprints = (
        baseline.entries.keys() - matched_fingerprints - {finding.fingerprint for finding in old.result.findings}
    )
    base_result = old.apply_waivers(structs.replace(approvals, baseline=base_baseline))
    before = Revision(base_result, old.fact_store, renamed)
    withdrawn = {*config.waivers, *baseline.entries.values()} - {*proposed.waivers, *proposed_baseline.entries.values()}
    approvals = structs.replace(approvals, withdrawn=withdrawn)
    after = Revision(new.apply_waivers(approvals), new.fact_store)
    result = waive_existing_findings(
        before, after, modified_paths, unmatched_fingerprints, proposed_baseline.match_findings(new.result.findings)
    )
    result = _add_removed_secrets(result, list(find_removed_secrets(root, settings, old, new)), approvals, new)

    pending = (
        *(
            ChangeNote("config", text, _locate_file(proposed_path or config_path))
            for text in describe_differences(config, proposed)
        ),
        *_describe_referenced_file_changes(settings.config, base, index),
        *_describe_baseline_changes(baseline.entries, proposed_baseline.entries, proposed_baseline_path or path),
        *describe_new_ignores(before, after),
    )
    change = Change(request.since, commit, tuple(describe_new_capabilities(before, after)), pending)
    result = structs.replace(result, change=Redactor(new.fact_store, new.project).redact_data(change))
    return add_config_effect(assess_controls(result, new.fact_store), new.fact_store)


def _add_removed_secrets(result: Result, findings: list[Finding], approvals: Approvals, head: Analysis) -> Result:
    """Add `findings` to `result`. Only the config waives them: the baseline and inline ignores describe the tree."""
    if not findings:
        return result
    waiver_index, redactor = approvals.index_active_waivers(), Redactor(head.fact_store, head.project)
    reported, waived = list(result.findings), list(result.waived)
    for finding in findings:
        if waivers := waiver_index.find_waivers(finding):
            waived.append(Waived(finding, "config", redactor.redact_data(waivers[0].reason)))
        else:
            reported.append(finding)
    deleted_paths = {finding.location.path for finding in findings} - head.project.files.keys()
    return structs.replace(
        result,
        findings=sort_by_severity(reported),
        waived=tuple(waived),
        non_file_paths=result.non_file_paths | deleted_paths,
    )


def _read_base_config(base: Snapshot, request: Settings) -> tuple[Config, str]:
    if request.config_path and base.is_missing(request.config_path):
        return Config(), ""
    try:
        return read_config(base, request)
    except AuditError as error:
        raise AuditError(f"in {base.title}, {error}") from None


def _align_listings(old: Listing, new: Listing) -> tuple[dict[str, str], set[str]]:
    """Align `old` and `new` in place. Return the renames, and the paths whose content is not in the base."""
    before, after = {file.path: file for file in old.files}, {file.path: file for file in new.files}
    unchanged_paths = {path for path, file in before.items() if path in after and after[path].origin == file.origin}
    # Git stores only the executable bit, so an unchanged file uses the disk's mode and one report on both sides.
    old.files = [after[file.path] if file.path in unchanged_paths else file for file in old.files]
    renamed = find_renames(
        (file for path, file in before.items() if path not in after),
        [file for path, file in after.items() if path not in before],
    )
    for old_path, new_path in renamed.items():
        old_file, new_file = before[old_path], after[new_path]
        if old_file.size == new_file.size and _read_bytes(old_file) == _read_bytes(new_file):
            unchanged_paths.add(new_path)
        # A move into tests or docs must not exempt what the same change adds to the file.
        if old_file.role in ("shipped", "state") and new_file.role not in ("shipped", "state"):
            after[new_path] = structs.replace(new_file, role=old_file.role)
    new.files = list(after.values())
    return renamed, after.keys() - unchanged_paths


def _read_bytes(file: SourceFile) -> bytes:
    with file.open() as stream:
        return stream.read(file.size)


def _describe_referenced_file_changes(config: Config, base: Snapshot, index: Snapshot | None) -> Iterator[ChangeNote]:
    for path in sorted({config.pinned_policy, *config.schemas.values()} - {""}):
        if read_optional_file(path, base) != read_optional_file(path, index):
            yield ChangeNote("config", f"Changes {path}, which the config references", _locate_file(path))


def _describe_baseline_changes(
    before: Mapping[str, BaselineEntry], after: Mapping[str, BaselineEntry], path: str
) -> Iterator[ChangeNote]:
    for verb, entries, other_entries in (("adds", after, before), ("drops", before, after)):
        changed_entries = [entry for fingerprint, entry in entries.items() if other_entries.get(fingerprint) != entry]
        if changed_entries:
            names = format_list([f"{entry.rule} in {entry.path}" for entry in changed_entries], 5)
            text = f"The baseline {verb} {format_count(len(changed_entries), 'finding')}: {names}"
            yield ChangeNote("baseline", text, _locate_file(path))


def _locate_file(path: str) -> Location:
    return Location(format_path(path))
