"""Scalars, vectors and relations with Python's operators.

A term holds its tree and the hypotheses that came with its operands, such as the class of a function in it.
"""

import numbers
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from fractions import Fraction
from typing import Any, NoReturn, Self, TypeVar, overload

from proofcheck.errors import InputError, Unsupported
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import Kind, Node
from proofcheck.printing import format_tex, format_text, from_sympy
from proofcheck.printing.names import to_tex_name

_MAX_LITERAL_DIGITS = 12


@dataclass(frozen=True, eq=False, repr=False)
class Term:
    node: Node
    given: tuple[Node, ...] = ()

    __array_ufunc__ = None  # a numpy scalar on the left defers to the operators of this class

    def named(self, name: str) -> Self:
        """Return the same term, printed as `name`."""
        return type(self)(build.make_node("named", self.node, name=to_tex_name(name)), self.given)

    def __repr__(self) -> str:
        return format_text(self.node)

    def _repr_latex_(self) -> str:
        return f"${format_tex(self.node)}$"


T = TypeVar("T", bound=Term)
type Number = int | float | Fraction | Decimal
type ScalarLike = "Scalar | Number"


def collect_hypotheses(terms: Iterable[Term]) -> tuple[Node, ...]:
    """Return the hypotheses that `terms` carry, without duplicates."""
    hypotheses: tuple[Node, ...] = ()
    for term in terms:
        if term.given and term.given is not hypotheses and term.given != hypotheses:
            hypotheses = tuple(dict.fromkeys(hypotheses + term.given)) if hypotheses else term.given
    return hypotheses


def apply_operation[T: Term](cls: type[T], op: str, *terms: Term, name: str | None = None) -> T:
    """Apply the operation `op` to `terms`. The result carries the hypotheses of all of them."""
    nodes = []
    for term in terms:
        if not isinstance(term, Term):
            raise make_type_error("an expression", term)
        nodes.append(term.node)
    return cls(Node(op, nodes, name), collect_hypotheses(terms))


def make_type_error(expected: str, value: object) -> InputError:
    hint = '; unpack even a single name, as in `(L,) = parameters("L")`' if isinstance(value, tuple) else ""
    return InputError(f"expected {expected}, got {type(value).__name__.lower()}{hint}")


def require_type[V](value: object, cls: type[V], expected: str) -> V:
    """Return `value`, or raise InputError unless it is a `cls`."""
    if not isinstance(value, cls):
        raise make_type_error(expected, value)
    return value


def to_exact_fraction(value: object) -> Fraction:
    """Convert a Python, numpy or sympy number to a fraction. A float must be a short decimal, which it then means."""
    if isinstance(value, numbers.Rational) and not isinstance(value, bool):
        return Fraction(int(value.numerator), int(value.denominator))
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        try:
            decimal = Decimal(str(value))  # the shortest digits that identify the value in its own precision
        except InvalidOperation:
            raise make_type_error("a scalar", value) from None
        # A narrower numpy float rounds 1/3 to fewer digits.
        max_digits = {2: 3, 4: 6}.get(getattr(value, "itemsize", 8), _MAX_LITERAL_DIGITS)
        if decimal.is_finite() and len(decimal.normalize().as_tuple().digits) <= max_digits:
            return Fraction(decimal)
        raise InputError(f"{value} is a rounded float; write it exactly, as in Fraction(1, 3) or sqrt(2)")
    if isinstance(value, Decimal) and value.is_finite():
        return Fraction(value)
    raise make_type_error("a scalar", value)


def scalar(value: object) -> Scalar:
    """Convert a number, or an exact sympy constant such as √2, to a scalar."""
    if isinstance(value, Scalar):
        return value
    if type(value) is int:
        return Scalar(build.num(value))
    sympy = sys.modules.get("sympy")
    if sympy and isinstance(value, sympy.Expr) and not isinstance(value, numbers.Real):
        try:
            return Scalar(from_sympy(value, ()))
        except Unsupported:
            raise InputError(
                f"the sympy expression {value} is not an exact constant of roots, exp and log; "
                "make its symbols with parameters(...)"
            ) from None
    return Scalar(build.num(to_exact_fraction(value)))


def to_vector(value: object) -> Vector:
    """Return `value` as a vector. The number 0 is the zero vector."""
    if isinstance(value, Vector):
        return value
    if isinstance(value, numbers.Real) and not isinstance(value, bool) and float(value) == 0:
        return Vector(build.ZERO_VECTOR)
    raise make_type_error("a vector", value)


class Relation(Term):
    def __bool__(self) -> NoReturn:
        raise InputError("a relation has no truth value: write `a <= b <= c` as the two relations `a <= b, b <= c`")


def _add_terms[T: Term](left: T, right: T) -> T:
    terms = left.node.args if left.node.op == "add" else (left.node,)
    return type(left)(build.add(*terms, right.node), collect_hypotheses((left, right)))


