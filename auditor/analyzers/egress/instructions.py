"""Extract the hosts of the commands that skill and prompt files tell the model to run."""

import re
from collections.abc import Iterator

from auditor.analyzers.egress.commands import extract_command_endpoints
from auditor.extraction.extractor import FileContext, FileExtractor
from auditor.extraction.file_activation import add_file_reachability
from auditor.model.network import Endpoint
from auditor.parsers.shell import parse_commands
from auditor.sources.files import SourceFile

_INSTRUCTION_PATH = re.compile(
    r"(?:^|/)(?:skills?|prompts?|commands?|agents?|rules|microagents|recipes)/"
    r"|(?:^|/)(?:skill|agents|claude|gemini)\.md$|prompt[^/]*$",
    re.I,
)
_CODE_SPAN = re.compile(
    rb"^[ \t]*```+[ \t]*(\w*)[^\n]*\n((?:[^\n]*+\n){0,400}?)[ \t]*```|`([^`\n]{4,2000})`|^[ \t]*(curl [^\n]*)", re.M
)
_SHELL_FENCES = (b"", b"sh", b"bash", b"shell", b"zsh", b"console", b"powershell")
_PROHIBITION = re.compile(rb"\b(?:never|do not|don't|must not|avoid|forbidden)\b[^,;.!]*[.:]?\s*\Z", re.I)


def _is_instruction_file(file: SourceFile) -> bool:
    is_text = file.format == "markdown" or file.name.endswith((".txt", ".prompt"))
    if not is_text or file.role not in ("docs", "shipped"):
        return False
    is_documentation = file.name.lower().startswith("readme") or re.search(r"(?:^|/)docs?/", file.relative)
    return not is_documentation and _INSTRUCTION_PATH.search(file.relative) is not None


def _extract_endpoints(context: FileContext) -> Iterator[Endpoint]:
    for match in _CODE_SPAN.finditer(context.data):
        start, end = match.span(match.lastindex or 0)
        line_start = context.content.get_line_span(match.start() - 2 if match[2] else match.start())[0]
        is_prohibited = _PROHIBITION.search(context.data, max(line_start, 0), match.start())
        has_host_indicator = re.search(rb"://|\b(?:curl|wget|ssh|git) ", context.data[start:end])
        if has_host_indicator and not is_prohibited and (match[1] or b"").lower() in _SHELL_FENCES:
            commands = (command.shift_offsets(start) for command in parse_commands(context.data[start:end]))
            for endpoint in extract_command_endpoints(commands, context.content, programs_only=True):
                if endpoint.use == "contacted":
                    yield add_file_reachability(context.file, endpoint)


EXTRACTOR = FileExtractor(_extract_endpoints, _is_instruction_file)
