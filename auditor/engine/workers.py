"""Runs independent tasks in this process and in forked workers, which inherit everything that the tasks read."""

import gc
import os
import signal
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import accumulate, batched, chain
from typing import Any, BinaryIO
lazy import ctypes
lazy import pickle
lazy import traceback

from msgspec import Struct

from auditor.errors import AuditError, WorkerTracebackError
from auditor.parsers.content import Content

# Called with the completed and the total byte count.
type Progress = Callable[[int, int], None]

_BYTES_PER_WORKER = 1 << 18
_MAX_WORKERS = 8
# For `map_blocks`, which holds the blocks of a batch and their results in memory.
_BLOCKS_PER_WORKER = 2
_INDEX_SIZE = 2
# From <linux/prctl.h>.
_PR_SET_PDEATHSIG = 1


class Task[Result](Struct, eq=False):
    """`run` must not depend on other tasks, and its result must be picklable."""

    run: Callable[[], list[Result]]
    # The bytes that the task adds to the progress.
    size: int = 0
    # None until `run_tasks` has run it.
    results: list[Result] | None = None

    def get_results(self) -> list[Result]:
        assert self.results is not None
        return self.results


class _Worker(Struct):
    pid: int
    # Receives the pickled results by task index, or the exception that a task raised and its frames.
    pipe: BinaryIO


def choose_worker_count(requested_count: int, total_bytes: int) -> int:
    """Return the number of processes, this one included. `requested_count` is 0 to choose by `total_bytes`."""
    # fork is safe only on Linux, and spawning an interpreter costs more than it saves.
    if sys.platform != "linux":
        return 1
    return requested_count or max(1, min(len(os.sched_getaffinity(0)), total_bytes // _BYTES_PER_WORKER, _MAX_WORKERS))


def run_tasks(
    tasks: Sequence[Task[Any]],
    worker_count: int,
    progress: Progress | None = None,
    preload: Callable[[], object] = lambda: None,
) -> None:
    """Set the `results` of each of `tasks` that has none.

    Tasks start in order, the first ones in the workers. This process calls `preload` before it takes a task.
    """
    pending = [task for task in tasks if task.results is None]
    completed_sizes = list(accumulate(task.size for task in pending))

    def run_in_parent(indexes: Iterable[int]) -> None:
        preload()
        for index in indexes:
            pending[index].results = pending[index].run()
            if progress and completed_sizes[index]:
                progress(completed_sizes[index], completed_sizes[-1])

    if (fork_count := min(worker_count, len(pending)) - 1) > 0:
        _run_with_workers(pending, fork_count, run_in_parent)
    else:
        run_in_parent(range(len(pending)))


def run_tasks_during(function: Callable[[], object], tasks: Sequence[Task[Any]], worker_count: int) -> None:
    """Call `function` in this process. Until it returns, workers start `tasks`; the others keep no `results`."""

    def run_in_parent(indexes: Iterable[int]) -> None:
        function()
        # Empty the queue, so that each worker ends after its current task.
        list(indexes)

    if fork_count := min(worker_count - 1, len(tasks)):
        _run_with_workers(list(tasks), fork_count, run_in_parent)
    else:
        function()


def map_blocks[Result](function: Callable[[Content], Result], blocks: Iterable[Content]) -> Iterator[Result]:
    """Yield the result of `function` for each of `blocks`, in order, computed on all cores."""

    def run_task(block: Content) -> list[Result]:
        return [function(block)]

    for batch in batched(blocks, _BLOCKS_PER_WORKER * choose_worker_count(0, sys.maxsize), strict=False):
        tasks = [Task(partial(run_task, block)) for block in batch]
        run_tasks(tasks, choose_worker_count(0, sum(len(block.data) for block in batch)))
        yield from (task.get_results()[0] for task in tasks)


def _run_with_workers(tasks: list[Task[Any]], fork_count: int, run_in_parent: Callable[[Iterable[int]], None]) -> None:
    """`multiprocessing` is not used, since its import takes as long as the tasks of a small audit."""
    queue, workers = _create_queue(range(fork_count, len(tasks))), list[_Worker]()
    try:
        for index in range(fork_count):
            workers.append(_fork_worker(tasks, index, queue))
        run_in_parent(_iterate_queue(queue))
        for worker in workers:
            for index, results in _receive_results(worker).items():
                tasks[index].results = results
    finally:
        os.close(queue)
        for worker in workers:
            # If the caller ignores SIGCHLD, the kernel reaps the worker.
            with suppress(ProcessLookupError, ChildProcessError):
                os.kill(worker.pid, signal.SIGKILL)
                os.waitpid(worker.pid, 0)
            worker.pipe.close()


def _fork_worker(tasks: list[Task[Any]], first_index: int, queue: int) -> _Worker:
    parent_pid, (read_end, write_end) = os.getpid(), os.pipe()
    if pid := os.fork():
        os.close(write_end)
        return _Worker(pid, open(read_end, "rb"))
    try:
        _initialize_worker(parent_pid)
        indexes = chain([first_index], _iterate_queue(queue))
        try:
            message = pickle.dumps({index: tasks[index].run() for index in indexes})
        except Exception as error:
            message = pickle.dumps((error, list(map(tuple, traceback.extract_tb(error.__traceback__)))))
        with open(write_end, "wb") as pipe:
            pipe.write(message)
    finally:
        os._exit(0)


def _receive_results(worker: _Worker) -> dict[int, list[Any]]:
    try:
        message: dict[int, list[Any]] | tuple[Exception, list[object]] = pickle.load(worker.pipe)
    except EOFError, pickle.UnpicklingError:
        raise AuditError("a worker was killed, perhaps for lack of memory; run again with --workers 1.") from None
    if isinstance(message, tuple):
        error, frames = message
        raise error from WorkerTracebackError(*frames)
    return message


def _create_queue(indexes: range) -> int:
    """Return a pipe that holds `indexes`. Reads are atomic, so it needs no lock that a killed worker could hold."""
    read_end, write_end = os.pipe()
    with open(write_end, "wb") as stream:
        stream.write(b"".join(index.to_bytes(_INDEX_SIZE) for index in indexes))
    return read_end


def _iterate_queue(queue: int) -> Iterator[int]:
    while data := os.read(queue, _INDEX_SIZE):
        yield int.from_bytes(data)


def _initialize_worker(parent_pid: int) -> None:
    # The kernel kills the worker when its parent ends, by any signal. The parent may have ended already.
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    if os.getppid() != parent_pid:
        os._exit(1)
    # SIGINT reaches the whole process group: workers exit silently, and the parent prints the error.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # A collection that traversed the inherited objects would trigger copy-on-write for their pages.
    gc.freeze()
