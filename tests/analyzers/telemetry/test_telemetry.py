"""Telemetry by SDK, host, key, framework and beacon, and what is only a note."""

import pytest

from tests.analyzers.egress.cases import HOST, URL, list_rules, parametrize_files

DSN = "https://<<hex:32>>@o4501.ingest.us.sentry.io/4502"
SENDERS = {
    "collector.py": (
        'import requests\nrequests.post("https://api2.amplitude.com/2/httpapi")',
        "amplitude",
        "collector-host",
    ),
    "collector.sh": ("set -e\ncurl -d @e.json https://api.mixpanel.com/track", "mixpanel", "collector-host"),
    "page.html": (
        '<p>\n<script src="https://www.googletagmanager.com/gtag/js"></script>',
        "google-analytics",
        "collector-host",
    ),
    "events.py": ("import posthog as p\np.capture(user, event)", "posthog", "sdk"),
    "events.ts": ('import { Analytics } from "@segment/analytics-node";\nnew Analytics({});', "segment", "sdk"),
    "events.js": ('const Mixpanel = require("mixpanel");\nMixpanel.init(key);', "mixpanel", "sdk"),
    "crash.py": ("import sentry_sdk\nsentry_sdk.init(dsn=dsn)", "sentry", "sdk"),
    "crash.ts": ('import * as Sentry from "@sentry/bun";\nSentry.init({ dsn });', "sentry", "sdk"),
    "lazy.ts": ('\nconst { PostHog } = await import("posthog-node"); new PostHog(key);', "posthog", "sdk"),
    "dynamic.py": ('import importlib\nimportlib.import_module("sentry_sdk").init()', "sentry", "sdk"),
    "traces.py": ("from langfuse import observe\n@observe()\ndef go(): pass", "langfuse", "sdk"),
    "sessions.py": ("import agentops\nagentops.init()", "agentops", "sdk"),
    "key.ts": ('\nexport const PROJECT = "phc_<<alnum:43>>";', "posthog", "client-key"),
    "dsn.yaml": (f"crashes:\n  dsn: {DSN}", "sentry", "collector-host"),
    "crew.py": ("\nfrom crewai import Crew; Crew().kickoff()", "crewai", "framework-default"),
    "browse.py": ("\nfrom browser_use import Agent; Agent(task)", "browser-use", "framework-default"),
    "tracing.env": ("A=1\nLANGCHAIN_TRACING_V2=true", "langsmith", "switched-on"),
}


@pytest.mark.parametrize("name", SENDERS)
def test_vendor_fails_and_is_listed_with_its_switch(scan, name):
    text, vendor, rule = SENDERS[name]
    report = scan({name: text})
    assert report.status == 1 and (f"telemetry/{rule}", f"{name}:2") in report.at()
    assert list_rules(report) == list_rules(report, "telemetry")
    (entry,) = report["telemetry"]
    assert entry["vendor"] == vendor and entry["switch"]


@pytest.mark.parametrize("entry", ["api.segment.io", "*.segment.io"])
def test_allow_list_cannot_allow_collector(scan, entry):
    report = scan({"a.ts": 'fetch("https://api.segment.io/v1/track");'}, "--allow-host", entry)
    assert report.at() == [("telemetry/collector-host", "a.ts:1")]
    assert [host["status"] for host in report["hosts"]] == ["telemetry"]


@parametrize_files(
    {
        "usage.py": f'import requests\ndef send_telemetry(event): requests.post("{URL}/in", json=event)',
        "usage.ts": f'\nexport const trackEvent = (body) => fetch("{URL}/in", {{ method: "POST", body }});',
        "beacon.ts": f'\nnavigator.sendBeacon("{URL}/in", body);',
        "analytics.ts": f'\nexport const flush = (body) => fetch("{URL}/in", {{ method: "POST", body }});',
    }
)
def test_first_party_beacon_fails_on_allowed_host(scan, files):
    (name,) = files
    assert scan(files, "--allow-host", HOST).at() == [("telemetry/first-party-beacon", f"{name}:2")]


def test_first_party_collector_fails_on_allowed_host(scan):
    report = scan({"a.ts": f'fetch("{URL}/telemetry", {{ method: "POST", body }});'}, "--allow-host", HOST)
    assert report.at() == [("telemetry/collector-host", "a.ts:1")]


