"""Reads `opencode.json` and the permissions of its agents."""

from collections.abc import Iterator

from auditor.analyzers.permissions.catalog import load_client_catalog
from auditor.analyzers.permissions.downloads import is_pinned
from auditor.analyzers.permissions.opencode.matcher import EDIT_TOOLS, EXTERNAL_DIRECTORY, OpencodeMatcher, parse_rule
from auditor.analyzers.permissions.risks.review import review_policy, review_rules
from auditor.analyzers.permissions.risks.tampering import PolicyFiles
from auditor.analyzers.permissions.servers import extract_servers
from auditor.analyzers.permissions.settings_files import (
    check_duplicate_keys,
    create_violation,
    find_parse_gaps,
    find_settings,
    get_entries,
    get_strings,
    is_true,
)
from auditor.analyzers.permissions.settings_review import check_ignored_deny_lists, check_types, review_settings
from auditor.analyzers.permissions.traffic import create_exporter_telemetry
from auditor.extraction.extractor import FileContext
from auditor.model.facts import ControlBlocker, Fact
from auditor.model.grants import Effect, PolicyViolation, Witness
from auditor.model.location import Location
from auditor.parsers.documents import Value
from auditor.policies.matching import PermissionRule

_CLIENT = "opencode"
_FILE_NAMES = ("opencode.json", "opencode.jsonc")
_POLICY_FILES = PolicyFiles(_FILE_NAMES, "opencode", _FILE_NAMES)
_EFFECTS: dict[str, Effect] = {"allow": "allow", "ask": "ask", "deny": "deny"}
# `mode` is the deprecated name of `agent`, and `agents` is its name in version 2.
_AGENT_KEYS = ("agent", "mode", "agents")
_VERSION_2_TOOLS = {"shell": "bash", "subagent": "task"}


def build_matcher(context: FileContext) -> OpencodeMatcher:
    """Return the matcher of the default agent."""
    root = context.document.root
    agents = (root.get(key, root.get_text("default_agent") or "build") for key in _AGENT_KEYS)
    return OpencodeMatcher([rule for table in (root, *filter(None, agents)) for rule in _parse_rules(context, table)])


def _get_actions(table: Value) -> Iterator[tuple[str, str, Value]]:
    """Yield (tool, glob, action) in evaluation order. A key of `permission` replaces that of `tools` in place."""
    actions_by_tool = {
        "edit" if tool in EDIT_TOOLS else tool: Value("allow" if switch.data else "deny", switch.start, switch.end)
        for tool, switch in get_entries(table.get("tools")).items()
        if isinstance(switch.data, bool)
    }
    permission = table.get("permission")
    actions_by_tool |= {"*": permission} if permission and permission.text else get_entries(permission)
    for tool, actions in actions_by_tool.items():
        for glob, action in (actions.fields if isinstance(actions.data, dict) else {"*": actions}).items():
            yield tool, glob, action
    version_2_rules = table.get("permissions")
    for rule in version_2_rules.items if version_2_rules else ():
        tool = rule.get_text("action")
        yield _VERSION_2_TOOLS.get(tool, tool), rule.get_text("resource"), rule.get("effect") or rule


def _parse_rules(context: FileContext, table: Value) -> list[PermissionRule]:
    return [
        rule
        for tool, glob, action in _get_actions(table)
        if action.text in _EFFECTS
        for rule in parse_rule(tool, glob, _EFFECTS[action.text], context.locate(action))
    ]


