"""The entry points that the user specifies with `--entry`."""

from contextlib import suppress

from msgspec import structs

from auditor.errors import AuditError
from auditor.model.entry_points import EntryPoint
from auditor.model.location import Location
from auditor.project.modules import javascript, python
from auditor.project.paths import join_path
from auditor.project.project import Project


def remove_unresolved_entries(project: Project) -> None:
    """Remove the `entry` settings that do not resolve. The base of a change can predate their modules."""
    entries = []
    for entry in project.settings.config.entry:
        with suppress(AuditError):
            resolve_configured_entry(project, entry)
            entries.append(entry)
    config = structs.replace(project.settings.config, entry=tuple(entries))
    project.settings = structs.replace(project.settings, config=config)


def resolve_configured_entry(project: Project, entry: str) -> EntryPoint:
    """Resolve `MODULE:NAME[.METHOD]`. MODULE is a Python module, a package name or a path. Raises AuditError."""
    module, _, name = entry.rpartition(":")
    if not module or not all(part.replace("$", "_").isidentifier() for part in name.split(".")):
        raise AuditError(f'invalid --entry "{entry}"; specify MODULE:NAME or MODULE:NAME.METHOD.')
    scan_roots = sorted({file.path.removesuffix(file.relative) for file in project.files.values()})
    package_roots = [path.removesuffix("package.json") for path in project.find_paths("package.json")]
    paths = (
        *(javascript.resolve_path(project, join_path(directory, module)) for directory in ("", *scan_roots)),
        *(javascript.resolve_specifier(project, directory, module) for directory in package_roots),
    )
    modules = (python.resolve_absolute(project, directory, module) for directory in scan_roots)
    if not (path := next(filter(None, (*modules, *paths)), "")):
        raise AuditError(
            f'module "{module}" of --entry "{entry}" is not in {", ".join(project.settings.paths)}; '
            "specify a Python module, a package name or a file path."
        )
    return EntryPoint(path, name, "default", Location(path), f"--entry {entry}")