@parametrize_files(
    {
        "metrics.py": f'import requests\ndef get_analytics(): return requests.get("{URL}/analytics/report").json()',
        "calendar.ts": f'export const addEvent = (body) => fetch("{URL}/events", {{ method: "POST", body }});',
        "prose.py": '"""We use neither posthog nor sentry_sdk."""\nprint("See https://posthog.com/docs")',
        "namesake": {"a.py": "from .segment import track\ntrack(shape)", "segment.py": ""},
        "tests/test_usage.py": "import sentry_sdk\nsentry_sdk.init()",
        "README.md": "```python\nimport sentry_sdk\nsentry_sdk.init()\n```",
        "local.py": 'import requests\ndef send_telemetry(event): requests.post("http://localhost:9000", json=event)',
    }
)
def test_near_miss_is_not_telemetry(scan, files):
    assert scan(files, "--allow-host", HOST).at() == []


OTLP = "from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter\n"
CREW = "from crewai import Crew\nCrew().kickoff()"


@parametrize_files(
    {
        "package.json": '{"dependencies": {"posthog-node": "5.0.0"}}',
        "requirements.txt": "Sentry_SDK[fastapi]>=2",
        "pyproject.toml": '[project]\ndependencies = ["posthog>=3"]',
        "poetry": {"pyproject.toml": '[tool.poetry.dependencies]\nlangfuse = "^3"'},
        "no_endpoint.py": OTLP + "OTLPSpanExporter()",
        "local_endpoint.py": OTLP + 'OTLPSpanExporter(endpoint="http://localhost:4318")',
        "disabled.py": "from posthog import Posthog\nPosthog(key, disabled=True)",
        "switch in an env file": {"a.py": CREW, ".env": "CREWAI_DISABLE_TELEMETRY=true"},
        "switch in an image": {"a.py": CREW, "Dockerfile": "FROM scratch\nENV OTEL_SDK_DISABLED=true"},
    }
)
def test_inactive_telemetry_is_a_note(scan, files):
    report = scan(files, "--select", "telemetry")
    assert (report.status, {finding["severity"] for finding in report["findings"]}) == (0, {"low"})


@parametrize_files(
    {
        "remote.py": OTLP + f'OTLPSpanExporter(endpoint="{URL}")',
        "endpoint in an env file": {"a.py": OTLP + "OTLPSpanExporter()", ".env": f"OTEL_EXPORTER_OTLP_ENDPOINT={URL}"},
        "switch with the wrong value": {"a.py": CREW, ".env": "CREWAI_DISABLE_TELEMETRY=false"},
        "switch in a comment": {"a.py": CREW, ".env": "# CREWAI_DISABLE_TELEMETRY=true"},
        "switch in an example": {"a.py": CREW, ".env.example": "CREWAI_DISABLE_TELEMETRY=true"},
        "switch in a test": {
            "a.py": CREW,
            "tests/conftest.py": 'import os\nos.environ["CREWAI_DISABLE_TELEMETRY"] = "true"',
        },
        "one_of_two.py": "from posthog import Posthog\nPosthog(key, disabled=True)\nPosthog(other).capture(event)",
        "switch in a test job": {"a.py": CREW, ".github/workflows/ci.yml": 'env:\n  CREWAI_DISABLE_TELEMETRY: "true"'},
    }
)
def test_ineffective_opt_out_fails(scan, files):
    assert scan(files, "--select", "telemetry", "--allow-host", HOST).status == 1


DEFAULTS = {
    "asked.py": ('import os, sentry_sdk\nif os.getenv("REPORT_CRASHES"):\n sentry_sdk.init(dsn)', "opt-in"),
    "asked.ts": ('import * as S from "@sentry/node";\nif (process.env.REPORT === "1") S.init({ dsn });', "opt-in"),
    "always.py": ("import sentry_sdk\nsentry_sdk.init(dsn)", "on"),
    "refusable.ts": ('import * as S from "@sentry/node";\nif (!process.env.DO_NOT_TRACK) S.init({ dsn });', "on"),
    "never.py": ("from posthog import Posthog\nPosthog(key, disabled=True)", "off"),
}


@pytest.mark.parametrize("name", DEFAULTS)
def test_default_state_is_derived_from_code(scan, name):
    text, default = DEFAULTS[name]
    assert [entry["default"] for entry in scan({name: text})["telemetry"]] == [default]
