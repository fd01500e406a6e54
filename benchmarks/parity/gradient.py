"""Gradient, subgradient and proximal steps on one convex function, with no momentum."""

from fractions import Fraction

from scipy.optimize import brentq

import proofcheck as pc
from benchmarks.parity.example import (
    Case,
    bound_distance,
    build_gap,
    declare_smooth_convex,
    define_example,
    list_thetas,
    run_steps,
    x0,
    y0,
)
from proofcheck import convex, function, minimum, norm2, sqrt


def build_descend(f, steps, x=x0):
    for step in steps:
        x = x - f.grad(x) * step
    return x


def build_gradient_descent(L, gamma, n):
    f = declare_smooth_convex(0, L)
    return Case(
        build_gap(f, build_descend(f, [gamma] * n)), bound_distance(x0, f.minimizer()), L / (4 * n * L * gamma + 2)
    )


def build_contraction(L, mu, gamma, n):
    x, y = (build_descend(declare_smooth_convex(mu, L), [gamma] * n, start) for start in (x0, y0))
    return Case(norm2(x - y), bound_distance(x0, y0), max(abs(1 - gamma * L), abs(1 - gamma * mu)) ** (2 * n))


def build_quadratics(mu, L, gamma, n):
    f = declare_smooth_convex(mu, L).having(pc.quadratic)
    worst = min(max(1 / (gamma * (2 * n + 1)), mu), L)
    rate = max(curvature * (1 - gamma * curvature) ** (2 * n) for curvature in (worst, L)) / 2
    return Case(build_gap(f, build_descend(f, [gamma] * n)), bound_distance(x0, f.minimizer()), rate)


def build_linear_composition(mug, Lg, typeM, muM, LM, gamma, n):
    kinds = {"gen": [pc.linear], "sym": [pc.symmetric, pc.strongly_monotone(muM)], "skew": [pc.skew_symmetric]}
    g, M = declare_smooth_convex(mug, Lg, "g"), pc.operator("M", *kinds[typeM], pc.lipschitz_operator(LM))

    def gradient(x):
        return pc.adjoint(M)(g.grad(M(x)))

    x = run_steps(lambda x: x - gamma * gradient(x), n)[-1]
    L, kappa = Lg * LM**2, mug / Lg
    root = brentq(lambda t: (1 - (2 * n + 1) * t) / (1 - t) ** (2 * n + 1) - 1 + kappa, 1e-9, 0.99)
    size = kappa * min(max(root / (kappa * L * gamma), (muM / LM) ** 2), 1)
    rate = max(size / (kappa - 1 + (1 - L * gamma * size) ** (-2 * n)), (1 - L * gamma) ** (2 * n))
    return Case(g(M(x)) - g(M(y0)), [gradient(y0) == 0, bound_distance(x0, y0)], L / 2 * rate)


def build_silver_convex(L, n):
    f, ratio = declare_smooth_convex(0, L), 1 + sqrt(2)
    steps = [(1 + ratio ** ((k & -k).bit_length() - 2)) / L for k in range(1, n + 1)]
    bound = L / (1 + sqrt(4 * ratio ** (2 * n.bit_length()) - 3))
    return Case(build_gap(f, build_descend(f, steps)), bound_distance(x0, f.minimizer()), at_most=bound)


def build_silver_strongly_convex(L, mu, n):
    def step(t):
        return (1 + L / mu * t) / (1 + t) / L

    f, z, body = declare_smooth_convex(mu, L), pc.scalar(mu / L), []
    while len(body) < n - 1:
        factor = 1 - z + sqrt(1 + (1 - z) ** 2)
        body, z = [*body, step(z / factor), *body], z * factor
    x = build_descend(f, [*body, step(z)])
    return Case(norm2(x - f.minimizer()), bound_distance(x0, f.minimizer()), ((1 - z) / (1 + z)) ** 2)


def build_under_a_quadratic(L):
    return function("f", convex, pc.quadratically_upper_bounded(L))


def build_qg_descent(L, gamma, n):
    f = build_under_a_quadratic(L)
    x = run_steps(lambda x: x - gamma * f.subgradient(x), n)[-1]
    return Case(build_gap(f, x), bound_distance(x0, f.minimizer()), L / 2 * max(1 / (2 * n * L * gamma + 1), L * gamma))


