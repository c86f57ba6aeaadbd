"""Mask the data of a result. Truncation follows masking, because a truncated secret is not detectable."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, cast

from msgspec import Struct, structs

from auditor.analyzers.secrets.detection.matches import Strength
from auditor.analyzers.secrets.detection.names import classify_assigned_name
from auditor.analyzers.secrets.facts import Secret, StoredSecret
from auditor.model.facts import FactStore
from auditor.model.findings import Finding
from auditor.model.grants import Grant
from auditor.model.location import Location
from auditor.model.masking import apply_masks
from auditor.model.settings import HIDDEN_VALUE, Settings
from auditor.project.project import Project
from auditor.triage.fingerprints import assign_fingerprints, compute_subject_digest
from auditor.triage.masking import Masker, mask_characters
from auditor.triage.snippets import Snippet, read_snippets

MAX_MESSAGE_LENGTH = 700
# Fields with the auditor's own values, which must not change if a password equals one of them.
_UNMASKED_FIELDS = frozenset({
    "rule", "severity", "confidence", "use", "status", "default", "effect", "capability", "activation", "activations",
    "allow_activations", "kind", "fingerprint", "alternative_subjects", "former_rule", "subject_digests",
})  # fmt: skip
# A number, a file path, or a host with an optional scheme and port.
_PLAIN_SETTING = re.compile(r"[\d.]+|[~.]*/[\w./-]*|(?:\w+://)?(?:localhost|[a-z\d-]+(?:\.[a-z\d-]+)+)(?::\d+)?/?")


def create_masker(fact_store: FactStore) -> Masker:
    """Return a masker for the secrets in `fact_store` and the values of the user's environment."""
    # A witness is derived from a grant's pattern, and can lack the syntax that marks a value in it.
    patterns = {grant.pattern for grant in fact_store.get_all(Grant)}
    grant_values = [pattern[start:end] for pattern in patterns for start, end in Masker().find_spans(pattern)]
    environment_values = [
        value
        for name, value in fact_store.settings.environment.items()
        if classify_assigned_name(name) or not _PLAIN_SETTING.fullmatch(value)
    ]
    return Masker([*_list_secret_values(fact_store), *grant_values, *environment_values])


def _list_secret_values(fact_store: FactStore) -> list[str]:
    # Dictionary words that are not reported, such as a test's password, are masked only in a credential's position.
    secrets = [secret for secret in fact_store.get_all(Secret) if secret.evidence != "words"]
    secrets += [stored.secret for stored in fact_store.get_all(StoredSecret)]
    return [value for secret in secrets for value in secret.representations]


class Redactor:
    def __init__(self, fact_store: FactStore, project: Project) -> None:
        self._secrets, self._project = fact_store.get_all(Secret), project
        self._masker = create_masker(fact_store)
        self._mask = cache(self._masker.mask)
        # Waivers and code scanning need exact paths, so only a certain credential is masked in one.
        path_masker = Masker(value for secret in self._secrets if secret.digest for value in secret.representations)
        self._find_path_spans = cache(lambda path: path_masker.find_detected_spans(path, Strength.SHAPE))
        self._find_subject_spans = cache(Masker(_list_secret_values(fact_store)).find_detected_spans)

    def redact_data[Data](self, data: Data) -> Data:
        """Return a copy of `data` with every string masked."""
        return cast("Data", self._map_strings(data, self._mask))

    def redact_paths[Data](self, data: Data) -> Data:
        """Return a copy of `data` with every string masked as a path."""
        return cast("Data", self._map_strings(data, self._mask_path))

    def redact_settings(self, settings: Settings) -> Settings:
        config = structs.replace(
            settings.config,
            waivers=self.redact_data(settings.config.waivers),
            env=dict.fromkeys(settings.config.env, HIDDEN_VALUE),
        )
        environment = dict.fromkeys(settings.environment, HIDDEN_VALUE)
        return self.redact_paths(structs.replace(settings, config=config, environment=environment))

    def redact_findings(self, findings: Iterable[Finding]) -> list[Finding]:
        """Return `findings` masked, with their fingerprints and snippets."""
        findings_by_path: defaultdict[str, list[Finding]] = defaultdict(list)
        for finding in assign_fingerprints(findings, self._get_identity):
            findings_by_path[finding.location.path].append(finding)
        secret_locations: defaultdict[str, list[Location]] = defaultdict(list)
        for secret in self._secrets:
            secret_locations[secret.location.path].append(secret.location)
        redacted = []
        for path, group in findings_by_path.items():
            file, locations = self._project.files.get(path), [finding.location for finding in group]
            snippets = read_snippets(file, locations, secret_locations[path], self._masker) if file else {}
            for finding in group:
                snippet = snippets.get((finding.location.line, finding.location.column), Snippet())
                redacted.append(self._redact_finding(finding, snippet))
        return redacted

    def _redact_finding(self, finding: Finding, snippet: Snippet) -> Finding:
        masked, location = self.redact_data(finding), finding.location
        other_subjects = {finding.subject, self._get_identity(finding)[1], *finding.alternative_subjects} - {
            masked.subject
        }
        return structs.replace(
            masked,
            message=_truncate_middle(masked.message),
            snippet=snippet.text,
            snippet_column=snippet.column,
            snippet_shifts=(
                snippet.get_shift(location.column, is_end=False),
                snippet.get_shift(location.end_column, is_end=True),
            ),
            alternative_subjects=(),
            subject_digests=tuple(sorted(map(compute_subject_digest, other_subjects))),
        )

    def _get_identity(self, finding: Finding) -> tuple[str, str]:
        """Return the path and subject to fingerprint, without the values that could be brute-forced from a hash."""
        path, subject = finding.location.path, finding.subject
        return mask_characters(path, self._find_path_spans(path)), mask_characters(
            subject, self._find_subject_spans(subject)
        )

    def _mask_path(self, path: str) -> str:
        return apply_masks(path, self._find_path_spans(path))

    def _map_strings(self, data: Any, mask: Callable[[str], str]) -> Any:
        if isinstance(data, str):
            return mask(data)
        if isinstance(data, Location):
            return structs.replace(
                data, path=self._mask_path(data.path), label=_truncate_middle(self._mask(data.label))
            )
        if isinstance(data, Struct):
            fields = zip(data.__struct_fields__, structs.astuple(data), strict=True)
            return type(data)(
                *(value if name in _UNMASKED_FIELDS else self._map_strings(value, mask) for name, value in fields)
            )
        if isinstance(data, dict):
            return {self._map_strings(key, mask): self._map_strings(value, mask) for key, value in data.items()}
        if isinstance(data, tuple | list | frozenset):
            return type(data)(self._map_strings(item, mask) for item in data)
        return data


def _truncate_middle(text: str) -> str:
    """Remove the middle of a long `text`, because a message often ends with its conclusion."""
    half = MAX_MESSAGE_LENGTH // 2 - 1
    return text if len(text) <= MAX_MESSAGE_LENGTH else f"{text[:half]}…{text[-half:]}"
