"""Starting a worker process, and the loop that runs inside it."""

import multiprocessing
import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from types import ModuleType
from typing import Any

from proofcheck.budget import raise_recursion_limit
from proofcheck.store.digits import allow_long_integers
from proofcheck.workspace.internal_errors import describe_error

# Called with a task's argument, and with a callback that sends a partial result to the parent.
type TaskFunction[T] = Callable[[Any, Callable[[T], None]], T]

# The first byte of a message from a worker. The rest is a pickle.
PARTIAL, DONE, CRASHED, OUT_OF_MEMORY = b"p", b"d", b"c", b"m"
IS_POSIX = os.name == "posix"

_THREAD_COUNT_VARIABLES = (
    "OPENBLAS_NUM_THREADS",
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "RAYON_NUM_THREADS",
)
# Solvers reserve more address space than they touch, so RLIMIT_DATA is set well above the resident memory limit.
_RESERVED_MEMORY_FACTOR, _RESERVED_BYTES = 3, 2**30
_MAX_TIMER_SECONDS = 10**7


def use_one_thread() -> None:
    """Limit the linear algebra libraries loaded from now on to one thread. More only slow small problems down."""
    os.environ.update(dict.fromkeys(_THREAD_COUNT_VARIABLES, "1"))


def import_solvers() -> None:
    """Import what nearly every search loads, so that the workers forked from now on share it."""
    for name in ("proofcheck.check.pipeline", "proofcheck.check.repairs", "clarabel", "z3"):
        import_module(name)


@contextmanager
def defer_interrupts() -> Iterator[None]:
    """Delay SIGINT until the block ends."""
    previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT}) if IS_POSIX else None
    try:
        yield
    finally:
        if previous_mask is not None:
            signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)


def choose_start_method() -> str:
    """Return "fork" only where it is safe: on Linux, in a process that has one thread, native threads included."""
    if sys.platform != "linux":
        return "spawn"
    with suppress(OSError):
        if len(os.listdir("/proc/self/task")) == 1:
            return "fork"
    return "forkserver"


def start_process(
    start_method: str, function: TaskFunction[Any] | None, memory_limit: int
) -> tuple[BaseProcess, Connection]:
    """Start a worker, and return it with the parent's end of its pipe. Only a forked one can inherit `function`."""
    context: Any = multiprocessing.get_context(start_method)
    if start_method == "forkserver":
        context.set_forkserver_preload(["proofcheck.workspace.preload"])
    parent_end, worker_end = context.Pipe()
    process = context.Process(target=_serve_tasks, args=(worker_end, function, memory_limit), daemon=True)
    if start_method == "fork":
        process.start()
    else:
        with _hide_main_module():
            process.start()
    worker_end.close()
    return process, parent_end


@contextmanager
def _hide_main_module() -> Iterator[None]:
    """Keep multiprocessing from running the user's script again in the worker, which gets its tasks by value."""
    main_module = sys.modules["__main__"]
    sys.modules["__main__"] = ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = main_module


@allow_long_integers()
@raise_recursion_limit()
def _serve_tasks(pipe: Connection, function: TaskFunction[Any] | None, memory_limit: int) -> None:
    _configure_process(memory_limit)

    def send_message(tag: bytes, value: object) -> None:
        pipe.send_bytes(tag + pickle.dumps(value))

    with suppress(EOFError, OSError):
        while True:
            pickled_function, pickled_argument, cpu_seconds = pipe.recv()
            try:
                function = function if pickled_function is None else pickle.loads(pickled_function)
                assert function is not None
                _set_cpu_timer(cpu_seconds)
                value = function(pickle.loads(pickled_argument), lambda partial: send_message(PARTIAL, partial))
                _set_cpu_timer(0)
                send_message(DONE, value)
            except MemoryError:
                send_message(OUT_OF_MEMORY, None)
            except BaseException as error:  # a Rust panic in a solver is not an Exception
                send_message(CRASHED, describe_error(error))


def _configure_process(memory_limit: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C, and kills its workers
    multiprocessing.current_process().daemon = False  # a lemma module may start workers of its own
    # Standard output carries the parent's results, whatever a solver prints.
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    use_one_thread()
    if "numpy" in sys.modules:
        from threadpoolctl import threadpool_limits

        threadpool_limits(1)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    _limit_data_segment(memory_limit)


def _limit_data_segment(memory_limit: int) -> None:
    """Bound memory also while the parent, which enforces `memory_limit`, is blocked, e.g. on a full pipe."""
    if sys.platform == "linux":
        import resource

        import psutil

        limit = psutil.Process().memory_info().data + _RESERVED_MEMORY_FACTOR * memory_limit + _RESERVED_BYTES
        soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_DATA)
        if soft_limit == resource.RLIM_INFINITY or limit < soft_limit:
            resource.setrlimit(resource.RLIMIT_DATA, (limit, hard_limit))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # FLINT and GMP abort when an allocation fails


def _set_cpu_timer(seconds: float) -> None:
    """Have the system kill this process after `seconds` more CPU time, even inside native code. 0 means never."""
    if IS_POSIX:
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_PROF, min(seconds, _MAX_TIMER_SECONDS))


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    if parent is not None:
        parent.join()
        os._exit(1)
