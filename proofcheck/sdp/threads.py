"""Disables what slows a solve down: extra BLAS threads, and the cyclic garbage collector."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
import scipy.linalg  # noqa: F401 - its own copy of BLAS must be loaded to be found
from threadpoolctl import ThreadpoolController

from proofcheck.budget import lock_process_state


@cache
def _get_blas_controller() -> Any:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def configure_numerics() -> Iterator[None]:
    """Yield a context manager and a decorator. It holds the process-wide lock, since it changes process-wide settings.

    Floating-point warnings are suppressed: every result is measured, and then checked exactly.
    """
    with lock_process_state(), np.errstate(all="ignore"):
        was_collecting = gc.isenabled()
        libraries = _get_blas_controller().lib_controllers
        thread_counts = [(library, count) for library in libraries if (count := library.num_threads) != 1]
        gc.disable()
        try:
            for library, _ in thread_counts:
                library.set_num_threads(1)
            yield
        finally:
            for library, count in thread_counts:
                library.set_num_threads(count)
            if was_collecting:
                gc.enable()
