"""A pool of persistent worker processes, which enforces a CPU time limit and a memory limit on each task."""

import heapq
import itertools
import os
import pickle
import signal
import time
from collections.abc import Generator, Iterable
from contextlib import closing, suppress
from dataclasses import dataclass
from multiprocessing.connection import wait
from typing import Any

from proofcheck.errors import InputError
from proofcheck.store.digits import allow_long_integers
from proofcheck.workspace import worker_process
from proofcheck.workspace.worker_process import IS_POSIX, TaskFunction, defer_interrupts

DEFAULT_MEMORY_LIMIT = 2 * 10**9  # bytes of resident memory for one task

_POLL_SECONDS = 0.02
# The wall clock catches only a worker that hangs without computing, so it is generous enough for a busy machine.
_WALL_CLOCK_FACTOR = 8


@dataclass(frozen=True, eq=False)
class WorkerTask[T]:
    """A call of `function` on `argument`. A worker receives a function once for consecutive tasks that share it."""

    function: TaskFunction[T]
    argument: Any
    cpu_seconds: float = 0  # 0 for no limit


@dataclass(frozen=True)
class TaskOutcome[T]:
    """The outcome of a task. If it exceeded a limit or crashed, `value` is its last partial result."""

    argument: Any  # the task's argument
    value: T | None = None
    out_of_time: bool = False
    crash: str = ""
    out_of_memory: bool = False
    is_stalled: bool = False  # it ran out of wall-clock time, not CPU time


def count_cpus() -> int:
    """Return the number of CPUs that this process may use."""
    return os.process_cpu_count() or 1


class WorkerPool:
    """Runs tasks in order of priority, on at most `jobs` processes. Use it from one thread, and close it after use."""

    def __init__(self, jobs: int, memory_limit: int = DEFAULT_MEMORY_LIMIT) -> None:
        self._jobs, self._memory_limit = jobs, memory_limit
        self._workers: list[_Worker] = []
        self._queue: list[tuple[tuple[int, ...], int, WorkerTask[Any]]] = []
        self._counter = itertools.count()

    @property
    def running_tasks(self) -> list[WorkerTask[Any]]:
        return [worker.task for worker in self._workers if worker.task is not None]

    @property
    def is_idle(self) -> bool:
        return not self._queue and not self.running_tasks

    def submit_task(self, task: WorkerTask[Any], priority: tuple[int, ...] = ()) -> None:
        """Queue `task`. The lowest `priority` starts first, and ties start in order of submission."""
        heapq.heappush(self._queue, (priority, next(self._counter), task))

    def cancel_tasks(self, keep: Iterable[WorkerTask[Any]] = ()) -> None:
        """Empty the queue, and kill every running task that is not in `keep`."""
        self._queue.clear()
        kept_tasks = {None, *keep}
        for worker in [worker for worker in self._workers if worker.task not in kept_tasks]:
            self._remove_worker(worker)

    def poll_tasks(self) -> list[tuple[WorkerTask[Any], TaskOutcome[Any]]]:
        """Start queued tasks, wait for at most `_POLL_SECONDS`, and return the tasks that ended."""
        self._start_tasks()
        busy_workers = [(worker, worker.task) for worker in self._workers if worker.task is not None]
        wait([worker.pipe for worker, _ in busy_workers], timeout=_POLL_SECONDS)
        wall_clock_factor = _WALL_CLOCK_FACTOR * max(1, min(self._jobs, len(self._workers)) / count_cpus())
        outcomes = []
        for worker, task in busy_workers:
            ended = worker.poll_task(task, wall_clock_factor)
            if ended is not None:
                outcomes.append((task, ended))
                # Memory that a worker retains would count against its next task.
                is_bloated = worker.get_resident_bytes() > self._memory_limit / 4
                if ended.crash or ended.out_of_time or ended.out_of_memory or is_bloated:
                    self._remove_worker(worker)
                worker.task = None
        return outcomes

    def close(self) -> None:
        """Kill all workers. The pool starts new ones if it is used again."""
        self._queue.clear()
        with defer_interrupts():
            for worker in list(self._workers):
                self._remove_worker(worker)

    def _start_tasks(self) -> None:
        while self._queue and len(self.running_tasks) < self._jobs:
            *_, task = heapq.heappop(self._queue)
            for worker in [worker for worker in self._workers if worker.task is None and not worker.process.is_alive()]:
                self._remove_worker(worker)
            if len(self.running_tasks) == len(self._workers):
                with defer_interrupts():
                    self._workers.append(_Worker(task.function, self._memory_limit))
            next(worker for worker in self._workers if worker.task is None).start_task(task)

    def _remove_worker(self, worker: _Worker) -> None:
        worker.process.kill()
        worker.process.join()
        worker.pipe.close()
        self._workers.remove(worker)


