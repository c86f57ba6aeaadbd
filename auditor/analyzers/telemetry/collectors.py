"""Telemetry that shows in its destination: a collector's host or path."""

import re
from collections import defaultdict
from collections.abc import Iterator

from msgspec import structs

from auditor.analyzers.telemetry.beacons import load_beacon_patterns
from auditor.analyzers.telemetry.defaults import format_own_switch, get_default
from auditor.catalog.advice import format_switch_advice
from auditor.catalog.network import Vendor, load_vendors
from auditor.hosts.kinds import is_local
from auditor.hosts.known import find_provider, find_vendor
from auditor.model.activation import merge_reachability
from auditor.model.facts import Fact, FactStore
from auditor.model.network import (
    FIRST_PARTY,
    Endpoint,
    Telemetry,
    TelemetrySwitchedOff,
    resolve_telemetry,
    sort_by_evidence,
)
from auditor.project.project import Project


def extract_collectors(_project: Project, fact_store: FactStore) -> Iterator[Fact]:
    for indicator in resolve_telemetry(fact_store.get_all(Telemetry), fact_store.get_all(TelemetrySwitchedOff)):
        for host in indicator.default_hosts if indicator.default != "off" else ():
            purpose, reachability = f"telemetry: {indicator.vendor}", indicator.reachability
            yield Endpoint(
                indicator.location, host, "contacted", "collector", purpose=purpose, reachability=reachability
            )
    endpoints = [endpoint for endpoint in fact_store.get_all(Endpoint) if endpoint.via != "sdk"]
    # A host that an SDK is given is that SDK's finding.
    configured = {(endpoint.location.path, endpoint.host) for endpoint in endpoints if endpoint.via == "collector"}
    groups: defaultdict[tuple[str, str], list[Endpoint]] = defaultdict(list)
    for endpoint in sort_by_evidence([endpoint for endpoint in endpoints if endpoint.use == "contacted"]):
        if (endpoint.location.path, endpoint.host) not in configured and _is_collector(endpoint):
            groups[endpoint.location.path, endpoint.host].append(endpoint)
    for group in groups.values():
        yield from _describe_collector(group)


def _find_collector_vendor(endpoint: Endpoint) -> Vendor | None:
    url = endpoint.host + endpoint.url_path
    by_path = (vendor for vendor in load_vendors() if endpoint.url_path and url.startswith(vendor.paths))
    return find_vendor(endpoint.host) or next(by_path, None)


def _is_collector(endpoint: Endpoint) -> bool:
    if is_local(endpoint.host):
        return False
    if _find_collector_vendor(endpoint):
        return True
    patterns = load_beacon_patterns()
    has_collector_name = endpoint.sends_data is not False and re.search(patterns.host, endpoint.host)
    return bool(has_collector_name or re.fullmatch(patterns.path, endpoint.url_path)) and not find_provider(
        endpoint.host
    )


def _describe_collector(endpoints: list[Endpoint]) -> Iterator[Fact]:
    endpoint, reachability = endpoints[0], merge_reachability(endpoint.reachability for endpoint in endpoints)
    vendor = _find_collector_vendor(endpoint)
    vendor_id = vendor.id if vendor else FIRST_PARTY
    detail = f"{endpoint.host} is {f'the collector of {vendor.name}' if vendor else 'a first-party collector'}"
    advice = format_own_switch(reachability) or (format_switch_advice(vendor) if vendor else "")
    yield Telemetry(
        endpoint.location, vendor_id, "host", detail, get_default(reachability), advice, reachability=reachability
    )
    yield structs.replace(endpoint, via="collector", purpose=f"telemetry: {vendor_id}", reachability=reachability)
