"""Detects that a server authenticates its callers, by the rows of `rules/models/authentication.toml`."""

from collections.abc import Iterable, Iterator

from auditor.catalog.models import load_models
from auditor.dataflow.engine import Engine
from auditor.dataflow.identifier_index import find_offsets
from auditor.ir.nodes import Call, Member, Node, Operation
from auditor.project.import_graph import get_imported_paths


def has_authentication(engine: Engine, server_paths: Iterable[str]) -> bool:
    """Return whether one of `server_paths`, or a module that it imports, checks a credential or refuses a caller."""
    program = engine.program
    paths = {other: None for path in server_paths for other in (path, *get_imported_paths(program.project, path))}
    if any(modeled.call.module.path in paths for modeled in engine.find_calls("authentication")):
        return True
    return any(_reads_header(engine, path) or _sends_status(engine, path) for path in paths if path in program.contents)


def _list_members(engine: Engine, path: str, base: str) -> list[str]:
    return sorted(load_models(engine.program.get_language(path), "authentication").get_continuations(base) or ())


def _find_nodes(engine: Engine, path: str, name: str) -> Iterator[Node]:
    yield from engine.program.find_nodes(path, name)
    yield from engine.program.find_strings(path, name)


def _reads_header(engine: Engine, path: str) -> bool:
    for node in (node for name in _list_members(engine, path, "headers") for node in _find_nodes(engine, path, name)):
        # `headers.name`, `headers.get("name")` or `request.header("name")`.
        call = node.parent if type(node.parent) is Call and node.parent.arguments[:1] == [node] else None
        if call.name.lower() in ("get", "header") if call else type(node) is Member:
            return True
    return False


def _sends_status(engine: Engine, path: str) -> bool:
    """A client compares a status, and a server passes or assigns it."""
    program, data = engine.program, engine.program.contents[path].data
    for name in _list_members(engine, path, "status"):
        if not name.isdigit():
            if any(type(node) is Member and _is_passed(node) for node in program.find_nodes(path, name)):
                return True
        elif (offsets := list(find_offsets(data, name, 0, len(data)))) and (module := program.load_module(path)):
            functions = dict.fromkeys(program.find_function(module, offset) for offset in offsets)
            numbers = (number for function in functions for number in program.lower(function).numbers)
            if any(number.value == int(name) and _is_passed(number) for number in numbers):
                return True
    return False


def _is_passed(node: Node) -> bool:
    return node.parent is not None and not any(
        type(outer) is Operation and outer.operator != "raise" for outer in node.iterate_ancestors()
    )
