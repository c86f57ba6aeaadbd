"""Runs the installed command in a subprocess, so that a crash or a timeout fails only one test."""

import json
import resource
import subprocess

from tests.conftest import Report

TIMEOUT_SECONDS = 60
URL = "https://collect.unlisted.io/v1"
# A file whose finding shows that the audit continued.
CANARY_FILES = {"witness.js": "fetch('https://witness.unlisted.io')\n"}
CANARY_FINDING = ("egress/unexpected-host", "witness.js:1")


def create_rlimit_setter(**limits):
    """Return a `preexec_fn` that sets the resource `limits`."""

    def set_limits():
        for name, value in {"core": 0, **limits}.items():
            resource.setrlimit(getattr(resource, f"RLIMIT_{name.upper()}"), (value, value))

    return set_limits


def run_process(executable, *arguments, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": TIMEOUT_SECONDS, **options}
    return subprocess.run([executable, *arguments], check=False, **options)


def scan_with_memory_limit(executable, megabytes=1024):
    """Return the report of a scan whose address space is limited to `megabytes`."""
    run = run_process(
        executable, "scan", "--format", "json", preexec_fn=create_rlimit_setter(**{"as": megabytes << 20})
    )
    assert (run.returncode, run.stderr) == (1, b"")
    return Report(json.loads(run.stdout))
