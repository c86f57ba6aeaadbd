"""Distinguishes state that a harness generated at runtime from authored files."""

import re

from msgspec import structs

from auditor.sources.files import CODE_FORMATS, Format, SourceFile

# State in any location: trails, traces, cassettes, harness-tuner's run directories, and harnesses' own files.
_KNOWN_STATE = re.compile(
    r"(?:^|/)(?:\d{8}T\d{6}Z-[0-9a-f]{8}/|(?:audit|trace|transcript|[^/]*\.cassette)\.jsonl[^/]*$|\.hermes-secrets\.local$"
    r"|(?:memory|state)\.db(?:-wal|-shm|-journal)?$|\.[^/]+/session\.json$)"
)
# The other patterns apply below an `agents/` directory, which can also contain source, prompts or agent definitions.
_AUTHORED = (
    r"(?:^|/)(?:prompts?|templates?|skills?|schemas?|assets|icons?|static|docs?|evals?|datasets?)/"
    r"|(?:^|/)(?:readme|logo|icon|avatar|package|tsconfig)[^/]*$|prompt[^/]*$|schema\.json$"
    r"|\.(?:map|typed|go|rs|java|kt|rb|cs|c|cpp|h|php|swift|css|j2|jinja2?)$"
)
_GENERATED = (
    r"\.(?:jsonl|ndjson|log|out|db|sqlite3?|har|pkl|pickle|gz|png|jpe?g|webp|webm)(?:[.-](?:\d+|wal|shm|journal))*$"
    r"|(?:^|/)(?:sessions|transcripts?|logs?|runs?|traces|outputs?|artifacts|screenshots|checkpoints|deployments"
    r"|conversations|memories|results|rendered|generated|state)/|secrets\.local$|/memory\.md$|/slack-app-manifest\.json$"
    r"|(?:^|/)(?:[^/]*[._-])?(?:sessions?|transcripts?|history|memory|state|trace|run|output|conversation|messages"
    r"|checkpoint|log)(?:[._-][^/]*)?\.(?:json|txt)$|/(?:transcript|session)[^/]*\.md$"
)
# The subset of `_GENERATED` that people do not write by hand, matched below `agents/`.
_EVIDENTLY_GENERATED = (
    r"\.(?:log|out|har)(?:[.-]\d+)*(?:\.gz)?$|\.(?:db|sqlite3?)-(?:wal|shm|journal)$|secrets\.local$"
    # A record of one run, or a database of runs.
    r"|(?:^|/)(?:sessions|transcripts?|logs?|runs?|traces|screenshots|checkpoints|conversations)/"
    r"(?:(?:.*[/_-])?\d[^/]*(?:/.*)?|.*\.(?:jsonl|ndjson|db|sqlite3?|png|jpe?g|webp|webm))$"
    r"|(?:^|/)(?:sessions?|transcripts?|history|trace|conversation|messages|events)(?:[._-]\d[^/]*)?"
    r"\.(?:jsonl|ndjson|db|sqlite3?)$"
    r"|^[^/]+/(?:session\.json|transcript\.(?:json|md|txt))$"
    # A timestamp or a UUID.
    r"|\d{4}-?\d\d-?\d\d[t_-]\d\d|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
    # The outputs of TrueFoundry's Hermes generator.
    r"|^([^/]+)/(?:slack-app-manifest\.json|deployments/\1-(?:volume|controller|executor|artifact-cleanup)\.yaml)$"
)
# An agent can be named `test-bot`, and its state is not a fixture.
_AGENT_NAME = r"(?<![^/])agents/(?!(?:tests|__\w+__|fixtures?|test[-_]?data|examples|samples|docs?)/)[^/]+/"
_TRAIL_SIBLINGS = ("session.json", "config.json")


def strip_agent_name(directory: str) -> str:
    return re.sub(_AGENT_NAME, "agents/", directory, count=1) if "agents/" in directory else directory


def mark_trail_siblings_as_state(files: list[SourceFile]) -> list[SourceFile]:
    """Treat a directory with a trail and no code as a state directory, even without `--state`."""
    directories = {file.directory for file in files if file.name == "audit.jsonl" and file.role == "state"}
    if not directories:
        return files
    directories -= {file.directory for file in files if file.format in CODE_FORMATS}
    return [
        structs.replace(file, role="state") if file.name in _TRAIL_SIBLINGS and file.directory in directories else file
        for file in files
    ]


def find_agents_directory(relative: str) -> str:
    """Return `relative` up to and including its first `agents/`, or an empty string."""
    start = f"/{relative}".find("/agents/")
    return relative[: start + len("agents/")] if start >= 0 else ""


def is_state(relative: str, file_format: Format) -> bool:
    return bool(find_state_root(relative, file_format))


def is_evidently_generated(file: SourceFile) -> bool:
    """Return whether the state `file` is certainly generated. The role `state` also covers likely cases."""
    # Without a state root, the file is in a `--state` directory or beside a trail.
    if _KNOWN_STATE.search(file.relative) or not find_state_root(file.relative, file.format):
        return True
    subpath = file.relative.removeprefix(find_agents_directory(file.relative)).lower()
    return re.search(_EVIDENTLY_GENERATED, subpath) is not None


def find_state_root(relative: str, file_format: Format) -> str:
    """Return the `agents/` or run directory of a state file, or else the file itself; empty if it is not state."""
    if _is_program(file_format):
        return ""
    directory = find_agents_directory(relative)
    if match := _KNOWN_STATE.search(relative):
        return directory or relative[: match.end()]
    # Below `src/`, `agents/` is a source package, in which `state/` and `sessions/` are module names.
    pattern = _EVIDENTLY_GENERATED if "/src/" in f"/{directory}" else _GENERATED
    return directory if _matches_below_agents(relative, pattern) else ""


def has_state_name(file: SourceFile) -> bool:
    """Return whether `file` is named like state below `agents/`, even if it is data of a source package."""
    return not _is_program(file.format) and _matches_below_agents(file.relative, _GENERATED)


def _is_program(file_format: Format) -> bool:
    return file_format in CODE_FORMATS or file_format in ("shell", "dockerfile")


def _matches_below_agents(relative: str, pattern: str) -> bool:
    directory = find_agents_directory(relative)
    subpath = relative[len(directory) :].lower()
    return bool(directory and re.search(pattern, subpath) and not re.search(_AUTHORED, subpath))
