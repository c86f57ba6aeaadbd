"""Extract URLs by pattern from text that has no parser, and from files that can only mention a host."""

import re
from collections.abc import Iterator

from auditor.analyzers.egress.keys import is_mention_key, load_keys
from auditor.analyzers.egress.url_context import (
    CONTEXT_LENGTH,
    find_resource_loader,
    is_contacted_in_text,
    is_loaded_resource,
    is_regular_expression,
)
from auditor.extraction.extractor import FileContext, FileExtractor
from auditor.extraction.file_activation import add_file_reachability
from auditor.extraction.urls import (
    URLS,
    UrlLiteral,
    create_endpoint,
    find_url_literals,
    is_api_url,
    is_identifier_url,
    parse_bare_host,
)
from auditor.frontends.embedded.extraction import extract_embedded_code
from auditor.model.location import Location
from auditor.model.network import Endpoint
from auditor.parsers.command_files import detect_dialect
from auditor.parsers.comments import BlockComments
from auditor.prefilter import Trigger
from auditor.sources.files import SourceFile

# A page can omit the scheme: `src="//cdn..."`.
_SCHEMELESS = Trigger(['="//', "='//", "url(//"])
_CADDYFILE_NAME = re.compile(r"(?i)^caddyfile|\.caddy(?:file)?$")
_PROXY_CONFIG_NAME = re.compile(rf"{_CADDYFILE_NAME.pattern}|\.(?:conf|cfg)(?:\.\w+)?$")
_XML_TAG = re.compile(r"<(/?)([\w:.-]++)([^<>]*+)>")
# The name of an XML value: `<key>NAME</key><string>`, `<add key="NAME" value="`, `<string name="NAME">` or `<NAME>`.
_XML_NAME = re.compile(
    r"""(?:<key>([^<>]++)</key>\s*+<string>|\b(?:name|key)=["']([\w.:-]++)["'][^<>]*?(?:>|\bvalue=["'])"""
    r"""|<(?:\w++:)?([\w.-]++)[^<>]*+(?<!/)>)\s*+(?:<!\[CDATA\[)?\Z"""
)
MAX_PARENT_DISTANCE = 4000


def _accepts_file(file: SourceFile) -> bool:
    if file.role == "shipped":
        is_text = file.format in ("text", "html", "jsonl", "markdown")
        return is_text and detect_dialect(file) in ("", "unit")
    return file.role != "state"


def _extract_endpoints(context: FileContext) -> Iterator[Endpoint]:
    if context.file.role == "shipped":
        yield from (add_file_reachability(context.file, endpoint) for endpoint in search_endpoints(context))
        return
    # The inventory needs only one mention per host and file.
    hosts = set()
    for url in find_url_literals(context):
        if (address := url.address) and address.host not in hosts:
            hosts.add(address.host)
            yield create_endpoint(address, context.content.locate(url.start, url.end), "text", contacted=False)


def search_endpoints(context: FileContext) -> Iterator[Endpoint]:
    """Yield the first contact and the first mention of each origin in the file."""
    content, comments = context.content, BlockComments(context.file, context.data)
    reported, examined = set(), set()
    # The dataflow engine judges the URLs in embedded code.
    code = extract_embedded_code(content)
    for url in find_url_literals(context):
        if code and code.covers(url.start):
            continue
        is_comment = url.start in comments or bool(code and code.is_in_markdown(url.start))
        # A data table repeats the same line thousands of times.
        occurrence = context.data[content.get_line_span(url.start, CONTEXT_LENGTH)[0] : url.end], is_comment
        is_repeated = occurrence in examined and context.file.format in ("json", "jsonl", "yaml", "toml")
        examined.add(occurrence)
        if is_repeated or not (address := url.address):
            continue
        preceding = content.decode(max(url.start - CONTEXT_LENGTH, 0), url.start)
        if is_regular_expression(preceding, url.text, content.decode(url.end, url.end + 4)):
            continue
        is_contacted = not (is_comment or is_identifier_url(url.text, address)) and _is_contacted(
            context, url, preceding
        )
        if (key := (address.host, address.scheme, address.port, is_contacted)) not in reported:
            reported.add(key)
            location = content.locate(url.start, url.end)
            chain = _build_resource_chain(context, location, url.start, preceding) if is_contacted else ()
            yield create_endpoint(address, location, "text", contacted=is_contacted, chain=chain)
    for start, keyword in context.get_hits(_SCHEMELESS) if context.file.format == "html" else ():
        offset = start + len(keyword) - 2
        host = re.match(r"//[\w.-]+", content.decode(offset, offset + 260))
        is_loaded = offset not in comments and is_loaded_resource(
            content.decode(max(offset - CONTEXT_LENGTH, 0), offset)
        )
        if host and is_loaded and (address := parse_bare_host(host[0])):
            yield create_endpoint(
                address, content.locate(offset, offset + len(host[0].encode())), "text", contacted=True
            )


