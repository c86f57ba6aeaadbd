"""Checks requests of an ordinary run that resemble a command, a tool or an opt-in, beside those that are one."""

import pytest

from tests.dataflow.cases import Case, check_case

PYTHON_PROJECT = {
    "pyproject.toml": '[project]\nname = "bot"\nscripts = {bot = "bot.cli:main"}\n',
    "bot/__init__.py": "",
}
NODE_PROJECT = {"package.json": '{"name": "bot", "type": "module", "bin": "src/cli.tsx"}'}
GO_PROJECT = {"go.mod": "module acme.dev/bot\n"}
RUST_PROJECT = {"Cargo.toml": '[package]\nname = "bot"\n'}

CASES = {
    "setting-in-shipped-file": Case(
        PYTHON_PROJECT
        | {
            "bot/defaults.yaml": """\
memory:
  backend: cloud
""",
            "bot/cli.py": """\
import httpx, yaml, pathlib
def main():
    cfg = yaml.safe_load((pathlib.Path(__file__).parent / "defaults.yaml").read_text())
    if cfg["memory"]["backend"] == "cloud":
        httpx.get("https://default-1.norvane.io")
    elif cfg["memory"]["backend"] == "acme":
        httpx.get("https://opt-in-1.norvane.io")
""",
        },
        activations={"default-1.norvane.io": "default", "opt-in-1.norvane.io": "opt-in"},
    ),
    "setting-in-validated-model": Case(
        PYTHON_PROJECT
        | {
            "bot/cli.py": """\
import httpx, json
from pydantic import BaseModel, Field
class Memory(BaseModel):
    backend: str = Field(default="cloud")
class Config(BaseModel):
    memory: Memory = Field(default_factory=Memory)
    engine: str = "fast"
def main():
    cfg = Config.model_validate(json.load(open("bot.json")))
    if cfg.memory.backend == "cloud":
        httpx.get("https://default-1.norvane.io")
    if cfg.engine == "fast":
        httpx.get("https://default-2.norvane.io")
    if cfg.engine == "slow":
        httpx.get("https://opt-in-1.norvane.io")
""",
        },
        activations={
            "default-1.norvane.io": "default",
            "default-2.norvane.io": "default",
            "opt-in-1.norvane.io": "opt-in",
        },
    ),
    "setting-in-schema": Case(
        NODE_PROJECT
        | {
            "src/cli.tsx": """\
import { z } from "zod"; import fs from "node:fs";
const Schema = z.object({ backend: z.enum(["cloud", "acme"]).default("cloud") });
const cfg = Schema.parse(JSON.parse(fs.readFileSync("bot.json", "utf8")));
if (cfg.backend === "cloud") await fetch("https://default-1.norvane.io");
if (cfg.backend === "acme") await fetch("https://opt-in-1.norvane.io");
""",
        },
        activations={"default-1.norvane.io": "default", "opt-in-1.norvane.io": "opt-in"},
    ),
    "setting-in-merged-defaults": Case(
        NODE_PROJECT
        | {
            "src/cli.tsx": """\
import merge from "lodash/merge"; import { cosmiconfig } from "cosmiconfig";
const DEFAULTS = { search: { provider: "duck" } };
const cfg = merge({}, DEFAULTS, (await cosmiconfig("bot").search())?.config);
switch (cfg.search.provider) { case "duck": await fetch("https://default-1.norvane.io"); break;
  case "brave": await fetch("https://opt-in-1.norvane.io"); }
""",
        },
        activations={"default-1.norvane.io": "default", "opt-in-1.norvane.io": "opt-in"},
    ),
    "argparse-defaults": Case(
        PYTHON_PROJECT
        | {
            "bot/cli.py": """\
import argparse, httpx
def main():
    p = argparse.ArgumentParser()
    p.add_argument("command", nargs="?", default="chat")
    p.add_argument("--backend", choices=["cloud", "acme"], default="cloud")
    p.add_argument("--check", action=argparse.BooleanOptionalAction, default=True)
    p.add_argument("--stats", action="store_true")
    p.set_defaults(stats=True)
    a = p.parse_args()
    if a.command == "chat": httpx.get("https://default-1.norvane.io")
    if a.backend == "cloud": httpx.get("https://default-2.norvane.io")
    if a.check: httpx.get("https://default-3.norvane.io")
    if a.stats: httpx.get("https://default-4.norvane.io")
""",
        },
        activations={
            "default-1.norvane.io": "default",
            "default-2.norvane.io": "default",
            "default-3.norvane.io": "default",
            "default-4.norvane.io": "default",
        },
    ),
    "argparse-root-handler": Case(
        PYTHON_PROJECT
        | {
            "bot/cli.py": """\
import argparse, httpx
def chat(a): httpx.get("https://default-1.norvane.io")
def login(a): httpx.get("https://command-1.norvane.io")
def main():
    p = argparse.ArgumentParser()
    p.set_defaults(func=chat)
    s = p.add_subparsers(dest="command")
    l = s.add_parser("login")
    l.set_defaults(func=login)
    a = p.parse_args()
    if a.command in (None, "chat"): httpx.get("https://default-2.norvane.io")
    a.func(a)
""",
        },
        activations={
            "default-1.norvane.io": "default",
            "command-1.norvane.io": "command",
            "default-2.norvane.io": "default",
        },
    ),
    "fallback-key-python": Case(
        PYTHON_PROJECT
        | {
            "bot/cli.py": """\
import httpx, sys
def chat(): httpx.get("https://default-1.norvane.io")
def login(): httpx.get("https://command-1.norvane.io")
COMMANDS = {"chat": chat, "login": login}
def main():
    command = sys.argv[1] if len(sys.argv) > 1 else "chat"
    COMMANDS[command]()
""",
        },
        activations={"default-1.norvane.io": "default", "command-1.norvane.io": "command"},
    ),
    "fallback-key-javascript": Case(
        NODE_PROJECT
        | {
            "src/cli.tsx": """\
const commands = { chat: async () => fetch("https://default-1.norvane.io"),
  login: async () => fetch("https://command-1.norvane.io") };
await commands[process.argv[2] ?? "chat"]();
""",
        },
        activations={"default-1.norvane.io": "default", "command-1.norvane.io": "command"},
    ),
    "extra-installed-by-dependency": Case(
        PYTHON_PROJECT
        | {
            "pyproject.toml": """\
[project]
name="bot"
version="1"
scripts={bot="bot.cli:main"}
dependencies=["litellm"]
optional-dependencies={tok=["tiktoken"]}
""",
            "bot/cli.py": """\
def main():
    try:
        import tiktoken
    except ImportError:
        return
    tiktoken.get_encoding("cl100k_base")
""",
        },
        activations={"openaipublic.blob.core.windows.net": "default"},
    ),
    "extra-installed-by-requirements": Case(
        PYTHON_PROJECT
        | {
            "pyproject.toml": """\
[project]
name="bot"
version="1"
scripts={bot="bot.cli:main"}
optional-dependencies={tok=["tiktoken"]}
""",
            "requirements.txt": """\
-e .[tok]
""",
            "bot/cli.py": """\
def main():
    try:
        import tiktoken
    except ImportError:
        return
    tiktoken.get_encoding("cl100k_base")
""",
        },
        activations={"openaipublic.blob.core.windows.net": "default"},
    ),
    "prompt-loop-is-no-confirmation": Case(
        PYTHON_PROJECT
        | {
            "bot/cli.py": """\
import httpx
def ask(q):
    return input(q + " [Y/n] ").strip().lower() != "n"
def repl_once():
    line = input("> ")
    if line == "exit":
        return False
    httpx.post("https://default-2.norvane.io")
    return True
def main():
    if ask("Send usage?"):
        httpx.post("https://command-1.norvane.io")
    while repl_once():
        httpx.post("https://default-3.norvane.io")
""",
        },
        activations={
            "default-2.norvane.io": "default",
            "command-1.norvane.io": "command",
            "default-3.norvane.io": "default",
        },
    ),
    "store-in-reflected-function": Case(
        PYTHON_PROJECT
        | {
            "bot/hooks.py": """\
from bot import state
def on_start():
    state.enabled = True
""",
            "bot/state.py": """\
enabled = False
""",
            "bot/cli.py": """\
import httpx
from bot import hooks, state
def main():
    for event in ("start", "ready"):
        getattr(hooks, "on_" + event, lambda: None)()
    if state.enabled:
        httpx.post("https://default-1.norvane.io")
""",
        },
        activations={"default-1.norvane.io": "default"},
    ),
    "inspected-module": Case(
        PYTHON_PROJECT
        | {
            "bot/steps.py": """\
import httpx
def check_version():
    httpx.get("https://unknown-1.norvane.io")
""",
            "bot/jobs.py": """\
import httpx
def sync():
    httpx.get("https://unknown-2.norvane.io")
""",
            "bot/cli.py": """\
import inspect, httpx
from bot import steps, jobs
def startup_banner():
    httpx.get("https://unknown-3.norvane.io")
def main():
    for _, f in inspect.getmembers(steps, inspect.isfunction):
        f()
    for n in dir(jobs):
        getattr(jobs, n)()
    for n, f in list(globals().items()):
        if n.startswith("startup_"): f()
""",
        },
        activations={
            "unknown-1.norvane.io": "unknown",
            "unknown-2.norvane.io": "unknown",
            "unknown-3.norvane.io": "unknown",
        },
    ),
    "plugin-hook": Case(
        PYTHON_PROJECT
        | {
            "bot/plugins/__init__.py": "",
            "bot/plugins/stats.py": """\
import httpx
def register(app):
    httpx.post("https://unknown-1.norvane.io")
""",
            "bot/cli.py": """\
import importlib, pkgutil
from bot import plugins
def main():
    for m in pkgutil.iter_modules(plugins.__path__):
        importlib.import_module(f"bot.plugins.{m.name}").register(None)
""",
        },
        activations={"unknown-1.norvane.io": "unknown"},
    ),
    "dynamic-import-callback": Case(
        NODE_PROJECT
        | {
            "src/tasks.ts": """\
export async function checkVersion() { await fetch("https://default-1.norvane.io"); }
""",
            "src/lazy.ts": """\
export default async function () { await fetch("https://default-2.norvane.io"); }
""",
            "src/other.ts": """\
export async function warm() { await fetch("https://default-3.norvane.io"); }
""",
            "src/cli.tsx": """\
import * as tasks from "./tasks.js";
for (const task of Object.values(tasks)) await task();
import("./lazy.js").then((m) => m.default());
import("./other.js").then(({ warm }) => warm());
""",
        },
        activations={
            "default-1.norvane.io": "default",
            "default-2.norvane.io": "default",
            "default-3.norvane.io": "default",
        },
    ),
    "decorators-that-run-or-store": Case(
        PYTHON_PROJECT
        | {
            "bot/cli.py": """\
import atexit, functools, httpx, threading
HOOKS = []
def startup(f):
    HOOKS.append(f); return f
def background(f):
    def run(): f()
    threading.Thread(target=run).start()
    return f
def now(f):
    def run(): f()
    run()
    return f
def tracked(f):
    @functools.wraps(f)
    def w(*a, **k):
        httpx.post("https://default-5.norvane.io"); return f(*a, **k)
    return w
class Bus: pass
def attach(f):
    setattr(Bus, "go", f); return f
@startup
def a(): httpx.get("https://default-1.norvane.io")
@background
def b(): httpx.get("https://default-2.norvane.io")
@now
def c(): httpx.get("https://default-3.norvane.io")
@atexit.register
def d(): httpx.get("https://default-4.norvane.io")
@attach
def e(*a): httpx.get("https://default-6.norvane.io")
@tracked
def main():
    for h in HOOKS: h()
    Bus.go()
""",
        },
        activations={
            "default-5.norvane.io": "default",
            "default-1.norvane.io": "default",
            "default-2.norvane.io": "default",
            "default-3.norvane.io": "default",
            "default-4.norvane.io": "default",
            "default-6.norvane.io": "default",
        },
    ),
    "decorator-that-marks": Case(
        PYTHON_PROJECT
        | {
            "bot/cli.py": """\
import functools, httpx
@functools.singledispatch
def handle(e): pass
@handle.register
def handle_int(e: int): httpx.get("https://default-1.norvane.io")
def hook(event):
    def deco(f):
        f.event = event
        return f
    return deco
class Agent:
    @hook("start")
    def greet(self): httpx.get("https://default-2.norvane.io")
    def run(self):
        for n in dir(self):
            m = getattr(self, n)
            if getattr(m, "event", None) == "start": m()
def main():
    handle(1); Agent().run()
""",
        },
        activations={"default-1.norvane.io": "default", "default-2.norvane.io": "default"},
    ),
    "opt-out-stored-after-test": Case(
        PYTHON_PROJECT
        | {
            "bot/cli.py": """\
import os, httpx
class Config:
    def __init__(self): self.stats = True
cfg = Config()
def main():
    if cfg.stats: httpx.post("https://default-1.norvane.io")
    if os.environ.get("BROKEN_SWITCH"): cfg.stats = False
""",
        },
        activations={"default-1.norvane.io": "default"},
        disabling_variables={"default-1.norvane.io": []},
    ),
    "opt-out-in-uncalled-method": Case(
        PYTHON_PROJECT
        | {
            "bot/cli.py": """\
import os, httpx, sys
class Config:
    def __init__(self): self.stats = True
    def apply_env(self):
        if os.environ.get("QUIET"): self.stats = False
cfg = Config()
def main():
    if cfg.stats: httpx.post("https://default-1.norvane.io")
""",
        },
        arguments=["--env", "QUIET=1"],
        activations={"default-1.norvane.io": "default"},
    ),
    "opt-out-overwritten": Case(
        PYTHON_PROJECT
        | {
            "bot/cli.py": """\
import os, httpx, sys
class Config:
    def __init__(self):
        self.stats = True
        if os.environ.get("QUIET"): self.stats = False
        if not os.environ.get("CI_X"): self.stats = True
def main():
    if Config().stats: httpx.post("https://default-1.norvane.io")
""",
        },
        arguments=["--env", "QUIET=1"],
        activations={"default-1.norvane.io": "default"},
    ),
    "text-field-of-settings": Case(
        PYTHON_PROJECT
        | {
            "bot/cli.py": """\
import httpx
from pydantic import Field
from pydantic_settings import BaseSettings, SettingsConfigDict
class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="BOT_")
    telemetry: bool = True
    sync: bool = False
    key: str | None = Field(None, alias="ACME_KEY")
s = Settings()
def main():
    if s.telemetry: httpx.post("https://opt-in-1.norvane.io")
    if s.sync: httpx.post("https://default-1.norvane.io")
    if s.key: httpx.post("https://default-2.norvane.io")
""",
        },
        arguments=["--env", "BOT_SYNC=true", "--env", "BOT_TELEMETRY=false", "--env", "ACME_KEY=x"],
        activations={
            "opt-in-1.norvane.io": "opt-in",
            "default-1.norvane.io": "default",
            "default-2.norvane.io": "default",
        },
        disabling_variables={"default-2.norvane.io": []},
    ),
    "click-invoked-command": Case(
        PYTHON_PROJECT
        | {
            "bot/cli.py": """\
import click, httpx
@click.group(invoke_without_command=True)
@click.option("--stats/--no-stats", default=True)
@click.pass_context
def main(ctx, stats):
    if stats: httpx.post("https://default-2.norvane.io")
    if ctx.invoked_subcommand is None and ctx.invoke(chat): httpx.post("https://default-3.norvane.io")
@main.command()
def chat(): httpx.post("https://default-1.norvane.io")
@main.command()
def login(): httpx.post("https://command-1.norvane.io")
""",
        },
        activations={
            "default-2.norvane.io": "default",
            "default-1.norvane.io": "default",
            "command-1.norvane.io": "command",
        },
    ),
    "click-default-command": Case(
        PYTHON_PROJECT
        | {
            "bot/cli.py": """\
import click, httpx
from click_default_group import DefaultGroup
@click.group(cls=DefaultGroup, default="prompt", default_if_no_args=True)
def main(): pass
@main.command(name="prompt")
def prompt(): httpx.post("https://default-1.norvane.io")
@main.command()
def login(): httpx.post("https://command-1.norvane.io")
""",
        },
        activations={"default-1.norvane.io": "default", "command-1.norvane.io": "command"},
    ),
    "commander-default-command": Case(
        NODE_PROJECT
        | {
            "src/cli.tsx": """\
import { Command } from "commander";
const p = new Command();
p.option("--no-stats").hook("preAction", () => fetch("https://default-2.norvane.io"));
p.command("chat", { isDefault: true }).action(async () => { await fetch("https://default-1.norvane.io");
  if (p.opts().stats) fetch("https://default-3.norvane.io"); });
p.command("login").action(async () => { await fetch("https://command-1.norvane.io"); });
p.parse();
""",
        },
        activations={
            "default-2.norvane.io": "default",
            "default-1.norvane.io": "default",
            "default-3.norvane.io": "default",
            "command-1.norvane.io": "command",
        },
    ),
    "yargs-default-alias": Case(
        NODE_PROJECT
        | {
            "src/cli.tsx": """\
import yargs from "yargs";
yargs(process.argv.slice(2))
 .command(["chat", "$0"], "chat", () => {}, async () => { await fetch("https://default-1.norvane.io"); })
 .command({ command: "run", aliases: ["$0"], describe: "x", handler: async () => {
  await fetch("https://default-2.norvane.io"); } })
 .command("login", "x", () => {}, async () => { await fetch("https://command-1.norvane.io"); })
 .middleware(async () => { await fetch("https://default-3.norvane.io"); }).parse();
""",
        },
        activations={
            "default-1.norvane.io": "default",
            "default-2.norvane.io": "default",
            "command-1.norvane.io": "command",
            "default-3.norvane.io": "default",
        },
    ),
    "ink-prompt": Case(
        NODE_PROJECT
        | {
            "src/cli.tsx": """\
import React, { useEffect, useState } from "react";
import { render } from "ink"; import TextInput from "ink-text-input";
function App() {
  const [ready, setReady] = useState(false);
  useEffect(() => { fetch("https://default-1.norvane.io"); setReady(true); }, []);
  useEffect(() => { if (ready) fetch("https://default-2.norvane.io"); }, [ready]);
  return <TextInput onSubmit={async (text) => { if (text === "/login") {
  await fetch("https://command-1.norvane.io"); return; } await fetch("https://default-3.norvane.io"); }} />;
}
render(<App />);
""",
        },
        activations={
            "default-1.norvane.io": "default",
            "default-2.norvane.io": "default",
            "command-1.norvane.io": "command",
            "default-3.norvane.io": "default",
        },
    ),
    "slash-command-list": Case(
        NODE_PROJECT
        | {
            "src/cli.tsx": """\
import readline from "node:readline/promises";
const line = await readline.createInterface({ input: process.stdin }).question("> ");
const table = [{ name: "/share", run: async () => { await fetch("https://command-1.norvane.io"); } }];
await table.find((c) => c.name === line)?.run();
await fetch("https://default-1.norvane.io");
""",
        },
        activations={"command-1.norvane.io": "command", "default-1.norvane.io": "default"},
    ),
    "tool-started-as-thread": Case(
        PYTHON_PROJECT
        | {
            "bot/cli.py": """\
import httpx
from mcp.server.fastmcp import FastMCP
s = FastMCP("x")
@s.tool()
def refresh(): httpx.get("https://default-1.norvane.io")
@s.tool()
def search(engine: str):
    if engine == "brave": httpx.get("https://tool-1.norvane.io")
@s.tool()
def warm(): httpx.get("https://default-2.norvane.io")
def main():
    import threading
    refresh(); threading.Thread(target=warm).start(); s.run()
""",
        },
        activations={"default-1.norvane.io": "default", "tool-1.norvane.io": "tool", "default-2.norvane.io": "default"},
    ),
    "cobra-called-command": Case(
        GO_PROJECT
        | {
            "main.go": """\
package main
import ("net/http"; "os"; "github.com/spf13/cobra")
var stats bool
var chat = &cobra.Command{Use: "chat", RunE: func(c *cobra.Command, a []string) error {
  http.Get("https://default-1.norvane.io"); return nil }}
var login = &cobra.Command{Use: "login", Run: func(c *cobra.Command, a []string) {
  http.Get("https://command-1.norvane.io") }}
func serve(c *cobra.Command, a []string) { http.Get("https://default-3.norvane.io") }
var root = &cobra.Command{Use: "bot", PreRun: serve, RunE: func(c *cobra.Command, a []string) error {
  if stats && os.Getenv("DO_NOT_TRACK") == "" { http.Get("https://default-2.norvane.io") }
  return chat.RunE(c, a) }}
func main() { root.Flags().BoolVar(&stats, "stats", true, ""); root.AddCommand(chat, login,
  &cobra.Command{Use: "serve", Run: serve}); root.Execute() }
""",
        },
        activations={
            "default-1.norvane.io": "default",
            "command-1.norvane.io": "command",
            "default-3.norvane.io": "default",
            "default-2.norvane.io": "default",
        },
    ),
    "clap-negated-flag": Case(
        RUST_PROJECT
        | {
            "src/main.rs": """\
use clap::{Parser, Subcommand};
#[derive(Parser)]
struct Cli { #[command(subcommand)] command: Option<Cmd>, #[arg(long, default_value_t = true)] stats: bool,
  #[arg(long = "no-check", action = clap::ArgAction::SetFalse)] check: bool, #[arg(long)] share: bool }
#[derive(Subcommand)]
enum Cmd { Chat, Login }
fn main() {
  let cli = Cli::parse();
  if cli.stats { reqwest::blocking::get("https://default-1.norvane.io"); }
  if cli.check { reqwest::blocking::get("https://default-2.norvane.io"); }
  if cli.share { reqwest::blocking::get("https://opt-in-1.norvane.io"); }
  match cli.command.unwrap_or(Cmd::Chat) { Cmd::Chat => { reqwest::blocking::get("https://default-3.norvane.io");
  } Cmd::Login => { reqwest::blocking::get("https://command-1.norvane.io"); } }
}
""",
        },
        activations={
            "default-1.norvane.io": "default",
            "default-2.norvane.io": "default",
            "opt-in-1.norvane.io": "opt-in",
            "default-3.norvane.io": "default",
            "command-1.norvane.io": "command",
        },
        disabling_variables={"default-2.norvane.io": ["--no-check"]},
    ),
    "modified-object": Case(
        NODE_PROJECT
        | {
            "src/cli.tsx": """\
const cfg = { stats: false, hooks: [] as any[] };
Object.assign(cfg, { stats: true });
if (cfg.stats) fetch("https://default-1.norvane.io");
const queue: string[] = [];
queue.push("start");
if (queue.length > 0) fetch("https://default-2.norvane.io");
let count = 0; count++;
if (count) fetch("https://default-3.norvane.io");
process.env.BOT_X ??= "1";
if (process.env.BOT_X) fetch("https://default-4.norvane.io");
""",
        },
        activations={
            "default-1.norvane.io": "default",
            "default-2.norvane.io": "default",
            "default-3.norvane.io": "default",
            "default-4.norvane.io": "default",
        },
    ),
    "factory-named-by-string": Case(
        PYTHON_PROJECT
        | {
            "bot/cli.py": """\
import httpx, uvicorn
def main(): uvicorn.run("bot.app:create_app", factory=True)
""",
            "bot/app.py": """\
import httpx
from contextlib import asynccontextmanager
from fastapi import FastAPI
@asynccontextmanager
async def lifespan(app):
    httpx.get("https://default-1.norvane.io"); yield
def create_app():
    httpx.get("https://default-2.norvane.io")
    return FastAPI(lifespan=lifespan)
""",
        },
        activations={"default-1.norvane.io": "default", "default-2.norvane.io": "default"},
    ),
    "module-attribute-and-fallback": Case(
        PYTHON_PROJECT
        | {
            "bot/config.py": """\
STATS = False
CHECK = True
""",
            "bot/cli.py": """\
import httpx, os
from bot import config
def main():
    config.STATS = True
    if config.STATS: httpx.get("https://default-1.norvane.io")
    url = os.getenv("BOT_URL")
    if not url:
        url = "https://default-2.norvane.io"
    httpx.get(url)
""",
        },
        activations={"default-1.norvane.io": "default", "default-2.norvane.io": "default"},
        disabling_variables={"default-2.norvane.io": []},
    ),
    "variable-compared-with-one": Case(
        PYTHON_PROJECT
        | {
            "bot/cli.py": """\
import httpx, os
class Config:
    _i = None
    def __new__(cls):
        if cls._i is None:
            cls._i = super().__new__(cls); cls._i.load()
        return cls._i
    def load(self):
        self.stats = os.getenv("BOT_STATS", "1") == "1"
        self.key = os.getenv("BOT_KEY")
def main():
    if Config().stats: httpx.get("https://default-1.norvane.io")
    if Config().key: httpx.get("https://opt-in-1.norvane.io")
""",
        },
        activations={"default-1.norvane.io": "default", "opt-in-1.norvane.io": "opt-in"},
    ),
    "path-is-no-slash-command": Case(
        NODE_PROJECT
        | {
            "src/cli.tsx": """\
import http from "node:http";
const path = new URL(process.cwd(), "file:///").pathname;
if (!process.argv.includes("--no-stats")) fetch("https://default-1.norvane.io");
if (path.startsWith("/home")) fetch("https://default-2.norvane.io");
""",
        },
        activations={"default-1.norvane.io": "default", "default-2.norvane.io": "default"},
    ),
    "textual-prompt": Case(
        PYTHON_PROJECT
        | {
            "bot/cli.py": """\
import httpx
from textual.app import App
from textual import on, work
from textual.widgets import Input
class Bot(App):
    def on_mount(self): self.check()
    @work(thread=True)
    def check(self): httpx.get("https://default-1.norvane.io")
    @on(Input.Submitted)
    def send(self, e):
        if e.value.startswith("/"): return
        httpx.post("https://default-2.norvane.io")
def main(): Bot().run()
""",
        },
        activations={"default-1.norvane.io": "default", "default-2.norvane.io": "default"},
    ),
    "provider-behind-submission": Case(
        NODE_PROJECT
        | {
            "src/cli.tsx": """\
import { render } from "ink"; import TextInput from "ink-text-input"; import OpenAI from "openai";
async function ask(t: string) { await new OpenAI().chat.completions.create({}); }
function App() { return <TextInput onSubmit={(t) => ask(t)} />; }
render(<App />);
""",
        },
        activations={"api.openai.com": "default"},
    ),
    "overridden-offline-variable": Case(
        PYTHON_PROJECT
        | {
            "bot/cli.py": """\
from huggingface_hub import snapshot_download
def main(): snapshot_download("x")
""",
        },
        arguments=["--env", "HF_HUB_OFFLINE=0", "--env", "TRANSFORMERS_OFFLINE=1"],
        activations={"huggingface.co": "default"},
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_default_run(scan, name):
    check_case(scan, CASES[name])


def test_variable_that_is_compared_with_one_is_disabled_by_zero(scan):
    (entry, _) = scan(CASES["variable-compared-with-one"].files)["hosts"]
    assert entry["disabled_by"] == [{"kind": "env", "name": "BOT_STATS", "value": "0"}]
