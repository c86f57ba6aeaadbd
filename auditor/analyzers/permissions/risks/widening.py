"""Finds calls that a policy allows and the pinned policy does not."""

from bisect import bisect_left, bisect_right
from collections.abc import Container, Iterable, Iterator

from auditor.analyzers.permissions.risks.denials import create_rule_probes
from auditor.model.grants import PolicyViolation, Witness
from auditor.model.location import Location
from auditor.policies.globs import Glob
from auditor.policies.matching import Matcher, PermissionRule


def check_widening(policy: Matcher, pinned: Matcher, path: str) -> Iterator[PolicyViolation]:
    """Yield a violation for each rule or default in `path` that allows a call that `pinned` does not."""
    if (policy.mode, _get_signatures(policy.rules)) == (pinned.mode, _get_signatures(pinned.rules)):
        return
    reported: set[PermissionRule | None] = set()
    for tool, target in _generate_calls(policy, pinned, reported):
        decision = policy.decide(tool, target)
        if not decision.allowed or (approved := pinned.decide(tool, target)).allowed:
            continue
        if rule := decision.rule:
            location, subject = rule.location, rule.pattern
            message = f"`{rule.pattern}` allows more than the pinned policy"
        elif approved.rule:
            location, subject = Location(path), approved.rule.pattern
            message = f"The pinned policy's rule `{subject}` does not hold here: {decision.reason}"
        else:
            location, subject = Location(path), "mode"
            message = f"The policy allows more than the pinned one: {decision.reason}"
        if location.path == path and (cause := rule or approved.rule) not in reported:
            reported.add(cause)
            yield PolicyViolation(location, "permission/beyond-pinned-policy", subject, message, Witness(tool, target))


def _get_signatures(rules: Iterable[PermissionRule]) -> list[tuple[str, str]]:
    return [(rule.pattern, rule.effect) for rule in rules]


def _generate_calls(
    policy: Matcher, pinned: Matcher, reported: Container[PermissionRule | None]
) -> Iterator[tuple[str, str]]:
    """Yield calls to compare. The caller adds to `reported`, whose grants are then skipped."""
    grants = [rule for rule in policy.rules if rule.effect == "allow" and not policy.get_inert_reason(rule)]
    restrictions = [rule for rule in pinned.rules if rule.effect != "allow" and not pinned.get_inert_reason(rule)]
    for rule in (*grants, *restrictions):
        yield from (
            (rule.tool, target)
            for target in ([""] if rule.tool in policy.targetless_tools else create_rule_probes(rule))
        )
    yield from policy.default_calls
    # An approved grant widens if an overlapping restriction was removed or lost precedence.
    kept = set(_get_signatures(_get_leading_restrictions(policy)))
    removed = [
        restriction
        for restriction in restrictions
        if restriction.scope.wildcards and (restriction.pattern, restriction.effect) not in kept
    ]
    removed.sort(key=_get_sort_key)
    starts = list(map(_get_sort_key, removed))
    for grant in grants:
        for index in _find_overlapping_indexes(starts, _get_sort_key(grant)) if grant.scope.wildcards else ():
            if grant in reported:
                break
            yield from ((grant.tool, target) for target in _generate_common_targets(grant.scope, removed[index].scope))


def _get_sort_key(rule: PermissionRule) -> str:
    return f"{rule.tool}({rule.scope.stem}"


def _find_overlapping_indexes(starts: list[str], start: str) -> Iterator[int]:
    """Yield the indexes in the sorted `starts` of the prefixes and extensions of `start`."""
    for length in range(len(start) if starts else 0):
        yield from range(bisect_left(starts, start[:length]), bisect_right(starts, start[:length]))
    yield from range(bisect_left(starts, start), bisect_right(starts, start, key=lambda other: other[: len(start)]))


def _generate_common_targets(left: Glob, right: Glob) -> Iterator[str]:
    head, tail = max(left.stem, right.stem, key=len), max(left.literals[-1], right.literals[-1], key=len)
    for first, second in ((left, right), (right, left)):
        yield f"{head}{'x'.join(['', *first.literals[1:-1], *second.literals[1:-1], ''])}{tail}"
        yield first.fill(second.create_example().removeprefix(first.stem).removesuffix(first.literals[-1]))


def _get_leading_restrictions(matcher: Matcher) -> Iterator[PermissionRule]:
    """Yield the deny and ask rules that take precedence over every allow rule of their tool."""
    granted_tools: set[str] = set()
    for rule in matcher.rules:
        if rule.effect == "allow":
            granted_tools.add(rule.tool)
        elif rule.tool not in granted_tools:
            yield rule
