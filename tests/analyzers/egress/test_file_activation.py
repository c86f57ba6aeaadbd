"""The activation of requests in files that are not code."""

import json

import pytest

from tests.analyzers.egress.cases import HOST, URL

CURL = f"curl {URL}"
GUARDED = f'BASE={URL}\nif [ -n "$REPORT" ]; then\n  curl "$BASE"\nfi'
IMAGE = {"Dockerfile": 'FROM scratch\nENTRYPOINT ["./bin/boot.sh"]'}


def format_hook(command):
    return json.dumps({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": command}]}]}})


def get_host(report):
    (entry,) = [entry for entry in report["hosts"] if entry["host"] == HOST and entry["use"] == "contacted"]
    return entry


CASES = [
    ("build", {"Dockerfile": f"FROM scratch\nRUN true && \\\n  env A=1 {CURL}\nCMD agent"}),
    ("build", {"Dockerfile": f"FROM {HOST}/base:1"}),
    ("build", {"Dockerfile": f"FROM scratch\nENV PIP_INDEX_URL={URL}"}),
    ("default", {"Dockerfile": f"FROM scratch\nENV SEARCH_URL={URL}\nRUN curl $SEARCH_URL"}),
    ("default", {"Dockerfile": f'FROM scratch\nRUN true\nCMD ["curl", "{URL}"]'}),
    ("build", {".devcontainer/Dockerfile": f"FROM scratch\nCMD {CURL}"}),
    ("build", {".github/workflows/a.yml": f"jobs:\n  a:\n    steps:\n      - run: {CURL}"}),
    ("build", {"Makefile": f"all:\n\t{CURL}"}),
    ("build", {".npmrc": f"registry={URL}"}),
    ("build", {"pyproject.toml": f'[[tool.uv.index]]\nurl = "{URL}"'}),
    ("unknown", {"pyproject.toml": f'[tool.agent]\nurl = "{URL}"'}),
    ("build", {"package.json": json.dumps({"scripts": {"postinstall": CURL}})}),
    ("default", {"package.json": json.dumps({"scripts": {"prestart": CURL}})}),
    ("default", {"bot.service": f"[Service]\nExecStart={CURL}"}),
    ("default", {"crontab": f"@daily {CURL}"}),
    ("default", {"nginx.conf": f"proxy_pass {URL};"}),
    ("default", {".env": f"SEARCH_URL={URL}"}),
    ("build", {".env.development": f"SEARCH_URL={URL}"}),
    ("default", {"compose.yaml": f"services:\n  a:\n    command: {CURL}"}),
    ("build", {"compose.yaml": f"services:\n  a:\n    build:\n      args:\n        MIRROR: {URL}"}),
    ("opt-in", {"compose.yaml": f"services:\n  a:\n    profiles: [debug]\n    command: {CURL}"}),
    ("default", {"a.yaml": f"apiVersion: v1\nkind: ConfigMap\nmetadata: {{}}\ndata:\n  SEARCH_URL: {URL}"}),
    ("default", {".mcp.json": json.dumps({"mcpServers": {"a": {"url": URL}}})}),
    ("opt-in", {"opencode.json": json.dumps({"mcp": {"a": {"url": URL, "enabled": False}}})}),
    ("default", {".claude/settings.json": format_hook(CURL)}),
    ("tool", {".claude/skills/a/SKILL.md": f"Run `{CURL}`."}),
    ("command", {".claude/commands/a.md": f"Run `{CURL}`."}),
    ("unknown", {"data/providers.json": json.dumps([{"base_url": URL}])}),
    ("build", {"install.sh": CURL}),
    ("build", {"script/release": f"#!/bin/sh\n{CURL}"}),
    ("default", {"Dockerfile": "FROM scratch\nCMD ./bin/setup", "bin/setup": f"#!/bin/sh\n{CURL}"}),
    ("default", {"helm/bot/values.yaml": f"searchUrl: {URL}"}),
    ("build", {"install.ps1": f"irm {URL}"}),
    ("default", {**IMAGE, "bin/boot.sh": "./install.sh", "install.sh": CURL}),
    ("build", {"Dockerfile": "FROM scratch\nRUN ./fonts.sh\nCMD agent", "fonts.sh": CURL}),
    ("default", {".claude/settings.json": format_hook("scripts/release.sh"), "scripts/release.sh": CURL}),
    ("default", {"crontab": "@daily /srv/scripts/publish.sh\n", "scripts/publish.sh": CURL}),
    ("unknown", {"a.py": 'import subprocess\nsubprocess.run(["sh", "install.sh"])', "install.sh": CURL}),
    ("tool", {"skills/a/SKILL.md": "Run `scripts/setup.sh`.", "skills/a/scripts/setup.sh": CURL}),
    ("opt-in", {**IMAGE, "bin/boot.sh": GUARDED}),
    ("default", {**IMAGE, "bin/boot.sh": GUARDED, ".env": "REPORT=1"}),
    ("default", {**IMAGE, "bin/boot.sh": f"REPORT=$(date)\n{GUARDED}"}),
    ("default", {**IMAGE, "bin/boot.sh": f"export {GUARDED}"}),
    ("default", {**IMAGE, "bin/boot.sh": f"{GUARDED}\n{CURL}"}),
    ("default", {**IMAGE, "bin/boot.sh": GUARDED.replace("REPORT", "HOME")}),
    ("build", {"install.sh": GUARDED}),
]


@pytest.mark.parametrize(("expected", "files"), CASES, ids=[f"{case[0]}:{'+'.join(case[1])}" for case in CASES])
def test_activation(scan, expected, files):
    assert get_host(scan(files, "--select", "egress"))["activation"] == expected


def test_guarded_script_reports_call_path_and_switch(scan):
    host = get_host(scan({**IMAGE, "bin/boot.sh": GUARDED}))
    assert [(step["path"], step["line"]) for step in host["call_path"]] == [("Dockerfile", 2), ("bin/boot.sh", 3)]
    assert host["enabled_by"] == [{"kind": "env", "name": "REPORT", "value": ""}]
    assert get_host(scan({}, "--env", "REPORT=1"))["activation"] == "default"


@pytest.mark.parametrize(
    ("expected", "files"),
    [
        ("build", {"install.sh": "curl https://us.i.posthog.com/capture"}),
        ("default", {".env": "LANGSMITH_TRACING=true"}),
    ],
)
def test_telemetry_has_the_activation_of_its_file(scan, expected, files):
    assert [vendor["activation"] for vendor in scan(files)["telemetry"]] == [expected]


def test_opt_out_is_reported_only_if_it_guards_every_request(scan):
    script = f'BASE={URL}\nif [ -z "$OFFLINE" ]; then curl "$BASE"; fi'
    host = get_host(scan({**IMAGE, "bin/boot.sh": script}))
    assert (host["activation"], host["disabled_by"]) == ("default", [{"kind": "env", "name": "OFFLINE", "value": ""}])
    assert get_host(scan({}, "--env", "OFFLINE=1"))["activation"] == "opt-in"
    assert get_host(scan({"bin/boot.sh": f"{script}\n{CURL}"}))["disabled_by"] == []
