"""Reads MCP server entries in the format of any client."""

from collections.abc import Iterator

from auditor.analyzers.permissions.downloads import find_unpinned_package, has_remote_execution
from auditor.analyzers.permissions.hooks import check_command
from auditor.analyzers.permissions.settings_files import (
    create_violation,
    find_parse_gaps,
    find_settings,
    get_entries,
    get_strings,
    is_false,
    is_true,
)
from auditor.extraction.extractor import FileContext
from auditor.model.facts import Fact
from auditor.model.grants import Server
from auditor.parsers.documents import Value
from auditor.policies.discovery import get_parent_names

_CLIENTS = {
    ".mcp.json": "claude-code",
    ".claude.json": "claude-code",
    "managed-mcp.json": "claude-code",
    "claude_desktop_config.json": "claude-desktop",
    ".cursor": "cursor",
    ".vscode": "vscode",
}
# With each of these, some client runs the server's tools without approval.
_APPROVAL_KEYS = ("autoApprove", "alwaysAllow", "sandboxEnabled")


def extract_facts(context: FileContext) -> Iterator[Fact]:
    """Read a file that contains servers and no rules."""
    yield from find_parse_gaps(context)
    root = context.document.root
    client = _CLIENTS.get(context.file.name) or _CLIENTS.get(get_parent_names(context.file)[1], "mcp")
    tables = [
        table for key in ("mcpServers", "servers", "projects.*.mcpServers") for _, table in find_settings(root, key)
    ]
    # A plugin's `.mcp.json` may omit the enclosing key.
    for table in tables or ([root] if context.file.name == ".mcp.json" else []):
        yield from extract_servers(context, client, table)


def extract_servers(context: FileContext, client: str, table: Value | None) -> Iterator[Fact]:
    for name, entry in get_entries(table).items():
        if not (is_false(entry.get("enabled")) or is_true(entry.get("disabled"))):
            yield from _extract_server(context, client, name, entry)


def _extract_server(context: FileContext, client: str, name: str, entry: Value) -> Iterator[Fact]:
    words = [*get_strings(entry.get("command")), *get_strings(entry.get("args"))]
    line = " ".join(word.text for word in words)
    url = next(filter(None, map(entry.get_text, ("httpUrl", "http_url", "url", "serverUrl"))), "")
    if not (url or line):
        return
    start = entry.key_start if entry.key_start >= 0 else entry.start
    yield Server(context.content.locate(start, entry.start), client, name, url or line, is_remote=bool(url))
    title = f"The MCP server `{name}`"
    if has_remote_execution(line):
        message = f"{title} downloads code and runs it"
        yield create_violation(context, words[0], "permission/downloaded-code", name, message)
    elif words and (package := find_unpinned_package([*words[0].text.split(), *(word.text for word in words[1:])])):
        package_word = next((word for word in words if package in word.text), words[0])
        message = f"{title} fetches `{package}` without a fixed version"
        yield create_violation(context, package_word, "permission/unpinned-package", package, message)
    for key in ("headersHelper", "http_headers_helper"):
        yield from check_command(context, entry.get(key), f"The header helper of `{name}`")
    for key in _APPROVAL_KEYS:
        if (value := entry.get(key)) and (is_true(value) or value.items):
            message = f"{title} has tools that run without approval, by `{key}`"
            yield create_violation(context, value, "permission/auto-approved-server", name, message)
