"""Searches backward from a node for its most active path from an entry point."""

import heapq
from collections.abc import Iterator

from msgspec import Struct, structs

from auditor.dataflow.activation.flow_calls import FlowCalls
from auditor.dataflow.activation.guards import GuardEvaluator, Truth, is_main_guard
from auditor.dataflow.activation.selectors import SelectorIndex
from auditor.dataflow.activation.triggers import Edge, Target, TriggerIndex
from auditor.dataflow.values import NULL, Frame, Step, get_texts, to_string
from auditor.ir.nodes import (
    Assign,
    Call,
    Class,
    Entry,
    Function,
    Guard,
    Index,
    Mapping,
    Name,
    Node,
    Operation,
    Parameter,
)
from auditor.model.activation import ACTIVATIONS, Activation, Switch
from auditor.model.entry_points import EntryPoint

# The targets that one search may visit, and how many of them once no `default` path remains.
STEP_BUDGET = 3000
INACTIVE_STEP_BUDGET = 30
# The edges that one search may follow. A helper in minified code can have thousands.
EDGE_BUDGET = 20_000
MAX_REQUIREMENT_DEPTH = 5
MAX_VERIFICATIONS = 25
# The evaluation steps for a test around the request, and for a test on a hop that is on no complete path yet.
REQUEST_GUARD_BUDGET, UNVERIFIED_GUARD_BUDGET = 1600, 10
_RESTRICTION_DISTANCE = 2 * STEP_BUDGET
_RANKS = {activation: rank for rank, activation in enumerate(ACTIVATIONS)}
_DEFAULT, _UNKNOWN, _OPT_IN, _COMMAND = (_RANKS[name] for name in ("default", "unknown", "opt-in", "command"))


class Hop(Struct, frozen=True):
    """One target on a path, and the edge by which its function is started."""

    target: Target
    edge: Edge | None = None
    frame: Frame | None = None
    false_guards: tuple[Guard, ...] = ()
    switch: Switch | None = None
    # The path of the edge's requirement.
    required: Path | None = None
    # Whether the conditions of `edge` are yet to be evaluated, which the search does when it follows the edge.
    is_assumed: bool = False
    # The command or setting that a condition on run-time data appears to require.
    selection: Switch | None = None


class Path(Struct, frozen=True):
    rank: int
    # From the entry point to the node.
    hops: tuple[Hop, ...] = ()
    entry_point: EntryPoint | None = None

    @property
    def activation(self) -> Activation:
        return ACTIVATIONS[self.rank]

    def iterate_hops(self) -> Iterator[Hop]:
        for hop in self.hops:
            yield from hop.required.iterate_hops() if hop.required else ()
            yield hop


type _Step = tuple[int, Target | Path, Hop | None]


