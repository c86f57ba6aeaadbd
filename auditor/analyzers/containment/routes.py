"""Finds registrations of HTTP handlers, as evidence for the `no-user-commands` control."""

import re
from collections.abc import Iterator, Set
from itertools import islice

from auditor.analyzers.containment.deployment import is_deployed
from auditor.catalog.models import ModelTable, load_models
from auditor.dataflow.engine import Engine
from auditor.dataflow.handlers import find_registration
from auditor.dataflow.values import FunctionValue
from auditor.ir.nodes import Call, Class, Entry, Function, Mapping, Member, Node
from auditor.model.facts import ControlEvidence
from auditor.project.entry_points import find_entry_points

MAX_EVIDENCE_FILES = 3
_PATH_LITERAL = re.compile(rb"""\(\s*["'`]/""")


class _TypedRoutes:
    """The rows of `table` without those for any receiver, since nearly every file calls a method named `get`."""

    method_names: tuple[str, ...] = ()

    def __init__(self, table: ModelTable) -> None:
        self._table, self.global_names = table, table.global_names
        self.list_wildcard_names = table.list_wildcard_names

    def find(self, path: str) -> object | None:
        return self._table.find(path)

    def get_continuations(self, path: str) -> Set[str] | None:
        return self._table.get_continuations(path)


def find_route_evidence(engine: Engine) -> Iterator[ControlEvidence]:
    return islice(_iterate_evidence(engine), MAX_EVIDENCE_FILES)


def _iterate_evidence(engine: Engine) -> Iterator[ControlEvidence]:
    project, paths = engine.program.project, set[str]()
    for node in _iterate_candidates(engine):
        path = node.module.path
        if path not in paths and _has_handler(engine, node) and is_deployed(project, path):
            paths.add(path)
            yield ControlEvidence(node.location, "no-user-commands", "HTTP handlers")
    for entry in find_entry_points(project):
        if entry.name and entry.label.endswith(" route") and entry.name.isupper():
            yield ControlEvidence(entry.location, "no-user-commands", "HTTP handlers")


def _iterate_candidates(engine: Engine) -> Iterator[Node]:
    program = engine.program
    for language in engine.languages:
        table = load_models(language, "route")
        for name in table.method_names:
            for path in program.find_paths(name, language):
                for node in program.find_nodes(path, name, _has_path_literal):
                    if type(node) is Member and node.parent and _has_path_literal(node.module.content.data, node.end):
                        yield node.parent
        yield from (use.node for use in engine.find_uses(language, _TypedRoutes(table)))


def _has_path_literal(data: bytes, offset: int) -> bool:
    return _PATH_LITERAL.match(data, offset) is not None


def _has_handler(engine: Engine, node: Node) -> bool:
    return any(find_registration(engine.call_graph, function, "route") for function in _list_functions(engine, node))


def _list_functions(engine: Engine, node: Node) -> Iterator[Function]:
    """Yield the function that `node` decorates, the methods that it defines, or the functions that it is given."""
    if type(node.parent) is Function:
        yield node.parent
    pending: list[Node] = [node]
    for current in pending:
        if type(current) is Class:
            pending += (
                variable.definitions[-1] for variable in current.members.variables.values() if variable.definitions
            )
        elif type(current) is Call:
            pending += current.arguments
        elif type(current) is Mapping:
            pending += current.entries
        elif type(current) is Entry:
            pending.append(current.value)
        else:
            yield from (value.function for value in engine.types.evaluate(current) if type(value) is FunctionValue)
