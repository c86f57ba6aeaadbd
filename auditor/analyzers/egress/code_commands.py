"""The hosts of the commands and container images that are written in code."""

import re
from collections.abc import Iterable, Iterator

from msgspec import structs

from auditor.analyzers.egress.code_urls import find_whole_string
from auditor.analyzers.egress.commands import create_image_endpoint, extract_command_endpoints
from auditor.analyzers.egress.keys import is_browser_command
from auditor.analyzers.egress.url_context import is_prose
from auditor.analyzers.egress.url_usage import get_escape_reachability, is_cleared_by_names, trace_usage
from auditor.catalog.network import load_host_lists, load_tools
from auditor.dataflow.activation.analysis import get_activation_analysis
from auditor.dataflow.engine import Engine, get_engine
from auditor.dataflow.values import AbstractString, get_texts
from auditor.extraction.extractor import FileContext
from auditor.extraction.network_calls import build_chain
from auditor.extraction.process_calls import Argument, find_process_calls, list_variants, list_vectors, parse_vector
from auditor.extraction.search import search_contents
from auditor.hosts.address import UNKNOWN_SEGMENT
from auditor.ir.nodes import Call, Node, Sequence
from auditor.model.location import Location
from auditor.model.network import Endpoint
from auditor.prefilter import Trigger
from auditor.project.project import Project

MAX_SCRIPT_LENGTH = 20_000
_PROGRAMS = ("curl", "wget", "nc", "ncat", "ssh", "scp", "rsync", "telnet", "nslookup", "docker", "podman")
_COMMANDS = Trigger(
    [
        *(f"{quote}{program}{end}" for program in _PROGRAMS for quote in "\"'`" for end in (quote, " ")),
        *("curl -", "curl http", "wget -", "wget http", "git clone ", "git+http", "index-url "),
        *("\nFROM ", " FROM python:", " FROM node:"),
        *(f"{quote}{word}{quote}" for word in ("clone", "ls-remote") for quote in "\"'"),
        *(separator.join(tool.command) for tool in load_tools() for separator in (" ", '", "', "', '")),
    ]
)
_REGISTRIES = Trigger(f"{host.rpartition('*')[2]}/" for host in load_host_lists()["container-registries"])
# A script starts with a program, an assignment, a comment or a Dockerfile instruction, not with a label or a phrase.
_SCRIPT_START = re.compile(
    rf"\s*(?![a-z]+ (?:the|a|an|to|is|not|was|failed|with|for) )"
    rf"(?:[-a-z./~$(#{UNKNOWN_SEGMENT}][^\s:]*|[A-Z_]+=\S*|FROM|RUN|ARG)(?:\s|$)"
)


def extract_code_commands(project: Project) -> Iterator[Endpoint]:
    engine, analysis = get_engine(project), get_activation_analysis(project)
    # A command that a caller supplies is found from its literal, below.
    for process in find_process_calls(engine, engine.local_values):
        is_script = process.uses_shell or process.is_template
        for vector in process.vectors:
            for strings, endpoint in _extract_endpoints(vector, process.call, is_script=is_script):
                flow = _find_host_flow(strings, endpoint.host)
                if endpoint.use == "contacted":
                    is_written = flow and endpoint.via != "sdk"
                    chain = build_chain(flow[0].location, flow[1:], process.call) if is_written else ()
                    reachability = analysis.get_reachability(process.call, flow)
                    endpoint = structs.replace(endpoint, chain=chain, reachability=reachability)
                yield endpoint
    for context in search_contents(project, engine.program.contents.values(), _COMMANDS, _REGISTRIES):
        for whole in _find_strings(engine, context, _COMMANDS):
            yield from _keep_if_escaping(project, *_parse_written_command(engine, whole))
        for whole in _find_strings(engine, context, _REGISTRIES):
            texts = (text for text in get_texts(engine.values.evaluate(whole)) if "." in text.partition("/")[0])
            images = (create_image_endpoint(text.removeprefix("docker://"), whole.location) for text in texts)
            yield from _keep_if_escaping(project, whole, filter(None, images))


