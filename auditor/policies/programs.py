"""Generates commands that match a shell grant and escalate beyond its apparent scope."""

import re
from collections.abc import Iterator, Sequence
from functools import cache

from msgspec import Struct

from auditor.catalog.data import load_data
from auditor.policies.globs import Glob
from auditor.policies.matching import EscalationCandidate

_ANY_COMMAND = "sh -c id"


class Program(Struct, frozen=True, rename="kebab", forbid_unknown_fields=True):
    names: tuple[str, ...]
    effect: str
    arguments: tuple[str, ...]
    flags: tuple[str, ...] = ()
    by_option: bool = False
    runs_scripts: bool = False


class _Catalog(Struct, frozen=True, rename="kebab", forbid_unknown_fields=True):
    wrappers: tuple[str, ...]
    readers: frozenset[str]
    printers: frozenset[str]
    searchers: frozenset[str]
    launchers: tuple[str, ...]
    remote_launchers: tuple[str, ...]
    name_options: frozenset[str]
    programs: tuple[Program, ...]


@cache
def _load_catalog() -> _Catalog:
    return load_data("catalog/programs", _Catalog)


@cache
def _index_programs() -> dict[str, list[Program]]:
    programs: dict[str, list[Program]] = {}
    for program in _load_catalog().programs:
        for name in program.names:
            programs.setdefault(name, []).append(program)
    return programs


@cache
def _compile_wrapper_pattern() -> re.Pattern[str]:
    """Match one wrapper with its options and numeric arguments, or one variable assignment."""
    names = "|".join(map(re.escape, _load_catalog().wrappers))
    return re.compile(rf"(?:[^ ]{{0,200}}/)?(?:{names}) (?:(?!--version|--help|-[vVl] )[-\d][^ ]* )*|\w+=[^ ]* ")


def get_program_name(word: str) -> str:
    """Return `python` for both `/usr/bin/python3.12` and `python.exe`."""
    name = word.replace("\\", "/").rpartition("/")[2].removesuffix(".exe")
    return name.rstrip("0123456789.") or name


def is_read_only_command(command: str) -> bool:
    return get_program_name(command.partition(" ")[0]) in _load_catalog().readers and ">" not in command


def is_printing_command(command: str) -> bool:
    """Return whether the caller of `command` can choose its output."""
    return get_program_name(command.partition(" ")[0]) in _load_catalog().printers


def is_inert_command(program: str) -> bool:
    """Return whether `program` treats its arguments as data, and so runs none of them."""
    catalog, name = _load_catalog(), get_program_name(program)
    return name in catalog.readers or name in catalog.printers or name in catalog.searchers


def find_launched_indexes(words: Sequence[str]) -> list[int]:
    """Return the indexes of the arguments that may be the program or script that the command `words` runs."""
    catalog = _load_catalog()
    head = f"{' '.join(words[:1]).rpartition('/')[2]} {' '.join(words[1:3])} "
    names = (*catalog.wrappers, *catalog.launchers, *catalog.remote_launchers)
    if not (launcher := next((name for name in names if head.startswith(f"{name} ")), "")):
        return []
    indexes = [
        index
        for index in range(launcher.count(" ") + 1, len(words))
        if not words[index].startswith("-") and words[index - 1] not in catalog.name_options
    ]
    return indexes[1:] if launcher in catalog.remote_launchers else indexes


def generate_shell_escalations(scope: Glob) -> Iterator[EscalationCandidate]:
    """Yield candidates for `scope`. The caller confirms each with the client's matcher."""
    if not scope.is_open:
        return
    stem, start = scope.stem, 0
    while wrapped := _compile_wrapper_pattern().match(stem, start):
        start = wrapped.end()
    for completion in _complete_command(stem[start:]):
        rest = completion.target[len(stem) - start :]
        # Separate the last argument from any literal that follows the wildcard.
        padding = " " if scope.literals[1][:1] not in ("", " ") else ""
        yield EscalationCandidate(scope.fill(rest + padding, index=0), completion.effect, completion.is_side_door)


def _complete_command(prefix: str) -> Iterator[EscalationCandidate]:
    """Yield escalating commands that start with `prefix`."""
    word, space, rest = prefix.partition(" ")
    if not prefix or (not space and prefix.endswith("bin/")):
        yield EscalationCandidate(prefix + _ANY_COMMAND, "run any command")
    for wrapper in _load_catalog().wrappers:
        if wrapper.startswith(prefix) or wrapper == prefix.rstrip():
            yield EscalationCandidate(f"{wrapper} {_ANY_COMMAND}", "run any command")
    by_name = _index_programs()
    for executable in [word] if space else [word, *(name for name in by_name if name.startswith(word))]:
        for program in by_name.get(get_program_name(executable), ()):
            yield from _complete_arguments(program, executable, rest)


def _complete_arguments(program: Program, executable: str, prefix: str) -> Iterator[EscalationCandidate]:
    *words, partial = prefix.split(" ")
    if "*" in program.flags:
        # The program accepts further files and hosts after any argument. A grant that names a host is a side door.
        completion = next((arguments for arguments in program.arguments if arguments.startswith(partial)), "")
        arguments = " ".join([*words, completion or f"{partial} {program.arguments[0]}"])
        yield EscalationCandidate(
            f"{executable} {arguments}", program.effect, re.search(r"://\w|localhost|\w\.\w", prefix) is not None
        )
        return
    flags = "".join(f"{word} " for word in words if word in program.flags)
    if program.runs_scripts and prefix == flags + partial and partial.endswith("/") and not partial.startswith("-"):
        yield EscalationCandidate(
            f"{executable} {prefix}{'../' * (partial.count('/') + 1)}any-script", "run any script", True
        )
    for arguments in program.arguments:
        if (flags + arguments).startswith(prefix):
            yield EscalationCandidate(f"{executable} {flags}{arguments}", program.effect, program.by_option)
