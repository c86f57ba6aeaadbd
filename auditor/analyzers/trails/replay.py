"""Evaluate each recorded call against the policy again."""

from functools import partial

from auditor.analyzers.trails.path_traversal import find_evaded_rule, normalize_target
from auditor.analyzers.trails.violations import Line, Record, ViolationCounter
from auditor.errors import LimitError
from auditor.parsers.content import Content
from auditor.policies.globs import GlobIndex
from auditor.policies.harnage.matcher import HarnageMatcher, is_blanket_equivalent, parse_policy
from auditor.policies.harnage.patterns import CHAINING, TARGETLESS_TOOLS, parse_rule
from auditor.policies.matching import Decision, PermissionRule, create_decision

MAX_REMEMBERED_APPROVALS = 10_000
MAX_PENDING_APPROVALS = 1000


class Approvals:
    """The approvals that the user gave at a prompt."""

    def __init__(self) -> None:
        # By tool and target. A sub-agent's whole run, or another process's records, can come before the call.
        self.pending: dict[tuple[str, str], int] = {}
        self._is_blanket_by_pattern: dict[str, bool] = {}
        self.remembered: dict[str, GlobIndex[tuple[int, PermissionRule]]] = {}

    def add_pending(self, tool: str, target: str) -> None:
        if len(self.pending) >= MAX_PENDING_APPROVALS:
            del self.pending[next(iter(self.pending))]
        self.pending[tool, target] = self.pending.get((tool, target), 0) + 1

    def add(self, tool: str, target: str, record: Record, violations: ViolationCounter, line: Line) -> None:
        self.add_pending(tool, target)
        pattern = record.get("pattern")
        if record.get("mode") == "always" and pattern:
            if pattern not in self._is_blanket_by_pattern:
                self._remember(pattern, target)
            if self._is_blanket_by_pattern[pattern]:
                message = f"One approval of `{target or tool}` was remembered as `{pattern}`, which is a blanket grant."
                violations.add("trail/widened-approval", pattern, message, line, ("pattern",))

    def consume(self, tool: str, target: str) -> bool:
        """Remove one pending approval of this call, and return whether there was one."""
        count = self.pending.pop((tool, target), 0)
        if count > 1:
            self.pending[tool, target] = count - 1
        return count > 0

    def find_remembered_rule(self, tool: str, target: str) -> PermissionRule | None:
        is_chained = tool == "bash" and CHAINING.search(target)
        matching = (
            entry
            for group in self.remembered[tool].find_candidates(target)
            for entry in group
            if entry[1].is_blanket or (not is_chained and entry[1].scope.matches(target))
        )
        return min(matching, default=(0, None))[1]

    def _remember(self, pattern: str, target: str) -> None:
        if len(self._is_blanket_by_pattern) >= MAX_REMEMBERED_APPROVALS:
            raise LimitError(f"it contains more than {MAX_REMEMBERED_APPROVALS:,} different remembered approvals")
        rule = parse_rule(pattern)
        if not rule.inert_reason:
            self.remembered.setdefault(rule.tool, GlobIndex()).add(rule.scope, (len(self._is_blanket_by_pattern), rule))
        is_wide = (rule.is_blanket and bool(target)) or is_blanket_equivalent(pattern)
        self._is_blanket_by_pattern[pattern] = is_wide and rule.tool not in TARGETLESS_TOOLS


class Replay:
    def __init__(self, policy: Content, approvals: Approvals) -> None:
        parsed = parse_policy(policy)
        self.decision_cache = HarnageMatcher(parsed).decision_cache
        self._approvals, self._path = approvals, policy.file.path
        self._is_dropped = parsed is None

    def check_call(
        self,
        tool: str,
        target: str,
        violations: ViolationCounter,
        line: Line,
        decision: Decision,
        *,
        is_approval_lost: bool,
    ) -> None:
        """Check a call without a pending approval that the policy denies or whose `target` contains `..`."""
        if not decision.allowed and tool in self._approvals.remembered:
            decision = self._decide(tool, target)
        if not decision.allowed:
            rule_id = "trail/approval-rotated-out" if is_approval_lost else "trail/call-against-policy"
            subject = f"bash {target.partition(' ')[0]}" if tool == "bash" else tool
            if not violations.count_duplicate(rule_id, subject):
                # The trail does not record which policy was in force, so a denial can have a benign cause.
                caveat = (
                    "Its approval may have been in an older file, which no longer exists."
                    if is_approval_lost
                    else "The policy may have changed since, or the run may have had its own."
                )
                call = f"{tool} {target}".rstrip()
                message = f"`{call}` ran with no approval, although {self._describe_denial(decision)}. {caveat}"
                violations.add(rule_id, subject, message, line, ("target",), "high" if is_approval_lost else "medium")
        elif ".." in target and (rule := find_evaded_rule(tool, target, decision, partial(self._decide, tool))):
            effect = "outside its grant" if rule.effect == "allow" else "and so bypassed the deny rule"
            message = f"`{target}` is `{normalize_target(tool, target)}`, {effect} `{rule.pattern}`."
            violations.add("trail/path-escape", rule.pattern, message, line, ("target",))

    def _decide(self, tool: str, target: str) -> Decision:
        """Decide by the policy, then by the remembered approvals, which the harness appends to its rules."""
        decision = self.decision_cache[tool](target)
        if decision.rule or decision.allowed or tool not in self._approvals.remembered:
            return decision
        rule = self._approvals.find_remembered_rule(tool, target)
        return create_decision(rule) if rule else decision

    def _describe_denial(self, decision: Decision) -> str:
        if self._is_dropped:
            return f"{self._path} grants nothing, since it is not strict JSON in UTF-8 with no byte-order mark"
        return f"{self._path} denies it ({f'by `{decision.rule.pattern}`' if decision.rule else decision.reason})"
