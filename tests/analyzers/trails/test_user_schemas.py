import pytest

from tests.analyzers.trails.records import create_call, format_policy, format_run, get_only_finding, list_violations
from tests.trees import write_tree

OWN = {
    "harness-audit.toml": 'schemas."data/*" = "own.json"',
    "own.json": '{"$defs": {"n": {"type": "integer"}}, "properties": {"size": {"$ref": "#/$defs/n"}}}',
}


@pytest.mark.parametrize(
    ("name", "text", "rule", "location"),
    [
        ("a.json", '{\n  "size": "big"}', "schema-mismatch", (2, 11)),
        ("a.yaml", "size: 1\n---\nsize: big\n", "schema-mismatch", (3, 7)),
        ("a.toml", 'name = "a"\nsize = "big"\n', "schema-mismatch", (2, 8)),
        ("a.jsonl", '{"size": 1}\n{"size": "big"}\n{"size": "big"}\n', "invalid-record", (2, 10)),
        ("audit.jsonl", '{"size": 1}\n{"size": "big"}\n', "invalid-record", (2, 10)),
    ],
)
def test_each_format(scan, name, text, rule, location):
    finding = get_only_finding(scan({**OWN, f"data/{name}": text}))
    assert (finding["rule"], finding["line"], finding["column"]) == (f"trail/{rule}", *location)
    assert finding["message"].startswith("`size` must be a whole number, not text")


def test_user_schema_replaces_bundled_schema_and_keeps_replay(scan):
    files = {
        "data/audit.jsonl": format_run(create_call("bash", "id", ok="yes")),
        "data/permissions.json": format_policy(),
    }
    assert list_violations(scan({**OWN, **files})) == [("call-against-policy", 2)]


def test_file_that_does_not_parse_is_a_gap(scan):
    assert scan({**OWN, "data/a.json": "{"}).at() == [("coverage/unparsed-file", "data/a.json:1")]


def test_file_of_another_format_is_a_config_error(tree, run):
    write_tree(tree, {**OWN, "data/a.csv": "size"})
    outcome = run("scan")
    assert outcome.status == 2 and "narrow the glob" in outcome.err


def test_policy_with_user_schema_is_not_replayed(scan):
    files = {"data/audit.jsonl": format_run(create_call("bash", "id")), "data/permissions.json": '{"shell": true}'}
    report = scan({**OWN, **files})
    statuses = {control["id"]: control["status"] for control in report["controls"]}
    assert (report.at(), statuses["trail-agrees-with-policy"]) == ([], "not-assessed")
