"""Opens a policy file that the user specified, whatever its name."""

import os

from auditor.analyzers.permissions.clients import load_client
from auditor.errors import AuditError, LimitError, UndecodableError
from auditor.extraction.extractor import FileContext
from auditor.model.facts import CoverageGap
from auditor.model.grants import PolicyViolation
from auditor.model.settings import Settings
from auditor.parsers.content import WHOLE_LIMIT, read_whole, user_file_opener
from auditor.policies.discovery import detect_client
from auditor.policies.harnage.detection import has_policy_shape, is_intended_as_policy
from auditor.project.project import Project
from auditor.sources.classify import detect_format
from auditor.sources.files import Format, SourceFile, format_path


def open_policy(path: str) -> FileContext:
    """Open `path` without the client's other files."""
    name = os.path.basename(path)
    file_format: Format = "toml" if detect_format(name) == "toml" else "json"
    try:
        # Under `--since` this opens the base revision, so that a change cannot approve itself.
        with user_file_opener.get()(path) as stream:
            raw = stream.read(WHOLE_LIMIT + 1)
        file = SourceFile(format_path(path), name, name, len(raw), file_format, "shipped", raw)
        return FileContext(read_whole(file), Project([], Settings()), None)
    except OSError as error:
        raise AuditError(f"cannot read the policy {path}: {error.strerror}; specify a readable policy file.") from None
    except (LimitError, UndecodableError) as error:
        raise AuditError(f"cannot read the policy {path}: {error}; specify a policy file.") from None


def infer_client(context: FileContext) -> str:
    """Return the client that the file's path or, failing that, its top-level keys indicate."""
    if client := detect_client(context.file):
        return client
    if context.file.name.endswith(".rules"):
        return "codex"
    root = context.document.root
    keys = root.fields.keys()
    for key, client in (("rules", "harnage"), ("permissions", "claude-code"), ("permission", "opencode")):
        if key in keys:
            return client
    if keys & {"rule", "tools"}:
        return "gemini-cli"
    if not context.document.error and not has_policy_shape(root) and not is_intended_as_policy(root):
        raise AuditError(
            f"{context.file.path} contains no permission rules of a known client; specify a file such as "
            "permissions.json, .claude/settings.json or .codex/rules/default.rules."
        )
    return "harnage"


def get_rejection_reason(context: FileContext, client: str) -> str:
    """Return why `client` cannot use the file as a policy, or an empty string."""
    for fact in load_client(client).extract_facts(context):
        if isinstance(fact, CoverageGap):
            return fact.cause
        if isinstance(fact, PolicyViolation) and fact.subject in ("dropped", "format"):
            return fact.message
    return ""
