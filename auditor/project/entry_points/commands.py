"""Resolves a command line to the project files that it runs."""

import re
from collections.abc import Iterator
from itertools import pairwise

from msgspec import Struct, structs

from auditor.errors import LimitError
from auditor.hosts.address import UNKNOWN_SEGMENT
from auditor.model.activation import Activation
from auditor.model.entry_points import EntryPoint
from auditor.parsers.shell import parse_commands
from auditor.project.dockerfiles import Setting, Stage, list_source_paths
from auditor.project.entry_points.programs import list_programs
from auditor.project.modules import javascript, python
from auditor.project.paths import (
    get_directory,
    iterate_ancestors,
    join_directory,
    join_path,
)
from auditor.project.project import Project, cache_per_project, find_nearest_file, load_value

_PYTHON = re.compile(r"(?:python|pypy)[\d.]*|py")
# Programs whose first file argument is the program to run.
_INTERPRETERS = frozenset({
    "node", "nodejs", "bun", "deno", "tsx", "ts-node", "ts-node-esm", "nodemon", "vite-node", "jiti", "esno", "zx",
    "electron", "pm2", "pm2-runtime", "sh", "bash", "zsh", "dash", "source", ".", "streamlit", "chainlit", "gradio",
    "fastapi", "fastmcp", "mcp", "ruby", "perl", "php", "pwsh",
})  # fmt: skip
# Programs that import a `module:object` argument.
_APPLICATION_SERVERS = frozenset({
    "uvicorn", "gunicorn", "hypercorn", "daphne", "granian", "waitress-serve", "sanic", "litestar", "flask", "celery",
})  # fmt: skip
# Programs that run a later argument as a command.
_LAUNCHERS = frozenset({
    "uv", "uvx", "poetry", "pipenv", "pdm", "hatch", "pipx", "conda", "npx", "bunx", "cross-env", "dotenv", "dotenvx",
    "tini", "dumb-init", "doppler", "opentelemetry-instrument", "ddtrace-run", "xvfb-run",
})  # fmt: skip
_DEVELOPMENT_TOOLS = ("pytest", "ruff", "mypy", "coverage", "eslint", "prettier", "vitest", "jest", "mocha", "tsc")
_PACKAGE_MANAGERS = frozenset({"npm", "pnpm", "yarn", "bun"})
_DIRECTORY_OPTIONS = ("--directory", "--project", "--app-dir", "--chdir", "--cwd", "--prefix", "--dir")
_PRELOAD_OPTIONS = ("-r", "--require", "--import", "--preload", "--loader")
_EXECUTABLE_FORMATS = ("python", "javascript", "typescript", "tsx", "shell", "text")
_SCRIPT_NAME = re.compile(r"(?:^|/)[\w-]+(?:\.(?:rb|pl|php|ps1))?$")
_APPLICATION = re.compile(r"([A-Za-z_][\w./]*)(?::([\w.]+)(?:\(.*\))?)?")
MAX_ARGUMENT_COUNT = 40


class Invocation(Struct, frozen=True):
    """A command line, and the entry point attributes of the files that it runs."""

    command: Setting
    directory: str
    activation: Activation
    label: str
    is_development: bool = False
    # Maps container paths to project paths.
    stage: Stage | None = None


class _Target(Struct, frozen=True):
    path: str
    name: str = ""
    is_import: bool = False


def resolve_invocation(project: Project, invocation: Invocation) -> Iterator[EntryPoint]:
    """Yield an entry point for each file that the command runs, also through shell scripts and package scripts."""
    command, activation, label = invocation.command, invocation.activation, invocation.label
    for target in _Resolver(project, invocation).resolve_targets():
        yield EntryPoint(
            target.path, target.name, activation, command.location, label, target.is_import, invocation.is_development
        )


@cache_per_project
def _parse_script(project: Project, script: str) -> list[list[str]]:
    try:
        commands = parse_commands(script.encode(errors="replace"))
    except LimitError, RecursionError:
        return []
    return [[word.text for word in command.words[:MAX_ARGUMENT_COUNT]] for command in commands]


