"""Parses one harnage rule, such as `bash(git *)`."""

import re

from auditor.model.grants import Capability, Effect
from auditor.model.location import Location
from auditor.policies.globs import LINE, NAME, Glob, Wildcard, create_optional_wildcard, split_glob
from auditor.policies.matching import EVERY_TARGET, NO_LOCATION, PermissionRule

CAPABILITIES: dict[str, Capability] = {
    "bash": "shell",
    "docker": "shell",
    "test_runner": "shell",
    "file_write": "write",
    "file_edit": "write",
    "file_read": "read",
    "glob": "read",
    "grep": "read",
    "web_fetch": "network",
    "web_search": "network",
    "mcp": "mcp",
    "agent": "other",
}
# Their input has none of the keys that the harness reads a target from.
TARGETLESS_TOOLS = ("web_search", "mcp")
_CLAUDE_CODE_NAMES = {
    "Read": "file_read",
    "Write": "file_write",
    "Edit": "file_edit",
    "WebFetch": "web_fetch",
    "WebSearch": "web_search",
}

CHAINING = re.compile(r"[;&|<>`\n]|\$\(")
_PATTERN = re.compile(r"([A-Za-z0-9_-]+)(?:\(([^\n\r\u2028\u2029]*)\))?")


def get_capability(tool: str) -> Capability:
    return CAPABILITIES.get(tool, "mcp" if tool.startswith("mcp__") else "other")


def parse_rule(
    pattern: str, effect: Effect = "allow", location: Location = NO_LOCATION, index: int = 0
) -> PermissionRule:
    match = _PATTERN.fullmatch(pattern)
    if not match:
        reason = "a pattern is one tool's exact name, then optionally a glob in parentheses"
        return PermissionRule(pattern, effect, "", "other", inert_reason=reason, location=location, index=index)
    tool, glob = match[1], match[2] or "*"
    scope, inert_reason = EVERY_TARGET, ""
    if glob not in ("*", "**"):
        scope = _parse_scope(glob, {"*": LINE} if tool == "bash" else {"**": LINE, "*": NAME})
        if is_throwing_pattern(pattern):
            inert_reason = "its `?` makes the check throw"
        elif tool == "bash" and any(map(CHAINING.search, scope.literals)):
            inert_reason = "a command that is chained or redirected matches no scoped rule"
    return PermissionRule(pattern, effect, tool, get_capability(tool), scope, inert_reason, location, index)


def is_throwing_pattern(pattern: str) -> bool:
    """The harness copies `?` unescaped into a regex, where a quantifier without an operand is a syntax error."""
    glob = pattern.partition("(")[2]
    return (glob.startswith("?") or "???" in glob or "*??" in glob) and _PATTERN.fullmatch(pattern) is not None


def describe_claude_syntax(rule: PermissionRule) -> str:
    """Return why `rule`, if it uses Claude Code's syntax, matches no call; otherwise an empty string."""
    intended_tool = _CLAUDE_CODE_NAMES.get(rule.tool, rule.tool.lower().replace("-", "_"))
    if intended_tool != rule.tool and intended_tool in CAPABILITIES:
        return f"tool names are exact, and this one is `{intended_tool}`"
    if rule.tool == "web_fetch" and rule.scope.stem.startswith("domain:"):
        return "the glob is matched against the whole URL, so `domain:` means nothing"
    # Task runners have script names such as `test:unit`.
    if (
        rule.tool == "bash"
        and rule.pattern.endswith(":*)")
        and not re.search(r"run |yarn |pnpm |rake |/", rule.pattern)
    ):
        return "the colon in `:*` is plain text here; write a space before the `*`"
    return ""


def _parse_scope(glob: str, wildcards: dict[str, Wildcard]) -> Glob:
    parts: list[str | Wildcard] = []
    for part in split_glob(glob, wildcards):
        if isinstance(part, Wildcard):
            parts.append(part)
            continue
        # After a wildcard or another `?`, a `?` only makes the match lazy.
        *optional_parts, rest = part.split("?")
        for text in filter(None, optional_parts):
            parts += [text[:-1], create_optional_wildcard(text[-1])]
        parts.append(rest)
    return Glob(*parts)