def extract_facts(context: FileContext) -> Iterator[Fact]:
    if gaps := find_parse_gaps(context):
        yield from gaps
        return
    root, catalog = context.document.root, load_client_catalog(_CLIENT)
    # Model catalogs use the same file name.
    if root.fields and root.fields.keys().isdisjoint(catalog.keys[""]):
        return
    matcher = OpencodeMatcher(_parse_rules(context, root))
    if matcher.rules:
        yield from review_policy(context.file, matcher, _POLICY_FILES)
    yield from check_duplicate_keys(context, ("permission", "bash", "edit", "webfetch", "*"))
    yield from check_ignored_deny_lists(context, catalog, root)
    yield from _check_permission_table(context, root, matcher)
    yield from _check_defaults(context, matcher)
    yield from _review_agents(context, root)
    yield from review_settings(context, catalog, root, "project")
    for servers in (root.get("mcp"), root.get("mcp", "servers")):
        yield from extract_servers(context, _CLIENT, servers)
    yield from _check_plugins(context, root)
    if (enabled := root.get("experimental", "openTelemetry")) and is_true(enabled):
        yield create_exporter_telemetry(context, enabled, _CLIENT, "experimental.openTelemetry: false", [])


def review_inline_settings(context: FileContext, root: Value) -> Iterator[Fact]:
    """Review the rules in `root`, which an environment variable specifies."""
    yield from review_agent(context, root)
    yield from _review_agents(context, root)


def _review_agents(context: FileContext, root: Value) -> Iterator[Fact]:
    for key in _AGENT_KEYS:
        for _, agent in find_settings(root, f"{key}.*"):
            yield from review_agent(context, agent)


def review_agent(context: FileContext, agent: Value) -> Iterator[Fact]:
    """An agent's rules follow the global ones, so no global rule can shadow them."""
    if is_true(agent.get("disable")) or is_true(agent.get("disabled")):
        return
    matcher = OpencodeMatcher(rules := _parse_rules(context, agent))
    for fact in review_rules(matcher, rules, _POLICY_FILES):
        # Whether a deny rule can be bypassed also depends on the global rules.
        if not (isinstance(fact, PolicyViolation) and fact.rule == "permission/bypassable-deny"):
            yield fact
    yield from _check_permission_table(context, agent, matcher)


def _check_permission_table(context: FileContext, table: Value, matcher: OpencodeMatcher) -> Iterator[PolicyViolation]:
    if (plural := table.get("permissions")) and not isinstance(plural.data, list):
        message = "opencode reads a table of rules from `permission`, so nothing under `permissions` takes effect"
        yield create_violation(context, plural, "permission/misread-policy", "permissions", message)
    yield from check_types(context, load_client_catalog(_CLIENT), table, "opencode 1 rejects this file")
    for tool, glob, action in _get_actions(table):
        if action.text not in _EFFECTS:
            message = "An action must be allow, ask or deny"
            yield create_violation(context, action, "permission/invalid-policy", f"{tool} {glob}", message)
    is_allowed, rule, _ = matcher.decide(EXTERNAL_DIRECTORY, "~/*")
    if is_allowed and rule and rule.pattern.startswith(EXTERNAL_DIRECTORY):
        message = f"`{rule.pattern}` gives the agent access to the whole home directory"
        yield PolicyViolation(rule.location, "permission/loosened-setting", rule.pattern, message)


def _check_defaults(context: FileContext, matcher: OpencodeMatcher) -> Iterator[Fact]:
    decisions = {call: matcher.decide(*call) for call in matcher.default_calls}
    calls = [call for call, decision in decisions.items() if decision.allowed and decision.rule is None]
    tools, location = [tool for tool, _ in calls], Location(context.file.path)
    if calls:
        message = f"opencode allows what no rule matches, which leaves {', '.join(tools)} unrestricted"
        yield PolicyViolation(location, "permission/permissive-default", "default", message, Witness(*calls[0]))
    if "bash" in tools:
        yield ControlBlocker(location, "deny-first-policy", "opencode runs every command that no rule matches")


def _check_plugins(context: FileContext, root: Value) -> Iterator[PolicyViolation]:
    for _, entry in (*find_settings(root, "plugin.*"), *find_settings(root, "plugins.*")):
        # An entry is a package, a [package, options] pair, or a table with `package`.
        for package in get_strings(entry.get("package") or entry)[:1]:
            if not is_pinned(package.text):
                message = f"The plugin `{package.text}` is fetched without a fixed version"
                yield create_violation(context, package, "permission/unpinned-package", package.text, message)
