"""`harness-audit policy suggest`."""

import click

from auditor.cli.output import write_output
from auditor.cli.output_guard import ExistingFile, OutputGuard
from auditor.errors import AuditError
from auditor.reports.escaping import escape_line, format_json
lazy from auditor.analyzers.trails.single_trail import detect_trail_format, open_trail, translate_read_errors
lazy from auditor.analyzers.trails.suggestion import suggest_policy
lazy from auditor.analyzers.trails.trail_reader import HARNAGE, find_trail_policy
lazy from auditor.engine.workers import map_blocks
lazy from auditor.parsers.content import Content
lazy from auditor.triage.masking import create_file_masker


@click.command()
@click.argument("path", metavar="TRAIL", type=click.Path())
@click.option("--output", metavar="FILE", type=click.Path(dir_okay=False), help="Write it here, not to stdout.")
def suggest(path: str, output: str | None) -> None:
    """Print the least-privilege policy that covers the recorded calls.

    TRAIL is an audit.jsonl or its directory. The deny rules of the permissions.json beside it are kept. Its grants that
    were never used are named on stderr.
    """
    trail, project = open_trail(path)
    if detect_trail_format(trail) != HARNAGE:
        raise AuditError(f"{trail.path} is an HTP-1 trace, which records no targets; specify an audit.jsonl.")
    current_policy = find_trail_policy(trail, project)
    with translate_read_errors(path):
        masker = create_file_masker(trail.files, map_blocks)
        suggestion = suggest_policy(trail, current_policy, masker.find_spans)

    def is_earlier_suggestion(existing: ExistingFile) -> bool:
        # A suggestion has the format of a policy in use, so it is replaced only if this trail reproduces it.
        if existing.has_policy_name:
            return False
        if existing.sample == format_json(suggestion.policy).encode():
            return True
        with translate_read_errors(path):
            earlier = suggest_policy(trail, current_policy, masker.find_spans, Content(existing.file, existing.sample))
        return bool(earlier.policy["rules"]) and existing.sample == format_json(earlier.policy).encode()

    guard = OutputGuard(is_earlier_suggestion, [str(file.origin) for file in project.files.values()])
    write_output(format_json(suggestion.policy), output, guard)
    notes = [f"Never used: {pattern}" for pattern in suggestion.unused]
    if not notes:
        notes = [
            f"No grant in {current_policy.file.path} went unused."
            if current_policy
            else "The trail's directory has no policy."
        ]
    for note in (*notes, *suggestion.notes):
        click.echo(escape_line(masker.mask(note)), err=True)
