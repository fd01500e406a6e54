"""Exact linear algebra on what the solver found, in fractions or in irrational numbers that can cancel."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat

from proofcheck.errors import Unsupported
from proofcheck.kernel.algebra.elimination import eliminate
from proofcheck.kernel.lowering.forms import Vec
from proofcheck.kernel.real import Real
from proofcheck.sdp.program import Floats

_FACTOR_BITS = 50
_RIGHT = -1  # the column of the right side


def to_exact_rational(number: float) -> fmpq:
    return fmpq(*float(number).as_integer_ratio())


def project_onto(vector: Vec, direction: Vec) -> Any:
    """Return the component of a combination of atoms in a direction that gives each atom one coordinate."""
    return sum((weight * direction[atom] for atom, weight in vector.items() if atom in direction), fmpq())


def solve_exactly(rows: Sequence[Mapping[int, Any]], right: Sequence[Any]) -> list[Any] | None:
    """Return None if the square system is singular, or has a coefficient that is no exact number."""
    kinds = {type(value) for row in rows for value in row.values()}.union(map(type, right))
    try:
        if kinds <= {fmpq}:
            return _solve_rational(rows, right)
        return _solve_irrational(rows, right) if kinds <= {fmpq, Real} else None
    except ZeroDivisionError, Unsupported:
        return None


def _solve_rational(rows: Sequence[Mapping[int, fmpq]], right: Sequence[fmpq]) -> list[fmpq]:
    matrix: Any = fmpq_mat(len(rows), len(rows))
    for number, row in enumerate(rows):
        for column, value in row.items():
            matrix[number, column] = value
    return list(matrix.solve(fmpq_mat(len(rows), 1, list(right))).entries()) if rows else []


def _solve_irrational(rows: Sequence[Mapping[int, Any]], right: Sequence[Any]) -> list[Any]:
    """Short rows come first, and fractions are preferred as pivots, since the kernel must expand what is made here."""

    def choose_pivot(row: dict[int, Any]) -> int | None:
        return min(row.keys() - {_RIGHT}, key=lambda column: (type(row[column]) is Real, column), default=None)

    equations = [{**row, _RIGHT: -value} if value else dict(row) for row, value in zip(rows, right, strict=True)]
    equations.sort(key=lambda row: (all(type(row[column]) is Real for column in row.keys() - {_RIGHT}), len(row)))
    solutions, _ = eliminate(equations, choose_pivot)
    if len(solutions) < len(rows):
        raise ZeroDivisionError
    return [solutions[column].get(_RIGHT, fmpq()) for column in range(len(rows))]


def round_triangle(triangle: Floats) -> tuple[tuple[int, ...], ...]:
    """Return an integer multiple of a lower triangle, with each row rounded to its own precision."""
    exponents = np.frexp(abs(triangle).max(axis=1, initial=0))[1]
    rounded = np.rint(np.ldexp(triangle, _FACTOR_BITS - exponents[:, None])).astype(np.int64).tolist()
    shifts = (exponents - exponents.min(initial=2**20)).tolist()
    return tuple(
        tuple([entry << shift for entry in row[: n + 1]])
        for n, (row, shift) in enumerate(zip(rounded, shifts, strict=True))
    )
