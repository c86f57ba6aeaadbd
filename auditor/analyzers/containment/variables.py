"""Finds where environment variables are assigned, in code, scripts, env files and manifests."""

import re
from collections.abc import Iterable, Iterator

from auditor.dataflow.engine import Engine
from auditor.dataflow.values import get_texts, to_string
from auditor.extraction.extractor import FileContext
from auditor.extraction.process_calls import find_process_calls
from auditor.ir.nodes import Call, Concatenation, Entry, Node, Sequence, Store
from auditor.prefilter import Hit
from auditor.project.assignments import Variable, find_assignments

_SETTER_CALLS = ("setdefault", "putenv", "set", "setenv")


def find_file_assignments(context: FileContext, hits: Iterable[Hit]) -> list[Variable]:
    """Return the assignments to the variables whose names are at `hits`, in a file that is not code."""
    words = [(start, name) for start, name in hits if _is_whole_word(context.data, start, start + len(name))]
    return find_assignments(context.content, context.document, words) if words else []


def _is_whole_word(data: bytes, start: int, end: int) -> bool:
    return not re.search(rb"\w", data[max(start - 1, 0) : start] + data[end : end + 1])


def find_code_assignments(engine: Engine, names: Iterable[str]) -> Iterator[Variable]:
    """Yield the values that code gives to `names`, in its own environment or in that of a child process."""
    for name in names:
        for node, value in _find_assigned_nodes(engine, name):
            yield from (Variable(name, text, node.location) for text in get_texts(engine.values.evaluate(value)))
        for string in engine.program.find_strings_containing(f"{name}="):
            word = string.parent if type(string.parent) is Concatenation else string
            if type(word.parent) is Sequence or _is_executed(engine, string):
                for text in get_texts(engine.values.evaluate(word)):
                    if match := re.search(rf"""(?<!\w){name}=["']?([^\s"';&]*)""", text):
                        yield Variable(name, match[1], string.location)


def _find_assigned_nodes(engine: Engine, name: str) -> Iterator[tuple[Node, Node]]:
    for path in engine.program.index.find_spans(name):
        yield from (
            (node, node.value) for node in engine.program.find_nodes(path, name) if isinstance(node, Store | Entry)
        )
        for string in engine.program.find_strings(path, name):
            call = string.parent
            if type(call) is Call and call.name in _SETTER_CALLS and call.arguments[:1] == [string]:
                yield from ((string, value) for value in call.arguments[1:2])


def _is_executed(engine: Engine, literal: Node) -> bool:
    words = (word for process in find_process_calls(engine) for vector in process.vectors for word in vector)
    fragments = (fragment for word in words for value in word.values for fragment in to_string(value).fragments)
    return any(fragment.flow and fragment.flow.nodes[0] is literal for fragment in fragments)
