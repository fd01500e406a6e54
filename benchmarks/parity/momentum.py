"""Accelerated methods on one convex function."""

from fractions import Fraction

from benchmarks.parity.example import (
    Case,
    bound_distance,
    build_gap,
    declare_smooth_convex,
    define_example,
    list_nesterov_weights,
    list_simple_weights,
    list_thetas,
    run_with_momentum,
    x0,
    y0,
)
from proofcheck import convex, function, inexact, norm2, scalar, sqrt


def build_nesterov(mu, L, n):
    f = declare_smooth_convex(mu, L)
    x = run_with_momentum(lambda y: y - f.grad(y) / L, list_nesterov_weights(n))
    return Case(build_gap(f, x), bound_distance(x0, f.minimizer()), at_most=L / (2 * list_thetas(n)[-2] ** 2))


def build_nesterov_simplified(mu, L, n):
    f = declare_smooth_convex(mu, L)
    x = run_with_momentum(lambda y: y - f.grad(y) / L, list_simple_weights(n))
    return Case(build_gap(f, x), bound_distance(x0, f.minimizer()), 2 * L / (n**2 + 5 * n + 6))


def build_nesterov_strongly_convex(mu, L, n):
    f, root = declare_smooth_convex(mu, L), sqrt(mu / L)
    x = run_with_momentum(lambda y: y - f.grad(y) / L, [(1 - root) / (1 + root)] * n)
    return Case(build_gap(f, x), build_gap(f, x0) + mu / 2 * norm2(x0 - f.minimizer()) <= 1, at_most=(1 - root) ** n)


def build_nesterov_inexact(L, epsilon, n):
    f = declare_smooth_convex(0, L)
    x = run_with_momentum(lambda y: y - inexact(f.grad(y), epsilon, relative=True) / L, list_simple_weights(n))
    return Case(build_gap(f, x), bound_distance(x0, f.minimizer()))


def build_heavy_ball(mu, L, alpha, beta, n):
    f, x, previous = declare_smooth_convex(mu, L), x0, x0
    for _ in range(n):
        previous, x = x, x - alpha * f.grad(x) + beta * (x - previous)
    return Case(build_gap(f, x), build_gap(f, x0) <= 1, at_most=(1 - alpha * mu) ** n)


def build_optimized(L, n):
    f, theta, x, y = declare_smooth_convex(0, L), list_thetas(n, 8), x0, x0
    for k in range(n):
        previous, x = x, y - f.grad(y) / L
        y = x + ((theta[k] - 1) * (x - previous) + theta[k] * (x - y)) / theta[k + 1]
    return Case(build_gap(f, y), bound_distance(x0, f.minimizer()), L / (2 * theta[n] ** 2))


def build_optimized_for_gradient(L, n):
    f, theta, x, y = declare_smooth_convex(0, L), list_thetas(n, 8)[::-1], x0, x0
    for k in range(n):
        previous, x = x, y - f.grad(y) / L
        y = x + (2 * theta[k + 1] - 1) / (2 * theta[k] - 1) * ((1 - 1 / theta[k]) * (x - previous) + x - y)
    return Case(norm2(f.grad(y)), build_gap(f, x0) <= 1, 2 * L / theta[0] ** 2)


def build_information_theoretic(mu, L, n):
    f, q, A, x, z = declare_smooth_convex(mu, L), mu / L, scalar(0), x0, x0
    for _ in range(n):
        B = ((1 + q) * A + 2 + 2 * sqrt((1 + A) * (1 + q * A))) / (1 - q) ** 2
        delta = ((1 - q) ** 2 * B - (1 + q) * A) / (2 * (1 + q + q * A))
        y = z + A / ((1 - q) * B) * (x - z)
        A, x, z = B, y - f.grad(y) / L, z + delta * (q * (y - z) - f.grad(y) / L)
    return Case(norm2(z - f.minimizer()), bound_distance(x0, f.minimizer()), 1 / (1 + q * A))


