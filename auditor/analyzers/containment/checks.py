"""Containment checks: sandboxing, exposure, and the destinations of model traffic in each profile."""

from collections import defaultdict
from collections.abc import Iterator

from auditor.analyzers.containment.facts import ContainmentViolation, ModelRoute, ProviderKey, SandboxSwitch, ShellTool
from auditor.catalog.profiles import get_gateway_hosts
from auditor.extraction.extractor import Check
from auditor.hosts.address import parse_url
from auditor.hosts.allowlist import get_allow_list
from auditor.hosts.kinds import is_local
from auditor.hosts.known import find_provider
from auditor.hosts.status import get_host_status
from auditor.model.activation import merge_reachability
from auditor.model.containment import CompiledBlob
from auditor.model.facts import FactStore
from auditor.model.findings import Finding
from auditor.model.grants import Server
from auditor.model.network import Endpoint


def check_violations(fact_store: FactStore) -> Iterator[Finding]:
    # One command can evaluate to several variants that violate the same rule.
    distinct = {
        (violation.rule, violation.location, violation.subject): violation
        for violation in reversed(fact_store.get_all(ContainmentViolation))
    }
    for fact in reversed(distinct.values()):
        yield Finding(fact.rule, fact.location, fact.message, fact.subject, fact.confidence, fact.related)


def check_compiled_blobs(fact_store: FactStore) -> Iterator[Finding]:
    for blob in fact_store.get_all(CompiledBlob):
        yield Finding("containment/compiled-blob", blob.location, f"Compiled code, {blob.size:,} bytes, was not read.")


def check_shell_tools(fact_store: FactStore) -> Iterator[Finding]:
    for tool in fact_store.get_all(ShellTool):
        settings = [
            switch
            for switch in fact_store.get_all(SandboxSwitch)
            if switch.variable == tool.switch and tool.location.path.startswith(switch.scope)
        ]
        disabling_locations = tuple(
            switch.location.with_label("not `docker`") for switch in settings if not switch.is_on
        )
        if settings and not disabling_locations:
            continue
        cause = f"{tool.switch} is {'set to another value than' if disabling_locations else 'nowhere set to'} `docker`"
        message = f"A tool runs its input as a command on the host{f': {cause}' if tool.switch else ''}."
        yield Finding("containment/unsandboxed-shell", tool.location, message, tool.switch, related=disabling_locations)


def check_hosted_providers(fact_store: FactStore) -> Iterator[Finding]:
    """Yield one finding per file and hosted provider that is configured or contacted by default."""
    if fact_store.config.profile != "sovereign":
        return
    routes = fact_store.get_all(ModelRoute)
    # A local server that implements a provider's API uses its key variable too.
    replaced = {(route.location.path, route.replaces) for route in routes}
    indicators = [
        (key.location, key.provider, f"{key.variable} is set")
        for key in fact_store.get_all(ProviderKey)
        if (key.location.path, key.provider) not in replaced
    ]
    configured_hosts = [(route.location, route.host) for route in routes]
    configured_hosts += [
        (endpoint.location, endpoint.host)
        for endpoint in _get_contacted_endpoints(fact_store)
        if endpoint.via == "config"
    ]
    indicators += [
        (location, known_provider.id, f"it points to {host}")
        for location, host in configured_hosts
        if (known_provider := find_provider(host))
    ]
    # A model server that is neither local nor allowed is hosted, even if it is not in the catalog.
    unknown = [route for route in routes if get_host_status(route.host, route.port, fact_store.config) == "unexpected"]
    indicators += [
        (route.location, route.host, f"{route.setting} points to it") for route in unknown if route.host.strip("*.")
    ]
    first_by_file = {
        (location.path, provider): (location, indicator)
        for location, provider, indicator in sorted(indicators, reverse=True)
    }
    default_requests = defaultdict(list)
    for endpoint in _get_contacted_endpoints(fact_store):
        if endpoint.reachability.activation == "default" and (known_provider := find_provider(endpoint.host)):
            default_requests[endpoint.location.path, known_provider.id].append(endpoint)
    for path, provider in dict.fromkeys([*first_by_file, *default_requests]):
        requests = default_requests[path, provider]
        if (path, provider) in first_by_file:
            location, indicator = first_by_file[path, provider]
            message = f"This file configures the hosted provider `{provider}`: {indicator}."
        else:
            location = requests[0].location
            message = f"The hosted provider `{provider}` is contacted by default, at {requests[0].host}."
        reachability = merge_reachability(request.reachability for request in requests) if requests else None
        yield Finding("containment/hosted-provider", location, message, provider, reachability=reachability)


def check_model_traffic(fact_store: FactStore) -> Iterator[Finding]:
    """Yield one finding per host and file for model traffic that bypasses the gateway."""
    if not get_gateway_hosts(fact_store.config):
        return
    routes = fact_store.get_all(ModelRoute)
    redirected = {route.replaces for route in routes if not _is_gateway_bypassed(fact_store, route.host, route.port)}
    targets = [(route.location, route.host, route.port) for route in routes]
    for endpoint in _get_contacted_endpoints(fact_store):
        provider = find_provider(endpoint.host)
        # An SDK falls back to its provider only when its base URL variable is not set.
        if provider and not (endpoint.via == "sdk" and provider.id in redirected):
            targets.append((endpoint.location, endpoint.host, endpoint.port))
    first_by_file = {
        (location.path, host): location
        for location, host, port in reversed(targets)
        if _is_gateway_bypassed(fact_store, host, port)
    }
    for (_, host), location in first_by_file.items():
        yield Finding(
            "containment/direct-provider", location, f"Model traffic goes to {host}, not to the gateway.", host
        )


def check_mcp_traffic(fact_store: FactStore) -> Iterator[Finding]:
    for server in fact_store.get_all(Server) if get_gateway_hosts(fact_store.config) else ():
        address = parse_url(server.target) if server.is_remote else None
        if address and _is_gateway_bypassed(fact_store, address.host, address.port):
            message = f"MCP traffic goes to {address.host}, not to the gateway."
            yield Finding("containment/direct-mcp-server", server.location, message, address.host)


def _get_contacted_endpoints(fact_store: FactStore) -> list[Endpoint]:
    return [endpoint for endpoint in fact_store.get_all(Endpoint) if endpoint.use == "contacted"]


def _is_gateway_bypassed(fact_store: FactStore, host: str, port: int | None) -> bool:
    is_unknown = not host.strip("*.")
    return not (is_unknown or is_local(host) or get_allow_list(get_gateway_hosts(fact_store.config)).allows(host, port))


CHECKS: list[Check] = [
    check_violations,
    check_compiled_blobs,
    check_shell_tools,
    check_hosted_providers,
    check_model_traffic,
    check_mcp_traffic,
]
