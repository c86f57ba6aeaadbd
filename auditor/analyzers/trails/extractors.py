"""The trail extractor. Most projects contain no trail, so its readers are imported lazily."""

from collections.abc import Iterator

from auditor.analyzers.trails.discovery import AUDIT, TRACE, find_trails
from auditor.extraction.extractor import FileExtractor, ProjectExtractor
from auditor.model.facts import Fact, FactStore
from auditor.project.project import Project
lazy from auditor.analyzers.trails.checkpoints import compare_with_checkpoint
lazy from auditor.analyzers.trails.trail_reader import read_trail
lazy from auditor.analyzers.trails.user_schemas import check_user_schemas


def _extract_trail_facts(project: Project, _fact_store: FactStore) -> Iterator[Fact]:
    sealed_path = ""
    if project.settings.checkpoint:
        sealed_path, facts = compare_with_checkpoint(project)
        yield from facts
    if project.settings.config.schemas:
        yield from check_user_schemas(project)
    for trail in find_trails(project.files.values(), (AUDIT, TRACE)):
        if trail.is_shipped:
            yield from read_trail(trail, project, sealed=trail.path == sealed_path)


EXTRACTORS: list[FileExtractor | ProjectExtractor] = [ProjectExtractor(_extract_trail_facts, needs_facts=False)]
