"""Divides extraction into tasks. The division does not depend on the number of workers, so neither do the results."""

import gc
from collections import defaultdict
from functools import partial

from auditor.analyzers.coverage.code import extract_engine_gaps
from auditor.engine.files import FileReader, FileReport
from auditor.engine.workers import Task
from auditor.extraction.extractor import ProjectExtractor
from auditor.model.facts import Fact, FactStore
from auditor.project.project import Project
from auditor.sources.files import CODE_FORMATS, SourceFile
lazy from auditor.dataflow.program import Program

_BATCH_COUNT = 64
# The cost of analyzing a byte of code, relative to running the file extractors on it.
_CODE_COST = 8
# About 600 MB of IR.
_MAX_GARBAGE_OBJECT_COUNT = 3_000_000


def create_group_tasks(project: Project, extractors: list[ProjectExtractor]) -> list[Task[Fact]]:
    """Return a task for each `group` of `extractors`. The default group, which is the shortest, comes last."""
    groups = defaultdict[str, list[ProjectExtractor]](list)
    for extractor in extractors:
        groups[extractor.group].append(extractor)
    return [Task(partial(_run_group, project, groups[name])) for name in sorted(groups, reverse=True)]


def _run_group(project: Project, extractors: list[ProjectExtractor]) -> list[Fact]:
    # The engine of an earlier group is cyclic garbage.
    if gc.get_count()[0] > _MAX_GARBAGE_OBJECT_COUNT:
        gc.collect()
    # A step budget goes further when earlier queries have left results, so each group has an engine of its own.
    project = project.copy()
    facts = [fact for extractor in extractors for fact in extractor.read(project, FactStore(project.settings))]
    return [*facts, *extract_engine_gaps(project)]


def load_shared_inputs(project: Project) -> None:
    """Cache the file contents, the identifier index and the imports, which each group would otherwise compute."""
    Program(project).load_inputs()


def estimate_code_cost(project: Project) -> int:
    """Return the cost of a group's analysis of code, in bytes that the file extractors read in that time."""
    return _CODE_COST * get_code_size(project)


def get_code_size(project: Project) -> int:
    return sum(file.size for file in project.files.values() if file.role == "shipped" and file.format in CODE_FORMATS)


def create_file_tasks(reader: FileReader, files: list[SourceFile]) -> list[Task[tuple[str, FileReport]]]:
    """Split `files` into batches of similar size, largest files first to balance the workers' load."""
    batches: list[list[SourceFile]] = []
    batch_size, remaining_bytes = sum(file.size for file in files) // _BATCH_COUNT, 0
    for file in sorted(files, key=lambda file: -file.size):
        if remaining_bytes <= 0:
            batches.append([])
            remaining_bytes = batch_size + 1
        batches[-1].append(file)
        remaining_bytes -= file.size
    return [Task(partial(_read_batch, reader, batch), sum(file.size for file in batch)) for batch in batches]


def _read_batch(reader: FileReader, files: list[SourceFile]) -> list[tuple[str, FileReport]]:
    return [(file.path, reader.read(file)) for file in files]
