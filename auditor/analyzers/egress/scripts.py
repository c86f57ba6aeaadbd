"""Extract hosts from files of commands: shell, PowerShell and batch scripts, Dockerfiles, Makefiles and units."""

from collections import defaultdict
from collections.abc import Iterator

from auditor.analyzers.egress.commands import create_image_endpoint, pair_command_endpoints
from auditor.analyzers.egress.programs import NETWORK_PROGRAMS
from auditor.analyzers.egress.script_activation import Guards, ScriptEndpoint
from auditor.analyzers.egress.url_context import CONTEXT_LENGTH, is_regular_expression
from auditor.extraction.extractor import FileContext, FileExtractor
from auditor.extraction.urls import URLS, create_endpoint, find_url_literals, replace_template_fields
from auditor.model.facts import Fact
from auditor.model.location import Location
from auditor.model.network import Endpoint
from auditor.parsers.command_files import detect_dialect, parse_file_commands
from auditor.parsers.comments import BlockComments, is_in_line_comment
from auditor.parsers.dockerfile import find_instruction_headers
from auditor.parsers.shell import Command
from auditor.sources.files import SourceFile

# An assignment whose host is contacted under more distinct conditions keeps its own guards.
MAX_GUARD_SETS = 8


def _is_script(file: SourceFile) -> bool:
    return file.role == "shipped" and detect_dialect(file) != ""


def _extract_endpoints(context: FileContext) -> Iterator[Fact]:
    commands, dialect = parse_file_commands(context.content), detect_dialect(context.file)
    pairs = [pair for pair in pair_command_endpoints(commands, context.content) if pair[0].program != "FROM"]
    yield from (endpoint for _, endpoint in pairs if endpoint.use == "mentioned")
    contacts = [(command, endpoint) for command, endpoint in pairs if endpoint.use == "contacted"]
    yield from _add_guards(contacts, _find_assigned_names(commands))
    if dialect == "dockerfile":
        yield from (ScriptEndpoint(endpoint.location, endpoint) for endpoint in _extract_base_images(context))
    # `plain_text` searches the other lines of a unit or config file.
    if dialect != "unit":
        yield from _extract_unparsed_urls(context, {(endpoint.host, endpoint.location.line) for _, endpoint in pairs})


def _add_guards(contacts: list[tuple[Command, Endpoint]], assigned_names: set[str]) -> Iterator[ScriptEndpoint]:
    """Yield each of `contacts` with its guards. An unexported variable has those of the commands that use it."""
    uses_by_host: defaultdict[str, dict[Guards, Location]] = defaultdict(dict)
    for command, endpoint in contacts:
        if command.program != "=":
            uses_by_host[endpoint.host].setdefault(_get_guards(command, assigned_names), endpoint.location)
    for command, endpoint in contacts:
        uses = uses_by_host[endpoint.host]
        if command.program != "=" or command.is_exported or not 0 < len(uses) <= MAX_GUARD_SETS:
            uses = {_get_guards(command, assigned_names): endpoint.location}
        yield from (ScriptEndpoint(location, endpoint, guards) for guards, location in uses.items())


def _find_assigned_names(commands: list[Command]) -> set[str]:
    names = {command.arguments[0] for command in commands if command.program == "="}
    return names.union(*(command.arguments for command in commands if command.program in ("read", "getopts")))


def _get_guards(command: Command, assigned_names: set[str]) -> Guards:
    """Return the guards of `command` on variables that the script does not assign."""
    return tuple(guard for guard in command.guards if guard.name not in assigned_names)


def _extract_base_images(context: FileContext) -> Iterator[Endpoint]:
    stage_names = set[str]()
    for match in find_instruction_headers(context.data):
        start = match.end()
        words = context.content.decode(start, context.content.get_line_span(start)[1]).split()
        if match[1].upper() == b"FROM" and words:
            location = context.content.locate(start, start + len(words[0].encode()))
            if words[0] not in stage_names and (
                image := create_image_endpoint(replace_template_fields(words[0]), location)
            ):
                yield image
            stage_names.update(words[2:3])


def _extract_unparsed_urls(context: FileContext, parsed_lines: set[tuple[str, int]]) -> Iterator[Fact]:
    """Yield the URLs in comments, here-documents and invalid syntax. Those after a program or call are contacted."""
    content = context.content
    comments = BlockComments(context.file, context.data)
    for url in find_url_literals(context):
        location = content.locate(url.start, url.end)
        prefix = content.decode(content.get_line_span(url.start, CONTEXT_LENGTH)[0], url.start)
        if not (address := url.address) or (address.host, location.line) in parsed_lines:
            continue
        if not is_regular_expression(prefix, url.text, content.decode(url.end, url.end + 4)):
            is_command = not NETWORK_PROGRAMS.isdisjoint(prefix.split()[:1]) or prefix.endswith(('("', "('"))
            is_contacted = is_command and not (is_in_line_comment(prefix) or url.start in comments)
            endpoint = create_endpoint(address, location, "text", contacted=is_contacted)
            yield ScriptEndpoint(location, endpoint) if endpoint.use == "contacted" else endpoint


EXTRACTOR = FileExtractor(_extract_endpoints, _is_script, secondary_triggers=(URLS,))
