"""Turns the paths to a request into its activation, its call path and its switches."""

from collections.abc import Iterator, Sequence
from itertools import islice, pairwise

from msgspec import structs

from auditor.dataflow.activation.flow_calls import FlowCalls, find_flow_calls
from auditor.dataflow.activation.guards import GuardEvaluator
from auditor.dataflow.activation.inputs import SAVED_SETTINGS
from auditor.dataflow.activation.search import Hop, Path, PathSearch
from auditor.dataflow.activation.selectors import SelectorIndex
from auditor.dataflow.activation.triggers import SUBMISSION, TriggerIndex
from auditor.dataflow.engine import get_engine
from auditor.dataflow.values import ClassValue, Frame, FunctionValue, get_exact_text
from auditor.ir.nodes import Assign, Call, Class, Constant, Guard, Member, Name, Node, Operation, Parameter, Store
from auditor.model.activation import ACTIVATIONS, UNSET, Activation, Reachability, Switch
from auditor.model.location import Location
from auditor.project.environment import get_environment
from auditor.project.project import Project, cache_per_project

MAX_CANDIDATE_SWITCHES = 16
MAX_ENABLING_SWITCHES = 4
MAX_TRIAL_NODES = 6
MAX_OPTION_DISTANCE = 4
# The evaluation steps for a test under a switch. What does not read the switch takes none.
TRIAL_GUARD_BUDGET = 100
# A test that exhausts its budget and reads more inputs than this depends on a whole configuration.
MAX_INPUTS_PER_TEST = 6
# The values that a switch is tried with, in order of preference.
_TRIAL_VALUES = {"env": ("true", "false", "0", "1", "off"), "option": ("true", "false"), "setting": ("false", "true")}


