"""No command replaces an input, or a file that is not its own earlier output."""

import gzip
import json
import os
from pathlib import Path

import pytest

from auditor.cli import fix as fix_module
from auditor.reports import FORMATS
from tests.repositories import format_secret, init_repository
from tests.trees import write_tree

STATE = Path(__file__).parents[1] / "analyzers/trails/state"
TRAIL, POLICY = (STATE / "audit.jsonl").read_bytes(), (STATE / "permissions.json").read_bytes()
FILES = {
    "bot/a.py": "import requests\nrequests.get('https://api.acme-corp.io')\n",
    "bot/__init__.py": "",
    "state/audit.jsonl": TRAIL,
    "state/permissions.json": POLICY,
    "README.md": "Tracked prose",
    "harness-audit.toml": "",
    "../other/Main.java": "class Main {}",
    "../other/audit.jsonl.1": b'{"kind": "run_end"}\n',
    "../other/audit-2026.jsonl.bak": TRAIL.partition(b"\n")[2],
    "../other/.claude/settings.json": "{}",
    "../other/run.jsonl": TRAIL.partition(b"\n")[2],
    "../other/torn.log": TRAIL[30:],
    "../other/run.gz": gzip.compress(TRAIL),
    "../other/staging.json": b'{\n  "mode": "default",\n  "rules": []\n}\n',
    "../other/custom.json": b'{"mode": "default", "rules": [{"pattern": "bash(make *)", "allow": true}]}',
    "../other/package.json": '{"name": "other"}',
}
COMMANDS = {
    "scan": ("scan", "bot", "--output"),
    "hosts": ("hosts", "bot", "--output"),
    "baseline": ("baseline", "bot", "--output"),
    "suggest": ("policy", "suggest", "state", "--output"),
    "seal": ("trail", "seal", "state", "--output"),
    "redact": ("trail", "redact", "state", "--output"),
}


@pytest.fixture(autouse=True)
def repository(tree):
    init_repository(FILES)


def assert_refused(run, *arguments, path):
    content = Path(path).read_bytes()
    outcome = run(*arguments)
    assert (outcome.status, outcome.out, Path(path).read_bytes()) == (2, "", content)
    assert "cannot write" in outcome.err
    return outcome.err


@pytest.mark.parametrize("command", COMMANDS)
def test_existing_file_is_refused(run, command):
    for path in FILES:
        assert_refused(run, *COMMANDS[command], path, path=path)


@pytest.mark.parametrize("command", COMMANDS)
def test_other_path_to_protected_file_is_refused(run, tree, command):
    os.symlink(tree / "state/audit.jsonl", "../symlink.txt")
    os.symlink(tree / "bot", "../linked")
    os.link("bot/a.py", "../hard-link.txt")
    for path in (
        "bot/../state/./audit.jsonl",
        tree / "bot/a.py",
        "../symlink.txt",
        "../linked/a.py",
        "../hard-link.txt",
    ):
        assert_refused(run, *COMMANDS[command], path, path=path)
    assert os.path.islink("../symlink.txt")


@pytest.mark.parametrize("command", COMMANDS)
def test_earlier_output_and_empty_file_are_replaced(run, command):
    Path("bot/output.json").touch()
    for _ in range(2):
        assert run(*COMMANDS[command], "bot/output.json").status in (0, 1)
        assert Path("bot/output.json").stat().st_size


@pytest.mark.parametrize("arguments", [(), ("--since", "main"), ("--select", "secret")])
def test_earlier_report_of_any_format_is_replaced(run, arguments):
    for report_format in (*FORMATS, "text"):
        outcome = run("scan", "bot", "--format", report_format, "--output", "bot/report", *arguments)
        assert outcome.status in (0, 1), outcome.err
    for report_format in ("text", "json", "squid", "sandbox-runtime", "cilium", "text"):
        assert run("hosts", "bot", "--format", report_format, "--output", "bot/report").status == 0


def test_untracked_audited_file_that_quotes_a_report_is_refused(run):
    write_tree(".", {"bot/notes.md": f"# Notes\n\n```\n{run('scan').out}```\n"})
    assert_refused(run, "scan", "--output", "bot/notes.md", path="bot/notes.md")


def test_unrelated_text_outside_the_tree_is_replaced(run):
    write_tree("..", {"step_summary": "Earlier step\n"})
    assert run("scan", "--report", "markdown=../step_summary").status == 1


@pytest.mark.parametrize("command", ["baseline", "suggest", "seal", "redact"])
def test_only_a_report_replaces_unrelated_text(run, command):
    write_tree("..", {"notes.txt": "Notes\n"})
    assert_refused(run, *COMMANDS[command], "../notes.txt", path="../notes.txt")


