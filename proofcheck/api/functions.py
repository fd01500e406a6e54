"""Functions, operators and sets."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, Self

from proofcheck.api.definitions import bind_variable, introduce_point
from proofcheck.api.symbols import Component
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
    to_vector,
)
from proofcheck.errors import InputError
from proofcheck.kernel.catalogue import PROPERTIES
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import Node
from proofcheck.printing.names import to_tex_name


@dataclass(frozen=True, eq=False, repr=False)
class Trait:
    """A property of the catalogue with its constants, such as `smooth(L)`, and the constraints on them."""

    name: str
    constants: tuple[Scalar, ...] = ()
    constraints: tuple[Relation, ...] = ()

    def __repr__(self) -> str:
        return f"{self.name}({', '.join(map(repr, self.constants))})" if self.constants else self.name

    def make_hypotheses(self, subject: Term) -> tuple[Node, ...]:
        """Return the hypotheses that say that `subject` has this property."""
        sort = {"operator": "operator", "set": "set"}.get(_find_base(subject.node).op, "function")
        if PROPERTIES[self.name].subject_sort != sort:
            raise InputError(f"'{self.name}' is a property of a {PROPERTIES[self.name].subject_sort}, not of a {sort}")
        fact = build.make_node("is", subject.node, *(constant.node for constant in self.constants), name=self.name)
        return (*collect_hypotheses(self.constants), *(constraint.node for constraint in self.constraints), fact)


def _find_base(function: Node) -> Node:
    while function.args:
        function = function.args[-1] if function.op == "mul" else function.args[0]
    return function


class _Mapping(Term):
    def having(self, *traits: Trait) -> Self:
        """Return the same object with the further properties `traits`."""
        if not all(isinstance(trait, Trait) for trait in traits):
            raise InputError("expected properties such as `convex` or `smooth(L)`, each with its constants")
        facts = (fact for trait in traits for fact in trait.make_hypotheses(self))
        return type(self)(self.node, tuple(dict.fromkeys((*self.given, *facts))))

    def __getitem__(self, which: Component) -> Self:
        """One component of a mean."""
        if not isinstance(which, Component):
            raise InputError("a mean has any number of components; pick one by a draw, f[i[k]], or inside mean(...)")
        return apply_operation(type(self), "component", self, which)

    def __add__(self, other: Self | ConvexSet) -> Self:
        return apply_operation(type(self), "add", self, other)

    def __radd__(self, other: int) -> Self:
        if not isinstance(other, int) or other:  # `sum` starts with 0
            raise InputError("only functions add to a function; use formula(...) to add a constant")
        return self

    def __rmul__(self, weight: ScalarLike) -> Self:  # type: ignore[misc]
        return apply_operation(type(self), "mul", scalar(weight), self)

    def __mul__(self, weight: ScalarLike) -> Self:
        return self.__rmul__(weight)

    def __truediv__(self, weight: ScalarLike) -> Self:
        return self * (1 / scalar(weight))

    def __neg__(self) -> Self:
        return -1 * self

    def __sub__(self, other: Self) -> Self:
        return self + -1 * other

    def _choose_element(self, x: Vector, name: str, step: Scalar | int | None) -> Vector:
        point = build.strip_names(to_vector(x).node)
        # By default each iterate gets its own choice, even if the method returns to an earlier point.
        index = [scalar(step)] if step is not None else [Scalar(point.args[0])] if point.op == "iterate" else []
        return apply_operation(Vector, "subgrad", self, to_vector(x), *index, name=to_tex_name(name))

    def contains(self, element: Vector | int, at: Vector) -> Relation:
        """The hypothesis that `element` is a subgradient, a value of the operator, or a normal vector there."""
        return apply_operation(Relation, "belongs", to_vector(element), self, to_vector(at))


def _introduce_solution(
    name: str, mapping: Term, problem: Literal["minimizes", "zero", "fixed point", "inside"]
) -> Vector:
    """Return the point `name` that solves `problem` for `mapping`. It depends on whatever `mapping` depends on."""

    def make_relation(x: Node, subject: Node) -> Node:
        if problem == "zero":
            return build.make_node("belongs", build.ZERO_VECTOR, subject, x)
        if problem == "fixed point":
            return build.make_node("eq", build.make_node("grad", subject, x), x)
        return build.make_node(problem, x, subject)

    return introduce_point(name, mapping, make_relation)


class Function(_Mapping):
    def __call__(self, x: Vector) -> Scalar:
        return apply_operation(Scalar, "value", self, to_vector(x))

    def grad(self, x: Vector) -> Vector:
        return apply_operation(Vector, "grad", self, to_vector(x))

    def subgradient(self, x: Vector, name: str = "g", step: Scalar | int | None = None) -> Vector:
        """Any subgradient at x. Another name or step is another choice."""
        return self._choose_element(x, name, step)

    def prox(self, step: ScalarLike, x: Vector) -> Vector:
        return apply_operation(Vector, "prox", self, scalar(step), to_vector(x))

    def minimizer(self, name: str = "x_*", over: ConvexSet | None = None) -> Vector:
        """A global minimizer, which every lemma that mentions it assumes to exist. One `name` solves one problem."""
        return _introduce_solution(
            name,
            self if over is None else self + require_type(over, ConvexSet, "a convex set")._require_single(),
            "minimizes",
        )

    def stationary_point(self, name: str = "x_*") -> Vector:
        return _introduce_solution(name, self, "zero")


class Operator(_Mapping):
    def __call__(self, x: Vector) -> Vector:
        return apply_operation(Vector, "grad", self, to_vector(x))

    def element(self, x: Vector, name: str = "u", step: Scalar | int | None = None) -> Vector:
        """Any value at x of a set-valued operator."""
        return self._choose_element(x, name, step)

    def resolvent(self, step: ScalarLike, x: Vector) -> Vector:
        return apply_operation(Vector, "prox", self, scalar(step), to_vector(x))

    def zero(self, name: str = "x_*") -> Vector:
        return _introduce_solution(name, self, "zero")

    def fixed_point(self, name: str = "x_*") -> Vector:
        return _introduce_solution(name, self, "fixed point")


class ConvexSet(_Mapping):
    def _require_single(self) -> Self:
        """In a sum a set stands for its indicator function, so C + D and 2 * C are not the sets that they suggest."""
        if build.strip_names(self.node).op != "set":
            raise InputError(
                f"{self} is a combination of indicator functions, not a set; "
                "for t > 0 the projection onto tC is t * C.project(x / t), and a point of two sets needs two hypotheses"
            )
        return self

    def project(self, x: Vector) -> Vector:
        return apply_operation(Vector, "prox", self._require_single(), scalar(1), to_vector(x))

    def holds(self, x: Vector) -> Relation:
        """The hypothesis that x lies in the set."""
        return apply_operation(Relation, "inside", to_vector(x), self._require_single())

    def point(self, name: str) -> Vector:
        """Any point of the set."""
        return _introduce_solution(name, self._require_single(), "inside")

    def normal(self, x: Vector, name: str = "n", step: Scalar | int | None = None) -> Vector:
        """Any normal vector at a point of the set."""
        return self._choose_element(x, name, step)


def function(name: str, *traits: Trait) -> Function:
    """Any function with these properties: `function("f", convex, smooth(L))`."""
    return Function(build.make_leaf("function", to_tex_name(name))).having(*traits)


def finite_sum(name: str, *traits: Trait) -> Function:
    """The mean of any number of components `f[i]`, each with these properties."""
    mean = function(name)
    return Function(mean.node, mean[Component(build.make_leaf("which", "i"))].having(*traits).given)


def formula(name: str, value: Callable[[Vector], Scalar]) -> Function:
    """A function given by its value: `formula("F", lambda x: f(x) - mu / 2 * norm2(x))`."""
    variable, body = bind_variable(Vector, "point", "\\cdot", value, scalar)
    return apply_operation(Function, "lambda", variable, body).named(name)


def operator(name: str, *traits: Trait) -> Operator:
    return Operator(build.make_leaf("operator", to_tex_name(name))).having(*traits)


def convex_set(name: str, *traits: Trait) -> ConvexSet:
    """Any closed convex set that is not empty."""
    return ConvexSet(build.make_leaf("set", to_tex_name(name))).having(Trait("convex set"), *traits)
