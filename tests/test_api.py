import subprocess
import sys

import pytest

import auditor
from auditor.model.settings import Config
from auditor.reports import render
from tests.integrations.action_runner import PROJECT
from tests.repositories import SECRET, format_secret, init_repository
from tests.trees import write_tree


def test_scan_returns_what_the_command_prints(tree, run):
    init_repository({"bot/old.py": format_secret()})
    write_tree(".", {"bot/new.py": format_secret(number=2)})
    result = auditor.scan(tree / "bot", since="main", select="secret", fail_on="low")
    assert not result.passed
    assert [(finding.rule, finding.location.path) for finding in result.failing] == [(SECRET, "bot/new.py")]
    arguments = (tree / "bot", "--since", "main", "--select", "secret", "--fail-on", "low", "--format", "json")
    assert render(result, "json") == run("scan", *arguments).out


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"fail_on": "severe"}, "fail-on cannot be"), ({"select": ["secrets"]}, "'secret'"), ({}, "nothing to audit")],
)
def test_bad_usage_raises(tree, options, cause):
    with pytest.raises(auditor.AuditError, match=cause):
        auditor.scan(**options)


def test_package_import_defers_pipeline_modules():
    code = "import sys, auditor; print(*sorted(name for name in sys.modules if name.startswith('auditor')))"
    module_names = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert module_names.split() == ["auditor", "auditor.errors", "auditor.version"]


def test_shell_completes_rule_names(executable):
    completion_environment = {
        "_HARNESS_AUDIT_COMPLETE": "bash_complete",
        "COMP_WORDS": "harness-audit scan --ignore secret/in-so",
    }
    completion = subprocess.run(
        [executable], env=completion_environment | {"COMP_CWORD": "3"}, capture_output=True, text=True, check=True
    )
    assert completion.stdout.split() == [f"plain,{SECRET}"]


def test_docs_list_every_config_key_and_keyword():
    configuration, api = ((PROJECT / "docs" / name).read_text("utf-8") for name in ("configuration.md", "api.md"))
    assert [key for key in Config.__struct_encode_fields__ if f"| `{key}` |" not in configuration] == []
    assert [name for name in auditor.scan.__kwdefaults__ if f"`{name}`" not in api] == []
