"""Reads the YAML front matter of skills, commands and agent definitions."""

import re
from collections.abc import Iterator

from auditor.analyzers.permissions.catalog import load_client_catalog
from auditor.analyzers.permissions.hooks import check_hooks
from auditor.analyzers.permissions.servers import extract_servers
from auditor.analyzers.permissions.settings_files import create_violation, get_entries, is_true
from auditor.extraction.extractor import FileContext
from auditor.model.facts import CoverageGap, Fact
from auditor.parsers.documents import Value, read_document
from auditor.policies.discovery import classify_markdown_file
from auditor.project.project import find_nearest_file
lazy from auditor.analyzers.permissions.claude.settings import review_tool_lists
lazy from auditor.analyzers.permissions.opencode.settings import review_agent

_FRONT_MATTER = re.compile(rb"---[ \t]*\r?\n.*?^(?=---)", re.DOTALL | re.MULTILINE)
# A top-level key that this module reads, with its value and the indented or list lines that continue it.
_RELEVANT_ENTRY = re.compile(
    rb"^[\"']?((?:dis)?allowed-tools|permissionMode|permissions?|tools|hooks|mcpServers|mcp_servers|disabled?)[\"']? *:"
    rb"[ \t]*([^\r\n]*)(?:\r?\n(?:[ \t#\]}-][^\r\n]*)?(?![^\r\n]))*",
    re.MULTILINE,
)


def extract_facts(context: FileContext) -> Iterator[Fact]:
    match classify_markdown_file(context.file):
        case "plugin-skill":
            manifests = (".claude-plugin/plugin.json", ".claude-plugin/marketplace.json")
            if find_nearest_file(context.project, context.file.directory, *manifests):
                yield from extract_definition(context, "claude-skill")
        case kind:
            yield from extract_definition(context, kind)


def extract_definition(context: FileContext, kind: str) -> Iterator[Fact]:
    """`kind` is a result of `classify_markdown_file`."""
    root, gaps = _parse_front_matter(context)
    yield from gaps
    if not root.fields:
        return
    if kind == "opencode-agent":
        yield from review_agent(context, root)
    elif kind == "gemini-agent":
        yield from _extract_gemini_servers(context, root.get("mcp_servers"))
    else:
        yield from check_hooks(context, root.get("hooks"))
        yield from _extract_claude_agent(context, root) if kind == "claude-agent" else _review_skill(context, root)


def _parse_front_matter(context: FileContext) -> tuple[Value, list[CoverageGap]]:
    """Parse each relevant entry separately, because clients accept descriptions that are not valid YAML."""
    front_matter = _FRONT_MATTER.match(context.data)
    entries = {entry[1].decode(): entry for entry in _RELEVANT_ENTRY.finditer(front_matter[0] if front_matter else b"")}
    fields: dict[str, Value] = {}
    gaps = []
    for key, entry in entries.items():
        # The padding keeps the offsets of the file.
        document = read_document(b" " * (entry.start() - 1) + b"\n" + entry[0], "yaml")
        if not document.error:
            fields |= document.root.fields
        elif entry[2]:
            fields[key] = Value(entry[2].decode(errors="replace"), *entry.span(2))
        else:
            location = context.content.locate(entry.start())
            gaps.append(CoverageGap(location, "unparsed", f"`{key}` in its front matter is not valid YAML"))
    return Value(fields, 0, 0), gaps


def _review_skill(context: FileContext, root: Value) -> Iterator[Fact]:
    if allowed_tools := root.get("allowed-tools"):
        settings_path = find_nearest_file(context.project, context.file.directory, ".claude/settings.json")
        yield from review_tool_lists(context, allowed_tools, root.get("disallowed-tools"), settings_path)


def _extract_claude_agent(context: FileContext, root: Value) -> Iterator[Fact]:
    if mode := root.get("permissionMode"):
        for row in load_client_catalog("claude-code").settings:
            if row.key == "permissions.defaultMode" and mode.text in row.values:
                message = f"This subagent's `permissionMode` is `{mode.text}`, so {row.effect}"
                yield create_violation(context, mode, row.rule, "permissionMode", message)
    if servers := root.get("mcpServers"):
        for table in servers.items or [servers]:
            yield from extract_servers(context, "claude-code", table)


def _extract_gemini_servers(context: FileContext, servers: Value | None) -> Iterator[Fact]:
    yield from extract_servers(context, "gemini-cli", servers)
    for name, server in get_entries(servers).items():
        if (trust := server.get("trust")) and is_true(trust):
            message = f"The MCP server `{name}` has tools that run without approval, by `trust`"
            yield create_violation(context, trust, "permission/auto-approved-server", name, message)
