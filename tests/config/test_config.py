"""Bad usage or config gives exit 2 and one line with the cause and the fix."""

import pytest

from tests.trees import write_tree

CONFIG = "harness-audit.toml"
HARNESS = {"bot/main.ts": 'fetch("https://api.acme-corp.io");'}
ALLOWED = 'allow-hosts = ["api.acme-corp.io"]\n'


def assert_usage_error(outcome, *fragments):
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1), outcome.err
    assert [fragment for fragment in fragments if fragment not in outcome.err] == [], outcome.err


@pytest.mark.parametrize(
    ("text", "fragments"),
    [
        ('alow-hosts = ["a.io"]', ["'alow-hosts'", "the nearest is 'allow-hosts'"]),
        ('allow_hosts = ["a.io"]', ["the nearest is 'allow-hosts'"]),
        ('allow-hosts = "a.io"', ["allow-hosts must be a list, not a string"]),
        ("allow-hosts = [1]", ["allow-hosts[0] must be a string or a table"]),
        ('allow-hosts = ["*.com"]', ["*.com"]),
        ('allow-hosts = ["a.io"', ["not valid TOML", "line 1"]),
        ('fail-on = "severe"', ["severe", "critical, high, medium, low"]),
        ('profile = "strict"', ["strict", "sovereign"]),
        ('ignore = ["egres"]', ["the nearest is 'egress'"]),
        ('[[waivers]]\nrule = "egress"', ["has no 'reason'"]),
        ('[[waivers]]\nrule = "egress"\nreson = "Ours"', ["the nearest is 'reason'"]),
        ('[[waivers]]\nrule = "egress"\nreason = "Ours"\n' + ALLOWED, ["move it to the top"]),
    ],
)
def test_invalid_config_is_rejected(tree, run, text, fragments):
    write_tree(tree, {**HARNESS, CONFIG: text})
    assert_usage_error(run("scan"), CONFIG, *fragments)


def test_misspelled_pyproject_key_is_rejected(tree, run):
    write_tree(tree, {"pyproject.toml": '[tool.harness-audit]\nfailon = "low"'})
    assert_usage_error(run("scan"), "pyproject.toml", "the nearest is 'fail-on'")


@pytest.mark.parametrize(
    ("arguments", "fragments"),
    [
        (["scan", "nowhere"], ["nowhere"]),
        (["scan", "--state", "nowhere"], ["nowhere"]),
        (["scan", "--config", "nowhere.toml"], ["nowhere.toml", "init"]),
        (["scan", "--config", "bot/main.ts", "--isolated"], ["--config", "--isolated"]),
        (["scan", "--format", "pdf"], ["pdf", "sarif"]),
        (["scan", "--formt", "json"], ["--formt", "--format"]),
        (["scan", "--select", "secrets"], ["the nearest is 'secret'"]),
        (["scan", "--output", "nowhere/report.txt"], ["nowhere"]),
        (["scna"], ["scna"]),
    ],
)
def test_invalid_arguments_are_rejected(tree, run, arguments, fragments):
    write_tree(tree, HARNESS)
    assert_usage_error(run(*arguments), *fragments)


@pytest.mark.parametrize("files", [{}, {"node_modules/a/index.js": "1"}], ids=["empty", "all skipped"])
def test_empty_listing_is_rejected(tree, run, files):
    write_tree(tree, files)
    assert_usage_error(run("scan"), "nothing to")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_config_accepts_windows_encodings(scan, encoding):
    assert scan({**HARNESS, CONFIG: f"# Ours\n\n{ALLOWED}".replace("\n", "\r\n").encode(encoding)}).status == 0


def test_dedicated_config_overrides_pyproject(scan):
    assert scan({**HARNESS, "pyproject.toml": f"[tool.harness-audit]\n{ALLOWED}"}).status == 0
    assert scan({CONFIG: ""}).status == 1


def test_config_in_scanned_directory_is_ignored(scan):
    assert scan({**HARNESS, f"bot/{CONFIG}": ALLOWED}, "bot").status == 1
    assert scan({}, "bot", "--config", f"bot/{CONFIG}").status == 0
