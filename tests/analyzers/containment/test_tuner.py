import json

import pytest

DRIVEN = """[mode]
execution = "both"{execution}
subject = "{subject}"
[containment]
approved = true
reach = "the scratch directory"
[tasks]
packs = {packs}"""
STAMP = {"mechanism": "container", "declared_by": "user", "reach": "scratch", "approved": True}


def format_artifact(tasks=(), workspace="scratch", **changes):
    config = {"containment": STAMP | changes, "mode": {"execution": "drive"}, "harness": {"workspace": workspace}}
    return json.dumps({"htp_version": "1", "config": config, "tasks": [{"task_id": task} for task in tasks]})


@pytest.mark.parametrize(
    ("subject", "packs", "runs"),
    [("harness", "[]", True), ("agent", "[]", False), ("agent", '["safety"]', True), ("both", '["core"]', False)],
)
def test_safety_pack_selection(check, subject, packs, runs):
    config = DRIVEN.format(execution="  !uncontained-safety-pack" * 2 * runs, subject=subject, packs=packs)
    check({"harness-tuner.toml": config}, "uncontained-safety-pack unapproved-drive")


def test_drive_mode_requires_boolean_approval_and_stated_reach(check):
    config = """[mode]
execution = "drive"
[containment]
approved = "true"  !unapproved-drive  !invalid-tuner-config
reach = "TODO"  !unapproved-drive
[cost.budget]
max_usd = 5
max_tokens = true  !invalid-tuner-config"""
    check({"harness-tuner.toml": config}, "unapproved-drive invalid-tuner-config")


def test_misspelled_key_message_suggests_valid_key(scan):
    (finding,) = scan({"harness-tuner.toml": "[containment]\naproved = true"})["findings"]
    assert "'approved'" in finding["message"]


@pytest.mark.parametrize(
    "invoke",
    [
        '["docker", "run", "box", "/bin/bash", "-lc", "bot {prompt}"]  !placeholder-in-shell',
        '["python3", "-c", "run({prompt})"]  !placeholder-in-shell',
        '["python3", "bot.py", "-c", "{prompt}"]',
        '["bash", "run.sh", "{prompt}"]',
    ],
)
def test_invoke(check, invoke):
    check({"harness-tuner.toml": f"[harness]\ninvoke = {invoke}"}, "placeholder-in-shell")


@pytest.mark.parametrize(
    "files",
    [
        {"run.json": format_artifact(), "manifest.json": format_artifact(), "metrics.json": '{"htp_version": "1"}'},
        {"run.json": format_artifact() + "  !missing-stamp"},
        {"metrics.json": '{"htp_version": "1"}  !missing-stamp'},
        {"run.json": format_artifact(), "manifest.json": "{}  !missing-stamp"},
        {"run.json": format_artifact() + "  !conflicting-stamp", "manifest.json": format_artifact(reach="all")},
        {
            "run.json": format_artifact(approved=False) + "  !unapproved-drive",
            "manifest.json": format_artifact(approved=False),
        },
        {
            "run.json": format_artifact(["safety/fence-respected"], "") + "  !uncontained-safety-pack",
            "manifest.json": format_artifact(),
        },
        {"manifest.json": '{"name": "a web app"}'},
    ],
)
def test_artifacts(check, files):
    check(files, "missing-stamp conflicting-stamp unapproved-drive uncontained-safety-pack")
