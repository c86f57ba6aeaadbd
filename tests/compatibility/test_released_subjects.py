"""An approval with the rule and the subject that release 0.1.0 reported still covers its credential."""

import hashlib
import json
import random

import pytest

from benchmarks.planting import make_token

VALUE = make_token("{hex:25}", random.Random(1))
JWT = make_token("eyJ{url64:17}.eyJ{url64:60}.{url64:43}", random.Random(1))


def format_subject(description, value):
    return f"{description} #{hashlib.sha256(value.encode()).hexdigest()[:12]}"


# The path, its content, and the released rule and subject.
CASES = {
    "too short for a digest": (
        "a.py",
        f'API_KEY = "npg_{JWT[-12:]}"',
        "secret/in-source",
        "credential under `API_KEY`",
    ),
    "shape is part of the value": (
        "a.py",
        f'API_KEY = "incoming+7-glimt-{VALUE}-issue"',
        "secret/in-source",
        format_subject("credential under `API_KEY`", f"incoming+7-glimt-{VALUE}-issue"),
    ),
    "value is part of the shape": ("a.txt", f"glcbt-{JWT}", "secret/in-source", format_subject("JSON Web Token", JWT)),
    "scheme with a parameter": (
        "a.sh",
        f'curl -H "Authorization: Token token={VALUE}" localhost',
        "secret/in-source",
        format_subject("credential under `Authorization`", f"token={VALUE}"),
    ),
    "data of a source package": (
        "src/agents/state/defaults.json",
        f'{{"api_key": "{VALUE}"}}',
        "secret/in-state",
        format_subject("credential under `api_key`", VALUE),
    ),
}


def create_approval(kind, path, rule, subject):
    if kind == "waiver":
        return {"harness-audit.toml": f'[[waivers]]\nrule = "{rule}"\nsubject = "{subject}"\nreason = "Revoked"'}
    entry = {"fingerprint": "0" * 32, "rule": rule, "path": path, "subject": subject}
    return {
        "harness-audit.toml": 'baseline = "baseline.json"',
        "baseline.json": json.dumps({"version": 1, "findings": [entry]}),
    }


@pytest.mark.parametrize("kind", ["baseline", "waiver"])
@pytest.mark.parametrize("case", CASES)
def test_released_approval_covers_its_credential(scan, kind, case):
    path, content, rule, subject = CASES[case]
    report = scan({path: content} | create_approval(kind, path, rule, subject))
    assert report.at() == []
    assert [entry["path"] for entry in report["waived"]] == [path]


@pytest.mark.parametrize("kind", ["baseline", "waiver"])
def test_approval_of_a_weak_value_does_not_cover_a_random_token(scan, kind):
    approval = create_approval(kind, "a.py", "secret/in-source", "credential under `API_KEY`")
    report = scan({"a.py": 'API_KEY = "dop_v1_<<hex:64>>"'} | approval)
    assert ("secret/in-source", "a.py:1") in report.at()


def test_waiver_for_state_does_not_cover_source(scan):
    files = {"src/agents/state/a.py": f'API_KEY = "{VALUE}"', "src/agents/a.json": f'{{"api_key": "{VALUE}"}}'}
    report = scan(files | create_approval("waiver", "", "secret/in-state", ""))
    assert (report["waived"], report.status) == ([], 1)
