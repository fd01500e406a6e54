"""Turns a nearly feasible point into one of low rank that satisfies every inequality with slack for rounding errors."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.linalg import lapack

from proofcheck.budget import Deadline
from proofcheck.sdp.gram_problem import Description, Selection, count_pairs
from proofcheck.sdp.nonnegative import find_least_norm
from proofcheck.sdp.nullspace import compute_null_space, find_independent_columns
from proofcheck.sdp.program import Floats, Iterate, Mask, Program, Rows, Solution, compute_lengths, triangularise
from proofcheck.sdp.witness import Witness, add_worst_pairs, find_violations

_SAFE = 4e-15  # of a row's magnitude, which rounding errors do not reach
_SLACK = 1e-12  # of its natural size, for what the linearisation misses
_MAX_STEPS = 12
_FIRST_STEPS = 2
_MAX_STEP_PER_GAIN = 1e5
_ALWAYS_CHEAP_RANK = 3
_MAX_CHEAP_FIT = 2_000_000  # operations
_MAX_FIT = 500_000_000  # operations; a fit cannot be interrupted, so it must end within a second
_MAX_JACOBIAN = 20_000_000


def compute_principal_axes(solution: Solution) -> tuple[Floats, int]:
    """The best factor with its important columns first, and how many of them are more than the solver's noise."""
    factor = solution.best.factor
    if not factor.size:
        return factor, 0
    relative = lapack.dgesv(solution.centre.factor, factor)[2]
    squares, axes, _ = lapack.dsyevd(-relative.T @ relative)
    noise = max(4e-4, min(1e-2, 300 * solution.best.error))
    return factor @ axes, int((squares < noise * squares[0]).sum())


def list_witnesses(
    description: Description,
    selection: Selection,
    program: Program,
    solution: Solution,
    target: float,
    deadline: Deadline,
) -> Iterator[Witness]:
    """Yield feasible points near the solution at which goal + target·unit is negative, in order of rank."""
    factor, rank = compute_principal_axes(solution)
    centre = solution.centre
    if (is_dead := _find_forced_zeros(description.facts)).any():
        factor, centre = factor * ~is_dead[:, None], replace(centre, factor=centre.factor * ~is_dead[:, None])
    padding = _choose_padding(description, program.rows, centre)
    # Far below the optimum there is slack for a point of lower rank than any optimal one.
    least = min(1, rank) if 0 < 2 * target < solution.best.attained else rank
    counts = dict.fromkeys((least, rank, min(len(factor), 2 * rank + 2), len(factor)))

    def is_costly(count: int) -> bool:
        sides = sorted((len(program.rows), len(factor) * count))
        is_large = _ALWAYS_CHEAP_RANK < count < len(factor) and sides[0] ** 2 * sides[1] > _MAX_CHEAP_FIT
        return is_large and not program.rows.equal.any()

    # An interior point is often feasible as it is, so its full rank comes before any costly fit.
    for count in sorted(counts, key=is_costly):
        start = Witness(triangularise(factor[:, :count]), solution.best.values, padding)
        witness = repair_witness(description, selection, program, target, start, centre, deadline)
        if witness is not None:
            yield witness


def _find_forced_zeros(facts: Rows) -> Mask:
    """Return the atoms of a hypothesis such as ‖a‖² + ‖a + b‖² ≤ 0, which no point satisfies with slack."""
    witness = np.zeros(facts.u.shape[1], np.bool_)
    for row in (~facts.linear.any(axis=1) & ~facts.equal).nonzero()[0].tolist():
        is_owned = facts.owner == row
        used = facts.u[is_owned].any(axis=0) | facts.v[is_owned].any(axis=0)
        if 0 < np.count_nonzero(used) <= np.count_nonzero(is_owned):
            half = facts.u[is_owned][:, used].T @ facts.v[is_owned][:, used]
            witness |= used & (not lapack.dpotrf(-half - half.T)[1])
    return witness


def _choose_padding(description: Description, rows: Rows, centre: Iterate) -> Floats:
    required = description.atoms >= len(description.problem.symbols.blocks)
    if rows.equal.any():
        equations = rows.take_rows(rows.equal)
        values = equations.linear[:, : description.constant]
        if len(find_independent_columns(values)) == len(equations):  # the function values alone can satisfy them
            return np.asarray(1e-12 * required * compute_lengths(centre.factor) ** 2)
        required = required | (
            abs(equations.sum_vectors_by_row(equations.u * equations.v)) > 1e-12 * equations.sizes[:, None]
        ).any(0)
    return np.asarray(1e-12 * required * compute_lengths(centre.factor) ** 2)


