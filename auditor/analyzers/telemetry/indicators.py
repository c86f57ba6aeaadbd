"""Telemetry that shows without a request: a vendor's public key, or a variable that turns a vendor on or off."""

import re
from collections.abc import Iterator
from functools import lru_cache

from msgspec import structs

from auditor.analyzers.telemetry.sdks import OPENTELEMETRY
from auditor.catalog.advice import format_switch_advice
from auditor.catalog.network import load_vendors
from auditor.dataflow.activation.analysis import get_activation_analysis
from auditor.dataflow.engine import get_engine
from auditor.dataflow.environment_writes import find_environment_writes
from auditor.dataflow.values import get_texts
from auditor.extraction.extractor import FileContext, FileExtractor
from auditor.extraction.file_activation import get_file_reachability
from auditor.extraction.urls import parse_address
from auditor.hosts.kinds import is_local
from auditor.model.facts import Fact, FactStore
from auditor.model.location import Location
from auditor.model.network import Telemetry, TelemetrySwitchedOff
from auditor.parsers.comments import is_in_line_comment
from auditor.patterns import compile_re2
from auditor.prefilter import Trigger
from auditor.project.dockerfiles import Setting
from auditor.project.entry_points.commands import Invocation, resolve_invocation
from auditor.project.environment import get_environment
from auditor.project.project import Project
from auditor.sources.files import CODE_FORMATS, SourceFile

_KEYS = {key.prefix: (vendor, key.pattern) for vendor in load_vendors() for key in vendor.keys}
_OTLP_VARIABLES = [f"OTEL_EXPORTER_OTLP_{signal}ENDPOINT" for signal in ("", "TRACES_", "METRICS_", "LOGS_")]
_ENABLING_VARIABLES = [*(name for vendor in load_vendors() for name in vendor.on_variables), *_OTLP_VARIABLES]
_SWITCH_NAMES = [
    switch.name for vendor in load_vendors() for switch in vendor.switches if switch.kind in ("env", "setting")
]
_TRIGGER = Trigger([*_KEYS, *_SWITCH_NAMES, *_ENABLING_VARIABLES])
# `NAME=value`, `NAME: value`, or a `value:` on the next line.
_ASSIGNED_VALUE = re.compile(rb"""(?:["']? ?[:=] ?|["']?\s+value: )["']?([\w:/.@-]+)""")
# The same, but only if no variable or further word extends the value.
_WHOLE_VALUE = re.compile(rb"""(?:["']? ?[:=] ?|["']?\s+value: )(["']?)([\w:/.@-]++)\1["'`]?(?![^\s;,&)\]}])""")
# The command that an assignment prefixes, and the rest of a script that has no further command.
_PREFIXED_COMMAND = re.compile(rb"[ \t]++(?![\s#;&])(?:\\\r?\n|[^\n;&|])++")
_SCRIPT_END = re.compile(rb"(?:\s++|#.*+)*+\Z")
# What precedes an assignment, as opposed to a sentence that tells the user to make one.
_ASSIGNMENT_PREFIX = re.compile(r"""\s*(?:export |ENV |Environment=|- (?:name: )?|\{ ?|[\w.]+\.)?["']?(?:--\w+\.)?""")


def _accepts_file(file: SourceFile) -> bool:
    return file.role == "shipped" or (file.role == "state" and file.format in ("dotenv", "yaml"))


def _extract_indicators(context: FileContext) -> Iterator[Fact]:
    is_code = context.file.format in CODE_FORMATS
    for start, keyword in context.get_hits(_TRIGGER):
        line_start = context.content.get_line_span(start, 300)[0]
        prefix = context.content.decode(line_start, start)
        if is_in_line_comment(prefix.rstrip("\"'`")):
            continue
        indicators: list[Telemetry] = []
        if keyword in _KEYS:
            indicators += _read_key(context, start, keyword)
        elif _ASSIGNMENT_PREFIX.fullmatch(prefix) and (not is_code or "--" in prefix):
            assignment = _ASSIGNED_VALUE.match(context.data, start + len(keyword))
            location, value = (
                context.content.locate(start, start + len(keyword)),
                assignment[1].decode() if assignment else "",
            )
            indicators += _read_enabling_variable(location, keyword, value)
            yield from _read_switch(context, location, keyword, start, prefix)
        for fact in indicators:
            yield (
                fact
                if is_code
                else structs.replace(fact, reachability=get_file_reachability(context.file, fact.location))
            )