class PathSearch:
    """A path is as active as its least active hop, so the first one that a best-first search completes is the best.

    What is expensive is verified lazily: a search assumes that a hop can run, and is repeated if it cannot.
    """

    def __init__(self, triggers: TriggerIndex, selectors: SelectorIndex, guards: GuardEvaluator) -> None:
        self._triggers, self._selectors, self.guards = triggers, selectors, guards
        self._paths: dict[Target, Path] = {}
        # The node whose own conditions get the largest budget.
        self.request: Node | None = None
        self._in_progress: set[Target] = set()
        self._verified: set[Target] = set()
        # The best rank that a target can have, for those that a failed search for a `default` path has explored.
        self._lower_bounds: dict[Target, int] = {}

    def find_path(self, start: Target) -> Path:
        if start not in self._paths:
            # Code that only its own result can start has no path.
            if start in self._in_progress or len(self._in_progress) > MAX_REQUIREMENT_DEPTH:
                return Path(_UNKNOWN if start in self._in_progress else _DEFAULT)
            self._verified.add(start)
            self._in_progress.add(start)
            for attempt in range(MAX_VERIFICATIONS):
                explored: list[Target] = []
                path = self._search(start, explored)
                unverified = [hop.target for hop in path.hops if hop.target not in self._verified]
                if path.rank >= _OPT_IN or not unverified or (path.rank != _DEFAULT and attempt):
                    break
                self._verified.update(unverified)
            self._in_progress.remove(start)
            self._paths[start] = path
            self._remember_prefixes(path)
            self._lower_bounds |= dict.fromkeys(explored if path.rank != _DEFAULT else (), path.rank)
        return self._paths[start]

    def find_flow_path(self, node: Node, calls: FlowCalls) -> Path:
        """Return the path of `node` through the `calls` of a flow, which spares a search of its other callers."""
        call = None if type(node) is Class else calls.get(node.guard.function)
        outer = self.find_flow_path(call, calls) if call else None
        if call is None or outer is None or outer.rank == _UNKNOWN:
            return self.find_path(node)
        frame = self.guards.create_frame(node.guard.function, call, None) if _tests_parameter(node) else None
        self._verified.add(node)
        hop, rank = self._evaluate_hop(node, frame)
        return Path(max(rank, outer.rank), (*outer.hops, hop), outer.entry_point)

    def _remember_prefixes(self, path: Path) -> None:
        for index, hop in enumerate(path.hops if path.rank == _DEFAULT else ()):
            if hop.target not in self._in_progress and hop.target not in self._paths:
                self._paths[hop.target] = Path(_DEFAULT, path.hops[: index + 1], path.entry_point)

    def _search(self, start: Target, explored: list[Target]) -> Path:
        # Each item has a rank, two tie breakers, the next target or a complete path, and the hops after it.
        queue: list[tuple[int, int, int, Target | Path, tuple[Hop, ...]]] = [(_DEFAULT, 0, 0, start, ())]
        visited: set[Target] = set()
        dead_end: Path | None = None
        sequence = inactive_steps = 0
        while queue:
            rank, distance, order, target, later = heapq.heappop(queue)
            if later and later[0].is_assumed and (isinstance(target, Path) or target not in visited):
                edge_hop, edge_rank = self._verify_edge(later[0])
                distance += _RESTRICTION_DISTANCE * (_is_restricted(edge_hop) - _is_restricted(later[0]))
                heapq.heappush(queue, (max(rank, edge_rank), distance, order, target, (edge_hop, *later[1:])))
                continue
            if isinstance(target, Path):
                return Path(rank, (*target.hops, *later), target.entry_point)
            if target in visited:
                continue
            visited.add(target)
            explored += [target] if rank == _DEFAULT else []
            inactive_steps += rank != _DEFAULT
            if inactive_steps > INACTIVE_STEP_BUDGET or len(visited) > STEP_BUDGET or sequence > EDGE_BUDGET:
                return Path(max(rank, _UNKNOWN), later if rank != _DEFAULT else ())
            if target not in self._paths and not self._triggers.charge_file_budget(target):
                # The target may have a `default` path, so no less active one may be reported.
                sequence += 1
                heapq.heappush(queue, (max(rank, _UNKNOWN), 0, sequence, Path(_UNKNOWN), later))
                continue
            for step_rank, following, hop in list(self._expand(target)):
                sequence += 1
                hops = (hop, *later) if hop else later
                if step_rank == _UNKNOWN and isinstance(following, Path):
                    candidate = Path(max(rank, _UNKNOWN), (*following.hops, *hops))
                    dead_end = min(dead_end or candidate, candidate, key=lambda path: path.rank)
                else:
                    restrictions = sum(map(_is_restricted, hops))
                    restrictions += isinstance(following, Path) and following.rank != _DEFAULT
                    distance = _RESTRICTION_DISTANCE * restrictions + self._estimate_distance(following) + len(hops)
                    bound = _DEFAULT if isinstance(following, Path) else self._lower_bounds.get(following, _DEFAULT)
                    heapq.heappush(queue, (max(rank, step_rank, bound), distance, sequence, following, hops))
        return dead_end or Path(_UNKNOWN)

    def _estimate_distance(self, target: Target | Path) -> int:
        """Order the search toward the entry points, and toward code that has a known path."""
        if isinstance(target, Path) or target in self._paths:
            return -STEP_BUDGET
        return 3 * self._triggers.modules.get_import_depth(target if isinstance(target, str) else target.module.path)

    def _expand(self, target: Target) -> Iterator[_Step]:
        if target in self._paths:
            yield self._paths[target].rank, self._paths[target], None
        elif isinstance(target, str):
            yield from self._follow_edges(target, Hop(target), _DEFAULT)
        elif self._triggers.is_outside_run(target.module.path):
            yield self._describe_api(target)
        elif type(target) is Class:
            yield from self._follow_edges(target, Hop(target), _DEFAULT)
        else:
            yield from self._expand_node(target)

    def _describe_api(self, node: Node) -> _Step:
        """Return the path of code in a library that the entry points do not import."""
        function = node.guard.function
        while function.kind != "module" and function.guard.function.kind != "module":
            function = function.guard.function
        owner = node if type(node) is Class else function.owner if type(function.owner) is Class else function
        return _OPT_IN, Path(_DEFAULT), Hop(node, switch=Switch("api", owner.name or node.module.path))

    def _evaluate_hop(self, node: Node, frame: Frame | None) -> tuple[Hop, int]:
        """Return `node` with the conditions that keep it from running, and their rank."""
        budget = self.guards.step_budget if node in self._verified else UNVERIFIED_GUARD_BUDGET
        with self.guards.use_budget(REQUEST_GUARD_BUDGET if node is self.request else budget):
            truth = self.guards.evaluate_guard(node.guard, frame)
            if truth.value is False:
                return Hop(node, None, frame, truth.false_guards), self._get_rank(truth, frame)
            selection = self._selectors.find_selection(node.guard, self.guards)
        rank = _DEFAULT if selection is None else _COMMAND if selection.kind == "command" else _OPT_IN
        return Hop(node, None, frame, selection=selection), rank

    def _expand_node(self, node: Node) -> Iterator[_Step]:
        (hop, rank), function = self._evaluate_hop(node, None), node.guard.function
        if not self._triggers.modules.may_be_loaded(node.module.path):
            rank = max(rank, _UNKNOWN)
        if function.kind != "module":
            yield from self._follow_edges(function, hop, rank)
        elif owner := _find_initialized_class(node):
            yield rank, owner, hop
        elif _is_in_main_block(node):
            entries = self._triggers.find_main_entries(function.owner_module.path)
            yield from ((max(rank, _RANKS[entry.activation]), Path(_DEFAULT, (), entry), hop) for entry in entries)
            switch = Switch("command", function.owner_module.path)
            yield max(rank, _COMMAND), Path(_DEFAULT), structs.replace(hop, switch=switch)
        else:
            yield rank, function.owner_module.path, hop

    def _follow_edges(self, callee: Function | Class | str, hop: Hop, rank: int) -> Iterator[_Step]:
        edges = self._triggers.find_edges(callee)
        for edge in edges:
            edge_hop = structs.replace(hop, edge=edge, switch=edge.switch, is_assumed=hop.target in self._verified)
            following = Path(_DEFAULT, (), edge.entry_point) if edge.source is None else edge.source
            yield max(rank, _RANKS[edge.activation]), following, edge_hop
        if self._triggers.is_api(callee):
            switch = Switch("api", callee if isinstance(callee, str) else _get_api_name(callee))
            yield max(rank, _OPT_IN), Path(_DEFAULT), structs.replace(hop, switch=switch)
        elif not edges:
            yield (_UNKNOWN, Path(_UNKNOWN), hop) if rank == _DEFAULT else (rank, Path(_DEFAULT), hop)

    def _verify_edge(self, hop: Hop) -> tuple[Hop, int]:
        """Return `hop` with the conditions of its edge, and their rank."""
        node, edge, rank, frame, false_guards, required = hop.target, hop.edge, _DEFAULT, None, hop.false_guards, None
        assert edge is not None
        site = edge.site
        if site and site.is_resolved and isinstance(node, Node) and type(node) is not Class and _tests_parameter(node):
            # The arguments of this call may decide a guard that the function's callers leave open.
            frame = self.guards.create_frame(node.guard.function, site.call, None, site.skipped_arguments)
            truth = self.guards.evaluate_guard(node.guard, frame)
            rank, false_guards = max(rank, self._get_rank(truth, frame)), truth.false_guards or false_guards
        if site and (key := self._find_unselected_key(site.flow)):
            return Hop(node, edge, frame, false_guards, Switch("setting", *key)), max(rank, _OPT_IN)
        if edge.requirement is not None:
            required = self.find_path(edge.requirement)
            rank = max(rank, required.rank)
        return Hop(node, edge, frame, false_guards, edge.switch, required, selection=hop.selection), rank

    def _find_unselected_key(self, flow: Step) -> tuple[str, str] | None:
        """Return a lookup on `flow` and the key of the callee in its table, if a default run selects other keys."""
        key = None
        for node in flow.nodes:
            if type(node) is Entry and isinstance(node.key, str) and type(node.parent) is Mapping:
                key = node.key
            elif key and type(node) is Index and node.key is not None:
                values = self.guards.evaluate(node.key)
                is_known = all(value == NULL or to_string(value).is_exact for value in values)
                return (
                    (node.key.source.rpartition(".")[2][:40], key)
                    if is_known and key not in get_texts(values)
                    else None
                )
        return None

    def _get_rank(self, truth: Truth, frame: Frame | None) -> int:
        if truth.value is not False:
            return _DEFAULT
        kinds = {switch.kind for guard in truth.false_guards for switch in self.guards.list_inputs(guard, frame)}
        return _COMMAND if "command" in kinds and "env" not in kinds else _OPT_IN


