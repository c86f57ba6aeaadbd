"""Parses the host of a URL per the WHATWG URL standard, as Node, Bun and browsers do."""

import re
from functools import lru_cache

from msgspec import Struct
lazy from ada_url import URL

# Placeholder for a string segment that is determined at runtime.
UNKNOWN_SEGMENT = "\ufffc"
_UNKNOWN_LABEL = "zq0hole0qz"
_AUTHORITY = re.compile(r"([a-zA-Z][a-zA-Z0-9+.-]*)://[/\\]*([^/\\?#]*)([^?#]{0,200})")
_DYNAMIC_PORT = re.compile(rf":\d*{UNKNOWN_SEGMENT}.*")
_HOST = re.compile(r"[a-z0-9_*.-]+|\[[0-9a-f:]+\]")
# The standard changes only Punycode, uppercase and non-ASCII labels, and a host whose last label is a number.
_NORMALIZED_NAME = re.compile(rf"(?!.*(?:xn--|{_UNKNOWN_LABEL}))(?:[a-z0-9-]++\.)++[a-z]++")
# RFC 1035, section 2.3.4.
_MAX_HOST_LENGTH = 255
_DEFAULT_PORTS = {"http": 80, "ws": 80, "https": 443, "wss": 443, "ftp": 21, "ssh": 22}


class Address(Struct, frozen=True):
    host: str
    scheme: str = ""
    port: int | None = None
    path: str = ""


def parse_url(url: str) -> Address | None:
    """Parse the absolute `url`, with `*` for each UNKNOWN_SEGMENT in its host. Return None if it has no host."""
    match = _AUTHORITY.match(url.strip().replace("\t", "").replace("\n", "").replace("\r", ""))
    address = parse_authority(match[2], match[1].lower()) if match else None
    return Address(address.host, address.scheme, address.port, match[3]) if match and address else None


@lru_cache(maxsize=8192)
def parse_authority(authority: str, scheme: str = "") -> Address | None:
    """Parse `[user@]host[:port]`. Return None if the host is invalid."""
    if len(authority) <= _MAX_HOST_LENGTH and _NORMALIZED_NAME.fullmatch(authority):
        return Address(authority, scheme, _DEFAULT_PORTS.get(scheme))
    authority, dynamic_port = _DYNAMIC_PORT.subn("", authority.rpartition("@")[2])
    authority = authority.replace("*", UNKNOWN_SEGMENT)
    # An unknown segment directly after a complete host name is nearly always the path.
    if re.search(rf"(?:\.[^\W_]+|^localhost|\]){UNKNOWN_SEGMENT}+$", authority):
        authority = authority.rstrip(UNKNOWN_SEGMENT)
    try:
        # WHATWG normalizes the host of special schemes only, but every scheme uses the same resolver.
        host = URL(f"http://{authority.replace(UNKNOWN_SEGMENT, _UNKNOWN_LABEL)}/").hostname
    except ValueError:
        return None
    host = re.sub(rf"(?:{_UNKNOWN_LABEL})+", "*", host).rstrip(".")
    if len(host) > _MAX_HOST_LENGTH or not _HOST.fullmatch(host) or host.startswith(".") or ".." in host:
        return None
    explicit_port = re.search(r":0*(\d{1,5})$", authority)
    port = int(explicit_port[1]) if explicit_port else None if dynamic_port else _DEFAULT_PORTS.get(scheme)
    return Address(host.strip("[]"), scheme, port)
