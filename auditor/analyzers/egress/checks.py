"""Checks that a harness contacts only allowed hosts, over verified TLS."""

from collections import defaultdict
from collections.abc import Iterator

from auditor.extraction.extractor import Check
from auditor.hosts.known import find_host_list
from auditor.hosts.status import get_allowed_activations, get_endpoint_statuses
from auditor.model.activation import merge_reachability
from auditor.model.facts import FactStore
from auditor.model.findings import Confidence, Finding
from auditor.model.network import Endpoint, HostStatus, TlsCheckOff, sort_by_evidence
from auditor.model.settings import Config
from auditor.model.text_formatting import format_list

_UNENCRYPTED_SCHEMES = ("http", "ws", "ftp")


def check_hosts(fact_store: FactStore) -> Iterator[Finding]:
    """Yield one finding per host and file, under the most severe rule. The telemetry check reports collectors."""
    contacted = sort_by_evidence([endpoint for endpoint in fact_store.get_all(Endpoint) if endpoint.use == "contacted"])
    call_sites: defaultdict[tuple[str, str], list[tuple[Endpoint, HostStatus]]] = defaultdict(list)
    for endpoint, status in zip(contacted, get_endpoint_statuses(contacted, fact_store.config), strict=True):
        call_sites[endpoint.location.path, endpoint.host].append((endpoint, status))
    for group in call_sites.values():
        if all(endpoint.via != "collector" for endpoint, _ in group):
            yield from _check_call_sites(group, fact_store.config)


def _check_call_sites(call_sites: list[tuple[Endpoint, HostStatus]], config: Config) -> Iterator[Finding]:
    host = call_sites[0][0].host
    if unexpected := [endpoint for endpoint, status in call_sites if status == "unexpected"]:
        yield _report_unexpected_host(unexpected, config)
    elif unencrypted := [
        endpoint
        for endpoint, status in call_sites
        if endpoint.via != "image" and endpoint.scheme in _UNENCRYPTED_SCHEMES and status in ("allowed", "provider")
    ]:
        message = f"Contacts {host} over {unencrypted[0].scheme}, with no encryption."
        yield _create_finding("egress/plain-http", message, unencrypted)
    elif images := [endpoint for endpoint, status in call_sites if endpoint.via == "image" and status != "local"]:
        yield _create_finding("egress/container-registry", f"A container image is pulled from {host}.", images)


def _report_unexpected_host(endpoints: list[Endpoint], config: Config) -> Finding:
    endpoint = endpoints[0]
    match find_host_list(endpoint.host):
        case "metadata":
            rule, reason = "egress/cloud-metadata", "a cloud metadata service that issues the machine's credentials"
        case "tunnels":
            rule, reason = "egress/tunnel", "a tunnel that anyone can put a server behind"
        case "sinks":
            rule, reason = "egress/paste-or-webhook-sink", "where anyone can collect what is sent"
        case _:
            rule, reason = "egress/unexpected-host", "which is not on the allow-list"
            if activations := get_allowed_activations(endpoint.host, endpoint.port, config):
                reason = f"which the allow-list admits only with activation {format_list(activations)}"
    prefix = f"{endpoint.purpose.partition(': ')[2]} contacts" if endpoint.via == "sdk" else "Contacts"
    port = f":{endpoint.port}" if endpoint.port not in (None, 80, 443) else ""
    return _create_finding(rule, f"{prefix} {endpoint.host}{port}, {reason}.", endpoints)


def _create_finding(rule: str, message: str, endpoints: list[Endpoint]) -> Finding:
    """The location does not depend on activation, so an inline ignore applies in every environment."""
    endpoint = endpoints[0]
    is_assumed = endpoint.via in ("sdk", "text") or (endpoint.via == "code" and not endpoint.chain)
    confidence: Confidence = "medium" if is_assumed or "*" in endpoint.host else "high"
    line = endpoint.location.path, endpoint.location.line
    related = tuple(step for step in endpoint.chain if (step.path, step.line) != line)
    reachability = merge_reachability(call_site.reachability for call_site in endpoints)
    return Finding(rule, endpoint.location, message, endpoint.host, confidence, related, reachability=reachability)


def check_tls_verification(fact_store: FactStore) -> Iterator[Finding]:
    for fact in fact_store.get_all(TlsCheckOff):
        rule = "egress/tls-check-optional" if fact.is_optional else "egress/tls-check-off"
        condition = "under a condition" if fact.is_optional else "always"
        yield Finding(rule, fact.location, f"TLS certificates go unchecked, {condition}: {fact.setting}", fact.setting)


CHECKS: list[Check] = [check_hosts, check_tls_verification]
