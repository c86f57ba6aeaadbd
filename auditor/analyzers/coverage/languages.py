"""Reports shipped code in a language without a frontend, as one gap for each language."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator

from auditor.extraction.extractor import FileContext, FileExtractor, ProjectExtractor
from auditor.frontends.embedded.extraction import extract_embedded_code
from auditor.model.facts import CoverageGap, Fact, FactStore
from auditor.model.location import Location
from auditor.model.text_formatting import format_count
from auditor.parsers.command_files import detect_dialect, has_untranslated_powershell
from auditor.project.project import Project
from auditor.sources.files import SourceFile

# File extensions.
_EXTENSIONS = {
    "C/C++": "c cc cpp cxx",
    "C#": "cs csx",
    "Clojure": "clj cljs cljc",
    "Dart": "dart",
    "Elixir": "ex exs",
    "Erlang": "erl",
    "F#": "fsx",
    "Groovy": "groovy",
    "Haskell": "hs",
    "Java": "java",
    "Julia": "jl",
    "Jupyter": "ipynb",
    "Kotlin": "kt",
    "Lua": "lua",
    "Nim": "nim",
    "Objective-C": "m mm",
    "OCaml": "ml",
    "Perl": "pl pm",
    "PHP": "php",
    "PowerShell": "ps1 psm1",
    "R": "r",
    "Ruby": "rb",
    "Scala": "scala",
    "Swift": "swift",
    "Visual Basic": "vb vbs",
    "Zig": "zig",
}
_LANGUAGE_BY_EXTENSION = {extension: language for language, names in _EXTENSIONS.items() for extension in names.split()}
_LANGUAGE_BY_INTERPRETER = {
    b"elixir": "Elixir",
    b"lua": "Lua",
    b"perl": "Perl",
    b"php": "PHP",
    b"pwsh": "PowerShell",
    b"Rscript": "R",
    b"ruby": "Ruby",
}
# Secret detection is textual, so it covers every language.
_DEPENDENT_FAMILIES = ("egress", "telemetry", "containment")
_MAX_SHEBANG_LENGTH = 256
_MAX_RELATED_FILES = 3


class UnsupportedSource(Fact, frozen=True):
    language: str


def _is_unparsed_shipped_file(file: SourceFile) -> bool:
    return file.format == "text" and file.role == "shipped" and not file.real_path


def detect_language(name: str, data: bytes) -> str | None:
    """Return the language of the file `name` by its extension, or else by the shebang of `data`."""
    _, dot, extension = name.rpartition(".")
    if dot and extension.lower() in _LANGUAGE_BY_EXTENSION:
        return _LANGUAGE_BY_EXTENSION[extension.lower()]
    if not data.startswith(b"#!"):
        return None
    words = data[:_MAX_SHEBANG_LENGTH].partition(b"\n")[0].split()
    programs = (word.rpartition(b"/")[2].rstrip(b"0123456789.") for word in words)
    return next((_LANGUAGE_BY_INTERPRETER[name] for name in programs if name in _LANGUAGE_BY_INTERPRETER), None)


def _extract_unsupported_source(context: FileContext) -> Iterator[UnsupportedSource]:
    if context.file.is_notebook and extract_embedded_code(context.content):
        return
    if detect_dialect(context.file) == "powershell" and not has_untranslated_powershell(context.data):
        return
    if context.file.size and (language := detect_language(context.file.name, context.data)):
        yield UnsupportedSource(Location(context.file.path), language)


def _group_by_language(_project: Project, fact_store: FactStore) -> Iterator[CoverageGap]:
    """Locate each gap at the common ancestor of its files, so that a waiver's `path` has to cover them all."""
    groups: defaultdict[tuple[str, bool], list[Location]] = defaultdict(list)
    for source in dict.fromkeys(fact_store.get_all(UnsupportedSource)):
        groups[source.language, posixpath.isabs(source.location.path)].append(source.location)
    for (language, _), locations in groups.items():
        subject = "more than plain commands in this language" if language == "PowerShell" else "this language"
        yield CoverageGap(
            Location(posixpath.commonpath([location.path for location in locations]) or "."),
            "unsupported-language",
            f"{format_count(len(locations), f'{language} file')}, since the auditor cannot analyze {subject}",
            families=_DEPENDENT_FAMILIES,
            subject=language,
            related=tuple(locations[:_MAX_RELATED_FILES]) if len(locations) > 1 else (),
        )


EXTRACTORS: list[FileExtractor | ProjectExtractor] = [
    FileExtractor(_extract_unsupported_source, accepts_file=_is_unparsed_shipped_file),
    ProjectExtractor(_group_by_language),
]
