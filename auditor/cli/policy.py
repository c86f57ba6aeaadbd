"""`harness-audit policy`."""

import click

from auditor.analyzers.permissions.clients import CLIENT_LOADERS, load_client
from auditor.analyzers.permissions.standalone_policy import get_rejection_reason, infer_client, open_policy
from auditor.cli.output import write_stdout
from auditor.cli.suggest import suggest
from auditor.errors import AuditError, LimitError
from auditor.policies.matching import Decision, Matcher
from auditor.reports.escaping import escape_line
from auditor.triage.masking import Masker


@click.group()
def policy() -> None:
    """Test a permission policy, or derive one from a trail."""


policy.add_command(suggest)


@policy.command("test", context_settings={"ignore_unknown_options": True})
@click.option("--client", type=click.Choice(list(CLIENT_LOADERS)), help="The policy's client [detected].")
@click.argument("path", metavar="POLICY", type=click.Path())
@click.argument("tool")
@click.argument("target", default="")
def test_call(path: str, tool: str, target: str, client: str | None) -> int:
    """Print whether POLICY lets TOOL act on TARGET without approval, and which rule decides.

    Exits with 0 if it does and 1 if it does not.
    """
    context = open_policy(path)
    try:
        client = client or infer_client(context)
        matcher = load_client(client).build_matcher(context)
        decision, warning = (
            matcher.decide(tool, target),
            get_rejection_reason(context, client) or _check_tool_case(tool, matcher),
        )
    except LimitError as error:
        raise AuditError(f"cannot read the policy {path} or evaluate TARGET: {error}; simplify it.") from None
    if warning:
        click.echo(_sanitize_line(f"harness-audit: warning: {path}: {warning}."), err=True)
    write_stdout(_sanitize_line(_format_decision(decision)) + "\n")
    return 0 if decision.allowed else 1


def _check_tool_case(tool: str, matcher: Matcher) -> str:
    """Return a warning if `tool` matches a known tool only case-insensitively: it is decided as an unknown tool."""
    tool_names = [name for name, _ in matcher.default_calls] + [rule.tool for rule in matcher.rules]
    expected_name = next((name for name in tool_names if name.lower() == tool.lower()), tool)
    return "" if expected_name == tool else f"tool names are exact, and this client's is `{expected_name}`"


def _format_decision(decision: Decision) -> str:
    outcome, rule = "allowed" if decision.allowed else "denied", decision.rule
    if rule is None:
        return f"{outcome}: {decision.reason}"
    location_text = f" at {rule.location.path}:{rule.location.line}" if rule.location.path else ""
    condition = " until the user approves," if rule.effect == "ask" else ""
    return f"{outcome}{condition} by the rule {rule.pattern}{location_text}"


def _sanitize_line(text: str) -> str:
    return escape_line(Masker().mask(text))
