"""Finds where `.gitattributes` makes the audited content differ from what other users check out."""

from collections.abc import Iterator

from auditor.extraction.extractor import FileContext, FileExtractor
from auditor.model.facts import CoverageGap
from auditor.model.location import Location
from auditor.patterns import compile_re2
from auditor.prefilter import Trigger

_LFS_POINTER_PREFIX = "version https://git-lfs"
# Every other filter needs Git configuration, which a commit cannot supply.
_REWRITING_ATTRIBUTE = r"(?m)^[ \t]*[^#\s][^\n]*?[ \t](ident|working-tree-encoding=\S+)(?:\s|$)"


def _extract_lfs_pointers(context: FileContext) -> Iterator[CoverageGap]:
    if context.data.startswith(_LFS_POINTER_PREFIX.encode()):
        yield CoverageGap(Location(context.file.path), "altered", "this is a Git LFS pointer, not the file")


def _extract_rewriting_attributes(context: FileContext) -> Iterator[CoverageGap]:
    """Applies only under `--since`, where a change could otherwise control which content is audited."""
    if context.project.settings.since:
        for match in compile_re2(_REWRITING_ATTRIBUTE).finditer(context.data):
            cause = f"`{match[1].decode(errors='replace')}` rewrites files as they are checked out"
            yield CoverageGap(context.content.locate(*match.span(1)), "altered", cause)


POINTERS = FileExtractor(
    _extract_lfs_pointers,
    accepts_file=lambda file: file.format != "text" and file.role in ("shipped", "state"),
    triggers=(Trigger([_LFS_POINTER_PREFIX], once=True),),
)
ATTRIBUTES = FileExtractor(_extract_rewriting_attributes, accepts_file=lambda file: file.name == ".gitattributes")
