"""Traces the arguments of a call back to request data and tool input."""

from collections.abc import Iterable

from auditor.dataflow.engine import Engine
from auditor.dataflow.handlers import HandlerKind
from auditor.dataflow.memoization import CallSite
from auditor.dataflow.taint import VALIDATED, TaintEvaluator
from auditor.dataflow.values import Container, Fragment, Values, get_texts, iterate_tainted
from auditor.extraction.process_calls import Argument, create_argument
from auditor.hosts.address import UNKNOWN_SEGMENT
from auditor.ir.nodes import Call, Class, Function, Name, Node, Parameter
from auditor.model.location import Location

# The evaluation steps for any argument, and for code in a call that a handler reaches.
INITIAL_STEP_BUDGET, FULL_STEP_BUDGET = 300, 4000
MAX_CALLERS = 200

# Each function with the call that enters it, from the outermost on.
type _CallPath = tuple[tuple[Function, CallSite], ...]


class InputTracer:
    def __init__(self, engine: Engine) -> None:
        self._initial = TaintEvaluator(engine.call_graph, INITIAL_STEP_BUDGET)
        self._full = TaintEvaluator(engine.call_graph, FULL_STEP_BUDGET)
        self._code: dict[tuple[Argument, Call], Values] = {}
        # The calls that a handler reaches, and whose code exhausted the full budget.
        self.incomplete_calls: set[Call] = set()

    def evaluate_data(self, argument: Argument, use: Node) -> Values:
        return self._evaluate(self._initial, argument, use)[0]

    def evaluate_code(self, argument: Argument, call: Call) -> Values:
        if (argument, call) not in self._code:
            values, is_complete = self._evaluate(self._initial, argument, call)
            if not is_complete and not any(iterate_tainted(values)) and self.is_called_by(call, ["route", "tool"]):
                values, is_complete = self._evaluate(self._full, argument, call)
                self.incomplete_calls.update([] if is_complete else [call])
                if not is_complete and not any(part.source != VALIDATED for part in iterate_tainted(values)):
                    values += self._evaluate_from_handler(argument, call)
            self._code[argument, call] = values
        return self._code[argument, call]

    def _evaluate_from_handler(self, argument: Argument, call: Call) -> Values:
        """Evaluate `argument` for the shortest call path from a handler only, which takes fewer steps than for all."""
        frame = None
        for function, site in self._find_handler_path(call, ["route", "tool"]) or ():
            frame = self._full.create_frame(function, site.call, frame, site.skipped_arguments)
        is_local = argument.frame is None and frame is not None
        return (
            self._evaluate(self._full, create_argument(self._full, argument.node, frame), call)[0] if is_local else ()
        )

    def _evaluate(self, evaluator: TaintEvaluator, argument: Argument, use: Node) -> tuple[Values, bool]:
        if not any(UNKNOWN_SEGMENT in text for text in get_texts(argument.values)):
            return (), True
        values, is_complete = evaluator.evaluate(argument.node, argument.frame), evaluator.is_complete
        # The items of a list that is known are arguments of their own.
        return evaluator.apply_checks(
            tuple(value for value in values if type(value) is not Container), use
        ), is_complete

    def has_validated_program(self, call: Call) -> bool:
        return any(self._initial.is_validated_item(vector, "0") for vector in call.arguments[:1])

    def is_called_by(self, call: Call, kinds: Iterable[HandlerKind], max_depth: int | None = None) -> bool:
        """Return whether a handler contains `call`, or reaches it through `max_depth` calls.

        Without `max_depth`, a search that visits `MAX_CALLERS` functions gives true.
        """
        return self._find_handler_path(call, kinds, max_depth) is not None

    def _find_handler_path(
        self, call: Call, kinds: Iterable[HandlerKind], max_depth: int | None = None
    ) -> _CallPath | None:
        paths: dict[Function, _CallPath] = {call.guard.function: ()}
        pending = [call.guard.function]
        for function in (function for function in pending if function.kind != "module"):
            path = paths[function]
            if self._is_handler(function, kinds):
                return path
            if len(pending) > MAX_CALLERS:
                return () if max_depth is None else None
            sites = self._initial.find_call_sites(function)[0] if len(path) != max_depth else []
            callers = {site.call.guard.function: ((function, site), *path) for site in sites}
            callers[function.guard.function] = path
            # A handler may construct an object whose method a framework then calls.
            if not sites and max_depth is None and type(function.owner) is Class:
                constructions = self._initial.find_call_sites(function.owner)[0]
                constructors = (site.call.guard.function for site in constructions)
                callers |= {caller: path for caller in constructors if self._is_handler(caller, kinds)}
            pending += [caller for caller in callers if caller not in paths]
            paths = callers | paths
        return None

    def _is_handler(self, function: Function, kinds: Iterable[HandlerKind]) -> bool:
        return any(self._initial.find_registration(function, kind) for kind in kinds)


def locate_source(fragment: Fragment, label: str) -> tuple[Location, ...]:
    """Return the location of the parameter that supplies `fragment`, or of the first read of a global source."""
    nodes = fragment.flow.nodes if fragment.flow else []
    reads = [node for node in nodes if type(node) in (Parameter, Name)] or nodes
    return tuple(node.location.with_label(label) for node in reads[:1])
