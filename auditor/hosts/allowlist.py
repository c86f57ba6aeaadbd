"""The user's list of hosts that a harness may contact."""

from functools import cache
from ipaddress import IPv4Network, IPv6Network, ip_network

from auditor.errors import AuditError
from auditor.hosts.address import parse_authority
from auditor.hosts.kinds import parse_ip
from auditor.hosts.suffixes import is_public_suffix


class AllowList:
    """Exact hosts, `*.domain`, either with `:port`, and CIDR ranges."""

    def __init__(self, entries: tuple[str, ...]) -> None:
        self._ports: dict[str, set[int | None]] = {}
        self._networks: list[IPv4Network | IPv6Network] = []
        for entry in entries:
            self._add(entry.strip())

    def _add(self, entry: str) -> None:
        try:
            self._networks.append(ip_network(entry, strict=False))
        except ValueError:
            self._add_name(entry)

    def _add_name(self, entry: str) -> None:
        address = None if set(entry) & set("/\\@?#") else parse_authority(entry)
        if address is None:
            raise AuditError(
                f"allowed host {entry!r} is not a host; use a form such as api.acme.dev, *.acme.dev, acme.dev:8443 "
                "or 10.0.0.0/8, with no scheme or path."
            )
        if "*" in address.host:
            domain = address.host.rpartition("*")[2].partition(".")[2]
            if is_public_suffix(domain, private=True):
                raise AuditError(
                    f"allowed host {entry!r} is a wildcard on a public suffix, where anyone can register a name; "
                    "list the exact hosts, or put the wildcard under a domain that you trust."
                )
        self._ports.setdefault(address.host, set()).add(address.port)

    def allows(self, host: str, port: int | None = None) -> bool:
        """Return whether `host` and `port` are allowed. A wildcard `host` requires all its matches to be allowed."""
        if not (self._ports or self._networks):
            return False
        address = parse_ip(host)
        if address and any(address in network for network in self._networks):
            return True
        labels = host.split(".")
        names = [host, *("*." + ".".join(labels[index:]) for index in range(1, len(labels)))]
        return any(self._ports.get(name, set()) & {None, port} for name in names)


@cache
def get_allow_list(entries: tuple[str, ...]) -> AllowList:
    return AllowList(entries)
