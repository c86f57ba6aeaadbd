"""Determines from a file's path which client reads it."""

import os
import re

from auditor.parsers.command_files import detect_dialect
from auditor.sources.files import SourceFile

_CLIENTS_BY_FILE_NAME = {
    "permissions.json": "harnage",
    "managed-settings.json": "claude-code",
    "opencode.json": "opencode",
    "opencode.jsonc": "opencode",
}
_SERVER_FILES = (
    "mcp.json", ".mcp.json", "managed-mcp.json", ".claude.json", "claude_desktop_config.json", "mcp_config.json",
    "mcp_settings.json", "cline_mcp_settings.json",
)  # fmt: skip
SHELL_STARTUP_FILES = (
    ".bashrc", ".bash_profile", ".bash_aliases", ".profile", ".zshrc", ".zprofile", ".zshenv", ".aliases",
)  # fmt: skip
# chezmoi stores `.claude` as `dot_claude` or `private_dot_claude`, and GNU Stow as `dot-claude`.
_DOT_PREFIX = re.compile(r"(?<=/)(?:exact_)?(?:private_)?dot[_-]")
_PLUGIN_DIRECTORIES = (".claude-plugin", ".codex-plugin", ".cursor-plugin")
_DEFINITION_PATHS = {
    "claude-skill": re.compile(r"/\.claude/(?:commands/|skills/.*/SKILL\.md$)"),
    "claude-agent": re.compile(r"/\.claude/agents/"),
    "gemini-agent": re.compile(r"/\.gemini/agents/"),
    "opencode-agent": re.compile(
        r"/(?:\.opencode/agents?/|\.?opencode/(?:agents?|modes?)/[^/]+$|\.config/opencode/agents?/)"
    ),
}


def get_parent_names(file: SourceFile) -> tuple[str, str]:
    """Return the names of the file's grandparent and parent directories, even if the scan started inside them."""
    path = _DOT_PREFIX.sub(".", f"//{file.path}") if file.path.count("/") > 1 else f"/{_get_absolute_path(file)}"
    *_, grandparent, parent, _ = path.split("/")
    return grandparent, parent


def _get_absolute_path(file: SourceFile) -> str:
    return _DOT_PREFIX.sub(".", os.path.abspath(file.path).replace(os.sep, "/"))


def is_script_file(file: SourceFile) -> bool:
    return bool(detect_dialect(file)) or file.name in SHELL_STARTUP_FILES or file.name.endswith(".fish")


def detect_client(file: SourceFile) -> str:
    """Return the client whose permission rules `file` contains, or an empty string."""
    name = file.name
    if name in _CLIENTS_BY_FILE_NAME or not name.endswith((".json", ".toml", ".rules")):
        return _CLIENTS_BY_FILE_NAME.get(name, "")
    grandparent, parent = get_parent_names(file)
    is_claude_directory = parent == ".claude" or (grandparent, parent) == (".config", "claude")
    if (is_claude_directory and name in ("settings.json", "settings.local.json")) or parent == "managed-settings.d":
        return "claude-code"
    if (grandparent, parent, name) == (".config", "opencode", "config.json"):
        return "opencode"
    if parent in (".gemini", "gemini-cli") and name in ("settings.json", "system-defaults.json"):
        return "gemini-cli"
    if grandparent in (".gemini", "gemini-cli") and parent == "policies" and name.endswith(".toml"):
        return "gemini-cli"
    return "codex" if grandparent in (".codex", "codex") and parent == "rules" and name.endswith(".rules") else ""


def classify_markdown_file(file: SourceFile) -> str:
    """Return the kind of definition in `file`, or an empty string. A `plugin-skill` applies only within a plugin."""
    # A client loads a command such as `.claude/commands/tests/run.md`, although its path is that of a test.
    if file.role == "test" and not file.relative.startswith((".claude/", ".gemini/", ".opencode/")):
        return ""
    path = _get_absolute_path(file)
    is_plugin_skill = file.name == "SKILL.md" or "/commands/" in f"/{file.path}"
    kinds = (kind for kind, pattern in _DEFINITION_PATHS.items() if pattern.search(path))
    return next(kinds, "plugin-skill" if is_plugin_skill else "")


def classify_settings_file(file: SourceFile) -> str:
    """Return a client or another kind of settings file, or an empty string. Tests and docs configure nothing."""
    name = file.name
    if name.endswith(".md"):
        return "definition" if classify_markdown_file(file) else ""
    if file.role in ("test", "docs") or not name.endswith((".json", ".jsonc", ".toml", ".rules")):
        return ""
    if client := detect_client(file):
        return client
    grandparent, parent = get_parent_names(file)
    is_codex_role = (grandparent, parent) == (".codex", "agents") and name.endswith(".toml")
    if is_codex_role or (parent in (".codex", "codex") and name.endswith("config.toml")):
        return "codex-config"
    if name == "gemini-extension.json" or (
        parent in _PLUGIN_DIRECTORIES and name in ("plugin.json", "marketplace.json")
    ):
        return "plugin"
    is_hooks_file = name == "hooks.json" and parent in (".codex", ".cursor", "hooks")
    if is_hooks_file or name == ".lsp.json" or (parent, name) == ("monitors", "monitors.json"):
        return "commands"
    return "servers" if name in _SERVER_FILES else ""
