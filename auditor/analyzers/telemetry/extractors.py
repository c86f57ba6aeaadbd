"""The extractors that find telemetry."""

from auditor.analyzers.telemetry import dependencies, indicators
from auditor.analyzers.telemetry.beacons import extract_beacons
from auditor.analyzers.telemetry.collectors import extract_collectors
from auditor.analyzers.telemetry.sdks import extract_sdk_telemetry
from auditor.extraction.extractor import FileExtractor, ProjectExtractor

# These run before those of egress, so that the search for an opt-out has the whole step budget.
CODE_EXTRACTORS = [
    ProjectExtractor(extract_sdk_telemetry, needs_facts=False, group="network"),
    ProjectExtractor(extract_beacons, needs_facts=False, group="network"),
    ProjectExtractor(indicators.extract_code_indicators, needs_facts=False, group="network"),
]
# These run after those of egress, whose endpoints they read.
EXTRACTORS: list[FileExtractor | ProjectExtractor] = [
    dependencies.EXTRACTOR,
    indicators.EXTRACTOR,
    ProjectExtractor(extract_collectors),
]
