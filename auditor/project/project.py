"""The audited files, with cached access to their content."""

import copy
import posixpath
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from functools import cached_property, wraps
from typing import Any, Concatenate, Self

from auditor.errors import LimitError, UndecodableError
from auditor.frontends.embedded.extraction import extract_embedded_code, may_embed_code
from auditor.model.location import Location
from auditor.model.settings import Settings
from auditor.parsers.content import Content, read_whole
from auditor.parsers.documents import Document, Value, read_document
from auditor.project.paths import get_directory, iterate_ancestors
from auditor.sources.files import DOCUMENT_FORMATS, ExternalFiles, SourceFile
from auditor.sources.links import is_excluded

# In `Project.consulted`: the result depends on every file.
ALL_FILES = "\0"
# In `Project.cache`: the dataflow engine, once an analyzer has started it.
ENGINE_KEY = "engine"
_NOT_CACHED = object()


class Project:
    """Module resolution also reads `external_files`, which are not audited unless they are added to `files`.

    `omitted_paths` are the files and directories that exist and are not listed, such as excluded ones.
    """

    def __init__(
        self,
        files: list[SourceFile],
        settings: Settings,
        external_files: ExternalFiles | None = None,
        omitted_paths: Iterable[str] = (),
    ) -> None:
        self.settings = settings
        # For project extractors. A file extractor calls `get_file`, which records the dependency.
        self.files = {file.path: file for file in files}
        self.external_files = external_files
        self._external_paths = external_files.paths if external_files else ()
        self._omitted_stems = {stem for path in omitted_paths for stem in (path, posixpath.splitext(path)[0])}
        # The paths requested since the last `clear()`, present or not. Facts are valid while these are unchanged.
        self.consulted: set[str] = set()
        self.cache: dict[Hashable, Any] = {}

    def copy(self) -> Self:
        """Return a project with the same files and cached results, whose later results this one does not see."""
        project = copy.copy(self)
        project.cache = self.cache.copy()
        return project

    def get_file(self, path: str) -> SourceFile | None:
        self.consulted.add(path)
        return self.files.get(path) or (_describe_external_file(self, path) if path in self._external_paths else None)

    def is_omitted(self, path: str) -> bool:
        """Return whether `path`, with any suffix, exists and is not listed, or is inside such a directory."""
        stem = posixpath.splitext(path)[0]
        paths = path, stem, *(directory[:-1] for directory in iterate_ancestors(get_directory(path)))
        return not self._omitted_stems.isdisjoint(paths) or any(
            is_excluded(stem + suffix, self.settings.config)
            for suffix in (path.removeprefix(stem), ".py", ".ts", ".js")
        )

    def read_content(self, path: str) -> Content | None:
        """Return None if `path` is absent or unreadable. The file reader reports an unreadable file."""
        file = self.get_file(path)
        try:
            return read_whole(file) if file else None
        except OSError, LimitError, UndecodableError:
            return None

    def read_code(self, path: str) -> Content | None:
        """Return the code of the file at `path`: its content, or the code that it embeds."""
        content = self.read_content(path)
        return extract_embedded_code(content) if content and may_embed_code(content.file) else content

    def list_directory(self, directory: str) -> list[str]:
        """Return the sorted paths of the files directly in `directory`, which is empty or ends in a slash."""
        self.consulted.add(ALL_FILES)
        return self._paths_by_directory.get(directory, [])

    def list_paths(self) -> list[str]:
        """Return the sorted paths of all files, external files included."""
        self.consulted.add(ALL_FILES)
        return sorted({*self.files, *self._external_paths})

    def has_directory(self, directory: str) -> bool:
        self.consulted.add(ALL_FILES)
        return directory in self._directories

    def find_paths(self, name: str) -> list[str]:
        """Return the sorted paths of the files called `name`, external files included."""
        self.consulted.add(ALL_FILES)
        return self._paths_by_name.get(name, [])

    @cached_property
    def _paths_by_directory(self) -> dict[str, list[str]]:
        return self._group_paths(get_directory)

    @cached_property
    def _paths_by_name(self) -> dict[str, list[str]]:
        return self._group_paths(posixpath.basename)

    @cached_property
    def _directories(self) -> set[str]:
        return {ancestor for directory in self._paths_by_directory for ancestor in iterate_ancestors(directory)}

    def _group_paths(self, get_key: Callable[[str], str]) -> dict[str, list[str]]:
        groups = defaultdict[str, list[str]](list)
        for path in self.list_paths():
            groups[get_key(path)].append(path)
        return groups


def cache_per_project[**Parameters, Result](
    function: Callable[Concatenate[Project, Parameters], Result],
) -> Callable[Concatenate[Project, Parameters], Result]:
    """Memoize `function` in its first argument. Callers must not mutate the result."""

    @wraps(function)
    def get_cached_result(project: Project, /, *arguments: Parameters.args, **keywords: Parameters.kwargs) -> Result:
        # A cache hit hides the files that `function` read.
        project.consulted.add(ALL_FILES)
        key = (function, arguments, *keywords.items()) if keywords else (function, arguments)
        result: Result = project.cache.get(key, _NOT_CACHED)
        if result is _NOT_CACHED:
            result = project.cache[key] = function(project, *arguments, **keywords)
        return result

    return get_cached_result


@cache_per_project
def _describe_external_file(project: Project, path: str) -> SourceFile | None:
    return project.external_files.describe(path) if project.external_files else None


@cache_per_project
def load_document(project: Project, path: str) -> Document:
    """Return the parsed JSON, YAML, TOML or dotenv file at `path`; an empty document if it is absent or unreadable."""
    content = project.read_content(path)
    if content is None or content.file.format not in DOCUMENT_FORMATS:
        return Document([])
    try:
        return read_document(content.data, content.file.format)
    except LimitError:
        return Document([])


def load_value(project: Project, path: str, *keys: str) -> Value:
    """Return the value under `keys` in the document at `path`; a null value if there is none."""
    value = load_document(project, path).root.get(*keys) if project.get_file(path) else None
    return value or Value(None, 0, 0)


def locate_span(project: Project, path: str, start: int, end: int) -> Location:
    content = load_content(project, path)
    return content.locate(start, end) if content else Location(path)


@cache_per_project
def load_content(project: Project, path: str) -> Content | None:
    """Return `read_content`, cached. Use it for manifests, not for code."""
    return project.read_content(path)


@cache_per_project
def find_nearest_file(project: Project, directory: str, *names: str) -> str:
    """Return the path of the first of `names` in `directory` or its nearest ancestor; empty if there is none."""
    paths = (ancestor + name for ancestor in iterate_ancestors(directory) for name in names)
    return next((path for path in paths if project.get_file(path)), "")
