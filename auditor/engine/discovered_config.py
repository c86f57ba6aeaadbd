"""A config that was discovered, and not specified with `--config`, can waive a finding but cannot hide it."""

from msgspec import structs

from auditor.hosts.status import get_endpoint_statuses
from auditor.model.facts import FactStore
from auditor.model.network import Endpoint
from auditor.model.result import ConfigEffect, Result
from auditor.model.settings import Config, Settings
from auditor.sources.links import EXCLUDED


def remove_discovered_selection(settings: Settings) -> Settings:
    """Return `settings` with only the `select` and `ignore` of the command line, if the config was discovered."""
    options = settings.discovered_config_options
    return replace_selection(settings, options) if options else settings


def replace_selection(settings: Settings, selection: Config) -> Settings:
    config = structs.replace(settings.config, select=selection.select, ignore=selection.ignore)
    return structs.replace(settings, config=config)


def add_config_effect(result: Result, fact_store: FactStore) -> Result:
    """Add to `result` the counts of what its discovered config waived, allowed and excluded."""
    config, options = result.settings.config, result.settings.discovered_config_options
    if not options:
        return result
    contacted = [endpoint for endpoint in fact_store.get_all(Endpoint) if endpoint.use == "contacted"]
    config_without_allowances = structs.replace(
        fact_store.config,
        allow_hosts=options.allow_hosts,
        allow_activations=options.allow_activations,
        gateway_hosts=(),
    )
    statuses = zip(
        contacted,
        get_endpoint_statuses(contacted, fact_store.config),
        get_endpoint_statuses(contacted, config_without_allowances),
        strict=True,
    )
    effect = ConfigEffect(
        waived_count=sum(entry.by == "config" for entry in result.waived),
        allowed_count=len({endpoint.host for endpoint, status, default_status in statuses if status != default_status}),
        excluded_count=sum(skipped.count for skipped in result.coverage.skipped if skipped.reason == EXCLUDED),
    )
    has_effect = any(structs.astuple(effect)) or (config.select, config.ignore) != (options.select, options.ignore)
    return structs.replace(result, config_effect=effect) if has_effect else result
