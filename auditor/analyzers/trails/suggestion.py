"""Derive the minimal harnage policy that allows the calls in a trail."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import takewhile

from msgspec import Struct

from auditor.analyzers.trails.discovery import TrailFiles
from auditor.analyzers.trails.path_traversal import find_evaded_rule
from auditor.analyzers.trails.records import RecordReader, compile_kind_validators
from auditor.analyzers.trails.replay import Approvals
from auditor.analyzers.trails.violations import ViolationCounter
from auditor.model.masking import Span, SpanFinder, merge_spans, replace_spans
from auditor.parsers.content import Content
from auditor.parsers.schemas import load_bundled_schema
from auditor.policies.harnage.matcher import HarnageMatcher, is_blanket_equivalent, parse_policy
from auditor.policies.harnage.patterns import CHAINING, get_capability, parse_rule

# Above this number of distinct targets, one directory or program gets a single prefix rule.
MAX_EXACT_TARGETS = 50
# A pattern cannot contain a literal `*`, `?` or line break, so a wildcard replaces them.
_WILDCARD_RUN = re.compile("[*?\n\r\u2028\u2029]+")
_UNMATCHABLE_COMMAND = re.compile(f"{CHAINING.pattern}|[\r\u2028\u2029]")

# The index of the deny rule that the grants must precede, the tool, and the directory or program.
type _GroupKey = tuple[int, str, str]


class Suggestion(Struct, frozen=True):
    policy: dict[str, object]
    # The grants of the current policy that decided no call.
    unused: list[str]
    notes: list[str]


class _TargetGroup(Struct, gc=False):
    """The common prefix of `lowest` and `highest` is the common prefix of all targets."""

    exact: set[str]
    lowest: str
    highest: str


def suggest_policy(
    trail: TrailFiles, current_policy: Content | None, find_spans: SpanFinder, earlier_policy: Content | None = None
) -> Suggestion:
    """Return a policy for `trail`, with a wildcard in place of each span of `find_spans`.

    The deny rules of `current_policy` are kept in order, because removing one would widen the default read access.
    With `earlier_policy`, the trail ends before the first call that needs a grant which that policy lacks.
    """
    parsed = parse_policy(current_policy) if current_policy else None
    fields = parsed if isinstance(parsed, dict) else {}
    matcher = _create_matcher(parsed)
    earlier_matcher = _create_matcher(parse_policy(earlier_policy)) if earlier_policy else None
    deny_patterns = [
        replace_spans(rule.pattern, find_spans(rule.pattern), _get_wildcard)
        for rule in matcher.rules
        if rule.effect == "deny" and not rule.inert_reason
    ]
    builder = _PolicyBuilder(deny_patterns, find_spans)
    used_rules = set()
    note_counts: Counter[str] = Counter()
    for tool, target, is_approved in _read_calls(trail, note_counts):
        used_rules.add(matcher.decision_cache[tool](target).rule)
        if grant := builder.plan_grant(tool, target, note_counts, is_approved=is_approved):
            if earlier_matcher and not earlier_matcher.decision_cache[tool](target).allowed:
                break
            builder.add_grant(*grant)
    entries = list(dict.fromkeys(builder.build_entries()))
    notes = [f"{note}: {count:,}." for note, count in note_counts.items()]
    notes += [
        f"`{pattern}` amounts to a blanket grant; omit it, and approve such calls interactively."
        for pattern, allow in entries
        if allow and "*" in pattern and is_blanket_equivalent(pattern)
    ]
    if current_policy and parsed is None:
        notes.append(f"{current_policy.file.path} is not strict JSON, so the harness ignores it and no rule was kept.")
    return Suggestion(
        {
            "mode": "plan" if fields.get("mode") == "plan" else "default",
            "rules": [{"pattern": pattern, "allow": allow} for pattern, allow in entries],
        },
        [rule.pattern for rule in matcher.rules if rule.effect == "allow" and rule not in used_rules],
        notes,
    )


def _create_matcher(policy: object) -> HarnageMatcher:
    return HarnageMatcher({"rules": policy.get("rules") if isinstance(policy, dict) else None})


def _read_calls(trail: TrailFiles, note_counts: Counter[str]) -> Iterator[tuple[str, str, bool]]:
    """Yield the tool and target of each executed call, and whether the user approved it."""
    approvals = Approvals()
    for file in trail.files:
        violations = ViolationCounter(file)
        for record, _ in RecordReader(
            violations, load_bundled_schema("audit-record"), compile_kind_validators("audit-record")
        ).read():
            kind, tool, target = record["kind"], record.get("tool"), record.get("target")
            if not (isinstance(tool, str) and isinstance(target, str)):
                continue
            if kind == "permission_allow":
                approvals.add_pending(tool, target)
            elif kind == "tool_reject":
                approvals.consume(tool, target)
            elif kind == "tool_call":
                yield tool, target, bool(approvals.pending) and approvals.consume(tool, target)
        if violation_count := sum(violation.count for violation in violations.get_violations()):
            note_counts["Invalid records, which may hide calls (`scan` lists them)"] += violation_count


class _PolicyBuilder:
    def __init__(self, deny_patterns: list[str], find_spans: SpanFinder) -> None:
        self._deny_patterns, self._find_spans = deny_patterns, find_spans
        entries = [{"pattern": pattern, "allow": False} for pattern in deny_patterns]
        self._deciders = HarnageMatcher({"rules": entries}).decision_cache
        self._groups: dict[_GroupKey, _TargetGroup] = {}

    def plan_grant(
        self, tool: str, target: str, note_counts: Counter[str], *, is_approved: bool
    ) -> tuple[_GroupKey, str] | None:
        """Return the group and the target of the grant that a call needs, or None if it gets no grant."""
        decision = self._deciders[tool](target)
        has_traversal = ".." in target
        if decision.allowed and not (has_traversal and find_evaded_rule(tool, target, decision, self._deciders[tool])):
            return None
        # No scoped rule matches an empty target, or a command that is chained or has a line break.
        needs_blanket = not target or (tool == "bash" and _UNMATCHABLE_COMMAND.search(target) is not None)
        if is_approved and (decision.rule or (needs_blanket and get_capability(tool) in ("shell", "write"))):
            note_counts["Approved calls that still prompt, because they are denied or need a blanket grant"] += 1
            return None
        index = decision.rule.index if decision.rule else len(self._deny_patterns)
        if needs_blanket:
            key, target = (index, tool, ""), ""
        elif has_traversal:
            # Sort before every rule with fewer `..` segments, which the target would be reported as evading.
            key = -target.count(".."), tool, target
            note_counts["Calls whose target contains `..`, granted as written; check where they resolve"] += 1
        else:
            key = index, tool, _get_group_prefix(tool, target)
        return key, target

    def add_grant(self, key: _GroupKey, target: str) -> None:
        group = self._groups.get(key) or self._groups.setdefault(key, _TargetGroup(set(), target, target))
        if target < group.lowest:
            group.lowest = target
        elif target > group.highest:
            group.highest = target
        if len(group.exact) <= MAX_EXACT_TARGETS:
            group.exact.add(target)

    def build_entries(self) -> Iterator[tuple[str, bool]]:
        """Yield each rule's pattern and `allow` value, in policy order."""
        deny_count, blanket_tools = 0, set()
        tools = {tool for _, tool, _ in self._groups}
        valid_tools = {tool for tool in tools if parse_rule(tool).is_blanket and not self._find_spans(tool)}
        for (index, tool, prefix), group in sorted(self._groups.items()):
            yield from ((pattern, False) for pattern in self._deny_patterns[deny_count : max(index, 0)])
            deny_count = max(index, 0)
            if tool not in blanket_tools and tool in valid_tools:
                yield from ((f"{tool}({glob})", True) for glob in _build_globs(tool, group, self._find_spans))
            if not prefix:
                blanket_tools.add(tool)
        yield from ((pattern, False) for pattern in self._deny_patterns[deny_count:])


