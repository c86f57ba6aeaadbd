"""The entry point of `harness-audit`, which converts errors into exit statuses."""

import errno
import gc
import os
import sys
from contextlib import suppress
from typing import NoReturn
lazy import traceback

from auditor.errors import AuditError, WorkerTracebackError
lazy from auditor.cli.app import run_command
lazy from auditor.reports.escaping import escape_line
lazy from auditor.triage.masking import Masker

EXIT_ERROR = 2
EXIT_INTERRUPTED = 130

# Most objects live until the audit ends, so frequent collections would only traverse them repeatedly.
_COLLECTION_THRESHOLDS = 30_000_000, 10, 50
# The packages that every scan loads. The filter also overrides `lazy import`, which the standard library uses.
_LAZY_PACKAGES = sys.stdlib_module_names | {"auditor", "click", "msgspec", "tree_sitter_python", "tree_sitter_bash"}
# The address space that native libraries and the prefilter's threads need. glibc aborts if a thread cannot get it.
_STARTUP_BYTES = 256 << 20
# Printed without `print_error`, which loads those libraries.
_OUT_OF_MEMORY = "harness-audit: error: out of memory; raise the limit (`ulimit -v`) to 1 GB or more, or free memory."


def main(arguments: list[str] | None = None) -> int:
    try:
        # The pages are not touched, so this only tests the limit.
        bytes(_STARTUP_BYTES)
        return run_command(arguments)
    except AuditError as error:
        print_error(str(error))
    except KeyboardInterrupt:
        print_error("interrupted; the audit was not finished.")
        return EXIT_INTERRUPTED
    except Exception as error:
        if isinstance(error, MemoryError) or (isinstance(error, OSError) and error.errno == errno.ENOMEM):
            print(_OUT_OF_MEMORY, file=sys.stderr)
        else:
            print_error(_describe_crash(error))
    return EXIT_ERROR


def run() -> NoReturn:
    """Run `main` as the console script, and exit the process."""
    gc.set_threshold(*_COLLECTION_THRESHOLDS)
    # A run uses only some of the modules, and a worker loads those of its task while the others work.
    sys.set_lazy_imports_filter(_is_lazy_importer)
    sys.set_lazy_imports("all")
    # Python sets a stream to None if its descriptor is closed. Diagnostics are then dropped.
    sys.stderr = sys.stderr or open(os.devnull, "w")  # noqa: SIM115
    status = main()
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with suppress(OSError):
            stream.flush()
    # Skip interpreter finalization, which takes longer than writing the report.
    os._exit(status)


def _is_lazy_importer(importer: str | None, _name: str, _from_list: tuple[str, ...] | None) -> bool:
    """Other packages can depend on the side effects of their imports."""
    return str(importer).partition(".")[0] in _LAZY_PACKAGES


def _describe_crash(error: Exception) -> str:
    """Return the type and location of `error`, but not its message, which can quote a secret."""
    worker_frames = error.__cause__.args if isinstance(error.__cause__, WorkerTracebackError) else ()
    stack = traceback.StackSummary.from_list([*traceback.extract_tb(error.__traceback__), *worker_frames])
    if os.environ.get("HARNESS_AUDIT_DEBUG"):
        traceback.print_list(stack)
    frame = stack[-1]
    location = f"{os.path.basename(frame.filename)}:{frame.lineno}"
    return f"the audit crashed ({type(error).__name__} at {location}); please report it as a bug."


def print_error(message: str) -> None:
    print(f"harness-audit: error: {escape_line(' '.join(Masker().mask(message).split()))}", file=sys.stderr)
