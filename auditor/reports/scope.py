"""The scope of a verdict: the effective settings, and the input that was read or skipped."""

from collections import Counter
from collections.abc import Sequence

from auditor.model.result import Result, TelemetryVendor
from auditor.model.text_formatting import format_count, format_list
from auditor.reports.host_groups import HOST_STATUSES, sort_vendors
from auditor.reports.summary import format_status, format_waiver_counts

Row = tuple[str, str]

_TELEMETRY_DEFAULTS = {"on": "on by default", "opt-in": "opt-in", "off": "off by default", "unknown": "default unknown"}


def list_settings_rows(result: Result, limit: int | None = None) -> list[Row]:
    """Return every setting that can relax the gate, with lists truncated to `limit` items."""
    settings, config = result.settings, result.settings.config
    lists: dict[str, Sequence[str]] = {
        "Allowed": [
            entry if isinstance(entry, str) else f"{entry.host} ({'/'.join(entry.activations)})"
            for entry in config.allow_hosts
        ],
        "Activations": [f"{activation} allowed" for activation in config.allow_activations],
        "Environment": sorted(result.settings.environment),
        "Entry points": config.entry,
        "Gateways": config.gateway_hosts,
        "Selected": config.select,
        "Ignored": config.ignore,
        "Excluded": config.exclude,
        "Severities": [f"{rule_id} as {severity}" for rule_id, severity in sorted(config.severity.items())],
        "Schemas": [f"{glob} by {schema}" for glob, schema in config.schemas.items()],
        "Required": config.require_controls,
        "Waived": format_waiver_counts(result),
    }
    rows = [
        ("Config", _format_config_source(result)),
        ("Gate", f"{config.profile} profile; fails on {config.fail_on}{' and above' * (config.fail_on != 'critical')}"),
        ("Since", f"{result.change.since} (merge base {result.change.base_commit[:12]})" if result.change else ""),
        ("Baseline", config.baseline),
        ("Pinned", config.pinned_policy),
        ("Checkpoint", settings.checkpoint),
        *((label, format_list(items, limit)) for label, items in lists.items()),
    ]
    return [row for row in rows if row[1]]


def _format_config_source(result: Result) -> str:
    settings = result.settings
    revision = "at the base" if result.change else "in the index" if settings.staged else ""
    if not settings.config_path:
        return "none (--isolated)" if settings.isolated else f"none {revision or 'found'}"
    source = f"{settings.config_path}, as {revision}" if revision else settings.config_path
    return source + ("; inline ignores count" if settings.config.inline_ignores else "")


def format_scan_target(result: Result, limit: int | None = None) -> str:
    return format_list(["the working directory" if path == "." else path for path in result.settings.paths], limit)


def list_coverage_rows(result: Result, limit: int | None = None) -> list[Row]:
    settings, coverage = result.settings, result.coverage
    audited = format_scan_target(result, limit) + (" as staged in Git's index" if settings.staged else "")
    audited += f"; state in {format_list(settings.config.state, limit)}" if settings.config.state else ""
    audited += "; dependencies included" if settings.config.include_dependencies else ""
    formats = [f"{count:,} {name}" for name, count in Counter(coverage.formats).most_common()]
    read = f"{format_count(coverage.files, 'file')}, {_format_size(coverage.bytes)}"
    rows = [("Audited", audited), ("Read", f"{read} ({format_list(formats, limit)})" if formats else read)]
    if coverage.examples:
        files = format_count(coverage.examples, "file")
        rows.append(
            ("Test files", f"{files} of tests and examples, which most rules skip; specify a directory to audit it")
        )
    for skipped in coverage.skipped:
        examples = skipped.examples[: limit and 2]
        remainder = f" and {skipped.count - len(examples):,} more" if skipped.count > len(examples) else ""
        rows.append(("Skipped", f"{skipped.reason}: {format_list(examples)}{remainder}"))
    if names := [package.name for package in coverage.unmodeled_packages]:
        rows.append(("Not modeled", f"requests inside {format_list(names, limit)}"))
    if coverage.gaps:
        rows.append(("Not read", f"{format_count(coverage.gaps, 'path')} that should have been, in whole or in part"))
    return rows


def _format_size(size: int) -> str:
    if size < 1000:
        return format_count(size, "byte")
    return f"{size / 1000:.0f} kB" if size < 999_500 else f"{size / 1e6:,.1f} MB"


def list_inventory_rows(result: Result, limit: int | None = None) -> list[Row]:
    vendors = [f"{vendor.vendor} ({format_vendor_activation(vendor)})" for vendor in sort_vendors(result.telemetry)]
    rows = [("Hosts", format_host_counts(result) if result.hosts or result.dynamic_calls else "")]
    return [row for row in (*rows, ("Telemetry", format_list(vendors, limit))) if row[1]]


def format_vendor_activation(vendor: TelemetryVendor) -> str:
    activation = vendor.reachability.activation
    if vendor.default == "off" or activation == "unknown":
        return _TELEMETRY_DEFAULTS[vendor.default]
    return _TELEMETRY_DEFAULTS["on"] if activation == "default" else activation


def format_host_counts(result: Result) -> str:
    counts = Counter(format_status(host) for host in result.hosts if host.use == "contacted")
    statuses = ", ".join(f"{counts[status]:,} {status}" for status in (*HOST_STATUSES, "registry") if counts[status])
    mentioned, dynamic = len(result.hosts) - counts.total(), len(result.dynamic_calls)
    parts = [f"{counts.total():,} contacted ({statuses})" if counts else "none contacted"]
    parts += [f"{mentioned:,} only mentioned"] if mentioned else []
    parts += [f"{format_count(dynamic, 'call')} with a dynamic destination"] if dynamic else []
    return "; ".join(parts)


def list_scope_rows(result: Result, limit: int | None = None) -> list[Row]:
    return [*list_settings_rows(result, limit), *list_coverage_rows(result, limit), *list_inventory_rows(result, limit)]
