"""Allowances by activation, on constructed endpoints."""

import pytest

from auditor.analyzers.egress.checks import check_hosts
from auditor.model.activation import ACTIVATIONS, Reachability, Switch
from auditor.model.facts import FactStore
from auditor.model.location import Location
from auditor.model.network import Endpoint, Telemetry
from auditor.model.settings import Config, HostAllowance, Settings
from auditor.triage.inventory import list_hosts, list_telemetry_vendors

HOST = "api.acme-corp.io"
OFFLINE = Switch("env", "OFFLINE", "1")


def create_endpoint(activation, path="a.py", line=1, host=HOST, via="code", **fields):
    location = Location(path, line)
    return Endpoint(location, host, "contacted", via, reachability=Reachability(activation, (location,)), **fields)


def create_store(*facts, **config):
    fact_store = FactStore(Settings(config=Config(**config)))
    fact_store.add(facts)
    return fact_store


def list_failing_paths(*endpoints, **config):
    findings = check_hosts(create_store(*endpoints, **config))
    return [finding.location.path for finding in findings if finding.rule == "egress/unexpected-host"]


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_only_the_same_activation_allows_a_host(activation):
    endpoint, others = create_endpoint(activation), tuple(value for value in ACTIVATIONS if value != activation)
    assert list_failing_paths(endpoint) == ["a.py"]
    assert list_failing_paths(endpoint, allow_activations=others) == ["a.py"]
    assert list_failing_paths(endpoint, allow_hosts=(HostAllowance(HOST, others),)) == ["a.py"]
    assert list_failing_paths(endpoint, allow_activations=(activation,)) == []
    assert list_failing_paths(endpoint, allow_hosts=(HostAllowance("*.acme-corp.io", (activation,)),)) == []


def test_conditional_entry_is_limited_to_its_host_and_port():
    entries = HostAllowance("other.acme-corp.io", ("build",)), HostAllowance(f"{HOST}:8443", ("build",))
    assert list_failing_paths(create_endpoint("build", port=443), allow_hosts=entries) == ["a.py"]
    assert list_failing_paths(create_endpoint("build", port=8443), allow_hosts=entries) == []


def test_allowed_call_site_does_not_hide_a_more_active_one():
    endpoints = create_endpoint("build", scheme="http"), create_endpoint("default", line=9)
    fact_store = create_store(*endpoints, allow_hosts=(HostAllowance(HOST, ("build",)),))
    [finding] = check_hosts(fact_store)
    assert (finding.rule, finding.location.line) == ("egress/unexpected-host", 9)
    assert "only with activation build" in finding.message
    assert [host.status for host in list_hosts(fact_store)] == ["unexpected"]


def test_host_activation_allows_less_active_call_sites_except_unknown():
    endpoints = [create_endpoint(activation, f"{activation}.py") for activation in ("default", "unknown", "build")]
    assert list_failing_paths(*endpoints, allow_activations=("default",)) == ["unknown.py"]


@pytest.mark.parametrize(("host", "via"), [("us.i.posthog.com", "code"), (HOST, "collector")])
def test_no_allowance_admits_telemetry(host, via):
    config = {"allow_activations": ACTIVATIONS, "allow_hosts": (HostAllowance(host, ACTIVATIONS),)}
    [entry] = list_hosts(create_store(create_endpoint("opt-in", host=host, via=via), **config))
    assert entry.status == "telemetry"


def test_finding_keeps_its_location_and_carries_the_most_active_call_site():
    [finding] = check_hosts(create_store(create_endpoint("command"), create_endpoint("default", line=9)))
    assert finding.location.line == 1
    assert finding.reachability == Reachability("default", (Location("a.py", 9),))


def test_declared_dependency_does_not_decide_vendor_activation():
    call = Telemetry(Location("a.py"), "Sentry", "sdk", "", reachability=Reachability("opt-in", (), (OFFLINE,)))
    [vendor] = list_telemetry_vendors(create_store(Telemetry(Location("b.toml"), "Sentry", "dependency", ""), call))
    assert vendor.reachability == call.reachability
