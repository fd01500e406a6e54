"""Null spaces and independent columns, in floating point."""

from fractions import Fraction

import numpy as np
from scipy.linalg import lapack

from proofcheck.sdp.program import Floats, Ints, compute_lengths

_RANK = 1e-11


def _factor_pivoted(matrix: Floats, size: float | None) -> tuple[Floats, Ints]:
    """Return the significant rows of a pivoted QR factor, and the order of its columns."""
    if not matrix.size:
        return np.zeros((0, matrix.shape[1])), np.arange(matrix.shape[1])
    packed, order, *_ = lapack.dgeqp3(matrix)
    pivots = abs(packed.diagonal())
    rank = np.count_nonzero(pivots > _RANK * (pivots[0] if size is None else size))
    return packed[:rank], (order - 1).astype(np.intp)


def find_independent_columns(matrix: Floats, size: float | None = None) -> Ints:
    """Return as many independent columns as there are, large ones first. `size` is what counts as large."""
    triangle, order = _factor_pivoted(matrix, size)
    return order[: len(triangle)]


def compute_null_space(matrix: Floats, size: float | None = None) -> Floats:
    """Return rows that span the null space."""
    triangle, order = _factor_pivoted(matrix, size)
    rank, count = triangle.shape
    result = np.zeros((count - rank, count))
    result[np.arange(count - rank), order[rank:]] = 1
    if 0 < rank < count:
        result[:, order[:rank]] = -lapack.dtrtrs(triangle[:, :rank], triangle[:, rank:])[0].T
    return result


def find_flat_directions(forms: Floats, fixed: Floats) -> Floats:
    """Among the directions that leave the `fixed` vectors as they are, those along which none of the forms curves."""
    candidates = compute_null_space(fixed)
    if not len(candidates):
        return candidates
    candidates /= compute_lengths(candidates)[:, None]
    return np.asarray(compute_null_space(np.concatenate(candidates @ forms @ candidates.T), 1.0) @ candidates)


def reduce_to_echelon(basis: Floats) -> list[tuple[int, Floats]]:
    """Return the same space in reduced echelon form, each row with its pivot. Early pivots are preferred."""
    basis, pivots = basis.copy(), []
    for row in range(len(basis)):
        sizes = abs(basis[row:]).max(axis=0)
        pivot = int((sizes > 1e-3 * sizes.max()).argmax())
        best = row + int(abs(basis[row:, pivot]).argmax())
        chosen = basis[best] / basis[best, pivot]
        basis[best] = basis[row]
        basis -= basis[:, pivot, None] * chosen
        basis[row] = chosen
        pivots.append(pivot)
    basis[abs(basis) < 1e-10] = 0
    return list(zip(pivots, basis, strict=True))


def find_simple_fraction(value: float, tolerance: float = 1e-10) -> Fraction:
    """Return a fraction of few digits within a relative `tolerance` of `value`."""
    if abs(value - round(value)) <= tolerance * abs(value):
        return Fraction(round(value))
    # The convergents of its continued fraction.
    (numerator, denominator), (p, q), (old_p, old_q) = value.as_integer_ratio(), (1, 0), (0, 1)
    while True:
        quotient, rest = divmod(numerator, denominator)
        p, q, old_p, old_q, numerator, denominator = quotient * p + old_p, quotient * q + old_q, p, q, denominator, rest
        if abs(p / q - value) <= tolerance * abs(value):
            return Fraction(p, q)
