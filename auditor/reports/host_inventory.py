"""The text and JSON output of `harness-audit hosts`."""

from msgspec import to_builtins

from auditor.hosts.suffixes import get_registrable_domain
from auditor.model.findings import get_family
from auditor.model.location import Location
from auditor.model.result import Host, Result
from auditor.model.text_formatting import format_count
from auditor.reports.display import Display
from auditor.reports.escaping import format_json
from auditor.reports.host_groups import (
    ACTIVATION_TITLES,
    filter_hosts,
    group_by_activation,
    is_expected,
    sort_hosts,
    sort_vendors,
)
from auditor.reports.json_report import VERSION, serialize_facts, serialize_host, serialize_provenance, serialize_vendor
from auditor.reports.overview import build_overview
from auditor.reports.overview_text import add_overview
from auditor.reports.scope import format_host_counts, format_vendor_activation, list_coverage_rows, list_settings_rows
from auditor.reports.summary import abbreviate_roots, format_status, list_other_locations
from auditor.reports.switches import MAX_SWITCHES, describe_switches, format_call_path
from auditor.reports.terminal import LOCATION_STYLE, STYLES, TextBuilder

MAX_LOCATIONS = 2
MAX_ITEMS = 12
# The other settings affect findings, not hosts.
_HOST_SETTINGS = ("Config", "Allowed", "Activations", "Environment", "Entry points", "Gateways", "Ignored", "Excluded")


def render_json(result: Result, *, mentions: bool) -> str:
    hosts = sort_hosts(result.hosts if mentions else filter_hosts(result, "contacted"))
    report = {
        "version": VERSION,
        "hosts": [{**serialize_host(host), "domain": get_registrable_domain(host.host)} for host in hosts],
        "mentioned": len(filter_hosts(result, "mentioned")),
        "dynamic_calls": serialize_facts(result.dynamic_calls),
        "telemetry": [serialize_vendor(vendor) for vendor in sort_vendors(result.telemetry)],
        **serialize_provenance(result),
    }
    return format_json(to_builtins(report))


def render_text(result: Result, display: Display, *, mentions: bool) -> str:
    page, mentioned = TextBuilder(display, abbreviate_roots(result)), filter_hosts(result, "mentioned")
    if overview := build_overview(result):
        add_overview(page, overview)
    for activation, hosts in group_by_activation(filter_hosts(result, "contacted")).items():
        local_count = sum(host.status == "local" for host in hosts)
        count = format_count(len(hosts), "host") + (f", including {local_count} on loopback" if local_count else "")
        page.add_heading(ACTIVATION_TITLES[activation], count)
        for host in hosts:
            _add_host(page, host, result)
    _add_telemetry(page, result)
    calls = [call.location.with_label(call.callee) for call in result.dynamic_calls]
    _add_section(page, "Dynamic calls", "destinations determined at runtime", calls)
    if mentions and mentioned:
        page.add_heading("Only mentioned", "in comments, docs, tests and the like")
        for host in sort_hosts(mentioned):
            page.add_paragraph(host.host, *_format_locations(page, host.locations, 1), indent=2, hanging_indent=2)
    gaps = [
        finding.location.with_label(finding.message)
        for finding in result.failing
        if get_family(finding.rule) == "coverage"
    ]
    _add_section(page, "Not covered", "the list may be incomplete", gaps)
    page.add_heading("Scope")
    limit = display.get_limit(MAX_ITEMS)
    page.add_rows(
        [
            *(row for row in list_settings_rows(result, limit) if row[0] in _HOST_SETTINGS),
            *list_coverage_rows(result, limit),
        ]
    )
    page.add_blank_line()
    hint = "(--mentions lists the rest)" if mentioned and not mentions else ""
    page.add_paragraph(("Hosts", "bold"), f"{format_host_counts(result)}.", (hint, "dim"), hanging_indent=7)
    return page.render()


def _add_host(page: TextBuilder, host: Host, result: Result) -> None:
    style = STYLES["medium" if host.status == "provider" and not is_expected(host, result) else host.status]
    switches = describe_switches(host.reachability, page.display.get_limit(MAX_SWITCHES))
    status = format_status(host).ljust(10)
    page.add_paragraph((status, style), host.host, switches, (host.purpose, "dim"), indent=2, hanging_indent=12)
    if page.display.verbose and host.reachability.call_path:
        path = format_call_path(host.reachability.call_path, page.format_location, None)
        page.add_paragraph(("call path", "dim"), (path, LOCATION_STYLE), indent=14, hanging_indent=2)
    _add_evidence(page, host)


def _add_evidence(page: TextBuilder, host: Host) -> None:
    """Add the chain from definition to call, followed by the other locations."""
    for step, location in enumerate(host.chain):
        page.add_paragraph(
            (f"{'→ ' * bool(step)}{page.format_location(location)}", LOCATION_STYLE),
            (location.label, "dim"),
            indent=14,
            hanging_indent=2,
        )
    if others := list_other_locations(host):
        prefix = ("also" if host.chain else "", "dim")
        page.add_paragraph(prefix, *_format_locations(page, others, MAX_LOCATIONS), indent=14)


def _format_locations(page: TextBuilder, locations: tuple[Location, ...], default: int) -> list[tuple[str, str]]:
    shown = locations[: page.display.get_limit(default)]
    remainder = len(locations) - len(shown)
    return [
        *((page.format_location(location), LOCATION_STYLE) for location in shown),
        (f"+{remainder:,}" if remainder else "", "dim"),
    ]


def _add_telemetry(page: TextBuilder, result: Result) -> None:
    if result.telemetry:
        page.add_heading("Telemetry")
    for vendor in sort_vendors(result.telemetry):
        switch = describe_switches(vendor.reachability) or (vendor.switch and f"switch: {vendor.switch}")
        page.add_paragraph(
            (vendor.vendor, STYLES["telemetry"]),
            format_vendor_activation(vendor) + (switch and f"; {switch}"),
            indent=2,
            hanging_indent=2,
        )
        page.add_paragraph(*_format_locations(page, vendor.locations, MAX_LOCATIONS), indent=4)


def _add_section(page: TextBuilder, title: str, note: str, locations: list[Location]) -> None:
    if locations:
        page.add_heading(title, note)
    shown = locations[: page.display.get_limit(MAX_ITEMS)]
    for location in shown:
        page.add_paragraph((page.format_location(location), LOCATION_STYLE), location.label, indent=2, hanging_indent=2)
    page.add_omission_note(len(locations) - len(shown), indent=2)