class ActivationAnalysis:
    def __init__(self, project: Project) -> None:
        engine = get_engine(project)
        call_graph, self._selectors = engine.call_graph, SelectorIndex(engine.addresses)
        environment = {
            name: (*value.values, *(() if value.is_always_set else (None,)))
            for name, value in get_environment(project).items()
        }
        self._triggers = TriggerIndex(call_graph)
        self.guards = GuardEvaluator(call_graph, self._triggers, environment)
        self._search = PathSearch(self._triggers, self._selectors, self.guards)
        self._trials: dict[Switch, PathSearch] = {}
        self._results: dict[tuple[tuple[Node, ...], bool], Reachability] = {}

    def get_reachability(self, request: Node, flow: Sequence[Node] = (), *, is_provider: bool = False) -> Reachability:
        """Return when `request` runs with the value that travels along `flow`.

        `is_provider` says that it goes to a model provider, one of which every run selects.
        """
        # A module's top level runs before any code that imports it, so only its conditions matter.
        by_guard = {node.guard: node for node in flow if node.guard.function.kind != "module" or node.guard.parent}
        nodes = (*(by_guard | {request.guard: request}).values(), *self._find_field_owners(flow))
        if overriding := self._find_overriding_variable(flow):
            return Reachability("opt-in", (), (overriding,))
        if (nodes, is_provider) not in self._results:
            self._results[nodes, is_provider] = self._compute_reachability(request, nodes, flow, is_provider)
        return self._results[nodes, is_provider]

    def _find_overriding_variable(self, flow: Sequence[Node]) -> Switch | None:
        """Return the variable of a `getenv(name, fallback)` on `flow`, if it is set and so replaces the value."""
        for node, call in pairwise(flow):
            name = call.arguments[0] if type(call) is Call and call.arguments else None
            if type(name) is Constant and name is not node and self.guards.is_set(Switch("env", str(name.value))):
                fallback, value = (get_exact_text(self.guards.evaluate(item)) for item in (node, call))
                if fallback and value is not None and _get_origin(fallback) not in value:
                    return Switch("env", str(name.value), UNSET)
        return None

    def _find_field_owners(self, flow: Sequence[Node]) -> Iterator[Class]:
        """Yield each class that must have an instance for a field's default value to travel along `flow`."""
        for node, following in pairwise(flow):
            owner = node.variable.scope.owner_class if type(node) is Assign else None
            receivers = self.guards.types.evaluate(following.base) if owner and type(following) is Member else ()
            if owner and receivers and not any(type(value) is ClassValue for value in receivers):
                yield owner

    def _compute_reachability(
        self, request: Node, nodes: tuple[Node, ...], flow: Sequence[Node], is_provider: bool
    ) -> Reachability:
        self._search.request, calls = request, find_flow_calls(self.guards.types, flow)
        by_node = {node: _discount_selections(self._search.find_flow_path(node, calls), is_provider) for node in nodes}
        own, paths = by_node[request], [path for node, path in by_node.items() if node is not request]
        # A value that is known to reach the request is not made less certain by a step with no known path.
        paths = [own, *(path for path in paths if path.activation != "unknown")]
        weakest = max(paths, key=lambda path: path.rank)
        if weakest.activation != "default":
            call_path = _locate_path(weakest, request) if weakest.entry_point else ()
            return Reachability(weakest.activation, call_path, self._find_enabling_switches(weakest))
        # If a caller passes the value in, this request's path leads through that caller.
        parameter = next((node for node in flow if type(node) is Parameter), None)
        caller = flow[flow.index(parameter) - 1] if parameter and flow[0] is not parameter else request
        through_caller = own if request.guard.function in calls else self._search.find_flow_path(caller, calls)
        call_path = _locate_path(through_caller if through_caller.activation == "default" else own, request)
        return Reachability("default", call_path, (), tuple(self._find_disabling_switches(by_node, calls)))

    def _get_trial(self, switch: Switch) -> PathSearch:
        if switch not in self._trials:
            self._trials[switch] = PathSearch(self._triggers, self._selectors, self.guards.with_switch(switch))
            self._trials[switch].guards.step_budget = TRIAL_GUARD_BUDGET
        return self._trials[switch]

    def _find_disabling_switches(self, by_node: dict[Node, Path], calls: FlowCalls) -> Iterator[Switch]:
        paths = [path for path in by_node.values() if path.activation == "default"]
        hops = [hop for path in paths for hop in path.iterate_hops() if isinstance(hop.target, Node)]
        candidates: dict[Switch, list[Hop]] = {}
        # The functions that the entry point starts first, or that are far from the request, choose among modes.
        outermost = {hop.target for path in paths for hop in islice(filter(_is_in_function, path.hops), 2)}
        outermost.update(hop.target for path in paths for hop in path.hops[:-MAX_OPTION_DISTANCE])
        outermost.difference_update(by_node)
        # The paths of the nodes of one flow share most of their hops.
        for hop in {(hop.target, hop.frame): hop for hop in reversed(hops)}.values():
            assert isinstance(hop.target, Node)
            for candidate in self._list_hop_inputs(hop.target, hop.frame, selects_mode=hop.target in outermost):
                candidates.setdefault(candidate, []).append(hop)
        # A text option that is given a truth value selects another mode, or is an error.
        flags = self.guards.flags - {SAVED_SETTINGS}
        nearest = [switch for switch in candidates if switch.kind == "env" or switch in flags][:MAX_CANDIDATE_SWITCHES]
        for candidate in sorted(nearest, key=lambda switch: switch.kind != "env"):
            trials = (Switch(candidate.kind, candidate.name, value) for value in _TRIAL_VALUES.get(candidate.kind, ()))
            switch = next((trial for trial in trials if self._blocks_hop(trial, candidates[candidate])), None)
            if switch is not None and self._blocks_every_path(switch, candidates[candidate], by_node, calls):
                # A variable that is compared with "1" is disabled by "true" only because it is another value.
                digits = ("1", "0") if switch == Switch("env", switch.name, "true") else ()
                shorter = (Switch("env", switch.name, digit) for digit in digits)
                yield next((trial for trial in shorter if self._blocks_hop(trial, candidates[candidate])), switch)

    def _blocks_every_path(self, switch: Switch, hops: list[Hop], by_node: dict[Node, Path], calls: FlowCalls) -> bool:
        """Return whether a node of the flow has no default path under `switch`, which blocks one of `hops`."""
        trial, targets = self._get_trial(switch), {hop.target for hop in hops}
        trial.request = self._search.request
        affected = (node for node, path in by_node.items() if any(hop.target in targets for hop in path.iterate_hops()))
        # The later steps of a long flow are shared helpers, which other requests keep running.
        searched = islice(affected, MAX_TRIAL_NODES)
        return any(trial.find_flow_path(node, calls).activation not in ("default", "unknown") for node in searched)

    def _blocks_hop(self, switch: Switch, hops: list[Hop]) -> bool:
        guards = self._get_trial(switch).guards
        return not all(guards.may_execute(hop.target, hop.frame) for hop in hops if isinstance(hop.target, Node))

    def _list_hop_inputs(self, node: Node, frame: Frame | None, *, selects_mode: bool) -> Iterator[Switch]:
        guard: Guard | None = node.guard
        while guard is not None:
            for test in (
                () if guard.is_fallback or _assigns_fallback(node, guard) else _iterate_tests(guard, guard.parent)
            ):
                inputs = self.guards.list_inputs(test, frame)
                if len(inputs) > MAX_INPUTS_PER_TEST and not self.guards.is_complete:
                    inputs = self._select_local_variables(inputs, test)
                # An option that makes a caller exit early selects another mode, and is no way to disable one request.
                if guard.is_branch or not selects_mode or all(switch.kind != "option" for switch in inputs):
                    yield from inputs
            guard = guard.parent

    def _select_local_variables(self, inputs: list[Switch], guard: Guard) -> list[Switch]:
        """Return the variables among `inputs` that occur in the test of `guard` or in a function that it calls."""
        nodes = [guard.test] if guard.test else []
        for node in nodes:
            callees = self.guards.resolve_call(node) if type(node) is Call else ()
            nodes += node.operands if type(node) is Operation else ()
            nodes += (callee.function for callee in callees if type(callee) is FunctionValue)
        sources = [node.source for node in nodes]
        return [item for item in inputs if item.kind == "env" and any(item.name in source for source in sources)]

    def _find_enabling_switches(self, path: Path) -> tuple[Switch, ...]:
        switches: list[Switch] = []
        for hop in path.iterate_hops():
            switches += filter(None, (hop.switch, hop.selection))
            for guard in hop.false_guards:
                inputs = self.guards.list_inputs(guard, hop.frame)
                inputs = sorted(inputs, key=lambda item: item.kind != "env")[:MAX_CANDIDATE_SWITCHES]
                effective = [switch for item in inputs if (switch := self._find_enabling_value(item, guard, hop))]
                switches += effective or map(self._mark_opt_out, inputs)
        # A tool or a command on the way is not what an opt-in request waits for.
        decisive = [
            switch for switch in switches if (switch.kind in ("tool", "command")) != (path.activation == "opt-in")
        ]
        # An API is named only if no condition is false.
        switches = [switch for switch in decisive if switch.kind != "api"] or decisive or switches
        ordered = sorted(dict.fromkeys(reversed(switches)), key=lambda switch: switch.kind != "env")
        return tuple(ordered[:MAX_ENABLING_SWITCHES])

    def _mark_opt_out(self, switch: Switch) -> Switch:
        return Switch("env", switch.name, UNSET) if self.guards.is_set(switch) else switch

    def _find_enabling_value(self, switch: Switch, guard: Guard, hop: Hop) -> Switch | None:
        """Return `switch` with a value that satisfies `guard`. The value is empty if any value does."""
        operands = guard.test.operands if type(guard.test) is Operation else []
        compared = [node.value for node in operands if type(node) is Constant and isinstance(node.value, str)]
        if switch.kind not in _TRIAL_VALUES or switch == SAVED_SETTINGS:
            return Switch("command", compared[0]) if switch.kind == "command" and any(compared) else switch
        preferred = [UNSET] * self.guards.is_set(switch) + ["any"] * (switch.kind == "env")
        for value in (*preferred, *compared, *_TRIAL_VALUES[switch.kind]):
            guards = self._get_trial(Switch(switch.kind, switch.name, value)).guards
            with guards.use_budget(GuardEvaluator.step_budget):
                truth = guards.evaluate_condition(guard, hop.frame).value
            if truth or (truth is None and guards.is_complete):
                return Switch(switch.kind, switch.name, "" if value == "any" else value)
        return None


