"""The baseline file, which `schemas/baseline.schema.json` describes."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from itertools import product

import msgspec
from msgspec import Struct

from auditor.errors import AuditError
from auditor.model.findings import Finding, get_family
from auditor.triage.fingerprints import compute_subject_digest

VERSION = 1


class BaselineEntry(Struct, frozen=True, order=True, omit_defaults=True, forbid_unknown_fields=True):
    """`fingerprint` and `count` determine what it covers. The other fields serve rename detection and review."""

    path: str
    rule: str
    subject: str
    fingerprint: str
    count: int = 1


class Baseline(Struct, frozen=True):
    # By fingerprint.
    entries: Mapping[str, BaselineEntry] = {}
    # The paths among the entries that no longer exist.
    missing_paths: Collection[str] = ()

    def match_findings(self, findings: Collection[Finding]) -> dict[str, BaselineEntry]:
        """Map the fingerprint of each accepted finding in `findings` to its entry."""
        entries = {**self._match_renamed_files(findings), **self._match_changed_subjects(findings), **self.entries}
        return {
            finding.fingerprint: entry
            for finding in findings
            if (entry := entries.get(finding.fingerprint)) and finding.count <= entry.count
        }

    def _match_changed_subjects(self, findings: Collection[Finding]) -> dict[str, BaselineEntry]:
        """Match the entries that an earlier release wrote with another form of the subject, or with a former rule."""
        candidates = [
            finding
            for finding in findings
            if (finding.subject_digests or get_family(finding.rule) == "secret")
            and finding.fingerprint not in self.entries
        ]
        if not candidates:
            return {}
        unmatched: defaultdict[tuple[str, str, str], list[BaselineEntry]] = defaultdict(list)
        # Sorted so that `pop` pairs the largest counts first.
        for fingerprint in sorted(
            self.entries.keys() - {finding.fingerprint for finding in findings},
            key=lambda fingerprint: (self.entries[fingerprint].count, fingerprint),
        ):
            entry = self.entries[fingerprint]
            unmatched[entry.rule, entry.path, compute_subject_digest(entry.subject)].append(entry)
        matched = {}
        for finding in sorted(candidates, key=lambda finding: -finding.count):
            digests = (compute_subject_digest(finding.subject), *finding.subject_digests)
            keys = product(finding.approval_rules, [finding.location.path], digests)
            if entries := next(filter(None, map(unmatched.get, keys)), None):
                matched[finding.fingerprint] = entries.pop()
        return matched

    def _match_renamed_files(self, findings: Collection[Finding]) -> dict[str, BaselineEntry]:
        """Transfer a missing file's entries to one file without entries that has at least half of its findings."""
        claimed_paths = {entry.path for entry in self.entries.values()}
        orphans: defaultdict[str, list[BaselineEntry]] = defaultdict(list)
        for entry in self.entries.values():
            if entry.path in self.missing_paths:
                orphans[entry.path].append(entry)
        unclaimed: defaultdict[tuple[str, str], defaultdict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        for finding in findings if orphans else ():
            if finding.location.path not in claimed_paths:
                unclaimed[finding.rule, finding.subject][finding.location.path].append(finding.fingerprint)
        renamed = {}
        # Files with more entries match first, since a smaller file's entries can be a subset of theirs.
        for old_path, entries in sorted(orphans.items(), key=lambda item: (-len(item[1]), item[0])):
            identities = {(entry.rule, entry.subject) for entry in entries}
            shared_counts = Counter(
                path for identity in identities for path in unclaimed[identity] if path not in claimed_paths
            )
            name = old_path.rpartition("/")[2]
            new_path = min(
                shared_counts,
                key=lambda path: (-shared_counts[path], path.rpartition("/")[2] != name, path),
                default="",
            )
            if 2 * shared_counts[new_path] >= len(identities):
                claimed_paths.add(new_path)
                for entry in sorted(entries, key=lambda entry: entry.count):
                    if fingerprints := unclaimed[entry.rule, entry.subject].get(new_path):
                        renamed[fingerprints.pop()] = entry
        return renamed


class _VersionHeader(Struct):
    version: int


class _BaselineFile(_VersionHeader, forbid_unknown_fields=True):
    findings: list[BaselineEntry]


def create_baseline_entry(finding: Finding) -> BaselineEntry:
    return BaselineEntry(finding.location.path, finding.rule, finding.subject, finding.fingerprint, finding.count)


def render_baseline(entries: Iterable[BaselineEntry]) -> bytes:
    return msgspec.json.format(msgspec.json.encode(_BaselineFile(VERSION, sorted(entries)))) + b"\n"


def parse_baseline(text: str, path: str) -> dict[str, BaselineEntry]:
    """Return the entries of the baseline `text` by fingerprint. `path` is named in errors."""
    try:
        version = msgspec.json.decode(text, type=_VersionHeader).version
        if version != VERSION:
            raise AuditError(f"{path} is a baseline of version {version}, not {VERSION}; upgrade harness-audit.")
        return {entry.fingerprint: entry for entry in msgspec.json.decode(text, type=_BaselineFile).findings}
    except (msgspec.DecodeError, RecursionError) as error:
        raise AuditError(f"{path} is not a baseline ({error}); write one with `harness-audit baseline`.") from None
