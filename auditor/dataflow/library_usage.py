"""Finds the uses of library APIs, by following each import and built-in name forward."""

from collections.abc import Iterable, Iterator, Set
from typing import Protocol

from msgspec import Struct

from auditor.catalog.models import UNRESOLVED, Model, ModelTable, load_models
from auditor.dataflow.arguments import get_positional
from auditor.dataflow.forward import ForwardAnalysis, ForwardContext, State
from auditor.dataflow.program import Program
from auditor.dataflow.values import External, Step
from auditor.frontends.registry import get_frontend, has_qualified_paths
from auditor.ir.nodes import Assign, Call, Class, Entry, Function, Import, Index, Member, Name, Node, Store, Variable
from auditor.project.import_graph import ResolvedImport

CALL = "()"


class ApiQuery(Protocol):
    """A set of access paths. `ModelTable` is one."""

    @property
    def global_names(self) -> Iterable[str]: ...

    @property
    def method_names(self) -> Iterable[str]: ...

    def find(self, path: str) -> object | None: ...

    def get_continuations(self, path: str) -> Set[str] | None: ...

    def list_wildcard_names(self, path: str) -> Set[str]:
        """Return the names of the set that a wildcard import of the module `path` may supply."""


class ApiUse(Struct, frozen=True):
    """`node` calls `path`, assigns it (`Store`), passes it on, or has it as a base class or decorator."""

    node: Node
    path: str
    # From the import to the use.
    flow: Step | None = None


class _BuilderQuery:
    """`query`, whose paths also continue through the calls in `results` that lead to a type with modeled members."""

    def __init__(self, query: ApiQuery, results: ModelTable) -> None:
        self.global_names, self.method_names, self.find = query.global_names, query.method_names, query.find
        self._query, self._results = query, results

    def list_wildcard_names(self, path: str) -> Set[str]:
        return self.get_continuations(path) or self._query.list_wildcard_names(path)

    def get_continuations(self, path: str) -> Set[str] | None:
        own, through_results = self._query.get_continuations(path), self._results.get_continuations(path)
        if own is None or through_results is None:
            return None
        return own | through_results | {CALL} if through_results or self._results.find(path) else own


def find_api_uses(context: ForwardContext, language: str, query: ApiQuery) -> list[ApiUse]:
    """Return the uses of the paths of `query` in the files of `language`, in source order."""
    program, uses = context.types.program, dict[tuple[Node, str], ApiUse]()
    query = _BuilderQuery(query, load_models(language, "result"))
    analysis = _ApiAnalysis(context, query, uses)
    for node, path in _find_roots(context, language, query):
        analysis.start(node, path)
        analysis.run()
        # A library's own names are exported as far as they go. What its calls return may flow through a whole program.
        program.exhausted_nodes += [state.node for state in analysis.unfinished if CALL not in state.tag][:1]
        analysis.unfinished.clear()
    known = {use.node for use in uses.values()}
    for name in query.method_names:
        model = query.find(f"{UNRESOLVED}.{name}")
        identifier = model.options.get("identifier", name) if isinstance(model, Model) else name
        for call in _find_method_calls(context, language, name, identifier):
            paths = (callee.path for callee in context.types.resolve_call(call) if type(callee) is External)
            if call not in known and (path := next(filter(query.find, paths), "")):
                uses[call, path] = ApiUse(call, path)
    return sorted(uses.values(), key=lambda use: (use.node.module.path, use.node.start, use.node.end, use.path))


def find_library_imports(context: ForwardContext, language: str) -> Iterator[tuple[str, ResolvedImport, str]]:
    """Yield the path of the importing file, the statement and the library's access path."""
    program = context.types.program
    for path, statements in program.imports.items():
        for resolved in statements if program.get_language(path) == language else ():
            if not resolved.paths:
                yield path, resolved, get_frontend(language).get_access_path(resolved.statement.specifier)


def _find_roots(context: ForwardContext, language: str, query: ApiQuery) -> Iterator[tuple[Node, str]]:
    program = context.types.program
    # The root of a qualified path is a global name, in an import as anywhere else.
    is_qualified = has_qualified_paths(language)
    for path, resolved, module_path in find_library_imports(context, language):
        members, names = query.get_continuations(module_path), resolved.statement.names
        is_used = members is None or CALL in members or query.find(module_path) is not None
        if members and not is_used:
            is_named = names and "*" not in names
            is_used = any(name in members for name in names) if is_named else any(
                program.has_identifier(path, member) for member in members
            )  # fmt: skip
        if is_used or (members and not program.uses_shortcuts):
            for node in program.find_import_nodes(path, resolved):
                yield from [] if is_qualified else [(node, module_path)]
                yield from _find_wildcard_names(context, node, module_path, query.list_wildcard_names(module_path))
    for name in query.global_names:
        members = query.get_continuations(name)

        def is_relevant(data: bytes, end: int, name: str = name, members: Set[str] | None = members) -> bool:
            if data[end - len(name) - 1 : end - len(name)] == b"." and data[end - len(name) - 2] != ord("."):
                return False
            return data[end : end + 1] != b"." or members is None or data.startswith(_encode(members), end + 1)

        for path in program.find_paths(name, language):
            if is_qualified and program.uses_shortcuts and not _may_use_path(program, query, path, name):
                continue
            for use in program.find_nodes(path, name, is_relevant):
                if type(use) is Name and use.variable is None and context.types.evaluate(use) == (External(name),):
                    yield use, name


