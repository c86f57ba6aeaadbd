"""The hosts that the use of an SDK implies."""

from collections.abc import Iterator

from auditor.catalog.network import Sdk
from auditor.extraction.library_requests import find_library_requests
from auditor.extraction.library_switches import RequestSwitches
from auditor.extraction.network_calls import create_traced_endpoint, locate_callee
from auditor.model.network import Endpoint
from auditor.project.project import Project


def extract_sdk_endpoints(project: Project) -> Iterator[Endpoint]:
    for request in find_library_requests(project):
        if not isinstance(sdk := request.library, Sdk):
            continue
        purpose, switches = f"{sdk.purpose}: {sdk.name}", RequestSwitches(project, request)
        for destination in request.destinations:
            yield create_traced_endpoint(project, destination, request.node, purpose=purpose)
        location = locate_callee(request.node)
        for host in sdk.hosts if request.uses_default_hosts else ():
            if switches.is_disabled(host):
                yield Endpoint(location, host, "mentioned", "sdk", purpose=purpose)
            else:
                reachability = switches.get_reachability(host)
                yield Endpoint(location, host, "contacted", "sdk", purpose=purpose, reachability=reachability)
