"""Programs that no manifest or command declares, inferred from the files themselves."""

import re
from collections.abc import Iterator

from auditor.model.activation import Activation
from auditor.model.entry_points import EntryPoint
from auditor.model.location import Location
from auditor.project.deployments import list_shipped_files
from auditor.project.import_graph import get_imported_paths
from auditor.project.modules.python import is_in_package
from auditor.project.paths import get_directory, get_parent_directory
from auditor.project.project import Project, find_nearest_file, load_value
from auditor.sources.files import COMPONENT_SUFFIXES, SCRIPT_FORMATS, SourceFile
lazy from auditor.frontends.python.imports import find_main_guard

_BUILD_FILE = re.compile(
    r"(?:(?:setup|noxfile|hatch_build|pdm_build)\.py|(?:gulpfile|[\w.-]+\.config|\.\w+rc)\.[cm]?[jt]s"
    r"|(?:.*/)?(?:install|build|release|publish)\.sh|\.(?:github|husky|circleci|ci|devcontainer)/.*)"
)
TOOLING_DIRECTORY = re.compile(r"(?<![\w.-])(?:scripts?|benchmarks?|evals?)/")
_MAIN_NAME = re.compile(r"(?:main|__main__|index|app|cli|server|run|agent|bot)\.\w+")


def infer_scripts(project: Project, declared: list[EntryPoint]) -> Iterator[EntryPoint]:
    """Yield the executable files that `declared` does not run.

    Beside a declared program they are explicit commands. Without one, the top-level scripts are the program.
    """
    # A CI step that runs the main file, as a smoke test does, does not make it a build script.
    declared = [entry for entry in declared if entry.activation != "build" or not _is_main_file(project, entry.path)]
    declared_paths = {entry.path for entry in declared if not entry.is_import and not entry.name}
    programs = [entry for entry in declared if entry.activation == "default" and (entry.name or not entry.is_import)]
    programs = [entry for entry in programs if entry.label not in ("hook", "MCP server")]
    files = [file for file in list_shipped_files(project) if file.format in SCRIPT_FORMATS or file.is_notebook]
    scripts = {}
    for file in files:
        if file.path in declared_paths:
            continue
        if _is_build_file(project, file):
            yield EntryPoint(file.path, "", "build", Location(file.path), "build script", is_development=True)
        elif location := _find_script_marker(project, file):
            scripts[file.path] = location
    if not programs:
        top_level = [file for file in files if _is_top_level(project, file) and not _is_build_file(project, file)]
        excluded = {path for file in top_level for path in get_imported_paths(project, file.path)}
        excluded |= {entry.path for entry in declared}
        scripts = {file.path: Location(file.path) for file in top_level if file.path not in excluded} | scripts
    for path, location in sorted(scripts.items()):
        yield EntryPoint(path, "", _get_activation(project, project.files[path], programs), location, "script")
    for file in list_shipped_files(project):
        # A page runs its scripts when it is opened. A component runs when it is imported.
        if file.format == "html" and not file.name.endswith(COMPONENT_SUFFIXES) and project.read_code(file.path):
            activation: Activation = "build" if TOOLING_DIRECTORY.match(file.relative) else "default"
            yield EntryPoint(file.path, "", activation, Location(file.path), "page")


def _is_main_file(project: Project, path: str) -> bool:
    file = project.files.get(path)
    return bool(file and _MAIN_NAME.fullmatch(file.name) and not TOOLING_DIRECTORY.search(file.relative))


def _find_script_marker(project: Project, file: SourceFile) -> Location | None:
    content = project.read_content(file.path)
    if content is None:
        return None
    if file.format == "python" and (offset := find_main_guard(content.data)) is not None:
        return content.locate(offset)
    has_shebang = content.data.startswith(b"#!") and not (
        file.format == "python" and is_in_package(project, file.directory)
    )
    is_script = has_shebang or file.name == "__main__.py" or file.format == "shell" or file.is_notebook
    return Location(file.path) if is_script else None


def _find_manifest(project: Project, file: SourceFile) -> str:
    path = find_nearest_file(project, file.directory, "package.json", "requirements.txt", "pyproject.toml", "setup.cfg")
    return path if path in project.files else ""


def _get_path_in_package(project: Project, file: SourceFile) -> str:
    manifest = _find_manifest(project, file)
    return file.path.removeprefix(get_directory(manifest)) if manifest else file.relative


def _is_build_file(project: Project, file: SourceFile) -> bool:
    return _BUILD_FILE.fullmatch(_get_path_in_package(project, file)) is not None


def _is_top_level(project: Project, file: SourceFile) -> bool:
    """Return whether `file` is at the scan root or beside a manifest, or is a main file one directory below."""
    relative_path = _get_path_in_package(project, file)
    if file.format == "python" and is_in_package(project, file.directory):
        return False
    return "/" not in relative_path or (relative_path.count("/") == 1 and bool(_MAIN_NAME.fullmatch(file.name)))


def _get_activation(project: Project, file: SourceFile, programs: list[EntryPoint]) -> Activation:
    is_package_module = file.format == "python" and is_in_package(project, file.directory)
    is_top_level_package = is_package_module and not is_in_package(project, get_parent_directory(file.directory))
    if programs:
        has_main_program = any(entry.path.startswith(file.directory) for entry in programs)
        if file.name == "__main__.py" and is_top_level_package and has_main_program:
            return "default"
        return "build" if TOOLING_DIRECTORY.search(file.relative) and not is_package_module else "command"
    if is_package_module:
        return "default" if is_top_level_package and _MAIN_NAME.fullmatch(file.name) else "command"
    is_auxiliary = TOOLING_DIRECTORY.search(file.relative) or _is_in_library(project, file)
    return "command" if is_auxiliary and not _is_top_level(project, file) else "default"


def _is_in_library(project: Project, file: SourceFile) -> bool:
    manifest = _find_manifest(project, file)
    return any(load_value(project, manifest, key).data for key in ("main", "exports"))
