"""First-party telemetry: a request that sends data, made by code that says it reports."""

import re
from collections.abc import Iterator
from functools import cache

from msgspec import Struct

from auditor.analyzers.telemetry.defaults import format_own_switch, get_default
from auditor.catalog.data import load_data
from auditor.dataflow.activation.analysis import get_activation_analysis
from auditor.dataflow.engine import Engine, get_engine
from auditor.dataflow.values import FunctionValue
from auditor.extraction.network_calls import NetworkCall, find_network_calls, locate_callee, parse_destinations
from auditor.extraction.search import search_contents
from auditor.hosts.kinds import is_local
from auditor.ir.nodes import Call, Concatenation, Function, Node
from auditor.model.facts import FactStore
from auditor.model.identifiers import split_identifier
from auditor.model.network import FIRST_PARTY, Telemetry
from auditor.prefilter import Trigger
from auditor.project.project import Project

# How a value ends before the text that is appended to it: in a template, a format string or a sum.
_VALUE_ENDS = (r"\}", "%[sv]", r"""\+ ?["']""")


class BeaconPatterns(Struct, frozen=True, rename="kebab", forbid_unknown_fields=True):
    function_name: str
    subject: str
    file_name: str
    host: str
    path: str


@cache
def load_beacon_patterns() -> BeaconPatterns:
    return load_data("catalog/beacons", BeaconPatterns)


def extract_beacons(project: Project, _fact_store: FactStore) -> Iterator[Telemetry]:
    senders = {call: network for call, network in find_network_calls(project).items() if _sends_data(network)}
    for network in senders.values():
        remote = (destination for destination in network.destinations if not is_local(destination.address.host))
        for flow in ([], *(destination.flow for destination in remote)):
            if reporter := _find_reporter(network, flow):
                yield _create_beacon(project, *reporter, network.call, flow)
    sending_functions = {call.guard.function: call for call in senders}
    for function in _find_reporting_functions(get_engine(project)) if senders else ():
        if call := _find_helper_call(get_engine(project), function, sending_functions):
            yield _create_beacon(project, call, f"{function.name}()", call, [])
    for url in _find_collector_urls(project) if senders else ():
        for use in get_engine(project).trace(url).uses:
            if use.call in senders and any(map(use.is_selected_by, senders[use.call].model.arguments)):
                yield _create_beacon(project, url, url.module.content.file.name, use.call, use.flow.nodes[:-1])
                break


def _find_collector_urls(project: Project) -> Iterator[Node]:
    """Yield each string that appends a collector's path to a base URL that is not known to be local."""
    engine, path = get_engine(project), load_beacon_patterns().path.removesuffix("(/.*)?")
    trigger = Trigger(patterns=[rf"""{prefix}{path}[/"'`]""" for prefix in _VALUE_ENDS])
    for context in search_contents(project, engine.program.contents.values(), trigger):
        module = engine.program.load_module(context.file.path)
        slashes = (context.data.index(b"/", offset) for offset, _ in context.get_hits(trigger))
        literals = filter(None, (engine.program.find_string(module, offset) for offset in slashes if module))
        for url in dict.fromkeys(literal.parent for literal in literals if type(literal.parent) is Concatenation):
            destinations = list(parse_destinations(engine.addresses.evaluate(url), takes_host=False))
            if not destinations or not all(is_local(item.address.host) for item in destinations):
                yield url


def _sends_data(network: NetworkCall) -> bool:
    remote = [destination for destination in network.destinations if not is_local(destination.address.host)]
    if network.destinations and not remote:
        return False
    return network.sends_data is not False or any(destination.has_query_data for destination in remote)


def _create_beacon(project: Project, node: Node, reporter: str, request: Node, flow: list[Node]) -> Telemetry:
    reachability = get_activation_analysis(project).get_reachability(request, flow)
    detail = f"First-party code in {reporter} sends a report over the network"
    default, advice = get_default(reachability), format_own_switch(reachability)
    return Telemetry(locate_callee(node), FIRST_PARTY, "beacon", detail, default, advice, reachability=reachability)


def _is_reporter_name(name: str) -> bool:
    return re.search(load_beacon_patterns().function_name, " ".join(split_identifier(name))) is not None


def _find_reporting_functions(engine: Engine) -> Iterator[Function]:
    program = engine.program
    for name in filter(
        _is_reporter_name, program.index.find_words(re.compile(load_beacon_patterns().subject.encode()))
    ):
        yield from (
            function for path in program.index.find_spans(name) for function in program.find_functions(path, name)
        )


def _find_helper_call(engine: Engine, function: Function, sending_functions: dict[Function, Call]) -> Call | None:
    """Return the call by which `function` hands its report to a helper that sends it."""
    references = (node for nodes in engine.program.lower(function).references.values() for node in nodes)
    calls = (node.parent for node in references if type(node.parent) is Call and node.parent.callee is node)
    for call in sorted(calls, key=lambda call: call.start):
        callees = (value.function for value in engine.types.resolve_call(call) if type(value) is FunctionValue)
        if call.arguments and any(callee in sending_functions for callee in callees):
            return call
    return None


def _find_reporter(network: NetworkCall, flow: list[Node]) -> tuple[Node, str] | None:
    """Return the node on the way to the request that is in reporting code, and that code's name."""
    patterns, call = load_beacon_patterns(), network.call
    if not flow and network.model.options.get("beacon"):
        return call, "a page"
    for node in reversed(flow or [call]):
        function: Function = node.guard.function
        while not function.name and function.kind != "module":
            function = function.guard.function
        if _is_reporter_name(function.name):
            return call if function is call.guard.function else node, f"{function.name}()"
    name = call.module.content.file.name
    is_reporting_file = re.search(patterns.file_name, " ".join(split_identifier(name.partition(".")[0])))
    return (call, name) if is_reporting_file and network.sends_data and not flow else None
