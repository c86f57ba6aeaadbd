import json

import pytest

from auditor.project.import_graph import get_imported_paths
from auditor.project.modules import resolve_module
from tests.project.support import create_project

MAIN_GUARD = 'if __name__ == "__main__":\n    pass\n'


def resolve(files, importer, specifier):
    project = create_project({importer: ""} | files)
    return resolve_module(project, project.files[importer], specifier)


def create_files(*paths):
    return dict.fromkeys(paths, "")


@pytest.mark.parametrize(
    ("importer", "specifier", "expected", "other_files"),
    [
        ("bot/main.py", "bot.tools", "bot/tools/__init__.py", create_files("bot/__init__.py", "bot/tools.py")),
        ("bot/a/main.py", "..b.client", "bot/b/client.py", {}),
        ("bot/main.py", ".", "bot/__init__.py", {}),
        ("tests/test_a.py", "bot.cli", "src/bot/cli.py", {}),
        ("main.py", "acme.net.client", "acme/net/client.py", {}),
        ("scripts/run.py", "helper", "scripts/helper.py", {}),
        ("bot/run.py", "helper", "bot/helper.py", {"bot/__init__.py": "", "bot/run.py": MAIN_GUARD}),
        ("run.py", "secrets", "secrets.py", {"run.py": MAIN_GUARD}),
        ("run.py", "bot", "lib/bot/__init__.py", {"pyproject.toml": '[tool.setuptools]\npackage-dir = {"" = "lib"}'}),
        ("run.py", "bot", "lib/bot/__init__.py", {"setup.cfg": "[options]\npackage_dir =\n    =lib\n"}),
        (
            "apps/cli/main.py",
            "core",
            "libs/a/src/core/__init__.py",
            {
                "apps/cli/pyproject.toml": '[project]\ndependencies = ["Acme_Core>=1"]',
                "libs/a/pyproject.toml": '[project]\nname = "acme-core"',
            },
        ),
    ],
)
def test_python_resolves_first_party_module(importer, specifier, expected, other_files):
    assert resolve({expected: ""} | other_files, importer, specifier) == (expected,)


@pytest.mark.parametrize(
    ("specifier", "files"),
    [
        ("openai", create_files("bot/__init__.py", "bot/providers/__init__.py", "bot/providers/openai.py")),
        ("openai", create_files("bot/__init__.py", "bot/providers/openai.py")),
        ("openai", {"bot/providers/openai.py": "import openai"}),
        (
            "openai",
            create_files("bot/__init__.py", "bot/providers/openai.py")
            | {"bot/providers/demo.py": f"from . import azure\n{MAIN_GUARD}"},
        ),
        ("docker.errors", create_files("docker/Dockerfile", "docker/build.py")),
        ("logging", create_files("bot/logging.py")),
        ("openai", create_files("tests/fake/pyproject.toml", "tests/fake/openai/__init__.py")),
        ("agents", create_files("bot/pyproject.toml", "other/pyproject.toml", "other/agents/__init__.py")),
    ],
)
def test_python_module_does_not_shadow_library(specifier, files):
    assert resolve(files, "bot/providers/azure.py", specifier) == ()


def test_python_package_resolves_when_it_is_the_working_directory(tree):
    assert resolve(create_files("__init__.py", "net/client.py"), "main.py", f"{tree.name}.net.client") == (
        "net/client.py",
    )


def test_python_import_loads_named_submodules_and_own_package():
    files = {"bot/main.py": "from bot.tools import shell, NAME\nfrom .net import client"}
    files |= create_files("bot/__init__.py", "bot/tools/__init__.py", "bot/tools/shell.py", "bot/net/client.py")
    assert get_imported_paths(create_project(files), "bot/main.py") == [
        "bot/tools/__init__.py",
        "bot/tools/shell.py",
        "bot/net/client.py",
        "bot/__init__.py",
    ]


WORKSPACE = {"package.json": {"workspaces": ["libs/*"]}}


