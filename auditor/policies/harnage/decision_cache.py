"""Caches decisions by equivalence class of target, because a trail can contain a million distinct targets."""

import re
from collections.abc import Callable

from auditor.policies.globs import Glob
from auditor.policies.harnage.patterns import CHAINING
from auditor.policies.matching import Decision, Matcher

type DecisionFunction = Callable[[str], Decision]

# Python's `re` has the lowest call overhead, but it backtracks. Above these limits decisions are not cached.
_MAX_RULES = 200
_MAX_WILDCARDS = 3
_MAX_STEPS = 1 << 20
_MAX_TOOLS = 1000
_CHAINED = -1


class DecisionCache(dict[str, DecisionFunction]):
    """Maps each tool to a function that returns the matcher's decision for a target."""

    def __init__(self, matcher: Matcher) -> None:
        self._matcher = matcher

    def __missing__(self, tool: str) -> DecisionFunction:
        if len(self) >= _MAX_TOOLS:
            return lambda target: self._matcher.decide(tool, target)
        decide = self[tool] = _create_decision_function(self._matcher, tool)
        return decide


def _create_decision_function(matcher: Matcher, tool: str) -> DecisionFunction:
    """Two targets are equivalent if their first matching rule is the same, or if both are chained."""
    scopes = [rule.scope for rule in matcher.rules if rule.tool == tool and not rule.inert_reason]
    wildcard_count = max((len(scope.wildcards) for scope in scopes), default=0)
    if len(scopes) > _MAX_RULES or wildcard_count > _MAX_WILDCARDS:
        return lambda target: matcher.decide(tool, target)
    if not scopes and tool != "bash":
        decision = matcher.decide(tool, "")
        return lambda _: decision
    max_target_length = int(_MAX_STEPS ** (1 / max(wildcard_count, 1)))
    match_rules = re.compile("|".join(f"{_convert_to_regex(scope)}()" for scope in scopes)).fullmatch
    find_chaining = CHAINING.search if tool == "bash" else None
    decisions: dict[int | None, Decision] = {}

    def decide(target: str) -> Decision:
        if find_chaining and find_chaining(target):
            class_id: int | None = _CHAINED
        elif len(target) <= max_target_length and target.isprintable():
            match = match_rules(target)
            class_id = match.lastindex if match else None
        else:
            return matcher.decide(tool, target)
        if class_id not in decisions:
            decisions[class_id] = matcher.decide(tool, target)
        return decisions[class_id]

    return decide


def _convert_to_regex(scope: Glob) -> str:
    wildcards = [*(wildcard.regex for wildcard in scope.wildcards), ""]
    return "".join(re.escape(text) + wildcard for text, wildcard in zip(scope.literals, wildcards, strict=True))
