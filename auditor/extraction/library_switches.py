"""Decides whether a library's own switches disable its request, and when the request happens otherwise."""

from collections.abc import Iterable

from msgspec import structs

from auditor.catalog.network import LibrarySwitch
from auditor.dataflow.activation.analysis import get_activation_analysis
from auditor.dataflow.arguments import get_argument_values
from auditor.dataflow.engine import evaluate_argument, get_engine
from auditor.dataflow.environment_writes import EnvironmentWrite, find_environment_writes
from auditor.dataflow.values import NULL, Values, get_texts, get_truth, to_string
from auditor.extraction.library_requests import LibraryQuery, LibraryRequest, has_name
from auditor.hosts.address import UNKNOWN_SEGMENT
from auditor.hosts.known import find_provider
from auditor.ir.nodes import Assign, Call, Member, Node, Store
from auditor.model.activation import ACTIVATIONS, UNSET, Reachability, Switch
from auditor.project.dependencies import find_extra
from auditor.project.environment import get_environment
from auditor.project.import_graph import ResolvedImport, find_reachable_paths, get_imported_paths
from auditor.project.project import Project


class RequestSwitches:
    def __init__(self, project: Project, request: LibraryRequest) -> None:
        self._project, self._request, self._library = project, request, request.library
        self._engine, self._activation = get_engine(project), get_activation_analysis(project)

    def list_switches(self, host: str = "") -> list[LibrarySwitch]:
        """Return the switches that disable the request to `host` in the request's language."""
        return self._select(switch for switch in self._library.switches if not switch.hosts or host in switch.hosts)

    def _select(self, switches: Iterable[LibrarySwitch]) -> list[LibrarySwitch]:
        language = self._request.node.module.language
        return [switch for switch in switches if switch.is_available_in(language) and not self._is_overridden(switch)]

    def _is_overridden(self, switch: LibrarySwitch) -> bool:
        name = switch.overridden_by
        return bool(name and get_truth(self._activation.guards.read_environment(name, self._request.node)))

    def is_disabled(self, host: str = "") -> bool:
        """Return whether a switch is certainly set before the library reads it."""
        return any(map(self._is_always_set, self.list_switches(host)))

    def get_reachability(self, host: str = "") -> Reachability:
        """Return the activation of the request to the default `host`."""
        node = self._request.node
        flows = (use.flow.nodes for use in self._request.uses if use.node is node and use.flow)
        # A client class that is a field's default is used only by instances of that field's class.
        flow = [step for step in next(flows, []) if type(step) is Member or _is_field_definition(step)]
        reachability = self._activation.get_reachability(
            node, flow if any(map(_is_field_definition, flow)) else (), is_provider=find_provider(host) is not None
        )
        requirements = self._select(self._library.requires)
        missing = [] if any(map(self._may_be_set, requirements)) else requirements
        enabling = (
            [_to_switch(switch) for switch in missing] or self._find_redirections(host) or self._find_extras(host)
        )
        if enabling and ACTIVATIONS.index(reachability.activation) <= ACTIVATIONS.index("opt-in"):
            return Reachability("opt-in", reachability.call_path, (*reachability.enabled_by, *enabling))
        if reachability.activation != "default":
            return reachability
        vendor_switches = (_to_switch(switch) for switch in self.list_switches(host) if switch.kind == "env")
        return structs.replace(reachability, disabled_by=(*reachability.disabled_by, *vendor_switches))

    def _find_extras(self, host: str) -> list[Switch]:
        """Return the extra that installs the library, if its file imports it only on demand. A run needs a provider."""
        node = self._request.node
        if node.module.language != "python" or find_provider(host):
            return []
        packages = {module.partition(".")[0] for module in self._library.modules.get("python", ())}
        statements = [item.statement for item in self._engine.program.imports[node.module.path]]
        imported = [(name, item) for item in statements if (name := item.specifier.partition(".")[0]) in packages]
        data = node.module.content.data
        is_optional = all(item.is_optional or data.endswith((b" ", b"\t"), 0, item.start) for _, item in imported)
        extras = [find_extra(self._project, name) for name, _ in imported if is_optional]
        return [Switch("setting", "extra", extras[0])] if extras and all(extras) else []

    def _find_redirections(self, host: str) -> list[Switch]:
        """Return the base URL settings that keep a default run away from the default `host`."""
        guards, node = self._activation.guards, self._request.node
        variables = [
            name for name in self._library.base_url_variables if get_truth(guards.read_environment(name, node))
        ]
        options = self._library.base_url if type(node) is Call else ()
        passed = [name for name in options if get_truth(evaluate_argument(guards, node, name))]  # type: ignore[arg-type]
        values = (text for name in variables for text in get_texts(guards.read_environment(name, node)))
        if not host or any(host.rpartition("*")[2] in text for text in values):
            return []
        return [*(Switch("env", name, UNSET) for name in variables), *(Switch("setting", name) for name in passed)]

    # Values

    def _list_settings(self, switch: LibrarySwitch) -> list[tuple[Node, Values]]:
        """Return each node in code that gives `switch` a value, with that value."""
        guards, request = self._activation.guards, self._request
        settings: list[tuple[Node, Values]] = []
        for use in request.uses:
            node = use.node
            if switch.kind == "option" and type(node) is Call:
                # An option of another request does not apply, but one of a settings object does.
                is_request = any(has_name(use.path, name) for name in self._library.names)
                if node is request.node or (not is_request and node.module is request.node.module):
                    selector = switch.name if switch.position is None else f"{switch.name}|{switch.position}"
                    values = tuple(evaluate_argument(guards, node, selector))
                    settings += [(node, values)] if values else []
            elif switch.kind == "call" and type(node) is Call and has_name(use.path, switch.name):
                arguments = get_argument_values(node)
                settings.append((node, guards.evaluate(arguments[0]) if arguments else ()))
            elif switch.kind == "attribute" and type(node) is Store and has_name(use.path, switch.name):
                settings.append((node, guards.evaluate(node.value)))
        return settings

    def _may_be_set(self, switch: LibrarySwitch) -> bool:
        if switch.kind == "env":
            groups = [self._activation.guards.read_environment(switch.name, self._request.node)]
        else:
            groups = [values for _, values in self._list_settings(switch)]
        texts = [text for values in groups for text in get_texts(tuple(value for value in values if value != NULL))]
        return () in groups or any(UNKNOWN_SEGMENT in text or switch.is_set_by(text) for text in texts)

    def _is_always_set(self, switch: LibrarySwitch) -> bool:
        if switch.kind == "env":
            return self._is_variable_set(switch)
        accepted, rejected = list[Node](), list[Node]()
        for node, values in self._list_settings(switch):
            if _is_accepted(switch, values) or not (values or switch.values):
                accepted.append(node)
            # An option belongs to one call, whereas a call or an attribute changes the library's state.
            elif switch.kind != "option" and switch.values and self._activation.guards.may_execute(node, None):
                rejected.append(node)
        return any(
            self._always_precedes(node) and all(_is_earlier_in_function(other, node) for other in rejected)
            for node in accepted
        )

    def _is_variable_set(self, switch: LibrarySwitch) -> bool:
        deployed = get_environment(self._project).get(switch.name)
        accepted = (
            [UNKNOWN_SEGMENT not in text and switch.is_set_by(text) for text in deployed.values] if deployed else []
        )
        is_set = bool(deployed and deployed.is_always_set and all(accepted))
        for write in find_environment_writes(self._engine.types, switch.name):
            if not _is_accepted(switch, self._activation.guards.evaluate(write.value)):
                if write.overrides and self._activation.guards.may_execute(write.node, None):
                    return False
            elif (write.overrides or all(accepted)) and self._is_effective(write, switch):
                is_set = True
        return is_set

    # Order

    def _always_precedes(self, node: Node) -> bool:
        """Return whether `node` runs unconditionally in every run that makes the request."""
        request = self._request.node
        if node is request or request in node.iterate_ancestors():
            return True
        if self._activation.guards.evaluate_guard(node.guard).value is not True and node.guard is not request.guard:
            return False
        is_local = node.guard.function is request.guard.function or (
            node.module is request.module and node.guard.function.kind == "module"
        )
        return is_local or self._activation.get_reachability(node).activation == "default"

    def _is_effective(self, write: EnvironmentWrite, switch: LibrarySwitch) -> bool:
        node, request = write.node, self._request.node
        if not self._always_precedes(node):
            return False
        if switch.read != "import":
            return node.guard.function is not request.guard.function or node.start < request.start
        # No import that runs before the write may load the library, in this module or on the way to it.
        statements = [
            resolved
            for resolved in self._engine.program.imports[node.module.path]
            if self._is_imported_before(resolved, node)
        ]
        if any(map(self._is_library_import, statements)):
            return False
        loaded = find_reachable_paths(self._project, [path for resolved in statements for path in resolved.paths])
        imports = self._engine.program.imports
        if any(
            self._is_library_import(item)
            for path in loaded
            for item in imports.get(path, ())
            if path != node.module.path
        ):
            return False
        return node.module is request.module or self._is_loaded_first(node, request)

    def _is_imported_before(self, resolved: ResolvedImport, write: Node) -> bool:
        statement, module = resolved.statement, write.module
        function = self._engine.program.find_function(module, statement.start)
        if statement.is_type_only or function not in (module.top_level, write.guard.function):
            return False
        is_hoisted = module.hoists_imports and not statement.is_optional
        return is_hoisted or statement.start < write.start or function is not write.guard.function

    def _is_loaded_first(self, write: Node, request: Node) -> bool:
        """Return whether the module of `write` loads that of `request`, or is loaded by it before the library."""
        if request.module.path in find_reachable_paths(self._project, [write.module.path]):
            return True
        statements = self._engine.program.imports[request.module.path]
        earlier = statements[
            : next((index for index, item in enumerate(statements) if self._is_library_import(item)), 0)
        ]
        packages = [
            path for path in get_imported_paths(self._project, request.module.path) if _is_parent(path, request)
        ]
        paths = [*packages, *(path for resolved in earlier for path in resolved.paths)]
        return write.module.path in find_reachable_paths(self._project, paths)

    def _is_library_import(self, resolved: ResolvedImport) -> bool:
        statement, query = resolved.statement, LibraryQuery.for_language(self._request.node.module.language)
        return (
            not resolved.paths
            and not statement.is_type_only
            and self._library in (query.find(statement.specifier) or ())
        )


def _is_earlier_in_function(first: Node, second: Node) -> bool:
    return first.guard.function is second.guard.function and first.start < second.start


def _is_field_definition(node: Node) -> bool:
    return type(node) is Assign and node.variable.scope.owner_class is not None


def _is_parent(path: str, node: Node) -> bool:
    directory, _, name = path.rpartition("/")
    return name.startswith("__init__.") and node.module.path.startswith(f"{directory}/")


def _is_accepted(switch: LibrarySwitch, values: Values) -> bool:
    texts = get_texts(values)
    is_known = all(value != NULL and (to_string(value).is_exact or UNKNOWN_SEGMENT not in texts) for value in values)
    return bool(texts) and is_known and all(map(switch.is_set_by, texts))


def _to_switch(switch: LibrarySwitch) -> Switch:
    return Switch("env" if switch.kind == "env" else "setting", switch.name, next(iter(switch.values), ""))
