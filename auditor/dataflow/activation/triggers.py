"""Lists what can start a function, a class's instances or a module: the edges of the backward search."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import TypeIs

from msgspec import Struct

from auditor.catalog.models import load_models
from auditor.dataflow.activation.default_commands import is_default_command
from auditor.dataflow.activation.modules import ModuleIndex
from auditor.dataflow.activation.reflection import ReflectionIndex
from auditor.dataflow.activation.selector_names import get_selector_kind
from auditor.dataflow.arguments import RECEIVER, select_arguments
from auditor.dataflow.call_graph import CallGraph
from auditor.dataflow.data_usage import DataUse, trace_data
from auditor.dataflow.evaluator import Evaluator
from auditor.dataflow.handlers import Registration, find_registration
from auditor.dataflow.memoization import CallSite
from auditor.dataflow.values import ClassValue, External, FunctionValue, Instance, Namespace, Step, Values, get_texts
from auditor.errors import AuditError
from auditor.frontends.registry import get_compiled_frontend
from auditor.ir.nodes import (
    Assign,
    Call,
    Class,
    Concatenation,
    Constant,
    Entry,
    Function,
    Import,
    Index,
    Mapping,
    Member,
    Module,
    Name,
    Node,
    Sequence,
)
from auditor.model.activation import Activation, Switch
from auditor.model.entry_points import EntryPoint
from auditor.model.identifiers import split_identifier
from auditor.project.entry_points import find_entry_points
from auditor.project.entry_points.invocations import find_started_arguments
from auditor.project.import_graph import ResolvedImport

# What runs: a node, any instance of a class, or the top level of the module at a path.
type Target = Node | str
# The functions and classes of one file that all path searches together may visit. Only a bundle has as many.
MAX_DEFINITIONS_PER_FILE = 500
# The UI action of submitting a text input.
SUBMISSION = Switch("command", "submit")


class Edge(Struct, frozen=True):
    """`source` starts the target, at the earliest with `activation`. Without `source`, `entry_point` does."""

    source: Target | None
    activation: Activation = "default"
    switch: Switch | None = None
    # What must also happen: an instance of the method's class exists, or the function was handed over.
    requirement: Node | None = None
    site: CallSite | None = None
    entry_point: EntryPoint | None = None


class TriggerIndex:
    def __init__(self, call_graph: CallGraph) -> None:
        self._call_graph, self._types = call_graph, call_graph.context.types
        self._program, self._reflection = self._types.program, ReflectionIndex(self._types)
        self._default_modules: dict[str, bool] = {}
        self._apis: dict[Function | Class | str, bool] = {}
        self._visited_definitions = defaultdict[Module, set[Function | Class]](set)
        self.modules = ModuleIndex(self._program)
        self._edges: dict[Function | Class | str, list[Edge]] = {}

    def find_edges(self, target: Function | Class | str) -> list[Edge]:
        if target not in self._edges:
            entries = [Edge(None, entry.activation, entry_point=entry) for entry in self._entries.get(target, ())]
            if isinstance(target, str):
                self._edges[target] = [*entries, *self._iterate_importers(target)]
            else:
                edges = (
                    self._iterate_callers(target) if isinstance(target, Function) else self._iterate_creators(target)
                )
                self._edges[target] = [*entries, *edges]
        return self._edges[target]

    # Entry points

    @cached_property
    def _entries(self) -> dict[Function | Class | str, list[EntryPoint]]:
        entries: defaultdict[Function | Class | str, list[EntryPoint]] = defaultdict(list)
        for entry in find_entry_points(self._program.project):
            entries[entry.path].append(entry)
            if not entry.name or entry.path not in self._program.contents:
                continue
            targets = list(self._resolve_entry(entry))
            for target in targets:
                entries[target].append(entry)
            if not targets and self._program.project.settings.config.entry and entry.activation == "default":
                raise AuditError(f"--entry: {entry.path} defines no function or class {entry.name}; fix the name.")
        return entries

    def _resolve_entry(self, entry: EntryPoint) -> Iterator[Function | Class]:
        module = self._program.load_module(entry.path)
        assert module is not None
        values: Values = (Namespace(module, "", (entry.path,)),)
        for name in entry.name.split("."):
            yield from (value.definition for value in values if type(value) is ClassValue)
            values = self._types.get_member(values, name, module.top_level)
        for value in values:
            if type(value) is FunctionValue:
                yield value.function
            elif type(value) is ClassValue or type(value) is Instance:
                yield value.definition
        # An application object, such as a CLI or a server, runs the handlers that are registered on it.
        if entry.name in module.exports:
            yield module.top_level

    def charge_file_budget(self, target: Target) -> bool:
        """Return whether the function or class of `target` is among the first that searches visit in its file."""
        if isinstance(target, str):
            return True
        definition = target if type(target) is Class else target.guard.function
        definitions = self._visited_definitions[target.module]
        if len(definitions) < MAX_DEFINITIONS_PER_FILE:
            definitions.add(definition)
        return definition in definitions

    def is_entry(self, callee: Function | Class) -> bool:
        """Return whether an entry point is `callee`, or a class that `callee` constructs."""
        owner = callee.owner if type(callee) is Function else None
        is_constructor = type(owner) is Class and callee.name == owner.constructor_name
        return callee in self._entries or (is_constructor and owner in self._entries)

    def is_unused(self, function: Function) -> bool:
        """Return whether `function` is a top-level function that no analyzed code calls, passes on or registers."""
        is_plain = type(function.parent) is Assign and function.guard.function.kind == "module" and not function.owner
        if not is_plain or function.decorators or not function.name or function in self._entries:
            return False
        call_graph = self._call_graph
        if call_graph.is_common_name(function.name) or call_graph.has_many_calls(function):
            return False
        is_referenced = call_graph.find_direct_calls(function)[0] or self.find_edges(function)
        return not is_referenced and not self._reflection.may_be_reflected(function)

    def find_main_entries(self, path: str) -> list[EntryPoint]:
        """Return the entry points that run the file at `path` as the main program."""
        return [entry for entry in self._entries.get(path, ()) if not entry.name and not entry.is_import]

    @cached_property
    def _is_library(self) -> bool:
        """Whether an application calls this code, as opposed to a user who starts one of its programs."""
        project = self._program.project
        programs = (
            entry for entry in find_entry_points(project) if entry.activation == "default" and not entry.is_import
        )
        return bool(project.settings.config.entry) or not any(programs)

    def is_api(self, target: Function | Class | str) -> bool:
        """Return whether an application can start `target` directly, and the analyzed code does not say how else."""
        if target not in self._apis:
            self._apis[target] = self._is_library if isinstance(target, str) else self._is_public_and_unused(target)
        return self._apis[target]

    def _is_public_and_unused(self, target: Function | Class) -> bool:
        # What is public in a compiled program is so for its own packages, and a missing caller was not resolved.
        if not self._is_library and get_compiled_frontend(target.module.language):
            return False
        edges = self.find_edges(target)
        if any(edge.switch for edge in edges) or (not self._is_library and any(edge.site for edge in edges)):
            return False
        if type(target) is Function and not self._is_library:
            is_root_command = bool(edges) and find_registration(
                self._call_graph, target, "command", searches_uses=False
            )
            if is_root_command or self._reflection.may_be_reflected(target):
                return False
        owner = target.owner if type(target) is Function and type(target.owner) is Class else target
        is_exported = type(owner.parent) is Assign and self._call_graph.context.exports.is_public(owner.parent.variable)
        return is_exported and (not target.name.startswith("_") or target.name.startswith("__"))

    # Modules

    def is_in_default_run(self, path: str) -> bool:
        """Return whether a default run may load the module at `path`, whatever its guards."""
        if path not in self._default_modules:
            self._default_modules[path] = True
            edges = [] if self.is_outside_run(path) else self.find_edges(path)
            is_loaded = any(map(self._may_load_by_default, edges)) or not (edges or self._is_library)
            self._default_modules[path] = is_loaded
        return self._default_modules[path]

    def _may_load_by_default(self, edge: Edge) -> bool:
        source = edge.source
        if edge.activation not in ("default", "tool") or source is None:
            return edge.activation in ("default", "tool")
        if isinstance(source, str):
            return self.is_in_default_run(source)
        function = source.guard.function
        is_inline = type(function.parent) in (Entry, Call)
        handler = self._find_handler_edge(function) if is_inline or function.decorators else None
        return (handler is None or handler.activation != "command") and self.is_in_default_run(source.module.path)

    def is_outside_run(self, path: str) -> bool:
        """Return whether `path` is a module of a library that is no program, and that the library does not import."""
        is_imported = path in self.modules.default_paths or path in self._entries
        return self._is_library and not is_imported and not self.modules.find_loading_strings(path)

    def _iterate_importers(self, path: str) -> Iterator[Edge]:
        nested: list[tuple[str, ResolvedImport]] = []
        for importer, statements in self._program.importers.get(path, {}).items():
            data = self._program.contents[importer].data
            is_compiled = get_compiled_frontend(self._program.get_language(importer)) is not None
            for resolved in (item for item in statements if not item.statement.is_type_only):
                start = resolved.statement.start
                is_indented = start and data[start - 1] not in b"\n;" and not is_compiled
                if resolved.statement.is_optional or is_indented:
                    nested.append((importer, resolved))
                else:
                    yield Edge(importer)
        yield from map(Edge, self.modules.package_importers.get(path, ()))
        yield from (
            Edge(string, "default" if _is_loaded_directly(string) else "opt-in")
            for string in self.modules.find_loading_strings(path)
        )
        for importer, resolved in nested:
            yield from map(Edge, self._program.find_import_nodes(importer, resolved)[:1])

    # Classes and functions

    def _iterate_creators(self, definition: Class) -> Iterator[Edge]:
        uses = self._call_graph.find_uses(definition)
        yield from (Edge(site.call, requirement=_find_reference(site.flow)) for site in uses.calls)
        yield from (Edge(_find_reference(flow) or flow.node) for flow in uses.escapes)
        yield from map(Edge, self._call_graph.find_direct_subclasses(definition))
        if (extended := self._types.get_extended_class(definition)) is not definition:
            yield Edge(extended)
        elif definition.is_struct and not uses.calls:
            yield Edge(definition.module.path)
        yield from self._iterate_named_loads(definition)
        if any(map(self._call_graph.is_registration, definition.decorators)):
            yield Edge(definition.decorators[0])

    def _iterate_named_loads(self, definition: Function | Class) -> Iterator[Edge]:
        for string in self.modules.find_loading_strings(definition.module.path):
            if str(string.value).endswith((f".{definition.name}", f":{definition.name}")):
                yield Edge(string, "default" if _is_loaded_directly(string) else "opt-in")

    def _iterate_callers(self, function: Function) -> Iterator[Edge]:
        uses, owner = self._call_graph.find_uses(function), function.owner
        handler = self._find_handler_edge(function)
        if handler is not None:
            yield handler
        for site in uses.calls:
            reference = _find_reference(site.flow)
            reference = reference if reference and reference.guard.function is not site.call.guard.function else None
            is_indirect = (reference or _find_slash_name(function)) and not _names_callee(site.flow)
            if handler is not None and (is_indirect or not site.is_resolved or self._is_virtual(site, function)):
                continue
            is_dispatched = type(owner) is Class and (not site.is_resolved or self._is_virtual(site, function))
            switch = _find_table_switch(self._types, site.flow)
            yield Edge(site.call, _get_activation(switch), switch, owner if is_dispatched else reference, site)
        if handler is not None:
            yield from (Edge(flow.node) for flow in uses.escapes if self._is_started(flow))
            yield from map(Edge, self._iterate_field_calls(handler.source, function))
            return
        for flow in uses.escapes:
            switch = _find_table_switch(self._types, flow)
            yield Edge(_find_reference(flow) or flow.node, _get_activation(switch), switch)
        if type(owner) is Class:
            yield from self._iterate_implicit_callers(function, owner)
        elif any(map(self._call_graph.is_registration, function.decorators)):
            yield Edge(function.decorators[0])
        elif not uses.calls and function.module.language == "python" and function.guard.function.kind == "module":
            yield from self._iterate_named_loads(function)

    def _iterate_field_calls(self, command: Target | None, function: Function) -> Iterator[Call]:
        """Yield the calls such as `chat.RunE(...)`, where the library's struct literal `command` holds `function`."""
        if type(command) is not Call or not command.is_literal or type(command.parent) is not Assign:
            return
        entries = (entry for entry in command.arguments if type(entry) is Entry)
        keys = [entry.key for entry in entries if FunctionValue(function) in self._types.evaluate(entry.value)]
        for member in (use.parent for use in self._program.find_references(command.parent.variable)):
            if type(member) is Member and member.name in keys and type(member.parent) is Call:
                yield member.parent

    def _is_started(self, flow: Step) -> bool:
        """Return whether `flow` passes a function by its name to a library call that runs it."""
        call = flow.node
        if type(call) is not Call or not _names_callee(flow):
            return False
        table = load_models(call.module.language, "run")
        models = (table.find(callee.path) for callee in self._types.resolve_call(call) if type(callee) is External)
        return any(model and model.mode == "start" for model in models)

    def _is_virtual(self, site: CallSite, function: Function) -> bool:
        callees = self._types.resolve_call(site.call)
        is_method = type(function.owner) is Class and function.name != function.owner.constructor_name
        return is_method and not any(
            type(callee) is FunctionValue and callee.function is function for callee in callees
        )

    def _iterate_implicit_callers(self, method: Function, owner: Class) -> Iterator[Edge]:
        """Yield the edges of a method that the language, a library base class or reflection calls."""
        if method.kind == "property":
            accesses = self._call_graph.find_field_accesses(owner, method.name)
            yield from (Edge(node, requirement=None if is_resolved else owner) for node, is_resolved in accesses)
            return
        if self._is_dispatched_by_prefix(method, owner):
            yield Edge(owner, "command", Switch("command", method.name.partition("_")[2]))
            return
        untyped = load_models(method.module.language, "untyped")
        bases = [path for item in self._types.get_hierarchy(owner) for path in self._types.get_external_bases(item)]
        is_called = bool(self._call_graph.find_uses(method).calls)
        is_hook = not is_called and not all(map(untyped.find, bases))
        is_special = method.name == owner.constructor_name or method.name.startswith(("__", "model_post_init"))
        is_hook = is_hook or (owner, method.name, False) in self._call_graph.incomplete_members
        if is_hook or is_special or any(map(self._call_graph.is_registration, method.decorators)):
            is_explicit = method.name == owner.constructor_name and owner not in self._entries and is_called
            yield from () if is_explicit else [Edge(owner)]

    def _is_dispatched_by_prefix(self, method: Function, owner: Class) -> bool:
        """Return whether the class looks methods up by a computed name, as in `getattr(self, f"cmd_{name}")`."""
        prefix, separator, _ = method.name.partition("_")
        if not prefix or not separator:
            return False
        for string in self._program.find_strings(owner.module.path, f"{prefix}_"):
            whole = string.parent
            if type(whole) is Concatenation and whole.parts[0] is string:
                uses: list[Node] = [whole]
                if type(whole.parent) is Assign:
                    uses += self._program.find_references(whole.parent.variable)
                if any(type(use.parent) is Index and use.parent.key is use for use in uses):
                    return True
        return False

    def _find_handler_edge(self, function: Function) -> Edge | None:
        if registration := find_registration(self._call_graph, function, "tool"):
            assignments = (node for node in registration.node.iterate_ancestors() if type(node) is Assign)
            bound_name = next((node.variable.name for node in assignments), function.name)
            name = _get_declared_name(registration) or bound_name
            return Edge(registration.node, "tool", Switch("tool", name))
        if name := _find_slash_name(function):
            return Edge(function.parent, "command", Switch("command", name))
        registration = find_registration(self._call_graph, function, "command")
        if registration is None or self._is_plain_callback(function, registration):
            return None
        if self._is_root_command(function, registration):
            return Edge(registration.node) if registration.model.options["root"] != "always" else None
        is_submission = _handles_submission(function, registration)
        key = function.parent.key if type(function.parent) is Entry else ""
        name = SUBMISSION.name if is_submission else _get_declared_name(registration) or function.name or str(key)
        is_default = is_default_command(registration, name) or name in find_started_arguments(self._program.project)
        if is_default or (is_submission and self._reads_slash_commands(function)):
            return Edge(registration.node)
        return Edge(registration.node, "command", Switch("command", name))

    def _reads_slash_commands(self, function: Function) -> bool:
        """An input that accepts slash commands is the one at which the user types an ordinary prompt."""
        strings = (string for string in self._program.lower(function).strings if str(string.value).startswith("/"))
        return any(
            getattr(string.parent, "operator", "") == "==" or getattr(string.parent, "name", "").lower() == "startswith"
            for string in strings
        )

    def _is_plain_callback(self, function: Function, registration: Registration) -> bool:
        """Return whether `function` is passed, with no command name, to a function whose body is analyzed."""
        node = registration.node
        if type(node) is not Call or node in function.decorators or _get_declared_name(registration):
            return False
        return all(type(callee) is FunctionValue for callee in self._types.resolve_call(node))

    def _is_root_command(self, function: Function, registration: Registration) -> bool:
        root, node = registration.model.options.get("root"), registration.node
        if root == "only-command" and type(node) is Call and type(node.receiver) is Name and node.receiver.variable:
            members = (use.parent for use in self._program.find_references(node.receiver.variable))
            names = [getattr(member, "name", "") for member in members]
            return names.count(node.name) == 1 and not {"callback", "add_typer"} & set(names)
        if root == "root-parser" and type(node) is Call:
            paths = [getattr(callee, "path", "") for callee in self._types.resolve_call(node)]
            return paths == [f"{registration.model.options['type']}.{node.name}"]
        if root == "no-parent":
            return not any(_is_subcommand_use(use, registration) for use in trace_data(self._call_graph, node).uses)
        return root == "always" or (root == "no-subcommand" and not _get_declared_name(registration))


