"""opencode's precedence: the last match wins, and a call without a match is allowed."""

import posixpath
import re
from collections.abc import Iterator

from auditor.analyzers.permissions.catalog import load_client_catalog
from auditor.analyzers.permissions.commands import get_operands, get_strictest, is_outside_project
from auditor.model.grants import Capability, Effect
from auditor.model.location import Location
from auditor.parsers.shell_syntax import parse_script
from auditor.policies.escalation import UNTRUSTED_HOST
from auditor.policies.globs import ANYTHING, ARGUMENTS, CHARACTER, Glob, split_glob
from auditor.policies.matching import EVERY_TARGET, Decision, Matcher, PermissionRule, RuleIndex, create_decision

EXTERNAL_DIRECTORY = "external_directory"
EDIT_TOOLS = ("write", "patch")
# The pseudo-tool of rules whose scope is a set of tool names.
_TOOL_NAMES = "mcp"
_CAPABILITIES: dict[str, Capability] = {
    "bash": "shell",
    "edit": "write",
    "webfetch": "network",
    "websearch": "network",
    "read": "read",
    "glob": "read",
    "grep": "read",
    "task": "other",
    "skill": "other",
    "list": "other",
    "lsp": "other",
    EXTERNAL_DIRECTORY: "other",
}
_ALLOWED_BY_DEFAULT = Decision(True, None, "no rule matches, and opencode allows by default")


def _parse_glob(text: str) -> Glob:
    text, wildcards = _normalize_target(text), {"*": ANYTHING, "?": CHARACTER}
    if text and not text.strip("*"):
        return EVERY_TARGET
    return (
        Glob(*split_glob(text[:-2], wildcards), ARGUMENTS)
        if text.endswith(" *")
        else Glob(*split_glob(text, wildcards))
    )


def _normalize_target(text: str) -> str:
    return re.sub(r"^\$(?:HOME|\{HOME\})", "~", text).replace("\\", "/")


def parse_rule(tool: str, glob: str, effect: Effect, location: Location) -> Iterator[PermissionRule]:
    pattern, scope, names = tool if glob == "*" else f"{tool}({glob})", _parse_glob(glob), _parse_glob(tool)
    reason = _find_inert_reason(tool, glob)
    for name in filter(names.matches, _CAPABILITIES) if names.wildcards else [tool]:
        yield PermissionRule(pattern, effect, name, _CAPABILITIES.get(name, "other"), scope, reason, location)
    # The client matches a call of any other tool with the target `*`.
    if names.wildcards and scope.matches("*"):
        yield PermissionRule(pattern, effect, _TOOL_NAMES, "mcp", names, reason, location)


def _find_inert_reason(tool: str, glob: str) -> str:
    if tool not in _CAPABILITIES and tool.lower() in _CAPABILITIES:
        return f"tool names are exact, and this one is `{tool.lower()}`"
    if tool in (*EDIT_TOOLS, "shell"):
        return f"opencode 1 checks this tool against `{'bash' if tool == 'shell' else 'edit'}` rules"
    if tool in ("read", "edit") and glob.startswith("./"):
        return "paths are matched without a leading `./`"
    return ""


class OpencodeMatcher(Matcher):
    client = "opencode"
    is_order_sensitive = True
    read_tool = "read"
    targetless_tools = ("websearch",)
    default_calls = (("bash", "id"), ("edit", "package.json"), ("webfetch", f"https://{UNTRUSTED_HOST}/"))

    def __init__(self, rules: list[PermissionRule]) -> None:
        """`rules` are in source order."""
        self.rules = rules[::-1]
        self._index = RuleIndex(self.rules)
        self._lists = load_client_catalog(self.client).lists

    def decide(self, tool: str, target: str) -> Decision:
        if tool == "bash":
            return get_strictest([*self._decide_commands(target), _ALLOWED_BY_DEFAULT])
        if tool not in ("read", "edit", *EDIT_TOOLS):
            return self._decide_call(tool, target)
        path = posixpath.normpath(_normalize_target(target))
        decision = self._decide_call("read" if tool == "read" else "edit", path)
        return get_strictest([decision, *self._decide_external_access(posixpath.dirname(path))])

    def _decide_commands(self, source: str) -> Iterator[Decision]:
        """A command is matched as written, with its redirections, whose targets are not checked."""
        for command in parse_script(source).commands:
            program = command.words[0] if command.words else ""
            if command.is_builtin_syntax:
                continue
            if program not in self._lists["directory-commands"]:
                yield self._decide_call("bash", command.statement)
            for operand in get_operands(command.values[1:]) if program in self._lists["file-commands"] else ():
                path = posixpath.normpath(_normalize_target(operand))
                is_directory = program in self._lists["directory-commands"] or operand.endswith(("/", "~", ".."))
                yield from self._decide_external_access(path if is_directory else posixpath.dirname(path))

    def _decide_external_access(self, directory: str) -> Iterator[Decision]:
        """Yield a decision only if it prevents the call."""
        if is_outside_project(directory):
            decision = self._decide_call(EXTERNAL_DIRECTORY, posixpath.join(directory, "*"))
            yield from () if decision.allowed else [decision]

    def _decide_call(self, tool: str, target: str) -> Decision:
        names = [] if tool in _CAPABILITIES or tool == _TOOL_NAMES else [(_TOOL_NAMES, tool)]
        if rule := self._index.find_first_match([(tool, _normalize_target(target)), *names]):
            return create_decision(rule)
        is_secret = (target.endswith(".env") or ".env." in target) and not target.endswith(".env.example")
        if tool in (EXTERNAL_DIRECTORY, "doom_loop") or (tool == "read" and is_secret):
            return Decision(False, None, "no rule matches, and by default this needs approval")
        return _ALLOWED_BY_DEFAULT
