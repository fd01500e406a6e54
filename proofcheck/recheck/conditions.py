"""The classes of functions, operators and sets, and the inequalities between two samples that they imply.

A sample is a point x, a subgradient or operator value g there, and a function value f. A condition is a linear
combination of the quantities that `get_quantity` defines; it is >= 0 or == 0. Its coefficients may be of any field.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from proofcheck.recheck.errors import CheckUnsupported
from proofcheck.recheck.statement import Statement
from proofcheck.recheck.trees import Tree

type Property = tuple[str, tuple[Tree, ...]]  # a name and its constants
type Terms = Mapping[str, Any]

_IMPLIED = {
    "strongly convex": ["convex"],
    "support function": ["convex"],
    **dict.fromkeys(("smooth", "PL", "quadratic"), ("differentiable",)),
    **dict.fromkeys(("strongly monotone", "cocoercive"), ("monotone",)),
    "firmly nonexpansive": ["monotone", "nonexpansive"],
    **dict.fromkeys(("averaged", "contraction"), ("nonexpansive",)),
    "symmetric": ["linear"],
    "skew-symmetric": ["linear", "monotone"],
    "orthogonal projection": ["linear", "symmetric", "monotone", "nonexpansive"],
    **dict.fromkeys(("bounded diameter", "bounded radius"), ("convex set",)),
}
# If every component has one of these properties, so has their mean.
_INHERITED_BY_MEAN = (
    *("differentiable", "convex", "strongly convex", "weakly convex", "smooth", "Lipschitz", "support function"),
    *("monotone", "strongly monotone", "weakly monotone", "cocoercive", "Lipschitz operator", "nonexpansive"),
    *("firmly nonexpansive", "averaged", "contraction", "linear", "symmetric", "skew-symmetric", "quadratic"),
)


def list_properties(statement: Statement, function: Tree, is_component: bool = False) -> list[Property]:
    """Return the declared, implied and inherited properties of `function`, or of each of its components."""
    if function.op == "adjoint":
        forward = list_properties(statement, function.args[0])
        return forward if ("linear", ()) in forward else []
    declared = statement.list_class_hypotheses(function, is_component)
    if not is_component:
        declared += [h for h in statement.list_class_hypotheses(function, True) if h.data in _INHERITED_BY_MEAN]
    properties: list[Property] = [("convex set", ())] if function.op == "set" else []
    for hypothesis in declared:
        if hypothesis.op == "is":
            properties.append((hypothesis.data, hypothesis.args[1:]))
            properties += [(name, ()) for name in _IMPLIED.get(hypothesis.data, ())]
    return list(dict.fromkeys(properties))


@dataclass(frozen=True)
class Condition:
    """Whatever has all of `properties` satisfies `terms`, a function of their constants."""

    name: str
    properties: tuple[str, ...]
    terms: Callable[..., Terms]
    scale: Callable[..., Any] | None = None  # a certificate cites the condition divided by this, where it is positive
    relation: str = ">="
    span: str | None = None  # it holds for (x, g) = any "linear" combination of samples, or "affine": of differences
    at_minimizer: bool = False  # the second sample must be a global minimizer


def get_quantity(name: str, first: Any, second: Any, inner: Callable[[Any, Any], Any], one: Any) -> Any:
    """Evaluate "1", "f1", "f2", or an inner product such as "dg.dx" or "g2.x1". "d" is the first minus the second."""
    vectors = {"x1": first.x, "g1": first.g, "x2": second.x, "g2": second.g}
    if name in ("1", "f1", "f2"):
        return {"1": one, "f1": first.f, "f2": second.f}[name]
    left, right = (vectors[f"{n[1]}1"] - vectors[f"{n[1]}2"] if n[0] == "d" else vectors[n] for n in name.split("."))
    return inner(left, right)


def _bregman(factor: Any, **others: Any) -> Terms:
    """Return `factor` × (f1 − f2 − ⟨g2, dx⟩) plus the multiples xx, xg and gg of products of dx and dg."""
    names = {"xx": "dx.dx", "xg": "dg.dx", "gg": "dg.dg"}
    return {"f1": factor, "f2": -factor, "g2.dx": -factor, **{names[key]: value for key, value in others.items()}}


def _interpolate(mu: Any, L: Any) -> Terms:
    """The gradient's slopes lie between mu and L: Taylor, Hendrickx and Glineur (2017), Theorem 4."""
    return _bregman(2 * (L - mu), xx=-mu * L, xg=2 * mu, gg=-1)


