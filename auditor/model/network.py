"""Facts about the network destinations of a harness."""

from typing import Literal

from msgspec import structs

from auditor.model.activation import Reachability, merge_reachability
from auditor.model.facts import Fact
from auditor.model.location import Location

Use = Literal["contacted", "mentioned"]
HostStatus = Literal["local", "provider", "allowed", "unexpected", "telemetry"]
TelemetryDefault = Literal["on", "opt-in", "off", "unknown"]
# The origin of a host: a literal in code, config or a command; an SDK or tool default; a telemetry collector; an image
# registry; or a pattern match in a format that has no parser.
Via = Literal["code", "config", "command", "sdk", "collector", "image", "text"]

FIRST_PARTY = "first-party"


class Endpoint(Fact, frozen=True):
    """A host in WHATWG form, with `*` for each segment that is determined at runtime."""

    host: str
    use: Use
    via: Via
    scheme: str = ""
    port: int | None = None
    purpose: str = ""
    # From the definition to the call, where the two differ.
    chain: tuple[Location, ...] = ()
    url_path: str = ""
    reachability: Reachability = Reachability()
    # Whether the request has a body or a computed query. None if that is unknown.
    sends_data: bool | None = None


class DynamicCall(Fact, frozen=True):
    """A network call whose destination is determined at runtime."""

    callee: str


class TlsCheckOff(Fact, frozen=True):
    setting: str
    is_optional: bool


class Telemetry(Fact, frozen=True):
    """A telemetry indicator. A declared `dependency`, or a `local` exporter, sends nothing by itself."""

    vendor: str
    evidence: Literal["sdk", "framework", "host", "key", "beacon", "setting", "dependency", "local"]
    detail: str
    default: TelemetryDefault = "unknown"
    switch: str = ""
    # The vendor's collector hosts, used if the source code specifies none.
    default_hosts: tuple[str, ...] = ()
    # The vendor's variables and settings that disable this request.
    switch_names: tuple[str, ...] = ()
    reachability: Reachability = Reachability()


class TelemetrySwitchedOff(Fact, frozen=True):
    """The harness sets the variable or setting `name` of `vendor` outside code."""

    vendor: str
    name: str


def resolve_telemetry(indicators: list[Telemetry], switches: list[TelemetrySwitchedOff]) -> list[Telemetry]:
    """Apply `switches` to `indicators`, and drop beacons in files that already have a vendor indicator."""
    set_switches = {(switch.vendor, switch.name) for switch in switches}
    vendor_paths = {
        indicator.location.path
        for indicator in indicators
        if indicator.vendor != FIRST_PARTY and indicator.evidence in ("sdk", "host")
    }
    return [
        structs.replace(indicator, default="off")
        if any((indicator.vendor, name) in set_switches for name in indicator.switch_names)
        else indicator
        for indicator in indicators
        if indicator.evidence != "beacon" or indicator.location.path not in vendor_paths
    ]


def merge_telemetry_reachability(indicators: list[Telemetry]) -> Reachability:
    """Merge the `indicators` that cause a request, so that a declared dependency cannot make a vendor `unknown`."""
    call_sites = [
        indicator
        for indicator in indicators
        if indicator.evidence in ("sdk", "framework", "host", "beacon")
        or (indicator.evidence in ("key", "setting") and indicator.reachability.activation != "unknown")
    ]
    return merge_reachability(indicator.reachability for indicator in call_sites or indicators)


def sort_by_evidence(endpoints: list[Endpoint]) -> list[Endpoint]:
    """Sort literal `endpoints` before implied ones, and those with a `chain` before those without."""
    return sorted(
        endpoints,
        key=lambda endpoint: (endpoint.via == "image", endpoint.via == "sdk", not endpoint.chain, endpoint.location),
    )
