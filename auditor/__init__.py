"""Audit an agent harness, offline and without running it."""

import os
from collections.abc import Iterable, Mapping

from auditor.errors import AuditError
from auditor.version import __version__
lazy from auditor.engine.audit import run_audit
lazy from auditor.model.activation import Activation
lazy from auditor.model.findings import Severity
lazy from auditor.model.result import Result
lazy from auditor.model.settings import Profile

__all__ = ["AuditError", "__version__", "scan"]

type Path = str | os.PathLike[str]


def scan(
    *paths: Path,
    config: Path | None = None,
    isolated: bool = False,
    profile: Profile | None = None,
    allow_hosts: Iterable[str | Mapping[str, object]] = (),
    allow_activations: Iterable[Activation] = (),
    env: Mapping[str, str] | None = None,
    env_files: Iterable[Path] = (),
    entry: Iterable[str] = (),
    state: Iterable[Path] = (),
    select: Iterable[str] = (),
    ignore: Iterable[str] = (),
    fail_on: Severity | None = None,
    baseline: Path | None = None,
    since: str | None = None,
    staged: bool = False,
    checkpoint: Path | None = None,
    include_dependencies: bool = False,
    workers: int = 1,
) -> Result:
    """Audit as `harness-audit scan` does, with the options of the same names. Raises AuditError where it exits with 2.

    `workers` other than 1 forks the calling process, which is unsafe if it has other threads.
    """
    return run_audit(
        {
            "paths": _convert_to_strings(paths),
            "config_path": config and os.fspath(config),
            "isolated": isolated,
            "profile": profile,
            "allow_hosts": (allow_hosts,) if isinstance(allow_hosts, str | Mapping) else tuple(allow_hosts),
            "allow_activations": _convert_to_strings(allow_activations),
            "env": dict(env or {}),
            "env_files": _convert_to_strings(env_files),
            "entry": _convert_to_strings(entry),
            "state": _convert_to_strings(state),
            "select": _convert_to_strings(select),
            "ignore": _convert_to_strings(ignore),
            "fail_on": fail_on,
            "baseline": baseline and os.fspath(baseline),
            "since": since,
            "staged": staged,
            "checkpoint": checkpoint and os.fspath(checkpoint),
            "include_dependencies": include_dependencies,
            "workers": workers,
        }
    )


def _convert_to_strings(values: Path | Iterable[Path]) -> tuple[str, ...]:
    """Convert `values` to a tuple of strings. A single string or path is one value."""
    items = [values] if isinstance(values, str | os.PathLike) else values
    return tuple(os.fspath(item) for item in items)
