"""Select the files that configure a deployment."""

from auditor.extraction.extractor import FileContext
from auditor.model.facts import CoverageGap
from auditor.parsers.command_files import detect_dialect
from auditor.parsers.documents import Value
from auditor.project.project import Project
from auditor.sources.files import SourceFile

_SETTINGS_FORMATS = frozenset({"shell", "dockerfile", "json", "yaml", "toml", "dotenv"})
_MANIFEST_FORMATS = ("yaml", "json")


def is_settings(file: SourceFile) -> bool:
    """Return whether `file` is a script, env file or manifest. JSON in state is excluded: it contains transcripts."""
    if file.role == "state":
        return file.format in ("yaml", "dotenv")
    is_script = file.format == "text" and (
        "." not in file.name or file.name.endswith(".fish") or detect_dialect(file) != ""
    )
    return file.role == "shipped" and (file.format in _SETTINGS_FORMATS or is_script)


def is_manifest(file: SourceFile) -> bool:
    return file.format in _MANIFEST_FORMATS and is_settings(file)


def create_unparsed_gap(context: FileContext) -> CoverageGap:
    return CoverageGap(context.content.locate(context.document.error_offset), "unparsed", context.document.error)


def is_true(value: Value | None) -> bool:
    return value is not None and value.data is True


def find_package_directory(project: Project, file: SourceFile) -> str:
    """Return the nearest ancestor directory of `file` that has a package manifest, or the empty string."""
    directory = file.directory
    while directory and not any(project.get_file(directory + name) for name in ("package.json", "pyproject.toml")):
        directory = directory[: directory.rfind("/", 0, -1) + 1]
    return directory
