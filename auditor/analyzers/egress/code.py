"""Runs the analyses of code that find hosts."""

from collections.abc import Iterator

from auditor.analyzers.egress.code_commands import extract_code_commands
from auditor.analyzers.egress.code_urls import extract_written_endpoints
from auditor.analyzers.egress.routers import extract_routed_endpoints
from auditor.analyzers.egress.sdks import extract_sdk_endpoints
from auditor.analyzers.egress.tls import extract_code_settings
from auditor.extraction.network_calls import create_traced_endpoint, find_network_calls, locate_callee
from auditor.model.facts import Fact, FactStore
from auditor.model.network import DynamicCall
from auditor.project.project import Project


def extract_code_facts(project: Project, _fact_store: FactStore) -> Iterator[Fact]:
    yield from dict.fromkeys(_iterate_facts(project))


def _iterate_facts(project: Project) -> Iterator[Fact]:
    for network in find_network_calls(project).values():
        for destination in network.destinations if network.sends_packets else ():
            yield create_traced_endpoint(project, destination, network.call, sends_data=network.sends_data)
        if network.is_dynamic:
            yield DynamicCall(locate_callee(network.call), " ".join(network.call.callee.source.split())[-80:])
    command_endpoints = list(extract_code_commands(project))
    yield from command_endpoints
    yield from extract_written_endpoints(project, {endpoint.host for endpoint in command_endpoints})
    yield from extract_sdk_endpoints(project)
    yield from extract_routed_endpoints(project)
    yield from extract_code_settings(project)
