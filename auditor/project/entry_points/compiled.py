"""The programs of Go modules and Cargo packages."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from msgspec import structs

from auditor.model.entry_points import EntryPoint
from auditor.model.location import Location
from auditor.project.deployments import list_shipped_files
from auditor.project.entry_points.programs import Program, rank_programs
from auditor.project.modules.cargo import Target, find_workspace, list_targets
from auditor.project.modules.go import get_module_path
from auditor.project.paths import get_directory, get_relative_path
from auditor.project.project import Project, find_nearest_file, load_value
lazy from auditor.frontends.go.imports import find_main_function, is_ignored_by_build

_GO_TOOL_DIRECTORY = re.compile(r"^(?:scripts|hack|tools|build)/|(?:^|/)(?:gen|generate|codegen)/")


def find_go_programs(project: Project) -> Iterator[EntryPoint]:
    programs_by_module = defaultdict[str, list[Program]](list)
    # The package at the root of a module precedes the others.
    for file in sorted(list_shipped_files(project), key=lambda file: file.path.count("/")):
        content = project.read_content(file.path) if file.format == "go" else None
        if content is None or (offset := find_main_function(content.data)) is None:
            continue
        manifest = find_nearest_file(project, file.directory, "go.mod")
        module = re.sub(r"/v\d+$", "", get_module_path(project, manifest)).rpartition("/")[2]
        directory = get_directory(get_relative_path(file.path, get_directory(manifest)) if manifest else file.relative)
        name = directory[:-1].rpartition("/")[2] or module
        entry_point = EntryPoint(file.path, "main", "default", content.locate(offset), f"program {name}".rstrip())
        if is_ignored_by_build(content.data) or _GO_TOOL_DIRECTORY.search(directory):
            yield structs.replace(entry_point, activation="build")
        else:
            programs_by_module[module].append(Program(name, entry_point))
    for module, programs in programs_by_module.items():
        yield from (program.entry_point for program in rank_programs(programs, module))


def find_rust_programs(project: Project) -> Iterator[EntryPoint]:
    workspaces = defaultdict[str, dict[str, list[Program]]](dict)
    for file in list_shipped_files(project):
        if file.name == "Cargo.toml":
            targets = list_targets(project, file.path)
            package_name = load_value(project, file.path, "package", "name").text
            programs = [_create_program(target) for target in targets if target.kind == "bin"]
            workspaces[find_workspace(project, file.path)][package_name] = programs
            for target in targets:
                if target.kind == "build":
                    yield EntryPoint(target.path, "main", "build", Location(target.path), "build script")
        elif file.name == "main.rs" and not find_nearest_file(project, file.directory, "Cargo.toml"):
            yield _create_program(Target("bin", "", file.path)).entry_point
    for packages in workspaces.values():
        yield from (program.entry_point for program in _rank_workspace(packages))


def _create_program(target: Target) -> Program:
    label = f"program {target.name}".rstrip()
    return Program(target.name, EntryPoint(target.path, "main", "default", Location(target.path), label))


def _rank_workspace(packages: dict[str, list[Program]]) -> list[Program]:
    """Among `acme-cli`, `acme-core` and `acme-exec`, a program called `acme` is the workspace's main program."""
    programs = [program for package in packages.values() for program in package]
    prefix, count = Counter(name.partition("-")[0] for name in packages).most_common(1)[0]
    if count > 1 and any(program.name == prefix for program in programs):
        return rank_programs(programs, prefix)
    return [program for name, package in packages.items() for program in rank_programs(package, name)]
