"""`harness-audit baseline`."""

import os
from typing import Any

import click

from auditor.cli.options import add_selection_options, add_tree_options, split_list_options
from auditor.cli.output import check_output_paths, write_output
from auditor.cli.output_guard import ExistingFile, create_audit_guard, is_stream
from auditor.config.load import BASELINE_NAME
from auditor.errors import AuditError
from auditor.model.text_formatting import format_count
lazy from auditor.cli.progress import open_progress_bar
lazy from auditor.engine.audit import run_baseline_audit
lazy from auditor.parsers.content import read_user_file
lazy from auditor.triage.baseline import BaselineEntry, create_baseline_entry, parse_baseline, render_baseline
lazy from auditor.triage.controls import NOT_ASSESSED
lazy from auditor.triage.waivers import MAINTENANCE_RULES

# Also matches a baseline with merge conflict markers. A JSON report has `passed` before `findings`.
_BASELINE_SIGNATURE = r'\A(?:\xef\xbb\xbf)?\s*\{\s*"version":\s*\d+,\s*"findings":'


@click.command()
@click.option(
    "--output",
    metavar="FILE",
    type=click.Path(dir_okay=False),
    default=BASELINE_NAME,
    show_default=True,
    help="The file to write.",
)
@add_tree_options
@add_selection_options
@click.option("--staged", is_flag=True, help="Audit Git's index, not the disk.")
def baseline(output: str, **options: Any) -> None:
    """Accept the current findings, so that only new ones fail.

    Existing entries for other paths and rules are kept.
    """
    check_output_paths(output)
    with open_progress_bar() as progress:
        result, scope = run_baseline_audit(split_list_options(options) | {"baseline": output}, progress)
    guard = create_audit_guard(result.settings, _is_baseline)
    guard.check(output)
    is_partial = result.settings.paths != (".",) or any(options[name] for name in ("select", "ignore", "staged"))
    previous_entries = _read_previous_entries(output, is_partial=is_partial)
    entries = {
        finding.fingerprint: create_baseline_entry(finding)
        for finding in result.findings
        if finding.rule not in (*MAINTENANCE_RULES, NOT_ASSESSED)
    }
    retained_entries = [
        entry
        for entry in previous_entries
        if entry.fingerprint not in entries and not scope.contains(entry.rule, entry.path)
    ]
    write_output(render_baseline([*entries.values(), *retained_entries]).decode(), output, guard)
    if output != "-":
        retained_note = f", and kept {len(retained_entries):,} outside this run's scope" if retained_entries else ""
        usage_hint = f'It applies with `baseline = "{output}"` in the config, or with --baseline.'
        click.echo(f"Wrote {format_count(len(entries), 'finding')} to {output}{retained_note}. {usage_hint}", err=True)
    if secret_count := sum(finding.rule.startswith("secret/in-") for finding in result.failing):
        click.echo(f"It accepts {format_count(secret_count, 'stored credential')}. Rotate what has leaked.", err=True)


def _is_baseline(existing: ExistingFile) -> bool:
    if existing.file.name == BASELINE_NAME or existing.matches(_BASELINE_SIGNATURE):
        return True
    try:
        parse_baseline(read_user_file(str(existing.file.origin)) or "", existing.file.path)
    except AuditError:
        return False
    return True


def _read_previous_entries(path: str, *, is_partial: bool) -> list[BaselineEntry]:
    """Return the entries of the baseline at `path`. Only an audit of everything may replace an invalid one."""
    text = read_user_file(path) if not is_stream(path) and os.path.isfile(path) else None
    if not text or text.isspace():
        return []
    try:
        return list(parse_baseline(text, path).values())
    except AuditError:
        if not is_partial:
            return []
        raise AuditError(
            f"cannot write {path}: it is not a valid baseline, so its entries for other paths and rules would be "
            "lost; fix it, or run `harness-audit baseline` without PATH, --select, --ignore and --staged."
        ) from None
