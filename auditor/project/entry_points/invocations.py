"""The command lines in package scripts, deployment files, agent configs and CI."""

import re
from collections.abc import Iterator

from auditor.model.activation import Activation
from auditor.model.entry_points import EntryPoint
from auditor.parsers.documents import Value
from auditor.project.deployments import find_deployments, list_shipped_files, read_command
from auditor.project.dockerfiles import Setting, read_stages
from auditor.project.entry_points.commands import Invocation, resolve_invocation
from auditor.project.entry_points.scripts import TOOLING_DIRECTORY
from auditor.project.project import Project, cache_per_project, load_document, load_value, locate_span
from auditor.sources.files import SourceFile

_INSTALL_SCRIPTS = ("preinstall", "install", "postinstall")
_START_SCRIPT = re.compile(r"(?:pre|post)?(?:start|serve)(?::prod(?:uction)?)?")
# The first word of a package script's name, if the script is for the package's developers.
_DEVELOPMENT_SCRIPT = re.compile(
    r"(?:pre|post)?(?:build|bundle|compile|test|e2e|smoke|bench|benchmark|eval|coverage|lint|format|fmt|check|verify"
    r"|typecheck|clean|release|publish|publishOnly|pack|package|version|prepare|deploy|generate|gen|codegen|docs?|dev"
    r"|debug|watch|example|demo|sample|storybook|playground|ci)s?(?![a-z])"
)
_MCP_SERVER_KEYS = frozenset({"mcpServers", "mcp_servers", "servers", "mcp", "context_servers"})
_HOOK_KEYS = frozenset({"hooks", "statusLine"})
_AGENT_CONFIG_KEY = re.compile(rb"""(?:mcpServers|mcp_servers|servers|mcp|hooks|statusLine)(?:"?\s*:|[.\]])""")
_COMMAND_KEY = re.compile(rb"""command["']?\s*+[:=]\s*+[^\s{]""")
_AGENT_CONFIG_NAME = re.compile(r"mcp|settings|hooks|config|plugin|extension|opencode")
# A larger file without such a name is data, such as a translation table, and is not parsed.
MAX_UNNAMED_CONFIG_SIZE = 1 << 16
_CI_FILE = re.compile(r"(?:^|/)(?:\.github/|\.circleci/|\.gitlab-ci\.|azure-pipelines\.|action\.ya?ml$)")
_CI_KEYS = ("run", "command", "script", "before_script", "after_script")
_RECIPE_FILE = re.compile(r"(?:gnu)?makefile|justfile|.*\.mk", re.IGNORECASE)
_RECIPE_LINE = re.compile(rb"^([\w.-]++)[^\n:=]*+:|^[ \t]++[@+-]*+((?:[^\\\n]++|\\\r?\n?)++)", re.MULTILINE)
_PROCESS_LINE = re.compile(rb"^([\w-]++):[ \t]*+([^\r\n]++)", re.MULTILINE)
# Parsing a command is needed only if it can name a project file.
_POSSIBLE_TARGET = re.compile(r"\.(?:py|[cm]?[jt]s|sh)\b|\./|-m |\brun\b|corn |node |:\w")


def find_runtime_invocations(project: Project) -> Iterator[EntryPoint]:
    """Yield the entry points of the commands that run on a user's machine or in a deployment."""
    for invocation in _list_runtime_invocations(project):
        yield from resolve_invocation(project, invocation)


@cache_per_project
def find_started_arguments(project: Project) -> frozenset[str]:
    """Return the words after the program in the commands that start the harness, any of which may be a subcommand."""
    invocations = (item for item in _list_runtime_invocations(project) if item.activation == "default")
    commands = (item.command.text for item in invocations if any(resolve_invocation(project, item)))
    return frozenset(word.strip("\"'") for command in commands for word in command.split()[1:])


def find_development_invocations(project: Project) -> Iterator[EntryPoint]:
    for invocation in _list_development_invocations(project):
        if _POSSIBLE_TARGET.search(invocation.command.text):
            yield from resolve_invocation(project, invocation)


def _list_runtime_invocations(project: Project) -> Iterator[Invocation]:
    for deployment in find_deployments(project):
        for command in deployment.commands if deployment.is_production else ():
            yield Invocation(command, deployment.directory, "default", "deployment command", stage=deployment.stage)
    for file in list_shipped_files(project):
        if file.name == "package.json":
            yield from (item for item in _list_package_scripts(project, file) if not item.is_development)
        elif file.name == "Procfile":
            yield from _list_processes(project, file)
        elif file.format in ("json", "yaml", "toml") and not _CI_FILE.search(file.relative):
            yield from _list_agent_commands(project, file)


