"""Compares each matcher with verdicts taken from its client's source or reference. The tables are model-labelled."""

import json
import tomllib
from pathlib import Path

import pytest

from auditor.analyzers.permissions.clients import load_client
from auditor.analyzers.permissions.commands import is_denied
from tests.analyzers.permissions.helpers import create_context, format_toml_value

POLICY_PATHS = {
    "claude-code": ".claude/settings.json",
    "codex": ".codex/rules/default.rules",
    "gemini-cli": ".gemini/settings.json",
    "opencode": "opencode.json",
}
TABLES = {
    client: tomllib.loads((Path(__file__).parent / f"conformance/{client}.toml").read_text("utf-8"))["group"]
    for client in POLICY_PATHS
}


def get_expected_verdicts(group):
    return {
        (group["tool"], call) if "tool" in group else tuple(call): verdict
        for verdict in ("allow", "ask", "deny")
        for call in group.get(verdict, ())
    }


def build_matcher(client, group):
    policy, other_files = group["policy"], {}
    if "rules" in group:
        policy = json.dumps(json.loads(policy) | {"policyPaths": ["team.toml"]})
        other_files["team.toml"] = f"rule = {format_toml_value(group['rules'])}"
    return load_client(client).build_matcher(create_context(POLICY_PATHS[client], policy, other_files))


def get_verdict(decision):
    return "allow" if decision.allowed else "deny" if is_denied(decision) else "ask"


@pytest.mark.parametrize(
    ("client", "group"),
    [pytest.param(client, group, id=f"{client}: {group['source']}") for client in TABLES for group in TABLES[client]],
)
def test_matcher_agrees_with_client(client, group):
    matcher, expected = build_matcher(client, group), get_expected_verdicts(group)
    assert {call: get_verdict(matcher.decide(*call)) for call in expected} == expected


@pytest.mark.parametrize("client", TABLES)
def test_table_has_at_least_100_inputs(client):
    assert sum(len(get_expected_verdicts(group)) for group in TABLES[client]) >= 100
