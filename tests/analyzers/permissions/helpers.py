"""Test helpers. A harnage policy has one rule per line from line 2, and a leading `!` makes a deny rule."""

import json

from auditor.extraction.extractor import FileContext
from auditor.model.settings import Settings
from auditor.project.project import Project
from auditor.sources.classify import describe_file


def create_context(path, text, other_files=()):
    files = [
        describe_file(name, name, len(content), content.encode(), tracked=None, mode=0o644, in_state=False)
        for name, content in {path: text, **dict(other_files)}.items()
    ]
    project = Project(files, Settings())
    return FileContext(project.read_content(path), project, None)


def format_toml_value(value):
    if isinstance(value, dict):
        return f"{{{', '.join(f'{key} = {format_toml_value(item)}' for key, item in value.items())}}}"
    return f"[{', '.join(map(format_toml_value, value))}]" if isinstance(value, list) else json.dumps(value)


def create_rule_entries(rules):
    return [{"pattern": rule.removeprefix("!"), "allow": not rule.startswith("!")} for rule in rules]


def format_harnage_policy(*rules, mode="default"):
    return f'{{"mode": "{mode}", "rules": [\n' + ",\n".join(map(json.dumps, create_rule_entries(rules))) + "\n]}"


def get_violations(report, *ignored):
    """`(violation, line)` for each permission finding, less the ignored violations."""
    violations = [
        (rule.partition("/")[2], int(location.rpartition(":")[2])) for rule, location in report.at("permission/")
    ]
    return [entry for entry in violations if entry[0] not in ignored]


def get_message(report, violation):
    return next(finding["message"] for finding in report["findings"] if finding["rule"] == f"permission/{violation}")


def serialize_files(files):
    return {path: text if isinstance(text, str) else json.dumps(text) for path, text in files.items()}


def scan_rules(scan, files, *arguments):
    """Return the sorted names of the permission rules that `files` violate. No coverage gap is expected."""
    report = scan(serialize_files(files), "--select", "permission", *arguments)
    assert report.at("coverage/") == []
    return [violation for violation, _ in get_violations(report)]
