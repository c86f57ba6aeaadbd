"""Loads and validates the config, from `--config` or the working directory and never from a scanned directory."""

import os
import re
from collections.abc import Callable, Mapping
from typing import Any

import msgspec

from auditor.catalog.data import parse_toml
from auditor.config.validation import parse_config
from auditor.errors import AuditError
from auditor.model.settings import Config

CONFIG_NAME = "harness-audit.toml"
BASELINE_NAME = "harness-audit-baseline.json"
PYPROJECT = "pyproject.toml"

# Returns a file's text, or None if the file does not exist.
type ReadText = Callable[[str], str | None]

_TABLE_NAME = "(?i)harness[-_]?audit"


def load_config(read_text: ReadText, explicit_path: str = "") -> tuple[Config, str]:
    """Return the config and its path, which is empty for the defaults."""
    for path in [explicit_path] if explicit_path else [CONFIG_NAME, PYPROJECT]:
        text = read_text(path)
        if text is None:
            continue
        is_pyproject = os.path.basename(path) == PYPROJECT
        if is_pyproject and not re.search(_TABLE_NAME, text):
            continue
        try:
            table = parse_toml(text)
        except ValueError as error:
            cause = " ".join(line for line in str(error).splitlines() if "|" not in line[:8])
            raise AuditError(f"{path} is not valid TOML: {cause}; fix the syntax, or pass --isolated.") from None
        if is_pyproject:
            tools = table.get("tool")
            names = [name for name in tools if re.fullmatch(_TABLE_NAME, name)] if isinstance(tools, dict) else []
            if misspelled := [name for name in names if name != "harness-audit"]:
                raise AuditError(f"{path}: unknown table [tool.{misspelled[0]}]; write [tool.harness-audit].")
            if not names:
                continue
            table = table["tool"]["harness-audit"]
        return parse_config(table, path), path
    if explicit_path:
        raise AuditError(f"no config in {explicit_path}; check the path, or write one with `harness-audit init`.")
    return Config(), ""


def apply_options(config: Config, options: Mapping[str, Any]) -> Config:
    """Return `config` with `options` applied: lists and tables are extended; scalars and `select` are replaced."""
    changes = {name: value for name, value in options.items() if value}
    for name, value in changes.items():
        if isinstance(value, dict):
            changes[name] = getattr(config, name) | value
        elif isinstance(value, tuple) and name != "select":
            changes[name] = (*getattr(config, name), *value)
    return parse_config(msgspec.to_builtins(msgspec.structs.replace(config, **changes)), "the options")
