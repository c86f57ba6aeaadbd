"""Detects commands that download the code that they run."""

import re
from collections.abc import Sequence

from auditor.patterns import compile_re2
from auditor.policies.programs import get_program_name

_FETCH = r"\b(?:curl|wget|iwr|irm|Invoke-WebRequest|Invoke-RestMethod)\b"
_SHELL = r"(?:\S*/)?(?:(?:ba|z|da|k)?sh|python[0-9.]*|node|bun|perl|ruby|pwsh|iex|Invoke-Expression)"
_REMOTE_EXECUTION = "|".join(
    (
        # An interpreter with a script or module argument reads the download only as data.
        rf"""{_FETCH}[^\n;]*[^\n;|]\|\s*(?:sudo (?:-\S+ )*|env |\w+=\S* )*{_SHELL}"""
        r"""(?: -[a-bd-ln-z]*)*(?: -[s-]? |\s*(?:$|[;&|)>"'#]))""",
        rf"""(?:^|[\s;&|("'])(?:{_SHELL}|eval|source|\.)(?: -\w+)* ["']?(?:<\(|\$\(|`|\()\s*{_FETCH}""",
        r"\bdeno run (?:-\S+ )*https?://",
        r"\b(?:iex|Invoke-Expression)\b[^\n]*DownloadString",
    )
)
_DOWNLOAD_TARGET = rf"""{_FETCH}[^\n;&|]*?(?: -[a-zA-Z]*[oO] | --output[ =]|> ?)["']?([^\s;&|"'-][^\s;&|"']*)"""

_NODE_RUNNERS = (("npx",), ("bunx",), ("pnpx",), ("pnpm", "dlx"), ("yarn", "dlx"), ("npm", "exec"), ("bun", "x"))
_PYTHON_RUNNERS = (("uvx",), ("pipx", "run"), ("uv", "tool", "run"))
_CONTAINER_RUNNERS = (("docker", "run"), ("podman", "run"))
_PACKAGE_OPTIONS = ("--package", "--from", "--spec")
_VALUE_OPTIONS = ("--python", "--with", "--index", "--index-url", "--registry", "--env-file", "--directory", "--cache")
_DOCKER_SWITCHES = re.compile(r"-[itdPq]+|--(?:rm|init|interactive|tty|detach|privileged|read-only|quiet)|-.*=.*")
_PINNED = re.compile(r"(?:@|==)v?\d+\.\d+\.\d+[\w.+-]*$|==\d[\w.]*$|[@#][0-9a-f]{40}\b|@sha256:[0-9a-f]{64}$")


def has_remote_execution(command: str) -> bool:
    data = command.encode(errors="replace")
    if compile_re2(f"(?m){_REMOTE_EXECUTION}").search(data):
        return True
    downloaded_names = {match[1].rpartition(b"/")[2] for match in compile_re2(_DOWNLOAD_TARGET).finditer(data)}
    executions = compile_re2(
        rf"""(?:[;&|\n]\s*(?:{_SHELL}|source|\.) |chmod \S*[x7]\S* )["']?([^\s;&|"']+)"""
    ).finditer(data)
    return any(match[1].rpartition(b"/")[2] in downloaded_names for match in executions)


def find_unpinned_package(words: Sequence[str]) -> str:
    """Return the package or image that the command fetches without an exact version, or an empty string."""
    if words and get_program_name(words[0]) in ("cmd", "sh", "bash", "zsh") and len(words) > 2:
        words = " ".join(words[2:]).split()
    argv = (get_program_name(words[0]).removesuffix(".cmd"), *words[1:]) if words else ()
    for runner in (*_NODE_RUNNERS, *_PYTHON_RUNNERS, *_CONTAINER_RUNNERS):
        if argv[: len(runner)] == runner:
            arguments = argv[len(runner) :]
            name = (
                _find_image(arguments)
                if runner in _CONTAINER_RUNNERS
                else _find_package(arguments, runner in _NODE_RUNNERS)
            )
            return "" if is_pinned(name) else name
    return ""


def is_pinned(name: str) -> bool:
    """Return whether `name` has an exact version, or is a local path or a variable."""
    return name.startswith((".", "/", "~", "$", "{", "file:")) or _PINNED.search(name[-200:]) is not None


def _find_package(arguments: Sequence[str], is_node: bool) -> str:
    remaining = iter(arguments)
    for argument in remaining:
        flag, _, value = argument.partition("=")
        if flag in ("--no-install", "--no", "--offline"):
            break
        if flag in _PACKAGE_OPTIONS or (flag == "-p" and is_node):
            return value or next(remaining, "")
        if argument in (*_VALUE_OPTIONS, "-p"):
            next(remaining, "")
        elif not argument.startswith("-"):
            return argument
    return ""


def _find_image(arguments: Sequence[str]) -> str:
    remaining = iter(arguments)
    for argument in remaining:
        if not argument.startswith("-"):
            return argument
        if not _DOCKER_SWITCHES.fullmatch(argument[:200]):
            next(remaining, "")
    return ""
