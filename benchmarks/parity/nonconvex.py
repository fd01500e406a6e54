"""Functions that need not be convex."""

from dataclasses import replace
from fractions import Fraction
from itertools import pairwise

import proofcheck as pc
from benchmarks.parity.composite import C, build_mirror_descent
from benchmarks.parity.example import (
    Case,
    build_bregman_divergence,
    build_gap,
    declare_smooth_convex,
    define_example,
    run_steps,
    x0,
)
from proofcheck import function, minimum, norm2, smooth


def build_gradient_descent(L, gamma, n):
    f = function("f", smooth(L))
    run = run_steps(lambda x: x - gamma * f.grad(x), n)
    return Case(minimum(*(norm2(f.grad(x)) for x in run)), f(x0) - f(run[-1]) <= 1, 4 * L / (3 * n))


def build_lojasiewicz(L, mu, gamma, n, **_refinement):
    f = function("f", smooth(L), pc.polyak_lojasiewicz(mu))
    x = run_steps(lambda x: x - gamma * f.grad(x), n)[-1]
    return Case(build_gap(f, x), build_gap(f, x0) <= 1, at_most=(1 - mu * gamma * (2 - L * gamma)) ** n)


def build_refined(**arguments):
    return replace(build_lojasiewicz(**arguments), refine=1)


def build_difference_of_convex(mu1, mu2, L1, L2, n):
    f, g = declare_smooth_convex(mu1, L1), declare_smooth_convex(mu2, L2, "g")
    F, run = f - g, run_steps(lambda x: pc.tilted_minimizer(f, g.grad(x)), n)
    x_star = F.stationary_point()
    above = [F(x) - F(x_star) >= norm2(F.grad(x)) / (2 * (L1 - mu2)) for x in run]
    product = L1 * (L2 - mu2)  # the closed form is for L2 > L1
    bound = 2 * product / ((L1 + L2 + mu2 * (L2 / L1 - 3)) * n + product / (L1 - mu2))
    return Case(minimum(*(norm2(F.grad(x)) for x in run)), [above, F(x0) - F(x_star) <= 1], at_most=bound)


def build_no_lips(L, gamma, n):
    # Lh − f and Lh + f are convex exactly when f and h are built in this way.
    d, e = (function(name, pc.convex, pc.differentiable) for name in "de")
    f, h = (e - d) / 2, (d + e) / (2 * L)
    run = build_mirror_descent(f, h, gamma, n)
    return h, list(pairwise(run)), [C.holds(x0), f(x0) - f(run[-1]) <= 1]


def build_no_lips_forward(L, gamma, n):
    h, moves, given = build_no_lips(L, gamma, n)
    return Case(minimum(*(build_bregman_divergence(h, y, x) for x, y in moves)), given, gamma / (n * (1 - L * gamma)))


def build_no_lips_backward(L, gamma, n):
    h, moves, given = build_no_lips(L, gamma, n)
    return Case(minimum(*(build_bregman_divergence(h, x, y) for x, y in moves)), given, gamma / n)


_N = "nonconvex_optimization."
_PL, _ONE_STEP = _N + "gradient_descent_quadratic_lojasiewicz_", {"L": 1, "mu": 0.2, "gamma": 1, "n": 1}

EXAMPLES = (
    define_example(_N + "gradient_descent", build_gradient_descent, L=1, gamma=1, n=5),
    define_example("low_dimensional_worst_cases_scenarios.gradient_descent", build_gradient_descent, L=1, gamma=1, n=5),
    define_example(_PL + "naive", build_lojasiewicz, **_ONE_STEP),
    define_example(_PL + "intermediate", build_lojasiewicz, **_ONE_STEP, alpha=Fraction(2, 11)),
    define_example(_PL + "expensive", build_refined, **_ONE_STEP),
    define_example(
        _N + "difference_of_convex_algorithm", build_difference_of_convex, mu1=0.15, mu2=0.1, L1=2, L2=5, n=5
    ),
    define_example(_N + "no_lips_1", build_no_lips_forward, L=1, gamma=0.5, n=5),
    define_example(_N + "no_lips_2", build_no_lips_backward, L=1, gamma=1, n=3),
)
