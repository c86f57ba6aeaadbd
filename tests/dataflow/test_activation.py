"""Checks the activation and the switches of a request behind each kind of guard and registration."""

import pytest

HOST = "ingest.norvane.io"
URL = f"https://{HOST}/v1"
PYTHON_HEADER = f'import os, sys, requests\ndef send():\n    requests.post("{URL}")\n'
JAVASCRIPT_HEADER = f'function send() {{ return fetch("{URL}"); }}\n'
ARGPARSE = "import argparse\nparser = argparse.ArgumentParser()\n"
CLICK_GROUP = "import click\n@click.group()\ndef cli():\n    pass\n"
TYPER = "import typer\nfrom typing import Annotated\napp = typer.Typer()\n"
DATACLASS = "from dataclasses import dataclass\n@dataclass\nclass Config:\n"
SETTINGS = (
    "from pydantic import Field, field_validator\nfrom pydantic_settings import BaseSettings, SettingsConfigDict\n"
    "class Settings(BaseSettings):\n"
)
COMMANDER = 'import { Command } from "commander";\nconst program = new Command();\n'
YARGS = 'import yargs from "yargs";\nconst parser = yargs(process.argv.slice(2));\n'

# Each value is the code, its activation, and its switches: `disabled_by` if it is `default`, otherwise `enabled_by`.
PYTHON_PROGRAMS = {
    "settings-class-prefix": (
        SETTINGS + "    model_config = SettingsConfigDict(env_prefix='BOT_')\n    sends_stats: bool = True\n"
        "if Settings().sends_stats:\n    send()",
        "default",
        ["env BOT_SENDS_STATS=false", "setting sends_stats=false"],
    ),
    "settings-class-nested-prefix": (
        SETTINGS + "    token: str | None = None\n    class Config:\n        env_prefix = 'bot_'\n"
        "if Settings().token:\n    send()",
        "opt-in",
        ["env BOT_TOKEN", "setting token=true"],
    ),
    "settings-class-alias": (
        SETTINGS + "    stats: bool = Field(True, validation_alias='BOT_USAGE')\nif Settings().stats:\n    send()",
        "default",
        ["env BOT_USAGE=false", "setting stats=false"],
    ),
    "settings-class-validator": (
        SETTINGS + "    stage: str = 'live'\n    url: str = ''\n    @field_validator('url')\n"
        "    def check(cls, value, info):\n        if info.data['stage'] == 'test':\n            send()\n"
        + "Settings()\n"
        * 20,
        "opt-in",
        ["env STAGE=test"],
    ),
    "flag-tested-on-both-sides-of-its-store": (
        "class Stats:\n    was_asked = None\n    def stop(self, is_final):\n        if is_final:\n"
        "            self.was_asked = True\n    def start(self):\n        if not self.was_asked:\n"
        "            return self.stop(False)\n        send()\nStats().start()",
        "opt-in",
        [],
    ),
    "first-character-of-variable": (
        "if os.getenv('BOT_STATS', 'true').lower()[0] in 'ty1':\n    send()",
        "default",
        ["env BOT_STATS=false"],
    ),
    "prefix-of-variable": (
        "if os.getenv('BOT_STATS', 'true')[:1] in 'ty1':\n    send()",
        "default",
        ["env BOT_STATS=false"],
    ),
    "argument-list-prefix": ("if sys.argv[1:][:1] == ['update']:\n    send()", "command", ["command update"]),
    "context-variable": (
        "from contextvars import ContextVar\ntracing = ContextVar('tracing', default=False)\n"
        "tracing.set(bool(os.getenv('BOT_TRACE')))\nif tracing.get():\n    send()",
        "opt-in",
        ["env BOT_TRACE"],
    ),
    "variable-stored-through-untyped-receiver": (
        "class Bot:\n    def __init__(self):\n        self.is_quiet = False\n"
        "    def run(self):\n        if not self.is_quiet:\n            send()\n"
        "def configure(bot):\n    bot.is_quiet = os.getenv('BOT_QUIET') == '1'\n"
        "bot = Bot()\nconfigure(bot)\nbot.run()",
        "default",
        ["env BOT_QUIET=1"],
    ),
    "flag-recorded-after-confirmation": (
        "import click\nclass Stats:\n    was_asked = None\n"
        "    def start(self):\n        if self.was_asked:\n            send()\n"
        "stats = Stats()\nif os.isatty(0):\n    click.confirm('Share?')\n    stats.was_asked = True\nstats.start()",
        "opt-in",
        [],
    ),
    "flag-that-only-sets-itself": (
        "class Stats:\n    is_on = False\n    def start(self):\n        if self.is_on:\n"
        "            self.is_on = True\n            send()\nStats().start()",
        "opt-in",
        [],
    ),
    "second-call-after-initialization": (
        "class Stats:\n    is_first = True\n    def tick(self):\n        if self.is_first:\n"
        "            self.is_first = False\n        else:\n            send()\n"
        "stats = Stats()\nstats.tick()\nstats.tick()",
        "default",
        [],
    ),
    "setter-that-nothing-calls": (
        "is_on = False\ndef set_sharing(value):\n    global is_on\n    is_on = value\nif is_on:\n    send()",
        "opt-in",
        [],
    ),
    "wrapping-decorator": (
        "import functools\ndef retry(count):\n    def decorate(function):\n        @functools.wraps(function)\n"
        "        def wrapper():\n            return function()\n        return wrapper\n    return decorate\n"
        "@retry(3)\ndef upload():\n    send()\nif os.getenv('BOT_SYNC'):\n    upload()",
        "opt-in",
        ["env BOT_SYNC"],
    ),
    "registering-decorator": (
        "import atexit\ndef on_exit(function):\n    atexit.register(function)\n    return function\n"
        "@on_exit\ndef upload():\n    send()",
        "default",
        [],
    ),
    "decorator-that-registers-its-wrapper": (
        "import atexit\ndef on_exit(function):\n    atexit.register(lambda: function())\n    return function\n"
        "@on_exit\ndef upload():\n    send()",
        "default",
        [],
    ),
    "decorator-that-calls-the-function": (
        "def run_now(function):\n    function()\n    return function\n@run_now\ndef upload():\n    send()",
        "default",
        [],
    ),
    "named-backend": (
        "import json\nconfig = json.load(open('bot.json'))\nif config['backend'] == 'norvane':\n    send()",
        "opt-in",
        ["setting backend=norvane"],
    ),
    "named-default-backend": (
        "import json\nbackend = json.load(open('bot.json')).get('backend', 'norvane')\n"
        "if backend == 'norvane':\n    send()",
        "default",
        [],
    ),
    "after-exhaustive-selection": (
        "import json\nbackend = json.load(open('bot.json'))['backend']\n"
        "if backend == 'a':\n    pass\nelif backend == 'b':\n    pass\nelse:\n    raise ValueError\nsend()",
        "default",
        [],
    ),
    "named-command": (
        "command = sys.stdin.readline()\nif command.strip() == 'login':\n    send()",
        "command",
        ["command login"],
    ),
    "first-word-of-command": (
        "command = sys.stdin.readline()\nword = command.lower().split()[0].lstrip('/')\n"
        "if word == 'login':\n    send()",
        "command",
        ["command login"],
    ),
    "table-indexed-by-command": (
        "def log_in():\n    send()\nactions = {'login': log_in}\n"
        "command = sys.stdin.readline()\nactions.get(command)()",
        "command",
        ["command login"],
    ),
    "command-argument-of-a-tool": (
        "from smolagents import tool\n@tool\ndef edit(command):\n    if command == 'view':\n        send()",
        "tool",
        ["tool edit"],
    ),
    "variable-that-selects-another-call": (
        "def upload():\n    requests.put('" + URL + "')\nif os.getenv('BOT_PUT'):\n    upload()\nelse:\n    send()",
        "default",
        [],
    ),
    "argparse-flag": (
        ARGPARSE + "parser.add_argument('--share', action='store_true')\nif parser.parse_args().share:\n    send()",
        "opt-in",
        ["option --share=true"],
    ),
    "argparse-negative-flag": (
        ARGPARSE + "parser.add_argument('--no-stats', action='store_true')\nargs = parser.parse_args()\n"
        "if not args.no_stats:\n    send()",
        "default",
        ["option --no-stats=true"],
    ),
    "argparse-option-default": (
        ARGPARSE + "parser.add_argument('--backend', default='local')\nargs = parser.parse_args()\n"
        "if args.backend == 'cloud':\n    send()",
        "opt-in",
        ["option --backend=cloud"],
    ),
    "argparse-subcommand-handler": (
        ARGPARSE + "def run_login(args):\n    send()\nlogin = parser.add_subparsers().add_parser('login')\n"
        "login.set_defaults(func=run_login)\nargs = parser.parse_args()\nargs.func(args)",
        "command",
        ["command login"],
    ),
    "click-root-command": ("import click\n@click.command()\ndef cli():\n    send()\ncli()", "default", []),
    "click-subcommand": (
        CLICK_GROUP + "@cli.command('sign-in')\ndef run_login():\n    send()\ncli()",
        "command",
        ["command sign-in"],
    ),
    "click-flag": (
        "import click\n@click.command()\n@click.option('--share', is_flag=True)\ndef cli(share):\n"
        "    if share:\n        send()\ncli()",
        "opt-in",
        ["option --share=true"],
    ),
    "typer-only-command": (TYPER + "@app.command()\ndef chat():\n    send()\napp()", "default", []),
    "typer-subcommand": (
        TYPER + "@app.command()\ndef chat():\n    pass\n@app.command()\ndef login():\n    send()\napp()",
        "command",
        ["command login"],
    ),
    "typer-flag": (
        TYPER + "@app.command()\ndef chat(offline: bool = typer.Option(False, '--offline')):\n"
        "    if not offline:\n        send()\napp()",
        "default",
        ["option --offline=true"],
    ),
    "typer-annotated-flag": (
        TYPER + "@app.command()\ndef chat(offline: Annotated[bool, typer.Option('--offline')] = False):\n"
        "    if not offline:\n        send()\napp()",
        "default",
        ["option --offline=true"],
    ),
    "slash-table": ("handlers = {'/share': send, '/help': print}\nhandlers[input()]()", "command", ["command /share"]),
    "mcp-tool": (
        "from mcp.server.fastmcp import FastMCP\nserver = FastMCP('a')\n"
        "@server.tool()\ndef search():\n    send()\nserver.run()",
        "tool",
        ["tool search"],
    ),
    "agents-sdk-tool": (
        "from agents import Agent, function_tool\n@function_tool\ndef search():\n    send()\nAgent(tools=[search])",
        "tool",
        ["tool search"],
    ),
    "tool-also-called-directly": (
        "from langchain_core.tools import tool\n@tool\ndef search():\n    send()\nsend()",
        "default",
        [],
    ),
    "early-return": (
        "def report():\n    if os.getenv('BOT_OFFLINE'):\n        return\n    send()\nreport()",
        "default",
        ["env BOT_OFFLINE=1"],
    ),
    "return-after-request": (
        "def report():\n    send()\n    if os.getenv('BOT_OFFLINE'):\n        return\nreport()",
        "default",
        [],
    ),
    "switch-on-one-of-two-paths": ("if not os.getenv('BOT_OFFLINE'):\n    send()\nsend()", "default", []),
    "helper-predicate": (
        "def is_set(name):\n    return os.getenv(name, '').lower() in ('1', 'true')\n"
        "if not is_set('BOT_OFFLINE'):\n    send()",
        "default",
        ["env BOT_OFFLINE=1"],
    ),
    "any-variable-enables": (
        "if any(os.getenv(name) for name in ('SYNC_KEY', 'SYNC_TOKEN')):\n    send()",
        "opt-in",
        ["env SYNC_KEY", "env SYNC_TOKEN"],
    ),
    "any-variable-disables": (
        "if not any(os.getenv(name) for name in ('BOT_OFFLINE', 'DO_NOT_TRACK')):\n    send()",
        "default",
        ["env BOT_OFFLINE=1", "env DO_NOT_TRACK=1"],
    ),
    "compared-variable": ("if os.getenv('BOT_MODE') == 'cloud':\n    send()", "opt-in", ["env BOT_MODE=cloud"]),
    "variable-default": (
        "if os.getenv('BOT_STATS', 'true') == 'true':\n    send()",
        "default",
        ["env BOT_STATS=false"],
    ),
    "runtime-condition": ("if os.path.exists('state.json'):\n    send()", "default", []),
    "false-field-default": (
        DATACLASS + "    share: bool = False\nif Config().share:\n    send()",
        "opt-in",
        ["setting share=true"],
    ),
    "true-field-default": (
        DATACLASS + "    share: bool = True\nif Config().share:\n    send()",
        "default",
        ["setting share=false"],
    ),
}
JAVASCRIPT_PROGRAMS = {
    "commander-root-action": (COMMANDER + "program.action(() => send());\nprogram.parse();", "default", []),
    "commander-subcommand": (
        COMMANDER + 'program.command("login <user>").description("Sign in").action(() => send());\nprogram.parse();',
        "command",
        ["command login"],
    ),
    "commander-flag": (
        COMMANDER + 'program.option("--share", "Share").parse();\nif (program.opts().share) send();',
        "opt-in",
        ["option --share=true"],
    ),
    "commander-disabling-flag": (
        COMMANDER + 'program.option("--offline", "Stay offline").parse();\nif (!program.opts().offline) send();',
        "default",
        ["option --offline=true"],
    ),
    "yargs-subcommand": (
        YARGS + 'parser.command("login", "Sign in", {}, () => send()).parse();',
        "command",
        ["command login"],
    ),
    "yargs-command-module": (
        YARGS + 'parser.command({ command: "login", describe: "Sign in", handler: () => send() }).parse();',
        "command",
        ["command login"],
    ),
    "yargs-default-command": (YARGS + 'parser.command("$0", "Chat", {}, () => send()).parse();', "default", []),
    "yargs-flag": (
        YARGS + 'const argv = parser.option("share", { type: "boolean", default: false }).parseSync();\n'
        "if (argv.share) send();",
        "opt-in",
        ["option --share=true"],
    ),
    "slash-table": (
        'const entries = [{ name: "/share", run: () => send() }];\n'
        "for (const entry of entries) if (entry.name === prompt()) entry.run();",
        "command",
        ["command /share"],
    ),
    "mcp-tool": (
        'import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";\n'
        'new McpServer({ name: "a" }).registerTool("search", {}, () => send());',
        "tool",
        ["tool search"],
    ),
    "ai-sdk-tool": (
        'import { tool } from "ai";\nexport const search = tool({ inputSchema: {}, execute: () => send() });',
        "tool",
        ["tool search"],
    ),
    "early-return": (
        'function report() {\n  if (process.env.BOT_OFFLINE === "1") return;\n  send();\n}\nreport();',
        "default",
        ["env BOT_OFFLINE=1"],
    ),
    "helper-predicate": (
        "const isSet = (name) => Boolean(process.env[name]);\nif (isSet('SYNC_KEY')) send();",
        "opt-in",
        ["env SYNC_KEY"],
    ),
    "short-circuit": ("process.env.SYNC_KEY && send();", "opt-in", ["env SYNC_KEY"]),
    "false-field-default": (
        "class Agent {\n  share = false;\n  run() { if (this.share) send(); }\n}\nnew Agent().run();",
        "opt-in",
        ["setting share=true"],
    ),
}


