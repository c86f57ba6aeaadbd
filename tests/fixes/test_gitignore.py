"""`fix` ignores only what is evidently generated."""

from pathlib import Path

import pytest

from tests.repositories import init_repository
from tests.trees import write_tree


@pytest.mark.parametrize("is_tracked", [False, True])
@pytest.mark.parametrize(
    "path",
    [
        "agents/state/defaults.json",
        "agents/bot/session_config.json",
        "agents/bot/sessions/defaults.json",
        "agents/bot/sessions/oauth2.yaml",
        "agents/bot/outputs/format.md",
        "agents/bot/few_shot.jsonl",
        "agents/bot/knowledge.db",
        "agents/bot/diagram.png",
        "agents/bot/deployments/production.yaml",
    ],
)
def test_possibly_authored_file_is_not_ignored(run, path, is_tracked):
    init_repository({path: "{}"} if is_tracked else {})
    write_tree(".", {path: "{}"})
    assert f"{path}: not added to .gitignore" in run("fix").out
    assert not Path(".gitignore").exists()


@pytest.mark.parametrize(
    "path",
    [
        "agents/bot/worker.log.1",
        "agents/bot/session.jsonl",
        "agents/bot/sessions/7.json",
        "agents/bot/runs/run-12/result.json",
        "agents/bot/outputs/2027-03-01T10-00.json",
        "agents/bot/deployments/bot-controller.yaml",
        "agents/bot/.hermes-secrets.local",
    ],
)
def test_generated_file_is_ignored(run, path):
    init_repository({})
    write_tree(".", {path: "{}"})
    run("fix")
    assert Path(".gitignore").read_text() == "/agents/\n"


def test_data_file_of_source_package_is_shipped_and_not_state(run, scan):
    init_repository({"src/agents/state/defaults.json": '{"base_url": "https://api.acme-corp.io"}'})
    assert scan({}).at() == [("egress/unexpected-host", "src/agents/state/defaults.json:1")]
    assert run("fix").out == "Nothing to fix.\n"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, "/src/agents/"),
        ({"src/agents/state/defaults.json": "{}"}, "/src/agents/state/run.log"),
        ({"src/agents/notes.md": "x", "harness-audit.toml": 'exclude = ["*.md"]'}, "/src/agents/state/"),
    ],
)
def test_ignored_directory_contains_only_generated_files(run, files, expected):
    init_repository({})
    write_tree(".", {"src/agents/state/run.log": "x"} | files)
    run("fix")
    assert Path(".gitignore").read_text() == f"{expected}\n"
