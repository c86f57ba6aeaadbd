"""The telemetry that the use of a vendor's SDK or of a framework causes."""

from collections.abc import Iterator

from msgspec import structs

from auditor.analyzers.telemetry.defaults import format_own_switch, get_default
from auditor.catalog.advice import format_switch_advice
from auditor.catalog.network import Vendor
from auditor.extraction.library_requests import LibraryRequest, find_library_requests
from auditor.extraction.library_switches import RequestSwitches
from auditor.extraction.network_calls import create_traced_endpoint, locate_callee
from auditor.hosts.kinds import is_local
from auditor.model.activation import merge_reachability
from auditor.model.facts import Fact, FactStore
from auditor.model.network import Telemetry
from auditor.project.project import Project

# The vendor whose exporters send to the local machine unless they are given an endpoint.
OPENTELEMETRY = "opentelemetry"


def extract_sdk_telemetry(project: Project, _fact_store: FactStore) -> Iterator[Fact]:
    for request in find_library_requests(project):
        if isinstance(request.library, Vendor):
            yield from _describe_request(project, request, request.library)


def _describe_request(project: Project, request: LibraryRequest, vendor: Vendor) -> Iterator[Fact]:
    switches, purpose = RequestSwitches(project, request), f"{vendor.kind}: {vendor.name}"
    hosts = vendor.default_hosts if request.uses_default_hosts else ()
    is_disabled = all(map(switches.is_disabled, hosts or [""]))
    hosts = tuple(host for host in hosts if not switches.is_disabled(host))
    reachability = merge_reachability(map(switches.get_reachability, hosts or [""]))
    endpoints = [create_traced_endpoint(project, item, request.node, purpose=purpose) for item in request.destinations]
    for endpoint in endpoints:
        own = endpoint.reachability
        merged = own
        if own.activation == "default":
            switches_off = tuple(dict.fromkeys((*own.disabled_by, *reachability.disabled_by)))
            merged = structs.replace(
                reachability, disabled_by=switches_off if reachability.activation == "default" else ()
            )
        yield structs.replace(
            endpoint, via="collector", reachability=merged, use="mentioned" if is_disabled else endpoint.use
        )
    remote_hosts = [endpoint.host for endpoint in endpoints if not is_local(endpoint.host)]
    names = tuple(switch.name for switch in switches.list_switches(next(iter(hosts), "")))
    default = "off" if is_disabled else get_default(reachability, vendor.default)
    advice = format_own_switch(reachability, names) or format_switch_advice(
        vendor, request.node.module.language, has_address=bool(remote_hosts)
    )
    fact = Telemetry(locate_callee(request.node), vendor.id, "sdk", "", default, advice, hosts, names, reachability)
    if vendor.kind == "framework":
        default = "unknown" if vendor.default == "unknown" and not is_disabled else default
        yield structs.replace(
            fact, evidence="framework", detail=f"{vendor.name} reports to its makers", default=default
        )
    elif not (remote_hosts or (vendor.default_hosts and request.uses_default_hosts)) and (
        endpoints or vendor.id == OPENTELEMETRY
    ):
        detail = f"{vendor.name} is set up, and no remote endpoint is written in the source"
        yield structs.replace(fact, evidence="local", detail=detail, default="unknown")
    else:
        action = f"sends to {remote_hosts[0]}" if remote_hosts else "is used"
        yield structs.replace(fact, detail=f"The {vendor.name} SDK ({vendor.kind}) {action}")
