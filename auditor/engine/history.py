"""Finds secrets that a commit of the branch added and that the audited tree no longer contains."""

import hashlib
from collections.abc import Iterator

from msgspec import structs

from auditor.analyzers.secrets.facts import DISCLOSURE_RULES, StoredSecret
from auditor.engine.analysis import Analysis, analyze_listing
from auditor.model.findings import Finding, get_family
from auditor.model.settings import Settings
from auditor.sources.files import Listing, SourceFile, format_path
from auditor.sources.history import VersionSet, list_version_sets
from auditor.sources.snapshot_listing import list_snapshot
from auditor.triage.redaction import Redactor


def find_removed_secrets(root: str, settings: Settings, base: Analysis, head: Analysis) -> Iterator[Finding]:
    """Yield a masked finding for each secret that only the history between `base` and `head` contains."""
    if not any(get_family(rule_id) == "secret" for rule_id in head.result.rules):
        return
    # A secret that moves to an untracked or ignored file is still in the history.
    known_values = {
        stored.secret.value
        for analysis in (base, head)
        for stored in analysis.fact_store.get_all(StoredSecret)
        if analysis is base or analysis.project.files[stored.location.path].tracked
    }
    config = structs.replace(settings.config, select=("secret",), ignore=DISCLOSURE_RULES, entry=())
    secret_settings = structs.replace(settings, config=config, discovered_config_options=None, checkpoint="")
    reported: set[tuple[str, str]] = set()
    for version_set in list_version_sets(root, settings.since):
        files = [
            file
            for file in list_snapshot(version_set, settings.paths, config).files
            if not _is_audited_version(file, head)
        ]
        if not files:
            continue
        analysis = analyze_listing(Listing(files), secret_settings)
        commits = _get_commits_by_path(version_set)
        for stored, finding in _pair_with_findings(analysis):
            path, value = stored.location.path, stored.secret.value
            if value not in known_values and (path, value) not in reported and finding.rule in head.result.rules:
                reported.add((path, value))
                yield _attribute_to_commit(finding, commits[path])


def _pair_with_findings(analysis: Analysis) -> Iterator[tuple[StoredSecret, Finding]]:
    """Pair by location, which is masked in a finding if the path contains a credential."""
    findings = {
        finding.location: finding for finding in analysis.result.findings if finding.rule.startswith("secret/in-")
    }
    redactor = Redactor(analysis.fact_store, analysis.project)
    for stored in analysis.fact_store.get_all(StoredSecret):
        if finding := findings.get(redactor.redact_data(stored.location)):
            yield stored, finding


def _is_audited_version(file: SourceFile, head: Analysis) -> bool:
    head_file = head.project.files.get(file.path)
    return head_file is not None and bool(head_file.tracked) and head_file.origin == file.origin


def _get_commits_by_path(version_set: VersionSet) -> dict[str, str]:
    return {format_path(version_set.get_disk_path(name)): commit for name, commit in version_set.commits.items()}


def _attribute_to_commit(finding: Finding, commit: str) -> Finding:
    message = (
        f"{finding.message} Commit {commit} added it. It was removed later, but remains in the history: rotate it, "
        "and rewrite the branch without it."
    )
    # The audited tree can have a finding with the same rule, path and subject.
    fingerprint = hashlib.sha256(f"{finding.fingerprint}\0{commit}".encode()).hexdigest()[: len(finding.fingerprint)]
    return structs.replace(finding, message=message, fingerprint=fingerprint)