def repair_witness(
    description: Description,
    selection: Selection,
    program: Program,
    target: float,
    start: Witness,
    centre: Iterate,
    deadline: Deadline,
    equations: Floats | None = None,
) -> Witness | None:
    """Gauss–Newton steps, each the shortest that satisfies the linearised rows. Lengths are measured as at `centre`.

    `equations` has linear equations in the entries of the factor, which `start` satisfies and the steps keep.
    """
    rows = Rows.stack([program.parts[0].combine_rows(np.array([-1.0, -target])), program.parts[1]])
    if equations is not None:
        allowed = compute_null_space(
            (equations.transpose(0, 2, 1) @ centre.factor).transpose(0, 2, 1).reshape(len(equations), -1)
        )
        allowed = np.linalg.qr(allowed.T)[0]
    witness, naturals = start, rows.compute_natural_sizes(centre.factor, centre.values) + 1e-300
    for count in range(_MAX_STEPS + 1):
        deadline.check()
        factor, values = witness.padded, witness.values
        value_sizes = description.value_magnitudes(factor, values)
        levels, safe = rows.evaluate(factor, values), _SAFE * rows.compute_magnitudes(factor, value_sizes)
        if np.where(rows.equal, abs(levels) <= safe + 1e-17 * naturals, levels >= safe).all() and levels[0] > 0:
            if count_pairs(selection) == count_pairs(description.select_all_pairs()):
                return witness
            sizes = [family.compute_magnitudes(factor, value_sizes) for family in description.families]
            violations = find_violations(description, selection, witness, sizes, _SAFE)
            if not violations:
                return witness
            wider = add_worst_pairs(violations, selection, 1)
            entries = zip(description.families, wider, selection, strict=True)
            rows, selection = (
                Rows.stack([rows, *(family.build_rows(new & ~old) for family, new, old in entries)]),
                wider,
            )
            naturals = rows.compute_natural_sizes(centre.factor, centre.values) + 1e-300
            continue
        if count == _MAX_STEPS or len(rows.u) * witness.factor.size > _MAX_JACOBIAN:
            return None
        shape, required = witness.factor.shape, np.where(rows.equal, 0, 10 * safe + _SLACK * naturals) - levels
        # A quadratic's values vanish once they are shifted, but their rounding errors do not.
        value_scales = np.maximum(rows.compute_value_scales(centre.factor, centre.values), 1e-9 * value_sizes)
        slopes = (rows.u @ centre.factor)[:, :, None] * (rows.v @ witness.factor)[:, None]
        slopes += (rows.v @ centre.factor)[:, :, None] * (rows.u @ witness.factor)[:, None]
        by_factor = rows.sum_vectors_by_row(slopes.reshape(len(slopes), witness.factor.size))
        by_factor = by_factor if equations is None else by_factor @ allowed
        jacobian = np.concatenate((by_factor, rows.linear * value_scales), axis=1)
        step = _find_shortest_step(jacobian, required, rows)
        if step is None:  # where the values are far larger than their differences, the usual slack is too much
            step = _find_shortest_step(
                jacobian, np.where(rows.equal, 0, 3 * safe + _SLACK / 1000 * naturals) - levels, rows
            )
        gain = (abs(required) / naturals)[(required > 0) | rows.equal].max(initial=0)
        # Long steps for tiny gains, again and again, mean that no point nearby is strictly feasible.
        if step is None or not abs(step).max() < (10 if count < _FIRST_STEPS else min(10, _MAX_STEP_PER_GAIN * gain)):
            return None
        moves, changes = step[: by_factor.shape[1]], step[by_factor.shape[1] :]
        moves = moves if equations is None else allowed @ moves
        witness = Witness(
            witness.factor + centre.factor @ moves.reshape(shape), values + value_scales * changes, witness.padding
        )
    return None


def _find_shortest_step(jacobian: Floats, required: Floats, rows: Rows) -> Floats | None:
    """Return the shortest step with jacobian·step ≥ required, or equal where the row is an equation."""
    sizes = compute_lengths(jacobian)
    sizes[sizes == 0] = np.inf
    jacobian, required = jacobian / sizes[:, None], required / sizes
    is_near = rows.equal | (required > -1e4 * np.where(rows.equal, abs(required), required).max())
    jacobian, required, equal = jacobian[is_near], required[is_near], rows.equal[is_near]
    if not 0 < jacobian.size * min(jacobian.shape) <= _MAX_FIT:
        return None
    if jacobian.shape[1] > 2 * len(jacobian) or equal.any():
        basis, triangle = np.linalg.qr(jacobian.T)
        start, free = np.zeros(len(triangle)), np.eye(len(triangle))
        if equal.any():
            start = np.linalg.lstsq(triangle.T[equal], required[equal], 1e-10)[0]
            free = np.linalg.qr(compute_null_space(triangle.T[equal]).T)[0]
        rest = find_least_norm(triangle.T[~equal] @ free, (required - start @ triangle)[~equal])
        return None if rest is None else basis @ (start + free @ rest)
    return find_least_norm(jacobian, required)
