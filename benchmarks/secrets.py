"""Plants tokens in each carrier, and prints how many each scanner finds. `make bench-secrets` runs it."""

import argparse
import json
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.planting import CARRIERS, SHAPES, make_token, plant_token

# Shapes that every scanner compared has a rule for, so that the table measures carriers and not catalogs.
COMMON_SHAPES = [
    "ghp_{alnum:30}{crc}",
    "npm_{alnum:30}{crc}",
    "xoxb-{digits:12}-{digits:13}-{alnum:24}",
    "glpat-{url64:20}",
]
VENDOR_SHAPES_ROW = "Vendor shapes, in plain text"


def capture_stdout(command: list[str], root: Path) -> str:
    return subprocess.run(command, cwd=root, capture_output=True, text=True, check=False).stdout


def run_harness_audit(program: str, root: Path) -> list[str]:
    report = json.loads(capture_stdout([program, "scan", "--isolated", "--select", "secret", "--format", "json"], root))
    return [finding["path"] for finding in report["findings"] if finding["rule"].startswith("secret/in-")]


def run_kingfisher(program: str, root: Path) -> list[str]:
    options = ["--no-validate", "--no-update-check", "--no-dedup", "--confidence", "low", "--format", "jsonl"]
    records = map(json.loads, capture_stdout([program, "scan", ".", *options], root).splitlines())
    return [record["finding"]["path"] for record in records if "finding" in record]


def run_detect_secrets(program: str, root: Path) -> list[str]:
    return list(json.loads(capture_stdout([program, "scan", "--all-files", "--no-verify"], root))["results"])


def plant_all(root: Path, seed: int) -> dict[str, list[str]]:
    """Return the case directories of each table row. Each contains one token, and any finding in it is a detection."""
    generator, rows = random.Random(seed), {}
    cases = [(carrier, carrier, shape) for carrier in CARRIERS for shape in COMMON_SHAPES]
    cases += [(VENDOR_SHAPES_ROW, "Python source", shape) for shape in SHAPES]
    for number, (row, carrier, shape) in enumerate(cases):
        plant_token(root / "agents" / f"case{number}", carrier, make_token(shape, generator))
        rows.setdefault(row, []).append(f"case{number}")
    return rows


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--kingfisher", help="the native binary inside the kingfisher-bin wheel")
    parser.add_argument("--detect-secrets", help="the detect-secrets command")
    options = parser.parse_args()
    scanners = {
        "harness-audit": (run_harness_audit, str(Path(sys.executable).with_name("harness-audit"))),
        "Kingfisher": (run_kingfisher, options.kingfisher),
        "detect-secrets": (run_detect_secrets, options.detect_secrets),
    }
    with tempfile.TemporaryDirectory() as directory:
        rows = plant_all(Path(directory), options.seed)
        detected_cases = {
            name: set(re.findall(r"case\d+", " ".join(scan(str(Path(program).absolute()), Path(directory)))))
            for name, (scan, program) in scanners.items()
            if program
        }
    in_carriers = [case for row in CARRIERS for case in rows[row]]
    table = {row: rows[row] for row in CARRIERS} | {
        "**All carriers**": in_carriers,
        VENDOR_SHAPES_ROW: rows[VENDOR_SHAPES_ROW],
    }
    print(f"| Carrier | Planted | {' | '.join(detected_cases)} |\n|---|{'--:|' * (len(detected_cases) + 1)}")
    for row, cases in table.items():
        counts = (str(len(detected.intersection(cases))) for detected in detected_cases.values())
        print(f"| {row} | {len(cases)} | {' | '.join(counts)} |")
    return 0 if detected_cases["harness-audit"] >= {*in_carriers, *rows[VENDOR_SHAPES_ROW]} else 1


if __name__ == "__main__":
    sys.exit(main())
