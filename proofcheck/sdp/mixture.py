"""The worst case over direct sums of runs from a family with a few parameters, by column generation.

At each parameter point in the unit cube, every form is a small Hermitian matrix in the run's free atoms. A point and a
direction make one column of a linear program, whose multipliers tell where to sample the family next.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from proofcheck.budget import Deadline
from proofcheck.sdp.backends.clarabel import solve_with_clarabel
from proofcheck.sdp.cone_program import ConeProgram
from proofcheck.sdp.nonnegative import fit_nonnegative
from proofcheck.sdp.nullspace import find_independent_columns
from proofcheck.sdp.program import Floats, Ints, Mask

type Matrices = Any  # real or complex, indexed by parameter point, form, free atom and free atom

_MAX_ROUNDS = 40
_SUBDIVISIONS = 16
_MAX_BRACKETS = 64
_BAND = 0.05  # a local minimum is refined if its score is this close to the least
_BOX_SAMPLES = 48


@dataclass(frozen=True)
class RunFamily:
    """Form 0 is the goal, form 1 the unit, and the others are the constraints."""

    evaluate: Callable[[Floats], Matrices]
    parameter_count: int
    grid_size: int
    linear: Floats  # the weights that each form gives the values, the last of which is the constant
    equal: Mask  # for each constraint
    priorities: Floats | float = 1.0  # of free atoms that a symmetry links, those with the least are fixed at zero


@dataclass(frozen=True)
class Mixture:
    """A direct sum of runs, in which the constant is 1 if it matters."""

    level: float
    points: Floats
    amplitudes: Matrices  # for each point, the value of each free atom
    values: Floats


class MixtureSearch:
    """Call `refine` until it returns False, then `find_multipliers` or `find_mixture`. `level` is None on failure."""

    def __init__(self, family: RunFamily, tolerance: float, deadline: Deadline) -> None:
        self._family, self._tolerance, self._deadline = family, tolerance, deadline
        self._generator, self._round_count, count = np.random.default_rng(0), 0, family.parameter_count
        points = np.linspace(0, 1, family.grid_size)[:, None]
        if count > 1:
            points = np.array([*product((0, 1), repeat=count), *self._generator.random((family.grid_size, count))])
        matrices = family.evaluate(points)
        is_finite = np.isfinite(matrices).all(axis=(1, 2, 3))
        points, matrices, self._atom_count = points[is_finite], matrices[is_finite], matrices.shape[-1]
        # A combination of the free atoms that no form notices, such as a translation, is fixed at zero.
        sizes = abs(matrices).max(axis=(0, 2, 3), initial=0)
        stacked = (matrices / np.where(sizes > 0, sizes, 1)[:, None, None]).reshape(-1, self._atom_count)
        self.stacked_forms: Floats = np.concatenate((stacked.real, stacked.imag))
        self.atoms: Ints = np.sort(find_independent_columns(self.stacked_forms * family.priorities))
        self._form_units, self._value_units = _fit_units(np.column_stack((sizes, family.linear)))
        self._linear = family.linear * self._value_units / self._form_units[:, None]
        self._points, self._matrices = points, self._scale(matrices)
        axes = np.eye(len(self.atoms))
        self._owners, self._directions = np.arange(len(points)).repeat(len(axes)), np.tile(axes, (len(points), 1))
        self._margins = np.ones(self._matrices.shape[1])  # the weight of each form in a column's magnitude
        self._weights: Floats = self._margins
        self.parameter_count = count
        self.level: float | None = None
        if len(self.atoms):
            self._solve_master()

    def _scale(self, matrices: Matrices) -> Matrices:
        return matrices[:, :, self.atoms][:, :, :, self.atoms] / self._form_units[:, None, None]

    def _list_columns(self) -> tuple[Floats, Floats]:
        """Return each form at each column, and the size of its terms there."""
        matrices, directions = self._matrices[self._owners], self._directions
        levels = np.einsum("ci,ckij,cj->ck", directions.conj(), matrices, directions).real
        return levels, np.einsum("ci,ckii->ck", abs(directions) ** 2, abs(matrices))

    def _solve(self, levels: Floats, sizes: Floats, margin: float) -> tuple[Floats, Floats, Floats] | None:
        """Return the weights of the forms, the weights of the columns, and the values.

        A positive `margin` leaves slack in the certificate, and a negative one in the constraints on the runs.
        """
        equal, count = self._family.equal, levels.shape[1]
        signs, order = np.where(np.arange(count) < 2, 1.0, -1.0), np.roll(np.arange(count), -1)
        levels, sizes = np.vstack((levels, self._linear[:, -1])), np.vstack((sizes, abs(self._linear[:, -1])))
        rows = levels * signs - margin * sizes * np.concatenate(([margin > 0, margin > 0], ~equal))
        scales = abs(rows).max(axis=1)
        scales[scales == 0] = np.inf
        rows, identity = rows / scales[:, None], np.eye(count)
        rows[scales == np.inf, 0] = 1
        inequalities = np.concatenate((rows[:, order], identity[1:-1][~equal]))
        program = ConeProgram(identity[0, :-1], (self._linear[:, :-1].T * signs)[:, order], inequalities, [])
        solution = solve_with_clarabel(program, 1e-11, self._deadline, equilibrate=False)
        if solution is None or solution.status not in ("optimal", "inaccurate"):
            return None
        duals = solution.inequality_duals[: len(rows)] / scales
        return np.append(1, solution.primal) * signs, duals[:-1], np.append(solution.equation_duals, duals[-1])

    def _solve_master(self) -> None:
        solution = self._solve(*self._list_columns(), 0.0)
        self.level = None if solution is None else self._unscale(solution[0])[1]
        self._weights = self._weights if solution is None else solution[0]

    def _unscale(self, weights: Floats) -> list[float]:
        return (weights * self._form_units[0] / self._form_units).tolist()  # type: ignore[no-any-return]

    def _price(self) -> tuple[Floats, Matrices]:
        """Return the least eigenvalue of the weighted forms at each point, relative to its terms, and its direction."""
        total = np.einsum("k,ckij->cij", self._weights, self._matrices)
        sizes = np.einsum("k,ckii->ci", abs(self._weights), abs(self._matrices))
        roots = (sizes + 1e-9 * sizes.max(axis=1, keepdims=True) + 1e-300) ** -0.5
        eigenvalues, eigenvectors = np.linalg.eigh(total * roots[:, :, None] * roots[:, None])
        directions = eigenvectors[:, :, 0] * roots
        largest = np.take_along_axis(directions, abs(directions).argmax(axis=1)[:, None], 1)
        # Where every term vanishes, nothing is gained or lost.
        return np.where(sizes.any(axis=1), eigenvalues[:, 0], 1), directions / largest

    def refine(self) -> bool:
        """Sample the family near its worst points, and solve again. Return whether more is to be gained."""
        self._deadline.check()
        self._round_count += 1
        if self.level is None or self._round_count > _MAX_ROUNDS:
            return False
        scores, _ = self._price()
        points = self._sample_brackets(scores) if self._family.parameter_count == 1 else self._sample_box(scores)
        if len(points):
            matrices = self._scale(self._family.evaluate(points))
            is_finite = np.isfinite(matrices).all(axis=(1, 2, 3))
            self._points = np.concatenate((self._points, points[is_finite]))
            self._matrices = np.concatenate((self._matrices, matrices[is_finite]))
        scores, directions = self._price()
        minima = self._find_minima(scores)[1] if self._family.parameter_count == 1 else scores.argmin(keepdims=True)
        minima = minima[scores[minima] < -self._tolerance / 10]
        if len(minima):
            self._owners = np.append(self._owners, minima)
            self._directions = np.concatenate((self._directions, directions[minima]))
            self._solve_master()
        return self.level is not None and bool(len(points) or scores.min() < -self._tolerance)

    def _find_minima(self, scores: Floats) -> tuple[Ints, Ints, Ints]:
        """Return the indices of the lowest local minima along the one parameter, between those of their neighbours."""
        order = self._points[:, 0].argsort()
        left, right = np.append(order[0], order[:-1]), np.append(order[1:], order[-1])
        sorted_scores = scores[order]
        minima = np.flatnonzero(
            (sorted_scores <= scores[left])
            & (sorted_scores <= scores[right])
            & (sorted_scores < min(0, sorted_scores.min()) + _BAND)
        )
        minima = minima[sorted_scores[minima].argsort()[:_MAX_BRACKETS]]
        return left[minima], order[minima], right[minima]

    def _sample_brackets(self, scores: Floats) -> Floats:
        left, middle, right = self._find_minima(scores)
        # Between the samples, a smooth score falls by less than its rise towards the higher neighbour.
        rises = np.maximum(scores[left], scores[right]) - scores[middle]
        is_open = (
            (rises > self._tolerance)
            & (scores[middle] - rises < 0)
            & (self._points[right] - self._points[left] > 1e-12)[:, 0]
        )
        starts, stops = self._points[left[is_open]], self._points[right[is_open]]
        points: Floats = starts + (stops - starts) * (np.arange(_SUBDIVISIONS) + 0.5) / _SUBDIVISIONS
        return points.reshape(-1, 1)

    def _sample_box(self, scores: Floats) -> Floats:
        count, radius = self._family.parameter_count, 0.3 * 0.5**self._round_count
        offsets = self._generator.uniform(-radius, radius, (_BOX_SAMPLES, count))
        offsets[: _BOX_SAMPLES // 2] *= np.eye(count)[np.arange(_BOX_SAMPLES // 2) % count]  # these stay on a facet
        points: Floats = (self._points[scores.argmin()] + offsets).clip(0, 1)
        return points[: len(points) * (radius**2 > self._tolerance / 1000)]

    def find_multipliers(self, margin: float) -> list[float] | None:
        """Return the level and the multipliers of a certificate that has the relative slack `margin` at each column."""
        solution = self._solve(*self._list_columns(), margin)
        if solution is None:
            return None
        _, level, *weights = self._unscale(solution[0])
        return [level, *(-weight for weight in weights)]

    def find_mixture(self, margin: float) -> Mixture | None:
        """Return few runs that nearly attain `level`, and satisfy each inequality with the relative slack `margin`."""
        levels, sizes = self._list_columns()
        chosen = ((levels @ self._weights) / (sizes @ abs(self._weights) + 1e-300) + ~sizes.any(axis=1)).argmin(
            keepdims=True
        )
        solution = self._solve(levels[chosen], sizes[chosen], -margin)
        if solution is None or solution[0][1] < self._weights[1] - 10 * margin * abs(self._weights[1]):
            if (solution := self._solve(levels, sizes, -margin)) is None:
                return None
            if (sparse := fit_nonnegative(levels.T, solution[1] @ levels)) is None:
                return None
            chosen = np.flatnonzero(sparse > 0)
            solution = solution[0], sparse[chosen], solution[2]
        weights, amounts, values = solution
        values = values * self._value_units
        constant = values[-1] if self._family.linear[:, -1].any() else amounts.max(initial=0)
        if not (len(chosen) and constant > 0):
            return None
        amplitudes = np.zeros((len(chosen), self._atom_count), self._directions.dtype)
        amplitudes[:, self.atoms] = self._directions[chosen] * np.sqrt(amounts.clip(0) / constant)[:, None]
        return Mixture(self._unscale(weights)[1], self._points[self._owners[chosen]], amplitudes, values / constant)


def _fit_units(table: Floats) -> tuple[Floats, Floats]:
    """Return a unit for each form and each value, such that the nonzero entries of `table` are near 1 in them."""
    is_used = table != 0
    logs, columns = np.log(np.where(is_used, abs(table), 1)), np.zeros(table.shape[1])
    for _ in range(12):
        rows = ((logs + columns) * is_used).sum(axis=1) / is_used.sum(axis=1).clip(1)
        columns[1:] = (((rows[:, None] - logs) * is_used).sum(axis=0) / is_used.sum(axis=0).clip(1))[1:]
    return np.exp(rows), np.exp(columns[1:])
