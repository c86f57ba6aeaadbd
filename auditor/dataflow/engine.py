"""The entry point of value-flow analysis. One engine per project serves every analyzer."""

import sys
from collections.abc import Callable

from msgspec import Struct

from auditor.catalog.models import Model, load_models
from auditor.dataflow.addresses import AddressEvaluator
from auditor.dataflow.arguments import select_arguments
from auditor.dataflow.call_graph import CallGraph
from auditor.dataflow.data_usage import DataUsage, trace_data
from auditor.dataflow.evaluator import Evaluator
from auditor.dataflow.library_usage import ApiQuery, ApiUse, find_api_uses
from auditor.dataflow.memoization import CallSite
from auditor.dataflow.program import Program
from auditor.dataflow.values import NULL, Values, join_values
from auditor.ir.nodes import Call, Class, Function, Node
from auditor.project.project import ENGINE_KEY, Project

# Evaluators call one another, and each takes about ten Python frames per level of `MAX_EVALUATION_DEPTH`.
RECURSION_LIMIT = 10_000


class ModeledCall(Struct, frozen=True):
    call: Call
    path: str
    model: Model


class LocalEvaluator(Evaluator):
    step_budget = 300
    follows_foreign_fields = False

    def find_call_sites(self, callee: Function | Class) -> tuple[list[CallSite], bool]:
        return [], True


class Engine:
    def __init__(self, project: Project) -> None:
        sys.setrecursionlimit(max(sys.getrecursionlimit(), RECURSION_LIMIT))
        self.program = Program(project)
        self.languages = sorted({self.program.get_language(path) for path in self.program.contents})
        # Resolves callees and receivers. It does not look at callers.
        self.types = Evaluator(self.program)
        self.call_graph = CallGraph(self.types)
        # Evaluates strings and containers across the whole program.
        self.values = Evaluator(self.program, self.types, self.call_graph)
        # The same without callers: a parameter is unknown unless the evaluation has entered its function.
        self.local_values = LocalEvaluator(self.program, self.types, self.call_graph)
        # Evaluates a destination as far as its host.
        self.addresses = AddressEvaluator(self.program, self.types, self.call_graph)
        self._calls: dict[str, list[ModeledCall]] = {}

    def find_uses(self, language: str, query: ApiQuery) -> list[ApiUse]:
        return find_api_uses(self.call_graph.context, language, query)

    def find_calls(self, kind: str) -> list[ModeledCall]:
        """Return the calls of the APIs in `rules/models/<kind>.toml`, in source order."""
        if kind not in self._calls:
            calls: dict[Call, ModeledCall] = {}
            for language in self.languages:
                table = load_models(language, kind)
                for use in self.find_uses(language, table):
                    if type(use.node) is Call and (model := table.find(use.path)):
                        calls.setdefault(use.node, ModeledCall(use.node, use.path, model))
            self._calls[kind] = list(calls.values())
        return self._calls[kind]

    def trace(self, node: Node, follows_into: Callable[[Node, Node], bool] = lambda _part, _whole: True) -> DataUsage:
        return trace_data(self.call_graph, node, follows_into=follows_into)


def evaluate_argument(evaluator: Evaluator, call: Call, selector: str) -> Values:
    """Return the values of the argument or option `selector` of `call`; empty if it is not passed.

    A keyword also selects the field of that name in a mapping argument, and `0.host` a field of one argument.
    """
    for choice in selector.split("|"):
        slot, *fields = choice.split(".") if not choice.endswith("..") else [choice]
        values = join_values(map(evaluator.evaluate, select_arguments(call, slot)))
        if not values and slot.isidentifier():
            values = join_values(
                evaluator.evaluate_item(item) for item in evaluator.find_options(call)[0] if item.key == slot
            )
        for field in fields if values else ():
            values = tuple(value for value in evaluator.get_member(values, field, call) if value != NULL)
        if values:
            return values
    return ()


def get_engine(project: Project) -> Engine:
    if ENGINE_KEY not in project.cache:
        project.cache[ENGINE_KEY] = Engine(project)
    engine: Engine = project.cache[ENGINE_KEY]
    return engine
