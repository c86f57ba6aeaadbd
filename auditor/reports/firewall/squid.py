"""A fragment for `squid.conf`."""

from collections.abc import Iterator
from ipaddress import IPv4Network, IPv6Network, collapse_addresses

from auditor.reports.firewall.rules import FirewallPolicy, FirewallRule

_HEADER = """\
# Written by `harness-audit hosts --format squid`. Include it before any `http_access allow` line.
# It denies every other destination. Clients other than localhost need an allow rule after it.
"""


def render_squid(policy: FirewallPolicy) -> str:
    lines = []
    for port in sorted({rule.port for rule in policy.rules}, key=lambda port: port or 0):
        suffix = f"_{port}" if port else ""
        acls = list(_list_acls([rule for rule in policy.rules if rule.port == port]))
        lines += [f"acl harness_{name}{suffix} {definition}" for name, definition in acls]
        names = " ".join(dict.fromkeys(f"harness_{name}{suffix}" for name, _ in acls))
        if port:
            lines.append(f"acl harness_destinations{suffix} any-of {names}")
            lines.append(f"acl harness_port{suffix} port {port}")
            names = f"harness_allowed{suffix}"
            lines.append(f"acl {names} all-of harness_destinations{suffix} harness_port{suffix}")
        lines.append(f"acl harness_allowed any-of {names}")
    lines += ["http_access deny !harness_allowed", "http_access allow localhost"] if lines else ["http_access deny all"]
    return _HEADER + "".join(f"{line}\n" for line in lines)


def _list_acls(rules: list[FirewallRule]) -> Iterator[tuple[str, str]]:
    """Yield (name, definition). `-n` disables DNS lookups, by which a name could match an address or the reverse."""
    destinations = [rule.destination for rule in rules]
    for name in (destination for destination in destinations if isinstance(destination, str)):
        if name.startswith("*."):
            # `dstdomain .acme.dev` would also match acme.dev itself.
            yield "subdomains", f"dstdom_regex -n -i [^.]{name[1:].replace('.', '[.]')}$"
        else:
            yield "hosts", f"dstdomain -n {name}"
    # Squid ignores a range that overlaps another in the same ACL.
    networks: list[IPv4Network | IPv6Network] = [
        *collapse_addresses(destination for destination in destinations if isinstance(destination, IPv4Network)),
        *collapse_addresses(destination for destination in destinations if isinstance(destination, IPv6Network)),
    ]
    for network in networks:
        # It reads a prefix length of 0 as all addresses of both families.
        for subnet in network.subnets() if network.prefixlen == 0 else [network]:
            yield "addresses", f"dst -n {subnet}"
