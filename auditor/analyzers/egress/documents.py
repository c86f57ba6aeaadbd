"""Extract hosts from JSON, YAML, TOML and dotenv files: settings, manifests, MCP servers, hooks and package scripts."""

import re
from bisect import bisect_left
from collections.abc import Iterator

from msgspec import Struct, structs

from auditor.analyzers.egress.commands import NETWORK_COMMAND_KEYWORDS, create_image_endpoint, extract_command_endpoints
from auditor.analyzers.egress.keys import (
    is_address_key,
    is_command_key,
    is_endpoint_key,
    is_host_key,
    is_inbound_key,
    is_inbound_path,
    is_mention_key,
    load_keys,
)
from auditor.analyzers.egress.plain_text import search_endpoints
from auditor.analyzers.egress.url_context import CONTEXT_LENGTH, is_loaded_resource, is_prose, is_regular_expression
from auditor.extraction.extractor import FileContext, FileExtractor
from auditor.extraction.file_activation import add_file_reachability
from auditor.extraction.urls import (
    URLS,
    create_endpoint,
    find_url_literals,
    find_urls,
    is_api_url,
    is_identifier_url,
    is_web_page_url,
    parse_bare_host,
    parse_network_url,
    replace_template_fields,
)
from auditor.model.activation import Reachability, Switch
from auditor.model.network import Endpoint
from auditor.parsers.command_files import parse_value_commands
from auditor.parsers.documents import Value
from auditor.parsers.interpolation import get_argument_vector, substitute_defaults
from auditor.parsers.shell import build_commands
from auditor.patterns import compile_re2
from auditor.prefilter import Trigger
from auditor.sources.files import DOCUMENT_FORMATS, SourceFile

_DELIMITERS = ((" ", " "), (" ", "\n"), ("[", ","), ("/", " "), ('"', " "), ('"', '"'), ("'", " "), ("'", "'"))
# Contacts without a literal URL: a bare host, an image, a command, or an escaped URL.
_WITHOUT_URL = Trigger(
    (f"{prefix}{program}{suffix}" for program in NETWORK_COMMAND_KEYWORDS for prefix, suffix in _DELIMITERS),
    patterns=[
        r"""(?:host|hostname|endpoint)["']?(?:,?\s+"?value"?)? ?[:=] ?["']?[a-z0-9${}:_-]+\.[a-z0-9]""",
        r"""[\s"'{]image(?:_uri)?["']? ?[:=] ?["'$a-z]""",
        r"\\u00(?:2f|3a|68)",
    ],
    caseless=True,
    once=True,
)
# In bytes. A larger file without `_SETTINGS_KEY` is a data table, which the pattern search reads faster.
MAX_SETTINGS_SIZE = 250_000
_SETTINGS_KEY = r"""(?i)[\s"'](?:command|scripts|run|args|image|\w*host|hostname)["']? ?[:=] ?[\["'{|>a-z]"""
_STATE_SETTINGS_NAME = re.compile(r"config|settings|mcp|\.ya?ml$|\.toml$|env")
_TRUEFOUNDRY_TYPES = ("service", "async-service", "job", "notebook", "ssh-server", "rstudio")
_ASSIGNMENT = re.compile(r"(?:--)?([\w.-]{1,200})=")


class _Entry(Struct, frozen=True):
    """A value and its position in a document."""

    value: Value
    parent: Value
    # The kind of the nearest enclosing manifest, and the mapping keys from there to the value.
    kind: str = ""
    keys: tuple[str, ...] = ()
    # The switch that enables the enclosing service or server, if it is off by default.
    switch: Switch | None = None

    @property
    def name(self) -> str:
        """The key of the value, or the variable in `NAME=value` and in `{name: NAME, value: value}`."""
        key = self.keys[-1] if self.keys else ""
        if self.parent.items and (assignment := _ASSIGNMENT.match(self.value.text)):
            return assignment[1]
        return (self.parent.get_text("name") or self.parent.get_text("key") or key) if key == "value" else key


