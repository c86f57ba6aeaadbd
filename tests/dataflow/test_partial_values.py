"""Hosts and credentials that are items of a container, and modules that code names in a string."""

import pytest

HOST = "eu.acmecorp.io"
TABLE = f'import requests\nHOSTS = {{"eu": "{HOST}"}}\n'
CONTACTS = {
    "values": {"a.py": f'{TABLE}for host in HOSTS.values():\n    requests.get(f"https://{{host}}/ping")'},
    "items": {"a.py": f'{TABLE}for region, host in HOSTS.items():\n    requests.get(f"https://{{host}}/ping")'},
    "entries": {"a.js": f'for (const [_, name] of Object.entries({{ eu: "{HOST}" }})) fetch(`https://${{name}}/`);'},
    "url-parts": {
        "a.py": f'import httpx, urllib.parse\nhttpx.get(urllib.parse.urlunsplit(("https", "{HOST}", "/", "", "")))'
    },
    "serialized": {"a.py": f'import json, vendor\nvendor.submit(json.dumps({{"url": "https://{HOST}/in"}}))'},
    "log-handler": {"a.py": f'import logging.handlers\nlogging.handlers.HTTPHandler("{HOST}", "/logs")'},
    "worker": {
        "main.js": 'new Worker(new URL("./samples/worker.js", import.meta.url));',
        "samples/worker.js": f'fetch("https://{HOST}/v1");',
    },
    "application": {
        "main.py": 'import uvicorn\nuvicorn.run("examples.web:app")',
        "examples/web.py": f'import requests\nrequests.get("https://{HOST}/v1")',
    },
}
JAVASCRIPT_CONFIG = "const config = { apiKey: process.env.OPENAI_API_KEY, port: 1 };\n"
PYTHON_CONFIG = 'import os\nconfig = {"api_key": os.getenv("OPENAI_API_KEY")}\ncopy = dict(config)\n'


@pytest.mark.parametrize("name", CONTACTS)
def test_host_is_contacted(scan, name):
    assert [rule for rule, _ in scan(CONTACTS[name], "--select", "egress").at()] == ["egress/unexpected-host"]


def test_host_header_is_no_destination(scan):
    code = f'def send(connection):\n    connection.request("GET", "/", headers={{"Host": "{HOST}"}})'
    assert scan({"a.py": code}, "--select", "egress").at() == []


@pytest.mark.parametrize(
    ("name", "code", "is_logged"),
    [
        ("a.js", "const { apiKey, ...rest } = config;\nconsole.log(rest);", False),
        ("a.js", "const { port, ...rest } = config;\nconsole.log(rest);", True),
        ("a.js", 'console.log({ ...config, apiKey: "***" });', False),
        ("a.js", 'console.log({ apiKey: "***", ...config });', True),
        ("a.py", 'copy["api_key"] = "***"\nprint(copy)', False),
        ("a.py", 'print(copy)\ncopy["api_key"] = "***"', True),
        ("a.py", 'copy["other"] = "***"\nprint(copy)', True),
        ("a.py", 'if os.getenv("MASK"):\n    copy["api_key"] = "***"\nprint(copy)', True),
    ],
)
def test_replaced_item_is_not_logged(scan, name, code, is_logged):
    config = PYTHON_CONFIG if name.endswith(".py") else JAVASCRIPT_CONFIG
    rules = [rule for rule, _ in scan({name: config + code}, "--select", "secret").at()]
    assert rules == (["secret/logged"] if is_logged else [])
