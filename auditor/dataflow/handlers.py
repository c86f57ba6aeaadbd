"""Recognizes the functions that a framework calls: HTTP routes, model tools and CLI commands."""

import re
from collections.abc import Iterable, Iterator
from typing import Literal

from msgspec import Struct

from auditor.catalog.models import UNRESOLVED, Model, ModelTable, load_models
from auditor.dataflow.arguments import select_arguments
from auditor.dataflow.call_graph import CallGraph, Uses
from auditor.dataflow.values import External, Step, get_texts
from auditor.hosts.address import UNKNOWN_SEGMENT
from auditor.ir.nodes import Assign, Call, Class, Entry, Function, Mapping, Member, Name, Node

type HandlerKind = Literal["route", "tool", "command"]


class Registration(Struct, frozen=True):
    # The decorator, the registering call, the object literal or the class.
    node: Node
    model: Model


def find_registration(
    call_graph: CallGraph, function: Function, kind: HandlerKind | Literal["dependency"], *, searches_uses: bool = True
) -> Registration | None:
    """Return how `function` is registered as a handler of `kind`, by the rows of `rules/models/<kind>.toml`.

    Without `searches_uses`, only a registration at the definition is found.
    """
    if function.kind in ("property", "module"):
        return None
    table = load_models(function.module.language, kind)
    for decorator in function.decorators:
        if model := _find_model(call_graph, table, decorator, "decorator"):
            return Registration(decorator, model)
    owner = function.owner
    if type(owner) is Class and (registration := _find_class_registration(call_graph, table, function, owner)):
        return registration
    uses = call_graph.find_uses(function) if searches_uses else Uses()
    for step in _iterate_steps(call_graph, (Step(function), *uses.escapes, *(site.flow for site in uses.calls))):
        node = step.node
        if type(node) is Entry and (registration := _find_object_registration(table, node)):
            return registration
        if type(node) is Call and (model := _find_model(call_graph, table, node, "argument")):
            return Registration(node, model)
        if type(node) is Assign and (model := _find_export_model(call_graph, table, node, step)):
            return Registration(node, model)
    return None


def _iterate_steps(call_graph: CallGraph, flows: Iterable[Step]) -> Iterator[Step]:
    """Yield the steps of each of `flows` from its origin on, and then its wrappers. A shared step is yielded once."""
    visited: set[Step] = set()
    for flow in flows:
        steps: list[Step] = []
        step: Step | None = flow
        while step is not None and step not in visited:
            steps.append(step)
            step = step.previous
        visited.update(steps)
        yield from reversed(steps)
        step = flow
        for wrapper in _iterate_wrappers(call_graph, flow.node):
            yield (step := Step(wrapper, step))


def _iterate_wrappers(call_graph: CallGraph, node: Node) -> Iterator[Node]:
    """Yield the literals and the library calls around `node`, such as `wrap` and `get` in `app.get(wrap(node))`."""
    for parent in node.iterate_ancestors():
        if type(parent) is Call:
            if parent.callee is node or not any(
                type(callee) is External for callee in call_graph.context.types.resolve_call(parent)
            ):
                return
        elif type(parent) not in (Entry, Mapping, Assign):
            return
        yield (node := parent)


def _find_export_model(call_graph: CallGraph, table: ModelTable, export: Assign, flow: Step) -> Model | None:
    for name in call_graph.context.exports.get_export_names(export.variable):
        keys = "".join(f".{node.key}" for node in reversed(flow.nodes) if type(node) is Entry)
        model = table.find(f"export.{name}{keys}")
        if model and model.mode == "export" and re.search(model.options.get("file", ""), export.module.path):
            return model
    return None


def _find_model(call_graph: CallGraph, table: ModelTable, node: Node, form: str) -> Model | None:
    for model in map(table.find, _list_paths(call_graph, node)):
        is_candidate = model and form in model.mode.split() and has_required_path(call_graph, node, model)
        if model and is_candidate and _has_required_event(call_graph, node, model):
            return model
    return None


def _has_required_event(call_graph: CallGraph, node: Node, model: Model) -> bool:
    if "event" not in model.options:
        return True
    values = call_graph.context.types.evaluate(node.arguments[0]) if type(node) is Call and node.arguments else ()
    names = [*get_texts(values), *(value.path for value in values if type(value) is External)]
    return any(re.search(model.options["event"], name) for name in names)


def has_required_path(call_graph: CallGraph, node: Node, model: Model) -> bool:
    """Return whether the call `node`, or a call that it is chained to, has the URL path that `model` may require."""
    if "path" not in model.options:
        return True
    if type(node) is not Call:
        return False
    types = call_graph.context.types
    paths = [path for choice in model.options["path"].split("|") for path in _select_option(node, choice)]
    texts = [text for path in paths for text in get_texts(types.evaluate(path))]
    # Only a framework's method is both named like a route and a decorator.
    prefixes = ("/", "*", UNKNOWN_SEGMENT) if type(node.parent) is Function else ("/", "*", f"{UNKNOWN_SEGMENT}/")
    if any(text.startswith(prefixes) or (not text and type(node.parent) is Function) for text in texts):
        return True
    return node.receiver is not None and has_required_path(call_graph, node.receiver, model)


def _select_option(call: Call, selector: str) -> list[Node]:
    entries = (entry for argument in call.arguments if type(argument) is Mapping for entry in argument.entries)
    fields = [entry.value for entry in entries if type(entry) is Entry and entry.key == selector]
    return fields or select_arguments(call, selector)


def _list_paths(call_graph: CallGraph, node: Node) -> Iterator[str]:
    """Yield the library paths of `node`, and then its name, since a harness may define its own `@tool`."""
    types, callee = call_graph.context.types, node.callee if type(node) is Call else node
    values = types.resolve_call(node) if type(node) is Call else types.evaluate(node)
    yield from (value.path for value in values if type(value) is External)
    if type(callee) is Name or type(callee) is Member:
        yield f"{UNRESOLVED}.{callee.identifier if type(callee) is Name else getattr(callee, 'name', '')}"


def _find_object_registration(table: ModelTable, entry: Entry) -> Registration | None:
    """Match `{description, execute}`: the key of the function, and one of the row's `arguments` beside it."""
    model, outer = table.find(f"object.{entry.key}") if isinstance(entry.key, str) else None, entry.parent
    siblings = outer.entries if type(outer) is Mapping else outer.arguments if type(outer) is Call else []
    keys = {sibling.key for sibling in siblings if type(sibling) is Entry}
    if model and "type" in model.options and getattr(outer, "name", "") != model.options["type"]:
        return None
    return Registration(outer, model) if model and outer and not keys.isdisjoint(model.arguments) else None


def _find_class_registration(
    call_graph: CallGraph, table: ModelTable, method: Function, owner: Class
) -> Registration | None:
    """Match a method by a base class of a library, or by the members that the class and its bases declare."""
    types = call_graph.context.types
    hierarchy = types.get_hierarchy(owner)
    paths = [path for definition in hierarchy for path in types.get_external_bases(definition)]
    for path in (*paths, *(f"{UNRESOLVED}.{base.name}" for base in hierarchy[1:])):
        model = table.find(f"{path}().{method.name}")
        if model and model.mode == "method":
            # A row for every method stands for the public ones.
            is_helper = method.name.startswith("_") and model is table.find(f"{path}().*")
            return None if is_helper else Registration(owner, model)
    model = table.find(f"class.{method.name}")
    members = {name for definition in hierarchy for name in definition.members.variables}
    if model and all(not members.isdisjoint(names.split("|")) for names in model.arguments):
        return Registration(owner, model)
    return None
