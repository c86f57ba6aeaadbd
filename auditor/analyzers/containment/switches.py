"""Environment variables that control a harness's trail, sandbox and channel allow-list."""

from collections.abc import Iterator

from auditor.analyzers.containment.facts import ContainmentViolation, SandboxSwitch
from auditor.analyzers.containment.files import find_package_directory, is_settings
from auditor.analyzers.containment.variables import find_code_assignments, find_file_assignments
from auditor.dataflow.engine import Engine
from auditor.extraction.extractor import FileContext, FileExtractor
from auditor.hosts.address import UNKNOWN_SEGMENT
from auditor.model.containment import Sandbox
from auditor.model.facts import ControlBlocker, ControlEvidence, Fact
from auditor.prefilter import Trigger
from auditor.project.assignments import Variable
from auditor.project.project import Project

# The generator was first called AgentForge.
_PREFIXES = ("HARNAGE_", "AGENTFORGE_")
SANDBOX_SWITCHES = tuple(f"{prefix}SANDBOX" for prefix in _PREFIXES)
_TRAIL_SWITCHES = tuple(f"{prefix}AUDIT" for prefix in _PREFIXES)
_CHANNELS, _USERS = "HERMES_SLACK_ALLOWED_CHANNELS", "HERMES_SLACK_ALLOWED_USERS"
_EXECUTOR, _TERMINAL = "HERMES_EXECUTOR_BACKEND", "HERMES_TERMINAL_BACKEND"
_NAMES = Trigger([*SANDBOX_SWITCHES, *_TRAIL_SWITCHES, _CHANNELS, _USERS, _EXECUTOR, _TERMINAL])

JOB_EXECUTORS = ("truefoundry-job", "tfy-job", "truefoundry")
JOB_EXECUTOR_MESSAGE = "Tools run in the executor job's own container, which holds TFY_API_KEY, and not in a sandbox."


def extract_code_switches(engine: Engine) -> Iterator[Fact]:
    for variable in find_code_assignments(engine, (*SANDBOX_SWITCHES, *_TRAIL_SWITCHES)):
        yield from _check_switch(engine.program.project, variable)


def _extract_facts(context: FileContext) -> Iterator[Fact]:
    settings = find_file_assignments(context, context.get_hits(_NAMES))
    limits_users = any(variable.name == _USERS and variable.value.strip() for variable in settings)
    for variable in settings:
        yield from _check_switch(context.project, variable)
        yield from _check_hermes_variable(variable, limits_users=limits_users)


def _check_switch(project: Project, variable: Variable) -> Iterator[Fact]:
    name, value, location = variable.name, variable.value, variable.location
    if name in _TRAIL_SWITCHES and value == "off":
        message = f"{name}=off stops the harness from writing its audit trail."
        yield ContainmentViolation(location, "containment/trail-off", message, name)
    elif name in SANDBOX_SWITCHES and (file := project.get_file(location.path)):
        yield SandboxSwitch(location, name, value == "docker", find_package_directory(project, file))
        yield Sandbox(location, "docker" if value == "docker" else "none", blocks_network=value == "docker")


def _check_hermes_variable(variable: Variable, *, limits_users: bool) -> Iterator[Fact]:
    name, value, location = variable.name, variable.value.strip(), variable.location
    if name == _CHANNELS and not value:
        yield create_channel_violation(variable, limits_users=limits_users)
    elif name == _EXECUTOR and value in JOB_EXECUTORS:
        yield ContainmentViolation(location, "containment/code-in-control-service", JOB_EXECUTOR_MESSAGE, name)
        yield Sandbox(location, "none")
    elif name == _TERMINAL and (not value or UNKNOWN_SEGMENT in value):
        yield ControlBlocker(location, "commands-sandboxed", "the terminal backend is determined at runtime")
    elif name == _TERMINAL:
        if value == "local":
            yield ContainmentViolation(
                location,
                "containment/code-in-control-service",
                "Tools run in the service itself, not in a sandbox.",
                name,
            )
        yield Sandbox(location, "none" if value == "local" else value)
        yield ControlEvidence(location, "commands-sandboxed", f"the terminal backend is {value}")


def create_channel_violation(setting: Variable, *, limits_users: bool) -> ContainmentViolation:
    users = "the listed users" if limits_users else "anyone in the workspace"
    message = f"{setting.name} lists no channel, so {users} can drive the agent from any channel that it is in."
    return ContainmentViolation(setting.location, "containment/empty-channel-allowlist", message, setting.name)


EXTRACTOR = FileExtractor(_extract_facts, is_settings, (_NAMES,))
