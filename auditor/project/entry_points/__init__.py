"""Finds where execution of the audited code starts."""

from collections.abc import Callable, Iterable

from auditor.model.activation import ACTIVATIONS
from auditor.model.entry_points import EntryPoint
from auditor.project.entry_points.compiled import find_go_programs, find_rust_programs
from auditor.project.entry_points.configured import resolve_configured_entry
from auditor.project.entry_points.conventions import find_routes, find_skill_scripts
from auditor.project.entry_points.invocations import find_development_invocations, find_runtime_invocations
from auditor.project.entry_points.programs import find_library_entry_points, find_program_entry_points
from auditor.project.entry_points.scripts import infer_scripts
from auditor.project.project import Project, cache_per_project

__all__ = ["EntryPoint", "find_entry_points", "find_shipped_entry_points"]

_FINDERS: tuple[Callable[[Project], Iterable[EntryPoint]], ...] = (
    find_program_entry_points,
    find_runtime_invocations,
    find_routes,
    find_skill_scripts,
    find_library_entry_points,
    find_go_programs,
    find_rust_programs,
)


@cache_per_project
def find_entry_points(project: Project) -> list[EntryPoint]:
    """Return each entry point once, most active first. Raises AuditError for an invalid `entry` setting."""
    entry_points = [*_find_declared_entry_points(project), *find_development_invocations(project)]
    entry_points += list(infer_scripts(project, entry_points))
    if configured := _resolve_configured_entries(project):
        entry_points = configured + [entry for entry in entry_points if entry.activation == "build"]
    unique: dict[tuple[str, str, bool], EntryPoint] = {}
    for entry in sorted(entry_points, key=lambda entry: ACTIVATIONS.index(entry.activation)):
        unique.setdefault((entry.path, entry.name, entry.is_import), entry)
    return list(unique.values())


def find_shipped_entry_points(project: Project) -> list[EntryPoint]:
    """Return the entry points that make a file shipped, whatever its path."""
    declared = [entry for entry in _find_declared_entry_points(project) if not entry.is_development]
    return _resolve_configured_entries(project) + declared


@cache_per_project
def _find_declared_entry_points(project: Project) -> list[EntryPoint]:
    """A manifest above PATH can also declare programs that are outside PATH."""
    return [
        entry
        for find in _FINDERS
        for entry in find(project)
        if entry.path in project.files or entry.location.path in project.files
    ]


def _resolve_configured_entries(project: Project) -> list[EntryPoint]:
    return [resolve_configured_entry(project, entry) for entry in project.settings.config.entry]
