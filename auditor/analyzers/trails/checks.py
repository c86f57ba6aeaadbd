"""Report the violations that were collected while trails were streamed."""

from collections.abc import Iterator

from auditor.analyzers.trails.violations import TrailViolation
from auditor.extraction.extractor import Check
from auditor.model.facts import FactStore
from auditor.model.findings import Finding


def check_violations(fact_store: FactStore) -> Iterator[Finding]:
    for fact in fact_store.get_all(TrailViolation):
        is_forbidden = fact.rule == "trail/stored-args" and fact_store.config.forbid_trace_args
        rule = "trail/forbidden-args" if is_forbidden else fact.rule
        yield Finding(rule, fact.location, fact.message, fact.subject, fact.confidence, count=fact.count)


CHECKS: list[Check] = [check_violations]
