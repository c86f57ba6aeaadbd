"""The hosts that a model name selects, in a harness that imports a router such as LiteLLM."""

import re
from collections.abc import Iterator

from auditor.catalog.network import Router
from auditor.dataflow.activation.analysis import get_activation_analysis
from auditor.dataflow.engine import get_engine
from auditor.dataflow.library_usage import find_library_imports
from auditor.extraction.extractor import FileContext
from auditor.extraction.library_requests import LibraryQuery
from auditor.extraction.search import search_contents
from auditor.ir.nodes import Call, Concatenation, Constant, Entry, Import, Mapping, Node
from auditor.model.activation import Reachability, Switch
from auditor.model.network import Endpoint
from auditor.prefilter import Trigger
from auditor.project.project import Project
from auditor.sources.files import DOCUMENT_FORMATS

# A value, in quotes or after a key. A name that is itself a key only describes a model, as in a price table.
_VALUE_PREFIX = re.compile(rb"""(?:["'`]|[:=-] ?)\Z""")
_KEY_SUFFIX = re.compile(rb"""[^\s"']{0,200}["'] ?:""")


def extract_routed_endpoints(project: Project) -> Iterator[Endpoint]:
    engine, importers = get_engine(project), dict[Router, set[str]]()
    for language in engine.languages:
        for path, resolved, module in find_library_imports(engine.call_graph.context, language):
            for library in LibraryQuery.for_language(language).find(module) or ():
                if isinstance(library, Router) and not resolved.statement.is_type_only:
                    importers.setdefault(library, set()).add(path)
    for router, paths in importers.items():
        # A provider id is a common word, so it counts only in the files that import the router.
        contents = [content for path, content in engine.program.contents.items() if router.prefixes or path in paths]
        documents = (file for file in project.files.values() if file.format in DOCUMENT_FORMATS and router.prefixes)
        contents += filter(
            None, (project.read_content(file.path) for file in documents if file.role in ("shipped", "state"))
        )
        trigger = Trigger(router.prefixes | router.ids)
        for context in search_contents(project, contents, trigger):
            yield from _read_file(context, router, trigger)


def _read_file(context: FileContext, router: Router, trigger: Trigger) -> Iterator[Endpoint]:
    hosts, reported = router.prefixes | router.ids, set[str]()
    for start, name in context.get_hits(trigger):
        reachability = None if reported.issuperset(hosts[name]) else _find_selection(context, start, name, router)
        if reachability is not None:
            location, purpose = (
                context.content.locate(start, start + len(name)),
                f"model provider: routed by {router.name}",
            )
            for host in (host for host in hosts[name] if host not in reported):
                yield Endpoint(location, host, "contacted", "sdk", purpose=purpose, reachability=reachability)
            reported.update(hosts[name])


def _find_selection(context: FileContext, start: int, name: str, router: Router) -> Reachability | None:
    """Return the activation of the host that the text `name` at `start` selects, or None if it selects none."""
    data, program = context.data, get_engine(context.project).program
    selectable = Reachability("opt-in", enabled_by=(Switch("setting", "model", name),))
    is_value = _VALUE_PREFIX.search(data, max(start - 2, 0), start) and not _KEY_SUFFIX.match(data, start + len(name))
    if not is_value and name not in router.ids:
        return None
    module = program.load_module(context.file.path) if context.file.path in program.contents else None
    if module is None:
        prefix = data[context.content.get_line_span(start)[0] : start]
        # A price table names other models too, as successors or aliases.
        is_other_key = b":" in prefix and context.file.format == "json" and b"model" not in prefix.lower()
        return None if is_other_key or prefix.lstrip().startswith((b"#", b"//")) else Reachability()
    literal = program.find_string(module, start)
    if name in router.ids:
        keys = program.lower(program.find_function(module, start)).references.get(name, ())
        is_key = any(type(node) is Entry and node.start == start for node in keys)
        return selectable if is_key or (literal and literal.value == name) else None
    if literal is None or start - literal.start > 2 or type(literal.parent) is Import or _has_own_endpoint(literal):
        return None
    return _trace_model_name(context.project, literal, router) or selectable


def _trace_model_name(project: Project, literal: Constant, router: Router) -> Reachability | None:
    """Return the activation of the request that `literal` names the model of. None if it is only compared or shown."""
    usage, query = get_engine(project).trace(literal), LibraryQuery.for_language(literal.module.language)
    for use in usage.uses:
        if use.call is not None and router in (query.find(use.path) or ()):
            return get_activation_analysis(project).get_reachability(use.call, use.flow.nodes, is_provider=True)
    return Reachability() if usage.unfinished or any(use.call is None for use in usage.uses) else None


def _has_own_endpoint(literal: Node) -> bool:
    outer = literal.parent.parent if type(literal.parent) is Entry else literal.parent
    entries = outer.arguments if type(outer) is Call else outer.entries if type(outer) is Mapping else []
    options = (entry.value for entry in entries if type(entry) is Entry and entry.key in ("api_base", "base_url"))
    return any(type(value) in (Constant, Concatenation) for value in options)
