"""Compares the verdicts on generated Python programs with the requests that they make when executed."""

import builtins
import dataclasses
from functools import cache
from types import ModuleType, SimpleNamespace
from urllib.parse import urlsplit

import pytest

from tests.dataflow.generator import PYTHON, generate_egress_program


def record_requested_hosts(files, environment):
    """Execute `main.py` with `environment` and return the requested hosts. It can import only `files` and stubs."""
    hosts = set()

    def record_request(url, **options):
        hosts.add(urlsplit(url).hostname)

    client = SimpleNamespace(get=record_request, post=record_request, request=lambda method, url: record_request(url))
    os_stub = SimpleNamespace(environ=environment, getenv=environment.get)
    libraries = {"requests": client, "httpx": client, "os": os_stub, "dataclasses": dataclasses}

    @cache
    def load_module(name):
        module = ModuleType("__main__" if name == "main" else name)
        module.__builtins__ = vars(builtins) | {
            "__import__": lambda name, *arguments: libraries.get(name) or load_module(name),
            "print": lambda *values: None,
        }
        exec(compile(files[f"{name}.py"], f"{name}.py", "exec"), vars(module))
        return module

    load_module("main")
    return hosts


def get_default_hosts(report):
    return {entry["host"] for entry in report["hosts"] if entry.get("activation") == "default"}


def create_environment(switches):
    return {switch["name"]: switch["value"] or "any" for switch in switches}


@pytest.mark.parametrize("seed", range(25))
def test_verdicts_match_execution(scan, seed):
    files, flows = generate_egress_program(PYTHON, seed)
    default_hosts = record_requested_hosts(files, {})
    opt_in_environment = {flow.switch: "1" for flow in flows if flow.guard_kind == "opt-in"}
    opt_in_hosts = record_requested_hosts(files, opt_in_environment) - default_hosts
    assert (len(default_hosts), len(opt_in_hosts)) == (4, 1)

    report = scan(files, "--select", "egress")
    entries = {entry["host"]: entry for entry in report["hosts"]}
    assert get_default_hosts(report) == default_hosts
    assert {flow.host for flow in flows if flow.sink_kind == "display"} <= report.hosts("mentioned")
    for host in opt_in_hosts:
        assert entries[host].get("activation") == "opt-in"
        assert host in record_requested_hosts(files, create_environment(entries[host]["enabled_by"]))
    for host in default_hosts:
        switches = entries[host]["disabled_by"]
        expected_names = [flow.switch for flow in flows if flow.host == host and flow.guard_kind == "opt-out"]
        assert [switch["name"] for switch in switches] == expected_names
        if switches:
            assert host not in record_requested_hosts(files, create_environment(switches))


@pytest.mark.parametrize("seed", range(25, 35))
def test_default_hosts_match_execution_in_given_environment(scan, seed):
    files, flows = generate_egress_program(PYTHON, seed)
    environment = {flow.switch: "1" for flow in flows}
    expected_hosts = record_requested_hosts(files, environment)
    assert expected_hosts != record_requested_hosts(files, {})
    report = scan(files, "--select", "egress", *(f"--env={name}={value}" for name, value in environment.items()))
    assert get_default_hosts(report) == expected_hosts