def _list_development_invocations(project: Project) -> Iterator[Invocation]:
    for deployment in find_deployments(project):
        for command in () if deployment.is_production else deployment.commands:
            yield Invocation(command, deployment.directory, "build", "development container", True, deployment.stage)
    for file in list_shipped_files(project):
        if file.name == "package.json":
            yield from (item for item in _list_package_scripts(project, file) if item.is_development)
        elif file.format == "dockerfile":
            for stage in read_stages(project, file.path):
                for command in stage.build_commands:
                    yield Invocation(command, file.directory, "build", "Dockerfile RUN", True, stage)
        elif file.format == "yaml" and _CI_FILE.search(file.relative):
            yield from _list_ci_steps(project, file)
        elif _RECIPE_FILE.fullmatch(file.name):
            yield from _list_recipes(project, file)


def _list_package_scripts(project: Project, file: SourceFile) -> Iterator[Invocation]:
    for name, value in load_value(project, file.path, "scripts").fields.items():
        # `dev` runs the application from source, unless it runs a script for that.
        is_start = _START_SCRIPT.fullmatch(name) or (name == "dev" and not TOOLING_DIRECTORY.search(value.text))
        is_tooling = any(map(_DEVELOPMENT_SCRIPT.match, name.split(":"))) or bool(TOOLING_DIRECTORY.search(value.text))
        is_install = name in _INSTALL_SCRIPTS
        activation: Activation = "default" if is_start else "build" if is_tooling or is_install else "command"
        is_development = name == "dev" or (is_tooling and not is_start and not is_install)
        if command := read_command(project, file.path, value):
            yield Invocation(command, file.directory, activation, f"package script {name}", is_development)


def _list_processes(project: Project, file: SourceFile) -> Iterator[Invocation]:
    content = project.read_content(file.path)
    for match in _PROCESS_LINE.finditer(content.data) if content else ():
        name = match[1].decode()
        command = Setting(match[2].decode(errors="replace"), locate_span(project, file.path, *match.span()))
        yield Invocation(command, file.directory, "build" if name == "release" else "default", f"{name} process")


def _list_agent_commands(project: Project, file: SourceFile) -> Iterator[Invocation]:
    """Yield the MCP servers and hooks that an agent client starts."""
    is_data_file = file.size > MAX_UNNAMED_CONFIG_SIZE and not _AGENT_CONFIG_NAME.search(file.name)
    content = None if is_data_file else project.read_content(file.path)
    if not content or not _COMMAND_KEY.search(content.data) or not _AGENT_CONFIG_KEY.search(content.data):
        return
    for keys, value in load_document(project, file.path).walk():
        is_hook, is_server = not _HOOK_KEYS.isdisjoint(keys), not _MCP_SERVER_KEYS.isdisjoint(keys)
        if (is_hook or is_server) and (program := value.get("command")):
            if arguments := value.get("args"):
                program = Value([*(program.items or [program]), *arguments.items], program.start, program.end)
            if command := read_command(project, file.path, program):
                yield Invocation(command, file.directory, "default", "hook" if is_hook else "MCP server")


def _list_ci_steps(project: Project, file: SourceFile) -> Iterator[Invocation]:
    for keys, value in load_document(project, file.path).walk():
        for step in (value.items or [value]) if keys and keys[-1] in _CI_KEYS else ():
            if command := read_command(project, file.path, step):
                yield Invocation(command, file.directory, "build", "CI step", is_development=True)


def _list_recipes(project: Project, file: SourceFile) -> Iterator[Invocation]:
    """A target that starts the application, such as `make run`, is not a build step."""
    content, target = project.read_content(file.path), ""
    for match in _RECIPE_LINE.finditer(content.data) if content else ():
        if match[1]:
            target = match[1].decode()
            continue
        text = re.sub(r"\$\((\w+)\)", r"${\1}", match[2].decode(errors="replace"))
        command = Setting(text, locate_span(project, file.path, *match.span(2)))
        activation: Activation = "default" if target in ("run", "start", "serve") else "build"
        yield Invocation(command, file.directory, activation, f"make {target}", is_development=True)
