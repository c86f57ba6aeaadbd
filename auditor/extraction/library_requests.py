"""Finds where code uses a library of the catalog, and so causes that library's request."""

import re
from collections import defaultdict
from collections.abc import Iterator, Set
from functools import cache

from msgspec import Struct

from auditor.catalog.network import Library, load_routers, load_sdks, load_vendors
from auditor.dataflow.arguments import get_argument_values, get_keyword
from auditor.dataflow.builders import list_chained_calls
from auditor.dataflow.engine import Engine, evaluate_argument, get_engine
from auditor.dataflow.library_usage import CALL, ApiUse, find_library_imports
from auditor.dataflow.values import FALSE, NULL, get_texts
from auditor.extraction.network_calls import Destination, parse_destinations
from auditor.frontends.registry import has_qualified_paths
from auditor.ir.nodes import Call, Class, Function, Node, Store
from auditor.project.project import Project, cache_per_project

MAX_PATH_SEGMENTS = 10
_BOUNDARY = re.compile(r"[./(]|$")


class LibraryRequest(Struct, frozen=True):
    library: Library
    # The call, or the import for a library whose trigger that is.
    node: Node
    # The endpoints that a base URL option names.
    destinations: list[Destination]
    # Whether the library may still use its default hosts.
    uses_default_hosts: bool
    # Every use of the library in the same language.
    uses: list[ApiUse]
    # The calls beside `node` that set its base URL, each with the selector of that argument.
    base_url_calls: list[tuple[Call, str]] = []


class LibraryQuery:
    """The access paths into the catalog's libraries of one language."""

    method_names = ()

    def __init__(self, language: str) -> None:
        self._libraries: defaultdict[str, list[Library]] = defaultdict(list)
        self._submodules: defaultdict[str, set[str]] = defaultdict(set)
        for library in (*load_sdks(), *load_vendors(), *load_routers()):
            for module in library.modules.get(language, ()):  # type: ignore[call-overload]
                self._libraries[module.removesuffix("/*")].append(library)
                for dot in re.finditer(r"\.(\w+)", module):
                    self._submodules[module[: dot.start()]].add(dot[1])
        roots = dict.fromkeys(module.partition(".")[0] for module in self._libraries)
        self.global_names = list(roots) if has_qualified_paths(language) else []
        self._members: dict[str, set[str]] = {}
        self._matches: dict[str, list[Library] | None] = {}

    @staticmethod
    @cache
    def for_language(language: str) -> LibraryQuery:
        return LibraryQuery(language)

    def find(self, path: str) -> list[Library] | None:
        """Return the libraries that `path` is inside."""
        if path not in self._matches:
            prefixes = (path[: boundary.start()] for boundary in _BOUNDARY.finditer(path))
            libraries = dict.fromkeys(item for prefix in prefixes for item in self._libraries.get(prefix, ()))
            self._matches[path] = list(libraries) or None
        return self._matches[path]

    def get_continuations(self, path: str) -> Set[str] | None:
        libraries = self.find(path)
        if libraries is None:
            return self._submodules.get(path, set())
        if path.count(".") > MAX_PATH_SEGMENTS:
            return set()
        # Of a call's result, only the members that the catalog names are followed.
        if CALL not in path:
            return None
        if path not in self._members:
            names = {name for item in libraries for name in _iterate_member_names(item, path)}
            self._members[path] = names if path.endswith(CALL) else {CALL, *names}
        return self._members[path]

    def list_wildcard_names(self, path: str) -> Set[str]:
        return {name.partition(".")[0] for library in self.find(path) or () for name in library.names}


def _iterate_member_names(library: Library, path: str) -> Iterator[str]:
    """Yield the members of `path`, which is inside a call's result, that lead to a trigger or a switch."""
    for switch in (*library.switches, *library.requires):
        yield from switch.name.split(".") if switch.kind in ("call", "attribute") else ()
    owner, exports_by_case = path.removesuffix(CALL), "go" in library.modules
    # What a triggering function returns is data. A client is followed, since its methods make requests too.
    is_data = owner.rpartition(".")[2][:1].islower() and any(has_name(owner, name) for name in library.names)
    for parts in () if is_data and library.trigger == "call" else (name.split(".") for name in library.names):
        if exports_by_case or (parts[0][:1].islower() and parts[0] != path.partition(".")[0]):
            yield parts[0]
        yield from (parts[index] for index in range(1, len(parts)) if has_name(owner, ".".join(parts[:index])))


def has_name(path: str, name: str) -> bool:
    """Return whether the access path `path` ends in `name`, which may be dotted."""
    plain = path.replace(CALL, "")
    return not path.endswith(CALL) and (plain == name or plain.endswith((f".{name}", f"/{name}")))


