"""Random members of each class, built from its definition, and the slack of a condition on their samples."""

import math

import numpy as np

from proofcheck.kernel.catalogue.theorem import FIRST, SECOND
from proofcheck.kernel.syntax.build import make_gap
from proofcheck.kernel.syntax.node import walk_subtrees

SIZE = 3
CONSTANTS = {"mu": 0.25, "L": 2.0, "rho": 0.5, "M": 1.5, "D": 3.0, "R": 1.5, "beta": 0.5, "alpha": 0.75, "q": 0.5}
MU, L, RHO, M, D, R, BETA, ALPHA, Q = CONSTANTS.values()
EYE = np.eye(SIZE)

_ARITHMETIC = {
    "add": lambda *terms: sum(terms),
    "mul": lambda a, b: a * b,
    "div": lambda a, b: a / b,
    "pow": lambda a, b: a**b,
    "inner": np.dot,
    "norm": np.linalg.norm,
    "zero": lambda: np.zeros(SIZE),
}


def compute_slack(relation, first, second):
    """Not negative where the relation holds between two samples (x, g, f)."""
    result = {}
    for placeholder, sample in ((FIRST, first), (SECOND, second)):
        result.update(zip((placeholder.x.node, placeholder.g.node, placeholder.f.node), sample, strict=True))
    difference = make_gap(relation)
    for node in walk_subtrees(difference):
        if node not in result:
            result[node] = float(node.number) if node.op == "num" else _ARITHMETIC[node.op](*map(result.get, node.args))
    return -abs(result[difference]) if relation.op == "eq" else result[difference]


def draw_rotation(rng):
    return np.linalg.qr(rng.normal(size=(SIZE, SIZE)))[0]


def draw_spectrum(rng, low, high):
    """A symmetric matrix whose eigenvalues reach both ends."""
    basis = draw_rotation(rng)
    return basis @ np.diag([low, high, rng.uniform(low, high)]) @ basis.T


def draw_skew_matrix(rng, size):
    half = rng.normal(size=(SIZE, SIZE))
    return (half - half.T) * size / np.linalg.norm(half - half.T, 2)


def make_matrix_member(A):
    return lambda x: (x, A @ x, 0.0)


def make_nonlinear_member(rng, low, high):
    """Curvature `low` on one side of each of some orthogonal planes and `high` on the other; stationary at 0."""
    basis = draw_rotation(rng)

    def sample(x):
        t = basis @ x
        slope = np.where(t < 0, low, high) * t
        return x, basis.T @ slope, slope @ t / 2

    return sample


def make_quadratic_member(rng, low, high):
    A = draw_spectrum(rng, low, high)
    return lambda x: (x, A @ x, x @ A @ x / 2 + 1)


def make_polyhedral_member(rng, curvature=0.0, offsets=1.0):
    rows = rng.normal(size=(5, SIZE))
    rows *= M / np.linalg.norm(rows, axis=1, keepdims=True)
    heights = offsets * rng.normal(size=5)

    def sample(x):
        numerator = np.argmax(rows @ x + heights)
        return x, rows[numerator] + curvature * x, rows[numerator] @ x + heights[numerator] + curvature * x @ x / 2

    return sample


def make_huber_member(_):
    def sample(x):
        g = L * x * min(1, M / (L * np.linalg.norm(x)))
        return x, g, g @ x - g @ g / (2 * L)

    return sample


def make_oscillating_member(_):
    """Lipschitz, but not convex."""
    return lambda x: (x, M * np.cos(x) / math.sqrt(SIZE), M * np.sin(x).sum() / math.sqrt(SIZE))


def make_valley_member(rng):
    """Half the squared distance to a wavy surface, measured along one axis: PL but not convex."""

    def sample(x):
        height = x[0] - math.sin(x[1])
        return x, MU * height * np.array([1, -math.cos(x[1]), 0]), MU * height**2 / 2

    return sample


def make_squared_maximum(_):
    """Convex and below L‖x‖²/2, but not differentiable."""

    def sample(x):
        numerator = np.argmax(abs(x))
        return x, L * x[numerator] * EYE[numerator], L * x[numerator] ** 2 / 2

    return sample


def make_ball_member(radius):
    def sample(x):
        inside = x * min(1, radius / np.linalg.norm(x))
        return inside, x - inside, 0.0

    return sample


def make_folded_member(rng, identity, weight):
    """`identity`·I + `weight`·N, for an N that is nonexpansive and not linear."""
    first, second = draw_rotation(rng), draw_rotation(rng)
    return lambda x: (x, identity * x + weight * second @ abs(first @ x), 0.0)


def make_monotone_member(rng, modulus):
    turn = draw_skew_matrix(rng, 1)
    return lambda x: (x, turn @ x + np.sign(x) + modulus * x, 0.0)


def make_inverse_member(sample):
    return lambda u: (sample(u)[1], u, 0.0)


def make_disc_member(rng, center, radius):
    return make_matrix_member(center * EYE + radius * draw_rotation(rng))


def make_projection_member(rng):
    basis = draw_rotation(rng)[:2]
    return make_matrix_member(basis.T @ basis)


