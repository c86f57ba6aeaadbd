"""Classify the names of keys and variables."""

from functools import lru_cache
from typing import Literal

from auditor.analyzers.secrets.detection.catalog import CATALOG
from auditor.model.identifiers import split_identifier

# A `password` is chosen, so it can be any text. A `token` is issued. A `vague` name, such as `token` alone, often has
# another meaning. A suffixed name has further words after the credential word, as in `API_KEY_OPENROUTER`.
NameKind = Literal["", "password", "token", "vague", "suffixed-password", "suffixed-token"]

_NAMES = CATALOG.names
_MAX_SUFFIX_WORDS = 3
# These also end ordinary words and phrases: `bypass`, `compat`, `first_pass`.
_SHORT_WORDS = ("pass", "pwd", "pat", "auth", "cookie", "credential", "credentials")
# A name with one of these words describes a credential and does not contain it.
_DESCRIPTIVE_WORDS = frozenset({
    "has", "is", "use", "show", "needs", "requires", "no", "missing", "masked", "redacted", "safe", "env", "max", "num",
    "total", "first", "last", "prompt", "completion", "input", "output", "stream", "lexer",
    "short", "min", "len",
})  # fmt: skip


def is_variable_name(name: str) -> bool:
    """Return whether `name` follows the convention for environment variables."""
    return name.isupper() and name.replace("_", "").replace("-", "").isalnum()


@lru_cache(maxsize=4096)
def classify_name(name: str) -> NameKind:
    """Return the kind of credential that the last word of `name` indicates, or an empty string."""
    words = list(split_identifier(name if name.endswith(".key") else name.rpartition(".")[2]))
    if len(words) > 1 and words[-1] in _NAMES.endings:
        words.pop()
    if not words or name[0].isdigit() or _NAMES.harmless.intersection(words) or "".join(words).endswith(_NAMES.public):
        return ""
    last, qualifier = words[-1], words[-2] if len(words) > 1 else ""
    if qualifier in _NAMES.harmless_kinds and last not in _NAMES.passwords:
        return ""
    if last in _SHORT_WORDS:
        return "password" if last in _NAMES.passwords and qualifier and name.isupper() else "vague"
    if last.endswith(tuple(word for word in _NAMES.passwords if word not in _SHORT_WORDS)):
        return "password"
    if last.endswith("key"):
        if (last.removesuffix("key") or qualifier) in _NAMES.key_kinds:
            return "token"
        return "vague" if last == "key" and qualifier and name.isupper() else ""
    if last == "token" and not qualifier and not name.isupper():
        return "vague"
    return "token" if last.endswith(("token", "authorization")) else ""


@lru_cache(maxsize=4096)
def classify_assigned_name(name: str) -> NameKind:
    """Like `classify_name`, but also accept a suffix or a plural, for a name whose value is available."""
    if kind := classify_name(name):
        return kind
    name = name.rpartition(".")[2]
    words = split_identifier(name)
    if not words or name[0].isdigit() or _NAMES.harmless.intersection(words):
        return ""
    for length in range(len(words), max(len(words) - _MAX_SUFFIX_WORDS - 1, 0), -1):
        if not _NAMES.attributes.isdisjoint(words[length:]):
            break
        last = words[length - 1]
        stem = "_".join((*words[: length - 1], last if last == "tokens" else last.removesuffix("s")))
        kind = classify_name(stem.upper() if name.isupper() else stem)
        if kind == "password" and last.startswith("pass"):
            return "suffixed-password"
        if kind in ("password", "token") or (kind and last == "key"):
            return "suffixed-token"
    return ""


@lru_cache(maxsize=4096)
def is_credential_variable(variable: str) -> bool:
    """Return whether the name `variable` indicates a credential without the evidence of a value."""
    words = split_identifier(variable)
    if classify_name(variable) not in ("password", "token") or not _DESCRIPTIVE_WORDS.isdisjoint(words):
        return False
    is_any_token = words[-1] == "token" and not variable.isupper()
    return not is_any_token or "".join(words[-2:-1]) in (*_NAMES.key_kinds, *_NAMES.token_kinds)
