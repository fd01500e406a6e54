"""Sums of convex functions: proximal gradient, splitting, Frank–Wolfe, Bregman and inexact proximal methods."""

import math
from fractions import Fraction
from itertools import pairwise

import proofcheck as pc
from benchmarks.parity.example import (
    Case,
    bound_distance,
    build_bregman_divergence,
    build_gap,
    declare_smooth_convex,
    define_example,
    list_nesterov_weights,
    list_simple_weights,
    list_thetas,
    run_steps,
    run_with_momentum,
    x0,
    y0,
)
from proofcheck import convex, differentiable, function, minimum, norm2, sqrt

g, C = function("g", convex), pc.convex_set("C")


def build_forward_backward(f, gamma):
    return lambda x: g.prox(gamma, x - gamma * f.grad(x))


def build_proximal_gradient(L, mu, gamma, n, traits=()):
    f = declare_smooth_convex(mu, L).having(*traits)
    x, x_star = run_steps(build_forward_backward(f, gamma), n)[-1], (f + g).minimizer()
    return Case(norm2(x - x_star), bound_distance(x0, x_star), max(abs(1 - gamma * mu), abs(1 - gamma * L)) ** (2 * n))


def build_proximal_gradient_quadratics(L, mu, gamma, n):
    return build_proximal_gradient(L, mu, gamma, n, [pc.quadratic])


def build_fista(mu, L, n):
    f = declare_smooth_convex(mu, L)
    x = run_with_momentum(build_forward_backward(f, 1 / L), list_nesterov_weights(n))
    return Case(build_gap(f + g, x), bound_distance(x0, (f + g).minimizer()), at_most=L / (2 * list_thetas(n)[-2] ** 2))


def build_fista_simplified(mu, L, n):
    f = declare_smooth_convex(mu, L)
    x = run_with_momentum(build_forward_backward(f, 1 / L), list_simple_weights(n))
    return Case(build_gap(f + g, x), bound_distance(x0, (f + g).minimizer()), 2 * L / (n**2 + 5 * n + 2))


def build_reflected(first, second, alpha, w):
    """The two proximal points of a Douglas–Rachford step."""
    x = first.prox(alpha, w)
    return x, second.prox(alpha, 2 * x - w)


def build_relaxed(first, second, alpha, theta):
    def step(w):
        x, y = build_reflected(first, second, alpha, w)
        return w + theta * (y - x)

    return step


def build_douglas_rachford(L, alpha, theta, n):
    f = declare_smooth_convex(0, L)
    _, y = build_reflected(f, g, alpha, run_steps(build_relaxed(f, g, alpha, theta), n - 1)[-1])
    return Case(build_gap(f + g, y), bound_distance(f.prox(alpha, x0), (f + g).minimizer()))


def build_douglas_rachford_contraction(mu, L, alpha, theta, n):
    w, z = (run_steps(build_relaxed(g, declare_smooth_convex(mu, L), alpha, theta), n, start)[-1] for start in (x0, y0))
    return Case(norm2(w - z), bound_distance(x0, y0), max(1 / (1 + alpha * mu), alpha * L / (1 + alpha * L)) ** (2 * n))


def build_accelerated_douglas_rachford(mu, L, alpha, n):
    f, theta, u, w = declare_smooth_convex(mu, L), (1 - alpha * L) / (1 + alpha * L), x0, x0
    for k in range(n):
        x, y = build_reflected(f, g, alpha, u)
        previous, w = w, u + theta * (y - x)
        u = w + Fraction(max(k - 1, 0), k + 2) * (w - previous)
    x_star = (f + g).minimizer()
    return Case(
        build_gap(f + g, y),
        bound_distance(x0, x_star + alpha * f.grad(x_star)),
        at_most=2 / (alpha * theta * (n + 3) ** 2),
    )


