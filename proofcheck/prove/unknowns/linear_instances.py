"""The rates of a method on quadratics and on linear operators. They bound its best rate below, and often equal it."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import islice, product
from math import isqrt

import numpy as np
from numpy.typing import NDArray

from proofcheck.kernel.algebra.ratio import evaluate, to_fraction
from proofcheck.kernel.algebra.region import Point
from proofcheck.kernel.lowering.forms import Vec
from proofcheck.kernel.lowering.tables import SampleTable
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import Node
from proofcheck.prove import pattern_matching
from proofcheck.prove.lyapunov.obligations import LoweredTemplate
from proofcheck.prove.lyapunov.recurrence import lower_vector
from proofcheck.prove.search.arrays import Floats

type Eigenvalue = tuple[Fraction, Fraction]  # the real and imaginary parts
type _Disc = tuple[Fraction, Fraction, Fraction]  # (a, b, c), for a + b Re z + c |z|² >= 0
_UNBOUNDED = Fraction(10**9)  # stands for the curvature of an indicator function
_GRID_SIZE = 8
_MAX_COMBINATIONS = 500
_ROOT_DENOMINATOR = 10**10


@dataclass(frozen=True)
class LinearInstance:
    """Each gradient or operator multiplies by its eigenvalue. A complex one rotates and scales the plane."""

    eigenvalues: dict[Node, Eigenvalue]
    contraction: float  # the square of the spectral radius of one step


def list_linear_instances(lowered: LoweredTemplate, point: Point, count: int = 3) -> list[LinearInstance]:
    """Return the `count` slowest instances at the edges of the classes. `point` is one of the induction step."""
    rate, problem = lowered.builder.rate, lowered.general_obligations[0].problem
    tables = [table for table in problem.tables if table.samples]
    if not tables or pattern_matching.is_stochastic(rate.setting, rate.relation):
        return []
    state = lowered.builder.recurrence.state
    before, after = (
        [lower_vector(problem, build.substitute(item, {rate.n: build.shift_index(rate.n, shift)})) for item in state]
        for shift in (-1 - lowered.template.history, -lowered.template.history)
    )

    def to_matrix(vectors: Sequence[Vec]) -> Floats:
        matrix = np.zeros((len(vectors), len(problem.symbols.atoms)))
        for row, vector in zip(matrix, vectors, strict=True):
            row[list(vector)] = [float(evaluate(value, point)) for value in vector.values()]
        return matrix

    choices = list(islice(product(*(_list_eigenvalues(table, point) for table in tables)), _MAX_COMBINATIONS))
    if not choices:
        return []
    factors = np.array([[complex(*eigenvalue) for eigenvalue in choice] for choice in choices])
    solutions = to_matrix([vector for node, vector in problem.points.items() if node.op == "point"])
    rows: list[NDArray[np.inexact]] = [
        np.broadcast_to(matrix, (len(choices), *matrix.shape)) for matrix in (to_matrix(before), solutions)
    ]
    for number, table in enumerate(tables):
        outputs, inputs = (
            to_matrix([sample.g for sample in table.samples]),
            to_matrix([sample.x for sample in table.samples]),
        )
        factor = factors[:, number, None, None]
        rows.append((outputs - factor * inputs) / (1 + np.abs(factor)))
    runs = np.linalg.pinv(np.concatenate(rows, axis=1))[:, :, : len(state)]
    radii = np.abs(np.linalg.eigvals(to_matrix(after) @ runs)).max(axis=1) ** 2
    return [
        LinearInstance({table.label: value for table, value in zip(tables, choices[n], strict=True)}, float(radii[n]))
        for n in np.argsort(-radii.round(8), kind="stable")[:count]
    ]


def _list_eigenvalues(table: SampleTable, point: Point) -> list[Eigenvalue]:
    """Return the extreme real eigenvalues of a class and, for operators, complex ones on the edge of its range."""
    if table.label.op == "set":
        return [(Fraction(), Fraction())]
    discs: list[_Disc] = []
    for template in table.templates:
        terms = {key: to_fraction(evaluate(value, point)) for key, value in template.form.terms.items()}
        square, cross, output, value, constant = (
            terms.get(key, Fraction()) for key in ((0, 0), (0, 1), (1, 1), (0,), ())
        )
        if constant:
            return []
        for sign in (1, -1) if template.sign == "==" else (1,):
            discs.append((sign * square, sign * (cross + value / 2), sign * output))
    roots = sorted({Fraction(), _UNBOUNDED, *(root for disc in discs for root in _find_real_roots(disc))})
    real = [root for root in roots if all(a + b * root + c * root**2 >= 0 for a, b, c in discs)]
    eigenvalues = [(root, Fraction()) for root in dict.fromkeys([*real[:1], *real[-1:]])]
    bounded = [disc for disc in discs if disc[2] < 0]
    if table.label.op == "operator" and len(real) > 1:
        for step in range(_GRID_SIZE if bounded else 1):
            part = real[0] + (real[-1] - real[0]) * step / _GRID_SIZE
            height = min((-(a + b * part) / c - part**2 for a, b, c in bounded), default=Fraction(1))
            if height > 0:
                eigenvalues.append((part, _floor_square_root(height)))
    return eigenvalues


def _find_real_roots(disc: _Disc) -> list[Fraction]:
    a, b, c = disc
    if not c:
        return [-a / b] if b else []
    discriminant = b * b - 4 * a * c
    return [(-b + sign * _floor_square_root(discriminant)) / (2 * c) for sign in (1, -1) if discriminant >= 0]


def _floor_square_root(value: Fraction) -> Fraction:
    """Return the square root of `value` if it is rational, and otherwise a slightly smaller fraction."""
    root = Fraction(isqrt(value.numerator), isqrt(value.denominator))
    return root if root**2 == value else Fraction(isqrt(int(value * _ROOT_DENOMINATOR**2)), _ROOT_DENOMINATOR)
