"""Evaluates the contents of mappings and sequences."""

from abc import abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator

from msgspec import Struct, structs

from auditor.catalog.models import load_models
from auditor.dataflow.arguments import get_positional, select_arguments
from auditor.dataflow.memoization import MemoizingEvaluator
from auditor.dataflow.values import (
    NULL,
    UNKNOWN,
    Container,
    External,
    Frame,
    Scalar,
    Value,
    Values,
    create_string,
    derive_unknown,
    get_exact_text,
    is_unknown,
)
from auditor.ir.nodes import (
    Call,
    Concatenation,
    Conditional,
    Entry,
    Mapping,
    Member,
    Name,
    Node,
    Opaque,
    Operation,
    Parameter,
    Sequence,
    Spread,
    Store,
)

MAX_SPREAD_DEPTH = 4
_MUTATION_MODES = ("append", "extend", "put")


class Item(Struct, frozen=True):
    """An item of a container."""

    # The key or the index, or None if it is unknown.
    key: str | None
    node: Node
    frame: Frame | None
    # True if `node` is itself a container, of unknown contents, that supplies any number of items.
    is_spread: bool = False
    # The `Entry` or `Store` that gives the item its key.
    entry: Entry | Store | None = None


class ContainerEvaluator(MemoizingEvaluator):
    @abstractmethod
    def get_member(self, bases: Values, name: str, node: Node) -> Values: ...

    def attach_mutations(self, values: Values, key: Hashable, find_references: Callable[[], Iterable[Node]]) -> Values:
        """Add to each container in `values` the modifications made through the variable or field `key`."""
        if not any(type(value) is Container for value in values):
            return values
        if key not in self.program.mutations:
            self.program.mutations[key] = tuple(filter(None, map(_find_mutation, find_references())))
        mutations = self.program.mutations[key]
        return tuple(
            structs.replace(value, mutations=tuple(dict.fromkeys((*value.mutations, *mutations))))
            if type(value) is Container and mutations
            else value
            for value in values
        )

    def list_items(self, container: Container, depth: int = 0) -> tuple[Item, ...]:
        """Return the items in order, with spreads, sums and mutations expanded."""
        items = self.memoize(self._compute_items, container, depth)
        is_unknown_spread = not items and not self.is_complete
        return (
            (Item(None, Opaque(0, 0, container.node.guard, []), None, is_spread=True),) if is_unknown_spread else items
        )

    def _compute_items(self, container: Container, depth: int) -> tuple[Item, ...]:
        items = list(self._expand(_get_written_items(container), container.frame, container.is_mapping, depth))
        starts_open = type(container.node) is Sequence and Spread in map(type, container.node.items[:1])
        is_fixed = [not item.is_spread and not starts_open for item in items]
        for mutation in container.mutations:
            frame = container.frame if container.frame and container.frame.function is mutation.guard.function else None
            if self.may_execute(mutation, frame):
                items += self._list_added_items(mutation, frame, container.is_mapping, depth)
        if container.is_mapping:
            return tuple(items)
        fixed_count = is_fixed.index(False) if False in is_fixed else len(is_fixed)
        return tuple(
            structs.replace(item, key=str(index) if index < fixed_count else None) for index, item in enumerate(items)
        )

    def _list_added_items(self, mutation: Node, frame: Frame | None, is_mapping: bool, depth: int) -> Iterable[Item]:
        if type(mutation) is Store:
            return [Item(self._evaluate_key(mutation.key, frame), mutation.value, frame, entry=mutation)]
        assert type(mutation) is Call
        if _is_merge(mutation):
            return self._expand(map(_as_spread, mutation.arguments[1:]), frame, is_mapping, depth)
        model = load_models(mutation.module.language, "operation").find(f"*.{mutation.name}")
        assert model is not None
        operands = [select_arguments(mutation, selector) for selector in model.arguments[1:]]
        if model.mode == "put":
            return [Item(self._evaluate_key(key, frame), value, frame) for key in operands[0] for value in operands[1]]
        if model.mode == "append":
            return self._expand(operands[0], frame, is_mapping, depth)
        return self._expand(map(_as_spread, mutation.arguments), frame, is_mapping, depth)

    def _expand(self, nodes: Iterable[Node], frame: Frame | None, is_mapping: bool, depth: int) -> Iterator[Item]:
        for node in nodes:
            if type(node) is Entry:
                yield Item(self._evaluate_key(node.key, frame), node.value, frame, entry=node)
            elif type(node) is not Spread:
                yield Item(None, node, frame)
            else:
                values = [value for value in self.evaluate(node.value, frame) if type(value) is not Scalar]
                values = [_view_as_container(value) if is_mapping else value for value in values]
                inner = [value for value in values if type(value) is Container and depth < MAX_SPREAD_DEPTH]
                # Alternatives that were built from one another share most of their items.
                groups = (self.list_items(value, depth + 1) for value in inner if value.is_mapping == is_mapping)
                yield from {(item.node, item.frame): item for group in groups for item in group}.values()
                if len(inner) < len(values):
                    yield Item(None, node.value, frame, is_spread=True)

    def _evaluate_key(self, key: str | Node, frame: Frame | None) -> str | None:
        if isinstance(key, str):
            return key
        return get_exact_text(self.evaluate_key(key, frame))

    def evaluate_key(self, key: Node, frame: Frame | None) -> Values:
        return self.evaluate(key, frame) if self.caller_index else (UNKNOWN,)

    def evaluate_item(self, item: Item) -> Values:
        values = self.evaluate(item.node, item.frame)
        if item.is_spread:
            return derive_unknown(values)
        return self.extend_flows(values, item.entry) if item.entry else values

    def get_container_member(self, container: Container, name: str, node: Node) -> Values:
        if not container.is_mapping and not name.isdigit():
            return (UNKNOWN,)
        groups: list[Values] = []
        is_certain = False
        for item in self.list_items(container):
            if item.is_spread:
                others = tuple(value for value in self.evaluate(item.node, item.frame) if type(value) is not Container)
                groups.append(self.get_member(others, name, node))
            elif item.key is None or item.key == name:
                # An entry of the literal itself replaces what precedes it.
                if item.key == name and item.entry is not None and item.entry.parent is container.node:
                    groups.clear()
                groups.append(self.evaluate_item(item))
                is_certain = is_certain or (item.key == name and type(item.entry) is not Store)
        return self.join([*groups, () if is_certain else (NULL,)])

    def get_spread_argument(self, values: Values, name: str, node: Node) -> Values:
        """Return what a spread argument can pass for the parameter `name`."""
        members = self.join(
            self.get_elements((value,), node)
            if type(value) is Container and not value.is_mapping
            else self.get_member((value,), name, node)
            for value in values
        )
        return tuple(value for value in members if value != NULL)

    def get_elements(self, values: Values, node: Node, *, takes_keys: bool = False) -> Values:
        """Return any item of each container. With `takes_keys`, a mapping gives its keys, as iteration does."""
        groups: list[Values] = []
        for value in values:
            if type(value) is not Container:
                groups.append(() if type(value) is Scalar else derive_unknown((value,)))
            elif value.is_mapping and takes_keys:
                groups.append(
                    tuple(create_string(item.key) if item.key else UNKNOWN for item in self.list_items(value))
                )
            else:
                groups += map(self.evaluate_item, self.list_items(value))
        # An empty container may be filled through an alias.
        return self.join(groups) or (UNKNOWN,)

    def flatten_value(self, value: Value, depth: int = 0) -> Values:
        """Return `value`, or for a container, an unknown string with the taint of its contents."""
        if type(value) is not Container:
            return (value,)
        if depth >= MAX_SPREAD_DEPTH or not self.flattens_containers:
            return (UNKNOWN,)
        return self.memoize(self._flatten_container, value, depth, "contents") or (UNKNOWN,)

    def _flatten_container(self, container: Container, depth: int, _key: str) -> Values:
        contents = (inner for item in self.list_items(container) for inner in self.evaluate_item(item))
        return derive_unknown(part for inner in contents for part in self.flatten_value(inner, depth + 1))

    @property
    def flattens_containers(self) -> bool:
        return self.tracks_taint and not self.is_path_sensitive

    @property
    def tracks_taint(self) -> bool:
        return False

    def find_options(self, call: Call, frame: Frame | None = None) -> tuple[list[Item], bool]:
        """Return the keywords of `call` and the fields of its mapping arguments, and whether those are all."""
        is_option = (
            (Entry, Spread)
            if call.module.has_keyword_arguments
            else (Entry, Spread, Mapping, Name, Member, Call, Operation, Conditional)
        )
        written = [_as_spread(node) for node in call.arguments if type(node) in is_option]
        items = list(self._expand(written, frame, True, 0))
        opaque = [
            item for item in items if item.is_spread and any(map(is_unknown, self.evaluate(item.node, item.frame)))
        ]
        return [item for item in items if item.key is not None], not opaque


