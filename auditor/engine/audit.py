"""Runs one audit, from the caller's arguments to the result."""

from collections.abc import Mapping
from typing import Any

from auditor.analyzers.secrets.detection.detector import TRIGGERS as DETECTOR_TRIGGERS
from auditor.engine.analysis import Analysis, analyze_listing
from auditor.engine.approvals import (
    build_approvals,
    read_baseline,
    read_config,
    resolve_settings,
    use_snapshot_for_user_files,
)
from auditor.engine.discovered_config import add_config_effect
from auditor.engine.scan_target import list_scan_target, reject_empty_scan_target, snapshot_staged_index
from auditor.engine.workers import Progress
from auditor.errors import AuditError
from auditor.model.result import Result
from auditor.model.settings import Config, Settings
from auditor.prefilter import get_prefilter
from auditor.triage.controls import assess_controls
from auditor.triage.scope import AuditScope
lazy from auditor.engine.since import audit_change

_OPTION_NAMES = {
    "paths": "PATH",
    "config_path": "--config",
    "allow_hosts": "--allow-host",
    "allow_activations": "--allow-activation",
    "env_files": "--env-file",
}


def run_audit(arguments: Mapping[str, Any], progress: Progress | None = None) -> Result:
    """Run an audit. Each key of `arguments` is a field of Settings, or a Config override. None means unset."""
    request, options = _parse_arguments(arguments)
    return audit_change(request, options, progress) if request.since else _audit_tree(request, options, progress)[0]


def run_baseline_audit(arguments: Mapping[str, Any], progress: Progress | None) -> tuple[Result, AuditScope]:
    """Run an audit as `run_audit` does, but without reading the baseline, and also return its scope."""
    result, analysis = _audit_tree(*_parse_arguments({**arguments, "writes_baseline": True}), progress)
    return result, analysis.create_scope()


def _parse_arguments(arguments: Mapping[str, Any]) -> tuple[Settings, dict[str, Any]]:
    # Start compiling in the background while the config is read, the files are listed and the extractors load.
    get_prefilter(DETECTOR_TRIGGERS)
    options = {name: arguments[name] for name in arguments.keys() & Config.__struct_fields__}
    request = Settings(
        **{name: arguments[name] for name in arguments.keys() - options if arguments[name] not in (None, ())}
    )
    if request.isolated and request.config_path:
        raise AuditError("--config and --isolated contradict each other; pass one of them.")
    _reject_empty_arguments(arguments)
    return request, options


def _audit_tree(request: Settings, options: Mapping[str, Any], progress: Progress | None) -> tuple[Result, Analysis]:
    index = snapshot_staged_index(request)
    settings = resolve_settings(request, *read_config(index, request), options, index, None)
    path = "" if settings.writes_baseline else settings.config.baseline
    with use_snapshot_for_user_files(index):
        approvals = build_approvals(settings, read_baseline(index, path))
        analysis = analyze_listing(list_scan_target(index, settings), settings, progress)
    reject_empty_scan_target(analysis, settings)
    result = assess_controls(analysis.apply_waivers(approvals), analysis.fact_store)
    return add_config_effect(result, analysis.fact_store), analysis


def _reject_empty_arguments(arguments: Mapping[str, Any]) -> None:
    """Reject empty strings: `--since "$UNSET"` in a CI script would otherwise audit under the change's own config."""
    for name, value in arguments.items():
        if "" in (value if isinstance(value, tuple) else (value,)):
            option = _OPTION_NAMES.get(name, f"--{name.replace('_', '-')}")
            raise AuditError(f"{option} is empty, perhaps from an unset variable; specify a value, or omit the option.")
