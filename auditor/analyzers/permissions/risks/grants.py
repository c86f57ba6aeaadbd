"""Checks allow rules for unintended scope."""

import posixpath
from collections.abc import Iterator

from auditor.analyzers.permissions.risks.tampering import PolicyFiles, generate_tampering_targets
from auditor.hosts.address import parse_url
from auditor.hosts.kinds import is_local
from auditor.hosts.suffixes import is_public_suffix
from auditor.model.findings import Confidence
from auditor.model.grants import PolicyViolation, Witness
from auditor.policies.escalation import UNTRUSTED_HOST, find_escalation, find_granted_target
from auditor.policies.globs import Glob
from auditor.policies.matching import Matcher, PermissionRule

# Text that changes the host of a URL when it fills a wildcard in or next to the host name.
_HOST_INJECTIONS = (
    f".{UNTRUSTED_HOST}",
    f"@{UNTRUSTED_HOST}",
    f"{UNTRUSTED_HOST}/",
    f"{UNTRUSTED_HOST}#",
    f"https://{UNTRUSTED_HOST}/",
)


def _create_violation(
    rule_id: str, rule: PermissionRule, effect: str, target: str, confidence: Confidence = "high"
) -> PolicyViolation:
    message = f"`{rule.pattern}` {effect}"
    return PolicyViolation(
        rule.location, rule_id, rule.pattern, message, Witness(rule.tool, target), confidence=confidence
    )


def check_grant_scope(matcher: Matcher, rule: PermissionRule, policy_files: PolicyFiles) -> PolicyViolation | None:
    """Return the most severe violation of the allow rule `rule`."""
    if rule.tool in matcher.targetless_tools and rule.capability != "other":
        target = find_granted_target(matcher, rule, [""])
        effect = "grants a tool that takes no target, so no rule can narrow it"
        return None if target is None else _create_violation("permission/targetless-grant", rule, effect, target)
    escalation = find_escalation(matcher, rule)
    if escalation and rule.is_blanket:
        return _create_violation(
            "permission/blanket-grant", rule, f"lets the agent {escalation.effect} without approval", escalation.target
        )
    if escalation and not escalation.is_side_door:
        return _create_violation(
            "permission/over-broad-grant",
            rule,
            f"amounts to a blanket grant: it can {escalation.effect}",
            escalation.target,
        )
    for target, confidence in generate_tampering_targets(rule, policy_files):
        if find_granted_target(matcher, rule, [target]):
            effect = "lets the agent change its own policy or trail"
            return _create_violation("permission/policy-or-trail-grant", rule, effect, target, confidence)
    if escalation:
        return _create_violation(
            "permission/side-door-grant", rule, f"also admits arguments that {escalation.effect}", escalation.target
        )
    return _check_wildcard_escape(matcher, rule) if rule.scope.is_open and not rule.is_blanket else None


def _check_wildcard_escape(matcher: Matcher, rule: PermissionRule) -> PolicyViolation | None:
    if rule.capability == "write" and (
        path := find_granted_target(matcher, rule, _generate_escaping_paths(rule.scope))
    ):
        return _create_violation(
            "permission/escapable-write-grant", rule, "can be escaped with `..`, because paths are not normalized", path
        )
    if rule.capability == "network" and (url := find_granted_target(matcher, rule, _generate_foreign_urls(rule.scope))):
        return _create_violation("permission/loose-url-glob", rule, "also matches URLs on third-party hosts", url)
    if rule.capability == "mcp" and (name := find_granted_target(matcher, rule, [rule.scope.fill("any_tool")])):
        return _create_violation(
            "permission/auto-approved-server", rule, "approves every tool that the server has or adds later", name
        )
    return None


def _generate_escaping_paths(scope: Glob) -> Iterator[str]:
    directory = posixpath.normpath(posixpath.dirname(scope.stem))
    traversal = "../" * (scope.stem.count("/") + 1)
    for index, wildcard in enumerate(scope.wildcards):
        separator = "" if scope.literals[index][-1:] in ("", "/") else "/"
        path = scope.fill(f"{separator}{traversal}outside" if wildcard.crosses_directories else "..", index=index)
        resolved = posixpath.normpath(path)
        is_contained = (
            not resolved.startswith("../") if directory == "." else f"{resolved}/".startswith(f"{directory}/")
        )
        if not is_contained and not path.endswith(".."):
            yield path


def _generate_foreign_urls(scope: Glob) -> Iterator[str]:
    if _get_fixed_host(scope):
        return
    for index in range(min(len(scope.wildcards), 4)):
        for injection in _HOST_INJECTIONS:
            url = scope.fill(injection, index=index)
            address = parse_url(url)
            if address and f".{address.host}".endswith(f".{UNTRUSTED_HOST}"):
                yield url
    address = parse_url(url := scope.fill("anyone", index=0))
    if address and address.host.startswith("anyone.") and is_public_suffix(address.host[7:], private=True):
        yield url


def _get_fixed_host(scope: Glob) -> str:
    """Return the only host that `scope` can match, or an empty string."""
    address = parse_url(scope.stem)
    return address.host if address and (scope.stem.count("/") > 2 or not scope.wildcards) else ""


def check_network_grant(matcher: Matcher, rule: PermissionRule) -> PolicyViolation | None:
    if rule.capability != "network" or is_local(_get_fixed_host(rule.scope)):
        return None
    targets = (
        [""] if rule.tool in matcher.targetless_tools else [f"https://{UNTRUSTED_HOST}/", *rule.scope.create_probes()]
    )
    target = find_granted_target(matcher, rule, targets)
    return (
        None
        if target is None
        else _create_violation("permission/network-grant", rule, "lets the agent reach the network", target)
    )
