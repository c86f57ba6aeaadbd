"""Builds trails for tests."""

import json
from datetime import datetime, timedelta
from pathlib import Path

REAL_STATE = Path(__file__).with_name("state")

# For tests that scan many times: compiling the prefilter would take most of each scan.
FAST_SCAN_ARGUMENTS = ("--select", "trail", "--no-prefilter")

START = {"kind": "run_start", "goal": "Tidy the notes", "model": "m", "tier": "mid"}
END = {"kind": "run_end", "model": "m", "chars": 4}


def create_call(tool, target, **extra_fields):
    return {"kind": "tool_call", "tool": tool, "target": target, "ok": True, **extra_fields}


def create_approval(tool, target, pattern=None):
    mode = {"mode": "always", "pattern": pattern} if pattern else {"mode": "once"}
    return {"kind": "permission_allow", "tool": tool, "target": target, **mode}


def create_denial(tool, target):
    return {"kind": "permission_deny", "tool": tool, "target": target, "reason": "denied by user"}


def format_timestamp(milliseconds):
    return (datetime(2027, 3, 1) + timedelta(milliseconds=milliseconds)).isoformat(timespec="milliseconds") + "Z"


def format_lines(*records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def format_log(*records):
    """Return `records` as JSON Lines. Those without `ts` get the same timestamp."""
    return format_lines(*({"ts": format_timestamp(0), **record} for record in records))


def format_run(*records):
    return format_log(START, *records, END)


def format_policy(*patterns, **extra_fields):
    """A pattern that starts with `!` denies."""
    rules = [{"pattern": pattern.removeprefix("!"), "allow": pattern[0] != "!"} for pattern in patterns]
    return json.dumps({"rules": rules, **extra_fields})


def list_violations(report):
    """Return `(rule name, line)` for each finding of the trail family."""
    findings = [finding for finding in report["findings"] if finding["rule"].startswith("trail/")]
    return sorted((finding["rule"].removeprefix("trail/"), finding["line"]) for finding in findings)


def get_only_finding(report):
    (finding,) = [finding for finding in report["findings"] if finding["rule"].startswith("trail/")]
    return finding
