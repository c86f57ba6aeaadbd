"""The Codex CLI's precedence: the most restrictive match wins. An allowed command runs outside the sandbox."""

import posixpath
import re
import shlex
import unicodedata
from collections.abc import Iterable, Mapping, Sequence

from auditor.analyzers.permissions.commands import get_strictest
from auditor.parsers.shell_syntax import parse_script
from auditor.policies.matching import Decision, Matcher, PermissionRule, RuleIndex, create_decision, sort_by_strictness

SHELL = "shell"


def join_arguments(arguments: Iterable[str], *, is_caseless: bool = False) -> str:
    """Return the form in which rules and commands are compared. Quoting preserves the argument boundaries."""
    text = " ".join(shlex.quote(word) if re.search(r"^$|[\s'\"]", word) else word for word in arguments)
    return unicodedata.normalize("NFD", text.casefold()) if is_caseless else text


class CodexMatcher(Matcher):
    client = "codex"

    def __init__(
        self,
        rules: Sequence[PermissionRule] = (),
        caseless_rules: Sequence[PermissionRule] = (),
        executables: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        """`executables` maps a program name to the only absolute paths to which its rules apply."""
        self.rules = sort_by_strictness([*rules, *caseless_rules])
        self._index, self._caseless_index = (RuleIndex(sort_by_strictness(group)) for group in (rules, caseless_rules))
        self._executables = executables or {}

    def decide(self, tool: str, target: str) -> Decision:
        if tool != SHELL:
            return Decision(False, None, f"rules apply only to the tool `{SHELL}`")
        # The client runs `target` with the user's shell, and splits only a script of literal words.
        script = parse_script(target)
        commands = [command.values for command in script.commands] if script.is_plain else []
        return get_strictest(map(self.decide_arguments, commands or [("/bin/bash", "-lc", target)]))

    def get_inert_reason(self, rule: PermissionRule) -> str:
        arguments = shlex.split(rule.scope.literals[0].replace("\\", "/"))
        if "*" in arguments:
            return "a prefix has no wildcards, so `*` is plain text"
        return "each argument must be a list item of its own" if " " in arguments[0] and "/" not in arguments[0] else ""

    def decide_arguments(self, arguments: Sequence[str]) -> Decision:
        program = arguments[0]
        rule, name = self._find_rule(arguments), posixpath.basename(program)
        if rule is None and program.startswith("/") and program in self._executables.get(name, [program]):
            rule = self._find_rule([name, *arguments[1:]])
        return create_decision(rule) if rule else Decision(False, None, "no rule matches, so it stays in the sandbox")

    def _find_rule(self, arguments: Sequence[str]) -> PermissionRule | None:
        rules = (
            self._index.find_match(SHELL, join_arguments(arguments)),
            self._caseless_index.find_match(SHELL, join_arguments(arguments, is_caseless=True)),
        )
        return next(iter(sort_by_strictness(filter(None, rules))), None)
