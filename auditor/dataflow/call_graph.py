"""Finds the callers of a function on demand. A function that is passed as a value is followed to its calls."""

import re
from collections.abc import Iterator
from itertools import accumulate

from msgspec import Struct

from auditor.catalog.models import UNRESOLVED, Model, load_models
from auditor.dataflow.arguments import RECEIVER
from auditor.dataflow.decorators import DecoratorIndex
from auditor.dataflow.evaluator import Evaluator
from auditor.dataflow.exports import ExportIndex
from auditor.dataflow.forward import ForwardAnalysis, ForwardContext, State
from auditor.dataflow.memoization import CallSite
from auditor.dataflow.option_calls import OptionCallIndex
from auditor.dataflow.program import is_assigned
from auditor.dataflow.values import ClassValue, Instance, Step, is_unknown
from auditor.frontends.base_classes import get_base_filter
from auditor.frontends.reference_filter import is_in_tag
from auditor.ir.nodes import Assign, Call, Class, Function, Index, Member, Node, Operation, Store

# A member name in more index blocks than this is too common to identify a class by itself.
MAX_NAME_MATCH_BLOCKS = 12
# A function that a function returns needs the callers of that one, and so on.
MAX_QUERY_DEPTH = 8
# The accesses of a common member name, outside its class, whose receivers are resolved.
MAX_METHOD_ACCESSES, MAX_FIELD_ACCESSES = 80, 25
MAX_DIRECT_CALLS, MAX_DIRECT_CALL_FILES = 12, 80
_UNRESOLVED_TAG = "unresolved"
_MEMBER_PREFIXES = b".:\"'#"
_CALL_START = re.compile(rb"""["']?[\])!]*+(?:\?\.|::)?(?:\s*+\(|[<`\[])""")
_DESTRUCTURED = re.compile(rb"[{,]\s*(?:ref )?(?:mut )?\Z")


class Uses(Struct):
    """The uses of a function or a class."""

    calls: list[CallSite] = []
    # The flows along which it is passed to code that may call it.
    escapes: list[Step] = []


