"""Give each endpoint in a script the activation of whatever runs the script."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator

from msgspec import structs

from auditor.extraction.extractor import FileContext, FileExtractor, ProjectExtractor
from auditor.extraction.file_activation import get_file_reachability
from auditor.hosts.address import UNKNOWN_SEGMENT
from auditor.model.activation import ACTIVATIONS, Reachability, Switch, merge_reachability
from auditor.model.entry_points import EntryPoint
from auditor.model.facts import Fact, FactStore
from auditor.model.location import Location
from auditor.model.network import Endpoint
from auditor.parsers.command_files import detect_dialect
from auditor.parsers.dockerfile import find_instruction_headers
from auditor.parsers.shell_guards import Guard
from auditor.prefilter import Trigger
from auditor.project.project import Project, cache_per_project
from auditor.sources.files import SourceFile
lazy from auditor.project.entry_points import find_entry_points
lazy from auditor.project.environment import get_environment

type Guards = tuple[Guard, ...]

_SCRIPT_SUFFIXES = Trigger(f".{suffix}{end}" for suffix in ("sh", "bash", "ps1", "bat", "cmd") for end in "\"'` \r\n")
# The shell, the login session or a service manager sets these.
_SESSION_VARIABLE = re.compile(
    r"HOME|PATH|PWD|USER|LOGNAME|SHELL|TERM|LANG|HOSTNAME|OSTYPE|E?UID|BASH\w*|ZSH\w*|XDG_\w+"
)
_RUNTIME_INSTRUCTIONS = ("CMD", "ENTRYPOINT", "HEALTHCHECK", "ENV")
# An `ENV` instruction for a package manager.
_BUILD_VARIABLE = re.compile(rb"(?i)(?:PIP|UV|POETRY|NPM_CONFIG|YARN|CARGO|RUSTUP)_|GO(?:PROXY|SUMDB)")


class ScriptEndpoint(Fact, frozen=True):
    """An endpoint that the command at `location` contacts if `guards` hold. Its activation depends on other files."""

    endpoint: Endpoint
    guards: Guards = ()


class ScriptReference(Fact, frozen=True):
    """The file name of a script, in a file whose invocations are not entry points."""

    name: str
    reachability: Reachability


def _is_possible_caller(file: SourceFile) -> bool:
    dialect = detect_dialect(file)
    is_code = not dialect and file.format not in ("json", "jsonl", "yaml", "toml", "dotenv", "markdown", "html", "text")
    return file.role == "shipped" and (is_code or dialect in ("unit", "crontab", "powershell", "batch"))


def _extract_references(context: FileContext) -> Iterator[ScriptReference]:
    is_code = not detect_dialect(context.file)
    for start, keyword in context.get_hits(_SCRIPT_SUFFIXES):
        prefix = context.content.decode(context.content.get_line_span(start, 200)[0], start)
        token = re.split(r"""[\s"'`=]""", prefix)[-1]
        is_quoted = keyword[-1] in "\"'`" or sum(map(prefix.count, "\"'`")) % 2 == 1
        is_comment = prefix.lstrip().startswith(("#", "//", "*"))
        if "://" not in token and not is_comment and (is_quoted or not is_code):
            location = context.content.locate(start, start + len(keyword) - 1)
            reachability = Reachability() if is_code else get_file_reachability(context.file, location)
            yield ScriptReference(location, re.split(r"[/\\]", token)[-1] + keyword[:-1], reachability)


def _resolve_endpoints(project: Project, fact_store: FactStore) -> Iterator[Endpoint]:
    references: defaultdict[str, list[Reachability]] = defaultdict(list)
    for reference in fact_store.get_all(ScriptReference):
        references[reference.name].append(reference.reachability)
    callers = {name: merge_reachability(sites) for name, sites in references.items()}
    for fact in fact_store.get_all(ScriptEndpoint):
        file = project.files[fact.location.path]
        reachability = _get_reachability(project, file, fact)
        if caller := callers.get(file.name):
            call_path = (*caller.call_path, fact.location) if caller.call_path else ()
            reachability = merge_reachability([reachability, structs.replace(caller, call_path=call_path)])
        yield structs.replace(fact.endpoint, reachability=_apply_guards(project, reachability, fact.guards))


