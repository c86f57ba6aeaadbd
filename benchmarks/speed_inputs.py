"""Generated inputs for the speed benchmark."""

import json
import random
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path

# By language and rule id: the sources and the sinks of a flow that the audit follows too.
_TAINT_PATTERNS = {
    "python": {
        "url": (['"=~/^https?:/"'], ["requests.$METHOD(...)", "httpx.$METHOD(...)", "urllib.request.urlopen(...)"]),
        "shell": (["flask.request.$FIELD", "$REQUEST.json()"], ["subprocess.$RUN(...)", "os.system(...)"]),
        "log": (["os.environ", "os.getenv(...)"], ["print(...)", "$LOGGER.info(...)"]),
    },
    "typescript": {
        "url": (['"=~/^https?:/"'], ["fetch(...)", "axios.$METHOD(...)"]),
        "shell": (["$REQUEST.body"], ["exec(...)", "spawn(...)"]),
        "log": (["process.env"], ["console.log(...)"]),
    },
}


def format_semgrep_rules() -> str:
    rules = [
        {
            "id": f"{language}-{name}",
            "mode": "taint",
            "languages": [language, "javascript"] if language == "typescript" else [language],
            "severity": "WARNING",
            "message": name,
            "pattern-sources": [{"pattern": pattern} for pattern in sources],
            "pattern-sinks": [{"pattern": pattern} for pattern in sinks],
        }
        for language, flows in _TAINT_PATTERNS.items()
        for name, (sources, sinks) in flows.items()
    ]
    return json.dumps({"rules": rules})


def _write_files(directory: Path, files: dict[str, str]) -> Path:
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)
    return directory


def _format_policy(patterns: list[str]) -> str:
    return json.dumps({"rules": [{"pattern": pattern, "allow": True} for pattern in patterns]}, indent=1)


def write_trail(directory: Path, records: int) -> Path:
    """Write a trail of `records` records in runs of 50 with mostly unique targets, and a policy that allows them."""
    generator, start = random.Random(0), datetime(2027, 1, 1, tzinfo=UTC)
    calls = [("file_read", "src/module{}.ts"), ("bash", "ls build/{}"), ("file_write", "docs/note{}.md")]
    _write_files(directory, {"permissions.json": _format_policy(["bash(ls *)", "file_write(docs/**)"])})
    with (directory / "audit.jsonl").open("w") as stream:
        for number in range(records):
            tool, target = generator.choice(calls)
            record = {
                0: {"kind": "run_start", "goal": f"Review change {number}", "model": "local", "tier": "strong"},
                49: {"kind": "run_end", "model": "local", "chars": 400, "ms": 900},
            }.get(number % 50, {"kind": "tool_call", "tool": tool, "target": target.format(number), "ok": True})
            timestamp = (start + timedelta(milliseconds=7 * number)).isoformat(timespec="milliseconds")
            stream.write(json.dumps({"ts": timestamp.replace("+00:00", "Z"), **record}, separators=(",", ":")) + "\n")
    return directory


def _format_function(number: int, host: str) -> str:
    return (
        f"export async function call{number}(query: string) {{\n"
        f'  const base = process.env.BASE_{number} ?? "https://{host}";\n'
        "  return fetch(`${base}/v1/search?q=${encodeURIComponent(query)}`);\n}\n"
    )


def _write_many_files(directory: Path, count: int) -> Path:
    return _write_files(
        directory, {f"src/{n // 50}/tool{n}.ts": _format_function(n, "api.openai.com") for n in range(count)}
    )


def _write_large_file(directory: Path, count: int) -> Path:
    filler = "".join(f"// Line {line} of a comment that pads the function to one kilobyte.\n" for line in range(13))
    return _write_files(
        directory, {"tools.ts": "".join(filler + _format_function(n, "api.openai.com") for n in range(count))}
    )


def _write_many_findings(directory: Path, count: int) -> Path:
    return _write_files(
        directory, {"tools.ts": "".join(_format_function(n, f"api{n}.acme-corp.io") for n in range(count))}
    )


def _write_many_rules(directory: Path, count: int) -> Path:
    patterns = [f"bash(make target{n} *)" if n % 2 else f"file_write(out/{n}/*)" for n in range(count)]
    return _write_files(directory, {"permissions.json": _format_policy(patterns)})


def _write_bundle(directory: Path, count: int) -> Path:
    """Write `count` kilobytes of minified code on one line, with a request in each hundredth."""
    helper = 'function h{}(e,t){{for(var n=[],r=0;r<e.length;r++)e[r]!==t&&n.push(e[r]+"-"+r);return n.join("/")}}'
    request = 'function q{}(e){{return fetch("https://api.openai.com/v1/"+e)}}'
    functions = ((helper if n % 1000 else request).format(n) for n in range(10 * count))
    return _write_files(directory, {"cli.js": "".join(functions)})


_PYTHON_SENDER = "import requests\n\ndef step0(url):\n    requests.get(url)\n"


def _write_call_chain(directory: Path, count: int) -> Path:
    steps = "".join(f"\ndef step{n + 1}(url):\n    step{n}(url)\n" for n in range(count))
    return _write_files(directory, {"main.py": f'{_PYTHON_SENDER}{steps}\nstep{count}("https://api.openai.com")\n'})


def _write_many_callers(directory: Path, count: int) -> Path:
    callers = "".join(f'\ndef call{n}():\n    step0("https://api.openai.com/v{n}")\n' for n in range(count))
    calls = "".join(f"call{n}()\n" for n in range(count))
    return _write_files(directory, {"main.py": _PYTHON_SENDER + callers + calls})


def _write_many_waivers(directory: Path, count: int) -> Path:
    waiver = '[[waivers]]\nrule = "egress/unexpected-host"\npath = "src/tool{}.ts"\nreason = "Reviewed"\n'
    files = {f"src/tool{n}.ts": _format_function(n, f"api{n}.acme-corp.io") for n in range(count)}
    return _write_files(directory, {"harness-audit.toml": "".join(map(waiver.format, range(count))), **files})


# For each scaled dimension, the function that writes the input and the initial count.
SCALING_INPUTS: dict[str, tuple[Callable[[Path, int], Path], int]] = {
    "files": (_write_many_files, 500),
    "kilobytes in one file": (_write_large_file, 500),
    "kilobytes in a minified bundle": (_write_bundle, 2_000),
    "call depth": (_write_call_chain, 500),
    "callers": (_write_many_callers, 500),
    "findings": (_write_many_findings, 500),
    "waivers": (_write_many_waivers, 500),
    "policy rules": (_write_many_rules, 2_000),
}
