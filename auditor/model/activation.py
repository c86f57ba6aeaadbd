"""When a request happens, and the switches that change that."""

from collections.abc import Iterable
from typing import Literal, get_args

from msgspec import Struct

from auditor.model.location import Location

# Ordered from most to least active.
Activation = Literal["default", "unknown", "tool", "opt-in", "command", "build"]
ACTIVATIONS: tuple[Activation, ...] = get_args(Activation)

SwitchKind = Literal["env", "option", "setting", "command", "tool", "api"]
# The value of a variable that enables a request by its absence: an opt-out that is in effect.
UNSET = "(unset)"

# The values of an enabling switch that can stand for others, as `true` does for every non-empty string.
_INEXACT_VALUES = ("", "true", "false", "1", "0")


class Switch(Struct, frozen=True, order=True):
    """An input that enables or disables a request. An empty `value` means that any value does."""

    kind: SwitchKind
    name: str
    value: str = ""


class Reachability(Struct, frozen=True):
    """The activation of one call site, or of all call sites of one host."""

    activation: Activation = "unknown"
    # From the entry point to the request.
    call_path: tuple[Location, ...] = ()
    enabled_by: tuple[Switch, ...] = ()
    # Each of these guards every `default` path. The harness's own switches precede a vendor's.
    disabled_by: tuple[Switch, ...] = ()


def is_more_active(activation: Activation, other: Activation) -> bool:
    return ACTIVATIONS.index(activation) < ACTIVATIONS.index(other)


def merge_reachability(call_sites: Iterable[Reachability]) -> Reachability:
    """Return the most active of `call_sites`, with the `disabled_by` switches that all equally active ones share."""
    candidates = list(call_sites)
    best = min(candidates, key=lambda site: ACTIVATIONS.index(site.activation), default=Reachability())
    peers = [site for site in candidates if site.activation == best.activation]
    enabling = {(switch.name, switch.value) for site in candidates for switch in site.enabled_by}
    return Reachability(
        best.activation,
        next((site.call_path for site in peers if site.call_path), ()),
        tuple(dict.fromkeys(switch for site in peers for switch in site.enabled_by)),
        tuple(
            switch
            for switch in best.disabled_by
            if all(any(other.name == switch.name for other in site.disabled_by) for site in peers)
            # A switch that only moves the request to another call site disables nothing.
            and enabling.isdisjoint((switch.name, value) for value in (switch.value, *_INEXACT_VALUES))
        ),
    )