def _get_reachability(project: Project, file: SourceFile, fact: ScriptEndpoint) -> Reachability:
    if fact.endpoint.via == "image":
        return Reachability("build", (fact.location.with_label("image pull"),))
    by_path = get_file_reachability(file, fact.location)
    if file.format == "dockerfile" and by_path.activation != "build":
        return _get_instruction_reachability(project, fact.location)
    if detect_dialect(file) in ("dockerfile", "unit", "crontab", "procfile", "make"):
        return by_path
    entry_point = _index_entry_points(project).get(file.path)
    # An entry point that is located in the script itself is inferred from the script's path, not declared.
    if entry_point is None or (entry_point.location.path == file.path and by_path.activation != "unknown"):
        return by_path
    return Reachability(entry_point.activation, (entry_point.location.with_label(entry_point.label), fact.location))


@cache_per_project
def _index_entry_points(project: Project) -> dict[str, EntryPoint]:
    """Return the most active entry point of each file."""
    return {entry_point.path: entry_point for entry_point in reversed(find_entry_points(project))}


def _get_instruction_reachability(project: Project, location: Location) -> Reachability:
    instructions = _list_instructions(project, location.path)
    index = bisect_right(instructions, location.line, key=lambda instruction: instruction[0])
    _, keyword, is_runtime = instructions[index - 1] if index else (0, "", False)
    return Reachability("default" if is_runtime else "build", (location.with_label(f"Dockerfile {keyword}".strip()),))


@cache_per_project
def _list_instructions(project: Project, path: str) -> list[tuple[int, str, bool]]:
    """Return the line and keyword of each instruction of a Dockerfile, and whether it applies at run time."""
    instructions = []
    if content := project.read_content(path):
        for match in find_instruction_headers(content.data):
            keyword = match[1].decode().upper()
            is_runtime = keyword in _RUNTIME_INSTRUCTIONS and not _BUILD_VARIABLE.match(content.data, match.end())
            instructions.append((content.locate(match.start()).line, keyword, is_runtime))
    return instructions


def _apply_guards(project: Project, reachability: Reachability, guards: Guards) -> Reachability:
    """Return `reachability` with the switches of `guards`, or as `opt-in` if the environment fails one."""
    if ACTIVATIONS.index(reachability.activation) >= ACTIVATIONS.index("opt-in"):
        return reachability
    guards = tuple(guard for guard in guards if not _SESSION_VARIABLE.fullmatch(guard.name))
    if failed := [guard for guard in guards if not _is_satisfiable(project, guard)]:
        enabled_by = tuple(Switch("env", guard.name, guard.value) for guard in failed if not guard.is_negated)
        return Reachability("opt-in", reachability.call_path, enabled_by)
    disabled_by = tuple(Switch("env", guard.name, guard.value) for guard in guards if guard.is_negated)
    return structs.replace(reachability, disabled_by=disabled_by)


def _is_satisfiable(project: Project, guard: Guard) -> bool:
    """Return whether `guard` can hold in some deployment."""
    variable = get_environment(project).get(guard.name)
    values = [*(variable.values if variable else ()), *([] if variable and variable.is_always_set else [""])]
    return any(
        UNKNOWN_SEGMENT in value or (value == guard.value if guard.value else value != "") != guard.is_negated
        for value in values
    )


EXTRACTORS: list[FileExtractor | ProjectExtractor] = [
    FileExtractor(_extract_references, _is_possible_caller, (_SCRIPT_SUFFIXES,)),
    ProjectExtractor(_resolve_endpoints),
]
