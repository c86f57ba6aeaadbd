"""One self-contained page for a reviewer. Its content security policy lets it load nothing."""

import hashlib
import re
from base64 import b64encode
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from auditor.hosts.suffixes import get_registrable_domain
from auditor.model.findings import SEVERITIES, get_family
from auditor.model.result import Result
from auditor.model.text_formatting import format_count, format_list
from auditor.reports import charts, scope, summary
from auditor.reports.display import Display
from auditor.reports.escaping import escape_line
from auditor.reports.host_groups import ACTIVATION_TITLES, filter_hosts, group_by_activation, sort_hosts, sort_vendors
from auditor.reports.overview import NO_SWITCH, build_overview
from auditor.reports.switches import format_call_steps, format_switch


def render_html_report(result: Result, _display: Display) -> str:
    environment = _get_environment()
    style, script = (Markup(environment.get_template(name).render()) for name in ("report.css", "report.js"))
    return environment.get_template("report.html").render(
        result=result,
        groups=summary.group_findings(result),
        overview=build_overview(result),
        diagram=charts.layout_host_diagram(result),
        hosts_by_activation=group_by_activation(filter_hosts(result, "contacted")),
        vendors=sort_vendors(result.telemetry),
        mentioned=sort_hosts(filter_hosts(result, "mentioned")),
        style=style,
        script=script,
    )


@cache
def _get_environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("auditor.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        finalize=_escape_control_characters,
    )
    environment.globals.update(
        summary=summary,
        scope=scope,
        charts=charts,
        SEVERITIES=SEVERITIES,
        ACTIVATION_TITLES=ACTIVATION_TITLES,
        NO_SWITCH=NO_SWITCH,
    )
    environment.filters.update(
        format_count=format_count,
        format_call_steps=lambda steps: format_call_steps(steps, summary.format_location),
        format_switch=format_switch,
        get_registrable_domain=get_registrable_domain,
        format_list=format_list,
        get_family=get_family,
        format_location=summary.format_location,
        format_message=summary.format_message,
        split_snippet=summary.split_snippet,
        collapse_whitespace=summary.collapse_whitespace,
        format_code=_format_code,
        compute_digest=_compute_digest,
    )
    return environment


def _escape_control_characters(value: object) -> object:
    """Jinja calls this on every printed value, before HTML escaping."""
    return escape_line(value) if type(value) is str else value


def _format_code(text: str) -> Markup:
    """Escape `text`, converting backtick spans to `code` elements."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(escape_line(text)))))


def _compute_digest(text: str) -> str:
    return f"sha256-{b64encode(hashlib.sha256(text.encode()).digest()).decode()}"
