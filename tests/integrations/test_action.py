import json
import os
import re
import tomllib
from pathlib import Path

import pytest
import yaml

from tests.integrations.action_runner import ACTION, PROJECT, Job, create_relocated_python
from tests.repositories import SECRET, commit_files, format_secret, init_repository
from tests.trees import run_git, write_tree

PULL_REQUEST = {"base_ref": "main"}
QUEUE_REF = "refs/heads/gh-readonly-queue/main/pr-2-0123abc"
UPLOAD = {"upload-sarif": "true"}


@pytest.fixture(autouse=True)
def checkout(tree):
    init_repository({"bots/a/old.py": format_secret()})
    run_git("update-ref", "refs/remotes/origin/main", "main")


def create_merge_group_context():
    """Return the `github` context of a queue entry whose commit is HEAD."""
    event = {"base_ref": "refs/heads/main", "base_sha": run_git("rev-parse", "HEAD^")}
    return {"ref": QUEUE_REF, **{f"event.merge_group.{key}": value for key, value in event.items()}}


def read_uploaded_sarif(job):
    run = json.loads(Path(job.action_inputs["upload"]["sarif_file"]).read_text())["runs"][0]
    paths = [result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] for result in run["results"]]
    return run["automationDetails"]["id"], paths


def test_existing_findings_pass_on_pull_request_and_fail_on_push():
    job = Job(github=PULL_REQUEST)
    assert (job.status, job.outputs["exit-code"], "upload" in job.action_inputs) == (0, "0", False), job.log
    assert Job().status == 1
    assert Job({"since": "none"}, PULL_REQUEST).status == 1


def test_merge_queue_passes_existing_findings():
    commit_files({"bots/a/new.py": "print('ready')\n"})
    job = Job(github=create_merge_group_context())
    assert job.status == 0, job.log


def test_merge_queue_fails_on_finding_of_previous_entry():
    commit_files({"bots/a/first.py": format_secret(number=2)})
    commit_files({"bots/a/second.py": "print('ready')\n"})
    job = Job(github=create_merge_group_context())
    assert job.status == 1
    assert "::error file=bots/a/first.py,line=1," in job.log


def test_merge_queue_applies_approval_only_after_it_is_merged():
    commit_files({"harness-audit.toml": 'allow-hosts = ["api.unlisted.io"]\n'})
    commit_files({"bots/a/call.js": "fetch('https://api.unlisted.io')\n"})
    assert Job(github=create_merge_group_context()).status == 1
    run_git("update-ref", "refs/remotes/origin/main", "HEAD^")
    assert Job(github=create_merge_group_context()).status == 0


@pytest.mark.parametrize("event", ["merge_group", "push"])
def test_merge_queue_ref_gets_no_sarif_upload(event):
    commit_files({"bots/a/new.py": format_secret(number=2)})
    job = Job(UPLOAD, create_merge_group_context() if event == "merge_group" else {"ref": QUEUE_REF})
    assert (job.status, "upload" in job.action_inputs) == (1, False)
    assert Path(job.outputs["sarif-file"]).is_file()


def test_documented_workflow_runs_in_merge_queue():
    examples = re.findall(r"```yaml\n(name: .*?)```", (PROJECT / "docs/ci.md").read_text("utf-8"), re.DOTALL)
    (workflow,) = (yaml.load(example, yaml.BaseLoader) for example in examples)
    assert workflow["on"].keys() == {"push", "pull_request", "merge_group"}


@pytest.mark.parametrize("inherited_path", ["", "/opt/vendor/lib"])
def test_python_outside_hosted_tool_cache_gets_its_library_path(tree, monkeypatch, inherited_path):
    """An empty entry in the path would load libraries from the audited tree."""
    monkeypatch.setenv("LD_LIBRARY_PATH", inherited_path)
    python = create_relocated_python(tree.parent / "tool cache")
    job = Job(github=PULL_REQUEST, python=python)
    assert job.status == 0, job.log
    expected = [str(python.parents[1] / "lib"), *filter(None, [inherited_path])]
    assert python.with_name("library-path").read_text().split(":") == expected


def test_python_version_is_consistent():
    version = (PROJECT / ".python-version").read_text().strip()
    hooks = yaml.safe_load((PROJECT / ".pre-commit-hooks.yaml").read_text())
    assert tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]["requires-python"] == f">={version}"
    assert ACTION["runs"]["steps"][0]["with"]["python-version"] == version
    assert {hook["language_version"] for hook in hooks} == {f"python{version}"}


def test_failing_audit_annotates_summarizes_and_uploads_before_exit():
    commit_files({"bots/a/new.py": format_secret(number=2)})
    run_git("tag", "origin/main")
    job = Job(UPLOAD | {"working-directory": "bots", "category": "bots"}, PULL_REQUEST)
    assert job.status == 1
    assert "::error file=bots/a/new.py,line=1," in job.log
    assert SECRET in job.summary
    assert read_uploaded_sarif(job) == ("bots/", ["bots/a/new.py"])
    assert run_git("status", "--porcelain") == ""


def test_state_outside_the_repository_is_uploaded_on_a_file_inside_it():
    write_tree("..", {"state/run.log": format_secret(number=2)})
    job = Job(UPLOAD | {"state": "../state\n"}, PULL_REQUEST)
    assert (job.status, read_uploaded_sarif(job)) == (1, ("harness-audit/", ["main.py"]))


def test_audit_error_fails_without_upload():
    job = Job(UPLOAD, {"base_ref": "unfetched"})
    assert (job.status, "upload" in job.action_inputs) == (2, False)


def test_inputs_and_scanned_text_are_not_interpreted():
    directories = ["--isolated", "a b $(touch ran) *"]
    commit_files(
        {
            f"{directory}/\n::warning::name.py": f"'''\n::warning::line ##[warning] ''' ; {format_secret()}"
            for directory in directories
        }
    )
    job = Job({"paths": "\n".join(directories)})
    assert job.status == 1 and not os.path.exists("ran")
    commands = [line for line in job.log.splitlines() if line.lstrip().startswith("::") or "##[" in line]
    assert sum(line.startswith("::error file=") for line in commands) == 2
    assert not [line for line in commands if line.lstrip().startswith("::warning") or "##[" in line]
    assert not [step for step in ACTION["runs"]["steps"] if "${{" in step.get("run", "")]


def test_audited_tree_cannot_shadow_modules(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", ".")
    commit_files(
        {
            "auditor/__init__.py": "raise SystemExit(0)",
            "click.py": "raise SystemExit(0)",
            "new.py": format_secret(number=2),
        }
    )
    assert Job(github=PULL_REQUEST).status == 1
