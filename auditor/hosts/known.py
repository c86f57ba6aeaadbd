"""Looks up hosts in the catalogs."""

import re
from collections.abc import Iterable
from functools import cache

from auditor.catalog.network import Provider, Vendor, load_host_lists, load_providers, load_sdks, load_vendors
from auditor.hosts.kinds import parse_ip

# An inner `*` matches one label, except `s3`: anyone can create a bucket under that label.
_SINGLE_LABEL = r"(?!s3\b)[^.]+"


class HostTable[Entry]:
    def __init__(self, entries: Iterable[tuple[str, Entry]]) -> None:
        self._exact: dict[str, Entry] = {}
        # Wildcard patterns, indexed by their last two labels.
        self._patterns: dict[str, list[tuple[str, Entry]]] = {}
        for pattern, entry in entries:
            self._exact.setdefault(pattern, entry)
            if "*" in pattern:
                self._patterns.setdefault(_get_domain(pattern), []).append((pattern, entry))

    def get(self, host: str) -> Entry | None:
        host = str(parse_ip(host) or host)
        if host in self._exact:
            return self._exact[host]
        for pattern, entry in self._patterns.get(_get_domain(host), ()):
            if _matches_pattern(pattern, host):
                return entry
        return None


def _get_domain(host: str) -> str:
    return ".".join(host.rsplit(".", 2)[-2:])


def _matches_pattern(pattern: str, host: str) -> bool:
    prefix, suffix = (".+", pattern[1:]) if pattern.startswith("*.") else ("", pattern)
    return re.fullmatch(prefix + _SINGLE_LABEL.join(map(re.escape, suffix.split("*"))), host) is not None


@cache
def _load_provider_table() -> HostTable[Provider]:
    return HostTable((host, provider) for provider in load_providers() for host in provider.hosts)


@cache
def _load_vendor_table() -> HostTable[Vendor]:
    return HostTable((host, vendor) for vendor in load_vendors() for host in vendor.hosts)


@cache
def _load_host_list_table() -> HostTable[str]:
    return HostTable((host, name) for name, hosts in load_host_lists().items() for host in hosts)


@cache
def _load_purpose_table() -> HostTable[str]:
    return HostTable((host, sdk.purpose) for sdk in load_sdks() for host in sdk.hosts)


def find_provider(host: str) -> Provider | None:
    return _load_provider_table().get(host)


def find_vendor(host: str) -> Vendor | None:
    return _load_vendor_table().get(host)


def find_host_list(host: str) -> str:
    """Return the name of the list in `rules/catalog/hosts.toml` that contains `host`, or an empty string."""
    return _load_host_list_table().get(host) or ""


def find_purpose(host: str) -> str:
    """Return the `purpose` of the catalog SDK that contacts `host`, or an empty string."""
    return _load_purpose_table().get(host) or ""
