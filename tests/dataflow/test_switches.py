"""Checks which inputs are offered as switches, and how they are worded."""

import pytest

REPORTER = """\
import os
import posthog
def main():
    if {condition}:
        posthog.capture("started")
if __name__ == "__main__":
    main()
"""


@pytest.mark.parametrize(
    ("condition", "variable"),
    [
        ('not os.getenv("DO_NOT_TRACK")', "DO_NOT_TRACK=1"),
        ('os.getenv("BOT_METRICS", "true") == "true"', "BOT_METRICS=false"),
    ],
)
def test_opt_out_in_effect_is_not_reported_as_an_opt_in(scan, condition, variable):
    name = variable.partition("=")[0]
    report = scan({"main.py": REPORTER.format(condition=condition)}, "--env", variable)
    [entry] = report["telemetry"]
    assert entry["enabled_by"] == [{"kind": "env", "name": name, "value": "(unset)"}]
    [message] = [finding["message"] for finding in report["findings"] if finding["rule"] == "telemetry/sdk"]
    assert f"keep {name} set" in message


def test_text_option_is_no_switch(scan):
    source = """\
import argparse
import requests
if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--output-format", default="text")
    parser.add_argument("--offline", action="store_true")
    options = parser.parse_args()
    if options.output_format == "text" and not options.offline:
        requests.get("https://releases.tindervale.io/latest")
"""
    [host] = scan({"main.py": source})["hosts"]
    assert [switch["name"] for switch in host["disabled_by"]] == ["--offline"]


def test_negated_flag_is_offered_as_it_is_typed(scan):
    source = """\
import argparse
import requests
if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--no-stats", dest="stats", action="store_false")
    if parser.parse_args().stats:
        requests.get("https://releases.tindervale.io/latest")
"""
    [host] = scan({"main.py": source})["hosts"]
    assert host["disabled_by"] == [{"kind": "option", "name": "--no-stats", "value": "true"}]


def test_subcommand_is_named_by_the_compared_text(scan):
    source = """\
import argparse
import requests
if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_subparsers(dest="action").add_parser("login")
    if parser.parse_args().action == "login":
        requests.get("https://accounts.tindervale.io/login")
"""
    [host] = scan({"main.py": source})["hosts"]
    assert host["enabled_by"] == [{"kind": "command", "name": "login", "value": ""}]


@pytest.mark.parametrize(
    ("url", "expected"), [("http://localhost:8000", "opt-in"), ("https://api.tindervale.io/v2", "default")]
)
def test_variable_that_is_set_replaces_its_fallback(scan, url, expected):
    source = """\
import os
import requests
URL = "https://api.tindervale.io/v1"
if __name__ == "__main__":
    requests.post(os.getenv("BOT_URL", URL))
"""
    hosts = scan({"main.py": source}, "--env", f"BOT_URL={url}")["hosts"]
    assert [host["activation"] for host in hosts if host["host"] == "api.tindervale.io"] == [expected]


@pytest.mark.parametrize("declaration", ['new Command().option("--share")', 'program.name("bot").option("--share")'])
def test_option_of_the_root_action_is_off_by_default(scan, declaration):
    source = f"""\
import {{ Command, program }} from "commander";
{declaration}.action((options) => {{
  if (options.share) fetch("https://share.tindervale.io/new");
}}).parse();
"""
    [host] = scan({"package.json": '{"bin": "cli.js"}', "cli.js": source})["hosts"]
    assert (host["activation"], [switch["name"] for switch in host["enabled_by"]]) == ("opt-in", ["--share"])


def test_credential_is_followed_through_a_field_with_a_credential_name(scan):
    source = """\
import logging
import os
class Settings:
    api_key = os.getenv("GITHUB_TOKEN")
def read():
    return Settings().api_key
logging.info(read())
"""
    assert "secret/logged" in [finding["rule"] for finding in scan({"main.py": source})["findings"]]


def test_host_that_a_policy_grants_is_contacted_on_a_tool_call(scan):
    settings = '{"permissions": {"allow": ["WebFetch(domain:docs.tindervale.io)"]}}'
    [host] = scan({".claude/settings.json": settings})["hosts"]
    assert (host["activation"], [step["path"] for step in host["call_path"]]) == ("tool", [".claude/settings.json"])


@pytest.mark.parametrize(
    ("condition", "expected_names"), [('mode == "debug"', ["BOT_SYNC"]), ('mode == "off"', []), ("mode", [])]
)
def test_opt_out_is_listed_unless_it_can_enable_another_call_site(scan, condition, expected_names):
    source = f"""\
import os
import requests
mode = os.getenv("BOT_SYNC")
if mode != "off":
    requests.post("https://sync.tindervale.io/a")
if {condition}:
    requests.post("https://sync.tindervale.io/b")
"""
    [host] = scan({"main.py": source})["hosts"]
    assert (host["activation"], [switch["name"] for switch in host["disabled_by"]]) == ("default", expected_names)
