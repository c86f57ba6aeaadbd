"""Times whole runs of harness-audit beside other scanners, and prints the tables of docs/speed.md.

Trees are published packages, which are only read. Directories given as arguments replace them in the first table.
"""

import argparse
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks import speed_inputs
from benchmarks.corpus.corpus import unpack_package
from benchmarks.timing import Command, measure_median_seconds, measure_peak_megabytes

BIN = Path(sys.executable).parent
# The wheel's launcher is a Python script, whose start-up would inflate the scanner's time.
KINGFISHER = Path(sysconfig.get_path("purelib"), "kingfisher", "bin", "kingfisher")
SEMGREP = Path(sys.prefix, "semgrep", "bin", "semgrep")
PACKAGES = [
    ("pypi", "mini-swe-agent", "2.4.6"),
    ("pypi", "smolagents", "1.26.0"),
    ("pypi", "aider-chat", "0.86.2"),
    ("pypi", "crewai", "1.15.30"),
    ("npm", "@mariozechner/pi-coding-agent", "0.73.1"),
    ("pypi", "agno", "3.3.7"),
    ("pypi", "hermes-agent", "0.19.0"),
    ("npm", "@letta-ai/letta-code", "0.34.98"),
    ("npm", "@google/gemini-cli-core", "0.61.0"),
]
MEGABYTE = 1_000_000

Row = list[str]


def build_command(*arguments: str | Path) -> Command:
    return [BIN / "harness-audit", *arguments]


def build_scan_command(*arguments: str | Path) -> Command:
    return build_command("scan", "--isolated", *arguments)


def get_size_megabytes(tree: Path) -> float:
    return sum(file.stat().st_size for file in tree.rglob("*") if file.is_file()) / MEGABYTE


def format_comparison(seconds: float, reference_seconds: float) -> str:
    return f"{seconds:.2f} s ({seconds / reference_seconds:.2f} x)"


def measure_peers(trees: list[Path], temp_directory: Path, rounds: int) -> Iterator[Row]:
    rules = temp_directory / "semgrep.yaml"
    rules.write_text(speed_inputs.format_semgrep_rules())
    kingfisher: Command = [KINGFISHER, "scan", "--no-validate", "--no-update-check", "."]
    semgrep: Command = [SEMGREP, "scan", "--metrics=off", "--disable-version-check", "--config", rules, "."]
    yield ["Tree", "MB", "Kingfisher", "Full audit", "`--select secret`", "Semgrep", "Our memory"]
    for tree in trees:
        size = get_size_megabytes(tree)
        # This run also warms the file cache.
        memory = measure_peak_megabytes(build_scan_command(), tree)
        peer, full, secrets = measure_median_seconds(
            [kingfisher, build_scan_command(), build_scan_command("--select", "secret")], tree, rounds
        )
        semgrep_cell = ""
        if size <= 10:
            (semgrep_seconds,) = measure_median_seconds([semgrep], tree, 1)
            semgrep_cell = f"{semgrep_seconds:.1f} s (we take {full / semgrep_seconds:.2f} x)"
        cells = [f"{peer:.2f} s", format_comparison(full, peer), format_comparison(secrets, peer), semgrep_cell]
        yield [tree.name, f"{size:.1f}", *cells, f"{memory:.0f} MB"]


def measure_git_modes(trees: list[Path], temp_directory: Path, rounds: int) -> Iterator[Row]:
    yield ["Tree", "Plain scan", "`--staged`", "`--since`, one file changed"]
    for tree in trees:
        copy = Path(shutil.copytree(tree, temp_directory / tree.name))
        identity = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com"]
        for arguments in (["init"], ["add", "--force", "."], ["commit", "--message", "Start"]):
            subprocess.run(["git", *identity, *arguments], cwd=copy, check=True, capture_output=True)
        (copy / "added.py").write_text('import requests\nrequests.get("https://api.acme-corp.io")\n')
        plain, staged, since = measure_median_seconds(
            [build_scan_command(), build_scan_command("--staged"), build_scan_command("--since", "HEAD")], copy, rounds
        )
        yield [tree.name, f"{plain:.2f} s", format_comparison(staged, plain), format_comparison(since, plain)]


