"""The overview in the text reports of `scan` and `hosts`."""

from auditor.reports.overview import NO_SWITCH, Overview
from auditor.reports.switches import MAX_PATH_STEPS, MAX_SWITCHES, describe_switches, format_call_path
from auditor.reports.terminal import LOCATION_STYLE, STYLES, TextBuilder

MAX_REQUESTS = 20
MAX_NAME_WIDTH = 32


def add_overview(page: TextBuilder, overview: Overview) -> None:
    display = page.display
    page.add_paragraph((overview.headline, "bold"))
    requests = overview.requests[: display.get_limit(MAX_REQUESTS)]
    name_width = min(max((len(request.name) for request in requests), default=0), MAX_NAME_WIDTH)
    for request in requests:
        switches = describe_switches(request.reachability, display.get_limit(MAX_SWITCHES))
        page.add_paragraph(
            (
                request.status.ljust(10),
                "green"
                if request.is_expected
                else STYLES["telemetry" if request.status == "telemetry" else "unexpected"],
            ),
            (request.name.ljust(name_width), "bold"),
            (switches, "green") if switches else (NO_SWITCH, "dim"),
            indent=2,
            hanging_indent=12,
        )
        path = format_call_path(request.path, page.format_location, display.get_limit(MAX_PATH_STEPS))
        page.add_paragraph((path, LOCATION_STYLE), indent=14, hanging_indent=2)
    page.add_omission_note(len(overview.requests) - len(requests), indent=2)
    if overview.exports:
        page.add_heading("To turn off what can be turned off:")
        for command in overview.exports:
            page.add_line(command, indent=2)
        page.add_paragraph(overview.remainder)
    if overview.caveat:
        page.add_paragraph((overview.caveat, "dim"))
