"""Facts about credentials."""

from typing import Literal

from auditor.model.facts import Fact
from auditor.model.findings import Confidence
from auditor.model.location import Location

# `local-env` is a dotenv file that Git ignores and does not track.
StorageKind = Literal["source", "manifest", "env", "local-env", "state", "tracked-state"]

# The only rules of the family that need the dataflow engine.
DISCLOSURE_RULES = ("secret/logged", "secret/in-http-response")


class Secret(Fact, frozen=True):
    """A credential. `value` is used only for masking and is never copied to the result."""

    kind: str
    value: str
    # The escaped or encoded form in the file, if it differs from `value`.
    source_text: str = ""
    # The key or variable that the value is assigned to.
    name: str = ""
    # A vendor's token `shape`, a `literal` in a credential position, or dictionary `words` in that position.
    evidence: Literal["shape", "literal", "words"] = "shape"
    confidence: Confidence = "high"
    # The enclosing encoding, or the database table and row.
    container: str = ""
    # Distinguishes random values. Empty if `value` could be brute-forced from its digest.
    digest: str = ""
    # The number of occurrences of `value` that this fact represents.
    count: int = 1
    # Whether it is in the test code of a file that also has shipped code.
    is_test_code: bool = False
    # The subjects of the weaker interpretations of the same text, which a waiver or a baseline can contain.
    alternative_subjects: tuple[str, ...] = ()

    @property
    def description(self) -> str:
        return f"{self.kind} under `{self.name}`" if self.name else self.kind

    @property
    def subject(self) -> str:
        return f"{self.description} #{self.digest}" if self.digest else self.description

    @property
    def representations(self) -> tuple[str, str]:
        return self.value, self.source_text


class StoredSecret(Fact, frozen=True):
    """A secret that is reported. Others, such as a dummy password in a test, are only masked."""

    secret: Secret
    storage: StorageKind
    # The kind that release 0.1.0 assigned, if it differs.
    former_storage: StorageKind | None = None


class MalformedReference(Fact, frozen=True):
    text: str


class ExposedState(Fact, frozen=True):
    """Generated state that Git tracks, or would add. `root` is the directory or file that contains `files`."""

    root: str
    files: tuple[str, ...]
    is_tracked: bool


class Disclosure(Fact, frozen=True):
    """Code that writes a credential, or the whole environment, to a log or an HTTP response."""

    description: str
    sink: Literal["log", "response"]
    related: tuple[Location, ...] = ()
