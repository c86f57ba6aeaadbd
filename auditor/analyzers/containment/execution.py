"""Finds request data and tool input that reach a shell, an interpreter or the arguments of a program."""

import re
import shlex
from collections.abc import Iterable, Iterator

from msgspec import Struct

from auditor.analyzers.containment.facts import ContainmentViolation, ShellTool
from auditor.analyzers.containment.flags import MAX_FLAG_INDEX, find_script_index, is_interpreter, is_value_option
from auditor.analyzers.containment.inputs import InputTracer, locate_source
from auditor.analyzers.containment.switches import SANDBOX_SWITCHES
from auditor.dataflow.arguments import select_arguments
from auditor.dataflow.engine import Engine
from auditor.dataflow.handlers import HandlerKind
from auditor.dataflow.taint import QUOTED, VALIDATED
from auditor.dataflow.values import (
    NULL,
    AbstractString,
    External,
    Fragment,
    Values,
    get_texts,
    iterate_tainted,
    to_string,
)
from auditor.extraction.process_calls import Argument, ProcessCall, create_argument, find_process_calls
from auditor.hosts.address import UNKNOWN_SEGMENT
from auditor.ir.nodes import Call, Concatenation, Constant, Entry, Mapping, Node
from auditor.model.containment import Sandbox
from auditor.model.facts import ControlEvidence, CoverageGap, Fact
from auditor.model.findings import Confidence
from auditor.parsers.container_commands import ENGINES
from auditor.parsers.shell import Word, build_commands

# How many calls may lie between a handler and a call that is reported below the gate.
MAX_CALLER_DEPTH = 3
_COMMAND_SEPARATOR = re.compile(r"[;&|\n(]")
# With these, an interpreter takes its script from an argument, or only checks its syntax.
_NO_STDIN_FLAGS = ("-c", "-n", "--check")


class _Code(Struct, frozen=True):
    """An argument that selects what runs, as opposed to the data that it is given."""

    argument: Argument
    # What reads it as a script. Empty if it only names a program.
    interpreter: str
    # Whether it is a command line whose interpolated values cannot contain shell syntax.
    is_quoted: bool = False


def extract_execution_facts(engine: Engine, tracer: InputTracer) -> Iterator[Fact]:
    for process in find_process_calls(engine):
        code = [item for vector in process.vectors for item in _list_code(engine, tracer, process, vector)]
        code += _list_stdin_scripts(engine, process)
        facts = [*_check_request(tracer, process.call, code), *_check_tool(engine, tracer, process, code)]
        yield from facts or _check_budget(tracer, process.call)
    for modeled in engine.find_calls("interpreter"):
        nodes = select_arguments(modeled.call, modeled.model.arguments[0])[-1:]
        code = [_Code(create_argument(engine.values, node), "an interpreter") for node in nodes]
        yield from [*_check_request(tracer, modeled.call, code)] or _check_budget(tracer, modeled.call)


def _list_code(engine: Engine, tracer: InputTracer, process: ProcessCall, vector: list[Argument]) -> Iterator[_Code]:
    if process.uses_shell:
        yield from (_Code(argument, "a shell") for argument in vector)
        return
    texts = list_word_texts(engine, vector)
    # Indexes replace offsets, so that wrappers such as `sudo` are skipped.
    command = next(build_commands([Word(text, index, index) for index, text in enumerate(texts)]), None)
    if command is None or (UNKNOWN_SEGMENT in texts[0] and tracer.has_validated_program(process.call)):
        return
    first = command.words[0].start
    yield _Code(vector[first], "", process.is_template)
    if process.is_template:
        for node in _list_raw_values(vector[0].node):
            yield _Code(create_argument(engine.values, node), "a shell")
    elif is_interpreter(texts[first]) and (
        script_index := find_script_index([_get_text(word.values) for word in vector[first:][: MAX_FLAG_INDEX + 2]])
    ):
        yield _Code(vector[first + script_index], "a shell")