def _may_use_path(program: Program, query: ApiQuery, path: str, access_path: str) -> bool:
    """Return whether the file at `path` has the identifiers that lead from module `access_path` to an item."""
    members = query.get_continuations(access_path)
    if members is None or query.find(access_path) is not None or access_path.rpartition(".")[2][:1].isupper():
        return True
    return any(
        member == CALL
        or (program.has_identifier(path, member) and _may_use_path(program, query, path, f"{access_path}.{member}"))
        for member in members
    )


def _encode(members: Set[str]) -> tuple[bytes, ...]:
    return (*(member.encode() for member in members), b"bind")


def _find_wildcard_names(
    context: ForwardContext, node: Import, module_path: str, members: Set[str]
) -> Iterator[tuple[Node, str]]:
    for member in sorted(members) if node in node.module.wildcard_imports else ():
        for name in context.types.program.find_nodes(node.module.path, member):
            if type(name) is Name and name.variable is None:
                yield name, f"{module_path}.{member}"


def _find_method_calls(context: ForwardContext, language: str, name: str, identifier: str) -> Iterator[Call]:
    program = context.types.program

    def is_method_call(data: bytes, end: int) -> bool:
        return data[end - len(name) - 1] == ord(".") and data[end : end + 1] in b"(<?"

    for path in program.find_paths(name, language):
        for node in program.find_nodes(path, name, is_method_call) if program.has_identifier(path, identifier) else ():
            if type(node) is Member and type(node.parent) is Call and node.parent.callee is node:
                yield node.parent


class _ApiAnalysis(ForwardAnalysis):
    step_budget = 5000

    def __init__(self, context: ForwardContext, query: ApiQuery, uses: dict[tuple[Node, str], ApiUse]) -> None:
        super().__init__(context)
        self._query, self._uses = query, uses

    def _record(self, state: State, node: Node, path: str) -> None:
        if self._query.find(path) is not None:
            self._uses.setdefault((node, path), ApiUse(node, path, state.flow))

    def _continue(self, state: State, node: Node, path: str) -> None:
        continuations = self._query.get_continuations(path)
        if continuations is None or continuations or (self._query.find(path) is not None and not path.endswith(CALL)):
            self.move(state, node, (), path)

    def on_callee(self, state: State, call: Call) -> None:
        self._record(state, call, state.tag)
        model = load_models(call.module.language, "result").find(state.tag)
        self._continue(state, call, model.options["type"] + CALL if model else state.tag + CALL)

    def on_member(self, state: State, access: Member | Index | Store) -> None:
        if type(access) is Store and isinstance(access.key, str):
            self._record(state, access, f"{state.tag}.{access.key}")
        elif type(access) is Member and access.name == "bind" and type(access.parent) is Call:
            self.move(state, access.parent)
            self._continue(state, access, f"{state.tag}.bind")
        elif type(access) is Member and self._is_relevant(state, access):
            self._continue(state, access, state.tag if access.name == "default" else f"{state.tag}.{access.name}")

    def _is_relevant(self, state: State, access: Member) -> bool:
        """Of a call's result, any method is followed, but only the fields that the query names."""
        members = self.get_relevant_members(state) if CALL in state.tag else None
        is_called = type(access.parent) is Call and access.parent.callee is access
        return members is None or access.name in members or is_called

    def on_class(self, state: State, definition: Class | Function) -> None:
        self._record(state, definition, state.tag)

    def on_annotation(self, state: State, assignment: Assign) -> None:
        if not state.fields and self._query.get_continuations(state.tag + CALL):
            self.flow_to_variable(State(state.flow, (), (), state.tag + CALL), assignment.variable, assignment)

    def on_library_argument(self, state: State, call: Call, path: str, slot: str) -> None:
        language = call.module.language
        callback, operation = (
            load_models(language, "callback").find(path),
            load_models(language, "operation").find(path),
        )
        if callback and not state.fields and slot in callback.arguments[0].split("|"):
            if callback.mode != "bind":
                passed = get_positional(call)[int(callback.arguments[1]) :]
                keywords = [argument for argument in call.arguments if type(argument) is Entry]
                self._record(state, Call(call.start, call.end, call.guard, state.node, [*passed, *keywords]), state.tag)
            self.move(state, call) if callback.mode else None
        elif operation and operation.mode == "callback" and slot == "0" and call.receiver and not state.fields:
            # `urls.map(fetch)` calls `fetch` with each item.
            item = (
                call.receiver if call.name == "then" else Index(call.start, call.end, call.guard, call.receiver, None)
            )
            self._record(state, Call(call.start, call.end, call.guard, state.node, [item]), state.tag)
        elif operation is not None:
            self.apply_operation(state, call, operation, slot)
        elif not state.fields and not state.tag.endswith(CALL):
            self._record(state, state.node, state.tag)

    def on_escape(self, state: State) -> None:
        if not state.tag.endswith(CALL):
            reads = [node for node in state.flow.nodes if type(node) is Name and type(node.parent) is not Assign]
            for node in reads[:1]:
                self._record(state, node, state.tag)

    def flow_to_variable(self, state: State, variable: Variable, assignment: Assign | None = None) -> None:
        super().flow_to_variable(state, variable, assignment)
        self.program.record_hidden_uses(variable.scope.function, variable.name)

    def get_unresolved_tag(self, state: State) -> None:
        return None

    def get_relevant_members(self, state: State) -> Set[str] | None:
        if state.fields:
            return None
        members = self._query.get_continuations(state.tag)
        return None if members is None else {*members, "default", "bind"}
