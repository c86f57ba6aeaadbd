"""The controls in `rules/controls.toml`."""

from functools import cache
from typing import Literal

from msgspec import Struct

from auditor.catalog.data import load_data
from auditor.catalog.rules import suggest_name
from auditor.errors import AuditError


class Control(Struct, frozen=True, forbid_unknown_fields=True):
    title: str
    standards: tuple[str, ...]
    checked: str = ""
    supply: str = ""
    option: Literal["", "state", "checkpoint", "pinned-policy", "sovereign", "gateway"] = ""
    supply_with_option: str = ""
    product: str = ""
    analyzes_code: bool = False


@cache
def load_controls() -> dict[str, Control]:
    return load_data("controls", dict[str, Control])


def require_known_control(name: str, source: str) -> None:
    if name not in load_controls():
        raise AuditError(f"{source}: unknown control {name!r}; {suggest_name(name, list(load_controls()))}")
