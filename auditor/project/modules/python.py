"""Python module resolution: packages, namespace packages, source roots and script directories."""

import os
import re
import sys
from collections.abc import Iterator

from auditor.frontends.import_scanner import ImportStatement
from auditor.project.paths import (
    get_directory,
    get_parent_directory,
    iterate_ancestors,
    join_directory,
    join_path,
)
from auditor.project.project import Project, cache_per_project, find_nearest_file, load_value
from auditor.sources.files import SourceFile
lazy from auditor.frontends.python.imports import find_main_guard, list_imports

MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg")
# Modules without a source file: stubs and extension modules.
_OTHER_SUFFIXES = (".pyi", ".pyx", ".so", ".pyd", ".pyc")
# Modules that a build step writes.
_GENERATED_MODULE = re.compile(r"_\w*|version|\w+_pb2(?:_grpc)?")
# Namespaces that many distributions share, with the segments that name one.
_NAMESPACE_MEMBER = re.compile(r"(?:google(?:\.cloud)?|azure)\.\w+")
# Removed from the standard library since Python 3.11, and still imported for older versions.
_FORMER_STANDARD_MODULES = frozenset({
    "aifc", "asynchat", "asyncore", "audioop", "cgi", "cgitb", "crypt", "distutils", "imghdr", "imp", "lib2to3",
    "pipes", "smtpd", "sndhdr", "sre_compile", "sre_constants", "sre_parse", "telnetlib", "uu", "__main__",
})  # fmt: skip


def resolve(project: Project, importer: SourceFile, specifier: str) -> tuple[str, ...]:
    return _resolve_in_directory(project, importer.directory, specifier)


def resolve_statement(project: Project, importer: SourceFile, statement: ImportStatement) -> tuple[str, ...]:
    return _resolve_names(project, importer.directory, statement.specifier, statement.names)


def list_implicit_imports(project: Project, file: SourceFile) -> tuple[str, ...]:
    """Importing a module first imports the package that contains it."""
    directory = get_parent_directory(file.directory) if file.name == "__init__.py" else file.directory
    if not is_in_package(project, directory):
        return ()
    return (find_nearest_file(project, directory, "__init__.py"),)


@cache_per_project
def _resolve_in_directory(project: Project, directory: str, specifier: str) -> tuple[str, ...]:
    for stem in _list_stems(project, directory, specifier):
        if path := _find_module(project, stem):
            return (path,)
    return ()


def _resolve_names(project: Project, directory: str, specifier: str, names: tuple[str, ...]) -> tuple[str, ...]:
    paths = _resolve_in_directory(project, directory, specifier)
    if names and (not paths or paths[0].endswith("__init__.py")):
        prefixes = [get_directory(paths[0])] if paths else _list_namespace_directories(project, directory, specifier)
        paths += tuple(path for prefix in prefixes for name in names if (path := _find_module(project, prefix + name)))
    return paths


@cache_per_project
def _list_namespace_directories(project: Project, directory: str, specifier: str) -> list[str]:
    return [join_directory(stem, "") for stem in _list_stems(project, directory, specifier)]


def resolve_absolute(project: Project, directory: str, module: str) -> str:
    """Return the file of `module` for a process that is started in `directory`; empty if there is none."""
    roots = (directory, *_list_roots(project, directory))
    stems = (_join_module(root, module) for root in roots)
    return next(filter(None, (_find_module(project, stem) for stem in stems)), "")


def is_missing(project: Project, importer: SourceFile, specifier: str) -> bool:
    stems = _list_stems(project, importer.directory, specifier)
    if not stems or any(_exists_without_source(project, stem) or project.is_omitted(stem) for stem in stems):
        return False
    if any(_GENERATED_MODULE.fullmatch(name) for name in specifier.split(".")[1:]):
        return False
    if specifier.startswith("."):
        return True
    # Other distributions can add modules to a namespace package, but not to a regular one.
    for path in resolve(project, importer, specifier.partition(".")[0]):
        content = project.read_content(path)
        return path.endswith("__init__.py") and bool(content and b"__path__" not in content.data)
    return False


