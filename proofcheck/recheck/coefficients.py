"""Rational functions of the parameters, in sympy's sparse polynomials over Python's own integers."""

import re
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import Any

from sympy.polys.domains import ZZ_python
from sympy.polys.fields import FracField

from proofcheck.recheck.errors import CheckUnsupported, FieldTooSmall, require

type Coefficient = Any  # a sympy FracElement
type Polynomial = Any  # a sympy PolyElement

MAX_DIGITS = 100_000
MAX_DEGREE = 2_000
MAX_PARAMETERS = 128

_FRACTION = re.compile(r"-?[0-9]+(/[1-9][0-9]*)?")


class _PythonIntegers(ZZ_python):  # type: ignore[misc]
    """sympy's integers are FLINT's where that is installed, and the kernel computes on those."""

    tp = int

    def convert(self, element: Any, base: Any = None) -> int:
        return element if type(element) is int else int(super().convert(element, base))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _PythonIntegers)

    def __hash__(self) -> int:
        return hash(_PythonIntegers)


def parse_fraction(data: Any) -> Fraction:
    """Parse a string such as "-3/4"."""
    is_valid = isinstance(data, str) and len(data) <= MAX_DIGITS and _FRACTION.fullmatch(data)
    require(is_valid, f'expected a fraction such as "-3/4" with at most {MAX_DIGITS} digits, got {data!r:.40}')
    return Fraction(data)


def get_hash_key(value: Coefficient) -> Hashable:
    """Return a key that is equal for equal values. sympy caches a polynomial's own hash while it still changes."""
    return frozenset(value.numer.items()), frozenset(value.denom.items())


def get_variables(polynomial: Polynomial) -> set[int]:
    return {index for monomial in polynomial for index, power in enumerate(monomial) if power}


def to_fraction(value: Coefficient) -> Fraction | None:
    """Return `value` as a number, or None if it depends on a parameter."""
    return (
        Fraction(int(value.numer.LC), int(value.denom.LC)) if value.numer.is_ground and value.denom.is_ground else None
    )


def run_in_smallest_field[T](check: Callable[[int], T]) -> T:
    """Call `check` with ever more parameters until they suffice. Unused parameters slow sympy down."""
    for size in (10, 20, 48, MAX_PARAMETERS):
        with suppress(FieldTooSmall):
            return check(size)
    raise CheckUnsupported(f"the check needs more than {MAX_PARAMETERS} parameters")


class CoefficientField:
    """The field of rational functions in `size` parameters."""

    def __init__(self, size: int) -> None:
        require(size <= MAX_PARAMETERS, f"expected at most {MAX_PARAMETERS} parameters, got {size}")
        self._field = FracField([f"p{index}" for index in range(max(1, size))], _PythonIntegers())
        self.parameters: Sequence[Coefficient] = self._field.gens
        self.zero: Coefficient = self._field.zero
        self.one: Coefficient = self._field.one

    def from_number(self, number: Fraction | int) -> Coefficient:
        ring = self._field.ring
        return self._field.raw_new(ring(number.numerator), ring(number.denominator))

    def from_polynomial(self, polynomial: Polynomial) -> Coefficient:
        return self._field.raw_new(polynomial, self._field.ring.one)

    def parse(self, data: Any, parameters: Sequence[Coefficient] | None = None) -> Coefficient:
        """Parse a fraction or a pair of term lists. Parameter number n of the file stands for `parameters[n]`."""
        if isinstance(data, str):
            return self.from_number(parse_fraction(data))
        numerator, denominator = (
            self._parse_terms(terms, self.parameters if parameters is None else parameters) for terms in data
        )
        require(denominator, "a coefficient has the denominator 0")
        return numerator / denominator

    def _parse_terms(self, terms: Any, parameters: Sequence[Coefficient]) -> Coefficient:
        total = self.zero
        for factor, monomial in terms:
            term = self.from_number(parse_fraction(factor))
            for index, power in monomial:
                require(type(index) is int and 0 <= index < len(parameters), f"there is no parameter {index!r:.40}")
                is_valid = type(power) is int and 0 < power <= MAX_DEGREE
                require(is_valid, f"expected a degree from 1 to {MAX_DEGREE}, got {power!r:.40}")
                term *= parameters[index] ** power
            total += term
        return total

    def substitute(self, value: Coefficient, index: int, replacement: Coefficient) -> Coefficient:
        """Replace parameter number `index`. Raises ZeroDivisionError if the denominator becomes 0."""

        def compose(polynomial: Polynomial) -> Coefficient:
            total = self.zero
            for power in range(max(0, polynomial.degree(index)), -1, -1):
                total = total * replacement + self.from_polynomial(polynomial.coeff_wrt(index, power))
            return total

        if value.numer.degree(index) <= 0 and value.denom.degree(index) <= 0:
            return value
        return compose(value.numer) / compose(value.denom)
