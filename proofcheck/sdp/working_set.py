"""Constraint generation inside one interior-point solve.

After every step all pairs are evaluated, and those that are violated, or on course to be, join the program. They join
while the iterate is still far from the boundary, so the solve takes about as many steps as one with a fixed program.
"""

from dataclasses import replace

import numpy as np

from proofcheck.sdp.facial_reduction import Face
from proofcheck.sdp.gram_problem import Description, Selection, count_pairs
from proofcheck.sdp.program import Floats, Iterate, Rows, Solution
from proofcheck.sdp.witness import add_worst_pairs

MAX_ROWS = 4000
_CENTRAL_GAP = 0.03  # the relative gap down to which an iterate shows the natural size of each row
_LATE_GAP = 1e-3


class WorkingSet:
    """The pairs of a program that grows. `separate` is the solver's callback.

    Args:
        face: That of the program with the pairs in `selection`.
        noise: Late in the solve, a relative violation below this multiple of the relative gap is ignored.
        first_gap: No pair joins until the relative gap is below this.
    """

    def __init__(
        self, description: Description, selection: Selection, face: Face, noise: float, first_gap: float
    ) -> None:
        self.selection = selection
        self._description, self._face, self._noise = description, face, noise
        self._first_gap = first_gap
        self._batches = [selection]  # the pairs, in the order in which the solver got them
        self._levels: list[Floats] = []
        self._sizes: list[Floats] = []

    def separate(self, factor: Floats, values: Floats, gap: float, gap_ratio: float) -> tuple[Rows, Floats] | None:
        """Return new rows and their slacks. `gap` is relative, and `gap_ratio` is its quotient by the one before."""
        families, point = self._description.families, self._face.lift_point(factor, values)
        previous, self._levels = self._levels, [point.evaluate(family.evaluate) for family in families]
        if not previous or gap > self._first_gap or count_pairs(self.selection) > MAX_ROWS:
            return None
        if gap > _CENTRAL_GAP or not self._sizes:
            self._sizes = [family.compute_magnitudes(point.factor, point.values) for family in families]
        # Each level is extrapolated to a gap of zero, by at most one more step.
        reach, threshold = 1 / max(1, 1 / gap_ratio - 1), self._noise * gap * (gap < _LATE_GAP)
        changes = [level - old for level, old in zip(self._levels, previous, strict=True)]
        violations = [
            ((level + reach * np.minimum(change, 0)) / -size - threshold) * (family.allowed & ~chosen)
            for family, chosen, level, change, size in zip(
                families, self.selection, self._levels, changes, self._sizes, strict=True
            )
        ]
        if not any(violation.max() > 0 for violation in violations):
            return None
        wider = add_worst_pairs(violations, self.selection, 1)
        batch = tuple(new & ~old for new, old in zip(wider, self.selection, strict=True))
        self.selection = wider
        self._batches.append(batch)
        rows = Rows.stack([family.build_rows(chosen) for family, chosen in zip(families, batch, strict=True)])
        entries = zip(self._levels, changes, batch, strict=True)
        slacks = [np.maximum(abs(level[chosen]), abs(change[chosen])) for level, change, chosen in entries]
        return self._face.restrict_rows(rows), np.concatenate(slacks)

    def reorder(self, solution: Solution) -> tuple[Face, Solution]:
        """Return the face of the final selection, and `solution` with its multipliers in the order of that program."""
        fact_count, offsets = len(self._description.facts), np.cumsum([0, *(chosen.size for chosen in self.selection)])
        keys = [
            np.flatnonzero(chosen) + offset
            for batch in self._batches
            for chosen, offset in zip(batch, offsets[:-1], strict=True)
        ]
        order = np.concatenate((np.arange(-fact_count, 0), *keys)).argsort()
        constraints = np.ones(len(order), np.bool_)
        constraints[: len(self._face.constraints)] = self._face.constraints
        indices = (constraints.cumsum() - 1)[order][constraints[order]]
        face = self._face.with_program(self._description.build_program(self.selection), constraints[order])

        def reorder_iterate(iterate: Iterate) -> Iterate:
            multipliers = np.pad(iterate.multipliers, (0, len(indices) - len(iterate.multipliers)))
            return replace(iterate, multipliers=multipliers[indices])

        return face, Solution(list(map(reorder_iterate, solution.iterates)), reorder_iterate(solution.centre))
