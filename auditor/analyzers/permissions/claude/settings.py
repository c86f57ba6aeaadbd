"""Reads Claude Code's settings files."""

from collections.abc import Iterable, Iterator
from typing import get_args

from auditor.analyzers.permissions.catalog import load_client_catalog
from auditor.analyzers.permissions.claude.matcher import ClaudeMatcher
from auditor.analyzers.permissions.claude.patterns import parse_rules, split_rule_list
from auditor.analyzers.permissions.hooks import check_hooks
from auditor.analyzers.permissions.risks.denials import check_readable_secrets
from auditor.analyzers.permissions.risks.review import review_policy, review_rules
from auditor.analyzers.permissions.risks.tampering import PolicyFiles
from auditor.analyzers.permissions.scopes import detect_scope
from auditor.analyzers.permissions.servers import extract_servers
from auditor.analyzers.permissions.settings_files import (
    check_duplicate_keys,
    create_dropped_violation,
    find_strict_json_error,
    get_entries,
    get_project_directory,
    get_setting,
    get_strings,
    is_true,
    open_related_file,
)
from auditor.analyzers.permissions.settings_review import (
    check_ignored_deny_lists,
    check_types,
    find_type_errors,
    review_settings,
)
from auditor.analyzers.permissions.traffic import (
    create_exporter_telemetry,
    create_vendor_telemetry,
    extract_granted_host,
)
from auditor.extraction.extractor import FileContext
from auditor.model.containment import Sandbox
from auditor.model.facts import Fact
from auditor.model.grants import Effect
from auditor.model.location import Location
from auditor.parsers.documents import Value
from auditor.policies.matching import PermissionRule

_CLIENT = "claude-code"
_POLICY_FILES = PolicyFiles(("settings.json", "settings.local.json"), ".claude")


def build_matcher(context: FileContext) -> ClaudeMatcher:
    return _create_matcher(context) if _is_loaded(context) else ClaudeMatcher(())


def _is_loaded(context: FileContext) -> bool:
    """A schema error makes the client skip the whole file, except in managed settings."""
    has_type_error = any(find_type_errors(load_client_catalog(_CLIENT), context.document.root))
    return not find_strict_json_error(context) and not (has_type_error and not _is_managed(context))


def _is_managed(context: FileContext) -> bool:
    return "managed-settings" in context.file.path


def _create_matcher(context: FileContext) -> ClaudeMatcher:
    """Local settings are pooled with the shared ones. The shared ones must be safe without any local file."""
    root, is_local = context.document.root, context.file.name == "settings.local.json"
    shared_rules = _load_rules(context, f"{context.file.directory}settings.json") if is_local else []
    return ClaudeMatcher(
        [*_parse_settings_rules(context), *shared_rules],
        root.get_text("permissions", "defaultMode"),
        [value.text for value in get_strings(root.get("permissions", "additionalDirectories"))],
        allows_sandboxed_commands=all(
            is_true(root.get("sandbox", key)) for key in ("enabled", "autoAllowBashIfSandboxed")
        ),
    )


def _load_rules(context: FileContext, path: str) -> list[PermissionRule]:
    settings = open_related_file(context, path)
    return list(_parse_settings_rules(settings)) if settings and _is_loaded(settings) else []


def _parse_settings_rules(context: FileContext) -> Iterator[PermissionRule]:
    for effect in get_args(Effect):
        entries = context.document.root.get("permissions", effect)
        values = get_strings(entries) if entries and entries.items else []
        yield from parse_rules(((value.text, context.locate(value)) for value in values), effect)


def review_tool_lists(
    context: FileContext, allowed: Value | None, denied: Value | None, settings_path: str = ""
) -> Iterator[Fact]:
    """Review the rules of an option or a front matter key, subject to the restrictions in `settings_path`."""

    def parse_tool_list(tools: Value | None, effect: Effect) -> list[PermissionRule]:
        entries = [
            (rule, context.locate(value)) for value in get_strings(tools) for rule in split_rule_list(value.text)
        ]
        return parse_rules(entries, effect)

    rules = [*parse_tool_list(allowed, "allow"), *parse_tool_list(denied, "deny")]
    restrictions = [rule for rule in _load_rules(context, settings_path) if rule.effect != "allow"]
    yield from review_rules(ClaudeMatcher([*rules, *restrictions]), rules, _POLICY_FILES)
    yield from _extract_granted_hosts(rules)


def extract_facts(context: FileContext) -> Iterator[Fact]:
    if error := find_strict_json_error(context):
        yield from [create_dropped_violation(context, "Claude Code", *error)] if context.data.strip() else []
        return
    root, catalog = context.document.root, load_client_catalog(_CLIENT)
    effect = "Claude Code ignores it" if _is_managed(context) else "Claude Code skips this file, deny rules included"
    yield from check_types(context, catalog, root, effect)
    yield from check_ignored_deny_lists(context, catalog, root)
    yield from review_settings(context, catalog, root, detect_scope(context))
    yield from check_duplicate_keys(context, ("permissions", "defaultMode", "hooks", "sandbox", *get_args(Effect)))
    if root.get("permissions"):
        yield from _review_permissions(context)
    yield from check_hooks(context, root.get("hooks"))
    yield from extract_servers(context, _CLIENT, root.get("managedMcpServers"))
    if enabled := get_setting(root, "sandbox.enabled"):
        is_enabled = is_true(enabled) and _is_loaded(context)
        has_network = bool(get_strings(get_setting(root, "sandbox.network.allowedDomains")))
        yield Sandbox(context.locate(enabled), _CLIENT if is_enabled else "none", is_enabled and not has_network)
    yield from _extract_telemetry(context)


def _review_permissions(context: FileContext) -> Iterator[Fact]:
    # The rules of a file with a schema error are reviewed too, because they apply once the error is fixed.
    matcher, file = _create_matcher(context), context.file
    yield from review_policy(file, matcher, _POLICY_FILES)
    paths = [name for name in (".env", ".env.local") if context.project.get_file(get_project_directory(file) + name)]
    yield from check_readable_secrets(build_matcher(context), Location(file.path), paths) if paths else ()
    yield from _extract_granted_hosts(rule for rule in matcher.rules if rule.location.path == file.path)


def _extract_granted_hosts(rules: Iterable[PermissionRule]) -> Iterator[Fact]:
    for rule in rules:
        if rule.effect == "allow" and rule.pattern.startswith("WebFetch(domain:"):
            yield from extract_granted_host(rule.location, rule.pattern.partition(":")[2].removesuffix(")"))


def _extract_telemetry(context: FileContext) -> Iterator[Fact]:
    variables = get_entries(context.document.root.get("env"))
    true_variables = {name: value for name, value in variables.items() if str(value.data).lower() in ("1", "true")}
    # Any non-empty value of these opts out, even `0`.
    switches = (variables.get(name) for name in ("DISABLE_TELEMETRY", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"))
    opt_out = next((value for value in switches if value and value.data != ""), true_variables.get("DO_NOT_TRACK"))
    if opt_out or context.file.name != "settings.local.json":
        yield create_vendor_telemetry(context, "Claude Code", "DISABLE_TELEMETRY=1", opt_out, is_on=not opt_out)
    if enabled := true_variables.get("CLAUDE_CODE_ENABLE_TELEMETRY"):
        urls = [value.text for name, value in variables.items() if name.startswith("OTEL_") and "ENDPOINT" in name]
        yield create_exporter_telemetry(context, enabled, "Claude Code", "CLAUDE_CODE_ENABLE_TELEMETRY=0", urls)