def _read_key(context: FileContext, start: int, prefix: str) -> Iterator[Telemetry]:
    vendor, pattern = _KEYS[prefix]
    line_start, line_end = context.content.get_line_span(start, 300)
    match = compile_re2(pattern).search(context.data[line_start:line_end])
    if match and len(set(match[0][-20:])) > 5:
        location = context.content.locate(line_start + match.start(), line_start + match.end())
        names = tuple(switch.name for switch in vendor.switches)
        detail = f"A {vendor.name} client key is written here"
        yield Telemetry(location, vendor.id, "key", detail, switch=format_switch_advice(vendor), switch_names=names)


def _read_enabling_variable(location: Location, name: str, value: str) -> Iterator[Telemetry]:
    if name in _OTLP_VARIABLES:
        if (address := parse_address(value.lower())) and "." in address.host and not is_local(address.host):
            detail = f"OpenTelemetry exports to {address.host}"
            yield Telemetry(location, OPENTELEMETRY, "setting", detail, "on", f"unset {name}")
    elif value.lower() in ("1", "true"):
        for vendor in (vendor for vendor in load_vendors() if name in vendor.on_variables):
            detail, hosts = f"{name} turns {vendor.name} on", vendor.default_hosts
            yield Telemetry(location, vendor.id, "setting", detail, "on", f"unset {name}", hosts)


def _read_switch(context: FileContext, location: Location, name: str, start: int, prefix: str) -> Iterator[Fact]:
    """Read a library's own settings file, or a start script. The deployment's variables are read by the engine."""
    file = context.file
    if get_file_reachability(file, location).activation == "build":
        return
    assignment = _WHOLE_VALUE.match(context.data, start + len(name))
    if not assignment:
        return
    is_exported = (
        file.format == "shell"
        and not prefix[:1].isspace()
        and name not in get_environment(context.project)
        and _is_passed_to_program(context, name, prefix, assignment)
    )
    for vendor in load_vendors():
        for switch in vendor.switches:
            is_read = is_exported or (switch.kind == "setting" and file.format != "text")
            if switch.name == name and is_read and switch.is_set_by(assignment[2].decode()):
                yield TelemetrySwitchedOff(location, vendor.id, name)


def _is_passed_to_program(context: FileContext, name: str, prefix: str, assignment: re.Match[bytes]) -> bool:
    """Return whether the script starts the harness with the variable `name` set to the value of `assignment`."""
    script = context.data
    if not prefix and (command := _PREFIXED_COMMAND.match(script, assignment.end())):
        # `NAME=value command` sets the variable for that command only.
        return _SCRIPT_END.match(script, command.end()) is not None or _is_project_command(context, *command.span())
    is_exported, last_change_offset = _inspect_variable(script, name)
    return bool(prefix or is_exported) and last_change_offset < assignment.end()


def _is_project_command(context: FileContext, start: int, end: int) -> bool:
    """Return whether the command line between `start` and `end` runs a file of the project."""
    command = Setting(context.content.decode(start, end), context.content.locate(start, end))
    return any(resolve_invocation(context.project, Invocation(command, context.file.directory, "default", "")))


@lru_cache(maxsize=64)
def _inspect_variable(script: bytes, name: str) -> tuple[bool, int]:
    """Return whether `script` exports the variable `name`, and the offset at which it last assigns or unsets it."""
    export = compile_re2(rf"\bset -\w*a|allexport|\bexport .*\b{name}\b").search(script)
    changes = compile_re2(rf"(?m)(?:^|;|&&|\bthen )[ \t]*(?:unset .*\b{name}\b|(?:export )?{name}=)").finditer(script)
    return export is not None, max((change.start() for change in changes), default=-1)


def extract_code_indicators(project: Project, _fact_store: FactStore) -> Iterator[Telemetry]:
    engine = get_engine(project)
    for name in dict.fromkeys(_ENABLING_VARIABLES):
        for write in find_environment_writes(engine.types, name):
            for value in get_texts(engine.values.evaluate(write.value)):
                for fact in _read_enabling_variable(write.node.location, name, value):
                    yield structs.replace(
                        fact, reachability=get_activation_analysis(project).get_reachability(write.node)
                    )


EXTRACTOR = FileExtractor(_extract_indicators, _accepts_file, (_TRIGGER,))
