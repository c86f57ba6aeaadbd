"""A result depends neither on the number of workers nor on the other families that are selected."""

import sys

import pytest

from auditor.engine.workers import Task, run_tasks
from tests.repositories import init_repository
from tests.robustness.support import run_process

FILES = {
    "main.py": (
        "import os, subprocess\nimport client\n"
        'print(os.environ["OPENAI_API_KEY"])\n'
        'subprocess.run(["claude", "--dangerously-skip-permissions"])\n'
        "client.configure()\nclient.send()\n"
    ),
    "client.py": (
        'import requests\nurl = "https://first.acme-corp.io"\n'
        'def configure():\n    global \\\n        url\n    url = "https://second.acme-corp.io"\n'
        "def send():\n    requests.get(url)\n"
    ),
}
FAILING_TASKS = """
import time
from auditor.engine.workers import Task, run_tasks
run_tasks([Task(lambda: [time.sleep(600)]), Task(lambda: [1 // 0])], 2)
"""
FAILING_WORKER = """
from auditor.engine.workers import Task, run_tasks
run_tasks([Task(lambda: [1 // 0]), Task(list)], 2)
"""
CRASHING_COMMAND = """
from auditor import cli
from auditor.engine.workers import Task, run_tasks
cli.run_command = lambda _: run_tasks([Task(lambda: [1 // 0]), Task(list)], 2)
cli.main()
"""
OVERLAPPED_TASKS = """
import os
from auditor.engine import workers
read_end, write_end = os.pipe()
# The first task ends only once the parent has emptied the queue.
receive_results = workers._receive_results
workers._receive_results = lambda worker: os.write(write_end, b"x") and receive_results(worker)
tasks = [workers.Task(lambda: os.read(read_end, 1) and [0]), workers.Task(lambda: [1]), workers.Task(lambda: [2])]
workers.run_tasks_during(list, tasks, 2)
print([task.results for task in tasks])
workers.run_tasks(tasks, 1)
print([task.results for task in tasks])
"""
FORKED_TASKS = """
import os
from auditor.engine.workers import Task, run_tasks
read_end, write_end = os.pipe()
# The first task ends only once another process has run the second.
tasks = [Task(lambda: [os.read(read_end, 1)]), Task(lambda: [os.write(write_end, b"x")])]
tasks += [Task(lambda number=number: [number]) for number in range(3)]
run_tasks(tasks, 2)
print([task.results for task in tasks])
"""
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has workers")


def list_rules(report):
    return [finding["rule"] for finding in report["findings"]]


def test_completed_task_is_not_run_again():
    tasks, updates = [Task(lambda: [1], 10, results=[0]), Task(lambda: [2], 20), Task(lambda: [3], 5)], []
    run_tasks(tasks, 1, lambda *update: updates.append(update))
    assert ([task.results for task in tasks], updates) == ([[0], [2], [3]], [(20, 25), (25, 25)])


@linux_only
def test_tasks_run_in_parent_and_worker(tree):
    assert run_process(sys.executable, "-c", FORKED_TASKS).stdout == b"[[b'x'], [1], [0], [1], [2]]\n"


@linux_only
def test_task_that_did_not_start_during_the_function_runs_later(tree):
    assert run_process(sys.executable, "-c", OVERLAPPED_TASKS).stdout == b"[[0], None, None]\n[[0], [1], [2]]\n"


@linux_only
def test_error_in_parent_does_not_wait_for_workers(tree):
    assert b"ZeroDivisionError" in run_process(sys.executable, "-c", FAILING_TASKS).stderr


@linux_only
def test_error_in_worker_is_raised_once_in_parent(tree):
    process = run_process(sys.executable, "-c", FAILING_WORKER)
    assert (process.returncode, process.stderr.count(b"ZeroDivisionError")) == (1, 1)


def test_analyses_of_code_agree_across_workers_and_shortcuts(scan):
    expected = scan(FILES, "--workers", "1")
    assert {rule.partition("/")[0] for rule in list_rules(expected)} >= {"egress", "secret", "permission"}
    assert list_rules(expected).count("egress/unexpected-host") == 2
    assert scan({}, "--workers", "3") == expected
    assert scan({}, "--workers", "1", "--no-prefilter") == expected


@pytest.mark.parametrize("workers", ["1", "2"])
def test_since_analyzes_the_code_of_each_revision(scan, workers):
    init_repository(FILES)
    changed = {"client.py": FILES["client.py"].replace("second.", "third.")}
    report = scan(changed, "--since", "main", "--workers", workers)
    assert [finding["subject"] for finding in report["findings"]] == ["third.acme-corp.io"]


@pytest.mark.parametrize("workers", ["1", "2"])
def test_gap_that_both_engines_meet_is_reported_once(scan, workers):
    source = "import requests, subprocess\ndef run(:\n    subprocess.run(x y\n    requests.get(z w\n"
    report = scan({"main.py": source}, "--workers", workers)
    assert list_rules(report).count("coverage/syntax-error") == 1


@pytest.mark.parametrize(
    "use",
    [
        '<Panel url="https://api.acme-corp.io" />',
        '<Panel wide url="https://api.acme-corp.io"></Panel>',
        '<Panel\n  url="https://api.acme-corp.io"\n/>',
        'Panel?.({ url: "https://api.acme-corp.io" })',
        'Panel ({ url: "https://api.acme-corp.io" })',
    ],
)
def test_shortcuts_keep_each_form_of_call(scan, use):
    files = {
        "package.json": '{"name": "app", "bin": "main.jsx"}',
        "panel.jsx": "export function Panel({ url }) {\n  fetch(url);\n}\n",
        "main.jsx": f'import {{ Panel }} from "./panel";\nfunction render() {{\n  return {use};\n}}\nrender();\n',
    }
    report = scan(files)
    (finding,) = report["findings"]
    assert (finding["activation"], finding["call_path"][-1]["path"]) == ("default", "panel.jsx")
    assert scan({}, "--no-prefilter") == report


def test_exhausted_file_budget_gives_unknown_activation_and_keeps_the_host(scan, monkeypatch):
    senders = "".join(f'def send{n}():\n    requests.get("https://api{n}.acme-corp.io")\n' for n in range(4))
    files = {
        "main.py": f"import requests\n{senders}if __name__ == '__main__':\n    send0(), send1(), send2(), send3()\n"
    }
    assert [finding["activation"] for finding in scan(files)["findings"]] == ["default"] * 4
    monkeypatch.setattr("auditor.dataflow.activation.triggers.MAX_DEFINITIONS_PER_FILE", 3)
    assert [finding["activation"] for finding in scan({})["findings"]] == ["default", "default", "unknown", "unknown"]


@pytest.mark.parametrize(("profile", "expected_hosts"), [("standard", []), ("sovereign", ["api.openai.com"])])
def test_containment_searches_for_hosts_only_if_its_profile_checks_them(scan, profile, expected_hosts):
    source = 'import requests\nrequests.post("https://api.openai.com/v1/responses")\n'
    report = scan({"main.py": source}, "--select", "containment", "--profile", profile)
    assert [host["host"] for host in report["hosts"]] == expected_hosts


@linux_only
def test_crash_in_worker_is_reported_at_its_own_line():
    process = run_process(sys.executable, "-c", CRASHING_COMMAND)
    assert b"ZeroDivisionError at <string>:4" in process.stderr
