"""Two runs of one method, as in a contraction rate. Only their difference is small.

With the pairs of the same step alone, moving both runs alike changes nothing, so only the difference is left. To
satisfy the other pairs too, both runs make the same huge motion in one more dimension, on a quadratic in the interior
of the class.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from math import frexp
from typing import Any, Self, override

import numpy as np
from flint import fmpq

from proofcheck.kernel.lowering.forms import Form, Key
from proofcheck.kernel.lowering.problem import LoweredProblem
from proofcheck.pep.numeric.point import ExactPoint
from proofcheck.pep.numeric.reductions.base import Reduction
from proofcheck.sdp.assembly import compute_depths
from proofcheck.sdp.exact import project_onto, to_exact_rational
from proofcheck.sdp.gram_problem import Description, describe_problem

_CURVATURE_SHARE = 0.37  # of the way across a class: not the middle, where a tuned step lands on the minimizer
_DEFAULT_CURVATURE = 3.7  # in a table's own units, for a class with no upper curvature
_SEPARATION = 1e6


class RunDifference(Reduction):
    @override
    @classmethod
    def accepts(cls, problem: LoweredProblem) -> bool:
        """Return whether every step has exactly two samples, and there are several steps."""
        if not any(len(table.samples) > 2 for table in problem.tables) or problem.symbols.is_random:
            return False
        has_slopes = all(sample.g for table in problem.tables for sample in table.samples)
        return has_slopes and all(
            {*np.bincount(compute_depth).tolist()} <= {0, 2}
            for compute_depth in compute_depths(problem)
            if compute_depth
        )

    @override
    @classmethod
    def apply(cls, problem: LoweredProblem, goal: Form, unit: Form) -> Self | None:
        description = describe_problem(problem, goal, unit, pairs=lambda family: family.same_step)
        return cls(description) if len(description.atoms) <= len(description.symmetries) else None

    @property
    @override
    def preserves_value(self) -> bool:
        """The omitted pairs have slack where the steps are far apart, which a bounded set does not allow."""
        return not any(
            () in template.form.terms for table in self.description.problem.tables for template in table.templates
        )

    @override
    def list_restrictions(self) -> Iterator[Description]:
        """Yield the run that the symmetries fix at zero stays there, so only its samples of the same step matter."""
        reduced = self.description
        is_moving = np.split(reduced.slopes.any(axis=1), np.cumsum([size for size, _ in reduced.curvatures])[:-1])
        families = []
        for family, full in zip(
            reduced.families, describe_problem(reduced.problem, *reduced.forms).families, strict=True
        ):
            both_move = np.outer(is_moving[family.name[0]], is_moving[family.name[0]])
            families.append(replace(family, allowed=full.allowed & (family.same_step | both_move)))
        yield replace(reduced, families=families)

    @override
    def invert_point(self, point: ExactPoint) -> ExactPoint | None:
        common, positions, values = self._simulate_common_run()
        gaps = [abs(a - b) for position in positions for a, b in combinations(set(position), 2)]
        samples = [sample.x for table in point.problem.tables for sample in table.samples]
        size = max((abs(float(entry)) for vector in point.evaluate_vectors(samples) for entry in vector), default=0)
        if not gaps or not 0 < (ratio := _SEPARATION * size / min(gaps)) < 1e300:
            return None
        scale, zero = fmpq(2) ** frexp(ratio)[1], [fmpq()] * point.dimension
        return replace(
            point,
            atoms={atom: [*point.atoms.get(atom, zero), scale * entry] for atom, entry in common.items()},
            values=point.values | {key: point.values.get(key, 0) + scale**2 * value for key, value in values.items()},
        )

    def _simulate_common_run(self) -> tuple[dict[int, fmpq], list[list[float]], dict[Key, fmpq]]:
        """Start everything at 1. Return the coordinate of each atom, the points of each table, and the values."""
        problem, curvatures = self.description.problem, []
        for (_, bounds), units in zip(self.description.curvatures, self.description.table_units, strict=True):
            scaled = bounds[1] + _CURVATURE_SHARE * (bounds[0] - bounds[1]) if bounds else _DEFAULT_CURVATURE
            curvatures.append(to_exact_rational(scaled * units[1] / units[0]))
        common: dict[int, Any] = dict.fromkeys(range(len(problem.symbols.atoms)), fmpq(1))
        values: dict[Key, fmpq] = {}
        positions: list[list[float]] = [[] for _ in problem.tables]
        samples: list[Any] = [
            (max(sample.g), t, sample) for t, table in enumerate(problem.tables) for sample in table.samples
        ]
        for atom, t, sample in sorted(samples, key=lambda entry: entry[0]):
            curvature, common[atom] = curvatures[t], fmpq()
            residual = curvature * project_onto(sample.x, common) - project_onto(sample.g, common)
            weight = sample.g[atom] - curvature * sample.x.get(atom, 0)
            common[atom] = to_exact_rational(float(residual) / (float(weight) or 1))
            positions[t].append(position := float(project_onto(sample.x, common)))
            values |= {key: curvature * to_exact_rational(position) ** 2 / 2 for key in sample.f.terms if len(key) == 1}
        return common, positions, values
