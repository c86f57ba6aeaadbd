"""Go package resolution: `go.mod`, `go.work` and `replace` directives."""

import re

from auditor.frontends.import_scanner import ImportStatement
from auditor.project.paths import get_directory, join_directory
from auditor.project.project import Project, cache_per_project, find_nearest_file
from auditor.sources.files import SourceFile
lazy from auditor.frontends.go.imports import is_ignored_by_build

_MODULE_DIRECTIVE = re.compile(r'^module\s+"?([^\s"]+)', re.MULTILINE)
_LOCAL_REPLACEMENT = re.compile(r'^(?:replace)?[ \t]*+([^\s(]++)(?:[ \t]++v\S++)?[ \t]*+=>[ \t]*+"?(\.[^\s"]*)', re.M)
_WORKSPACE_MEMBER = re.compile(r'^(?:use)?[ \t]*+"?([\w./-]++)"?[ \t\r]*+(?://.*)?$', re.MULTILINE)


def resolve(project: Project, importer: SourceFile, specifier: str) -> tuple[str, ...]:
    """Return the non-test files of the package. The specifier `.` is the importer's own package."""
    directory = _find_package_directory(project, importer, specifier)
    return () if directory is None else _list_package_files(project, directory)


def resolve_statement(project: Project, importer: SourceFile, statement: ImportStatement) -> tuple[str, ...]:
    return resolve(project, importer, statement.specifier)


def list_implicit_imports(project: Project, file: SourceFile) -> tuple[str, ...]:
    return ()


def is_missing(project: Project, importer: SourceFile, specifier: str) -> bool:
    directory = _find_package_directory(project, importer, specifier)
    if directory is None or specifier == "." or project.is_omitted(directory):
        return False
    # A module can require another one that is published under its path.
    manifest = find_nearest_file(project, importer.directory, "go.mod")
    local_modules = dict(_list_modules(project, manifest))
    remote_modules = (path for path in _list_requirements(project, manifest) if path not in local_modules)
    return not any(f"{specifier}/".startswith(f"{path}/") for path in remote_modules)


def get_package_name(project: Project, importer: SourceFile, specifier: str) -> str:
    """Return the module that `go.mod` requires for `specifier`. A standard package has no dot in its first element."""
    if "." not in specifier.partition("/")[0] or _find_package_directory(project, importer, specifier) is not None:
        return ""
    requirements = _list_requirements(project, find_nearest_file(project, importer.directory, "go.mod"))
    return max((path for path in requirements if f"{specifier}/".startswith(f"{path}/")), key=len, default=specifier)


@cache_per_project
def get_module_path(project: Project, manifest: str) -> str:
    match = _MODULE_DIRECTIVE.search(_read_text(project, manifest))
    return match[1] if match else ""


@cache_per_project
def _list_requirements(project: Project, manifest: str) -> list[str]:
    return re.findall(r"(?<!\S)(\S++) v\d", _read_text(project, manifest))


def _find_package_directory(project: Project, importer: SourceFile, specifier: str) -> str | None:
    if specifier.startswith("."):
        return join_directory(importer.directory, specifier)
    for module, directory in _list_modules(project, find_nearest_file(project, importer.directory, "go.mod")):
        if f"{specifier}/".startswith(f"{module}/"):
            return join_directory(directory, f".{specifier.removeprefix(module)}")
    return None


@cache_per_project
def _list_modules(project: Project, manifest: str) -> list[tuple[str, str]]:
    """Return the path and directory of each local module that the module of `manifest` can import, longest first."""
    workspace = find_nearest_file(project, get_directory(manifest), "go.work")
    members = _WORKSPACE_MEMBER.findall(_read_text(project, workspace))
    manifests = [manifest, *(join_directory(get_directory(workspace), member) + "go.mod" for member in members)]
    modules = {
        module: join_directory(get_directory(path), target)
        for path in (*manifests, workspace)
        for module, target in _LOCAL_REPLACEMENT.findall(_read_text(project, path))
    }
    modules |= {module: get_directory(path) for path in manifests if (module := get_module_path(project, path))}
    return sorted(modules.items(), key=lambda item: -len(item[0]))


@cache_per_project
def _list_package_files(project: Project, directory: str) -> tuple[str, ...]:
    paths = [
        path for path in project.list_directory(directory) if re.search(r"(?:^|/)[^._/][^/]*(?<!_test)\.go$", path)
    ]
    return tuple(
        path for path in paths if (content := project.read_content(path)) and not is_ignored_by_build(content.data)
    )


def _read_text(project: Project, path: str) -> str:
    content = project.read_content(path)
    return content.decode() if content else ""
