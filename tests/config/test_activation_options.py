"""`--env`, `--env-file`, `--entry` and `--allow-activation`, with their config keys and API keywords."""

import pytest

import auditor
from auditor.config.differences import describe_differences
from auditor.engine.environment import load_environment
from auditor.model.settings import Config
from auditor.parsers.content import read_user_file
from auditor.reports import FORMATS
from tests.config.test_config import CONFIG, HARNESS, assert_usage_error
from tests.trees import write_tree

VALUE = "orchid-lantern-value"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_env_file_accepts_dotenv_syntax(tree, encoding):
    text = "# Production\n\nexport A=1 # on\nB=\"two\nlines\"\nC=''\nA=3\nD=\nE=x=y\n  F = 'z'"
    write_tree(tree, {"prod.env": text.replace("\n", "\r\n").encode(encoding)})
    environment = load_environment(Config(env_files=("prod.env",)), read_user_file)
    assert environment.pop("B").split() == ["two", "lines"]
    assert environment == {"A": "3", "C": "", "D": "", "E": "x=y", "F": "z"}


def test_env_overrides_env_files_in_order(tree):
    write_tree(tree, {"a.env": "A=1\nB=1\nC=1", "b.env": "B=2\nC=2"})
    assert load_environment(Config(env_files=("a.env", "b.env"), env={"C": "3"}), read_user_file) == {
        "A": "1",
        "B": "2",
        "C": "3",
    }


def test_options_extend_config_keys(scan, tmp_path):
    write_tree(tmp_path, {"a.env": "A=1", "b.env": "B=1"})
    config = 'env-files = ["../a.env"]\nentry = ["bot:main"]\nallow-activations = ["build"]\nenv = { C = "1" }'
    arguments = ("--env-file=../b.env", "--env=D=1", "--entry=bot:Agent.run", "--allow-activation=tool, command")
    source = "def main(): ...\n\nclass Agent:\n    def run(self): ...\n"
    settings = scan({"bot.py": source, CONFIG: config}, *arguments)["settings"]
    assert settings["environment"] == ["A", "B", "C", "D"]
    assert settings["config"]["entry"] == ["bot:main", "bot:Agent.run"]
    assert settings["config"]["allow-activations"] == ["build", "tool", "command"]


@pytest.mark.parametrize(
    "command", [*(f"scan --format {name} -v" for name in FORMATS), "hosts", "hosts --format json", "baseline", "init"]
)
def test_environment_values_are_never_written(tree, run, tmp_path, command):
    write_tree(tree, HARNESS)
    write_tree(tmp_path, {"prod.env": f"REGION={VALUE}"})
    outcome = run(*command.split(), "--env", f"MODE={VALUE}", "--env-file", "../prod.env")
    assert outcome.status in (0, 1), outcome.err
    assert VALUE not in "".join([outcome.out, outcome.err, *(path.read_text() for path in tree.glob("harness-*"))])


def test_credential_from_environment_is_masked_in_snippets(tree, run):
    write_tree(tree, {"main.ts": f'fetch("https://api.acme-corp.io/{VALUE}");'})
    assert VALUE in run("scan").out
    assert VALUE not in run("scan", "--env", f"SYNC_API_KEY={VALUE}").out


def test_api_result_contains_variable_names_only(tree):
    write_tree(tree, HARNESS)
    allowance = {"host": "api.acme-corp.io", "activations": ["default", "unknown"]}
    result = auditor.scan(env={"MODE": VALUE}, allow_hosts=[allowance], allow_activations="build")
    assert result.passed
    assert list(result.settings.environment) == ["MODE"]
    assert VALUE not in repr(result)


def test_config_differences_omit_environment_values():
    differences = describe_differences(Config(env={"A": "1", "B": "1"}), Config(env={"B": VALUE, "C": VALUE}))
    assert list(differences) == ['`env` gains "C"', '`env` loses "A"', '`env` changes the value of "B"']


@pytest.mark.parametrize(
    ("arguments", "fragments"),
    [
        (["--env", "A=1", "--env", VALUE], ["--env", "occurrence 2", "NAME=VALUE"]),
        (["--env", f"={VALUE}"], ["invalid name"]),
        (["--env", f"A {VALUE}=1"], ["invalid name"]),
        (["--env-file", "missing.env"], ["missing.env", "does not exist"]),
        (["--env-file", "bot"], ["cannot read bot"]),
        (["--env-file", ""], ["--env-file is empty"]),
        (["--env-file", "values.yaml"], ["values.yaml:2", "NAME=VALUE"]),
        (["--entry", "bot.main"], ["'bot.main'", "MODULE:NAME"]),
        (["--entry", "bot:a.b.c"], ["MODULE:NAME"]),
        (["--allow-activation", "optin"], ["--allow-activation", "opt-in"]),
    ],
)
def test_invalid_option_is_rejected(tree, run, arguments, fragments):
    write_tree(tree, {**HARNESS, "values.yaml": f"A=\nTOKEN: {VALUE}\n"})
    outcome = run("scan", *arguments)
    assert_usage_error(outcome, *fragments)
    assert VALUE not in outcome.err


@pytest.mark.parametrize(
    ("text", "fragments"),
    [
        ('allow-hosts = [{ host = "a.io" }]', ["has no 'activations'"]),
        ('allow-hosts = [{ host = "a.io", activations = [] }]', ["'a.io'", "empty `activations`"]),
        ('allow-hosts = [{ host = "a.io", activation = ["build"] }]', ["the nearest is 'activations'"]),
        ('allow-hosts = [{ host = "a.io", activations = ["ci"] }]', ["'ci'", "build"]),
        ('allow-hosts = [{ host = "*.com", activations = ["build"] }]', ["public suffix"]),
        ('allow-activations = ["never"]', ["'never'", "opt-in"]),
        ("env = { DEBUG = 1 }", ["[env] must be a string"]),
        ('env = ["DEBUG=1"]', ["env must be a table"]),
    ],
)
def test_invalid_config_key_is_rejected(tree, run, text, fragments):
    write_tree(tree, {**HARNESS, CONFIG: text})
    assert_usage_error(run("scan"), CONFIG, *fragments)
