"""JavaScript and TypeScript module resolution, as Node, TypeScript and bundlers do it."""

import posixpath
import re
from collections.abc import Iterator

from auditor.frontends.import_scanner import ImportStatement
from auditor.project.modules.node_packages import (
    find_package,
    get_dependency_version,
    get_exports,
    list_compiler_options,
    match_subpath,
    split_package_name,
)
from auditor.project.paths import (
    get_directory,
    get_relative_path,
    iterate_ancestors,
    join_directory,
    join_path,
)
from auditor.project.project import Project, cache_per_project, find_nearest_file, load_value
from auditor.sources.files import SourceFile

_SUFFIXES = (".ts", ".tsx", ".js", ".jsx", ".mts", ".mjs", ".cts", ".cjs", ".json")
# TypeScript imports a source file by the suffix of its output.
_SOURCE_SUFFIXES = {".js": (".ts", ".tsx", ".jsx"), ".jsx": (".tsx",), ".mjs": (".mts", ".ts"), ".cjs": (".cts", ".ts")}
_DECLARATION_SUFFIXES = (".d.ts", ".d.mts", ".d.cts")
_OUTPUT_DIRECTORY = re.compile(r"(?:dist|build|lib|out)/(?:(?:esm?|cjs|mjs|commonjs|src)/)?")
# Aliases of the project root or its `src`, which frameworks and bundler configs define.
_ROOT_ALIASES = {"@/": "", "~/": "", "#/": "", "~~/": "", "src/": "", "$lib/": "lib/"}
# Assets, and modules that a build step or a framework writes.
_NOT_SOURCE = re.compile(
    r"\.(?:css|s[ac]ss|less|svg|png|jpe?g|gif|webp|avif|ico|woff2?|ttf|mp[34]|wav|wasm|node|txt|md|html|json|ya?ml)$"
    r"|(?:^|[/._-])(?:generated|gen)(?:[/._-]|$)|(?:^|/)(?:[$+]types|node_modules|dist|build|\.\w[\w-]*/)"
)
_PACKAGE_NAME = re.compile(r"(?:@[\w.-]+/)?[A-Za-z0-9][\w.-]*")
_BUILTIN_MODULES = frozenset({
    "assert", "async_hooks", "buffer", "bun", "child_process", "cluster", "console", "constants", "crypto", "dgram",
    "diagnostics_channel", "dns", "domain", "events", "fs", "http", "http2", "https", "inspector", "module", "net",
    "os", "path", "perf_hooks", "process", "punycode", "querystring", "readline", "repl", "stream", "string_decoder",
    "sys", "timers", "tls", "trace_events", "tty", "url", "util", "v8", "vm", "wasi", "worker_threads", "zlib",
})  # fmt: skip


def resolve(project: Project, importer: SourceFile, specifier: str) -> tuple[str, ...]:
    path = resolve_specifier(project, importer.directory, specifier)
    return (path,) if path else ()


def resolve_statement(project: Project, importer: SourceFile, statement: ImportStatement) -> tuple[str, ...]:
    return resolve(project, importer, statement.specifier)


def list_implicit_imports(project: Project, file: SourceFile) -> tuple[str, ...]:
    return ()


@cache_per_project
def resolve_specifier(project: Project, directory: str, specifier: str) -> str:
    """Return the file that `specifier` names in `directory`; empty if it is not first-party."""
    candidates = _list_candidates(project, directory, specifier)
    return next(filter(None, (resolve_path(project, path) for path in candidates)), "")


@cache_per_project
def resolve_path(project: Project, path: str) -> str:
    """Return the file that loading `path` executes, or its source if `path` is build output that does not exist."""
    manifest = join_directory(path, "") + "package.json"
    paths = [path, *_list_main_paths(project, manifest)] if project.get_file(manifest) else [path]
    for candidate in paths:
        if file := _find_file(project, candidate):
            return file
    for candidate in (*paths, posixpath.join(path, "index")):
        for source in (candidate, *_list_source_paths(project, candidate)):
            if file := _find_file(project, source) or _find_file(project, posixpath.join(source, "index")):
                return file
    return ""


def is_missing(project: Project, importer: SourceFile, specifier: str) -> bool:
    specifier = _strip_query(specifier)
    if _NOT_SOURCE.search(specifier):
        return False
    stems = [re.sub(r"\.[cm]?js$", "", path) for path in _list_candidates(project, importer.directory, specifier)]
    declarations = (
        stem + index + suffix for stem in stems for index in ("", "/index") for suffix in _DECLARATION_SUFFIXES
    )
    if any(map(project.get_file, declarations)) or any(map(project.is_omitted, stems)):
        return False
    is_local = _is_relative(specifier) or specifier.startswith(("@/", "~/", "$lib/"))
    return is_local or _is_first_party_name(project, importer.directory, specifier)


