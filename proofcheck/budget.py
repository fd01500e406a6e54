"""CPU time limits for searches, and scoped changes to the interpreter's and FLINT's process-wide settings."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from proofcheck.errors import OutOfTime

_RECURSION_LIMIT = 20_000
_PROCESS_LOCK = threading.RLock()


@dataclass(frozen=True)
class Deadline:
    """A time on this process's CPU clock, so that the machine's load does not change a verdict."""

    at: float

    @classmethod
    def after(cls, seconds: float) -> Deadline:
        return cls(time.process_time() + seconds)

    def get_remaining(self) -> float:
        return self.at - time.process_time()

    def limit_to(self, seconds: float) -> Deadline:
        return Deadline(min(self.at, time.process_time() + seconds))

    def check(self) -> None:
        if self.get_remaining() < 0:
            raise OutOfTime


@contextmanager
def lock_process_state() -> Iterator[None]:
    """Admit one thread at a time. Reentrant; also a decorator.

    FLINT's precision, a z3 context, the recursion limit and the CPU clock belong to the whole process, so every public
    function that computes takes this lock before it starts its deadline. Parallelism comes from worker processes.
    """
    with _PROCESS_LOCK:
        yield


@contextmanager
def set_precision(bits: int) -> Iterator[None]:
    """Compute FLINT's balls with `bits` bits of precision, or with the current precision if `bits` is 0."""
    from flint import ctx

    with _PROCESS_LOCK, ctx.workprec(bits or ctx.prec):
        yield


@contextmanager
def raise_recursion_limit() -> Iterator[None]:
    """Raise the recursion limit for an unrolled method, whose tree has a few levels per step. Also a decorator."""
    with _PROCESS_LOCK:
        limit = sys.getrecursionlimit()
        sys.setrecursionlimit(max(limit, _RECURSION_LIMIT))
        try:
            yield
        finally:
            sys.setrecursionlimit(limit)