def _extract_endpoints(
    vector: list[Argument], anchor: Node, *, is_script: bool, programs_only: bool = False
) -> Iterator[tuple[tuple[AbstractString, ...], Endpoint]]:
    for strings in list_variants(vector):
        spans = [_locate_word(string, argument.node, anchor) for string, argument in zip(strings, vector, strict=True)]
        if programs_only and is_script and (is_prose(strings[0].text) or not _SCRIPT_START.match(strings[0].text)):
            continue
        if not is_script and is_browser_command(tuple(string.text for string in strings[:-1])):
            continue
        commands = parse_vector(strings, spans, is_script=is_script)
        for endpoint in extract_command_endpoints(commands, anchor.module.content, programs_only=programs_only):
            yield strings, endpoint


def _locate_word(string: AbstractString, argument: Node, anchor: Node) -> Node:
    """Return the literal of a whole word, else the argument, else `anchor`, whichever is first in its file."""
    flow = string.fragments[0].flow if len(string.fragments) == 1 else None
    return next(node for node in (*(flow.nodes[:1] if flow else ()), argument, anchor) if node.module is anchor.module)


def _find_host_flow(strings: Iterable[AbstractString], host: str) -> list[Node]:
    """Return the flow of the literal that holds `host`, or else that of the program."""
    fragments = [fragment for string in strings for fragment in string.fragments if fragment.flow]
    fragment = next((item for item in fragments if host.rpartition("*")[2] in item.text), next(iter(fragments), None))
    return fragment.flow.nodes if fragment and fragment.flow else []


def _find_strings(engine: Engine, context: FileContext, trigger: Trigger) -> list[Node]:
    hits = context.get_hits(trigger)
    module = engine.program.load_module(context.file.path) if hits else None
    literals = (engine.program.find_string(module, offset + 1) for offset, _ in hits) if module else ()
    strings = dict.fromkeys(find_whole_string(literal) for literal in literals if literal)
    return [node for node in strings if node.end - node.start < MAX_SCRIPT_LENGTH]


def _parse_written_command(engine: Engine, whole: Node) -> tuple[Node, list[Endpoint]]:
    """Return the string or the list that holds the command, and the command's endpoints."""
    outer, nodes = whole.parent, [whole]
    is_word = " " not in whole.source and type(outer) in (Sequence, Call)
    if is_word and type(outer) is Call:
        nodes = [argument for argument in outer.arguments if argument.start >= whole.start]
    elif is_word and outer is not None:
        # `run("git", ["clone", url])` keeps the program outside the list.
        call = outer.parent
        nodes = call.arguments if type(call) is Call and call.arguments[1:2] == [outer] else [outer]
    vectors = [vector for vector in list_vectors(engine.local_values, nodes) if vector]
    pairs = (
        pair
        for vector in vectors
        for pair in _extract_endpoints(vector, whole, is_script=not is_word, programs_only=True)
    )
    return whole, [endpoint for _, endpoint in pairs if endpoint.use == "contacted"]


def _keep_if_escaping(project: Project, node: Node, endpoints: Iterable[Endpoint]) -> Iterator[Endpoint]:
    """Yield `endpoints` if `node` may be run by code that the analysis cannot see."""
    candidates = list(dict.fromkeys(endpoints))
    usage = trace_usage(project, node, follows_prose=True) if candidates else None
    if usage is None:
        return
    escapes = [escape for escape in usage.escapes if not is_cleared_by_names(escape, is_api=False)]
    chain: tuple[Location, ...] = ()
    if usage.commands:
        flow = usage.commands[0].flow.nodes
        chain = build_chain(node.location, flow[1:-1], flow[-1])
        reachability = get_activation_analysis(project).get_reachability(flow[-1], flow)
    elif escapes:
        reachability = get_escape_reachability(project, escapes)
    else:
        return
    yield from (structs.replace(endpoint, reachability=reachability, chain=chain) for endpoint in candidates)
