"""Reviews the options and environment variables with which a client is started."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from auditor.analyzers.permissions.catalog import Option, load_client_catalog
from auditor.analyzers.permissions.hooks import check_hooks
from auditor.analyzers.permissions.servers import extract_servers
from auditor.analyzers.permissions.settings_files import create_violation, find_parse_gaps, open_related_file
from auditor.analyzers.permissions.settings_review import check_risky_settings, extract_side_effects
from auditor.extraction.extractor import FileContext
from auditor.hosts.address import UNKNOWN_SEGMENT
from auditor.model.facts import Fact
from auditor.parsers.documents import Value, read_document
from auditor.parsers.shell import Word
from auditor.policies.discovery import classify_settings_file
from auditor.project.project import find_nearest_file
lazy from auditor.analyzers.permissions.claude import settings as claude_settings
lazy from auditor.analyzers.permissions.gemini import settings as gemini_settings
lazy from auditor.analyzers.permissions.opencode import settings as opencode_settings


class OptionUse(NamedTuple):
    """`text` is the option with its value, as written."""

    option: Option
    text: str
    value: Value


def parse_options(client: str, words: Sequence[Word]) -> Iterator[OptionUse]:
    """Yield the uses of the client's known options in `words`. An environment variable is the word `NAME=value`."""
    catalog = load_client_catalog(client)
    options, words = catalog.options, list(_split_switch_groups(words, catalog.short_switches))
    for index, word in enumerate(words):
        if word.text == "--":
            return
        name, separator, attached_text = word.text.partition("=")
        if len(name) > 2 and name[0] == "-" and name[1] != "-":
            name, separator, attached_text = name[:2], "=", word.text[2:]
        for option in (option for option in options if name in option.names):
            if option.takes == "nothing":
                is_negated = index + 1 < len(words) and catalog.short_switches and words[index + 1].text == "false"
                if attached_text == "true" or not (separator or is_negated):
                    yield OptionUse(option, name, Value(True, word.start, word.end))
            elif separator:
                yield OptionUse(option, word.text, Value(attached_text, word.start, word.end))
            else:
                for value in _get_option_values(words, index, is_list=option.takes == "list"):
                    start = value.start if option.takes == "list" else word.start
                    yield OptionUse(option, f"{name} {value.text}", Value(value.text, start, value.end))


def _split_switch_groups(words: Iterable[Word], switches: str) -> Iterator[Word]:
    """Split a group such as `-dyp` into `-d`, `-y` and `-p`. `switches` are the letters that take no value."""
    for word in words:
        if not (switches and (group := re.fullmatch(rf"-([{switches}]+)([a-z].*)?", word.text))):
            yield word
            continue
        yield from (Word(f"-{option}", word.start, word.end) for option in (*group[1], group[2]) if option)


def _get_option_values(words: Sequence[Word], index: int, *, is_list: bool) -> Iterator[Word]:
    for position in range(index + 1, len(words) if is_list else min(index + 2, len(words))):
        if words[position].text.startswith("-"):
            return
        yield words[position]


def review_options(context: FileContext, client: str, uses: Iterable[OptionUse]) -> Iterator[Fact]:
    """Review the options of one invocation as the settings that they are equivalent to."""
    catalog, root = load_client_catalog(client), Value({}, 0, 0)
    tables = []
    for use in uses:
        option = use.option
        if option.takes in ("json", "policy-file") and use.value.text.endswith((".json", ".toml")):
            yield from _review_named_file(context, client, use)
        elif not option.rule:
            tables.append((use, _create_table(use)))
            # `_merge` mutates the tables that it adopts, so it gets a copy.
            _merge(root, _create_table(use))
        elif not option.values or use.value.data in option.values:
            yield create_violation(context, use.value, option.rule, use.text, f"With `{use.text}`, {option.effect}")
    for use, table in tables:
        option_text = "" if use.option.takes == "json" else use.text
        yield from check_risky_settings(context, catalog, table, "user", root, option_text=option_text)
    yield from _review_table(context, client, root)


def _review_named_file(context: FileContext, client: str, use: OptionUse) -> Iterator[Fact]:
    """Review the file that `use` names, unless it is analyzed by its own name. The working directory is unknown."""
    name = use.value.text.rpartition(f"{UNKNOWN_SEGMENT}/")[2].removeprefix("./")
    source = open_related_file(context, find_nearest_file(context.project, context.file.directory, name))
    if source is None or classify_settings_file(source.file):
        return
    if use.option.takes == "policy-file":
        yield from gemini_settings.review_policy_file(source)
        return
    root = Value({use.option.key: source.document.root}, 0, 0) if use.option.key else source.document.root
    yield from find_parse_gaps(source)
    yield from check_risky_settings(source, load_client_catalog(client), root, "user")
    yield from _review_table(source, client, root)


def _review_table(context: FileContext, client: str, root: Value) -> Iterator[Fact]:
    yield from extract_side_effects(context, load_client_catalog(client), root, "user")
    yield from check_hooks(context, root.get("hooks"))
    yield from extract_servers(context, client, root.get("mcpServers") or root.get("mcp_servers"))
    yield from _review_grants(context, client, root) if root.fields else ()


def _review_grants(context: FileContext, client: str, root: Value) -> Iterable[Fact]:
    match client:
        case "claude-code":
            allowed, denied = (root.get("permissions", effect) for effect in ("allow", "deny"))
            return claude_settings.review_tool_lists(context, allowed, denied)
        case "gemini-cli":
            return gemini_settings.review_inline_settings(context, root)
        case "opencode":
            return opencode_settings.review_inline_settings(context, root)
    return ()


def _create_table(use: OptionUse) -> Value:
    """Return the settings that `use` is equivalent to, with every value located at the option."""
    text, data = use.value.text, use.value.to_plain()
    if use.option.takes == "list" and text:
        # Claude Code splits its rule lists itself, because a comma may be part of a rule.
        data = [text] if use.option.key.startswith("permissions.") else [item.strip() for item in text.split(",")]
    elif use.option.takes == "json" and text:
        data = read_document(text.encode(errors="replace"), "json").root.to_plain()
    elif use.option.takes == "assignment":
        data = _parse_assignment(text)
    elif use.option.takes == "value" and text in ("true", "1"):
        data = True
    for key in reversed(use.option.key.split(".")) if use.option.key else ():
        data = {key: data}
    return locate_data(data, use.value.start, use.value.end)


def _parse_assignment(text: str) -> object:
    """Parse `key=value` as TOML. As in Codex, a value that is not TOML is a string."""
    document = read_document(text.encode(errors="replace"), "toml")
    if not document.error:
        return document.root.to_plain()
    key, _, value = text.partition("=")
    data: object = value.strip()
    for step in reversed(key.strip().split(".")):
        data = {step: data}
    return data


def locate_data(data: object, start: int, end: int) -> Value:
    if isinstance(data, dict):
        return Value({key: locate_data(item, start, end) for key, item in data.items()}, start, end)
    if isinstance(data, list):
        return Value([locate_data(item, start, end) for item in data], start, end)
    return Value(data if isinstance(data, str | int | float) else None, start, end)


def _merge(target: Value, source: Value) -> None:
    for key, value in source.fields.items():
        existing = target.fields.get(key)
        if existing and existing.fields and value.fields:
            _merge(existing, value)
        elif existing and existing.items and value.items:
            existing.items.extend(value.items)
        else:
            target.fields[key] = value