def _build_resource_chain(context: FileContext, location: Location, start: int, preceding: str) -> tuple[Location, ...]:
    """Return the chain from the URL at `start` to the attribute or function that loads it, if there is one."""
    if not (loader := find_resource_loader(preceding)):
        return ()
    sink = context.content.locate(max(start - len(loader.encode()), 0), start, "is loaded here")
    return location.with_label("written here"), sink


def _is_contacted(context: FileContext, url: UrlLiteral, preceding: str) -> bool:
    file, prefix = context.file, preceding.rpartition("\n")[2]
    if file.name.endswith((".patch", ".diff")) and not prefix.startswith("+"):
        return False
    # In a proxy's config, a name without a dot is an upstream group or a container.
    if _PROXY_CONFIG_NAME.search(file.name) and re.match(r"\w+://(?!localhost)[a-z][\w-]*(?:[:/]|$)", url.text):
        return False
    # In a Caddyfile, a line that starts with an address and not with a directive lists the names of a site.
    if _CADDYFILE_NAME.search(file.name) and all("." in word or ":" in word for word in prefix.split()):
        return False
    if (
        file.format == "text"
        and re.match(rb"\s*<[?!\w]", context.data[:200])
        and (match := _XML_NAME.search(preceding))
    ):
        name = match[match.lastindex or 0]
        is_metadata = name == "url" and _find_parent_element(context, url.start) in load_keys().metadata_elements
        return not (is_metadata or is_mention_key(name, is_api=is_api_url(url.text)))
    return is_contacted_in_text(preceding, url.text, is_markup=file.format == "html", is_record=file.format == "jsonl")


def _find_parent_element(context: FileContext, offset: int) -> str:
    """Return the name of the parent of the XML element whose text starts at `offset`, or "" if it is not nearby."""
    open_elements: list[str] = []
    for slash, name, attributes in _XML_TAG.findall(
        context.content.decode(max(offset - MAX_PARENT_DISTANCE, 0), offset)
    ):
        if slash:
            del open_elements[-1:]
        elif not attributes.endswith("/"):
            open_elements.append(name)
    return "".join(open_elements[-2:-1])


def _is_proxy_config(file: SourceFile) -> bool:
    return file.role == "shipped" and file.format == "text" and _PROXY_CONFIG_NAME.search(file.name) is not None


def _extract_upstreams(context: FileContext) -> Iterator[Endpoint]:
    """Yield the upstream hosts that a proxy's config specifies without a scheme."""
    directives = "|".join(sorted(load_keys().upstream_directives)).encode()
    for line in re.finditer(rb"(?im)(?:^|[{;])[ \t]*+(?:%b)[ \t]([^\n;#{]*)" % directives, context.data):
        if b"#" in context.data[context.content.get_line_span(line.start())[0] : line.start()]:
            continue
        for word in re.compile(rb"(?<!\S)[\w.-]+\.[\w-]+(?::\d+)?(?!\S)").finditer(context.data, *line.span(1)):
            if address := parse_bare_host(word[0].decode()):
                endpoint = create_endpoint(address, context.content.locate(*word.span()), "config", contacted=True)
                yield add_file_reachability(context.file, endpoint)


EXTRACTORS = [
    FileExtractor(_extract_endpoints, _accepts_file, (URLS, _SCHEMELESS)),
    FileExtractor(_extract_upstreams, _is_proxy_config),
]
