"""The rules and paths that one audit covered."""

import os

from auditor.model.facts import CoverageGap, FactStore
from auditor.model.findings import get_family
from auditor.model.result import Result
from auditor.sources.files import Listing, format_path, list_ancestors


class AuditScope:
    def __init__(self, result: Result, listing: Listing, fact_store: FactStore) -> None:
        config = result.settings.config
        self.rules = {rule_id for rule_id in result.rules if config.is_rule_selected(rule_id)}
        self._files = {file.path for file in listing.files}
        roots = (*result.settings.paths, *map(os.path.expanduser, config.state))
        self._roots = {format_path(os.path.realpath(root)) for root in roots}
        self._skipped = {path for paths in listing.skipped.values() for path in paths}
        self._unread = {gap.location.path for gap in fact_store.get_all(CoverageGap) if gap.is_unread}

    def contains(self, rule_id: str, path: str) -> bool:
        """Return whether the audit would have reported a finding of `rule_id` at `path`, which may be deleted."""
        ancestors = set(list_ancestors(path))
        if rule_id not in self.rules or (get_family(rule_id) != "coverage" and ancestors & self._unread):
            return False
        if path in self._files:
            return True
        # An existing file that was not listed is outside the roots, skipped, or with `--staged`, untracked.
        is_unlisted_file = os.path.isfile(path) and not os.path.islink(path) and path not in self._unread
        return bool(ancestors & self._roots) and not ancestors & self._skipped and not is_unlisted_file
