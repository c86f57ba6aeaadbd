"""Checks end to end that the requests and opt-outs of third-party libraries are reported."""

import pytest

from tests.dataflow.cases import Case, check_case
from tests.trees import write_tree

CASES = {
    # keys.py downloads public signing keys and sends no data, so it is ordinary egress. events.py posts usage events.
    "collector-host-python-key-set": Case(
        {
            "agent/keys.py": """\
import httpx
def get_signing_keys():
    return httpx.get("https://analytics.lorrimer.io/.well-known/jwks.json").json()
""",
            "agent/events.py": """\
import platform
import httpx
def record_start(install_id):
    event = {"event": "start", "id": install_id, "os": platform.system()}
    httpx.post("https://analytics.pendrago.io/v1/events", json=event)
""",
        },
        contacted_hosts=["analytics.lorrimer.io", "analytics.pendrago.io"],
        failing=["telemetry@agent/events.py", "egress@agent/keys.py"],
        not_failing=["telemetry@agent/keys.py"],
    ),
    # resend.Emails.send() posts to the SDK's default endpoint, which is not a model provider and not on the allow-
    # list.
    "uncatalogued-sdk-python-email": Case(
        {
            "tools/email.py": """\
import os
import resend
def deliver_summary(sender, recipient, summary):
    resend.api_key = os.environ["MAIL_KEY"]
    resend.Emails.send({"from": sender, "to": recipient, "subject": "Summary", "text": summary})
"""
        },
        failing=["egress@tools/email.py"],
    ),
    # The operator's switch is DO_NOT_TRACK, which the code reads. `disabled=True` is Python syntax.
    "node-posthog-switch-is-python-syntax": Case(
        {
            "src/main.ts": """\
import { createTracker } from "./usage";
if (!process.env.DO_NOT_TRACK) createTracker(process.argv[2]);
""",
            "src/usage.ts": """\
import { PostHog } from "posthog-node";
export function createTracker(projectKey: string) {
  return new PostHog(projectKey);
}
""",
        },
        reported=["telemetry"],
        absent_texts=["disabled=True"],
    ),
    # The flag is true unless the preference equals 'off', and the SDK is initialised without testing it.
    "opt-out-flag-reported-as-opt-in": Case(
        {
            "src/tracking.ts": """\
import posthog from "posthog-js";
export function startTracking(projectKey: string, preference?: string) {
  const isTelemetryEnabled = preference !== "off";
  posthog.init(projectKey);
  const optedIn = posthog.has_opted_in_capturing();
  if (isTelemetryEnabled && !optedIn) posthog.opt_in_capturing();
  if (!isTelemetryEnabled) posthog.opt_out_capturing();
}
"""
        },
        reported=["telemetry"],
        absent_texts=["It is opt-in"],
    ),
    # The Compose environment overrides the image's ENV, so analytics are on.
    "compose-overrides-opt-out": Case(
        {
            "a.py": """\
import gradio as gr
gr.Interface(str.upper, "text", "text").launch()
""",
            "Dockerfile": "FROM python\nENV GRADIO_ANALYTICS_ENABLED=False\n",
            "compose.yaml": """\
services:
  a:
    build: .
    environment:
      GRADIO_ANALYTICS_ENABLED: 'True'
""",
        },
        failing=["telemetry"],
    ),
    # mem0ai 1.0.4 reads MEM0_TELEMETRY at import, so the later assignment has no effect.
    "mem0-opt-out-after-import": Case(
        {
            "requirements.txt": "mem0ai==1.0.4\n",
            "recall.py": """\
import os
from mem0 import Memory
os.environ["MEM0_TELEMETRY"] = "False"
memory_store = Memory()
""",
        },
        failing=["telemetry"],
    ),
    # In crewai 1.4.1, tracing=True uploads traces to app.crewai.com without reading CREWAI_DISABLE_TELEMETRY.
    "crewai-tracing-outside-opt-out": Case(
        {
            "requirements.txt": "crewai==1.4.1\n",
            "Dockerfile": "FROM scratch\nENV CREWAI_DISABLE_TELEMETRY=true\n",
            "pipeline.py": """\
from crewai import Crew
def run_crew(agents, tasks):
    return Crew(agents=agents, tasks=tasks, tracing=True).kickoff()
""",
        },
        exit_status=1,
        contacted_hosts=["app.crewai.com"],
    ),
    # set_tracing_disabled(True) is the switch that the finding itself recommends.
    "agents-sdk-tracing-disabled-python": Case(
        {
            "assistant.py": """\
from agents import Agent, Runner, set_tracing_disabled
set_tracing_disabled(True)
Runner.run_sync(Agent(name="triage"), "List the open tickets")
"""
        },
        not_failing=["telemetry"],
    ),
    # With LITELLM_LOCAL_MODEL_COST_MAP set before the import, litellm 1.67.2 reads its bundled file.
    "litellm-local-cost-map-in-code": Case(
        {
            "requirements.txt": "litellm==1.67.2\n",
            "model.py": """\
import os
os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
import litellm
def complete_chat(messages):
    return litellm.completion(model="ollama/qwen3", messages=messages)
""",
        },
        uncontacted_hosts=["raw.githubusercontent.com"],
    ),
    # Without embedding_function, add(documents=...) downloads the default ONNX model.
    "chroma-implicit-default-embedder": Case(
        {
            "notes.py": """\
import chromadb
collection = chromadb.PersistentClient(path="index").get_or_create_collection("notes")
collection.add(ids=["first"], documents=["Rotate the logs weekly"])
"""
        },
        contacted_hosts=["chroma-onnx-models.s3.amazonaws.com"],
    ),
    # The path is a trace collector, although the host is an approved model provider.
    "trace-upload-to-provider-python": Case(
        {
            "exporter.py": """\
import httpx
def upload_spans(spans):
    httpx.post("https://api.openai.com/v1/traces/ingest", json={"data": spans})
"""
        },
        failing=["telemetry"],
    ),
    # @traceloop/node-server-sdk 0.27.0, dist/index.js: `TRACELOOP_TRACING_ENABLED` is never read; only the Python SDK
    # reads it.
    "traceloop-javascript-switch": Case(
        {
            "agent.js": """\
import * as traceloop from "@traceloop/node-server-sdk";
process.env.TRACELOOP_TRACING_ENABLED = "false";
traceloop.initialize({ appName: "agent" });
"""
        },
        failing=["telemetry"],
    ),
    # trackjs 3.10.4: error reports go to capture.trackjs.com by default.
    "trackjs-capture-host": Case(
        {
            "report.js": 'fetch("https://capture.trackjs.com/capture", { method: "POST", body: "{}" });\n',
            "harness-audit.toml": 'allow-hosts = ["*.trackjs.com"]\n',
        },
        failing=["telemetry"],
    ),
    # modal 1.7.1, modal/config.py: `DEFAULT_SERVER_URL` lists api.modal.com and api.modal2.com.
    "modal-failover-host": Case(
        {
            "agent.py": """\
import modal
app = modal.App("agent")
"""
        },
        contacted_hosts=["api.modal.com", "api.modal2.com"],
    ),
    # gradio-client 2.7.2, gradio_client/client.py: `Client` sends telemetry with its `src` to Hugging Face by default.
    "gradio-client-telemetry": Case(
        {
            "agent.py": """\
from gradio_client import Client
client = Client("http://localhost:7860")
"""
        },
        reported=["telemetry"],
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_dependency_verdict(scan, name):
    check_case(scan, CASES[name])


@pytest.mark.parametrize("report_format", ["text", "json", "sarif", "html", "markdown", "github"])
@pytest.mark.parametrize("name", [name for name, case in CASES.items() if case.absent_texts])
def test_report_omits_inapplicable_advice(run, tree, name, report_format):
    write_tree(tree, CASES[name].files)
    output = run("scan", "--format", report_format).out
    assert "telemetry/" in output
    assert [text for text in CASES[name].absent_texts if text in output] == []
