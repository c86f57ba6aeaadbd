"""Tool input that reaches a shell through a framework's classes, and options that depend on a condition."""

import pytest

TOOLKIT = """import subprocess
from kit import Toolkit
class Workspace(Toolkit):
    def run_command(self, words):
        subprocess.run(words)  !unsandboxed-shell
    def _start(self, program):
        subprocess.run([program])
    def status(self):
        self._start("git")
"""
INVOCATION = """import { spawn } from "node:child_process";
class Invocation {
  constructor(params) { this.params = params; }
  execute(signal) {
    spawn("bash", [...(signal ? ["-l", "-c"] : ["-i", "-c"]), this.params.command]);  !unsandboxed-shell
  }
}
export class ShellTool {
  description = "Runs a command";
  parameterSchema = {};
  createInvocation(params) { return new Invocation(params); }
}
"""
EVAL = """import shlex, subprocess
@tool
def terminal(command, directory):
    subprocess.run(["bash", "-c", f"cd {shlex.quote(directory)}"])
    subprocess.run(["bash", "-c", f"cd /work\\neval {shlex.quote(command)}"])  !unsandboxed-shell
"""


@pytest.mark.parametrize(
    "files",
    [{"kit.py": "class Toolkit:\n    pass", "tools.py": TOOLKIT}, {"shell.js": INVOCATION}, {"terminal.py": EVAL}],
    ids=["first-party-base", "invocation-object", "eval"],
)
def test_shell_tool_is_found(check, files):
    check(files, "unsandboxed-shell")


def test_conditional_network_option_does_not_block_the_network(check):
    code = """import subprocess
def start(image, has_network):
    options = []
    if not has_network:
        options.append("--network=none")
    subprocess.run(["docker", "run", *options, image])  !container-network
def start_isolated(image, is_enabled):
    if is_enabled:
        options = ["--network=none"]
        subprocess.run(["docker", "run", *options, image])
"""
    check({"sandbox.py": code}, "container-network")


def test_name_of_a_command_is_no_evidence(check):
    files = {"names.py": 'RUNNERS = (("docker", "run"),)', "names.toml": 'names = ["docker run", "localtunnel"]'}
    report = check(files, "container-network public-tunnel")
    assert {control["id"]: control["status"] for control in report["controls"]}["commands-sandboxed"] != "pass"


def test_check_applies_to_a_value_that_may_be_a_container(check):
    code = """import os, shlex
def quote(value):
    if value == "~":
        return value
    return shlex.quote(value)
@app.post("/run")
def run(body, is_nested):
    os.system(f"cd {quote({'directory': body} if is_nested else body)}")
"""
    check({"app.py": code}, "request-to-shell")


def test_request_data_passes_through_a_queue(check):
    code = """import os, queue
jobs, names = queue.Queue(), queue.Queue()
def work():
    os.system(jobs.get())  !request-to-shell
    os.system(names.get())
@app.post("/run")
def run(body):
    jobs.put(body)
    names.put("ls")
"""
    check({"app.py": code}, "request-to-shell")


def test_request_data_passes_through_events_and_promises(check):
    code = """import { exec } from "node:child_process";
import { EventEmitter } from "node:events";
const bus = new EventEmitter(), other = new EventEmitter();
bus.on("job", (line) => exec(line));  !request-to-shell
bus.on("tick", (line) => exec(line));
other.on("job", (line) => exec(line));
app.post("/run", (request) => {
  bus.emit("job", request.body.line);
  Promise.resolve(request.body.line).then(exec);  !request-to-shell
});
"""
    check({"app.ts": code}, "request-to-shell")
