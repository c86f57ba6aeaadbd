"""Every example in `rules/entries/` runs through the whole pipeline."""

import os
from pathlib import Path

import pytest

from auditor.catalog.rules import load_rules
from auditor.sources import files
from scripts.rule_reference import render_pages
from tests.trees import run_git, write_tree

EXAMPLES = [
    pytest.param(rule, example, fails, id=f"{rule.id}-{'fails' if fails else 'passes'}-{number}")
    for rule in load_rules().values()
    for fails, examples in ((True, rule.fails), (False, rule.passes))
    for number, example in enumerate(examples, 1)
]


@pytest.fixture
def enforce_modes_for_root(monkeypatch):
    """Raise the PermissionError that a non-root user would get, because root ignores file modes."""
    real_open = files.open_regular

    def open_regular(path):
        if os.path.exists(path) and not os.stat(path).st_mode & 0o444:
            raise PermissionError(13, "Permission denied")
        return real_open(path)

    monkeypatch.setattr(files, "open_regular", open_regular)


@pytest.mark.parametrize(("rule", "example", "fails"), EXAMPLES)
def test_example(rule, example, fails, tree, scan, enforce_modes_for_root):
    write_tree(tree, example.files)
    for name, target in example.links.items():
        Path(name).symlink_to(target)
    for name, mode in example.modes.items():
        Path(name).chmod(mode)
    if example.git:
        run_git("init")
    if example.git == "tracked":
        run_git("add", "--force", ".")
        run_git("commit", "--message", "Start")

    report = scan({}, *example.args)

    locations = [location for rule_id, location in report.at() if rule_id == rule.id]
    assert (example.at in locations) if fails else (locations == []), report.at()
    assert scan({}, *example.args, "--no-prefilter") == report


@pytest.mark.parametrize("rule", load_rules().values(), ids=load_rules())
def test_entry_is_complete(rule):
    assert rule.fails and all(example.at for example in rule.fails)
    assert rule.passes and all(example.why for example in rule.passes)


@pytest.mark.parametrize("path", render_pages(), ids=lambda path: path.name)
def test_reference_is_current(path):
    assert path.read_text(encoding="utf-8") == render_pages()[path], "run `make docs`"
