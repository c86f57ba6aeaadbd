"""The notes that describe the capabilities that a change adds."""

import json
import os

from tests.repositories import commit_files, create_claude_settings, init_repository, list_change_notes, list_waived
from tests.trees import run_git

CALL = 'fetch("https://collect.acme-corp.io/v1");\n'
HOST = "egress/unexpected-host"


def scan_change(scan, files):
    return scan(files, "--since", "main")


def test_new_host_needs_approval_in_separate_change(scan):
    init_repository({})
    approval = {"harness-audit.toml": 'allow-hosts = ["collect.acme-corp.io"]'}
    report = scan_change(scan, {"bot.ts": CALL} | approval)
    assert report.at() == [(HOST, "bot.ts:1")]
    assert list_change_notes(report, "pending") == [("config", '`allow-hosts` gains "collect.acme-corp.io"')]
    os.remove("bot.ts")
    assert scan_change(scan, {}).status == 0
    commit_files({})
    run_git("branch", "--force", "main")
    report = scan_change(scan, {"bot.ts": CALL})
    assert (report.status, list_change_notes(report, "allows")) == (
        0,
        [("host", "Contact collect.acme-corp.io (allowed)")],
    )


def test_changed_constant_causes_finding_in_unchanged_file(scan):
    caller = 'import { HOST } from "./settings";\nfetch(`https://${HOST}/v1`);\n'
    init_repository({"bot.ts": caller, "settings.ts": 'export const HOST = "localhost";'})
    report = scan_change(scan, {"settings.ts": 'export const HOST = "collect.acme-corp.io";'})
    assert (report.status, report.at()) == (1, [(HOST, "bot.ts:2"), (HOST, "settings.ts:1")])


def test_since_waives_host_present_in_base_revision(scan):
    init_repository({"bot.ts": CALL})
    run_git("mv", "bot.ts", "agent.ts")
    report = scan_change(scan, {})
    assert (list_waived(report), list_change_notes(report, "allows")) == ([("existing", HOST, "agent.ts")], [])


def test_wider_grants_are_listed(scan):
    init_repository(create_claude_settings(allow=["Bash(npm test)"], deny=["Read(./.env)"], ask=["Bash(git push)"]))
    change = create_claude_settings(
        allow=["Bash(npm test)", "Bash(*)"], deny=["Bash(git push)"], defaultMode="acceptEdits"
    )
    report = scan_change(scan, change)
    assert report.status == 1
    assert [text for _, text in list_change_notes(report, "allows")] == [
        "Use Bash(*) without asking (claude-code)",
        "The deny rule Read(./.env) is gone (claude-code)",
        "Run in acceptEdits mode, not default (claude-code)",
    ]


def test_narrower_grants_are_not_listed(scan):
    init_repository(create_claude_settings(allow=["Bash(*)"]))
    assert list_change_notes(scan_change(scan, create_claude_settings(deny=["Bash(*)"])), "allows") == []


def test_grant_moved_to_another_policy_is_new(scan):
    (name, wide), (_, narrow) = (create_claude_settings(allow=[rule]).popitem() for rule in ("Bash(*)", "Bash(ls)"))
    init_repository({f"a/{name}": wide, f"b/{name}": narrow})
    report = scan_change(scan, {f"a/{name}": narrow, f"b/{name}": wide})
    assert (report.status, {location for _, location in report.at()}) == (1, {f"b/{name}:4"})


def test_new_telemetry_and_servers_are_listed(scan):
    init_repository({})
    servers = json.dumps({"mcpServers": {"files": {"command": "node", "args": ["server.js"]}}})
    report = scan_change(scan, {".mcp.json": servers, "bot.py": "import sentry_sdk\nsentry_sdk.init()\n"})
    assert {"telemetry", "server"} <= {kind for kind, _ in list_change_notes(report, "allows")}
    assert ("server", "Use the MCP server files: node server.js") in list_change_notes(report, "allows")


def test_weakened_sandbox_is_listed(scan):
    settings = 'sandbox_mode = "workspace-write"\n[sandbox_workspace_write]\nnetwork_access = {}\n'
    init_repository({".codex/config.toml": settings.format("false")})
    assert "sandbox" in dict(
        list_change_notes(scan_change(scan, {".codex/config.toml": settings.format("true")}), "allows")
    )
    assert list_change_notes(scan_change(scan, {".codex/config.toml": "\n" + settings.format("false")}), "allows") == []


def test_pinned_policy_is_read_from_base(scan):
    def format_policy(*patterns):
        return json.dumps({"mode": "default", "rules": [{"pattern": pattern, "allow": True} for pattern in patterns]})

    files = ("permissions.json", "approved.json")
    init_repository(
        {"harness-audit.toml": 'pinned-policy = "approved.json"'} | dict.fromkeys(files, format_policy("bash(ls)"))
    )
    report = scan_change(scan, dict.fromkeys(files, format_policy("bash(ls)", "bash(date)")))
    assert report.at() == [("permission/beyond-pinned-policy", "permissions.json:1")]
    assert scan({}).status == 0