def _discount_selections(path: Path, is_provider: bool) -> Path:
    """Return `path` without its selections, if the model makes them in a tool or they may pick the default provider."""
    hops = list(path.iterate_hops())
    kinds = {hop.switch.kind for hop in hops if hop.switch}
    selected_kinds = {hop.selection.kind for hop in hops if hop.selection}
    if is_provider and path.entry_point and _waits_only_for_submission(hops):
        return Path(ACTIVATIONS.index(path.entry_point.activation), path.hops, path.entry_point)
    if not selected_kinds or kinds - {"tool"} or any(hop.false_guards for hop in hops):
        return path
    if kinds:
        activation: Activation = "tool"
    elif is_provider and selected_kinds == {"setting"}:
        activation = path.entry_point.activation if path.entry_point else "unknown"
    else:
        return path
    hops = [structs.replace(hop, selection=None) for hop in path.hops]
    return Path(ACTIVATIONS.index(activation), tuple(hops), path.entry_point)


def _waits_only_for_submission(hops: list[Hop]) -> bool:
    """Submitted text that reaches a model is the prompt of an ordinary run."""
    switches = {hop.switch for hop in hops if hop.switch} | {hop.selection for hop in hops if hop.selection}
    return switches == {SUBMISSION} and not any(hop.false_guards for hop in hops)


