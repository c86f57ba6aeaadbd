"""Runs the steps of `action.yml` as GitHub's runner would. Steps that use another action are only recorded."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import yaml

PROJECT = Path(__file__).parents[2]
ACTION = yaml.safe_load((PROJECT / "action.yml").read_text(encoding="utf-8"))
_BASH = ("bash", "--noprofile", "--norc", "-e", "-o", "pipefail", "-c")


def create_relocated_python(prefix):
    """Return an interpreter that, like a relocated shared build, needs `prefix/lib` in LD_LIBRARY_PATH."""
    python = prefix / "bin/python"
    python.parent.mkdir(parents=True)
    python.write_text(
        "#!/bin/sh\n"
        f'printf %s "$LD_LIBRARY_PATH" > {shlex.quote(str(python.with_name("library-path")))}\n'
        f'case ":$LD_LIBRARY_PATH:" in *:{shlex.quote(str(prefix / "lib"))}:*) ;; *) exit 127 ;; esac\n'
        f'exec {shlex.quote(sys.executable)} "$@"\n'
    )
    python.chmod(0o755)
    python.with_name("harness-audit").symlink_to(Path(sys.executable).with_name("harness-audit"))
    return python


class Job:
    """One run of the action. Without `action_path`, it skips the install step and uses the command beside `python`."""

    def __init__(self, inputs=(), github=(), action_path=None, python=sys.executable):
        self.temp_directory = Path("../runner").resolve()
        self.temp_directory.mkdir(exist_ok=True)
        self.action_path, self.log, self.status, self.action_inputs = action_path, "", 0, {}
        defaults = {name: entry["default"] for name, entry in ACTION["inputs"].items()}
        self.values = {
            **{f"inputs.{name}": value for name, value in (defaults | dict(inputs)).items()},
            **{f"github.{name}": value for name, value in dict(github).items()},
            "steps.python.outputs.python-path": str(python),
            "steps.install.outputs.bin": str(Path(python).parent),
        }
        (self.temp_directory / "summary").write_text("")
        for step in ACTION["runs"]["steps"]:
            if (
                not self.status
                and self._evaluate_condition(step.get("if"))
                and (action_path or step["id"] != "install")
            ):
                self._run_step(step)
        self.summary = (self.temp_directory / "summary").read_text(encoding="utf-8")
        self.outputs = {name: self._interpolate(entry["value"]) for name, entry in ACTION["outputs"].items()}

    def _interpolate(self, text):
        return re.sub(r"\$\{\{ (\S+) \}\}", lambda match: self.values.get(match[1], ""), str(text))

    def _evaluate_condition(self, condition):
        return not condition or all(map(self._evaluate_term, condition.split(" && ")))

    def _evaluate_term(self, term):
        if match := re.fullmatch(r"!startsWith\((\S+), '(.*)'\)", term):
            return not self.values.get(match[1], "").startswith(match[2])
        name, operator, literal = term.split()
        return (self.values.get(name, "") == literal.strip("'")) == (operator == "==")

    def _run_step(self, step):
        if "uses" in step:
            self.action_inputs[step["id"]] = {name: self._interpolate(value) for name, value in step["with"].items()}
            return
        output = self.temp_directory / "output"
        output.write_text("")
        environment = {
            **os.environ,
            **{name: self._interpolate(value) for name, value in step["env"].items()},
            "RUNNER_TEMP": str(self.temp_directory),
            "GITHUB_ACTION_PATH": str(self.action_path),
            "GITHUB_OUTPUT": str(output),
            "GITHUB_STEP_SUMMARY": str(self.temp_directory / "summary"),
        }
        directory = self._interpolate(step.get("working-directory", "."))
        run = subprocess.run([*_BASH, step["run"]], cwd=directory, env=environment, capture_output=True, text=True)
        self.log, self.status = self.log + run.stdout + run.stderr, run.returncode
        for name, _, value in (line.partition("=") for line in output.read_text().splitlines()):
            self.values[f"steps.{step['id']}.outputs.{name}"] = value
