"""Rust module resolution: the `mod` tree of each crate, `#[path]`, and Cargo path dependencies."""

from collections.abc import Iterator

from msgspec import Struct

from auditor.frontends.import_scanner import ImportStatement
from auditor.project.modules.cargo import find_library, list_dependencies, list_targets
from auditor.project.paths import get_directory, join_path
from auditor.project.project import Project, cache_per_project, find_nearest_file
from auditor.sources.files import SourceFile
lazy from auditor.frontends.rust.imports import ModuleDeclaration, is_test_file, list_module_declarations

_STANDARD_CRATES = ("std", "core", "alloc", "proc_macro", "test")

type _ModulePath = tuple[str, ...]


class _Crate(Struct):
    # The file of each module. An inline module has the file that contains it.
    files: dict[_ModulePath, str] = {}
    # The module of each file.
    modules: dict[str, _ModulePath] = {}
    test_files: set[str] = set()
    # Declared modules whose file is absent.
    missing_modules: set[_ModulePath] = set()


def resolve(project: Project, importer: SourceFile, specifier: str) -> tuple[str, ...]:
    """Return the file of the module `specifier`; empty if the path names an item in a module."""
    crate, module = _find_module(project, importer, specifier)
    return (crate.files[module],) if module in crate.files else ()


def resolve_statement(project: Project, importer: SourceFile, statement: ImportStatement) -> tuple[str, ...]:
    """Return the file of the innermost module in the statement's path, unless it is test code."""
    crate, module = _find_module(project, importer, statement.specifier)
    prefixes = (module[:length] for length in range(len(module), -1, -1))
    path = next((crate.files[prefix] for prefix in prefixes if prefix in crate.files), "")
    return (path,) if path and path not in crate.test_files and module not in crate.missing_modules else ()


def list_implicit_imports(project: Project, file: SourceFile) -> tuple[str, ...]:
    """Code can name a dependency without `use`, so a crate root imports each path dependency and its own library."""
    manifest = _find_manifest(project, file)
    if all(target.path != file.path for target in list_targets(project, manifest)):
        return ()
    manifests = manifest, *filter(None, list_dependencies(project, manifest).values())
    return tuple(library.path for path in manifests if (library := find_library(project, path)))


def list_compiled_paths(project: Project, file: SourceFile) -> list[str]:
    """If `file` is a crate root, return the crate's files outside test code and the roots of its dependencies."""
    crate = _find_crate(project, file)
    if crate.modules[file.path]:
        return []
    return [*(path for path in crate.modules if path not in crate.test_files), *list_implicit_imports(project, file)]


def is_missing(project: Project, importer: SourceFile, specifier: str) -> bool:
    crate, module = _find_module(project, importer, specifier)
    manifest = list_dependencies(project, _find_manifest(project, importer)).get(specifier.partition("::")[0])
    return module in crate.missing_modules or bool(manifest and not project.is_omitted(manifest))


def get_package_name(project: Project, importer: SourceFile, specifier: str) -> str:
    """The first segment can also be a local name, such as an enum, so only a declared dependency counts."""
    name = specifier.partition("::")[0]
    return name if list_dependencies(project, _find_manifest(project, importer)).get(name) == "" else ""


def is_test_module(project: Project, file: SourceFile) -> bool:
    """Return whether `file` is in a crate, and each crate compiles it only under `cfg(test)`."""
    crates = list(_list_crates(project, file))
    return bool(crates) and all(file.path in crate.test_files for crate in crates)


def _find_manifest(project: Project, file: SourceFile) -> str:
    return find_nearest_file(project, file.directory, "Cargo.toml")


def _list_crates(project: Project, file: SourceFile) -> Iterator[_Crate]:
    """Yield the crates that contain `file`. Test targets are searched only if no other target contains it."""
    manifest = _find_manifest(project, file)
    targets = list_targets(project, manifest) if manifest else []
    roots = [target.path for target in targets if target.kind != "test"]
    roots = roots or list(filter(None, [find_nearest_file(project, file.directory, "lib.rs", "main.rs")]))
    crates = [crate for root in roots if file.path in (crate := _build_crate(project, root)).modules]
    test_crates = (_build_crate(project, target.path) for target in targets if target.kind == "test")
    yield from crates or (crate for crate in test_crates if file.path in crate.modules)


@cache_per_project
def _find_crate(project: Project, file: SourceFile) -> _Crate:
    return next(_list_crates(project, file), None) or _build_crate(project, file.path)


def _find_module(project: Project, importer: SourceFile, specifier: str) -> tuple[_Crate, _ModulePath]:
    """Return the crate of `specifier` and its absolute path in it. The crate is empty if it is not first-party."""
    crate = _find_crate(project, importer)
    module, segments = crate.modules[importer.path], specifier.removeprefix("::").split("::")
    if segments[0] == "crate":
        module, segments = (), segments[1:]
    elif segments[0] not in ("self", "super") and (*module, segments[0]) not in crate.files:
        crate, module, segments = _find_external_crate(project, importer, segments[0]), (), segments[1:]
    for segment in segments:
        module = module[:-1] if segment == "super" else module if segment == "self" else (*module, segment)
    return crate, module


def _find_external_crate(project: Project, importer: SourceFile, name: str) -> _Crate:
    manifest = _find_manifest(project, importer)
    if name in _STANDARD_CRATES or not manifest:
        return _Crate()
    dependency = list_dependencies(project, manifest).get(name)
    library = find_library(project, dependency or manifest)
    return _build_crate(project, library.path) if library and (dependency or library.name == name) else _Crate()


@cache_per_project
def _build_crate(project: Project, root: str) -> _Crate:
    crate = _Crate()
    # A file, its module, the directory of its submodules, and whether it is test code.
    pending: list[tuple[str, _ModulePath, str, bool]] = [(root, (), get_directory(root), False)]
    for path, module, directory, is_parent_test in pending:
        crate.files.setdefault(module, path)
        if path in crate.modules and (is_parent_test or path not in crate.test_files):
            continue
        crate.modules[path] = module
        data = content.data if (content := project.read_content(path)) else b""
        if path in crate.test_files and is_test_file(data):
            continue
        is_test = is_parent_test or is_test_file(data)
        (crate.test_files.add if is_test else crate.test_files.discard)(path)
        for declaration in list_module_declarations(data):
            child = *module, *declaration.names
            candidates = list(_list_module_files(path, directory, declaration))
            files = [candidate for candidate in candidates if project.get_file(candidate[0])]
            pending += [(file, child, subdirectory, is_test or declaration.is_test) for file, subdirectory in files]
            if declaration.is_inline:
                crate.files.setdefault(child, path)
            elif not files and not any(project.is_omitted(file) for file, _ in candidates):
                crate.missing_modules.add(child)
    return crate


def _list_module_files(path: str, directory: str, declaration: ModuleDeclaration) -> Iterator[tuple[str, str]]:
    """Yield each possible file of `declaration`, with the directory of that file's submodules."""
    if declaration.is_inline:
        return
    *inline_names, name = declaration.names
    parent = directory + "".join(f"{inline_name}/" for inline_name in inline_names)
    for attribute in declaration.paths:
        file = join_path(parent if inline_names else get_directory(path), attribute)
        yield file, get_directory(file)
    if not declaration.paths:
        yield from ((f"{parent}{name}{suffix}", f"{parent}{name}/") for suffix in (".rs", "/mod.rs"))
