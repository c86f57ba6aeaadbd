"""Validates data against a JSON Schema, and describes each validation error."""

import json
import re
from collections.abc import Callable, Iterator
from functools import cache, cached_property
from itertools import islice
from typing import Any, NoReturn

import jsonschema_rs
from msgspec import Struct
lazy from jsonschema import Draft202012Validator, ValidationError, validators
lazy from jsonschema.protocols import Validator
lazy from referencing import Registry

from auditor.catalog.data import get_resource
from auditor.catalog.rules import suggest_name
from auditor.errors import AuditError, LimitError
from auditor.parsers.content import read_user_file
from auditor.parsers.documents.values import KeyPath, Value

MAX_PROBLEMS = 50

_TYPE_NAMES = {
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "array": "a list",
    "object": "an object",
    "null": "null",
}
_CONSTRAINT_MESSAGES = {
    "minimum": "must be at least {}",
    "maximum": "must be at most {}",
    "exclusiveMinimum": "must be more than {}",
    "exclusiveMaximum": "must be less than {}",
    "multipleOf": "must be a multiple of {}",
    "minLength": "must have a length of at least {}",
    "maxLength": "must have a length of at most {}",
    "minItems": "must have a length of at least {}",
    "maxItems": "must have a length of at most {}",
    "uniqueItems": "must not hold the same item twice",
    "pattern": "must match the pattern {}",
    "anyOf": "has none of the forms that the schema allows",
    "oneOf": "must have exactly one of the forms that the schema allows",
}


class Problem(Struct, frozen=True):
    """`message` is a sentence with no full stop. It names keys, which need masking, and never quotes a value.

    Checks use `message` as a finding's `subject`, so rewording it changes fingerprints.
    """

    # The path of the invalid value; for a missing key, of its parent object.
    path: KeyPath
    message: str
    # The schema keyword that failed, such as `type`, `enum`, `required` or `additionalProperties`.
    keyword: str

    def get_value(self, root: Value) -> Value:
        """Return the invalid value in `root`."""
        return root.get(*self.path) or root


class Schema:
    def __init__(self, definition: Any) -> None:
        self.definition = definition
        # Native validator for plain data. Raises ValueError for data that is not JSON.
        self.is_valid: Callable[[Any], bool] = jsonschema_rs.validator_for(
            definition, retriever=_reject_remote_reference
        ).is_valid

    def find_problems(self, data: object) -> list[Problem]:
        """Return the problems of `data` (plain or a Value). Raise LimitError if it is nested too deeply."""
        try:
            plain: Any = data.to_plain() if isinstance(data, Value) else data
            if self.is_valid(plain):
                return []
            explanations = (
                problem for error in self._explainer.iter_errors(plain) for problem in _explain_error(error)
            )
            problems = list(dict.fromkeys(islice(explanations, MAX_PROBLEMS)))
        except RecursionError, ValueError:
            raise LimitError("its values are nested too deeply to check against the schema") from None
        except re.error:
            # Python cannot compile every pattern that JSON Schema allows. Fall back to the generic message.
            problems = []
        return problems or [Problem((), "The value does not match the schema", "")]

    @cached_property
    def _explainer(self) -> Validator:
        dialect = validators.validator_for(self.definition, Draft202012Validator)
        extend: Callable[..., type[Validator]] = validators.extend
        # An empty registry retrieves nothing, while the default one fetches remote references.
        return extend(dialect, {"pattern": _check_pattern})(self.definition, registry=Registry())


@cache
def load_bundled_schema(name: str) -> Schema:
    """Load `schemas/<name>.schema.json`."""
    return Schema(json.loads(get_resource("schemas", f"{name}.schema.json").read_bytes()))


def load_user_schema(path: str) -> Schema:
    """Load the user-specified schema at `path`. References to other files are rejected."""
    text = read_user_file(path)
    if text is None:
        raise AuditError(f"the schema {path} does not exist; check `schemas` in the config.")
    try:
        definition = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise AuditError(f"invalid JSON in schema {path} (config key `schemas`): {error}; fix the syntax.") from None
    if not isinstance(definition, dict | bool):
        raise AuditError(f"the schema {path} is not a JSON object; check `schemas` in the config.")
    try:
        return Schema(definition)
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        cause = str(error).partition("\n")[0]
        if "retrieving it failed" in cause:
            cause = f"it refers to {cause.split()[1]}, and references to other files are never fetched"
        raise AuditError(f"the schema {path} cannot be used: {cause}; fix the schema.") from None


def _reject_remote_reference(_uri: str) -> NoReturn:
    raise ValueError("remote references are disabled")


@cache
def _compile_pattern_schema(pattern: str) -> Schema:
    return Schema({"pattern": pattern})


def _check_pattern(_validator: Validator, pattern: str, instance: object, _: object) -> Iterator[ValidationError]:
    """Validate `pattern` with jsonschema-rs: Python's `re` has a different syntax and unbounded backtracking."""
    if not _compile_pattern_schema(pattern).is_valid(instance):
        yield ValidationError("")


def _explain_error(error: ValidationError) -> Iterator[Problem]:
    path, keyword = tuple(error.absolute_path), str(error.validator)
    expected: Any = error.validator_value
    instance: Any = error.instance
    schema = error.schema if isinstance(error.schema, dict) else {}
    if keyword == "required":
        missing = [key for key in expected if key not in instance]
        yield from (Problem(path, f"{_format_path((*path, key))} is missing", keyword) for key in missing)
    elif keyword == "additionalProperties":
        known_keys, patterns = list(schema.get("properties", ())), schema.get("patternProperties", ())
        for key in instance:
            if key not in known_keys and not any(
                _compile_pattern_schema(pattern).is_valid(key) for pattern in patterns
            ):
                hint = f"; {suggest_name(key[:100], known_keys).removesuffix('.')}" if known_keys else ""
                yield Problem((*path, key), f"{_format_path((*path, key))} is not a known key{hint}", keyword)
    else:
        yield Problem(
            path, f"{_format_path(path)} {_describe_constraint(keyword, expected, instance, schema)}", keyword
        )


def _describe_constraint(keyword: str, expected: Any, instance: object, schema: dict[str, Any]) -> str:
    if keyword == "type":
        names = [_TYPE_NAMES.get(name, name) for name in ([expected] if isinstance(expected, str) else expected)]
        return f"must be {' or '.join(names)}, not {describe_type(instance)}"
    if keyword == "const":
        return f"must be {json.dumps(expected)}"
    if keyword == "enum":
        return f"must be one of {', '.join(map(json.dumps, expected))}"
    if keyword == "pattern" and "title" in schema:
        return f"must be {schema['title']}"
    if keyword == "minLength" and expected == 1:
        return "must not be empty"
    if keyword in _CONSTRAINT_MESSAGES:
        return _CONSTRAINT_MESSAGES[keyword].format(expected)
    return "is not allowed here" if keyword in ("None", "not") else f"breaks the schema's `{keyword}` rule"


def describe_type(value: object) -> str:
    if isinstance(value, bool) or value is None:
        return json.dumps(value)
    return {str: "text", list: "a list", dict: "an object", float: "a decimal number"}.get(type(value), "a number")


def _format_path(path: KeyPath) -> str:
    steps = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
    return f"`{steps.removeprefix('.')}`" if path else "The value"
