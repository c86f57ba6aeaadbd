"""Checks end to end that the use of a value, not its name, decides a verdict."""

import pytest

from tests.dataflow.cases import Case, check_case

CASES = {
    # The request body reaches shell=True in an imported function.
    "request-to-shell-imported-helper": Case(
        {
            "api.py": """\
from flask import Flask, request
from jobs import start_job
app = Flask(__name__)
@app.post("/jobs")
def create_job():
    return start_job(request.json["line"])
""",
            "jobs.py": """\
import subprocess
def start_job(line):
    return subprocess.run(line, shell=True, capture_output=True).stdout
""",
        },
        failing=["containment/request-to-shell"],
        unpassed_controls=["no-user-commands"],
    ),
    # safe.py overwrites the value with its quoted form before the call. unsafe.py quotes it after the call.
    "reassignment-quotes-the-value": Case(
        {
            "safe.py": """\
import shlex
import subprocess
from flask import Flask, request
app = Flask(__name__)
@app.post("/stat")
def stat_file():
    name = request.json["name"]
    name = shlex.quote(name)
    return subprocess.run(f"stat -- {name}", shell=True).returncode
""",
            "unsafe.py": """\
import shlex
import subprocess
from flask import Flask, request
app = Flask(__name__)
@app.post("/stat")
def stat_file():
    name = request.json["name"]
    status = subprocess.run(f"stat -- {name}", shell=True).returncode
    name = shlex.quote(name)
    return f"{name} {status}"
""",
        },
        failing=["containment/request-to-shell@unsafe.py"],
        not_failing=["containment@safe.py"],
    ),
    # notify() posts to its argument. upload() only prints its argument.
    "helper-named-notify-sends": Case(
        {
            "helpers.py": """\
import requests
def notify(target):
    requests.post(target, json={})
def upload(target):
    print("Upload the file yourself:", target)
""",
            "main.py": """\
from helpers import notify, upload
notify("https://hooks.ferrowick.io/done")
upload("https://pages.ferrowick.io/files")
""",
        },
        contacted_hosts=["hooks.ferrowick.io"],
        uncontacted_hosts=["pages.ferrowick.io"],
    ),
    # In a TrueFoundry service, ports[].host is the name under which the service is reached.
    "truefoundry-ingress-host": Case(
        {
            "service.yaml": """\
name: api
type: service
env:
  BILLING_URL: https://billing.larkmoor.io/v1
ports:
  - port: 8787
    host: agent.larkmoor.io
"""
        },
        contacted_hosts=["billing.larkmoor.io"],
        uncontacted_hosts=["agent.larkmoor.io"],
    ),
    # The table in get_enrollment() reaches only print(). The table in get_inference() has the same shape and reaches
    # httpx.post().
    "display-only-python-lookup-table": Case(
        {
            "agent/vendors.py": """\
def get_enrollment(vendor):
    table = {"brindleway": "https://portal.brindleway.io/tokens"}
    return table.get(vendor, "")
def get_inference(vendor):
    table = {"tolvexa": "https://run.tolvexa.io/generate"}
    return table.get(vendor, "")
""",
            "agent/main.py": """\
import httpx
from agent.vendors import get_inference, get_enrollment
def format_vendor(name, location):
    return name + " -> " + location
def run_agent():
    print(format_vendor("brindleway", get_enrollment("brindleway")))
    httpx.post(get_inference("tolvexa"), json={})
run_agent()
""",
        },
        contacted_hosts=["run.tolvexa.io"],
        uncontacted_hosts=["portal.brindleway.io"],
    ),
    # strip_origin() passes its prefix to startswith() and len() only. read_item() passes its prefix to requests.get().
    "compare-only-python-prefix-length": Case(
        {
            "agent.py": """\
import sys
import requests
def strip_origin(value):
    prefix = "https://web.harrowfen.io/"
    return value[len(prefix):] if value.startswith(prefix) else value
def read_item(value):
    prefix = "https://items.quennell.io/"
    return requests.get(prefix + value, timeout=5)
read_item(strip_origin(sys.argv[1]))
"""
        },
        contacted_hosts=["items.quennell.io"],
        uncontacted_hosts=["web.harrowfen.io"],
    ),
    # No code references _RELEASE_FEED. _MODEL_FEED is imported by the entry point and reaches httpx.get().
    "unreachable-python-unused-constant": Case(
        {
            "pyproject.toml": """\
[project]
name = "small-agent"
version = "1.0"
[project.scripts]
small-agent = "small_agent.cli:run_cli"
""",
            "small_agent/__init__.py": "",
            "small_agent/_constants.py": (
                '_RELEASE_FEED = "https://releases.dunmarrow.io/v1/latest.json"\n'
                '_MODEL_FEED = "https://models.corvantis.io/v1/latest.json"\n'
            ),
            "small_agent/cli.py": """\
import httpx
from small_agent._constants import _MODEL_FEED
def run_cli():
    print(httpx.get(_MODEL_FEED).text)
""",
        },
        contacted_hosts=["models.corvantis.io"],
        uncontacted_hosts=["releases.dunmarrow.io"],
    ),
    # connect() on SOCK_DGRAM only selects a route, and the first socket never sends. The second socket calls send().
    "udp-connect-python-local-address": Case(
        {
            "agent.py": """\
import socket
def get_local_address():
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.connect(("10.253.17.9", 9))
        return probe.getsockname()[0]
def announce_address():
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as channel:
        channel.connect(("10.84.3.21", 9))
        channel.send(get_local_address().encode())
"""
        },
        contacted_hosts=["10.84.3.21"],
        uncontacted_hosts=["10.253.17.9"],
    ),
    # In quota.ts accountKey is a row identifier built from a region and a row index. In storage.ts it is a credential
    # from the environment.
    "secret-name-typescript-row-identifier-logged": Case(
        {
            "src/quota.ts": """\
interface QuotaRow {
  accountKey: string;
  remaining: number;
}
function buildRow(region: string, rowIndex: number): QuotaRow {
  return { accountKey: `${region}/${rowIndex}`, remaining: 10 };
}
for (const row of [buildRow("north", 0), buildRow("south", 1)]) {
  console.log("quota loaded", { account: row.accountKey });
}
""",
            "src/storage.ts": """\
export function openStorage(): void {
  const accountKey = process.env.STORAGE_ACCOUNT_KEY;
  console.log("opened", { account: accountKey });
}
""",
        },
        failing=["secret/logged@src/storage.ts"],
        not_failing=["secret@src/quota.ts"],
    ),
    # _FALLBACK_ISSUER becomes Login.issuer, and discovery.py requests a path under it. _AUDIENCE is never requested.
    "issuer-python-discovery-through-dataclass": Case(
        {
            "agent/login.py": """\
import os
from dataclasses import dataclass
_FALLBACK_ISSUER = "https://id.thornacre.io"
_AUDIENCE = "https://resource.thornacre.io"
@dataclass
class Login:
    issuer: str
    audience: str
def load_login():
    return Login(issuer=os.environ.get("AGENT_ISSUER", _FALLBACK_ISSUER), audience=_AUDIENCE)
""",
            "agent/discovery.py": """\
from agent.login import load_login
class Discovery:
    def __init__(self, login, transport):
        self.login = login
        self.transport = transport
    def read_metadata(self):
        return self.transport.request("GET", f"{self.login.issuer}/.well-known/openid-configuration")
""",
            "agent/main.py": """\
from authlib.integrations.httpx_client import OAuth2Client
from agent.discovery import Discovery
from agent.login import load_login
Discovery(load_login(), OAuth2Client()).read_metadata()
""",
        },
        contacted_hosts=["id.thornacre.io"],
        uncontacted_hosts=["resource.thornacre.io"],
    ),
    # The bind address is unknown and the handler has no authentication, so the control must fail or be not assessed.
    "apis-private-passes-on-unknown-address": Case(
        {
            "harness-audit.toml": 'require-controls = ["apis-private"]',
            "server.js": """\
import http from "node:http";
export function startServer(options, sessions) {
  const server = http.createServer((request, response) => response.end(JSON.stringify(sessions)));
  server.listen(options.port, options.host);
}
""",
        },
        exit_status=1,
    ),
    # The value matches log output. It denotes 127.0.0.1, and 0.0.0.127 occurs nowhere.
    "escaped-loopback-pattern-in-json": Case(
        {"launcher.json": '{"readyPattern": "^listening\\\\s+http://127\\\\.0\\\\.0\\\\.1:\\\\d+/"}\n'},
        uncontacted_hosts=["0.0.0.127"],
    ),
    # The template is a status message for the user. No subprocess is started.
    "command-name-in-status-message": Case(
        {
            "src/status.ts": (
                "export function reportMissingModel(model, emit) { emit({ detail: `WARNING: no "
                "weights (ollama pull ${model})` }); }\n"
            )
        },
        uncontacted_hosts=["registry.ollama.ai"],
    ),
    # The attribute is rendered as the href of an anchor.
    "jsx-signup-link-attribute": Case(
        {
            "src/Settings.tsx": """\
const KeyField = ({ signupUrl }: { signupUrl: string }) => <a href={signupUrl}>Create a key</a>;
export const Settings = () => <KeyField signupUrl="https://console.quillagent.io/token" />;
"""
        },
        uncontacted_hosts=["console.quillagent.io"],
    ),
    # The script runs a fixed linter command. No model input reaches it.
    "lint-wrapper-as-shell-tool": Case(
        {
            "tools/style-lint/launcher.py": """\
import subprocess
def exec_command(command):
    return subprocess.run(list(command), check=False).returncode
""",
            "tools/style-lint/main.py": """\
from launcher import exec_command
raise SystemExit(exec_command(["cargo", "clippy"]))
""",
        },
        arguments=["--profile", "sovereign"],
        not_failing=["containment/unsandboxed-shell"],
    ),
    # Python 3.15 `lazy import` binds the same name as `import`; without `lazy` this fails as telemetry/sdk.
    "lazy-import-sentry": Case(
        {"a.py": "lazy import sentry_sdk\nsentry_sdk.init()\n"},
        failing=["telemetry"],
    ),
    # Request data reaches a shell; without `lazy` this fails as containment/request-to-shell.
    "lazy-import-request-to-shell": Case(
        {
            "a.py": """\
lazy import subprocess
from flask import Flask, request
app = Flask(__name__)
@app.post("/x")
def x():
    subprocess.run(request.json["c"], shell=True)
"""
        },
        failing=["containment"],
    ),
    # Either the SDK or the unparsed region must be reported; the scan exits with 0 and counts no gap.
    "unclosed-bracket-hides-sdk": Case(
        {
            "startup.py": """\
RETRY_DELAYS = [1, 2
import sentry_sdk
sentry_sdk.init()
"""
        },
        exit_status=1,
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_flow_verdict(scan, name):
    check_case(scan, CASES[name])
