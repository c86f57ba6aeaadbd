import pytest

from tests.trees import expand_placeholders, run_git, write_tree

TOKEN = expand_placeholders("gsk_<<alnum:52>>").decode()


@pytest.fixture
def commit(tree):
    def commit_files(files):
        write_tree(tree, {name: text.replace("@@", TOKEN).encode() for name, text in files.items()})
        run_git("init")
        run_git("add", ".")
        run_git("commit", "--message", "Start")

    return commit_files


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("a.py", "api_key = '@@'  # é", 'import os\napi_key = os.environ["GROQ_API_KEY"]  # é'),
        (
            "a.py",
            '\ufeff#!/bin/python\r\n"""é"""\r\nfrom __future__ import annotations\r\n\r\nf( "@@" )\r\n',
            '\ufeff#!/bin/python\r\n"""é"""\r\nfrom __future__ import annotations\r\nimport os\r\n\r\n'
            'f( os.environ["GROQ_API_KEY"] )\r\n',
        ),
        ("a.py", 'import os\nk = os.getenv("K_TOKEN", "@@")\n', 'import os\nk = os.environ["K_TOKEN"]\n'),
        ("a.py", 'k = ("@@")\nimport os\n', 'import os\nk = (os.environ["GROQ_API_KEY"])\nimport os\n'),
        (
            "a.py",
            'import os\nh = {"A": "Bearer @@"}\n',
            'import os\nh = {"A": "Bearer " + os.environ["GROQ_API_KEY"]}\n',
        ),
        (
            "a.py",
            'import os\nf(password="winter-2031")\ng(password="summer-2032")\n',
            'import os\nf(password=os.environ["PASSWORD"])\ng(password=os.environ["PASSWORD_2"])\n',
        ),
        (
            "a.ts",
            "const serviceToken: string = '@@';\r\n",
            "const serviceToken: string = process.env.SERVICE_TOKEN!;\r\n",
        ),
        ("a.js", 'f({ apiKey: process.env.K_TOKEN || "@@" })', "f({ apiKey: process.env.K_TOKEN })"),
        (
            "a.ts",
            'import process from "node:process";\nf("@@")',
            'import process from "node:process";\nf(process.env.GROQ_API_KEY!)',
        ),
        ("a.py", 'import os\nAPI_KEY_EU: Final = "@@"\n', 'import os\nAPI_KEY_EU: Final = os.environ["API_KEY_EU"]\n'),
        ("a.mjs", "f(`@@`)", "f(process.env.GROQ_API_KEY)"),
    ],
)
def test_credential_becomes_a_lookup(tree, run, commit, name, before, after):
    commit({name: before})
    (tree / name).chmod(0o750)

    first, second = run("fix"), run("fix")

    assert (tree / name).read_bytes() == after.encode()
    assert (tree / name).stat().st_mode & 0o777 == 0o750
    assert "Rotate" in first.out and TOKEN not in first.out
    assert second == (0, "Nothing to fix.\n", "")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.py", "# @@"),
        ("a.py", '"""@@"""'),
        ("a.py", 'k = "a " "@@"'),
        ("a.py", 'k = b"@@"'),
        ("a.py", 'k = f"{x} @@"'),
        ("a.py", 'k = "@@ @@ @@"'),
        ("a.py", 'def f(os):\n    return "@@"'),
        ("a.py", 'k = "@@"\ndef broken(:'),
        ("a.py", 'match k:\n    case "@@": pass'),
        ("a.ts", 'enum K { A = "@@" }'),
        ("a.ts", 'import process from "./step";\nf("@@");'),
        ("a.ts", "sql`@@`;"),
        ("a.ts", 'f({"@@": 1});'),
        ("a.tsx", '<A k="@@" />;'),
        ("a.ts", 'type K = "@@";'),
        ("a.ts", 'const k = "@@" as const;'),
        ("a.ts", 'function f(process) { return "@@"; }'),
    ],
)
def test_unsafe_edit_is_skipped(tree, run, commit, name, text):
    commit({name: text})
    assert "manually" in run("fix").out
    assert run_git("status", "--porcelain") == ""


@pytest.mark.parametrize("state", ["no repository", "untracked", "staged", "edited"])
def test_only_copy_is_kept(tree, run, commit, state):
    if state != "no repository":
        commit({"a.py" if state == "edited" else "b.py": "pass"})
    write_tree(tree, {"a.py": f'k = "{TOKEN}"'})
    if state == "staged":
        run_git("add", ".")
    assert "only copy" in run("fix").out
    assert (tree / "a.py").read_text() == f'k = "{TOKEN}"'


def test_diff_is_masked_and_writes_nothing(run, commit):
    commit({"a.py": 'k = "@@"\n'})
    output = run("fix", "--diff").out
    assert '-k = "********"\n+import os\n+k = os.environ["GROQ_API_KEY"]\n' in output
    assert run_git("status", "--porcelain") == ""


def test_waived_credential_is_skipped(run, commit):
    config = '[[waivers]]\nrule = "secret/in-source"\npath = "a.py"\nreason = "Revoked."'
    commit({"a.py": 'k = "@@"\n', "harness-audit.toml": config})
    assert run("fix").out == "Nothing to fix.\n"


def test_state_is_ignored_and_adjacent_source_is_not(tree, run, scan, commit):
    commit({".gitignore": "dist\r\nbuild", "agents/bot/bot.yaml": "name: bot"})
    write_tree(tree, {"agents/bot/runs/1/a.log": "a", "agents/bot/runs/2/a.log": "a", "agents/bot/[1].log": "a"})

    run("fix")
    run("fix")

    assert (tree / ".gitignore").read_bytes() == b"dist\r\nbuild\r\n/agents/bot/\\[1].log\r\n/agents/bot/runs/\r\n"
    assert scan({}).at() == []


def test_tracked_state_needs_git_rm(tree, run, commit):
    commit({"agents/bot/run.log": "a", "main.py": "pass"})
    assert "git rm --cached" in run("fix").out
    run("fix")
    assert (tree / ".gitignore").read_text() == "/agents/\n"


def test_nothing_is_written_through_a_link(tree, run, commit):
    commit({"a.py": 'k = "@@"\n'})
    write_tree(tree.parent, {"outside": "dist\n", "tree/app/agents/bot/run.log": "a"})
    (tree / "app/.gitignore").symlink_to(tree.parent / "outside")
    (tree / "b.py").symlink_to("a.py")

    assert "it is a link" in run("fix", "app").out
    assert run("fix", "b.py").status == 2
    assert (tree.parent / "outside").read_text() == "dist\n"
    assert TOKEN in (tree / "a.py").read_text()