def _list_stdin_scripts(engine: Engine, process: ProcessCall) -> Iterator[_Code]:
    """Yield what is written to an interpreter that has no script, and so runs its standard input."""
    if not any(_reads_script_from_stdin(engine, vector) for vector in process.vectors):
        return
    nodes = [item.node for item in engine.types.find_options(process.call)[0] if item.key == "input"]
    for write in engine.find_calls("stdin"):
        callees = engine.types.resolve_call(write.call)
        if any(type(callee) is External and callee.call is process.call for callee in callees):
            nodes += select_arguments(write.call, write.model.arguments[0])
    yield from (_Code(create_argument(engine.values, node), "a shell") for node in nodes)


def _reads_script_from_stdin(engine: Engine, vector: list[Argument]) -> bool:
    program, *options = " ".join(list_word_texts(engine, vector)).split() or [""]
    return is_interpreter(program) and all(
        option.startswith("-") and option not in _NO_STDIN_FLAGS for option in options
    )


def list_word_texts(engine: Engine, vector: list[Argument]) -> list[str]:
    """Return a text for each word. Only the first is evaluated through the callers of its function."""
    return [_get_text(engine.types.evaluate(word.node) if index else word.values) for index, word in enumerate(vector)]


def _get_text(values: Values) -> str:
    texts = get_texts(tuple(value for value in values if value != NULL))
    return next((text for text in texts if text != UNKNOWN_SEGMENT), UNKNOWN_SEGMENT)


def _list_raw_values(template: Node) -> Iterator[Node]:
    """Yield each `value` that a tagged template interpolates unquoted, as `{raw: value}`."""
    for part in template.parts if type(template) is Concatenation else ():
        entries = part.entries if type(part) is Mapping else []
        yield from (entry.value for entry in entries if type(entry) is Entry and entry.key == "raw")


def _find_input(
    tracer: InputTracer, call: Call, code: Iterable[_Code], kind: HandlerKind
) -> tuple[Fragment, str] | None:
    """Return input of `kind` that selects what runs, and its interpreter."""
    for item in sorted(code, key=lambda item: not item.interpreter):
        for value in tracer.evaluate_code(item.argument, call):
            prefix = ""
            for fragment in value.fragments if type(value) is AbstractString else ():
                if fragment.source == kind and not item.is_quoted:
                    return fragment, item.interpreter
                is_script = item.interpreter and not item.is_quoted
                if fragment.source == kind + QUOTED and is_script and _has_open_double_quote(prefix):
                    return fragment, item.interpreter
                if fragment.source in (kind, kind + QUOTED):
                    prefix = prefix or _recover_prefix(fragment)
                    # A quoted word is code only as the program or as the script of a shell.
                    words = f"{_COMMAND_SEPARATOR.split(prefix)[-1]}{UNKNOWN_SEGMENT}".split()
                    if find_script_index(words) == len(words) - 1 and "=" not in words[-1]:
                        return fragment, "a shell" if len(words) > 1 else item.interpreter
                prefix += fragment.text
    return None


def _has_open_double_quote(script: str) -> bool:
    """Between double quotes a single quote is a plain character, so a shell expands `$(...)` in a quoted word."""
    lexer = shlex.shlex(script.rpartition("$(")[2], posix=True)
    try:
        list(lexer)
    except ValueError:
        return lexer.state == '"'  # type: ignore[attr-defined,no-any-return]
    return False


def _recover_prefix(fragment: Fragment) -> str:
    """Return the text that `fragment` was put after, which an approximate evaluation has dropped since."""
    prefix = ""
    for node in dict.fromkeys(fragment.flow.nodes if fragment.flow else ()):
        argument = node.parent if type(node.parent) is Entry else node
        outer = argument.parent
        if type(outer) is Concatenation and argument in outer.parts:
            prefix = "".join(map(_get_literal_text, outer.parts[: outer.parts.index(argument)])) + prefix
        elif type(outer) is Call and outer.name == "format" and outer.callee is not node:
            template = outer.receiver if outer.arguments[0] is argument else None
            prefix = _get_literal_text(template).partition("{")[0] + prefix
    return prefix


