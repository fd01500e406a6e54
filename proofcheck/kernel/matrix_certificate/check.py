"""Checks a matrix certificate."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import TYPE_CHECKING, Any

from flint import arb_mat, fmpq, fmpz_mat

from proofcheck.budget import set_precision
from proofcheck.errors import Rejected
from proofcheck.kernel.algebra.ratio import Coef
from proofcheck.kernel.lowering.forms import ONE, Key, Vec, combine_linearly
from proofcheck.kernel.lowering.problem import FactId, LoweredProblem
from proofcheck.kernel.lowering.tables import ConditionTemplate
from proofcheck.kernel.matrix_certificate.data import MatrixCertificate
from proofcheck.kernel.matrix_certificate.facts import (
    find_span_atoms,
    get_matrix_fact,
    is_plain_condition,
    list_matrix_blocks,
)
from proofcheck.kernel.matrix_certificate.spectrum import Product, check_spectrum
from proofcheck.kernel.real import create_number_decoder, to_balls

if TYPE_CHECKING:
    from proofcheck.kernel.proof.goal import Goal

_ZERO = fmpq()
type Term = tuple[Key, Coef]


def _split_terms(template: ConditionTemplate) -> tuple[list[Term], list[Term], list[Term]]:
    """A plain condition's terms in its first sample or in neither, those in its second, and the inner products of both.

    In each product, a point comes before a subgradient, which has fewer terms.
    """
    parts: tuple[list[Term], list[Term], list[Term]] = [], [], []
    for key, value in template.form.terms.items():
        sides = {index // len(key) for index in key}
        ordered = key[::-1] if len(key) == 2 and key[0] % 2 > key[1] % 2 else key
        parts[2 if len(sides) == 2 else max(sides, default=0)].append((ordered, value))
    return parts


class _Remainder:
    """The goal less the facts. Inner products of samples are not expanded; they are keyed by the vectors' ids."""

    def __init__(self, goal: Goal, multipliers: Iterable[tuple[FactId, Any]]) -> None:
        problem = goal.problem
        self.vectors = {id(v): v for table in problem.tables for sample in table.samples for v in (sample.x, sample.g)}
        self.pairs: dict[tuple[int, int], Coef] = defaultdict(fmpq)
        forms: list[tuple[Coef, Mapping[Key, Coef]]] = [(ONE, goal.form.terms)]
        ids = [[(id(sample.x), id(sample.g)) for sample in table.samples] for table in problem.tables]
        split_templates = {
            (t, c): _split_terms(template)
            for t, table in enumerate(problem.tables)
            for c, template in enumerate(table.templates)
            if is_plain_condition(template)
        }
        spans: dict[tuple[int, int], dict[tuple[int, int], Coef]] = defaultdict(lambda: defaultdict(fmpq))
        # A term in one sample alone is added only once, with the total weight of that sample on that side.
        totals: dict[tuple[int, int, int, int], fmpq] = defaultdict(fmpq)
        for fact_id, value in multipliers:
            if min(fact_id) < 0:
                raise Rejected(f"the statement gives no fact {fact_id}")
            weight = -value
            if len(fact_id) == 4 and (parts := split_templates.get((fact_id[0], fact_id[1]))):
                t, c, i, j = fact_id
                vector_ids, sign = ids[t][i] + ids[t][j], problem.tables[t].templates[c].sign
                totals[t, c, 0, i] += weight
                totals[t, c, 1, j] += weight
                for (a, b), coefficient in parts[2]:
                    self.pairs[vector_ids[a], vector_ids[b]] += weight * coefficient
            elif len(fact_id) == 4 and problem.tables[fact_id[0]].templates[fact_id[1]].span:
                sign = "=="
                for entry in product(set(fact_id[2:]), repeat=2):
                    spans[fact_id[0], fact_id[1]][entry[0], entry[1]] += weight
            else:
                fact = get_matrix_fact(problem, fact_id)
                sign = fact.sign
                forms.append((weight, fact.form.terms))
            if sign != "==" and not (sign in (">", ">=") and value >= _ZERO):
                raise Rejected("the multiplier of an inequality is negative")
        for (t, c, side, i), weight in totals.items():
            for key, coefficient in split_templates[t, c][side]:
                if len(key) == 2:
                    self.pairs[ids[t][i][key[0] % 2], ids[t][i][key[1] % 2]] += weight * coefficient
                else:
                    forms.append((weight * coefficient, problem.tables[t].samples[i].f.terms if key else {(): ONE}))
        for (t, c), weights in spans.items():
            forms.append((-ONE, self._add_span(problem, t, c, weights)))
        self.terms: dict[Key, Coef] = combine_linearly(forms)

    def _add_span(
        self, problem: LoweredProblem, t: int, c: int, weights: Mapping[tuple[int, int], Coef]
    ) -> dict[Key, Coef]:
        """Add a condition's bilinear form on pairs of generators. Return the same sum for its auxiliary atoms."""
        template, auxiliary_atoms = problem.tables[t].templates[c], find_span_atoms(problem).get((t, c))
        if not all(len(key) == 2 and key[1] < 2 for key in template.form.terms):
            raise Rejected("a condition with a span is not a quadratic form in one sample")
        generators, squares = problem.tables[t].list_generators(template), defaultdict[Key, Coef](fmpq)
        self.vectors.update({id(vector): vector for generator in generators for vector in generator})
        for (i, j), weight in weights.items():
            for (a, b), coefficient in template.form.terms.items():
                self.pairs[id(generators[i][a]), id(generators[j][b])] += weight * coefficient
            if auxiliary_atoms is not None:
                squares[auxiliary_atoms[min(i, j)], auxiliary_atoms[max(i, j)]] += weight
        return {key: value for key, value in squares.items() if value}

    def list_products(self) -> list[Product]:
        """Return inner products whose sum is S, if all atoms lie in one block."""
        partners: dict[int, Vec] = defaultdict(dict)
        for key, weight in self.terms.items():
            if len(key) == 2:
                partners[key[0]][key[1]] = weight
        pairs = [
            (self.vectors[a], combine_linearly([(weight, self.vectors[b])])) for (a, b), weight in self.pairs.items()
        ]
        return pairs + [({atom: ONE}, partner) for atom, partner in partners.items()]

    def multiply_vector(self, direction: Vec) -> Vec:
        """2·S·direction, as if all atoms lay in one block."""
        projections = {
            vector_id: sum((vector[atom] * value for atom, value in direction.items() if atom in vector), _ZERO)
            for vector_id, vector in self.vectors.items()
            if not vector.keys().isdisjoint(direction)
        }
        weights: dict[int, Coef] = defaultdict(fmpq)
        for (a, b), weight in self.pairs.items():
            if a in projections:
                weights[b] += weight * projections[a]
            if b in projections:
                weights[a] += weight * projections[b]
        terms = [(weight, self.vectors[vector_id]) for vector_id, weight in weights.items()]
        for key, weight in self.terms.items():
            if len(key) == 2 and (key[0] in direction or key[1] in direction):
                terms += [(weight, {b: direction[a]}) for a, b in (key, key[::-1]) if a in direction]
        return combine_linearly(terms)

    def build_matrix(self, atoms: Sequence[int], removed: set[int], blocks: Sequence[int]) -> arb_mat:
        """A matrix whose symmetric part is S on `atoms`. Every other atom must be among the `removed`."""
        column = {atom: index for index, atom in enumerate(atoms)}
        vectors = {vector_id: to_balls(vector) for vector_id, vector in self.vectors.items()}
        partners: dict[int, list[tuple[Coef, Vec]]] = defaultdict(list)
        for (a, b), weight in to_balls(self.pairs).items():
            if weight and vectors[a] and vectors[b]:
                partners[a].append((weight, vectors[b]))
        if not removed.union(atoms).issuperset(atom for key in self.terms if len(key) == 2 for atom in key):
            raise Rejected("an atom is neither in the factor nor along a null direction")

        def stack_rows(vectors: Sequence[Vec]) -> arb_mat:
            rows: Any = arb_mat(len(vectors), len(atoms))
            for row, vector in enumerate(vectors):
                for atom, value in vector.items():
                    if atom in column:
                        rows[row, column[atom]] = value
                    elif atom not in removed:
                        raise Rejected("an atom is neither in the factor nor along a null direction")
            return rows  # type: ignore[no-any-return]

        left = stack_rows([vectors[vector_id] for vector_id in partners])
        total: Any = left.transpose() * stack_rows([combine_linearly(others) for others in partners.values()])
        for key, weight in to_balls(self.terms).items():
            if len(key) == 2 and key[0] in column and key[1] in column:
                total[column[key[0]], column[key[1]]] += weight
        if len({blocks[atom] for atom in atoms}) > 1:
            for i, j in ((i, j) for i, a in enumerate(atoms) for j, b in enumerate(atoms) if blocks[a] != blocks[b]):
                total[i, j] = 0
        return total  # type: ignore[no-any-return]


