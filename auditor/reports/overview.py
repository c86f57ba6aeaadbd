"""The overview that reports start with: what is contacted by default, why, and how to disable it."""

from collections import Counter

from msgspec import Struct

from auditor.model.activation import Activation, Reachability
from auditor.model.location import Location
from auditor.model.result import Result, TelemetryVendor
from auditor.model.text_formatting import format_count, format_list
from auditor.reports.host_groups import HOST_STATUSES, filter_hosts, is_expected
from auditor.reports.summary import format_status
from auditor.reports.switches import is_any_set, select_variables

MAX_REMAINING_NAMES = 8
NO_SWITCH = "no switch found"

# In the order of the headline.
_CONDITIONS: dict[Activation, str] = {
    "opt-in": "after opt-in",
    "tool": "on a tool call",
    "command": "on a command",
    "build": "at build time",
    "unknown": "with unknown activation",
}


class DefaultRequest(Struct, frozen=True):
    """A host, or a telemetry vendor with no known host, whose activation is `default`."""

    name: str
    status: str
    is_expected: bool
    reachability: Reachability
    # The call path, or if there is none, the first location of the host.
    path: tuple[Location, ...]


class Overview(Struct, frozen=True):
    headline: str
    requests: list[DefaultRequest]
    # Shell commands that disable the requests.
    exports: list[str]
    # The sentence about what the exports leave enabled. Empty if there are none.
    remainder: str
    # The sentence about what the counts may miss, or an empty string.
    caveat: str


def build_overview(result: Result) -> Overview | None:
    """Return None if neither `egress` nor `telemetry` was selected."""
    if not any(map(result.settings.config.is_family_selected, ("egress", "telemetry"))):
        return None
    hosts = [host for host in filter_hosts(result, "contacted") if host.status != "local"]
    # Not `sort_hosts`, which loads the public suffix list.
    hosts.sort(key=lambda host: HOST_STATUSES.index(host.status))
    requests = [
        DefaultRequest(
            host.host,
            format_status(host),
            is_expected(host, result),
            host.reachability,
            host.reachability.call_path or host.locations[:1],
        )
        for host in hosts
        if host.reachability.activation == "default"
    ]
    vendors = _list_hostless_vendors(result)
    requests += [
        DefaultRequest(
            vendor.vendor,
            "telemetry",
            False,
            vendor.reachability,
            vendor.reachability.call_path or vendor.locations[:1],
        )
        for vendor in vendors
    ]
    variables = select_variables(
        # A harness needs its model, so an expected provider is never the reason for a variable.
        (request.reachability for request in requests if not (request.status == "provider" and request.is_expected)),
        (
            switch
            for host in hosts
            if host.reachability.activation != "default"
            for switch in host.reachability.enabled_by
        ),
    )
    counts = Counter(host.reachability.activation for host in hosts)
    return Overview(
        _format_headline(counts, len(vendors), result),
        requests,
        [f"export {name}={value}" for name, value in variables.items()],
        _format_remainder(requests, variables, counts["unknown"]) if variables else "",
        _format_caveat(result),
    )


def _list_hostless_vendors(result: Result) -> list[TelemetryVendor]:
    """Return the vendors with activation `default` that no default collector host in their files represents."""
    collector_paths = {
        location.path
        for host in filter_hosts(result, "contacted")
        if host.status == "telemetry" and host.reachability.activation == "default"
        for location in host.locations
    }
    return [
        vendor
        for vendor in result.telemetry
        if vendor.reachability.activation == "default"
        and vendor.default != "off"
        and collector_paths.isdisjoint(location.path for location in vendor.locations)
    ]


def _format_headline(counts: Counter[Activation], vendor_count: int, result: Result) -> str:
    destinations = [format_count(counts["default"], "host")] if counts["default"] else []
    destinations += [format_count(vendor_count, "telemetry vendor")] if vendor_count else []
    loopback = [host.reachability.activation for host in filter_hosts(result, "contacted") if host.status == "local"]
    if destinations:
        headline = f"Contacts {' and '.join(destinations)} by default"
    elif counts["unknown"]:
        headline = "No host is known to be contacted by default"
    else:
        headline = "Contacts only loopback by default" if "default" in loopback else "Contacts no host by default"
    others = [(counts[activation], condition) for activation, condition in _CONDITIONS.items() if counts[activation]]
    if not others:
        return f"{headline}."
    (count, condition), *others = others
    first = f"{count:,} more" if counts["default"] else format_count(count, "host")
    return f"{headline}; {first} {condition}{''.join(f', {count:,} {condition}' for count, condition in others)}."


def _format_remainder(requests: list[DefaultRequest], variables: dict[str, str], unknown_count: int) -> str:
    names = [request.name for request in requests if not is_any_set(request.reachability.disabled_by, variables)]
    unknown = f"{format_count(unknown_count, 'host')} with unknown activation"
    if names:
        suffix = f"; possibly also {unknown}" if unknown_count else ""
        return f"Still contacted by default after that: {format_list(names, MAX_REMAINING_NAMES)}{suffix}."
    if unknown_count:
        return f"After that, only the {unknown} may be contacted by default."
    return "After that, no host is contacted by default."


def _format_caveat(result: Result) -> str:
    call_count, gap_count = len(result.dynamic_calls), result.coverage.gaps
    omissions = [f"{format_count(call_count, 'call')} with a runtime destination"] if call_count else []
    omissions += [f"{format_count(gap_count, 'path')} not fully analyzed"] if gap_count else []
    return f"Not counted: {'; '.join(omissions)}." if omissions else ""