def build_triple_momentum(mu, L, n):
    f, rho, x, previous = declare_smooth_convex(mu, L), 1 - sqrt(mu / L), x0, x0
    for _ in range(n):
        push = rho**2 / (2 - rho) * (x - previous)
        previous, x = x, x + push - (1 + rho) / L * f.grad(x + push / (1 + rho))
    output = x + rho**2 / (1 - rho**2) * (x - previous)
    return Case(build_gap(f, output), bound_distance(x0, f.minimizer()), rho ** (2 * n) * L**2 / (2 * mu))


def build_robust_momentum(mu, L, lam):
    f, kappa = declare_smooth_convex(mu, L), L / mu
    rho = 1 - lam / kappa - (1 - lam) / sqrt(kappa)
    alpha, beta = (1 - rho) ** 2 * (1 + rho) / mu, kappa * rho**3 / (kappa - 1)
    weight = mu**2 * (kappa * (1 - rho**2) - 1) / (2 * rho * (1 - rho))
    previous, x, x_star, potentials = x0, y0, f.minimizer(), []
    for _ in range(2):
        y = x + beta / (alpha * L) * (x - previous)
        previous, x = x, x + beta * (x - previous) - alpha * f.grad(y)
        slack = (L - mu) * (build_gap(f, y) - mu / 2 * norm2(y - x_star)) - norm2(f.grad(y) - mu * (y - x_star)) / 2
        potentials.append(weight * norm2((x - rho**2 * previous) / (1 - rho**2) - x_star) + slack)
    return Case(potentials[1], potentials[0] <= 1, rho**2)


def build_accelerated_proximal_point(A0, gammas, n):
    f, A, x, v = function("f", convex), scalar(A0), x0, x0
    for gamma in gammas[:n]:
        alpha = (sqrt(A * gamma * (A * gamma + 4)) - A * gamma) / 2
        y = x + alpha * (v - x)
        x = f.prox(gamma, y)
        A, v = (1 - alpha) * A, v + (x - y) / alpha
    start = build_gap(f, x0) + A0 / 2 * norm2(x0 - f.minimizer())
    return Case(build_gap(f, x), start <= 1, at_most=4 / (A0 * sum(map(sqrt, gammas[:n])) ** 2))


_U = "unconstrained_convex_minimization."
_GROWING = [Fraction(10 * k, 11) for k in (1, 2, 3)]

EXAMPLES = (
    define_example(_U + "accelerated_gradient_convex", build_nesterov, mu=0, L=1, n=1),
    define_example(_U + "accelerated_gradient_convex_simplified", build_nesterov_simplified, mu=0, L=1, n=1),
    define_example(_U + "accelerated_gradient_strongly_convex", build_nesterov_strongly_convex, mu=0.1, L=1, n=2),
    define_example(_U + "inexact_accelerated_gradient", build_nesterov_inexact, L=1, epsilon=0.1, n=5),
    define_example(_U + "heavy_ball_momentum", build_heavy_ball, mu=0.1, L=1, alpha=0.5, beta=sqrt(0.475), n=2),
    define_example(_U + "optimized_gradient", build_optimized, L=3, n=4),
    define_example("low_dimensional_worst_cases_scenarios.optimized_gradient", build_optimized, L=3, n=4),
    define_example(_U + "optimized_gradient_for_gradient", build_optimized_for_gradient, L=3, n=4),
    define_example(_U + "information_theoretic_exact_method", build_information_theoretic, mu=0.001, L=1, n=15),
    define_example(_U + "triple_momentum", build_triple_momentum, mu=0.1, L=1, n=4),
    define_example(_U + "robust_momentum", build_robust_momentum, mu=0.1, L=1, lam=0.2),
    define_example(_U + "accelerated_proximal_point", build_accelerated_proximal_point, A0=5, gammas=_GROWING, n=3),
)
