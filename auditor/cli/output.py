"""Writes a command's output."""

import errno
import os
import sys
from collections.abc import Iterable
from contextlib import suppress

from auditor.cli.output_guard import STDOUT_PATHS, OutputGuard, is_stream
from auditor.errors import AuditError
from auditor.reports.display import Display

# Longer lines of prose are hard to read.
_MAX_WIDTH = 120


def check_output_paths(*paths: str | None) -> None:
    """Validate the output `paths` before the audit, so that a typo fails fast."""
    real_paths = set()
    for path in paths:
        if path is None or is_stream(path):
            continue
        output_directory = os.path.dirname(path) or "."
        if not os.path.isdir(output_directory):
            raise AuditError(f"cannot write {path}: directory {output_directory} does not exist; create it.")
        if os.path.realpath(path) in real_paths:
            raise AuditError(f"two reports would be written to {path}; specify a separate file for each.")
        real_paths.add(os.path.realpath(path))


def write_output(text: str, path: str | None, guard: OutputGuard) -> None:
    write_chunks([text.encode(errors="replace")], path, guard)


def write_chunks(chunks: Iterable[bytes], path: str | None, guard: OutputGuard) -> None:
    """Write `chunks` to `path`, or to stdout if `path` is None or `-`. A device or FIFO is appended to."""
    if path is None or path in STDOUT_PATHS:
        for chunk in chunks:
            _write_stdout_bytes(chunk)
    elif is_stream(path):
        try:
            with open(path, "ab") as stream:
                stream.writelines(chunks)
        except OSError as error:
            raise AuditError(f"cannot write {path}: {error.strerror}; specify another path.") from None
    else:
        write_file(path, chunks, guard)


def write_file(path: str, chunks: Iterable[bytes], guard: OutputGuard) -> None:
    """Replace `path` atomically, if `guard` permits it. A symlink at `path` is replaced, not followed."""
    guard.check(path)
    temporary_path = os.path.join(os.path.dirname(path), f".{os.path.basename(path)}.{os.getpid()}.tmp")
    try:
        with open(temporary_path, "xb") as stream:
            if os.path.isfile(path):
                os.chmod(temporary_path, os.stat(path).st_mode)
            stream.writelines(chunks)
        os.replace(temporary_path, path)
    except OSError as error:
        raise AuditError(
            f"cannot write {path}: {error.strerror}; check the directory and the free disk space."
        ) from None
    finally:
        with suppress(OSError):
            os.unlink(temporary_path)


def write_stdout(text: str) -> None:
    """Write `text` as UTF-8 in any locale."""
    _write_stdout_bytes(text.encode(errors="replace"))


def _write_stdout_bytes(data: bytes) -> None:
    """Write `data`. A broken pipe, as from `head`, does not change the exit status."""
    if sys.stdout is None:
        raise AuditError("cannot write the output: stdout is closed; redirect it to a file or to /dev/null.")
    try:
        sys.stdout.buffer.write(data)
        sys.stdout.flush()
    except OSError as error:
        # Python would otherwise retry the write when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            remedy = "free disk space, or redirect stdout" if error.errno == errno.ENOSPC else "redirect stdout"
            raise AuditError(f"cannot write the output: {error.strerror}; {remedy}.") from None


def create_display(path: str | None, *, verbose: bool = False, sarif_category: str = "") -> Display:
    """Enable wrapping and color only for a terminal. NO_COLOR disables color, and FORCE_COLOR forces it."""
    is_stdout = path is None or path in STDOUT_PATHS
    is_terminal = is_stdout and sys.stdout is not None and sys.stdout.isatty()
    is_forced = is_stdout and os.environ.get("FORCE_COLOR", "") not in ("", "0")
    color = (is_forced or (is_terminal and os.environ.get("TERM") != "dumb")) and not os.environ.get("NO_COLOR")
    width = min(os.get_terminal_size(sys.stdout.fileno()).columns, _MAX_WIDTH) if is_terminal else 0
    return Display(width, color, verbose, sarif_category)