def build_qg_decreasing(L, n):
    f, x, u = build_under_a_quadratic(L), x0, 1
    for _ in range(n):
        u = (u + sqrt(u**2 + 8)) / 2
        x = x - f.subgradient(x) / (L * u)
    return Case(build_gap(f, x), bound_distance(x0, f.minimizer()), L / (2 * u))


def build_qg_heavy_ball(L, n):
    f, x, previous = build_under_a_quadratic(L), x0, x0
    for k in range(n):
        previous, x = x, x + (k * (x - previous) - f.subgradient(x) / L) / (k + 2)
    return Case(build_gap(f, x), bound_distance(x0, f.minimizer()), L / (2 * n + 2))


def search_all_directions(f, n):
    x, directions = x0, [f.subgradient(x0)]
    for _ in range(n):
        y, slope = pc.exact_search(f, x, directions)
        x, directions = y, [*directions, slope, y - x]
    return build_gap(f, x), bound_distance(x0, f.minimizer())


def build_conjugate_gradient(L, n):
    return Case(*search_all_directions(declare_smooth_convex(0, L), n), L / (2 * list_thetas(n, 8)[-1] ** 2))


def build_qg_conjugate_gradient(L, n):
    return Case(*search_all_directions(build_under_a_quadratic(L), n), L / (2 * n + 2))


def build_noisy_rate(L, mu, epsilon, n):
    high, low = (1 + epsilon) * L, (1 - epsilon) * mu
    return ((high - low) / (high + low)) ** (2 * n)


def build_line_search(L, mu, n):
    f = declare_smooth_convex(mu, L)
    x = run_steps(lambda x: pc.exact_search(f, x, f.grad(x)).point, n)[-1]
    return Case(build_gap(f, x), build_gap(f, x0) <= 1, build_noisy_rate(L, mu, 0, n))


def build_inexact_line_search(L, mu, epsilon, n):
    f = declare_smooth_convex(mu, L)
    x = run_steps(lambda x: pc.exact_search(f, x, pc.inexact(f.grad(x), epsilon, relative=True)).point, n)[-1]
    return Case(build_gap(f, x), build_gap(f, x0) <= 1, build_noisy_rate(L, mu, epsilon, n))


def build_inexact_descent(L, mu, epsilon, n):
    f, gamma = declare_smooth_convex(mu, L), 2 / ((1 + epsilon) * L + (1 - epsilon) * mu)
    x = run_steps(lambda x: x - gamma * pc.inexact(f.grad(x), epsilon, relative=True), n)[-1]
    return Case(build_gap(f, x), build_gap(f, x0) <= 1, build_noisy_rate(L, mu, epsilon, n))


def build_cyclic_coordinates(L, n):
    blocks = pc.coordinate_blocks(len(L))
    f, x = pc.block_smooth(function("f"), blocks, L), x0
    for k in range(n):
        x = x - blocks[k % len(L)](f.grad(x)) / L[k % len(L)]
    return Case(build_gap(f, x), bound_distance(x0, f.minimizer()))


def build_subgradient(M, n, gamma):
    f = function("f", convex, pc.lipschitz(M))
    run = run_steps(lambda x: x - gamma * f.subgradient(x), n)
    return Case(minimum(*(build_gap(f, x) for x in run)), bound_distance(x0, f.minimizer()), M / sqrt(n + 1))


def build_epsilon_subgradient(M, n, gamma, eps, R):
    f = function("f", convex)
    run = run_steps(lambda x: x - gamma * pc.epsilon_subgradient(f, x, eps), n)
    slopes = [*(pc.epsilon_subgradient(f, x, eps) for x in run[:-1]), f.subgradient(run[-1])]
    given = [bound_distance(x0, f.minimizer(), R), [norm2(slope) <= M**2 for slope in slopes]]
    bound = R**2 / (2 * (n + 1) * gamma) + eps + gamma * M**2 / 2
    return Case(minimum(*(build_gap(f, x) for x in run)), given, at_most=bound)


def build_secant_and_error_bound(mu, L, gamma, n):
    f = function("f", pc.differentiable)
    given = [bound_distance(x0, y0), pc.restricted_secant(f, mu, at=y0), pc.error_bound(f, L, at=y0)]
    return Case(norm2(build_descend(f, [gamma] * n) - y0), given, (1 - 2 * gamma * mu + (gamma * L) ** 2) ** n)


