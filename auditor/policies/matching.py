"""The client-independent permission rule, and the interface that each client's matcher implements."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import NamedTuple, Self

from msgspec import Struct

from auditor.model.grants import Capability, Effect
from auditor.model.location import Location
from auditor.policies.globs import ANYTHING, Glob, GlobIndex

EVERY_TARGET = Glob(ANYTHING)
NO_LOCATION = Location("")


class PermissionRule(Struct, frozen=True, eq=False):
    """`pattern` is the rule in its client's syntax. A source rule that names several tools yields one per tool."""

    pattern: str
    effect: Effect
    tool: str
    capability: Capability
    scope: Glob = EVERY_TARGET
    # Why the rule can never match; empty if it can.
    inert_reason: str = ""
    location: Location = NO_LOCATION
    # The zero-based index in the file's rule list.
    index: int = 0
    # Whether the rule explicitly permits shell redirections.
    allows_redirection: bool = False

    @property
    def is_blanket(self) -> bool:
        return self.scope is EVERY_TARGET and not self.inert_reason


class Decision(NamedTuple):
    """`rule` is None if a mode or a default decided; `reason` then names it."""

    allowed: bool
    rule: PermissionRule | None = None
    reason: str = ""


def create_decision(rule: PermissionRule) -> Decision:
    return Decision(rule.effect == "allow", rule)


class EscalationCandidate(Struct, frozen=True):
    """A target that, if allowed, shows a grant to be effectively unrestricted. `effect` is a verb phrase."""

    target: str
    effect: str
    # Whether the escalation needs a special option of the program, or the grant names a host.
    is_side_door: bool = False


class Matcher(ABC):
    """Evaluates a policy as one client does."""

    client: str
    # Whether rule order decides. If not, a rule is never shadowed by another with the same effect.
    is_order_sensitive = False
    # The tool that reads files, if rules can restrict it.
    read_tool = ""
    # Tools whose calls have no target, so that no rule can narrow them.
    targetless_tools: tuple[str, ...] = ()
    # For each tool, other tools that have the same effect on a target and rules of their own.
    equivalent_tools: dict[str, tuple[str, ...]] = {}
    # One (tool, target) for each tool that a mode or a default can allow without a rule.
    default_calls: tuple[tuple[str, str], ...] = ()
    mode = ""
    # In descending precedence.
    rules: list[PermissionRule]

    @abstractmethod
    def decide(self, tool: str, target: str) -> Decision:
        """Return whether the call runs without approval."""

    def get_inert_reason(self, rule: PermissionRule) -> str:
        """Return why no call of the client can match `rule`, or an empty string."""
        return rule.inert_reason

    def get_escalation_candidates(self, rule: PermissionRule) -> list[EscalationCandidate] | None:
        """Return client-specific candidates for `rule`, or None to use those of its capability."""
        return None

    def include_all_callers(self) -> Self:
        """Return a matcher that also applies the grants that hold only for some callers, such as a subagent."""
        return self


class RuleIndex:
    """Finds the matching rule of highest precedence. `rules` are in descending precedence."""

    def __init__(self, rules: Iterable[PermissionRule]) -> None:
        self._by_tool: dict[str, GlobIndex[tuple[int, PermissionRule]]] = {}
        for rank, rule in enumerate(rules):
            if not rule.inert_reason:
                self._by_tool.setdefault(rule.tool, GlobIndex()).add(rule.scope, (rank, rule))

    def find_match(self, tool: str, target: str) -> PermissionRule | None:
        return self.find_first_match(((tool, target),))

    def find_first_match(self, calls: Iterable[tuple[str, str]]) -> PermissionRule | None:
        """Return the rule of highest precedence that matches any (tool, target) in `calls`."""
        best_rank, best_rule = 0, None
        for tool, target in calls:
            index = self._by_tool.get(tool)
            for group in index.find_candidates(target) if index else ():
                for rank, rule in group:
                    if best_rule and rank > best_rank:
                        break
                    if rule.scope is EVERY_TARGET or rule.scope.matches(target):
                        best_rank, best_rule = rank, rule
                        break
        return best_rule


def sort_by_strictness(rules: Iterable[PermissionRule]) -> list[PermissionRule]:
    return sorted(rules, key=lambda rule: ("deny", "ask", "allow").index(rule.effect))