# For the properties of each theorem: a maker of members, which maps a random vector to a sample.
MEMBERS = {
    ("differentiable",): make_oscillating_member,
    ("convex",): make_polyhedral_member,
    ("strongly convex",): lambda rng: make_polyhedral_member(rng, MU),
    ("weakly convex",): lambda rng: make_polyhedral_member(rng, -RHO),
    ("smooth",): lambda rng: make_nonlinear_member(rng, -L, L),
    ("convex", "smooth"): lambda rng: make_nonlinear_member(rng, 0, L),
    ("strongly convex", "smooth"): lambda rng: make_nonlinear_member(rng, MU, L),
    ("weakly convex", "smooth"): lambda rng: make_nonlinear_member(rng, -RHO, L),
    ("Lipschitz",): make_oscillating_member,
    ("convex", "Lipschitz"): make_polyhedral_member,
    ("convex", "smooth", "Lipschitz"): make_huber_member,
    ("PL",): make_valley_member,
    ("quadratically upper bounded",): make_squared_maximum,
    ("convex", "quadratically upper bounded"): make_squared_maximum,
    ("support function",): lambda rng: make_polyhedral_member(rng, offsets=0),
    ("support function", "Lipschitz"): lambda rng: make_polyhedral_member(rng, offsets=0),
    ("convex set",): lambda _: make_ball_member(1),
    ("bounded diameter",): lambda _: make_ball_member(D / 2),
    ("bounded radius",): lambda _: make_ball_member(R),
    ("monotone",): lambda rng: make_monotone_member(rng, 0),
    ("strongly monotone",): lambda rng: make_monotone_member(rng, MU),
    ("weakly monotone",): lambda rng: make_monotone_member(rng, -RHO),
    ("cocoercive",): lambda rng: make_inverse_member(make_monotone_member(rng, BETA)),
    ("negatively comonotone",): lambda rng: make_inverse_member(make_monotone_member(rng, -RHO)),
    ("Lipschitz operator",): lambda rng: make_folded_member(rng, 0, L),
    ("nonexpansive",): lambda rng: make_folded_member(rng, 0, 1),
    ("firmly nonexpansive",): lambda rng: make_folded_member(rng, 0.5, 0.5),
    ("averaged",): lambda rng: make_folded_member(rng, 1 - ALPHA, ALPHA),
    ("contraction",): lambda rng: make_folded_member(rng, 0, Q),
    ("strongly monotone", "Lipschitz operator"): lambda rng: make_folded_member(rng, (L + MU) / 2, (L - MU) / 2),
    ("strongly monotone", "cocoercive"): lambda rng: make_nonlinear_member(rng, MU, 1 / BETA),
    ("linear",): lambda rng: make_matrix_member(rng.normal(size=(SIZE, SIZE))),
    ("linear", "monotone"): lambda rng: make_matrix_member(draw_skew_matrix(rng, 1) + draw_spectrum(rng, 0, 1)),
    ("linear", "strongly monotone"): lambda rng: make_matrix_member(draw_skew_matrix(rng, 1) + MU * EYE),
    ("linear", "weakly monotone"): lambda rng: make_matrix_member(draw_skew_matrix(rng, 1) - RHO * EYE),
    ("linear", "cocoercive"): lambda rng: make_inverse_member(
        make_matrix_member(draw_skew_matrix(rng, 1) + BETA * EYE)
    ),
    ("linear", "negatively comonotone"): lambda rng: make_inverse_member(
        make_matrix_member(draw_skew_matrix(rng, 1) - RHO * EYE)
    ),
    ("linear", "Lipschitz operator"): lambda rng: make_disc_member(rng, 0, L),
    ("linear", "nonexpansive"): lambda rng: make_disc_member(rng, 0, 1),
    ("linear", "firmly nonexpansive"): lambda rng: make_disc_member(rng, 0.5, 0.5),
    ("linear", "averaged"): lambda rng: make_disc_member(rng, 1 - ALPHA, ALPHA),
    ("linear", "contraction"): lambda rng: make_disc_member(rng, 0, Q),
    ("symmetric",): lambda rng: make_matrix_member(draw_spectrum(rng, -5, 5)),
    ("symmetric", "Lipschitz operator"): lambda rng: make_matrix_member(draw_spectrum(rng, -L, L)),
    ("symmetric", "monotone", "Lipschitz operator"): lambda rng: make_matrix_member(draw_spectrum(rng, 0, L)),
    ("symmetric", "strongly monotone", "Lipschitz operator"): lambda rng: make_matrix_member(draw_spectrum(rng, MU, L)),
    ("symmetric", "weakly monotone", "Lipschitz operator"): lambda rng: make_matrix_member(draw_spectrum(rng, -RHO, L)),
    ("skew-symmetric",): lambda rng: make_matrix_member(draw_skew_matrix(rng, 5)),
    ("skew-symmetric", "Lipschitz operator"): lambda rng: make_matrix_member(draw_skew_matrix(rng, L)),
    ("orthogonal projection",): make_projection_member,
    ("quadratic",): lambda rng: make_quadratic_member(rng, -5, 5),
    ("quadratic", "convex"): lambda rng: make_quadratic_member(rng, 0, 5),
    ("quadratic", "strongly convex"): lambda rng: make_quadratic_member(rng, MU, 5),
    ("quadratic", "smooth"): lambda rng: make_quadratic_member(rng, -L, L),
    ("quadratic", "convex", "smooth"): lambda rng: make_quadratic_member(rng, 0, L),
    ("quadratic", "strongly convex", "smooth"): lambda rng: make_quadratic_member(rng, MU, L),
}
