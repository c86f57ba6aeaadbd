"""Runs the package outside its checkout. These tests need a package index, so only `make test-package` runs them."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.trees import run_git

PROJECT = Path(__file__).parents[2]


def run_checked(*command):
    subprocess.run(command, check=True)


@pytest.fixture
def source(tree):
    """Return a Git repository with the project's working tree, including uncommitted changes."""
    directory = tree.parent / "source"
    shutil.copytree(PROJECT, directory, ignore=shutil.ignore_patterns(".*", "__pycache__", "build", "*.egg-info"))
    run_git("init", cwd=directory)
    run_git("add", ".", cwd=directory)
    run_git("commit", "--message", "Start", cwd=directory)
    return directory


def build_wheel(pip, source):
    run_checked(pip, "wheel", "--quiet", "--no-deps", "--wheel-dir", source.parent / "wheels", source)
    return next(source.parent.glob("wheels/*.whl"))


def get_git_url(pip, source):
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("get_requirement", [build_wheel, get_git_url])
def test_installed_command_audits_a_tree(get_requirement, source, tree, scan):
    bin_directory = tree.parent / "venv" / "bin"
    run_checked(sys.executable, "-m", "venv", bin_directory.parent)
    run_checked(bin_directory / "pip", "install", "--quiet", get_requirement(bin_directory / "pip", source))
    shutil.rmtree(source)
    shutil.copytree(PROJECT / "sample_harnesses/generated-typescript/faulty", tree, dirs_exist_ok=True)

    # Together, these formats load every rule, schema, template and library that the package must include.
    reports = [f"--report={name}=../report.{name}" for name in ("json", "sarif", "html", "markdown")]
    audit = subprocess.run([bin_directory / "harness-audit", "scan", "--state", "state", *reports], capture_output=True)

    assert audit.returncode == 1, audit.stderr
    assert json.loads(Path("../report.json").read_bytes())["findings"] == scan({}, "--state", "state")["findings"]
    assert all(b"serpapi.com" in Path(f"../report.{name}").read_bytes() for name in ("sarif", "html"))
