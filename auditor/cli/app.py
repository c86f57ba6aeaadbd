"""The command group and its registry. A command's module is imported only when the command is used."""

from collections.abc import Callable

import click

from auditor.errors import AuditError
from auditor.version import __version__
lazy from auditor.cli.baseline import baseline
lazy from auditor.cli.explain import explain
lazy from auditor.cli.fix import fix
lazy from auditor.cli.hosts import hosts
lazy from auditor.cli.init import init
lazy from auditor.cli.policy import policy
lazy from auditor.cli.rules import rules
lazy from auditor.cli.scan import scan
lazy from auditor.cli.trail import trail

# In the order of `--help`. The lambdas defer the lazy imports.
_COMMANDS: dict[str, Callable[[], click.Command]] = {
    "scan": lambda: scan,
    "hosts": lambda: hosts,
    "policy": lambda: policy,
    "trail": lambda: trail,
    "baseline": lambda: baseline,
    "fix": lambda: fix,
    "init": lambda: init,
    "rules": lambda: rules,
    "explain": lambda: explain,
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _COMMANDS[cmd_name]() if cmd_name in _COMMANDS else None


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="harness-audit")
def cli() -> None:
    """Audit an agent harness, offline and without running it."""


def run_command(arguments: list[str] | None) -> int:
    """Run the command in `arguments` and return its exit status. Click's exceptions become standard ones."""
    try:
        return cli.main(arguments, "harness-audit", standalone_mode=False) or 0
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return error.exit_code
    except click.UsageError as error:
        command_path = error.ctx.command_path if error.ctx else "harness-audit"
        raise AuditError(f"{error.format_message()} See `{command_path} --help`.") from None
    except click.ClickException as error:
        raise AuditError(str(error)) from None
    except click.Abort:
        raise KeyboardInterrupt from None
