"""Extractors for containment."""

from auditor.analyzers.containment import (
    code,
    dormancy,
    generator,
    listeners,
    orchestration,
    providers,
    scripts,
    switches,
    truefoundry,
    tuner,
)
from auditor.extraction.extractor import FileExtractor, ProjectExtractor

EXTRACTORS: list[FileExtractor | ProjectExtractor] = [
    switches.EXTRACTOR,
    scripts.EXTRACTOR,
    orchestration.EXTRACTOR,
    code.EXTRACTOR,
    generator.EXTRACTOR,
    *tuner.EXTRACTORS,
    truefoundry.EXTRACTOR,
    listeners.EXTRACTOR,
    *providers.EXTRACTORS,
    *dormancy.EXTRACTORS,
]
