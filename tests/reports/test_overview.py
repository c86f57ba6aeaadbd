"""The overview at the start of each report, and the order by activation."""

import json
import re
import subprocess
import tomllib
from pathlib import Path

import pytest
from msgspec import structs

from auditor.model.activation import Reachability, Switch
from auditor.model.location import Location
from auditor.model.result import Host, TelemetryVendor
from auditor.model.settings import Config, Settings
from auditor.reports import render
from auditor.reports.charts import layout_host_diagram
from auditor.reports.overview import build_overview
from auditor.reports.switches import format_call_path
from tests.declared_requests import register_request_extractor
from tests.reports.results import CLEAN, FAULTY
from tests.trees import write_tree

REQUESTS = {
    "a.requests": "a.acme-corp.io build\n",
    "b.requests": "b.acme-corp.io opt-in SYNC\n",
    "c.requests": "c.acme-corp.io unknown\n",
    "d.requests": "d.acme-corp.io default OFFLINE\n",
}


def parse_switches(assignments):
    return tuple(Switch("env", *assignment.split("=", 1)) for assignment in assignments)


def create_host(name, *disabled_by, activation="default", status="unexpected", enabled_by=()):
    reachability = Reachability(activation, (), parse_switches(enabled_by), parse_switches(disabled_by))
    return Host(name, "contacted", status, "", (Location("a.py"),), (), reachability)


def create_result(*hosts, telemetry=(), **config):
    return structs.replace(CLEAN, hosts=hosts, telemetry=telemetry, settings=Settings(config=Config(**config)))


def get_exports(*hosts, **config):
    return [command.removeprefix("export ") for command in build_overview(create_result(*hosts, **config)).exports]


@pytest.mark.parametrize(
    ("activations", "expected"),
    [
        ([], "Contacts no host by default."),
        (["default", "default", *["opt-in"] * 14], "Contacts 2 hosts by default; 14 more after opt-in."),
        (["build", "tool", "build"], "Contacts no host by default; 1 host on a tool call, 2 at build time."),
        (["unknown"], "No host is known to be contacted by default; 1 host with unknown activation."),
    ],
)
def test_headline_counts_hosts_by_activation(activations, expected):
    hosts = [create_host(f"h{index}.io", activation=activation) for index, activation in enumerate(activations)]
    assert build_overview(create_result(*hosts)).headline == expected


def test_loopback_is_not_counted():
    overview = build_overview(create_result(create_host("localhost", status="local")))
    assert (overview.headline, overview.requests) == ("Contacts only loopback by default.", [])


def test_overview_is_omitted_if_egress_did_not_run():
    assert "by default" not in render(create_result(select=("secret",)), "text")


def test_default_vendor_is_listed_unless_its_host_is():
    vendor = TelemetryVendor("otel", "on", "", (Location("a.py"),), Reachability("default"))
    assert build_overview(create_result(telemetry=(vendor,))).headline == "Contacts 1 telemetry vendor by default."
    overview = build_overview(create_result(create_host("otel.io", status="telemetry"), telemetry=(vendor,)))
    assert [request.name for request in overview.requests] == ["otel.io"]


def test_one_variable_is_preferred_to_several():
    assert get_exports(create_host("a.io", "SKIP_A=1", "OFFLINE"), create_host("b.io", "OFFLINE=yes")) == [
        "OFFLINE=yes"
    ]
    assert get_exports(create_host("a.io", "OWN=0", "VENDOR=1")) == ["OWN=0"]


def test_conflicting_values_leave_a_host_enabled():
    overview = build_overview(create_result(create_host("a.io", "MODE=x"), create_host("b.io", "MODE=y")))
    assert (overview.exports, overview.remainder) == (["export MODE=x"], "Still contacted by default after that: b.io.")


def test_variable_that_enables_another_host_is_not_exported():
    other = create_host("b.io", activation="opt-in", enabled_by=["USE_B"])
    assert get_exports(create_host("a.io", "USE_B=1"), other) == []


def test_provider_is_disabled_only_if_the_profile_does_not_expect_it():
    provider = create_host("openrouter.ai", "BASE_URL", "LOCAL=1", status="provider")
    assert (get_exports(provider), get_exports(provider, profile="sovereign")) == ([], ["LOCAL=1"])


@pytest.mark.parametrize(
    "assignment",
    [
        "A=$(id)",
        "A=x y",
        "A=1\nid",
        "A;id=1",
        "A=~",
        "A=****",
        "A=```",
        "PROMPT_COMMAND=id",
        "path=.",
        "LD_PRELOAD=a.so",
    ],
)
def test_unsafe_variable_is_not_exported(assignment):
    assert get_exports(create_host("a.io", assignment)) == []


