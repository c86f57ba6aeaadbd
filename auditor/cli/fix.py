"""`harness-audit fix`."""

import os
from functools import partial
from typing import Any

import click

from auditor.cli.options import add_tree_options, run_audit
from auditor.cli.output import write_file, write_stdout
from auditor.cli.output_guard import ExistingFile, OutputGuard
from auditor.errors import AuditError
from auditor.reports.escaping import escape_line
lazy from auditor.fixes.planning import plan_fixes, render_masked_diff

_ROTATION_NOTICE = (
    "Rotate each key now, since Git's history still contains it, and set the variables to the new values."
)


@click.command()
@click.option("--diff", "is_preview", is_flag=True, help="Show the changes, masked, and write nothing.")
@add_tree_options
def fix(is_preview: bool, **options: Any) -> int:
    """Apply the safe fixes.

    A credential in Python, TypeScript or JavaScript becomes an environment lookup, if the last commit contains it.
    Generated state is added to .gitignore.
    """
    for path in options["paths"]:
        if os.path.islink(os.path.normpath(path)):
            raise AuditError(f"{path} is a link, and fix never writes through one; specify its target.")
    plan, masker = plan_fixes(run_audit(**options, select=("secret",)))
    for edit in plan.edits:
        if is_preview:
            _print_lines(*render_masked_diff(edit, masker))
        else:
            write_file(edit.target, [edit.after], OutputGuard(partial(_has_content, edit.before)))
            _print_lines(*(masker.mask(f"{edit.path}: {action}.") for action in edit.actions))
    _print_lines(*map(masker.mask, plan.skipped))
    if any(not edit.path.endswith(".gitignore") for edit in plan.edits):
        _print_lines(_ROTATION_NOTICE)
    if is_preview or not plan.edits:
        _print_lines("Nothing was changed." if plan.edits or plan.skipped else "Nothing to fix.")
    return 0


def _has_content(expected: bytes, existing: ExistingFile) -> bool:
    """An edit must not overwrite what was saved after it was planned."""
    with existing.file.open() as stream:
        return stream.read() == expected


def _print_lines(*lines: str) -> None:
    write_stdout("".join(f"{escape_line(line)}\n" for line in lines))
