"""Parameters, points, indices, sequences, draws, sums and expectations."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import NoReturn

from proofcheck.api.definitions import bind_variable
from proofcheck.api.terms import (
    Relation,
    Scalar,
    ScalarLike,
    Term,
    Vector,
    apply_operation,
    collect_hypotheses,
    require_type,
    scalar,
)
from proofcheck.errors import InputError
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import ITEMS, Kind, Node
from proofcheck.printing import format_text
from proofcheck.printing.names import to_tex_name


class Component(Term):
    """Which term of a mean: a variable, or the outcome of a draw."""


def _make_leaves(op: str, names: str) -> list[Node]:
    return [
        build.make_leaf(op, to_tex_name(name))
        for name in require_type(names, str, 'names such as "x y"').replace(",", " ").split()
    ]


def parameters(names: str) -> tuple[Scalar, ...]:
    """Real parameters. Their region is whatever the hypotheses say, and nothing more."""
    return tuple(Scalar(node) for node in _make_leaves("param", names))


def points(names: str) -> tuple[Vector, ...]:
    """Arbitrary vectors, of any dimension."""
    return tuple(Vector(node) for node in _make_leaves("point", names))


def indices(names: str) -> tuple[Scalar, ...]:
    """Integer variables: a step k, a horizon K, or the variable of a sum."""
    return tuple(Scalar(node) for node in _make_leaves("index", names))


def _make_item(op: str, name: str, index: Scalar | int) -> Node:
    return build.make_item(op, to_tex_name(name), scalar(index).node)


class _Sequence:
    name: str

    def __post_init__(self) -> None:
        to_tex_name(self.name)

    def __repr__(self) -> str:
        return format_text(build.make_item("term", to_tex_name(self.name), build.make_leaf("index", "k")))

    def __iter__(self) -> NoReturn:
        # Python would otherwise call __getitem__ with 0, 1, 2, ... without terminating.
        raise InputError("a sequence has no end; take its items by index, as in x[k] or x[0]")


@dataclass(frozen=True, repr=False)
class _ItemSequence(_Sequence):
    """`first` is the first index. A sequence that is `random` has no recurrence and is drawn afresh at every step."""

    name: str
    _: KW_ONLY
    first: int | None = None
    random: bool = False

    def _make_declarations(self, zero: Node) -> tuple[Node, ...]:
        name = to_tex_name(self.name)
        first = [] if self.first is None else [build.make_node("first_index", scalar(self.first).node, name=name)]
        return (*first, *([build.make_node("noise", zero, name=name)] if self.random else []))


class Points(_ItemSequence):
    """A sequence of vectors, `x[k]`. It is free unless `define` gives it a recurrence."""

    def __getitem__(self, index: Scalar | int) -> Vector:
        return Vector(_make_item("iterate", self.name, index), self._make_declarations(build.ZERO_VECTOR))


class Scalars(_ItemSequence):
    """A sequence of scalars, `alpha[k]`."""

    def __getitem__(self, index: Scalar | int) -> Scalar:
        return Scalar(_make_item("term", self.name, index), self._make_declarations(build.ZERO))


@dataclass(frozen=True, repr=False)
class RandomIndex(_Sequence):
    """A component drawn uniformly and afresh at every step, as in `f[i[k]]`."""

    name: str

    def __getitem__(self, index: Scalar | int) -> Component:
        return Component(_make_item("draw", self.name, index))


@dataclass(frozen=True, eq=False, repr=False)
class Bernoulli(_Sequence):
    """A variable that is 1 with `probability` and otherwise 0, drawn afresh at every step."""

    name: str
    probability: ScalarLike

    def __getitem__(self, index: Scalar | int) -> Scalar:
        distribution = apply_operation(Relation, "bernoulli", scalar(self.probability), name=to_tex_name(self.name))
        return Scalar(_make_item("coin", self.name, index), (*distribution.given, distribution.node))


def define(item: Scalar | Vector, value: ScalarLike | Vector) -> Relation:
    """A recurrence, `define(x[k + 1], ...)`, or a start, `define(w[0], x[0])`. It goes among the hypotheses."""
    if not isinstance(item, Term) or item.node.op not in ITEMS:
        raise InputError("define(...) takes an item of a sequence, such as x[k + 1]; for other names use .named(...)")
    body = value if isinstance(value, Term) else scalar(value)
    if body.node.kind is not item.node.kind and body.node != build.ZERO:
        raise InputError(f"cannot define the {item.node.kind.name.lower()} {item} by a {body.node.kind.name.lower()}")
    if item.node.kind is Kind.VECTOR and body.node == build.ZERO:
        body = Vector(build.ZERO_VECTOR)
    variables = [Scalar(variable) for variable in item.node.free]
    if len(variables) > 1:
        raise InputError("a recurrence has one index variable on its left side")
    return apply_operation(Relation, "rule" if variables else "start", *variables, item, body)


def for_all(variable: Scalar | Vector, relation: Relation) -> Relation:
    """A hypothesis at every point, or at every value of an index."""
    if not isinstance(variable, Term) or variable.node.op not in ("point", "index", "which"):
        raise InputError("for_all(...) binds a point made by points(...) or an index made by indices(...)")
    return apply_operation(Relation, "forall", variable, require_type(relation, Relation, "a relation"))


def _convert_operand[Value: (Scalar, Vector)](term: Value) -> Value:
    """Convert a plain number to a scalar."""
    return term if isinstance(term, Vector) else scalar(term)


def _make_range[Value: (Scalar, Vector)](
    op: str, term: Value, over: tuple[Scalar, Scalar | int, Scalar | int]
) -> Value:
    if not isinstance(over, tuple | list) or len(over) != 3:
        raise InputError("a range is an index with its first and last value, such as (k, 0, K - 1)")
    variable, first, last = over
    body = _convert_operand(term)
    if not isinstance(variable, Scalar) or variable.node.op != "index":
        raise InputError("a range runs over an index made by indices(...), as in (k, 0, K - 1)")
    bounds = [Scalar(build.shift_index(scalar(bound).node)) for bound in (first, last)]
    return apply_operation(type(body), op, variable, *bounds, body)


def Sum[Value: (Scalar, Vector)](term: Value, over: tuple[Scalar, Scalar | int, Scalar | int]) -> Value:
    """`Sum(a[k], (k, 0, K - 1))`: both bounds are included."""
    return _make_range("sum", term, over)


def MinOver(term: Scalar, over: tuple[Scalar, Scalar | int, Scalar | int]) -> Scalar:
    return _make_range("minover", term, over)


def MaxOver(term: Scalar, over: tuple[Scalar, Scalar | int, Scalar | int]) -> Scalar:
    return _make_range("maxover", term, over)


def mean[Value: (Scalar, Vector)](term: Callable[[Component], Value], variable: str = "i") -> Value:
    """The mean over all components, of any number: `mean(lambda i: norm2(f[i].grad(x)))`."""
    body: Value
    component, body = bind_variable(Component, "which", variable, term, _convert_operand)
    return apply_operation(type(body), "mean", component, body)


def E[Value: (Scalar, Vector)](term: Value, step: Scalar | int | None = None) -> Value:
    """The expectation over all draws or, given `step` = k, conditional on all that is known at step k."""
    term = _convert_operand(term)
    if step is None:
        return apply_operation(type(term), "expect", term)
    return type(term)(
        build.make_node("expect_at", build.shift_index(scalar(step).node), term.node), collect_hypotheses([term])
    )


def minimum(first: ScalarLike, *others: ScalarLike) -> Scalar:
    return apply_operation(Scalar, "min", *map(scalar, (first, *others))) if others else scalar(first)


def maximum(first: ScalarLike, *others: ScalarLike) -> Scalar:
    return apply_operation(Scalar, "max", *map(scalar, (first, *others))) if others else scalar(first)


def exp(of: ScalarLike) -> Scalar:
    return apply_operation(Scalar, "exp", scalar(of))


def log(of: ScalarLike) -> Scalar:
    return apply_operation(Scalar, "log", scalar(of))
