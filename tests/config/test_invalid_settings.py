"""An invalid option or config value stops the audit and never weakens it."""

import pytest

from tests.repositories import CLEAN
from tests.trees import write_tree

WAIVER = '[[waivers]]\nrule = "egress"\nreason = "Reviewed"\n'


def get_scan_error(run, files, *arguments):
    write_tree(".", CLEAN | files)
    outcome = run("scan", *arguments)
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    return outcome.err


@pytest.mark.parametrize("option", ["--state", "--config", "--baseline", "--checkpoint", "--since", "--select", "--"])
def test_empty_option_value_is_rejected(run, option):
    assert f"{'PATH' if option == '--' else option} is empty" in get_scan_error(run, {}, option, "")


def test_empty_rule_selection_is_rejected(run):
    files = {"harness-audit.toml": 'ignore = ["egress"]'}
    assert "no rule would run" in get_scan_error(run, files, "--select", "egress/tunnel")


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ('state = [""]', "a path is empty"),
        ('baseline = "a\\u0000"', "null character"),
        ('exclude = ["*"]', "`exclude` matches all its files"),
        (WAIVER + 'expires = "soon"', "waivers[0].expires is not a date; write it like 2030-01-31"),
        (WAIVER + "expires = 2030-01-31T00:00:00", "waivers[0].expires is not a date"),
        ('[severity]\n"egress/tunnel" = "off"', "a value under [severity] cannot be 'off'"),
        ('[tool.harness-audit]\nfail-on = "low"', "is for pyproject.toml"),
    ],
)
def test_config_error_names_cause(run, config, cause):
    assert cause in get_scan_error(run, {"harness-audit.toml": config})


def test_misspelled_pyproject_table_is_rejected(run):
    assert "write [tool.harness-audit]" in get_scan_error(
        run, {"pyproject.toml": '[tool.harness_audit]\nfail-on = "low"'}
    )
