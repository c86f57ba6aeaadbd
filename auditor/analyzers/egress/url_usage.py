"""Decides from a string's uses whether it is contacted, only mentioned, or handed to unknown code."""

from collections.abc import Iterator

from msgspec import Struct

from auditor.analyzers.egress.keys import (
    is_address_key,
    is_browser_command,
    is_endpoint_key,
    is_mention_key,
    is_output_name,
    load_keys,
)
from auditor.catalog.models import UNRESOLVED, load_models
from auditor.catalog.network import Router
from auditor.dataflow.activation.analysis import get_activation_analysis
from auditor.dataflow.builders import list_chained_calls
from auditor.dataflow.data_usage import DataUse
from auditor.dataflow.engine import ModeledCall, get_engine
from auditor.dataflow.forward import ANY_KEY
from auditor.dataflow.values import Step
from auditor.extraction.library_requests import LibraryRequest, find_library_requests
from auditor.extraction.network_calls import find_network_calls
from auditor.extraction.process_calls import MAX_COMMAND_VARIANTS, evaluate_process_call, list_variants
from auditor.ir.nodes import (
    Assign,
    Call,
    Concatenation,
    Constant,
    Entry,
    Mapping,
    Member,
    Name,
    Node,
    Operation,
    Pattern,
    Return,
    Sequence,
    Store,
)
from auditor.model.activation import Reachability, merge_reachability
from auditor.model.identifiers import split_identifier
from auditor.project.project import Project, cache_per_project

MAX_ESCAPES_FOR_ACTIVATION = 3


class UrlUsage(Struct, frozen=True):
    # The uses as the destination of a network call or the base URL of an SDK.
    sinks: list[DataUse]
    # The uses as an argument of a program that is started.
    commands: list[DataUse]
    # Where it leaves the analyzed code, or where the step budget ended the analysis.
    escapes: list[DataUse]
    is_complete: bool


def trace_usage(project: Project, node: Node, *, follows_prose: bool = False) -> UrlUsage:
    """Classify the uses of `node`. A use that displays, compares or uploads the value is dropped."""
    engine, network_calls = get_engine(project), find_network_calls(project)
    traced = engine.trace(node) if follows_prose else engine.trace(node, _is_not_prose)
    usage = UrlUsage([], [], [DataUse(flow) for flow in traced.unfinished], not traced.unfinished)
    if not traced.uses and engine.program.is_in_syntax_error(node.module, node.start):
        usage.escapes.append(DataUse(Step(node)))
    for use in traced.uses:
        if _is_resource_load(use):
            usage.sinks.append(use)
        elif use.call is None:
            usage.escapes.append(use)
        elif (network := network_calls.get(use.call)) is not None:
            if any(map(use.is_selected_by, network.model.arguments)):
                usage.sinks.extend([use] if network.sends_packets else [])
            elif use.slot.startswith("prox") or use.slot in ("*", "#"):
                usage.escapes.append(use)
        elif _is_base_url(use, _list_base_url_options(project, use.call)):
            usage.sinks.append(use)
        elif _opens_browser(project, use, use.call):
            continue
        elif load_models(use.call.module.language, "process").find(use.path):
            usage.commands.append(use)
        elif not _is_displayed(use, use.call):
            usage.escapes.append(use)
    return usage


def _is_resource_load(use: DataUse) -> bool:
    """Return whether `use` matches a row of `rules/models/resource.toml`."""
    node = use.flow.node
    table = load_models(node.module.language, "resource")
    if type(node) is Store and use.fields == (node.key,):
        return table.find(f"property.{node.key}") is not None
    model = table.find(use.path) if use.call else None
    if use.call is None or model is None or not any(map(use.is_selected_by, model.arguments)):
        return False
    name = use.call.arguments[0]
    return model.mode != "attribute" or (type(name) is Constant and table.find(f"property.{name.value}") is not None)


