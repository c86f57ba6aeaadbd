"""Find and parse URLs and bare host names in text."""

import re
from collections.abc import Iterator

from msgspec import Struct

from auditor.extraction.extractor import FileContext
from auditor.hosts.address import UNKNOWN_SEGMENT, Address, parse_authority, parse_url
from auditor.hosts.kinds import is_local, is_reserved, parse_ip
from auditor.hosts.known import find_host_list
from auditor.hosts.suffixes import has_public_suffix, is_public_suffix
from auditor.model.location import Location
from auditor.model.network import Endpoint, Use, Via
from auditor.prefilter import Trigger

URLS = Trigger(["://", ":\\/\\/"])

_SCHEME = (
    r"(?:https?|wss?|s?ftps?|grpcs?|ssh|git|rediss?|postgres(?:ql)?|mysql|mongodb|amqps?|mqtts?|smtps?|imaps?|tcp|udp"
    r"|tls|nats|ldaps?|socks[45]h?|bolt|neo4j|clickhouse)(?:\+(?:srv|s|asyncpg|psycopg2?|pymysql))?"
)
_SCHEME_BEFORE = re.compile(rf"(?:(?<![a-z])|(?<=\\[nrt])){_SCHEME}\Z".encode(), re.I)
# A template field is one token, whatever it contains.
_TEMPLATE_FIELD = r"\$?\{\{?[^{}\n]{0,100}\}\}?|\$\w+|<[\w -]{1,40}>|%(?:\(\w+\))?[sd]"
# A password can contain almost any character, and no part of it may be parsed as the host.
_USERINFO = r"""(?:[^\s"'`/\\:]{0,200}+:[^\s"'`/\\]{0,2000}@)?"""
_URL_BODY = (
    rf"""{_USERINFO}(?:\[[0-9a-fA-F:.]+\]|{_TEMPLATE_FIELD}|\\/|[^\s"'`<>(){{}}\[\]|\\^,;，。）、]){{0,2000}}+"""  # noqa: RUF001
)
_URL_AFTER_SCHEME = re.compile(rf":(?://|\\/\\/){_URL_BODY}")
_URL = re.compile(rf"(?:(?<![a-z]){_SCHEME}|{UNKNOWN_SEGMENT})://{_URL_BODY}", re.I)
# String evaluation tries every branch, which can duplicate a scheme or leave a label empty.
_NETWORK_URL = re.compile(rf"(?:[a-z]+\+)?{_SCHEME}://(?![a-z]+:(?:/|$)|mailto:|-)", re.I)
_IDENTIFIER_URL = re.compile(
    r"^[^/]*//(?:[^/]*\.)?(?:your[-_][-_a-z]*|your(?:domain|company|app|site)|x{3,})\."
    r"|googleapis\.com/auth/|/\.default$|/(?:xmlns|claims)/|\.(?:xsd|dtd|schema\.json)$"
)
_WEB_PAGE_URL = re.compile(
    r"://(?:docs?|help|support|developers?|blog|learn|community|forum|(?:my|example)-[\w-]+)\."
    r"|#\w|/(?:docs?|blog|news|wiki|pricing|settings|blob|tree)(?:/|$)|\.github\.io/.*/$"
    r"|github\.com/[^/]+/[^/]+/(?:issues|discussions|pull)"
)
_API_URL = re.compile(
    r"://(?:[\w-]+[.-])?(?:api|mcp|gateway)[.-]|^(?!http)|:\d|/(?:api|v\d\w*|mcp|sse|graphql|rpc|token|hooks?|webhooks?)(?:[/?]|$)"
    r"|\.(?:json|jsonl|xml|ya?ml|txt|md|sh|ps1|m?js|css|zip|gz|bin|wasm)(?:$|\?)"
)
_COMMON_SUFFIXES = re.compile(r"(?:^|\.)(?:com|net|org|io|ai|dev|app|cloud|localhost|local|internal|corp|lan)$")
_BARE_HOST = re.compile(rf"(?:[\w{UNKNOWN_SEGMENT}-]+\.)+(?:[^\W\d_]{{2,}}|xn--[\w-]+)\.?|\[?[0-9a-fA-Fx.:]{{3,}}\]?")


class UrlLiteral(Struct, frozen=True):
    """A URL in a file. `text` has `UNKNOWN_SEGMENT` for each template field."""

    start: int
    end: int
    text: str

    @property
    def address(self) -> Address | None:
        return parse_network_url(self.text)


