"""Reads the Gemini CLI's `settings.json` together with the policy files that it loads."""

import re
from collections.abc import Iterable, Iterator, Sequence

from msgspec import structs

from auditor.analyzers.permissions.catalog import load_client_catalog
from auditor.analyzers.permissions.gemini.matcher import GeminiMatcher
from auditor.analyzers.permissions.gemini.patterns import (
    SHELL,
    RankedRule,
    create_prefix_rule,
    create_server_rule,
    create_tool_rules,
)
from auditor.analyzers.permissions.gemini.policy_file import check_policy_file, find_rejection, parse_policy_rules
from auditor.analyzers.permissions.hooks import check_hooks
from auditor.analyzers.permissions.risks.review import extract_policy_facts, review_rules
from auditor.analyzers.permissions.risks.tampering import PolicyFiles
from auditor.analyzers.permissions.scopes import detect_scope
from auditor.analyzers.permissions.servers import extract_servers
from auditor.analyzers.permissions.settings_files import (
    create_violation,
    find_parse_gaps,
    get_entries,
    get_project_directory,
    get_setting,
    get_strings,
    is_false,
    is_true,
    open_related_file,
)
from auditor.analyzers.permissions.settings_review import check_ignored_deny_lists, review_settings
from auditor.analyzers.permissions.traffic import create_exporter_telemetry, create_vendor_telemetry
from auditor.extraction.extractor import FileContext
from auditor.model.containment import Sandbox
from auditor.model.facts import Fact
from auditor.model.grants import Effect, PolicyViolation, Witness
from auditor.model.location import Location
from auditor.parsers.documents import Value
from auditor.policies.discovery import get_parent_names
from auditor.policies.escalation import UNTRUSTED_HOST
from auditor.project.paths import join_directory, join_path

_CLIENT = "gemini-cli"
_POLICY_FILES = PolicyFiles(("settings.json",), ".gemini", (".gemini/settings.json",))
_CALL = re.compile(r"([\w-]+)\((.*)\)")
# Tiers and priorities are in thousandths. Settings act as rules of the user tier.
_USER_TIER, _ADMIN_TIER = 4000, 5000
_TOOL_LISTS: dict[str, tuple[Effect, int]] = {
    "tools.exclude": ("deny", 4400),
    "tools.confirmationRequired": ("ask", 4350),
    "tools.allowed": ("allow", 4300),
    "tools.core": ("allow", 4250),
}
_SERVER_LISTS: dict[str, tuple[Effect, int]] = {"mcp.excluded": ("deny", 4900), "mcp.allowed": ("allow", 4100)}
_TRUSTED_SERVER_PRIORITY = 4200
_IGNORED_IN_PLAN_MODE = ("tools.core", "mcp.allowed", "trust")

# A policy file with its tier.
type TieredFile = tuple[FileContext, int]


def build_matcher(context: FileContext) -> GeminiMatcher:
    if context.file.format != "toml":
        return _create_matcher(context, _open_policy_files(context))
    return _create_matcher(_open_settings(context), [(context, _USER_TIER)])


def _open_settings(policy: FileContext) -> FileContext | None:
    return open_related_file(policy, f"{get_project_directory(policy.file)}settings.json")


def _find_policy_paths(settings: FileContext) -> dict[str, int]:
    """Return the tier of each policy file that `policyPaths` or `adminPolicyPaths` names."""
    tiers: dict[str, int] = {}
    project_directory = get_project_directory(settings.file)
    for key, tier in (("policyPaths", _USER_TIER), ("adminPolicyPaths", _ADMIN_TIER)):
        for value in get_strings(settings.document.root.get(key)):
            # An absolute path or a variable can be resolved only if it leads to the `.gemini` directory.
            relative_path = re.sub(r"^[/~$].*?(?=\.gemini/)|^\$\{?PWD\}?/", "", value.text[:1000])
            directory_paths = settings.project.list_directory(join_directory(project_directory, relative_path))
            paths = [join_path(project_directory, relative_path), *directory_paths]
            tiers |= {path: tier for path in paths if path.endswith(".toml")}
    return tiers


