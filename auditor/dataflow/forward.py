"""Follows a value forward to its uses, through variables, containers, fields, calls, returns and imports."""

from collections import deque
from collections.abc import Iterable, Set

from msgspec import Struct

from auditor.catalog.models import Model, load_models
from auditor.dataflow.arguments import RECEIVER, get_positional, select_arguments
from auditor.dataflow.closures import find_factory_call
from auditor.dataflow.evaluator import Evaluator
from auditor.dataflow.exports import ExportIndex
from auditor.dataflow.memoization import CallerIndex
from auditor.dataflow.program import get_receiver_owner
from auditor.dataflow.values import ClassValue, External, FunctionValue, Instance, Namespace, Step, Value
from auditor.ir.nodes import (
    Assign,
    Call,
    Class,
    Concatenation,
    Conditional,
    Constant,
    Entry,
    Function,
    Index,
    Mapping,
    Member,
    Name,
    Node,
    Opaque,
    Operation,
    Parameter,
    Return,
    Sequence,
    Spread,
    Store,
    Variable,
)

# In an access path: a key, or a sequence index, that is determined at runtime.
ANY_KEY, ANY_INDEX = "*", "#"
MAX_ACCESS_PATH_DEPTH = 6
MAX_CALL_DEPTH = 6
MAX_TUPLE_LENGTH = 12


class State(Struct, frozen=True):
    """The tracked value is the value of `flow.node`, or is inside it at the access path `fields`."""

    flow: Step
    fields: tuple[str, ...] = ()
    # The calls through which the value entered the current function, innermost last.
    calls: tuple[Call, ...] = ()
    # What the analysis knows of the value, such as its library path.
    tag: str = ""

    @property
    def node(self) -> Node:
        return self.flow.node


class ForwardContext(Struct, frozen=True):
    types: Evaluator
    exports: ExportIndex
    caller_index: CallerIndex


