"""Reads plugin and extension manifests, and their component files."""

from collections.abc import Iterator

from auditor.analyzers.permissions.front_matter import extract_definition
from auditor.analyzers.permissions.hooks import check_hooks
from auditor.analyzers.permissions.servers import extract_servers
from auditor.analyzers.permissions.settings_files import (
    find_parse_gaps,
    find_settings,
    get_project_directory,
    get_strings,
    open_related_file,
)
from auditor.extraction.extractor import FileContext
from auditor.model.facts import Fact
from auditor.parsers.documents import Value
from auditor.policies.discovery import classify_settings_file, get_parent_names
from auditor.project.paths import join_directory, join_path
lazy from auditor.analyzers.permissions.claude.settings import review_tool_lists

_CLIENTS = {".claude-plugin": "claude-code", ".codex-plugin": "codex", ".cursor-plugin": "cursor"}
# The keys of a manifest that declare commands, with the name of each component in messages.
_COMMAND_COMPONENTS = {
    "hooks": "hook",
    "lspServers": "language server",
    "monitors": "monitor",
    "experimental.monitors": "monitor",
}


def extract_command_file(context: FileContext) -> Iterator[Fact]:
    """Read a `hooks.json`, `.lsp.json` or `monitors.json`."""
    yield from find_parse_gaps(context)
    kind = {".lsp.json": "language server", "monitors.json": "monitor"}.get(context.file.name, "hook")
    yield from check_hooks(context, context.document.root, kind)


def extract_manifest(context: FileContext) -> Iterator[Fact]:
    """Read a plugin's manifest, or a marketplace, whose entries may declare the same components."""
    yield from find_parse_gaps(context)
    root, client = context.document.root, _CLIENTS.get(get_parent_names(context.file)[1], "gemini-cli")
    directory = context.file.directory if client == "gemini-cli" else get_project_directory(context.file)
    yield from _extract_plugin(context, client, root, directory)
    for _, plugin in find_settings(root, "plugins.*"):
        yield from _extract_plugin(context, client, plugin, join_directory(directory, plugin.get_text("source")))


def _extract_plugin(context: FileContext, client: str, plugin: Value, directory: str) -> Iterator[Fact]:
    for key in (*_COMMAND_COMPONENTS, "mcpServers"):
        for _, component in find_settings(plugin, key):
            for item in component.items or [component]:
                source = _open_component(context, join_path(directory, item.text)) if item.text else context
                if source is None or (item.text and source.file.format != "json"):
                    continue
                table = source.document.root if item.text else item
                yield from find_parse_gaps(source) if item.text else ()
                if key == "mcpServers":
                    yield from extract_servers(source, client, table.get(key) or table)
                else:
                    yield from check_hooks(source, table, _COMMAND_COMPONENTS[key])
    if client == "claude-code":
        yield from _extract_commands(context, plugin, directory)


def _extract_commands(context: FileContext, plugin: Value, directory: str) -> Iterator[Fact]:
    for _, tools in find_settings(plugin, "commands.*.allowedTools"):
        yield from review_tool_lists(context, tools, None)
    sources = [source for _, source in find_settings(plugin, "commands.*.source")]
    for entry in (*get_strings(plugin.get("commands")), *sources):
        directory_paths = context.project.list_directory(join_directory(directory, entry.text))
        for path in (join_path(directory, entry.text), *directory_paths):
            if path.endswith(".md") and (command := _open_component(context, path)):
                yield from extract_definition(command, "claude-skill")


def _open_component(manifest: FileContext, path: str) -> FileContext | None:
    """Return None for a file that is absent, or that is analyzed by its own name."""
    component = open_related_file(manifest, path)
    return None if component is None or classify_settings_file(component.file) else component
