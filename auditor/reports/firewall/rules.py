"""Selects the destinations that a firewall should allow, and records why each other host is omitted."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase
from ipaddress import IPv4Network, IPv6Network, ip_network

from msgspec import Struct

from auditor.catalog.network import load_providers, load_vendors
from auditor.catalog.profiles import get_gateway_hosts
from auditor.hosts.address import parse_authority
from auditor.hosts.allowlist import get_allow_list
from auditor.hosts.kinds import parse_ip
from auditor.model.result import Host, Result
from auditor.model.settings import HostAllowance
from auditor.reports.host_groups import filter_hosts, is_expected

# No format needs to escape such a name, and none reads it as an option.
_NAME = re.compile(r"(?:\*\.)?(?:(?!-)[a-z0-9_-]{1,63}\.)*(?!-)[a-z0-9_-]{1,63}")
_IPV4_MAPPED = IPv6Network("::ffff:0:0/96")


class FirewallRule(Struct, frozen=True):
    # An exact name, `*.domain` for its subdomains at any depth, or a range.
    destination: str | IPv4Network | IPv6Network
    # None allows every port.
    port: int | None = None

    def __str__(self) -> str:
        text = str(self.destination)
        if not isinstance(self.destination, str) and self.destination.num_addresses == 1:
            text = f"[{self.destination[0]}]" if self.destination.version == 6 else str(self.destination[0])
        return text if self.port is None else f"{text}:{self.port}"

    def matches(self, pattern: str) -> bool:
        """Return whether this allows some host that the host or host pattern `pattern` matches."""
        if not isinstance(self.destination, str):
            return (address := parse_ip(pattern)) is not None and address in self.destination
        own, other = self.destination.split("."), pattern.split(".")
        shorter, longer = sorted((own, other), key=len)
        if len(shorter) < len(longer) and shorter[0] != "*":
            return False
        label_pairs = zip(reversed(own), reversed(other), strict=False)
        return all(label == "*" or fnmatchcase(label, other_label) for label, other_label in label_pairs)


class FirewallPolicy(Struct, frozen=True):
    rules: list[FirewallRule]
    # The omitted hosts and entries, by reason.
    omitted: defaultdict[str, list[str]]


def select_firewall_rules(result: Result, is_expressible: Callable[[FirewallRule], bool]) -> FirewallPolicy:
    """Return the allow-list's entries and the active providers, narrowed to exclude every forbidden host."""
    config, hosts = result.settings.config, filter_hosts(result, "contacted")
    forbidden = _list_forbidden_patterns(hosts, result)
    approved = [host for host in hosts if host.status == "allowed" and "*" not in host.host]
    omitted: defaultdict[str, list[str]] = defaultdict(list)
    rules = []
    for entry in (*config.allow_hosts, *get_gateway_hosts(config)):
        text = entry if isinstance(entry, str) else entry.host
        rule = _parse_rule(text)
        candidates = approved
        if isinstance(entry, HostAllowance):
            # A firewall cannot test an activation, so it gets only the hosts that meet the condition.
            activations = set(entry.activations) - {"build"}
            candidates = [host for host in approved if host.reachability.activation in activations]
            reason = "allowed only with some activations" if activations else "allowed only at build time"
        elif not (_is_valid(rule) and is_expressible(rule)):
            reason = "not exactly expressible in this format"
        elif not (reason := next((reason for pattern, reason in forbidden.items() if rule.matches(pattern)), "")):
            rules.append(rule)
            continue
        narrowed = [exact for exact in _narrow_entry(text, rule.port, candidates) if is_expressible(exact)]
        rules += narrowed
        if narrowed != [rule]:
            reason += "; narrowed to the approved hosts that were found" if narrowed else ""
            omitted[reason].append(str(rule))
    allow_list = get_allow_list(tuple(str(rule.destination) for rule in rules))
    for host in hosts:
        if _is_active_provider(host, result) and _is_valid(rule := FirewallRule(host.host)) and "*" not in host.host:
            rules.append(rule)
        elif host.status in ("telemetry", "unexpected") or not (allow_list.allows(host.host) or host.status == "local"):
            omitted[_explain_omission(host, result)].append(host.host)
    return FirewallPolicy(sorted(set(rules), key=str), omitted)


def _parse_rule(entry: str) -> FirewallRule:
    """Parse an allow-list entry or a host. Both are validated before they enter a result."""
    try:
        return FirewallRule(ip_network(entry.strip(), strict=False))
    except ValueError:
        address = parse_authority(entry.strip())
    if address is None:
        return FirewallRule(entry)
    ip_address = parse_ip(address.host)
    return FirewallRule(ip_network(ip_address) if ip_address else address.host, address.port)


def _is_valid(rule: FirewallRule) -> bool:
    if isinstance(rule.destination, str):
        return rule.port != 0 and _NAME.fullmatch(rule.destination) is not None
    # An IPv6 zone is arbitrary text, and Squid matches IPv4 addresses against a range that includes their mapped form.
    return rule.port != 0 and "%" not in str(rule.destination) and not rule.destination.overlaps(_IPV4_MAPPED)


def _narrow_entry(entry: str, port: int | None, hosts: Iterable[Host]) -> Iterator[FirewallRule]:
    """Yield an exact rule for each of `hosts` that the allow-list `entry` admits on `port`."""
    for host in hosts:
        rule = FirewallRule(_parse_rule(host.host).destination, port)
        if get_allow_list((entry,)).allows(host.host, port) and _is_valid(rule):
            yield rule


def _list_forbidden_patterns(hosts: list[Host], result: Result) -> dict[str, str]:
    """Map each host pattern that no allow-list entry can admit to the reason."""
    collectors = [host.host for host in hosts if host.status == "telemetry"]
    collectors += [pattern for vendor in load_vendors() for pattern in vendor.hosts]
    # A collector whose domain is determined at runtime would match every entry.
    forbidden = {pattern: "telemetry" for pattern in collectors if "*" not in "".join(pattern.split(".")[-2:])}
    if (profile := result.settings.config.profile) != "standard":
        gateways = [_parse_rule(entry) for entry in get_gateway_hosts(result.settings.config)]
        for pattern in (pattern for provider in load_providers() for pattern in provider.hosts):
            if not any(gateway.matches(pattern) for gateway in gateways):
                forbidden[pattern] = f"a hosted provider under the {profile} profile"
    return forbidden


def _is_active_provider(host: Host, result: Result) -> bool:
    return (
        host.status == "provider" and is_expected(host, result) and host.reachability.activation in ("default", "tool")
    )


def _explain_omission(host: Host, result: Result) -> str:
    if host.status == "telemetry":
        return "telemetry"
    if host.status == "unexpected":
        return "not approved"
    if host.status == "provider" and not is_expected(host, result):
        return f"a hosted provider under the {result.settings.config.profile} profile"
    if host.reachability.activation == "build":
        return "contacted only at build time"
    if host.status == "provider" and not _is_active_provider(host, result):
        return "a provider that is not known to be active in this environment"
    return "partly determined at runtime" if "*" in host.host else "admitted by no run-time allow-list entry"
