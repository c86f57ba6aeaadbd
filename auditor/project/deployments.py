"""The processes that shipped deployment files start: Dockerfiles, Compose, Kubernetes and systemd."""

import re
import shlex
from collections.abc import Iterator

from msgspec import Struct, structs

from auditor.hosts.address import UNKNOWN_SEGMENT
from auditor.parsers.documents import Value, read_document
from auditor.parsers.interpolation import expand_variables
from auditor.project.assignments import MAX_VALUE_LENGTH, read_scalar
from auditor.project.dockerfiles import Setting, Stage, read_stages, split_words
from auditor.project.paths import get_directory, join_directory, join_path
from auditor.project.project import (
    Project,
    cache_per_project,
    find_nearest_file,
    load_content,
    load_document,
    load_value,
    locate_span,
)
from auditor.sources.files import SourceFile

# Development, test and template variants of deployment and env files, by a word in the path.
_NON_PRODUCTION = re.compile(
    r"(?:^|[/._-])(?:dev|development|devcontainer|debug|tests?|testing|ci|e2e)(?:[/._-]|$)|(?:^|/)\.github/"
    r"|[._-](?:example|sample|template|tmpl|tpl|dist|bak|orig)(?:\.[^/]*)?$"
)
_PRODUCTION = re.compile(r"(?:^|[._-])prod(?:uction)?(?:[._-]|$)")
_COMPOSE_FILE = re.compile(rb"^services:", re.MULTILINE)
_KUBERNETES_FILE = re.compile(
    rb"^kind:[ \t]*[\"']?(?:Deployment|StatefulSet|DaemonSet|Pod|Job|CronJob|Service|ConfigMap)", re.M
)
_UNIT_DIRECTIVE = re.compile(rb"^[ \t]*(Exec\w+|Environment|EnvironmentFile)[ \t]*=((?:[^\\\n]|\\\r?\n?)*+)", re.M)
_VARIABLE_REFERENCE = re.compile(r"\$(\w+)|\$\{(\w+)(?::?[-?][^{}]*)?\}")

type Variables = dict[str, Setting]


class Deployment(Struct, frozen=True):
    """One process. Its command's paths are relative to `directory`, or are mapped by `stage`."""

    directory: str
    commands: tuple[Setting, ...] = ()
    # The variables that override those of the image and of the application's env files.
    environment: Variables = {}
    stage: Stage | None = None
    dockerfile: str = ""
    is_production: bool = True


@cache_per_project
def find_deployments(project: Project) -> list[Deployment]:
    files = list_shipped_files(project)
    deployments = [*_find_services(project), *_find_containers(project)]
    deployments += [_read_unit(project, file) for file in files if file.name.endswith(".service")]
    # A Dockerfile that a production service builds is deployed through that service.
    built = {deployment.dockerfile for deployment in deployments if deployment.is_production}
    for file in files:
        if file.format == "dockerfile" and file.path not in built:
            stage = read_stages(project, file.path)[-1]
            commands = _join_command(stage.entrypoint, stage.command)
            deployments.append(Deployment(file.directory, commands, {}, stage, file.path, is_production_file(file)))
    return deployments


def list_shipped_files(project: Project) -> list[SourceFile]:
    """Return the project's own shipped files, sorted by path."""
    return [file for _, file in sorted(project.files.items()) if file.role == "shipped" and not file.package]


def is_production_file(file: SourceFile) -> bool:
    return not _NON_PRODUCTION.search(file.relative.lower())


def has_production_name(name: str) -> bool:
    return _PRODUCTION.search(name.lower()) is not None


def read_env_file(project: Project, path: str) -> Variables:
    """Return the variables of the env file at `path`, whatever its name."""
    if not (content := project.read_content(path)):
        return {}
    return {
        name: Setting(expand_variables(value.text), content.locate(value.key_start, value.end))
        for name, value in read_document(content.data, "dotenv").root.fields.items()
    }


def read_command(project: Project, path: str, value: Value | None) -> Setting | None:
    """Return the command line of a string or an argument list."""
    if value is None or not (value.text or value.items):
        return None
    text = value.text or shlex.join(str(item.data) for item in value.items if not item.fields and not item.items)
    return Setting(text, locate_span(project, path, value.start, value.end))