def _handles_submission(function: Function, registration: Registration) -> bool:
    """Return whether `function` is registered for the event that the row's `submit` option names."""
    event, node = registration.model.options.get("submit"), registration.node
    parts = node.entries if type(node) is Mapping else node.arguments if type(node) is Call else []
    return any(
        part.key == event and (part.value is function or part.value.source.rpartition(".")[2] == function.name)
        if type(part) is Entry
        else type(part) is Member and part.name == event
        for part in parts
    )


def _is_subcommand_use(use: DataUse, registration: Registration) -> bool:
    """Return whether `use` adds the command to a parent that does not run it by default."""
    options, call = registration.model.options, use.call
    names = [use.slot, call.name] if call else use.fields[:1]
    if use.slot == RECEIVER or set(options["parent"].split()).isdisjoint(names):
        return False
    defaults = select_arguments(call, options.get("default", "")) if call else []
    return all(type(node) is Constant and node.value != _get_declared_name(registration) for node in defaults)


def _find_reference(flow: Step) -> Node | None:
    """Return where code hands the function on, if that is not the call at the end of `flow`."""
    nodes = flow.nodes
    for node in nodes[:-1]:
        parent = node.parent
        is_binding = type(parent) is Assign or (
            node.guard.function.kind == "module" and not isinstance(parent, Entry | Call)
        )
        if parent is not None and not is_binding and not (type(parent) is Call and parent.callee is node):
            return node if type(node) not in (Function, Class) else parent
    return None


