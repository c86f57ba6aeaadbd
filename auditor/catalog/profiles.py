"""The deployment profiles in `rules/profiles.toml`."""

from functools import cache

from msgspec import Struct

from auditor.catalog.data import load_data
from auditor.model.findings import Severity
from auditor.model.settings import Config, Profile


class ProfileEntry(Struct, frozen=True, rename="kebab", forbid_unknown_fields=True):
    severity: dict[str, Severity] = {}
    gateway_hosts: tuple[str, ...] = ()


@cache
def load_profiles() -> dict[Profile, ProfileEntry]:
    return load_data("profiles", dict[Profile, ProfileEntry])


def get_gateway_hosts(config: Config) -> tuple[str, ...]:
    """Return the allow-list entries of the gateway; empty if `config.profile` has no gateway."""
    defaults = load_profiles()[config.profile].gateway_hosts
    return defaults and (config.gateway_hosts or defaults)
