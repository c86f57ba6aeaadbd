"""Converts a table to a `Config`, with errors that name the key and the fix."""

import re
from typing import get_args

import msgspec

from auditor.catalog.controls import require_known_control
from auditor.catalog.rules import require_known_rule, suggest_name
from auditor.errors import AuditError
from auditor.hosts.allowlist import get_allow_list
from auditor.model.activation import ACTIVATIONS
from auditor.model.findings import SEVERITIES, get_family
from auditor.model.settings import Config, HostAllowance, Profile, Waiver

_TYPE_NAMES = {
    "array": "a list",
    "str": "a string",
    "bool": "true or false",
    "object": "a table",
    "int": "a number",
    "float": "a number",
}
_ENTRY_POINT = r"[^:\0]+:(?!\d)[\w$]+(?:\.(?!\d)[\w$]+)?"
_VARIABLE_NAME = r"[\w.-]+"


def parse_config(table: object, source: str) -> Config:
    """Return `table` as a valid config, or raise AuditError with a message that starts with `source`."""
    try:
        config = msgspec.convert(table, Config)
    except msgspec.ValidationError as error:
        raise AuditError(f"{source}: {_explain_validation_error(str(error))}") from None
    _validate_rules(config, source)
    _validate_hosts(config, source)
    _validate_deployment(config, source)
    paths = (*config.state, *config.exclude, *config.schemas.values(), *config.env_files)
    if "" in paths or "\0" in "".join((*paths, config.baseline, config.pinned_policy)):
        raise AuditError(f"{source}: a path is empty or contains a null character; fix or remove it.")
    return config


def _explain_validation_error(error: str) -> str:
    problem, _, key_path = error.partition(" - at ")
    key = key_path.strip("`$.")
    if key.endswith("[...]"):
        key = f"a value under [{key.removesuffix('[...]')}]"
    if key.endswith(".expires"):
        return f"{key} is not a date; write it like 2030-01-31."
    if unknown := re.search("unknown field `(.*)`", problem):
        return _explain_unknown_key(unknown[1], key)
    if missing := re.search("missing required field `(.*)`", problem):
        return f"{key} has no {missing[1]!r}; add one."
    if "enum value" in problem:
        choices = get_args(Profile) if key == "profile" else ACTIVATIONS if "activations" in key else SEVERITIES
        return f"{key} cannot be {problem.partition('value ')[2]}; use one of {', '.join(choices)}."
    if mismatch := re.match("Expected `(.*)`, got `(.*)`", problem):
        expected, actual = (
            " or ".join(_TYPE_NAMES.get(name, name) for name in union.split(" | ")) for union in mismatch.groups()
        )
        return f"{key or 'the config'} must be {expected}, not {actual}; see docs/configuration.md."
    return f"{key}: {problem}; see docs/configuration.md."


def _explain_unknown_key(name: str, parent: str) -> str:
    if not parent:
        if name == "tool":
            return "[tool.harness-audit] is for pyproject.toml; here, put the keys at the top of the file."
        return f"unknown key {name!r}; {suggest_name(name, list(Config.__struct_encode_fields__))}"
    if name in Config.__struct_encode_fields__:
        return f"{name!r} occurs inside {parent}; move it to the top of the file, above the first table."
    struct = HostAllowance if parent.startswith("allow-hosts") else Waiver
    return f"unknown key {name!r} in {parent}; {suggest_name(name, list(struct.__struct_encode_fields__))}"


def _validate_rules(config: Config, source: str) -> None:
    for name in (*config.select, *config.ignore, *(waiver.rule for waiver in config.waivers)):
        require_known_rule(name, source)
    if config.select and all({name, get_family(name)} & {*config.ignore} for name in config.select):
        raise AuditError(f"{source}: `ignore` cancels every entry of `select`, so no rule would run; remove one.")
    for name in config.severity:
        require_known_rule(name, f"{source}: severity", allow_family=False)
    for name in config.require_controls:
        require_known_control(name, f"{source}: require-controls")
    for waiver in config.waivers:
        if not waiver.reason.strip():
            raise AuditError(f"{source}: the waiver of {waiver.rule} has an empty reason; say why it is acceptable.")


def _validate_hosts(config: Config, source: str) -> None:
    try:
        get_allow_list(tuple(entry if isinstance(entry, str) else entry.host for entry in config.allow_hosts))
        get_allow_list(config.gateway_hosts)
    except AuditError as error:
        raise AuditError(f"{source}: {error}") from None
    for entry in config.allow_hosts:
        if isinstance(entry, HostAllowance) and not entry.activations:
            raise AuditError(
                f"{source}: allowed host {entry.host!r} has an empty `activations` list, so it admits nothing; "
                "list an activation, or write the host as a string to admit all."
            )


def _validate_deployment(config: Config, source: str) -> None:
    for entry in config.entry:
        if not re.fullmatch(_ENTRY_POINT, entry):
            raise AuditError(
                f"{source}: entry {entry!r} is not MODULE:NAME[.METHOD]; write it like bot.agent:Agent.run."
            )
    for number, name in enumerate(config.env, 1):
        # The message omits `name`, which may be a misplaced secret.
        if not re.fullmatch(_VARIABLE_NAME, name):
            raise AuditError(
                f"{source}: variable {number} of env has an invalid name; use only letters, digits, `_`, `.` and `-`."
            )
