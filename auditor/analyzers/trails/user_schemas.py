"""Validate files against the schemas in the config's `schemas` table."""

from collections import deque
from collections.abc import Iterator

from auditor.analyzers.trails.discovery import AUDIT, TRACE, split_generation
from auditor.analyzers.trails.records import RecordReader, create_read_gap
from auditor.analyzers.trails.violations import TrailViolation, ViolationCounter
from auditor.errors import AuditError, LimitError, UndecodableError
from auditor.model.facts import ControlEvidence, CoverageGap, Fact
from auditor.model.grants import PolicyViolation
from auditor.model.location import Location
from auditor.parsers.content import read_whole
from auditor.parsers.documents import read_document
from auditor.parsers.schemas import Schema, load_user_schema
from auditor.patterns import match_path_glob
from auditor.policies.discovery import classify_settings_file
from auditor.project.project import Project
from auditor.sources.files import SourceFile

_DOCUMENT_FORMATS = ("json", "yaml", "toml")


def check_user_schemas(project: Project) -> Iterator[Fact]:
    """Validate each file against the schema of the first glob that matches it."""
    schemas = [(glob, path, load_user_schema(path)) for glob, path in project.settings.config.schemas.items()]
    for file in project.files.values():
        for glob, path, schema in schemas:
            if match_path_glob(glob, file.path):
                try:
                    yield from _check_file(file, schema, path)
                except (OSError, LimitError, UndecodableError) as error:
                    yield create_read_gap(file, error)
                break


def _check_file(file: SourceFile, schema: Schema, schema_path: str) -> Iterator[Fact]:
    if file.format in _DOCUMENT_FORMATS:
        yield from _check_document(file, schema, schema_path)
    elif file.format == "jsonl":
        violations = ViolationCounter(file)
        reader = RecordReader(violations, schema, {})
        deque(reader.read(), maxlen=0)
        yield from violations.get_violations()
        if reader.records and split_generation(file.name)[0] in (AUDIT, TRACE):
            yield ControlEvidence(
                Location(file.path), "trail-valid", f"{reader.records:,} records checked by {schema_path}"
            )
    else:
        raise AuditError(
            f"`schemas` assigns {schema_path} to {file.path}, which is not JSON, JSON Lines, YAML or TOML; "
            "narrow the glob."
        )


def _check_document(file: SourceFile, schema: Schema, schema_path: str) -> Iterator[Fact]:
    content = read_whole(file)
    document = read_document(content.data, file.format)
    if document.error:
        yield CoverageGap(content.locate(document.error_offset), "unparsed", document.error)
        return
    for root in document.roots or [document.root]:
        for problem in schema.find_problems(root):
            value = problem.get_value(root)
            location = content.locate(value.start, value.end)
            message = f"{problem.message}, by {schema_path}"
            if classify_settings_file(file):
                yield PolicyViolation(location, "permission/invalid-policy", problem.message, message)
            else:
                yield TrailViolation(location, "trail/schema-mismatch", problem.message, f"{message}.")