@pytest.mark.parametrize(
    ("specifier", "expected", "documents"),
    [
        ("./a", "app/a.ts", {}),
        ("./a.js", "app/a.tsx", {}),
        ("./a.mjs", "app/a.mts", {}),
        ("./a", "app/a/index.js", {}),
        ("..", "index.ts", {}),
        ("./a.json", "app/a.json", {}),
        ("./a?worker", "app/a.ts", {}),
        ("@/a", "src/a.ts", {}),
        ("$lib/a", "src/lib/a.ts", {}),
        ("net/a", "code/net/a.ts", {"jsconfig.json": {"compilerOptions": {"baseUrl": "code"}}}),
        (
            "@app/net/a",
            "net/a.ts",
            {"tsconfig.json": {"compilerOptions": {"paths": {"@app/*": ["x/*"], "@app/net/*": ["y/*", "net/*"]}}}},
        ),
        (
            "@app/a",
            "shared/a.ts",
            {
                "app/tsconfig.json": {"extends": ["../config/old", "../config/base"]},
                "config/old.json": {"compilerOptions": {"paths": {"@app/*": ["../old/*"]}}},
                "config/base.json": {
                    "extends": "./base.json",
                    "compilerOptions": {"paths": {"@app/*": ["../shared/*"]}},
                },
                "old/a.json": {},
            },
        ),
        (
            "@app/a",
            "code/a.ts",
            {
                "tsconfig.json": {"references": [{"path": "./tsconfig.app.json"}]},
                "tsconfig.app.json": {"compilerOptions": {"paths": {"@app/*": ["./code/*"]}}},
            },
        ),
        ("#net/a", "net/a.js", {"package.json": {"imports": {"#net/*": {"node": "./net/*.js"}}}}),
        ("bot/a", "x/a.js", {"package.json": {"name": "bot", "exports": {"./a": "./x/a.js"}}}),
        ("@q/r", "libs/r/start.js", WORKSPACE | {"libs/r/package.json": {"name": "@q/r", "main": "start.js"}}),
        ("@q/r", "libs/r/src/index.ts", WORKSPACE | {"libs/r/package.json": {"name": "@q/r", "main": "dist/index.js"}}),
        (
            "@q/r/a",
            "libs/r/code/b.ts",
            {
                "pnpm-workspace.yaml": {"packages": ["libs/**"]},
                "libs/r/package.json": {
                    "name": "@q/r",
                    "exports": {"./a": {"types": "./o/b.d.ts", "import": "./o/b.js"}},
                },
                "libs/r/tsconfig.json": {"compilerOptions": {"outDir": "o", "rootDir": "code"}},
            },
        ),
        ("r", "r/index.js", {"app/package.json": {"dependencies": {"r": "file:../r"}}, "r/package.json": {}}),
    ],
)
def test_javascript_resolves_first_party_module(specifier, expected, documents):
    files = {path: json.dumps(document) for path, document in documents.items()}
    assert resolve(files | {expected: ""}, "app/main.ts", specifier) == (expected,)


@pytest.mark.parametrize("workspaces", [[], ["libs/*", "!libs/openai"]])
def test_javascript_package_outside_workspace_does_not_shadow_library(workspaces):
    files = {
        "package.json": json.dumps({"workspaces": workspaces}),
        "libs/openai/package.json": '{"name": "openai"}',
        "libs/openai/index.js": "",
        "app/openai.ts": "",
    }
    assert resolve(files, "app/main.ts", "openai") == ()


GO_FILES = {
    "go.work": "go 1.26\nuse (\n\t./app\n\t./core // shared\n)\n",
    "app/go.mod": "module acme.dev/app\nrequire acme.dev/net v1.0.0\nreplace acme.dev/net v1.0.0 => ../net\n",
    "core/go.mod": "module acme.dev/core\n",
    "app/internal/a/gen.go": "//go:build ignore\n\npackage main\n",
} | create_files(
    "app/flags.go",
    "app/internal/a/a.go",
    "app/internal/a/b.go",
    "app/internal/a/a_test.go",
    "core/log/log.go",
    "net/net.go",
)


@pytest.mark.parametrize(
    ("specifier", "expected"),
    [
        (".", ("app/flags.go", "app/main.go")),
        ("acme.dev/app/internal/a", ("app/internal/a/a.go", "app/internal/a/b.go")),
        ("acme.dev/core/log", ("core/log/log.go",)),
        ("acme.dev/net", ("net/net.go",)),
        ("acme.dev/application", ()),
        ("net", ()),
    ],
)
def test_go_resolves_package(specifier, expected):
    assert resolve(GO_FILES, "app/main.go", specifier) == expected


RUST_FILES = {
    "Cargo.toml": '[workspace]\n[workspace.dependencies]\nacme-core = { path = "core" }\n',
    "cli/Cargo.toml": '[package]\nname = "acme-cli"\n[dependencies]\nacme-core.workspace = true\nreqwest = "1"\n',
    "cli/src/main.rs": 'mod a;\n#[path = "os/unix.rs"]\nmod sys;\nmod inline { pub mod deep; }\n',
    "cli/src/a.rs": "pub mod b;\npub(crate) mod c;\n",
    "core/Cargo.toml": '[package]\nname = "acme-core"\n',
    "core/src/lib.rs": "pub mod net;\n",
} | create_files(
    "cli/src/a/b.rs",
    "cli/src/a/c/mod.rs",
    "cli/src/os/unix.rs",
    "cli/src/inline/deep.rs",
    "cli/src/lib.rs",
    "core/src/net.rs",
)


@pytest.mark.parametrize(
    ("importer", "specifier", "expected"),
    [
        ("main.rs", "crate::a::b", ("cli/src/a/b.rs",)),
        ("main.rs", "sys", ("cli/src/os/unix.rs",)),
        ("main.rs", "inline", ("cli/src/main.rs",)),
        ("main.rs", "self::inline::deep", ("cli/src/inline/deep.rs",)),
        ("main.rs", "acme_cli", ("cli/src/lib.rs",)),
        ("a/b.rs", "super::c", ("cli/src/a/c/mod.rs",)),
        ("a/b.rs", "super::super", ("cli/src/main.rs",)),
        ("a/b.rs", "acme_core::net", ("core/src/net.rs",)),
        ("a/b.rs", "acme_core::net::Client", ()),
        ("a/b.rs", "reqwest", ()),
    ],
)
def test_rust_resolves_module(importer, specifier, expected):
    assert resolve(RUST_FILES, f"cli/src/{importer}", specifier) == expected