def _get_group_prefix(tool: str, target: str) -> str:
    """Return the program or directory of `target`, or its first character, because `*` alone is a blanket grant."""
    prefix = target[: (target.find(" ") if tool == "bash" else target.rfind("/")) + 1]
    # For a URL without a path, the prefix is the scheme, which would allow every host.
    return target if prefix.endswith("://") else prefix or target[0]


def _build_globs(tool: str, group: _TargetGroup, find_spans: SpanFinder) -> list[str]:
    if len(group.exact) <= MAX_EXACT_TARGETS:
        return [_build_glob(tool, target, find_spans(target)) or "*" for target in sorted(group.exact)]
    pairs = takewhile(lambda pair: pair[0] == pair[1], zip(group.lowest, group.highest, strict=False))
    prefix = "".join(character for character, _ in pairs)
    spans = [(start, min(end, len(prefix))) for start, end in find_spans(group.lowest) if start < len(prefix)]
    is_one_directory = tool == "bash" or "/" not in group.lowest[len(prefix) :]
    return [_build_glob(tool, prefix, spans, "*" if is_one_directory else "**")]


def _get_wildcard(value: str) -> str:
    return "**" if "/" in value else "*"


def _build_glob(tool: str, target: str, secret_spans: list[Span], suffix: str = "") -> str:
    spans = merge_spans([*secret_spans, *(run.span() for run in _WILDCARD_RUN.finditer(target))])
    glob = replace_spans(target, spans, _get_wildcard) + suffix
    return re.sub(r"\*+", "*", glob) if tool == "bash" else re.sub(r"\*{3,}", "**", glob)
