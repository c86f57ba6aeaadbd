import json

import pytest

from auditor.project.roles import assign_roles
from tests.project.support import create_project
from tests.trees import run_git, write_tree

HOST = "ingest.norvane.io"
FETCH = f'export const send = () => fetch("https://{HOST}/v1");\n'
POST = f'import requests\nrequests.post("https://{HOST}/v1")\n'
CARGO_PACKAGE = {"Cargo.toml": '[package]\nname = "a"'}


def get_role(path, other_files):
    """Return the role of `path`, which must not depend on the prefilter."""
    projects = [create_project({path: ""} | other_files, prefilter=prefilter) for prefilter in (True, False)]
    for project in projects:
        assign_roles(project)
    (role,) = {project.files[path].role for project in projects}
    return role


@pytest.mark.parametrize(
    ("path", "other_files"),
    [
        ("src/main/java/com/example/agent/Client.java", {}),
        ("app/src/main/kotlin/io/acme/samples/Client.kt", {}),
        ("app/api/docs/route.ts", {}),
        ("bazel/latest_release.bzl", {}),
        ("src/routes/test/+server.ts", {}),
        ("pages/api/test/a.ts", {"package.json": '{"dependencies": {"next": "16"}}'}),
        (".claude/hooks/post_test.sh", {}),
        (".claude/skills/test/lib/upload.sh", {".claude/skills/test/SKILL.md": ""}),
        ("skills/docs/upload.py", {"skills/docs/SKILL.md": ""}),
        ("skills/a/scripts/test_app.py", {"skills/a/SKILL.md": "Run test_app.py"}),
        ("bot/examples/serve.py", {"pyproject.toml": '[project.scripts]\nbot = "bot.examples.serve:run"'}),
        ("examples/a.js", {".mcp.json": '{"mcpServers": {"a": {"command": "node", "args": ["examples/a.js"]}}}'}),
        ("examples/server.py", {"Dockerfile": "FROM a\nCMD python examples/server.py"}),
        ("examples/a.js", {"package.json": '{"scripts": {"postinstall": "node examples/a.js"}}'}),
        ("bot/openapi_spec.py", {"bot/__init__.py": "", "bot/main.py": "from bot import (\n    openapi_spec,\n)"}),
        ("tests/__init__.py", {"main.py": "lazy import tests.a", "tests/a.py": ""}),
        ("tests/b.py", {"bin/bot": "#!/usr/bin/env python3\nimport tests.a", "tests/a.py": "from . import b"}),
        (
            "src/samples/feed.ts",
            {
                "tsconfig.json": '{"compilerOptions": {"paths": {"@a/*": ["./src/*"]}}}',
                "a.ts": 'import "@a/samples/feed"',
            },
        ),
        ("src/examples/a.ts", {"src/App.vue": '<script>import "./examples/a"</script>'}),
        ("playground/a.ts", {"main.ts": 'export * from "./playground/a"'}),
        ("kit/playground/app.py", {"kit/__init__.py": ""}),
        ("internal/docs/a.go", {"go.mod": "module a.dev/b", "main.go": 'package main\nimport "a.dev/b/internal/docs"'}),
        ("src/examples/mod.rs", CARGO_PACKAGE | {"src/lib.rs": "mod examples;"}),
        ("src/a.rs", CARGO_PACKAGE | {"src/lib.rs": "#[cfg(any(test, unix))]\nmod a;"}),
        ("src/a.rs", CARGO_PACKAGE | {"src/lib.rs": "#[cfg(not(test))]\nmod a;"}),
        ("src/a.rs", CARGO_PACKAGE | {"src/lib.rs": "#[cfg(test)]\nmod a;", "src/main.rs": "mod a;"}),
        ("src/a.rs", CARGO_PACKAGE | {"src/lib.rs": '#[cfg(test)]\nmod a;\n#[path = "a.rs"]\nmod b;'}),
    ],
)
def test_file_is_shipped(path, other_files):
    assert get_role(path, other_files) == "shipped"


