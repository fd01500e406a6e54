"""Options of `decide`."""

import math
from dataclasses import dataclass
from numbers import Integral, Real

from proofcheck.errors import InputError


@dataclass(frozen=True)
class Options:
    """The time limit, random seed and optional analyses for one claim."""

    timeout: float = 60.0  # CPU seconds for one claim
    seed: int = 0
    tightness: bool = False  # also measure the slack of each proved claim
    cross_check: bool = False  # also expand each certificate in sympy, and solve the PEP check through cvxpy
    repairs: bool = True  # also search for true statements near a refuted one

    def __post_init__(self) -> None:
        timeout: object = self.timeout
        seed: object = self.seed
        if not isinstance(timeout, Real) or math.isnan(timeout) or timeout < 0:
            raise InputError(f"expected timeout to be a number of seconds >= 0, got {timeout!r}")
        if not isinstance(seed, Integral) or seed < 0:
            raise InputError(f"expected seed to be an integer >= 0, got {seed!r}")
        object.__setattr__(self, "timeout", float(timeout))
        object.__setattr__(self, "seed", int(seed))
