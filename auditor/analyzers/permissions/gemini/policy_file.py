"""Reads the `[[rule]]` tables of a Gemini CLI policy file."""

import re
import warnings
from collections.abc import Iterator

from msgspec import structs

from auditor.analyzers.permissions.catalog import load_client_catalog
from auditor.analyzers.permissions.gemini.patterns import (
    SHELL,
    TOOL_NAMES,
    ArgumentsPattern,
    RankedRule,
    create_prefix_rule,
    create_server_rule,
    create_tool_rules,
)
from auditor.analyzers.permissions.settings_files import create_dropped_violation, find_settings, get_strings, is_true
from auditor.analyzers.permissions.settings_review import check_ignored_deny_lists, find_type_errors
from auditor.extraction.extractor import FileContext
from auditor.model.facts import CoverageGap, Fact
from auditor.model.grants import Effect, PolicyViolation
from auditor.model.location import Location
from auditor.parsers.documents import Value
from auditor.patterns import compile_re2, is_valid_re2
from auditor.policies.matching import PermissionRule

_EFFECTS: dict[str, Effect] = {"allow": "allow", "ask_user": "ask", "deny": "deny"}
_MAX_REGEX_LENGTH = 2048
# The client's own test for a nested quantifier.
_NESTED_QUANTIFIER = r"\([^)]*[*+?{].*\)[*+?{]"


def _get_tables(context: FileContext) -> list[Value]:
    return [table for _, table in find_settings(context.document.root, "rule.*")]


def find_rejection(context: FileContext) -> PolicyViolation | None:
    """Return the first error for which the client drops the whole file."""
    error = next(_find_schema_errors(context), None)
    return create_dropped_violation(context, "The Gemini CLI", *error) if error else None


def _find_schema_errors(context: FileContext) -> Iterator[tuple[str, int]]:
    document = context.document
    if document.error:
        yield document.error, document.error_offset
    for table in _get_tables(context):
        missing_keys = [key for key in ("toolName", "decision") if key not in table.fields]
        yield from ((f"this rule has no `{key}`", table.start) for key in missing_keys)
        if _get_priority(table) not in range(1000):
            yield "this rule needs an integer `priority` from 0 to 999", table.start
    for _, value, description in find_type_errors(load_client_catalog("gemini-cli"), document.root):
        yield description, value.start


def _get_priority(table: Value) -> float:
    value = table.get("priority")
    return value.data if value and isinstance(value.data, int | float) and not isinstance(value.data, bool) else -1


def _get_regex(table: Value) -> str:
    command_regex = table.get_text("commandRegex")
    return f'"command":"{command_regex}' if command_regex else table.get_text("argsPattern")


def _find_regex_defect(table: Value) -> str:
    """Return why the client drops the rule's regex or can never match it, or an empty string."""
    regex, command_regex = _get_regex(table), table.get_text("commandRegex")
    if len(regex) > _MAX_REGEX_LENGTH or compile_re2(_NESTED_QUANTIFIER).search(regex.encode(errors="replace")):
        return f"the client drops a regex that has a nested quantifier or over {_MAX_REGEX_LENGTH} characters"
    if re.search(r"\(\?[a-z]+\)", regex) or not (is_valid_re2(regex) or _is_valid_backtracking_regex(regex)):
        return "the client drops an invalid regex"
    if "|" not in command_regex and re.search(r"^\^|(?<!\\)\$$", command_regex):
        return "the regex is matched inside the JSON of the arguments, where `^` and `$` cannot match"
    return ""


def _is_valid_backtracking_regex(regex: str) -> bool:
    """The regex is only compiled. Python accepts look-around and backreferences, as JavaScript does."""
    try:
        with warnings.catch_warnings(action="ignore"):
            re.compile(re.sub(r"\(\?<(?:[=!]|\w+>)", "(", regex))
    except re.PatternError, OverflowError:
        return False
    return True


def _is_unsupported_regex(table: Value) -> bool:
    return not is_valid_re2(_get_regex(table)) and not _find_regex_defect(table)


def check_policy_file(context: FileContext) -> Iterator[Fact]:
    """Yield what makes the file or one of its rules unusable, apart from the rule review."""
    if rejection := find_rejection(context):
        yield rejection
        return
    yield from check_ignored_deny_lists(context, load_client_catalog("gemini-cli"), context.document.root)
    for table in _get_tables(context):
        if table.get_text("decision") == "allow" and _is_unsupported_regex(table):
            yield CoverageGap(
                context.locate(table), "unparsed", "this grant's regex has look-around or a backreference"
            )


def parse_policy_rules(
    context: FileContext, tier: int, mode: str, servers: frozenset[str], *, for_all_callers: bool
) -> Iterator[RankedRule]:
    """Yield the rules that apply in `mode`: to the interactive main agent, or the grants of any caller."""
    for table in [] if find_rejection(context) else _get_tables(context):
        modes = [value.text for value in get_strings(table.get("modes"))]
        if (modes and mode not in modes) or _is_unsupported_regex(table) or not _has_caller(table, for_all_callers):
            continue
        allows_redirection = is_true(table.get("allowRedirection") or table.get("allow_redirection"))
        for value in get_strings(table.get("toolName")):
            for rule in _parse_table(table, value.text, context.locate(table), servers):
                yield tier + int(_get_priority(table)), structs.replace(rule, allows_redirection=allows_redirection)


def _has_caller(table: Value, for_all_callers: bool) -> bool:
    # Only an MCP server annotates its tools, at runtime.
    if "toolAnnotations" in table.fields:
        return False
    if for_all_callers:
        return table.get_text("decision") == "allow" or table.fields.keys().isdisjoint(("subagent", "interactive"))
    return "subagent" not in table.fields and ("interactive" not in table.fields or is_true(table.get("interactive")))


def _parse_table(table: Value, tool: str, location: Location, servers: frozenset[str]) -> Iterator[PermissionRule]:
    effect, server = _EFFECTS[table.get_text("decision")], table.get_text("mcpName")
    name = f"mcp_{server}_{tool}" if server else tool
    if prefixes := get_strings(table.get("commandPrefix")):
        for prefix in prefixes:
            rule = create_prefix_rule(prefix.text, f"{name}({prefix.text})", effect, location)
            reason = rule.inert_reason if name in (SHELL, "*") else f"`commandPrefix` works only with `{SHELL}`"
            yield structs.replace(rule, inert_reason=reason)
        return
    regex = _get_regex(table)
    pattern = f"{name}(/{table.get_text('commandRegex') or regex}/)" if regex else name
    if server and tool == "*":
        rules = [create_server_rule(server, pattern, effect, location)]
    else:
        # With `mcpName`, a tool name that ends in `_*` is not a server wildcard.
        rules = list(
            create_tool_rules(f"{name}*" if server and "*" in tool else name, pattern, effect, location, servers)
        )
    for rule in rules:
        if not regex:
            yield rule
        elif reason := rule.inert_reason or _find_regex_defect(table):
            yield structs.replace(rule, inert_reason=reason)
        elif rule.tool != TOOL_NAMES:
            yield structs.replace(rule, scope=ArgumentsPattern(regex, rule.tool))
        # The arguments of an MCP tool are unknown, so its rule applies only if the regex matches without any.
        elif compile_re2(regex).search(b"{}"):
            yield rule
