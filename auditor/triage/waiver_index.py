"""Finds the waivers that cover a finding, without testing every waiver."""

from collections import defaultdict
from collections.abc import Iterable

from auditor.model.findings import Finding, get_family
from auditor.model.settings import Waiver
from auditor.patterns import GlobIndex
from auditor.triage.fingerprints import compute_subject_digest


class WaiverIndex:
    def __init__(self, waivers: Iterable[Waiver]) -> None:
        self._waivers = list(waivers)
        self._indexes: defaultdict[tuple[str, str, str], list[int]] = defaultdict(list)
        for index, waiver in enumerate(self._waivers):
            self._indexes[waiver.rule, compute_subject_digest(waiver.subject), waiver.path].append(index)
        self.globs = GlobIndex(waiver.path for waiver in self._waivers if waiver.path)

    def find_waivers(self, finding: Finding) -> list[Waiver]:
        """Return the waivers that cover `finding`, in config order. An empty subject or path matches any."""
        subjects = {*map(compute_subject_digest, ("", finding.subject)), *finding.subject_digests}
        indexes = [
            index
            for glob in ("", *self.globs.find_matches(finding.location.path))
            for rule in (*finding.approval_rules, get_family(finding.rule))
            for subject in subjects
            for index in self._indexes.get((rule, subject, glob), ())
        ]
        return [self._waivers[index] for index in sorted(indexes)]