class _Resolver:
    def __init__(self, project: Project, invocation: Invocation) -> None:
        self._project, self._stage, self._root = project, invocation.stage, invocation.directory
        self._directory = invocation.directory
        # Pairs of a script and its working directory. Resolving one can append others.
        self._scripts = [(invocation.command.text, invocation.directory)]
        # The scripts and argument vectors that were seen, each with its working directory.
        self._visited: set[tuple[str | tuple[str, ...], str]] = set()

    def resolve_targets(self) -> list[_Target]:
        targets: dict[_Target, None] = {}
        for script, directory in self._scripts:
            self._directory = directory
            for words in _parse_script(self._project, script):
                targets |= dict.fromkeys(self._resolve_command(words))
        return list(targets)

    def _add_script(self, script: str, directory: str) -> None:
        if script and (script, directory) not in self._visited:
            self._visited.add((script, directory))
            self._scripts.append((script, directory))

    def _resolve_command(self, words: list[str]) -> list[_Target]:
        if (key := (tuple(words), self._directory)) in self._visited and words[0] != "cd":
            return []
        self._visited.add(key)
        program, arguments = words[0].rpartition("/")[2], words[1:]
        for directory in arguments[:1] if program == "cd" else _get_option_values(arguments, _DIRECTORY_OPTIONS):
            directories = (join_directory(path, "") for path in self._list_paths(directory))
            self._directory = next(filter(self._project.has_directory, directories), self._directory)
        if _PYTHON.fullmatch(program) or (program == UNKNOWN_SEGMENT and arguments[:1] != ["-c"]):
            return self._resolve_python(arguments)
        if program in _APPLICATION_SERVERS:
            return self._resolve_application(arguments)
        if program in _PACKAGE_MANAGERS and self._add_package_script(arguments):
            return []
        if program in _INTERPRETERS:
            return self._resolve_interpreter(arguments)
        if program in ("gosu", "su-exec") and arguments[1:]:
            return self._resolve_command(arguments[1:])
        if program in _LAUNCHERS or (program in _PACKAGE_MANAGERS and "exec" in arguments):
            return self._resolve_launcher(arguments)
        if program == "concurrently":
            for argument in arguments:
                self._add_script(re.sub(r"^(npm|pnpm|yarn):", r"\1 run ", argument), self._directory)
            return []
        targets = self._resolve_file(words[0]) if "/" in words[0] or "." in words[0] else []
        installed = (item.entry_point for item in list_programs(self._project) if item.name == program)
        return targets or [_Target(entry_point.path, entry_point.name) for entry_point in installed][:1]

    def _resolve_launcher(self, arguments: list[str]) -> list[_Target]:
        for index, argument in enumerate(arguments):
            if argument in ("-m", "--module"):
                return self._resolve_python(["-m", *arguments[index + 1 :]])
            if argument.startswith("-") or "=" in argument or argument in ("run", "exec", "tool", *_LAUNCHERS):
                continue
            targets = self._resolve_command(arguments[index:])
            # After an option, `argument` can be its value. Otherwise it is the program, such as a linter.
            is_option_value = index > 0 and arguments[index - 1].startswith("-") and arguments[index - 1] != "--"
            if targets or not is_option_value or argument in _DEVELOPMENT_TOOLS:
                return targets
        return []

    def _resolve_python(self, arguments: list[str]) -> list[_Target]:
        for index, argument in enumerate(arguments):
            if argument == "-c":
                break
            if argument == "-m" and (words := arguments[index + 1 :]):
                path = self._find_module(f"{words[0]}.__main__") or self._find_module(words[0])
                return [_Target(path)] if path else self._resolve_command(words)
            if targets := self._resolve_file(argument) or self._resolve_file(f"{argument}/__main__.py"):
                return targets
        return []

    def _resolve_application(self, arguments: list[str]) -> list[_Target]:
        for argument in (*_get_option_values(arguments, ("--app", "-A")), *arguments, "wsgi", "app"):
            match = _APPLICATION.fullmatch(argument)
            if match and (path := self._find_module(match[1].removesuffix(".py").replace("/", "."))):
                return [_Target(path, match[2] or "", is_import=not match[2])]
        return []

    def _resolve_interpreter(self, arguments: list[str]) -> list[_Target]:
        preloads = _get_option_values(arguments, _PRELOAD_OPTIONS)
        option_values = preloads + _get_option_values(arguments, _DIRECTORY_OPTIONS)
        targets = [structs.replace(target, is_import=True) for path in preloads for target in self._resolve_file(path)]
        for argument in arguments:
            if argument in ("test", "--test", "build", "lint", "fmt", "check", "--check", "-e", "--eval", "-c", "-n"):
                break
            if argument not in option_values and (files := self._resolve_file(argument)):
                return targets + files
        return targets

    def _add_package_script(self, arguments: list[str]) -> bool:
        manifest = find_nearest_file(self._project, self._directory, "package.json")
        scripts = load_value(self._project, manifest, "scripts")
        name = next((word for word in arguments if word in scripts.fields), "")
        for prefix in ("pre", "", "post") if name else ():
            self._add_script(scripts.get_text(prefix + name), get_directory(manifest))
        return bool(name)

    def _resolve_file(self, argument: str) -> list[_Target]:
        if argument.startswith("-") or not argument.strip(UNKNOWN_SEGMENT):
            return []
        for path in self._list_paths(argument):
            file = self._project.get_file(path) or self._project.get_file(javascript.resolve_path(self._project, path))
            if file and file.format in _EXECUTABLE_FORMATS and (file.format != "text" or _SCRIPT_NAME.search(path)):
                content = self._project.read_content(file.path) if file.format in ("shell", "text") else None
                if content and (file.format == "shell" or re.match(rb"#!.*sh\b", content.data)):
                    # A script names its siblings relative to itself, and `_list_paths` also tries the ancestors.
                    self._add_script(content.decode(), file.directory)
                return [_Target(file.path)]
        return []

    def _find_module(self, module: str) -> str:
        stem = module.replace(".", "/")
        paths = (path for suffix in (".py", "/__init__.py") for path in self._list_copied_paths(stem + suffix))
        path = next((path for path in paths if self._project.get_file(path)), "")
        return path or python.resolve_absolute(self._project, self._directory, module)

    def _list_copied_paths(self, container_path: str) -> Iterator[str]:
        for source in list_source_paths(self._stage, container_path) if self._stage else ():
            yield from (join_path(ancestor, source) for ancestor in iterate_ancestors(self._root))

    def _list_paths(self, argument: str) -> Iterator[str]:
        """Yield the project paths that `argument` can name. An absolute or variable prefix is an unknown directory."""
        yield from self._list_copied_paths(argument)
        segments = re.split(rf"[}}{UNKNOWN_SEGMENT}]", argument)[-1].split("/")[-12:]
        has_unknown_prefix = segments[0] in ("", "~")
        for index in range(1, len(segments)) if has_unknown_prefix else [0]:
            relative_path = "/".join(segments[index:])
            yield from (join_path(ancestor, relative_path) for ancestor in iterate_ancestors(self._directory))


def _get_option_values(arguments: list[str], options: tuple[str, ...]) -> list[str]:
    words = [part for word in arguments for part in (word.split("=", 1) if word.startswith("--") else [word])]
    return [value for option, value in pairwise(words) if option in options]
