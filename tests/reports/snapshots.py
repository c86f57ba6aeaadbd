"""The renderer of each file in `expected/`. `make snapshots` regenerates them."""

import re
from pathlib import Path

from auditor.reports import host_inventory, render
from auditor.reports.display import Display
from tests.reports.results import CLEAN, FAULTY

EXPECTED_DIRECTORY = Path(__file__).with_name("expected")


def _render_html_without_assets():
    return re.sub(
        r"(?s)(?<=<style>).*?(?=</style>)|(?<=<script>).*?(?=</script>)|sha256-[^']+", "", render(FAULTY, "html")
    )


SNAPSHOTS = {
    "clean.txt": lambda: render(CLEAN, "text"),
    "piped.txt": lambda: render(FAULTY, "text"),
    "terminal.txt": lambda: render(FAULTY, "text", Display(width=80, verbose=True)),
    "github.txt": lambda: render(FAULTY, "github"),
    "report.json": lambda: render(FAULTY, "json"),
    "report.sarif": lambda: render(FAULTY, "sarif"),
    "report.md": lambda: render(FAULTY, "markdown"),
    "report.html": _render_html_without_assets,
    "hosts.txt": lambda: host_inventory.render_text(FAULTY, Display(width=80), mentions=True),
}

if __name__ == "__main__":
    for name, write in SNAPSHOTS.items():
        (EXPECTED_DIRECTORY / name).write_bytes(write().encode())
