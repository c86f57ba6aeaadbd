"""Orders and groups hosts by activation, status and registrable domain."""

from collections.abc import Iterable
from itertools import groupby

from auditor.hosts.suffixes import get_registrable_domain
from auditor.model.activation import ACTIVATIONS, Activation
from auditor.model.network import HostStatus, Use
from auditor.model.result import Host, Result, TelemetryVendor

# From most to least severe.
HOST_STATUSES: tuple[HostStatus, ...] = ("telemetry", "unexpected", "allowed", "provider", "local")
ACTIVATION_TITLES: dict[Activation, str] = {
    "default": "By default",
    "unknown": "Activation unknown",
    "tool": "On a tool call",
    "opt-in": "After opt-in",
    "command": "On a command",
    "build": "At build time",
}


def filter_hosts(result: Result, use: Use) -> list[Host]:
    return [host for host in result.hosts if host.use == use]


def sort_hosts(hosts: Iterable[Host]) -> list[Host]:
    """Sort contacted hosts before mentioned ones, then by activation, status, registrable domain and name."""
    return sorted(
        hosts,
        key=lambda host: (
            host.use != "contacted",
            ACTIVATIONS.index(host.reachability.activation),
            HOST_STATUSES.index(host.status),
            get_registrable_domain(host.host),
            host.host,
        ),
    )


def group_by_activation(hosts: Iterable[Host]) -> dict[Activation, list[Host]]:
    groups = groupby(sort_hosts(hosts), key=lambda host: host.reachability.activation)
    return {activation: list(members) for activation, members in groups}


def sort_vendors(vendors: Iterable[TelemetryVendor]) -> list[TelemetryVendor]:
    return sorted(vendors, key=lambda vendor: ACTIVATIONS.index(vendor.reachability.activation))


def is_expected(host: Host, result: Result) -> bool:
    """Return whether the profile expects traffic to `host`. Only `standard` expects any to a hosted provider."""
    if host.status == "provider":
        return result.settings.config.profile == "standard"
    return host.status in ("allowed", "local")
