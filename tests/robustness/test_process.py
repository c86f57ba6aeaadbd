"""Side effects of a scan, and its behaviour on signals and I/O errors."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from auditor.reports import FORMATS
from tests.repositories import format_secret, init_repository
from tests.robustness.support import CANARY_FILES, TIMEOUT_SECONDS, create_rlimit_setter, run_process
from tests.trees import write_tree

ROOT = Path(__file__).parents[2]
MAIN = "from auditor.cli import main\nsys.exit(main(sys.argv[1:]))"
# An audit hook that logs socket operations and file modifications.
# Importing urllib3, which tldextract does, binds a loopback socket to probe for IPv6. It sends no traffic.
AUDIT_HOOK_PRELUDE = """
import os, sys
def watch(event, arguments):
    is_write = event == "open" and isinstance(arguments[0], str) and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    is_probe = event == "socket.__new__" or (event == "socket.bind" and arguments[1] == ("::1", 0))
    if (event.startswith("socket.") and not is_probe) or event in ("os.mkdir", "os.remove", "os.rename") or is_write:
        os.write(2, f"{event} {arguments}\\n".encode())
sys.addaudithook(watch)
"""
# Sends a signal while the canary file is being read.
# With workers, the parent takes no queued task, so that a worker reads the file.
SIGNAL_PRELUDE = """
import os, signal, sys
from auditor.engine import workers
from auditor.engine.files import FileReader
parent_pid, iterate_queue = os.getpid(), workers._iterate_queue
workers._iterate_queue = lambda queue: () if os.getpid() == parent_pid else iterate_queue(queue)
signal.signal(signal.SIGINT, signal.default_int_handler)
read = FileReader.read
FileReader.read = lambda self, file: (file.name == "witness.js" and {}, read(self, file))[1]
"""
FORK_DURING_COMPILATION = """
import os
from auditor.prefilter import Prefilter, Trigger
prefilter = Prefilter([Trigger(f"name{index}" for index in range(5000))])
if os.fork():
    os.wait()
else:
    print(list(prefilter.scan(b"a name7").values()))