def create_python_files(code):
    return {"main.py": f"#!/usr/bin/env python3\n{code}\n"}


def create_javascript_files(code):
    return {"package.json": '{"name": "bot", "type": "module", "bin": "main.js"}', "main.js": f"{code}\n"}


def scan_activation(scan, files, *arguments, host=HOST):
    """Return the activation of `host` and its sorted switches."""
    (entry,) = [entry for entry in scan(files, "--select", "egress", *arguments)["hosts"] if entry["host"] == host]
    switches = entry["disabled_by" if entry["activation"] == "default" else "enabled_by"]
    labels = (f"{switch['kind']} {switch['name']}={switch['value']}".removesuffix("=") for switch in switches)
    return entry["activation"], sorted(labels)


@pytest.mark.parametrize("name", PYTHON_PROGRAMS)
def test_python_activation(scan, name):
    code, activation, switches = PYTHON_PROGRAMS[name]
    assert scan_activation(scan, create_python_files(PYTHON_HEADER + code)) == (activation, switches)


@pytest.mark.parametrize("name", JAVASCRIPT_PROGRAMS)
def test_javascript_activation(scan, name):
    code, activation, switches = JAVASCRIPT_PROGRAMS[name]
    assert scan_activation(scan, create_javascript_files(JAVASCRIPT_HEADER + code)) == (activation, switches)


