"""The name of the scanned project, for report titles."""

import os

from auditor.project.project import Project, load_value
from auditor.sources.files import escape_path, format_path

_NAME_KEYS = (
    ("package.json", "name"),
    ("pyproject.toml", "project", "name"),
    ("pyproject.toml", "tool", "poetry", "name"),
    ("Cargo.toml", "package", "name"),
)


def get_project_name(project: Project, scan_path: str) -> str:
    """Return the name in the manifest at `scan_path`, or else the last component of that path."""
    prefix = f"{format_path(scan_path)}/".removeprefix("./")
    names = (load_value(project, prefix + manifest, *keys).text.strip() for manifest, *keys in _NAME_KEYS)
    return next(filter(None, names), escape_path(os.path.basename(os.path.abspath(scan_path))))
