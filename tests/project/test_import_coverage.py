import pytest

RULE = "coverage/unresolved-import"
PACKAGE = {"bot/__init__.py": ""}


@pytest.mark.parametrize(
    ("path", "source", "other_files"),
    [
        ("bot/a.py", "from .absent import b", PACKAGE),
        ("bot/a.py", "lazy import bot.absent", PACKAGE),
        ("a.ts", 'import "./absent.js";', {}),
        ("a.ts", 'import "@app/absent";', {"tsconfig.json": '{"compilerOptions": {"paths": {"@app/*": ["./src/*"]}}}'}),
        ("a.go", 'package a; import "acme.dev/a/absent"', {"go.mod": "module acme.dev/a"}),
        ("src/lib.rs", "mod absent;", {"Cargo.toml": '[package]\nname = "a"'}),
    ],
)
def test_missing_first_party_module_is_reported(scan, path, source, other_files):
    assert scan({path: source} | other_files).at(RULE) == [(RULE, f"{path}:1")]


@pytest.mark.parametrize(
    "files",
    [
        PACKAGE | {"bot/a.py": "from bot._version import b\nfrom . import name\nimport absent.library"},
        PACKAGE | {"bot/a.py": "import bot.native", "bot/native.pyi": ""},
        PACKAGE | {"bot/a.py": "if TYPE_CHECKING:\n    import bot.absent"},
        PACKAGE | {"tests/test_a.py": "import bot.absent"},
        PACKAGE | {"bot/a.py": "import bot.api", "bot/api.py": "", "harness-audit.toml": 'exclude = ["bot/api.py"]'},
        {"scripts/integration/a.ts": 'import "@/absent";'},
        {"vendor/ink/App.js": 'import "./absent.js";'},
        {"google/acme/a.py": "import google.cloud.storage"},
        {"a.ts": 'import "./a.css"; import { B } from "./b"; import "absent";', "b.d.ts": ""},
        {"a.ts": 'import "./api/b";', "api/b.ts": "", "harness-audit.toml": 'exclude = ["api"]'},
        {"package.json": '{"scripts": {"build": "node scripts/a.js"}}', "scripts/a.js": 'import "../src/absent.js";'},
    ],
)
def test_import_that_hides_no_shipped_code_is_not_reported(scan, files):
    assert scan(files).at(RULE) == []


def test_missing_module_is_reported_once(scan):
    report = scan({"a/b.ts": 'import "../absent";', "c.ts": 'import "./absent";'})
    assert report.at(RULE) == [(RULE, "a/b.ts:1")]


def test_script_that_the_product_runs_is_reported(scan):
    files = {"package.json": '{"scripts": {"postinstall": "node scripts/a.js"}}', "scripts/a.js": 'import "./b.js";'}
    assert scan(files).at(RULE) == [(RULE, "scripts/a.js:1")]


def test_unmodeled_packages_exclude_standard_cataloged_and_first_party_modules(scan):
    report = scan(
        {
            "a.py": "import os, openai, requests, b\nimport zorvex.client\nimport zorvex, google.cloud.zorvex.a",
            "b.py": "import niquests",
            "a.ts": 'import "fs"; import "node:test"; import "openai/a"; import "@zorvex/sdk/a"; import type A from"c"',
            "tests/test_a.py": "import quillon",
        }
    )
    packages = report["coverage"]["unmodeled_packages"]
    assert [(item["name"], item["location"]["path"], item["location"]["line"]) for item in packages] == [
        ("@zorvex/sdk", "a.ts", 1),
        ("google.cloud.zorvex", "a.py", 3),
        ("zorvex", "a.py", 2),
    ]