def get_package_name(project: Project, importer: SourceFile, specifier: str) -> str:
    name = specifier.partition(".")[0]
    if not name or name in sys.stdlib_module_names or name in _FORMER_STANDARD_MODULES:
        return ""
    stems = _list_stems(project, importer.directory, specifier)
    is_first_party = resolve(project, importer, name) or any(_exists_without_source(project, stem) for stem in stems)
    namespace_member = _NAMESPACE_MEMBER.match(specifier)
    return "" if is_first_party else namespace_member[0] if namespace_member else name


@cache_per_project
def is_in_package(project: Project, directory: str) -> bool:
    """Return whether `directory` is a regular package, or a namespace directory inside one."""
    for ancestor in iterate_ancestors(directory):
        if _has_manifest(project, ancestor):
            return False
        if project.get_file(f"{ancestor}__init__.py"):
            return True
    return False


def _list_stems(project: Project, directory: str, specifier: str) -> list[str]:
    """Return each path without a suffix at which a file in `directory` can find the module, in search order."""
    module = specifier.lstrip(".")
    if level := len(specifier) - len(module):
        return [join_path(directory, "../" * (level - 1) + module.replace(".", "/"))]
    name = module.partition(".")[0]
    if name not in _list_module_names(project):
        return []
    return [_join_module(root, module) for root in _find_package_roots(project, directory, name)]


@cache_per_project
def _list_module_names(project: Project) -> set[str]:
    """Return the name of each Python file and of each directory above one."""
    paths = [path for path in project.list_paths() if path.endswith(".py")]
    directories = {
        ancestor for directory in set(map(get_directory, paths)) for ancestor in iterate_ancestors(directory)
    }
    names = {path.rpartition("/")[2].removesuffix(".py") for path in paths}
    return names | {os.path.basename(os.path.abspath(directory)) for directory in directories}


@cache_per_project
def _find_package_roots(project: Project, directory: str, name: str) -> list[str]:
    """Return the directories in which a file in `directory` can find the top-level module `name`."""
    roots = [] if name in sys.stdlib_module_names else _list_roots(project, directory)
    roots = [root for root in roots if _has_module(project, root, name)]
    for ancestor in iterate_ancestors(directory):
        if ancestor not in roots and _has_module(project, ancestor, name) and _is_script_directory(project, ancestor):
            roots.append(ancestor)
    return [root for root in roots if not _is_wrapper(project, root, name)]


@cache_per_project
def _list_roots(project: Project, directory: str) -> list[str]:
    ancestors = [ancestor for ancestor in iterate_ancestors(directory) if not is_in_package(project, ancestor)]
    roots = [root for ancestor in ancestors for root in (ancestor, f"{ancestor}src/")]
    own_manifest = find_nearest_file(project, directory, "pyproject.toml", "setup.cfg", "requirements.txt")
    for manifest, declared_roots in _list_declared_roots(project).items():
        if get_directory(manifest) in ancestors or _is_dependency(project, manifest, own_manifest):
            roots += declared_roots
    return [root for root in dict.fromkeys(roots) if project.has_directory(root)]


@cache_per_project
def _list_declared_roots(project: Project) -> dict[str, list[str]]:
    """Return the source roots of each distribution by its manifest. Fixtures and examples are omitted."""
    roots = {}
    for path in (path for name in MANIFESTS for path in project.find_paths(name)):
        file = project.get_file(path)
        if file and file.role == "shipped" and not file.package and _has_manifest(project, file.directory):
            names = [*_list_configured_roots(project, path), "src", "."]
            roots[path] = [join_directory(file.directory, name) for name in names]
    return roots


@cache_per_project
def _is_dependency(project: Project, manifest: str, dependent_manifest: str) -> bool:
    """Return whether `dependent_manifest` mentions the distribution of `manifest`, by its name or its directory."""
    if not (content := project.read_content(dependent_manifest)):
        return True
    names = get_distribution_name(project, manifest), os.path.basename(os.path.abspath(get_directory(manifest)))
    words = {normalize_name(word) for word in re.findall(r"[\w.-]+", content.decode())}
    return not words.isdisjoint(map(normalize_name, names))


