"""Exact real numbers for evaluating an instance: fractions, and rational functions of unknowns on a region.

An unknown is a square root, an enclosed transcendental number, or a universally quantified variable. A comparison
that the region does not decide splits the region, and the computation is repeated on both parts.
"""

from collections.abc import Callable, Hashable, Iterable
from decimal import Context
from fractions import Fraction
from math import isqrt
from typing import Any

from proofcheck.recheck.coefficients import MAX_DEGREE, Coefficient, CoefficientField, get_hash_key, to_fraction
from proofcheck.recheck.errors import CheckUnsupported, FieldTooSmall, require
from proofcheck.recheck.signs import Constraint, Region, SignSolver

type Real = Any  # a Fraction or a Symbolic

MAX_BITS = 2_000_000
_MAX_REGIONS = 2000
_MAX_ROOTS = 6  # z3 slows down sharply with each nested root
_DIGITS = 80


class _Undecided(Exception):
    def __init__(self, first: Constraint, second: Constraint) -> None:
        self.parts = first, second


class Reals:
    """The unknowns of one evaluation, and the part of their region that is being explored."""

    def __init__(self, size: int, solver: SignSolver) -> None:
        self.field, self._solver = CoefficientField(size), solver
        self.region = Region([], solver)
        self._unknowns: dict[Hashable, Coefficient] = {}
        self._roots: set[Hashable] = set()

    def holds_everywhere(self, predicate: Callable[[], bool]) -> bool:
        """Return whether `predicate` is true on each part of the region. It must not keep state between calls."""
        whole, pending = self.region, [self.region]
        try:
            for _ in range(_MAX_REGIONS):
                if not pending:
                    return True
                self.region = pending.pop()
                try:
                    if not predicate():
                        return False
                except _Undecided as undecided:
                    pending += [self.region.including(part) for part in undecided.parts]
            raise CheckUnsupported(f"the evaluation has more than {_MAX_REGIONS} cases")
        finally:
            self.region = whole

    def get_unknown(self, key: Hashable) -> Real:
        if key not in self._unknowns:
            if len(self._unknowns) == len(self.field.parameters):
                raise FieldTooSmall
            self._unknowns[key] = self.field.parameters[len(self._unknowns)]
        return Symbolic(self._unknowns[key], self)

    def to_coefficient(self, number: Real) -> Coefficient:
        return number.value if isinstance(number, Symbolic) else self.field.from_number(number)

    def constrain(self, number: Real, relation: str) -> None:
        self.region = self.region.including((self.to_coefficient(number), relation))

    def compare(self, number: Real, relation: str) -> bool:
        """Return whether `number` is ">", ">=" or "==" 0."""
        value = self.to_coefficient(number)
        parts = (value, relation), {">": (-value, ">="), ">=": (-value, ">"), "==": (value, "!=")}[relation]
        decisions = []
        for part, answer in zip(parts, (True, False), strict=True):
            decisions.append(self.region.decide(*part))
            if decisions[-1]:
                return answer
        if None in decisions:
            raise CheckUnsupported("z3 did not decide a comparison")
        raise _Undecided(*parts)

    def compute_root(self, number: Real) -> Real:
        require(number >= 0, "a square root of a negative number is taken")
        if isinstance(number, Fraction):
            root = Fraction(isqrt(number.numerator), isqrt(number.denominator))
            if root * root == number:
                return root
        self._roots.add(key := get_hash_key(self.to_coefficient(number)))
        if len(self._roots) > _MAX_ROOTS:
            raise CheckUnsupported(f"the evaluation takes more than {_MAX_ROOTS} irrational square roots")
        root = self.get_unknown(("sqrt", key))
        self.constrain(root, ">=")
        self.constrain(root * root - number, "==")
        return root

    def compute_transcendental(self, op: str, number: Real) -> Real:
        """Return exp or log of a fraction, as an unknown within a narrow interval."""
        require(op == "exp" or number > 0, "a logarithm of a number that is not positive is taken")
        if not isinstance(number, Fraction) or (op == "exp" and abs(number) > 10**4):
            raise CheckUnsupported(f"{op} is evaluated only at fractions of moderate size")
        if number == (op == "log"):
            return Fraction(op == "exp")
        context = Context(prec=_DIGITS + 20)
        argument = context.divide(number.numerator, number.denominator)
        value = Fraction(context.exp(argument) if op == "exp" else context.ln(argument))
        radius, unknown = (abs(value) + (op == "log")) / 10**_DIGITS, self.get_unknown((op, number))
        self.constrain(unknown - value + radius, ">=")
        self.constrain(value + radius - unknown, ">=")
        return unknown


def compute_power(base: Real, exponent: int) -> Real:
    if isinstance(base, Fraction):
        size = max(abs(base.numerator), base.denominator).bit_length() - 1
        require(size * abs(exponent) <= MAX_BITS, f"a power has more than {MAX_BITS} bits")
    else:
        require(abs(exponent) <= MAX_DEGREE, f"an exponent exceeds {MAX_DEGREE}")
    return base**exponent


class Symbolic:
    """A rational function of the unknowns that is not constant."""

    def __init__(self, value: Coefficient, reals: Reals) -> None:
        self.value, self._reals = value, reals

    def _wrap(self, value: Coefficient) -> Real:
        return Symbolic(value, self._reals) if (number := to_fraction(value)) is None else number

    def __add__(self, other: Real) -> Real:
        return self._wrap(self.value + self._reals.to_coefficient(other))

    def __mul__(self, other: Real) -> Real:
        return self._wrap(self.value * self._reals.to_coefficient(other))

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Real:
        return self * -1

    def __sub__(self, other: Real) -> Real:
        return self + -other

    def __rsub__(self, other: Real) -> Real:
        return -self + other

    def __pow__(self, exponent: int) -> Real:
        if exponent < 0 and self == 0:
            raise ZeroDivisionError
        return self._wrap((1 / self.value if exponent < 0 else self.value) ** abs(exponent))

    def __truediv__(self, other: Real) -> Real:
        return self * (other if isinstance(other, Symbolic) else Fraction(other)) ** -1

    def __rtruediv__(self, other: Real) -> Real:
        return self**-1 * other

    def __abs__(self) -> Real:
        return self if self >= 0 else -self

    def __eq__(self, other: object) -> bool:
        return self._reals.compare(self - other, "==")

    def __ge__(self, other: Real) -> bool:
        return self._reals.compare(self - other, ">=")

    def __gt__(self, other: Real) -> bool:
        return self._reals.compare(self - other, ">")

    def __le__(self, other: Real) -> bool:
        return not self > other

    def __lt__(self, other: Real) -> bool:
        return not self >= other

    def __str__(self) -> str:
        return "a symbolic value"


class Vector:
    def __init__(self, entries: Iterable[Real]) -> None:
        self.entries = tuple(entries)

    def __add__(self, other: Vector) -> Vector:
        return Vector(a + b for a, b in zip(self.entries, other.entries, strict=True))

    def __sub__(self, other: Vector) -> Vector:
        return self + other * -1

    def __mul__(self, factor: Real) -> Vector:
        return Vector(entry * factor for entry in self.entries)

    def __matmul__(self, other: Vector) -> Real:
        return sum((a * b for a, b in zip(self.entries, other.entries, strict=True)), Fraction(0))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Vector) and all(a == b for a, b in zip(self.entries, other.entries, strict=True))

    def __str__(self) -> str:
        return f"({', '.join(map(str, self.entries))})"
