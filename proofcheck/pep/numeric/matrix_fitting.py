"""A matrix in place of the table of a quadratic function or a linear operator.

Rounded samples seldom satisfy the many equations of such a class, but the samples of a rounded matrix satisfy them all.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import product
from operator import mul
from typing import Any

import numpy as np
from flint import fmpq

from proofcheck.budget import Deadline
from proofcheck.kernel.algebra.ratio import Ratio, to_rational
from proofcheck.kernel.counterexample import Curve, Explicit, Instance
from proofcheck.kernel.lowering.forms import Vec, combine_linearly
from proofcheck.kernel.lowering.problem import FactId, LoweredProblem
from proofcheck.kernel.lowering.tables import SampleTable
from proofcheck.kernel.syntax.build import strip_names
from proofcheck.kernel.syntax.setting import Setting
from proofcheck.pep.numeric.point import ExactPoint
from proofcheck.pep.numeric.primal_rounding import round_to_points
from proofcheck.sdp.exact import solve_exactly
from proofcheck.sdp.nullspace import find_independent_columns, find_simple_fraction
from proofcheck.sdp.optimum import Optimum
from proofcheck.sdp.program import Floats, Program, triangularise
from proofcheck.sdp.repair import compute_principal_axes, repair_witness
from proofcheck.sdp.witness import Witness

type Matrix = tuple[tuple[Fraction, ...], ...]
type Relation = dict[tuple[int, int], Any]  # a linear equation in the coordinates, by atom and axis
_ROUNDINGS = ((1e-3, 0.0), (1e-7, 0.0), (1e-10, 1e-8))  # of the entries, after this much of a move into the class
_MAX_ENTRIES = 600  # of a factor


@dataclass(frozen=True)
class _LinearTable:
    """A table of such a class, as pairs (x, Ax), with the pairs (u, Aᵀu) of its adjoint."""

    table: SampleTable
    forward: Sequence[tuple[Vec, Vec]]
    back: Sequence[tuple[Vec, Vec]]

    def fit_matrix(self, coordinates: Mapping[int, Floats], size: int, tolerance: float, inward: float = 0.0) -> Matrix:
        stacked = np.array(list(coordinates.values())).reshape(len(coordinates), size)

        def floats(pairs: Sequence[tuple[Vec, Vec]], side: int) -> Floats:
            rows: Any = [[pair[side].get(atom, 0) for atom in coordinates] for pair in pairs]
            result: Floats = np.array(rows, float).reshape(len(pairs), len(coordinates)) @ stacked
            return result

        identity = np.eye(size)
        system = np.concatenate((np.kron(identity, floats(self.forward, 0)), np.kron(floats(self.back, 0), identity)))
        right = np.concatenate((floats(self.forward, 1).T.ravel(), floats(self.back, 1).ravel()))
        middle = self._find_centre() * identity
        matrix = middle + np.linalg.lstsq(system, right - system @ middle.ravel(), 1e-6)[0].reshape(size, size) * (
            1 - inward
        )
        for sign in self._list_symmetries():
            matrix = (matrix + sign * matrix.T) / 2
        matrix[abs(matrix) < tolerance * abs(matrix).max()] = 0
        return tuple(tuple(find_simple_fraction(entry, tolerance) for entry in row) for row in matrix.tolist())

    def _find_centre(self) -> float:
        """Return a multiple of the identity that is deep inside the class, if numbers bound its spectrum."""
        terms: Any = next(template for template in self.table.templates if template.span).form.terms
        if (1, 1) not in terms or Ratio in map(type, terms.values()):
            return 0.0
        return -float(terms.get((0, 1), 0)) / (2 * float(terms[1, 1]))

    def _list_symmetries(self) -> list[int]:
        """Return 1 for a symmetric matrix and -1 for a skew one, from the equations between ⟨Ax, y⟩ and ⟨x, Ay⟩."""
        forms: list[Any] = [template.form.terms for template in self.table.templates if template.sign == "=="]
        return [-1 if form[1, 2] == form[0, 3] else 1 for form in forms if (1, 2) in form and (0, 3) in form]

    def list_relations(self, matrix: Matrix) -> Iterator[Relation]:
        for pairs, rows in ((self.forward, matrix), (self.back, tuple(zip(*matrix, strict=True)))):
            for (x, image), (axis, row) in product(pairs, enumerate(rows)):
                terms = [(-to_rational(entry), {(a, n): w for a, w in x.items()}) for n, entry in enumerate(row)]
                yield combine_linearly([(fmpq(1), {(atom, axis): weight for atom, weight in image.items()}), *terms])

    def build_member(self, point: ExactPoint, matrix: Matrix) -> Explicit:
        """A function takes its linear part and its constant from its first sample."""
        if self.table.label.op != "function":
            return Explicit((Curve(),) * len(matrix), matrix)
        first = self.table.samples[0]
        x, slope = point.evaluate_vectors([first.x, first.g])
        bent = [sum(map(mul, row, x, strict=False), Fraction()) for row in matrix]
        constant = point.evaluate_value(first.f) - sum((g - b / 2) * t for g, b, t in zip(slope, bent, x, strict=True))
        curves = tuple(Curve(((Fraction(), g - b),)) for g, b in zip(slope, bent, strict=True))
        return Explicit(curves, matrix, constant)


def _list_linear_tables(problem: LoweredProblem) -> list[_LinearTable]:
    def pairs(table: SampleTable) -> list[tuple[Vec, Vec]]:
        return table.list_generators(next(template for template in table.templates if template.span))

    spanned = [
        table
        for table in problem.tables
        if any(template.span and not template.is_corollary for template in table.templates)
    ]
    adjoints = {strip_names(table.label.args[0]): pairs(table) for table in spanned if table.label.op == "adjoint"}
    return [
        _LinearTable(table, pairs(table), adjoints.get(table.label, [])) for table in spanned if not table.label.args
    ]


def is_all_linear(problem: LoweredProblem) -> bool:
    return 0 < len(_list_linear_tables(problem)) == sum(not table.label.args for table in problem.tables)


def replace_by_matrices(point: ExactPoint, instance: Instance, tolerance: float) -> Instance | None:
    """None unless every table is of such a class, since the run changes a little and no table would follow it."""
    if not is_all_linear(point.problem):
        return None
    coordinates = {atom: np.array(coordinates_of_atom, float) for atom, coordinates_of_atom in point.atoms.items()}
    members = {
        linear_table.table.label.name: (
            linear_table.build_member(point, linear_table.fit_matrix(coordinates, point.dimension, tolerance)),
        )
        for linear_table in _list_linear_tables(point.problem)
    }
    return replace(instance, members=members, irrationals=None)


def fit_around_matrices(
    setting: Setting, optimum: Optimum, target: float, deadline: Deadline
) -> Iterator[tuple[Witness, Instance]]:
    """Yield instances above the level `target`: the matrices are rounded first, and then the rest is fitted to them."""
    description, linear = optimum.description, _list_linear_tables(optimum.description.problem)
    if not linear or optimum.primal is None:
        return
    factor, rank = compute_principal_axes(optimum.primal)
    atoms, rows = description.atoms.tolist(), optimum.program.rows
    is_met = np.array(
        [
            False,
            False,
            *(
                _is_implied_by_matrix(description.problem, fact_id)
                for fact_id in description.list_fact_ids(optimum.selection)
            ),
        ]
    )
    program = Program(rows.take_rows(~is_met))
    for size in (size for size in dict.fromkeys((1, rank)) if 0 < size * len(factor) <= _MAX_ENTRIES):
        start, tried = triangularise(factor[:, :size]), []
        coordinates = dict(zip(atoms, start * description.atom_units[:, None], strict=True))
        for rounding in _ROUNDINGS:
            if (matrices := [item.fit_matrix(coordinates, size, *rounding) for item in linear]) in tried:
                continue
            tried.append(matrices)
            relations = [
                relation
                for coordinates_of_atom, matrix in zip(linear, matrices, strict=True)
                for relation in coordinates_of_atom.list_relations(matrix)
            ]
            equations = np.array(
                [[relation.get(key, 0) for key in product(atoms, range(size))] for relation in relations], float
            )
            equations = equations.reshape(len(relations), start.size) * np.repeat(description.atom_units, size)
            projected = start - np.linalg.lstsq(equations, equations @ start.ravel())[0].reshape(start.shape)
            moved = Witness(projected, optimum.primal.best.values, np.zeros(len(projected)))
            equations = equations.reshape(len(equations), *start.shape)
            witness = repair_witness(
                description, optimum.selection, program, target, moved, optimum.primal.centre, deadline, equations
            )
            for point in round_to_points(description, witness, (0.0,), False) if witness else ():
                if _enforce_relations(relations, point, size) and witness:
                    instance = point.build_instance(setting)
                    members = {
                        name: coordinates_of_atom
                        for name, coordinates_of_atom in instance.members.items()
                        if "#" not in name
                    }
                    members.update(
                        (a.table.label.name, (a.build_member(point, b),)) for a, b in zip(linear, matrices, strict=True)
                    )
                    yield witness, replace(instance, members=members)


def _is_implied_by_matrix(problem: LoweredProblem, which: FactId) -> bool:
    """Whether a fact is about a linear class alone. Pairs with the first sample stay, to fix a function's values."""
    if len(which) != 4:
        return len(which) == 1 and problem.facts[which[0]].name == "adjoint"
    templates = problem.tables[which[0]].templates
    has_values = any(len(key) == 1 for key in templates[which[1]].form.terms)
    return any(template.span and not template.is_corollary for template in templates) and not (
        has_values and 0 in which[2:]
    )


def _enforce_relations(relations: Sequence[Relation], point: ExactPoint, size: int) -> bool:
    """Change some coordinates of the point, the latest if that can be, so that the relations hold exactly."""
    if point.dimension != size:
        return False
    keys = sorted({key for relation in relations for key in relation if key[0] in point.atoms})
    table = np.array([[relation.get(key, 0) for key in keys] for relation in relations], float).reshape(
        len(relations), len(keys)
    )
    rows = [relations[n] for n in find_independent_columns(table.T).tolist()]
    pivots = [keys[n] for n in find_independent_columns(table * np.linspace(1, 100, len(keys))).tolist()]
    system = [{n: row[key] for n, key in enumerate(pivots) if key in row} for row in rows]
    missing = [-sum((row[key] * point.atoms[key[0]][key[1]] for key in keys if key in row), fmpq()) for row in rows]
    changes = solve_exactly(system, missing) if len(rows) == len(pivots) else None
    for (atom, axis), change in zip(pivots, changes or (), strict=False):
        point.atoms[atom][axis] += change
    return changes is not None
