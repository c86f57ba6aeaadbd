"""The rule entries in `rules/entries/`."""

from functools import cache
lazy from difflib import get_close_matches

import msgspec

from auditor.catalog.data import get_resource, parse_toml
from auditor.errors import AuditError
from auditor.model.findings import FAMILIES, Rule, get_family


@cache
def load_rules() -> dict[str, Rule]:
    """Return all rules by id, sorted by family and id."""
    entries = {}
    for file in get_resource("rules", "entries").iterdir():
        entries.update(parse_toml(file.read_text(encoding="utf-8")))
    rule_ids = sorted(entries, key=lambda rule_id: (FAMILIES.index(get_family(rule_id)), rule_id))
    return {rule_id: msgspec.convert({"id": rule_id, **entries[rule_id]}, Rule) for rule_id in rule_ids}


def require_known_rule(name: str, source: str, *, allow_family: bool = True) -> None:
    known_names = [*load_rules(), *(FAMILIES if allow_family else ())]
    if name not in known_names:
        raise AuditError(
            f"{source}: unknown rule {name!r}; {suggest_name(name, known_names)} `harness-audit rules` lists all."
        )


def suggest_name(name: str, candidates: list[str]) -> str:
    return f"the nearest is {get_close_matches(name, candidates, n=1, cutoff=0)[0]!r}."