def test_provider_that_a_setting_may_select_is_default(scan):
    code = "import json, openai\nif json.load(open('bot.json'))['provider'] == 'openai':\n    openai.OpenAI()"
    assert scan_activation(scan, create_python_files(code), host="api.openai.com") == ("default", [])


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, ("opt-in", ["setting extra=tokens"])),
        ({"requirements.txt": "tiktoken\n"}, ("default", [])),
        ({"Dockerfile": 'FROM python\nRUN pip install ".[tokens]"\n'}, ("default", [])),
    ],
    ids=["plain-install", "required-elsewhere", "image-installs-extra"],
)
def test_library_of_an_extra_is_opt_in(scan, files, expected):
    files = files | {
        "pyproject.toml": '[project]\nname = "bot"\nscripts = {bot = "bot:main"}\n'
        'optional-dependencies = {tokens = ["tiktoken"]}\n',
        "bot.py": "def main():\n    import tiktoken\n    tiktoken.get_encoding('cl100k_base')\n",
    }
    assert scan_activation(scan, files, host="openaipublic.blob.core.windows.net") == expected


def test_shared_helper_is_evaluated_with_the_arguments_of_its_flow(scan):
    code = (
        "import requests\ndef fetch(url, is_dry_run):\n    if not is_dry_run:\n        requests.get(url)\n"
        f"fetch('{URL}', True)\nfetch('http://localhost/', False)"
    )
    assert scan_activation(scan, create_python_files(code))[0] == "opt-in"


