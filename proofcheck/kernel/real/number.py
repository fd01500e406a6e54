"""The arithmetic of irrational numbers."""

from collections.abc import Mapping
from functools import reduce
from operator import mul
from typing import Any, TypeVar

from flint import arb, fmpq

from proofcheck.errors import Unsupported
from proofcheck.kernel.real.expansion import Expansion
from proofcheck.kernel.real.record import Record, get_ball
from proofcheck.kernel.real.tower import FACTORED_BITS, MAX_TERMS, equals_integer

K = TypeVar("K")
_NUMBERS = (fmpq, int)
_FEW_TERMS = 4  # up to which writing a number out is the quickest test


class Real(Record):
    __slots__ = ()

    def __add__(self, other: Any) -> Any:
        if type(other) is Real:
            if other.args[0] is self and other.op == "mul" and other.args[1] == -1:
                return fmpq()  # x − x, which is too common to be expanded
            return _simplify_number(Real("add", (self, other), self.ball + other.ball))
        if not isinstance(other, _NUMBERS):
            return NotImplemented
        return _simplify_number(Real("add", (self, other), self.ball + other)) if other else self

    __radd__ = __add__

    def __mul__(self, other: Any) -> Any:
        if type(other) is Real:
            return _simplify_number(Real("mul", (self, other), self.ball * other.ball))
        if not isinstance(other, _NUMBERS):
            return NotImplemented
        if other == 1:
            return self
        return _simplify_number(Real("mul", (self, other), self.ball * other)) if other else fmpq()

    __rmul__ = __mul__

    def __neg__(self) -> Any:
        return Real("mul", (self, -1), -self.ball)

    def __abs__(self) -> Any:
        if not (self > 0 or self < 0):
            raise Unsupported("a number is too close to zero for its sign to be known")
        return self if self > 0 else -self

    def __sub__(self, other: Any) -> Any:
        return self + -other

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    def __truediv__(self, other: Any) -> Any:
        return self * (fmpq(1) / other)

    def __rtruediv__(self, other: Any) -> Any:
        if not (self > 0 or self < 0):
            raise Unsupported("a divisor is too close to zero to be known not to be")
        return Real("div", (self,), 1 / self.ball) * other

    def __pow__(self, exponent: int) -> Any:
        if exponent < 0:
            return (1 / self) ** -exponent
        if exponent < 2:
            return self if exponent else fmpq(1)
        half = self ** (exponent // 2)
        return half * half * self if exponent % 2 else half * half

    def __eq__(self, other: Any) -> bool:
        if type(other) is not Real and not isinstance(other, fmpq):
            return False  # had it been shown to be an integer, it would not have been made
        return self is other or (self.ball.overlaps(get_ball(other)) and (self - other) == 0)

    def __ne__(self, other: Any) -> bool:
        return bool(self.ball != get_ball(other)) if isinstance(other, Real | fmpq | int) else True

    def __lt__(self, other: Any) -> bool:
        return bool(self.ball < get_ball(other))

    def __gt__(self, other: Any) -> bool:
        return bool(self.ball > get_ball(other))

    def __le__(self, other: Any) -> bool:
        return bool(self < other or self == other)

    def __ge__(self, other: Any) -> bool:
        return bool(self > other or self == other)

    __hash__ = None  # type: ignore[assignment]

    def __float__(self) -> float:
        return float(self.ball)

    def __repr__(self) -> str:
        return f"Real({self.ball})"


def to_balls[K](numbers: Mapping[K, Any]) -> dict[K, Any]:
    """With plain balls, which are faster, for the irrational ones."""
    return {key: number.ball if type(number) is Real else number for key, number in numbers.items()}


def apply_function(function: str, number: Any) -> Any:
    """The sqrt, exp or log of a number."""
    if not (function == "exp" or number > 0):
        raise Unsupported(f"the argument of {function} is not known to be positive")
    if function == "sqrt" and isinstance(number, fmpq):
        integer = number.p * number.q
        if integer.is_square():
            return fmpq(integer.isqrt(), number.q)
        if integer.bit_length() <= FACTORED_BITS:
            # With the squares taken out, √8 and 2√2 are the same arithmetic.
            outside = reduce(mul, [prime ** (power // 2) for prime, power in integer.factor()])
            inside = fmpq(integer, outside**2)
            return Real("sqrt", (inside,), arb(inside).sqrt()) * fmpq(outside, number.q)
    return Real(function, (number,), getattr(get_ball(number), function)())


def _simplify_number(number: Real) -> Any:
    integer = number.ball.unique_fmpz()
    if integer is None:
        return number
    is_whole = equals_integer(number, integer, _FEW_TERMS)
    if is_whole is None:
        is_whole = Expansion(number, integer).is_zero() or equals_integer(number, integer, MAX_TERMS)
    return fmpq(integer) if is_whole else number
