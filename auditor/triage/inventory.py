"""Groups endpoints by host and telemetry facts by vendor."""

from collections import defaultdict

from auditor.hosts.known import find_host_list, find_provider, find_purpose
from auditor.hosts.status import get_endpoint_statuses
from auditor.model.activation import merge_reachability
from auditor.model.facts import FactStore
from auditor.model.location import Location
from auditor.model.network import (
    Endpoint,
    Telemetry,
    TelemetrySwitchedOff,
    merge_telemetry_reachability,
    resolve_telemetry,
    sort_by_evidence,
)
from auditor.model.result import Host, TelemetryVendor
from auditor.model.settings import Config

# Both are ordered from most to least severe.
_STATUSES = ("telemetry", "unexpected", "allowed", "provider", "local")
_DEFAULTS = ("on", "opt-in", "unknown", "off")
_PURPOSES = {"metadata": "cloud metadata", "tunnels": "tunnel", "sinks": "paste or webhook sink"}
MAX_MENTIONS = 10


def list_hosts(fact_store: FactStore) -> tuple[Host, ...]:
    by_host = defaultdict(list)
    for endpoint in fact_store.get_all(Endpoint):
        by_host[endpoint.host].append(endpoint)
    return tuple(_merge_endpoints(host, by_host[host], fact_store.config) for host in sorted(by_host))


def _merge_endpoints(host: str, endpoints: list[Endpoint], config: Config) -> Host:
    contacted = sort_by_evidence([endpoint for endpoint in endpoints if endpoint.use == "contacted"])
    if not contacted:
        locations = _deduplicate_lines([endpoint.location for endpoint in endpoints])
        return Host(host, "mentioned", get_endpoint_statuses(endpoints[:1], config)[0], "", locations[:MAX_MENTIONS])
    provider = find_provider(host)
    purpose = (
        next((endpoint.purpose for endpoint in contacted if endpoint.purpose), "")
        or _PURPOSES.get(find_host_list(host))
        or find_purpose(host)
    )
    return Host(
        host,
        "contacted",
        min(get_endpoint_statuses(contacted, config), key=_STATUSES.index),
        f"model provider: {provider.name}" if provider else purpose,
        _deduplicate_lines([endpoint.location for endpoint in contacted]),
        contacted[0].chain,
        merge_reachability(endpoint.reachability for endpoint in contacted),
    )


def _deduplicate_lines(locations: list[Location]) -> tuple[Location, ...]:
    """Return the first of `locations` on each line, sorted."""
    by_line = {(location.path, location.line): location for location in sorted(locations, reverse=True)}
    return tuple(reversed(by_line.values()))


def list_telemetry_vendors(fact_store: FactStore) -> tuple[TelemetryVendor, ...]:
    by_vendor = defaultdict(list)
    for indicator in resolve_telemetry(fact_store.get_all(Telemetry), fact_store.get_all(TelemetrySwitchedOff)):
        by_vendor[indicator.vendor].append(indicator)
    return tuple(_merge_indicators(vendor, by_vendor[vendor]) for vendor in sorted(by_vendor))


def _merge_indicators(vendor: str, indicators: list[Telemetry]) -> TelemetryVendor:
    ranked = sorted(indicators, key=lambda fact: (fact.evidence == "dependency", _DEFAULTS.index(fact.default)))
    switch = next((fact.switch for fact in ranked if fact.switch), "")
    locations = _deduplicate_lines([fact.location for fact in indicators])
    return TelemetryVendor(vendor, ranked[0].default, switch, locations, merge_telemetry_reachability(ranked))
