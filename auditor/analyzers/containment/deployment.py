"""Decides whether code can be evidence for a control."""

from auditor.model.facts import ControlEvidence, Fact
from auditor.project.entry_points import EntryPoint, find_entry_points
from auditor.project.import_graph import find_reachable_paths
from auditor.project.project import Project, cache_per_project


def is_deployed(project: Project, path: str) -> bool:
    """Return whether a production entry point reaches `path`. Without any such entry point, every file counts."""
    paths = _find_deployed_paths(project)
    return not paths or path in paths


def is_admissible(project: Project, fact: Fact) -> bool:
    return not isinstance(fact, ControlEvidence) or is_deployed(project, fact.location.path)


@cache_per_project
def _find_deployed_paths(project: Project) -> set[str]:
    return find_reachable_paths(project, (entry.path for entry in find_entry_points(project) if _is_production(entry)))


def _is_production(entry: EntryPoint) -> bool:
    is_auxiliary_script = entry.label == "script" and entry.activation != "default"
    return not (entry.is_development or entry.activation == "build" or is_auxiliary_script)
