"""Checks that a harness sends no telemetry."""

from collections import defaultdict
from collections.abc import Iterator

from auditor.extraction.extractor import Check
from auditor.model.activation import ACTIVATIONS
from auditor.model.facts import FactStore
from auditor.model.findings import Finding
from auditor.model.network import Telemetry, TelemetrySwitchedOff, merge_telemetry_reachability, resolve_telemetry

# The strongest evidence comes first.
_EVIDENCE_ORDER = ("sdk", "framework", "beacon", "host", "key", "setting", "local", "dependency")
_DEFAULT_TEXTS = {
    "on": " It is on by default.",
    "opt-in": " It is opt-in.",
    "off": " It is switched off.",
    "unknown": "",
}


def check_telemetry(fact_store: FactStore) -> Iterator[Finding]:
    """Yield one finding per vendor and file. A dependency is noted only where nothing else shows its vendor."""
    indicators = resolve_telemetry(fact_store.get_all(Telemetry), fact_store.get_all(TelemetrySwitchedOff))
    used_vendors = {indicator.vendor for indicator in indicators if indicator.evidence != "dependency"}
    groups: defaultdict[tuple[str, str], list[Telemetry]] = defaultdict(list)
    for indicator in indicators:
        if indicator.evidence != "dependency" or indicator.vendor not in used_vendors:
            groups[indicator.location.path, indicator.vendor].append(indicator)
    for group in groups.values():
        first = min(
            group, key=lambda item: (item.default == "off", _EVIDENCE_ORDER.index(item.evidence), item.location)
        )
        active = [indicator for indicator in group if indicator.default != "off"] or group
        most_active = min(
            (item for item in active if item.evidence == first.evidence),
            key=lambda item: (ACTIVATIONS.index(item.reachability.activation), item.location),
        )
        advice = f" Switch: {most_active.switch.rstrip('.')}." if most_active.switch and first.default != "off" else ""
        message = f"{first.detail.rstrip('.')}.{_DEFAULT_TEXTS[most_active.default]}{advice}"
        reachability = merge_telemetry_reachability(active)
        yield Finding(_select_rule(first), first.location, message, first.vendor, reachability=reachability)


def _select_rule(indicator: Telemetry) -> str:
    match indicator.evidence, indicator.default:
        case _, "off":
            return "telemetry/switched-off"
        case ("dependency", _) | ("framework" | "setting", "unknown"):
            return "telemetry/declared-dependency"
        case "sdk", _:
            return "telemetry/sdk"
        case "framework", _:
            return "telemetry/framework-default"
        case "beacon", _:
            return "telemetry/first-party-beacon"
        case "host", _:
            return "telemetry/collector-host"
        case "key", _:
            return "telemetry/client-key"
        case "setting", _:
            return "telemetry/switched-on"
    return "telemetry/no-remote-endpoint"


CHECKS: list[Check] = [check_telemetry]
