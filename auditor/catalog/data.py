"""Finds and reads the data that ships with the package."""

from importlib import import_module
from pathlib import Path
from typing import Any

import msgspec
import rtoml


def get_resource(directory: str, name: str) -> Path:
    """Return the packaged file `name` in `directory`, which is `rules` or `schemas`."""
    # `importlib.resources` would import the modules for archives and temporary files.
    return Path(import_module(f"auditor.{directory}").__path__[0], name)


def parse_toml(text: str) -> dict[str, Any]:
    """Parse `text`. Raise ValueError with the line and column if it is invalid TOML."""
    return rtoml.loads(text)


def load_data[Data](name: str, data_type: type[Data]) -> Data:
    """Read `rules/<name>.toml`, validated as `data_type`."""
    return msgspec.convert(parse_toml(get_resource("rules", f"{name}.toml").read_text(encoding="utf-8")), data_type)
