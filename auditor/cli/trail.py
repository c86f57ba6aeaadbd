"""`harness-audit trail`."""

from collections import Counter
from collections.abc import Iterable

import click
import msgspec

from auditor.cli.output import create_display, write_chunks, write_output, write_stdout
from auditor.cli.output_guard import ExistingFile, OutputGuard
from auditor.errors import AuditError
from auditor.reports.escaping import escape_line
lazy from auditor.analyzers.trails import checkpoints
lazy from auditor.analyzers.trails.sharing import redact_trail
lazy from auditor.analyzers.trails.single_trail import (
    detect_trail_format,
    open_trail,
    summarize_trail,
    translate_read_errors,
)
lazy from auditor.engine.workers import map_blocks
lazy from auditor.project.project import Project
lazy from auditor.reports.trail_summary import render_json, render_text
lazy from auditor.triage.masking import Masker, create_file_masker

_TRAIL_ARGUMENT = click.argument("path", metavar="TRAIL", type=click.Path())
_REQUIRED_OUTPUT = click.option(
    "--output", metavar="FILE", required=True, type=click.Path(dir_okay=False), help="Write it here; - is stdout."
)


@click.group()
def trail() -> None:
    """Summarize, seal or redact an audit trail.

    TRAIL is an audit.jsonl, an HTP-1 trace.jsonl, or the directory that contains one. Rotated files are read with it.
    """


@trail.command()
@_TRAIL_ARGUMENT
@click.option("--format", "report_format", type=click.Choice(("text", "json")), default="text", help="The form [text].")
@click.option("-v", "--verbose", is_flag=True, help="List everything, not just the first few.")
def summary(path: str, report_format: str, verbose: bool) -> None:
    """Show a trail's runs, tools, denials and hosts.

    This is not a gate: it exits with 0 whatever the trail contains.
    """
    files, _ = open_trail(path)
    with translate_read_errors(path):
        trail_summary, damaged = summarize_trail(files, create_file_masker(files.files, map_blocks).mask)
    display = create_display(None, verbose=verbose)
    write_stdout(
        render_json(trail_summary, damaged) if report_format == "json" else render_text(trail_summary, damaged, display)
    )


@trail.command()
@_TRAIL_ARGUMENT
@_REQUIRED_OUTPUT
def seal(path: str, output: str) -> None:
    """Write a checkpoint, for `scan --checkpoint` to prove that the trail has only grown since.

    An existing checkpoint is replaced only if the trail still matches it.
    """
    files, project = open_trail(path)

    def verify_previous_checkpoint(existing: ExistingFile) -> bool:
        try:
            previous_checkpoint = checkpoints.load_checkpoint(str(existing.file.origin))
        except AuditError:
            return False
        if violation := checkpoints.find_violation(previous_checkpoint, files):
            raise AuditError(
                f"cannot write {output}: {violation.location.path} does not match this existing checkpoint. "
                f"{violation.message} Investigate the change; to seal the trail regardless, specify a new file."
            )
        return True

    checkpoint = checkpoints.create_checkpoint(files)
    guard = OutputGuard(verify_previous_checkpoint, _list_disk_paths(project))
    write_output(msgspec.json.format(msgspec.json.encode(checkpoint)).decode() + "\n", output, guard)
    _print_note(f"Sealed {sum(file.size for file in checkpoint.files):,} bytes of {files.path}.")
    _print_note("Keep the checkpoint where the harness cannot write.")
    _print_note("It cannot prove that every call was recorded, or that the trail was true before now.")


@trail.command()
@_TRAIL_ARGUMENT
@_REQUIRED_OUTPUT
def redact(path: str, output: str) -> None:
    """Write a copy to share: secrets masked, and `args` dropped with their digest kept."""
    files, project = open_trail(path)
    detect_trail_format(files)
    changes: Counter[str] = Counter()
    with translate_read_errors(path):
        find_spans = create_file_masker(files.files, map_blocks).find_spans

        def is_earlier_copy(existing: ExistingFile) -> bool:
            # A copy has the format of an original, so it is replaced only if the new copy starts with its content.
            return _is_prefix(existing, redact_trail(files, find_spans, Counter(), map_blocks))

        guard = OutputGuard(is_earlier_copy, _list_disk_paths(project))
        write_chunks(redact_trail(files, find_spans, changes, map_blocks), output, guard)
    _print_note(
        f"Records written: {changes['records']:,}; with secrets masked: {changes['masked']:,}; with arguments or "
        f"contents dropped: {changes['stripped']:,}. Torn lines left out: {changes['torn']:,}."
    )
    _print_note("Goals, paths and commands remain, so read the copy before you share it.")


def _list_disk_paths(project: Project) -> list[str]:
    return [str(file.origin) for file in project.files.values()]


def _is_prefix(existing: ExistingFile, chunks: Iterable[bytes]) -> bool:
    with existing.file.open() as stream:
        is_matching = all(chunk.startswith(stream.read(len(chunk))) for chunk in chunks)
        return bool(existing.file.size) and is_matching and not stream.read(1)


def _print_note(message: str) -> None:
    click.echo(escape_line(Masker().mask(message)), err=True)