@cache_per_project
def find_library_requests(project: Project) -> list[LibraryRequest]:
    engine, requests = get_engine(project), list[LibraryRequest]()
    for language in engine.languages:
        query, uses_by_library = LibraryQuery.for_language(language), defaultdict[Library, list[ApiUse]](list)
        for use in engine.find_uses(language, query):
            for library in query.find(use.path) or ():
                uses_by_library[library].append(use)
        for library, node in _find_imports(engine, language, query):
            requests.append(LibraryRequest(library, node, [], True, uses_by_library[library]))
        for library, uses in uses_by_library.items():
            triggers = (use for use in uses if _is_trigger(library, use, language))
            nodes = dict.fromkeys(node for use in triggers for node in _list_request_nodes(engine, use.node))
            requests += (
                _describe_request(engine, library, node, uses) for node in nodes if _has_options(engine, library, node)
            )
    return requests


def _find_imports(engine: Engine, language: str, query: LibraryQuery) -> Iterator[tuple[Library, Node]]:
    for path, resolved, module in find_library_imports(engine.call_graph.context, language):
        paths = (module, *(f"{module}.{name}" for name in resolved.statement.names))
        libraries = dict.fromkeys(item for imported in paths for item in query.find(imported) or ())
        for library in libraries if not resolved.statement.is_type_only else ():
            if library.trigger == "import":
                yield from ((library, node) for node in engine.program.find_import_nodes(path, resolved)[:1])


def _is_trigger(library: Library, use: ApiUse, language: str) -> bool:
    if library.trigger == "import" or type(use.node) is Store:
        return False
    is_call = type(use.node) in (Call, Function)
    if not library.names:
        return is_call
    # A default export that is called is the library's client.
    is_default_export = is_call and use.path in library.modules.get(language, ())  # type: ignore[call-overload]
    return is_default_export or any(has_name(use.path, name) for name in library.names)


def _list_request_nodes(engine: Engine, node: Node) -> list[Node]:
    """A subclass of a library's client makes its requests where it is constructed."""
    calls = engine.call_graph.find_uses(node).calls if type(node) is Class else []
    return [site.call for site in calls] or [node.decorators[0] if type(node) is Function else node]


def _has_options(engine: Engine, library: Library, node: Node) -> bool:
    if type(node) is not Call:
        return not (library.argument or library.option)
    arguments = (
        text for argument in get_argument_values(node) for text in get_texts(engine.addresses.evaluate(argument))
    )
    if library.argument and library.argument not in arguments:
        return False

    def is_passed(option: str) -> bool:
        return any(value not in (FALSE, NULL) for value in evaluate_argument(engine.addresses, node, option))

    def is_always_passed(option: str) -> bool:
        return is_passed(option) and NULL not in evaluate_argument(engine.addresses, node, option)

    return (not library.option or is_passed(library.option)) and not any(map(is_always_passed, library.unless_options))


def _describe_request(engine: Engine, library: Library, node: Node, uses: list[ApiUse]) -> LibraryRequest:
    options = library.base_url if type(node) is Call else ()
    values = tuple(value for name in options for value in evaluate_argument(engine.addresses, node, name))  # type: ignore[arg-type]
    nearby = [use for use in uses if use.node.guard.function is node.guard.function and use.node is not node]
    calls = _find_base_url_calls(engine, library, node, nearby) if type(node) is Call and options else []
    stores = [use.node for use in nearby if type(use.node) is Store and use.node.key in options]
    values += tuple(value for call, selector in calls for value in evaluate_argument(engine.addresses, call, selector))
    values += tuple(value for store in stores for value in engine.addresses.evaluate(store.value))
    settings = (*(call for call, _ in calls), *stores)
    is_optional = bool(settings) and all(item.guard is not node.guard and item.guard.is_branch for item in settings)
    destinations = list(parse_destinations(values, takes_host=True))
    uses_default_hosts = not destinations or NULL in values or is_optional
    return LibraryRequest(library, node, destinations, uses_default_hosts, uses, calls)


def _find_base_url_calls(
    engine: Engine, library: Library, request: Call, nearby: list[ApiUse]
) -> list[tuple[Call, str]]:
    """Return the builder methods, option functions and settings objects that give `request` a base URL."""
    others = [
        use.node for use in nearby if type(use.node) is Call and not _is_trigger(library, use, request.module.language)
    ]
    # An option that is written inside another request belongs to that one.
    requests = {use.node for use in nearby if type(use.node) is Call} - set(others)
    others = [
        call for call in others if requests.isdisjoint(call.iterate_ancestors()) or request in call.iterate_ancestors()
    ]
    calls = dict.fromkeys((*list_chained_calls(engine.program, request), *others))
    methods = [(call, "0") for call in calls if call.name in library.base_url]
    return methods + [(call, name) for call in others for name in library.base_url if get_keyword(call, name)]
