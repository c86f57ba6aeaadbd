"""Decides which parameters of a handler receive untrusted input, by the rows of `rules/models/source.toml`."""

import re
from collections.abc import Iterator

from auditor.catalog.models import Model, load_models
from auditor.dataflow.call_graph import CallGraph
from auditor.dataflow.evaluator import Evaluator
from auditor.dataflow.handlers import Registration
from auditor.dataflow.values import ClassValue, External, FunctionValue, Instance, Value
from auditor.ir.nodes import Assign, Call, Constant, Function, Member, Node, Operation, Parameter


def is_input_parameter(call_graph: CallGraph, parameter: Parameter, registration: Registration) -> bool:
    types, options = call_graph.context.types, registration.model.options
    match options.get("input", "*"):
        case "after-id":
            return parameter.position == 0 or (parameter.position == 1 and _has_call_id(types, parameter))
        case position if position.isdigit():
            return parameter.position == int(position)
    declarations = _list_declarations(parameter)
    if any(model.mode == "injected" for node in declarations for model in find_source_models(types, node)):
        return False
    if "converter" in options and type(registration.node) is Call:
        converter = options["converter"].replace("NAME", re.escape(parameter.name))
        if any(
            type(node) is Constant and re.search(converter, str(node.value)) for node in registration.node.arguments
        ):
            return False
    return not is_closed_type(types, get_annotation(parameter))


def _list_declarations(parameter: Parameter) -> list[Node]:
    return [*_list_alternatives(get_annotation(parameter)), *filter(None, [parameter.default])]


def list_dependencies(types: Evaluator, parameter: Parameter) -> list[Function]:
    """Return the functions whose result a framework passes for `parameter` of a handler."""
    calls = (node for node in _list_declarations(parameter) if type(node) is Call)
    injections = (call for call in calls if any(model.mode == "injected" for model in find_source_models(types, call)))
    values = (value for call in injections for node in call.arguments[:1] for value in types.evaluate(node))
    return [value.function for value in values if type(value) is FunctionValue]


def _has_call_id(types: Evaluator, second: Parameter) -> bool:
    """An input is an object. A first parameter whose members are never read, before others, is the id of the call."""
    first, *others = types.program.lower(second.guard.function).parameters
    references = types.program.find_references(first.parent.variable) if type(first.parent) is Assign else []
    return not references or (len(others) > 1 and not any(type(name.parent) is Member for name in references))


def get_annotation(parameter: Parameter) -> Node | None:
    return parameter.parent.annotation if type(parameter.parent) is Assign else None


def is_closed_type(types: Evaluator, annotation: Node | None) -> bool:
    """Return whether a framework that enforces `annotation` admits no free text."""
    alternatives = [node for node in _list_alternatives(annotation) if type(node) is not Call]
    return bool(alternatives) and all(
        any(model.mode == "closed" for model in find_source_models(types, node)) for node in alternatives
    )


def is_closed_field(types: Evaluator, member: Member) -> bool:
    for value in types.evaluate(member.base):
        if type(value) is External and (schemas := _list_field_schemas(types, value, member)):
            return all(_is_closed_schema(schema) for schema in schemas)
        for definition in types.get_hierarchy(value.definition) if type(value) is Instance else ():
            if (variable := definition.members.variables.get(member.name)) and variable.definitions:
                return is_closed_type(types, variable.definitions[0].annotation)
    return False


def _list_field_schemas(types: Evaluator, parsed: External, member: Member) -> list[Value]:
    """Return the schemas of the field `member`, if `parsed` is the result of parsing by an object's schema."""
    model = load_models(member.module.language, "source").find(parsed.path)
    if model is None or model.mode != "schema" or parsed.call is None or parsed.call.receiver is None:
        return []
    calls = (value.call for value in types.evaluate(parsed.call.receiver) if type(value) is External and value.call)
    shapes = (types.evaluate(shape) for call in calls for shape in call.arguments[:1])
    return [schema for shape in shapes for schema in types.get_member(shape, member.name, member)]


def _is_closed_schema(schema: Value) -> bool:
    if type(schema) is not External or schema.call is None:
        return False
    table, path = load_models(schema.call.module.language, "source"), schema.path.removesuffix("()")
    while (parts := path.rpartition("()."))[0] and table.find(f"schema.{parts[2]}"):
        path = parts[0]
    return (model := table.find(path)) is not None and model.mode == "closed"


def find_source_models(types: Evaluator, node: Node) -> Iterator[Model]:
    """Yield the rows of the library names that `node` is, calls or inherits from."""
    table = load_models(node.module.language, "source")
    for value in types.resolve_call(node) if type(node) is Call else types.evaluate(node):
        paths = [value.path] if type(value) is External else []
        for definition in types.get_hierarchy(value.definition) if type(value) is ClassValue else ():
            paths += types.get_external_bases(definition)
        yield from filter(None, map(table.find, paths))


def _list_alternatives(annotation: Node | None) -> list[Node]:
    if type(annotation) is Operation:
        return [node for operand in annotation.operands for node in _list_alternatives(operand)]
    return [annotation] if annotation else []