def build_three_operators(mu1, L1, L3, alpha, theta, n):
    f, h = declare_smooth_convex(mu1, L1), declare_smooth_convex(0, L3, "h")

    def step(w):
        x = g.prox(alpha, w)
        return w + theta * (f.prox(alpha, 2 * x - w - alpha * h.grad(x)) - x)

    return Case(norm2(run_steps(step, n)[-1] - run_steps(step, n, y0)[-1]), bound_distance(x0, y0))


def build_frank_wolfe(L, D, n, **_no_ball):
    f, hull = declare_smooth_convex(0, L), C.having(pc.bounded_diameter(D))
    x = hull.point("x0")
    for k in range(n):
        x = x + Fraction(2, k + 2) * (pc.linear_minimizer(hull, f.grad(x)) - x)
    return Case(f(x) - f(f.minimizer(over=hull)), hull.holds(x), at_most=2 * L * D**2 / (n + 2))


def build_bregman_proximal_point(gamma, n):
    h, x_star = function("h", convex), g.minimizer()
    slope = h.subgradient(x0)
    distance = h(x_star) - h(x0) - slope @ (x_star - x0)
    for _ in range(n):
        x, slope = pc.bregman_prox(g, h, gamma, slope)
    return Case(build_gap(g, x), distance <= 1, 1 / (gamma * n))


def build_mirror_descent(f, h, gamma, n):
    """The run of NoLips over the set C."""
    return run_steps(lambda x: pc.bregman_gradient(h + C, gamma, f.grad(x), h.grad(x)).point, n)


def build_convex_no_lips(L, gamma, n):
    # f is L-smooth relative to h exactly when h = (f + d)/L for a convex d.
    f, d = (function(name, convex, differentiable) for name in "fd")
    h, x_star = (f + d) / L, f.minimizer(over=C)
    return f, h, build_mirror_descent(f, h, gamma, n), x_star


def build_no_lips_value(L, gamma, n):
    f, h, run, x_star = build_convex_no_lips(L, gamma, n)
    return Case(f(run[-1]) - f(x_star), build_bregman_divergence(h, x_star, x0) <= 1, 1 / (gamma * n))


def build_no_lips_divergence(L, gamma, n):
    _, h, run, x_star = build_convex_no_lips(L, gamma, n)
    shortest = minimum(*(build_bregman_divergence(h, x, y) for x, y in pairwise(run)))
    return Case(shortest, build_bregman_divergence(h, x_star, x0) <= 1, Fraction(2, n * (n - 1)))


def build_rounded_sqrt(value):
    """To 12 decimals. The proof at the exact roots needs more cancellation among them than the kernel can expand."""
    return Fraction(math.isqrt(math.floor(value * 10**24)), 10**12)


def build_improved_interior(L, mu, c, lam, n):
    f, h = declare_smooth_convex(0, L), function("h", pc.strongly_convex(mu), differentiable)
    x_star, weight, x, z = f.minimizer(over=C), c, x0, x0
    for _ in range(n):
        alpha = (build_rounded_sqrt(weight * lam * (weight * lam + 4)) - weight * lam) / 2
        weight = (1 - alpha) * weight
        z = pc.bregman_gradient(h + C, alpha / weight, f.grad(x + alpha * (z - x)), h.grad(z)).point
        x = x + alpha * (z - x)
    given = [c * build_bregman_divergence(h, x_star, x0) + f(x0) - f(x_star) <= 1, C.holds(x)]
    return Case(f(x) - f(x_star), given, at_most=4 * L / (c * (n + 1) ** 2))


def build_inexact_forward_backward(L, zeta, n):
    f, eta, A, x, z = declare_smooth_convex(0, L), (1 - zeta**2) / L, 0, x0, x0
    given = [bound_distance(x0, (f + g).minimizer())]
    for _ in range(n):
        a = (eta + sqrt(eta**2 + 4 * eta * A)) / 2
        y = x + a / (A + a) * (z - x)
        x, v, error = pc.inexact_prox(g, 1 / L, y - f.grad(y) / L)
        given.append(error <= (zeta / L) ** 2 / 2 * norm2(v + f.grad(y)))
        A, z = A + a, z - a * (v + f.grad(y))
    return Case(build_gap(f + g, x), given, at_most=2 / (eta * n**2))