class CallGraph:
    def __init__(self, types: Evaluator) -> None:
        self._types, self._program = types, types.program
        self.context = ForwardContext(types, ExportIndex(types), self)
        self.option_calls = OptionCallIndex(self.context)
        self.is_registration = DecoratorIndex(types).is_registration
        self._depth = 0
        # The members that have more accesses than `find_field_accesses` returns.
        self.incomplete_members: set[tuple[Class, str, bool]] = set()
        self._direct_calls: dict[Function | Class, tuple[list[CallSite], bool]] = {}
        self._uses: dict[Function | Class, Uses] = {}
        self._value_calls: dict[Node, list[CallSite]] = {}
        self._has_many_calls: dict[tuple[str, str], bool] = {}
        self._subclasses: dict[Class, list[Class]] = {}
        self._base_candidates: dict[tuple[str, str], list[Node]] = {}
        self._direct_subclasses: dict[Class, list[Class]] = {}
        self._accesses: dict[tuple[Class, str, bool], list[tuple[Member | Store, bool]]] = {}
        self._methods: dict[tuple[str, str], list[Function]] = {}

    def find_uses(self, callee: Function | Class) -> Uses:
        if callee not in self._uses:
            if self._depth >= MAX_QUERY_DEPTH:
                return Uses(escapes=[Step(callee)])
            # A recursive query sees the uses that have been found so far.
            uses = self._uses[callee] = Uses()
            analysis = _UseAnalysis(self.context, uses)
            analysis.start(callee)
            self._depth += 1
            analysis.run()
            self._depth -= 1
            uses.escapes += (state.flow for state in analysis.unfinished)
            if (
                type(callee) is Function
                and type(callee.owner) is Class
                and callee.name == callee.owner.constructor_name
            ):
                self._add_constructions(callee, callee.owner, uses)
        return self._uses[callee]

    def find_value_calls(self, node: Node) -> list[CallSite]:
        """Return the calls of the value of `node`, which may be any function."""
        if node not in self._value_calls:
            analysis = _UseAnalysis(self.context, uses := Uses())
            analysis.start(node)
            analysis.run()
            self._value_calls[node] = uses.calls
        return self._value_calls[node]

    def _add_constructions(self, constructor: Function, owner: Class, uses: Uses) -> None:
        uses.escapes.clear()
        for definition in (owner, *self.find_subclasses(owner)):
            if self._types.find_constructor(definition) is constructor:
                uses.calls += self.find_uses(definition).calls
                uses.escapes += self.find_uses(definition).escapes
            else:
                calls = self._find_super_calls(definition, constructor.name)
                known = {site.call for site in uses.calls}
                uses.calls += (CallSite(call, Step(call)) for call in calls if call not in known)

    def _find_super_calls(self, definition: Class, name: str) -> Iterator[Call]:
        constructor = self._types.find_constructor(definition)
        for node in self._program.lower(constructor).references.get(name, ()) if constructor else ():
            if type(node) is Member and type(node.base) is Operation and type(node.parent) is Call:
                yield node.parent

    def find_call_sites(self, callee: Function | Class) -> tuple[list[CallSite], bool]:
        uses = self.find_uses(callee)
        is_called_elsewhere = bool(uses.escapes) or not any(site.is_resolved for site in uses.calls)
        return uses.calls, is_called_elsewhere or any(map(self.is_registration, callee.decorators))

    def find_direct_calls(self, callee: Function | Class) -> tuple[list[CallSite], bool]:
        """A cheaper `find_call_sites`, which sees only calls by name, and gives up on a name with many."""
        if callee not in self._direct_calls:
            self._direct_calls[callee] = [], True
            owner = callee.owner if type(callee) is Function else None
            is_constructor = type(owner) is Class and callee.name == owner.constructor_name
            # A struct literal is not written as a call.
            is_struct = type(callee) is Class and callee.is_struct
            if not callee.name or callee.guard.function.kind != "module" or is_struct:
                self._direct_calls[callee] = self.find_call_sites(callee)
            elif (calls := self._find_calls_by_name(owner if is_constructor else callee)) is not None:  # type: ignore[arg-type]
                self._direct_calls[callee] = self._select_calls(callee, calls, owner if is_constructor else None)  # type: ignore[arg-type]
            # A function that nothing calls by name is passed as a value.
            if not self._direct_calls[callee][0] and owner is None and not self.is_common_name(callee.name):
                self._direct_calls[callee] = self.find_call_sites(callee)
        return self._direct_calls[callee]

    def has_many_calls(self, callee: Function | Class) -> bool:
        """Return whether `find_direct_calls` gives up on `callee`."""
        key = name, language = callee.name, callee.module.language
        if key not in self._has_many_calls:
            paths = self._program.find_paths(name, language)
            counts = accumulate(self._program.count_occurrences(path, name, _is_called) for path in paths)
            is_widespread = len(paths) > MAX_DIRECT_CALL_FILES
            self._has_many_calls[key] = is_widespread or any(count > MAX_DIRECT_CALLS for count in counts)
        return self._has_many_calls[key]

    def _find_calls_by_name(self, callee: Function | Class) -> list[Call] | None:
        if self.has_many_calls(callee):
            return None
        paths = self._program.find_paths(callee.name, callee.module.language)
        nodes = (node for path in paths for node in self._program.find_nodes(path, callee.name, _may_be_called))
        return [node.parent for node in nodes if type(node.parent) is Call and node.parent.callee is node]

    def _select_calls(
        self, callee: Function | Class, calls: list[Call], constructed: Class | None
    ) -> tuple[list[CallSite], bool]:
        sites, is_method = [], type(callee) is Function and callee.owner is not None and constructed is None
        for call in calls:
            for value in self._types.resolve_call(call):
                target = value.definition if type(value) is ClassValue else getattr(value, "function", None)
                if target is (constructed or callee):
                    sites.append(CallSite(call, Step(call), int(getattr(value, "is_unbound", False))))
                elif is_method and getattr(value, "path", "").startswith(UNRESOLVED):
                    sites.append(CallSite(call, Step(call), is_resolved=False))
        for subclass in self.find_direct_subclasses(constructed) if constructed else ():
            sites += (CallSite(call, Step(call)) for call in self._find_super_calls(subclass, callee.name))
        is_open = not any(site.is_resolved for site in sites) or any(map(self.is_registration, callee.decorators))
        return sites, is_open

    def find_option_defaults(self, call: Call, model: Model) -> list[Node]:
        return [option.default for option in self.option_calls.find_options(call, model) if option.default]

    def find_subclasses(self, definition: Class) -> list[Class]:
        """Return the direct and indirect subclasses of `definition`."""
        if definition not in self._subclasses:
            classes = self._subclasses[definition] = []
            for direct in self.find_direct_subclasses(definition):
                classes += (
                    item for item in (direct, *self.find_subclasses(direct)) if item not in (*classes, definition)
                )
        return self._subclasses[definition]

    def find_direct_subclasses(self, definition: Class) -> list[Class]:
        if definition not in self._direct_subclasses:
            self._direct_subclasses[definition] = self._search_direct_subclasses(definition)
        return self._direct_subclasses[definition]

    def _search_direct_subclasses(self, definition: Class) -> list[Class]:
        program, subclasses = self._program, dict[Class, None]()
        nodes = list(self._find_base_candidates(definition.name, definition.module.language))
        for node in nodes:
            if type(node.parent) is Assign and type(node) is Member and node.parent.variable.name != definition.name:
                # An import under another name.
                nodes += program.find_references(node.parent.variable)
            elif type(subclass := node.parent) is Class and ClassValue(definition) in self._types.evaluate(node):
                subclasses |= dict.fromkeys((subclass, self._types.get_extended_class(subclass)))
        return list(subclasses)

    def _find_base_candidates(self, name: str, language: str) -> list[Node]:
        """Return the nodes called `name` that may be a base class. In minified code, many classes share a name."""
        if (name, language) not in self._base_candidates:
            paths = self._program.find_paths(name, language) if name else []
            may_be_base = get_base_filter(language)
            nodes = (node for path in paths for node in self._program.find_nodes(path, name, may_be_base))
            self._base_candidates[name, language] = [node for node in nodes if type(node.parent) in (Assign, Class)]
        return self._base_candidates[name, language]

    def find_field_accesses(
        self, definition: Class, name: str, *, stores_only: bool = False
    ) -> list[tuple[Member | Store, bool]]:
        """Return the accesses of member `name` of `definition`, each with whether its receiver's type is known."""
        key = self._types.get_extended_class(definition), name, stores_only
        if key not in self._accesses:
            self._accesses[key] = []
            self._accesses[key] = list(self._iterate_accesses(*key))
        return self._accesses[key]

    def is_common_name(self, name: str) -> bool:
        return sum(map(len, self._program.index.find_spans(name).values())) > MAX_NAME_MATCH_BLOCKS

    def _iterate_accesses(
        self, definition: Class, name: str, stores_only: bool
    ) -> Iterator[tuple[Member | Store, bool]]:
        subclasses = [] if name.startswith("#") else self.find_subclasses(definition)
        # The other bases of a subclass are mixins, whose methods run on the same object.
        ancestors = [*{base: None for item in (definition, *subclasses) for base in self._types.get_hierarchy(item)}]
        ancestors = [item for item in ancestors if item not in subclasses]
        is_private = name == definition.constructor_name or name.startswith(("#", "__"))
        matches_by_name = not is_private and not load_models(definition.module.language, "operation").find(f"*.{name}")
        # A value of a base type has the member only if that type declares it.
        types = [definition, *subclasses, *(item for item in ancestors if name in item.members.variables)]
        for node in self._find_member_nodes([*ancestors, *subclasses], [] if is_private else types, name, stores_only):
            if type(node) is not Store and (type(node) is not Member or stores_only):
                continue
            receivers = self._types.evaluate(node.base)
            typed = [value for value in receivers if type(value) is Instance or type(value) is ClassValue]
            if any(self._may_dispatch(value, definition, name, ancestors, subclasses, node) for value in typed):
                yield node, True
            elif matches_by_name and any(map(is_unknown, receivers)):
                yield node, False

    def _find_member_nodes(
        self, related: list[Class], types: list[Class], name: str, stores_only: bool
    ) -> Iterator[Node]:
        """Yield the nodes called `name` inside the `related` classes, and those that may have a receiver of `types`."""
        program, length = self._program, len(name.lstrip("#").encode())

        variable = next(filter(None, (item.members.variables.get(name) for item in related)), None)
        declared = variable.definitions[0].value if variable and variable.definitions else None
        is_method = type(declared) is Function and declared.kind != "property"

        def is_member(data: bytes, end: int) -> bool:
            start = end - length
            if stores_only:
                return data[start - 1] in _MEMBER_PREFIXES and is_assigned(data, end)
            is_listed = data[end : end + 1] in b" ,}:\r\n" and data[start - 1] not in _MEMBER_PREFIXES
            return (
                _DESTRUCTURED.search(data, max(start - 40, 0), start) is not None
                if is_listed
                else data[start - 1] in _MEMBER_PREFIXES
            )

        def is_foreign_member(data: bytes, end: int) -> bool:
            is_data = is_method and data[end : end + 1] in b".["
            return not is_data and not data.endswith((b"self.", b"this."), 0, end - length) and is_member(data, end)

        blocks = program.index.find_spans(name)
        classes = (item for item in related if item.module.path in blocks)
        nodes = [node for item in classes for node in program.find_nodes_within(item, name, is_member)]
        paths = program.find_paths(name, related[0].module.language) if types else []
        if paths and self.is_common_name(name):
            # Only the files that name one of the types, and that are not bundles of unrelated code.
            named = {path for item in types for path in program.index.find_spans(item.name)}
            paths = [path for path in paths if path in named and len(blocks[path]) <= MAX_NAME_MATCH_BLOCKS]
            counts = accumulate(program.count_occurrences(path, name, is_foreign_member) for path in paths)
            if any(count > (MAX_METHOD_ACCESSES if is_method else MAX_FIELD_ACCESSES) for count in counts):
                self.incomplete_members.add((types[0], name, stores_only))
                paths = [path for path in paths if path == types[0].module.path]
        yield from dict.fromkeys(
            [*nodes, *(node for path in paths for node in program.find_nodes(path, name, is_foreign_member))]
        )

    def _may_dispatch(
        self,
        receiver: Instance | ClassValue,
        definition: Class,
        name: str,
        ancestors: list[Class],
        subclasses: list[Class],
        access: Member | Store,
    ) -> bool:
        """Return whether `receiver.name` can be the member that `definition` has."""
        if receiver.definition is definition:
            return True
        if receiver.definition in ancestors:
            return type(receiver) is Instance and receiver.call is None and type(access.base) is not Operation
        if receiver.definition not in subclasses:
            return False
        variable = definition.members.variables.get(name)
        if variable is None or not variable.definitions or type(variable.definitions[0].value) is not Function:
            return True
        hierarchy = self._types.get_hierarchy(receiver.definition)
        return next(item for item in (*hierarchy, definition) if name in item.members.variables) is definition

    def find_methods(self, name: str, language: str) -> list[Function]:
        """Return the methods called `name`, for a call on a receiver of unknown type. Empty if `name` is common."""
        if (name, language) not in self._methods:
            program, methods = self._program, list[Function]()
            for path in [] if self.is_common_name(name) else program.find_paths(name, language):
                methods += (function for function in program.find_functions(path, name) if function.owner)
            self._methods[name, language] = methods
        return self._methods[name, language]


