"""The registry of clients. A client's modules are imported only when one of its files is analyzed."""

from collections.abc import Callable, Iterable
from typing import Protocol

from auditor.extraction.extractor import FileContext
from auditor.model.facts import Fact
lazy from auditor.analyzers.permissions.claude import settings as claude_settings
lazy from auditor.analyzers.permissions.codex import rules as codex_rules
lazy from auditor.analyzers.permissions.gemini import settings as gemini_settings
lazy from auditor.analyzers.permissions.harnage import policy_file as harnage_policy
lazy from auditor.analyzers.permissions.opencode import settings as opencode_settings
lazy from auditor.policies.matching import Matcher


class Client(Protocol):
    def extract_facts(self, context: FileContext) -> Iterable[Fact]: ...

    def build_matcher(self, context: FileContext) -> Matcher: ...


# Each function resolves its lazy import when called.
CLIENT_LOADERS: dict[str, Callable[[], Client]] = {
    "harnage": lambda: harnage_policy,
    "claude-code": lambda: claude_settings,
    "codex": lambda: codex_rules,
    "gemini-cli": lambda: gemini_settings,
    "opencode": lambda: opencode_settings,
}


def load_client(name: str) -> Client:
    return CLIENT_LOADERS[name]()
