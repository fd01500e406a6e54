"""From floating-point multipliers to a certificate that the kernel can check."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from flint import fmpz_mat
from scipy.linalg import lapack

from proofcheck.budget import Deadline
from proofcheck.kernel.lowering.forms import Form, Key
from proofcheck.kernel.matrix_certificate import MatrixCertificate
from proofcheck.kernel.real import encode_number
from proofcheck.pep.numeric.multiplier_balancing import balance_multipliers
from proofcheck.pep.numeric.reductions.base import CertificateParts, Reduction
from proofcheck.sdp.attempts import FEW_ROWS
from proofcheck.sdp.constraint_generation import solve_description
from proofcheck.sdp.exact import round_triangle
from proofcheck.sdp.facial_reduction import MAX_NARROWINGS, Face, maximise_slack, narrow_face, reduce_face
from proofcheck.sdp.gram_problem import CONSTANT, Description, Selection, count_pairs
from proofcheck.sdp.program import Floats, Iterate, Program, triangularise


def list_slack_certificates(description: Description, goal: Form, deadline: Deadline) -> Iterator[MatrixCertificate]:
    """Yield certificates of a goal, described with no unit, that holds with slack on its face."""
    for selection in _list_selections(description, deadline):
        face = reduce_face(description, Face.from_program(description.build_program(selection)))
        for _ in range(MAX_NARROWINGS + 1):
            if face is None:
                break
            solution = maximise_slack(description, face, 0.0, deadline)
            for iterate in solution.iterates[:2]:
                if iterate.bound < 0 and (
                    certificate := round_certificate(description, selection, face, iterate, goal, 0.0)
                ):
                    yield certificate
            face = narrow_face(description, face, 0.0, solution.best)


def _list_selections(description: Description, deadline: Deadline) -> Iterator[Selection]:
    seed, everything = description.select_initial_pairs(), description.select_all_pairs()
    yield seed
    if count_pairs(seed) < count_pairs(everything) <= FEW_ROWS:
        yield everything
    elif count_pairs(seed) < count_pairs(everything):
        yield solve_description(description, 1e-3, deadline, normalised=True).selection


def round_certificate(
    description: Description,
    selection: Selection,
    face: Face,
    iterate: Iterate,
    goal: Form,
    level: float,
    reduction: Reduction | None = None,
) -> MatrixCertificate | None:
    """Round the multipliers, solve exactly for a few of them so that the equations hold, and factor what is left."""
    if iterate.congruence is None:
        return None
    ids = [
        fact_id
        for fact_id, kept in zip(description.list_fact_ids(selection), face.constraints.tolist(), strict=True)
        if kept
    ]
    rows = face.program.rows
    # What is left of the constant need not be exact, and so may be a ball.
    columns = [
        n for n, column in enumerate(face.columns) if column != (None, description.constant) or CONSTANT not in ids
    ]
    names = [_get_column_key(description, face.columns[n]) for n in columns]
    weighted = rows.linear[2:, columns] * np.where(rows.equal[2:], 1, iterate.multipliers)[:, None]
    rounded = dict(zip(ids, iterate.multipliers.tolist(), strict=True))
    exact: Any = balance_multipliers(
        description.problem, goal, rounded, face.flats, dict(zip(names, weighted.T, strict=True))
    )
    if exact is None or any(
        value < 0 for value, equal in zip(exact, rows.equal[2:].tolist(), strict=True) if not equal
    ):
        return None
    weights = np.array([1.0, level, *(-float(value) for value in exact)])
    factor = _compute_congruence(face.program, weights, iterate.congruence)
    if factor is None:
        return None
    multipliers = {fact_id: value for fact_id, value in zip(ids, exact, strict=True) if fact_id and value}
    null, atoms = [*description.symmetries, *face.flats], description.atoms[face.atoms].tolist()
    triangle = _undo_preconditioning(description, round_triangle(factor * description.atom_units[face.atoms, None]))
    parts = (reduction or Reduction(description)).invert_certificate(
        CertificateParts(multipliers, null, atoms, triangle), level
    )
    if parts is None:
        return None
    return MatrixCertificate(
        tuple((fact_id, encode_number(value)) for fact_id, value in parts.multipliers.items()),
        tuple(tuple((atom, encode_number(value)) for atom, value in direction.items()) for direction in parts.null),
        tuple(parts.atoms),
        parts.factor,
    )


def _get_column_key(description: Description, column: tuple[int | None, int]) -> Key:
    flat, index = column
    return description.values[index] if flat is None else (flat, int(description.atoms[index]))


def _compute_congruence(program: Program, weights: Floats, congruence: Floats) -> Floats | None:
    """Return a lower triangle W for which WᵀSW is the identity, where S is this combination of the rows."""
    if not congruence.size:
        return congruence
    root, failed = lapack.dpotrf(program.rows.change_basis(congruence).combine_matrices(weights), lower=1)
    if failed:
        return None
    triangle = triangularise(lapack.dtrtrs(root, congruence.T, lower=1)[0].T)
    return triangle if np.isfinite(triangle).all() else None


def _undo_preconditioning(description: Description, rows: tuple[tuple[int, ...], ...]) -> tuple[tuple[int, ...], ...]:
    if description.preconditioner is None:
        return rows
    square = fmpz_mat([[*row, *[0] * (len(rows) - len(row))] for row in rows])
    product = description.preconditioner.triangle.numer_denom()[0] * square
    return tuple(tuple(map(int, row[: n + 1])) for n, row in enumerate(product.tolist()))
