"""The catalogue's properties by their Python names. A symbolic constant is positive unless `or_zero` is set."""

from proofcheck.api.functions import Trait
from proofcheck.api.terms import ScalarLike, scalar


def _make_positive_trait(name: str, constant: ScalarLike, or_zero: bool) -> Trait:
    value = scalar(constant)
    return Trait(name, (value,), () if value.node.op == "num" else (value >= 0 if or_zero else value > 0,))


differentiable = Trait("differentiable")
convex = Trait("convex")
quadratic = Trait("quadratic")
support_function = Trait("support function")
monotone = Trait("monotone")
nonexpansive = Trait("nonexpansive")
firmly_nonexpansive = Trait("firmly nonexpansive")
linear = Trait("linear")
symmetric = Trait("symmetric")
skew_symmetric = Trait("skew-symmetric")
orthogonal_projection = Trait("orthogonal projection")


def smooth(L: ScalarLike, *, or_zero: bool = False) -> Trait:
    """The gradient is L-Lipschitz. The function need not be convex."""
    return _make_positive_trait("smooth", L, or_zero)


def strongly_convex(mu: ScalarLike, *, or_zero: bool = False) -> Trait:
    return _make_positive_trait("strongly convex", mu, or_zero)


def lipschitz(M: ScalarLike, *, or_zero: bool = False) -> Trait:
    return _make_positive_trait("Lipschitz", M, or_zero)


def bounded_diameter(D: ScalarLike, *, or_zero: bool = False) -> Trait:
    return _make_positive_trait("bounded diameter", D, or_zero)


def strongly_monotone(mu: ScalarLike, *, or_zero: bool = False) -> Trait:
    return _make_positive_trait("strongly monotone", mu, or_zero)


def cocoercive(beta: ScalarLike, *, or_zero: bool = False) -> Trait:
    return _make_positive_trait("cocoercive", beta, or_zero)


def lipschitz_operator(L: ScalarLike, *, or_zero: bool = False) -> Trait:
    return _make_positive_trait("Lipschitz operator", L, or_zero)


def weakly_convex(rho: ScalarLike, *, or_zero: bool = False) -> Trait:
    """f + ρ‖·‖²/2 is convex."""
    return _make_positive_trait("weakly convex", rho, or_zero)


def polyak_lojasiewicz(mu: ScalarLike, *, or_zero: bool = False) -> Trait:
    """f is differentiable, and ‖∇f(x)‖² ≥ 2μ (f(x) − inf f)."""
    return _make_positive_trait("PL", mu, or_zero)


def quadratically_upper_bounded(L: ScalarLike, *, or_zero: bool = False) -> Trait:
    """f(x) ≤ f(x*) + L‖x − x*‖²/2 for every minimizer x*: the class QG⁺."""
    return _make_positive_trait("quadratically upper bounded", L, or_zero)


def bounded_radius(R: ScalarLike, *, or_zero: bool = False) -> Trait:
    """The set lies within R of the origin."""
    return _make_positive_trait("bounded radius", R, or_zero)


def weakly_monotone(rho: ScalarLike, *, or_zero: bool = False) -> Trait:
    """T + ρI is monotone."""
    return _make_positive_trait("weakly monotone", rho, or_zero)


def negatively_comonotone(rho: ScalarLike, *, or_zero: bool = False) -> Trait:
    """⟨Tx − Ty, x − y⟩ ≥ −ρ‖Tx − Ty‖²."""
    return _make_positive_trait("negatively comonotone", rho, or_zero)


def contraction(q: ScalarLike, *, or_zero: bool = False) -> Trait:
    """T is q-Lipschitz, and q < 1."""
    return _make_positive_trait("contraction", q, or_zero)


def averaged(alpha: ScalarLike) -> Trait:
    """T = (1 − α)I + αN for a nonexpansive N, and 0 < α < 1."""
    return _make_positive_trait("averaged", alpha, or_zero=False)
