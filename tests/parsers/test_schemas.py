import json
from pathlib import Path

import pytest

from auditor.errors import AuditError, LimitError
from auditor.parsers.documents import read_document
from auditor.parsers.schemas import Schema, load_user_schema

SCHEMA = {
    "type": "object",
    "required": ["name"],
    "additionalProperties": False,
    "patternProperties": {"^x_": {}},
    "properties": {
        "name": {"type": "string", "minLength": 1},
        "mode": {"enum": ["on", "off"]},
        "code": {"pattern": "^\\p{Lu}+$", "title": "capital letters"},
        "rules": {"items": {"properties": {"allow": {"type": "boolean"}}}},
    },
}


@pytest.mark.parametrize(
    ("data", "path", "message"),
    [
        ({}, (), "`name` is missing"),
        ([], (), "The value must be an object, not a list"),
        ({"name": ""}, ("name",), "`name` must not be empty"),
        ({"name": "a", "mode": "private"}, ("mode",), '`mode` must be one of "on", "off"'),
        ({"name": "a", "code": "é"}, ("code",), "`code` must be capital letters"),
        ({"name": "a", "x_1": 1, "mod": 1}, ("mod",), "`mod` is not a known key; the nearest is 'mode'"),
        (
            {"name": "a", "rules": [{"allow": "false"}]},
            ("rules", 0, "allow"),
            "`rules[0].allow` must be true or false, not text",
        ),
    ],
)
def test_problem_path_and_message(data, path, message):
    assert [(problem.path, problem.message) for problem in Schema(SCHEMA).find_problems(data)] == [(path, message)]


def test_problem_locates_invalid_value():
    root = read_document(b'{"name": 12}', "json").root
    (problem,) = Schema(SCHEMA).find_problems(root)
    assert problem.get_value(root).start == 9


def test_deep_data_is_over_the_limit():
    data = []
    for _ in range(100_000):
        data = [data]
    with pytest.raises(LimitError):
        Schema({"type": "object"}).find_problems(data)


@pytest.mark.parametrize("is_absolute", [True, False])
def test_reference_to_another_file_is_refused(tree, is_absolute):
    Path("other.json").write_text("{}")
    Path("own.json").write_text(
        json.dumps({"$ref": Path("other.json").absolute().as_uri() if is_absolute else "other.json"})
    )
    with pytest.raises(AuditError, match="never fetched"):
        load_user_schema("own.json")


@pytest.mark.parametrize(
    ("text", "cause"), [("{", "invalid JSON"), ("[]", "not a JSON object"), ('{"type": 1}', "used")]
)
def test_bad_schema_names_its_cause(tree, text, cause):
    Path("own.json").write_text(text)
    with pytest.raises(AuditError, match=cause):
        load_user_schema("own.json")
