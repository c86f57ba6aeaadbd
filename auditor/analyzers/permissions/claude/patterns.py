"""Parses Claude Code's permission rules, such as `Bash(git log *)`."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence

from msgspec import structs

from auditor.analyzers.permissions.catalog import load_client_catalog
from auditor.errors import LimitError
from auditor.model.grants import Capability, Effect
from auditor.model.location import Location
from auditor.policies.globs import (
    ANYTHING,
    ARGUMENTS,
    CONTENTS,
    DIRECTORIES,
    MAX_WILDCARDS,
    NAME,
    Glob,
    Wildcard,
    split_glob,
)
from auditor.policies.matching import EVERY_TARGET, PermissionRule

# The pseudo-tool of rules whose scope is a set of tool names.
TOOL_NAMES = "mcp"
CAPABILITIES: dict[str, Capability] = {
    "Bash": "shell",
    "PowerShell": "shell",
    "Edit": "write",
    "Write": "write",
    "MultiEdit": "write",
    "NotebookEdit": "write",
    "Read": "read",
    "Glob": "read",
    "Grep": "read",
    "WebFetch": "network",
    "WebSearch": "network",
}
# Paths are matched only against the rules of these tools.
PATH_TOOLS: dict[Capability | None, str] = {"write": "Edit", "read": "Read"}
_SYSTEM_PREFIXES = ("/Users/", "/private/etc/", "/etc/passwd", "/etc/shadow", "/root/.", "/proc/", "$HOME/")
_RULE = re.compile(r"([^()\s]+)(?:\((.*)\))?", re.DOTALL)
_PATH_TOKEN = re.compile(r"(\*\*/|\*\*|\*|\?|\[[!^]?(?:\w-\w|[\w.])+\])", re.ASCII)
_LABEL = Wildcard(r"[^./]*", crosses_directories=False)
_PATH_WILDCARDS = {
    "**/": DIRECTORIES,
    "**": ANYTHING,
    "*": NAME,
    "?": Wildcard(r"[^/\x80-\xbf][\x80-\xbf]*", fixed_text="x", shortest_match="x"),
}


class _GlobWithExceptions(Glob):
    """As in `.gitignore`, an exception does not apply below a directory that the glob matches."""

    def __init__(self, glob: Glob, exceptions: Sequence[Glob]) -> None:
        self.literals, self.wildcards, self._exceptions = glob.literals, glob.wildcards, exceptions

    def matches(self, target: str) -> bool:
        if not super().matches(target):
            return False
        directory = posixpath.dirname(target)
        is_directory_matched = directory != "." and (super().matches(directory) or super().matches(f"{directory}/"))
        return is_directory_matched or not any(exception.matches(target) for exception in self._exceptions)


def split_rule_list(text: str) -> list[str]:
    """Split a string of rules at commas and whitespace outside parentheses."""
    rules, depth = [""], 0
    for token in re.findall(r"[(),\s]|[^(),\s]+", text):
        depth = max(depth + (token == "(") - (token == ")"), 0)
        if depth == 0 and (token == "," or token.isspace()):
            rules.append("")
        else:
            rules[-1] += token
    return [rule for rule in rules if rule]


def parse_rules(entries: Iterable[tuple[str, Location]], effect: Effect) -> list[PermissionRule]:
    """Parse one list of rules. In a deny or ask list, `Read(!x)` exempts `x` from the relative rules before it."""
    rules: list[PermissionRule] = []
    exceptions: dict[str, tuple[Glob, ...]] = {}
    for pattern, location in reversed(list(entries)):
        tool, _, specifier = pattern.removesuffix(")").partition("(")
        if effect != "allow" and tool in PATH_TOOLS.values() and specifier.startswith("!"):
            exceptions[tool] = (*exceptions.get(tool, ()), _parse_path_scope(specifier[1:], "allow"))
            if len(exceptions[tool]) > MAX_WILDCARDS:
                raise LimitError(f"a rule list has over {MAX_WILDCARDS} negated patterns")
            continue
        for rule in reversed(list(_parse_rule(pattern, effect, location))):
            has_exceptions = tool in exceptions and not rule.is_blanket and not specifier.startswith(("/", "~/"))
            rules.append(
                structs.replace(rule, scope=_GlobWithExceptions(rule.scope, exceptions[tool]))
                if has_exceptions
                else rule
            )
    return rules[::-1]


def _parse_rule(pattern: str, effect: Effect, location: Location) -> Iterator[PermissionRule]:
    match = _RULE.fullmatch(pattern)
    tool, specifier = (match[1], match[2] or "*") if match else ("", "*")
    reason = _find_inert_reason(tool, specifier, effect) if match else "a rule is `Tool` or `Tool(specifier)`"
    if tool.startswith("mcp__"):
        is_server = "*" not in tool and tool.count("__") == 1
        # A parameter rule applies only to calls with that parameter, which a tool name alone does not match.
        names = pattern if specifier != "*" else f"{tool}__*" if is_server else tool
        yield PermissionRule(pattern, effect, TOOL_NAMES, "mcp", _parse_glob(names), reason, location)
    elif "*" in tool and not reason:
        names_glob = _parse_glob(tool)
        for name in filter(names_glob.matches, CAPABILITIES):
            yield PermissionRule(pattern, effect, name, CAPABILITIES[name], location=location)
        yield PermissionRule(pattern, effect, TOOL_NAMES, "mcp", names_glob, location=location)
    else:
        capability = CAPABILITIES.get(tool, "other")
        scope = _parse_scope(capability, specifier.lower() if tool == "PowerShell" else specifier, effect)
        yield PermissionRule(pattern, effect, "Agent" if tool == "Task" else tool, capability, scope, reason, location)


def _find_inert_reason(tool: str, specifier: str, effect: Effect) -> str:
    if "*" in tool and effect == "allow" and not re.match(r"mcp__[^*]+__", tool):
        return "a tool-name glob is skipped in an allow list, except after `mcp__<server>__`"
    known_tools = load_client_catalog("claude-code").lists["tools"]
    expected_tool = next((name for name in known_tools if name.lower() == tool.lower()), tool)
    if expected_tool != tool:
        return f"tool names are exact, and this one is `{expected_tool}`"
    if specifier == "*":
        return ""
    if tool.startswith("mcp__"):
        is_parameter_rule = effect != "allow" and ":" in specifier and "*" not in tool and tool.count("__") > 1
        return "" if is_parameter_rule else "an MCP rule takes only `parameter:value`, per tool, to deny or ask"
    if tool not in known_tools:
        return f"Claude Code has no tool `{tool}`"
    if (path_tool := PATH_TOOLS.get(CAPABILITIES.get(tool), tool)) != tool:
        return f"paths are checked against `{path_tool}(...)` rules only"
    if specifier.startswith(("command:", "file_path:")) and specifier != "command:*":
        return f"`{specifier.partition(':')[0]}:` is not supported; write the value itself"
    if tool in PATH_TOOLS.values() and specifier.startswith(_SYSTEM_PREFIXES):
        return "this path is relative to the project; write `//` for the root and `~/` for the home directory"
    if tool == "WebFetch" and (not specifier.startswith("domain:") or "/" in specifier):
        return "it takes a host, as in `WebFetch(domain:docs.acme.dev)`"
    if tool == "Bash" and ":* " in specifier:
        return "`:*` is a wildcard only at the end of a rule"
    return ""


def _parse_glob(text: str) -> Glob:
    return Glob(*split_glob(text, {"*": ANYTHING}))


def _parse_scope(capability: Capability, specifier: str, effect: Effect) -> Glob:
    if specifier in ("*", "domain:*") or (capability == "shell" and specifier == "**"):
        return EVERY_TARGET
    if capability in PATH_TOOLS:
        return _parse_path_scope(specifier, effect)
    if capability == "network":
        host = specifier.removeprefix("domain:").lower().removesuffix(".")
        subdomains = [NAME] if host.startswith("*.") else []
        return Glob("https://", *subdomains, *split_glob(host[len(subdomains) :], {"*": _LABEL}), "/")
    if not specifier.endswith((":*", " *")):
        return _parse_glob(specifier)
    # A trailing wildcard also matches the bare command, but only if it is the rule's only wildcard.
    return _parse_glob(f"{specifier[:-2]} *") if "*" in specifier[:-2] else Glob(specifier[:-2], ARGUMENTS)


def _parse_path_scope(path: str, effect: Effect) -> Glob:
    """Parse a `.gitignore` pattern. `//x` is absolute, and paths in the project get the prefix `./`."""
    name = path.rstrip("/") if effect == "allow" else path.removesuffix("/**").rstrip("/")
    if path.startswith(("//", "~/", "../")):
        path = path.removeprefix("/")
    elif path.startswith(("/", "./")) or "/" in name:
        path = f"./{path.removeprefix('./').removeprefix('/')}"
    else:
        path = f"./**/{path}"
    tokens = _PATH_TOKEN.split(path.rstrip("/"))
    parts = [_parse_path_wildcard(token) if index % 2 else token for index, token in enumerate(tokens)]
    return Glob(*parts) if path.endswith("**") else Glob(*parts, CONTENTS)


def _parse_path_wildcard(token: str) -> str | Wildcard:
    if token in _PATH_WILDCARDS:
        return _PATH_WILDCARDS[token]
    if any(first > last for first, last in re.findall(r"(\w)-(\w)", token)):
        return token
    if token[1] in "!^":
        return Wildcard(f"[^/{token[2:]}", fixed_text="+", shortest_match="+")
    return Wildcard(token, fixed_text=token[1], shortest_match=token[1])
