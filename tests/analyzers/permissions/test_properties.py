"""Checks the claims of findings on seeded random policies."""

import json
import random
import re
from itertools import product

import pytest

from auditor.analyzers.permissions.clients import load_client
from auditor.analyzers.permissions.risks.denials import find_shadowing_rule
from auditor.analyzers.permissions.risks.widening import check_widening
from auditor.model.grants import PolicyViolation
from auditor.model.location import Location
from auditor.policies.discovery import detect_client
from auditor.policies.globs import Glob
from auditor.policies.harnage.matcher import HarnageMatcher
from tests.analyzers.permissions.helpers import create_context, create_rule_entries, format_harnage_policy

COMMANDS = ["*", "python *", "git *", "git push *", "rm *", "sudo *", "curl *", "* --help", "ls", "uv run *", "s*"]
PATHS = ["*", "**", "/**", "src/**", "src/*", "**/*.md", ".env", "**..**", "~/.bot/**", "**/permissions.json"]
URLS = ["*", "https://**", "https://*.acme.example/**", "https://acme.example**", "https://acme.example/a/**"]
RULES_WITH_WITNESS = {
    "permission/blanket-grant",
    "permission/over-broad-grant",
    "permission/bypassable-deny",
    "permission/escapable-write-grant",
    "permission/loose-url-glob",
}


def sample_rules(generator, **globs):
    choices = [(tool, glob) for tool, options in globs.items() for glob in options]
    return [(*pair, generator.choice(["allow", "allow", "deny"])) for pair in generator.sample(choices, 5)]


def generate_harnage_file(generator):
    rules = sample_rules(generator, bash=COMMANDS, file_write=PATHS, file_read=PATHS, web_fetch=URLS, web_search=["*"])
    return "permissions.json", format_harnage_policy(
        *(f"{'!' * (effect == 'deny')}{tool}({glob})" for tool, glob, effect in rules)
    )


def generate_claude_file(generator):
    lists = {}
    for tool, glob, effect in sample_rules(generator, Bash=COMMANDS, Edit=[*PATHS, "//**"], WebFetch=["domain:*"]):
        lists.setdefault(effect, []).append(f"{tool}({glob})")
    return ".claude/settings.json", json.dumps({"permissions": lists})


def generate_opencode_file(generator):
    tables = {}
    for tool, glob, effect in sample_rules(generator, bash=COMMANDS, edit=PATHS, webfetch=URLS):
        tables.setdefault(tool, {})[glob] = effect
    return "opencode.json", json.dumps({"permission": tables})


def sample_prefixes(generator):
    return [(glob.removesuffix(" *"), effect) for _, glob, effect in sample_rules(generator, shell=COMMANDS)]


def generate_codex_file(generator):
    decisions = {"allow": "allow", "deny": "forbidden"}
    calls = [f"prefix_rule({prefix.split()}, {decisions[effect]!r})" for prefix, effect in sample_prefixes(generator)]
    return ".codex/rules/a.rules", "\n".join(calls)


def generate_gemini_file(generator):
    table = '[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = "{}"\ndecision = "{}"\npriority = {}\n'
    return ".gemini/policies/a.toml", "".join(
        table.format(*rule, generator.randrange(9)) for rule in sample_prefixes(generator)
    )


def is_allowed_by_reference(rules, tool, target):
    """A reference implementation of the harnage matcher, without an index."""
    for rule in rules:
        name, glob = re.fullmatch(r"(\w+)\((.*)\)", rule["pattern"]).groups()
        if name != tool:
            continue
        if glob in ("", "*", "**"):
            return rule["allow"]
        regex = re.escape(glob).replace(r"\*\*", ".*").replace(r"\*", ".*" if tool == "bash" else "[^/]*")
        if not (tool == "bash" and re.search(r"[;&|<>`\n]|\$\(", target)) and re.fullmatch(regex, target):
            return rule["allow"]
    return tool in ("file_read", "glob", "grep")


@pytest.mark.parametrize(
    "generate",
    [generate_harnage_file, generate_claude_file, generate_opencode_file, generate_codex_file, generate_gemini_file],
)
def test_every_witness_is_allowed(generate):
    generator, witness_count = random.Random(5), 0
    for _ in range(120):
        path, text = generate(generator)
        context = create_context(path, text)
        client = load_client(detect_client(context.file))
        for violation in [fact for fact in client.extract_facts(context) if isinstance(fact, PolicyViolation)]:
            assert violation.witness or violation.rule not in RULES_WITH_WITNESS
            if call := violation.witness:
                witness_count += 1
                assert client.build_matcher(context).decide(call.tool, call.target).allowed, (text, violation)
                assert generate is not generate_harnage_file or is_allowed_by_reference(
                    json.loads(text)["rules"], call.tool, call.target
                )
    assert witness_count > 100


TARGETS = ["".join(letters) for size in range(5) for letters in product("ab/", repeat=size)]


def generate_small_policy(generator):
    globs = ["".join(generator.choices(["a", "b", "/", "*", "**"], k=generator.randint(1, 3))) for _ in range(4)]
    return create_rule_entries(f"{generator.choice(['', '!'])}file_write({glob})" for glob in globs)


def create_matcher(rules):
    return HarnageMatcher({"rules": rules}, [Location("p", line) for line in range(len(rules))])


def test_index_equals_linear_search_and_shadowed_rules_never_decide():
    generator, shadowed = random.Random(6), 0
    for _ in range(200):
        rules = generate_small_policy(generator)
        matcher = create_matcher(rules)
        decisions = [matcher.decide("file_write", target) for target in TARGETS]
        assert [item.allowed for item in decisions] == [
            is_allowed_by_reference(rules, "file_write", item) for item in TARGETS
        ]
        for rule in filter(lambda rule: find_shadowing_rule(matcher, rule), matcher.rules):
            shadowed += 1
            assert rule not in [decision.rule for decision in decisions], (rules, rule)
    assert shadowed > 50


def test_every_widening_of_pinned_policy_is_reported():
    generator, widened = random.Random(7), 0
    for _ in range(300):
        approved = generate_small_policy(generator)
        edited = generator.sample([*approved, *generate_small_policy(generator)[:1]], generator.randint(3, 5))
        pinned, policy = create_matcher(approved), create_matcher(edited)
        if any(
            policy.decide("file_write", item).allowed > pinned.decide("file_write", item).allowed for item in TARGETS
        ):
            widened += 1
            assert list(check_widening(policy, pinned, "p")), (approved, edited)
    assert widened > 50


@pytest.mark.parametrize("shape", ["bash(tool{} *)", "!file_read(**/name{}/**)", "file_write(**/shared/*/{}/**)"])
def test_review_is_linear_in_rule_count(monkeypatch, shape):
    calls, matches = [], Glob.matches
    monkeypatch.setattr(Glob, "matches", lambda *arguments: calls.append(1) or matches(*arguments))

    def count_matches(size):
        calls.clear()
        list(
            load_client("harnage").extract_facts(
                create_context("permissions.json", format_harnage_policy(*map(shape.format, range(size))))
            )
        )
        return len(calls)

    assert count_matches(500) <= 11 * count_matches(50)
