import json
import random
from pathlib import Path

import pytest

from tests.analyzers.trails.records import (
    FAST_SCAN_ARGUMENTS,
    REAL_STATE,
    create_approval,
    create_call,
    format_policy,
    format_run,
    list_violations,
)
from tests.trees import expand_placeholders, write_tree


@pytest.fixture
def suggest(tree, run):
    def suggest(rules, *records):
        write_tree(tree, {"permissions.json": format_policy(*rules), "audit.jsonl": format_run(*records)})
        outcome = run("policy", "suggest", "audit.jsonl", "--output", "suggested.json")
        assert outcome.status == 0, outcome.err
        Path("suggested.json").replace("permissions.json")
        suggested = json.loads(Path("permissions.json").read_text())["rules"]
        return [rule["pattern"] if rule["allow"] else f"!{rule['pattern']}" for rule in suggested], outcome.err

    return suggest


def test_real_trail(run):
    outcome = run("policy", "suggest", REAL_STATE)
    assert [rule["pattern"] for rule in json.loads(outcome.out)["rules"]] == [
        "file_read(.env)",
        "agent(*)",
        "bash(git status)",
        "bash(ls -la)",
        "bash(ls out)",
        "file_write(docs/a.md)",
        "file_write(out/summary.md)",
    ]


def test_unused_grants_are_named_and_denies_keep_their_place(suggest):
    rules = ["!file_write(docs/keys)", "file_write(docs/**)", "bash(npm *)", "!file_write(**)"]
    patterns, notes = suggest(rules, *(create_call("file_write", f"docs/{number}") for number in range(99)))
    assert patterns == ["!file_write(docs/keys)", "file_write(docs/*)", "!file_write(**)"]
    assert notes == "Never used: bash(npm *)\n"


def test_chained_command_is_left_to_the_prompt_or_warned_of(suggest):
    chained = ("bash", "ls | wc")
    assert suggest([], create_approval(*chained), create_call(*chained))[0] == []
    patterns, notes = suggest([], create_call(*chained), create_call("bash", "ls"))
    assert patterns == ["bash(*)"] and "blanket grant" in notes


@pytest.mark.parametrize(("tool", "target"), [("file_write", "a/**\nb"), ("bash", "a\rb"), ("web_fetch", "a/b?c=1")])
def test_target_that_no_pattern_can_spell_is_still_covered(suggest, scan, tool, target):
    suggest([], create_call(tool, target))
    assert list_violations(scan({}, *FAST_SCAN_ARGUMENTS)) == []


def test_secret_becomes_a_wildcard(suggest):
    token = expand_placeholders("sk-ant-api03-<<url64:93>>AA").decode()
    assert suggest([], create_call("bash", f"login {token} now"))[0] == ["bash(login * now)"]


def test_every_suggested_policy_replays_clean(suggest, scan):
    generator = random.Random(11)

    def generate_text(pieces):
        return "".join(generator.choices(pieces, k=generator.randint(0, 5)))

    for _ in range(80):
        tools = generator.sample(["bash", "file_write", "file_read", "agent", "mcp__a__b"], 2)
        globs = [generate_text(["a", "/", " ", "*", "**", "."]) for _ in range(generator.randint(0, 4))]
        rules = [f"{generator.choice(['', '!', '!'])}{generator.choice(tools)}({glob})" for glob in globs]
        pieces = generator.choice([["a", "b", "/", " ", "..", "é"], ["a", "/", "?", "*", ")", "\n", "\r", ";", "../"]])
        records = []
        for _ in range(generator.choice([1, 8, 300])):
            action = generator.choice(tools), generator.choice(["", "a/", "a "]) + generate_text(pieces)
            records += [create_approval(*action), create_call(*action)][generator.random() < 0.8 :]
        patterns, _ = suggest(rules, *records)
        assert list_violations(scan({}, *FAST_SCAN_ARGUMENTS)) == [], (rules, patterns)
