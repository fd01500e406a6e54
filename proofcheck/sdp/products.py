"""Writes a quadratic form as a short sum of products of two linear forms."""

import math

import numpy as np

from proofcheck.sdp.program import Floats

_CANCELLED = 1e-14


def subtract_cleanly(left: Floats, right: Floats) -> Floats:
    """Return a difference that is exactly zero wherever only rounding errors are left."""
    result = left - right
    result[abs(result) <= _CANCELLED * abs(left)] = 0
    return result


def factor_into_products(matrix: Floats, cancelled: float = _CANCELLED) -> tuple[Floats, Floats]:
    """Return rows u and v such that zᵀ·matrix·z = Σ (u·z)(v·z), by symmetric elimination.

    An indefinite pivot of order two gives a single product, and a form of signature (1, 1) needs no other.
    """
    diagonal = matrix.diagonal()
    if np.count_nonzero(matrix) == np.count_nonzero(diagonal) <= 1:
        rows = diagonal.nonzero()[0]
        return matrix[rows] / diagonal[rows, None], matrix[rows]
    us, vs, noise = [], [], cancelled * abs(matrix)
    while np.count_nonzero(matrix):
        diagonal = matrix.diagonal()
        squares = matrix * matrix
        minors = squares - diagonal[:, None] * diagonal
        minors[minors <= 1e-6 * squares] = 0
        a, b = divmod(int(minors.argmax()), len(matrix))
        if minors[a, b] > 0:
            root = matrix[a, b] + math.copysign(math.sqrt(minors[a, b]), matrix[a, b])
            u = subtract_cleanly(root * matrix[b], diagonal[b] * matrix[a]) / minors[a, b]
            v = subtract_cleanly(matrix[a], diagonal[a] / root * matrix[b])
        else:
            a = b = int(abs(diagonal).argmax())
            u, v = matrix[a] / diagonal[a], matrix[a]
        us.append(u)
        vs.append(v)
        half = u[:, None] * v / 2
        noise = noise + cancelled * (abs(half) + abs(half.T))
        matrix = matrix - half - half.T
        matrix[abs(matrix) <= noise] = 0
        matrix[a] = matrix[b] = matrix[:, a] = matrix[:, b] = 0
    return np.array(us).reshape(len(us), len(matrix)), np.array(vs).reshape(len(vs), len(matrix))
