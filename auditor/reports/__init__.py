"""The registry of report formats. A report reads only the result."""

from collections.abc import Callable

from auditor.errors import AuditError
from auditor.model.result import Result
from auditor.reports.display import Display
lazy from auditor.reports.github_report import render_github_report
lazy from auditor.reports.html_report import render_html_report
lazy from auditor.reports.json_report import render_json_report
lazy from auditor.reports.markdown_report import render_markdown_report
lazy from auditor.reports.sarif_report import render_sarif_report
lazy from auditor.reports.text_report import render_text_report

# The lambdas defer each lazy import until its format is requested.
_RENDERERS: dict[str, Callable[[], Callable[[Result, Display], str]]] = {
    "text": lambda: render_text_report,
    "json": lambda: render_json_report,
    "sarif": lambda: render_sarif_report,
    "html": lambda: render_html_report,
    "markdown": lambda: render_markdown_report,
    "github": lambda: render_github_report,
}
FORMATS = tuple(_RENDERERS)


def render(result: Result, report_format: str, display: Display | None = None) -> str:
    if report_format not in _RENDERERS:
        raise AuditError(f"unknown report format {report_format!r}; use one of {', '.join(FORMATS)}.")
    return _RENDERERS[report_format]()(result, display or Display())
