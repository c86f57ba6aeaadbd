"""The imports of each file, resolved to project files."""

from collections.abc import Callable, Iterable

from msgspec import Struct

from auditor.frontends.embedded.extraction import may_embed_code
from auditor.frontends.import_scanner import ImportStatement
from auditor.project.modules import RESOLVERS
from auditor.project.project import Project, cache_per_project
lazy from auditor.frontends.go.imports import list_imports as list_go_imports
lazy from auditor.frontends.javascript.imports import list_imports as list_javascript_imports
lazy from auditor.frontends.python.imports import list_imports as list_python_imports
lazy from auditor.frontends.rust.imports import list_imports as list_rust_imports

# Each value returns the lister, so that only the listers in use compile their patterns.
_LISTERS: dict[str, Callable[[], Callable[[bytes], Iterable[ImportStatement]]]] = {
    "python": lambda: list_python_imports,
    "javascript": lambda: list_javascript_imports,
    "typescript": lambda: list_javascript_imports,
    "tsx": lambda: list_javascript_imports,
    "go": lambda: list_go_imports,
    "rust": lambda: list_rust_imports,
}


class ResolvedImport(Struct, frozen=True, gc=False):
    statement: ImportStatement
    # The first-party files that the statement names: the module, and the submodules among its names.
    paths: tuple[str, ...]


@cache_per_project
def get_imports(project: Project, path: str) -> tuple[ResolvedImport, ...]:
    """Return the imports of the file at `path`, in source order; empty if it is not readable code.

    The offsets are those of `Project.read_code`.
    """
    file = project.get_file(path)
    if (
        file is None
        or not (file.format in _LISTERS or may_embed_code(file))
        or not (content := project.read_code(path))
    ):
        return ()
    file = content.file
    resolve, statements = RESOLVERS[file.format].resolve_statement, _LISTERS[file.format]()(content.data)
    return tuple(ResolvedImport(statement, resolve(project, file, statement)) for statement in statements)


def get_imported_paths(project: Project, path: str) -> list[str]:
    """Return the first-party files that loading `path` loads directly, such as the `__init__.py` of its package."""
    file = project.get_file(path)
    if file is None:
        return []
    paths = [target for item in get_imports(project, path) if not item.statement.is_type_only for target in item.paths]
    paths += RESOLVERS[file.format].list_implicit_imports(project, file) if file.format in RESOLVERS else ()
    return [target for target in dict.fromkeys(paths) if target != path]


def find_reachable_paths(project: Project, paths: Iterable[str]) -> set[str]:
    """Return `paths` and the files that they import transitively."""
    reachable_paths = set(paths)
    pending = list(reachable_paths)
    while pending:
        new_paths = set(get_imported_paths(project, pending.pop())) - reachable_paths
        reachable_paths |= new_paths
        pending += new_paths
    return reachable_paths
