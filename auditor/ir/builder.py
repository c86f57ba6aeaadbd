"""Builds one function's IR, and computes its scopes, reaching definitions and guards in the same pass."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from operator import attrgetter
from typing import NamedTuple, Protocol

from auditor.ir.nodes import (
    Assign,
    Body,
    Call,
    Class,
    Concatenation,
    Conditional,
    Constant,
    Entry,
    Function,
    Guard,
    Import,
    Index,
    Member,
    Name,
    Node,
    Operation,
    Operator,
    Return,
    Scope,
    Store,
    Variable,
)

type Definitions = dict[Variable, tuple[Assign, ...]]


class Extent(Protocol):
    """The byte range of a syntax node."""

    @property
    def start_byte(self) -> int: ...
    @property
    def end_byte(self) -> int: ...


class ByteRange(NamedTuple):
    start_byte: int
    end_byte: int


class Builder:
    def __init__(self, function: Function) -> None:
        self.function, self.module, self.body = function, function.owner_module, Body()
        self.scope = self.function_scope = Scope(function.enclosing_scope, function)
        self.guard = Guard(function)
        # Whether the current path has returned, raised or jumped.
        self.is_terminated = False
        self._reaching: Definitions = {}
        # The previous entries of `_reaching`, so that a branch can be undone.
        self._undo_log: list[tuple[Variable, tuple[Assign, ...]]] = []
        self._assignments: list[Assign] = []
        self._local_names: list[Name] = []
        self._unresolved_names: list[tuple[Name, Scope]] = []

    def finish(self, extent: Extent) -> Body:
        if not self.is_terminated:
            self.add_return(extent, Constant(extent.end_byte, extent.end_byte, self.guard, None))
        for name, scope in self._unresolved_names:
            name.variable = find_variable(scope, name.identifier)
            if name.variable is not None:
                name.variable.references.append(name)
        self.body.functions.sort(key=attrgetter("start"))
        self.body.strings.sort(key=attrgetter("start"))
        return self.body

    # Expressions

    def create[N: Node](self, node_type: Callable[..., N], extent: Extent, children: list[Node]) -> N:
        """Create a node whose only field is the list `children`."""
        return link(node_type(extent.start_byte, extent.end_byte, self.guard, children), children)

    def create_constant(self, extent: Extent, value: str | float | bool | None) -> Constant:
        constant = Constant(extent.start_byte, extent.end_byte, self.guard, value)
        if type(value) is str:
            self.body.strings.append(constant)
        elif type(value) is int:
            self.body.numbers.append(constant)
        return constant

    def create_name(self, extent: Extent, identifier: str) -> Name:
        name = Name(extent.start_byte, extent.end_byte, self.guard, identifier)
        self.body.references.setdefault(identifier, []).append(name)
        scope: Scope | None = self.scope
        while scope is not None and scope.function is self.function:
            if (variable := scope.variables.get(identifier)) is not None:
                name.variable, name.definitions = variable, self._reaching.get(variable) or None
                variable.references.append(name)
                self._local_names.append(name)
                return name
            scope = scope.parent
        self._unresolved_names.append((name, self.scope))
        return name

    def create_member(self, extent: Extent, base: Node, name: str) -> Member:
        member = base.parent = Member(_share_start(extent, base), extent.end_byte, self.guard, base, name)
        self.body.references.setdefault(name, []).append(member)
        return member

    def create_index(self, extent: Extent, base: Node, key: Node | None = None) -> Node:
        if key is not None and isinstance(name := _get_key(key), str):
            member = key.parent = self.create_member(extent, base, name)
            return member
        return link(Index(extent.start_byte, extent.end_byte, self.guard, base, key), (base, key))

    def create_entry(self, extent: Extent, key: str | Node, value: Node) -> Entry:
        entry = value.parent = Entry(extent.start_byte, extent.end_byte, self.guard, _get_key(key), value)
        self._register_key(entry, key)
        return entry

    def create_call(self, extent: Extent, callee: Node, arguments: list[Node]) -> Call:
        call = callee.parent = Call(_share_start(extent, callee), extent.end_byte, self.guard, callee, arguments)
        return link(call, arguments)

    def create_operation(self, extent: Extent, operator: Operator, operands: list[Node]) -> Operation:
        return link(Operation(extent.start_byte, extent.end_byte, self.guard, operator, operands), operands)

    def create_concatenation(self, extent: Extent, parts: list[Node]) -> Node:
        if len(parts) == 1 and type(parts[0]) is Constant:
            parts[0].start, parts[0].end = extent.start_byte, extent.end_byte
            return parts[0]
        return self.create(Concatenation, extent, parts) if parts else self.create_constant(extent, "")

    def create_short_circuit(self, extent: Extent, operator: Operator, left: Node, right: Callable[[], Node]) -> Node:
        """`left and right`, `left or right` or `left ?? right`, where `right` is evaluated under a guard."""
        outer, mark = self.guard, len(self._undo_log)
        self.guard = Guard(self.function, outer, left, operator == "and", is_fallback=operator != "and", is_branch=True)
        operand = right()
        self.guard, self.is_terminated = outer, False
        self._merge([self._undo(mark), {}])
        return self.create_operation(extent, operator, [left, operand])

    def create_conditional(
        self, extent: Extent, test: Node, consequence: Callable[[], Node], alternative: Callable[[], Node]
    ) -> Node:
        arms = self.add_branch(test, consequence, alternative)
        return link(Conditional(extent.start_byte, extent.end_byte, self.guard, test, *arms), (test, *arms))

    def create_import(self, extent: Extent, specifier: str) -> Import:
        node = Import(extent.start_byte, extent.end_byte, self.guard, specifier)
        self.body.imports.append(node)
        return node

    def create_function(self, extent: Extent, name: str, lower_body: Callable[[Function], Body]) -> Function:
        scope = self.scope
        # The members of a class are not in scope in its methods.
        while scope.owner_class is not None and scope.parent is not None:
            scope = scope.parent
        function = Function(extent.start_byte, extent.end_byte, self.guard, name, self.module, scope, lower_body)
        self.body.functions.append(function)
        return function

    def create_class(self, extent: Extent, name: str, bases: list[Node], constructor_name: str) -> Class:
        members = Scope(self.scope, self.function)
        members.owner_class = Class(
            extent.start_byte, extent.end_byte, self.guard, name, bases, members, constructor_name
        )
        return link(members.owner_class, bases)

    # Variables

    @contextmanager
    def enter_scope(self, scope: Scope | None = None) -> Iterator[None]:
        outer = self.scope
        self.scope = scope or Scope(outer, self.function)
        yield
        self.scope = outer

    def declare(self, identifier: str, scope: Scope | None = None) -> Variable:
        scope = scope or self.scope
        if identifier not in scope.variables:
            scope.variables[identifier] = Variable(identifier, scope)
        return scope.variables[identifier]

    def assign(self, extent: Extent, variable: Variable, value: Node | None, annotation: Node | None = None) -> Assign:
        assignment = Assign(extent.start_byte, extent.end_byte, self.guard, variable, value, annotation)
        variable.definitions.append(assignment)
        if variable.scope.function is self.function:
            self._assignments.append(assignment)
            self._set_reaching(variable, (assignment,))
        if value is not None:
            value.parent = assignment
        if annotation is not None:
            annotation.parent = assignment
        return assignment

    def hold_value(self, extent: Extent, value: Node) -> Callable[[Extent], Name]:
        """Assign `value` to a temporary variable, and return a function that creates a reference to it."""
        variable = Variable("", self.scope, is_constant=True)
        definitions = (link(Assign(extent.start_byte, extent.end_byte, self.guard, variable, value), (value,)),)
        variable.definitions += definitions

        def create_reference(use: Extent) -> Name:
            variable.references.append(Name(use.start_byte, use.end_byte, self.guard, "", variable, definitions))
            return variable.references[-1]

        return create_reference

    def add_store(self, extent: Extent, base: Node, key: str | Node, value: Node) -> Store:
        store = link(Store(extent.start_byte, extent.end_byte, self.guard, base, _get_key(key), value), (base, value))
        self._register_key(store, key)
        return store

    def _register_key(self, node: Entry | Store, key: str | Node) -> None:
        if isinstance(key, Node):
            key.parent = node
        if isinstance(node.key, str):
            self.body.references.setdefault(node.key, []).append(node)

    # Control flow

    def add_return(self, extent: Extent, value: Node, *, is_final: bool = True) -> Return:
        """`is_final` is false for a `yield`."""
        node = value.parent = Return(extent.start_byte, extent.end_byte, self.guard, value)
        self.body.returns.append(node)
        self.is_terminated = self.is_terminated or is_final
        return node

    def add_branch[T](self, test: Node | None, consequence: Callable[[], T], alternative: Callable[[], T]) -> list[T]:
        """Lower both arms, and continue on the paths that do not terminate. Return what each arm returns."""
        outer, was_terminated, results = self.guard, self.is_terminated, []
        exits: list[tuple[Guard, Definitions]] = []
        is_narrowed, is_branch = False, test is not None and type(test) is not Constant
        for expected, lower_arm in ((True, consequence), (False, alternative)):
            mark, self.is_terminated = len(self._undo_log), False
            entry = self.guard = Guard(self.function, outer, test, expected, is_branch=is_branch)
            results.append(lower_arm())
            changes = self._undo(mark)
            is_narrowed = is_narrowed or self.is_terminated or self.guard is not entry
            if not self.is_terminated:
                exits.append((self.guard, changes))
        self._merge([changes for _, changes in exits])
        self.is_terminated = was_terminated or not exits
        if len(exits) == 1:
            self.guard = _copy_conditions(exits[0][0], outer)
        elif is_narrowed and exits:
            self.guard = Guard(self.function, outer, alternatives=tuple(guard for guard, _ in exits))
        else:
            self.guard = outer
        return results

    @contextmanager
    def enter_loop(self, test: Node | None = None) -> Iterator[None]:
        """Lower code that runs any number of times, or that a jump may leave at any statement."""
        outer, was_terminated = self.guard, self.is_terminated
        mark, first_assignment, first_name = len(self._undo_log), len(self._assignments), len(self._local_names)
        self.guard = Guard(self.function, outer, test)
        yield
        self._undo(mark)
        assigned = self._group_assignments(first_assignment)
        for name in self._local_names[first_name:] if assigned else ():
            if name.variable in assigned and name.definitions is not None:
                on_entry = self._reaching.get(name.variable, ())
                if on_entry and on_entry[0] in name.definitions:
                    name.definitions = tuple(dict.fromkeys((*name.definitions, *assigned[name.variable])))
        self._merge([assigned, {}])
        self.guard, self.is_terminated = outer, was_terminated

    def add_try(self, lower_body: Callable[[], None], handlers: list[Callable[[], None]]) -> None:
        first_assignment = len(self._assignments)

        def lower_failure() -> None:
            # The body of a `try` always starts, and whether a handler runs is determined at runtime.
            self.guard.test = None
            self._merge([self._group_assignments(first_assignment), {}])
            self._add_handlers(handlers)

        if handlers:
            self.add_branch(Constant(0, 0, self.guard, True), lower_body, lower_failure)
        else:
            lower_body()

    def _add_handlers(self, handlers: list[Callable[[], None]]) -> None:
        # A recursive closure would be a reference cycle, which keeps the syntax tree until a garbage collection.
        if len(handlers) > 1:
            self.add_branch(None, handlers[0], lambda: self._add_handlers(handlers[1:]))
        else:
            handlers[0]()

    def _group_assignments(self, first_index: int) -> Definitions:
        grouped: dict[Variable, list[Assign]] = {}
        for assignment in self._assignments[first_index:]:
            grouped.setdefault(assignment.variable, []).append(assignment)
        return {variable: tuple(assignments) for variable, assignments in grouped.items()}

    def _set_reaching(self, variable: Variable, definitions: tuple[Assign, ...]) -> None:
        self._undo_log.append((variable, self._reaching.get(variable, ())))
        self._reaching[variable] = definitions

    def _undo(self, mark: int) -> Definitions:
        """Restore the definitions at `mark`, and return the ones that had replaced them."""
        changes: Definitions = {}
        while len(self._undo_log) > mark:
            variable, previous = self._undo_log.pop()
            changes.setdefault(variable, self._reaching[variable])
            self._reaching[variable] = previous
        return changes

    def _merge(self, paths: list[Definitions]) -> None:
        for variable in {variable: None for changes in paths for variable in changes} if any(paths) else ():
            before = self._reaching.get(variable, ())
            merged = {assignment: None for changes in paths for assignment in changes.get(variable, before)}
            self._set_reaching(variable, tuple(merged))


def _copy_conditions(guard: Guard, outer: Guard) -> Guard:
    """Return the conditions between `outer` and `guard`, for the code that follows the branch."""
    if guard is outer or guard.parent is None:
        return guard
    if guard.parent is not outer:
        return Guard(guard.function, outer, alternatives=(guard,))
    return Guard(guard.function, outer, guard.test, guard.expected)


def link[N: Node](parent: N, children: Iterable[Node | None]) -> N:
    for child in children:
        if child is not None:
            child.parent = parent
    return parent


def find_variable(scope: Scope | None, identifier: str) -> Variable | None:
    while scope is not None:
        if (variable := scope.variables.get(identifier)) is not None:
            return variable
        scope = scope.parent
    return None


def _share_start(extent: Extent, child: Node) -> int:
    """Return the start of `extent`, as the `int` object of `child` if it is equal. Offsets are a quarter of the IR."""
    start = extent.start_byte
    return child.start if start == child.start else start


def _get_key(key: str | Node) -> str | Node:
    if type(key) is Constant and (type(key.value) is str or (type(key.value) is int and key.value >= 0)):
        return str(key.value)
    return key
