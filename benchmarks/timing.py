"""Measures whole processes."""

import os
import re
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from statistics import median

Command = list[str | Path]

# No findings, findings, and Kingfisher's exit status for findings.
_SUCCESS_STATUSES = (0, 1, 200)
_ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}


def _start_process(command: Command, directory: Path) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        command, cwd=directory, env=_ENVIRONMENT, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )


def _measure_seconds(command: Command, directory: Path) -> float:
    start = time.perf_counter()
    if (status := _start_process(command, directory).wait()) not in _SUCCESS_STATUSES:
        raise SystemExit(f"{' '.join(map(str, command))} ended with status {status} in {directory}")
    return time.perf_counter() - start


def measure_median_seconds(commands: list[Command], directory: Path, rounds: int) -> list[float]:
    """Return the median wall time of each of `commands`, interleaved over `rounds`."""
    times = [[_measure_seconds(command, directory) for command in commands] for _ in range(rounds)]
    return [median(column) for column in zip(*times, strict=True)]


def measure_peak_megabytes(command: Command, directory: Path) -> float:
    """Return the peak proportional set size of `command` and its workers. Linux only."""
    process, peak = _start_process(command, directory), 0
    while process.poll() is None:
        with suppress(OSError):
            workers = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
            usage = "".join(Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in (process.pid, *workers))
            peak = max(peak, sum(map(int, re.findall(r"^Pss: +(\d+)", usage, re.M))))
        time.sleep(0.01)
    return peak / 1024
