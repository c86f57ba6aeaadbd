"""Extract the hosts that shell commands contact."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from auditor.analyzers.egress.keys import is_inbound_key, is_mention_key, is_output_name, load_keys
from auditor.analyzers.egress.programs import (
    BARE_HOST_PROGRAMS,
    INSTALLERS,
    NETWORK_PROGRAMS,
    find_bare_hosts,
    is_network_command,
)
from auditor.analyzers.egress.url_context import CONTEXT_LENGTH, is_contacted_in_text, is_prose, is_regular_expression
from auditor.catalog.network import load_tools
from auditor.extraction.urls import create_endpoint, find_urls, is_api_url, is_identifier_url, parse_network_url
from auditor.hosts.address import UNKNOWN_SEGMENT, parse_authority
from auditor.model.location import Location
from auditor.model.network import Endpoint
from auditor.parsers.container_commands import ENGINES, parse_container_command
from auditor.parsers.content import Content
from auditor.parsers.shell import Command, Word, parse_commands

# A command that contacts a host without a URL contains one of these.
NETWORK_COMMAND_KEYWORDS = sorted(
    {*BARE_HOST_PROGRAMS, *(tool.command[tool.command[0] in ("-m", "npx")] for tool in load_tools())}
)

# Programs that print, filter or compare their arguments, or open them in the user's browser.
_TEXT_PROGRAMS = frozenset({
    "cat", "grep", "egrep", "rg", "sed", "awk", "jq", "yq", "open", "xdg-open", "test", "[", ":", "read", "LABEL",
})  # fmt: skip
# Options whose value is sent or stored, not fetched.
_PAYLOAD_OPTION = re.compile(
    r"-[HdeAFm]|--?(?i:headers?|data[\w-]*|json|referer|user-?agent|form|message|body|title|label|notes|description"
    r"|jq|resource|scope|audience)"
)
# Files that are read by people, or by nothing.
_DISPLAYED_FILE = re.compile(r"^/dev/|\.(?:md|log)$")
_IMAGE = re.compile(
    rf"(?:([\w.{UNKNOWN_SEGMENT}-]+[.:][\w.-]+|localhost)/)?[a-z0-9][\w./{UNKNOWN_SEGMENT}-]*"
    rf"(?::[\w.{UNKNOWN_SEGMENT}-]+)?(?:@sha256:\w+)?"
)
_DEFAULT_REGISTRY = "registry-1.docker.io"


def extract_command_endpoints(
    commands: Iterable[Command], content: Content, *, programs_only: bool = False
) -> Iterator[Endpoint]:
    """Yield the endpoints of `commands`. With `programs_only`, for possible prose, only network programs count."""
    return (endpoint for _, endpoint in pair_command_endpoints(list(commands), content, programs_only=programs_only))


def pair_command_endpoints(
    commands: list[Command], content: Content, *, programs_only: bool = False
) -> Iterator[tuple[Command, Endpoint]]:
    """Yield each endpoint of `commands` with the command that it occurs in."""
    network_functions = _find_network_functions(commands)
    for command in commands:
        is_output = command.program not in network_functions and _is_output_command(command)
        endpoints = [
            create_endpoint(address, _locate_word(content, word), "command", contacted=True)
            for word, address in find_bare_hosts(command)
        ]
        if is_network_command(command) or not programs_only:
            endpoints += _extract_urls(command, content, is_output=is_output)
        if image := _find_image(command):
            endpoints += filter(None, [create_image_endpoint(image.text, _locate_word(content, image))])
        if not is_output:
            endpoints += _extract_tool_endpoints(command, content)
        if command.program == "=" and (value := command.words[2]).text.partition(" ")[0] in NETWORK_PROGRAMS:
            stored = (inner.relocate(value.start, value.end) for inner in parse_commands(value.text.encode()))
            endpoints += extract_command_endpoints(stored, content, programs_only=True)
        yield from ((command, endpoint) for endpoint in endpoints)


def _find_network_functions(commands: list[Command]) -> set[str]:
    """Return the shell functions in `commands` that run a network program, directly or through each other."""
    callers: dict[str, set[str]] = {}
    for command in commands:
        if command.function:
            callers.setdefault("" if is_network_command(command) else command.program, set()).add(command.function)
    functions, pending = set[str](), [""]
    while pending:
        new_callers = callers.pop(pending.pop(), set())
        functions |= new_callers
        pending += new_callers
    return functions


def _is_output_command(command: Command) -> bool:
    if tuple(word.text for word in command.words[:-1]) in load_keys().browser_commands:
        return True
    # A file that is run by its path or suffix is a script of the project, whatever its name.
    is_script = "." in command.program or command.words[0].text.startswith(".")
    return command.program in _TEXT_PROGRAMS or (not is_script and is_output_name(command.program))


def _locate_word(content: Content, word: Word, url: str = "") -> Location:
    """Return the location of `url` if it occurs literally in `word`, and otherwise that of `word`."""
    prefix = url.partition(UNKNOWN_SEGMENT)[0].encode()
    start = content.data.find(prefix, word.start, word.end) if len(prefix) > len("https://") else -1
    return content.locate(start, start + len(prefix)) if start >= 0 else content.locate(word.start, word.end)


def _extract_urls(command: Command, content: Content, *, is_output: bool) -> Iterator[Endpoint]:
    is_written = bool(command.output_file) and not _DISPLAYED_FILE.search(command.output_file)
    for previous, word in pairwise(command.words):
        for index, url in find_urls(word.text):
            preceding = word.text[max(index - CONTEXT_LENGTH, 0) : index]
            address = parse_network_url(url)
            if address is None or is_regular_expression(preceding, url, word.text[index + len(url) :][:4]):
                continue
            if is_output and not command.piped_to.endswith(("sh", "tee")):
                is_contacted = is_written and is_contacted_in_text(preceding, url)
            else:
                is_contacted = _is_contacted_argument(command, previous, word, preceding, url)
            yield create_endpoint(address, _locate_word(content, word, url), "command", contacted=is_contacted)
    if (document := command.here_document) and (is_written or command.program == "tee"):
        yield from _extract_written_urls(content, document)


def _is_contacted_argument(command: Command, previous: Word, word: Word, preceding: str, url: str) -> bool:
    if command.program == "=":
        return not is_mention_key(previous.text, is_api=is_api_url(url)) and not re.search(r"\w \w+ ", word.text)
    inline_name = re.match(r"(?:[\w.-]+=)?(?:[\w.-]+=)?", word.text[:200])
    names = [*(inline_name[0].split("=") if inline_name else ()), previous.text if previous.text[:1] == "-" else ""]
    if any(map(is_inbound_key, names)):
        return False
    if command.program not in (*ENGINES, *INSTALLERS) and any(map(_PAYLOAD_OPTION.fullmatch, names)):
        return False
    is_text = " " in word.text.strip() and (is_network_command(command) or is_prose(word.text))
    return not is_text or is_contacted_in_text(preceding, url)


def _extract_written_urls(content: Content, document: Word) -> Iterator[Endpoint]:
    """Yield the contacted URLs of a here-document that is written to a file, such as a config or a script."""
    text, offset, previous_index = content.decode(document.start, document.end), document.start, 0
    for index, url in find_urls(text):
        offset, previous_index = offset + len(text[previous_index:index].encode()), index
        address = parse_network_url(url)
        preceding = text[max(index - CONTEXT_LENGTH, 0) : index]
        if address and not is_identifier_url(url, address) and is_contacted_in_text(preceding, url):
            location = content.locate(min(offset, document.end), min(offset + len(url.encode()), document.end))
            yield create_endpoint(address, location, "text", contacted=True)


def _find_image(command: Command) -> Word | None:
    if command.program == "FROM":
        return next((word for word in command.words[1:2] if ":" in word.text), None)
    return run.image if (run := parse_container_command(command)) else None


def create_image_endpoint(image: str, location: Location) -> Endpoint | None:
    """Return the endpoint of the registry that `image` is pulled from."""
    match = _IMAGE.fullmatch(image[:300])
    if match is None or image == "scratch" or UNKNOWN_SEGMENT in (match[1] or ""):
        return None
    address = parse_authority(match[1] or _DEFAULT_REGISTRY)
    if address is None:
        return None
    return create_endpoint(address, location, "image", contacted=True, purpose="container registry")


def _extract_tool_endpoints(command: Command, content: Content) -> Iterator[Endpoint]:
    """Yield the default hosts of the catalog tools that `command` runs."""
    line = f" {' '.join([command.program, *command.arguments[:8]])} "
    for tool in load_tools():
        if f" {' '.join(tool.command)} " in line and (
            command.program in (tool.command[0], UNKNOWN_SEGMENT, *INSTALLERS)
            or tool.command[0].startswith("-")
            or " -m " in line
        ):
            location = _locate_word(content, command.words[0])
            for host in tool.hosts:
                yield Endpoint(location, host, "contacted", "sdk", purpose=f"{tool.purpose}: {tool.name}")
