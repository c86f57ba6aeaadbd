"""The checks of the permission family."""

import os
from collections.abc import Iterator

from auditor.extraction.extractor import Check
from auditor.model.facts import FactStore
from auditor.model.findings import Finding
from auditor.model.grants import Policy, PolicyViolation, Witness
from auditor.model.location import Location
from auditor.sources.files import format_path


def report_violations(fact_store: FactStore) -> Iterator[Finding]:
    for violation in fact_store.get_all(PolicyViolation):
        message = f"{violation.message}.{_format_witness(violation.witness) if violation.witness else ''}"
        yield Finding(
            violation.rule, violation.location, message, violation.subject, violation.confidence, violation.related
        )


def _format_witness(witness: Witness) -> str:
    call = f"{witness.tool} `{witness.target}`" if witness.target else f"any {witness.tool} call"
    return f" Witness: {call} is allowed."


def check_missing_policy(fact_store: FactStore) -> Iterator[Finding]:
    if not fact_store.get_all(Policy):
        directory = (*fact_store.config.state, *fact_store.settings.paths)[0]
        location = Location(format_path(os.path.join(directory, "permissions.json")))
        yield Finding("permission/missing-policy", location, "No permission policy is in the tree or under `--state`.")


CHECKS: list[Check] = [report_violations, check_missing_policy]
