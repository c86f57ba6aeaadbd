"""Claude Code's precedence: deny, then ask, then allow, regardless of order and specificity."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence

from auditor.analyzers.permissions.catalog import load_client_catalog
from auditor.analyzers.permissions.claude.patterns import CAPABILITIES, PATH_TOOLS, TOOL_NAMES
from auditor.analyzers.permissions.commands import get_operands, get_strictest
from auditor.hosts.address import parse_url
from auditor.parsers.shell_syntax import Redirection, SimpleCommand, parse_script
from auditor.policies.matching import Decision, Matcher, PermissionRule, RuleIndex, create_decision, sort_by_strictness

_WRAPPER = (
    r"timeout(?: -[ks] \S+| -\S+)* [\d.]+[smhd]?|nice(?: -n -?\d+| -\d+)?|stdbuf(?: -\S+)+|time(?: -p)?"
    r"|nohup|command|builtin|noglob|xargs"
)
_WRAPPERS = re.compile(rf"(?:(?:{_WRAPPER})(?: --)? (?!-))*")
_CRITICAL_PATH = re.compile(r"/[^/]*|~|\$HOME|\./\.|\.\.(?:/\.\.)*")
_MAX_ANALYZED_LENGTH = 10_000
_NEEDS_APPROVAL = Decision(False, None, "no rule matches, so the call needs approval")
_PROTECTED = Decision(False, None, "the path is protected, so no allow rule applies and the write needs approval")
_BYPASSED = Decision(True, None, "bypassPermissions mode allows all that no rule denies")


def _normalize_path(path: str) -> str:
    if re.match(r"[A-Za-z]:[/\\]", path):
        path = f"/{path[0].lower()}{path[2:]}".replace("\\", "/")
    normalized = posixpath.normpath(re.sub("/+", "/", path))
    return normalized if f"{normalized}/".startswith(("/", "~/", "../")) else f"./{normalized}"


def _get_path_forms(path: str) -> list[str]:
    """Return `path`, and for `//` rules an absolute form in which the unknown project or home directory is `\\0`."""
    return [path] if path.startswith("/") else [path, f"/\0/{path.partition('/')[2]}"]


class ClaudeMatcher(Matcher):
    client = "claude-code"
    read_tool = "Read"
    targetless_tools = ("WebSearch",)
    default_calls = (("Bash", "id"), ("Edit", "package.json"))

    def __init__(
        self,
        rules: Iterable[PermissionRule],
        mode: str = "",
        directories: Iterable[str] = (),
        *,
        allows_sandboxed_commands: bool = False,
    ) -> None:
        """`directories` are the additional working directories."""
        self.rules, self.mode = sort_by_strictness(rules), mode
        self._allows_sandboxed_commands = allows_sandboxed_commands
        self._directories = ("./", *(f"{_normalize_path(path).rstrip('/')}/" for path in directories))
        self._lists = load_client_catalog(self.client).lists
        grants = [rule for rule in self.rules if rule.effect == "allow"]
        restrictions = [rule for rule in self.rules if rule.effect != "allow"]
        self._grants, self._restrictions = RuleIndex(grants), RuleIndex(restrictions)
        self._path_restrictions = RuleIndex(rule for rule in restrictions if not rule.is_blanket)
        self._blanket_grants = RuleIndex(rule for rule in grants if rule.is_blanket)
        self._exact_grants = RuleIndex(rule for rule in grants if rule.is_blanket or not rule.scope.wildcards)

    def decide(self, tool: str, target: str) -> Decision:
        capability = CAPABILITIES.get(tool)
        if capability == "shell":
            return self._decide_script(tool, target.lower() if tool == "PowerShell" else target)
        if capability in PATH_TOOLS:
            return self._decide_path(tool, _normalize_path(target))
        if tool == "WebFetch" and (address := parse_url(target)):
            target = f"https://{address.host.removesuffix('.')}/"
        calls = [(tool, target), (TOOL_NAMES, target if tool == TOOL_NAMES else tool)]
        if rule := self._restrictions.find_first_match(calls) or self._grants.find_first_match(calls):
            return create_decision(rule)
        if tool == "Agent":
            return Decision(True, None, "no rule matches, and subagents start without approval")
        return self._decide_by_mode()

    def _decide_by_mode(self) -> Decision:
        return _BYPASSED if self.mode == "bypassPermissions" else _NEEDS_APPROVAL

    def _decide_path(self, tool: str, path: str) -> Decision:
        path_tool = PATH_TOOLS[CAPABILITIES[tool]]
        calls = [(name, form) for name in (tool, path_tool) for form in _get_path_forms(path)]
        read_rule = self._find_path_restriction("Read", path) if tool in ("Edit", "Write") else None
        if read_rule and read_rule.effect == "deny":
            return create_decision(read_rule)
        if rule := self._restrictions.find_first_match(calls):
            return create_decision(rule)
        if path_tool == "Edit" and self._is_protected(path):
            return _BYPASSED if self.mode == "bypassPermissions" else _PROTECTED
        # The tool's own grant is preferred, so that `Write` is reported even if `Edit` precedes it.
        if rule := self._grants.find_match(tool, path) or self._grants.find_first_match(calls):
            return create_decision(rule)
        if self._is_in_working_directory(path):
            if path_tool == "Read":
                return Decision(True, None, "no rule matches, and reads in the project are allowed by default")
            if self.mode == "acceptEdits":
                return Decision(True, None, "acceptEdits mode allows edits in the project")
        return self._decide_by_mode()

    def _find_path_restriction(self, tool: str, path: str) -> PermissionRule | None:
        return self._path_restrictions.find_first_match((tool, form) for form in _get_path_forms(path))

    def _is_in_working_directory(self, path: str) -> bool:
        return f"{path}/".startswith(self._directories) and "$" not in path

    def _is_protected(self, path: str) -> bool:
        if posixpath.basename(path) in self._lists["protected-files"]:
            return True
        path = re.sub(r"/\.claude/(?:worktrees/|agent-memory/(?=.*\.md$))", "/", path, count=1)
        return any(f"/{directory}/" in f"{path}/" for directory in self._lists["protected-directories"])

    def _decide_script(self, tool: str, source: str) -> Decision:
        script = parse_script(source)
        decisions = [decision for command in script.commands for decision in self._decide_command(tool, command)]
        decisions += (self._decide_redirection(tool, redirection) for redirection in script.redirections)
        if script.has_error or script.has_substitution or not script.commands or len(source) > _MAX_ANALYZED_LENGTH:
            rule = self._restrictions.find_match(tool, source)
            reason = "the command has a substitution or cannot be analyzed, so it needs approval"
            decisions.append(
                create_decision(rule) if rule else self._decide_by_tool(tool, Decision(False, None, reason))
            )
        return get_strictest(decisions)

    def _decide_by_tool(self, tool: str, default: Decision) -> Decision:
        """Return `default`, unless a blanket grant or the mode approves every command."""
        if rule := self._blanket_grants.find_match(tool, ""):
            return create_decision(rule)
        if self._allows_sandboxed_commands and tool == "Bash":
            return Decision(True, None, "autoAllowBashIfSandboxed allows commands that run in the sandbox")
        return _BYPASSED if self.mode == "bypassPermissions" else default

    def _decide_redirection(self, tool: str, redirection: Redirection) -> Decision:
        if redirection.path == "/dev/null":
            return Decision(True, None, "/dev/null is not checked")
        decision = self._decide_path("Edit" if redirection.is_output else "Read", _normalize_path(redirection.path))
        if decision is _PROTECTED or (decision.rule and not decision.allowed):
            return decision
        is_expanded = re.search(r"^~|[*?\[$]" if redirection.is_output else r"[*?\[$]", redirection.path)
        if decision.allowed and not is_expanded:
            return decision
        return self._decide_by_tool(tool, Decision(False, None, f"the access to {redirection.path} needs approval"))

    def _decide_command(self, tool: str, command: SimpleCommand) -> Iterator[Decision]:
        """Yield the decision on the command's text, then those on its file arguments."""
        text = " ".join(command.words)
        wrappers = match[0] if (match := _WRAPPERS.match(text)) else ""
        full_text, unwrapped = " ".join((*command.assignments, text)), text[len(wrappers) :]
        program, *arguments = command.values[wrappers.count(" ") :] or ("",)
        forms = (full_text, text, unwrapped, " ".join((program, *arguments)), command.statement)
        if rule := self._restrictions.find_first_match((tool, form) for form in dict.fromkeys(forms)):
            yield create_decision(rule)
            return
        is_safe = all(word.partition("=")[0] in self._lists["safe-variables"] for word in command.assignments)
        is_exec_wrapper = program in self._lists["exec-wrappers"] or (
            program == "find" and not self._lists["find-actions"].isdisjoint(arguments)
        )
        grants = self._exact_grants if is_exec_wrapper else self._grants
        rule = grants.find_match(tool, unwrapped) if is_safe else None
        # A rule that includes the assignments or wrappers applies only if it also names the wrapped program.
        if not rule and (full_rule := grants.find_first_match([(tool, full_text), (tool, command.statement)])):
            rule = full_rule if len(full_rule.scope.stem) > len(full_text) - len(unwrapped) else None
        if rule:
            yield create_decision(rule)
        else:
            default = self._decide_by_program(program, arguments) if is_safe and not is_exec_wrapper else None
            yield self._decide_by_tool(tool, default or _NEEDS_APPROVAL)
        yield from self._decide_file_arguments(tool, program, get_operands(arguments))

    def _decide_by_program(self, program: str, arguments: Sequence[str]) -> Decision | None:
        paths = [] if program == "echo" else list(map(_normalize_path, get_operands(arguments)))
        if not all(map(self._is_in_working_directory, paths)):
            return None
        is_git_query = (
            program == "git"
            and not self._lists["read-only-git-commands"].isdisjoint(arguments[:1])
            and not any(argument.startswith("--output") for argument in arguments)
        )
        if is_git_query or program in self._lists["read-only-commands"]:
            return Decision(True, None, "no rule matches, and the command is read-only")
        if self.mode == "acceptEdits" and program in self._lists["accept-edits-commands"]:
            return get_strictest(self._decide_path("Edit", path) for path in paths) if paths else None
        return None

    def _decide_file_arguments(self, tool: str, program: str, operands: Sequence[str]) -> Iterator[Decision]:
        for operand in operands:
            path = _normalize_path(operand)
            if program == "tee":
                yield self._decide_redirection(tool, Redirection(operand, is_output=True))
            elif program in ("rm", "rmdir") and _CRITICAL_PATH.fullmatch(path):
                yield Decision(False, None, f"{operand} is a critical path, so no rule or mode approves its removal")
            elif program in self._lists["file-readers"] and (rule := self._find_path_restriction("Read", path)):
                yield create_decision(rule)
