"""A control passes only on evidence that supports it."""

import pytest

from tests.analyzers.trails.records import create_call, format_policy, format_run

GATEWAY = ("--profile", "gateway")
POLICY = {"state/permissions.json": format_policy("bash(ls)")}


@pytest.mark.parametrize(
    ("control_id", "arguments", "unsupported", "supported"),
    [
        (
            "commands-sandboxed",
            (),
            {".env": "HERMES_TERMINAL_BACKEND=${BACKEND}"},
            {".env": "HERMES_TERMINAL_BACKEND=daytona"},
        ),
        (
            "gateways-not-bypassed",
            GATEWAY,
            {".mcp.json": '{"mcpServers": {"a": {"command": "./server"}}}'},
            {".mcp.json": '{"mcpServers": {"a": {"url": "https://gateway.truefoundry.ai/mcp"}}}'},
        ),
        (
            "gateways-not-bypassed",
            GATEWAY,
            {".env": "OPENAI_BASE_URL=https://${HOST}/v1"},
            {".env": "OPENAI_BASE_URL=https://gateway.truefoundry.ai/v1"},
        ),
        (
            "trail-agrees-with-policy",
            ("--state", "state"),
            {**POLICY, "state/audit.jsonl": format_run()},
            {**POLICY, "state/audit.jsonl": format_run(create_call("bash", "ls"))},
        ),
    ],
)
def test_control_passes_only_on_supporting_evidence(scan, control_id, arguments, unsupported, supported):
    reports = [scan(files, *arguments) for files in (unsupported, supported)]
    statuses = [
        control["status"] for report in reports for control in report["controls"] if control["id"] == control_id
    ]
    assert statuses == ["not-assessed", "pass"]
