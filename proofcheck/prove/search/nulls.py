"""Null vectors of the residual. A tight claim's worst case is one, whatever the multipliers."""

from collections.abc import Iterable, Sequence

import numpy as np

from proofcheck.kernel.lowering.forms import Vec, combine_linearly
from proofcheck.prove.search.arrays import Floats
from proofcheck.prove.search.margin import MultiplierSubspace
from proofcheck.prove.search.system import Affine, CertificateSystem


def build_null_vector_equations(system: CertificateSystem, vectors: Iterable[Vec]) -> list[Affine]:
    """The equations that make these null vectors of the residual."""
    rows = [
        combine_linearly(
            (v * 2 if a == b else v, system.rows.get((min(a, b), max(a, b)), {})) for b, v in vector.items()
        )
        for vector in vectors
        for a in system.atoms
    ]
    return [row for row in rows if row]


def find_null_space(subspace: MultiplierSubspace, multipliers: Floats) -> Floats:
    """The residual's null vectors on the live atoms, as rows, in scaled coordinates."""
    sizes, vectors = np.linalg.eigh(
        subspace.compute_residual(multipliers)[subspace.spanning_atoms][:, subspace.spanning_atoms]
    )
    null = sizes < 1e-6 * sizes.max(initial=1.0)
    result = np.zeros((int(null.sum()), len(subspace.arrays.lengths)))
    result[:, subspace.spanning_atoms] = vectors[:, null].T
    return result


def choose_pivots(spaces: Sequence[Floats]) -> list[int]:
    """The first coordinates on which most of these subspaces, given by orthonormal rows, project well."""
    chosen: list[int] = []
    for index in range(spaces[0].shape[1]):
        if len(chosen) < len(spaces[0]):
            least = np.linalg.svd(np.array(spaces)[:, :, [*chosen, index]], compute_uv=False)[:, -1]
            chosen += [index] if np.median(least) > 2e-2 else []
    return chosen
