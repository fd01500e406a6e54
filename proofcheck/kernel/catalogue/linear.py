"""Linear operators and quadratic functions. Any linear combination of their samples is a sample too."""

from dataclasses import replace

from proofcheck.kernel.catalogue import operators
from proofcheck.kernel.catalogue.formula import Formula, inner, norm2
from proofcheck.kernel.catalogue.sources import DEFINITION, LINEAR
from proofcheck.kernel.catalogue.theorem import (
    FIRST,
    SECOND,
    Condition,
    Property,
    Theorem,
    make_condition,
    make_matrix_condition,
)
from proofcheck.kernel.syntax.build import ZERO_VECTOR, substitute
from proofcheck.kernel.syntax.node import Node

_X, _G = FIRST.x, FIRST.g
_NORM_BOUNDS = ("Lipschitz operator", "nonexpansive", "contraction")

PROPERTIES = (
    Property("linear", subject_sort="operator", is_closed_under_means=True),
    Property(
        "symmetric", subject_sort="operator", implies=("linear",), is_closed_under_means=True, aliases=("self-adjoint",)
    ),
    Property("skew-symmetric", subject_sort="operator", implies=("linear", "monotone"), is_closed_under_means=True),
    Property(
        "orthogonal projection", subject_sort="operator", implies=("linear", "symmetric", "monotone", "nonexpansive")
    ),
    Property("quadratic", implies=("differentiable",), is_closed_under_means=True),
)

_SYMMETRY = make_condition("symmetry", inner(_G, SECOND.x) == inner(_X, SECOND.g))
_SKEW = (
    make_condition("skew symmetry", inner(_G, SECOND.x) == -inner(_X, SECOND.g)),
    make_condition("skew symmetry at one point", inner(_G, _X) == 0),
)
_PROJECTION = (
    make_condition("orthogonal projection", inner(_G, SECOND.x - SECOND.g) == 0),
    make_condition("orthogonal projection at one point", inner(_G, _X - _G) == 0),
)
# Added up around three samples, this says that the Hessian is symmetric.
_TRAPEZOID = make_condition("trapezoid rule", FIRST.f - SECOND.f == inner(_G + SECOND.g, _X - SECOND.x) / 2)


def _make_spectrum_bound(low: Formula | int, high: Formula) -> Node:
    return inner(_G - _X * low, high * _X - _G) >= 0


def _make_symmetric_conditions(low: Formula | int, high: Formula) -> list[Condition]:
    return [_SYMMETRY, make_matrix_condition("eigenvalues", _make_spectrum_bound(low, high), "linear")]


def _make_quadratic_conditions(low: Formula | int, high: Formula) -> list[Condition]:
    return [_TRAPEZOID, make_matrix_condition("eigenvalues", _make_spectrum_bound(low, high), "affine")]


def _specialize_to_matrices(theorem: Theorem) -> Theorem:
    """Return `theorem` for linear operators: its condition between the origin and any combination of the samples."""
    origin = {SECOND.x.node: ZERO_VECTOR, SECOND.g.node: ZERO_VECTOR}

    def conditions(*constants: Formula) -> list[Condition]:
        return [
            replace(
                condition,
                name=f"{condition.name} of a matrix",
                relation=substitute(condition.relation, origin),
                span="linear",
            )
            for condition in theorem.conditions(*constants)
        ]

    exact = theorem.properties[0] in _NORM_BOUNDS
    citation = f"{LINEAR}, Theorem 3.1" if exact else DEFINITION
    return Theorem(("linear", *theorem.properties), citation, conditions, exact, exact_with_adjoint=exact)


_SYMMETRIC = f"{LINEAR}, Theorem 3.3"
_QUADRATIC = f"{LINEAR}, Theorem 3.9"

# With no bound on the matrix, no closed condition says that a combination of points which is zero has the value zero.
THEOREMS = (
    Theorem(("linear",), DEFINITION, list, exact=False),
    *map(_specialize_to_matrices, operators.SINGLE),
    Theorem(("symmetric",), DEFINITION, lambda: [_SYMMETRY], exact=False),
    Theorem(("symmetric", "Lipschitz operator"), _SYMMETRIC, lambda L: _make_symmetric_conditions(-L, L)),
    Theorem(("symmetric", "monotone", "Lipschitz operator"), _SYMMETRIC, lambda L: _make_symmetric_conditions(0, L)),
    Theorem(("symmetric", "strongly monotone", "Lipschitz operator"), _SYMMETRIC, _make_symmetric_conditions),
    Theorem(
        ("symmetric", "weakly monotone", "Lipschitz operator"),
        _SYMMETRIC,
        lambda rho, L: _make_symmetric_conditions(-rho, L) + _make_symmetric_conditions(-L, L),
    ),
    Theorem(("skew-symmetric",), DEFINITION, lambda: _SKEW, exact=False),
    Theorem(
        ("skew-symmetric", "Lipschitz operator"),
        f"{LINEAR}, Corollary 3.2",
        lambda L: [*_SKEW, make_matrix_condition("singular values", norm2(_G) <= L**2 * norm2(_X), "linear")],
    ),
    Theorem(("orthogonal projection",), "the projection onto the span of the values", lambda: _PROJECTION),
    Theorem(("quadratic",), DEFINITION, lambda: [_TRAPEZOID], exact=False),
    Theorem(
        ("quadratic", "convex"),
        DEFINITION,
        lambda: [make_matrix_condition("curvature", inner(_G, _X) >= 0, "affine")],
        exact=False,
    ),
    Theorem(
        ("quadratic", "strongly convex"),
        DEFINITION,
        lambda mu: [make_matrix_condition("least curvature", inner(_G, _X) >= mu * norm2(_X), "affine")],
        exact=False,
    ),
    Theorem(("quadratic", "smooth"), _QUADRATIC, lambda L: _make_quadratic_conditions(-L, L)),
    Theorem(("quadratic", "convex", "smooth"), _QUADRATIC, lambda L: _make_quadratic_conditions(0, L)),
    Theorem(("quadratic", "strongly convex", "smooth"), _QUADRATIC, _make_quadratic_conditions),
)
