"""Finds the code that starts a client, through its SDK or as a process."""

from collections.abc import Iterable, Iterator
from itertools import product

from auditor.analyzers.permissions.catalog import Option, load_client_catalog
from auditor.analyzers.permissions.command_lines import (
    CLIENTS_BY_PROGRAM,
    has_client_mention,
    has_command_literal,
    review_commands,
)
from auditor.analyzers.permissions.options import OptionUse, locate_data, parse_options, review_options
from auditor.catalog.models import Model, ModelTable
from auditor.dataflow.arguments import get_positional
from auditor.dataflow.engine import Engine, ModeledCall, evaluate_argument, get_engine
from auditor.dataflow.evaluator import Evaluator
from auditor.dataflow.values import AbstractString, Container, External, Scalar, Value
from auditor.errors import LimitError
from auditor.extraction.extractor import FileContext, create_limit_gap
from auditor.extraction.process_calls import (
    Argument,
    create_argument,
    evaluate_process_call,
    list_variants,
    list_vectors,
    parse_vector,
)
from auditor.hosts.address import UNKNOWN_SEGMENT
from auditor.ir import nodes
from auditor.ir.nodes import Call, Node, Store
from auditor.model.facts import Fact
from auditor.parsers.shell import Word
from auditor.project.project import Project

_MAX_DEPTH = 6


def extract_facts(project: Project, paths: Iterable[str]) -> Iterable[Fact]:
    """`paths` are the files of code that contain a client's name."""
    facts: list[Fact] = []
    for node, review in _list_reviews(get_engine(project), paths):
        try:
            facts += review
        except (LimitError, RecursionError) as error:
            facts.append(create_limit_gap(node.module.content.file, error))
    return dict.fromkeys(facts)


def _list_reviews(engine: Engine, paths: Iterable[str]) -> Iterator[tuple[Node, Iterator[Fact]]]:
    """Yield each node that may start a client, with a generator that evaluates it."""
    sdk_calls, contents = engine.find_calls("agent"), engine.program.contents
    yield from ((modeled.call, _review_sdk_call(engine, modeled)) for modeled in sdk_calls)
    for (language, path), model in {(item.call.module.language, item.path): item.model for item in sdk_calls}.items():
        attributes = ModelTable([Model(tuple(f"{path}().{name}" for name in model.options if name.isidentifier()))])
        for use in engine.find_uses(language, attributes):
            if type(use.node) is Store and (name := use.path.rpartition(".")[2]) in model.options:
                yield use.node, _review_assignment(engine, use.node, model, name)
    # Evaluating every process call of a large project takes seconds, so the program must be named in the call's file.
    command_paths = {path: None for path in paths if path in contents and has_command_literal(contents[path].data)}
    for modeled in engine.find_calls("process") if command_paths else ():
        if modeled.call.module.path in command_paths:
            yield modeled.call, _review_process_call(engine, modeled)
    for path, program in product(command_paths, CLIENTS_BY_PROGRAM):
        yield from ((name, _review_argument_list(engine, name)) for name in engine.program.find_strings(path, program))


def _review_process_call(engine: Engine, modeled: ModeledCall) -> Iterator[Fact]:
    # `engine.types` does not search for callers, which a prompt argument would make expensive.
    process = evaluate_process_call(engine, modeled, engine.types)
    for vector in process.vectors:
        yield from _review_vector(engine, process.call, vector, is_script=process.uses_shell or process.is_template)


def _review_argument_list(engine: Engine, program: Node) -> Iterator[Fact]:
    """Review `[program, ...]` or `f(program, arguments)`, whichever API receives it."""
    parent = program.parent
    if type(parent) is nodes.Sequence and parent.items[0] is program:
        for vector in list_vectors(engine.types, [parent]):
            yield from _review_vector(engine, program, vector, is_script=False)
    elif type(parent) is Call and len(arguments := get_positional(parent)) > 1 and arguments[0] is program:
        first_word = create_argument(engine.types, program)
        # The list may come from a caller, but its items are evaluated locally.
        for value in engine.values.evaluate(arguments[1]):
            if type(value) is Container and not value.is_mapping:
                words = [Argument(engine.types, item) for item in engine.values.list_items(value)]
                yield from _review_vector(engine, program, [first_word, *words], is_script=False)


def _review_vector(engine: Engine, anchor: Node, vector: list[Argument], *, is_script: bool) -> Iterator[Fact]:
    """Findings are located in the file of the first word."""
    anchor = vector[0].node if vector and not is_script else anchor
    spans = [argument.node if argument.node.module is anchor.module else anchor for argument in vector]
    for strings in list_variants(vector):
        if has_client_mention(" ".join(string.text for string in strings).encode(errors="replace")):
            context = _create_context(engine, anchor)
            yield from review_commands(context, parse_vector(strings, spans, is_script=is_script))