def get_distribution_name(project: Project, manifest: str) -> str:
    if manifest.endswith("pyproject.toml"):
        root = load_value(project, manifest)
        return root.get_text("project", "name") or root.get_text("tool", "poetry", "name")
    content = project.read_content(manifest)
    match = re.search(r"""\bname[ \t]*=[ \t]*["']?([\w.-]+)""", content.decode()) if content else None
    return match[1] if match else ""


def normalize_name(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name.lower())


def _list_configured_roots(project: Project, path: str) -> Iterator[str]:
    if not path.endswith("pyproject.toml"):
        content = project.read_content(path)
        pattern = r"""package_dir\s*=\s*(?:=\s*|\{\s*["']{2}\s*:\s*["'])([\w./-]+)"""
        yield from re.findall(pattern, content.decode()) if content else ()
        return
    tool = load_value(project, path, "tool")
    wheel = "hatch", "build", "targets", "wheel"
    yield tool.get_text("setuptools", "package-dir", "")
    yield tool.get_text("pdm", "build", "package-dir")
    yield tool.get_text("maturin", "python-source")
    yield tool.get_text("uv", "build-backend", "module-root")
    for keys in ("setuptools", "packages", "find", "where"), (*wheel, "sources"):
        yield from (item.text for item in load_value(project, path, "tool", *keys).items)
    yield from (item.get_text("from") for item in load_value(project, path, "tool", "poetry", "packages").items)
    yield from (get_directory(item.text) for item in load_value(project, path, "tool", *wheel, "packages").items)


def _has_manifest(project: Project, directory: str) -> bool:
    """A package can have a module called `setup.py`, so beside `__init__.py` only the other manifests count."""
    names = ("pyproject.toml", "setup.cfg") if project.get_file(f"{directory}__init__.py") else MANIFESTS
    return any(project.get_file(directory + name) for name in names)


def _join_module(root: str, module: str) -> str:
    return join_path(root, module.replace(".", "/"))


def _has_module(project: Project, root: str, name: str) -> bool:
    stem = _join_module(root, name)
    return bool(project.get_file(f"{stem}.py")) or project.has_directory(f"{stem}/" if stem else "")


def _find_module(project: Project, stem: str) -> str:
    paths = f"{stem}/__init__.py" if stem else "__init__.py", f"{stem}.py"
    return next((path for path in paths if project.get_file(path)), "")


def _exists_without_source(project: Project, stem: str) -> bool:
    siblings = project.list_directory(get_directory(stem))
    return project.has_directory(join_directory(stem, "")) or any(
        path.startswith(f"{stem}.") and path.endswith(_OTHER_SUFFIXES) for path in siblings
    )


@cache_per_project
def _is_script_directory(project: Project, directory: str) -> bool:
    """Return whether a script in `directory` puts it on `sys.path`.

    A module that imports relatively, or by the name of its directory, is run as part of a package.
    """
    paths = [path for path in project.list_directory(directory) if path.endswith(".py")]
    sources = [content.data for path in paths if (content := project.read_content(path))]
    scripts = [data for data in sources if data.startswith(b"#!") or find_main_guard(data) is not None]
    package_names = {"", *directory.split("/")}
    return any(
        all(statement.specifier.partition(".")[0] not in package_names for statement in list_imports(data))
        for data in scripts
    ) and not (
        is_in_package(project, directory)
        and any(
            statement.specifier.partition(".")[0] in package_names
            for data in sources
            for statement in list_imports(data)
        )
    )


@cache_per_project
def _is_wrapper(project: Project, root: str, name: str) -> bool:
    """A module that imports its own name wraps the library of that name, so `root` is not on `sys.path`."""
    content = project.read_content(f"{root}{name}.py")
    statements = list_imports(content.data) if content else ()
    return any(statement.specifier.partition(".")[0] == name for statement in statements)
