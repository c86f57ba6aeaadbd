"""Accessors and syntax checks that all settings files share."""

from collections.abc import Iterable, Iterator

from auditor.extraction.extractor import FileContext
from auditor.model.facts import CoverageGap
from auditor.model.grants import PolicyViolation, Witness
from auditor.parsers.documents import Value
from auditor.sources.files import SourceFile


def get_setting(table: Value, key: str) -> Value | None:
    """Return the value at the dotted `key`."""
    return table.get(*key.split("."))


def find_settings(table: Value, pattern: str) -> list[tuple[str, Value]]:
    """Return (dotted key, value) for each match of the dotted `pattern`, in which `*` is any key or list item."""
    matches = [("", table)]
    for step in pattern.split(".") if pattern else ():
        matches = [
            (f"{key}.{name}" if key else str(name), child)
            for key, value in matches
            for name, child in _select_children(value, step)
        ]
    return matches


def _select_children(value: Value, step: str) -> Iterable[tuple[str | int, Value]]:
    if step == "*":
        return value.fields.items() or enumerate(value.items)
    return [(step, value.fields[step])] if step in value.fields else []


def is_true(value: Value | None) -> bool:
    return value is not None and value.data is True


def is_false(value: Value | None) -> bool:
    return value is not None and value.data is False


def get_strings(value: Value | None) -> list[Value]:
    """Return the non-empty strings of a list, or a single string as a list."""
    return [item for item in (value.items or [value]) if item.text] if value else []


def get_entries(value: Value | None) -> dict[str, Value]:
    return value.fields if value else {}


def create_violation(
    context: FileContext, value: Value, rule_id: str, subject: str, message: str, witness: Witness | None = None
) -> PolicyViolation:
    return PolicyViolation(context.locate(value), rule_id, subject, message, witness)


def find_parse_gaps(context: FileContext) -> list[CoverageGap]:
    """Return a gap if the file has a syntax error. An empty file has no settings to miss."""
    document = context.document
    if document.error and context.data.strip():
        return [CoverageGap(context.content.locate(document.error_offset), "unparsed", document.error)]
    return []


def find_strict_json_error(context: FileContext) -> tuple[str, int] | None:
    """Return the cause and offset of the first error that a strict JSON parser reports."""
    document = context.document
    if document.error:
        return document.error, document.error_offset
    first = min(document.syntax_extensions, key=lambda extension: extension[1], default=None)
    return (f"it contains a {first[0]}", first[1]) if first else None


def create_dropped_violation(context: FileContext, client: str, cause: str, offset: int) -> PolicyViolation:
    message = f"{client} drops this whole file, deny rules included: {cause}"
    return PolicyViolation(context.content.locate(offset), "permission/dropped-policy", "dropped", message)


def check_duplicate_keys(context: FileContext, keys: tuple[str, ...] | None = None) -> Iterator[PolicyViolation]:
    for key, value in context.document.duplicates:
        if keys is None or key in keys:
            message = f"The key `{key}` occurs twice, and the later value replaces this one"
            yield create_violation(context, value, "permission/misread-policy", f"duplicate {key}", message)


def open_related_file(context: FileContext, path: str) -> FileContext | None:
    content = context.project.read_content(path) if path != context.file.path else None
    return FileContext(content, context.project, None) if content else None


def get_project_directory(file: SourceFile) -> str:
    """Return the parent of the file's directory: empty, or ending in a slash."""
    return file.directory[: file.directory.rstrip("/").rfind("/") + 1]
