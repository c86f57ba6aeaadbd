"""Reports input that was not analyzed, so that it never reads as clean."""

from collections.abc import Iterator

from auditor.analyzers.coverage.nested_configs import UnappliedConfig
from auditor.extraction.extractor import Check
from auditor.model.facts import CoverageGap, FactStore
from auditor.model.findings import Finding


def check_coverage(fact_store: FactStore) -> Iterator[Finding]:
    return map(create_gap_finding, dict.fromkeys(fact_store.get_all(CoverageGap)))


def check_unapplied_configs(fact_store: FactStore) -> Iterator[Finding]:
    message = "This config does not apply: a config is discovered only in the working directory."
    for config in fact_store.get_all(UnappliedConfig):
        yield Finding("coverage/unapplied-config", config.location, message)


def create_gap_finding(gap: CoverageGap) -> Finding:
    match gap.kind:
        case "unreadable":
            rule, summary = "coverage/unreadable-file", "Could not be read"
        case "special":
            rule, summary = "coverage/special-file", "Was not read"
        case "undecodable":
            rule, summary = "coverage/undecodable-file", "Could not be decoded"
        case "over-limit":
            rule, summary = "coverage/over-limit", "Was not fully audited"
        case "link":
            rule, summary = "coverage/link-out-of-tree", "This link was not followed"
        case "archive":
            rule, summary = "coverage/unopened-archive", "Was not unpacked"
        case "unparsed":
            rule, summary = "coverage/unparsed-file", "Was searched as plain text only"
        case "git":
            rule, summary = "coverage/git-unavailable", "Git could not list the tracked files"
        case "altered":
            rule, summary = "coverage/altered-by-git", "The audit did not see what was committed"
        case "submodule":
            rule, summary = "coverage/missing-submodule", "This submodule was not audited"
        case "syntax-error":
            rule, summary = "coverage/syntax-error", "A syntax error hides code from the analysis"
        case "analysis-budget":
            rule, summary = "coverage/analysis-budget", "The analysis budget was exhausted"
        case "unresolved-import":
            rule, summary = "coverage/unresolved-import", "A first-party import was not resolved"
        case "unsupported-language":
            rule, summary = "coverage/unsupported-language", "Searched as plain text only"
    return Finding(rule, gap.location, f"{summary}: {gap.cause}.", gap.subject, related=gap.related)


CHECKS: list[Check] = [check_coverage, check_unapplied_configs]
