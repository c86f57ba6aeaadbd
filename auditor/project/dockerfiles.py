"""Reads the stages of a Dockerfile: their commands, copied files and environment."""

import json
import posixpath
import re
import shlex
from collections import ChainMap
from collections.abc import Iterator, Mapping

from msgspec import Struct

from auditor.model.location import Location
from auditor.parsers.dockerfile import parse_instructions
from auditor.parsers.interpolation import expand_variables
from auditor.project.assignments import MAX_VALUE_LENGTH
from auditor.project.project import Project, cache_per_project

_OPTIONS = re.compile(r"(?:--\S+\s+)*")
MAX_INSTRUCTION_LENGTH = 64_000


class Setting(Struct, frozen=True):
    """A variable's value or a command line, with its location."""

    text: str
    location: Location


class Stage(Struct):
    name: str = ""
    working_directory: str = "/"
    environment: dict[str, Setting] = {}
    # Pairs of a source path and an absolute destination. A destination that ends in a slash is a directory.
    copies: list[tuple[str, str]] = []
    # The stage's own `RUN` instructions.
    build_commands: list[Setting] = []
    entrypoint: Setting | None = None
    command: Setting | None = None


@cache_per_project
def read_stages(project: Project, path: str) -> list[Stage]:
    """Return the stages of the Dockerfile at `path`, in order. Each includes what it inherits from an earlier one."""
    stages, stages_by_name, arguments = [Stage()], dict[str, Stage](), dict[str, Setting]()
    for keyword, instruction in _list_instructions(project, path):
        stage = stages[-1]
        text = instruction.text[match.end() :] if (match := _OPTIONS.match(instruction.text)) else instruction.text
        match keyword:
            case "FROM":
                stages.append(stage := _create_stage(text.lower().split(), stages_by_name))
                stages_by_name[stage.name] = stage
            case "ARG" | "ENV":
                variables = ChainMap(stage.environment, arguments)
                (arguments if keyword == "ARG" else stage.environment).update(
                    (name, Setting(_expand(value, variables), instruction.location))
                    for name, value in _split_assignments(text)
                )
            case "WORKDIR":
                directory = _expand(text, ChainMap(stage.environment, arguments))
                stage.working_directory = posixpath.join(stage.working_directory, directory, "")
            case "COPY" | "ADD" if len(words := split_words(_to_command_line(text))) > 1:
                destination = posixpath.normpath(posixpath.join(stage.working_directory, words[-1]))
                destination = posixpath.join(destination, "") if words[-1].endswith(("/", ".")) else destination
                stage.copies += [(source, destination) for source in words[:-1]]
            case "RUN":
                stage.build_commands.append(Setting(_to_command_line(text), instruction.location))
            case "ENTRYPOINT":
                stage.entrypoint = Setting(_to_command_line(text), instruction.location)
            case "CMD":
                stage.command = Setting(_to_command_line(text), instruction.location)
    return stages[1:] or stages


def list_source_paths(stage: Stage, container_path: str) -> Iterator[str]:
    """Yield the paths in the build context that `COPY` can have written to `container_path`, latest first."""
    path = posixpath.normpath(posixpath.join(stage.working_directory, container_path))
    for source, destination in reversed(stage.copies):
        if path in (destination, posixpath.join(destination, posixpath.basename(source))):
            yield source
        if path.startswith(directory := posixpath.join(destination, "")):
            yield posixpath.join(source, path.removeprefix(directory))


def split_words(text: str) -> list[str]:
    """Split `text` as a shell does, or at white space if its quotes are unbalanced."""
    try:
        return shlex.split(text[:MAX_INSTRUCTION_LENGTH])
    except ValueError:
        return text.split()


def _list_instructions(project: Project, path: str) -> Iterator[tuple[str, Setting]]:
    if content := project.read_content(path):
        for instruction in parse_instructions(content.data):
            yield instruction.keyword, Setting(instruction.text, content.locate(instruction.start, instruction.end))


def _create_stage(words: list[str], stages_by_name: dict[str, Stage]) -> Stage:
    base = stages_by_name.get(words[0], Stage()) if words else Stage()
    name = words[2] if len(words) > 2 else ""
    return Stage(
        name, base.working_directory, dict(base.environment), base.copies[:], [], base.entrypoint, base.command
    )


def _split_assignments(text: str) -> list[tuple[str, str]]:
    words = split_words(text)
    if words and "=" not in words[0]:
        return [(words[0], " ".join(words[1:]))] if words[1:] else []
    return [(name, value) for name, equals, value in (word.partition("=") for word in words) if equals]


def _expand(text: str, variables: Mapping[str, Setting]) -> str:
    def get_replacement(match: re.Match[str]) -> str:
        variable = variables.get(match[1] or match[2])
        return variable.text if variable else match[0]

    return expand_variables(re.sub(r"\$(\w+)|\$\{(\w+)(?::?-[^{}]*)?\}", get_replacement, text))[:MAX_VALUE_LENGTH]


def _to_command_line(text: str) -> str:
    """Return the shell form of an instruction in exec form or shell form."""
    try:
        return shlex.join(json.loads(text)) if text.startswith("[") else text
    except ValueError, TypeError, RecursionError:
        return text
