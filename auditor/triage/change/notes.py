"""Describes the capabilities that a change adds. The notes inform the reviewer; only findings fail the gate."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator

from auditor.model.activation import is_more_active
from auditor.model.containment import Sandbox
from auditor.model.facts import Fact
from auditor.model.grants import Grant, Policy
from auditor.model.result import ChangeNote
from auditor.model.waivers import InlineIgnore
from auditor.triage.change.revision import Revision

_TELEMETRY_RANKS = {"off": 0, "opt-in": 1, "unknown": 2, "on": 3}


def describe_new_capabilities(base: Revision, head: Revision) -> Iterator[ChangeNote]:
    """Yield an unmasked note for each capability of `head` that `base` lacks."""
    for describe in (
        _describe_hosts,
        _describe_grants,
        _describe_modes,
        _describe_telemetry,
        _describe_servers,
        _describe_sandboxes,
    ):
        yield from describe(base, head)


def describe_new_ignores(base: Revision, head: Revision) -> Iterator[ChangeNote]:
    """Yield an unmasked note for each inline ignore of `head` that `base` lacks."""
    before, after = base.fact_store.get_all(InlineIgnore), head.fact_store.get_all(InlineIgnore)
    for ignore in _subtract_facts(
        head, after, base, before, lambda ignore: (ignore.rules, ignore.reason, ignore.expires)
    ):
        text = f"Ignores {', '.join(ignore.rules) or 'no rule'}: {ignore.reason or 'no reason given'}"
        yield ChangeNote("inline-ignore", text, ignore.location)


def _subtract_facts[FactType: Fact](
    revision: Revision,
    facts: Iterable[FactType],
    other_revision: Revision,
    other_facts: Iterable[FactType],
    get_key: Callable[[FactType], Hashable],
) -> Iterator[FactType]:
    """Yield each of `facts` without an equal key in the same file among `other_facts`, as a multiset difference."""
    remaining_counts = Counter(
        (other_revision.get_head_path(fact.location.path), get_key(fact)) for fact in other_facts
    )
    for fact in facts:
        identity = revision.get_head_path(fact.location.path), get_key(fact)
        remaining_counts[identity] -= 1
        if remaining_counts[identity] < 0:
            yield fact


def _describe_hosts(base: Revision, head: Revision) -> Iterator[ChangeNote]:
    base_hosts = {host.host: host.reachability.activation for host in base.result.hosts if host.use == "contacted"}
    for host in head.result.hosts:
        if host.use != "contacted":
            continue
        text, activation = f"Contact {host.host} ({host.status})", host.reachability.activation
        if host.host not in base_hosts:
            yield ChangeNote("host", text, host.locations[0])
        elif is_more_active(activation, base_hosts[host.host]):
            location = host.reachability.call_path[-1] if host.reachability.call_path else host.locations[0]
            yield ChangeNote("host", f"{text} more often: {base_hosts[host.host]} → {activation}", location)


def _describe_grants(base: Revision, head: Revision) -> Iterator[ChangeNote]:
    def get_key(grant: Grant) -> Hashable:
        return grant.client, grant.effect, grant.pattern

    before, after = base.fact_store.get_all(Grant), head.fact_store.get_all(Grant)
    for grant in _subtract_facts(head, after, base, before, get_key):
        if grant.effect == "allow":
            yield ChangeNote("grant", f"Use {grant.pattern} without asking ({grant.client})", grant.location)
    denied = {(grant.location.path, grant.pattern) for grant in after if grant.effect == "deny"}
    for grant in _subtract_facts(base, base.result.grants, head, head.result.grants, get_key):
        if grant.effect != "allow" and (base.get_head_path(grant.location.path), grant.pattern) not in denied:
            text = f"The {grant.effect} rule {grant.pattern} is gone ({grant.client})"
            yield ChangeNote("grant", text, base.get_head_location(grant.location))


def _describe_modes(base: Revision, head: Revision) -> Iterator[ChangeNote]:
    before, after = base.fact_store.get_all(Policy), head.fact_store.get_all(Policy)
    modes = {base.get_head_path(policy.location.path): policy.mode for policy in before}
    for policy in after:
        base_mode = modes.get(policy.location.path) or "default"
        if (policy.mode or "default") != base_mode:
            text = f"Run in {policy.mode or 'default'} mode, not {base_mode} ({policy.client})"
            yield ChangeNote("grant", text, policy.location)


def _describe_telemetry(base: Revision, head: Revision) -> Iterator[ChangeNote]:
    before = {vendor.vendor: _TELEMETRY_RANKS[vendor.default] for vendor in base.result.telemetry}
    activations = {vendor.vendor: vendor.reachability.activation for vendor in base.result.telemetry}
    for vendor in head.result.telemetry:
        if _TELEMETRY_RANKS[vendor.default] > before.get(vendor.vendor, -1):
            text = f"Send telemetry to {vendor.vendor} (default: {vendor.default})"
            yield ChangeNote("telemetry", text, vendor.locations[0])
        elif is_more_active(activation := vendor.reachability.activation, activations[vendor.vendor]):
            text = f"Send telemetry to {vendor.vendor} more often: {activations[vendor.vendor]} → {activation}"
            yield ChangeNote("telemetry", text, vendor.locations[0])


def _describe_servers(base: Revision, head: Revision) -> Iterator[ChangeNote]:
    before, after = base.result.servers, head.result.servers
    for server in _subtract_facts(head, after, base, before, lambda server: (server.name, server.target)):
        yield ChangeNote("server", f"Use the MCP server {server.name}: {server.target}", server.location)


def _describe_sandboxes(base: Revision, head: Revision) -> Iterator[ChangeNote]:
    def get_key(sandbox: Sandbox) -> Hashable:
        return sandbox.kind, sandbox.blocks_network

    before, after = base.fact_store.get_all(Sandbox), head.fact_store.get_all(Sandbox)
    added = list(_subtract_facts(head, after, base, before, get_key))
    for sandbox in added:
        if sandbox.kind == "none":
            yield ChangeNote("sandbox", "Run commands with no sandbox", sandbox.location)
        elif not sandbox.blocks_network:
            yield ChangeNote("sandbox", f"Reach the network from a {sandbox.kind} sandbox", sandbox.location)
    replaced = {sandbox.location.path for sandbox in added}
    for sandbox in _subtract_facts(base, before, head, after, get_key):
        if sandbox.kind != "none" and base.get_head_path(sandbox.location.path) not in replaced:
            yield ChangeNote("sandbox", f"The {sandbox.kind} sandbox is gone", base.get_head_location(sandbox.location))
