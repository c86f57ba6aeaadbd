"""Decides whether a command may replace an existing file. Every command that writes a file goes through this guard."""

import os
from collections.abc import Callable, Collection
from contextlib import suppress

from msgspec import Struct, structs

from auditor.errors import AuditError
from auditor.model.settings import Settings
lazy from auditor.analyzers.coverage.languages import detect_language
lazy from auditor.analyzers.trails.discovery import AUDIT, TRACE, split_generation
lazy from auditor.patterns import compile_re2
lazy from auditor.policies.discovery import detect_client
lazy from auditor.sources.classify import describe_file
lazy from auditor.sources.files import SourceFile, format_path, open_regular
lazy from auditor.sources.git import is_tracked
lazy from auditor.sources.links import is_within

STDOUT_PATHS = ("-", "/dev/stdout")
_SAMPLE_SIZE = 1 << 20
# The formats under whose extensions a user may save an output.
_OUTPUT_FORMATS = ("text", "json", "jsonl", "html", "markdown")
# A JSON document, a JSON Lines record after a torn line, a shebang, or binary data.
_DATA_OR_SCRIPT = r'\A(?:\xef\xbb\xbf)?(?:\s|//[^\n]*\n)*[{\[][\s{\[]*"|\n\{ ?"|\A#!|\x00'
# Text and GitHub annotations, JSON, SARIF, Markdown and HTML, from `scan` or `hosts`.
_REPORT_SIGNATURES = (
    r"(?s)(?:\A|\n)Scope\n  Config .*\n\n(?:PASSED|FAILED|Hosts)  [^\n]*\n(?: [^\n]*\n)*\z",
    r'(?s)\A\{\s*"version":\s*\d.*"evidence":\s*\{\s*"tool_version":[^{]*"tree_digest":',
    r'(?s)\A\{.*"driver":\s*\{\s*"name":\s*"harness-audit"',
    r"(?s)\A## \S+ harness-audit (?:passed|failed)\n.*</sub>\s*\z",
    r"(?s)\A<!doctype html>.*<title>(?:Passed|Failed): harness audit of ",
    # Firewall configs from `hosts`. That of sandbox-runtime has no comment, so it counts only if it was not extended.
    r"\A# Written by `harness-audit hosts ",
    r'\A\{\s*"network":\s*\{\s*"allowedDomains":\s*\[(?:\s*"[^"]*",?)*\s*\],\s*"deniedDomains":\s*\[\]\s*\},'
    r'\s*"filesystem":\s*\{(?:\s*"\w+":\s*\[\],?)*\s*\}\s*\}\s*\z',
)


class ExistingFile(Struct, frozen=True):
    """The file at an output path. `sample` is its content, without the middle of a large file."""

    file: SourceFile
    sample: bytes

    @property
    def has_trail_name(self) -> bool:
        return split_generation(self.file.name)[0] in (AUDIT, TRACE)

    @property
    def has_policy_name(self) -> bool:
        return bool(detect_client(self.file))

    def matches(self, pattern: str) -> bool:
        return compile_re2(pattern).search(self.sample) is not None


class OutputGuard(Struct, frozen=True):
    """`is_replaceable` recognizes an earlier output of the command. `input_paths` are never replaced."""

    is_replaceable: Callable[[ExistingFile], bool] = lambda _: False
    input_paths: Collection[str] = ()
    audited_paths: Collection[str] = ()
    # A report also replaces plain text that is neither audited nor tracked, such as a CI job's step summary.
    replaces_plain_text: bool = False

    def check(self, path: str | None) -> None:
        """Raise AuditError if writing to `path` would destroy a file. Symlinks are resolved."""
        if path is None or is_stream(path) or not os.path.isfile(path):
            return
        if reason := self._find_conflict(path):
            raise AuditError(f"cannot write {path}: {reason}; specify another file.")

    def _find_conflict(self, path: str) -> str:
        for input_path in self.input_paths:
            with suppress(OSError):
                if os.path.samefile(path, input_path):
                    return f"it would replace {format_path(input_path)}, which is an input of this command"
        existing = _read_existing_file(path)
        if self.is_replaceable(existing):
            return ""
        if kind := self._describe_protected_file(existing, os.path.realpath(path)):
            return f"it is {kind}, and not an earlier output of this command"
        return ""

    def _describe_protected_file(self, existing: ExistingFile, real_path: str) -> str:
        if existing.has_trail_name:
            return "a trail"
        if existing.has_policy_name:
            return "a permission policy"
        if existing.file.format not in _OUTPUT_FORMATS or detect_language(existing.file.name, existing.sample):
            return "a source or settings file"
        if not existing.sample.strip():
            return ""
        if any(is_within(real_path, os.path.realpath(root)) for root in self.audited_paths):
            return "a file of the audited tree"
        if existing.matches(_DATA_OR_SCRIPT):
            return "a data file or script"
        if not self.replaces_plain_text:
            return "a file with content"
        if os.stat(real_path).st_nlink > 1:
            return "a hard link to another file"
        return "a file that Git tracks" if is_tracked(real_path) else ""


def is_stream(path: str) -> bool:
    """Return whether `path` is a standard stream, device or FIFO, which is appended to and never replaced."""
    if path in (*STDOUT_PATHS, "/dev/stderr") or path.startswith(("/dev/fd/", "/proc/self/fd/")):
        return True
    return os.path.exists(path) and not (os.path.islink(path) or os.path.isfile(path))


def _is_report(existing: ExistingFile) -> bool:
    return any(map(existing.matches, _REPORT_SIGNATURES))


def create_report_guard(settings: Settings) -> OutputGuard:
    return structs.replace(create_audit_guard(settings, _is_report), replaces_plain_text=True)


def create_audit_guard(settings: Settings, is_replaceable: Callable[[ExistingFile], bool]) -> OutputGuard:
    """Return the guard for the output of an audit that ran with `settings`."""
    config = settings.config
    input_paths = (
        *settings.paths,
        settings.config_path,
        settings.checkpoint,
        "" if settings.writes_baseline else config.baseline,
        config.pinned_policy,
        *config.schemas.values(),
        *config.env_files,
    )
    return OutputGuard(is_replaceable, input_paths, (*settings.paths, *map(os.path.expanduser, config.state)))


def _read_existing_file(path: str) -> ExistingFile:
    real_path = os.path.realpath(path)
    try:
        with open_regular(real_path) as stream:
            size, sample = os.fstat(stream.fileno()).st_size, stream.read(_SAMPLE_SIZE)
            stream.seek(max(len(sample), size - _SAMPLE_SIZE))
            sample += stream.read(_SAMPLE_SIZE)
    except OSError as error:
        raise AuditError(
            f"cannot write {path}: the existing file cannot be read ({error.strerror}); specify another file."
        ) from None
    name = os.path.basename(real_path)
    file = describe_file(format_path(real_path), name, size, real_path, tracked=None, mode=0, in_state=False)
    return ExistingFile(file, sample)
