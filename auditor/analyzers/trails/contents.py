"""Find file contents in a harnage trail, which should record only the targets of calls."""

import re

from auditor.analyzers.trails.violations import Line, Record, ViolationCounter

_CONTENT_KEYS = (
    "content", "contents", "file_content", "fileContent", "file_text", "old_string", "new_string", "oldString",
    "newString", "diff", "patch", "body", "output", "stdout",
)  # fmt: skip
_CONTAINER_KEYS = ("args", "arguments", "input", "result", "data")
CANDIDATE_KEYS = frozenset(_CONTENT_KEYS + _CONTAINER_KEYS)

_WRITES_FILE = re.compile(r"\btee\b|\bcat\b[^\n>]{0,200}>")


def find_content_keys(record: Record) -> list[str]:
    """Return the keys of `record` whose values are file contents, directly or one level down."""
    inner = [key for key in _CONTAINER_KEYS if isinstance(record.get(key), dict) and _find_direct_keys(record[key])]
    return _find_direct_keys(record) + inner


def _find_direct_keys(fields: Record) -> list[str]:
    return [key for key in _CONTENT_KEYS if isinstance(fields.get(key), str) and fields[key]]


def find_here_document_start(target: str) -> int:
    """Return the offset of the text that a command such as `cat > file <<EOF` writes, or 0."""
    marker = target.find("<<")
    line_end = target.find("\n", marker) if marker >= 0 else -1
    if line_end >= 0 and _WRITES_FILE.search(target, target.rfind("\n", 0, marker) + 1, line_end):
        return line_end + 1
    return 0


def check_content_fields(record: Record, violations: ViolationCounter, line: Line) -> None:
    for key in find_content_keys(record):
        violations.add(
            "trail/stored-contents", key, f"The record contains file contents in its `{key}` field.", line, (key,)
        )


def check_here_document(target: str, violations: ViolationCounter, line: Line) -> None:
    if find_here_document_start(target):
        message = "The record contains file contents as a command's here-document."
        violations.add("trail/stored-contents", "target", message, line, ("target",))
