"""A primal point of a description, and the pairs that it violates."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from proofcheck.kernel.lowering.forms import Vec
from proofcheck.sdp.gram_problem import Description, Selection
from proofcheck.sdp.program import Floats


class Ray(NamedTuple):
    """One more coordinate, s·direction + offset/s for a huge s. Only its cross term reaches the rows."""

    exact: Vec  # the direction, in the problem's own atoms and units
    direction: Floats
    offset: Floats


@dataclass(frozen=True)
class Witness:
    """The Gram matrix is factor·factorᵀ + diag(padding), plus the cross terms of the rays.

    The padding is slack with which to satisfy equations exactly.
    """

    factor: Floats
    values: Floats
    padding: Floats
    rays: Sequence[Ray] = ()

    @property
    def padded(self) -> Floats:
        if not self.padding.any():
            return self.factor
        return np.concatenate((self.factor, np.diag(np.sqrt(self.padding))[:, self.padding > 0]), axis=1)

    def evaluate(self, linear_map: Callable[[Floats, Floats], Floats]) -> Floats:
        """Apply a map of (factor, values) that is linear in the Gram matrix and the values."""
        if not self.rays:
            return linear_map(self.padded, self.values)
        plus, minus = (np.array([ray.direction + sign * ray.offset for ray in self.rays]).T for sign in (1, -1))
        positive = np.concatenate((self.padded, plus * 0.5**0.5), axis=1)
        return linear_map(positive, self.values) - linear_map(minus * 0.5**0.5, 0 * self.values)


def add_worst_pairs(violations: list[Floats], selection: Selection, count: int) -> Selection:
    """Return `selection` with the `count` most violated pairs of each row and each column added."""
    wider = []
    for violation, chosen in zip(violations, selection, strict=True):
        chosen, indices = chosen.copy(), np.arange(len(chosen))
        for _ in range(count):
            violation = np.where(chosen, 0, violation)
            for i, j in ((indices, violation.argmax(axis=1)), (violation.argmax(axis=0), indices)):
                chosen[i, j] |= violation[i, j] > 0
        wider.append(chosen)
    return tuple(wider)


def find_violations(
    description: Description, selection: Selection, point: Witness, sizes: list[Floats], least: float
) -> list[Floats]:
    """Return how far each unselected pair, divided by its size, is below `least`. The list is empty if none is."""
    violations = [
        (least - point.evaluate(family.evaluate) / size) * (family.allowed & ~chosen & (size > 1e-290))
        for family, chosen, size in zip(description.families, selection, sizes, strict=True)
    ]
    return violations if any((violation > 0).any() for violation in violations) else []
