"""Classes of operators."""

from proofcheck.kernel.catalogue.formula import Formula, inner, norm2
from proofcheck.kernel.catalogue.sources import SPLITTING
from proofcheck.kernel.catalogue.theorem import FIRST, SECOND, Condition, Property, Theorem, make_condition

_DX = FIRST.x - SECOND.x
_DT = FIRST.g - SECOND.g

PROPERTIES = (
    Property("monotone", subject_sort="operator", is_closed_under_means=True),
    Property("strongly monotone", ("mu",), subject_sort="operator", implies=("monotone",), is_closed_under_means=True),
    Property(
        "weakly monotone", ("rho",), subject_sort="operator", is_closed_under_means=True, aliases=("hypomonotone",)
    ),
    Property("cocoercive", ("beta",), subject_sort="operator", implies=("monotone",), is_closed_under_means=True),
    Property("negatively comonotone", ("rho",), subject_sort="operator", aliases=("cohypomonotone",)),
    Property("Lipschitz operator", ("L",), subject_sort="operator", is_closed_under_means=True),
    Property("nonexpansive", subject_sort="operator", is_closed_under_means=True),
    Property(
        "firmly nonexpansive", subject_sort="operator", implies=("monotone", "nonexpansive"), is_closed_under_means=True
    ),
    Property("averaged", ("alpha",), subject_sort="operator", implies=("nonexpansive",), is_closed_under_means=True),
    Property(
        "contraction",
        ("q",),
        subject_sort="operator",
        implies=("nonexpansive",),
        is_closed_under_means=True,
        aliases=("contractive",),
    ),
)


def _make_lipschitz_conditions(L: Formula) -> list[Condition]:
    return [make_condition("Lipschitz", norm2(_DT) <= L**2 * norm2(_DX))]


def _make_averaged_conditions(alpha: Formula) -> list[Condition]:
    return [
        make_condition("averagedness", alpha * norm2(_DT) + (1 - alpha) * norm2(_DX - _DT) <= alpha * norm2(_DX), alpha)
    ]


# Each of these classes is the monotone or the nonexpansive one after a linear change of (x, T(x)).
SINGLE = (
    Theorem(("monotone",), SPLITTING, lambda: [make_condition("monotonicity", inner(_DT, _DX) >= 0)]),
    Theorem(
        ("strongly monotone",),
        SPLITTING,
        lambda mu: [make_condition("strong monotonicity", inner(_DT, _DX) >= mu * norm2(_DX))],
        bounds=lambda mu: [mu >= 0],
    ),
    Theorem(
        ("weakly monotone",),
        f"{SPLITTING}, for T + ρI",
        lambda rho: [make_condition("weak monotonicity", inner(_DT, _DX) >= -rho * norm2(_DX))],
        bounds=lambda rho: [rho >= 0],
    ),
    Theorem(
        ("cocoercive",),
        SPLITTING,
        lambda beta: [make_condition("cocoercivity", inner(_DT, _DX) >= beta * norm2(_DT))],
        bounds=lambda beta: [beta >= 0],
    ),
    Theorem(
        ("negatively comonotone",),
        f"{SPLITTING}, for T⁻¹ + ρI",
        lambda rho: [make_condition("negative comonotonicity", inner(_DT, _DX) >= -rho * norm2(_DT))],
        bounds=lambda rho: [rho >= 0],
    ),
    Theorem(("Lipschitz operator",), SPLITTING, _make_lipschitz_conditions, bounds=lambda L: [L >= 0]),
    Theorem(("nonexpansive",), SPLITTING, lambda: [make_condition("nonexpansiveness", norm2(_DT) <= norm2(_DX))]),
    Theorem(
        ("firmly nonexpansive",),
        SPLITTING,
        lambda: [make_condition("firm nonexpansiveness", inner(_DT, _DX) >= norm2(_DT))],
    ),
    Theorem(
        ("averaged",),
        f"{SPLITTING}, for I + (T − I)/α",
        _make_averaged_conditions,
        bounds=lambda alpha: [alpha > 0, alpha < 1],
    ),
    Theorem(("contraction",), SPLITTING, _make_lipschitz_conditions, bounds=lambda q: [q >= 0, q < 1]),
)

# The conditions of two such classes together do not suffice for their intersection.
THEOREMS = (
    *SINGLE,
    Theorem(
        ("strongly monotone", "Lipschitz operator"), SPLITTING, lambda mu, L: [], False, bounds=lambda mu, L: [mu <= L]
    ),
    Theorem(
        ("strongly monotone", "cocoercive"),
        SPLITTING,
        lambda mu, beta: [],
        False,
        bounds=lambda mu, beta: [mu * beta <= 1],
    ),
)
