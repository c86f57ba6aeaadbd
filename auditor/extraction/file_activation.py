"""The activation of a request in a file that is not code, by `rules/catalog/activation.toml`."""

import re
from functools import cache, lru_cache

from msgspec import Struct, structs

from auditor.catalog.data import load_data
from auditor.model.activation import Activation, Reachability
from auditor.model.location import Location
from auditor.model.network import Endpoint
from auditor.sources.files import SourceFile

MAX_KEY_PATH_LENGTH = 300


class _ActivationRule(Struct, frozen=True, forbid_unknown_fields=True):
    activation: Activation
    label: str
    path: str = ""
    keys: str = ""


@cache
def _load_rules() -> list[_ActivationRule]:
    return load_data("catalog/activation", dict[str, list[_ActivationRule]])["file"]


@lru_cache(maxsize=256)
def _find_rules(relative_path: str) -> list[_ActivationRule]:
    return [rule for rule in _load_rules() if re.search(rule.path, f"/{relative_path.lower()}")]


def get_file_reachability(file: SourceFile, location: Location, key_path: str = "") -> Reachability:
    """Return the reachability of a request at `location`. In a document, `key_path` is `KIND:dotted.key.path`."""
    for rule in _find_rules(file.relative):
        if re.match(rule.keys, key_path[:MAX_KEY_PATH_LENGTH]):
            return Reachability(rule.activation, (location.with_label(rule.label),))
    return Reachability()


def add_file_reachability(file: SourceFile, endpoint: Endpoint, key_path: str = "") -> Endpoint:
    """Return `endpoint` with the reachability of its location in `file`, if it is contacted."""
    if endpoint.use != "contacted":
        return endpoint
    return structs.replace(endpoint, reachability=get_file_reachability(file, endpoint.location, key_path))
