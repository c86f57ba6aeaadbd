"""The packages that a project's manifests declare."""

import re
from collections.abc import Iterator

from msgspec import Struct

from auditor.catalog.data import load_data
from auditor.model.location import Location
from auditor.parsers.content import Content
from auditor.parsers.documents import Document, read_document
from auditor.patterns import compile_re2
from auditor.project.project import Project, cache_per_project
from auditor.sources.files import SourceFile

_REQUIREMENT = re.compile(
    rb"""^(?:Requires-Dist: )?([A-Za-z][\w.-]*)(?=[ \t]*(?:[\[(<>=!~;@#\r]|$))(?:.*\bextra ?== ?["']([\w.-]+))?""", re.M
)
# An install command that names extras, or asks for all of them.
_INSTALLS_EXTRAS = r"""(?:install|sync)\b(?:.|\\\r?\n)*?(?:[\w."']\[[\w, -]+\]|--(?:all-)?extras?\b)"""
# A line of a requirements file that installs the project itself with extras.
_REQUIRES_EXTRAS = r"(?m)^(?:-e +|--editable[ =])?\./?\["


class Dependency(Struct, frozen=True):
    name: str
    location: Location
    # The extra that installs it. Empty if a plain install does.
    extra: str = ""


def is_manifest(file: SourceFile) -> bool:
    is_list = file.name in ("package.json", "pyproject.toml") or re.fullmatch(
        r"requirements[\w.-]*\.(?:txt|in)", file.name
    )
    return bool(is_list and file.role == "shipped") or file.relative.endswith(".dist-info/METADATA")


def iterate_dependencies(content: Content) -> Iterator[Dependency]:
    is_text = content.file.format == "text"
    document = Document([]) if is_text else read_document(content.data, content.file.format)
    if content.file.name == "package.json":
        for table in ("dependencies", "optionalDependencies"):
            for name, value in (declared.fields if (declared := document.root.get(table)) else {}).items():
                yield Dependency(name, content.locate(value.key_start, value.end))
        return
    if is_text:
        # In METADATA, the README follows the first blank line.
        requirements = content.data.partition(b"\n\n")[0] if content.file.name == "METADATA" else content.data
        for match in _REQUIREMENT.finditer(requirements):
            yield Dependency(_normalize(match[1].decode()), content.locate(*match.span(1)), (match[2] or b"").decode())
    for path, value in document.walk():
        if path[:3] == ("tool", "poetry", "dependencies") and len(path) == 4:
            yield Dependency(_normalize(str(path[3])), content.locate(value.key_start, value.end))
        elif path[:2] in (("project", "dependencies"), ("project", "optional-dependencies")) and (
            requirement := re.match(r"[\w.-]+", value.text)
        ):
            extra = str(path[2]) if path[1] == "optional-dependencies" and len(path) > 2 else ""
            yield Dependency(_normalize(requirement[0]), content.locate(value.start, value.end), extra)


def find_extra(project: Project, module: str) -> str:
    """Return the extra without which the Python package `module` is not installed, or an empty string."""
    extras, name = _read_extras(project), _normalize(module)
    dependents = load_data("catalog/requirements", dict[str, list[str]]).get(name, ()) if extras.get(name) else ()
    return "" if any(extras.get(dependent) == "" for dependent in dependents) else extras.get(name, "")


@cache_per_project
def _read_extras(project: Project) -> dict[str, str]:
    extras: dict[str, str] = {}
    for file in project.files.values():
        is_deployment = file.format == "dockerfile" and file.role == "shipped"
        content = project.read_content(file.path) if is_deployment or is_manifest(file) else None
        if content is None or file.name == "package.json":
            continue
        is_production = is_deployment or file.name == "requirements.txt"
        if is_production and compile_re2(_INSTALLS_EXTRAS if is_deployment else _REQUIRES_EXTRAS).search(content.data):
            return {}
        for dependency in () if is_deployment else iterate_dependencies(content):
            if not dependency.extra or dependency.name not in extras:
                extras[dependency.name] = dependency.extra
    return extras


def _normalize(distribution: str) -> str:
    return re.sub(r"[-_.]+", "-", distribution).lower()
