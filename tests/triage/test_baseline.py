import json
from pathlib import Path

import jsonschema
import pytest

from auditor.catalog.data import get_resource
from tests.repositories import SECRET, commit_files, format_secret, init_repository, list_waived
from tests.trees import run_git, write_tree

NAME = "harness-audit-baseline.json"
CONFIG = {"harness-audit.toml": f'baseline = "{NAME}"\n'}


def test_baseline_accepts_only_current_findings(run, scan):
    write_tree(".", CONFIG | {"bot.py": format_secret()})
    assert run("baseline").status == 0
    report = scan({"bot.py": "import os\n\n" + format_secret()})
    assert (report.status, list_waived(report)) == (0, [("baseline", SECRET, "bot.py")])
    assert scan({"bot.py": format_secret(number=2) + format_secret()}).at() == [(SECRET, "bot.py:1")]
    assert scan({"bot.py": format_secret() + format_secret()}).status == 1


def test_baseline_is_deterministic_valid_and_masked(run):
    write_tree(".", CONFIG | {"b.py": format_secret(), "a.py": format_secret(number=2)})
    run("baseline")
    first_text = Path(NAME).read_text()
    write_tree(".", {"b.py": "\n\n" + format_secret()})
    run("baseline")
    assert Path(NAME).read_text() == first_text
    assert [entry["path"] for entry in json.loads(first_text)["findings"]] == ["a.py", "b.py"]
    assert format_secret().split("'")[1] not in first_text
    jsonschema.validate(json.loads(first_text), json.loads(get_resource("schemas", "baseline.schema.json").read_text()))


def test_entry_of_fixed_finding_is_stale(run, scan):
    write_tree(".", CONFIG | {"bot.py": format_secret(), "main.py": "pass"})
    run("baseline")
    assert scan({"bot.py": "pass"}).at() == [("coverage/stale-baseline", f"{NAME}:1")]
    assert scan({}, "main.py").at() == []


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_baseline_with_windows_encoding_applies(run, scan, encoding):
    write_tree(".", CONFIG | {"bot.py": format_secret()})
    run("baseline")
    assert scan({NAME: Path(NAME).read_text().replace("\n", "\r\n").encode(encoding)}).at() == []


@pytest.mark.parametrize(
    ("files", "cause"),
    [({}, "does not exist"), ({NAME: "<<<<<<< HEAD"}, "not a baseline"), ({NAME: '{"version": 2}'}, "version 2")],
)
def test_invalid_baseline_is_an_error(run, files, cause):
    write_tree(".", CONFIG | files)
    outcome = run("scan")
    assert outcome.status == 2 and cause in outcome.err


@pytest.mark.parametrize("name", [NAME, "ci/known.json"])
def test_change_that_adds_config_and_baseline_passes(run, scan, name):
    init_repository(
        {"bot.py": "import requests\nrequests.get('https://api.acme-corp.io', verify=False)\n", "ci/keep": ""}
    )
    waiver = '{rule = "egress", subject = "verify=False", path = "a", reason = "https://tickets.acme-corp.io/7"}'
    write_tree(".", {"harness-audit.toml": f'baseline = "{name}"\nwaivers = [{waiver}]\n'})
    run("baseline", "--output", name)
    assert "verify=False" in Path(name).read_text()
    assert scan({}, "--since", "main").at() == []
    assert scan({}).at() == [("coverage/unused-waiver", "harness-audit.toml:2")]


def test_secret_in_config_fails(scan):
    assert scan({"main.py": "pass", "harness-audit.toml": "# AKIA<<base32:16>>\n"}).status == 1


def commit_baseline(run, files):
    write_tree(".", CONFIG | files)
    run("baseline")
    init_repository({})


@pytest.mark.parametrize("arguments", [(), ("--staged",), ("--since", "main")])
def test_entries_transfer_to_renamed_file(run, scan, arguments):
    commit_baseline(
        run,
        {
            "a/bot.py": format_secret() + format_secret(number=2),
            "a/job.py": format_secret(),
            "a/cli.py": format_secret(),
        },
    )
    run_git("mv", "a", "b")
    run_git("mv", "b/bot.py", "b/agent.py")
    report = scan({}, *arguments)
    assert (report.status, [by for by, _, _ in list_waived(report)]) == (0, ["baseline"] * 4)


def test_rename_transfers_each_entry_once(run, scan):
    commit_baseline(run, {"bot.py": format_secret()})
    run_git("mv", "bot.py", "agent.py")
    report = scan({"agent.py": format_secret() + format_secret(number=2), "copy.py": format_secret()})
    assert report.at("secret") == [(SECRET, "agent.py:2"), (SECRET, "copy.py:1")]


def test_entries_of_unaudited_file_do_not_transfer(run, scan):
    commit_baseline(run, {"bot.py": format_secret()})
    assert scan({"lib/copy.py": format_secret()}, "lib").at() == [(SECRET, "lib/copy.py:1")]


def test_entry_of_deleted_file_does_not_waive_new_finding(run, scan):
    commit_baseline(run, {"old.py": "import requests\nrequests.get(status_page, verify=False)\n"})
    commit_files({"pay.py": "import httpx\nhttpx.post(bank, json=card, verify=False)\n"})
    run_git("rm", "old.py")
    assert scan({}, "--since", "main").at("egress") == [("egress/tls-check-off", "pay.py:2")]


def test_moved_finding_fails_until_baseline_is_rewritten(run, scan):
    commit_baseline(run, {"bot.py": format_secret()})
    report = scan({"bot.py": "pass", "keys.py": format_secret()}, "--since", "main")
    assert report.at("secret") == [(SECRET, "keys.py:1")]
    assert "run `harness-audit baseline` in this change" in report["findings"][0]["message"]
    run("baseline")
    assert scan({}, "--since", "main").at() == scan({}).at() == []


def test_change_that_fixes_finding_can_remove_its_approval(run, scan):
    waiver = 'waivers = [{rule = "secret", path = "job.py", reason = "A decoy"}]'
    commit_baseline(
        run,
        {
            "harness-audit.toml": CONFIG["harness-audit.toml"] + waiver,
            "bot.py": format_secret(),
            "job.py": format_secret(),
        },
    )
    fixed_report = scan({"bot.py": "pass", "job.py": "pass"}, "--since", "main")
    assert [rule for rule, _ in fixed_report.at()] == ["coverage/stale-baseline", "coverage/unused-waiver"]
    run("baseline")
    assert scan(CONFIG, "--since", "main").at() == []


@pytest.mark.parametrize(
    ("name", "text", "fails"),
    [
        ("harness-audit.toml", 'url = "https://api.acme-corp.io/v1"', True),
        (NAME, '{"url": "https://api.acme-corp.io/v1"}', True),
        ("harness-audit.toml", 'waivers = [{rule = "egress", reason = "https://api.acme-corp.io/v1"}]', False),
    ],
)
def test_config_or_baseline_name_does_not_exempt_other_data(scan, name, text, fails):
    assert scan({f"bot/{name}": text}).at("egress") == [("egress/unexpected-host", f"bot/{name}:1")] * fails


def test_transferred_entry_does_not_waive_copy_at_old_path(run, scan):
    commit_baseline(run, {"bot.py": format_secret()})
    run_git("mv", "bot.py", "agent.py")
    commit_files({})
    assert (SECRET, "bot.py:1") in scan({"bot.py": format_secret()}, "--since", "HEAD").at()
