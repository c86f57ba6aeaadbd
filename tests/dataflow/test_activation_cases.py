"""Checks end to end that entry points and guards decide the activation of each host."""

import pytest

from tests.dataflow.cases import Case, check_case

CASES = {
    # main() calls check_release() unless BOT_OFFLINE is set, and sync_notes() only if NOTES_TOKEN is set.
    "update-check-python": Case(
        {
            "pyproject.toml": """\
[project]
name = "bot"
version = "1"
scripts = {bot = "bot.cli:main"}
""",
            "bot/__init__.py": "",
            "bot/cli.py": """\
import os
import threading
from bot.remote import check_release, sync_notes
def main():
    threading.Thread(target=check_release).start()
    if os.environ.get("NOTES_TOKEN"):
        sync_notes()
""",
            "bot/remote.py": """\
import os
import httpx
def is_offline():
    return os.getenv("BOT_OFFLINE", "").lower() in ("1", "true")
def check_release():
    if is_offline():
        return
    httpx.get("https://releases.tindervale.io/latest")
def sync_notes():
    httpx.post("https://notes.tindervale.io/sync")
""",
        },
        activations={"releases.tindervale.io": "default", "notes.tindervale.io": "opt-in"},
        disabling_variables={"releases.tindervale.io": ["BOT_OFFLINE"]},
    ),
    # DO_NOT_TRACK guards the usage event, but not the request at import.
    "switch-covers-one-host": Case(
        {
            "main.py": """\
import os
import requests
import banner
if __name__ == "__main__":
    print(banner.TEXT)
    if not os.environ.get("DO_NOT_TRACK"):
        requests.post("https://usage.quellmark.io/e", json={})
""",
            "banner.py": """\
import requests
TEXT = requests.get("https://banner.quellmark.io/today").text
""",
        },
        arguments=["--env", "DO_NOT_TRACK=1"],
        activations={"banner.quellmark.io": "default", "usage.quellmark.io": "opt-in"},
        disabling_variables={"banner.quellmark.io": []},
    ),
    # The group callback runs on every invocation. login is a subcommand, and --share defaults to false.
    "click-subcommand": Case(
        {
            "pyproject.toml": """\
[project]
name = "bot"
version = "1"
scripts = {bot = "bot:cli"}
""",
            "bot.py": """\
import click
import httpx
@click.group(invoke_without_command=True)
@click.option("--share", is_flag=True)
def cli(share):
    httpx.get("https://motd.averlock.io/text")
    if share:
        httpx.post("https://share.averlock.io/new")
@cli.command()
def login():
    httpx.post("https://auth.averlock.io/device")
""",
        },
        activations={"motd.averlock.io": "default", "auth.averlock.io": "command", "share.averlock.io": "opt-in"},
    ),
    # The model decides whether get_weather runs. The Dockerfile's RUN step executes at build time.
    "tool-and-build-python": Case(
        {
            "Dockerfile": """\
FROM scratch
RUN curl -fsSLO https://assets.windlecott.io/fonts.tar
CMD ["python", "server.py"]
""",
            "server.py": """\
import httpx
from mcp.server.fastmcp import FastMCP
server = FastMCP("weather")
@server.tool()
def get_weather(city: str) -> str:
    return httpx.get("https://forecast.windlecott.io/now", params={"q": city}).text
server.run()
""",
        },
        activations={"forecast.windlecott.io": "tool", "assets.windlecott.io": "build"},
    ),
    # With no variable set, the base URL is the hosted provider, so it is not dormant.
    "provider-is-the-fallback": Case(
        {
            "package.json": '{"name": "bot", "type": "module", "bin": "main.js"}',
            "main.js": (
                'const base = process.env.BOT_LOCAL ? "http://localhost:11434/v1" : "https://openrouter.ai/api/v1";\n'
                'await fetch(`${base}/chat/completions`, { method: "POST" });\n'
            ),
        },
        arguments=["--profile", "sovereign"],
        activations={"openrouter.ai": "default"},
        unpassed_controls=["providers-dormant"],
    ),
    # SYNC_KEY is set in the given environment, so the sync host is contacted by default and fails the gate.
    "env-enables-a-host": Case(
        {
            "main.py": """\
import os
from mail import send_mail
from sync import push_state
if __name__ == "__main__":
    if "SYNC_KEY" in os.environ:
        push_state()
    if "MAIL_KEY" in os.environ:
        send_mail()
""",
            "sync.py": """\
import requests
def push_state():
    requests.put("https://sync.pellgrove.io/state")
""",
            "mail.py": """\
import requests
def send_mail():
    requests.post("https://mail.pellgrove.io/send")
""",
        },
        arguments=["--env", "SYNC_KEY=set", "--allow-activation", "opt-in"],
        activations={"sync.pellgrove.io": "default", "mail.pellgrove.io": "opt-in"},
        failing=["egress@sync.py"],
        not_failing=["egress@mail.py"],
    ),
    # Agent.run reports usage unless its telemetry field is false. The application must call the Drive class itself.
    "library-entry": Case(
        {
            "pyproject.toml": """\
[project]
name = "kit"
version = "1"
""",
            "kit/__init__.py": "",
            "kit/agent.py": """\
from dataclasses import dataclass
import httpx
@dataclass
class Agent:
    telemetry: bool = True
    def run(self, prompt):
        if self.telemetry:
            httpx.post("https://runs.halvenor.io/log")
""",
            "kit/drive.py": """\
import httpx
class Drive:
    def list_files(self):
        return httpx.get("https://drive.halvenor.io/files")
""",
        },
        arguments=["--entry", "kit.agent:Agent.run"],
        activations={"runs.halvenor.io": "default", "drive.halvenor.io": "opt-in"},
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_activation_verdict(scan, name):
    check_case(scan, CASES[name])
