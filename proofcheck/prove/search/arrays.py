"""A system at one parameter point, in floats, rescaled so that its numbers are near 1 whatever the units."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from proofcheck.kernel.algebra.ratio import Ratio, evaluate
from proofcheck.kernel.algebra.region import Point
from proofcheck.prove.search.system import CONSTANT, Affine, CertificateSystem

type Floats = NDArray[np.float64]
type Flags = NDArray[np.bool_]
type Indices = NDArray[np.intp]
ZERO_TOLERANCE = 1e-11


@dataclass(frozen=True)
class ScaledSystem:
    """With y the scaled multipliers followed by 1: `linear @ y` must be zero and `gram @ y` positive semidefinite."""

    linear: Floats  # equations × (columns + 1)
    gram: Floats  # atoms × atoms × (columns + 1), in the order of `System.atoms`
    blocks: Indices  # of the atoms
    signed: Flags  # the columns whose multipliers cannot be negative
    strict: Flags | None  # for a strict goal, the columns of which one needs a positive multiplier
    units: Floats  # a true multiplier is its unit times the scaled one
    lengths: Floats  # a true null vector is this times a null vector of `gram @ y`

    def select_columns(self, columns: Sequence[int]) -> ScaledSystem:
        selected, closed = list(columns), [*columns, CONSTANT]
        strict = None if self.strict is None else self.strict[selected]
        linear, gram = self.linear[:, closed], self.gram[:, :, closed]
        return ScaledSystem(
            linear, gram, self.blocks, self.signed[selected], strict, self.units[selected], self.lengths
        )

    @np.errstate(over="raise", invalid="raise")
    def add_equations(self, constraints: Sequence[Affine], point: Point) -> ScaledSystem:
        """With more equations on the true multipliers. Raises an ArithmeticError at a pole of one."""
        rows = np.zeros((len(constraints), len(self.units) + 1))
        for row, constraint in zip(rows, constraints, strict=True):
            row[list(constraint)] = [float(evaluate(value, point)) for value in constraint.values()]
        rows[:, :-1] *= self.units
        return replace(self, linear=np.vstack([self.linear, normalize_rows(rows)]))


def normalize_rows(rows: Floats) -> Floats:
    sizes = np.abs(rows).max(axis=1, keepdims=True, initial=0.0)
    scaled: Floats = rows / np.where(sizes > 0, sizes, 1.0)
    return scaled


def find_independent_rows(matrix: Floats, tolerance: float = 1e-9) -> list[int]:
    """Return the indices of the rows that are not, within the relative `tolerance`, combinations of earlier rows."""
    rows = matrix.copy()
    sizes, independent = np.linalg.norm(rows, axis=1), []
    for index, row in enumerate(rows):
        if (size := math.sqrt(row @ row)) > max(tolerance * sizes[index], ZERO_TOLERANCE):
            independent.append(index)
            rows[index + 1 :] -= np.outer(rows[index + 1 :] @ row, row / size**2)
    return independent


def _to_float(value: fmpq) -> float:
    """Return infinity if `value` overflows, so that `Evaluator.at` raises the error and the constructor does not."""
    try:
        return float(value)
    except OverflowError:
        return math.inf


class SystemEvaluator:
    """Makes the arrays of one system at any point."""

    def __init__(self, system: CertificateSystem) -> None:
        keys = sorted(system.rows, key=len)
        self._numbers = np.zeros((len(keys), len(system.columns) + 1))
        self._symbolic = np.full(self._numbers.shape, -1)  # indices into `coefficients`
        indices: dict[Ratio, int] = {}
        for row, key in enumerate(keys):
            for column, value in system.rows[key].items():
                if isinstance(value, Ratio):
                    self._symbolic[row, column] = indices.setdefault(value, len(indices))
                else:
                    self._numbers[row, column] = _to_float(value)
        self.coefficients = list(indices)
        position = {atom: index for index, atom in enumerate(system.atoms)}
        self._linear = sum(len(key) < 2 for key in keys)
        pairs = [[position[atom] for atom in key] for key in keys[self._linear :]]
        self._left, self._right = np.array(pairs, dtype=np.intp).reshape(-1, 2).T
        self._blocks = np.array([system.goal.problem.symbols.blocks[atom] for atom in position], dtype=np.intp)
        signs = [column_entry.fact.sign for column_entry in system.columns]
        self._signed = np.array([sign != "==" for sign in signs], dtype=bool)
        self._strict = np.array([sign == ">" for sign in signs], dtype=bool) if system.goal.sign == ">" else None
        # Which scale factors multiply each key: one of its own for a value, those of its two atoms for a product.
        self._design = np.eye(len(keys), self._linear + len(position))
        self._design[self._linear :] = 0
        for side in (self._left, self._right):
            self._design[np.arange(self._linear, len(keys)), self._linear + side] += 1

    def evaluate_at(self, point: Point) -> ScaledSystem:
        """Raises an ArithmeticError at a pole, and where a number is too large for a float."""
        return self.scale_table(
            self.build_table(np.array([float(evaluate(value, point)) for value in self.coefficients]))
        )

    def build_table(self, values: Floats) -> Floats:
        """Return the unscaled table, with a row for each term, given the values of the symbolic `coefficients`."""
        table: Floats = self._numbers + np.append(values, 0.0)[self._symbolic]
        return table

    @np.errstate(over="raise", invalid="raise", divide="raise")
    def scale_table(self, table: Floats) -> ScaledSystem:
        """Rescale `table` in place. Further columns, before the last, have multipliers of any sign."""
        signed = np.append(self._signed, np.zeros(table.shape[1] - 1 - len(self._signed), dtype=bool))
        logs = self._find_log_scales(table)
        table *= np.exp(self._design @ logs)[:, None]
        sizes = np.abs(table).max(axis=0, initial=0.0)
        sizes[sizes == 0] = 1
        table /= sizes
        gram = np.zeros((len(self._blocks), len(self._blocks), len(sizes)))
        halves = table[self._linear :] / 2
        gram[self._left, self._right] += halves
        gram[self._right, self._left] += halves
        linear, lengths = normalize_rows(table[: self._linear]), np.exp(logs[self._linear :])
        return ScaledSystem(linear, gram, self._blocks, signed, self._strict, sizes[-1] / sizes[:-1], lengths)

    def _find_log_scales(self, table: Floats) -> Floats:
        """Logarithms of scale factors that bring each column's entries closest together, by least squares.

        A second pass discounts entries that stay tiny: μ/L = 1e-6 is a fact about the problem, not a choice of units.
        """
        present = table != 0
        logs = np.log(np.abs(np.where(present, table, 1.0)))
        weights, design = present.astype(float), self._design
        for _ in range(2):
            shares = weights / np.maximum(weights.sum(axis=0), 1e-9)
            spread = design.T @ weights
            normal = (design.T * weights.sum(axis=1)) @ design - spread @ (design.T @ shares).T
            centred = weights * (logs - (shares * logs).sum(axis=0))
            result: Floats = np.linalg.solve(normal + 1e-7 * np.eye(len(normal)), -design.T @ centred.sum(axis=1))
            scaled = np.where(present, logs + (design @ result)[:, None], -1e3)
            weights = present / (1 + (scaled.max(axis=0, initial=-1e3) - scaled) ** 2 / 4)
        return result