def append_calls(*commands):
    record = next(json.loads(line) for line in TRAIL.splitlines() if b'"tool_call"' in line)
    with Path("state/audit.jsonl").open("a") as stream:
        stream.writelines(json.dumps(record | {"tool": "bash", "target": command}) + "\n" for command in commands)


def test_suggestion_is_replaced_after_the_trail_grows(run):
    for commands in (["make"], [f"cat {index}.txt" for index in range(60)], ["cat 7.txt", "cargo build"]):
        append_calls(*commands)
        assert run(*COMMANDS["suggest"], "../suggested.json").status == 0
    assert "bash(cargo build)" in Path("../suggested.json").read_text()


@pytest.mark.parametrize(
    "edit",
    [
        lambda rules: [rule for rule in rules if rule["pattern"] != "bash(make)"],
        lambda rules: [*rules, {"pattern": "bash(rm *)", "allow": False}],
    ],
)
def test_edited_suggestion_is_refused(run, edit):
    append_calls("make", "cargo build")
    policy = json.loads(run("policy", "suggest", "state").out)
    Path("../edited.json").write_text(json.dumps(policy | {"rules": edit(policy["rules"])}, indent=2) + "\n")
    assert_refused(run, *COMMANDS["suggest"], "../edited.json", path="../edited.json")


@pytest.mark.parametrize(("command", "option"), [("baseline", "--baseline"), ("seal", "--checkpoint")])
def test_option_input_is_refused_and_no_other_report_is_written(run, command, option):
    run(*COMMANDS[command], "../input")
    arguments = ("scan", option, "../input", "--report", "json=../first", "--output", "../input")
    assert "is an input" in assert_refused(run, *arguments, path="../input")
    assert not Path("../first").exists()


def test_report_and_baseline_do_not_replace_each_other(run):
    run("scan", "--format", "json", "--output", "../report.json")
    run("baseline", "--output", "../known.json")
    assert_refused(run, "baseline", "--output", "../report.json", path="../report.json")
    assert_refused(run, "scan", "--output", "../known.json", path="../known.json")


def test_two_paths_to_one_report_are_refused(run):
    os.symlink("bot", "alias")
    assert "two reports" in run("scan", "--output", "bot/report", "--report", "json=alias/report").err


def test_redacted_copy_with_the_name_of_a_trail_is_replaced_after_appending(run):
    Path("../share").mkdir()
    for repeat_count in (1, 2):
        Path("state/audit.jsonl").write_bytes(TRAIL * repeat_count)
        assert run(*COMMANDS["redact"], "../share/audit.jsonl").status == 0
    assert Path("../share/audit.jsonl").read_bytes().count(b"\n") == 2 * TRAIL.count(b"\n")


@pytest.mark.parametrize("trail", [TRAIL.replace(b"true", b"True", 1) + TRAIL, TRAIL[:-200], TRAIL[200:] + TRAIL])
def test_seal_refuses_trail_that_does_not_match_existing_checkpoint(run, trail):
    run(*COMMANDS["seal"], "../seal.json")
    Path("state/audit.jsonl").write_bytes(trail)
    assert "does not match" in assert_refused(run, *COMMANDS["seal"], "../seal.json", path="../seal.json")


@pytest.mark.parametrize("text", ["{", "damaged", '{"version": 2}'])
def test_seal_refuses_damaged_checkpoint(run, text):
    Path("../seal.json").write_text(text)
    assert_refused(run, *COMMANDS["seal"], "../seal.json", path="../seal.json")


def test_seal_replaces_checkpoint_after_appending_and_rotation(run):
    run(*COMMANDS["seal"], "../seal.json")
    write_tree("state", {"audit.jsonl.1": TRAIL * 2, "audit.jsonl": TRAIL})
    assert run(*COMMANDS["seal"], "../seal.json").status == 0
    sizes = {file["size"] for file in json.loads(Path("../seal.json").read_text())["files"]}
    assert sizes == {len(TRAIL), 2 * len(TRAIL)}


def test_fix_keeps_file_that_was_saved_after_planning(run, monkeypatch):
    write_tree(".", {"agents/bot/run.log": "x", ".gitignore": "dist\n", "key.py": format_secret()})
    plan_fixes = fix_module.plan_fixes

    def plan_and_save(result):
        plan = plan_fixes(result)
        Path(".gitignore").write_text("saved\n")
        return plan

    monkeypatch.setattr(fix_module, "plan_fixes", plan_and_save)
    assert (run("fix").status, Path(".gitignore").read_text()) == (2, "saved\n")
