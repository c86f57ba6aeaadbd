"""Corrects the roles that paths suggest: a file that an entry point or shipped code reaches is shipped."""

import re
from collections.abc import Iterable

from msgspec import structs

from auditor.parsers.magic import HEAD_SIZE
from auditor.patterns import compile_re2
from auditor.project.entry_points import find_shipped_entry_points
from auditor.project.import_graph import get_imported_paths
from auditor.project.launches import list_launched_paths
from auditor.project.modules import RESOLVERS, javascript, rust
from auditor.project.paths import get_parent_directory, iterate_ancestors
from auditor.project.project import Project
from auditor.sources.classify import apply_shebang, detect_role
from auditor.sources.files import Role, SourceFile

_PLAYGROUND = re.compile(r"(?:^|/)(?P<name>playgrounds?/|scripts/(?:playgrounds?/|(?:[^/]*[._-])?playground\.))")
_MANIFESTS = ("package.json", "pyproject.toml", "go.mod", "Cargo.toml")
MAX_SEARCHED_NAMES = 2000


def assign_roles(project: Project) -> None:
    """Update `project.files` with the final roles, and add the repository's files that shipped code imports."""
    skill_directories = {path.removesuffix("SKILL.md") for path in project.find_paths("SKILL.md")}
    for path, file in project.files.items():
        if file.format == "text" and "." not in file.name and file.role != "state":
            project.files[path] = _apply_interpreter(file)
    for path, file in project.files.items():
        if (role := _correct_role(project, file, skill_directories)) != file.role:
            project.files[path] = structs.replace(file, role=role)
    for entry_point in find_shipped_entry_points(project):
        _promote_file(project, entry_point.path)
    pending = _list_possible_importers(project)
    for path in pending:
        files = filter(None, map(project.get_file, _list_loaded_paths(project, path)))
        pending += [file.path for file in files if _is_module(file) and _promote_file(project, file.path)]


def _list_loaded_paths(project: Project, path: str) -> Iterable[str]:
    """Rust compiles a crate as a whole, so its `use` declarations need not be read."""
    file = project.files[path]
    if file.format == "rust":
        return rust.list_compiled_paths(project, file)
    return [*get_imported_paths(project, path), *list_launched_paths(project, path)]


def _list_possible_importers(project: Project) -> list[str]:
    """Return the shipped files that can import a file which is not shipped or not audited."""
    files = [file for file in project.files.values() if file.role == "shipped" and not file.package]
    if project.external_files or not project.settings.prefilter:
        return [file.path for file in files]
    targets = [file for file in project.files.values() if file.role in ("test", "docs") and _is_module(file)]
    resolvers = {RESOLVERS.get(file.format, javascript) for file in targets}
    files = [file for file in files if RESOLVERS.get(file.format) in resolvers]
    # Python has no aliases: an importer contains the name of the module, or is inside its package.
    stems = (file.path.removesuffix(".py").removesuffix("/__init__") for file in targets if file.format == "python")
    names = {stem.rpartition("/")[2] for stem in stems}
    if not 0 < len(names) <= MAX_SEARCHED_NAMES or "__init__" in names or not all(map(str.isascii, names)):
        return [file.path for file in files]
    pattern = compile_re2("|".join(map(re.escape, sorted(names))))
    return [
        file.path
        for file in files
        if file.format != "python"
        or pattern.search(file.path.encode())
        or ((content := project.read_content(file.path)) and pattern.search(content.data))
    ]


def _apply_interpreter(file: SourceFile) -> SourceFile:
    try:
        with file.open() as stream:
            return apply_shebang(file, stream.read(HEAD_SIZE))
    except OSError:
        return file


def _correct_role(project: Project, file: SourceFile, skill_directories: set[str]) -> Role:
    if file.role == "shipped":
        is_test = _is_playground(project, file) or (file.format == "rust" and rust.is_test_module(project, file))
        return "test" if is_test else "shipped"
    if file.role in ("test", "docs") and "skills/" in file.relative:
        # The name of a skill, such as `run-tests`, says nothing about its files.
        directory = next((path for path in iterate_ancestors(file.directory) if path in skill_directories), "")
        inner_path = file.path.removeprefix(directory)
        if directory and "skills/" in (skill_path := file.relative.removesuffix(inner_path)):
            return detect_role(f"{get_parent_directory(skill_path)}skill/{inner_path}", file.format)
    return file.role


def _is_playground(project: Project, file: SourceFile) -> bool:
    """A playground is at the root of a package. Deeper, or as a Python package, it is a feature of that name."""
    if "playground" not in file.relative or not (match := _PLAYGROUND.search(file.relative)):
        return False
    directory = file.path.removesuffix(file.relative[match.start("name") :])
    is_at_root = match.start("name") == 0 or any(project.get_file(directory + name) for name in _MANIFESTS)
    return is_at_root and not any(project.get_file(f"{directory}{name}__init__.py") for name in ("", match["name"]))


def _is_module(file: SourceFile) -> bool:
    """An imported image or Markdown page is data, and keeps its role."""
    return file.format in RESOLVERS or file.format == "json"


def _promote_file(project: Project, path: str) -> bool:
    """Make the file at `path` shipped and audited. Return whether it was not both before."""
    file = project.get_file(path)
    if file is None or (path in project.files and file.role not in ("test", "docs")):
        return False
    project.files[path] = structs.replace(file, role="shipped") if file.role in ("test", "docs") else file
    return True
