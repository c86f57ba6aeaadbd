"""The programs, plugins and library modules that package manifests declare."""

import re
from collections.abc import Iterator

from msgspec import Struct, structs

from auditor.model.entry_points import EntryPoint
from auditor.model.location import Location
from auditor.project.deployments import list_shipped_files
from auditor.project.entry_points.scripts import TOOLING_DIRECTORY
from auditor.project.modules import javascript, python
from auditor.project.modules.node_packages import get_exports
from auditor.project.paths import get_directory, get_parent_directory, join_path
from auditor.project.project import Project, cache_per_project, find_nearest_file, load_value, locate_span
from auditor.sources.files import SourceFile

_SCRIPT_GROUPS = ("console_scripts", "gui_scripts")
# A group header in `entry_points.txt`, `setup.cfg` or `setup.py`, or a `name = module:object` entry.
_GROUP_OR_ENTRY = re.compile(
    rb"""^\[(?P<section>[\w.:-]++)\]|^(?P<key>[\w.]++)[ \t]*+=[ \t]*+\r?$"""
    rb"""|["'](?P<quoted_key>[\w.]++)["']\s*+:\s*+[\[(]"""
    rb"""|\b(?P<keyword>(?:console|gui)_scripts)\s*+="""
    rb"""|(?<![\w.-])(?P<name>[\w.-]++)[ \t]*+=[ \t]*+(?P<target>[\w.]++[ \t]*+:[ \t]*+[\w.]++)""",
    re.MULTILINE,
)


class Program(Struct, frozen=True):
    """An executable that installing a package puts on `PATH`."""

    name: str
    entry_point: EntryPoint


class _Declaration(Struct, frozen=True):
    group: str
    name: str
    target: str
    location: Location


@cache_per_project
def list_programs(project: Project) -> list[Program]:
    programs = []
    for file in _list_python_manifests(project):
        scripts = [item for item in _list_declarations(project, file) if item.group in _SCRIPT_GROUPS]
        resolved = [Program(item.name, entry) for item in scripts if (entry := _resolve_declaration(project, item))]
        programs += rank_programs(resolved, _get_distribution_name(project, file))
    for file in _list_manifests(project, "package.json"):
        package_name = load_value(project, file.path, "name").text.rpartition("/")[2]
        programs += rank_programs(list(_list_bins(project, file, package_name)), package_name)
    return programs


def rank_programs(programs: list[Program], package_name: str) -> list[Program]:
    """Give all but the main programs the activation `command`.

    A main program has the package's name or a prefix of it, as `acme` has for `acme-agent`. Else it is the first.
    """
    prefix = f"{python.normalize_name(package_name)}-"
    main_programs = [program for program in programs if prefix.startswith(f"{python.normalize_name(program.name)}-")]
    return [
        program
        if program in (main_programs or programs[:1])
        else Program(program.name, structs.replace(program.entry_point, activation="command"))
        for program in programs
    ]


def find_program_entry_points(project: Project) -> Iterator[EntryPoint]:
    yield from (program.entry_point for program in list_programs(project))
    for file in _list_python_manifests(project):
        for item in _list_declarations(project, file):
            if item.group not in _SCRIPT_GROUPS and (entry_point := _resolve_declaration(project, item)):
                # A host application loads a plugin.
                label, is_import = f"{item.group} plugin {item.name}", not entry_point.name
                yield structs.replace(entry_point, activation="opt-in", label=label, is_import=is_import)


def find_library_entry_points(project: Project) -> Iterator[EntryPoint]:
    """Yield the modules that importing a package runs. Importing a subpath is another API, so it is `opt-in`."""
    for file in list_shipped_files(project):
        if file.name == "__init__.py" and _is_top_level_package(project, file):
            yield EntryPoint(file.path, "", "default", Location(file.path), "package import", is_import=True)
    for file in _list_manifests(project, "package.json"):
        yield from _list_exports(project, file)