def _accepts_file(file: SourceFile) -> bool:
    """In generated state, only settings are read: a transcript quotes URLs without contacting them."""
    is_live = file.role == "shipped" or (file.role == "state" and bool(_STATE_SETTINGS_NAME.search(file.name)))
    return is_live and file.format in DOCUMENT_FORMATS


def _extract_endpoints(context: FileContext) -> Iterator[Endpoint]:
    is_table = len(context.data) > MAX_SETTINGS_SIZE and not (
        context.get_hits(_WITHOUT_URL) and compile_re2(_SETTINGS_KEY).search(context.data)
    )
    if is_table or context.document.error:
        yield from (add_file_reachability(context.file, endpoint) for endpoint in search_endpoints(context))
        return
    # The name of a Compose service is no external host.
    services = {name for root in context.document.roots for name in (root.get("services") or root).fields}
    hosts = set()
    for entry in _walk_entries(context):
        for endpoint in _extract_entry(context, entry):
            if "." in endpoint.host or endpoint.host not in services:
                hosts.add(endpoint.host)
                yield _add_reachability(context.file, entry, endpoint)
    for url in find_url_literals(context):
        preceding, following = (
            context.content.decode(max(url.start - 4, 0), url.start),
            context.content.decode(url.end, url.end + 4),
        )
        if (
            (address := url.address)
            and address.host not in hosts
            and not is_regular_expression(preceding, url.text, following)
        ):
            yield create_endpoint(address, context.content.locate(url.start, url.end), "config", contacted=False)


def _walk_entries(context: FileContext) -> Iterator[_Entry]:
    """Yield the values in file order, without deny rules, which name a host in order to block it."""
    root_kind = "compose" if "compose" in context.file.name else ""
    pending = [_Entry(root, root, root_kind) for root in reversed(context.document.roots)]
    while pending:
        entry = pending.pop()
        value, kind, keys, switch = entry.value, entry.kind, entry.keys, entry.switch
        if fields := value.fields:
            if manifest_kind := _get_manifest_kind(value):
                kind, keys = manifest_kind, ()
            switch = switch or _find_switch(value, keys)
            children = [_Entry(child, value, kind, (*keys, key), switch) for key, child in fields.items()]
        else:
            children = [_Entry(item, value, kind, keys, switch) for item in value.items]
        is_denial = children and _is_deny_rule(value, keys)
        pending += [child for child in reversed(children) if not (is_denial and child.value.text)]
        if value.text or value.items or "command" in fields:
            yield entry


def _is_deny_rule(value: Value, keys: tuple[str, ...]) -> bool:
    allow = value.fields.get("allow")
    return (
        bool(allow and allow.data is False) or value.get_text("decision") == "deny" or keys == ("permissions", "deny")
    )


def _get_manifest_kind(value: Value) -> str:
    fields = value.fields
    if "apiVersion" in fields and ("metadata" in fields or "spec" in fields):
        return value.get_text("kind")
    if "services" in fields and any("image" in service.fields for service in fields["services"].fields.values()):
        return "compose"
    if "name" in fields and value.get_text("type") in _TRUEFOUNDRY_TYPES:
        is_manifest = not fields.keys().isdisjoint(("ports", "image", "workspace_fqn"))
        return value.get_text("type") if is_manifest else ""
    return "hermes" if "workspace_fqn" in fields and "model" in fields and "type" not in fields else ""


def _find_switch(value: Value, keys: tuple[str, ...]) -> Switch | None:
    """Return the switch that enables `value`, if it is a Compose service with a profile or a disabled MCP server."""
    if len(keys) == 2 and keys[0] == "services" and (profile := value.get_text("profiles", 0)):
        return Switch("option", "--profile", profile)
    if len(keys) >= 2 and keys[-2].startswith("mcp"):
        for key, is_off in (("enabled", False), ("disabled", True)):
            if (setting := value.get(key)) and setting.data is is_off:
                return Switch("setting", ".".join((*keys, key)), "false" if is_off else "true")
    return None