def get_package_name(project: Project, importer: SourceFile, specifier: str) -> str:
    name = split_package_name(specifier.removeprefix("npm:"))[0]
    if name in _BUILTIN_MODULES or not _PACKAGE_NAME.fullmatch(name) or specifier.startswith(tuple(_ROOT_ALIASES)):
        return ""
    return "" if _is_first_party_name(project, importer.directory, specifier) else name


def _is_first_party_name(project: Project, directory: str, specifier: str) -> bool:
    name, manifest = split_package_name(specifier)[0], find_nearest_file(project, directory, "package.json")
    return (
        get_dependency_version(project, manifest, name).startswith(("workspace:", "link:"))
        or bool(find_package(project, directory, name))
        or _is_path_alias(project, directory, specifier)
    )


def list_package_paths(project: Project, manifest: str, subpath: str) -> list[str]:
    """Return the candidate paths of `subpath` in the package of `manifest`, best first."""
    directory = get_directory(manifest)
    paths = [join_path(directory, target) for target in match_subpath(get_exports(project, manifest), subpath)]
    return [*paths, join_path(directory, subpath), join_path(directory, f"src/{subpath}")]


def _is_relative(specifier: str) -> bool:
    return specifier in (".", "..") or specifier.startswith(("./", "../"))


def _strip_query(specifier: str) -> str:
    return specifier.partition("?")[0]


def _is_path_alias(project: Project, directory: str, specifier: str) -> bool:
    """A catch-all `*` key and a target in `node_modules` also match third-party packages."""
    return any(
        "node_modules" not in target and not target.endswith(_DECLARATION_SUFFIXES)
        for options in list_compiler_options(project, directory)
        for target in match_subpath({key: value for key, value in options.paths.items() if key != "*"}, specifier)
    )


def _list_candidates(project: Project, directory: str, specifier: str) -> Iterator[str]:
    specifier = _strip_query(specifier)
    if _is_relative(specifier):
        path = join_path(directory, specifier)
        yield from [posixpath.join(path, "index"), path] if specifier.endswith(("/", ".")) else [path]
        return
    if specifier.startswith("/") or ":" in specifier or specifier in _BUILTIN_MODULES:
        return
    for options in list_compiler_options(project, directory):
        targets = match_subpath(options.paths, specifier)
        yield from (join_path(options.paths_directory, target) for target in targets if "node_modules" not in target)
        if "baseUrl" in options.directories:
            yield join_path(options.directories["baseUrl"], specifier)
    for name in ("package.json", "deno.json"):
        manifest = find_nearest_file(project, directory, name)
        targets = match_subpath(load_value(project, manifest, "imports").fields, specifier)
        yield from (join_path(get_directory(manifest), target) for target in targets if _is_relative(target))
    name, subpath = split_package_name(specifier)
    if manifest := find_package(project, directory, name):
        yield from list_package_paths(project, manifest, subpath)
    alias, _, rest = f"{specifier}/".partition("/")
    if (prefix := _ROOT_ALIASES.get(f"{alias}/")) is not None:
        for ancestor in iterate_ancestors(directory):
            yield from (join_path(ancestor, root + prefix + rest) for root in ("src/", "", "app/"))


def _list_main_paths(project: Project, manifest: str) -> list[str]:
    targets = (load_value(project, manifest, key).text for key in ("main", "module", "source"))
    return [join_path(get_directory(manifest), target) for target in targets if target]


def _find_file(project: Project, path: str) -> str:
    stem, suffix = posixpath.splitext(path)
    if path.endswith(_DECLARATION_SUFFIXES):
        return ""
    paths = (path, *(stem + source for source in _SOURCE_SUFFIXES.get(suffix, ())), *(path + end for end in _SUFFIXES))
    return next((path for path in paths if project.get_file(path)), "")


def _list_source_paths(project: Project, path: str) -> Iterator[str]:
    """Yield the paths from which a build can have written `path`."""
    package_directory = get_directory(find_nearest_file(project, get_directory(path), "package.json"))
    roots = [f"{package_directory}src/", package_directory]
    for options in list_compiler_options(project, package_directory):
        if "rootDir" in options.directories:
            roots.insert(0, options.directories["rootDir"])
        if (output_directory := options.directories.get("outDir")) and path.startswith(output_directory):
            yield from (root + path.removeprefix(output_directory) for root in roots)
    if output := _OUTPUT_DIRECTORY.match(relative_path := get_relative_path(path, package_directory) + "/"):
        yield from (join_path(root, relative_path[output.end() :]) for root in roots)