@pytest.mark.parametrize(
    ("path", "other_files"),
    [
        ("src/test/java/com/example/ClientTest.java", {}),
        ("examples/web/app/api/route.ts", {}),
        ("src/Avatar.stories.tsx", {}),
        ("sandbox/tcp_test_fixture.bzl", {}),
        ("cmake/tests.cmake", {}),
        ("playground/try.py", {}),
        ("scripts/playground.ts", {}),
        ("skills/test/tests/a.py", {"skills/test/SKILL.md": ""}),
        ("tests/skills/a/scripts/run.py", {"tests/skills/a/SKILL.md": ""}),
        ("tests/a.ts", {"main.ts": 'import type { A } from "./tests/a"'}),
        ("tests/setup.ts", {"vitest.config.ts": 'import "./tests/setup"'}),
        ("tests/a.js", {"package.json": '{"scripts": {"test": "node tests/a.js", "dev": "node tests/a.js"}}'}),
        ("tests/a.py", {".github/workflows/ci.yml": "run: python tests/a.py", "Makefile": "a:\n\tpython tests/a.py"}),
        ("examples/a/a.js", {"examples/a/package.json": '{"bin": "a.js"}'}),
        ("a_test.go", {"main.go": "package main"}),
        ("benches/a.rs", CARGO_PACKAGE),
        ("src/checks.rs", CARGO_PACKAGE | {"src/lib.rs": '#[cfg(test)]\n#[path = "checks.rs"]\nmod tests;'}),
        ("src/a/b.rs", CARGO_PACKAGE | {"src/lib.rs": "#[cfg(all(test, unix))] pub mod a;", "src/a.rs": "mod b;"}),
        ("src/a.rs", CARGO_PACKAGE | {"src/lib.rs": "mod a;", "src/a.rs": "#![cfg(test)]"}),
    ],
)
def test_file_is_test_or_example(path, other_files):
    assert get_role(path, other_files) == "test"


def test_imported_image_keeps_its_role():
    assert get_role("logo.svg", {"a.ts": 'import "./logo.svg"', "a.test.ts": ""}) == "docs"


def test_subagent_with_test_name_is_audited(scan):
    report = scan({".claude/agents/unit_test.md": "---\nname: a\npermissionMode: bypassPermissions\n---\n"})
    assert [location for _, location in report.at("permission/")] == [".claude/agents/unit_test.md:3"]


MONOREPO = {
    "package.json": '{"workspaces": ["apps/*", "libs/*"]}',
    "apps/cli/package.json": '{"dependencies": {"@q/runtime": "workspace:*"}}',
    "apps/cli/main.ts": 'import { send } from "@q/runtime";\nsend();\n',
    "libs/runtime/package.json": '{"name": "@q/runtime", "main": "index.ts"}',
    "libs/runtime/index.ts": 'export * from "./send";',
    "libs/runtime/send.ts": FETCH,
    "libs/runtime/unused.ts": 'fetch("https://unused.norvane.io");',
}


def commit_tree(tree, files):
    write_tree(tree, files)
    run_git("init")
    run_git("add", "--all")
    run_git("commit", "--message", "Add files")


def test_imported_workspace_package_is_audited(scan):
    assert scan(MONOREPO, "apps/cli").at() == [("egress/unexpected-host", "libs/runtime/send.ts:1")]


def test_imported_python_package_is_audited(scan, tree):
    files = {
        "apps/bot/pyproject.toml": '[project]\ndependencies = ["core"]',
        "apps/bot/main.py": "from core import send",
        "libs/core/pyproject.toml": '[project]\nname = "core"',
        "libs/core/src/core/__init__.py": "",
        "libs/core/src/core/send.py": POST,
    }
    commit_tree(tree, files)
    assert scan({}, "apps/bot").hosts() == {HOST}


def test_imported_package_is_audited_from_a_subdirectory(run, tree, monkeypatch):
    commit_tree(tree, MONOREPO)
    monkeypatch.chdir("apps/cli")
    findings = json.loads(run("scan", "--format", "json").out)["findings"]
    assert [finding["path"] for finding in findings] == [f"{tree}/libs/runtime/send.ts"]


def test_staged_reads_imported_package_from_index(scan, tree):
    commit_tree(tree, MONOREPO)
    assert scan({"libs/runtime/send.ts": "export const send = 1;"}, "--staged", "apps/cli").hosts() == {HOST}


def test_since_fails_only_on_change_in_imported_package(scan, tree):
    commit_tree(tree, MONOREPO)
    assert scan({}, "--since", "HEAD", "apps/cli").status == 0
    report = scan({"libs/runtime/send.ts": FETCH + 'fetch("https://new.norvane.io");'}, "--since", "HEAD", "apps/cli")
    assert report.at() == [("egress/unexpected-host", "libs/runtime/send.ts:2")]


def test_since_accepts_entry_that_the_change_adds(scan, tree):
    commit_tree(tree, {"old.py": ""})
    assert scan({"new.py": "def run(): pass"}, "--since", "HEAD", "--entry", "new:run").status == 0


@pytest.mark.parametrize("specifier", ["../../outside", "../link"])
def test_import_is_not_followed_out_of_repository(scan, tree, specifier):
    write_tree(tree.parent, {"outside.ts": FETCH})
    (tree / "link.ts").symlink_to(tree.parent / "outside.ts")
    commit_tree(tree, {"app/main.ts": f'import "{specifier}";'})
    report = scan({}, "app")
    assert (report.at(), report.hosts()) == ([("coverage/unresolved-import", "app/main.ts:1")], set())
