"""Checks the commands that a client runs by itself: hooks, helpers and status lines."""

import re
from collections.abc import Iterator

from auditor.analyzers.permissions.downloads import find_unpinned_package, has_remote_execution
from auditor.analyzers.permissions.settings_files import create_violation, get_project_directory, get_strings
from auditor.extraction.extractor import FileContext
from auditor.model.grants import PolicyViolation
from auditor.parsers.documents import Value
lazy from auditor.parsers.shell_syntax import parse_script

_PROJECT_PREFIX = re.compile(r"^(?:\$\{?\w+\}?|\.)/")


def check_hooks(context: FileContext, hooks: Value | None, kind: str = "hook") -> Iterator[PolicyViolation]:
    """Check each table under `hooks` that has a command."""
    for path, value in hooks.walk() if hooks else ():
        name = next((f"The {step} {kind}" for step in path if isinstance(step, str) and step != "hooks"), f"A {kind}")
        for key in ("command", "commandWindows"):
            yield from check_command(context, value.get(key), name, value.get("args"))


def check_command(
    context: FileContext, command: Value | None, name: str, arguments: Value | None = None
) -> Iterator[PolicyViolation]:
    """`command` is a command line or an argument list, and `name` describes it in messages."""
    if command is None:
        return
    line = " ".join(word.text for word in (*get_strings(command), *get_strings(arguments)))
    if has_remote_execution(line):
        yield create_violation(
            context, command, "permission/downloaded-code", line, f"{name} downloads code and runs it"
        )
    elif script := next((path for path in _find_script_paths(context, line) if _is_remote_script(context, path)), ""):
        message = f"{name} runs {script}, which downloads code and runs it"
        yield create_violation(context, command, "permission/downloaded-code", line, message)
    for words in (part.values for part in parse_script(line).commands):
        package = find_unpinned_package(words)
        # `npx prettier` runs the project's own copy, which the lock file pins.
        if package and not (words[0] in ("npx", "bunx") and words[1] == package and "@" not in package[1:]):
            message = f"{name} fetches `{package}` without a fixed version"
            yield create_violation(context, command, "permission/unpinned-package", package, message)


def _find_script_paths(context: FileContext, line: str) -> list[str]:
    words = [word.replace('"', "").replace("'", "") for word in line.split()]
    paths = [_PROJECT_PREFIX.sub("", word) for word in words if word.endswith((".sh", ".ps1"))]
    return [
        directory + path
        for path in paths
        for directory in (get_project_directory(context.file), context.file.directory)
    ]


def _is_remote_script(context: FileContext, path: str) -> bool:
    """Return whether the script at `path` downloads code and runs it."""
    content = context.project.read_content(path)
    lines = content.decode().splitlines() if content else []
    commands = (line for line in lines if not line.lstrip().startswith(("#", "echo ", "printf ")))
    return has_remote_execution("\n".join(commands))
