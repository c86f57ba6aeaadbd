"""The extractors that find the hosts that a harness contacts."""

from auditor.analyzers.egress import documents, instructions, plain_text, script_activation, scripts, tls
from auditor.analyzers.egress.code import extract_code_facts
from auditor.extraction.extractor import FileExtractor, ProjectExtractor

EXTRACTORS: list[FileExtractor | ProjectExtractor] = [
    ProjectExtractor(extract_code_facts, needs_facts=False, group="network"),
    documents.EXTRACTOR,
    scripts.EXTRACTOR,
    instructions.EXTRACTOR,
    *plain_text.EXTRACTORS,
    *script_activation.EXTRACTORS,
    tls.EXTRACTOR,
]
