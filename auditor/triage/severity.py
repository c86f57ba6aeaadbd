"""Determines the enabled rules and their severities."""

from msgspec import structs

from auditor.catalog.profiles import load_profiles
from auditor.catalog.rules import load_rules
from auditor.model.findings import Rule
from auditor.model.settings import Config


def get_enabled_rules(config: Config) -> dict[str, Rule]:
    severities = load_profiles()[config.profile].severity | config.severity
    return {
        rule.id: structs.replace(rule, severity=severities.get(rule.id, rule.severity))
        for rule in load_rules().values()
        if config.is_rule_selected(rule.id) and (not rule.profiles or config.profile in rule.profiles)
    }
