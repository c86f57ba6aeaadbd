"""Extractors for the permission settings of harnesses and coding agents."""

from collections.abc import Iterable

from auditor.analyzers.permissions.clients import load_client
from auditor.extraction.extractor import FileContext, FileExtractor, ProjectExtractor
from auditor.frontends.embedded.extraction import may_embed_code
from auditor.model.facts import Fact, FactStore
from auditor.patterns import compile_re2
from auditor.policies.discovery import classify_settings_file, is_script_file
from auditor.prefilter import Trigger
from auditor.project.project import Project
from auditor.sources.files import CODE_FORMATS, SourceFile
lazy from auditor.analyzers.permissions import code_invocations, front_matter, invocations, plugins, servers
lazy from auditor.analyzers.permissions.codex import config as codex_config
lazy from auditor.analyzers.permissions.pinned import compare_with_pinned_policy

_CLIENT_NAMES = Trigger(
    ["claude", "codex", "gemini", "opencode", "OPENCODE_", "GEMINI_CLI_", "--dangerously-"], once=True
)


def _extract_settings(context: FileContext) -> Iterable[Fact]:
    match classify_settings_file(context.file):
        case "definition":
            return front_matter.extract_facts(context)
        case "codex-config":
            return codex_config.extract_facts(context)
        case "plugin":
            return plugins.extract_manifest(context)
        case "commands":
            return plugins.extract_command_file(context)
        case "servers":
            return servers.extract_facts(context)
        case client:
            return load_client(client).extract_facts(context)


def _can_contain_commands(file: SourceFile) -> bool:
    is_script = file.format in ("yaml", "json", "toml", "dotenv") or is_script_file(file)
    return file.role == "shipped" and is_script


def _extract_code_invocations(project: Project, _fact_store: FactStore) -> Iterable[Fact]:
    """Without the name of a client in some file of code, the dataflow engine is not needed."""
    shipped = (file for file in project.files.values() if file.role == "shipped")
    files = (file for file in shipped if file.format in CODE_FORMATS or may_embed_code(file))
    pattern = compile_re2("|".join(_CLIENT_NAMES.keywords))
    contents = filter(None, (project.read_code(file.path) for file in files))
    paths = [content.file.path for content in contents if pattern.search(content.data)]
    return code_invocations.extract_facts(project, paths) if paths else ()


def _check_pinned_policy(project: Project, fact_store: FactStore) -> Iterable[Fact]:
    return compare_with_pinned_policy(project, fact_store) if fact_store.config.pinned_policy else ()


CODE_EXTRACTOR = ProjectExtractor(_extract_code_invocations, needs_facts=False)
EXTRACTORS: list[FileExtractor | ProjectExtractor] = [
    FileExtractor(_extract_settings, lambda file: bool(classify_settings_file(file))),
    FileExtractor(lambda context: invocations.extract_facts(context), _can_contain_commands, (_CLIENT_NAMES,)),
    ProjectExtractor(_check_pinned_policy),
]
