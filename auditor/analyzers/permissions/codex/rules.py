"""Reviews the rule files in a Codex `rules` directory, which the client loads as one policy."""

from collections.abc import Iterator, Sequence

from auditor.analyzers.permissions.codex.matcher import CodexMatcher
from auditor.analyzers.permissions.codex.rules_file import RulesFile
from auditor.analyzers.permissions.risks.review import extract_policy_facts, review_rules
from auditor.analyzers.permissions.risks.tampering import PolicyFiles
from auditor.analyzers.permissions.settings_files import open_related_file
from auditor.analyzers.permissions.traffic import extract_granted_host
from auditor.extraction.extractor import FileContext
from auditor.model.facts import Fact
from auditor.policies.discovery import classify_settings_file


def _find_rule_paths(context: FileContext) -> Iterator[str]:
    for path in context.project.list_directory(context.file.directory):
        if (file := context.project.get_file(path)) and classify_settings_file(file) == "codex":
            yield path


def _parse_rule_files(context: FileContext) -> list[RulesFile]:
    other_files = filter(None, (open_related_file(context, path) for path in _find_rule_paths(context)))
    return list(map(RulesFile, (context, *other_files)))


def _create_matcher(files: Sequence[RulesFile]) -> CodexMatcher:
    if any(file.rejection for file in files):
        return CodexMatcher()
    return CodexMatcher(
        [rule for file in files for rule in file.rules],
        [rule for file in files for rule in file.caseless_rules],
        {name: paths for file in files for name, paths in file.executables.items()},
    )


def build_matcher(context: FileContext) -> CodexMatcher:
    return _create_matcher(_parse_rule_files(context))


def extract_facts(context: FileContext) -> Iterator[Fact]:
    """The first readable file of a directory yields the facts of all."""
    first_path = next(filter(context.project.read_content, _find_rule_paths(context)), context.file.path)
    if first_path != context.file.path:
        return
    files = _parse_rule_files(context)
    for file in files:
        yield from file.gaps
        yield from [file.rejection] if file.rejection else extract_policy_facts(file.context.file, "codex", "")
        for location, host in file.allowed_hosts:
            yield from extract_granted_host(location, host)
    # The valid files are reviewed even if another is rejected, because they apply once its error is fixed.
    matcher = _create_matcher([file for file in files if not file.rejection])
    yield from review_rules(matcher, matcher.rules, PolicyFiles(("config.toml",), ".codex"))