def _names_callee(flow: Step) -> bool:
    """Return whether the call that ends `flow` names the function, with no lookup or parameter on the way."""
    return all(
        type(node) in (Function, Assign, Name, Member, Entry, Mapping, Import)
        or (type(node) is Call and node.is_literal)
        for node in flow.nodes[:-1]
    )


def _is_loaded_directly(string: Constant) -> bool:
    """A module that a table names is loaded once a setting selects it."""
    return type(string.parent) not in (Entry, Sequence)


def _find_table_switch(types: Evaluator, flow: Step) -> Switch | None:
    """Return the command or the tool whose name selects the function from a table."""
    nodes = flow.nodes
    key = next((node.key for node in nodes if type(node) is Entry and isinstance(node.key, str)), "")
    if key[:1] == "/" and key[1:].isalpha():
        return Switch("command", key)
    lookups = [node.key if isinstance(node, Index) else node.arguments[0] for node in nodes if key and _is_lookup(node)]
    # The key is the fallback of the lookup, as in `commands[argument ?? "chat"]`.
    if any(node and key in get_texts(types.evaluate(node)) for node in lookups):
        return None
    names = [node.variable.name for node in nodes if type(node) is Assign] if key else []
    words = [word for name in names for word in split_identifier(name)]
    for kind in ("tool", "command") if any(type(node) in (Index, Call) for node in nodes) else ():
        if any(load_models(flow.node.module.language, kind).find(f"table.{word}") for word in words):
            return Switch(kind, key)
    is_command = any(node and get_selector_kind(node) == "command" for node in lookups)
    return Switch("command", key) if is_command else None


