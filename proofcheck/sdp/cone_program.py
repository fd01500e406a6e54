"""The solver-independent form of a semidefinite program, which every back end in `sdp.backends` accepts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

from proofcheck.budget import Deadline
from proofcheck.sdp.program import Floats

type Status = Literal["optimal", "inaccurate", "infeasible", "unbounded", "failed"]


@dataclass(frozen=True)
class ConeProgram:
    """Minimise `cost @ x`. The last axis of every constraint multiplies y = (x, 1), so it ends with the constant.

    Attributes:
        cost: One entry per variable.
        equations: `equations @ y` is zero.
        inequalities: `inequalities @ y` is nonnegative.
        blocks: Each `block @ y` is a symmetric matrix, and is positive semidefinite.
    """

    cost: Floats
    equations: Floats
    inequalities: Floats
    blocks: Sequence[Floats]


@dataclass(frozen=True)
class ConeSolution:
    """A solver's last iterate. `status` is only the solver's opinion: callers measure the residuals.

    At an optimum, `cost` is the sum of the constraints' variable parts weighted by their duals.
    """

    status: Status
    primal: Floats
    equation_duals: Floats
    inequality_duals: Floats
    block_duals: Sequence[Floats]

    @property
    def is_finite(self) -> bool:
        parts = (self.primal, self.equation_duals, self.inequality_duals, *self.block_duals)
        return all(np.isfinite(part).all() for part in parts)


class Backend(Protocol):
    def __call__(self, program: ConeProgram, tolerance: float, deadline: Deadline, /) -> ConeSolution | None:
        """Solve `program` to the relative `tolerance`. Return None if the solver has no finite iterate."""