def _is_base_url(use: DataUse, options: list[str]) -> bool:
    """An option also counts in a nested object, and in keywords that were copied by a loop over their items."""
    if any(map(use.is_selected_by, options)) or (use.fields and use.fields[-1] in options):
        return True
    return (
        bool(options)
        and use.slot == ANY_KEY
        and not use.fields
        and any(name in options for name in list_names(use.flow.nodes))
    )


@cache_per_project
def _index_requests(project: Project) -> dict[Node, list[LibraryRequest]]:
    requests: dict[Node, list[LibraryRequest]] = {}
    for request in find_library_requests(project):
        for node in dict.fromkeys((request.node, *(call for call, _ in request.base_url_calls))):
            requests.setdefault(node, []).append(request)
    return requests


@cache_per_project
def _index_process_calls(project: Project) -> dict[Call, ModeledCall]:
    """Map each process call, and each builder call that is chained to it, to the process call."""
    engine = get_engine(project)
    return {
        call: modeled
        for modeled in engine.find_calls("process")
        for call in (modeled.call, *list_chained_calls(engine.program, modeled.call))
    }


def _opens_browser(project: Project, use: DataUse, call: Call) -> bool:
    """Return whether every argument vector of `call` with the value only opens its last argument in a browser."""
    is_process_api = load_models(call.module.language, "process").find(use.path.partition("()")[0]) is not None
    if not is_process_api or (modeled := _index_process_calls(project).get(call)) is None:
        return False
    vectors = evaluate_process_call(get_engine(project), modeled).vectors
    # A shared helper has one vector for each of its callers.
    nodes = set(use.flow.nodes)
    vectors = [vector for vector in vectors if any(word.node in nodes for word in vector)] or vectors
    variants = [variant for vector in vectors for variant in list_variants(vector[:-1])]
    # At `MAX_COMMAND_VARIANTS`, the list may be truncated.
    return 0 < len(variants) < MAX_COMMAND_VARIANTS and all(
        is_browser_command(tuple(word.text for word in variant)) for variant in variants
    )


def _list_base_url_options(project: Project, call: Call) -> list[str]:
    requests = _index_requests(project).get(call, ())
    selectors = [name for request in requests for other, name in request.base_url_calls if other is call]
    return selectors or [name for request in requests for name in request.library.base_url]


def get_configured_hosts(project: Project, call: Call) -> set[str]:
    """Return the hosts that the analysis of SDKs reports for the base URL of `call`."""
    requests = (
        request for request in _index_requests(project).get(call, ()) if not isinstance(request.library, Router)
    )
    return {destination.address.host for request in requests for destination in request.destinations}


def _is_not_prose(part: Node, whole: Node) -> bool:
    """Return whether `whole` can still be an address. With words or terminal codes around `part`, it is displayed."""
    pieces = whole.parts if type(whole) is Concatenation else [whole.receiver] if type(whole) is Call else []
    pieces = whole.operands[:1] if type(whole) is Operation else pieces
    text = "".join(str(piece.value) for piece in pieces if piece is not part and type(piece) is Constant)
    # Lines that are joined may form a script.
    lines = (item.source.lstrip("(\n f\"'`") for item in part.items) if type(part) is Sequence else ()
    is_script = any(line.startswith(load_keys().loading_markers) for line in lines)
    is_markup_or_command = is_script or any(marker in text for marker in load_keys().loading_markers)
    return is_markup_or_command or not any(character in text for character in " \n\x1b")


def _is_displayed(use: DataUse, call: Call) -> bool:
    model = load_models(call.module.language, "display").find(use.path)
    if model is not None and (not model.arguments or any(map(use.is_selected_by, model.arguments))):
        return True
    return type(call.parent) is Operation and call.parent.operator == "raise"