class Scalar(Term):
    def __add__(self, other: ScalarLike) -> Scalar:
        return _add_terms(self, scalar(other))

    def __radd__(self, other: Number) -> Scalar:
        left = scalar(other)
        return self if left.node == build.ZERO else left + self

    def __neg__(self) -> Scalar:
        return Scalar(build.neg(self.node), self.given)

    def __sub__(self, other: ScalarLike) -> Scalar:
        return self + -scalar(other)

    def __rsub__(self, other: Number) -> Scalar:
        return scalar(other) - self

    @overload
    def __mul__(self, other: ScalarLike) -> Scalar: ...
    @overload
    def __mul__(self, other: T) -> T: ...
    def __mul__(self, other: Any) -> Any:
        if isinstance(other, Term) and other.node.kind in (Kind.VECTOR, Kind.FUNCTION):
            return other.__rmul__(self)  # type: ignore[attr-defined]
        return apply_operation(Scalar, "mul", self, scalar(other))

    def __rmul__(self, other: Number) -> Scalar:
        return scalar(other) * self

    def __truediv__(self, other: ScalarLike) -> Scalar:
        return apply_operation(Scalar, "div", self, scalar(other))

    def __rtruediv__(self, other: Number) -> Scalar:
        return scalar(other) / self

    def __pow__(self, other: ScalarLike) -> Scalar:
        exponent = scalar(other)
        return Scalar(build.make_power(self.node, exponent.node), collect_hypotheses((self, exponent)))

    def __rpow__(self, other: Number) -> Scalar:
        return scalar(other) ** self

    def __pos__(self) -> Scalar:
        return self

    def __abs__(self) -> Scalar:
        return apply_operation(Scalar, "abs", self)

    def __le__(self, other: ScalarLike) -> Relation:
        return apply_operation(Relation, "le", self, scalar(other))

    def __lt__(self, other: ScalarLike) -> Relation:
        return apply_operation(Relation, "lt", self, scalar(other))

    def __ge__(self, other: ScalarLike) -> Relation:
        return apply_operation(Relation, "ge", self, scalar(other))

    def __gt__(self, other: ScalarLike) -> Relation:
        return apply_operation(Relation, "gt", self, scalar(other))

    def __eq__(self, other: object) -> Relation:  # type: ignore[override]
        return apply_operation(Relation, "eq", self, scalar(other))

    def __ne__(self, other: object) -> NoReturn:
        raise InputError("!= is not a relation here; use < or >")

    def __hash__(self) -> int:
        return hash(self.node)


class Vector(Term):
    def __add__(self, other: Vector) -> Vector:
        return apply_operation(Vector, "add", self, to_vector(other))

    def __radd__(self, other: int) -> Vector:
        to_vector(other)  # only the 0 with which `sum` starts
        return self

    def __neg__(self) -> Vector:
        return Vector(build.neg(self.node), self.given)

    def __sub__(self, other: Vector) -> Vector:
        other = to_vector(other)
        return Vector(build.sub(self.node, other.node), collect_hypotheses((self, other)))

    def __mul__(self, other: ScalarLike) -> Vector:
        if isinstance(other, Vector):
            raise InputError("two vectors do not multiply; write inner(u, v) or u @ v")
        return apply_operation(Vector, "mul", scalar(other), self)

    __rmul__ = __mul__

    def __truediv__(self, other: ScalarLike) -> Vector:
        return apply_operation(Vector, "div", self, scalar(other))

    def __rsub__(self, other: int) -> Vector:
        to_vector(other)
        return -self

    def __pos__(self) -> Vector:
        return self

    def __rtruediv__(self, other: object) -> NoReturn:
        raise InputError("cannot divide by a vector; divide by norm(v) or norm2(v)")

    def __abs__(self) -> NoReturn:
        raise InputError("a vector has no absolute value; write norm(v)")

    def __ne__(self, other: object) -> NoReturn:
        raise InputError("!= is not a relation here; use norm2(u - v) > 0")

    def __pow__(self, other: object) -> NoReturn:
        raise InputError("a vector has no powers; write norm2(v) for its squared norm")

    def __le__(self, other: object) -> NoReturn:
        raise InputError("vectors have no order; compare scalars such as norm(v) or inner(u, v)")

    __lt__ = __ge__ = __gt__ = __le__

    def __matmul__(self, other: Vector) -> Scalar:
        return apply_operation(Scalar, "inner", self, to_vector(other))

    def __eq__(self, other: object) -> Relation:  # type: ignore[override]
        return apply_operation(Relation, "eq", self, to_vector(other))

    def __hash__(self) -> int:
        return hash(self.node)


def inner(left: Vector, right: Vector) -> Scalar:
    return to_vector(left) @ right


def norm(of: Vector) -> Scalar:
    return apply_operation(Scalar, "norm", to_vector(of))


def norm2(of: Vector) -> Scalar:
    """Return the squared norm."""
    return norm(of) ** 2


def sqrt(of: ScalarLike) -> Scalar:
    return apply_operation(Scalar, "sqrt", scalar(of))
