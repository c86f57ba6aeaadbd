"""The Gemini CLI's precedence: the highest priority wins, whatever its decision."""

import posixpath
import re
from collections.abc import Iterable
from typing import Self

from auditor.analyzers.permissions.catalog import load_client_catalog
from auditor.analyzers.permissions.commands import get_strictest, is_denied
from auditor.analyzers.permissions.gemini.command_safety import is_dangerous, is_known_safe, split_tokens
from auditor.analyzers.permissions.gemini.patterns import CAPABILITIES, SHELL, TOOL_ALIASES, TOOL_NAMES, RankedRule
from auditor.errors import LimitError
from auditor.parsers.shell_syntax import MAX_NESTING, parse_script
from auditor.policies.matching import Decision, EscalationCandidate, Matcher, PermissionRule, RuleIndex, create_decision

_SHELL_WRAPPER = re.compile(r"(?i)(?:\S+/)?(?:sh|bash|zsh)\s+-c\s+")
_NEEDS_APPROVAL = Decision(False, None, "no rule matches, so the call needs approval")
_DENIED_BY_PLAN = create_decision(PermissionRule("all else, by plan mode", "deny", "*", "other"))
_REDIRECTED = Decision(False, None, "the command has a redirection, so it needs approval")


def _strip_shell_wrapper(command: str) -> str:
    if not (wrapper := _SHELL_WRAPPER.match(command)):
        return command
    script = command[wrapper.end() :]
    if len(script) < 2 or script[0] != script[-1] or script[0] not in "'\"":
        return script
    return script[1:-1] if script[0] == "'" else re.sub(r'\\([$"\\])', r"\1", script[1:-1])


class GeminiMatcher(Matcher):
    """Decides the calls of the main agent in an interactive session."""

    client = "gemini-cli"
    read_tool = "read_file"
    targetless_tools = ("google_web_search",)
    default_calls = (("write_file", "notes.md"), ("read_file", "notes.md"))

    def __init__(
        self, rules: Iterable[RankedRule], mode: str = "", all_caller_rules: Iterable[RankedRule] | None = None
    ) -> None:
        self.rules, self.mode = [rule for _, rule in sorted(rules, key=lambda entry: -entry[0])], mode
        self._index, self._all_caller_rules = RuleIndex(self.rules), all_caller_rules
        self._lists = load_client_catalog(self.client).lists

    def include_all_callers(self) -> Self:
        return self if self._all_caller_rules is None else type(self)(self._all_caller_rules, self.mode)

    def get_escalation_candidates(self, rule: PermissionRule) -> list[EscalationCandidate] | None:
        # The file tools refuse paths outside the workspace, whatever the policy decides.
        is_any_write = rule.capability == "write" and rule.is_blanket
        return [EscalationCandidate("any-file", "write any file in the workspace")] if is_any_write else None

    def decide(self, tool: str, target: str) -> Decision:
        if tool == SHELL:
            return self._decide_script(target, {})
        tool = TOOL_ALIASES.get(tool, tool)
        names = [] if tool in CAPABILITIES else [(TOOL_NAMES, tool)]
        rule = self._index.find_first_match([(tool, target), *names])
        decision = create_decision(rule) if rule else self._decide_by_default(tool)
        if decision.allowed and CAPABILITIES.get(tool) == "write" and self._is_build_file(target):
            return Decision(False, None, "a change to a build file always needs approval")
        return decision

    def _decide_by_default(self, tool: str) -> Decision:
        if tool in self._lists["default-tools"]:
            return Decision(True, None, "no rule matches, and this tool is allowed by default")
        if self.mode == "auto_edit" and tool in ("write_file", "replace", "web_fetch"):
            return Decision(True, None, "auto_edit mode allows edits and web_fetch")
        return (
            _DENIED_BY_PLAN if self.mode == "plan" and tool not in ("web_fetch", "activate_skill") else _NEEDS_APPROVAL
        )

    def _is_build_file(self, path: str) -> bool:
        name = posixpath.basename(posixpath.normpath(path.strip().replace("\\", "/")))
        return (
            name in self._lists["build-files"]
            or name.startswith(("Dockerfile.", "Containerfile."))
            or posixpath.splitext(name)[1].lower() in self._lists["build-file-extensions"]
        )

    def _decide_script(self, source: str, decided: dict[str, Decision], depth: int = 0) -> Decision:
        """The whole of `source` must be allowed, and then each of its parts. `decided` memoizes the parts."""
        if depth > MAX_NESTING:
            raise LimitError(f"a command has more than {MAX_NESTING} levels of nesting")
        rule = self._index.find_match(SHELL, source)
        decision = create_decision(rule) if rule else self._decide_by_default(SHELL)
        if is_denied(decision):
            return decision
        if depth == 0 and (rule is None or rule.is_blanket):
            decision = _apply_heuristics(source, decision)
        script = parse_script(source)
        if script.has_error or not script.commands:
            return Decision(False, None, "the command cannot be parsed, so it needs approval")
        allows_redirection = self.mode == "auto_edit" or (rule is not None and rule.allows_redirection)
        decisions = [decision, *([_REDIRECTED] if script.has_redirection and not allows_redirection else [])]
        for command in script.commands:
            for text in dict.fromkeys((_strip_shell_wrapper(command.text), command.text)):
                if text != source:
                    if text not in decided:
                        decided[text] = self._decide_script(text, decided, depth + 1)
                    decisions.append(decided[text])
        return get_strictest(decisions)


def _apply_heuristics(source: str, decision: Decision) -> Decision:
    tokens = split_tokens(source)
    if is_dangerous(tokens):
        return Decision(False, None, "the client classifies this command as dangerous, so it needs approval")
    if not decision.allowed and is_known_safe(tokens):
        return Decision(True, None, "the client classifies this command as safe")
    return decision