def _is_lookup(node: Node) -> TypeIs[Index | Call]:
    return type(node) is Index or (type(node) is Call and node.name == "get" and bool(node.arguments))


def _find_slash_name(function: Function) -> str:
    """Return the command of an object such as `{name: "/login", run: function}`."""
    outer = function.parent.parent if type(function.parent) is Entry else None
    siblings = outer.entries if type(outer) is Mapping else outer.arguments if type(outer) is Call else []
    values = (entry.value for entry in siblings if type(entry) is Entry and entry.key in ("name", "command"))
    texts = (str(value.value) for value in values if type(value) is Constant)
    return next((text for text in texts if text[:1] == "/" and text[1:].replace("-", "").isalpha()), "")


def _get_activation(switch: Switch | None) -> Activation:
    return "default" if switch is None else "tool" if switch.kind == "tool" else "command"


def _get_declared_name(registration: Registration) -> str:
    """Return the name in `.command("login")`, `name="login"` or `{name: "login"}`."""
    node: Node | None = registration.node
    while type(node) is Call:
        is_named = node.name != "action" and (node is registration.node or node.name in ("command", "add_parser"))
        for argument in select_arguments(node, registration.model.options.get("name", "name|0")) if is_named else ():
            if type(argument) is Name and argument.variable and argument.variable.is_constant:
                argument = next((item.value for item in argument.variable.definitions if item.value), argument)
            if type(argument) is Call and (selector := registration.model.options.get("inner-name")):
                argument = next(iter(select_arguments(argument, selector)), argument)
            if type(argument) is Constant and isinstance(argument.value, str):
                return argument.value.partition(" ")[0]
        node = node.receiver
        if type(node) is Name and node.definitions:
            node = node.definitions[0].value
    entries = getattr(registration.node, "entries", ())
    values = (entry.value for entry in entries if type(entry) is Entry and entry.key in ("name", "command"))
    return next((str(value.value).partition(" ")[0] for value in values if type(value) is Constant), "")