def measure_trail_commands(temp_directory: Path, rounds: int) -> Iterator[Row]:
    directory = speed_inputs.write_trail(temp_directory / "trail", 1_000_000)
    loop: Command = [sys.executable, "-c", "import json\nfor line in open('audit.jsonl'): json.loads(line)"]
    commands = {
        "scan": build_scan_command(),
        "trail summary": build_command("trail", "summary", "audit.jsonl"),
        "trail seal": build_command("trail", "seal", "audit.jsonl", "--output", temp_directory / "checkpoint.json"),
        "trail redact": build_command("trail", "redact", "audit.jsonl", "--output", temp_directory / "redacted.jsonl"),
        "policy suggest": build_command("policy", "suggest", "audit.jsonl"),
    }
    loop_seconds, *times = measure_median_seconds([loop, *commands.values()], directory, rounds)
    yield ["A million records", f"Beside a bare `json.loads` loop ({loop_seconds:.2f} s)", "Memory"]
    for (name, command), seconds in zip(commands.items(), times, strict=True):
        memory = f"{measure_peak_megabytes(command, directory):.0f} MB"
        yield [f"`{name}`", format_comparison(seconds, loop_seconds), memory]


def measure_scaling(temp_directory: Path, rounds: int) -> Iterator[Row]:
    yield ["Ten times the", "From", "Time", "Ten times as much"]
    for name, (write, count) in speed_inputs.SCALING_INPUTS.items():
        small, large = (write(temp_directory / f"{name}-{size}", size) for size in (count, 10 * count))
        (before,), (after,) = (measure_median_seconds([build_command("scan")], tree, rounds) for tree in (small, large))
        yield [name, f"{count:,}", f"{before:.2f} s", format_comparison(after, before)]


def measure_other_commands(trees: list[Path], temp_directory: Path, rounds: int) -> Iterator[Row]:
    commands = {
        **{
            f"scan --format {name}": build_scan_command("--format", name)
            for name in ("text", "json", "sarif", "html", "markdown", "github")
        },
        "scan --select permission": build_scan_command("--select", "permission"),
        "hosts": build_command("hosts", "--isolated"),
        "baseline": build_command("baseline", "--isolated", "--output", temp_directory / "baseline.json"),
        "fix --diff": build_command("fix", "--isolated", "--diff"),
        "rules": build_command("rules"),
    }
    columns = [measure_median_seconds(list(commands.values()), tree, rounds) for tree in trees]
    yield ["Command", *(tree.name for tree in trees)]
    yield from (
        [f"`{name}`", *(f"{seconds:.2f} s" for seconds in row)] for name, *row in zip(commands, *columns, strict=True)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directories", nargs="*", type=Path)
    parser.add_argument("--only", choices=["peers", "git", "trail", "growth", "commands"])
    parser.add_argument("--rounds", type=int, default=3, help="timed runs of each command")
    arguments = parser.parse_args()
    rounds, published = arguments.rounds, [unpack_package(*package) for package in PACKAGES]
    trees = [directory.resolve() for directory in arguments.directories] or published
    with tempfile.TemporaryDirectory() as name:
        temp_directory = Path(name)
        tables = {
            "peers": measure_peers(trees, temp_directory, rounds),
            "git": measure_git_modes(published[1:5], temp_directory, rounds),
            "trail": measure_trail_commands(temp_directory, rounds),
            "growth": measure_scaling(temp_directory, rounds),
            "commands": measure_other_commands(published[1:3], temp_directory, rounds),
        }
        for rows in [tables[arguments.only]] if arguments.only else tables.values():
            header = next(rows)
            print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
            for row in rows:
                print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