def _view_as_container(value: Value) -> Value:
    """A literal of a library's struct has the fields that it sets."""
    if type(value) is External and value.call and value.call.is_literal and value.path.endswith("()"):
        return Container(value.call, value.frame, is_mapping=True)
    return value


def _as_spread(node: Node) -> Node:
    return node if type(node) in (Entry, Spread) else Spread(node.start, node.end, node.guard, node)


def _get_written_items(container: Container) -> Iterable[Node]:
    node = container.node
    if type(node) is Mapping:
        return node.entries
    if type(node) is Sequence:
        return node.items
    if type(node) is Concatenation:
        return map(_as_spread, node.parts)
    if type(node) is Call:
        return map(_as_spread, node.arguments)
    assert type(node) is Parameter and container.frame is not None
    call = container.frame.call
    if container.is_mapping:
        return [argument for argument in call.arguments if type(argument) in (Entry, Spread)]
    return get_positional(call)[node.position + container.frame.skipped_arguments :]


def _find_mutation(reference: Node) -> Node | None:
    """Return the store or the call that modifies the container `reference`."""
    parent = reference.parent
    if type(parent) is Store:
        return parent if parent.base is reference else None
    if type(parent) is Call and parent.arguments[:1] == [reference] and _is_merge(parent):
        return parent
    if type(parent) is not Member or type(call := parent.parent) is not Call or call.callee is not parent:
        return None
    return call if is_mutating_method(call.module.language, call.name) else None


def _is_merge(call: Call) -> bool:
    """Return whether `call` is `Object.assign`, which modifies its first argument."""
    return call.name == "assign" and getattr(call.receiver, "identifier", "") == "Object"


def is_mutating_method(language: str, name: str) -> bool:
    model = load_models(language, "operation").find(f"*.{name}")
    return model is not None and model.mode in _MUTATION_MODES