def find_url_literals(context: FileContext) -> Iterator[UrlLiteral]:
    data = context.data
    for colon, _ in context.get_hits(URLS):
        if scheme := _SCHEME_BEFORE.search(data, max(colon - 20, 0), colon):
            body = _URL_AFTER_SCHEME.match(data[colon : colon + 2600].decode(errors="replace"))
            source = scheme[0].decode() + (body[0] if body else "").rstrip(".:!?*_")
            end = scheme.start() + len(source.encode())
            yield UrlLiteral(scheme.start(), min(end, len(data)), replace_template_fields(source.replace("\\/", "/")))


def replace_template_fields(text: str) -> str:
    return re.sub(_TEMPLATE_FIELD, UNKNOWN_SEGMENT, text)


def find_urls(text: str) -> Iterator[tuple[int, str]]:
    """Yield the index and value of each URL in the decoded string `text`."""
    for match in _URL.finditer(text) if "://" in text else ():
        yield match.start(), replace_template_fields(match[0].rstrip(".:!?"))


def parse_network_url(url: str) -> Address | None:
    """Return the address of `url`, or None if it is no network URL or its registrable domain is unknown."""
    url = f"https{url[1:]}" if url.startswith(f"{UNKNOWN_SEGMENT}://") else url
    # Only in HTTP and WebSocket URLs does `#` or `?` end the authority before the last `@`.
    url = url if url[:4].lower() in ("http", "ws:/", "wss:") else re.sub(r"(?<=://)[^/]*@", "", url, count=1)
    return _reject_public_wildcard(parse_url(url)) if _NETWORK_URL.match(url) else None


def parse_bare_host(text: str) -> Address | None:
    """Return the address in `text`, which has the form `host`, `host:port` or `user@host:path`."""
    authority = re.sub(
        rf"/.*|:(?![\d{UNKNOWN_SEGMENT}]+$)[^:\]]*$", "", text.strip().removeprefix("//").rpartition("@")[2]
    )
    if text.count(":") > 1 and parse_ip(text):
        authority = f"[{text}]"
    host = re.sub(rf":[\d{UNKNOWN_SEGMENT}]+$", "", authority)
    if len(host) > 253 or not _BARE_HOST.fullmatch(host) or (host.isalnum() and len(host) < 8):
        return None
    address = _reject_public_wildcard(parse_authority(authority))
    return address if address and ("." in address.host or parse_ip(address.host)) else None


def parse_address(text: str) -> Address | None:
    """Return the address in `text`, which is a URL or a bare host."""
    return parse_network_url(text.strip()) if "://" in text else parse_bare_host(text)


def _reject_public_wildcard(address: Address | None) -> Address | None:
    if address is None or "*" not in address.host:
        return address
    domain = address.host.rpartition("*")[2].partition(".")[2]
    # Multi-label suffixes such as `co.uk` end in a country code. This test usually avoids loading the suffix list.
    may_be_suffix = "." not in domain or re.fullmatch(r"[a-z]{2,4}\.[a-z]{2}", domain)
    return None if may_be_suffix and is_public_suffix(domain, private=False) else address


def is_plausible(address: Address, literal: str) -> bool:
    """Return whether the host of `address` occurs in `literal` or has a known suffix.

    String evaluation follows infeasible branches too, and so can assemble names that do not exist.
    """
    host = address.host
    if ip := parse_ip(host):
        return ip.is_unspecified or not host.startswith("0.")
    # An empty value leaves a hyphen at the end of a label.
    if "-." in host and host not in literal.lower():
        return False
    is_literal = f"//{host}" in literal.lower() or ("." in host and host in literal.lower())
    # `_COMMON_SUFFIXES` usually avoids loading the suffix list.
    return is_literal or bool(_COMMON_SUFFIXES.search(host)) or has_public_suffix(host.replace("*", "x"))


def create_endpoint(
    address: Address,
    location: Location,
    via: Via,
    *,
    contacted: bool,
    purpose: str = "",
    chain: tuple[Location, ...] = (),
) -> Endpoint:
    use: Use = "contacted" if contacted and not is_reserved(address.host) else "mentioned"
    return Endpoint(location, address.host, use, via, address.scheme, address.port, purpose, chain, address.path)


def is_identifier_url(url: str, address: Address) -> bool:
    """Return whether `url` is an identifier or a placeholder. A flow to a network call overrides this."""
    host = address.host
    is_placeholder = ("." not in host and ":" not in host and not is_local(host)) and url.count(":") < 2
    return is_placeholder or find_host_list(host) == "identifiers" or _IDENTIFIER_URL.search(url) is not None


def is_web_page_url(url: str) -> bool:
    """Return whether `url` resembles a web page. Weak evidence: a flow to a network call overrides it."""
    return _WEB_PAGE_URL.search(url) is not None and not is_api_url(url)


def is_api_url(url: str) -> bool:
    """Return whether `url` resembles an API endpoint or a download."""
    return _API_URL.search(url) is not None
