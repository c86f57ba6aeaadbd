"""Distinguishes a malformed harnage policy from another program's file of the same name."""

from collections.abc import Iterator

from auditor.model.settings import Config
from auditor.parsers.content import Content
from auditor.parsers.documents import Value, read_document
from auditor.parsers.schemas import load_bundled_schema
from auditor.patterns import match_path_glob
from auditor.policies.harnage.matcher import BYPASS_MODES
from auditor.policies.harnage.patterns import CAPABILITIES

_MODES = ("default", "plan", *BYPASS_MODES)
_RULE_KEYS = {"pattern", "allow"}


def has_policy_shape(root: Value) -> bool:
    """Return whether `root` has `mode` and `rules` in the expected form, or a misspelling of them."""
    if not isinstance(root.data, dict):
        return False
    rules = root.get("rules")
    if rules is None:
        return "mode" in root.fields or not root.fields.keys() - {"$schema"} or any(find_misnamed_keys(root))
    rule_keys = [entry.fields.keys() for entry in rules.items]
    has_only_foreign_rules = bool(rule_keys) and all(keys and not keys & _RULE_KEYS for keys in rule_keys)
    return not has_only_foreign_rules or root.get_text("mode") in BYPASS_MODES


def is_intended_as_policy(root: Value) -> bool:
    """Return whether `root`, which lacks the policy shape, is empty or contains harnage rules."""
    return not (root.fields or root.items) or any(_is_rule(value) for _, value in root.walk())


def find_misnamed_keys(root: Value) -> Iterator[tuple[str, str]]:
    """Yield (actual key, expected key) for each key that contains the value of a missing `mode` or `rules`."""
    for key, value in root.fields.items():
        if "mode" not in root.fields and value.text in _MODES and _is_mode_misspelling(key.strip().lower()):
            yield key, "mode"
        elif "rules" not in root.fields and (_is_rule_list(value) or key.lower() in ("rules", "rule")):
            yield key, "rules"


def has_custom_schema(content: Content, config: Config) -> bool:
    """Return whether `config.schemas` maps the file to a schema and the file is not a valid harnage policy."""
    if not any(match_path_glob(glob, content.file.path) for glob in config.schemas):
        return False
    document = read_document(content.data, "json")
    return bool(
        document.error
        or not has_policy_shape(document.root)
        or load_bundled_schema("permissions").find_problems(document.root)
    )


def _is_mode_misspelling(key: str) -> bool:
    return key.endswith(("mode", "modes")) or key == "mod" or sorted(key) == sorted("mode")


def _is_rule_list(value: Value) -> bool:
    return any(entry.fields.keys() >= _RULE_KEYS for entry in value.items)


def _is_rule(value: Value) -> bool:
    tool, bracket, _ = value.text.partition("(")
    return value.fields.keys() >= _RULE_KEYS or (tool in CAPABILITIES and bool(bracket))
