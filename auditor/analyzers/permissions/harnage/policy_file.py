"""Validates `permissions.json` as the harness parses it, and reviews its rules."""

from collections.abc import Iterator

from auditor.analyzers.permissions.risks.denials import check_readable_secrets
from auditor.analyzers.permissions.risks.review import review_policy
from auditor.analyzers.permissions.risks.tampering import PolicyFiles
from auditor.analyzers.permissions.settings_files import (
    check_duplicate_keys,
    create_dropped_violation,
    create_violation,
    find_strict_json_error,
)
from auditor.analyzers.permissions.traffic import extract_granted_host
from auditor.extraction.extractor import FileContext
from auditor.model.facts import Fact
from auditor.model.grants import Policy, PolicyViolation, Witness
from auditor.model.location import Location
from auditor.parsers.schemas import load_bundled_schema
from auditor.policies.discovery import get_parent_names
from auditor.policies.harnage.detection import (
    find_misnamed_keys,
    has_custom_schema,
    has_policy_shape,
    is_intended_as_policy,
)
from auditor.policies.harnage.matcher import BYPASS_MODES, HarnageMatcher, is_truthy, parse_policy
from auditor.policies.harnage.patterns import is_throwing_pattern

_STATE_FILES = ("permissions.json", "audit.jsonl", "audit.jsonl.1")
_SECRET_FILES = (".env", "/home/user/.ssh/id_ed25519", "/home/user/.aws/credentials")


def build_matcher(context: FileContext) -> HarnageMatcher:
    rules = context.document.root.get("rules")
    locations = [context.locate(entry.get("pattern") or entry) for entry in (rules.items if rules else ())]
    return HarnageMatcher(parse_policy(context.content), locations)


def extract_facts(context: FileContext) -> Iterator[Fact]:
    location, root = Location(context.file.path), context.document.root
    if has_custom_schema(context.content, context.config):
        yield Policy(location, "custom")
    elif not context.document.error and not has_policy_shape(root):
        yield _check_foreign_format(context)
    elif parse_policy(context.content) is None:
        yield Policy(location, "harnage")
        yield create_dropped_violation(context, "The harness", *_find_drop_cause(context))
    else:
        yield from check_duplicate_keys(context)
        yield from _check_values(context)
        matcher = build_matcher(context)
        yield from _check_throwing_rules(matcher)
        yield from _extract_granted_hosts(matcher)
        yield from review_policy(context.file, matcher, _get_policy_files(context))
        if matcher.mode in BYPASS_MODES:
            message = f"In `{matcher.mode}` mode every call runs and the rules are skipped"
            yield create_violation(
                context,
                root.fields["mode"],
                "permission/bypassed-approval",
                matcher.mode,
                message,
                Witness("bash", "id"),
            )
        else:
            yield from check_readable_secrets(matcher, location, _SECRET_FILES)


def _check_foreign_format(context: FileContext) -> PolicyViolation:
    shape = 'an object with `mode` and `rules` of the form {"pattern", "allow"}'
    is_in_state = context.file.role == "state" or context.project.get_file(f"{context.file.directory}audit.jsonl")
    if is_in_state or is_intended_as_policy(context.document.root):
        message = f"The harness expects {shape}, so nothing in this file takes effect"
        return create_violation(context, context.document.root, "permission/invalid-policy", "format", message)
    message = f"This is not {shape}, so what it grants was not checked"
    return PolicyViolation(Location(context.file.path), "permission/unknown-policy-format", "format", message)


def _find_drop_cause(context: FileContext) -> tuple[str, int]:
    encoding = context.content.encoding
    if encoding == "utf-8-sig":
        return "it starts with a byte-order mark", 0
    if encoding.startswith(("utf_16", "utf_32")):
        return f"it is saved as UTF-{encoding[4:6]}, not UTF-8", 0
    return find_strict_json_error(context) or ("it is not valid JSON", 0)


def _check_values(context: FileContext) -> Iterator[PolicyViolation]:
    root = context.document.root
    for key, expected_key in find_misnamed_keys(root):
        message = f"The harness reads `{expected_key}`, so nothing under `{key}` takes effect"
        yield create_violation(context, root.fields[key], "permission/misread-policy", f"stray {key}", message)
    for problem in load_bundled_schema("permissions").find_problems(root):
        value, key = problem.get_value(root), str(problem.path[-1]) if problem.path else ""
        if key == "allow":
            pattern = root.get_text(*problem.path[:-1], "pattern")
            effect = "allows" if is_truthy(value.to_plain()) else "denies"
            message = f"{problem.message}; as written, the harness {effect} `{pattern}`"
            yield create_violation(context, value, "permission/misread-policy", f"allow {pattern}", message)
        else:
            subject = ".".join(step for step in problem.path if isinstance(step, str))
            yield create_violation(
                context, value, "permission/invalid-policy", f"{subject} {problem.keyword}", problem.message
            )


def _check_throwing_rules(matcher: HarnageMatcher) -> Iterator[PolicyViolation]:
    for rule in matcher.rules:
        if is_throwing_pattern(rule.pattern):
            message = f"The `?` in `{rule.pattern}` makes the harness's check throw on every call that reaches it"
            yield PolicyViolation(rule.location, "permission/misread-policy", rule.pattern, message)


def _extract_granted_hosts(matcher: HarnageMatcher) -> Iterator[Fact]:
    for rule in matcher.rules:
        if rule.effect == "allow" and rule.tool == "web_fetch":
            authority = rule.pattern.removesuffix(")").partition("://")[2].partition("/")[0]
            yield from extract_granted_host(rule.location, authority.rstrip("*:"))


def _get_policy_files(context: FileContext) -> PolicyFiles:
    directory = get_parent_names(context.file)[1]
    is_home_subdirectory = directory.startswith(".") and not directory.startswith(".harnage-build-")
    home_name = directory if is_home_subdirectory else ".harness"
    directories = [f"/home/user/{home_name}/", f"~/{home_name}/"]
    if "/" in context.file.relative:
        directories.append(context.file.relative.removesuffix(context.file.name))
    paths = tuple(parent + name for parent in directories for name in _STATE_FILES)
    return PolicyFiles(_STATE_FILES, directory, paths, has_unknown_directory=not is_home_subdirectory)