def _is_called(data: bytes, end: int) -> bool:
    return data[end : end + 1] in b"(<[" or data.startswith(b"::<", end)


def _may_be_called(data: bytes, end: int) -> bool:
    """A superset of `_is_called`, which only has to estimate the number of calls."""
    return _CALL_START.match(data, end) is not None or (data[end : end + 1] in b" \r\n/>" and is_in_tag(data, end))


class _UseAnalysis(ForwardAnalysis):
    step_budget = 1500

    def __init__(self, context: ForwardContext, uses: Uses) -> None:
        super().__init__(context)
        self._uses = uses

    def on_callee(self, state: State, call: Call) -> None:
        is_unbound = any(getattr(callee, "is_unbound", False) for callee in self.types.resolve_call(call))
        self._uses.calls.append(CallSite(call, state.flow, int(is_unbound), state.tag != _UNRESOLVED_TAG))

    def on_escape(self, state: State) -> None:
        # A method that nothing reads does not escape by that alone.
        if state.flow.previous is not None and state.flow.previous.previous is not None:
            self._uses.escapes.append(state.flow)

    def on_member(self, state: State, access: Member | Index | Store) -> None:
        call = access.parent
        if type(access) is Member and type(call) is Call and call.callee is access:
            model = load_models(call.module.language, "callback").find(f"*.{access.name}")
            if model is not None and model.mode == "bind":
                self.move(state, call)
            elif model is not None and model.arguments[0] == RECEIVER:
                self._uses.calls.append(CallSite(call, state.flow, int(model.arguments[1])))

    def on_class(self, state: State, definition: Class | Function) -> None:
        if type(definition) is not Class or state.node not in definition.bases:
            self._uses.escapes.append(state.flow)

    def on_library_argument(self, state: State, call: Call, path: str, slot: str) -> None:
        language = call.module.language
        operation = load_models(language, "operation").find(path)
        callback = load_models(language, "callback").find(path)
        if callback and not state.fields and slot in callback.arguments[0].split("|") and callback.mode != "bind":
            self._uses.calls.append(CallSite(call, state.flow, int(callback.arguments[1])))
        elif operation and (state.fields or operation.mode not in ("callback", "element", "promise", "derive")):
            self.apply_operation(state, call, operation, slot)
            if operation.mode == "default":
                self._uses.escapes.append(state.flow)
            # `app.get(path, handler)` has the name of a container's method.
            elif operation.mode == "get" and slot != RECEIVER and not path.startswith("Container."):
                self._uses.escapes.append(Step(call, state.flow))
        elif slot != RECEIVER:
            self._uses.escapes.append(Step(call, state.flow))

    def get_unresolved_tag(self, state: State) -> str:
        return _UNRESOLVED_TAG
