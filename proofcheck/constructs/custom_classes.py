"""Classes that a user defines by conditions on two samples."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from proofcheck.api.definitions import assuming
from proofcheck.api.functions import ConvexSet, Trait
from proofcheck.api.terms import (
    Relation,
    Scalar,
    ScalarLike,
    Term,
    Vector,
    collect_hypotheses,
    norm2,
    require_type,
    scalar,
)
from proofcheck.constructs.common import require_nonnegative
from proofcheck.errors import InputError
from proofcheck.kernel.catalogue.theorem import FIRST, SECOND
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import Kind, Node
from proofcheck.printing.names import to_tex_name


@dataclass(frozen=True)
class OracleSample:
    """A point `x`, a subgradient or operator value `g` there, and the function value `f`."""

    x: Vector
    g: Vector
    f: Scalar


@dataclass(frozen=True, eq=False, repr=False)
class _CustomClass(Trait):
    conditions: tuple[Relation, ...] = ()
    exact: bool = False

    def make_hypotheses(self, subject: Term) -> tuple[Node, ...]:
        nodes = [condition.node for condition in self.conditions]
        return (
            *collect_hypotheses(self.conditions),
            build.make_node("obeys", subject.node, int(self.exact), *nodes, name=self.name),
        )


def own_class(
    name: str, conditions: Callable[[OracleSample, OracleSample], Relation | Iterable[Relation]], *, exact: bool = False
) -> Trait:
    """Return the class whose samples satisfy `conditions` pairwise.

    `exact` asserts that any samples which satisfy the conditions come from a member of the class.
    """
    to_tex_name(name)  # raises InputError for an invalid name
    if not callable(conditions):
        raise InputError(f"the conditions of the class {name!r} must be a function of two samples")
    result = conditions(*(OracleSample(Vector(s.x.node), Vector(s.g.node), Scalar(s.f.node)) for s in (FIRST, SECOND)))
    relations = tuple(result) if isinstance(result, Iterable) else (result,)
    if not relations or not all(
        isinstance(each, Relation) and each.node.op in ("le", "ge", "eq") and each.node.args[0].kind is Kind.SCALAR
        for each in relations
    ):
        raise InputError(f"the conditions of the class {name!r} must compare scalars by <=, >= or ==")
    return _CustomClass(name, conditions=relations, exact=exact)


def within_ball(subset: ConvexSet, center: Vector, radius: ScalarLike) -> ConvexSet:
    """Return `subset`, known to lie within `radius` of `center`."""
    # The conditions are exact, because the convex hull of the samples is a member.
    ball = own_class("within a ball", lambda sample, _: norm2(sample.x - center) <= scalar(radius) ** 2, exact=True)
    return assuming(require_type(subset, ConvexSet, "a convex set").having(ball), *require_nonnegative(radius))
