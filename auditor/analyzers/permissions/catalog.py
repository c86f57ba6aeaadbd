"""Loads `rules/clients/`, whose README describes the fields."""

from functools import cache
from typing import Literal

from msgspec import Struct

from auditor.catalog.data import load_data

type Scope = Literal["project", "local", "user", "managed"]


class _Row(Struct, frozen=True, rename="kebab", forbid_unknown_fields=True):
    pass


class RiskySetting(_Row, frozen=True):
    key: str
    rule: str
    effect: str
    values: tuple[str | bool, ...] = ()
    pattern: str = ""
    system_path: bool = False
    when: dict[str, str | bool] = {}
    scopes: tuple[Scope, ...] = ()
    subject: str = "{key}={value}"


class Upload(_Row, frozen=True):
    key: str
    values: tuple[str | bool, ...]
    vendor: str
    effect: str
    switch: str
    overridden_by: str = ""


class Option(_Row, frozen=True):
    names: tuple[str, ...]
    takes: Literal["nothing", "value", "list", "json", "assignment", "policy-file"]
    key: str = ""
    values: tuple[str, ...] = ()
    rule: str = ""
    effect: str = ""


class ClientCatalog(_Row, frozen=True):
    name: str
    version: str
    source: str
    keys: dict[str, frozenset[str]]
    types: dict[str, str | tuple[str, ...]]
    commands: tuple[str, ...]
    options: tuple[Option, ...]
    short_switches: str = ""
    hosts: tuple[str, ...] = ()
    scopes: dict[str, tuple[Scope, ...]] = {}
    settings: tuple[RiskySetting, ...] = ()
    uploads: tuple[Upload, ...] = ()
    lists: dict[str, frozenset[str]] = {}

    def is_applied(self, key: str, scope: Scope) -> bool:
        """Return whether the client reads the dotted `key` from a file of `scope`."""
        return all(scope in scopes for parent, scopes in self.scopes.items() if f"{key}.".startswith(f"{parent}."))


@cache
def load_client_catalog(client: str) -> ClientCatalog:
    return load_data(f"clients/{client}", ClientCatalog)
