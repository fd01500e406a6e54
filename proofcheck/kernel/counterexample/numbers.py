"""Exact numbers: rationals, and balls around irrational ones. A comparison of balls is true only when certain."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import reduce
from typing import Any

from flint import arb, arb_mat, fmpq, fmpq_mat

from proofcheck.errors import Rejected
from proofcheck.kernel.algebra.ratio import to_fraction, to_rational
from proofcheck.kernel.counterexample.instance import Bounds
from proofcheck.kernel.counterexample.matrices import RealMatrix
from proofcheck.kernel.real import MAX_BITS, Real, apply_function

type EntryReader = Callable[[Fraction], Any]  # gives the number that an entry of an instance stands for


def make_matrix(rows: Sequence[Sequence[Any]]) -> Any:
    """Return a matrix of balls if any entry is a ball. A vector is a matrix with one row."""
    listed = [list(row) for row in rows]
    kinds = {type(entry) for row in listed for entry in row}
    return RealMatrix(listed) if Real in kinds else arb_mat(listed) if arb in kinds else fmpq_mat(listed)


def make_vector(entries: Sequence[Fraction], dimension: int, read: EntryReader = to_rational) -> Any:
    if len(entries) != dimension:
        raise Rejected(f"a vector has {len(entries)} entries in dimension {dimension}")
    listed = list(map(read, entries))
    return fmpq_mat(1, dimension, listed) if read is to_rational else make_matrix([listed])


def multiply(scalar: Any, other: Any) -> Any:
    if isinstance(scalar, fmpq):
        if scalar.height_bits() > MAX_BITS:
            raise Rejected(f"a number has more than {MAX_BITS} bits")
        # The same object again, since two balls are known to be equal only if they are one.
        return other if scalar == 1 else scalar * other
    if isinstance(other, fmpq_mat):
        other = RealMatrix(other.tolist()) if isinstance(scalar, Real) else arb_mat(other)
    return scalar * other


def compute_inner_product(left: Any, right: Any) -> Any:
    return (left * right.transpose())[0, 0]


def raise_to_power(base: Any, exponent: int) -> Any:
    if exponent < 0 and not (base > 0 or base < 0):
        raise Rejected("a division by zero")
    if abs(exponent) * (base.height_bits() if isinstance(base, fmpq) else 1) > MAX_BITS:
        raise Rejected(f"a power has more than {MAX_BITS} bits")
    if isinstance(base, fmpq):
        return base**exponent
    # By products, since flint's own power of a ball around zero is not finite.
    return reduce(multiply, [base if exponent > 0 else 1 / base] * abs(exponent), fmpq(1))


def apply_scalar_function(op: str, args: Sequence[Any], cancels: bool = False) -> Any:
    first = args[0]
    if op == "abs":
        return abs(first)
    if op in ("min", "max"):
        return reduce(lambda left, right: _select_extreme(op, left, right), args)
    if op == "exp":
        if not abs(first) < MAX_BITS:
            raise Rejected("an exponential is too large or too small")
        return fmpq(1) if first == 0 else _apply_irrational(op, first, cancels)
    if not (first > 0 or (op == "sqrt" and first == 0)):
        raise Rejected(f"the argument of {op} is outside its domain")
    if op == "log":
        return fmpq(0) if first == 1 else _apply_irrational(op, first, cancels)
    if isinstance(first, fmpq) and (first.p * first.q).is_square():
        return fmpq((first.p * first.q).isqrt(), first.q)
    return _apply_irrational(op, first, cancels)


def _apply_irrational(op: str, number: Any, cancels: bool) -> Any:
    return apply_function(op, number) if cancels else getattr(arb(number), op)()


def _select_extreme(op: str, left: Any, right: Any) -> Any:
    if left <= right or right <= left:
        return left if (left <= right) == (op == "min") else right
    return (left + right + (1 if op == "max" else -1) * abs(left - right)) / 2


def compare_values(op: str, left: Any, right: Any) -> bool | None:
    """Return whether the comparison `op` of two scalars or vectors holds, or None if their balls overlap."""
    if left is right:
        return op not in ("lt", "gt")
    if isinstance(left, fmpq_mat | arb_mat | RealMatrix):
        each = {compare_values(op, entry, fmpq()) for entry in (left - right).entries()}
        return False if False in each else None if None in each else True
    gap = left - right if op in ("ge", "gt") else right - left
    if op == "eq":
        return True if gap == 0 else False if gap > 0 or gap < 0 else None
    if op in ("lt", "gt"):
        return True if gap > 0 else False if gap <= 0 else None
    return True if gap >= 0 else False if gap < 0 else None


def is_semidefinite(rows: Sequence[Sequence[Any]], strictly: bool = False) -> bool:
    """Return whether the symmetric matrix `rows` is certainly positive semidefinite."""
    while rows:
        (pivot, *first_row), *rest = rows
        if pivot > 0:
            rows = [
                [entry - row[0] * above / pivot for entry, above in zip(row[1:], first_row, strict=True)]
                for row in rest
            ]
        elif not strictly and pivot >= 0 and all(entry == 0 for entry in first_row):
            rows = [row[1:] for row in rest]
        else:
            return False
    return True


def enclose_number(number: Any) -> Fraction | Bounds:
    if isinstance(number, fmpq):
        return to_fraction(number)
    number = number.ball if isinstance(number, Real) else number
    if not number.is_finite():
        raise Rejected("a number is not finite")
    middle, radius = to_fraction(number.mid().fmpq()), to_fraction(number.rad().fmpq())
    return Bounds(middle - radius, middle + radius) if radius else middle
