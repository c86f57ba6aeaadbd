"""Commands in scripts, Dockerfiles, service units, workflows and manifests that weaken containment."""

import re
from collections.abc import Iterator

from auditor.analyzers.containment.containers import add_sandbox_evidence, extract_run_facts
from auditor.analyzers.containment.facts import ContainmentViolation, ServerCommand
from auditor.analyzers.containment.files import is_settings
from auditor.analyzers.containment.listeners import create_tunnel_violation
from auditor.analyzers.containment.uploads import TRAIL_NAME, is_trail_upload
from auditor.extraction.extractor import FileContext, FileExtractor
from auditor.model.facts import Fact
from auditor.parsers.command_files import parse_file_commands, parse_value_commands
from auditor.parsers.container_commands import ENGINES, parse_container_command
from auditor.parsers.interpolation import get_argument_vector
from auditor.parsers.shell import Command, build_commands
from auditor.prefilter import Trigger
from auditor.sources.files import DOCUMENT_FORMATS

_TUNNEL = (
    r"(?:(?:npx|bunx) (?:-\S+ )*)?"
    r"(ngrok (?:http|tcp|start)|cloudflared tunnel(?= .*--url)|tailscale funnel|localtunnel|lt(?= --port ))"
)
_SERVERS = ("uvicorn", "gunicorn", "hypercorn")
_NAMES = (*ENGINES, *_SERVERS, "ngrok", "cloudflared", "funnel", "localtunnel", "lt --port")
_PROGRAMS = Trigger([TRAIL_NAME, *(name + end for name in _NAMES for end in " \t\r\n\"',.")])
_ANY_NAME = "|".join(map(re.escape, (*_NAMES, TRAIL_NAME)))
_COMMAND_KEYS = ("command", "cmd", "entrypoint", "invoke")
_PROSE_KEYS = ("description", "name", "title", "summary", "help", "instructions", "prompt", "example", "placeholder")


def _extract_facts(context: FileContext) -> Iterator[Fact]:
    if any(_is_possible_command(context, *hit) for hit in context.get_hits(_PROGRAMS)):
        for command in _find_commands(context):
            yield from _check_command(context, command)


def _is_possible_command(context: FileContext, start: int, keyword: str) -> bool:
    """Return False for a hit in a comment or at the end of a name such as `is-docker`, without parsing."""
    before = context.data[context.content.get_line_span(start, 300)[0] : start]
    is_end_of_name = keyword != TRAIL_NAME and re.search(rb"(?<!\\)\w-?\Z", before[-3:])
    return not (is_end_of_name or before.lstrip().startswith(b"# "))


def _check_command(context: FileContext, command: Command) -> Iterator[Fact]:
    location = context.content.locate(command.words[0].start, command.words[0].end)
    line = " ".join([command.program, *command.arguments[:12]])[:1000]
    if run := parse_container_command(command):
        facts = extract_run_facts(run, lambda word: context.content.locate(word.start, word.end))
        # The tuner drives a harness through `invoke`, or through a script beside its config.
        yield from (
            add_sandbox_evidence(facts)
            if context.project.get_file(f"{context.file.directory}harness-tuner.toml")
            else facts
        )
    elif tunnel_match := re.match(_TUNNEL, line):
        yield create_tunnel_violation(location, tunnel_match[1])
    elif is_trail_upload(command):
        yield ContainmentViolation(
            location,
            "containment/trail-sent",
            "This command sends the audit trail to another machine.",
            command.program,
        )
    elif any(server in line.split()[:3] for server in _SERVERS) and re.search(r"[ =](?:0\.0\.0\.0|\[?::\]?)", line):
        application = re.search(r" ([\w.]+):\w", line)
        paths = [
            f"{context.file.directory}{root}{application[1].replace('.', '/')}.py"
            for root in ("", "src/")
            if application
        ]
        yield from (ServerCommand(location, path) for path in paths if context.project.get_file(path))


def _find_commands(context: FileContext) -> Iterator[Command]:
    if context.file.format not in DOCUMENT_FORMATS:
        yield from parse_file_commands(context.content)
    elif context.file.format != "dotenv":
        for path, value in context.document.walk():
            key = path[-1] if path else ""
            yield from build_commands(get_argument_vector(value, is_command=key in _COMMAND_KEYS))
            # Under any other key, a single word is a name.
            is_line = value.text and (" " in value.text or key in _COMMAND_KEYS or "scripts" in path)
            if key not in _PROSE_KEYS and is_line and re.search(_ANY_NAME, value.text):
                yield from parse_value_commands(context.data, value)


EXTRACTOR = FileExtractor(_extract_facts, is_settings, (_PROGRAMS,))
