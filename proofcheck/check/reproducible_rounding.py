"""Recomputes a small worst case so that its digits are the same on every machine.

The optimal points of a Gram problem are seldom unique, so a solver's answer varies with the BLAS kernel far beyond its
rounding errors. This interior-point method starts from the exact forms and uses only elementwise IEEE operations in a
fixed order, which numpy rounds alike everywhere. It is dense and slow, and runs only where a counterexample is known.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from flint import fmpq

from proofcheck.budget import Deadline
from proofcheck.errors import Rejected
from proofcheck.invariant_search import check_counterexample
from proofcheck.kernel.counterexample import Instance
from proofcheck.kernel.lowering.forms import Form
from proofcheck.kernel.syntax.statement import Statement
from proofcheck.pep.numeric.lowered import lower_statement
from proofcheck.pep.numeric.point import ExactPoint

type Array = Any

_MAX_ATOMS, _MAX_FACTS, _MAX_ITERATIONS = 24, 200, 120
_MAX_REDUCTION, _BACKTRACKING = 0.8, 0.8


def round_reproducibly(statement: Statement, deadline: Deadline) -> Instance | None:
    """Return a counterexample that the kernel accepts, or None if the problem is large or has no interior."""
    problem = lower_statement(statement).problem
    if len(problem.goals) != 1 or len(fact_ids := list(problem.list_fact_ids(corollaries=False))) > _MAX_FACTS:
        return None
    facts = [fact for fact in map(problem.get_fact, fact_ids) if fact.form.terms]
    forms = [problem.goals[0][0], *(fact.form for fact in facts)]
    atoms = sorted({atom for form in forms for key in form.terms if len(key) == 2 for atom in key})
    values = sorted({key for form in forms for key in form.terms if len(key) < 2})
    is_rational = all(isinstance(value, fmpq) for form in forms for value in form.terms.values())
    if not (is_rational and 0 < len(atoms) <= _MAX_ATOMS) or any(fact.sign == "==" for fact in facts):
        return None
    with suppress(ArithmeticError), np.errstate(all="raise", under="ignore"):
        for gram, scalars, accuracy in _follow_central_path(*_assemble(forms, atoms, values)):
            deadline.check()
            unit = scalars[0] if values[:1] == [()] else 1.0
            denominator = 10 ** len(str(int(10 / accuracy)))
            rows = _round(_factorize(gram / unit), denominator)
            entries = dict(zip(values, _round(scalars[None] / unit, denominator)[0], strict=True))
            instance = ExactPoint(
                problem, dict(zip(atoms, rows, strict=True)), {**entries, (): fmpq(1)}
            ).build_instance(statement.setting)
            with suppress(Rejected):
                check_counterexample(statement, instance)
                return instance
    return None


def _round(matrix: Array, denominator: int) -> list[list[fmpq]]:
    return [[fmpq(round(entry * denominator), denominator) for entry in row] for row in matrix.tolist()]


def _assemble(forms: Sequence[Form], atoms: Sequence[int], values: Sequence[Any]) -> tuple[Array, Array]:
    """Return the matrix and the vector of each form, scaled so that its largest coefficient is 1."""
    matrices, vectors = np.zeros((len(forms), len(atoms), len(atoms))), np.zeros((len(forms), len(values)))
    for row, form in enumerate(forms):
        coefficients: Any = form.terms
        largest = max(map(abs, coefficients.values()))
        for key, coefficient in coefficients.items():
            scaled = int((coefficient / largest).p) / int((coefficient / largest).q)
            if len(key) == 2:
                matrices[row, atoms.index(key[0]), atoms.index(key[1])] = scaled
            else:
                vectors[row, values.index(key)] = scaled
    return (matrices + matrices.mT) / 2, vectors


def _multiply(left: Array, right: Array) -> Array:
    return (left[..., None] * right[..., None, :, :]).sum(axis=-2)


def _factorize(matrix: Array) -> Array:
    """Return the Cholesky factor. Raises FloatingPointError unless `matrix` is positive definite."""
    factor = np.zeros_like(matrix)
    for index in range(len(matrix)):
        factor[index:, index] = matrix[index:, index] / np.sqrt(matrix[index, index])
        matrix = matrix - factor[:, index, None] * factor[:, index]
    return factor


def _solve(matrix: Array, right: Array) -> Array:
    """Solve a positive definite system by Gauss–Jordan elimination."""
    rows = np.hstack([matrix, right])
    for index in range(len(matrix)):
        pivot_row = rows[index] / rows[index, index]
        rows = rows - rows[:, index, None] * pivot_row
        rows[index] = pivot_row
    return rows[:, len(matrix) :]


def _find_step_length(matrix: Array, matrix_step: Array, vector: Array, vector_step: Array) -> float:
    length = 1.0
    while length > 1e-6:
        with suppress(FloatingPointError):
            if (vector + length / _BACKTRACKING * vector_step > 0).all():
                _factorize(matrix + length / _BACKTRACKING * matrix_step)
                return length
        length *= _BACKTRACKING
    raise FloatingPointError("the interior-point method has stalled")


def _follow_central_path(matrices: Array, vectors: Array) -> Iterator[tuple[Array, Array, float]]:
    """Minimise form 0 where the others are not negative and the trace is at most 1.

    Yield each Gram matrix and its values that violate form 0 and satisfy the others, with the least of those margins.
    """
    form_count, size, value_count = len(matrices), matrices.shape[1], vectors.shape[1]
    # Each value is the difference of two non-negative variables, and each row has a slack. Row 0 bounds the trace.
    linear = np.hstack([vectors, -vectors, -np.eye(form_count)])
    cost_matrix, cost = matrices[0], np.concatenate([linear[0, : 2 * value_count], np.zeros(form_count)])
    rows = np.concatenate([np.eye(size)[None], matrices[1:]])
    linear[0] = np.arange(len(cost)) <= 2 * value_count
    bounds, multipliers = np.eye(form_count)[0], np.zeros(form_count)
    gram, primal, dual_matrix, dual = np.eye(size), np.ones(len(cost)), np.eye(size), np.ones(len(cost))
    length = 1.0
    for _ in range(_MAX_ITERATIONS):
        # After a short step the iterate is far from the central path, and the next one mostly recentres it.
        reduction = 1 - _MAX_REDUCTION * length
        target = reduction * ((gram * dual_matrix).sum() + (primal * dual).sum()) / (size + len(cost))
        inverse, ratio = _solve(dual_matrix, np.eye(size)), primal / dual
        matrix_residual = cost_matrix - dual_matrix - (multipliers[:, None, None] * rows).sum(axis=0)
        residual = cost - dual - (multipliers[:, None] * linear).sum(axis=0)
        images = _multiply(_multiply(gram, rows), inverse).reshape(form_count, -1)
        schur = _multiply(rows.reshape(form_count, -1), images.T) + _multiply(linear * ratio, linear.T)
        predicted = target * inverse - _multiply(_multiply(gram, matrix_residual), inverse)
        right = bounds - (rows * predicted).sum(axis=(1, 2)) - (linear * (target / dual - ratio * residual)).sum(axis=1)
        step = _solve(schur, right[:, None])[:, 0]
        dual_matrix_step = matrix_residual - (step[:, None, None] * rows).sum(axis=0)
        dual_step = residual - (step[:, None] * linear).sum(axis=0)
        gram_step = target * inverse - gram - _multiply(_multiply(gram, dual_matrix_step), inverse)
        gram_step, primal_step = (gram_step + gram_step.T) / 2, target / dual - primal - ratio * dual_step
        length = _find_step_length(gram, gram_step, primal, primal_step)
        length = min(length, _find_step_length(dual_matrix, dual_matrix_step, dual, dual_step))
        gram, primal = gram + length * gram_step, primal + length * primal_step
        multipliers, dual = multipliers + length * step, dual + length * dual_step
        dual_matrix = dual_matrix + length * dual_matrix_step
        values = primal[:value_count] - primal[value_count : 2 * value_count]
        levels = (matrices * gram).sum(axis=(1, 2)) + (vectors * values).sum(axis=1)
        if (margin := min(-levels[0], levels[1:].min(initial=1))) > 0:
            yield gram, values, float(margin)
