"""`harness-audit scan`."""

from typing import Any

import click

from auditor.cli.options import add_selection_options, add_tree_options, run_audit
from auditor.cli.output import check_output_paths, create_display, write_output
from auditor.cli.output_guard import create_report_guard
from auditor.reports import FORMATS, render
from auditor.reports.display import MAX_SARIF_RESULTS


def _parse_reports(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> list[tuple[str, str]]:
    reports = [value.partition("=")[::2] for value in values]
    if not all(report_format in FORMATS and path for report_format, path in reports):
        raise click.BadParameter(f"write it as FORMAT=FILE, with one of {', '.join(FORMATS)}.")
    return reports


@click.command()
@click.option("--format", "report_format", type=click.Choice(FORMATS), default="text", help="The report [text].")
@click.option("--output", metavar="FILE", type=click.Path(dir_okay=False), help="Write it here, not to stdout.")
@click.option(
    "--report", "reports", metavar="FORMAT=FILE", multiple=True, callback=_parse_reports, help="Write another as well."
)
@click.option("--sarif-category", metavar="NAME", default="", help="Tell this SARIF upload from a commit's others.")
@click.option("-v", "--verbose", is_flag=True, help="List every finding, waiver and control in the text report.")
@add_tree_options
@add_selection_options
@click.option("--baseline", metavar="FILE", type=click.Path(), help="Do not count the findings in this baseline.")
@click.option("--since", metavar="REF", help="Fail only on what is new since the merge base with REF.")
@click.option("--staged", is_flag=True, help="Audit Git's index, not the disk.")
@click.option("--checkpoint", metavar="FILE", type=click.Path(), help="Prove the trail only grew since `trail seal`.")
def scan(
    report_format: str,
    output: str | None,
    reports: list[tuple[str, str]],
    sarif_category: str,
    verbose: bool,
    **options: Any,
) -> int:
    """Audit a harness.

    Exits with 0 if it passes, 1 on a finding at or above --fail-on, and 2 if the audit could not be done.
    """
    requested_reports = dict.fromkeys([*reports, (report_format, output or "-")])
    # The GitHub report ends with the text one.
    targets = [
        (name, path) for name, path in requested_reports if name != "text" or ("github", path) not in requested_reports
    ]
    check_output_paths(*(path for _, path in targets))
    result = run_audit(**options)
    # Check every path first, so that a refusal leaves all of them unchanged.
    guard = create_report_guard(result.settings)
    for _, path in targets:
        guard.check(path)
    for name, path in targets:
        write_output(
            render(result, name, create_display(path, verbose=verbose, sarif_category=sarif_category)), path, guard
        )
    if len(result.findings) > MAX_SARIF_RESULTS and "sarif" in dict(targets):
        kept = f"the {MAX_SARIF_RESULTS:,} worst of {len(result.findings):,} findings"
        click.echo(f"harness-audit: the SARIF report contains {kept}, since GitHub keeps no more.", err=True)
    return 0 if result.passed else 1
