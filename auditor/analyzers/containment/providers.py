"""Extract the model providers that a deployment configures, for the sovereign and gateway profiles."""

from collections.abc import Iterator
from functools import cache

from auditor.analyzers.containment.facts import ModelRoute, ProviderKey
from auditor.analyzers.containment.files import create_unparsed_gap, is_settings
from auditor.analyzers.containment.variables import find_file_assignments
from auditor.catalog.network import load_providers
from auditor.catalog.profiles import get_gateway_hosts
from auditor.extraction.extractor import FileContext, FileExtractor, ProjectExtractor
from auditor.hosts.address import parse_url
from auditor.hosts.allowlist import get_allow_list
from auditor.model.facts import ControlEvidence, Fact, FactStore
from auditor.model.grants import Server
from auditor.model.location import Location
from auditor.model.network import Endpoint
from auditor.prefilter import Trigger
from auditor.project.project import Project
from auditor.sources.files import SourceFile

_BASE_URLS = {
    "OPENAI_BASE_URL": "openai",
    "OPENAI_API_BASE": "openai",
    "ANTHROPIC_BASE_URL": "anthropic",
    "ANTHROPIC_API_BASE": "anthropic",
    "GOOGLE_GEMINI_BASE_URL": "google",
    "HARNESS_TUNER_ENDPOINT": "",
}
_MCP_SERVERS = "HERMES_AGENT_MCP_SERVERS"
# With no `baseUrl`, a generated harness sends every hosted type to OpenRouter.
_STATE_TYPES = {"ollama": "http://localhost:11434"} | dict.fromkeys(
    ["openai", "openrouter", "anthropic"], "https://openrouter.ai"
)


@cache
def _get_providers_by_key() -> dict[str, str]:
    return {name: provider.id for provider in load_providers() for name in provider.key_variables}


@cache
def _get_variable_trigger() -> Trigger:
    """Return a trigger that is not part of the prefilter, so that the standard profile does not compile it."""
    return Trigger([*_get_providers_by_key(), *_BASE_URLS, _MCP_SERVERS])


def extract_model_route(location: Location, setting: str, url: str, replaces: str = "") -> Iterator[ModelRoute]:
    if address := parse_url(url):
        yield ModelRoute(location, setting, address.host, address.port, replaces)


def _extract_variables(context: FileContext) -> Iterator[Fact]:
    if context.config.profile == "standard":
        return
    for variable in find_file_assignments(context, _get_variable_trigger().search(context.data)):
        name, value, location = variable.name, variable.value, variable.location
        if name in _BASE_URLS:
            yield from extract_model_route(location, name, value, _BASE_URLS[name])
        elif name == _MCP_SERVERS:
            yield from (Server(location, "hermes", url, url, is_remote=True) for url in value.replace(",", " ").split())
        elif value.strip():
            yield ProviderKey(location, name, _get_providers_by_key()[name])


def _is_state_config(file: SourceFile) -> bool:
    return file.name == "config.json" and file.role in ("state", "shipped")


def _extract_state_config(context: FileContext) -> Iterator[Fact]:
    if context.config.profile == "standard":
        return
    root = context.document.root
    if context.document.error and context.file.role == "state":
        yield create_unparsed_gap(context)
    elif (
        (kind := root.get("type")) and kind.text in _STATE_TYPES and (root.get("model") or context.file.role == "state")
    ):
        base = root.get("baseUrl")
        source, url = (base, base.text) if base and base.text else (kind, _STATE_TYPES[kind.text])
        yield from extract_model_route(context.locate(source), "config.json", url)


def _collect_gateway_evidence(project: Project, fact_store: FactStore) -> Iterator[ControlEvidence]:
    if fact_store.config.profile != "gateway":
        return
    control = "gateways-not-bypassed"
    for route in fact_store.get_all(ModelRoute):
        if route.host.strip("*."):
            yield ControlEvidence(route.location, control, f"model traffic goes to {route.host}")
    gateway = get_allow_list(get_gateway_hosts(fact_store.config))
    for server in fact_store.get_all(Server):
        if server.is_remote and (address := parse_url(server.target)) and gateway.allows(address.host, address.port):
            yield ControlEvidence(server.location, control, f"MCP traffic goes to {address.host}")
    for endpoint in fact_store.get_all(Endpoint):
        if endpoint.use == "contacted" and gateway.allows(endpoint.host, endpoint.port):
            yield ControlEvidence(endpoint.location, control, f"a call to {endpoint.host}")


EXTRACTORS: list[FileExtractor | ProjectExtractor] = [
    FileExtractor(_extract_variables, is_settings),
    FileExtractor(_extract_state_config, _is_state_config),
    ProjectExtractor(_collect_gateway_evidence),
]
