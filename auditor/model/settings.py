"""The settings of an audit: the config file, overridden by command-line options."""

import datetime
from typing import Literal

from msgspec import Struct

from auditor.model.activation import Activation
from auditor.model.findings import Severity, get_family

Profile = Literal["standard", "sovereign", "gateway"]

# Replaces every value of `Config.env` and `Settings.environment` in a result.
HIDDEN_VALUE = "********"


class Waiver(Struct, frozen=True, forbid_unknown_fields=True):
    rule: str
    reason: str
    path: str = ""
    subject: str = ""
    expires: datetime.date | None = None


class HostAllowance(Struct, frozen=True, forbid_unknown_fields=True):
    """An allow-list entry that admits `host` only with one of `activations`."""

    host: str
    activations: tuple[Activation, ...]


class Config(Struct, frozen=True, rename="kebab", forbid_unknown_fields=True):
    """The keys of `harness-audit.toml`. Paths and globs are relative to the working directory."""

    allow_hosts: tuple[str | HostAllowance, ...] = ()
    profile: Profile = "standard"
    fail_on: Severity = "high"
    select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    state: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    include_dependencies: bool = False
    baseline: str = ""
    inline_ignores: bool = False
    waivers: tuple[Waiver, ...] = ()
    severity: dict[str, Severity] = {}
    schemas: dict[str, str] = {}
    pinned_policy: str = ""
    forbid_trace_args: bool = False
    gateway_hosts: tuple[str, ...] = ()
    require_controls: tuple[str, ...] = ()
    # `MODULE:NAME[.METHOD]` entries that replace the discovered entry points.
    entry: tuple[str, ...] = ()
    allow_activations: tuple[Activation, ...] = ()
    # Analyzers read `Settings.environment`, which merges these two.
    env: dict[str, str] = {}
    env_files: tuple[str, ...] = ()

    def is_rule_selected(self, rule_id: str) -> bool:
        """Return whether `rule_id` runs. `select` does not disable coverage rules, so unread input cannot pass."""
        family = get_family(rule_id)
        if rule_id in self.ignore or family in self.ignore:
            return False
        return not self.select or rule_id in self.select or family in (*self.select, "coverage")

    def is_family_selected(self, family: str) -> bool:
        return family not in self.ignore and (not self.select or family in map(get_family, self.select))


class Settings(Struct, frozen=True):
    paths: tuple[str, ...] = (".",)
    config: Config = Config()
    # The file that `config` came from; empty for the defaults.
    config_path: str = ""
    # Set only if `config_path` was discovered: the selection and the host allowances of the command line alone.
    discovered_config_options: Config | None = None
    isolated: bool = False
    since: str = ""
    staged: bool = False
    checkpoint: str = ""
    # The baseline is about to be replaced, so it is not read.
    writes_baseline: bool = False
    # The variables from `--env-file` and `--env`, and from their config keys.
    environment: dict[str, str] = {}
    # Neither option changes the result. With `workers` = 0, the count depends on the input size.
    workers: int = 0
    prefilter: bool = True
