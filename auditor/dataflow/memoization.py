"""The driver of backward evaluation: memoization, cycles, frames and the step budget."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Protocol, Self

from msgspec import Struct

from auditor.catalog.models import Model
from auditor.dataflow.program import Program
from auditor.dataflow.values import UNKNOWN, Container, Frame, Step, Value, Values, extend_flows, join_values
from auditor.ir.nodes import Assign, Call, Class, Function, Member, Name, Node, Store, Variable
from auditor.model.activation import Switch

MAX_EVALUATION_DEPTH = 90
MAX_FRAME_DEPTH = 8
MAX_RECURSION_DEPTH = 2

_NO_INPUTS = frozenset[Switch]()
# Values of `_Result.max_budget`: nothing was cut short, and something was that no step budget would complete.
_COMPLETE, _TOO_DEEP = 1 << 29, 1 << 28

type _Key = tuple[Any, ...]


class CallSite(Struct, frozen=True):
    call: Call
    # From the definition of the function to the callee of `call`.
    flow: Step
    skipped_arguments: int = 0
    # False if the call matches by method name only, on a receiver of unknown type.
    is_resolved: bool = True


class CallerIndex(Protocol):
    """The whole-program queries that evaluation needs."""

    incomplete_members: set[tuple[Class, str, bool]]

    def find_call_sites(self, callee: Function | Class) -> tuple[list[CallSite], bool]:
        """Return the calls of `callee`, and whether code outside the analysis may call it too."""

    def find_direct_calls(self, callee: Function | Class) -> tuple[list[CallSite], bool]: ...

    def find_subclasses(self, definition: Class) -> list[Class]: ...

    def find_option_defaults(self, call: Call, model: Model) -> list[Node]:
        """Return the defaults of the option that `call` declares or looks up."""

    def find_field_accesses(
        self, definition: Class, name: str, *, stores_only: bool = False
    ) -> list[tuple[Member | Store, bool]]: ...


class _Result(Struct, frozen=True, gc=False):
    values: tuple[Any, ...]
    inputs: frozenset[Switch] = _NO_INPUTS
    # The lowest stack index of an unfinished evaluation that the values depend on. -1 if the query ran out of steps.
    dependency: int = MAX_EVALUATION_DEPTH
    # The largest step budget under which the values stand. A larger one may give more precise values.
    max_budget: int = _COMPLETE


class MemoizingEvaluator(ABC):
    # The evaluation steps that one query may take.
    step_budget = 3000
    # Whether the callers of a function include those that reach it under another name or as a callback.
    follows_aliases = True
    # Whether a field also has the values that subclasses and code outside its class give it.
    follows_foreign_fields = True
    # Whether conditions are evaluated, so that only the feasible alternatives remain.
    is_path_sensitive = False

    def __init__(
        self, program: Program, types: MemoizingEvaluator | None = None, caller_index: CallerIndex | None = None
    ) -> None:
        self.program, self.types, self.caller_index = program, types or self, caller_index
        self.tracks_flows = caller_index is not None and not self.is_path_sensitive
        # The switches that the last query read.
        self.inputs = _NO_INPUTS
        self._results: dict[_Key, _Result] = {}
        # Results that depend on a cycle or on the budget, and so are valid only within the current query.
        self._provisional: dict[_Key, _Result] = {}
        self._inherited: tuple[dict[_Key, _Result], Switch] | None = None
        # What a computation that depends on itself starts from, such as the default of a field.
        self.initial_values: dict[_Key, Values] = {}
        self._stack: dict[_Key, int] = {}
        self._frames: dict[tuple[Function, Call, Frame | None, int], Frame] = {}
        self._steps, self._dependency, self._max_budget = 0, MAX_EVALUATION_DEPTH, _COMPLETE

    def evaluate(self, node: Node, frame: Frame | None = None) -> Values:
        """Return the values that `node` can have in `frame`, or without one, in any call of its function."""
        return self.memoize(self.compute, node, frame) or (() if self._stack else (UNKNOWN,))

    def memoize[T, *Arguments](self, compute: Callable[[*Arguments], tuple[T, ...]], *key: *Arguments) -> tuple[T, ...]:
        """Return `compute(*key)`, as one step of the current query. Distinct computations must have distinct keys."""
        if not self._stack:
            self._steps, self.inputs = 0, _NO_INPUTS
            self._dependency, self._max_budget = MAX_EVALUATION_DEPTH, _COMPLETE
            self._provisional.clear()
        result = self._results.get(key)
        if result is None or result.max_budget < self.step_budget:
            result = self._compute_result(compute, key)
        if result.inputs:
            self.inputs = self.inputs | result.inputs if self.inputs else result.inputs
        if result.dependency < self._dependency:
            self._dependency = result.dependency
        if result.max_budget < self._max_budget:
            self._max_budget = result.max_budget
        return result.values

    @property
    def is_complete(self) -> bool:
        """Whether the last query stayed within its limits. If not, its result may include an unknown value."""
        return self._dependency >= 0 and self._max_budget == _COMPLETE

    @property
    def is_evaluating(self) -> bool:
        return bool(self._stack)

    @contextmanager
    def use_budget(self, step_budget: int) -> Iterator[None]:
        usual_budget, self.step_budget = self.step_budget, step_budget
        try:
            yield
        finally:
            self.step_budget = usual_budget

    def inherit_results(self, other: Self, changed: Switch) -> None:
        """Reuse the results of `other` that do not depend on the input `changed`."""
        self._frames, self._inherited = other._frames, (other._results, changed)

    def _compute_result(self, compute: Callable[..., tuple[Any, ...]], key: _Key) -> _Result:
        stack = self._stack
        if key in stack:
            return _Result(self.initial_values.get(key, ()), _NO_INPUTS, stack[key])
        if self._inherited is not None:
            results, changed = self._inherited
            result = results.get(key)
            if result and changed not in result.inputs and result.max_budget >= self.step_budget:
                return result
        if self._provisional and key in self._provisional:
            return self._provisional[key]
        first_step = self._steps = self._steps + 1
        depth = len(stack)
        if first_step > self.step_budget or depth >= MAX_EVALUATION_DEPTH:
            return _Result(_get_unknown(key), _NO_INPUTS, -1)
        outer = self._dependency, self._max_budget, self.inputs
        self._dependency, self._max_budget, self.inputs = MAX_EVALUATION_DEPTH, _COMPLETE, _NO_INPUTS
        stack[key] = depth
        try:
            values = compute(*key)
        finally:
            del stack[key]
        dependency = self._dependency
        if dependency >= depth or (self.caller_index is None and dependency >= 0):
            result = self._results[key] = _Result(values, self.inputs, MAX_EVALUATION_DEPTH, self._max_budget)
        elif dependency < 0 and (depth == 0 or self._steps - first_step > self.step_budget // 2):
            # A computation that took most of a budget by itself would exhaust another.
            result = self._results[key] = _Result(values, self.inputs, MAX_EVALUATION_DEPTH, self.step_budget)
        else:
            result = self._provisional[key] = _Result(values, self.inputs, dependency, self._max_budget)
        self._dependency, self._max_budget, self.inputs = outer
        return result

    def create_frame(self, function: Function, call: Call, caller: Frame | None, skipped: int = 0) -> Frame | None:
        """Return the frame of `call`, or None if it is recursive or deeper than `MAX_FRAME_DEPTH`."""
        outer, activation_count = caller, 0
        while outer is not None:
            activation_count += outer.function is function
            if outer.call is call or activation_count == MAX_RECURSION_DEPTH:
                return None
            outer = outer.caller
        if caller is not None and caller.depth >= MAX_FRAME_DEPTH:
            self._max_budget = min(self._max_budget, _TOO_DEEP)
            return None
        key = function, call, caller, skipped
        if key not in self._frames:
            self._frames[key] = Frame(*key, caller.depth + 1 if caller else 1)
        return self._frames[key]

    def find_call_sites(self, callee: Function | Class) -> tuple[list[CallSite], bool]:
        if self.caller_index is None:
            return [], True
        return (self.caller_index.find_call_sites if self.follows_aliases else self.caller_index.find_direct_calls)(
            callee
        )

    def join(self, groups: Iterable[Iterable[Value]]) -> Values:
        return join_values(groups)

    def extend_flows(self, values: Values, node: Node) -> Values:
        return extend_flows(values, node) if self.tracks_flows else values

    def select_definitions(self, definitions: list[Assign], use: Name | None, frame: Frame | None) -> list[Assign]:
        """Return the `definitions` that can supply the value of `use`."""
        return definitions

    def select_stores(self, stores: list[Store]) -> list[Store]:
        """Return the `stores` that certainly replace the other values of their field."""
        return []

    def is_live(self, node: Node) -> bool:
        """Return whether `node`, a call or a store in another function, happens in the run that is evaluated."""
        return True

    def may_execute(self, node: Node, frame: Frame | None) -> bool:
        return True

    @abstractmethod
    def compute(self, node: Node, frame: Frame | None) -> Values: ...

    @abstractmethod
    def evaluate_variable(self, variable: Variable) -> Values: ...

    @abstractmethod
    def evaluate_returns(self, function: Function, frame: Frame | None) -> Values: ...

    @abstractmethod
    def resolve_call(self, call: Call) -> Values: ...

    @abstractmethod
    def get_item(self, bases: Values, key: Node, frame: Frame | None) -> Values: ...


def _get_unknown(key: _Key) -> Values:
    """Return the result of an evaluation that is cut short. The items of a container are then absent."""
    return () if type(key[0]) is Container else (UNKNOWN,)
