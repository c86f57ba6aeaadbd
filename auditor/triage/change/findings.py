"""Separates the findings that a change introduces from those that exist in its base."""

from collections import defaultdict, deque
from collections.abc import Collection, Hashable
from typing import NamedTuple

from msgspec import structs

from auditor.analyzers.secrets.facts import Secret
from auditor.model.activation import is_more_active
from auditor.model.facts import CoverageGap
from auditor.model.findings import Finding, get_family
from auditor.model.result import Result, Waived
from auditor.triage.assemble import sort_by_severity
from auditor.triage.change.revision import Revision


class _Occurrence(NamedTuple):
    finding: Finding
    waived: Waived | None
    # From the strictest key to the loosest. None where a key does not apply.
    match_keys: tuple[Hashable | None, ...]


_MATCH_LEVEL_COUNT = 3
# Code means the same in any file. A grant in another policy is another grant.
_MOVABLE_FAMILIES = ("egress", "telemetry", "secret", "containment")
_LOST_APPROVAL_HINTS = {
    "config": "It moved out of its waiver's path: widen the waiver first, in a separate change.",
    "inline": "It lost its inline ignore.",
    "baseline": "It moved away from its baseline entry: run `harness-audit baseline` in this change.",
}


def waive_existing_findings(
    base: Revision,
    head: Revision,
    modified_paths: Collection[str],
    unmatched_fingerprints: Collection[str],
    baselined: Collection[str],
) -> Result:
    """Return the result of `head` with the findings of `base` waived.

    `modified_paths` are the files whose content is not in the base. `unmatched_fingerprints` are the entries of the
    base's baseline that match none of its findings, and `baselined` the findings that the change's baseline covers.
    """
    before, after = _list_occurrences(base), _list_occurrences(head)
    partners = _pair_occurrences(before, after)
    # A modified file that cannot be analyzed can contain anything, so its gap in the base does not waive it.
    modified_gaps = {
        gap.location for gap in head.fact_store.get_all(CoverageGap) if gap.location.path in modified_paths
    }
    findings, waived = [], []
    for index, occurrence in enumerate(after):
        finding, partner = occurrence.finding, partners.get(index)
        is_modified_gap = get_family(finding.rule) == "coverage" and finding.location in modified_gaps
        if partner and (escalation := _describe_escalation(partner.finding, finding)):
            finding, partner = structs.replace(finding, message=f"{finding.message} {escalation}"), None
        if is_modified_gap or (partner and finding.count > partner.finding.count):
            partner = None
        if waiver := _decide_waiver(occurrence, partner, unmatched_fingerprints, baselined):
            waived.append(waiver)
        elif partner and partner.waived:
            findings.append(
                structs.replace(finding, message=f"{finding.message} {_LOST_APPROVAL_HINTS[partner.waived.by]}")
            )
        else:
            findings.append(finding)
    return structs.replace(head.result, findings=sort_by_severity(findings), waived=tuple(waived))


def _describe_escalation(before: Finding, after: Finding) -> str:
    """Return a sentence if the request of `after` is more active than that of `before`, or an empty string."""
    old, new = before.reachability, after.reachability
    if old and new and is_more_active(new.activation, old.activation):
        return f"This change raises its activation from {old.activation} to {new.activation}."
    return ""


def _decide_waiver(
    occurrence: _Occurrence,
    partner: _Occurrence | None,
    unmatched_fingerprints: Collection[str],
    baselined: Collection[str],
) -> Waived | None:
    approval = occurrence.waived and occurrence.waived.by
    if approval == "config":
        return occurrence.waived
    if partner is None:
        # An entry that matched a finding of the base does not also cover a new finding with that fingerprint.
        return (
            occurrence.waived
            if approval == "baseline" and occurrence.finding.fingerprint in unmatched_fingerprints
            else None
        )
    previous_approval = partner.waived and partner.waived.by
    if approval and approval == previous_approval:
        return occurrence.waived
    # A finding that loses its approval would fail the branch that it is merged into.
    is_still_accepted = previous_approval == "baseline" and (approval or occurrence.finding.fingerprint in baselined)
    return Waived(occurrence.finding, "existing") if is_still_accepted or not previous_approval else None


def _list_occurrences(revision: Revision) -> list[_Occurrence]:
    # Masked passwords are indistinguishable, so compare the raw values.
    values = {_get_start(secret): secret.value for secret in revision.fact_store.get_all(Secret)}
    findings_with_waivers = [
        *((finding, None) for finding in revision.result.findings),
        *((w.finding, w) for w in revision.result.waived),
    ]
    occurrence = []
    for finding, waived in sorted(
        findings_with_waivers, key=lambda pair: (pair[0].location, pair[0].rule, pair[0].subject)
    ):
        path, line = revision.get_head_path(finding.location.path), finding.snippet.strip()
        value = values.get(_get_start(finding)) if get_family(finding.rule) == "secret" else None
        identity = finding.rule, finding.subject, value
        unchanged_key = identity, path, line
        moved_key = (
            (identity, line) if line and finding.subject and get_family(finding.rule) in _MOVABLE_FAMILIES else None
        )
        edited_key = identity, path, "" if finding.subject else finding.message
        occurrence.append(_Occurrence(finding, waived, (unchanged_key, moved_key, edited_key)))
    return occurrence


def _get_start(item: Secret | Finding) -> tuple[str, int, int]:
    return item.location.path, item.location.line, item.location.column


def _pair_occurrences(before: list[_Occurrence], after: list[_Occurrence]) -> dict[int, _Occurrence]:
    """Map indexes in `after` to their partners in `before`. Pairing is one to one, so a copied finding is new."""
    partners: dict[int, _Occurrence] = {}
    unpaired = before
    for level in range(_MATCH_LEVEL_COUNT):
        candidates: defaultdict[Hashable, deque[_Occurrence]] = defaultdict(deque)
        for occurrence in unpaired:
            candidates[occurrence.match_keys[level]].append(occurrence)
        for index, occurrence in enumerate(after):
            match_key = occurrence.match_keys[level]
            if index not in partners and match_key is not None and candidates.get(match_key):
                partners[index] = candidates[match_key].popleft()
        unpaired = [occurrence for queue in candidates.values() for occurrence in queue]
    return partners