def check_matrix_certificate(goal: Goal, certificate: MatrixCertificate) -> None:
    """Raises Rejected unless `certificate` shows that the goal's form has its sign wherever the facts hold."""
    if goal.rewrites or goal.sign not in (">", ">="):
        raise Rejected("a matrix certificate is for an inequality, before any substitution")
    try:
        _check_certificate(goal, certificate)
    except (IndexError, ValueError) as error:
        raise Rejected("the certificate names a fact or an atom that the statement does not give") from error
    except TypeError as error:
        raise Rejected("a matrix certificate needs every coefficient to be a number") from error


def _check_certificate(goal: Goal, certificate: MatrixCertificate) -> None:
    read_number = create_number_decoder(certificate.irrational_numbers)
    remainder = _Remainder(goal, [(fact_id, read_number(value)) for fact_id, value in certificate.multipliers])
    if not all(value == 0 for key, value in remainder.terms.items() if len(key) == 1):
        raise Rejected("the function values do not cancel")
    if not goal.region.implies(remainder.terms.get((), _ZERO), goal.sign):
        raise Rejected("the constant that is left over is not shown to have the right sign")
    blocks = list_matrix_blocks(goal.problem)
    removed: set[int] = set()
    directions: list[Vec] = []
    for entries in certificate.null:
        direction: Vec = {atom: read_number(value) for atom, value in entries}
        pivot = entries[0][0]
        is_pivot = goal.region.implies(direction[pivot], "!=")
        if not is_pivot or not removed.isdisjoint(direction) or min(direction) < 0:
            raise Rejected("the null directions are not in echelon form")
        if any(blocks[atom] != blocks[pivot] for atom in direction):
            raise Rejected("a null direction mixes blocks")
        if not all(
            value == 0 for atom, value in remainder.multiply_vector(direction).items() if blocks[atom] == blocks[pivot]
        ):
            raise Rejected("the remainder does not vanish along a null direction")
        removed.add(pivot)
        directions.append(direction)
    if certificate.spectral:
        return check_spectrum(goal.problem, remainder.list_products(), directions)
    size = len(certificate.atoms)
    if [len(row) for row in certificate.factor] != list(range(1, size + 1)):
        raise Rejected("the factor is not a triangle with a row for each atom")
    padded = [entry for row in certificate.factor for entry in (*row, *[0] * (size - len(row)))]
    factor = arb_mat(fmpz_mat(size, size, padded))
    for bits in (64, 128 + 2 * max(map(abs, padded), default=0).bit_length()):
        with set_precision(bits):
            half = factor.transpose() * remainder.build_matrix(certificate.atoms, removed, blocks) * factor
            # Strict dominance makes WᵀSW definite, so W is invertible and S is definite too.
            if all(2 * row[i] > sum(map(abs, row)) for i, row in enumerate((half + half.transpose()).tolist())):
                return
    raise Rejected("what is left is not shown to be a sum of squares")
