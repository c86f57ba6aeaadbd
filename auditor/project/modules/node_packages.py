"""Reads `package.json`, workspace definitions and `tsconfig.json` for JavaScript module resolution."""

from collections.abc import Iterator

from msgspec import Struct

from auditor.parsers.documents import Value
from auditor.patterns import match_path_glob
from auditor.project.paths import (
    get_directory,
    get_relative_path,
    iterate_ancestors,
    join_directory,
    join_path,
)
from auditor.project.project import Project, cache_per_project, find_nearest_file, load_value

DEPENDENCY_KEYS = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")
_RUNTIME_CONDITIONS = ("node", "bun", "import", "require", "module", "default")


class CompilerOptions(Struct):
    """The options of one `tsconfig.json`, merged over those that it extends. Directories are project paths."""

    paths: dict[str, Value] = {}
    paths_directory: str = ""
    # `baseUrl`, `outDir` and `rootDir`.
    directories: dict[str, str] = {}


def split_package_name(specifier: str) -> tuple[str, str]:
    """Return the package name and the subpath, which is `.` or starts with `./`."""
    segments = specifier.split("/")
    count = 2 if specifier.startswith("@") else 1
    return "/".join(segments[:count]), "/".join([".", *segments[count:]])


def get_dependency_version(project: Project, manifest: str, name: str) -> str:
    return next(filter(None, (load_value(project, manifest, key, name).text for key in DEPENDENCY_KEYS)), "")


@cache_per_project
def find_package(project: Project, directory: str, name: str) -> str:
    """Return the `package.json` of the first-party package `name`, as seen from `directory`; empty if there is none."""
    nearest_manifest = find_nearest_file(project, directory, "package.json")
    version = get_dependency_version(project, nearest_manifest, name)
    if not version and load_value(project, nearest_manifest, "name").text == name:
        return nearest_manifest
    protocol, _, target = version.partition(":")
    if protocol in ("file", "link", "portal", "workspace") and (protocol != "workspace" or target.startswith(".")):
        manifest = join_directory(get_directory(nearest_manifest), target) + "package.json"
        return manifest if project.get_file(manifest) else ""
    members = (list_workspace_members(project, ancestor) for ancestor in iterate_ancestors(directory))
    return next((member[name] for member in members if name in member), "")


@cache_per_project
def list_workspace_members(project: Project, directory: str) -> dict[str, str]:
    """Return the `package.json` of each member of the workspace at `directory`, by package name."""
    globs = [
        item.text.removeprefix("./").rstrip("/")
        for name, *keys in (
            ("package.json", "workspaces"),
            ("package.json", "workspaces", "packages"),
            ("pnpm-workspace.yaml", "packages"),
            ("lerna.json", "packages"),
        )
        for item in load_value(project, directory + name, *keys).items
    ]
    members = {}
    for manifest in project.find_paths("package.json") if globs else ():
        if "node_modules/" in manifest or (path := get_relative_path(manifest, directory)).startswith("../"):
            continue
        matches = [glob for glob in globs if match_path_glob(glob.removeprefix("!") + "/package.json", path)]
        if matches and not any(glob.startswith("!") for glob in matches):
            members[load_value(project, manifest, "name").text] = manifest
    return members


def match_subpath(mapping: dict[str, Value], specifier: str) -> list[str]:
    """Return the targets of the most specific key of an `exports`, `imports` or `paths` mapping, best first."""
    if specifier in mapping:
        return list(list_targets(mapping[specifier]))
    for key in sorted(mapping, key=lambda key: (-key.find("*"), -len(key))):
        prefix, star, suffix = key.partition("*")
        if star and specifier.startswith(prefix) and specifier[len(prefix) :].endswith(suffix):
            replacement = specifier[len(prefix) : len(specifier) - len(suffix)]
            return [target.replace("*", replacement) for target in list_targets(mapping[key])]
    return []


def list_targets(value: Value) -> Iterator[str]:
    """Yield the paths under a conditional export: the run-time conditions in file order, then the others."""
    if value.text:
        yield value.text
    conditions = sorted(value.fields, key=lambda condition: condition not in _RUNTIME_CONDITIONS)
    for alternative in (*value.items, *(value.fields[condition] for condition in conditions)):
        yield from list_targets(alternative)


def get_exports(project: Project, manifest: str) -> dict[str, Value]:
    """Return `exports` by subpath."""
    exports = load_value(project, manifest, "exports")
    if any(key.startswith(".") for key in exports.fields):
        return exports.fields
    return {".": exports} if exports.data else {}


@cache_per_project
def list_compiler_options(project: Project, directory: str) -> list[CompilerOptions]:
    """Return the options of the nearest `tsconfig.json` or `jsconfig.json`, then those of its references."""
    path = find_nearest_file(project, directory, "tsconfig.json", "jsconfig.json")
    references = [item.get_text("path") for item in load_value(project, path, "references").items]
    paths = [path, *(join_path(get_directory(path), name) for name in references if name.endswith(".json"))]
    return [_read_compiler_options(project, path) for path in paths if path]


@cache_per_project
def _read_compiler_options(project: Project, path: str) -> CompilerOptions:
    options, pending, visited = CompilerOptions(), [path], set[str]()
    # A file precedes its bases and a later base precedes an earlier one, so the first value of an option applies.
    while pending:
        if (current := pending.pop()) in visited:
            continue
        visited.add(current)
        directory, values = get_directory(current), load_value(project, current, "compilerOptions")
        for key in ("baseUrl", "outDir", "rootDir"):
            if text := values.get_text(key):
                base = get_directory(path) if "${configDir}" in text else directory
                options.directories.setdefault(key, join_directory(base, text.replace("${configDir}", ".")))
        if not options.paths and (paths := values.get("paths")):
            options.paths, options.paths_directory = paths.fields, directory
        bases = list_targets(load_value(project, current, "extends"))
        pending += filter(None, (_find_base_config(project, directory, base) for base in bases))
    options.paths_directory = options.directories.get("baseUrl", options.paths_directory)
    return options


def _find_base_config(project: Project, directory: str, specifier: str) -> str:
    if not specifier.startswith("."):
        name, specifier = split_package_name(specifier)
        if not (manifest := find_package(project, directory, name)):
            return ""
        directory = get_directory(manifest)
    paths = (join_path(directory, specifier + suffix) for suffix in ("", ".json", "/tsconfig.json"))
    return next((path for path in paths if project.get_file(path)), "")