"""


@pytest.fixture
def harnesses(tree):
    """Write a tree with findings of every family."""
    shutil.copytree(ROOT / "sample_harnesses", tree / "samples")
    shutil.copytree(ROOT / "tests/analyzers/trails/state", tree / "state")
    write_tree(tree, CANARY_FILES | {"é.py": format_secret(), "agents/bot/run.log": format_secret(number=2)})


def run_with_prelude(prelude, *arguments, **options):
    return run_process(sys.executable, "-I", "-B", "-c", prelude + MAIN, *arguments, **options)


def snapshot_file_metadata(directory):
    return {path: (path.lstat().st_mtime_ns, path.lstat().st_size) for path in (directory, *directory.rglob("*"))}


@pytest.mark.parametrize("arguments", [("--workers", "1", "--format", "html"), ("--staged",), ("--since", "main")])
def test_scan_opens_no_connection_and_writes_nothing(harnesses, tree, arguments):
    init_repository({})
    expected = snapshot_file_metadata(tree.parent)
    environment = os.environ | {"HOME": str(tree.parent), "XDG_CACHE_HOME": str(tree.parent)}
    run = run_with_prelude(AUDIT_HOOK_PRELUDE, "scan", "--allow-host", "*.unlisted.io", *arguments, env=environment)
    assert (run.returncode in (0, 1), run.stderr) == (True, b"")
    assert snapshot_file_metadata(tree.parent) == expected


def test_fork_waits_for_prefilter_compilation(tree):
    run = run_process(sys.executable, "-W", "error", "-c", FORK_DURING_COMPILATION)
    assert (run.stdout, run.stderr) == (b"[[(2, 'name7')]]\n", b"")


def test_audit_hook_logs_connection_and_write(tree):
    connect = "own = socket(AF_UNIX); own.bind('s'); own.listen(); socket(AF_UNIX).connect('s')"
    run = run_process(
        sys.executable,
        "-c",
        f"{AUDIT_HOOK_PRELUDE}from socket import AF_UNIX, socket\n{connect}\nopen('a', 'w').close()",
    )
    assert [line.split()[0] for line in run.stderr.splitlines()] == [b"socket.bind", b"socket.connect", b"open"]


def test_reports_are_deterministic(harnesses, tree, executable):
    def generate_reports(*arguments, **environment):
        report_options = [f"--report={name}=../report.{name}" for name in FORMATS]
        run = run_process(executable, "scan", *report_options, *arguments, env=os.environ | environment)
        assert (run.returncode, run.stderr) == (1, b"")
        return {name: (tree.parent / f"report.{name}").read_bytes() for name in FORMATS}, run.stdout

    expected = generate_reports("--workers", "1", PYTHONHASHSEED="1", LC_ALL="C.UTF-8")
    assert generate_reports("--workers", "2", PYTHONHASHSEED="2", TZ="Asia/Tokyo") == expected
    assert generate_reports("--no-prefilter", PYTHONHASHSEED="3") == expected
    assert generate_reports(PYTHONHASHSEED="4", LC_ALL="C", PYTHONUTF8="0", PYTHONCOERCECLOCALE="0") == expected


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has workers")
def test_killed_worker_is_reported_as_error(harnesses):
    run = run_with_prelude(SIGNAL_PRELUDE.format("os.kill(os.getpid(), signal.SIGKILL)"), "scan", "--workers", "2")
    assert (run.returncode, run.stdout, run.stderr.count(b"\n")) == (2, b"", 1)
    assert b"a worker was killed" in run.stderr


@pytest.mark.parametrize("workers", ["1", "2"])
def test_sigint_preserves_previous_report(harnesses, workers):
    """Signal the process group, as a terminal does. The group contains only the scan."""
    Path("report.txt").write_text("good")
    prelude = SIGNAL_PRELUDE.format("os.killpg(0, signal.SIGINT)")
    run = run_with_prelude(prelude, "scan", "--workers", workers, "--output", "report.txt", start_new_session=True)
    assert (run.returncode, run.stderr.strip()) == (
        130,
        b"harness-audit: error: interrupted; the audit was not finished.",
    )
    assert Path("report.txt").read_text() == "good"


def test_closed_pipe_preserves_exit_status(harnesses, executable):
    with subprocess.Popen([executable, "scan"], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.wait(TIMEOUT_SECONDS), process.stderr.read()) == (1, b"")


@pytest.mark.parametrize("command", ["scan", "baseline"])
def test_full_disk_preserves_previous_report(harnesses, tree, executable, command):
    """A limit on file size causes a partial write, as a full disk does."""
    previous_report = '{"version": 1, "findings": []}' if command == "baseline" else "previous"
    write_tree(tree.parent, {"out/report": previous_report})
    run = run_process(executable, command, "--output", "../out/report", preexec_fn=create_rlimit_setter(fsize=200))
    assert (run.returncode, b"cannot write ../out/report: File too large" in run.stderr) == (2, True)
    assert {path.name: path.read_text() for path in (tree.parent / "out").iterdir()} == {"report": previous_report}


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_output_to_a_full_disk_is_an_error(harnesses, executable):
    with open("/dev/full", "wb") as full:
        run = run_process(executable, "scan", stdout=full)
    assert (run.returncode, b"No space left" in run.stderr) == (2, True)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has workers")
@pytest.mark.parametrize("signal_name", ["SIGTERM", "SIGHUP", "SIGKILL"])
def test_workers_end_with_their_parent(harnesses, signal_name):
    """A surviving worker would keep the pipes open, and `run_process` would time out."""
    action = f"(os.kill(os.getppid(), signal.{signal_name}), __import__('time').sleep(90))"
    process = run_with_prelude(SIGNAL_PRELUDE.format(action), "scan", "--workers", "2")
    assert (process.returncode, process.stdout) == (-getattr(signal, signal_name), b"")


def test_closed_stdout_is_named_unless_the_report_goes_to_a_file(harnesses, executable):
    process = run_process(executable, "scan", preexec_fn=lambda: os.close(1))
    assert (process.returncode, b"stdout is closed" in process.stderr) == (2, True)
    process = run_process(executable, "scan", "--output", "../report", preexec_fn=lambda: os.close(1))
    assert (process.returncode, process.stderr, "FAILED" in Path("../report").read_text()) == (1, b"", True)


@pytest.mark.parametrize(("path", "expected_status"), [("state/audit.jsonl", 0), ("missing", 2)])
def test_closed_stderr_keeps_the_exit_status(harnesses, executable, path, expected_status):
    process = run_process(executable, "scan", path, "--select", "secret", preexec_fn=lambda: os.close(2))
    assert (process.returncode, b"error" in process.stdout) == (expected_status, False)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS")
@pytest.mark.parametrize("megabytes", [40, 64, 128, 200])
def test_too_little_memory_at_startup_is_named(harnesses, executable, megabytes):
    process = run_process(executable, "scan", preexec_fn=create_rlimit_setter(**{"as": megabytes << 20}))
    assert (process.returncode, process.stderr.count(b"\n"), b"out of memory" in process.stderr) == (2, 1, True)
