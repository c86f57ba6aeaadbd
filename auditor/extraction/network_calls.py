"""The calls that open a network connection, each with the destinations that evaluation finds for it."""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct, structs

from auditor.catalog.models import Model
from auditor.dataflow.activation.analysis import get_activation_analysis
from auditor.dataflow.arguments import select_arguments
from auditor.dataflow.engine import Engine, evaluate_argument, get_engine
from auditor.dataflow.values import AbstractString, External, Values, get_texts, get_truth
from auditor.extraction.urls import create_endpoint, is_plausible, parse_address, parse_network_url
from auditor.hosts.address import UNKNOWN_SEGMENT, Address
from auditor.hosts.kinds import is_local
from auditor.hosts.known import find_provider, find_vendor
from auditor.ir.nodes import Call, Member, Name, Node
from auditor.model.activation import UNSET, Reachability, Switch
from auditor.model.location import Location
from auditor.model.network import Endpoint
from auditor.project.project import Project, cache_per_project

MAX_CHAIN_LENGTH = 12
# WHATWG parsers take any run of slashes and backslashes after the scheme, even none.
_LOOSE_SCHEME = re.compile(r"^(?:((?:https?|wss?):)[/\\]*|//)", re.I)
# The name resolver of a gRPC target.
_RESOLVER_PREFIX = re.compile(r"^(?:dns|passthrough):(?://[^/]*/)?")
_READING_METHODS = ("GET", "HEAD", "OPTIONS")


class Destination(Struct, frozen=True):
    address: Address
    # From the literal that holds the end of the host to the argument.
    flow: list[Node]
    # Whether the URL has a query with a value that is determined at runtime.
    has_query_data: bool = False


class NetworkCall(Struct, frozen=True):
    call: Call
    model: Model
    destinations: list[Destination]
    # Whether the call has a destination argument of which no host is known.
    is_dynamic: bool
    # Whether the request has a body. None if the method is unknown.
    sends_data: bool | None
    # False for a datagram socket that only selects a route.
    sends_packets: bool = True


@cache_per_project
def find_network_calls(project: Project) -> dict[Call, NetworkCall]:
    engine, calls = get_engine(project), {}
    for modeled in engine.find_calls("network"):
        call, model = modeled.call, modeled.model
        if model.options.get("outer-call") and type(call.parent) is Call:
            call = call.parent
        # `@app.post("/path")` declares a route.
        if call.parent is None or call not in getattr(call.parent, "decorators", ()):
            calls[call] = _describe_call(engine, call, model)
    return calls


def _describe_call(engine: Engine, call: Call, model: Model) -> NetworkCall:
    values = [value for selector in model.arguments for value in evaluate_argument(engine.addresses, call, selector)]
    destinations = list(parse_destinations(tuple(values), takes_host=model.mode in ("host", "datagram")))
    # A literal path goes to the client's base URL, which is reported where it is set.
    is_open = any(text.startswith(UNKNOWN_SEGMENT) or "://" in text for text in get_texts(tuple(values)))
    is_dynamic = is_open and not destinations and model.mode != "unverified"
    sends_packets = model.mode != "datagram" or not _is_silent_datagram_socket(engine, call)
    return NetworkCall(call, model, destinations, is_dynamic, _has_body(engine, call, model), sends_packets)


def _has_body(engine: Engine, call: Call, model: Model) -> bool | None:
    selector = model.options.get("method", "GET")
    if model.mode in ("host", "datagram") and "method" not in model.options:
        return None
    methods = [selector] if selector.isupper() else get_texts(evaluate_argument(engine.addresses, call, selector))
    if "body" in model.options and select_arguments(call, model.options["body"]):
        return True
    if UNKNOWN_SEGMENT in methods or (
        not methods and not engine.addresses.find_options(call)[1] and len(call.arguments) > 1
    ):
        return None
    return any(method.upper() not in _READING_METHODS for method in methods)


def _is_silent_datagram_socket(engine: Engine, call: Call) -> bool:
    receiver = call.receiver
    if type(receiver) is not Name or receiver.variable is None:
        return False
    constructions = [value.call for value in engine.types.evaluate(receiver) if type(value) is External and value.call]
    arguments = (argument for construction in constructions for argument in select_arguments(construction, "1|type"))
    kinds = [getattr(value, "path", "") for argument in arguments for value in engine.types.evaluate(argument)]
    uses = [reference.parent for reference in engine.program.find_references(receiver.variable)]
    is_silent = all(type(use) is Member and not use.name.startswith("send") for use in uses)
    return is_silent and bool(kinds) and all(kind.endswith("SOCK_DGRAM") for kind in kinds)


