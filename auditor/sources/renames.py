"""Detects renames by content similarity between removed and added files."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from auditor.sources.files import SourceFile

_MAX_READ_BYTES = 1 << 20
# A line shared by more files is weak evidence, and would make the pairing quadratic.
_MAX_FILES_PER_LINE = 20


def find_renames(removed: Iterable[SourceFile], added: Iterable[SourceFile]) -> dict[str, str]:
    """Map old paths to new paths. Files pair, most similar first, if they share half of their lines' bytes."""
    paths_by_line: defaultdict[bytes, list[str]] = defaultdict(list)
    byte_counts = {}
    for file in removed:
        lines = _read_line_set(file)
        byte_counts[file.path] = sum(map(len, lines))
        for line in lines:
            paths_by_line[line].append(file.path)
    candidates = []
    for file in added if paths_by_line else ():
        lines = _read_line_set(file)
        shared_bytes: Counter[str] = Counter()
        for line in lines:
            for old in paths_by_line.get(line, ())[:_MAX_FILES_PER_LINE]:
                shared_bytes[old] += len(line)
        byte_count = sum(map(len, lines))
        for old, common_bytes in shared_bytes.items():
            if (similarity := common_bytes / max(byte_count, byte_counts[old])) >= 0.5:
                candidates.append((-similarity, old.rpartition("/")[2] != file.name, old, file.path))
    renames: dict[str, str] = {}
    paired_paths = set()
    for *_, old, new in sorted(candidates):
        if old not in renames and new not in paired_paths:
            renames[old] = new
            paired_paths.add(new)
    return renames


def _read_line_set(file: SourceFile) -> set[bytes]:
    try:
        with file.open() as stream:
            return set(map(bytes.strip, stream.read(_MAX_READ_BYTES).splitlines())) - {b""}
    except OSError:
        return set()
