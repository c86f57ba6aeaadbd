"""Converts the Gemini CLI's tool names, command prefixes and argument patterns to rules."""

import json
from collections.abc import Iterator

from msgspec import structs

from auditor.model.grants import Capability, Effect
from auditor.model.location import Location
from auditor.patterns import compile_re2
from auditor.policies.globs import ANYTHING, Glob, Wildcard
from auditor.policies.matching import EVERY_TARGET, NO_LOCATION, PermissionRule

SHELL = "run_shell_command"
# The pseudo-tool of rules whose scope is a set of tool names.
TOOL_NAMES = "mcp"
CAPABILITIES: dict[str, Capability] = {
    SHELL: "shell",
    "write_file": "write",
    "replace": "write",
    "read_file": "read",
    "read_many_files": "read",
    "list_directory": "read",
    "glob": "read",
    "grep_search": "read",
    "web_fetch": "network",
    "google_web_search": "network",
    TOOL_NAMES: "mcp",
}
TOOL_ALIASES = {"search_file_content": "grep_search"}
_ARGUMENT_KEYS = {
    SHELL: "command",
    "web_fetch": "prompt",
    "google_web_search": "query",
    "list_directory": "dir_path",
    "glob": "pattern",
    "grep_search": "pattern",
}
# A prefix ends at a space or at a double quote.
_PREFIX_REST = Wildcard(r'(?s:[ "].*)?', prefix=" ")

# A rule with its tier and priority, in thousandths.
type RankedRule = tuple[int, PermissionRule]


class ArgumentsPattern(Glob):
    """A regex over the client's JSON form of a call's arguments, in which NUL delimits each top-level property."""

    def __init__(self, regex: str, tool: str) -> None:
        super().__init__(ANYTHING)
        self._regex, self._key = regex, _ARGUMENT_KEYS.get(tool, "file_path")

    def matches(self, target: str) -> bool:
        arguments = f'{{\0"{self._key}":{json.dumps(target, ensure_ascii=False)}\0}}'
        return compile_re2(self._regex).search(arguments.encode(errors="replace")) is not None


def create_prefix_rule(prefix: str, pattern: str, effect: Effect, location: Location) -> PermissionRule:
    reason = "a prefix has no wildcards, so `*` is plain text" if prefix.endswith("*") or " * " in prefix else ""
    return PermissionRule(pattern, effect, SHELL, "shell", Glob(prefix, _PREFIX_REST), reason, location)


def create_server_rule(server: str, pattern: str, effect: Effect, location: Location) -> PermissionRule:
    """Return a rule for all tools of the MCP server `server`, or of all servers for `*`."""
    scope = Glob("mcp_" if server == "*" else f"mcp_{server}_", ANYTHING)
    return PermissionRule(pattern, effect, TOOL_NAMES, "mcp", scope, location=location)


def create_tool_rules(
    name: str, pattern: str, effect: Effect, location: Location = NO_LOCATION, servers: frozenset[str] = frozenset()
) -> Iterator[PermissionRule]:
    """Yield a rule for each tool that `name` denotes. `servers` are the names of the configured MCP servers."""
    server = "*" if name == "mcp_*" else name.removeprefix("mcp_").removesuffix("_*")
    if name == "mcp_*" or (name == f"mcp_{server}_*" and ({"_", "*"}.isdisjoint(server) or server in servers)):
        yield create_server_rule(server, pattern, effect, location)
        return
    for tool in CAPABILITIES if name == "*" else [TOOL_ALIASES.get(name, name)]:
        reason = "" if name == "*" else _find_inert_reason(name)
        rule = PermissionRule(pattern, effect, tool, CAPABILITIES.get(tool, "other"), EVERY_TARGET, reason, location)
        is_mcp_tool = name.startswith("mcp_")
        yield structs.replace(rule, tool=TOOL_NAMES, capability="mcp", scope=Glob(name)) if is_mcp_tool else rule


def _find_inert_reason(name: str) -> str:
    if "*" in name:
        return "a wildcard must be the whole tool name, as in `*`, `mcp_*` or `mcp_<server>_*`"
    if "__" in name:
        return "an MCP tool is named `mcp_<server>_<tool>`"
    if name.lower() in ("shelltool", "shell", "bash"):
        return f"the shell tool is `{SHELL}`"
    is_wrong_case = name not in CAPABILITIES and name.lower() in CAPABILITIES
    return f"tool names are exact, and this one is `{name.lower()}`" if is_wrong_case else ""
