"""The Gemini CLI's built-in classification of commands as safe or dangerous."""

import re
import shlex
from collections.abc import Sequence

from auditor.analyzers.permissions.catalog import load_client_catalog
from auditor.analyzers.permissions.commands import get_operands, is_outside_project
from auditor.parsers.shell_syntax import parse_script

_VARIABLE = re.compile(r"""('[^']*'|\\.)|\$\w+|\$\{\w+\}""")


def split_tokens(command: str) -> list[str]:
    """Tokenize as the client does: operators are tokens, and variables are empty. Empty if a quote is unclosed."""
    lexer = shlex.shlex(_VARIABLE.sub(r"\1", command), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        return list(lexer)
    except ValueError:
        return []


def _get_names(list_name: str) -> frozenset[str]:
    return load_client_catalog("gemini-cli").lists[list_name]


def is_dangerous(tokens: Sequence[str]) -> bool:
    start = next((index for index, token in enumerate(tokens) if token != "sudo"), len(tokens))
    program, *arguments = tokens[start:] or [""]
    match program:
        case "rm":
            return arguments[:1] in (["-f"], ["-rf"], ["-fr"])
        case "ln":
            return any(re.fullmatch(r"--symbolic|-(?!-).*s.*", argument[:200]) for argument in arguments)
        case "find":
            return not _get_names("find-actions").isdisjoint(arguments)
        case "base64":
            return any(argument.startswith(("-o", "--output")) for argument in arguments)
        case "git":
            return _is_git_read_only(arguments) is False
    options = {argument.partition("=")[0] for argument in arguments}
    return program.rpartition("/")[2] == "rg" and bool(options & {"--pre", "--hostname-bin", "--search-zip", "-z"})


def is_known_safe(tokens: Sequence[str]) -> bool:
    match tokens:
        case ["bash" | "zsh", "-c" | "-lc", source]:
            commands = [] if re.search("[()<>]", source) else parse_script(source).commands
            return bool(commands) and all(_is_safe_program(split_tokens(command.text)) for command in commands)
    return _is_safe_program(tokens)


def _is_safe_program(tokens: Sequence[str]) -> bool:
    program, *arguments = tokens or [""]
    if program == "git":
        return _is_git_read_only(arguments) is True
    if program == "sed":
        is_line_range = re.fullmatch(r"-n \d+(?:,\d+)?p", " ".join(arguments[:2])) and len(arguments) <= 3
        return bool(is_line_range) and not any(map(_is_escaping, arguments[2:]))
    if program not in _get_names("safe-file-commands"):
        return program in _get_names("safe-commands")
    paths = get_operands(arguments)
    if (program == "cd" and not paths) or is_dangerous(tokens):
        return False
    paths += (argument.partition("=")[2] for argument in arguments if argument.startswith("-") and program != "find")
    paths += (argument[2:] for argument in arguments if argument.startswith("-f") and program == "grep")
    return not any(map(_is_escaping, paths))


def _is_escaping(path: str) -> bool:
    return "$" in path or "`" in path or is_outside_project(path)


def _is_git_read_only(arguments: Sequence[str]) -> bool | None:
    """Return None for a subcommand that the client does not classify."""
    if any(argument.startswith(("-c", "--config-env")) for argument in arguments):
        return False
    remaining = iter(arguments)
    for argument in remaining:
        if argument in _get_names("git-value-options"):
            next(remaining, "")
        elif argument in _get_names("read-only-git-commands"):
            options = {option.partition("=")[0] for option in remaining}
            if argument == "branch":
                return options <= _get_names("git-branch-list-options") | {"--format"}
            return options.isdisjoint(_get_names("unsafe-git-options"))
        elif not argument.startswith("-"):
            break
    return None