def _is_top_level_package(project: Project, file: SourceFile) -> bool:
    parent_directory = get_parent_directory(file.directory)
    return not python.is_in_package(project, parent_directory) and not TOOLING_DIRECTORY.search(file.relative)


def _list_manifests(project: Project, *names: str) -> list[SourceFile]:
    """Return the shipped files with one of `names`, and the nearest such file above a PATH such as `src`."""
    files = [file for file in list_shipped_files(project) if file.name in names]
    if project.external_files and not files:
        directories = sorted({file.path.removesuffix(file.relative) for file in project.files.values()})
        paths = dict.fromkeys(find_nearest_file(project, directory, *names) for directory in directories)
        return list(filter(None, map(project.get_file, paths)))
    return files


def _list_python_manifests(project: Project) -> list[SourceFile]:
    files = (project.files.get(path) for path in project.find_paths("entry_points.txt"))
    metadata = [file for file in files if file and file.role != "test" and not file.package]
    return _list_manifests(project, *python.MANIFESTS) + metadata


def _get_distribution_name(project: Project, file: SourceFile) -> str:
    if file.name == "entry_points.txt":
        return re.split(r"-\d|\.egg-info", file.directory[:-1].rpartition("/")[2])[0]
    return python.get_distribution_name(project, file.path)


def _list_declarations(project: Project, file: SourceFile) -> Iterator[_Declaration]:
    if file.name == "pyproject.toml":
        tables = [
            ("console_scripts", load_value(project, file.path, *keys))
            for keys in (("project", "scripts"), ("project", "gui-scripts"), ("tool", "poetry", "scripts"))
        ]
        for keys in ("project", "entry-points"), ("tool", "poetry", "plugins"):
            tables += load_value(project, file.path, *keys).fields.items()
        for group, table in tables:
            for name, value in table.fields.items():
                target = value.text or value.get_text("callable") or value.get_text("reference")
                yield _Declaration(group, name, target, locate_span(project, file.path, value.start, value.end))
    elif content := project.read_content(file.path):
        group = ""
        for match in _GROUP_OR_ENTRY.finditer(content.data):
            if not match["target"]:
                group = match[match.lastgroup or 0].decode()
            elif group:
                yield _Declaration(
                    group, match["name"].decode(), match["target"].decode(), content.locate(*match.span())
                )


def _resolve_declaration(project: Project, declaration: _Declaration) -> EntryPoint | None:
    module, _, name = re.sub(r"\s|\[.*", "", declaration.target).partition(":")
    directory = get_directory(declaration.location.path)
    path = python.resolve_absolute(project, directory, module) if module else ""
    return EntryPoint(path, name, "default", declaration.location, f"program {declaration.name}") if path else None


def _list_bins(project: Project, manifest: SourceFile, package_name: str) -> Iterator[Program]:
    bins = load_value(project, manifest.path, "bin")
    for name, value in (bins.fields or {package_name: bins}).items():
        if value.text and (path := javascript.resolve_path(project, join_path(manifest.directory, value.text))):
            location = locate_span(project, manifest.path, value.start, value.end)
            yield Program(name, EntryPoint(path, "", "default", location, f"program {name}".rstrip()))


def _list_exports(project: Project, manifest: SourceFile) -> Iterator[EntryPoint]:
    exports = get_exports(project, manifest.path) or {".": load_value(project, manifest.path, "main")}
    for subpath, value in exports.items():
        candidates = javascript.list_package_paths(project, manifest.path, subpath)
        paths = (javascript.resolve_path(project, path) for path in candidates if value.data and "*" not in subpath)
        if (path := next(filter(None, paths), "")) and not path.endswith(".json"):
            location = locate_span(project, manifest.path, value.start, value.end)
            label = f"package export {subpath}"
            yield EntryPoint(path, "", "default" if subpath == "." else "opt-in", location, label, is_import=True)
