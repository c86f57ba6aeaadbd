"""Classify where each secret is stored, and find generated state that Git does not ignore."""

import re
from collections import defaultdict
from collections.abc import Iterator

from msgspec import structs

from auditor.analyzers.secrets.conversion import is_manifest, is_script
from auditor.analyzers.secrets.detection.names import classify_name, is_variable_name
from auditor.analyzers.secrets.detection.randomness import score_randomness
from auditor.analyzers.secrets.facts import ExposedState, Secret, StorageKind, StoredSecret
from auditor.analyzers.secrets.manifests import OBJECT_VALUE
from auditor.extraction.extractor import ProjectExtractor
from auditor.model.facts import ControlEvidence, Fact, FactStore
from auditor.model.location import Location
from auditor.project.project import Project
from auditor.sources.files import CODE_FORMATS, SourceFile
from auditor.sources.ignore import get_ignore_status
from auditor.sources.state import find_agents_directory, find_state_root, has_state_name

# These are authored, although they are in a state directory.
_AUTHORED_STATE = ("permissions.json", "config.json", "mcp.json", ".gitignore", ".gitkeep")
_TRANSLATION_FILE = re.compile(r"(?:^|/)(?:i18n|l10n|locales?|translations)/")
# Markdown that agents load into the model's context.
_INSTRUCTION_FILE = re.compile(
    r"(?:^|/)(?:(?:claude|agents?|gemini|qwen|skill)(?:\.local|\.override)?\.md$|copilot-instructions\.md$"
    r"|\.(?:claude|clinerules|codex|cursor|gemini|kiro|roo|windsurf)/)|\.(?:instructions|prompt)\.md$"
)


def _classify_secrets(project: Project, fact_store: FactStore) -> Iterator[Fact]:
    by_file: defaultdict[str, list[Secret]] = defaultdict(list)
    for secret in fact_store.get_all(Secret):
        by_file[secret.location.path].append(secret)
    state = [file for file in project.files.values() if file.role == "state"]
    secret_files = [project.files[path] for path in by_file]
    undecided = [file for file in secret_files if file.format == "dotenv" or find_agents_directory(file.relative)]
    ignored = get_ignore_status([*state, *undecided], project.files)
    code_directories = {file.directory for file in project.files.values() if file.format in CODE_FORMATS}
    for file in secret_files:
        storage = _classify_storage(file, ignored.get(file.path), is_beside_code=file.directory in code_directories)
        reported = [secret for secret in by_file[file.path] if _is_reported(secret, file, storage)]
        is_reclassified = file.role != "test" and storage != _classify_state(file) and has_state_name(file)
        for secret in _remove_duplicates(reported):
            yield StoredSecret(secret.location, secret, storage, _classify_state(file) if is_reclassified else None)
    yield from _find_exposed_state(state, ignored)
    manifests = [file for file in project.files.values() if file.role == "shipped" and is_manifest(file)]
    yield from _create_evidence(state, "no-secrets-in-state", "state file", "searched")
    yield from _create_evidence(manifests, "no-secrets-in-manifests", "manifest", "searched")
    yield from _create_evidence(
        [file for file in state if file.path in ignored], "state-ignored", "state file", "checked"
    )


def _classify_storage(file: SourceFile, is_ignored: bool | None, *, is_beside_code: bool) -> StorageKind:
    # Under `agents/`, an ignored file or a dotenv file counts as generated unless its directory contains code.
    is_generated = (
        find_agents_directory(file.relative) and (is_ignored or file.format == "dotenv") and not is_beside_code
    )
    if file.role == "state" or (is_generated and file.role != "test"):
        return _classify_state(file)
    if file.format == "dotenv":
        return "local-env" if is_ignored else "env"
    return "manifest" if is_manifest(file) else "source"


def _classify_state(file: SourceFile) -> StorageKind:
    return "tracked-state" if file.tracked else "state"


def _is_reported(secret: Secret, file: SourceFile, storage: StorageKind) -> bool:
    if secret.evidence == "shape":
        return True
    if secret.is_test_code:
        return False
    if file.role == "docs" and _INSTRUCTION_FILE.search(file.relative.lower()):
        # Instructions are prose with examples, so the value itself must look generated.
        return secret.evidence == "literal" and score_randomness(secret.value) > 0.3
    if file.role in ("test", "docs", "derived") and storage not in ("state", "tracked-state"):
        return file.role == "derived" and secret.kind == "password in a URL" and not file.name.endswith(".map")
    if _TRANSLATION_FILE.search(file.relative.lower()):
        # The keys of a translation table are captions such as `Password`, so only a long random value counts.
        return bool(secret.digest)
    if secret.evidence == "literal":
        return True
    if re.search(r"(?:^|/)\.github/(?:workflows|actions)/", file.relative):
        # A workflow's own secrets come from the `secrets` context, and words configure its throwaway services.
        return False
    # Dictionary words are a password under a password name, and a token only as an environment variable's value.
    is_configuration = is_manifest(file) or is_script(file)
    if not secret.name:
        return is_configuration and file.role != "state"
    is_setting = is_configuration or file.role == "state"
    if classify_name(secret.name) == "password":
        # In code, words with these separators are a caption, a route or a message key.
        return is_setting or ("pass" in secret.name.lower() and not re.search(r"[ ./:]", secret.value))
    return is_setting and is_variable_name(secret.name)


def _remove_duplicates(secrets: list[Secret]) -> list[Secret]:
    """A secret object's value can also be a text match. Prefer a vendor's shape, then the object's value."""
    unique: list[Secret] = []
    for secret in sorted(secrets, key=lambda secret: (secret.location.line, secret.location.column)):
        last = unique[-1].location if unique else None
        if not last or (secret.location.line, secret.location.column) >= (last.end_line, last.end_column):
            unique.append(secret)
        elif unique[-1].evidence != "shape" and (secret.evidence == "shape" or secret.kind == OBJECT_VALUE):
            unique[-1] = _merge_subjects(secret, unique[-1])
        else:
            unique[-1] = _merge_subjects(unique[-1], secret)
    return unique


def _merge_subjects(secret: Secret, duplicate: Secret) -> Secret:
    subjects = (*secret.alternative_subjects, duplicate.subject, *duplicate.alternative_subjects)
    return structs.replace(secret, alternative_subjects=subjects)


def _find_exposed_state(state: list[SourceFile], ignored: dict[str, bool]) -> Iterator[ExposedState]:
    groups: defaultdict[tuple[str, bool], list[SourceFile]] = defaultdict(list)
    for file in state:
        if ignored.get(file.path) is False and file.name not in _AUTHORED_STATE:
            # A file that is state only because `--state` names its directory has that directory as its root.
            root = file.path.removesuffix(file.relative) + find_state_root(file.relative, file.format)
            groups[root or file.path, bool(file.tracked)].append(file)
    for (root, is_tracked), files in groups.items():
        yield ExposedState(Location(files[0].path), root, tuple(file.path for file in files), is_tracked)


def _create_evidence(files: list[SourceFile], control: str, noun: str, verb: str) -> Iterator[ControlEvidence]:
    if files:
        yield ControlEvidence(Location(files[0].path), control, f"{len(files)} {noun}{'s' * (len(files) > 1)} {verb}")


EXTRACTOR = ProjectExtractor(_classify_secrets)
