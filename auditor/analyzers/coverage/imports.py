"""Reports the imports of shipped code that the analysis cannot follow."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, lru_cache

from auditor.catalog.models import list_modeled_prefixes
from auditor.catalog.network import Language, load_offline_modules, load_routers, load_sdks, load_vendors
from auditor.extraction.extractor import ProjectExtractor
from auditor.frontends.import_scanner import ImportStatement
from auditor.model.facts import CoverageGap, Fact, FactStore, UnmodeledPackage
from auditor.model.location import Location
from auditor.parsers.content import Content
from auditor.project.deployments import list_shipped_files
from auditor.project.entry_points import find_entry_points, find_shipped_entry_points
from auditor.project.entry_points.scripts import TOOLING_DIRECTORY
from auditor.project.import_graph import find_reachable_paths, get_imports
from auditor.project.modules import RESOLVERS
from auditor.project.paths import join_path
from auditor.project.project import Project
from auditor.sources.files import SourceFile

_LANGUAGES: dict[str, Language] = {"python": "python", "go": "go", "rust": "rust"}
_SEPARATORS: dict[Language, str] = {"python": ".", "javascript": "/", "go": "/", "rust": "."}
_DEPENDENT_FAMILIES = ("egress", "telemetry", "containment")
# Third-party code, which is often copied in part.
_VENDOR_DIRECTORY = re.compile(r"(?:^|/)(?:_?vendor(?:ed)?|third[-_]party)/")
MAX_LOCATIONS = 4


def extract_import_facts(project: Project, _fact_store: FactStore) -> Iterator[Fact]:
    """Yield each unmodeled package and each missing module once, at its first import."""
    # A bundle has the first import of many packages.
    reported_packages, read_code = set[str](), lru_cache(maxsize=1)(project.read_code)
    missing_imports = defaultdict[str, list[tuple[SourceFile, ImportStatement]]](list)
    for file, statement in _list_unresolved_imports(project):
        resolver, specifier = RESOLVERS[file.format], statement.specifier
        if name := resolver.get_package_name(project, file, specifier):
            if name not in reported_packages and not _is_modeled(file, statement, name):
                reported_packages.add(name)
                yield UnmodeledPackage(_locate_statement(read_code, file, statement), name)
        elif (
            not statement.is_optional
            and not _VENDOR_DIRECTORY.search(file.relative)
            and resolver.is_missing(project, file, specifier)
        ):
            is_relative = specifier.startswith((".", "self::"))
            missing_imports[join_path(file.directory, specifier) if is_relative else specifier].append(
                (file, statement)
            )
    for imports in missing_imports.values():
        location, *related = (_locate_statement(read_code, *item) for item in imports[:MAX_LOCATIONS])
        specifier = imports[0][1].specifier
        cause = f"`{specifier}` names no file"
        yield CoverageGap(location, "unresolved-import", cause, _DEPENDENT_FAMILIES, specifier, tuple(related))


def _list_unresolved_imports(project: Project) -> Iterator[tuple[SourceFile, ImportStatement]]:
    files = list_shipped_files(project)
    development_paths = _find_development_paths(project, files)
    for file in files:
        imports = () if file.path in development_paths else get_imports(project, file.path)
        # The imports of a notebook are in the language of its cells.
        code = project.read_code(file.path) if imports and file.is_notebook else None
        for item in imports:
            if not item.paths and not item.statement.is_type_only:
                yield code.file if code else file, item.statement


def _find_development_paths(project: Project, files: list[SourceFile]) -> set[str]:
    """Return the development scripts that the product does not load. A published package omits what they import."""
    entry_points = find_entry_points(project)
    paths = {entry.path for entry in entry_points if entry.is_development}
    paths |= {file.path for file in files if TOOLING_DIRECTORY.match(file.relative)}
    declared_paths = {entry.path for entry in entry_points if not entry.is_development and entry.activation != "build"}
    declared_paths |= {entry.path for entry in find_shipped_entry_points(project)}
    pending = [file.path for file in files if file.path not in paths or file.path in declared_paths] if paths else []
    return paths - find_reachable_paths(project, pending)


def _locate_statement(
    read_code: Callable[[str], Content | None], file: SourceFile, statement: ImportStatement
) -> Location:
    content = read_code(file.path)
    return content.locate(statement.start, statement.end) if content else Location(file.path)


def _is_modeled(file: SourceFile, statement: ImportStatement, package_name: str) -> bool:
    """Return whether a model names the package, or a catalog the module, a module above it or an imported name."""
    language = _LANGUAGES.get(file.format, "javascript")
    separator, modules = _SEPARATORS[language], _load_modeled_modules(language)
    segments = statement.specifier.removeprefix("npm:").replace("::", ".").split(separator)
    paths = [segments[:length] for length in range(1, len(segments) + 1)]
    paths += [[*segments, name] for name in statement.names]
    return any(separator.join(path) in modules for path in paths) or package_name in list_modeled_prefixes(language)


@cache
def _load_modeled_modules(language: Language) -> frozenset[str]:
    libraries = *load_sdks(), *load_routers(), *load_vendors()
    modules = [module for library in libraries for module in library.modules.get(language, ())]
    return frozenset(module.removesuffix("/*") for module in (*modules, *load_offline_modules().get(language, ())))


EXTRACTOR = ProjectExtractor(extract_import_facts, needs_facts=False)
