"""Extractors for secrets. They run whichever families are selected, so that masking is complete."""

from auditor.analyzers.secrets import disclosures, file_scanner, manifests, storage_classification
from auditor.extraction.extractor import FileExtractor, ProjectExtractor

EXTRACTORS: list[FileExtractor | ProjectExtractor] = [
    file_scanner.EXTRACTOR,
    *manifests.EXTRACTORS,
    disclosures.EXTRACTOR,
    storage_classification.EXTRACTOR,
]