class ForwardAnalysis:
    step_budget = 2000

    def __init__(self, context: ForwardContext) -> None:
        self.context, self.types, self.program = context, context.types, context.types.program
        self._pending: deque[State] = deque()
        self._visited: set[tuple[Node, tuple[str, ...], tuple[Call, ...], str]] = set()
        # The states that were not followed, because the budget was exhausted.
        self.unfinished: list[State] = []

    def run(self) -> None:
        for _ in range(self.step_budget):
            if not self._pending:
                break
            self._advance(self._pending.popleft())
        self.unfinished += self._pending
        self._pending.clear()

    def start(self, node: Node, tag: str = "", fields: tuple[str, ...] = ()) -> None:
        self._enqueue(State(Step(node), fields, (), tag))

    def move(self, state: State, node: Node, fields: tuple[str, ...] | None = None, tag: str | None = None) -> None:
        """Continue `state` at `node`."""
        fields, tag = state.fields if fields is None else fields, state.tag if tag is None else tag
        self._enqueue(State(Step(node, state.flow), fields, state.calls, tag))

    def _enqueue(self, state: State) -> None:
        key = state.flow.node, state.fields, state.calls[-1:], state.tag
        if len(state.fields) > MAX_ACCESS_PATH_DEPTH:
            self.on_escape(state)
        elif key not in self._visited and self.is_followed(state):
            self._visited.add(key)
            self._pending.append(state)

    # What an analysis decides

    def is_followed(self, state: State) -> bool:
        return True

    def on_key(self, state: State, access: Index) -> None:
        """The value is the key of a subscript."""

    def on_escape(self, state: State) -> None:
        """The value leaves the analyzed code."""

    def on_library_argument(self, state: State, call: Call, path: str, slot: str) -> None:
        """The value is the receiver or an argument of the library function `path`. `slot` is a selector."""

    def on_unused_export(self, state: State) -> None:
        """The value is public, and no analyzed code reads it."""

    def on_callee(self, state: State, call: Call) -> None:
        """The value is called."""

    def on_member(self, state: State, access: Member | Index | Store) -> None:
        """A member of the value itself is read or written."""

    def on_concatenation(self, state: State, node: Node) -> None:
        """The value becomes part of a string."""

    def on_class(self, state: State, definition: Class | Function) -> None:
        """The value is a base class or a decorator of `definition`."""

    def on_record_field(self, state: State, call: Call, definition: Class, name: str) -> None:
        """The generated constructor of `definition`, which `call` invokes, stores the value in the field `name`."""

    def on_return(self, state: State, node: Return) -> None:
        """The value is returned."""

    def on_annotation(self, state: State, assignment: Assign) -> None:
        """The value is the declared type of a variable."""

    def get_unresolved_tag(self, state: State) -> str | None:
        """Return the tag for a field access that matches by name only, or None if it is not followed."""
        return state.tag

    def get_relevant_members(self, state: State) -> Set[str] | None:
        """Return the members through which the tracked value can be used, or None for all."""
        return None

    # Propagation

    def _advance(self, state: State) -> None:
        node = state.node
        match parent := node.parent:
            case Assign():
                if parent.annotation is node:
                    self.on_annotation(state, parent)
                elif not state.fields or state.fields[0] not in parent.omitted_keys:
                    self.flow_to_variable(state, parent.variable, parent)
                    self.move(state, parent)
            case Member() | Index():
                if parent.base is node:
                    self._read_member(state, parent)
                elif type(parent) is Index:
                    self.on_key(state, parent)
            case Call():
                if parent.callee is not node:
                    self.pass_argument(state, parent, str(get_positional(parent).index(node)))
                elif not state.fields:
                    self.on_callee(state, parent)
            case Entry() if parent.value is node:
                self._enter_entry(state, parent)
            case Store():
                if parent.value is node:
                    key = parent.key if isinstance(parent.key, str) else ANY_KEY
                    self.flow_into(self._extend(state, parent), parent.base, (key, *state.fields))
                elif parent.base is node and not state.fields:
                    self.on_member(state, parent)
            case Sequence():
                is_tuple = len(parent.items) <= MAX_TUPLE_LENGTH and Spread not in map(type, parent.items)
                self.move(state, parent, (str(parent.items.index(node)) if is_tuple else ANY_INDEX, *state.fields))
            case Spread():
                self._spread(state, parent)
            case Concatenation():
                if state.fields and _is_index(state.fields[0]) and parent.parts[0].start == parent.start:
                    self.move(state, parent, (ANY_INDEX, *state.fields[1:]))
                else:
                    self.on_concatenation(state, parent)
            case Conditional() if parent.test is not node:
                self.move(state, parent)
            case Operation():
                self._apply_operator(state, parent)
            case Return():
                self.on_return(state, parent)
                self._return(state, parent)
            case Parameter():
                self.move(state, parent)
            case Class() | Function() if not state.fields:
                self.on_class(state, parent)
            case Opaque():
                self.on_escape(self._extend(state, parent))

    def _extend(self, state: State, node: Node) -> State:
        return State(Step(node, state.flow), state.fields, state.calls, state.tag)

    def _apply_operator(self, state: State, operation: Operation) -> None:
        operator = operation.operator
        if operator in ("or", "??", "either") or (operator == "and" and operation.operands[-1] is state.node):
            self.move(state, operation)
        elif operator == "%":
            self.on_concatenation(state, operation)

    def _enter_entry(self, state: State, entry: Entry) -> None:
        key, state = entry.key if isinstance(entry.key, str) else ANY_KEY, self._extend(state, entry)
        if type(entry.parent) is Call:
            self.pass_argument(state, entry.parent, key)
        elif entry.parent is not None:
            self.move(state, entry.parent, (key, *state.fields))

    def _spread(self, state: State, spread: Spread) -> None:
        outer, fields = spread.parent, state.fields
        if type(outer) is Call:
            slot = fields[0] if fields and not _is_index(fields[0]) else ANY_INDEX
            self.pass_argument(State(state.flow, fields[1:], state.calls, state.tag), outer, slot)
        elif type(outer) is Sequence:
            self.move(state, outer, (ANY_INDEX, *fields[1:]))
        elif outer is not None and not (fields and _is_overridden(spread, fields[0])):
            self.move(state, outer)

    def _read_member(self, state: State, access: Member | Index) -> None:
        fields, call = state.fields, access.parent
        if not fields:
            self.on_member(state, access)
        elif type(access) is Index:
            if access.key is not None or access.yields_values or _is_index(fields[0]):
                self.move(state, access, fields[1:])
        elif type(access) is Member:
            is_method = type(call) is Call and call.callee is access
            if _matches_key(fields[0], access.name) and not (is_method and fields[0] == ANY_KEY):
                self.move(state, access, fields[1:])
            elif is_method and type(call) is Call:
                self.pass_receiver(state, call)

    # Variables and fields

    def flow_to_variable(self, state: State, variable: Variable, assignment: Assign | None = None) -> None:
        """Continue at the reads of `variable`, or with `assignment`, at those that it reaches."""
        state = self._extend(state, assignment) if assignment else state
        scope = variable.scope
        if scope.owner_class is not None:
            self.flow_to_field(state, scope.owner_class, variable.name)
        is_local = assignment is not None and assignment.guard.function is scope.function
        members = self.get_relevant_members(state)
        references = self.program.find_references(variable, members)
        store = _find_overwrite(assignment, references, state.fields[0]) if assignment and state.fields else None
        for name in references:
            is_reached = not is_local or name.definitions is None or assignment in name.definitions
            if store is not None and name.guard.function is store.guard.function and name.start > store.value.end:
                continue
            if is_reached and _may_use_member(name, members):
                self._enqueue(
                    State(Step(name, state.flow), state.fields, _keep_calls(state, scope.function), state.tag)
                )
        if scope.function.kind == "module" and scope.owner_class is None:
            imports = self.context.exports.find_imports(variable)
            for node, fields in imports:
                self._enqueue(State(Step(node, state.flow), (*fields, *state.fields), (), state.tag))
            if not references and not imports and self.context.exports.is_public(variable):
                self.on_unused_export(state)

    def flow_to_field(self, state: State, definition: Class, name: str) -> None:
        accesses = self.context.caller_index.find_field_accesses(definition, name)
        reads = [(node, is_resolved) for node, is_resolved in accesses if type(node) is Member]
        for read, is_resolved in reads:
            if (tag := state.tag if is_resolved else self.get_unresolved_tag(state)) is not None:
                self._enqueue(State(Step(read, state.flow), state.fields, (), tag))
        hierarchy = self.types.get_hierarchy(definition)
        untyped = load_models(definition.module.language, "untyped")
        bases = [path for current in hierarchy for path in self.types.get_external_bases(current)]
        # A library base class, or reflection, may read the field.
        is_incomplete = (definition, name, False) in self.context.caller_index.incomplete_members
        if not reads or is_incomplete or not all(map(untyped.find, bases)):
            self.on_escape(state)

    def flow_into(self, state: State, target: Node, fields: tuple[str, ...]) -> None:
        """Continue with the value stored inside the object `target`, at the access path `fields`."""
        if len(fields) > MAX_ACCESS_PATH_DEPTH:
            self.on_escape(state)
            return
        owner = get_receiver_owner(target)
        classes = [owner] if type(owner) is Class else [
            value.definition for value in self.types.evaluate(target) if isinstance(value, Instance | ClassValue)
        ]  # fmt: skip
        stored = State(state.flow, fields, state.calls, state.tag)
        if classes and fields[0] not in (ANY_KEY, ANY_INDEX):
            for definition in classes:
                self.flow_to_field(State(state.flow, fields[1:], (), state.tag), definition, fields[0])
        elif variables := self._find_stored_variables(target, fields[0]):
            for variable in variables:
                self.flow_to_variable(State(state.flow, fields[1:], (), state.tag), variable)
        elif type(target) is Member:
            self.flow_into(state, target.base, (target.name, *fields))
        elif type(target) is Index:
            self.flow_into(state, target.base, (ANY_KEY, *fields))
        elif type(owner) is Mapping:
            self.move(stored, owner)
            self.on_escape(stored)
        elif type(target) is Name and target.variable is not None and target.variable.definitions:
            self.flow_to_variable(stored, target.variable)
            # The object came from elsewhere, where it is still visible.
            if not all(type(node.value) in (Mapping, Sequence) for node in target.variable.definitions):
                self.on_escape(stored)
        else:
            self.on_escape(stored)

    def _find_stored_variables(self, target: Node, name: str) -> list[Variable]:
        """Return the variables of other modules that a store to member `name` of `target` assigns."""
        namespaces = (value for value in self.types.evaluate(target) if type(value) is Namespace)
        variables = (variable for value in namespaces for variable in self.types.find_exported_variables(value, name))
        return [variable for variable in variables if variable.is_shared]

    # Calls

    def pass_receiver(self, state: State, call: Call) -> None:
        for callee in self.types.resolve_call(call):
            if type(callee) is External:
                self.on_library_argument(state, call, callee.path, RECEIVER)

    def pass_argument(self, state: State, call: Call, slot: str, callees: Iterable[Value] | None = None) -> None:
        for callee in self.types.resolve_call(call) if callees is None else callees:
            if type(callee) is FunctionValue:
                self.enter_function(state, call, callee.function, slot, int(callee.is_unbound))
            elif type(callee) is ClassValue:
                self._construct(state, call, callee.definition, slot)
            elif type(callee) is External:
                self.on_library_argument(state, call, callee.path, slot)

    def _construct(self, state: State, call: Call, definition: Class, slot: str) -> None:
        if constructor := self.types.find_constructor(definition):
            self.enter_function(state, call, constructor, slot)
            return
        fields = self.types.list_declared_fields(definition)
        name = fields[int(slot)] if slot.isdigit() and int(slot) < len(fields) else slot
        hierarchy = self.types.get_hierarchy(definition)
        bases = [path for current in hierarchy for path in self.types.get_external_bases(current)]
        if name in fields:
            self.flow_to_field(self._extend(state, call), definition, name)
            self.on_record_field(state, call, definition, name)
        for path in bases if name not in fields else ():
            self.on_library_argument(state, call, path, slot)
        if name not in fields and not bases:
            self.on_escape(self._extend(state, call))

    def enter_function(self, state: State, call: Call, function: Function, slot: str, skipped: int = 0) -> None:
        """Continue at the parameter of `function` that receives the argument `slot` of `call`."""
        parameters = self.program.lower(function).parameters
        position = int(slot) - skipped if slot.isdigit() else None
        named = [
            parameter
            for parameter in parameters
            if not parameter.collects
            and (
                parameter.position == position if position is not None else slot in (parameter.name, ANY_KEY, ANY_INDEX)
            )
        ]
        collects = "positional" if _is_index(slot) else "keywords"
        targets = [(parameter, state.fields) for parameter in named if position is None or position >= 0]
        if not named or slot in (ANY_KEY, ANY_INDEX):
            key = ANY_INDEX if _is_index(slot) else slot
            targets += [(node, (key, *state.fields)) for node in parameters if node.collects == collects]
        calls, flow = (*state.calls[1 - MAX_CALL_DEPTH :], call), Step(call, state.flow)
        for parameter, fields in targets:
            self._enqueue(State(Step(parameter, flow), fields, calls, state.tag))
        if isinstance(function.owner, Class) and function.name != function.owner.constructor_name:
            self._enter_overrides(state, call, function, slot, skipped)

    def _enter_overrides(self, state: State, call: Call, function: Function, slot: str, skipped: int) -> None:
        assert isinstance(function.owner, Class)
        if type(call.receiver) is Operation or skipped:
            return
        for subclass in self.context.caller_index.find_subclasses(function.owner):
            variable = subclass.members.variables.get(function.name)
            if variable and variable.definitions and type(override := variable.definitions[-1].value) is Function:
                self.enter_function(state, call, override, slot)

    def _return(self, state: State, node: Return) -> None:
        function, flow = node.guard.function, Step(node, state.flow)
        call = function.parent.parent if type(function.parent) is Entry else None
        if type(call) is Call and (model := find_operation(self.types, call)) and model.mode == "default":
            self.move(State(flow, state.fields, (), state.tag), call)
        elif type(call := function.parent) is Call and call.callee is not function and self._is_library_call(call):
            self.on_callback_result(State(flow, state.fields, state.calls, state.tag), call)
        elif state.calls and _has_entered(state, function):
            for result in _list_results(state.calls[-1], node.index):
                self._enqueue(State(Step(result, flow), state.fields, state.calls[:-1], state.tag))
        elif state.calls and function.owner is None and _has_entered(state, function.guard.function):
            self._return_from_closure(State(flow, state.fields, state.calls, state.tag), function, node.index)
        elif type(function.owner) is Class and (initializer := self._find_initializer(function)):
            self._initialize_fields(State(flow, state.fields, (), state.tag), function.owner, initializer)
        elif function.kind == "property" and isinstance(function.owner, Class):
            self.flow_to_field(State(flow, state.fields, (), state.tag), function.owner, function.name)
        elif function.kind != "module":
            self.flow_to_callers(State(flow, state.fields, (), state.tag), function, node.index)

    def _find_initializer(self, method: Function) -> Call | None:
        """Return the decorator by which a library assigns the result of `method` to fields."""
        calls = (decorator for decorator in method.decorators if type(decorator) is Call)
        return next(
            (call for call in calls if (model := find_operation(self.types, call)) and model.mode == "initializer"),
            None,
        )

    def _initialize_fields(self, state: State, definition: Class, initializer: Call) -> None:
        if names := [str(node.value) for node in get_positional(initializer) if type(node) is Constant]:
            for name in names:
                self.flow_to_field(state, definition, name)
        elif state.fields and state.fields[0] != ANY_KEY:
            self.flow_to_field(State(state.flow, state.fields[1:], (), state.tag), definition, state.fields[0])
        else:
            self.on_escape(state)

    def _return_from_closure(self, state: State, closure: Function, index: int) -> None:
        """Continue at the calls of `closure`, except those of a closure that another call of its factory created."""
        sites, is_open = self.context.caller_index.find_call_sites(closure)
        for site in sites:
            factory_call = find_factory_call(site.call, closure, self.types.resolve_call)
            for result in _list_results(site.call, index) if factory_call in (None, state.calls[-1]) else ():
                calls = state.calls[:-1] if factory_call else ()
                self._enqueue(State(Step(result, state.flow), state.fields, calls, state.tag))
        if is_open:
            self.on_escape(state)

    def flow_to_callers(self, state: State, function: Function, index: int = 0) -> None:
        """Continue at each call of `function`, whose result `index` is the value."""
        sites, is_open = self.context.caller_index.find_call_sites(function)
        for result in (result for site in sites for result in _list_results(site.call, index)):
            self.move(state, result)
        if is_open:
            self.on_escape(state)

    def _is_library_call(self, call: Call) -> bool:
        return all(type(callee) is External for callee in self.types.resolve_call(call))

    def on_callback_result(self, state: State, call: Call) -> None:
        """The value is returned by a callback to the library function that `call` invokes."""
        model = find_operation(self.types, call)
        if model is not None and model.mode == "callback":
            self.move(state, call, (ANY_INDEX, *state.fields) if model.options.get("collects") else state.fields)
        else:
            self.on_escape(state)

    def apply_operation(self, state: State, call: Call, model: Model, slot: str) -> bool:
        """Apply an operation that moves values without changing them. Return whether `model` is one."""
        operand = find_operand(model, slot)
        fields = state.fields
        match model.mode, operand:
            case "identity" | "view" | "default", int():
                self.move(state, call)
            case "get" | "put", 0 if fields:
                key = next(iter(select_arguments(call, model.arguments[1])), None)
                if _matches_key(fields[0], str(getattr(key, "value", fields[0]))):
                    self.move(state, call, fields[1:])
            case ("get", 2) | ("getenv", 1):
                self.move(state, call)
            case ("put", 2) | ("append" | "extend", 1) if call.receiver is not None:
                key = next(iter(select_arguments(call, model.arguments[1])), None)
                name = str(getattr(key, "value", ANY_KEY)) if model.mode == "put" else ANY_INDEX
                added = (name, *fields) if model.mode != "extend" else fields if slot.isdigit() else (slot, *fields)
                self.flow_into(self._extend(state, call), call.receiver, added or (ANY_INDEX,))
            case "mapping" | "sequence", _ if slot != RECEIVER:
                self.move(state, call, fields if slot.isdigit() else (slot, *fields))
            case "element", 0 if fields:
                self.move(state, call, fields[1:])
            case "values" | "items", 0 if fields:
                self.move(state, call, (ANY_INDEX, *(["1"] if model.mode == "items" else []), *fields[1:]))
            case "callback" | "element", _ if slot == RECEIVER:
                pass
            case "get" | "put" | "append" | "extend" | "getenv", _ if fields or slot != RECEIVER:
                pass
            case _:
                return False
        if slot == RECEIVER:
            self._enter_callbacks(state, call, model.options.get("item", "0"))
        return True

    def _enter_callbacks(self, state: State, call: Call, slot: str) -> None:
        fields = state.fields[1:] if state.fields and call.name != "then" else state.fields
        for argument in call.arguments:
            for value in self.types.evaluate(argument) if type(argument) in (Function, Name, Member) else ():
                if type(value) is FunctionValue:
                    self.enter_function(State(state.flow, fields, state.calls, state.tag), call, value.function, slot)


