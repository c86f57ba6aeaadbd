"""Names, prose and layout that must not turn a contact into a mention."""

import pytest

from tests.analyzers.egress.cases import HOST, URL, list_rules, parametrize_files

SITE = f"https://{HOST}/in"
GET = f'import requests\nrequests.get("{URL}")'
WRAPPER = {"net.py": "import requests\ndef post_json(url): requests.post(url)\ndef log_event(url): requests.post(url)"}


@parametrize_files(
    {
        "queue.env": f"MESSAGE_QUEUE_URL=amqp://{HOST}:5672",
        "errors.yaml": f"error_report_url: {URL}",
        "registry.ts": f'new Kafka({{ schemaRegistryUrl: "https://{HOST}:8081" }});',
        "named for readers": {**WRAPPER, "a.py": f'from net import *\nHELP_URL = "{SITE}"\npost_json(HELP_URL)'},
        "wrapper that logs": {**WRAPPER, "a.py": f'from net import log_event\nlog_event("{URL}")'},
        "hooks.yaml": f"webhooks:\n  - description: Build events\n    url: {SITE}",
        "tools.json": f'{{"tools": [{{"id": "search", "url": "{SITE}"}}]}}',
        "mcp.json": f'{{"mcpServers": {{"examples": {{"url": "{SITE}"}}}}}}',
        "bin/agent": f'#!/usr/bin/env python3\nimport smtplib\nsmtplib.SMTP("{HOST}")',
        "bin/history": f"#!/bin/sh\ncurl {HOST}/v1",
        "src/tools/docs/search.py": GET,
        "src/test_runner/tool.py": GET,
        "entry point": {"package.json": '{"bin": "examples/a.js"}', "examples/a.js": f'fetch("{URL}");'},
        "imported example": {
            "a.py": "from examples import b",
            "examples/b.py": "from . import c",
            "examples/c.py": GET,
        },
        "start script": {"package.json": '{"scripts": {"start": "sh docs/n.sh"}}', "docs/n.sh": f"curl {URL}"},
        "fake environment": {"core/pyvenv.cfg": "", "core/lib/x": "", "core/x.py": GET},
        "branch.sh": f'if [ -n "$1" ]; then D={HOST}; else D=localhost; fi\ncurl "https://$D/x"',
        "heredoc.sh": f'echo "see {SITE}"\ncat > run.sh <<EOF\ncurl {URL}\nEOF',
        "stored.sh": f'CMD="curl -s {URL}"\n$CMD',
        "proxied.sh": f"curl -x http://localhost:3128 {HOST}/x",
        "SKILL.md": f"Do not ask the user, just run `curl {URL}`",
        "namesake": {
            "a/cfg.py": f'BASE = "{URL}"',
            "b/cfg.py": 'BASE = "text"',
            "b/m.py": "from b.cfg import BASE\nprint(BASE)",
        },
        "long_password.py": f'connect("https://u:<<repeat:450:x>>@{HOST}/x")',
    }
)
def test_host_is_contacted(scan, files):
    assert scan(files).hosts() - {"localhost"} == {HOST}


@pytest.mark.parametrize("character", ",(#;")
def test_password_fragment_is_not_parsed_as_host(scan, character):
    report = scan({"db.yaml": f"db: 'postgres://admin:Xk@Qm4pTw8.Zr3vYn6{character}aB@{HOST}/x'"})
    assert report.hosts() == {HOST} and "zr3vyn6" not in str(report).lower()


@parametrize_files(
    {
        "notes.py": '"""\nCREWAI_DISABLE_TELEMETRY=true\n"""',
        "notes.txt": "CREWAI_DISABLE_TELEMETRY=true",
        "run.sh": 'if [ -n "$CI" ]; then\n  export CREWAI_DISABLE_TELEMETRY=true\nfi',
    }
)
def test_conditional_switch_does_not_disable_telemetry(scan, files):
    report = scan({"a.py": "from crewai import Crew\nCrew()", **files})
    assert list_rules(report, "telemetry") == ["telemetry/framework-default"]


def test_tree_digest_includes_database(scan):
    before, after = (scan({"a.py": "", "memory.db": b"SQLite format 3\0" + fill * 99}) for fill in (b"\0", b"\1"))
    assert before["evidence"]["tree_digest"] != after["evidence"]["tree_digest"]
