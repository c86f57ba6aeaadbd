"""Reads `Cargo.toml`: the targets of a package and its dependencies."""

import re
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from auditor.project.paths import get_directory, iterate_ancestors, join_directory, join_path
from auditor.project.project import Project, cache_per_project, load_value


class Target(Struct, frozen=True):
    kind: Literal["lib", "bin", "build", "test"]
    name: str
    # The crate root.
    path: str


@cache_per_project
def list_targets(project: Project, manifest: str) -> list[Target]:
    """Return the declared and the auto-discovered targets whose file exists, the library first."""
    targets: dict[str, Target] = {}
    for target in _list_candidate_targets(project, manifest):
        if project.get_file(target.path):
            targets.setdefault(target.path, target)
    return list(targets.values())


def find_library(project: Project, manifest: str) -> Target | None:
    return next((target for target in list_targets(project, manifest) if target.kind == "lib"), None)


def find_workspace(project: Project, manifest: str) -> str:
    """Return the manifest with the `[workspace]` table that contains `manifest`; `manifest` if there is none."""
    paths = (f"{directory}Cargo.toml" for directory in iterate_ancestors(get_directory(manifest)))
    return next((path for path in paths if load_value(project, path, "workspace").data is not None), manifest)


@cache_per_project
def list_dependencies(project: Project, manifest: str) -> dict[str, str]:
    """Return each dependency by its name in code, with its manifest if it is a path dependency and else empty."""
    root, workspace = load_value(project, manifest), find_workspace(project, manifest)
    dependencies = {}
    for scope in (root, *load_value(project, manifest, "target").fields.values()):
        tables = filter(None, (scope.get("dependencies"), scope.get("build-dependencies")))
        for name, declaration in (item for table in tables for item in table.fields.items()):
            value, directory = declaration, get_directory(manifest)
            if value.get("workspace"):
                value = load_value(project, workspace, "workspace", "dependencies", name)
                directory = get_directory(workspace)
            path = join_directory(directory, value.get_text("path")) + "Cargo.toml" if value.get_text("path") else ""
            library = find_library(project, path) if path and not value.get("package") else None
            dependencies[library.name if library else name.replace("-", "_")] = path
    return dependencies


def _list_candidate_targets(project: Project, manifest: str) -> Iterator[Target]:
    root, directory = load_value(project, manifest), get_directory(manifest)
    name = root.get_text("package", "name")
    library_name = root.get_text("lib", "name") or name.replace("-", "_")
    yield Target("lib", library_name, join_path(directory, root.get_text("lib", "path") or "src/lib.rs"))
    for item in load_value(project, manifest, "bin").items:
        if path := item.get_text("path"):
            yield Target("bin", item.get_text("name"), join_path(directory, path))
    yield Target("bin", name, f"{directory}src/main.rs")
    yield from (Target("bin", *item) for item in _discover_crate_roots(project, f"{directory}src/bin/"))
    yield Target("build", "build", join_path(directory, root.get_text("package", "build") or "build.rs"))
    for key, subdirectory in ("test", "tests/"), ("bench", "benches/"), ("example", "examples/"):
        paths = (item.get_text("path") for item in load_value(project, manifest, key).items)
        yield from (Target("test", "", join_path(directory, path)) for path in paths if path)
        yield from (Target("test", *item) for item in _discover_crate_roots(project, directory + subdirectory))


def _discover_crate_roots(project: Project, directory: str) -> Iterator[tuple[str, str]]:
    if project.has_directory(directory):
        for path in (*project.list_directory(directory), *project.find_paths("main.rs")):
            if match := re.fullmatch(rf"{re.escape(directory)}([^/]+)(?:/main)?\.rs", path):
                yield match[1], path
