"""Operations on rational functions that several parts of the search share."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

from flint import fmpq, fmpq_mpoly

from proofcheck.kernel.algebra.ratio import RING, Coef, Ratio, factor_polynomial, make_quotient, split_fraction
from proofcheck.kernel.algebra.region import Region


@lru_cache(maxsize=4096)
def _factor_polynomial(polynomial: Ratio) -> tuple[Ratio, ...]:
    return tuple(factor for factor, _ in factor_polynomial(polynomial.numerator)[1])


def _get_factors(polynomial: fmpq_mpoly) -> tuple[Ratio, ...]:
    if polynomial.is_constant():
        return ()
    return _factor_polynomial(Ratio(polynomial / polynomial.leading_coefficient(), RING.constant(1)))


def get_numerator_factors(value: Coef) -> tuple[Ratio, ...]:
    """The irreducible factors of the numerator."""
    return _get_factors(value.numerator) if isinstance(value, Ratio) else ()


def get_denominator_factors(value: Coef) -> tuple[Ratio, ...]:
    """The irreducible factors of the denominator."""
    return _get_factors(value.denominator) if isinstance(value, Ratio) else ()


def list_factors(values: Iterable[Coef]) -> list[Ratio]:
    """The distinct irreducible factors of numerators and denominators, in order of appearance."""
    return list(
        dict.fromkeys(
            factor for value in values for factor in (*get_numerator_factors(value), *get_denominator_factors(value))
        )
    )


def measure_size(value: Coef) -> int:
    """Roughly, how long the value is when written out."""
    if not isinstance(value, Ratio):
        return 0
    return sum(len(side) + int(side.total_degree()) for side in split_fraction(value))


def find_common_denominator(values: Iterable[Coef]) -> Coef:
    common = RING.constant(1)
    for value in values:
        if isinstance(value, Ratio) and not value.denominator.is_one():
            common = common * value.denominator / common.gcd(value.denominator)
    return make_quotient(common)


def list_equalities(region: Region) -> list[fmpq_mpoly]:
    """Polynomials that vanish on the region."""
    return [split_fraction(constraint.value)[0] for constraint in region.constraints if constraint.sign == "=="]


def reduce_modulo(value: Coef, relations: Sequence[fmpq_mpoly]) -> Coef:
    """An equal value wherever `relations` vanish, and zero if it is a multiple of one of them."""
    if not relations or not isinstance(value, Ratio):
        return value
    numerator, denominator = split_fraction(value)
    for relation in (*relations, *reversed(relations[:-1])):
        numerator, denominator = numerator % relation, denominator % relation
    return value if denominator.is_zero() else make_quotient(numerator, denominator)


def simplest_between(low: fmpq, high: fmpq) -> fmpq:
    """The rational number with the least denominator, and then the least size, in a closed interval."""
    if low <= 0 <= high:
        return fmpq()
    if high < 0:
        return -simplest_between(-high, -low)
    quotients = []
    while low.ceil() > high:
        quotients.append(low.floor())
        low, high = 1 / (high - quotients[-1]), 1 / (low - quotients[-1])
    value = fmpq(low.ceil())
    for total in reversed(quotients):
        value = total + 1 / value
    return value


def solve_linear(polynomial: Ratio, number: int) -> Coef | None:
    """The value of one parameter at which the polynomial vanishes, if it is linear in that parameter."""
    if polynomial.numerator.degrees()[number] != 1:
        return None
    slope = polynomial.numerator.derivative(number)
    return make_quotient(slope * RING.gen(number) - polynomial.numerator, slope)
