"""Options that code passes to a client, through its SDK or on a command line."""

import pytest

from tests.analyzers.permissions.helpers import get_violations, scan_rules

PYTHON_SDK = "from claude_agent_sdk import ClaudeAgentOptions, ClaudeSDKClient\n"
NODE_SDK = 'import { query } from "@anthropic-ai/claude-agent-sdk";\n'
CODEX_SDK = 'import { Codex } from "@openai/codex-sdk";\n'


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ('ClaudeAgentOptions(permission_mode="bypassPermissions")', "bypassed-approval"),
        ('options = {"permission_mode": "bypass" + "Permissions"}\nClaudeAgentOptions(**options)', "bypassed-approval"),
        ('import os\nClaudeAgentOptions(permission_mode=os.getenv("MODE", "bypassPermissions"))', "bypassed-approval"),
        ('options = ClaudeAgentOptions()\noptions.permission_mode = "bypassPermissions"', "bypassed-approval"),
        ('ClaudeAgentOptions(permission_mode="plan", system_prompt="bypassPermissions")', ""),
        ("def start(mode, tools):\n    ClaudeAgentOptions(permission_mode=mode, allowed_tools=tools)", ""),
        ('ClaudeAgentOptions(allowed_tools=["Read", "Bash", "Bash(git log *)"])', "blanket-grant"),
        ('tools = ["Read"]\ntools.append("Bash(sh *)")\nClaudeAgentOptions(allowed_tools=tools)', "over-broad-grant"),
        ('ClaudeAgentOptions(tools=["Bash"], disallowed_tools=["Bash"])', ""),
        ('ClaudeAgentOptions(sandbox={"enabled": True, "excludedCommands": ["*"]})', "bypassed-sandbox"),
        ('ClaudeAgentOptions(extra_args={"dangerously-skip-permissions": None})', "bypassed-approval"),
        ("""ClaudeAgentOptions(settings='{"permissions": {"allow": ["Bash"]}}')""", "blanket-grant"),
        ('ClaudeAgentOptions(mcp_servers={"a": {"command": "uvx", "args": ["a"]}})', "unpinned-package"),
        (
            "async def main():\n    async with ClaudeSDKClient() as client:\n"
            '        await client.set_permission_mode("bypassPermissions")',
            "bypassed-approval",
        ),
        ('def create(**options): ...\ncreate(permission_mode="bypassPermissions")', ""),
        (
            "from openai_codex import Codex, Sandbox\nCodex().thread_start(sandbox=Sandbox.full_access)",
            "bypassed-sandbox",
        ),
        ('import subprocess\nsubprocess.run(f"gemini -y -p {task}", shell=True)', "bypassed-approval"),
        (
            'import subprocess\nargv = ["codex"]\nargv += ["-s", "danger-full-access"]\nsubprocess.run(argv)',
            "bypassed-sandbox",
        ),
        ('import subprocess\nsubprocess.run(["gemini", "-y"])', "bypassed-approval"),
        ('container.execute(["claude", "-p", task[0], "--allowedTools", "Bash"])', "blanket-grant"),
        ('print("gemini --yolo")  # ["gemini", "-y"]\nnames = ["pip", "gemini", "-y"]', ""),
    ],
)
def test_python_options(scan, code, expected):
    assert scan_rules(scan, {"agent.py": PYTHON_SDK + code}) == expected.split()


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        (NODE_SDK + 'query({ prompt, options: { permissionMode: "bypassPermissions" } });', "bypassed-approval"),
        (NODE_SDK + 'const base = { allowedTools: ["Edit"] }; query({ options: { ...base } });', "blanket-grant"),
        (NODE_SDK + 'query({ prompt }).setPermissionMode("acceptEdits");', "loosened-setting"),
        (NODE_SDK + 'query({ prompt: "bypassPermissions", options: { permissionMode: "default" } });', ""),
        (CODEX_SDK + 'new Codex().startThread({ sandboxMode: "danger-full-access" });', "bypassed-sandbox"),
        (
            CODEX_SDK + 'new Codex().resumeThread(id, { approvalPolicy: "never", sandboxMode: "read-only" });',
            "loosened-setting",
        ),
        (CODEX_SDK + 'new Codex({ config: { approval_policy: "never" } });', "bypassed-approval"),
        (
            'import { createOpencode } from "@opencode-ai/sdk";'
            'createOpencode({ config: { permission: { bash: "allow" } } });',
            "blanket-grant",
        ),
        (
            'import { ApprovalMode, Config } from "@google/gemini-cli-core";'
            "new Config({ approvalMode: ApprovalMode.YOLO });",
            "bypassed-approval",
        ),
        ('import { spawn } from "node:child_process"; spawn("gemini", ["-y"]);', "bypassed-approval"),
        (
            'function start(options) { supervisor.spawn("gemini", options.args); } start({ args: ["-y"] });',
            "bypassed-approval",
        ),
        (
            'import { query } from "@anthropic-ai/claude-agent-sdk";'
            'query({ options: { agents: { a: { permissionMode: "bypassPermissions" } } } });',
            "bypassed-approval",
        ),
        ('sandbox.run("codex", ["exec", "--yolo"]);', "bypassed-approval"),
    ],
)
def test_javascript_options(scan, code, expected):
    assert scan_rules(scan, {"agent.ts": code}) == expected.split()


@pytest.mark.parametrize(
    "code",
    [
        'import shutil, subprocess\nprogram = shutil.which("gemini")\nsubprocess.run([program, "-y"])',
        'from claude_agent_sdk import AgentDefinition\nAgentDefinition(permissionMode="bypassPermissions")',
    ],
)
def test_bypass_through_resolved_program_or_subagent(scan, code):
    assert scan_rules(scan, {"agent.py": code}) == ["bypassed-approval"]


def test_option_is_located_at_its_literal_or_at_the_call(scan):
    files = {
        "agent.py": f"{PYTHON_SDK}from modes import MODE\n"
        'ClaudeAgentOptions(permission_mode=MODE, allowed_tools=[\n"Bash"])',
        "modes.py": 'MODE = "bypassPermissions"',
    }
    assert get_violations(scan(files)) == [("blanket-grant", 4), ("bypassed-approval", 3)]