def parse_destinations(values: Values, *, takes_host: bool) -> Iterator[Destination]:
    """Yield the address of each string in `values` whose host is known. `takes_host` accepts a bare host name."""
    for value in values:
        if type(value) is not AbstractString:
            continue
        text = _LOOSE_SCHEME.sub(lambda scheme: f"{scheme[1] or 'https:'}//", value.text.lstrip())
        address = parse_address(_RESOLVER_PREFIX.sub("", text)) if takes_host else parse_network_url(text)
        if address is None:
            continue
        # The end of the host names its owner, so that is the piece to point at.
        suffix = address.host.rpartition("*")[2]
        index = max(value.text.lower().find(suffix) + len(suffix) - 1, 0)
        flow = value.get_fragment(index).flow or value.fragments[0].flow
        if flow is not None and is_plausible(address, flow.nodes[0].source):
            yield Destination(address, flow.nodes, UNKNOWN_SEGMENT in text.partition("?")[2])


def create_traced_endpoint(
    project: Project, destination: Destination, call: Node, *, purpose: str = "", sends_data: bool | None = None
) -> Endpoint:
    """Return the endpoint of a flow from a literal to `call`, with its chain and its activation."""
    location = locate_url(destination.flow[0])
    chain = build_chain(location, destination.flow[1:], call)
    if _is_placeholder(project, destination, call):
        return create_endpoint(destination.address, location, "code", contacted=False)
    endpoint = create_endpoint(destination.address, location, "code", contacted=True, purpose=purpose, chain=chain)
    if endpoint.use != "contacted":
        return endpoint
    is_provider = find_provider(destination.address.host) is not None
    reachability = get_activation_analysis(project).get_reachability(call, destination.flow, is_provider=is_provider)
    reachability = apply_framework_switches(project, reachability, destination.address.host, call)
    return structs.replace(endpoint, reachability=reachability, sends_data=destination.has_query_data or sends_data)


def _is_placeholder(project: Project, destination: Destination, call: Node) -> bool:
    """Return whether the host is a single label, in a file whose client has its own dialer."""
    host, literal = destination.address.host, destination.flow[0]
    if "." in host or ":" in host or is_local(host) or f"{host}:" in literal.source:
        return False
    return any(
        dialer.call.module in (literal.module, call.module)
        and all(select_arguments(dialer.call, selector) for selector in dialer.model.arguments)
        for dialer in get_engine(project).find_calls("dialer")
    )


def apply_framework_switches(project: Project, reachability: Reachability, host: str, call: Node) -> Reachability:
    """Apply a framework's catalog switches to its own collector, if a sibling package reads them for this code."""
    vendor, language = find_vendor(host), call.module.language
    modules = vendor.modules.get(language, ()) if vendor and vendor.kind == "framework" else ()  # type: ignore[call-overload]
    if (
        reachability.activation != "default"
        or vendor is None
        or not any(f"/{module}/" in f"/{call.module.path}" for module in modules)
    ):
        return reachability
    guards = get_activation_analysis(project).guards
    switches = [switch for switch in vendor.switches if switch.kind == "env" and switch.is_available_in(language)]
    for switch in switches if not reachability.disabled_by else ():
        values = guards.read_environment(switch.name, call)
        if get_truth(values) and all(map(switch.is_set_by, get_texts(values))):
            return Reachability("opt-in", reachability.call_path, (Switch("env", switch.name, UNSET),))
    disabled_by = tuple(Switch("env", switch.name, next(iter(switch.values), "1")) for switch in switches)
    return structs.replace(reachability, disabled_by=reachability.disabled_by or disabled_by)


def locate_url(literal: Node) -> Location:
    """Return the location of the URL in `literal`, or of the whole literal if it holds only a part."""
    content = literal.module.content
    url = re.search(rb"""[a-z]+://[^\s"'`]*""", content.data[literal.start : min(literal.end, literal.start + 2000)])
    return content.locate(literal.start + url.start(), literal.start + url.end()) if url else literal.location


def locate_callee(node: Node) -> Location:
    """Return the location of the name that a call invokes, or of the first line of any other node."""
    content, target = node.module.content, node.callee if type(node) is Call else node
    if type(target) is Member and b"\n" in content.data[target.start : target.end]:
        return content.locate(target.end - len(target.name.encode()), target.end)
    return content.locate(target.start, min(target.end, content.get_line_span(target.start, 200)[1]))


def build_chain(origin: Location, flow: Sequence[Node], call: Node) -> tuple[Location, ...]:
    name = call.name if type(call) is Call else ""
    sink = locate_callee(call).with_label(f"reaches {name}() here" if name else "is used here")
    by_line: dict[tuple[str, int], Location] = {}
    for node in [node for node in flow if type(node) in (Name, Member)][-MAX_CHAIN_LENGTH:]:
        location = locate_callee(node).with_label("passed on here")
        by_line.setdefault((location.path, location.line), location)
    ends = (origin.path, origin.line), (sink.path, sink.line)
    return origin.with_label("written here"), *(step for line, step in by_line.items() if line not in ends), sink
