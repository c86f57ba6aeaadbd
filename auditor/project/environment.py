"""The environment variables that the shipped deployment files and the user set at run time."""

from msgspec import Struct

from auditor.model.location import Location
from auditor.project.deployments import (
    Deployment,
    Variables,
    find_deployments,
    has_production_name,
    is_production_file,
    list_shipped_files,
    read_env_file,
)
from auditor.project.paths import iterate_ancestors
from auditor.project.project import Project, cache_per_project
from auditor.sources.files import SourceFile

_PROJECT_MARKERS = ("package.json", "pyproject.toml", "setup.py", "requirements.txt", "go.mod", "Cargo.toml")


class EnvironmentValue(Struct, frozen=True):
    """`value` has an UNKNOWN_SEGMENT for each part that is determined at run time, such as a Kubernetes secret."""

    value: str
    # None for a value from `--env` or `--env-file`.
    location: Location | None
    # The different values that other deployments set.
    alternatives: tuple[EnvironmentValue, ...] = ()
    # False if some deployment does not set the variable.
    is_always_set: bool = True

    @property
    def values(self) -> tuple[str, ...]:
        return self.value, *(alternative.value for alternative in self.alternatives)


@cache_per_project
def get_environment(project: Project) -> dict[str, EnvironmentValue]:
    """Return the variables by name. Precedence: image < env files < Compose, Kubernetes, systemd < the user's."""
    deployments = [deployment for deployment in find_deployments(project) if deployment.is_production]
    # Beside a deployment that starts a process, an image without a command is a base image or a sandbox.
    if any(deployment.commands for deployment in deployments):
        deployments = [deployment for deployment in deployments if deployment.commands or deployment.environment]
    environments = [_merge_variables(project, deployment) for deployment in deployments]
    environments = environments or [_read_env_files(project, directory) for directory in _list_env_directories(project)]
    result = {}
    for name in sorted({name for environment in environments for name in environment}):
        settings = [environment[name] for environment in environments if name in environment]
        locations = {setting.text: setting.location for setting in reversed(settings)}
        alternatives = (EnvironmentValue(*item) for item in sorted(locations.items()) if item[0] != settings[0].text)
        is_always_set = len(settings) == len(environments)
        result[name] = EnvironmentValue(settings[0].text, settings[0].location, tuple(alternatives), is_always_set)
    return result | {name: EnvironmentValue(value, None) for name, value in project.settings.environment.items()}


def _merge_variables(project: Project, deployment: Deployment) -> Variables:
    image_variables = deployment.stage.environment if deployment.stage else {}
    return image_variables | _read_env_files(project, deployment.directory) | deployment.environment


def _read_env_files(project: Project, directory: str) -> Variables:
    """Return the variables of the env files in `directory` and above it. A nearer file overrides the others."""
    variables: Variables = {}
    for ancestor in reversed(list(iterate_ancestors(directory))):
        for file in _list_env_files(project).get(ancestor, ()):
            variables |= read_env_file(project, file.path)
    return variables


def _list_env_directories(project: Project) -> list[str]:
    """Return the directories whose env files an application loads: the scan root and those with a manifest."""
    return [
        directory
        for directory, files in _list_env_files(project).items()
        if "/" not in files[0].relative or any(project.get_file(directory + name) for name in _PROJECT_MARKERS)
    ]


@cache_per_project
def _list_env_files(project: Project) -> dict[str, list[SourceFile]]:
    """Return the env files that apply in production, by directory and in ascending precedence."""
    files = [
        file
        for file in list_shipped_files(project)
        if file.format == "dotenv"
        and is_production_file(file)
        and (file.name in (".env", ".env.local") or has_production_name(file.name))
    ]
    files_by_directory: dict[str, list[SourceFile]] = {}
    for file in sorted(files, key=lambda file: (has_production_name(file.name), file.name.endswith(".local"))):
        files_by_directory.setdefault(file.directory, []).append(file)
    return files_by_directory
