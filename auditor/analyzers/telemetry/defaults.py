"""Describes a request's activation in the terms of a telemetry entry: its default, and its switch."""

from auditor.model.activation import UNSET, Reachability, Switch
from auditor.model.network import TelemetryDefault

_USER_KINDS = ("env", "option", "setting")


def get_default(reachability: Reachability, fallback: TelemetryDefault = "unknown") -> TelemetryDefault:
    """`fallback` applies where no switch decides, as in a function that only an application calls."""
    if reachability.activation == "default":
        return "on"
    is_switched = any(switch.kind in _USER_KINDS for switch in reachability.enabled_by)
    return "opt-in" if is_switched else fallback


def format_own_switch(reachability: Reachability, vendor_switch_names: tuple[str, ...] = ()) -> str:
    """Return advice from the switches that the harness's own code reads; empty if it has none."""
    disabling = [switch for switch in reachability.disabled_by if switch.name not in vendor_switch_names]
    if disabling:
        return ", or ".join(map(_format_setting, disabling[:3]))
    if opt_outs := [switch.name for switch in reachability.enabled_by if switch.value == UNSET]:
        return f"keep {' and '.join(dict.fromkeys(opt_outs))} set"
    enabling = [switch.name for switch in reachability.enabled_by if switch.kind in _USER_KINDS]
    return f"leave {' and '.join(dict.fromkeys(enabling))} unset" if enabling else ""


def _format_setting(switch: Switch) -> str:
    return f"{switch.name}={switch.value}" if switch.kind == "env" else f"set {switch.name} to {switch.value}"
