"""Reads a Codex `config.toml`, or the config layer of an agent role."""

from collections.abc import Iterator

from auditor.analyzers.permissions.catalog import load_client_catalog
from auditor.analyzers.permissions.hooks import check_hooks
from auditor.analyzers.permissions.risks.review import extract_policy_facts
from auditor.analyzers.permissions.scopes import detect_scope
from auditor.analyzers.permissions.servers import extract_servers
from auditor.analyzers.permissions.settings_files import (
    find_parse_gaps,
    find_settings,
    get_entries,
    is_false,
    is_true,
)
from auditor.analyzers.permissions.settings_review import (
    apply_telemetry_scope,
    check_ignored_deny_lists,
    check_risky_settings,
    check_types,
    mark_ignored,
    review_settings,
)
from auditor.analyzers.permissions.traffic import create_exporter_telemetry, create_vendor_telemetry
from auditor.extraction.extractor import FileContext
from auditor.model.containment import Sandbox
from auditor.model.facts import Fact
from auditor.model.network import Telemetry
from auditor.parsers.documents import Value

_CLIENT = "codex"


def extract_facts(context: FileContext) -> Iterator[Fact]:
    if gaps := find_parse_gaps(context):
        yield from gaps
        return
    root, catalog = context.document.root, load_client_catalog(_CLIENT)
    # `<profile>.config.toml` is read only from the user's directory.
    scope = detect_scope(context) if context.file.name == "config.toml" else "user"
    is_config = context.file.name.endswith("config.toml")
    if is_config and root.fields.keys() & {"approval_policy", "sandbox_mode", "default_permissions"}:
        yield from extract_policy_facts(context.file, _CLIENT, root.get_text("approval_policy"))
    yield from check_types(context, catalog, root, "the Codex CLI rejects this file")
    yield from check_ignored_deny_lists(context, catalog, root)
    yield from review_settings(context, catalog, root, scope)
    yield from _extract_sandbox(context, root)
    for profile in get_entries(root.get("profiles")).values():
        violations = check_risky_settings(context, catalog, profile, scope, root)
        if catalog.is_applied("profiles", scope):
            yield from (*violations, *_extract_sandbox(context, profile))
        else:
            yield from (mark_ignored(violation, catalog) for violation in violations)
    yield from extract_servers(context, _CLIENT, root.get("mcp_servers"))
    yield from check_hooks(context, root.get("hooks"))
    if is_config:
        analytics, switch = root.get("analytics", "enabled"), "analytics.enabled = false"
        yield create_vendor_telemetry(context, catalog.name, switch, analytics, is_on=not is_false(analytics))
    for exporter in _extract_exporters(context, root):
        yield apply_telemetry_scope(exporter, catalog, "otel", scope)


def _extract_sandbox(context: FileContext, table: Value) -> Iterator[Sandbox]:
    if mode := table.get("sandbox_mode") or table.get("default_permissions"):
        name = mode.text.removeprefix(":")
        is_disabled = name == "danger-full-access"
        network_keys = (("sandbox_workspace_write", "network_access"), ("permissions", name, "network", "enabled"))
        has_network = is_disabled or (name != "read-only" and any(is_true(table.get(*key)) for key in network_keys))
        yield Sandbox(context.locate(mode), "none" if is_disabled else _CLIENT, blocks_network=not has_network)


def _extract_exporters(context: FileContext, root: Value) -> Iterator[Telemetry]:
    for key in ("otel.exporter", "otel.trace_exporter", "otel.metrics_exporter"):
        for _, exporter in find_settings(root, f"{key}.*"):
            endpoint = exporter.get("endpoint") or exporter
            yield create_exporter_telemetry(context, endpoint, "Codex CLI", f'{key} = "none"', [endpoint.text])
