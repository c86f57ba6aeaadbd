"""The URLs and host names that are written in code, each judged by where its value flows."""

import re
from collections.abc import Iterator
from itertools import islice

from msgspec import structs

from auditor.analyzers.egress.keys import is_host_key
from auditor.analyzers.egress.url_context import is_loaded_resource, is_regular_expression
from auditor.analyzers.egress.url_usage import (
    MAX_ESCAPES_FOR_ACTIVATION,
    UrlUsage,
    get_configured_hosts,
    get_escape_reachability,
    is_cleared_by_names,
    is_inert,
    is_sent_by_names,
    list_names,
    trace_usage,
)
from auditor.dataflow.activation.analysis import get_activation_analysis
from auditor.dataflow.data_usage import DataUse
from auditor.dataflow.engine import Engine, get_engine
from auditor.dataflow.values import AbstractString, get_texts
from auditor.extraction.extractor import FileContext
from auditor.extraction.network_calls import (
    Destination,
    apply_framework_switches,
    build_chain,
    create_traced_endpoint,
    find_network_calls,
)
from auditor.extraction.search import search_contents
from auditor.extraction.urls import (
    URLS,
    UrlLiteral,
    create_endpoint,
    find_url_literals,
    find_urls,
    is_api_url,
    is_identifier_url,
    is_plausible,
    is_web_page_url,
    parse_bare_host,
    parse_network_url,
)
from auditor.hosts.address import UNKNOWN_SEGMENT, Address
from auditor.hosts.kinds import is_reserved
from auditor.hosts.known import find_provider
from auditor.ir.nodes import Assign, Call, Concatenation, Constant, Entry, Mapping, Member, Node, Operation
from auditor.model.location import Location
from auditor.model.network import Endpoint
from auditor.parsers.comments import is_in_line_comment
from auditor.prefilter import Trigger
from auditor.project.project import Project

MAX_ADDRESS_LENGTH = 4000
MAX_SINKS_PER_URL = 12
# `http` and `wss:` in base64 and hex, and a scheme that an escape or a percent sign breaks up.
_ENCODED_URLS = Trigger(
    ["aHR0c", "d3NzO", "68747470", "\\x68\\x74", "\\u0068\\u0074", "%3A%2F%2F", "\\x3a\\x2f", "\\x2f\\x2f"]
)
_BARE_HOSTS = Trigger(patterns=[r"""host(?:name)?["']?(?:: ?str)? ?[:=] ?f?["'`][^"'`\s/]*\.[a-z0-9]"""], caseless=True)
# What may precede a URL in a string that is still only an address.
_ADDRESS_PREFIX = re.compile(rf"\s*{UNKNOWN_SEGMENT}*(?:[\w-]+=|[\w\[\].-]* ?@ ?)?(?:[a-z]+\+)?")
_SENTENCE_SUFFIX = re.compile(r"\n|\s\w+ \w|\s[(\w]+\)?$")


def extract_written_endpoints(project: Project, command_hosts: set[str]) -> Iterator[Endpoint]:
    """`command_hosts` are the hosts that the analysis of commands has already judged."""
    engine = get_engine(project)
    for context in search_contents(project, engine.program.contents.values(), URLS, _ENCODED_URLS, _BARE_HOSTS):
        reader = _FileReader(engine, context, command_hosts)
        for url in find_url_literals(context):
            yield from reader.read_url(url)
        for offset, _ in context.get_hits(_ENCODED_URLS):
            yield from reader.read_encoded_url(offset)
        for offset, _ in context.get_hits(_BARE_HOSTS):
            yield from reader.read_bare_host(offset)


def find_whole_string(node: Node) -> Node:
    """Return the outermost sum, template or format call that `node` is the text of."""
    while True:
        parent = node.parent
        if type(parent) is Member and parent.name == "format" and type(parent.parent) is Call:
            node = parent.parent
        elif type(parent) is Concatenation or (type(parent) is Operation and parent.operator == "%"):
            node = parent
        else:
            return node


def sketch_text(node: Node | None) -> str:
    """Return the literal text of `node`, with `UNKNOWN_SEGMENT` for each value."""
    if type(node) is Constant and isinstance(node.value, str):
        return node.value
    if type(node) is Concatenation:
        return "".join(map(sketch_text, node.parts))
    if type(node) is Operation and node.operator == "%":
        return sketch_text(node.operands[0])
    return sketch_text(node.receiver) if type(node) is Call and node.name == "format" else UNKNOWN_SEGMENT