def _is_restricted(hop: Hop) -> bool:
    return bool(hop.false_guards or hop.switch or hop.selection)


def _get_api_name(definition: Function | Class) -> str:
    """Return the name by which a library's user calls `definition`. A method is qualified by its class."""
    owner = definition.owner if type(definition) is Function else None
    if type(owner) is not Class:
        return definition.name
    return owner.name if definition.name == owner.constructor_name else f"{owner.name}.{definition.name}"


def _tests_parameter(node: Node) -> bool:
    """Return whether a condition of `node` tests a parameter of its function directly."""
    guard: Guard | None = node.guard
    tests: list[Node] = []
    while guard is not None:
        tests += [guard.test] if guard.test else []
        guard = guard.parent
    for test in tests:
        if type(test) is Operation:
            tests += test.operands
        elif type(test) is Name and any(type(definition.value) is Parameter for definition in test.definitions or ()):
            return True
    return False


def _is_in_main_block(node: Node) -> bool:
    guard: Guard | None = node.guard
    while guard is not None and not is_main_guard(guard):
        guard = guard.parent
    return guard is not None


def _find_initialized_class(node: Node) -> Class | None:
    """Return the class whose construction evaluates `node`, a part of a field's initializer."""
    for ancestor in (node, *node.iterate_ancestors()):
        if type(ancestor) is Assign and (owner := ancestor.variable.scope.owner_class) is not None:
            # In `Field(default_factory=create)`, the function is only handed over when the class is defined.
            return owner if owner.has_instance_initializers or type(node) is not Call else None
    return None
