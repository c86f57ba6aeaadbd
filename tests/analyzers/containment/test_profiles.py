from typing import get_args

import pytest

from auditor.catalog.profiles import load_profiles
from auditor.catalog.rules import load_rules
from auditor.model.settings import Profile
from tests.analyzers.containment.test_switches import TOOL

PROVIDER_CALL = 'await fetch("https://api.openai.com/v1/responses", { headers: { key: process.env.OPENAI_API_KEY } });'


def test_profiles_reference_existing_rules():
    assert set(load_profiles()) == set(get_args(Profile))
    assert {rule for profile in load_profiles().values() for rule in profile.severity} <= set(load_rules())


@pytest.mark.parametrize(
    "files",
    [
        {"main.ts": PROVIDER_CALL + "  !hosted-provider"},
        {
            "main.ts": f"if (process.env.OPENAI_API_KEY) {PROVIDER_CALL}",
            ".env": "OPENAI_API_KEY=",
            ".env.example": "OPENAI_API_KEY=yours",
        },
        {".env": "OPENAI_API_KEY=unused\nOPENAI_BASE_URL=http://localhost:8000/v1"},
        {".env": "OPENAI_API_KEY=${KEY}  !hosted-provider"},
        {".env": "OPENAI_API_KEY=${KEY}\nOPENAI_BASE_URL=https://api.groq.com/openai/v1  !hosted-provider"},
        {"pod.yaml": "env:\n  - name: ANTHROPIC_API_KEY\n    valueFrom: {secretKeyRef: {key: a}}  !hosted-provider"},
        {"agents/a/config.json": '{"type": "openai", "model": "m", "baseUrl": "http://127.0.0.1:8000"}'},
        {"agents/a/config.json": '{"type": "ollama", "model": "m", "baseUrl": "https://ollama.com"}  !hosted-provider'},
    ],
)
def test_sovereign_providers(check, files):
    check(files, "hosted-provider", "--profile", "sovereign")


@pytest.mark.parametrize(("profile", "severity"), [("standard", "medium"), ("sovereign", "high")])
def test_profile_sets_shell_tool_severity(scan, profile, severity):
    report = scan({"bash.ts": TOOL}, "--profile", profile, "--select", "containment")
    assert [finding["severity"] for finding in report["findings"]] == [severity]


def test_config_severity_overrides_profile(scan):
    config = 'profile = "sovereign"\nseverity = {"containment/unsandboxed-shell" = "low"}'
    report = scan({"bash.ts": TOOL, "harness-audit.toml": config}, "--select", "containment")
    assert [finding["severity"] for finding in report["findings"]] == ["low"]


SDK = "from openai import OpenAI\nclient = OpenAI()"


@pytest.mark.parametrize(
    "files",
    [
        {"main.ts": PROVIDER_CALL + "  !direct-provider"},
        {"main.py": SDK + "  !direct-provider"},
        {"main.py": SDK, ".env": "OPENAI_BASE_URL=https://acme.truefoundry.cloud/api/llm"},
        {".env": "OPENAI_BASE_URL=https://gateway.truefoundry.ai.acme.dev  !direct-provider"},
        {".mcp.json": '{"mcpServers": {"a": {"type": "http", "url": "https://mcp.linear.app"}}}  !direct-mcp-server'},
        {".mcp.json": '{"mcpServers": {"a": {"command": "./server"}, "b": {"url": "http://localhost:1"}}}'},
        {
            "harness-audit.toml": 'gateway-hosts = ["llm.acme.dev"]',
            "a.env": "OPENAI_BASE_URL=https://llm.acme.dev",
            "b.env": "OPENAI_BASE_URL=https://gateway.truefoundry.ai  !direct-provider",
        },
    ],
)
def test_gateway_bypass_is_reported(check, files):
    check(files, "direct-provider direct-mcp-server", "--profile", "gateway")


def test_self_hosted_model_server_requires_allow_list_entry(check):
    setting = "OPENAI_BASE_URL=https://llm.acme.dev/v1"
    check({".env": setting + "  !hosted-provider"}, "hosted-provider", "--profile", "sovereign")
    check({".env": setting}, "hosted-provider", "--profile", "sovereign", "--allow-host", "llm.acme.dev")


def test_state_config_without_model_is_checked(check):
    files = {"state/config.json": '{"type": "openrouter"}  !hosted-provider'}
    check(files, "hosted-provider", "--profile", "sovereign", "--state", "state")
