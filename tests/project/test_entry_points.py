import json

import pytest

from auditor.errors import AuditError
from auditor.model.settings import Config
from auditor.project.entry_points import find_entry_points
from tests.project.support import create_project

MAIN_GUARD = 'if __name__ == "__main__":\n    pass\n'
GO_MAIN = "package main\n\nfunc main() {}\n"


def list_entry_points(files, **settings):
    """Return the activation of each `path:name`. An import has the name `<import>`."""
    return {
        f"{entry.path}:{entry.name or '<import>' * entry.is_import}": entry.activation
        for entry in find_entry_points(create_project(files, **settings))
    }


@pytest.mark.parametrize(
    "manifest",
    [
        {"pyproject.toml": '[project]\nname = "my_bot"\n[project.scripts]\nx="b.x:run"\nmy-bot="b.cli:App.main [y]"'},
        {"pyproject.toml": '[tool.poetry.scripts]\nfirst = {callable = "b.cli:App.main"}\nx = "b.x:run"'},
        {"setup.cfg": "[options.entry_points]\nconsole_scripts =\n  first = b.cli:App.main\n  x = b.x:run\n"},
        {"setup.py": 'setup(name="bot", entry_points={"console_scripts": ["x=b.x:run", "bot=b.cli:App.main"]})'},
        {"bot_kit-1.0.dist-info/entry_points.txt": "[console_scripts]\na = b.x:run\nbot = b.cli:App.main\n"},
    ],
)
def test_main_python_program_is_default_and_others_are_commands(manifest):
    entry_points = list_entry_points(manifest | {"src/b/cli.py": "", "src/b/x.py": ""})
    assert (entry_points["src/b/cli.py:App.main"], entry_points["src/b/x.py:run"]) == ("default", "command")


def test_entry_point_is_located_at_its_declaration():
    (entry,) = find_entry_points(create_project({"pyproject.toml": '[project.scripts]\nb = "b:run"', "b.py": ""}))
    assert (entry.location.path, entry.location.line, entry.label) == ("pyproject.toml", 2, "program b")


def test_package_json_declares_programs_scripts_and_exports():
    manifest = {
        "name": "@acme/bot",
        "bin": {"admin": "dist/admin.js", "bot": "dist/cli.js"},
        "exports": {".": {"import": "./dist/index.js"}, "./extra": "./dist/extra.js"},
        "scripts": {
            "start": "cross-env A=1 node --import ./src/trace.js src/server.js && npm run migrate",
            "migrate": "tsx watch src/migrate.ts",
            "login": "bun run src/login.ts",
            "postinstall": "node src/install.js",
            "test:unit": "node src/runner.js",
            "lint": "npx eslint src/linted.ts",
        },
    }
    names = ["admin", "cli", "index", "extra", "trace", "server", "migrate", "login", "install", "runner", "linted"]
    assert list_entry_points({"package.json": json.dumps(manifest)} | {f"src/{name}.ts": "" for name in names}) == {
        "src/cli.ts:": "default",
        "src/admin.ts:": "command",
        "src/index.ts:<import>": "default",
        "src/extra.ts:<import>": "opt-in",
        "src/trace.ts:<import>": "default",
        "src/server.ts:": "default",
        "src/migrate.ts:": "default",
        "src/login.ts:": "command",
        "src/install.ts:": "build",
        "src/runner.ts:": "build",
    }


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"Dockerfile": 'FROM a\nCMD ["python", "-u", "a/b/serve.py"]'}, ""),
        ({"Dockerfile": 'FROM a\nENTRYPOINT ["tini", "--", "python3"]\nCMD ["-m", "a.b.serve"]'}, ""),
        ({"Dockerfile": "FROM a\nWORKDIR /srv\nCOPY a/b/serve.py main.py\nCMD python \\\n  main.py"}, ""),
        ({"deploy/Dockerfile": 'FROM a\nCOPY a/b/ /srv/\nWORKDIR /srv\nCMD ["uvicorn", "serve:api"]'}, "api"),
        ({"Dockerfile": 'FROM a\nCMD ["/app/ops/go.sh"]', "ops/go.sh": "cd a/b\nexec python serve.py"}, ""),
        ({"compose.yaml": "services:\n  a:\n    command: uv run --no-dev python -m uvicorn a.b.serve:api"}, "api"),
        ({"Procfile": 'web: gunicorn -w 4 -b 0.0.0.0:80 "a.b.serve:create()"'}, "create"),
        ({"pod.yaml": "kind: Pod\nspec:\n  containers:\n  - command: [python]\n    args: [/app/a/b/serve.py]"}, ""),
        ({"bot.service": "[Service]\nExecStart=-/opt/bot/.venv/bin/python /opt/bot/a/b/serve.py"}, ""),
        (
            {".mcp.json": '{"mcpServers": {"a": {"command": "uv", "args": ["--directory","a/b","run","serve.py"]}}}'},
            "",
        ),
        ({".codex/config.toml": '[mcp_servers.a]\ncommand = "python"\nargs = ["a/b/serve.py"]'}, ""),
        ({"opencode.json": '{"mcp": {"a": {"command": ["python", "./a/b/serve.py"]}}}'}, ""),
        ({".claude/settings.json": '{"hooks": {"Stop": [{"command": "\\"$CLAUDE_PROJECT_DIR\\"/a/b/serve.py"}]}}'}, ""),
    ],
)
def test_deployment_command_is_default(files, expected):
    assert list_entry_points(files | {"a/b/serve.py": ""})[f"a/b/serve.py:{expected}"] == "default"


