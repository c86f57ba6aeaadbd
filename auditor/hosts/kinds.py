"""Classifies hosts as IP addresses, local or reserved."""

from ipaddress import IPv4Address, IPv6Address, ip_address

# RFC 2606 and RFC 6761.
_RESERVED_NAMES = (".example.com", ".example.net", ".example.org", ".example", ".invalid", ".test")
# RFC 5737 and RFC 3849.
_RESERVED_ADDRESSES = ("192.0.2.", "198.51.100.", "203.0.113.", "2001:db8:")
# Names that resolve to a container's host machine.
_CONTAINER_HOSTS = ("host.docker.internal", "host.containers.internal", "gateway.docker.internal")


def parse_ip(host: str) -> IPv4Address | IPv6Address | None:
    if not (host[-1:].isdigit() or ":" in host):
        return None
    try:
        address = ip_address(host)
    except ValueError:
        return None
    return (address.ipv4_mapped or address) if isinstance(address, IPv6Address) else address


def is_local(host: str) -> bool:
    """Return whether traffic to `host` stays on the machine. Private network addresses are not local."""
    if address := parse_ip(host):
        return address.is_loopback or address.is_unspecified
    return host == "localhost" or host.endswith(".localhost") or host in _CONTAINER_HOSTS


def is_reserved(host: str) -> bool:
    """Return whether `host` is reserved for documentation and testing."""
    return f".{host}".endswith(_RESERVED_NAMES) or (host.startswith(_RESERVED_ADDRESSES) and bool(parse_ip(host)))