def _spectrum(low: Any, high: Any) -> Terms:
    return {"g1.x1": low + high, "g1.g1": -1, "x1.x1": -low * high}


_OPERATOR_CONDITIONS = (
    Condition("monotonicity", ("monotone",), lambda: {"dg.dx": 1}),
    Condition("strong monotonicity", ("strongly monotone",), lambda mu: {"dg.dx": 1, "dx.dx": -mu}),
    Condition("weak monotonicity", ("weakly monotone",), lambda rho: {"dg.dx": 1, "dx.dx": rho}),
    Condition("cocoercivity", ("cocoercive",), lambda beta: {"dg.dx": 1, "dg.dg": -beta}),
    Condition("negative comonotonicity", ("negatively comonotone",), lambda rho: {"dg.dx": 1, "dg.dg": rho}),
    Condition("Lipschitz", ("Lipschitz operator",), lambda L: {"dx.dx": L * L, "dg.dg": -1}),
    Condition("Lipschitz", ("contraction",), lambda q: {"dx.dx": q * q, "dg.dg": -1}),
    Condition("nonexpansiveness", ("nonexpansive",), lambda: {"dx.dx": 1, "dg.dg": -1}),
    Condition("firm nonexpansiveness", ("firmly nonexpansive",), lambda: {"dg.dx": 1, "dg.dg": -1}),
    Condition(
        "averagedness", ("averaged",), lambda a: {"dx.dx": 2 * a - 1, "dg.dx": 2 - 2 * a, "dg.dg": -1}, lambda a: a
    ),
)
_UPPER = "quadratically upper bounded"
_BOUNDED_MATRIX = ("symmetric", "Lipschitz operator")
CONDITIONS: Sequence[Condition] = (
    Condition("convexity", ("convex",), lambda: _bregman(1)),
    Condition("strong convexity", ("strongly convex",), lambda mu: _bregman(1, xx=-mu / 2)),
    Condition("weak convexity", ("weakly convex",), lambda rho: _bregman(1, xx=rho / 2)),
    Condition("Polyak–Łojasiewicz", ("PL",), lambda mu: {"g1.g1": 1, "f1": -2 * mu, "f2": 2 * mu}, lambda mu: 2 * mu),
    Condition("Polyak–Łojasiewicz", ("strongly convex",), lambda mu: _bregman(-2 * mu, gg=1), lambda mu: 2 * mu),
    Condition("smooth interpolation", ("smooth",), lambda L: _interpolate(-L, L), lambda L: 4 * L),
    Condition("descent lemma", ("smooth",), lambda L: _bregman(-1, xx=L / 2)),
    Condition("lower quadratic bound", ("smooth",), lambda L: _bregman(1, xx=L / 2)),
    Condition("Lipschitz gradient", ("smooth",), lambda L: {"dx.dx": L * L, "dg.dg": -1}),
    Condition("smooth convex interpolation", ("convex", "smooth"), lambda L: _interpolate(0, L), lambda L: 2 * L),
    Condition("interpolation", ("strongly convex", "smooth"), _interpolate, lambda mu, L: 2 * (L - mu)),
    Condition("interpolation", ("weakly convex", "smooth"), lambda r, L: _interpolate(-r, L), lambda r, L: 2 * (L + r)),
    Condition("bounded gradient", ("Lipschitz",), lambda M: {"1": M * M, "g1.g1": -1}),
    Condition("positive homogeneity", ("support function",), lambda: {"f1": 1, "g1.x1": -1}, relation="=="),
    Condition(
        "a gradient step stays above the minimum",
        ("smooth",),
        lambda L: {"f1": 2 * L, "f2": -2 * L, "g1.g1": -1},
        at_minimizer=True,
    ),
    Condition("quadratic upper bound", (_UPPER,), lambda L: {"dx.dx": L / 2, "f1": -1, "f2": 1}, at_minimizer=True),
    Condition(
        "tangent below the quadratic",
        ("convex", _UPPER),
        lambda L: {"g1.dx": 2 * L, "f1": -2 * L, "f2": 2 * L, "g1.g1": -1},
        at_minimizer=True,
    ),
    Condition("normal cone", ("convex set",), lambda: {"g2.dx": -1}),
    Condition("diameter", ("bounded diameter",), lambda D: {"1": D * D, "dx.dx": -1}),
    Condition("radius", ("bounded radius",), lambda R: {"1": R * R, "x1.x1": -1}),
    *_OPERATOR_CONDITIONS,
    # For a spanned condition the second sample is zero, which is a sample of every matrix.
    *(
        Condition(f"{c.name} of a matrix", ("linear", *c.properties), c.terms, c.scale, span="linear")
        for c in _OPERATOR_CONDITIONS
    ),
    Condition("symmetry", ("symmetric",), lambda: {"x1.g2": 1, "g1.x2": -1}, relation="=="),
    Condition("skew symmetry", ("skew-symmetric",), lambda: {"x1.g2": -1, "g1.x2": -1}, relation="=="),
    Condition("skew symmetry at one point", ("skew-symmetric",), lambda: {"g1.x1": -1}, relation="=="),
    Condition("singular values", ("skew-symmetric", "Lipschitz operator"), lambda L: _spectrum(-L, L), span="linear"),
    Condition("orthogonal projection", ("orthogonal projection",), lambda: {"g1.g2": 1, "g1.x2": -1}, relation="=="),
    Condition(
        "orthogonal projection at one point",
        ("orthogonal projection",),
        lambda: {"g1.g1": 1, "g1.x1": -1},
        relation="==",
    ),
    Condition("eigenvalues", ("strongly monotone", *_BOUNDED_MATRIX), _spectrum, span="linear"),
    Condition("eigenvalues", ("monotone", *_BOUNDED_MATRIX), lambda L: _spectrum(0, L), span="linear"),
    Condition("eigenvalues", ("weakly monotone", *_BOUNDED_MATRIX), lambda rho, L: _spectrum(-rho, L), span="linear"),
    Condition("eigenvalues", _BOUNDED_MATRIX, lambda L: _spectrum(-L, L), span="linear"),
    Condition("trapezoid rule", ("quadratic",), lambda: {"g1.dx": 1, "g2.dx": 1, "f1": -2, "f2": 2}, lambda: 2, "=="),
    Condition("curvature", ("quadratic", "convex"), lambda: {"g1.x1": 1}, span="affine"),
    Condition(
        "least curvature", ("quadratic", "strongly convex"), lambda mu: {"g1.x1": 1, "x1.x1": -mu}, span="affine"
    ),
    Condition("eigenvalues", ("quadratic", "strongly convex", "smooth"), _spectrum, span="affine"),
    Condition("eigenvalues", ("quadratic", "convex", "smooth"), lambda L: _spectrum(0, L), span="affine"),
    Condition("eigenvalues", ("quadratic", "smooth"), lambda L: _spectrum(-L, L), span="affine"),
)

