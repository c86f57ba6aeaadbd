"""Reads inline ignores."""

from collections.abc import Iterator

from auditor.extraction.extractor import FileContext, FileExtractor
from auditor.model.waivers import InlineIgnore
from auditor.patterns import compile_re2
from auditor.prefilter import Trigger

_MARKER = Trigger(["harness-audit:"])
_COMMENT_OPENERS = (b"#", b"//", b"/*", b"*", b"<!--", b"--", b";")
_IGNORE = r"harness-audit:[ \t]*ignore(?:\[([^\]]*)\]|\s|$)(.*?)(?:\*/|-->|$)"
_EXPIRY = r"\bexpires(?:[=:][ \t]*(\S*)|[ \t]+(\d\S*))"
_PUNCTUATION = " \t\r-:,;()"


def _extract_inline_ignores(context: FileContext) -> Iterator[InlineIgnore]:
    for start, _ in context.get_hits(_MARKER):
        line_start, line_end = context.content.get_line_span(start)
        line_prefix = context.data[line_start:start].strip()
        match = compile_re2(_IGNORE).match(context.data[start:line_end])
        if not match or not line_prefix.endswith(_COMMENT_OPENERS):
            continue
        reason, expires = match[2], ""
        if expiry := compile_re2(_EXPIRY).search(reason):
            expires = (expiry[1] or expiry[2] or b"?").decode(errors="replace").rstrip(".,;)")
            reason = reason[: expiry.start()] + reason[expiry.end() :]
        location = context.content.locate(start, start + len(match[0].rstrip()))
        is_standalone = not line_prefix.strip(b"#/*<!-;{")
        yield InlineIgnore(
            location,
            line=location.line + is_standalone,
            rules=tuple((match[1] or b"").decode(errors="replace").replace(",", " ").split()),
            reason=reason.decode(errors="replace").strip(_PUNCTUATION),
            expires=expires,
        )


# The agent writes state, and must not be able to waive findings in it.
EXTRACTOR = FileExtractor(_extract_inline_ignores, accepts_file=lambda file: file.role != "state", triggers=(_MARKER,))
