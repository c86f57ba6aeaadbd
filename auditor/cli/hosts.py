"""`harness-audit hosts`."""

from typing import Any

import click

from auditor.cli.options import add_tree_options, run_audit
from auditor.cli.output import check_output_paths, create_display, write_output
from auditor.cli.output_guard import create_report_guard
lazy from auditor.reports.firewall.export import export_firewall
lazy from auditor.reports.host_inventory import render_json, render_text

_FORMATS = ("text", "json", "squid", "sandbox-runtime", "cilium")


@click.command()
@click.option("--format", "report_format", type=click.Choice(_FORMATS), default="text", help="The format [text].")
@click.option("--output", metavar="FILE", type=click.Path(dir_okay=False), help="Write to FILE, not to stdout.")
@click.option("--mentions", is_flag=True, help="Also list hosts that are only mentioned, as in comments and docs.")
@click.option("-v", "--verbose", is_flag=True, help="List every location and call path.")
@add_tree_options
def hosts(report_format: str, output: str | None, mentions: bool, verbose: bool, **options: Any) -> None:
    """List the hosts that a harness contacts, and when.

    The formats squid, sandbox-runtime and cilium write a run-time allow-list for that firewall. This is an inventory,
    not a gate: it exits with 0 whatever it finds.
    """
    check_output_paths(output)
    result = run_audit(select=("egress", "telemetry"), **options)
    guard = create_report_guard(result.settings)
    if report_format == "text":
        write_output(render_text(result, create_display(output, verbose=verbose), mentions=mentions), output, guard)
    elif report_format == "json":
        write_output(render_json(result, mentions=mentions), output, guard)
    else:
        text, notes = export_firewall(result, report_format)
        write_output(text, output, guard)
        for note in notes:
            click.echo(f"harness-audit: {note}", err=True)
