"""`harness-audit explain`."""

import click

from auditor.catalog.controls import load_controls
from auditor.catalog.rules import load_rules, suggest_name
from auditor.cli.output import create_display, write_stdout
from auditor.errors import AuditError
from auditor.model.findings import FAMILIES, get_family
from auditor.reports.rule_pages import render_control_page, render_rule_list, render_rule_page


def _list_names() -> list[str]:
    return [*load_rules(), *load_controls(), *FAMILIES]


def _complete_name(_context: click.Context, _argument: click.Parameter, prefix: str) -> list[str]:
    return [name for name in _list_names() if name.startswith(prefix)]


@click.command()
@click.argument("name", metavar="RULE", shell_complete=_complete_name)
@click.option("-v", "--verbose", is_flag=True, help="Show every example.")
def explain(name: str, verbose: bool) -> None:
    """Explain a rule or a control, with examples."""
    rules, controls, display = load_rules(), load_controls(), create_display(None, verbose=verbose)
    if name in rules:
        write_stdout(render_rule_page(rules[name], controls, display))
    elif name in controls:
        write_stdout(
            render_control_page(
                name, controls[name], [rule for rule in rules.values() if name in rule.controls], display
            )
        )
    elif name in FAMILIES:
        write_stdout(render_rule_list([rule for rule in rules.values() if get_family(rule.id) == name], display))
    else:
        suggestion = suggest_name(name, _list_names())
        raise AuditError(f"no rule or control is called {name!r}; {suggestion} `harness-audit rules` lists all.")
