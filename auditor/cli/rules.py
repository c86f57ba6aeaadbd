"""`harness-audit rules`."""

import click

from auditor.catalog.rules import load_rules
from auditor.cli.output import create_display, write_stdout
from auditor.model.findings import FAMILIES, get_family
from auditor.reports.rule_pages import render_rule_list, render_rules_json


@click.command()
@click.argument("families", metavar="[FAMILY]...", nargs=-1, type=click.Choice(FAMILIES))
@click.option("--format", "report_format", type=click.Choice(("text", "json")), default="text", help="The list [text].")
def rules(families: tuple[str, ...], report_format: str) -> None:
    """List the rules, or those of some families."""
    selected_rules = [rule for rule in load_rules().values() if not families or get_family(rule.id) in families]
    write_stdout(
        render_rules_json(selected_rules)
        if report_format == "json"
        else render_rule_list(selected_rules, create_display(None))
    )