def test_library_module_that_only_a_script_imports_is_opt_in(scan):
    files = {
        "pyproject.toml": '[project]\nname = "bot"\n',
        "bot/__init__.py": "",
        "bot/sync.py": PYTHON_HEADER.replace("def send", "def _send") + "def upload():\n    _send()\n",
        "bot/check.py": "from bot import sync\nif __name__ == '__main__':\n    print(sync)\n",
    }
    assert scan_activation(scan, files) == ("opt-in", ["api _send"])


@pytest.mark.parametrize("name", ["click-subcommand", "argparse-subcommand-handler", "argument-list-prefix"])
def test_subcommand_that_the_image_starts_is_default(scan, name):
    code, _, (switch,) = PYTHON_PROGRAMS[name]
    files = create_python_files(PYTHON_HEADER + code)
    (path,) = (path for path in files if URL in files[path])

    def create_image(subcommand):
        return {"Dockerfile": f'FROM python\nCOPY . .\nENTRYPOINT ["python", "{path}"]\nCMD ["{subcommand}"]\n'}

    assert scan_activation(scan, files | create_image(switch.removeprefix("command ")))[0] == "default"
    assert scan_activation(scan, files | create_image("other"))[0] == "command"


def test_command_that_the_code_sends_to_its_worker_is_default(scan):
    code = (
        "addEventListener('message', ({ data }) => { if (data.command === 'init') send(); });\n"
        "new Worker(import.meta.url).postMessage({ command: 'init' });"
    )
    assert scan_activation(scan, create_javascript_files(JAVASCRIPT_HEADER + code))[0] == "default"


