"""Processor times, of our own work in this process and of PEPit's in a fork that can be stopped."""

import multiprocessing
import resource
import time
from collections.abc import Callable, Sequence
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

SOLVERS = ("SCS", "CLARABEL")
_MEMORY_LIMIT = 6 << 30  # bytes of address space
_REPEATS = 20
_SECONDS = 0.2
_ROUNDS = 5
_SHORT = 2.0  # seconds, below which a comparison is repeated
# A solver is stopped once it is this far behind the other.
CUTOFF_RATIO = 1.5


class Run(NamedTuple):
    seconds: float
    value: Any  # None if it was stopped
    solver: str = ""


def measure_time(work: Callable[..., Any], *args: object) -> Run:
    """Return the least time of several runs, as long as they are short."""
    times: list[float] = []
    while len(times) < _REPEATS and sum(times) < _SECONDS:
        start = time.process_time()
        result = work(*args)
        times.append(time.process_time() - start)
    return Run(min(times), result)


def _send_result(pipe: Connection, work: Callable[[str], float], solver: str) -> None:
    resource.setrlimit(resource.RLIMIT_AS, (_MEMORY_LIMIT, _MEMORY_LIMIT))
    pipe.send(measure_time(work, solver)._replace(solver=solver))


def run_with_timeout(work: Callable[[str], float], solver: str, cap: float) -> Run:
    """A fork has PEPit imported and warm. It is stopped from outside: a processor timer would coarsen its clock."""
    ours, theirs = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(target=_send_result, args=(theirs, work, solver))
    child.start()
    child.join(cap + 1)
    if child.is_alive():
        child.kill()
        child.join()
        return Run(cap, None, solver)
    if child.exitcode and child.exitcode < 0:  # as when the solver runs out of memory
        return Run(cap, None, solver)
    if child.exitcode:
        raise RuntimeError(f"PEPit failed with {solver}")
    run: Run = ours.recv()
    return run


def _run_each_solver(work: Callable[[str], float], cap: float, solvers: Sequence[str]) -> list[Run]:
    runs: list[Run] = []
    for solver in solvers:
        runs.append(run_with_timeout(work, solver, min([cap, *(CUTOFF_RATIO * run.seconds for run in runs)])))
    return runs


def compare_times(
    ours: Sequence[Callable[[], Any]], theirs: Callable[[str], float], cap: float, solvers: Sequence[str] = SOLVERS
) -> tuple[list[Run], list[Run]]:
    """Return the least time of each. The two libraries take turns, so that a slow spell of the machine hits both."""
    rounds: list[list[Run]] = []
    while not rounds or (len(rounds) < _ROUNDS and sum(run.seconds for run in rounds[-1]) < _SHORT):
        rounds.append([*map(measure_time, ours), *(_run_each_solver(theirs, cap, solvers) if cap else ())])
    least = [min(runs, key=lambda run: (run.value is None, run.seconds)) for runs in zip(*rounds, strict=True)]
    return least[: len(ours)], least[len(ours) :]


def format_speed_up(runs: Sequence[Run], seconds: float) -> str:
    return ">" * any(run.value is None for run in runs) + f"{sum(run.seconds for run in runs) / seconds:.1f}×"
