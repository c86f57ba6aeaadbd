"""Finds the commands that start a client, in scripts, manifests and workflows."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

import msgspec

from auditor.analyzers.permissions.catalog import Option
from auditor.analyzers.permissions.command_lines import (
    CLIENTS_BY_PROGRAM,
    has_client_mention,
    review_commands,
    review_variable,
)
from auditor.analyzers.permissions.options import OptionUse, parse_options, review_options
from auditor.extraction.extractor import FileContext
from auditor.model.facts import Fact
from auditor.parsers.command_files import parse_file_commands, parse_value_commands
from auditor.parsers.documents.values import KeyPath, Value
from auditor.parsers.shell import Command, Word, build_commands
from auditor.patterns import compile_re2
from auditor.policies.discovery import is_script_file

# Outside YAML, a string is a command only under a key such as these. In YAML it is, except under a descriptive key.
_COMMAND_KEY = re.compile(r"(?i)script|command|cmd|task|^run|exec|entrypoint")
_DESCRIPTIVE_KEYS = ("description", "name", "title", "summary", "prompt", "body", "message", "help")
# In encoded JSON: a program, an action, an input or a variable.
_CLIENT_NAME = rf"""(?:{"|".join(CLIENTS_BY_PROGRAM)})(?:[^\w/-]|-action|-base-|_args)|OPENCODE|GEMINI"""
# The inputs of GitHub actions, with the option that each is passed to. An empty option takes a whole argument list.
_CLAUDE_ACTION = ("claude-code", {"allowed_tools": "--allowedTools"})
_ACTION_INPUTS = {
    "anthropics/claude-code-action": _CLAUDE_ACTION,
    "anthropics/claude-code-action/base-action": _CLAUDE_ACTION,
    "anthropics/claude-code-base-action": _CLAUDE_ACTION,
    "google-github-actions/run-gemini-cli": ("gemini-cli", {}),
    "openai/codex-action": ("codex", {"sandbox": "--sandbox", "codex-args": ""}),
}


def extract_facts(context: FileContext) -> Iterable[Fact]:
    if not has_client_mention(context.data):
        return ()
    if is_script_file(context.file):
        return dict.fromkeys(review_commands(context, parse_file_commands(context.content), is_script=True))
    if context.file.format == "json" and context.project.settings.prefilter and not _has_client_command(context.data):
        return ()
    return dict.fromkeys(
        fact for path, value in context.document.walk() for fact in _review_value(context, path, value)
    )


def _has_client_command(data: bytes) -> bool:
    """Reject JSON that names a client only as data. Decoding without offsets is fifty times as fast as parsing."""
    try:
        return _has_client_under_reviewed_key(msgspec.json.decode(data))
    except ValueError, msgspec.DecodeError, RecursionError:
        return True


def _has_client_under_reviewed_key(data: object) -> bool:
    if type(data) is not dict:
        return type(data) is list and any(map(_has_client_under_reviewed_key, data))
    has_name = compile_re2(_CLIENT_NAME).search
    for key, child in data.items():
        if not _is_reviewed_key(key):
            if type(child) in (dict, list) and _has_client_under_reviewed_key(child):
                return True
        elif (key not in _DESCRIPTIVE_KEYS or type(child) is not str) and has_name(msgspec.json.encode({key: child})):
            return True
    return False


@lru_cache(maxsize=4096)
def _is_reviewed_key(key: str) -> bool:
    """Return whether `_review_value` can report something under `key`."""
    return key.isupper() or key in ("args", "claude_args", "uses") or _COMMAND_KEY.search(key) is not None


def _review_value(context: FileContext, path: KeyPath, value: Value) -> Iterator[Fact]:
    keys = [step for step in path if isinstance(step, str)] or [""]
    if isinstance(value.data, str | bool) and keys[-1].isupper():
        yield from review_variable(
            context, keys[-1], Word(value.text or str(value.data).lower(), value.start, value.end)
        )
    if keys[-1] == "claude_args":
        yield from _review_action_input(context, "claude-code", "", value)
    client, options = _ACTION_INPUTS.get(value.get_text("uses").partition("@")[0], ("", {}))
    for name, option in options.items():
        if action_input := value.get("with", name):
            yield from _review_action_input(context, client, option, action_input)
    if client and (settings := value.get("with", "settings")):
        yield from review_options(context, client, [OptionUse(Option(("settings",), "json"), "settings", settings)])
    is_yaml = context.file.format == "yaml"
    if keys[-1] not in _DESCRIPTIVE_KEYS and (is_yaml or value.get("command") or any(map(_COMMAND_KEY.search, keys))):
        yield from review_commands(context, _parse_value(context, value))


def _parse_value(context: FileContext, value: Value) -> Iterable[Command]:
    """Parse a script, an argument list, or a table in which `args` continues `command` or `entrypoint`."""
    if value.text:
        return (
            parse_value_commands(context.data, value) if has_client_mention(value.text.encode(errors="replace")) else ()
        )
    parts = list(filter(None, map(value.get, ("entrypoint", "command", "args"))))
    items = [item for part in parts for item in part.items or [part]] if len(parts) > 1 else value.items
    return build_commands([Word(item.text, item.start, item.end) for item in items])


def _review_action_input(context: FileContext, client: str, option: str, value: Value) -> Iterator[Fact]:
    if option:
        words = [Word(text, value.start, value.end) for text in (option, value.text)]
    else:
        words = list(_split_arguments(context, value))
    return review_options(context, client, parse_options(client, words))


def _split_arguments(context: FileContext, value: Value) -> Iterator[Word]:
    """Split an action's argument string or JSON array. Line breaks separate words, and parentheses are literal."""
    offset, separators = value.start, r"\s\[\]," if value.text.lstrip().startswith("[") else r"\s"
    text = re.sub(r"(?m)^[ \t]*#.*|\\$", "", value.text)
    for token in re.findall(rf"""(?:"[^"]*+"|'[^']*+'|[^{separators}"'])++""", text):
        source = token.encode(errors="replace")
        start = context.data.find(source, offset, min(value.end, offset + len(source) + 1000))
        span = (start, offset := start + len(source)) if start >= 0 else (value.start, value.end)
        yield Word(re.sub(r""""([^"]*)"|'([^']*)'""", r"\1\2", token), *span)
