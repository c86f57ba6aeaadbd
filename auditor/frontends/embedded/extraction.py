"""Selects the extractor of embedded code for a file."""

from auditor.parsers.content import Content
from auditor.sources.files import SourceFile
lazy from auditor.frontends.embedded.markup import extract_scripts
lazy from auditor.frontends.embedded.notebook import extract_cells
lazy from auditor.frontends.embedded.source_map import EmbeddedContent


def may_embed_code(file: SourceFile) -> bool:
    return file.format == "html" or file.is_notebook


def extract_embedded_code(content: Content) -> EmbeddedContent | None:
    """Return the code inside `content`, or None if it has none that a frontend reads."""
    if content.file.format == "html":
        return extract_scripts(content)
    return extract_cells(content) if content.file.is_notebook else None
