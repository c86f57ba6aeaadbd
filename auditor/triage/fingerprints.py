"""Identifies a finding without its line number, so that it survives edits around it."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Iterable

from msgspec import structs

from auditor.model.findings import Finding


def assign_fingerprints(
    findings: Iterable[Finding],
    get_identity: Callable[[Finding], tuple[str, str]] = lambda finding: (finding.location.path, finding.subject),
) -> list[Finding]:
    """Fingerprint `findings` by rule and by masked path and subject. Identical ones are numbered in file order."""
    occurrence_counts: Counter[str] = Counter()
    fingerprinted = []
    for finding in sorted(findings, key=lambda finding: (finding.location, finding.rule, finding.subject)):
        identity = "\0".join((finding.rule, *get_identity(finding)))
        occurrence_counts[identity] += 1
        digest = hashlib.sha256(f"{identity}\0{occurrence_counts[identity]}".encode(errors="replace")).hexdigest()
        fingerprinted.append(structs.replace(finding, fingerprint=digest[:32]))
    return fingerprinted


def compute_subject_digest(subject: str) -> str:
    """Return the form of `subject` in `Finding.subject_digests`.

    A credential's subject ends with a digest of its value. Only that part counts, because the description before it
    changes when the catalog gains the credential's shape.
    """
    value_digest = re.search(r" #[0-9a-f]{12}$", subject)
    return hashlib.sha256((value_digest[0] if value_digest else subject).encode(errors="replace")).hexdigest()