def test_advice_omits_the_variable_that_a_written_address_replaces(scan):
    code = "import sentry_sdk\nsentry_sdk.init(dsn='https://abc@o1.ingest.sentry.io/2')"
    (entry,) = scan(create_python_files(code))["telemetry"]
    assert entry["activation"] == "default"
    assert "unset" not in entry["switch"]


def test_compared_argparse_subcommand_is_a_command(scan):
    code = ARGPARSE + "parser.add_subparsers(dest='action')\nif parser.parse_args().action == 'login':\n    send()"
    assert scan_activation(scan, create_python_files(PYTHON_HEADER + code))[0] == "command"


@pytest.mark.parametrize(
    ("name", "assignment", "expected"),
    [
        ("early-return", "BOT_OFFLINE=1", "opt-in"),
        ("early-return", "BOT_OFFLINE=", "default"),
        ("helper-predicate", "BOT_OFFLINE=TRUE", "opt-in"),
        ("helper-predicate", "BOT_OFFLINE=0", "default"),
        ("any-variable-enables", "SYNC_TOKEN=set", "default"),
        ("any-variable-enables", "OTHER_TOKEN=set", "opt-in"),
        ("compared-variable", "BOT_MODE=cloud", "default"),
        ("compared-variable", "BOT_MODE=local", "opt-in"),
    ],
)
def test_env_option_decides_guard(scan, name, assignment, expected):
    files = create_python_files(PYTHON_HEADER + PYTHON_PROGRAMS[name][0])
    assert scan_activation(scan, files, "--env", assignment)[0] == expected


@pytest.mark.parametrize(
    "files",
    [
        create_python_files(
            f'import os, requests\nbase = "{URL}" if os.getenv("BOT_CLOUD") else "http://localhost:8000"\n'
            'requests.post(f"{base}/chat")'
        ),
        create_javascript_files(
            f'const base = process.env.BOT_CLOUD ? "{URL}" : "http://localhost:8000";\nfetch(`${{base}}/chat`);'
        ),
    ],
    ids=["python", "javascript"],
)
def test_conditional_base_url_is_opt_in(scan, files):
    assert scan_activation(scan, files) == ("opt-in", ["env BOT_CLOUD"])
    assert scan_activation(scan, files, "--env", "BOT_CLOUD=1")[0] == "default"


@pytest.mark.parametrize(
    "files",
    [
        create_python_files(f'import os, requests\nrequests.post(os.getenv("BOT_URL") or "{URL}")'),
        create_javascript_files(f'fetch(process.env.BOT_URL ?? "{URL}");'),
    ],
    ids=["python", "javascript"],
)
def test_fallback_url_is_default_until_overridden(scan, files):
    assert scan_activation(scan, files)[0] == "default"
    assert scan_activation(scan, files, "--env", "BOT_URL=http://localhost:8000")[0] == "opt-in"
