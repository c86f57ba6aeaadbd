"""The calls by which code starts another program, by the rows of `rules/models/process.toml`."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from msgspec import Struct

from auditor.dataflow.arguments import select_arguments
from auditor.dataflow.builders import list_chained_calls
from auditor.dataflow.containers import Item
from auditor.dataflow.engine import Engine, ModeledCall, evaluate_argument
from auditor.dataflow.evaluator import Evaluator
from auditor.dataflow.forward import find_operation
from auditor.dataflow.values import UNKNOWN, AbstractString, Container, Frame, Values, combine, get_truth, to_string
from auditor.hosts.address import UNKNOWN_SEGMENT
from auditor.ir.nodes import Call, Function, Mapping, Name, Node, Spread
from auditor.parsers.shell import Command, Word, build_commands, parse_commands

MAX_COMMAND_VARIANTS = 8


class Argument:
    """One word of an argument vector, or a whole script. It is evaluated on first use."""

    def __init__(self, evaluator: Evaluator, item: Item) -> None:
        self._evaluator, self._item, self.node, self.frame = evaluator, item, item.node, item.frame

    @cached_property
    def values(self) -> Values:
        values = self._evaluator.evaluate_item(self._item)
        return tuple(value for value in values if type(value) is not Container) or (UNKNOWN,)


def create_argument(evaluator: Evaluator, node: Node, frame: Frame | None = None) -> Argument:
    return Argument(evaluator, Item(None, node, frame))


class ProcessCall(Struct, frozen=True):
    call: Call
    # Each vector that the call may run: the script if a shell reads it, else the program and its arguments.
    vectors: list[list[Argument]]
    uses_shell: bool
    # A tagged template, or a line that is split into words. No shell reads the values in it.
    is_template: bool = False


def find_process_calls(engine: Engine, evaluator: Evaluator | None = None) -> Iterator[ProcessCall]:
    """Yield each call that starts a program, with its arguments as `evaluator` evaluates them."""
    return (evaluate_process_call(engine, modeled, evaluator) for modeled in engine.find_calls("process"))


def evaluate_process_call(engine: Engine, modeled: ModeledCall, evaluator: Evaluator | None = None) -> ProcessCall:
    call, model = modeled.call, modeled.model
    nodes = [node for selector in model.arguments for node in select_arguments(call, selector)]
    if appending := model.options.get("appends", "").split():
        chain = list_chained_calls(engine.program, call)
        nodes += (argument for item in chain if item.name in appending for argument in item.arguments)
    shell = evaluate_argument(engine.local_values, call, "shell") if model.mode == "vector" else ()
    uses_shell = model.mode == "shell" or bool(shell and get_truth(shell) is not False)
    line = _find_split_line(engine, nodes[0]) if len(nodes) == 1 and not uses_shell else None
    vectors = _list_vectors_by_caller(evaluator or engine.values, call, [line] if line else nodes)
    return ProcessCall(call, vectors, uses_shell, model.mode == "template" or line is not None)


def _find_split_line(engine: Engine, node: Node) -> Node | None:
    """Return the command line that `node` splits into words."""
    if type(node) is Name and node.definitions and len(node.definitions) == 1 and node.definitions[0].value:
        node = node.definitions[0].value
    if type(node) is not Call or node.name != "split" or not (model := find_operation(engine.types, node)):
        return None
    return next(iter(select_arguments(node, model.arguments[0])), None)


def _list_vectors_by_caller(evaluator: Evaluator, call: Call, nodes: list[Node]) -> list[list[Argument]]:
    """A helper that receives its words from several callers runs one vector for each, not a mixture."""
    vectors, function = list_vectors(evaluator, nodes), call.guard.function
    others = {argument.node.guard.function for vector in vectors for argument in vector} - {function}
    sites = evaluator.find_call_sites(function)[0] if others and function.kind != "module" else []
    if len(sites) < 2 or others.isdisjoint(site.call.guard.function for site in sites):
        return vectors
    frames = (evaluator.create_frame(function, site.call, None, site.skipped_arguments) for site in sites)
    return [vector for frame in frames for vector in list_vectors(evaluator, nodes, frame)]


def list_vectors(evaluator: Evaluator, nodes: Iterable[Node], frame: Frame | None = None) -> list[list[Argument]]:
    """Return the argument vectors that `nodes` may form, with lists flattened and options objects omitted."""
    choices: list[list[list[Argument]]] = []
    for written in nodes:
        node = written.value if type(written) is Spread else written
        values = () if type(node) in (Mapping, Function) else evaluator.evaluate(node, frame)
        scalars = tuple(value for value in values if type(value) is not Container)
        vectors = [
            [Argument(evaluator, item) for item in evaluator.list_items(value)]
            for value in values
            if type(value) is Container and not value.is_mapping
        ]
        # The first argument is the command, even if a mapping is among its possible values.
        is_options = bool(choices) and any(type(value) is Container and value.is_mapping for value in values)
        choices.append(
            vectors + ([[create_argument(evaluator, node, frame)]] if scalars and not is_options else []) or [[]]
        )
    return [[argument for part in parts for argument in part] for parts in combine(choices)]


def list_variants(vector: list[Argument]) -> list[tuple[AbstractString, ...]]:
    """Return the strings that the words of `vector` may be. Known values come before unknown ones."""
    options = [
        sorted({string.text: string for string in map(to_string, argument.values)}.values(), key=_is_unknown_text)
        for argument in vector
    ]
    return list(combine([strings or [UNKNOWN] for strings in options]))[:MAX_COMMAND_VARIANTS]


def _is_unknown_text(string: AbstractString) -> bool:
    return string.text == UNKNOWN_SEGMENT


def parse_vector(strings: Iterable[AbstractString], spans: Iterable[Node], *, is_script: bool) -> list[Command]:
    """Return the commands that `strings` run. Each word has the offsets of its node in `spans`."""
    words = [Word(string.text, node.start, node.end) for string, node in zip(strings, spans, strict=True)]
    if not is_script or not words:
        return list(build_commands(words))
    commands = parse_commands(" ".join(word.text for word in words).encode(errors="replace"))
    return [command.relocate(words[0].start, words[0].end) for command in commands]
