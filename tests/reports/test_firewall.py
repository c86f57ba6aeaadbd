"""`hosts --format squid`, `sandbox-runtime` and `cilium`. `check_firewalls.py` tests them against the real tools."""

import json

import pytest
import yaml

from tests.declared_requests import register_request_extractor
from tests.trees import write_tree

FORMATS = ("squid", "sandbox-runtime", "cilium")


@pytest.fixture
def export(run, monkeypatch):
    register_request_extractor(monkeypatch)

    def export(requests, allow_hosts, *arguments, firewall_format="sandbox-runtime"):
        files = {"bot.requests": "\n".join(requests), "harness-audit.toml": f"allow-hosts = [{allow_hosts}]"}
        write_tree(".", files)
        outcome = run("hosts", "--format", firewall_format, *arguments)
        assert outcome.status == 0, outcome.err
        return outcome

    return export


def get_domains(outcome):
    return json.loads(outcome.out)["network"]["allowedDomains"]


@pytest.mark.parametrize("firewall_format", FORMATS)
def test_unapproved_and_telemetry_hosts_are_named_only_on_stderr(export, firewall_format):
    requests = ["api.acme-corp.io default", "other.io default", "us.i.posthog.com default", "mail.io opt-in"]
    allow_hosts = '"api.acme-corp.io", "us.i.posthog.com"'
    outcome = export(requests, allow_hosts, "--allow-activation=opt-in", firewall_format=firewall_format)
    assert "api.acme-corp.io" in outcome.out and "api.acme-corp.io" not in outcome.err
    for host in ("other.io", "us.i.posthog.com", "mail.io"):
        assert host in outcome.err and host not in outcome.out


def test_only_providers_active_in_the_environment_are_allowed(export):
    requests = ["api.openai.com default", "openrouter.ai opt-in KEY", "api.groq.com unknown", "localhost default"]
    assert get_domains(export(requests, "")) == ["api.openai.com"]
    assert get_domains(export(requests, "", "--env=KEY=x")) == ["api.openai.com", "openrouter.ai"]
    assert get_domains(export(requests, '"api.groq.com"')) == ["api.groq.com", "api.openai.com"]


def test_profile_excludes_providers_and_admits_gateways(export):
    requests, allow_hosts = ["api.openai.com default"], '"openrouter.ai", "*.openai.com"'
    assert get_domains(export(requests, allow_hosts, "--profile=sovereign")) == []
    assert get_domains(export(requests, allow_hosts, "--profile=gateway")) == [
        "*.truefoundry.cloud",
        "gateway.truefoundry.ai",
    ]


def test_provider_with_runtime_label_is_not_widened_to_a_wildcard(export):
    outcome = export(["*.openai.azure.com default"], "")
    assert get_domains(outcome) == []
    assert "(partly determined at runtime): *.openai.azure.com" in outcome.err


def test_conditional_entry_yields_only_matching_runtime_hosts(export):
    requests = ["a.acme-corp.io tool", "b.acme-corp.io default", "c.acme-corp.io build"]
    outcome = export(requests, '{ host = "*.acme-corp.io:443", activations = ["tool", "build"] }')
    assert get_domains(outcome) == ["a.acme-corp.io:443"]
    assert "b.acme-corp.io" in outcome.err and "c.acme-corp.io" in outcome.err


@pytest.mark.parametrize("entry", ["*.posthog.com", "*.i.posthog.com", "*.eu.i.posthog.com", "*.eu.arize.com"])
def test_wildcard_that_includes_a_collector_is_dropped(export, entry):
    outcome = export([], json.dumps(entry))
    assert get_domains(outcome) == []
    assert f"(telemetry): {entry}" in outcome.err


def test_wildcard_that_includes_a_collector_keeps_its_approved_hosts(export):
    assert get_domains(export(["docs.posthog.com tool"], '"*.posthog.com"')) == ["docs.posthog.com"]


@pytest.mark.parametrize("firewall_format", FORMATS)
@pytest.mark.parametrize(
    "entry", ["api-*.acme-corp.io", "a.*.acme-corp.io", "-i.acme-corp.io", "acme-corp.io:0", "fe80::1%a b", "::/0"]
)
def test_inexpressible_entry_is_dropped(export, firewall_format, entry):
    outcome = export(
        ["a.eu.acme-corp.io tool", "acme-corp.io tool"],
        json.dumps(entry),
        "--allow-activation=tool",
        firewall_format=firewall_format,
    )
    assert "acme-corp" not in outcome.out and "fe80" not in outcome.out
    assert "not exactly expressible" in outcome.err and "no destination is allowed" in outcome.err


def test_sandbox_runtime_narrows_ranges_and_drops_single_labels(export):
    outcome = export(["10.1.2.3 default"], '"10.0.0.0/8", "db", "[fd00::1]:8443", "Bücher.acme-corp.io."')
    assert get_domains(outcome) == ["10.1.2.3", "[fd00::1]:8443", "xn--bcher-kva.acme-corp.io"]
    assert "10.0.0.0/8" in outcome.err and ": db" in outcome.err


def test_cilium_policy_separates_ports_and_selector_kinds(export):
    write_tree(".", {"package.json": '{"name": "@acme/Support \\"Bot\\""}'})
    outcome = export([], '"*.acme-corp.io", "db.io:5432", "10.0.0.0/8"', firewall_format="cilium")
    policy = yaml.safe_load(outcome.out)["spec"]
    dns, *rules = policy["egress"]
    assert policy["endpointSelector"] == {"matchLabels": {"app.kubernetes.io/name": "support-bot"}}
    assert dns["toPorts"][0]["rules"]["dns"][1:] == [{"matchPattern": "**.acme-corp.io"}, {"matchName": "db.io"}]
    assert rules == [
        {"toFQDNs": [{"matchPattern": "**.acme-corp.io"}]},
        {"toCIDR": ["10.0.0.0/8"]},
        {"toFQDNs": [{"matchName": "db.io"}], "toPorts": [{"ports": [{"port": "5432", "protocol": "TCP"}]}]},
    ]
