"""Applies a client's catalog to a table of settings."""

import re
from collections.abc import Iterator

from auditor.analyzers.permissions.catalog import ClientCatalog, RiskySetting, Scope
from auditor.analyzers.permissions.hooks import check_command
from auditor.analyzers.permissions.settings_files import create_violation, find_settings, get_setting, get_strings
from auditor.analyzers.permissions.traffic import extract_granted_host
from auditor.extraction.extractor import FileContext
from auditor.model.facts import Fact
from auditor.model.grants import PolicyViolation
from auditor.model.location import Location
from auditor.model.network import Telemetry
from auditor.parsers.documents import Value

_SYSTEM_PATH = re.compile(
    r"(?:/|~|\$HOME|\$\{HOME\}|[A-Za-z]:|//?(?:root|etc|usr|bin|usr/(?:local/)?bin|(?:home|Users)(?:/[^/]+)?))"
    r"[/\\]*(?:\*\*?)?"
)
_DENY_KEY = re.compile(
    r"(?i)(?:deny|denied|disallow(?:ed)?|block(?:ed)?|forbid(?:den)?|excluded?|disabled(?=.)|ignore(?=patterns))"
    r"[_-]?(?:list|rules?|tools?|commands?|paths?|files?|patterns?|domains|read|write)?"
)
_TYPE_NAMES = {str: "string", bool: "boolean", int: "number", float: "number", list: "list", dict: "object"}


def review_settings(context: FileContext, catalog: ClientCatalog, table: Value, scope: Scope) -> Iterator[Fact]:
    """Yield the risky values, commands, granted hosts and uploads in `table`."""
    yield from check_risky_settings(context, catalog, table, scope)
    yield from extract_side_effects(context, catalog, table, scope)


def extract_side_effects(context: FileContext, catalog: ClientCatalog, table: Value, scope: Scope) -> Iterator[Fact]:
    for pattern in catalog.commands:
        for key, value in find_settings(table, pattern):
            for violation in check_command(context, value.get("command") or value, f"`{key}`", value.get("args")):
                yield violation if catalog.is_applied(key, scope) else mark_ignored(violation, catalog)
    for pattern in catalog.hosts:
        for _, hosts in find_settings(table, pattern):
            for host in get_strings(hosts):
                yield from extract_granted_host(context.locate(host), host.text)
            for name, action in hosts.fields.items():
                yield from extract_granted_host(context.locate(action), name) if action.text == "allow" else ()
    for upload in catalog.uploads:
        switch = get_setting(table, upload.key)
        if switch and switch.data in upload.values and not table.get(upload.overridden_by):
            telemetry = Telemetry(context.locate(switch), upload.vendor, "setting", upload.effect, "on", upload.switch)
            yield apply_telemetry_scope(telemetry, catalog, upload.key, scope)


def check_risky_settings(
    context: FileContext,
    catalog: ClientCatalog,
    table: Value,
    scope: Scope,
    defaults: Value | None = None,
    *,
    option_text: str = "",
) -> Iterator[PolicyViolation]:
    """`defaults` supplies the keys of a row's `when` that `table` lacks.

    `option_text` is the option that `table` represents, if any. It becomes the subject.
    """
    reported: set[int] = set()
    for row in catalog.settings:
        if not all(_has_value(table, defaults, key, expected) for key, expected in row.when.items()):
            continue
        for key, setting in find_settings(table, row.key):
            for value in setting.items or [setting]:
                if id(value) in reported or not _is_risky(row, value):
                    continue
                reported.add(id(value))
                text = value.text or str(value.data).lower()
                verb = "includes" if setting.items else "is"
                cause = f"With `{option_text}`," if option_text else f"`{key}` {verb} `{text}`, so"
                subject = option_text or row.subject.format(key=key, value=text)
                violation = create_violation(context, value, row.rule, subject, f"{cause} {row.effect}")
                is_applied = catalog.is_applied(key, scope) and (not row.scopes or scope in row.scopes)
                yield violation if is_applied else mark_ignored(violation, catalog)


def mark_ignored(violation: PolicyViolation, catalog: ClientCatalog) -> PolicyViolation:
    """Downgrade `violation`, whose setting the client does not read at this file's scope."""
    return _create_ignored_violation(catalog, violation.location, violation.subject, violation.message)


def apply_telemetry_scope(telemetry: Telemetry, catalog: ClientCatalog, key: str, scope: Scope) -> Fact:
    """Return `telemetry`, or a violation if the client does not read `key` at `scope`."""
    if catalog.is_applied(key, scope):
        return telemetry
    return _create_ignored_violation(catalog, telemetry.location, key, telemetry.detail)


def _create_ignored_violation(catalog: ClientCatalog, location: Location, subject: str, effect: str) -> PolicyViolation:
    message = f"{catalog.name} ignores this setting in a project's file. Where it applies, {effect}"
    return PolicyViolation(location, "permission/inert-rule", subject, message)


def _has_value(table: Value, defaults: Value | None, key: str, expected: str | bool) -> bool:
    value = get_setting(table, key) or (get_setting(defaults, key) if defaults else None)
    return value is not None and value.data == expected


def _is_risky(row: RiskySetting, value: Value) -> bool:
    if row.system_path or row.pattern:
        return re.fullmatch(row.pattern or _SYSTEM_PATH, value.text[:1000]) is not None
    return isinstance(value.data, str | bool) and value.data in row.values


def find_type_errors(catalog: ClientCatalog, table: Value) -> Iterator[tuple[str, Value, str]]:
    """Yield (dotted key, value, description) for each value that the client's schema rejects."""
    for pattern, expected in catalog.types.items():
        for key, value in find_settings(table, pattern):
            if isinstance(expected, tuple):
                if ("a table" if isinstance(value.data, dict) else value.data) not in expected:
                    yield key, value, f"`{key}` must be one of {', '.join(expected)}"
            elif _TYPE_NAMES.get(type(value.data)) not in expected.split("|"):
                yield key, value, f"`{key}` must be of type {expected.replace('|', ' or ')}"


def check_types(context: FileContext, catalog: ClientCatalog, table: Value, effect: str) -> Iterator[PolicyViolation]:
    for key, value, description in find_type_errors(catalog, table):
        subject = key.rpartition(".")[2]
        yield create_violation(context, value, "permission/invalid-policy", subject, f"{description}, so {effect}")


def check_ignored_deny_lists(context: FileContext, catalog: ClientCatalog, table: Value) -> Iterator[PolicyViolation]:
    for pattern, known_keys in catalog.keys.items():
        for parent_key, parent in find_settings(table, pattern):
            for name, value in parent.fields.items():
                if name not in known_keys and _has_deny_list(name, value):
                    key = f"{parent_key}.{name}".removeprefix(".")
                    message = f"{catalog.name} does not read `{key}`, so the deny rules under it are not enforced"
                    yield create_violation(context, value, "permission/misread-policy", f"stray {key}", message)


def _has_deny_list(name: str, root: Value) -> bool:
    return any(
        value.text == "deny" or (value.items and _DENY_KEY.fullmatch(str((name, *path)[-1])))
        for path, value in root.walk()
    )
