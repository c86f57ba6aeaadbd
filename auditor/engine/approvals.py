"""Loads the config and the baseline: from the disk, or from the authoritative Git snapshot."""

import datetime
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from msgspec import structs

from auditor.config.load import BASELINE_NAME, CONFIG_NAME, PYPROJECT, apply_options, load_config
from auditor.engine.environment import load_environment
from auditor.errors import AuditError
from auditor.model.location import Location
from auditor.model.settings import Config, Settings
from auditor.parsers.content import Content, read_user_file, user_file_opener
from auditor.sources.classify import describe_file
from auditor.sources.files import Listing, SourceFile, format_path, open_regular
from auditor.triage.baseline import Baseline, parse_baseline
from auditor.triage.waivers import Approvals
lazy from auditor.parsers.documents import read_document
lazy from auditor.sources.snapshot import Snapshot

_GATE_OPTIONS = ("select", "ignore", "allow_hosts", "allow_activations")


@contextmanager
def use_snapshot_for_user_files(snapshot: Snapshot | None) -> Iterator[None]:
    """Make `read_user_file` read paths inside the repository from `snapshot`, in every pipeline stage."""
    token = user_file_opener.set(snapshot.open if snapshot else open_regular)
    try:
        yield
    finally:
        user_file_opener.reset(token)


def read_optional_file(path: str, snapshot: Snapshot | None) -> str | None:
    with use_snapshot_for_user_files(snapshot):
        return None if snapshot and snapshot.is_missing(path) else read_user_file(path)


def read_config(snapshot: Snapshot | None, request: Settings) -> tuple[Config, str]:
    """Return the config without command-line overrides, and its path."""
    if request.isolated:
        return Config(), ""
    if request.config_path:
        with use_snapshot_for_user_files(snapshot):
            return load_config(read_user_file, request.config_path)
    return load_config(lambda path: read_optional_file(path, snapshot))


def resolve_settings(
    request: Settings, config: Config, config_path: str, options: Mapping[str, Any], *snapshots: Snapshot | None
) -> Settings:
    """Apply `options`, and read each env file from the first of `snapshots` that has it. None denotes the disk."""

    def read_env_file(path: str) -> str | None:
        texts = (read_optional_file(path, snapshot) for snapshot in snapshots)
        return next((text for text in texts if text is not None), None)

    config = apply_options(config, options)
    environment = load_environment(config, read_env_file)
    settings = structs.replace(request, config=config, config_path=config_path, environment=environment)
    if request.config_path or not config_path:
        return settings
    gate_options = {name: options[name] for name in options.keys() & _GATE_OPTIONS}
    return structs.replace(settings, discovered_config_options=apply_options(Config(), gate_options))


def read_baseline(snapshot: Snapshot | None, path: str) -> Baseline:
    if not path:
        return Baseline()
    with use_snapshot_for_user_files(snapshot):
        text = read_user_file(path)
    if text is None:
        raise AuditError(
            f"the baseline {path} does not exist; run from the directory that the path is relative to, "
            "or write it with `harness-audit baseline`."
        )
    entries = parse_baseline(text, path)
    # Check the disk: a file that is untracked, excluded or outside the audited paths was not renamed.
    entry_paths = {entry.path for entry in entries.values()}
    return Baseline(entries, {entry_path for entry_path in entry_paths if not os.path.lexists(entry_path)})


def build_approvals(settings: Settings, baseline: Baseline) -> Approvals:
    waivers = settings.config.waivers
    locations = _locate_waivers(settings.config_path) if waivers else []
    return Approvals(list(zip(waivers, locations, strict=True)), baseline, datetime.datetime.now(datetime.UTC).date())


def _locate_waivers(config_path: str) -> list[Location]:
    data, path = (read_user_file(config_path) or "").encode(), format_path(config_path)
    content = Content(describe_file(path, path, len(data), data, tracked=None, mode=0, in_state=False), data)
    table = ("tool", "harness-audit") if content.file.name == PYPROJECT else ()
    waivers = read_document(data, "toml").root.get(*table, "waivers")
    rules = [waiver.fields["rule"] for waiver in waivers.items] if waivers else []
    return [content.locate(rule.start, rule.end) for rule in rules]


def mark_approval_files_as_derived(listing: Listing, *approval_paths: str) -> Listing:
    """Give configs and baselines the role `derived`: they quote accepted findings. Secret rules still apply."""
    paths = {format_path(path) for path in approval_paths if path and os.path.basename(path) != PYPROJECT}
    files = [
        structs.replace(file, role="derived") if file.path in paths or _is_approval_file(file) else file
        for file in listing.files
    ]
    return structs.replace(listing, files=files)


def _is_approval_file(file: SourceFile) -> bool:
    """Return whether `file` parses as a config or baseline. A test of the name alone would exempt arbitrary data."""
    if file.name not in (CONFIG_NAME, BASELINE_NAME):
        return False
    token = user_file_opener.set(lambda _: file.open())
    try:
        if file.name == CONFIG_NAME:
            load_config(read_user_file, file.name)
        else:
            parse_baseline(read_user_file(file.name) or "", file.name)
    except AuditError:
        return False
    finally:
        user_file_opener.reset(token)
    return True
