"""Reproduces the decisions of a generated harness, including its defects."""

import json
from collections.abc import Sequence
from typing import NoReturn

from auditor.errors import LimitError
from auditor.model.location import Location
from auditor.parsers.content import Content
from auditor.policies.escalation import is_unrestricted_grant
from auditor.policies.harnage.decision_cache import DecisionCache
from auditor.policies.harnage.patterns import (
    CHAINING,
    TARGETLESS_TOOLS,
    describe_claude_syntax,
    is_throwing_pattern,
    parse_rule,
)
from auditor.policies.matching import (
    NO_LOCATION,
    Decision,
    EscalationCandidate,
    Matcher,
    PermissionRule,
    RuleIndex,
    create_decision,
)

BYPASS_MODES = ("auto", "bypass")
DEFAULT_READS = ("file_read", "glob", "grep")

_READ_BY_DEFAULT = Decision(True, None, "no rule matches, and reads are allowed by default")
_DENIED_BY_DEFAULT = Decision(False, None, "no rule matches, and only reads are allowed by default")


def parse_policy(content: Content) -> object:
    """Return the result of `JSON.parse` on the file's bytes decoded as UTF-8, or None if the harness drops the file."""
    raw_bytes = content.data if content.encoding == "utf-8" else content.decode().encode(content.encoding, "replace")
    try:
        return json.loads(raw_bytes.decode(errors="replace"), parse_constant=_reject_constant, parse_int=float)
    except ValueError:
        return None
    except RecursionError:
        raise LimitError("its values are nested too deeply") from None


def _reject_constant(constant: str) -> NoReturn:
    raise ValueError(constant)


def _replace_lone_surrogates(text: str) -> str:
    """A JSON escape can produce a lone surrogate, which no report can encode."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def is_truthy(value: object) -> bool:
    """Return the truth value of `value` in JavaScript."""
    return isinstance(value, list | dict) or bool(value)


class HarnageMatcher(Matcher):
    client = "harnage"
    is_order_sensitive = True
    read_tool = "file_read"
    targetless_tools = TARGETLESS_TOOLS
    default_calls = (("bash", "id"),)
    equivalent_tools = {"file_read": ("grep",), "file_write": ("file_edit",), "file_edit": ("file_write",)}

    def __init__(self, policy: object, locations: Sequence[Location] = ()) -> None:
        """`policy` is the parsed file, of any type. `locations` has one item for each entry of its `rules`."""
        fields = policy if isinstance(policy, dict) else {}
        self.mode = _replace_lone_surrogates(fields["mode"]) if isinstance(fields.get("mode"), str) else "default"
        self._bypass_decision = Decision(True, None, f"{self.mode} mode allows everything")
        self.rules = []
        # The first rule that throws, by tool. The key "" is for a rule that throws for every tool.
        self._throwing_rules: dict[str, PermissionRule] = {}
        entries = fields.get("rules")
        if not isinstance(entries, list):
            entries = [] if entries in (None, "") else [None]
        for index, entry in enumerate(entries):
            self._add_rule(entry, index, locations[index] if index < len(locations) else NO_LOCATION)
        self._index = RuleIndex(self.rules)
        self._blanket_index = RuleIndex(rule for rule in self.rules if rule.is_blanket)
        # `decision_cache[tool](target)` equals `decide(tool, target)`, and is faster for many targets.
        self.decision_cache = DecisionCache(self)

    def _add_rule(self, entry: object, index: int, location: Location) -> None:
        if not isinstance(entry, dict) or not isinstance(entry.get("pattern"), str):
            self._throwing_rules.setdefault("", PermissionRule("", "deny", "", "other", location=location, index=index))
            return
        pattern = _replace_lone_surrogates(entry["pattern"])
        rule = parse_rule(pattern, "allow" if is_truthy(entry.get("allow")) else "deny", location, index)
        self.rules.append(rule)
        if is_throwing_pattern(pattern):
            self._throwing_rules.setdefault(rule.tool, rule)

    def decide(self, tool: str, target: str) -> Decision:
        if self.mode in BYPASS_MODES:
            return self._bypass_decision
        if not target.isascii():
            # JavaScript's `.` matches neither of these separators, like a carriage return.
            target = target.replace("\u2028", "\r").replace("\u2029", "\r")
        is_chained = tool == "bash" and CHAINING.search(target) is not None
        rule = (self._blanket_index if is_chained else self._index).find_match(tool, target)
        if self._throwing_rules:
            reached_rules = filter(
                None, (self._throwing_rules.get(""), None if is_chained else self._throwing_rules.get(tool))
            )
            first = min(reached_rules, key=lambda throwing_rule: throwing_rule.index, default=None)
            if first and (rule is None or first.index < rule.index):
                return Decision(False, None, f"the check throws at rule {first.index + 1}")
        if rule:
            return create_decision(rule)
        return _READ_BY_DEFAULT if tool in DEFAULT_READS else _DENIED_BY_DEFAULT

    def get_inert_reason(self, rule: PermissionRule) -> str:
        if rule.tool in self.targetless_tools and not rule.scope.matches(""):
            return f"{rule.tool} has no target for the glob to match"
        return rule.inert_reason or describe_claude_syntax(rule)

    def get_escalation_candidates(self, rule: PermissionRule) -> list[EscalationCandidate] | None:
        if rule.tool == "docker":
            # The target is the subcommand alone.
            return [
                EscalationCandidate(command, "start a container that mounts any directory")
                for command in ("run", "create", "compose")
            ]
        if rule.tool == "test_runner" and not rule.is_blanket:
            # The target is passed to a shell, and the chaining guard applies only to `bash`.
            return [EscalationCandidate(rule.scope.fill("; id"), "run any command")] if rule.scope.is_open else []
        return None


def is_blanket_equivalent(pattern: str) -> bool:
    """Return whether `pattern` allows any command, file or host, as `bash(python *)` does."""
    matcher = HarnageMatcher({"rules": [{"pattern": pattern, "allow": True}]})
    return is_unrestricted_grant(matcher, matcher.rules[0])
