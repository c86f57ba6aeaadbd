"""Finds configs in the audited tree that do not apply, because they are not in the working directory."""

import os
from collections.abc import Iterator

from auditor.config.load import CONFIG_NAME, PYPROJECT
from auditor.extraction.extractor import FileContext, FileExtractor
from auditor.model.facts import Fact
from auditor.model.location import Location
from auditor.sources.files import SourceFile, format_path


class UnappliedConfig(Fact, frozen=True):
    pass


def _is_nested(file: SourceFile, name: str) -> bool:
    return file.name == name and bool(file.directory) and not file.package


def _extract_config_file(context: FileContext) -> Iterator[UnappliedConfig]:
    config_path = context.project.settings.config_path
    if context.file.path not in (format_path(config_path), format_path(os.path.realpath(config_path))):
        yield UnappliedConfig(Location(context.file.path))


def _extract_config_table(context: FileContext) -> Iterator[UnappliedConfig]:
    if b"harness-audit" in context.data and context.document.root.get("tool", "harness-audit") is not None:
        yield from _extract_config_file(context)


EXTRACTORS = [
    FileExtractor(_extract_config_file, accepts_file=lambda file: _is_nested(file, CONFIG_NAME)),
    FileExtractor(_extract_config_table, accepts_file=lambda file: _is_nested(file, PYPROJECT)),
]
