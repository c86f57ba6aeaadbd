"""Checks for shadowed rules, bypassable deny rules and readable secrets."""

import re
from collections.abc import Iterable, Iterator

from auditor.model.grants import PolicyViolation, Witness
from auditor.model.location import Location
from auditor.policies.matching import Matcher, PermissionRule

_URL = re.compile(r"(\w+://)([^/]+)(.*)")


def create_rule_probes(rule: PermissionRule) -> list[str]:
    chained = ["qz; qz"] if rule.is_blanket and rule.capability == "shell" else []
    return [*rule.scope.create_probes(), *chained]


def find_shadowing_rule(matcher: Matcher, rule: PermissionRule) -> PermissionRule | None:
    """Return another rule that decides every call that `rule` matches."""
    targets = (
        [""] if rule.tool in matcher.targetless_tools else [target for target in create_rule_probes(rule) if target]
    )
    if not targets or not all(map(rule.scope.matches, targets)):
        return None
    # The last probe is the most general, so only the rule that decides it can cover the others.
    winner = matcher.decide(rule.tool, targets[-1]).rule
    if winner is None or winner is rule or (winner.effect == rule.effect and not matcher.is_order_sensitive):
        return None
    return winner if all(matcher.decide(rule.tool, target).rule not in (rule, None) for target in targets) else None


def check_deny_bypass(matcher: Matcher, rule: PermissionRule) -> PolicyViolation | None:
    denied = "/etc/hosts" if rule.is_blanket else rule.scope.create_example()
    if matcher.decide(rule.tool, denied).rule is not rule:
        return None
    calls = (
        []
        if rule.is_blanket
        else [(rule.tool, target, method) for target, method in _generate_equivalent_targets(rule, denied)]
    )
    if rule.capability == "read" or not rule.is_blanket:
        calls += [(tool, denied, "another tool") for tool in matcher.equivalent_tools.get(rule.tool, ())]
    for tool, target, method in calls:
        if matcher.decide(tool, target).allowed:
            message = f"The deny rule `{rule.pattern}` is bypassed by {method}"
            return PolicyViolation(
                rule.location, "permission/bypassable-deny", rule.pattern, message, Witness(tool, target)
            )
    return None


def _generate_equivalent_targets(rule: PermissionRule, denied: str) -> Iterator[tuple[str, str]]:
    """Yield (target, description) for targets that have the same effect as `denied`."""
    if rule.capability == "shell":
        program, _, arguments = denied.partition(" ")
        yield f"{denied}; true", "chaining"
        commands = [f"env {denied}", *([f"git -C . {arguments}"] if program == "git" else [])]
        commands += [f"{program}  {arguments}"] if arguments else []
        yield from ((command, "another form of the command") for command in commands)
    elif rule.capability in ("read", "write"):
        directory, slash, name = denied.rpartition("/")
        paths = [f"{directory}{slash}./{name}", denied.replace("/", "//", 1), f"./{denied}"]
        yield from ((path, "another form of the path") for path in paths[: 2 if denied[:1] in "/~" else 3])
    elif rule.capability == "network" and (url := _URL.fullmatch(denied)):
        urls = (f"{url[1]}{url[2].upper()}{url[3]}", f"{url[1]}x@{url[2]}{url[3]}", f"{url[1]}{url[2]}/.{url[3]}")
        yield from ((variant, "another form of the URL") for variant in urls)


def check_readable_secrets(matcher: Matcher, location: Location, paths: Iterable[str]) -> Iterator[PolicyViolation]:
    decisions = {path: matcher.decide(matcher.read_tool, path) for path in paths}
    # A grant of the exact path is intentional.
    readable = [path for path, (allowed, rule, _) in decisions.items() if allowed and (not rule or rule.scope.is_open)]
    if readable:
        grant = decisions[readable[0]].rule
        cause = f"`{grant.pattern}`" if grant else "default"
        message = f"Reads are allowed by {cause}, and no rule denies {', '.join(readable)}"
        witness = Witness(matcher.read_tool, readable[0])
        yield PolicyViolation(location, "permission/readable-secrets", "default reads", message, witness)
