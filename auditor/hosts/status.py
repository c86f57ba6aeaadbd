"""Decides how the gate treats a host."""

from collections import defaultdict
from collections.abc import Sequence

from auditor.catalog.profiles import get_gateway_hosts
from auditor.hosts.allowlist import get_allow_list
from auditor.hosts.kinds import is_local
from auditor.hosts.known import find_provider, find_vendor
from auditor.model.activation import ACTIVATIONS, Activation
from auditor.model.network import Endpoint, HostStatus
from auditor.model.settings import Config


def get_host_status(host: str, port: int | None, config: Config) -> HostStatus:
    """Return the status of `host` whatever its activation. The allow-list cannot admit telemetry."""
    if is_local(host):
        return "local"
    if find_vendor(host):
        return "telemetry"
    if find_provider(host):
        return "provider"
    entries = tuple(entry for entry in config.allow_hosts if isinstance(entry, str))
    return "allowed" if get_allow_list((*entries, *get_gateway_hosts(config))).allows(host, port) else "unexpected"


def get_allowed_activations(host: str, port: int | None, config: Config) -> list[Activation]:
    """Return the activations of the conditional allow-list entries that match `host` and `port`."""
    allowed = {
        activation
        for entry in config.allow_hosts
        if not isinstance(entry, str) and get_allow_list((entry.host,)).allows(host, port)
        for activation in entry.activations
    }
    return sorted(allowed, key=ACTIVATIONS.index)


def get_endpoint_statuses(endpoints: Sequence[Endpoint], config: Config) -> list[HostStatus]:
    """Return the status of each of `endpoints`, which must include all call sites of their hosts."""
    activations: defaultdict[str, set[Activation]] = defaultdict(set)
    for endpoint in endpoints:
        activations[endpoint.host].add(endpoint.reachability.activation)
    return [
        _get_endpoint_status(endpoint, min(activations[endpoint.host], key=ACTIVATIONS.index), config)
        for endpoint in endpoints
    ]


def _get_endpoint_status(endpoint: Endpoint, host_activation: Activation, config: Config) -> HostStatus:
    """Any host that receives telemetry is a collector, and any registry may serve an image."""
    status = get_host_status(endpoint.host, endpoint.port, config)
    if endpoint.via == "collector" and status not in ("local", "provider"):
        return "telemetry"
    if status != "unexpected":
        return status
    allowed = {*config.allow_activations, *get_allowed_activations(endpoint.host, endpoint.port, config)}
    activation = endpoint.reachability.activation
    # Allowing a host's activation also allows its less active call sites, but never an `unknown` one.
    is_allowed = activation in allowed or (activation != "unknown" and host_activation in allowed)
    return "allowed" if endpoint.via == "image" or is_allowed else "unexpected"
