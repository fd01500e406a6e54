"""One SDP for the coefficients of the weights, in which each obligation is sampled at several parameter points.

The coefficients are shared. Each sample has its own multipliers, so no form is assumed for those.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from proofcheck.kernel.algebra.ratio import evaluate
from proofcheck.kernel.algebra.region import Point
from proofcheck.prove.lyapunov.monomials import WeightMonomial
from proofcheck.prove.lyapunov.obligations import Obligation
from proofcheck.prove.lyapunov.work_budget import WorkBudget
from proofcheck.prove.search.arrays import Floats
from proofcheck.prove.search.margin import MultiplierSubspace, get_dual_objective, solve_scaled
from proofcheck.sdp.cone_program import ConeProgram, ConeSolution

_MAX_MULTIPLIER_SUM = 1e3  # relative to the largest coefficient allowed
_MAX_MARGIN = 1e-2
_VIOLATION_COST = 1e5
_LIMIT_CLAIM_MULTIPLIER = 1e-3  # near a limit, the weights may all be small
_NOISE = 1e-6


class SampledObligation:
    """An obligation at one point, scaled. Raises an ArithmeticError at a pole."""

    def __init__(self, obligation: Obligation, point: Point, is_near_limit: bool = False) -> None:
        arrays = obligation.evaluator.evaluate_at(point)
        subspace = MultiplierSubspace(arrays)
        self.obligation, self.point, self.is_near_limit = obligation, point, is_near_limit
        self.multiplier_count = len(arrays.units) - len(obligation.weighted)
        self.is_signed = arrays.signed[: self.multiplier_count]
        self.equations = subspace.equations[:, :-1]
        self.blocks = [block[:, :, :-1] for block in subspace.get_blocks()]
        self.contraction = float(evaluate(obligation.contraction, point))
        self.is_previous = np.array([column.is_previous for column in obligation.weighted], dtype=bool)
        values = {id(column.variables): column.variables for column in obligation.weighted}
        floats = {key: [float(evaluate(value, point)) for value in variables] for key, variables in values.items()}
        self._variables = np.array([floats[id(column.variables)] for column in obligation.weighted])
        self._units = arrays.units[self.multiplier_count :]

    def map_coefficients(self, monomials: Sequence[WeightMonomial]) -> Floats:
        """Return the matrix from the coefficients to the scaled multipliers of the weighted columns."""
        exponents = np.array([monomial.exponents for monomial in monomials]).reshape(len(monomials), -1)
        features = np.array([column.feature for column in self.obligation.weighted])
        is_own = features[:, None] == np.array([monomial.feature for monomial in monomials])
        is_present = np.array([bool(column.fact.form.terms) for column in self.obligation.system.columns])
        is_own &= is_present[self.multiplier_count :, None]
        matrix: Floats = is_own * np.prod(self._variables[:, None] ** exponents, axis=2) / self._units[:, None]
        return matrix


@dataclass(frozen=True)
class WeightSolution:
    """The coefficients of the monomials, and the least eigenvalue that they leave in any sampled obligation.

    Attributes:
        scaled: The unknowns in the solver's scale, in which 1 is a typical size.
        slope: The derivative of the best margin with respect to the contraction factor.
        bound: The solver's estimate of a margin that no coefficients exceed.
    """

    margin: float
    coefficients: Floats
    scaled: Floats
    slope: float = 0.0
    bound: float = -math.inf

    @property
    def is_feasible(self) -> bool:
        """A tight claim has the margin zero, which the solver meets only to its precision."""
        tolerance = _NOISE * max(1.0, float(np.abs(self.scaled).max(initial=0.0)) / 10)
        has_stalled = self.margin > -100 * tolerance and self.bound > -tolerance / 10
        # A small violation counts if the solver has converged on it.
        is_violated = self.bound < -tolerance / 50 and self.margin > 1.5 * self.bound
        return (self.margin > -tolerance or has_stalled) and not is_violated


class WeightProgram:
    def __init__(
        self,
        samples: Sequence[SampledObligation],
        monomials: Sequence[WeightMonomial],
        budget: WorkBudget | None = None,
    ) -> None:
        self.samples, self.monomials, self._budget = samples, monomials, budget
        # Scaled, with the claim's multiplier at least 1. Across many samples, a loose limit costs the solver digits.
        self.max_coefficient = 1e3 if any(sample.is_near_limit for sample in samples) else 1e6
        self._maps = [sample.map_coefficients(monomials) for sample in samples]
        inner = [matrix for matrix, sample in zip(self._maps, samples, strict=True) if not sample.is_near_limit]
        self.scales = _find_scales(inner, monomials)

    def solve(
        self, subspace: Floats | None = None, costs: Floats | None = None, contraction: float | None = None
    ) -> WeightSolution:
        """Maximise the margin, or with `costs`, minimise a weighted 1-norm of the scaled unknowns at the margin zero.

        Args:
            subspace: The coefficients are this matrix times the unknowns. By default they are the unknowns.
            contraction: Replaces the factor that the claim prescribes for the induction step.
        """
        subspace = np.eye(len(self.monomials)) if subspace is None else subspace
        if self._budget:
            self._budget.spend(sum(sample.multiplier_count for sample in self.samples) * (40 + subspace.shape[1]) // 40)
        scales = 1 / np.abs(subspace / self.scales[:, None]).max(axis=0)
        maps = [matrix @ (subspace * scales) for matrix in self._maps]
        maps = [matrix / (np.abs(matrix).max(initial=0.0) or 1.0) for matrix in maps]
        factors = [
            np.where(sample.is_previous, sample.contraction if contraction is None else contraction, 1.0)[:, None]
            for sample in self.samples
        ]
        program = self._build([matrix * factor for matrix, factor in zip(maps, factors, strict=True)], costs)
        solution = solve_scaled(program)
        if solution is None or solution.status in ("infeasible", "unbounded"):
            return WeightSolution(-math.inf, np.zeros(len(subspace)), np.zeros(len(scales)))
        scaled = solution.primal[: len(scales)]
        margin = solution.primal[-1] - _measure_violation(program, solution)
        slope = 0.0 if contraction is None else self._differentiate([matrix @ scaled for matrix in maps], solution)
        bound = get_dual_objective(program, solution) if costs is None else -math.inf
        return WeightSolution(float(margin), subspace @ (scales * scaled), scaled, slope, bound)

    def _build(self, maps: Sequence[Floats], costs: Floats | None) -> ConeProgram:
        """The variables are the unknowns, with `costs` their absolute values, the multipliers, and the margin."""
        count = maps[0].shape[1]
        offset = count if costs is None else 2 * count
        width = offset + sum(sample.multiplier_count for sample in self.samples) + 2
        bounds = np.zeros((2 * count + 1, width))
        bounds[:-1, :count] = np.vstack([np.eye(count), -np.eye(count)])
        cost = np.zeros(width - 1)
        if costs is None:
            bounds[:-1] /= self.max_coefficient
            bounds[:-1, -1], bounds[-1, -2:], cost[-1] = 1.0, (-1.0, _MAX_MARGIN), -1.0
        else:
            bounds[:-1, count:offset] = np.vstack([np.eye(count)] * 2)
            bounds[-1, -2], cost[count:offset], cost[-1] = -1.0, costs / _VIOLATION_COST**0.5, -(_VIOLATION_COST**0.5)
        equations, inequalities, blocks = [], [bounds], []
        for sample, matrix in zip(self.samples, maps, strict=True):
            multiplier_count = sample.multiplier_count

            def embed(
                rows: Floats, matrix: Floats = matrix, multiplier_count: int = multiplier_count, offset: int = offset
            ) -> Floats:
                embedded = np.zeros((*rows.shape[:-1], width))
                embedded[..., :count], embedded[..., offset : offset + multiplier_count] = (
                    rows[..., multiplier_count:] @ matrix,
                    rows[..., :multiplier_count],
                )
                return embedded

            identity = np.eye(multiplier_count + len(matrix))
            signed = identity[:multiplier_count][sample.is_signed]
            rows = embed(np.vstack([signed, -signed.sum(axis=0) / (_MAX_MULTIPLIER_SUM * self.max_coefficient)]))
            rows[-1, -1] = 1.0
            inequalities.append(rows)
            if (claim := sample.obligation.claim_column) is not None:
                inequalities.append(embed(identity[claim : claim + 1]))
                inequalities[-1][0, -1] = -_LIMIT_CLAIM_MULTIPLIER if sample.is_near_limit else -1.0
            equations.append(embed(sample.equations))
            for block in sample.blocks:
                blocks.append(embed(block))
                blocks[-1][:, :, -2] = -np.eye(len(block))
            offset += multiplier_count
        return ConeProgram(cost, np.vstack(equations), np.vstack(inequalities), blocks)

    def _differentiate(self, multipliers: Sequence[Floats], solution: ConeSolution) -> float:
        """Return the derivative of the Lagrangian with respect to the contraction factor."""
        slope, first_row, block_duals = 0.0, 0, iter(solution.block_duals)
        for sample, weighted in zip(self.samples, multipliers, strict=True):
            direction = np.concatenate([np.zeros(sample.multiplier_count), weighted * sample.is_previous])
            duals = solution.equation_duals[first_row : first_row + len(sample.equations)]
            slope += duals @ sample.equations @ direction
            slope += sum(np.vdot(next(block_duals), block @ direction) for block in sample.blocks)
            first_row += len(sample.equations)
        return float(slope)


def _find_scales(maps: Sequence[Floats], monomials: Sequence[WeightMonomial]) -> Floats:
    """Return the typical size of each coefficient. It is the same within a weight, whose variables are near 1."""
    features = [monomial.feature for monomial in monomials]
    sizes = np.array([np.abs(matrix).max(axis=0, initial=0.0) for matrix in maps])[
        :, list(map(features.index, features))
    ]
    is_present = sizes > 0
    logs = np.log(np.where(is_present, sizes, 1.0))
    columns = np.zeros(len(monomials))
    for _ in range(4):
        rows = -((logs + columns) * is_present).sum(axis=1) / np.maximum(is_present.sum(axis=1), 1)
        columns = -((logs + rows[:, None]) * is_present).sum(axis=0) / np.maximum(is_present.sum(axis=0), 1)
    return np.exp(columns)


def _measure_violation(program: ConeProgram, solution: ConeSolution) -> float:
    point = np.append(solution.primal, 1.0)
    eigenvalues = [np.linalg.eigvalsh(block @ point)[0] for block in program.blocks]
    misfit = np.abs(program.equations @ point).max(initial=0.0)
    return float(max(misfit, -(program.inequalities @ point).min(), -min(eigenvalues, default=0.0)))
