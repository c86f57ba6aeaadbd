"""Open the trail that is specified on the command line, which can have any file name."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from msgspec import structs

from auditor.analyzers.trails.discovery import AUDIT, TRACE, TrailFiles, find_trails, split_generation
from auditor.analyzers.trails.trail_reader import POLICY, RECORD_SYNTAX_RULES, detect_record_format, read_trail
from auditor.analyzers.trails.violations import TrailViolation
from auditor.errors import AuditError, LimitError, UndecodableError
from auditor.model.facts import CoverageGap
from auditor.model.settings import Settings
from auditor.model.trails import Trail
from auditor.project.project import Project
from auditor.sources.classify import describe_file
from auditor.sources.files import SourceFile, format_path, open_regular


def open_trail(path: str) -> tuple[TrailFiles, Project]:
    """Return the trail at `path` with its rotated files, and a project that also contains the adjacent policy.

    `path` is a file or a state directory. A rotated file selects itself and the older generations.
    """
    if not os.path.exists(path):
        raise AuditError(f"{path} does not exist; specify a trail, such as ~/.my-harness/{AUDIT}, or its directory.")
    is_directory = os.path.isdir(path)
    directory = os.path.realpath(path if is_directory else os.path.dirname(path))
    name, newest = split_generation(os.path.basename(path))
    names = (AUDIT, TRACE) if is_directory else (name,)
    with translate_read_errors(path):
        entries = {entry: split_generation(entry) for entry in os.listdir(directory)}
        files = [
            _describe_path(os.path.join(directory, entry), is_trail=entry != POLICY)
            for entry, (stem, generation) in entries.items()
            if entry == POLICY or (stem in names and (is_directory or generation >= newest))
        ]
    trails = find_trails(files, names)
    if not trails:
        raise AuditError(f"{path} contains no {AUDIT} or {TRACE}; specify the trail's file.")
    return trails[0], Project(files, Settings())


def detect_trail_format(trail: TrailFiles) -> str:
    """Return the format of `trail`. Raise AuditError unless all non-empty files have the same known format."""
    with translate_read_errors(trail.path):
        formats = {detect_record_format(file) for file in trail.files} - {None}
    if not formats:
        raise AuditError(f"{trail.path} is empty; run the harness first.")
    if len(formats) > 1 or not (trail_format := formats.pop()):
        raise AuditError(f"{trail.path} is not a harnage audit trail or an HTP-1 trace; specify one of those.")
    return trail_format


def summarize_trail(files: TrailFiles, mask: Callable[[str], str]) -> tuple[Trail, int]:
    """Return the masked totals of the trail `files`, and the number of `RECORD_SYNTAX_RULES` violations."""
    facts = list(read_trail(files, Project(files.files, Settings()), trail_format=detect_trail_format(files)))
    for fact in facts:
        if isinstance(fact, CoverageGap):
            raise AuditError(f"cannot read {fact.location.path}: {fact.cause}; check the file.")

    def mask_counts(counts: dict[str, int]) -> dict[str, int]:
        totals: Counter[str] = Counter()
        for name, count in counts.items():
            totals[mask(name)] += count
        return dict(totals)

    trail = next(fact for fact in facts if isinstance(fact, Trail))
    runs = tuple(structs.replace(run, goal=mask(run.goal)) for run in trail.runs)
    calls, denials, hosts = mask_counts(trail.calls), mask_counts(trail.denials), mask_counts(trail.hosts)
    invalid_count = sum(
        fact.count for fact in facts if isinstance(fact, TrailViolation) and fact.rule in RECORD_SYNTAX_RULES
    )
    return structs.replace(trail, runs=runs, calls=calls, denials=denials, hosts=hosts), invalid_count


@contextmanager
def translate_read_errors(path: str) -> Iterator[None]:
    """Raise AuditError for the read errors that `scan` reports as coverage gaps."""
    try:
        yield
    except OSError as error:
        raise AuditError(f"cannot read {error.filename or path}: {error.strerror}; specify a readable file.") from None
    except (LimitError, UndecodableError) as error:
        raise AuditError(f"cannot read {path}: {error}; check the file.") from None


def _describe_path(path: str, *, is_trail: bool) -> SourceFile:
    with open_regular(path) as stream:
        size = os.fstat(stream.fileno()).st_size
    display_path = format_path(path)
    file = describe_file(
        display_path, display_path.rpartition("/")[2], size, path, tracked=None, mode=0o644, in_state=True
    )
    return structs.replace(file, format="jsonl") if is_trail else file