def _join_command(program: Setting | None, arguments: Setting | None) -> tuple[Setting, ...]:
    """An entrypoint script usually ends with `exec "$@"`, so `arguments` is also a command by itself."""
    if program and arguments:
        return Setting(f"{program.text} {arguments.text}", program.location), arguments
    return tuple(filter(None, (program, arguments)))


def _list_yaml_files(project: Project, pattern: re.Pattern[bytes]) -> Iterator[SourceFile]:
    for file in list_shipped_files(project):
        if file.format == "yaml" and (content := project.read_content(file.path)) and pattern.search(content.data):
            yield file


def _find_services(project: Project) -> Iterator[Deployment]:
    files = list(_list_yaml_files(project, _COMPOSE_FILE))
    stacks = [_list_compose_stack(project, file) for file in files]
    overridden = {stack[0] for stack, file in zip(stacks, files, strict=True) if stack[1:] and is_production_file(file)}
    for file, stack in zip(files, stacks, strict=True):
        if file.path in overridden:
            continue
        names = dict.fromkeys(name for path in stack for name in load_value(project, path, "services").fields)
        services = [[(path, load_value(project, path, "services", name)) for path in stack] for name in names]
        # Beside a service that is built from source, a service with another image is a dependency such as a database.
        built = [layers for layers in services if _find_setting(layers, "build")]
        images = {_find_text(layers, "image") for layers in built} - {""}
        for layers in services:
            if not built or layers in built or _find_text(layers, "image") in images:
                yield structs.replace(_read_service(project, layers), is_production=is_production_file(file))


def _list_compose_stack(project: Project, file: SourceFile) -> list[str]:
    """Return the Compose files that are merged when `file` is deployed, base first."""
    prefix, *_, suffix = file.name.split(".") if "." in file.name else ("", "")
    bases = (f"{file.directory}{prefix}.{ending}" for ending in (suffix, "yaml", "yml"))
    base = next((path for path in bases if project.get_file(path)), file.path)
    is_overlay = has_production_name(file.name) or ".override." in file.name
    return [base, file.path] if is_overlay and base != file.path else [file.path]


def _find_setting(layers: list[tuple[str, Value]], *keys: str) -> tuple[str, Value] | None:
    return next(((path, value) for path, service in reversed(layers) if (value := service.get(*keys))), None)


def _find_text(layers: list[tuple[str, Value]], *keys: str) -> str:
    return setting[1].text if (setting := _find_setting(layers, *keys)) else ""


def _read_service(project: Project, layers: list[tuple[str, Value]]) -> Deployment:
    directory = get_directory(layers[0][0])
    context = join_directory(directory, _find_text(layers, "build") or _find_text(layers, "build", "context"))
    dockerfile = join_path(context, _find_text(layers, "build", "dockerfile") or "Dockerfile")
    stages = read_stages(project, dockerfile) if _find_setting(layers, "build") else [Stage()]
    target = _find_text(layers, "build", "target").lower()
    stage = next((stage for stage in stages if target and stage.name == target), stages[-1])
    entrypoint, command = (
        read_command(project, *setting) if (setting := _find_setting(layers, key)) else None
        for key in ("entrypoint", "command")
    )
    commands = _join_command(entrypoint or stage.entrypoint, command or (None if entrypoint else stage.command))
    environment: Variables = {}
    for _, service in layers:
        env_files = service.get("env_file") or Value(None, 0, 0)
        for item in env_files.items or [env_files]:
            environment |= read_env_file(project, join_path(directory, item.text or item.get_text("path")))
    for path, service in layers:
        environment |= _read_service_environment(project, path, service.get("environment") or Value(None, 0, 0))
    return Deployment(context, commands, environment, stage, dockerfile if _find_setting(layers, "build") else "")


