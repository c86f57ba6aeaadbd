"""The explicit list of analyzers. Only the modules of selected families are imported."""

from auditor.catalog.profiles import get_gateway_hosts
from auditor.extraction.extractor import Check, FileExtractor, ProjectExtractor
from auditor.model.settings import Config
lazy from auditor.analyzers.containment.checks import CHECKS as CONTAINMENT_CHECKS
lazy from auditor.analyzers.containment.extractors import EXTRACTORS as CONTAINMENT_EXTRACTORS
lazy from auditor.analyzers.coverage.checks import CHECKS as COVERAGE_CHECKS
lazy from auditor.analyzers.coverage.extractors import EXTRACTORS as COVERAGE_EXTRACTORS
lazy from auditor.analyzers.coverage.imports import EXTRACTOR as IMPORT_EXTRACTOR
lazy from auditor.analyzers.egress.checks import CHECKS as EGRESS_CHECKS
lazy from auditor.analyzers.egress.extractors import EXTRACTORS as EGRESS_EXTRACTORS
lazy from auditor.analyzers.permissions.checks import CHECKS as PERMISSION_CHECKS
lazy from auditor.analyzers.permissions.extractors import CODE_EXTRACTOR as PERMISSION_CODE_EXTRACTOR
lazy from auditor.analyzers.permissions.extractors import EXTRACTORS as PERMISSION_EXTRACTORS
lazy from auditor.analyzers.secrets.checks import CHECKS as SECRET_CHECKS
lazy from auditor.analyzers.secrets.extractors import EXTRACTORS as SECRET_EXTRACTORS
lazy from auditor.analyzers.telemetry.checks import CHECKS as TELEMETRY_CHECKS
lazy from auditor.analyzers.telemetry.extractors import CODE_EXTRACTORS as TELEMETRY_CODE_EXTRACTORS
lazy from auditor.analyzers.telemetry.extractors import EXTRACTORS as TELEMETRY_EXTRACTORS
lazy from auditor.analyzers.trails.checks import CHECKS as TRAIL_CHECKS
lazy from auditor.analyzers.trails.extractors import EXTRACTORS as TRAIL_EXTRACTORS


def get_extractors(config: Config) -> list[FileExtractor | ProjectExtractor]:
    """Return the extractors whose facts the selected families need. Secrets are always extracted, for masking."""

    def is_needed(*families: str) -> bool:
        return any(map(config.is_family_selected, families))

    # Containment reads hosts and MCP servers only to check the destinations of model traffic.
    checks_model_traffic = is_needed("containment") and bool(config.profile != "standard" or get_gateway_hosts(config))
    needs_hosts = is_needed("egress", "telemetry") or checks_model_traffic
    return [
        *SECRET_EXTRACTORS,
        *(TELEMETRY_CODE_EXTRACTORS if needs_hosts else ()),
        *(EGRESS_EXTRACTORS if needs_hosts else ()),
        *(PERMISSION_EXTRACTORS if needs_hosts or is_needed("permission", "trail", "containment") else ()),
        *((PERMISSION_CODE_EXTRACTOR,) if needs_hosts or is_needed("permission") else ()),
        *(TELEMETRY_EXTRACTORS if needs_hosts else ()),
        *(TRAIL_EXTRACTORS if is_needed("trail", "permission", "containment") else ()),
        *(CONTAINMENT_EXTRACTORS if is_needed("containment") else ()),
        *COVERAGE_EXTRACTORS,
        *((IMPORT_EXTRACTOR,) if is_needed("egress", "telemetry", "containment", "coverage") else ()),
    ]


def get_checks(config: Config) -> list[Check]:
    """Return the checks of the selected families. Coverage checks always run."""
    is_selected = config.is_family_selected
    return [
        *(EGRESS_CHECKS if is_selected("egress") else ()),
        *(TELEMETRY_CHECKS if is_selected("telemetry") else ()),
        *(SECRET_CHECKS if is_selected("secret") else ()),
        *(PERMISSION_CHECKS if is_selected("permission") else ()),
        *(TRAIL_CHECKS if is_selected("trail") else ()),
        *(CONTAINMENT_CHECKS if is_selected("containment") else ()),
        *COVERAGE_CHECKS,
    ]