def _open_policy_files(settings: FileContext) -> list[TieredFile]:
    paths = _find_policy_paths(settings)
    return [(policy, tier) for path, tier in paths.items() if (policy := open_related_file(settings, path))]


def _create_matcher(settings: FileContext | None, policies: Sequence[TieredFile]) -> GeminiMatcher:
    root = settings.document.root if settings else Value(None, 0, 0)
    mode, servers = root.get_text("general", "defaultApprovalMode"), frozenset(get_entries(root.get("mcpServers")))

    def collect_rules(policy_mode: str, *, for_all_callers: bool) -> Iterator[RankedRule]:
        for policy, tier in policies:
            yield from parse_policy_rules(policy, tier, policy_mode, servers, for_all_callers=for_all_callers)
        yield from _parse_setting_rules(settings, root, policy_mode) if settings else ()

    # A session leaves plan mode to do its work, so the review applies the rules of the default mode instead.
    working_mode = "autoEdit" if mode == "auto_edit" else "default"
    return GeminiMatcher(
        collect_rules("plan" if mode == "plan" else working_mode, for_all_callers=False),
        mode,
        list(collect_rules(working_mode, for_all_callers=True)),
    )


def _parse_setting_rules(context: FileContext, root: Value, mode: str = "default") -> Iterator[RankedRule]:
    ignored_keys = _IGNORED_IN_PLAN_MODE if mode == "plan" else ()
    for key in _TOOL_LISTS:
        yield from () if key in ignored_keys else _parse_tool_list(context, root, key)
    for key, (effect, priority) in _SERVER_LISTS.items():
        for value in () if key in ignored_keys else get_strings(get_setting(root, key)):
            yield priority, create_server_rule(value.text, f"{key}: {value.text}", effect, context.locate(value))
    for name, server in get_entries(root.get("mcpServers")).items():
        if (trust := server.get("trust")) and is_true(trust) and "trust" not in ignored_keys:
            rule = create_server_rule(name, f"mcpServers.{name}.trust", "allow", context.locate(trust))
            yield _TRUSTED_SERVER_PRIORITY, rule


def _parse_tool_list(context: FileContext, root: Value, key: str) -> Iterator[RankedRule]:
    effect, priority = _TOOL_LISTS[key]
    servers = frozenset(get_entries(root.get("mcpServers")))
    # The client denies the remaining calls of these tools, at a slightly lower priority.
    narrowed_tools = {"*"} if key == "tools.core" and get_setting(root, key) else set()
    for value in get_strings(get_setting(root, key)):
        call, location = _CALL.fullmatch(value.text), context.locate(value)
        name = call[1] if call else value.text
        # `ShellTool` works in every list. For `tools.exclude`, the tool registry applies it.
        rules = list(create_tool_rules(SHELL if name == "ShellTool" else name, value.text, effect, location, servers))
        if call and effect != "allow":
            rules = [structs.replace(rules[0], inert_reason=f"`{key}` takes whole tool names only")]
        elif call and rules[0].tool == SHELL:
            rules = [create_prefix_rule(call[2], value.text, effect, location)] if call[2] else []
            narrowed_tools.add(SHELL)
        yield from ((priority, rule) for rule in rules)
    for name in sorted(narrowed_tools):
        yield from ((priority - 10, rule) for rule in create_tool_rules(name, f"all else, by {key}", "deny"))


def review_inline_settings(context: FileContext, root: Value) -> Iterator[Fact]:
    """Review the rules in `root`, which options specify."""
    return _review_rules(GeminiMatcher(_parse_setting_rules(context, root)), [context])


def _review_rules(matcher: GeminiMatcher, contexts: Iterable[FileContext]) -> Iterator[Fact]:
    matcher, paths = matcher.include_all_callers(), {context.file.path for context in contexts}
    return review_rules(matcher, [rule for rule in matcher.rules if rule.location.path in paths], _POLICY_FILES)


