"""The catalogs of providers, SDKs, tools and telemetry vendors. Each file's header documents its fields."""

from functools import cache
from typing import Literal

from msgspec import Struct

from auditor.catalog.data import load_data
from auditor.model.network import TelemetryDefault

Names = tuple[str, ...]
Language = Literal["python", "javascript", "go", "rust"]


# `eq=False` compares and hashes entries by identity, so that they can be dictionary keys.
class _Entry(Struct, frozen=True, eq=False, rename="kebab", forbid_unknown_fields=True, kw_only=True):
    name: str
    hosts: Names = ()
    source: str = ""


class Provider(_Entry, frozen=True):
    id: str
    key_variables: Names = ()


class LibrarySwitch(Struct, frozen=True, rename="kebab", forbid_unknown_fields=True):
    """An input that a library reads to disable (`switches`) or enable (`requires`) a request."""

    kind: Literal["env", "option", "call", "attribute", "setting"]
    name: str
    values: Names = ()
    case_sensitive: bool = False
    read: Literal["import", "construction", "request"] = "construction"
    position: int | None = None
    languages: tuple[Language, ...] = ()
    hosts: Names = ()
    # The variable that the library reads instead of this one, unless it is empty.
    overridden_by: str = ""

    def is_available_in(self, language: str) -> bool:
        return not self.languages or language in self.languages

    def is_set_by(self, value: str) -> bool:
        """Return whether the library accepts `value`. Boolean literals are passed as "true" and "false"."""
        if not self.values:
            return bool(value)
        return (value if self.case_sensitive else value.lower()) in (
            accepted if self.case_sensitive else accepted.lower() for accepted in self.values
        )


class Library(_Entry, frozen=True, kw_only=True):
    modules: dict[Language, Names] = {}
    trigger: Literal["import", "construction", "call"] = "construction"
    names: Names = ()
    argument: str = ""
    option: str = ""
    unless_options: Names = ()
    base_url: Names = ()
    base_url_variables: Names = ()
    switches: tuple[LibrarySwitch, ...] = ()
    requires: tuple[LibrarySwitch, ...] = ()


class Sdk(Library, frozen=True):
    purpose: str


class Router(Library, frozen=True):
    prefixes: dict[str, Names] = {}
    ids: dict[str, Names] = {}


class Tool(_Entry, frozen=True):
    purpose: str
    command: Names


class PublicKey(Struct, frozen=True):
    prefix: str
    pattern: str


class Vendor(Library, frozen=True):
    id: str
    kind: str
    default: TelemetryDefault = "unknown"
    distributions: Names = ()
    default_hosts: Names = ()
    paths: Names = ()
    keys: tuple[PublicKey, ...] = ()
    on_variables: Names = ()


@cache
def load_providers() -> list[Provider]:
    return load_data("catalog/providers", dict[str, list[Provider]])["provider"]


@cache
def load_sdks() -> list[Sdk]:
    return load_data("catalog/sdks", dict[str, list[Sdk]])["sdk"]


@cache
def load_routers() -> list[Router]:
    return load_data("catalog/routers", dict[str, list[Router]])["router"]


@cache
def load_tools() -> list[Tool]:
    return load_data("catalog/tools", dict[str, list[Tool]])["tool"]


@cache
def load_vendors() -> list[Vendor]:
    """Return one row per kind of request. Rows of one vendor share its `id`, and the first is its main request."""
    return load_data("catalog/telemetry", dict[str, list[Vendor]])["vendor"]


@cache
def load_offline_modules() -> dict[Language, Names]:
    """Return, per language, the import path prefixes of packages that have no default endpoint."""
    return load_data("catalog/offline", dict[Language, Names])


@cache
def load_host_lists() -> dict[str, Names]:
    """Return the lists `metadata`, `tunnels`, `sinks`, `identifiers` and `container-registries`."""
    return load_data("catalog/hosts", dict[str, Names])