# For some properties together, the expressions in their constants that are positive (">") or not negative (">=").
_NONNEGATIVE = (
    *("strongly convex", "weakly convex", "smooth", "Lipschitz", "PL", _UPPER, "bounded diameter", "bounded radius"),
    *("strongly monotone", "weakly monotone", "cocoercive", "negatively comonotone", "Lipschitz operator"),
)
_BOUNDS: Mapping[tuple[str, ...], Callable[..., list[tuple[Any, str]]]] = {
    **{(name,): lambda constant: [(constant, ">=")] for name in _NONNEGATIVE},
    ("averaged",): lambda alpha: [(alpha, ">"), (1 - alpha, ">")],
    ("contraction",): lambda q: [(q, ">="), (1 - q, ">")],
    ("strongly convex", "smooth"): lambda mu, L: [(L - mu, ">=")],
    ("strongly monotone", "Lipschitz operator"): lambda mu, L: [(L - mu, ">=")],
    ("strongly monotone", "cocoercive"): lambda mu, beta: [(1 - mu * beta, ">=")],
}


def generate_constants(names: Sequence[str], properties: Sequence[Property]) -> Iterator[list[Tree]]:
    """Yield the constants of each way to choose the properties `names` among `properties`."""
    for choice in product(*([constants for other, constants in properties if other == name] for name in names)):
        yield [constant for constants in choice for constant in constants]


def generate_bounds(properties: Sequence[Property], evaluate: Callable[[Tree], Any]) -> Iterator[tuple[Any, str]]:
    """Yield the constraints on the constants without which no function has all of `properties`."""
    for names, get_bounds in _BOUNDS.items():
        for constants in generate_constants(names, properties):
            yield from get_bounds(*map(evaluate, constants))


def list_conditions(name: str, properties: Sequence[Property]) -> list[tuple[Condition, list[Tree]]]:
    """Return the conditions called `name` that `properties` imply, each with its constants."""
    if not (named := [condition for condition in CONDITIONS if condition.name == name]):
        raise CheckUnsupported(f"the rule {name!r:.60} is unknown")
    return [(each, constants) for each in named for constants in generate_constants(each.properties, properties)]