@pytest.mark.parametrize(
    "files",
    [
        {"Dockerfile": "FROM a\nRUN --mount=type=cache,target=/c python ops/x/fetch.py"},
        {"Dockerfile": "FROM a\nRUN <<EOF\npython ops/x/fetch.py\nEOF\n"},
        {"Makefile": "assets:\n\t@$(PYTHON) ops/x/fetch.py\n"},
        {".github/workflows/ci.yml": "jobs:\n  a:\n    steps:\n    - run: python ops/x/fetch.py"},
        {"Procfile": "release: python ops/x/fetch.py"},
    ],
)
def test_build_step_is_build(files):
    assert list_entry_points(files | {"ops/x/fetch.py": MAIN_GUARD}) == {"ops/x/fetch.py:": "build"}


def test_main_file_that_a_build_step_runs_stays_default():
    assert list_entry_points({"Makefile": "smoke:\n\tpython main.py", "main.py": ""}) == {"main.py:": "default"}


@pytest.mark.parametrize(("path", "expected"), [("src/start.ts", "default"), ("scripts/watch.ts", "build")])
def test_dev_script_is_default_if_it_runs_the_application(path, expected):
    manifest = {"bin": "launcher.js", "scripts": {"dev": f"bun run --cwd . {path}"}}
    files = {"package.json": json.dumps(manifest), "launcher.js": "", "index.js": "", path: ""}
    assert list_entry_points(files) == {"launcher.js:": "default", f"{path}:": expected}


def test_script_that_is_both_built_and_deployed_is_default():
    files = {"Dockerfile": "FROM a\nRUN python a.py --check\nCMD python a.py", "a.py": ""}
    assert list_entry_points(files) == {"a.py:": "default"}


@pytest.mark.parametrize(
    ("package", "path", "source", "name"),
    [
        ("next", "src/app/api/test/route.ts", "export async function POST() {}", "POST"),
        ("next", "app/api/route.ts", "export { handler as GET, other }", "GET"),
        ("next", "pages/api/docs/a.js", "export default function handler() {}", "default"),
        ("@sveltejs/kit", "src/routes/examples/+page.server.ts", "export const load = () => {}", "load"),
        ("nuxt", "server/api/test/a.get.ts", "export default defineEventHandler(f)", "default"),
        ("@remix-run/node", "app/routes/api.docs.tsx", "export function loader() {}", "loader"),
        ("astro", "src/pages/docs/a.json.ts", "export const GET = f", "GET"),
    ],
)
def test_file_based_route_is_default(package, path, source, name):
    files = {"package.json": json.dumps({"dependencies": {package: "1"}}), path: source}
    assert list_entry_points(files) == {f"{path}:<import>": "default", f"{path}:{name}": "default"}
    assert list_entry_points(files | {"package.json": "{}"}) == {}


