"""Resolves an import to the files of a first-party module, as the language's runtime does."""

from typing import Protocol

from auditor.frontends.import_scanner import ImportStatement
from auditor.project.modules import go, javascript, python, rust
from auditor.project.project import Project
from auditor.sources.files import SourceFile


class Resolver(Protocol):
    """The interface of a resolver module."""

    def resolve(self, project: Project, importer: SourceFile, specifier: str) -> tuple[str, ...]:
        """Return the files of the first-party module `specifier`."""

    def resolve_statement(self, project: Project, importer: SourceFile, statement: ImportStatement) -> tuple[str, ...]:
        """Return the first-party files that `statement` names."""

    def list_implicit_imports(self, project: Project, file: SourceFile) -> tuple[str, ...]:
        """Return the files that are loaded with `file` although no statement names them."""

    def is_missing(self, project: Project, importer: SourceFile, specifier: str) -> bool:
        """Return whether `specifier`, which resolves to no file, names first-party code that is absent."""

    def get_package_name(self, project: Project, importer: SourceFile, specifier: str) -> str:
        """Return the third-party package of `specifier`; empty for first-party code and the standard library."""


RESOLVERS: dict[str, Resolver] = {
    "python": python,
    "javascript": javascript,
    "typescript": javascript,
    "tsx": javascript,
    # Scripts in HTML, Vue, Svelte and Astro files.
    "html": javascript,
    "go": go,
    "rust": rust,
}


def resolve_module(project: Project, importer: SourceFile, specifier: str) -> tuple[str, ...]:
    """Return the paths of the first-party module `specifier`; empty for a third-party or missing module.

    A Python namespace package has no file, so only its submodules resolve.
    """
    resolver = RESOLVERS.get(importer.format)
    return resolver.resolve(project, importer, specifier) if resolver and specifier else ()