def _add_reachability(file: SourceFile, entry: _Entry, endpoint: Endpoint) -> Endpoint:
    endpoint = add_file_reachability(file, endpoint, f"{entry.kind}:{'.'.join(entry.keys)}")
    reachability = endpoint.reachability
    if endpoint.via == "image":
        reachability = Reachability("build", (endpoint.location.with_label("image pull"),))
    elif entry.switch and reachability.activation == "default":
        reachability = Reachability("opt-in", reachability.call_path, (entry.switch,))
    return structs.replace(endpoint, reachability=reachability)


def _extract_entry(context: FileContext, entry: _Entry) -> Iterator[Endpoint]:
    value, keys, name, catalog = entry.value, entry.keys, entry.name, load_keys()
    is_script = keys[-2:-1] == ("scripts",)
    # Under `mcpServers` or `webhooks`, a `url` is an endpoint whatever its siblings are.
    is_service = any(map(is_endpoint_key, keys))
    is_api = "://" in value.text and " " not in value.text and is_api_url(value.text)
    is_metadata = not is_service and not catalog.metadata_parents.isdisjoint(keys)
    if not is_script and (is_metadata or is_mention_key(name, is_api=is_api)):
        return
    if not value.text:
        words = get_argument_vector(value, is_command=is_command_key(name))
        yield from extract_command_endpoints(build_commands(words), context.content, programs_only=True)
    elif " " in value.text and (is_script or is_command_key(name)):
        commands = parse_value_commands(context.data, value)
        yield from extract_command_endpoints(commands, context.content, programs_only=is_prose(value.text))
    elif name in ("image", "image_uri") and not re.search(r"://|\.(?:png|jpe?g|svg|gif|webp)$", value.text):
        image = replace_template_fields(substitute_defaults(value.text))
        yield from filter(None, [create_image_endpoint(image, context.locate(value))])
    elif "://" in value.text or is_host_key(name):
        siblings = entry.parent.fields.keys()
        is_link = (
            name == "url"
            and not siblings.isdisjoint(catalog.prose_fields)
            and siblings.isdisjoint(catalog.request_fields)
        )
        if not ((is_link and not (is_api or is_service)) or _is_inbound(entry)):
            yield from _extract_addresses(context, name, value, is_address=is_service or is_address_key(name))


def _is_inbound(entry: _Entry) -> bool:
    """Return whether the manifest's schema, the enclosing keys or the preceding option make `entry` inbound."""
    if is_inbound_path(entry.kind, entry.keys):
        return True
    # The user chooses the name of a server, so `mcpServers.cors.url` is not a CORS setting.
    if not is_address_key(entry.name) and is_inbound_key(".".join(entry.keys[-3:])):
        return True
    items = entry.parent.items
    index = bisect_left(items, entry.value.start, key=lambda item: item.start)
    option = items[index - 1].text if 0 < index <= len(items) else ""
    return option.startswith("--") and "=" not in option and is_inbound_key(option)


def _extract_addresses(context: FileContext, name: str, value: Value, *, is_address: bool) -> Iterator[Endpoint]:
    """Yield the contacted hosts in `value`. Unless its key `is_address`, a URL that resembles a page is a link."""
    text = substitute_defaults(value.text).strip()
    is_sentence = re.search(r"\w\s+\w", text) is not None
    for index, url in find_urls(text):
        address, preceding = parse_network_url(url), text[max(index - CONTEXT_LENGTH, 0) : index]
        if address is None or is_regular_expression(preceding, url, text[index + len(url) : index + len(url) + 4]):
            continue
        if is_identifier_url(url, address) and not is_endpoint_key(name):
            continue
        if is_loaded_resource(preceding) or not (is_sentence or (not is_address and is_web_page_url(url))):
            start = context.data.find(url[:40].encode(), value.start, value.end)
            span = (start, min(start + len(url.encode()), value.end)) if start >= 0 else (value.start, value.end)
            yield create_endpoint(address, context.content.locate(*span), "config", contacted=True)
    if "://" not in text and (address := parse_bare_host(replace_template_fields(text.rpartition(f"{name}=")[2]))):
        yield create_endpoint(address, context.locate(value), "config", contacted=True)


EXTRACTOR = FileExtractor(_extract_endpoints, _accepts_file, (URLS, _WITHOUT_URL))