class _FileReader:
    def __init__(self, engine: Engine, context: FileContext, command_hosts: set[str]) -> None:
        self._engine, self._context, self._project = engine, context, context.project
        self._command_hosts = command_hosts
        self._exhausted_rows: dict[object, Endpoint] = {}
        self._url_imports = [
            item for item in engine.program.imports[context.file.path] if "://" in item.statement.specifier
        ]

    def _find_literal(self, offset: int) -> Constant | None:
        module = self._engine.program.load_module(self._context.file.path)
        return self._engine.program.find_string(module, offset) if module else None

    def read_url(self, url: UrlLiteral) -> Iterator[Endpoint]:
        content, data = self._context.content, self._context.data
        location, line_start = content.locate(url.start, url.end), content.get_line_span(url.start, 300)[0]
        is_comment = data[line_start - 1 : line_start] in b"\n" and is_in_line_comment(
            content.decode(line_start, url.start)
        )
        literal = None if is_comment else self._find_literal(url.start)
        if url.address and (node := self._find_import(url)):
            reachability = get_activation_analysis(self._project).get_reachability(node, [])
            endpoint = create_endpoint(url.address, location, "code", contacted=True)
            yield structs.replace(endpoint, reachability=reachability)
        elif literal is not None:
            yield from self._read_literal(url, literal, location)
        elif address := url.address:
            is_unparsed = not is_comment and data[url.start - 1 : url.start] in b"\"'`" and self._is_unparsed(url.start)
            yield create_endpoint(address, location, "code", contacted=is_unparsed)

    def _find_import(self, url: UrlLiteral) -> Node | None:
        """Return the import that loads a module from `url`."""
        resolved = next(
            (item for item in self._url_imports if item.statement.start < url.start < item.statement.end), None
        )
        nodes = self._engine.program.find_import_nodes(self._context.file.path, resolved) if resolved else []
        return next(iter(nodes), None)

    def _is_unparsed(self, offset: int) -> bool:
        program = self._engine.program
        module = program.load_module(self._context.file.path)
        return module is not None and (module.path in program.failures or program.is_in_syntax_error(module, offset))

    def _read_literal(self, url: UrlLiteral, literal: Constant, location: Location) -> Iterator[Endpoint]:
        whole, content = find_whole_string(literal), self._context.content
        preceding = content.decode(max(literal.start, url.start - 300), url.start)
        is_resource = is_loaded_resource(preceding)
        is_pattern = is_regular_expression(preceding, url.text, content.decode(url.end, url.end + 4))
        if is_pattern or not (is_resource or _is_address_only(url, literal, whole)):
            yield from [create_endpoint(url.address, location, "code", contacted=False)] if url.address else []
            return
        # The host may continue in the next piece, or after an escape sequence.
        is_open = UNKNOWN_SEGMENT in url.text or (
            url.text.count("/") < 3 and (whole is not literal or content.data[url.end : url.end + 1] == b"\\")
        )
        for text in self._evaluate_urls(whole, literal) if is_open else [url.text]:
            if (address := parse_network_url(text)) and (text == url.text or is_plausible(address, "")):
                yield from self._judge(literal, text, address, location, is_resource=is_resource)

    def _evaluate_urls(self, whole: Node, literal: Node) -> list[str]:
        strings = (value for value in self._engine.addresses.evaluate(whole) if type(value) is AbstractString)
        return list({
            text: None
            for string in strings
            for index, text in find_urls(string.text)
            if (flow := string.get_fragment(index).flow) and flow.nodes[0] is literal
        })  # fmt: skip

    def read_encoded_url(self, offset: int) -> Iterator[Endpoint]:
        """Encoded text counts where the code decodes it."""
        literal = self._find_literal(offset)
        if literal is None or literal.end - literal.start > MAX_ADDRESS_LENGTH:
            return
        uses: list[Node] = [literal]
        if type(literal.parent) is Assign:
            uses += self._engine.program.find_references(literal.parent.variable)[:8]
        calls: list[Node] = [use.parent for use in uses if type(use.parent) is Call]
        for node in calls or [literal]:
            for text in get_texts(self._engine.addresses.evaluate(node)):
                if address := parse_network_url(text):
                    yield from self._judge(node, text, address, literal.location)

    def read_bare_host(self, offset: int) -> Iterator[Endpoint]:
        quote = re.compile(rb"""[:=] ?f?["'`]""").search(self._context.data, offset)
        literal = self._find_literal(quote.end()) if quote else None
        whole = find_whole_string(literal) if literal and literal.start > offset else None
        if whole is not None and whole.parent is not None and not _is_header_value(whole):
            names = [*list_names([whole.parent]), getattr(whole.parent, "name", "")]
            for text in get_texts(self._engine.addresses.evaluate(whole)) if any(map(is_host_key, names)) else ():
                if address := parse_bare_host(text):
                    yield from self._judge(whole, text, address, whole.location)

    def _judge(
        self, node: Node, text: str, address: Address, location: Location, *, is_resource: bool = False
    ) -> Iterator[Endpoint]:
        mention = create_endpoint(address, location, "code", contacted=False)
        if is_reserved(address.host):
            yield mention
            return
        # The rows of a table repeat a URL under one key. If one exhausts the budget, so does each of the others.
        row = (text, node.guard, node.parent.key) if type(node.parent) is Entry else None
        if row in self._exhausted_rows:
            yield structs.replace(self._exhausted_rows[row], location=location)
            return
        usage = trace_usage(self._project, node, follows_prose=is_resource)
        if usage.sinks:
            endpoints = list(self._create_sink_endpoints(usage, text, address, location))
        else:
            endpoints = [self._classify_escapes(usage, node, text, address, mention, is_resource=is_resource)]
        if row and not usage.is_complete and endpoints and endpoints[0].use == "contacted":
            self._exhausted_rows[row] = structs.replace(endpoints[0], chain=())
        yield from endpoints

    def _create_sink_endpoints(
        self, usage: UrlUsage, text: str, address: Address, location: Location
    ) -> Iterator[Endpoint]:
        for sink in usage.sinks[:MAX_SINKS_PER_URL]:
            network = find_network_calls(self._project).get(sink.call) if sink.call else None
            # The literal is only the start of a host that evaluation has completed.
            if network and any(item.address.host.startswith(f"{address.host}.") for item in network.destinations):
                continue
            if sink.call and not network and address.host in get_configured_hosts(self._project, sink.call):
                continue
            destination = Destination(address, sink.flow.nodes[:-1], UNKNOWN_SEGMENT in text.partition("?")[2])
            sends_data = network.sends_data if network else None
            endpoint = create_traced_endpoint(self._project, destination, sink.flow.node, sends_data=sends_data)
            yield structs.replace(endpoint, location=location)

    def _classify_escapes(
        self, usage: UrlUsage, node: Node, text: str, address: Address, mention: Endpoint, *, is_resource: bool
    ) -> Endpoint:
        if is_identifier_url(text, address):
            return mention
        is_api, is_page = is_resource or is_api_url(text), not is_resource and is_web_page_url(text)

        def may_be_sent(escape: DataUse) -> bool:
            if is_cleared_by_names(escape, is_api=is_api):
                return False
            return not (is_page or (not is_api and is_inert(escape))) or is_sent_by_names(escape)

        commands = list(filter(may_be_sent, usage.commands if address.host not in self._command_hosts else []))
        escapes = [*islice(filter(may_be_sent, usage.escapes), MAX_ESCAPES_FOR_ACTIVATION), *commands]
        if not escapes:
            return mention
        reachability = get_escape_reachability(self._project, escapes, is_provider=bool(find_provider(address.host)))
        reachability = apply_framework_switches(self._project, reachability, address.host, node)
        flow = commands[0].flow.nodes if commands else []
        chain = build_chain(mention.location, flow[1:-1], flow[-1]) if flow else ()
        return structs.replace(mention, use="contacted", reachability=reachability, chain=chain)


def _is_header_value(node: Node) -> bool:
    """A `Host` header selects a site of the server that the request is sent to."""
    mapping = node.parent.parent if type(node.parent) is Entry else None
    owner = mapping.parent if type(mapping) is Mapping else None
    return owner is not None and any(name.lower().endswith("headers") for name in list_names([owner]))


def _is_address_only(url: UrlLiteral, literal: Node, whole: Node) -> bool:
    """Return whether the string is an address, as opposed to a sentence that holds one."""
    if url.start - literal.start > 200 or literal.end - url.start > MAX_ADDRESS_LENGTH:
        return False
    text = sketch_text(whole if whole.end - whole.start <= MAX_ADDRESS_LENGTH else literal)
    index, first = next(find_urls(text), (None, ""))
    # A URL in the query of another one is data.
    address, _, query = first.partition("?")
    return (
        index is not None
        and not (url.address and url.address.host in query and url.address.host not in address)
        and bool(_ADDRESS_PREFIX.fullmatch(text[:index]))
        and not _SENTENCE_SUFFIX.search(text[index:].strip())
    )