def run_in_workers[T](
    work: TaskFunction[T], tasks: Iterable[int], jobs: int, seconds: float, memory_limit: int = DEFAULT_MEMORY_LIMIT
) -> Generator[TaskOutcome[T]]:
    """Call `work` on each of `tasks`, for at most `seconds` of CPU time, and yield the outcomes as they come.

    `work` may be a closure. Close the iterator after use.
    """
    with closing(WorkerPool(jobs, memory_limit)) as pool:
        for argument in tasks:
            pool.submit_task(WorkerTask(work, argument, seconds))
        while not pool.is_idle:
            yield from (ended for _, ended in pool.poll_tasks())


class _Worker:
    """The parent's handle on one worker process."""

    def __init__(self, function: TaskFunction[Any], memory_limit: int) -> None:
        import psutil

        start_method = worker_process.choose_start_method()
        is_forked = start_method == "fork"
        self._function = function if is_forked else None
        self._inherited_bytes: int = psutil.Process().memory_info().rss if is_forked else 0
        self._memory_limit = memory_limit
        self.process, self.pipe = worker_process.start_process(start_method, self._function, memory_limit)
        self.task: WorkerTask[Any] | None = None

    def start_task(self, task: WorkerTask[Any]) -> None:
        with allow_long_integers():
            pickled_function = None if task.function is self._function else _pickle_function(task.function)
            pickled_argument = pickle.dumps(task.argument)
        self.task, self._function, self._last_value = task, task.function, pickle.dumps(None)
        with suppress(OSError):  # poll_task reports a dead worker
            self.pipe.send((pickled_function, pickled_argument, task.cpu_seconds))
        self._poll_time, self._wall_seconds = time.monotonic(), 0.0

    def get_resident_bytes(self) -> int:
        import psutil

        try:
            return int(psutil.Process(self.process.pid).memory_info().rss) - self._inherited_bytes
        except psutil.Error:
            return 0

    def poll_task(self, task: WorkerTask[Any], wall_clock_factor: float) -> TaskOutcome[Any] | None:
        """Return the outcome of `task`, or None while it runs within its limits."""
        try:
            while self.pipe.poll():
                message = self.pipe.recv_bytes()
                tag, payload = message[:1], message[1:]
                if tag == worker_process.CRASHED:
                    return self._make_outcome(task, crash=pickle.loads(payload))
                if tag == worker_process.OUT_OF_MEMORY:
                    return self._make_outcome(task, out_of_memory=True)
                self._last_value = payload  # most partial results are superseded, so they stay pickled
                if tag == worker_process.DONE:
                    return self._make_outcome(task)
        except EOFError, OSError:
            return self._explain_exit(task)
        if self.get_resident_bytes() > self._memory_limit:
            return self._make_outcome(task, out_of_memory=True)
        # A long gap between polls means that the program was suspended, as by Ctrl-Z, and does not count.
        previous_time, self._poll_time = self._poll_time, time.monotonic()
        self._wall_seconds += min(1, self._poll_time - previous_time)
        if task.cpu_seconds and self._wall_seconds > wall_clock_factor * max(1, task.cpu_seconds):
            return self._make_outcome(task, out_of_time=True, is_stalled=True)
        return None

    def _make_outcome(self, task: WorkerTask[Any], **cause: Any) -> TaskOutcome[Any]:
        with allow_long_integers():
            return TaskOutcome(task.argument, pickle.loads(self._last_value), **cause)

    def _explain_exit(self, task: WorkerTask[Any]) -> TaskOutcome[Any]:
        self.process.join(1)
        status = self.process.exitcode or 0
        if IS_POSIX and status == -signal.SIGPROF:
            return self._make_outcome(task, out_of_time=True)
        if status < 0:
            return self._make_outcome(
                task, crash=f"its worker process was killed by signal {-status}, {signal.strsignal(-status)}"
            )
        return self._make_outcome(task, crash=f"its worker process exited with status {status}")


def _pickle_function(function: TaskFunction[Any]) -> bytes:
    import cloudpickle

    try:
        return bytes(cloudpickle.dumps(function))
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(
            f"the function cannot be sent to a worker process ({error}); create that object inside the function"
        ) from None


def describe_memory_limit(memory_limit: int) -> str:
    """Return the end of a message on a task that exceeded `memory_limit` bytes."""
    return f"at the memory limit of {memory_limit / 10**9:g} GB; a larger --memory allows more"
