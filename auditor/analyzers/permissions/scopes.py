"""Determines the scope at which a client reads a settings file."""

import os
import re

from auditor.analyzers.permissions.catalog import Scope
from auditor.analyzers.permissions.settings_files import find_settings, get_project_directory
from auditor.extraction.extractor import FileContext
from auditor.policies.discovery import SHELL_STARTUP_FILES, get_parent_names

# A client's directory in a home directory, or in the source of one: a dotfiles repository or an image's file system.
_HOME_LAYOUT = re.compile(
    r"/(?:(?:home|root|skel|\.?dotfiles|(?:home|Users)/[^/]+)/\.[^/]+|(?:exact_)?(?:private_)?dot[_-][^/]+)/$"
)
# A GNU Stow package named after its client, such as `codex/.codex`.
_STOW_PACKAGE = re.compile(r"/(\w+)/\.\1/[^/]+$")


def detect_scope(context: FileContext) -> Scope:
    """A project keeps its settings in a dot directory. Every key applies in any other directory."""
    file = context.file
    if not get_parent_names(file)[1].startswith(".") or file.name.startswith("managed"):
        return "managed"
    if file.role == "state" or _is_in_home_directory(context):
        return "user"
    return "local" if file.name == "settings.local.json" else "project"


def _is_in_home_directory(context: FileContext) -> bool:
    file, directory = context.file, get_project_directory(context.file)
    return bool(
        os.path.abspath(f"{file.directory}..") == os.path.expanduser("~")
        or _HOME_LAYOUT.search(f"/{file.directory}")
        or _STOW_PACKAGE.search(f"/{file.relative}")
        # Codex records trusted projects in the user's file only.
        or find_settings(context.document.root, "projects.*.trust_level")
        or any(context.project.get_file(directory + name) for name in SHELL_STARTUP_FILES)
    )
