"""Parses the options and image of a Docker-compatible command line."""

from msgspec import Struct

from auditor.hosts.address import UNKNOWN_SEGMENT
from auditor.parsers.shell import Command, Word

ENGINES = ("docker", "podman", "nerdctl")

_SUBCOMMANDS = ("run", "create", "pull", "exec")
# Every other option takes a value.
_BOOLEAN_OPTIONS = frozenset({
    "detach", "interactive", "tty", "rm", "privileged", "init", "read-only", "publish-all", "no-healthcheck", "quiet",
    "oom-kill-disable", "sig-proxy", "disable-content-trust", "use-api-socket", "help", "replace", "no-hosts", "rmi",
    "all-tags", "no-deps", "service-ports", "build", "remove-orphans",
})  # fmt: skip
_SHORT_BOOLEAN_OPTIONS = "ditPqT"
_ALIASES = {"v": "volume", "net": "network"}


class Option(Struct, frozen=True):
    """`name` is the long option name, and `word` contains the value."""

    name: str
    value: str
    word: Word


class ContainerCommand(Struct, frozen=True):
    verb: Word
    options: list[Option]
    # None if the operand is a container or a Compose service, or if the program is unknown.
    image: Word | None
    # True for an engine's `run` or `create`, whose `options` fully describe the new container.
    starts_container: bool
    # False if a word determined at runtime may be the image, or more options.
    is_certain: bool


def parse_container_command(command: Command) -> ContainerCommand | None:
    """Parse `command` if its program is one of `ENGINES`, `docker-compose`, or determined at runtime."""
    texts, program = [word.text for word in command.words[:8]], command.program.removesuffix(".exe")
    verb = next((index for index, text in enumerate(texts) if text in _SUBCOMMANDS), 0)
    group = [text for index, text in enumerate(texts[1:verb]) if "-" not in (text[:1], texts[index][:1])]
    is_engine = program in ENGINES and group in ([], ["container"], ["image"])
    if not verb or not (
        is_engine or (program in (*ENGINES, "docker-compose", UNKNOWN_SEGMENT) and group in ([], ["compose"]))
    ):
        return None
    words, options, image, is_certain = iter(command.words[verb + 1 :]), list[Option](), None, True
    for word in words:
        if not word.text.strip(UNKNOWN_SEGMENT):
            is_certain = False
        elif not word.text.startswith("-"):
            image = word if is_engine and texts[verb] != "exec" else None
            break
        else:
            name, value = _split_option(word.text)
            value_word = next(words, word) if value is None else word
            options.append(Option(_ALIASES.get(name, name), value_word.text if value is None else value, value_word))
    starts_container = is_engine and texts[verb] in ("run", "create")
    return ContainerCommand(command.words[verb], options, image, starts_container, is_certain)


def _split_option(text: str) -> tuple[str, str | None]:
    """Return the name and value of the option `text`. The value is None if it is in the next word."""
    if text.startswith("--"):
        name, equals, value = text[2:].partition("=")
        return name, value if equals else "true" if name in _BOOLEAN_OPTIONS else None
    rest = text[1:].lstrip(_SHORT_BOOLEAN_OPTIONS)
    return rest[:1], rest[1:].removeprefix("=") or (None if rest else "")
