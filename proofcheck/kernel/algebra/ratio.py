"""Rational functions in numbered parameters. A constant is always a plain `fmpq`, which is far faster."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from functools import lru_cache
from typing import Any

from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx

from proofcheck.errors import Unsupported

MAX_PARAMETERS = 32
RING = fmpq_mpoly_ctx.get(tuple(f"p{number}" for number in range(MAX_PARAMETERS)), "degrevlex")
_UNIT, _GENERATORS = RING.constant(1), RING.gens()

type Monomial = tuple[tuple[int, int], ...]  # (parameter, exponent) pairs


class Ratio:
    """A quotient of polynomials in lowest terms, with a monic denominator. It has no order: ask a `Region`."""

    __slots__ = ("_hash", "denominator", "numerator")

    def __init__(self, numerator: fmpq_mpoly, denominator: fmpq_mpoly) -> None:
        self.numerator, self.denominator = numerator, denominator
        self._hash: int | None = None

    def __add__(self, other: Coef | int) -> Coef:
        if not isinstance(other, Ratio):
            return _reduce_fraction(self.numerator + self.denominator * other, self.denominator)
        if self.denominator == other.denominator:
            return make_quotient(self.numerator + other.numerator, self.denominator)
        return make_quotient(
            self.numerator * other.denominator + other.numerator * self.denominator,
            self.denominator * other.denominator,
        )

    __radd__ = __add__

    def __neg__(self) -> Ratio:
        return Ratio(-self.numerator, self.denominator)

    def __sub__(self, other: Coef | int) -> Coef:
        return self + -other

    def __rsub__(self, other: fmpq | int) -> Coef:
        return -self + other

    def __mul__(self, other: Coef | int) -> Coef:
        if not isinstance(other, Ratio):
            return Ratio(self.numerator * other, self.denominator) if other else fmpq()
        return make_quotient(self.numerator * other.numerator, self.denominator * other.denominator)

    __rmul__ = __mul__

    def __truediv__(self, other: Coef | int) -> Coef:
        return self * (fmpq(1) / other)

    def __rtruediv__(self, other: fmpq | int) -> Coef:
        lead = self.numerator.leading_coefficient()
        return Ratio(self.denominator / lead, self.numerator / lead) * other

    def __pow__(self, exponent: int) -> Coef:
        if exponent < 0:
            return (1 / self) ** -exponent
        return _reduce_fraction(self.numerator**exponent, self.denominator**exponent)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Ratio) and self.numerator == other.numerator and self.denominator == other.denominator

    def __hash__(self) -> int:
        if self._hash is None:
            self._hash = hash(repr(self))
        return self._hash

    def __repr__(self) -> str:
        return f"({self.numerator})" if self.denominator.is_one() else f"({self.numerator})/({self.denominator})"

    def __reduce__(self) -> tuple[Any, ...]:
        return from_terms, (list_terms(self.numerator), list_terms(self.denominator))


Coef = fmpq | Ratio


def _reduce_fraction(numerator: fmpq_mpoly, denominator: fmpq_mpoly) -> Coef:
    if numerator.is_zero():
        return fmpq()
    return (
        numerator.leading_coefficient()
        if numerator.is_constant() and denominator.is_one()
        else Ratio(numerator, denominator)
    )


def make_quotient(numerator: fmpq_mpoly, denominator: fmpq_mpoly = _UNIT) -> Coef:
    if denominator.is_zero():
        raise ZeroDivisionError("a rational function has a zero denominator")
    if not denominator.is_one():
        common = numerator.gcd(denominator) * denominator.leading_coefficient()
        numerator, denominator = numerator / common, denominator / common
    return _reduce_fraction(numerator, denominator)


def make_parameter(number: int) -> Ratio:
    if not 0 <= number < MAX_PARAMETERS:
        raise Unsupported(f"more than {MAX_PARAMETERS} symbolic parameters")
    return Ratio(RING.gen(number), _UNIT)


def to_rational(value: Fraction | int) -> fmpq:
    return fmpq(value.numerator, value.denominator)


def to_fraction(value: fmpq) -> Fraction:
    return Fraction(int(value.p), int(value.q))


def split_fraction(value: Coef) -> tuple[fmpq_mpoly, fmpq_mpoly]:
    """Numerator and denominator."""
    return (value.numerator, value.denominator) if isinstance(value, Ratio) else (RING.constant(value), _UNIT)


def has_denominator(value: Coef) -> bool:
    return isinstance(value, Ratio) and not value.denominator.is_one()


def find_parameters(value: Coef) -> frozenset[int]:
    return _find_ratio_parameters(value) if isinstance(value, Ratio) else frozenset()


@lru_cache(maxsize=4096)
def _find_ratio_parameters(value: Ratio) -> frozenset[int]:
    return frozenset(n for side in split_fraction(value) for n, degree in enumerate(side.degrees()) if degree > 0)


def factor_polynomial(polynomial: fmpq_mpoly) -> tuple[fmpq, list[tuple[Ratio, int]]]:
    """A constant, and irreducible polynomials with their powers, whose product is `polynomial`."""
    constant, result = _factor_cached(Ratio(polynomial, _UNIT))
    return constant, list(result)


@lru_cache(maxsize=4096)
def _factor_cached(polynomial: Ratio) -> tuple[fmpq, tuple[tuple[Ratio, int], ...]]:
    constant, result = polynomial.numerator.factor()
    return constant, tuple((Ratio(factor, _UNIT), int(power)) for factor, power in result)


def list_terms(polynomial: fmpq_mpoly) -> list[tuple[Fraction, Monomial]]:
    return [
        (to_fraction(coefficient), tuple((number, int(power)) for number, power in enumerate(powers) if power))
        for powers, coefficient in polynomial.terms()
    ]


def from_terms(
    numerator: Iterable[tuple[Fraction, Monomial]], denominator: Iterable[tuple[Fraction, Monomial]]
) -> Coef:
    def polynomial(listed: Iterable[tuple[Fraction, Monomial]]) -> fmpq_mpoly:
        total = RING.constant(0)
        for coefficient, monomial in listed:
            term = RING.constant(to_rational(coefficient))
            for number, power in monomial:
                term *= make_parameter(number).numerator ** power
            total += term
        return total

    return make_quotient(polynomial(numerator), polynomial(denominator))


def evaluate(value: Coef, point: Sequence[fmpq]) -> fmpq:
    """The value at a point that lists all MAX_PARAMETERS parameters. Raises ZeroDivisionError at a pole."""
    return value.numerator(*point) / value.denominator(*point) if isinstance(value, Ratio) else value


def replace_parameters(value: Coef, values: Mapping[int, Coef]) -> Coef:
    """Put values in for parameters, all at once. Raises ZeroDivisionError if that leaves a zero denominator."""
    if find_parameters(value).isdisjoint(values):
        return value

    def replaced(polynomial: fmpq_mpoly) -> Coef:
        if all(isinstance(new, fmpq) for new in values.values()):
            return make_quotient(polynomial.subs(dict(values)))  # type: ignore[arg-type]
        if all(split_fraction(new)[1].is_one() for new in values.values()):
            images = [split_fraction(values[n])[0] if n in values else old for n, old in enumerate(_GENERATORS)]
            return make_quotient(polynomial.compose(*images))
        total: Coef = fmpq()
        for coefficient, monomial in list_terms(polynomial):
            term: Coef = to_rational(coefficient)
            for number, power in monomial:
                term = term * values.get(number, make_parameter(number)) ** power
            total = total + term
        return total

    numerator, denominator = split_fraction(value)
    return replaced(numerator) / replaced(denominator)
