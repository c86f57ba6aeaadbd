"""Compares each policy with the approved policy that the config key `pinned-policy` names."""

from collections.abc import Iterator

from auditor.analyzers.permissions.clients import load_client
from auditor.analyzers.permissions.risks.widening import check_widening
from auditor.analyzers.permissions.standalone_policy import get_rejection_reason, infer_client, open_policy
from auditor.errors import AuditError, LimitError
from auditor.extraction.extractor import FileContext
from auditor.model.facts import ControlEvidence, Fact, FactStore
from auditor.model.grants import Policy
from auditor.policies.discovery import detect_client
from auditor.project.project import Project


def compare_with_pinned_policy(project: Project, fact_store: FactStore) -> Iterator[Fact]:
    path = fact_store.config.pinned_policy
    approved = open_policy(path)
    try:
        client = infer_client(approved)
        cause = get_rejection_reason(approved, client)
    except LimitError as error:
        cause = str(error)
    if cause:
        raise AuditError(f"the pinned policy {path} cannot be used: {cause}; fix the file or change `pinned-policy`.")
    client_module = load_client(client)
    pinned = client_module.build_matcher(approved).include_all_callers()
    for policy in fact_store.get_all(Policy):
        content = project.read_content(policy.location.path)
        # Comparing a file with itself proves nothing. With `--since`, the pinned file is the base revision's.
        is_pinned_file = policy.location.path == approved.file.path and not fact_store.settings.since
        if content and policy.client == client == detect_client(content.file) and not is_pinned_file:
            yield ControlEvidence(policy.location, "policy-pinned", f"compared with {path}")
            matcher = client_module.build_matcher(FileContext(content, project, None)).include_all_callers()
            yield from check_widening(matcher, pinned, policy.location.path)