def build_inexact_douglas_rachford(mu, L, n, gamma, sigma):
    f, z = declare_smooth_convex(mu, L), x0
    x_star = (f + g).minimizer()
    z_star = x_star + gamma * f.grad(x_star)
    given = [bound_distance(x0, z_star)]
    for _ in range(n):
        x, v, error = pc.inexact_prox(f, gamma, z, dual="subgradient")
        y = g.prox(gamma, x - gamma * v)
        given.append(error <= sigma**2 / 2 * norm2(y - z + gamma * v))
        z = z + y - x
    low, high = gamma * mu, (1 - sigma) * gamma * L
    rate = max((1 - sigma + sigma * low) / (1 - sigma + low), (sigma + high) / (1 + high))
    return Case(norm2(z - z_star), given, rate ** (2 * n))


def build_inexact_proximal_point(n, gamma, sigma):
    x, given = x0, [bound_distance(x0, g.minimizer())]
    for _ in range(n):
        y, _, error = pc.inexact_prox(g, gamma, x, dual="subgradient")
        given.append(error <= sigma**2 / 2 * norm2(y - x))
        x = y
    return Case(build_gap(g, x), given, at_most=(1 + sigma) / (4 * gamma * n ** math.sqrt(1 - sigma**2)))


_C, _I = "composite_convex_minimization.", "inexact_proximal_methods."

EXAMPLES = (
    define_example(_C + "proximal_gradient", build_proximal_gradient, L=1, mu=0.1, gamma=1, n=2),
    define_example(_C + "proximal_gradient_quadratics", build_proximal_gradient_quadratics, L=1, mu=0.1, gamma=1, n=2),
    define_example(_C + "accelerated_proximal_gradient", build_fista, mu=0, L=1, n=4),
    define_example(_C + "accelerated_proximal_gradient_simplified", build_fista_simplified, mu=0, L=1, n=4),
    define_example(_C + "douglas_rachford_splitting", build_douglas_rachford, L=1, alpha=1, theta=1, n=9),
    define_example(
        _C + "douglas_rachford_splitting_contraction",
        build_douglas_rachford_contraction,
        mu=0.1,
        L=1,
        alpha=3,
        theta=1,
        n=2,
    ),
    define_example(
        _C + "accelerated_douglas_rachford_splitting", build_accelerated_douglas_rachford, mu=0.1, L=1, alpha=0.9, n=2
    ),
    define_example(_C + "three_operator_splitting", build_three_operators, mu1=0.1, L1=10, L3=1, alpha=1, theta=1, n=4),
    define_example(_C + "frank_wolfe", build_frank_wolfe, L=1, D=1, R=math.inf, center=None, n=10),
    define_example("low_dimensional_worst_cases_scenarios.frank_wolfe", build_frank_wolfe, L=1, D=1, n=10),
    define_example(_C + "bregman_proximal_point", build_bregman_proximal_point, gamma=3, n=5),
    define_example(_C + "no_lips_in_function_value", build_no_lips_value, L=1, gamma=0.5, n=3),
    define_example(_C + "no_lips_in_bregman_divergence", build_no_lips_divergence, L=1, gamma=1, n=10),
    define_example(_C + "improved_interior_algorithm", build_improved_interior, L=1, mu=1, c=1, lam=1, n=5),
    define_example(_I + "accelerated_inexact_forward_backward", build_inexact_forward_backward, L=1.3, zeta=0.45, n=11),
    define_example(
        _I + "partially_inexact_douglas_rachford_splitting",
        build_inexact_douglas_rachford,
        mu=0.1,
        L=5,
        n=5,
        gamma=1.4,
        sigma=0.2,
    ),
    define_example(
        _I + "relatively_inexact_proximal_point_algorithm", build_inexact_proximal_point, n=8, gamma=10, sigma=0.65
    ),
)
