"""Vectors as combinations of atoms, and scalars as forms that are linear in values and inner products.

A random vector is split into orthogonal *blocks*: block 0 is what is known before any averaged draw, and block s is
what draw number s adds. A form stands for the expectation of its scalar, so blocks never mix in it.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from flint import fmpq

from proofcheck.kernel.algebra.ratio import Coef

type Vec = dict[int, Coef]  # atom -> coefficient; never changed once built
type Key = tuple[int, ...]  # () is the constant, (v,) a value, (a, b) with a <= b an inner product of atoms
type Slots = frozenset[int]  # the averaged draws on which something depends

PAST = 0  # stands in `Slots` for all the averaged draws that have no block of their own
CERTAIN: Slots = frozenset()
_ZERO, ONE = fmpq(), fmpq(1)


def combine_linearly[K](terms: Iterable[tuple[Coef, Mapping[K, Coef]]]) -> dict[K, Coef]:
    """Σ weight × vector, for vectors or for the terms of forms."""
    total: dict[K, Coef] = {}
    for weight, entries in terms:
        if not weight:
            continue
        if not total:
            total = dict(entries) if weight is ONE else {key: weight * value for key, value in entries.items()}
            continue
        for key, value in entries.items():
            if weight is not ONE:
                value = weight * value
            if key not in total or (value := total[key] + value):
                total[key] = value
            else:
                del total[key]
    return total


def subtract_vectors(left: Vec, right: Vec) -> Vec:
    return combine_linearly([(ONE, left), (-ONE, right)])


def substitute_atoms(vector: Vec, atoms: Mapping[int, Vec]) -> Vec:
    if vector.keys().isdisjoint(atoms):
        return vector
    kept = {atom: value for atom, value in vector.items() if atom not in atoms}
    return combine_linearly([(ONE, kept), *((value, atoms[atom]) for atom, value in vector.items() if atom in atoms)])


def expand_inner_product(left: Vec, right: Vec, blocks: Sequence[int]) -> dict[Key, Coef]:
    """The terms of the expected inner product."""
    total: dict[Key, Coef] = {}
    if left is right:
        entries = sorted(left.items())
        for index, (a, value) in enumerate(entries):
            total[a, a] = value * value
            doubled, block = 2 * value, blocks[a]
            total.update({(a, b): doubled * other for b, other in entries[index + 1 :] if blocks[b] == block})
        return total
    for a, value in left.items():
        for b, other in right.items():
            if blocks[a] == blocks[b]:
                key = (a, b) if a <= b else (b, a)
                total[key] = total[key] + value * other if key in total else value * other
    return {key: value for key, value in total.items() if value}


@dataclass(frozen=True, slots=True)
class Form:
    terms: Mapping[Key, Coef]
    slots: Slots = CERTAIN  # of the scalar whose expectation this is

    @classmethod
    def from_constant(cls, value: Coef) -> Form:
        return cls({(): value} if value else {})

    @classmethod
    def from_weighted_sum(cls, terms: Iterable[tuple[Coef, Form]]) -> Form:
        weighted, slots = [], CERTAIN
        for weight, form in terms:
            weighted.append((weight, form.terms))
            if form.slots:
                slots |= form.slots
        return cls(combine_linearly(weighted), slots)

    def __sub__(self, other: Form) -> Form:
        return Form.from_weighted_sum([(ONE, self), (-ONE, other)])

    def multiply_by(self, weight: Coef) -> Form:
        return Form(combine_linearly([(weight, self.terms)]), self.slots)

    @property
    def offset(self) -> Coef:
        return self.terms.get((), _ZERO)

    def is_constant(self) -> bool:
        return len(self.terms) == (() in self.terms)

    def map_coefficients(self, convert: Callable[[Coef], Coef]) -> Form:
        converted = {key: convert(value) for key, value in self.terms.items()}
        return Form({key: value for key, value in converted.items() if value}, self.slots)

    def substitute_symbols(
        self, atoms: Mapping[int, Vec], blocks: Sequence[int], values: Mapping[int, Form] | None = None
    ) -> Form:
        """The form with vectors substituted for some `atoms`, and forms for some `values`."""
        kept: dict[Key, Coef] = {}
        substituted: list[tuple[Coef, Mapping[Key, Coef]]] = []
        partners: dict[int, list[tuple[Coef, Vec]]] = {}
        for key, weight in self.terms.items():
            if len(key) == 2 and (key[0] in atoms or key[1] in atoms):
                a, b = key if key[0] in atoms else key[::-1]
                partners.setdefault(a, []).append((weight, atoms.get(b, {b: ONE})))
            elif values and len(key) == 1 and key[0] in values:
                substituted.append((weight, values[key[0]].terms))
            else:
                kept[key] = weight
        if not (substituted or partners):
            return self
        substituted += [
            (ONE, expand_inner_product(atoms[a], combine_linearly(others), blocks)) for a, others in partners.items()
        ]
        return Form(combine_linearly([(ONE, kept), *substituted]), self.slots)
