"""Evidence for the `providers-dormant` control: the activation of each hosted provider."""

from collections import defaultdict
from collections.abc import Iterator

from auditor.extraction.extractor import ProjectExtractor
from auditor.hosts.known import find_provider
from auditor.model.activation import ACTIVATIONS, UNSET
from auditor.model.facts import ControlBlocker, ControlEvidence, Fact, FactStore
from auditor.model.location import Location
from auditor.model.network import Endpoint
from auditor.model.text_formatting import format_list
from auditor.project.project import Project

_CONTROL = "providers-dormant"


def _collect_dormancy_evidence(_project: Project, fact_store: FactStore) -> Iterator[Fact]:
    if fact_store.config.profile != "sovereign":
        return
    contacted = [endpoint for endpoint in fact_store.get_all(Endpoint) if endpoint.use == "contacted"]
    by_host = defaultdict(list)
    for endpoint in contacted:
        if find_provider(endpoint.host):
            by_host[endpoint.host].append(endpoint)
    for host, call_sites in sorted(by_host.items()):
        most_active = min(call_sites, key=lambda endpoint: ACTIVATIONS.index(endpoint.reachability.activation))
        activation = most_active.reachability.activation
        switches = format_list(
            [switch.name for switch in most_active.reachability.enabled_by if switch.value != UNSET], 2
        )
        description = f"{host} ({activation}{f', on with {switches}' if switches else ''})"
        # `default` is a finding. These two are neither shown to be active nor shown to be dormant.
        if activation in ("unknown", "tool"):
            yield ControlBlocker(most_active.location, _CONTROL, description)
        yield ControlEvidence(most_active.location, _CONTROL, description)
    requests = [endpoint for endpoint in contacted if endpoint.via in ("code", "sdk")]
    if requests and not by_host:
        yield ControlEvidence(Location(requests[0].location.path), _CONTROL, "no request goes to a hosted provider")


EXTRACTORS = [ProjectExtractor(_collect_dormancy_evidence)]
