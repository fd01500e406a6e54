"""The exact direction that a floating-point one stands for.

Most have simple fractions for entries. The others are pinned down by the statement's vectors that vanish along them.
"""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from math import isclose
from typing import Any

import numpy as np
from flint import fmpq

from proofcheck.kernel.algebra.ratio import Ratio, to_rational
from proofcheck.kernel.lowering.forms import ONE, Form, Vec, combine_linearly, substitute_atoms, subtract_vectors
from proofcheck.kernel.lowering.problem import LoweredProblem
from proofcheck.sdp.exact import solve_exactly
from proofcheck.sdp.nullspace import find_independent_columns, find_simple_fraction

_MAX_COINCIDENCE = 1e-2  # that a fraction which counts as simple fits by accident
_PLACEHOLDERS = 4


def recover_exact_direction(
    problem: LoweredProblem, forms: list[Form], entries: Mapping[int, float], tolerance: float
) -> Vec:
    """`entries` are by atom, with a pivot of 1 first. `forms` are the goal and the facts that are in no table."""
    simple = {atom: find_simple_fraction(entry, tolerance) for atom, entry in entries.items()}
    doubtful = {
        atom for atom, one in simple.items() if abs(one.numerator) * one.denominator * tolerance > _MAX_COINCIDENCE
    }
    direction: Vec = {atom: to_rational(value) for atom, value in simple.items()}
    if not doubtful:
        return direction
    unknown = list(entries)[1:]
    to_float: Any = float  # the coefficients are numbers
    vectors = [
        candidate
        for candidate in _list_candidates(problem, forms, entries)
        if _is_orthogonal(candidate, entries, tolerance)
    ]
    table = np.array([[to_float(vector.get(atom, 0)) * entries[atom] for atom in unknown] for vector in vectors])
    table = table.reshape(len(vectors), len(unknown))
    table /= abs(table).max(axis=1, initial=1e-300)[:, None]
    rows = find_independent_columns(table.T).tolist()
    chosen = [
        unknown[n]
        for n in find_independent_columns(table[rows] * [1 + 99 * (atom in doubtful) for atom in unknown]).tolist()
    ]
    known = {atom: value for atom, value in direction.items() if atom not in chosen}
    system = [{n: vectors[row][atom] for n, atom in enumerate(chosen) if atom in vectors[row]} for row in rows]
    right = [
        -sum((known[atom] * value for atom, value in vectors[row].items() if atom in known), fmpq()) for row in rows
    ]
    solution = solve_exactly(system, right) if len(rows) == len(chosen) else None
    if solution is None or not all(
        isclose(one, entries[atom], rel_tol=1e3 * tolerance) for atom, one in zip(chosen, solution, strict=True)
    ):
        return direction
    return {**direction, **dict(zip(chosen, solution, strict=True))}


def _list_terms(vector: Mapping[int, Any], entries: Mapping[int, float]) -> list[float]:
    return [float(value) * entries[atom] for atom, value in vector.items() if atom in entries]


def _is_orthogonal(vector: Vec, entries: Mapping[int, float], tolerance: float) -> bool:
    terms = _list_terms(vector, entries)
    return bool(terms) and abs(sum(terms)) < 10 * tolerance * sum(map(abs, terms))


def _list_candidates(problem: LoweredProblem, forms: list[Form], entries: Mapping[int, float]) -> Iterator[Vec]:
    """Yield what the statement and the classes' conditions write, and the rows of the forms."""
    written = [
        one for one in problem.lowering.top_scope.cache.values() if isinstance(one, dict) and one and _is_numeric(one)
    ]
    yield from (substitute_atoms(one, problem.eliminated) for one in written if min(one) >= _PLACEHOLDERS)
    shapes = [(one.get(0, fmpq()), one.get(1, fmpq())) for one in written if max(one) < _PLACEHOLDERS]
    for table in problem.tables:
        for of_point, of_slope in [(ONE, fmpq()), (fmpq(), ONE), *(shape for shape in shapes if all(shape))]:
            vectors = [combine_linearly([(of_point, sample.x), (of_slope, sample.g)]) for sample in table.samples]
            vectors = sorted(filter(_is_numeric, vectors), key=lambda vector: sum(_list_terms(vector, entries)))
            yield from vectors
            yield from (subtract_vectors(one, other) for one, other in pairwise(vectors))
    for form in forms:
        rows: dict[int, list[tuple[Any, Vec]]] = {}
        for key, value in form.terms.items():
            for a, b in (key, key[::-1]) if len(key) == 2 else ():
                rows.setdefault(a, []).append((value, {b: ONE}))
        yield from filter(_is_numeric, map(combine_linearly, rows.values()))


def _is_numeric(vector: Vec) -> bool:
    return Ratio not in map(type, vector.values())