def test_skill_scripts_are_tools():
    files = {f"skills/a/{path}": "" for path in ("scripts/run.py", "scripts/test_run.py", "named.js", "unnamed.js")}
    assert list_entry_points(files | {"skills/a/SKILL.md": "Run `named.js`."}) == {
        "skills/a/scripts/run.py:": "tool",
        "skills/a/named.js:": "tool",
    }


def test_top_level_script_is_the_program_unless_one_is_declared():
    files = {"main.py": f"import helper\n{MAIN_GUARD}", "helper.py": "", "bot.js": "", "scripts/seed.py": MAIN_GUARD}
    assert list_entry_points(files) == {"main.py:": "default", "bot.js:": "default", "scripts/seed.py:": "command"}
    assert list_entry_points(files | {"package.json": '{"bin": "bot.js"}'}) == {
        "bot.js:": "default",
        "main.py:": "command",
        "scripts/seed.py:": "build",
    }


def test_python_package_has_import_and_main_entry_points():
    paths = "kit/__init__.py", "kit/__main__.py", "kit/admin/__init__.py", "kit/admin/__main__.py", "kit/setup.py"
    assert list_entry_points(dict.fromkeys(paths, "")) == {
        "kit/__init__.py:<import>": "default",
        "kit/__main__.py:": "default",
        "kit/admin/__main__.py:": "command",
    }


def test_go_main_packages_are_ranked_by_module_name():
    files = {"go.mod": "module acme.dev/bot/v2", "gen.go": f"//go:build ignore\n{GO_MAIN}", "a/a.go": "package a"}
    assert list_entry_points(files | {"cmd/admin/main.go": GO_MAIN, "cmd/bot/run.go": GO_MAIN}) == {
        "cmd/bot/run.go:main": "default",
        "cmd/admin/main.go:main": "command",
        "gen.go:main": "build",
    }


def test_cargo_binaries_are_ranked_in_their_workspace():
    files = {
        "Cargo.toml": "[workspace]",
        "cli/Cargo.toml": '[package]\nname = "acme-cli"\n[[bin]]\nname = "acme"\npath = "src/main.rs"',
        "exec/Cargo.toml": '[package]\nname = "acme-exec"',
    } | dict.fromkeys(["cli/src/main.rs", "cli/build.rs", "cli/src/bin/dump/main.rs", "exec/src/main.rs"], "")
    assert list_entry_points(files) == {
        "cli/src/main.rs:main": "default",
        "cli/src/bin/dump/main.rs:main": "command",
        "exec/src/main.rs:main": "command",
        "cli/build.rs:main": "build",
    }


@pytest.mark.parametrize(
    ("module", "path"), [("kit.agent", "src/kit/agent.py"), ("lib/agent", "lib/agent.ts"), ("kit", "lib/agent.ts")]
)
def test_configured_entry_replaces_runtime_entry_points(module, path):
    files = {"package.json": '{"name": "kit", "main": "lib/agent.js"}', "main.py": MAIN_GUARD, "setup.py": "", path: ""}
    entry_points = list_entry_points(files, config=Config(entry=(f"{module}:Agent.run",)))
    assert entry_points == {f"{path}:Agent.run": "default", "setup.py:": "build"}


def test_configured_entry_without_module_is_an_error():
    with pytest.raises(AuditError, match='module "kit" of --entry "kit:run" is not in'):
        list_entry_points({"main.py": ""}, config=Config(entry=("kit:run",)))
