"""TrueFoundry manifests, and the agent config that tfy-hermes-agent compiles into them."""

from collections.abc import Iterator

from auditor.analyzers.containment.facts import ContainmentViolation
from auditor.analyzers.containment.files import create_unparsed_gap, is_manifest
from auditor.analyzers.containment.providers import extract_model_route
from auditor.analyzers.containment.switches import JOB_EXECUTOR_MESSAGE, JOB_EXECUTORS, create_channel_violation
from auditor.extraction.extractor import FileContext, FileExtractor
from auditor.model.containment import Sandbox
from auditor.model.facts import ControlEvidence, Fact
from auditor.model.grants import Server
from auditor.parsers.documents import Value
from auditor.prefilter import Trigger
from auditor.project.assignments import Variable

# A manifest has no fixed name, and its workspace can be specified on the command line.
_KEYWORDS = Trigger(["workspace_fqn", "image_uri", "build_spec", "app_protocol", "ports:", '"ports"'], once=True)
_SERVICES = ("service", "async-service")
_OPEN_PATHS = ("/", "/*", "/**", "*")


def _extract_facts(context: FileContext) -> Iterator[Fact]:
    keywords = {keyword for _, keyword in context.get_hits(_KEYWORDS)}
    if not keywords:
        return
    if context.document.error and "workspace_fqn" in keywords and b"{{" not in context.data:
        yield create_unparsed_gap(context)
    for root in context.document.roots:
        if _is_agent_config(root):
            yield from _check_agent(context, root)
        for _, value in root.walk():
            if value.get_text("type") in _SERVICES and value.get("name"):
                yield from _check_service(context, value)


def _is_agent_config(root: Value) -> bool:
    """`gateway_url` is optional when `OPENAI_BASE_URL` is set; `model` and `secrets` are always required."""
    keys = root.fields.keys()
    return "workspace_fqn" in keys and "type" not in keys and ("gateway_url" in keys or {"model", "secrets"} <= keys)


def _check_service(context: FileContext, service: Value) -> Iterator[Fact]:
    name = service.get_text("name")
    yield ControlEvidence(context.locate(service.fields["name"]), "apis-private", f"the ports of {name}")
    for port in _get_items(service.get("ports")):
        expose, number = port.get("expose"), port.get("port")
        if not port.fields or (expose and expose.data in (False, "false")):
            continue
        subject = f"{name}:{number.data if number else 80}"
        if not port.get_text("auth", "type"):
            cause = "no `auth` block"
        elif any(path.text in _OPEN_PATHS for path in _get_items(port.get("auth", "bypass_auth_paths"))):
            cause = "an `auth` block that every path bypasses"
        else:
            continue
        exposure = "is exposed" if expose else "is exposed, as it is when `expose` is omitted,"
        message = (
            f"Port {subject} {exposure} with {cause}. The application may check callers itself; the manifest does not."
        )
        yield ContainmentViolation(
            context.locate(number or port), "containment/exposed-port", message, subject, confidence="medium"
        )


def _check_agent(context: FileContext, agent: Value) -> Iterator[Fact]:
    name = agent.get("name") or agent
    if gateway := agent.get("gateway_url"):
        yield from extract_model_route(context.locate(gateway), "gateway_url", gateway.text)
    for server in _get_items(agent.get("mcp_servers")):
        if server.text:
            yield Server(context.locate(server), "hermes", server.text, server.text, is_remote=True)
    channels = agent.get("slack", "allowed_channels")
    if not (channels and channels.data):
        setting = Variable("slack.allowed_channels", "", context.locate(channels or name))
        yield create_channel_violation(setting, limits_users=bool(_get_items(agent.get("slack", "allowed_users"))))
    executor = agent.get("executor", "backend") or agent.get("executor")
    location = context.locate(executor or name)
    is_job = executor is None or executor.data is None or executor.text.strip().lower() in JOB_EXECUTORS
    if is_job:
        yield ContainmentViolation(location, "containment/code-in-control-service", JOB_EXECUTOR_MESSAGE, "executor")
    yield Sandbox(location, "none" if is_job else "daytona")


def _get_items(value: Value | None) -> list[Value]:
    return value.items if value else []


EXTRACTOR = FileExtractor(_extract_facts, is_manifest, (_KEYWORDS,))