def _read_service_environment(project: Project, path: str, environment: Value) -> Variables:
    """Compose substitutes variables from the `.env` beside its file. A name without a value is passed through."""
    substitutions = read_env_file(project, f"{get_directory(path)}.env")

    def get_replacement(match: re.Match[str]) -> str:
        variable = substitutions.get(match[1] or match[2])
        return variable.text if variable else match[0]

    entries = [(name, _read_scalar(project, path, value), value) for name, value in environment.fields.items()]
    entries += [(*item.text.partition("=")[::2], item) for item in environment.items if "=" in item.text]
    variables = {}
    for name, source_text, value in entries:
        text = expand_variables(_VARIABLE_REFERENCE.sub(get_replacement, source_text))
        if value.data is not None:
            # Compose replaces a variable that is not set with an empty string.
            location = locate_span(project, path, value.start, value.end)
            variables[name] = Setting("" if text == UNKNOWN_SEGMENT else text, location)
    return variables


def _read_scalar(project: Project, path: str, value: Value) -> str:
    content = load_content(project, path)
    return read_scalar(content, value) if content else ""


def _find_containers(project: Project) -> Iterator[Deployment]:
    files = list(_list_yaml_files(project, _KUBERNETES_FILE))
    resources = [(file, root) for file in files for root in load_document(project, file.path).roots]
    config_maps = {
        root.get_text("metadata", "name"): {
            name: _create_setting(project, file.path, value) for name, value in data.fields.items()
        }
        for file, root in resources
        if root.get_text("kind") == "ConfigMap" and is_production_file(file) and (data := root.get("data"))
    }
    for file, root in resources:
        for container in (value for keys, value in root.walk() if keys[-2:-1] == ("containers",)):
            program, arguments = (read_command(project, file.path, container.get(key)) for key in ("command", "args"))
            environment = _read_container_environment(project, file.path, container, config_maps)
            # The image is taken to be the project's own.
            dockerfile = find_nearest_file(project, file.directory, "Dockerfile")
            stage = read_stages(project, dockerfile)[-1]
            commands = _join_command(program or stage.entrypoint, arguments or (None if program else stage.command))
            yield Deployment(file.directory, commands, environment, stage, dockerfile, is_production_file(file))


def _read_container_environment(
    project: Project, path: str, container: Value, config_maps: dict[str, Variables]
) -> Variables:
    variables: Variables = {}
    for source in sources.items if (sources := container.get("envFrom")) else ():
        config_map = config_maps.get(source.get_text("configMapRef", "name"), {})
        variables |= {source.get_text("prefix") + name: setting for name, setting in config_map.items()}
    for item in entries.items if (entries := container.get("env")) else ():
        reference = "valueFrom", "configMapKeyRef"
        setting = config_maps.get(item.get_text(*reference, "name"), {}).get(item.get_text(*reference, "key"))
        if value := item.get("value"):
            setting = _create_setting(project, path, value)
        unresolved = UNKNOWN_SEGMENT if item.get("valueFrom") else ""
        variables[item.get_text("name")] = setting or Setting(
            unresolved, locate_span(project, path, item.start, item.end)
        )
    return variables


def _create_setting(project: Project, path: str, value: Value) -> Setting:
    text = re.sub(r"\{\{.*\}\}|\$\(\w+\)", UNKNOWN_SEGMENT, _read_scalar(project, path, value)[:MAX_VALUE_LENGTH])
    return Setting(text, locate_span(project, path, value.start, value.end))


def _read_unit(project: Project, file: SourceFile) -> Deployment:
    """In a systemd unit, `EnvironmentFile` overrides `Environment`."""
    content, commands, variables, file_variables = (
        project.read_content(file.path),
        [],
        dict[str, Setting](),
        dict[str, Setting](),
    )
    for match in _UNIT_DIRECTIVE.finditer(content.data) if content else ():
        text = re.sub(r"\\\r?\n", " ", match[2].decode(errors="replace")).strip()
        location = locate_span(project, file.path, match.start(1), match.end())
        if match[1] == b"Environment":
            assignments = (word.partition("=") for word in split_words(text))
            variables |= {name: Setting(value, location) for name, equals, value in assignments if equals}
        elif match[1] == b"EnvironmentFile":
            path = find_nearest_file(project, file.directory, text.rpartition("/")[2])
            file_variables |= read_env_file(project, path)
        else:
            commands.append(Setting(text.lstrip("-@:+!"), location))
    environment = variables | file_variables
    return Deployment(
        file.directory, tuple(commands), environment, is_production=bool(commands) and is_production_file(file)
    )
