"""The options of every command that audits a tree."""

from collections.abc import Callable
from typing import Any, get_args

import click

from auditor.model.activation import ACTIVATIONS
from auditor.model.findings import FAMILIES, SEVERITIES
from auditor.model.result import Result
from auditor.model.settings import Profile
lazy from auditor.catalog.rules import load_rules
lazy from auditor.cli.progress import open_progress_bar
lazy from auditor.engine import audit


def _complete_rule(_context: click.Context, _option: click.Parameter, start: str) -> list[str]:
    return [name for name in (*FAMILIES, *load_rules()) if name.startswith(start)]


def _create_rule_option(name: str, description: str) -> Callable[[Any], Any]:
    return click.option(name, metavar="FAMILY-OR-RULE", multiple=True, shell_complete=_complete_rule, help=description)


def _parse_variables(_context: click.Context, _option: click.Parameter, arguments: tuple[str, ...]) -> dict[str, str]:
    for number, argument in enumerate(arguments, 1):
        # The message omits `argument`, which may be a secret.
        if "=" not in argument:
            raise click.BadParameter(f"occurrence {number} has no `=`; write it as NAME=VALUE.")
    return dict(argument.split("=", 1) for argument in arguments)


def _split_activations(context: click.Context, option: click.Parameter, arguments: tuple[str, ...]) -> tuple[str, ...]:
    choice = click.Choice(ACTIVATIONS)
    return tuple(choice.convert(part.strip(), option, context) for value in arguments for part in value.split(","))


paths_argument = click.argument("paths", metavar="[PATH]...", nargs=-1, type=click.Path())
_ACTIVATION_OPTIONS = (
    click.option(
        "--env", metavar="NAME=VALUE", multiple=True, callback=_parse_variables, help="A variable of the deployment."
    ),
    click.option(
        "--env-file", "env_files", metavar="FILE", multiple=True, type=click.Path(), help="A file of such variables."
    ),
    click.option("--entry", metavar="MODULE:NAME[.METHOD]", multiple=True, help="An entry point [discovered]."),
    click.option(
        "--allow-activation",
        "allow_activations",
        metavar="VALUE",
        multiple=True,
        callback=_split_activations,
        help=f"Allow unexpected hosts with this activation: {', '.join(ACTIVATIONS)}.",
    ),
)
_TREE_OPTIONS = (
    paths_argument,
    click.option("--config", "config_path", metavar="FILE", type=click.Path(), help="Use this config file."),
    click.option("--isolated", is_flag=True, help="Use no config file, as for someone else's tree."),
    click.option("--profile", type=click.Choice(get_args(Profile)), help="The deployment to judge by [standard]."),
    click.option("--allow-host", "allow_hosts", metavar="HOST", multiple=True, help="Allow a host, *.domain or range."),
    *_ACTIVATION_OPTIONS,
    click.option("--state", metavar="DIR", multiple=True, type=click.Path(), help="A harness's state directory."),
    click.option("--include-dependencies", is_flag=True, help="Also read node_modules and virtual environments."),
    click.option("--workers", metavar="N", type=click.IntRange(min=1), help="Processes to use [by tree size]."),
    click.option("--prefilter/--no-prefilter", default=True, hidden=True),
)
_SELECTION_OPTIONS = (
    _create_rule_option("--select", "Run only these."),
    _create_rule_option("--ignore", "Do not run these."),
    click.option("--fail-on", type=click.Choice(SEVERITIES), help="The least severity that fails the gate [high]."),
)
_COMMA_SEPARATED = ("select", "ignore", "allow_hosts")


def add_tree_options[Command: Callable[..., Any]](command: Command) -> Command:
    for option in reversed(_TREE_OPTIONS):
        command = option(command)
    return command


def add_activation_options[Command: Callable[..., Any]](command: Command) -> Command:
    for option in reversed(_ACTIVATION_OPTIONS):
        command = option(command)
    return command


def add_selection_options[Command: Callable[..., Any]](command: Command) -> Command:
    for option in reversed(_SELECTION_OPTIONS):
        command = option(command)
    return command


def split_list_options(options: dict[str, Any]) -> dict[str, Any]:
    return options | {
        name: tuple(part.strip() for value in options[name] for part in value.split(","))
        for name in options.keys() & _COMMA_SEPARATED
    }


def run_audit(**options: Any) -> Result:
    """Audit with the parsed options, each of which is a field of Config or of Settings."""
    with open_progress_bar() as progress:
        return audit.run_audit(split_list_options(options), progress)
