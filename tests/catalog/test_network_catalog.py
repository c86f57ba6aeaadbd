"""Invariants within and between the catalogs in `rules/catalog/`."""

from collections import Counter
from fnmatch import fnmatchcase
from itertools import groupby

import ada_url
import pytest
import re2

from auditor.catalog.network import (
    LibrarySwitch,
    load_host_lists,
    load_offline_modules,
    load_providers,
    load_routers,
    load_sdks,
    load_tools,
    load_vendors,
)

CATALOGS = {
    "providers": load_providers(),
    "sdks": load_sdks(),
    "routers": load_routers(),
    "tools": load_tools(),
    "vendors": load_vendors(),
}
LIBRARIES = [*load_sdks(), *load_vendors()]
SWITCHES = [(library, switch) for library in LIBRARIES for switch in library.switches + library.requires]


def collect_hosts():
    groups = [entry.hosts for entries in CATALOGS.values() for entry in entries]
    groups += [hosts for router in load_routers() for hosts in (router.prefixes | router.ids).values()]
    groups += [vendor.default_hosts for vendor in load_vendors()]
    groups += [[path.partition("/")[0] for path in vendor.paths] for vendor in load_vendors()]
    return {host for hosts in (*groups, *load_host_lists().values()) for host in hosts}


def find_duplicates(values):
    return [value for value, count in Counter(values).items() if count > 1]


def test_hosts_are_normalized():
    hosts = [f"[{host}]" if ":" in host else host.replace("*", "any") for host in collect_hosts()]
    assert [host for host in hosts if ada_url.URL(f"https://{host}/").hostname != host] == []


def test_no_host_pattern_covers_a_top_level_domain():
    assert [host for host in collect_hosts() if "*" in "".join(host.split(".")[-2:])] == []


def test_key_pattern_does_not_match_its_prefix_alone():
    keys = [key for vendor in load_vendors() for key in vendor.keys]
    assert keys and [key for key in keys if not key.prefix or re2.compile(key.pattern).search(key.prefix)] == []


def test_provider_ids_are_unique():
    assert find_duplicates(provider.id for provider in load_providers()) == []


def test_sdk_names_are_unique():
    assert find_duplicates(sdk.name for sdk in load_sdks()) == []


def test_rows_of_one_vendor_are_adjacent():
    assert find_duplicates(vendor_id for vendor_id, _ in groupby(vendor.id for vendor in load_vendors())) == []


def test_only_the_main_row_of_a_vendor_has_vendor_wide_fields():
    additional_rows = [row for _, rows in groupby(load_vendors(), lambda row: row.id) for row in list(rows)[1:]]
    assert additional_rows
    assert [row.id for row in additional_rows if row.hosts or row.paths or row.keys or row.distributions] == []


@pytest.mark.parametrize("catalog_name", ["sdks", "routers", "tools", "vendors"])
def test_entries_have_a_source(catalog_name):
    assert [entry.name for entry in CATALOGS[catalog_name] if not entry.source] == []


def test_sdks_have_modules_and_hosts():
    assert [sdk.name for sdk in load_sdks() if not sdk.modules or not sdk.hosts] == []


def test_vendors_have_modules_or_hosts():
    assert [vendor.id for vendor in load_vendors() if not (vendor.modules or vendor.hosts)] == []


def test_opt_in_vendors_list_their_requirements():
    assert [vendor.id for vendor in load_vendors() if vendor.default == "opt-in" and not vendor.requires] == []


def test_import_triggers_have_no_call_conditions():
    libraries = [library for library in LIBRARIES if library.trigger == "import"]
    assert libraries
    assert [row.name for row in libraries if row.names or row.argument or row.option or row.unless_options] == []


def test_switch_languages_are_languages_of_the_library():
    assert [switch for library, switch in SWITCHES if not set(switch.languages) <= set(library.modules)] == []


def test_only_options_have_a_position():
    assert [switch for _, switch in SWITCHES if switch.position is not None and switch.kind != "option"] == []


def test_no_offline_module_is_inside_a_modeled_module():
    conflicts = [
        offline_module
        for library in (*LIBRARIES, *load_routers())
        for language, modules in library.modules.items()
        for offline_module in load_offline_modules()[language]
        for module in modules
        if offline_module == module or offline_module.startswith((f"{module}.", f"{module.removesuffix('/*')}/"))
    ]
    assert conflicts == []


def test_no_provider_is_also_a_collector_a_tunnel_or_a_sink():
    denied_hosts = [host for vendor in load_vendors() for host in vendor.hosts + vendor.default_hosts]
    denied_hosts += [host for name in ("metadata", "tunnels", "sinks") for host in load_host_lists()[name]]
    overlaps = [
        (provider_host, denied_host)
        for provider in load_providers()
        for provider_host in provider.hosts
        for denied_host in denied_hosts
        if fnmatchcase(provider_host, denied_host) or fnmatchcase(denied_host, provider_host)
    ]
    assert overlaps == []


@pytest.mark.parametrize(
    ("switch", "value", "expected"),
    [
        (LibrarySwitch("env", "OFFLINE", ("True", "1")), "TRUE", True),
        (LibrarySwitch("env", "OFFLINE", ("True", "1")), "1", True),
        (LibrarySwitch("env", "OFFLINE", ("True", "1")), "yes", False),
        (LibrarySwitch("env", "OFFLINE", ("true",), case_sensitive=True), "true", True),
        (LibrarySwitch("env", "OFFLINE", ("true",), case_sensitive=True), "True", False),
        (LibrarySwitch("env", "OFFLINE"), "0", True),
        (LibrarySwitch("env", "OFFLINE"), "", False),
    ],
)
def test_switch_compares_values_as_the_library_does(switch, value, expected):
    assert switch.is_set_by(value) is expected
