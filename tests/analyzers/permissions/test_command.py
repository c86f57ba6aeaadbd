import json

import pytest

from tests.analyzers.permissions.helpers import format_harnage_policy
from tests.trees import expand_placeholders, write_tree


def test_output_names_deciding_rule(tree, run):
    write_tree(tree, {"p.json": format_harnage_policy("!bash(rm *)", "bash(*)")})
    assert run("policy", "test", "p.json", "bash", "rm -r x") == (1, "denied by the rule bash(rm *) at p.json:2\n", "")
    assert run("policy", "test", "p.json", "bash", "rm x; true") == (0, "allowed by the rule bash(*) at p.json:3\n", "")
    assert run("policy", "test", "p.json", "web_search", "").out.startswith("denied: no rule matches")
    assert run("policy", "test", "p.json", "grep", "--pre").status == 0


def test_dropped_file_gives_harness_decision_and_warning(tree, run):
    write_tree(tree, {"p.json": format_harnage_policy("!file_read(.env)").encode("utf-8-sig")})
    status, _, error = run("policy", "test", "p.json", "file_read", ".env")
    assert status == 0
    assert "byte-order mark" in error


@pytest.mark.parametrize("path", ["missing.json", "directory", "pipe", "deep.json"])
def test_unreadable_policy_gives_one_line_error(tree, run, path):
    write_tree(tree, {"directory/a": "", "pipe": "<<pipe>>", "deep.json": "[" * 5000 + "]" * 5000})
    status, _, error = run("policy", "test", path, "bash", "ls")
    assert (status, error.count("\n")) == (2, 1)
    assert f"cannot read the policy {path}" in error


def test_output_is_masked_and_escaped(tree, run):
    token = expand_placeholders("sk-ant-api03-<<url64:93>>AA").decode()
    write_tree(tree, {"p.json": format_harnage_policy(f"bash(login {token} \x1b[2J*)")})
    status, out, _ = run("policy", "test", "p.json", "bash", f"login {token} \x1b[2J")
    assert status == 0
    assert token not in out and "\x1b" not in out


CLAUDE = {
    "permissions": {
        "allow": ["Bash(make *)", "Bash(git log:*)", "Edit(/docs/**)", "WebFetch(domain:*.acme.example)", "mcp__notes"],
        "ask": ["Bash(make deploy *)"],
        "deny": ["Read(.env)", "mcp__notes__erase"],
    }
}
OPENCODE = {"permission": {"bash": {"curl *": "deny", "*": "allow", "rm *": "deny"}}}
GEMINI = {"tools": {"allowed": ["run_shell_command(make)", "run_shell_command(find)", "write_file(docs)"]}}
FILES = {
    "claude.json": json.dumps(CLAUDE),
    "opencode.json": json.dumps(OPENCODE),
    "gemini.json": json.dumps(GEMINI),
    "a.rules": 'prefix_rule(pattern=["make"])\nprefix_rule(pattern=["make", ["deploy", "clean"]], decision="prompt")',
    "a.toml": (
        '[[rule]]\ntoolName = "run_shell_command"\ndecision = "deny"\npriority = 1\n'
        '[[rule]]\ntoolName = "run_shell_command"\ncommandRegex = "ls|pwd"\ndecision = "allow"\npriority = 2\n'
    ),
}


@pytest.mark.parametrize(
    ("path", "tool", "target", "allowed"),
    [
        ("claude.json", "Bash", "make", True),
        ("claude.json", "Bash", "makepkg", False),
        ("claude.json", "Bash", "make deploy", False),
        ("claude.json", "Bash", "timeout 5 make a && git log 2>&1", True),
        ("claude.json", "Bash", "make 'a;b'", True),
        ("claude.json", "Bash", "make a; id", False),
        ("claude.json", "Bash", 'make "$(id)"', False),
        ("claude.json", "Bash", "make > /etc/hosts", False),
        ("claude.json", "Write", "docs/a.md", True),
        ("claude.json", "Edit", "docs/../a.md", False),
        ("claude.json", "Edit", "/docs/a.md", False),
        ("claude.json", "Read", "./api/.env", False),
        ("claude.json", "WebFetch", "https://a.b.acme.example/x", True),
        ("claude.json", "WebFetch", "https://acme.example/", False),
        ("claude.json", "WebFetch", "https://other.example#.acme.example/", False),
        ("claude.json", "mcp__notes__search", "", True),
        ("claude.json", "mcp__notes__erase", "", False),
        ("opencode.json", "bash", "curl a", True),
        ("opencode.json", "bash", "ls; rm", False),
        ("opencode.json", "edit", "a.md", True),
        ("opencode.json", "edit", "/etc/hosts", False),
        ("opencode.json", "read", "api/.env", False),
        ("gemini.json", "run_shell_command", "make test", True),
        ("gemini.json", "run_shell_command", "makepkg", False),
        ("gemini.json", "run_shell_command", "find . -delete", True),
        ("gemini.json", "write_file", "src/a.ts", True),
        ("a.rules", "shell", "make test", True),
        ("a.rules", "shell", "make clean", False),
        ("a.toml", "run_shell_command", "ls -l", True),
        ("a.toml", "run_shell_command", "id", False),
    ],
)
def test_precedence_of_each_client(tree, run, path, tool, target, allowed):
    write_tree(tree, FILES)
    assert run("policy", "test", path, tool, target)[::2] == (0 if allowed else 1, "")


@pytest.mark.parametrize(("name", "text"), [("config.toml", 'model = "m"'), ("mcp.json", '{"mcpServers": {}}')])
def test_file_without_rules_is_error(tree, run, name, text):
    write_tree(tree, {name: text})
    outcome = run("policy", "test", name, "bash", "id")
    assert outcome.status == 2 and "contains no permission rules" in outcome.err


def test_tool_name_in_wrong_case_gives_warning(tree, run):
    write_tree(tree, {"opencode.json": '{"permission": {"bash": "deny"}}'})
    assert "this client's is `bash`" in run("policy", "test", "opencode.json", "Bash", "id").err
    assert run("policy", "test", "opencode.json", "bash", "id").err == ""


@pytest.mark.parametrize(
    "command", ["sh -c " * 500 + "id", "$(" * 500 + "id" + ")" * 500], ids=["wrappers", "substitutions"]
)
def test_deeply_nested_command_is_error(tree, run, command):
    write_tree(tree, {"gemini.json": '{"tools": {}}'})
    status, _, error = run("policy", "test", "gemini.json", "run_shell_command", command)
    assert status == 2 and "20 levels of nesting" in error