def extract_facts(context: FileContext) -> Iterator[Fact]:
    if context.file.format != "toml":
        yield from find_parse_gaps(context) or _extract_settings(context)
        return
    settings = _open_settings(context)
    # A policy file that the settings name is reviewed with them.
    if settings and not settings.document.error and context.file.path in _find_policy_paths(settings):
        return
    yield from review_policy_file(context)
    is_in_project = get_parent_names(context.file)[0] == ".gemini" and ".gemini/" in context.file.relative
    if is_in_project and context.file.role != "state" and not find_rejection(context):
        message = "The Gemini CLI does not load a project's `.gemini/policies/` unless `policyPaths` names it"
        location = Location(context.file.path)
        yield PolicyViolation(location, "permission/inert-rule", "project policy", message, confidence="medium")


def review_policy_file(context: FileContext) -> Iterator[Fact]:
    yield from _extract_policy_file(context)
    yield from _review_rules(build_matcher(context), [context])


def _extract_policy_file(context: FileContext) -> Iterator[Fact]:
    yield from check_policy_file(context)
    yield from () if find_rejection(context) else extract_policy_facts(context.file, _CLIENT, "")


def _extract_settings(context: FileContext) -> Iterator[Fact]:
    root, catalog, policies = context.document.root, load_client_catalog(_CLIENT), _open_policy_files(context)
    matcher = _create_matcher(context, policies)
    if matcher.mode or any(_parse_setting_rules(context, root)):
        yield from extract_policy_facts(context.file, _CLIENT, matcher.mode)
    for policy, _ in policies:
        yield from _extract_policy_file(policy)
    yield from _review_rules(matcher, [context, *(policy for policy, _ in policies)])
    yield from _check_mode_network_grant(context, matcher)
    yield from _check_trailing_comma(context)
    yield from check_ignored_deny_lists(context, catalog, root)
    yield from review_settings(context, catalog, root, detect_scope(context))
    yield from extract_servers(context, _CLIENT, root.get("mcpServers"))
    yield from check_hooks(context, root.get("hooks"))
    yield from _extract_sandbox(context, root)
    yield from _extract_telemetry(context, root)


def _check_trailing_comma(context: FileContext) -> Iterator[PolicyViolation]:
    """The client strips comments and then parses strict JSON."""
    if offsets := [offset for kind, offset in context.document.syntax_extensions if kind == "trailing comma"]:
        message = "The file contains a trailing comma, so the Gemini CLI rejects it and does not start"
        yield PolicyViolation(context.content.locate(offsets[0]), "permission/invalid-policy", "format", message)


def _check_mode_network_grant(context: FileContext, matcher: GeminiMatcher) -> Iterator[PolicyViolation]:
    witness = Witness("web_fetch", f"https://{UNTRUSTED_HOST}/")
    mode, decision = (
        context.document.root.get("general", "defaultApprovalMode"),
        matcher.decide(witness.tool, witness.target),
    )
    if mode and decision.allowed and decision.rule is None:
        message = f"`{mode.text}` mode lets the agent reach the network"
        yield create_violation(context, mode, "permission/network-grant", mode.text, message, witness)


def _extract_sandbox(context: FileContext, root: Value) -> Iterator[Sandbox]:
    if sandbox := root.get("tools", "sandbox"):
        is_enabled = bool(sandbox.data) and not is_false(sandbox.get("enabled"))
        kind = (sandbox.text or sandbox.get_text("command") or _CLIENT) if is_enabled else "none"
        has_network = is_true(root.get("tools", "sandboxNetworkAccess")) or is_true(sandbox.get("networkAccess"))
        yield Sandbox(context.locate(sandbox), kind, blocks_network=is_enabled and not has_network)


def _extract_telemetry(context: FileContext, root: Value) -> Iterator[Fact]:
    key = "privacy.usageStatisticsEnabled"
    statistics = get_setting(root, key)
    yield create_vendor_telemetry(context, "Gemini CLI", f"{key}: false", statistics, is_on=not is_false(statistics))
    if (enabled := root.get("telemetry", "enabled")) and is_true(enabled):
        # The `gcp` target is remote although it has no endpoint.
        url = "gcp" if root.get_text("telemetry", "target") == "gcp" else root.get_text("telemetry", "otlpEndpoint")
        urls = [] if root.get_text("telemetry", "outfile") and url != "gcp" else [url]
        yield create_exporter_telemetry(context, enabled, "Gemini CLI", "telemetry.enabled: false", urls)