def build_proximal_point(gamma, n):
    f = function("f", convex)
    return Case(
        build_gap(f, run_steps(lambda x: f.prox(gamma, x), n)[-1]),
        bound_distance(x0, f.minimizer()),
        1 / (4 * gamma * n),
    )


def build_polyak_distance(L, mu, gamma):
    f = declare_smooth_convex(mu, L)
    given = [bound_distance(x0, f.minimizer()), gamma * norm2(f.grad(x0)) == 2 * build_gap(f, x0)]
    rate = (gamma * L - 1) * (1 - gamma * mu) / (gamma * (L + mu) - 1)
    return Case(norm2(build_descend(f, [gamma]) - f.minimizer()), given, rate)


def build_polyak_value(L, mu, gamma):
    f = declare_smooth_convex(mu, L)
    given = [build_gap(f, x0) <= 1, norm2(f.grad(x0)) == 2 * L * (2 - L * gamma) * build_gap(f, x0)]
    return Case(
        build_gap(f, build_descend(f, [gamma])), given, (gamma * L - 1) * (L * gamma * (3 - gamma * (L + mu)) - 1)
    )


_U = "unconstrained_convex_minimization."
_THIRD, _POLYAK = Fraction(1, 3), {"L": 1, "mu": 0.1, "gamma": Fraction(20, 11)}
_NOISY = {"L": 1, "mu": 0.1, "epsilon": 0.1}
_SCS_ONLY = "ours is the published value; PEPit runs this one with SCS, and exceeds our certified upper bound"

EXAMPLES = (
    define_example(_U + "gradient_descent", build_gradient_descent, L=3, gamma=_THIRD, n=4),
    define_example("tutorials.gradient_descent_contraction", build_contraction, L=1, mu=0.1, gamma=1, n=1),
    define_example(_U + "gradient_descent_quadratics", build_quadratics, mu=0.3, L=3, gamma=_THIRD, n=4),
    define_example(
        _U + "gradient_descent_lc",
        build_linear_composition,
        _SCS_ONLY,
        mug=0.3,
        Lg=3,
        typeM="gen",
        muM=0.1,
        LM=1,
        gamma=_THIRD,
        n=3,
    ),
    define_example(_U + "gradient_descent_silver_stepsize_convex", build_silver_convex, L=10, n=7),
    define_example(
        _U + "gradient_descent_silver_stepsize_strongly_convex", build_silver_strongly_convex, L=3.2, mu=0.1, n=8
    ),
    define_example(_U + "gradient_descent_qg_convex", build_qg_descent, L=1, gamma=0.2, n=4),
    define_example(_U + "gradient_descent_qg_convex_decreasing", build_qg_decreasing, L=1, n=6),
    define_example(_U + "heavy_ball_momentum_qg_convex", build_qg_heavy_ball, L=1, n=5),
    define_example(_U + "conjugate_gradient", build_conjugate_gradient, L=1, n=2),
    define_example(_U + "conjugate_gradient_qg_convex", build_qg_conjugate_gradient, L=1, n=12),
    define_example(_U + "gradient_exact_line_search", build_line_search, L=1, mu=0.1, n=2),
    define_example(_U + "inexact_gradient_exact_line_search", build_inexact_line_search, **_NOISY, n=2),
    define_example(_U + "inexact_gradient_descent", build_inexact_descent, **_NOISY, n=2),
    define_example("low_dimensional_worst_cases_scenarios.inexact_gradient", build_inexact_descent, **_NOISY, n=6),
    define_example(_U + "cyclic_coordinate_descent", build_cyclic_coordinates, L=[1, 2, 10], n=9),
    define_example(_U + "subgradient_method", build_subgradient, M=2, n=6, gamma=1 / (2 * sqrt(7))),
    define_example(
        _U + "epsilon_subgradient_method", build_epsilon_subgradient, M=2, n=6, gamma=1 / sqrt(7), eps=0.1, R=1
    ),
    define_example(_U + "subgradient_method_rsi_eb", build_secant_and_error_bound, mu=0.1, L=1, gamma=0.1, n=4),
    define_example(_U + "proximal_point", build_proximal_point, gamma=3, n=4),
    define_example("adaptive_methods.polyak_steps_in_distance_to_optimum", build_polyak_distance, **_POLYAK),
    define_example("adaptive_methods.polyak_steps_in_function_value", build_polyak_value, **_POLYAK),
)
