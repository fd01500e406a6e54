"""Linear constraints, from exact minors, that put the residual on the boundary or at the center of the cone."""

from collections.abc import Iterator
from functools import cache
from itertools import combinations

from flint import fmpq_mpoly

from proofcheck.kernel.algebra.ratio import MAX_PARAMETERS, RING, Coef, make_parameter, make_quotient, split_fraction
from proofcheck.kernel.lowering.forms import ONE
from proofcheck.prove.search.family import MultiplierFamily
from proofcheck.prove.search.polynomials import find_common_denominator, get_numerator_factors
from proofcheck.prove.search.system import CONSTANT, Affine

_MAX_FREE = 4
_MAX_TERMS = 1500
_MAX_MINORS = 40


def generate_minor_constraints(family: MultiplierFamily, atoms: list[int], order: int) -> Iterator[Affine]:
    """Factors that are linear in the free multipliers: of the principal minors of this order on `atoms`, of their
    derivatives and, with order 1, of the other entries and the multipliers."""
    first_spare = len(family.system.goal.problem.symbols.parameters)
    if len(family.free_columns) > min(_MAX_FREE, MAX_PARAMETERS - first_spare):
        return
    # Unused parameters stand in for the free multipliers, so that the ring's own factoring applies.
    surplus = {number: first_spare + index for index, number in enumerate(family.free_columns)}
    unknowns: dict[int, Coef] = {CONSTANT: ONE, **{number: make_parameter(index) for number, index in surplus.items()}}
    common = find_common_denominator(value for row in family.residual.values() for value in row.values())

    @cache
    def minor(rows: tuple[int, ...], columns: tuple[int, ...]) -> fmpq_mpoly:
        total = RING.constant(0)
        if len(rows) == 1:
            for number, value in family.residual.get(tuple(sorted(rows + columns)), {}).items():
                total += split_fraction(value * common * unknowns[number])[0]
            return total * 2 if rows == columns else total
        for index, column in enumerate(columns):
            total += (
                (-1) ** index * minor(rows[:1], (column,)) * minor(rows[1:], columns[:index] + columns[index + 1 :])
            )
        return total

    def linear_factors(polynomial: fmpq_mpoly, may_differentiate: bool) -> Iterator[Affine]:
        for factor in get_numerator_factors(make_quotient(polynomial)) if len(polynomial) <= _MAX_TERMS else ():
            slopes = {number: factor.numerator.derivative(index) for number, index in surplus.items()}
            slopes = {number: slope for number, slope in slopes.items() if not slope.is_zero()}
            if any(slope.degrees()[index] > 0 for slope in slopes.values() for index in surplus.values()):
                for slope in slopes.values() if may_differentiate else ():
                    yield from linear_factors(slope, False)
            elif slopes:
                rest = factor.numerator - sum(slope * RING.gen(surplus[number]) for number, slope in slopes.items())
                yield {n: make_quotient(part) for n, part in {**slopes, CONSTANT: rest}.items() if not part.is_zero()}

    for number in range(len(family.system.columns)) if order == 1 else ():
        if not family.is_fixed(number):
            yield family.get_multiplier(number)
    blocks = family.system.goal.problem.symbols.blocks
    chosen = [selected for selected in combinations(atoms, order) if len({blocks[atom] for atom in selected}) == 1]
    for selected in chosen[:_MAX_MINORS]:
        yield from linear_factors(minor(selected, selected), True)
    for a, b in combinations(atoms, 2) if order == 1 else ():
        yield from linear_factors(minor((a,), (b,)), False)
