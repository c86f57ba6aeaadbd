"""Temporary Git repositories, and file contents that produce findings."""

import json

from tests.trees import expand_placeholders, run_git, write_tree

CLEAN = {"main.py": "print('ready')\n"}
SECRET = "secret/in-source"
INLINE_IGNORE = "harness-audit: ignore"
ARCHIVE = "coverage/unopened-archive"
ZIP = "<<bytes:504b0304140000000000>>"


def format_secret(name="API_TOKEN", number=1):
    """Return a line that assigns a credential to `name`. The value depends only on `number`."""
    return f"{name} = '{expand_placeholders(f'<<alnum:32>> {number}').decode().split()[0]}'\n"


def commit_files(files, cwd="."):
    write_tree(cwd, files)
    run_git("add", "--all", "--force", cwd=cwd)
    run_git("commit", "--allow-empty", "--message", "Change", cwd=cwd)


def init_repository(files, cwd="."):
    """Commit `files` to `main` in a new repository, and switch to a new branch."""
    run_git("init", cwd=cwd)
    commit_files(CLEAN | files, cwd)
    run_git("switch", "--create", "change", cwd=cwd)


def list_waived(report):
    return sorted((entry["by"], entry["rule"], entry["path"]) for entry in report["waived"])


def list_change_notes(report, section):
    return [(note["kind"], note["text"]) for note in report["change"][section]]


def create_claude_settings(**permissions):
    return {".claude/settings.json": json.dumps({"permissions": permissions}, indent=1)}
