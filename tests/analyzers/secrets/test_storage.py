import pytest

from tests.trees import run_git, write_tree

LINE = "UPSTREAM=gsk_<<alnum:52>>\n"


@pytest.mark.parametrize("in_repository", [True, False])
@pytest.mark.parametrize(
    ("name", "rule"),
    [
        (".env", "in-ignored-env"),
        ("app/.env.local", "in-ignored-env"),
        ("app/.env.shared", "in-env-file"),
        ("agents/bot/.env", "in-state"),
        ("agents/bot/notes.md", "in-state"),
        ("agents/planner/.env", "in-ignored-env"),
        ("results/20310102T030405Z-0a1b2c3d/summary.md", "in-state"),
    ],
)
def test_storage_determines_the_rule(scan, in_repository, name, rule):
    if in_repository:
        run_git("init")
    ignores = {".gitignore": "\ufeff.env*\r\nagents/\r\nresults/\r\n", "app/.gitignore": "!.env.shared"}
    report = scan({**ignores, "agents/planner/agent.py": "pass", name: LINE}, "--select", "secret")
    assert report.at() == [(f"secret/{rule}", f"{name}:1")]


def test_tracked_env_fails_although_ignored(tree, scan):
    write_tree(tree, {".gitignore": ".env", ".env": LINE})
    run_git("init")
    run_git("add", "--force", ".")
    assert scan({}).at() == [("secret/in-env-file", ".env:1")]


def test_state_directory_outside_the_repository(tree, scan):
    write_tree(tree.parent / "state", {".env": LINE})
    run_git("init")
    report = scan({".gitignore": ".env"}, "--state", "../state")
    assert [rule for rule, _ in report.at()] == ["secret/in-state"]


@pytest.mark.parametrize(
    ("name", "is_state"),
    [
        ("agents/bot/deployments/bot-controller.yaml", True),
        ("agents/bot/sessions/1.json", True),
        ("agents/bot/run.log.1", True),
        ("agents/bot/shot.png", True),
        ("agents/bot/MEMORY.md", True),
        (".bot/session.json", True),
        ("agents/bot/bot.yaml", False),
        ("agents/bot/config.json", False),
        ("agents/bot/assets/face.png", False),
        ("agents/prompts/history.txt", False),
        ("src/agents/runs/index.js.map", False),
        (".claude/agents/memory.md", False),
    ],
)
def test_state_classification(scan, name, is_state):
    run_git("init")
    assert scan({name: "{}"}, "--select", "secret").at() == [("secret/state-not-ignored", f"{name}:1")] * is_state


def test_state_outside_git_is_not_checked_for_ignore_status(scan):
    assert scan({"agents/bot/run.log": "started"}).at() == []


@pytest.mark.parametrize(
    ("name", "sibling", "rule"),
    [
        ("agents/test-bot/session.json", "", "in-state"),
        ("agents/test/.env", "", "in-state"),
        ("agents/tests/session.json", "", ""),
        ("agents/bot/fixtures/session.json", "", ""),
        ("tests/agents/bot/session.json", "", ""),
        ("home/session.json", "home/audit.jsonl", "in-state"),
        ("home/config.json", "home/audit.jsonl", "in-state"),
        ("config.json", "audit.jsonl", "in-manifest"),
        ("home/config.json", "audit.jsonl", "in-manifest"),
    ],
)
def test_state_is_distinguished_from_fixtures_and_manifests(scan, name, sibling, rule):
    files = {"main.py": "pass", sibling or "README.md": "", name: '{"password": "winter-2031"}'}
    assert scan(files, "--select", "secret").at() == [(f"secret/{rule}", f"{name}:1")] * bool(rule)


def test_staged_files_are_tracked_and_ignored_ones_are_not_read(tree, scan):
    write_tree(tree, {".gitignore": ".env*\nagents/", ".env": LINE, ".env.local": LINE, "agents/a/run.log": LINE})
    run_git("init")
    run_git("add", "--force", ".gitignore", ".env", "agents")
    (tree / ".env").write_text("")
    assert scan({}, "--staged", "--select", "secret").at() == [
        ("secret/in-env-file", ".env:1"),
        ("secret/in-tracked-state", "agents/a/run.log:1"),
        ("secret/state-tracked", "agents/a/run.log:1"),
    ]