def _review_sdk_call(engine: Engine, modeled: ModeledCall) -> Iterator[Fact]:
    """Each value that an option may have is reviewed, whatever selects it."""
    call, client = modeled.call, modeled.model.mode
    uses: list[OptionUse] = []
    for selector, key in modeled.model.options.items():
        name = call.name if selector.rstrip(".").isdigit() else selector.replace("|", ".").rpartition(".")[2]
        for value in evaluate_argument(engine.values, call, selector):
            uses += _create_uses(engine.values, call, client, name, key, value, is_item=selector.endswith(".."))
    yield from review_options(_create_context(engine, call), client, uses)


def _review_assignment(engine: Engine, store: Store, model: Model, name: str) -> Iterator[Fact]:
    """Review an assignment to the option `name` of the object that a call of `model` returns."""
    values, key = engine.values.evaluate(store.value), model.options[name]
    uses = [use for value in values for use in _create_uses(engine.values, store, model.mode, name, key, value)]
    yield from review_options(_create_context(engine, store), model.mode, uses)


def _create_context(engine: Engine, node: Node) -> FileContext:
    return FileContext(node.module.content, engine.program.project, None)


def _create_uses(
    evaluator: Evaluator, anchor: Node, client: str, name: str, key: str, value: Value, *, is_item: bool = False
) -> Iterator[OptionUse]:
    """Convert `value`, which `anchor` passes as the option `name`, to the setting `key`, or to an item of it."""
    span = _locate_value(anchor, value)
    if type(value) is Container and not value.is_mapping:
        for item in evaluator.list_items(value):
            for element in evaluator.evaluate_item(item):
                if isinstance(text := _convert_value(evaluator, element), str):
                    option = Option((name,), "list", key)
                    yield OptionUse(option, f"{name}={text}", locate_data(text, *_locate_value(anchor, element)))
        return
    data = _convert_value(evaluator, value)
    if type(value) is External and isinstance(data, str):
        data = _find_enumerated_value(client, key, data)
    if key == "--":
        for flag, argument in data.items() if isinstance(data, dict) else ():
            text = f"--{flag}={argument}" if isinstance(argument, str) else f"--{flag}"
            yield from parse_options(client, [Word(text, *span)])
    elif isinstance(data, dict) or (isinstance(data, str) and not key):
        yield OptionUse(Option((name,), "json", key), name, locate_data(data, *span))
    elif data is not None:
        text = data if isinstance(data, str) else str(data).lower()
        yield OptionUse(
            Option((name,), "list" if is_item else "value", key), f"{name}={text}", locate_data(data, *span)
        )


def _find_enumerated_value(client: str, key: str, constant: str) -> str:
    """Return the value of the setting `key` that a `constant` such as `PermissionModePlan` is named after."""
    values = load_client_catalog(client).types.get(key)
    matches = (text for text in values if constant.lower().endswith(text.lower())) if type(values) is tuple else ()
    return max(matches, key=len, default=constant)


def _locate_value(anchor: Node, value: Value) -> tuple[int, int]:
    """Return the span of the literal that supplies `value` if it is in the file of `anchor`, else that of `anchor`."""
    flow = value.fragments[0].flow if type(value) is AbstractString else None
    origin = value.node if type(value) is Container else flow.nodes[0] if flow else anchor
    node = origin if origin.module is anchor.module else anchor
    return node.start, node.end


def _convert_value(evaluator: Evaluator, value: Value, depth: int = 0) -> object:
    """Return `value` as plain data, or None if it is unknown. An item takes its first known alternative."""
    match value:
        case AbstractString():
            return None if value.text == UNKNOWN_SEGMENT else value.text.replace(UNKNOWN_SEGMENT, "${unknown}")
        case Scalar():
            return value.value
        case External() if value.call is None and depth == 0:
            # A member of the SDK's enumeration.
            return value.path.rpartition(".")[2]
        case Container() if depth < _MAX_DEPTH:
            items = []
            for item in evaluator.list_items(value):
                alternatives = (_convert_value(evaluator, part, depth + 1) for part in evaluator.evaluate_item(item))
                items.append((item.key, next((data for data in alternatives if data is not None), None)))
            if value.is_mapping:
                return {key: data for key, data in items if key is not None and (data is not None or depth == 0)}
            return [data for _, data in items]
    return None
