"""Checks of the secret family. Each kind of storage has its own rule, because the remedies differ."""

from collections.abc import Iterator

from auditor.analyzers.secrets.facts import Disclosure, ExposedState, MalformedReference, StorageKind, StoredSecret
from auditor.extraction.extractor import Check
from auditor.model.facts import FactStore
from auditor.model.findings import Finding


def check_stored_secrets(fact_store: FactStore) -> Iterator[Finding]:
    for stored in fact_store.get_all(StoredSecret):
        secret, (rule, predicate) = stored.secret, _describe_storage(stored.storage)
        container = f" ({secret.container})" if secret.container else ""
        yield Finding(
            rule,
            stored.location,
            f"This {secret.description} {predicate}{container}.",
            secret.subject,
            secret.confidence,
            count=secret.count,
            alternative_subjects=secret.alternative_subjects,
            former_rule=_describe_storage(stored.former_storage)[0] if stored.former_storage else "",
        )


def _describe_storage(storage: StorageKind) -> tuple[str, str]:
    """Return the rule id for `storage`, and the predicate of its message."""
    match storage:
        case "source":
            return "secret/in-source", "is written in the source"
        case "manifest":
            return "secret/in-manifest", "is written in a manifest, where a reference belongs"
        case "env":
            return "secret/in-env-file", "is in a dotenv file that Git tracks or does not ignore"
        case "local-env":
            return "secret/in-ignored-env", "is in a dotenv file that Git ignores"
        case "state":
            return "secret/in-state", "is stored in generated state"
        case "tracked-state":
            return "secret/in-tracked-state", "is stored in generated state that Git tracks"


def check_references(fact_store: FactStore) -> Iterator[Finding]:
    for reference in fact_store.get_all(MalformedReference):
        message = f"`{reference.text}` is not of the form tfy-secret://tenant:group:key, so it will not resolve."
        yield Finding("secret/malformed-reference", reference.location, message, reference.text)


def check_exposed_state(fact_store: FactStore) -> Iterator[Finding]:
    for state in fact_store.get_all(ExposedState):
        count = len(state.files)
        files = "this file" if count == 1 else f"{count} files in {state.root}, starting with this one"
        if state.is_tracked:
            yield Finding("secret/state-tracked", state.location, f"Git tracks generated state: {files}.", count=count)
        else:
            message = f"Git does not ignore generated state: {files}."
            yield Finding("secret/state-not-ignored", state.location, message, count=count)


def check_disclosures(fact_store: FactStore) -> Iterator[Finding]:
    for disclosure in fact_store.get_all(Disclosure):
        if disclosure.sink == "log":
            rule, sink = "secret/logged", "the log"
        else:
            rule, sink = "secret/in-http-response", "an HTTP response"
        message = f"This code puts {disclosure.description} in {sink}."
        yield Finding(rule, disclosure.location, message, disclosure.description, "medium", disclosure.related)


CHECKS: list[Check] = [check_stored_secrets, check_references, check_exposed_state, check_disclosures]
