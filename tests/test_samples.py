"""The samples give the same verdict from a clone of this repository and from a plain copy."""

import shutil
from pathlib import Path

import pytest

from tests.trees import run_git

SAMPLES = Path(__file__).parents[1] / "sample_harnesses"
IMAGE = ("egress/container-registry", "src/tools/bash.ts:3")


@pytest.fixture(params=[False, True], ids=["copy", "clone"])
def tracked(request):
    return request.param


@pytest.fixture
def scan_sample(tree, scan, tracked):
    def scan_sample(sample, *arguments):
        shutil.copytree(SAMPLES / sample, tree, dirs_exist_ok=True)
        # A checkout's modes follow the user's umask, and a policy that is group-writable is a finding.
        for policy in tree.glob("state/permissions.json"):
            policy.chmod(0o644)
        if tracked:
            run_git("init")
            run_git("add", ".")
        report = scan({}, *arguments)
        # A sample has to ship its state, which a real harness should keep out of Git.
        return report.status, [finding for finding in report.at() if finding[0] != "secret/state-tracked"]

    return scan_sample


def test_clean_typescript(scan_sample):
    assert scan_sample("generated-typescript/clean", "--state", "state") == (0, [IMAGE])


def test_faulty_typescript(scan_sample, tracked):
    assert scan_sample("generated-typescript/faulty", "--state", "state") == (
        1,
        [
            IMAGE,
            ("egress/unexpected-host", "src/endpoints.ts:1"),
            ("permission/over-broad-grant", "state/permissions.json:9"),
            ("secret/in-tracked-state" if tracked else "secret/in-state", "state/session.json:5"),
            ("telemetry/sdk", "src/usage.ts:5"),
            ("trail/call-against-policy", "state/audit.jsonl:5"),
        ],
    )


def test_clean_python(scan_sample):
    assert scan_sample("python/clean") == (0, [])


def test_clean_python_passes_only_through_its_allow_list(scan_sample):
    assert scan_sample("python/clean", "--isolated") == (1, [("egress/unexpected-host", "triage_bot/settings.py:4")])


def test_faulty_python(scan_sample):
    assert scan_sample("python/faulty") == (
        1,
        [
            ("egress/paste-or-webhook-sink", "triage_bot/research.py:6"),
            ("egress/tls-check-off", "triage_bot/tracker.py:9"),
            ("egress/unexpected-host", "triage_bot/research.py:11"),
            ("secret/in-source", "triage_bot/settings.py:5"),
            ("telemetry/sdk", "triage_bot/agent.py:14"),
        ],
    )