def find_operation(types: Evaluator, call: Call) -> Model | None:
    return next(types.iterate_models(call, "operation"), None)


def find_operand(model: Model, slot: str) -> int | None:
    """Return the index of the selector in `model.arguments` that selects the argument `slot`."""
    for index, selector in enumerate(model.arguments):
        for choice in selector.split("|"):
            is_range = choice.endswith("..") and slot.isdigit() and int(slot) >= int(choice[:-2])
            if choice == slot or is_range or (choice == "*" and slot != RECEIVER):
                return index
    return None


def _is_overridden(spread: Spread, key: str) -> bool:
    """Return whether an entry after `spread`, in the same mapping, has `key`."""
    entries = spread.parent.entries if type(spread.parent) is Mapping else []
    return any(type(entry) is Entry and entry.key == key and entry.start > spread.start for entry in entries)


def _find_overwrite(assignment: Assign, references: Iterable[Name], key: str) -> Store | None:
    """Return a store to the item `key` of the assigned variable that is executed whenever `assignment` is."""
    for name in references:
        store = name.parent
        if type(store) is Store and store.base is name and store.guard is assignment.guard:
            written = store.key.value if type(store.key) is Constant else store.key
            if written == key and store.start > assignment.start:
                return store
    return None


def _list_results(call: Call, index: int) -> list[Node]:
    return [result for result in call.extra_results if result.index == index] if index else [call]


def _is_index(field: str) -> bool:
    return field == ANY_INDEX or field.isdigit()


def _matches_key(field: str, name: str) -> bool:
    return field in (name, ANY_KEY) or (field == ANY_INDEX and name.isdigit())


def _may_use_member(name: Name, members: Set[str] | None) -> bool:
    return members is None or type(name.parent) is not Member or name.parent.name in members


def _has_entered(state: State, function: Function) -> bool:
    """Return whether the innermost call of `state` is the one that entered `function`."""
    step: Step | None = state.flow
    while step is not None and step.previous is not None:
        if step.previous.node is state.calls[-1] and type(step.node) is Parameter:
            return step.node.guard.function is function
        step = step.previous
    return False


def _keep_calls(state: State, function: Function) -> tuple[Call, ...]:
    """A module-level variable outlives the calls that assigned it."""
    return () if function.kind == "module" else state.calls
