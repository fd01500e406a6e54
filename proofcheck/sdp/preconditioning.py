"""A basis in which every step of a run has size one, for worst cases that are far smaller or larger than the start.

In the problem's own atoms, a late iterate of a fast method is a tiny difference of large vectors. The change of basis
is multiplied out exactly, so that this difference is taken before anything is rounded.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import arb_mat, fmpq_mat

from proofcheck.budget import set_precision
from proofcheck.kernel.lowering.forms import Form, Vec
from proofcheck.kernel.real import to_balls
from proofcheck.sdp.exact import to_exact_rational
from proofcheck.sdp.floats import Columns, Quadratic
from proofcheck.sdp.program import Floats


def to_exact_matrix(matrix: Floats) -> fmpq_mat:
    return fmpq_mat(len(matrix), matrix.shape[1], list(map(to_exact_rational, matrix.ravel().tolist())))


def _to_float_matrix(matrix: Any) -> Floats:
    return np.array(list(map(float, matrix.entries()))).reshape(matrix.nrows(), matrix.ncols())


@dataclass(frozen=True)
class Preconditioner(Columns):
    """The listed atoms are the rows of a lower triangle, in terms of the new ones. All other atoms are zero."""

    triangle: fmpq_mat
    bits: int

    def convert_vectors(self, entries: Sequence[Vec]) -> Floats:
        rows: Any = [[vector.get(atom, 0) for atom in self.atoms] for vector in map(to_balls, entries)]
        with set_precision(self.bits):
            return _to_float_matrix(arb_mat(rows) * arb_mat(self.triangle)) if rows else np.zeros((0, len(self.atoms)))

    def convert_form(self, form: Form) -> Quadratic:
        with set_precision(self.bits):
            terms = to_balls(form.terms)
            rows: Any = [[terms.get((a, b), 0) for b in self.atoms] for a in self.atoms]
            triangle = arb_mat(self.triangle)
            half = triangle.transpose() * arb_mat(rows) * triangle
            matrix = _to_float_matrix(half + half.transpose()) / 2
        return Quadratic(np.arange(len(matrix)), matrix, self.convert_values([form])[0])
