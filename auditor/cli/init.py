"""`harness-audit init`."""

import os
from typing import Any

import click

from auditor.cli.options import add_activation_options, paths_argument, run_audit
from auditor.cli.output import write_file
from auditor.cli.output_guard import OutputGuard
from auditor.errors import AuditError
from auditor.model.result import Host
from auditor.model.text_formatting import format_count
lazy from auditor.config.load import CONFIG_NAME, load_config
lazy from auditor.config.starter import render_starter_config
lazy from auditor.parsers.content import read_user_file
lazy from auditor.reports.escaping import escape_line
lazy from auditor.reports.host_groups import filter_hosts, group_by_activation
lazy from auditor.reports.overview import build_overview
lazy from auditor.reports.switches import describe_switches


@click.command()
@paths_argument
@add_activation_options
def init(**options: Any) -> None:
    """Write a commented harness-audit.toml here.

    It lists the unexpected hosts under PATH by activation, commented out. An existing config is never overwritten.
    """
    # A new file would take precedence over a table in pyproject.toml.
    if existing := CONFIG_NAME if os.path.lexists(CONFIG_NAME) else load_config(read_user_file)[1]:
        raise AuditError(f"{existing} already holds a config; edit it, or remove it and run this again.")
    result = run_audit(isolated=True, select=("egress", "telemetry"), **options)
    unexpected = [host for host in filter_hosts(result, "contacted") if host.status == "unexpected"]
    comments = {
        activation: {host.host: _format_comment(host) for host in hosts}
        for activation, hosts in group_by_activation(unexpected).items()
    }
    write_file(CONFIG_NAME, [render_starter_config(comments, result.settings.config).encode()], OutputGuard())
    if overview := build_overview(result):
        click.echo(overview.headline, err=True)
    sentences = [f"Wrote {CONFIG_NAME}."]
    if unexpected:
        sentences.append(f"It lists {format_count(len(unexpected), 'unexpected host')}; uncomment those you approve.")
    if options["env"]:
        sentences.append("It does not store the --env values, which may be secrets.")
    click.echo(" ".join([*sentences, "Then run `harness-audit scan`."]), err=True)


def _format_comment(host: Host) -> str:
    location, switches = host.locations[0], describe_switches(host.reachability)
    return escape_line(f"{location.path}:{location.line}" + (f"; {switches}" if switches else ""))
