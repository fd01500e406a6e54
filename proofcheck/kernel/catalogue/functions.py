"""Classes of functions."""

from proofcheck.kernel.catalogue.formula import Formula, inner, norm, norm2
from proofcheck.kernel.catalogue.sources import COMPOSITE, DEFINITION, QUADRATIC_BOUND, SMOOTH_CONVEX
from proofcheck.kernel.catalogue.theorem import FIRST, SECOND, Condition, Property, Theorem, make_condition

_DX = FIRST.x - SECOND.x
_DG = FIRST.g - SECOND.g
_DF = FIRST.f - SECOND.f
_BREGMAN = _DF - inner(SECOND.g, _DX)
_THEOREM_4 = f"{SMOOTH_CONVEX}, Theorem 4"

PROPERTIES = (
    Property("differentiable", is_closed_under_means=True),
    Property("convex", is_closed_under_means=True),
    Property("strongly convex", ("mu",), implies=("convex",), is_closed_under_means=True),
    Property("weakly convex", ("rho",), is_closed_under_means=True, aliases=("hypoconvex",)),
    Property("smooth", ("L",), implies=("differentiable",), is_closed_under_means=True),
    Property("Lipschitz", ("M",), is_closed_under_means=True),
    Property("PL", ("mu",), implies=("differentiable",), aliases=("Polyak-Łojasiewicz", "Polyak-Lojasiewicz", "PŁ")),
    Property("quadratically upper bounded", ("L",)),
    Property("support function", implies=("convex",), is_closed_under_means=True),
)


def _make_curvature_conditions(mu: Formula, L: Formula) -> list[Condition]:
    gap = 2 * (L - mu)
    return [make_condition("interpolation", gap * (_BREGMAN - mu / 2 * norm2(_DX)) >= norm2(_DG - mu * _DX), gap)]


def _make_smooth_conditions(L: Formula) -> list[Condition]:
    return [
        make_condition("smooth interpolation", 4 * L * (_BREGMAN + L / 2 * norm2(_DX)) >= norm2(_DG + L * _DX), 4 * L)
    ]


def _make_smooth_convex_conditions(L: Formula) -> list[Condition]:
    return [make_condition("smooth convex interpolation", 2 * L * _BREGMAN >= norm2(_DG), 2 * L)]


def _make_gradient_bound(M: Formula) -> list[Condition]:
    return [make_condition("bounded gradient", norm2(FIRST.g) <= M**2)]


def _make_convex_conditions() -> list[Condition]:
    return [make_condition("convexity", _BREGMAN >= 0)]


def _make_support_conditions() -> list[Condition]:
    return [*_make_convex_conditions(), make_condition("positive homogeneity", inner(FIRST.g, FIRST.x) == FIRST.f)]


THEOREMS = (
    Theorem(("differentiable",), DEFINITION, list, exact=False),
    Theorem(("convex",), "the subgradient inequality", _make_convex_conditions),
    Theorem(
        ("strongly convex",),
        _THEOREM_4,
        lambda mu: [make_condition("strong convexity", mu / 2 * norm2(_DX) <= _BREGMAN)],
        corollaries=lambda mu: [make_condition("Polyak–Łojasiewicz", 2 * mu * _BREGMAN <= norm2(_DG), 2 * mu)],
        bounds=lambda mu: [mu >= 0],
    ),
    Theorem(
        ("weakly convex",),
        "the subgradient inequality of f + ρ‖·‖²/2",
        lambda rho: [make_condition("weak convexity", -rho / 2 * norm2(_DX) <= _BREGMAN)],
        bounds=lambda rho: [rho >= 0],
    ),
    Theorem(
        ("smooth",),
        f"{COMPOSITE}, Theorem 3.10",
        _make_smooth_conditions,
        corollaries=lambda L: [
            make_condition("descent lemma", L / 2 * norm2(_DX) >= _BREGMAN),
            make_condition("lower quadratic bound", -L / 2 * norm2(_DX) <= _BREGMAN),
            make_condition("Lipschitz gradient", norm2(_DG) <= L**2 * norm2(_DX)),
        ],
        bounds=lambda L: [L >= 0],
        at_minimizer=lambda L: [
            make_condition("a gradient step stays above the minimum", 2 * L * _DF >= norm2(FIRST.g), 2 * L)
        ],
    ),
    Theorem(("convex", "smooth"), _THEOREM_4, _make_smooth_convex_conditions),
    Theorem(("strongly convex", "smooth"), _THEOREM_4, _make_curvature_conditions, bounds=lambda mu, L: [mu <= L]),
    # The first condition is the exact one if ρ ≤ L, and the second if ρ ≥ L.
    Theorem(
        ("weakly convex", "smooth"),
        f"{_THEOREM_4}, for f + ρ‖·‖²/2",
        lambda rho, L: _make_curvature_conditions(-rho, L) + _make_smooth_conditions(L),
    ),
    Theorem(
        ("Lipschitz",),
        DEFINITION,
        lambda M: [make_condition("Lipschitz", _DF <= M * norm(_DX)), *_make_gradient_bound(M)],
        exact=False,
        bounds=lambda M: [M >= 0],
    ),
    Theorem(
        ("convex", "Lipschitz"),
        f"{COMPOSITE}, Theorem 3.5",
        lambda M: _make_convex_conditions() + _make_gradient_bound(M),
    ),
    Theorem(
        ("convex", "smooth", "Lipschitz"),
        f"{COMPOSITE}, Section 3",
        lambda L, M: _make_smooth_convex_conditions(L) + _make_gradient_bound(M),
    ),
    # The definition has the infimum of f instead of SECOND's value.
    Theorem(
        ("PL",),
        DEFINITION,
        lambda mu: [make_condition("Polyak–Łojasiewicz", 2 * mu * _DF <= norm2(FIRST.g), 2 * mu)],
        exact=False,
        bounds=lambda mu: [mu >= 0],
    ),
    Theorem(
        ("quadratically upper bounded",),
        DEFINITION,
        lambda L: [],
        exact=False,
        bounds=lambda L: [L >= 0],
        at_minimizer=lambda L: [make_condition("quadratic upper bound", L / 2 * norm2(_DX) >= _DF)],
    ),
    # A member is the largest of the tangents and f* + ε·dist(·, H)², where H is the hull of the lowest samples.
    Theorem(
        ("convex", "quadratically upper bounded"),
        f"{QUADRATIC_BOUND}, Theorem 2.6",
        lambda L: _make_convex_conditions(),
        exact=False,
        at_minimizer=lambda L: [
            make_condition("tangent below the quadratic", 2 * L * (inner(FIRST.g, _DX) - _DF) >= norm2(FIRST.g), 2 * L)
        ],
        exact_with_minimizer=True,
    ),
    Theorem(("support function",), f"{COMPOSITE}, Corollary 3.7", _make_support_conditions),
    Theorem(
        ("support function", "Lipschitz"),
        f"{COMPOSITE}, Corollary 3.7",
        lambda M: _make_support_conditions() + _make_gradient_bound(M),
    ),
)
