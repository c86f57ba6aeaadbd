"""Finds where code assigns an environment variable."""

import re
from collections.abc import Iterator

from msgspec import Struct

from auditor.catalog.models import load_models
from auditor.dataflow.evaluator import Evaluator
from auditor.dataflow.program import is_assigned
from auditor.dataflow.values import External
from auditor.ir.nodes import Call, Entry, Mapping, Member, Node, Store

# After the key of a mapping item, or after a shorthand property.
_KEY_END = re.compile(rb"""["'`]?\]?\s*+:|\s*+[,}]""")
_FIRST_ARGUMENT_END = re.compile(rb"""["'`]++\s*+,""")


class EnvironmentWrite(Struct, frozen=True):
    node: Node
    value: Node
    # False for `setdefault`, which keeps the value that the deployment sets.
    overrides: bool = True


def find_environment_writes(types: Evaluator, name: str) -> Iterator[EnvironmentWrite]:
    program = types.program

    def may_be_set(data: bytes, end: int) -> bool:
        is_read = data.endswith((b".get(", b"getenv("), 0, end - len(name) - 1)
        return not is_read and _FIRST_ARGUMENT_END.match(data, end) is not None

    for path in program.index.find_spans(name):
        for node in program.find_nodes(path, name, _may_be_key):
            if type(node) is Store and _is_environment(types, node.base):
                yield EnvironmentWrite(node, node.value)
            elif type(node) is Entry:
                call = node.parent.parent if type(node.parent) is Mapping else node.parent
                if type(call) is Call and call.name == "update" and _is_environment(types, call.receiver):
                    yield EnvironmentWrite(node, node.value)
        for string in program.find_strings(path, name, may_be_set):
            call = string.parent
            if type(call) is Call and len(call.arguments) == 2 and call.arguments[0] is string:
                models = types.iterate_models(call, "environment")
                if model := next((model for model in models if model.mode), None):
                    yield EnvironmentWrite(call, call.arguments[1], model.mode == "set")


def _may_be_key(data: bytes, end: int) -> bool:
    return is_assigned(data, end) or _KEY_END.match(data, end) is not None


def _is_environment(types: Evaluator, node: Node | None) -> bool:
    if node is None or (type(node) is Member and type(node.base) is Call):
        return False
    table = load_models(node.module.language, "environment")
    return any(type(value) is External and table.find(value.path) for value in types.evaluate(node))