def is_cleared_by_names(escape: DataUse, *, is_api: bool) -> bool:
    """The last resort for a value that leaves the analyzed code: whether the names on its way say it is for readers."""
    call = escape.call
    name = call.name if call is not None and escape.path.startswith(UNRESOLVED) else ""
    # `log` shows its argument, but `log_event` may post to an API.
    if is_output_name(name) and (not is_api or load_keys().output_words.issuperset(split_identifier(name))):
        return True
    nodes = escape.flow.nodes
    # Once the value is joined with a path, the names that it had before no longer describe it.
    nodes = nodes[
        max((index for index, node in enumerate(nodes) if _appends_path(node, nodes[index - 1])), default=0) :
    ]
    return any(is_mention_key(name, is_api=is_api) for name in list_names(nodes)) or (
        not is_api and any(type(node) is Entry and _describes_link(node) for node in nodes)
    )


def _appends_path(node: Node, previous: Node) -> bool:
    last = node.parts[-1] if type(node) is Concatenation and type(previous) is not Constant else None
    return type(last) is Constant and str(last.value).startswith("/") and last is not previous


def is_inert(escape: DataUse) -> bool:
    """Return whether the value is returned in serialized JSON, or is a pattern's replacement or a parser's base."""
    nodes = escape.flow.nodes
    first_entry = next((index for index, node in enumerate(nodes) if type(node) is Entry), len(nodes))
    if any(type(node) is Call and node.name in load_keys().serializers for node in nodes[first_entry:]):
        # A library that receives the record may request the URL in it.
        return escape.call is None
    record = nodes[first_entry].parent if first_entry < len(nodes) else None
    if type(record) is Mapping and [type(getattr(entry, "value", None)) for entry in record.entries][:-1] == [Pattern]:
        return True
    call = nodes[0].parent
    if type(call) is not Call or call.name != "URL" or escape.call is not None:
        return False
    return call.arguments[1:] == nodes[:1] and type(call.arguments[0]) is Name


def is_sent_by_names(escape: DataUse) -> bool:
    """Return whether the names on the way to `escape` say that the value is an endpoint."""
    words = split_identifier(escape.call.name) if escape.call else ()
    is_transfer = not load_keys().transfer_words.isdisjoint(words)
    return is_transfer or any(map(is_endpoint_key, list_names(escape.flow.nodes)))


def list_names(flow: list[Node]) -> Iterator[str]:
    """Yield the variables, keys and functions that hold the value along `flow`."""
    for node in flow:
        if type(node) is Assign:
            yield node.variable.name
        elif (type(node) is Entry or type(node) is Store) and isinstance(node.key, str):
            yield node.key
        elif type(node) is Return:
            yield node.guard.function.name
        elif type(node) is Call and node.name == "set" and type(node.arguments[0]) is Constant:
            yield str(node.arguments[0].value)
        elif (
            type(node) is Call and node.name in load_keys().adding_methods and isinstance(node.receiver, Name | Member)
        ):
            yield node.receiver.name if type(node.receiver) is Member else node.receiver.source


def _describes_link(entry: Entry) -> bool:
    outer, catalog = entry.parent, load_keys()
    siblings = outer.entries if type(outer) is Mapping else outer.arguments if type(outer) is Call else []
    keys = {sibling.key for sibling in siblings if type(sibling) is Entry} if entry.key == "url" else set()
    return not keys.isdisjoint(catalog.prose_fields) and keys.isdisjoint(catalog.request_fields)


def get_escape_reachability(project: Project, escapes: list[DataUse], *, is_provider: bool = False) -> Reachability:
    """Return the activation of an assumed request. It is `default` only if a library gets it as an address."""
    analysis, results = get_activation_analysis(project), []
    for escape in escapes[:MAX_ESCAPES_FOR_ACTIVATION]:
        nodes = escape.flow.nodes
        result = analysis.get_reachability(nodes[-1], nodes, is_provider=is_provider)
        is_address = escape.call is not None and not escape.path.startswith(UNRESOLVED) and (
            is_address_key(escape.fields[-1] if escape.fields else escape.slot)
        )  # fmt: skip
        results.append(Reachability() if result.activation == "default" and not is_address else result)
    return merge_reachability(results)
