"""harness-tuner's HTP-1 traces."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable

import msgspec

from auditor.analyzers.trails.violations import Line, Record, ViolationCounter

_encode = msgspec.json.Encoder(order="sorted").encode


def compute_digest(value: object) -> str:
    """Return the HTP-1 digest of `value`, which is defined in terms of Python's JSON encoder."""
    return _format_sha256(json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode())


def get_hashed_fields(record: Record) -> Record:
    """Return the fields of `record` that `step_hash` covers."""
    return {"kind": record.get("kind"), "tool": record.get("tool"), "args_digest": record.get("args_digest")}


def _has_digest(value: object, expected: object) -> bool:
    """Try msgspec first: it is several times faster, and differs only in the format of some floats."""
    return expected == _format_sha256(_encode(value)) or expected == compute_digest(value)


def _format_sha256(data: bytes) -> str:
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


def check_steps(
    records: Iterable[tuple[Record, Line]], violations: ViolationCounter, calls: Counter[str], max_tools: int
) -> None:
    """Verify each `step_hash`, report stored arguments, and count the calls of each tool in `calls`."""
    for record, line in records:
        args, tool = record.get("args"), record.get("tool")
        if args:
            violations.add("trail/stored-args", "", "The trace stores the arguments of its calls.", line, ("args",))
        # harness-tuner keeps a supplied `args_digest` unverified, so that an adapter can redact `args`.
        if args is not None and record.get("args_digest") is None:
            record["args_digest"] = compute_digest(args)
        step_hash = record.get("step_hash")
        if step_hash is not None and "kind" in record and not _has_digest(get_hashed_fields(record), step_hash):
            message = "`step_hash` is not the digest of `kind`, `tool` and `args_digest`."
            violations.add("trail/digest-mismatch", "step_hash", message, line, ("step_hash",))
        if type(tool) is str and record.get("kind") == "tool_call" and (tool in calls or len(calls) < max_tools):
            calls[tool] += 1
