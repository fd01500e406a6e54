"""Least squares in unknowns that are not negative."""

import numpy as np

from proofcheck.sdp.program import Floats, compute_lengths


def fit_nonnegative(matrix: Floats, target: Floats) -> Floats | None:
    from scipy.optimize import lsq_linear, nnls  # slow to import

    try:
        result: Floats = nnls(matrix, target, maxiter=10 * matrix.shape[1])[0]
    except RuntimeError, ValueError:
        return None
    slopes = (matrix @ result - target) @ matrix
    if (slopes >= -1e-7 * compute_lengths(target) * compute_lengths(matrix.T)).all():
        return result
    # Among many dependent columns, nnls can stop short of the optimum silently.
    return lsq_linear(matrix, target, (0, np.inf), "bvls", 1e-13).x


def find_least_norm(matrix: Floats, bounds: Floats) -> Floats | None:
    """Return the shortest x with matrix·x ≥ bounds, by Lawson and Hanson's reduction to nonnegative least squares."""
    size = bounds.max(initial=0)
    if size <= 0:
        return np.zeros(matrix.shape[1])
    system, last = np.concatenate((matrix.T, bounds[None] / size)), np.zeros(matrix.shape[1] + 1)
    last[-1] = 1
    if (weights := fit_nonnegative(system, last)) is None:
        return None
    residual = system @ weights - last
    return residual[:-1] * (-size / residual[-1]) if residual[-1] < -1e-13 else None
