"""Tests that install the package with pip. They need a package index, so only `make test-install` runs them."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.integrations.action_runner import PROJECT, Job, create_relocated_python
from tests.repositories import SECRET, commit_files, format_secret, init_repository
from tests.trees import run_git, write_tree


@pytest.fixture
def release(tree, monkeypatch):
    """Return a Git repository with the project's working tree, outside the audited tree."""
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tree.parent / "pre-commit"))
    directory = tree.parent / "release"
    for name in ("auditor", "rules", "schemas"):
        shutil.copytree(PROJECT / name, directory / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "setup.py", "README.md", "LICENSE", ".pre-commit-hooks.yaml"):
        shutil.copy(PROJECT / name, directory)
    run_git("init", cwd=directory)
    commit_files({}, cwd=directory)
    return directory


def run_pre_commit(*arguments):
    return subprocess.run([sys.executable, "-m", "pre_commit", *map(str, arguments)], capture_output=True, text=True)


def test_try_repo_runs_both_hooks_with_nothing_staged(release):
    init_repository({".gitignore": "agents/\n", "bot.py": format_secret()})
    write_tree(".", {"agents/bot/run.log": format_secret(number=2)})
    run = run_pre_commit("try-repo", release, "--all-files")
    index_output, _, tree_output = run.stdout.partition("harness-audit (working tree)")
    assert run.returncode == 1
    assert "bot.py:1" in index_output and "run.log" not in index_output, run.stdout
    assert "agents/bot/run.log:1" in tree_output


def test_hook_blocks_a_commit_until_the_index_is_clean(release):
    revision = run_git("rev-parse", "HEAD", cwd=release)
    init_repository(
        {".pre-commit-config.yaml": f"repos: [{{repo: {release}, rev: '{revision}', hooks: [{{id: harness-audit}}]}}]"}
    )
    assert run_pre_commit("install").returncode == 0
    with pytest.raises(subprocess.CalledProcessError) as error:
        commit_files({"bot.py": format_secret()})
    assert SECRET in error.value.stderr
    commit_files({"bot.py": "import os\nAPI_TOKEN = os.environ['API_TOKEN']\n"})
    assert run_git("rev-list", "--count", "HEAD") == "2"


def test_action_install_ignores_modules_in_audited_tree(release, tree, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", ".")
    shadow_module = f"open({str(tree / 'ran')!r}, 'w')"
    init_repository(
        {"pip.py": shadow_module, "venv.py": shadow_module, "setuptools.py": shadow_module, "bot.py": format_secret()}
    )
    job = Job(action_path=release, python=create_relocated_python(tree.parent / "tool-cache"))
    assert (job.status, SECRET in job.summary) == (1, True), job.log
    assert job.values["steps.install.outputs.bin"].startswith(str(job.temp_directory))
    assert not os.path.exists("ran")