def _get_literal_text(node: Node | None) -> str:
    return str(node.value) if type(node) is Constant else f"{UNKNOWN_SEGMENT} "


def _check_request(tracer: InputTracer, call: Call, code: list[_Code]) -> Iterator[Fact]:
    if request := _find_input(tracer, call, code, "route"):
        message = f"Request data reaches {request[1] or 'the program to run'} through `{call.name}`."
        related = locate_source(request[0], "the request")
        # Data that arrives through shared state, such as a cache, may belong to another object.
        confidence: Confidence = "high" if tracer.is_called_by(call, ["route"]) else "medium"
        yield ContainmentViolation(
            call.location, "containment/request-to-shell", message, call.name, related, confidence
        )
    elif (
        code and _is_computed_script(tracer, call, code[-1]) and tracer.is_called_by(call, ["route"], MAX_CALLER_DEPTH)
    ):
        message = f"An HTTP handler runs computed code through `{call.name}`, in the service and not in a sandbox."
        yield ContainmentViolation(
            call.location, "containment/code-in-control-service", message, call.name, confidence="medium"
        )


def _is_computed_script(tracer: InputTracer, call: Call, code: _Code) -> bool:
    if not code.interpreter or get_texts(code.argument.values) != [UNKNOWN_SEGMENT]:
        return False
    return all(fragment.source != VALIDATED for fragment in iterate_tainted(tracer.evaluate_code(code.argument, call)))


def _check_tool(engine: Engine, tracer: InputTracer, process: ProcessCall, code: list[_Code]) -> Iterator[Fact]:
    location = process.call.location
    if tool_input := _find_input(tracer, process.call, code, "tool"):
        flow = tool_input[0].flow
        paths = {location.path, *(node.module.path for node in (flow.nodes if flow else ()))}
        switch = next(
            (name for name in SANDBOX_SWITCHES if not paths.isdisjoint(engine.program.index.find_spans(name))), ""
        )
        yield ShellTool(location, switch)
        condition = f" unless {switch} is docker" if switch else ""
        yield ControlEvidence(location, "commands-sandboxed", f"a shell tool, on the host{condition}")
        yield from () if switch else [Sandbox(location, "none")]
    elif not (process.uses_shell or process.is_template):
        for vector in process.vectors:
            yield from _check_options(engine, tracer, process.call, vector)


def _check_options(
    engine: Engine, tracer: InputTracer, call: Call, vector: list[Argument]
) -> Iterator[ContainmentViolation]:
    texts, exposed = list_word_texts(engine, vector), list[Node]()
    for word, text, previous in zip(vector[1:], texts[1:], texts, strict=False):
        if text in ("--", "--end-of-options"):
            break
        if not is_value_option(previous) and text.startswith(UNKNOWN_SEGMENT):
            is_reached = tracer.is_called_by(call, ["tool"], MAX_CALLER_DEPTH)
            values = tracer.evaluate_data(word, call) if is_reached else ()
            exposed += [word.node] if any(to_string(value).fragments[0].source == "tool" for value in values) else []
    if exposed and (program := texts[0].rpartition("/")[2]) not in ENGINES:
        name = program.replace(UNKNOWN_SEGMENT, "") or "a program"
        message = f"A tool's input is an argument of {name} with no `--` before it, so it can be read as an option."
        related = tuple(node.location.with_label("also from the input") for node in exposed[1:])
        yield ContainmentViolation(exposed[0].location, "containment/option-injection", message, name, related)


def _check_budget(tracer: InputTracer, call: Call) -> Iterator[CoverageGap]:
    if call in tracer.incomplete_calls:
        cause = f"a handler reaches `{call.name}`, and the origin of what it runs was not fully traced"
        yield CoverageGap(call.location, "analysis-budget", cause, ("containment",), call.name)
