"""Applies every rule check to the rules of one file."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator

from auditor.analyzers.permissions.risks.denials import check_deny_bypass, find_shadowing_rule
from auditor.analyzers.permissions.risks.grants import check_grant_scope, check_network_grant
from auditor.analyzers.permissions.risks.tampering import PolicyFiles
from auditor.model.facts import ControlEvidence, Fact
from auditor.model.grants import Grant, Policy, PolicyViolation
from auditor.model.location import Location
from auditor.policies.matching import Matcher, PermissionRule
from auditor.sources.files import SourceFile


def extract_policy_facts(file: SourceFile, client: str, mode: str) -> Iterator[Fact]:
    location = Location(file.path)
    yield Policy(location, client, mode)
    yield ControlEvidence(location, "deny-first-policy", f"a policy for {client}")
    # Many systems give each user a group and make checkouts writable by it. Windows has no such bits.
    if file.mode & (0o022 if file.role == "state" else 0o002) and os.name == "posix":
        message = f"Other users can rewrite the policy, since its mode is {file.mode:03o}"
        yield PolicyViolation(location, "permission/writable-policy", "mode", message)


def review_policy(file: SourceFile, matcher: Matcher, policy_files: PolicyFiles) -> Iterator[Fact]:
    """Review the rules in `file`. Rules of `matcher` from other files affect decisions but are not reported."""
    yield from extract_policy_facts(file, matcher.client, matcher.mode)
    yield from review_rules(matcher, [rule for rule in matcher.rules if rule.location.path == file.path], policy_files)


def review_rules(matcher: Matcher, rules: Iterable[PermissionRule], policy_files: PolicyFiles) -> Iterator[Fact]:
    rules_by_source: defaultdict[tuple[Location, str], list[PermissionRule]] = defaultdict(list)
    for rule in rules:
        rules_by_source[rule.location, rule.pattern].append(rule)
    for (location, pattern), parts in sorted(rules_by_source.items(), key=lambda entry: entry[0]):
        first, violations = parts[0], _check_rule(matcher, parts, policy_files)
        is_unrestricted = any(
            violation.rule in ("permission/blanket-grant", "permission/over-broad-grant") for violation in violations
        )
        yield Grant(
            location, matcher.client, pattern, first.effect, first.capability, first.is_blanket or is_unrestricted
        )
        yield from violations


def _check_rule(matcher: Matcher, parts: list[PermissionRule], policy_files: PolicyFiles) -> list[PolicyViolation]:
    """Return at most one violation per rule id for `parts`, the expansion of one source rule."""
    rule = parts[0]
    name = f"The {rule.effect} rule `{rule.pattern}`"
    if reason := matcher.get_inert_reason(rule):
        return [
            PolicyViolation(rule.location, "permission/inert-rule", rule.pattern, f"{name} can never match: {reason}")
        ]
    winners = [find_shadowing_rule(matcher, part) for part in parts]
    if all(winners) and (winner := winners[0]):
        message = f"{name} never decides: the {winner.effect} rule `{winner.pattern}` matches all its calls first"
        related = (winner.location.with_label("decides instead"),) if winner.location.path else ()
        return [PolicyViolation(rule.location, "permission/shadowed-rule", rule.pattern, message, related=related)]
    violations: list[PolicyViolation | None] = []
    for part in parts:
        if part.effect == "allow":
            violations += [check_grant_scope(matcher, part, policy_files), check_network_grant(matcher, part)]
        elif part.effect == "deny":
            violations.append(check_deny_bypass(matcher, part))
    return list({violation.rule: violation for violation in reversed(violations) if violation}.values())
