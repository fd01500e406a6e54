"""Rounded multipliers, a few of them changed so that function values and flat directions cancel exactly."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from flint import fmpq
from scipy.linalg import lapack

from proofcheck.kernel.algebra.ratio import Coef
from proofcheck.kernel.lowering.forms import ONE, Form, Key, Vec, combine_linearly
from proofcheck.kernel.lowering.problem import FactId, LoweredProblem
from proofcheck.kernel.matrix_certificate import get_matrix_fact, is_plain_condition
from proofcheck.sdp.exact import project_onto, solve_exactly, to_exact_rational
from proofcheck.sdp.program import Floats

type Part = Mapping[Key, Coef]


class _LinearParts:
    """Of a form: the weights of the values, and under (n, atom) the entries of its matrix times flat direction n.

    Only the `names` among those entries are made, and the inner products of a pair are never multiplied out.
    """

    def __init__(self, problem: LoweredProblem, flats: Sequence[Vec], names: Sequence[Key]) -> None:
        self._problem, self._known = problem, dict[FactId, Part]()
        self._templates = {
            (t, c): template.form.terms
            for t, table in enumerate(problem.tables)
            for c, template in enumerate(table.templates)
            if is_plain_condition(template)
        }
        self._wanted: dict[int, list[int]] = {}
        for number, atom in (name for name in names if len(name) == 2):
            self._wanted.setdefault(number, []).append(atom)
        self._flats = {number: flats[number] for number in self._wanted}
        self._along: dict[int, list[tuple[int, Coef]]] = {}

    def extract(self, form: Form) -> Part:
        terms: list[tuple[Coef, Part]] = [(ONE, {key: value for key, value in form.terms.items() if len(key) < 2})]
        for number, flat in self._flats.items():
            for atom in self._wanted[number]:
                for other, weight in flat.items():
                    if value := form.terms.get((atom, other) if atom < other else (other, atom)):
                        terms.append((weight * 2 if atom == other else weight, {(number, atom): value}))
        return combine_linearly(terms)

    def combine_facts(self, multipliers: Iterable[tuple[FactId, Coef]]) -> Part:
        """A value is needed only once, with the total weight of its sample."""
        terms: list[tuple[Coef, Part]] = []
        totals: dict[tuple[int, int], Coef] = defaultdict(fmpq)
        for fact_id, weight in multipliers:
            template = self._templates.get((fact_id[0], fact_id[1])) if len(fact_id) == 4 else None
            if template is not None:
                for side in (0, 1):
                    if (side,) in template:
                        totals[fact_id[0], fact_id[2 + side]] += weight * template[side,]
            if template is None or self._flats or () in template:
                if fact_id not in self._known:
                    self._known[fact_id] = self._extract_rest(fact_id, template)
                terms.append((weight, self._known[fact_id]))
        tables = self._problem.tables
        return combine_linearly(
            [*terms, *((weight, tables[t].samples[i].f.terms) for (t, i), weight in totals.items())]
        )

    def _extract_rest(self, which: FactId, template: Part | None) -> Part:
        if template is None:
            return self.extract(get_matrix_fact(self._problem, which).form if which else Form.from_constant(ONE))
        samples = self._problem.tables[which[0]].samples
        vectors = [vector for index in which[2:] for vector in (samples[index].x, samples[index].g)]
        terms: list[tuple[Coef, Part]] = [(template.get((), fmpq()), {(): ONE})]
        for key, value in template.items():
            for a, b in (key, key[::-1]) if len(key) == 2 else ():
                terms += [
                    (value * size, self._select_entries(n, vectors[b]))
                    for n, size in self._project_onto_flats(vectors[a])
                ]
        return combine_linearly(terms)

    def _project_onto_flats(self, vector: Vec) -> list[tuple[int, Coef]]:
        """Return its inner products with the flat directions."""
        if id(vector) not in self._along:
            sizes = ((number, project_onto(vector, flat)) for number, flat in self._flats.items())
            self._along[id(vector)] = [(number, size) for number, size in sizes if size]
        return self._along[id(vector)]

    def _select_entries(self, number: int, vector: Vec) -> Part:
        blocks = self._problem.symbols.blocks
        block = blocks[next(iter(self._flats[number]))]
        return {
            (number, atom): vector[atom] for atom in self._wanted[number] if atom in vector and blocks[atom] == block
        }


def _choose_pivot_rows(matrix: Floats) -> list[int]:
    """Return as many rows as there are columns, large and independent if that can be."""
    order = list(range(len(matrix)))
    for index, other in enumerate(lapack.dgetrf(matrix)[1].tolist() if matrix.size else ()):
        order[index], order[other] = order[other], order[index]
    return order[: matrix.shape[1]]


def balance_multipliers(
    problem: LoweredProblem,
    goal: Form,
    multipliers: Mapping[FactId, float],
    flats: Sequence[Vec],
    columns: Mapping[Key, Floats],
) -> list[Coef] | None:
    """`columns` are the entries that must cancel the goal's, each with the share that each fact has in it."""
    ids, parts = list(multipliers), _LinearParts(problem, flats, list(columns))
    exact: list[Coef] = list(map(to_exact_rational, multipliers.values()))
    missing = combine_linearly([(ONE, parts.extract(goal)), (-ONE, parts.combine_facts(zip(ids, exact, strict=True)))])
    pivots = _choose_pivot_rows(np.array(list(columns.values())).T) if columns else []
    system: dict[Key, dict[int, Coef]] = {name: {} for name in columns}
    for column, row in enumerate(pivots):
        for name, value in parts.combine_facts([(ids[row], ONE)]).items():
            if name in system:
                system[name][column] = value
    right = [missing.get(name, fmpq()) for name in columns]
    if len(pivots) < len(columns) or (changes := solve_exactly(list(system.values()), right)) is None:
        return None
    for row, change in zip(pivots, changes, strict=True):
        exact[row] += change
    return exact