def _get_origin(url: str) -> str:
    return "/".join(url.split("/")[:3])


def _assigns_fallback(node: Node, guard: Guard) -> bool:
    """Return whether `node` is assigned to what `guard` finds empty, as in `if not url: url = DEFAULT`."""
    target = next((item for item in (node, *node.iterate_ancestors()) if isinstance(item, Assign | Store)), None)
    if target is None or not guard.is_branch or target.guard is not guard or type(target.value) is Call:
        return False
    name = target.variable.name if isinstance(target, Assign) else target.key
    tested = guard.test.operands[0] if type(guard.test) is Operation and guard.test.operands else guard.test
    return name == (tested.identifier if type(tested) is Name else tested.name if type(tested) is Member else None)


def _is_in_function(hop: Hop) -> bool:
    return isinstance(hop.target, Node) and hop.target.guard.function.kind != "module"


def _iterate_tests(guard: Guard | None, ancestor: Guard | None) -> Iterator[Guard]:
    pending, seen = [guard], {ancestor}
    while pending:
        if (current := pending.pop()) is not None and current not in seen:
            seen.add(current)
            pending += (current.parent, *current.alternatives)
            yield current


def _locate_path(path: Path, request: Node) -> tuple[Location, ...]:
    entry = path.entry_point
    locations = [entry.location.with_label(entry.label)] if entry else []
    nodes = [hop.target for hop in path.hops if isinstance(hop.target, Node) and type(hop.target) is not Class]
    for node in dict.fromkeys((*nodes, request)):
        function, line_end = node.guard.function, node.module.content.get_line_span(node.start, 120)[1]
        label = "on import" if function.kind == "module" else f"in {function.name or 'a callback'}"
        locations.append(node.module.content.locate(node.start, min(node.end, line_end), label))
    return tuple(locations)


@cache_per_project
def get_activation_analysis(project: Project) -> ActivationAnalysis:
    return ActivationAnalysis(project)