@pytest.mark.parametrize("report_format", ["text", "markdown", "github", "html"])
def test_exports_run_in_a_shell(report_format):
    result = create_result(create_host("a.io", "NO_A=true"), create_host("b.io", "PYTHON_B_OFFLINE"))
    commands = re.findall(r"export \S+", render(result, report_format))
    script = "\n".join([*commands, 'echo "$NO_A $PYTHON_B_OFFLINE"'])
    assert subprocess.run(["sh", "-c", script], capture_output=True, text=True, check=True).stdout == "true 1\n"


def test_long_call_path_keeps_both_ends():
    steps = [Location("a.py", label=label) for label in "abcdef"]
    assert format_call_path(steps, lambda location: location.path) == "a → … → e → f at a.py"


def test_diagram_draws_default_hosts_first_and_counts_all():
    hosts = [create_host(f"a{index}.io", activation="opt-in") for index in range(30)]
    diagram = layout_host_diagram(create_result(*hosts, create_host("z.io"), create_host("b.io", activation="build")))
    assert [node.name for node in diagram.unexpected] == ["z.io", "30 hosts", "b.io"]


def test_diagram_expects_no_provider_under_sovereign():
    provider = create_host("openrouter.ai", activation="opt-in", status="provider")
    assert len(layout_host_diagram(create_result(provider)).expected) == 1
    assert layout_host_diagram(create_result(provider, profile="sovereign")).expected == []


def test_sarif_code_flow_is_the_call_path():
    results = json.loads(render(FAULTY, "sarif"))["runs"][0]["results"]
    [[flow]] = [result["codeFlows"] for result in results if "codeFlows" in result]
    steps = [step["location"]["message"]["text"] for step in flow["threadFlows"][0]["locations"]]
    assert steps == ["main", "runTool", "search"]


@pytest.mark.parametrize(
    "command",
    ["hosts", "hosts --format json", *(f"scan --format {name}" for name in ("text", "markdown", "sarif", "html"))],
)
def test_output_is_ordered_by_activation(run, monkeypatch, command):
    register_request_extractor(monkeypatch)
    write_tree(".", REQUESTS)
    assert list(dict.fromkeys(re.findall(r"(\w)\.acme-corp\.io", run(*command.split()).out))) == list("dcba")


def test_exported_block_is_a_valid_env_file(run, monkeypatch, tmp_path):
    register_request_extractor(monkeypatch)
    write_tree(".", REQUESTS)
    write_tree(tmp_path, {"off.env": re.search(r".*export .*", run("hosts").out)[0]})
    assert run("hosts", "--env-file", "../off.env").out.startswith("No host is known to be contacted by default")


def test_init_orders_hosts_and_keeps_options(run, scan, monkeypatch):
    register_request_extractor(monkeypatch)
    write_tree(".", REQUESTS | {"prod.env": "A=1\n"})
    assert "Contacts 1 host by default" in run("init", "--env-file", "prod.env", "--allow-activation", "tool").err
    text = re.sub("(?m)^    # ", "    ", Path("harness-audit.toml").read_text())
    config = tomllib.loads(text)
    build_entry = {"host": "a.acme-corp.io", "activations": ["build"]}
    assert config["allow-hosts"] == ["d.acme-corp.io", "c.acme-corp.io", "b.acme-corp.io", build_entry]
    assert (config["env-files"], config["allow-activations"]) == (["prod.env"], ["tool"])
    assert scan({"harness-audit.toml": text}).status == 0


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"package.json": '{"name": "@acme/bot"}'}, "@acme/bot"),
        ({"pyproject.toml": '[project]\nname = "bot"'}, "bot"),
        ({"package.json": '{"name": 1}'}, "tree"),
    ],
)
def test_html_names_the_project(run, files, expected):
    write_tree(".", files)
    assert f"harness audit of {expected}</title>" in run("scan", "--format", "html").out


def test_exports_disable_the_requests_of_analyzed_code(run, tmp_path):
    source = """
import os
import requests

def check_release():
    if not os.environ.get("BOT_OFFLINE"):
        requests.get("https://releases.acme-corp.io/latest")

if __name__ == "__main__":
    check_release()
"""
    write_tree(".", {"main.py": source})
    output = run("scan").out
    assert output.startswith("Contacts 1 host by default.\n  unexpected  releases.acme-corp.io  off with BOT_OFFLINE=1")
    assert "→ check_release at main.py:7:9" in output
    write_tree(tmp_path, {"off.env": re.search(r".*export .*", output)[0]})
    assert run("scan", "--env-file", "../off.env").out.startswith("Contacts no host by default; 1 host after opt-in.")
