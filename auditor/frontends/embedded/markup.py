"""Extracts the scripts of HTML, Vue, Svelte and Astro files."""

import re

from auditor.frontends.embedded.source_map import CodeWriter, EmbeddedContent
from auditor.hosts.address import UNKNOWN_SEGMENT
from auditor.ir.nodes import Span
from auditor.parsers.content import Content
from auditor.sources.files import COMPONENT_SUFFIXES, Format

# A script ends at the first `</script`, whatever it contains. Tags in a comment or a text area are text.
_SCRIPT = re.compile(
    rb"<!--.*?(?:-->|\Z)|<textarea[\s>].*?(?:</textarea|\Z)"
    rb"""|<script(?=[\s>])(?P<attributes>(?:=\s*+"[^"]*+"|=\s*+'[^']*+'|<%[^%]*+%>|[^>])*+)"""
    rb"(?:(?<!/)>(?P<code>.*?)(?:</script|\Z))?",
    re.S | re.I,
)
_ATTRIBUTE = re.compile(rb"""([^\s=]++)(?:\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|(\S*+)))?""")
_FRONT_MATTER = re.compile(rb"\s*+---[ \t]*+\r?\n(.*?)^---", re.S | re.M)
_MAPPED_URL = re.compile(rb""":\s*+("https?://[^"\n]++")""")
# The other types are data, such as JSON and client-side templates.
_CODE_TYPE = re.compile(rb"|module|.*(?:javascript|ecmascript|typescript|babel|jsx|partytown).*|.*(?:\{[{%]|<%).*")
_FORMATS_BY_LANGUAGE: dict[bytes, Format] = {
    b"": "javascript", b"js": "javascript", b"javascript": "javascript", b"jsx": "javascript",
    b"ts": "typescript", b"typescript": "typescript", b"tsx": "tsx",
}  # fmt: skip
# The tags of Jinja, Django, Go templates, Handlebars, EJS and PHP. A brace after `)` or `=>` opens a function body.
_TEMPLATE_TAG = re.compile(
    rb"\{%[^%]{0,500}+%\}|\{# [^#]{0,500}+#\}|<%(?![=-])[^%]{0,500}+%>"
    rb"|\{\{-? ?(?:[#/^!]|(?:if|else|end|range|with)\b)[^{};]{0,500}+\}\}"
    rb"|(?P<value>(?<![)>])(?:\{\{\{[^{};]{1,500}+\}\}\}|\{\{[^{};]{1,500}+\}\})"
    rb"|<%[=-][^%]{0,500}+%>|<\?(?:=|php)[^?]{0,500}+\?>)"
)


def extract_scripts(content: Content) -> EmbeddedContent | None:
    """Return the scripts of `content` as one module, since the scripts of a page share their variables."""
    data, name = content.data, content.file.name.lower()
    front_matter = _FRONT_MATTER.match(data) if name.endswith(".astro") else None
    scripts = [front_matter.span(1)] if front_matter else []
    formats: set[Format] = {"typescript" if name.endswith(".astro") else "javascript"}
    mapped_urls: list[Span] = []
    for script in _SCRIPT.finditer(data, front_matter.end() if front_matter else 0):
        attributes = _parse_attributes(script["attributes"]) if script["code"] else None
        if attributes and attributes.get(b"type") == b"importmap":
            mapped_urls += (url.span(1) for url in _MAPPED_URL.finditer(data, *script.span("code")))
        elif attributes is not None and (script_format := _get_script_format(attributes)):
            scripts.append(script.span("code"))
            formats.add(script_format)
    writer, spans = CodeWriter(content), list[Span]()
    for start, end in scripts:
        for tag in () if name.endswith(COMPONENT_SUFFIXES) else _TEMPLATE_TAG.finditer(data, start, end):
            spans.append((start, tag.start()))
            writer.copy_span(*spans[-1])
            # The placeholder is an identifier in code, and an unknown part in a string.
            writer.write_text(UNKNOWN_SEGMENT.encode() if tag["value"] else b"", *tag.span())
            start = tag.end()
        spans.append((start, end))
        writer.copy_span(start, end)
        writer.write_text(b"\n;\n", end)
    for start, end in mapped_urls:
        writer.write_text(b"import ", start)
        writer.copy_span(start, end)
        writer.write_text(b";\n", end)
    code_format: Format = "tsx" if "tsx" in formats else "typescript" if "typescript" in formats else "javascript"
    return EmbeddedContent(writer, code_format, sorted(spans + mapped_urls)) if writer.data else None


def _parse_attributes(text: bytes) -> dict[bytes, bytes]:
    return {name: b"".join(values).strip() for name, *values in _ATTRIBUTE.findall(text.lower())}


def _get_script_format(attributes: dict[bytes, bytes]) -> Format | None:
    script_type = attributes.get(b"type", b"")
    if not _CODE_TYPE.fullmatch(script_type):
        return None
    return "typescript" if b"typescript" in script_type else _FORMATS_BY_LANGUAGE.get(attributes.get(b"lang", b""))
