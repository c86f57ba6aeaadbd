"""Servers that listen on every interface, and tunnels that publish one."""

import re
from collections.abc import Iterable, Iterator

from auditor.analyzers.containment.authentication import has_authentication
from auditor.analyzers.containment.facts import ContainmentViolation, ServerCommand
from auditor.catalog.models import load_models
from auditor.dataflow.arguments import select_arguments
from auditor.dataflow.engine import Engine, ModeledCall, evaluate_argument, get_engine
from auditor.dataflow.values import AbstractString, Container, External, Instance, Value, get_texts, to_string
from auditor.extraction.extractor import ProjectExtractor
from auditor.hosts.address import UNKNOWN_SEGMENT
from auditor.ir.nodes import Call, Mapping, Spread
from auditor.model.facts import ControlBlocker, ControlEvidence, Fact, FactStore
from auditor.model.location import Location
from auditor.project.project import Project

_CONTROL = "apis-private"
_WILDCARD_ADDRESSES = ("0.0.0.0", "::", "[::]", "")
_LOOPBACK_ADDRESS = re.compile(r"localhost|127(?:\.\d+){3}|\[?::1\]?")
_PORT = re.compile(r"(?<!:):[^:\]]++$")
_SOCKET_PATH = re.compile(r"[/\\]|\.sock$")


def extract_listener_facts(engine: Engine) -> Iterator[Fact]:
    for modeled in engine.find_calls("listener"):
        call, model = modeled.call, modeled.model
        if model.mode == "tunnel":
            yield create_tunnel_violation(call.location, call.callee.source)
            continue
        if "tunnel" in model.options and "true" in _evaluate_texts(engine, call, model.options["tunnel"]):
            yield create_tunnel_violation(call.location, f"{model.options['tunnel']}=True")
        if addresses := _evaluate_addresses(engine, modeled):
            yield from _check_listener(engine, call.location, addresses, _list_application_paths(engine, call))


def create_tunnel_violation(location: Location, mechanism: str) -> ContainmentViolation:
    message = f"`{mechanism}` publishes a local server on the internet, through a tunnel."
    return ContainmentViolation(location, "containment/public-tunnel", message, mechanism)


def _evaluate_texts(engine: Engine, call: Call, selector: str) -> list[str]:
    return get_texts(evaluate_argument(engine.values, call, selector))


def _evaluate_addresses(engine: Engine, modeled: ModeledCall) -> list[str]:
    """Return the addresses to which the call may bind; empty if it is not known to listen on a network."""
    call, model = modeled.call, modeled.model
    is_written = any(select_arguments(call, name) for name in model.arguments) or Mapping in map(type, call.arguments)
    if model.mode == "unverified" and not is_written:
        return []
    values = next(filter(None, (evaluate_argument(engine.values, call, name) for name in model.arguments)), ())
    if model.mode == "socket-address":
        networks = _evaluate_texts(engine, call, model.options["network"]) if "network" in model.options else []
        if not values and "default" in model.options:
            return [model.options["default"]]
        values = () if networks == ["unix"] else values
        return list(dict.fromkeys(_get_socket_host(engine, value, call) for value in values))
    # A callback or a backlog may be in the position of the address.
    addresses = get_texts(tuple(value for value in values if type(value) in (AbstractString, External)))
    if model.mode == "unverified":
        return [text for text in addresses if text in _WILDCARD_ADDRESSES[:-1] or _LOOPBACK_ADDRESS.fullmatch(text)]
    if addresses or "default" not in model.options:
        return addresses
    sockets = evaluate_argument(engine.values, call, model.options["socket"]) if "socket" in model.options else ()
    is_path = any(_SOCKET_PATH.search(text) for text in get_texts(sockets))
    if is_path or any(evaluate_argument(engine.values, call, name) for name in _list_socket_options(model.options)):
        return []
    return [UNKNOWN_SEGMENT if Spread in map(type, call.arguments) else model.options["default"]]


def _get_socket_host(engine: Engine, value: Value, call: Call) -> str:
    """Return the host of `host:port`, of a pair of a host and a port, of four octets, or of a library's constant."""
    if type(value) is External:
        model = load_models(call.module.language, "listener").find(value.path)
        return model.options.get("host", UNKNOWN_SEGMENT) if model else UNKNOWN_SEGMENT
    if type(value) is not Container:
        return _PORT.sub("", to_string(value).text)
    items = [engine.values.evaluate_item(item)[0] for item in engine.values.list_items(value)]
    if len(items) == 4:
        return ".".join(to_string(item).text for item in items)
    return _get_socket_host(engine, items[0], call) if len(items) == 2 else UNKNOWN_SEGMENT


def _list_socket_options(options: dict[str, str]) -> list[str]:
    return [name for name in options.get("socket", "").split("|") if name.isidentifier()]


def _list_application_paths(engine: Engine, call: Call) -> Iterator[str]:
    """Yield the path of `call`, and of the code that constructs the application that it serves."""
    yield call.module.path
    for node in filter(None, (call.receiver, *call.arguments[:1])):
        for value in engine.types.evaluate(node):
            if isinstance(value, External | Instance) and value.call is not None:
                yield value.call.module.path
            elif type(value) is AbstractString and (application := re.fullmatch(r"([\w.]+):\w+", value.text)):
                yield from engine.program.resolve_specifier(call.module, application[1])


def _check_listener(engine: Engine, location: Location, addresses: list[str], paths: Iterable[str]) -> Iterator[Fact]:
    known = [address for address in addresses if UNKNOWN_SEGMENT not in address]
    if known and all(map(_LOOPBACK_ADDRESS.fullmatch, known)):
        yield ControlEvidence(location, _CONTROL, f"a server on loopback{' by default' if known != addresses else ''}")
        return
    is_open = any(address in _WILDCARD_ADDRESSES for address in known)
    interface = "every interface" if is_open else "a network address" if known else "an address determined at runtime"
    if has_authentication(engine, paths):
        yield ControlEvidence(location, _CONTROL, f"a server on {interface}, with code that authenticates callers")
        return
    yield ControlEvidence(location, _CONTROL, f"a server on {interface}")
    yield ControlBlocker(location, _CONTROL, f"a server on {interface}, with no detected authentication")
    if is_open:
        message = "The server listens on every interface, and no authentication of its callers was detected."
        yield ContainmentViolation(location, "containment/open-listener", message, confidence="medium")


def _check_server_commands(project: Project, fact_store: FactStore) -> Iterator[Fact]:
    for command in fact_store.get_all(ServerCommand):
        yield from _check_listener(get_engine(project), command.location, ["0.0.0.0"], [command.application_path])


EXTRACTOR = ProjectExtractor(_check_server_commands)
