"""Finds the expressions that read a credential or the environment. Only files with such an identifier are parsed."""

import re
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from auditor.analyzers.secrets.detection.names import classify_name, is_credential_variable
from auditor.catalog.models import load_models
from auditor.dataflow.engine import Engine
from auditor.dataflow.values import External
from auditor.ir.nodes import Assign, Call, Constant, Member, Name, Node

_CREDENTIAL_WORD = re.compile(rb"(?i)key|token|secret|pass|authorization|_pat\b")
# These patterns only spare the lowering of code in which a read has no flow.
# After a name that is assigned, declared, called, compared or sliced.
_NOT_READ = re.compile(rb"""\s*+(?:=(?![\s"']*+[}!:])|!=|\(|is\b|\?[^?.]|\[-?\d*+:)|\?: """)
_ASSIGNED = re.compile(rb"""(?:["']\])?\s*+=[^=]""")
# Before a name whose truth or length is taken.
_TESTED = re.compile(rb"""(?:\b(?:if|not|elif) |["'] in |!|\b(?:len|bool|isinstance)\()[\w.]*\Z""")
_DECLARED = re.compile(rb"[\n,({]\s*+(?:self\.)?\Z")
# After the environment, if one variable is accessed.
_VARIABLE_ACCESS = re.compile(rb"""\??\.(?!items|values|copy)\w|\[|\s*+=[^=]|\s*+:""")

# `variable` is the value of an environment variable, `variable-name` its name, and `name` a value known by name only.
type OriginKind = Literal["environment", "variable", "variable-name", "name"]


class Origin(Struct, frozen=True):
    node: Node
    kind: OriginKind
    name: str = ""


def find_origins(engine: Engine) -> Iterator[Origin]:
    yield from _find_environment_reads(engine)
    for name in engine.program.index.find_words(_CREDENTIAL_WORD):
        if name.isupper() and classify_name(name) and not name.endswith(("PWD", "AUTH", "CREDENTIALS")):
            for path in engine.program.index.find_spans(name):
                yield from _find_variable_reads(engine, path, name)
        for path in engine.program.index.find_spans(name) if is_credential_variable(name) else ():
            yield from _find_named_reads(engine, path, name)


def _find_variable_reads(engine: Engine, path: str, name: str) -> Iterator[Origin]:
    def may_be_member(data: bytes, end: int) -> bool:
        before = data[max(end - len(name) - 40, 0) : end - len(name)].rstrip()
        return before.endswith((b".", b"{", b",", b'["', b"['")) and not _ASSIGNED.match(data, end)

    def may_be_argument(data: bytes, end: int) -> bool:
        before = data[max(end - len(name) - 60, 0) : end - len(name) - 1].rstrip()
        return before.endswith((b"(", b"=")) and not _TESTED.search(before.removesuffix(b"("))

    for node in engine.program.find_nodes(path, name, may_be_member):
        if type(node) is Member and is_environment(engine, node.base):
            yield Origin(node, "variable", name)
    for string in engine.program.find_strings(path, name, may_be_argument):
        if type(string.parent) in (Call, Assign):
            yield Origin(string, "variable-name", name)


def _find_named_reads(engine: Engine, path: str, name: str) -> Iterator[Origin]:
    program = engine.program
    # A variable with a capitalized name is a type, except in Go, where it is exported.
    may_be_variable = name.isupper() or not name.lstrip("_")[:1].isupper() or program.get_language(path) == "go"

    def may_be_read(data: bytes, end: int) -> bool:
        start, window = end - len(name), max(end - len(name) - 40, 0)
        if data[start - 1] in b"\"'":
            return data.endswith((b"[", b"get("), 0, start - 1) and not _ASSIGNED.match(data, end)
        is_unused = _NOT_READ.match(data, end) or _TESTED.search(data, window, start)
        # A key or an annotated name, as opposed to the first arm of a conditional or a formatted field.
        is_declared = data.startswith(b": ", end) and _DECLARED.search(data, window, start)
        return not (is_unused or is_declared) and (may_be_variable or data[start - 1] == ord("."))

    for node in program.find_nodes(path, name, may_be_read):
        if (type(node) is Name and may_be_variable) or type(node) is Member:
            yield Origin(node, "name", name)
    for string in program.find_strings(path, name, may_be_read):
        if lookup := _get_lookup(string):
            yield Origin(lookup, "name", name)


def _get_lookup(key: Constant) -> Call | None:
    call = key.parent
    return call if type(call) is Call and call.name == "get" and call.arguments[0] is key else None


def _find_environment_reads(engine: Engine) -> Iterator[Origin]:
    program = engine.program
    for language in engine.languages:
        apis = load_models(language, "environment").list_paths("")
        for base, name in dict.fromkeys(tuple(api.split(".")[-2:]) for api in apis):

            def is_whole(data: bytes, end: int, base: bytes = base.encode(), name: str = name) -> bool:
                before = data[max(end - 200, 0) : end - len(name)]
                if before.endswith(b"."):
                    is_partial = _VARIABLE_ACCESS.match(data, end) or _TESTED.search(before[-40:])
                    return not is_partial and (len(name) > 3 or before[:-1].endswith(base))
                # An import or a destructuring assignment.
                return base in before.rpartition(b"\n")[2] + data[end : end + 200].partition(b"\n")[0]

            for path in (path for path in program.find_paths(name, language) if program.has_identifier(path, base)):
                nodes = (node for node in program.find_nodes(path, name, is_whole) if type(node) is Member)
                for node in (node for node in nodes if is_environment(engine, node)):
                    call = node.parent
                    yield Origin(call if type(call) is Call and call.callee is node else node, "environment")


def is_environment(engine: Engine, node: Node | None) -> bool:
    table = load_models(node.module.language, "environment") if node else None
    values = engine.types.evaluate(node) if node else ()
    return any(type(value) is External and table and table.find(value.path) for value in values)
