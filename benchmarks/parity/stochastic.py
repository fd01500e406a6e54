"""Randomized methods with a fixed number of components or blocks, and online learning."""

import math
from fractions import Fraction

import proofcheck as pc
from benchmarks.parity.example import (
    Case,
    bound_distance,
    build_bregman_divergence,
    build_gap,
    declare_smooth_convex,
    define_example,
    x0,
)
from proofcheck import convex, function, norm2, sqrt


def build_average(terms):
    entries = list(terms)
    return sum(entries) / len(entries)


def build_components(mu, L, n):
    return [declare_smooth_convex(mu, L, f"f{i}") for i in range(n)]


def build_table(n):
    return pc.points(" ".join(f"phi{i}" for i in range(n)))


def build_replaced(entries, index, new):
    return [*entries[:index], new, *entries[index + 1 :]]


def build_sgd_step(L, mu, gamma, v, R, n):
    fs = build_components(mu, L, n)
    x_star = build_average(fs).minimizer()
    given = [bound_distance(x0, x_star, R), build_average(norm2(f.grad(x_star)) for f in fs) <= v**2]
    return build_average(norm2(x0 - gamma * f.grad(x0) - x_star) for f in fs), given


def build_sgd(L, mu, gamma, v, R, n):
    rate = (gamma * R * (L - mu) / 2 + math.hypot(R * (gamma * (L + mu) / 2 - 1), gamma * v)) ** 2
    return Case(*build_sgd_step(L, mu, gamma, v, R, n), rate)


def build_sgd_interpolating(L, mu, gamma, n):
    return Case(*build_sgd_step(L, mu, gamma, 0, 1, n), max(1 - gamma * mu, gamma * L - 1) ** 2)


def build_saga(L, mu, n):
    fs, h, phi, gamma = build_components(mu, L, n), function("h", convex), build_table(n), 1 / (2 * (mu * n + L))
    x_star = (build_average(fs) + h).minimizer()

    def potential(x, stored):
        lag = build_average(build_bregman_divergence(f, point, x_star) for f, point in zip(fs, stored, strict=True))
        return lag + norm2(x - x_star) / (2 * n * gamma * (1 - gamma * mu))

    drift = build_average(f.grad(point) for f, point in zip(fs, phi, strict=True))
    steps = [h.prox(gamma, x0 - gamma * (f.grad(x0) - f.grad(phi[i]) + drift)) for i, f in enumerate(fs)]
    after = build_average(potential(x, build_replaced(phi, i, x0)) for i, x in enumerate(steps))
    return Case(after, potential(x0, phi) <= 1, 1 - gamma * mu)


def build_point_saga(L, mu, n):
    fs, phi, gamma = (
        build_components(mu, L, n),
        build_table(n),
        (sqrt((n - 1) ** 2 + 4 * n * L / mu) - n + 1) / (2 * L * n),
    )
    x_star = build_average(fs).minimizer()

    def potential(x, stored):
        return norm2(x - x_star) + build_average(norm2(g - f.grad(x_star)) for f, g in zip(fs, stored, strict=True)) / (
            mu * L
        )

    steps = [f.prox(gamma, x0 + gamma * (phi[i] - build_average(phi))) for i, f in enumerate(fs)]
    after = build_average(potential(x, build_replaced(phi, i, fs[i].grad(x))) for i, x in enumerate(steps))
    return Case(after, potential(x0, phi) <= 1, at_most=1 / (1 + gamma * mu))


def build_coordinate_steps(f, gamma, d):
    return [x0 - gamma * block(f.grad(x0)) for block in pc.coordinate_blocks(d)]


def build_coordinates_convex(L, gamma, d, t):
    f = declare_smooth_convex(0, L)

    def potential(k, x):
        return (1 + k * gamma * L / d) * build_gap(f, x) + L / 2 * norm2(x - f.minimizer())

    return Case(
        build_average(potential(t, x) for x in build_coordinate_steps(f, gamma, d)), potential(t - 1, x0) <= 1, 1
    )


def build_coordinates_strongly_convex(L, mu, gamma, d):
    f = declare_smooth_convex(mu, L)
    rate = 1 + (max((1 - gamma * mu) ** 2, (1 - gamma * L) ** 2) - 1) / d
    after = build_average(norm2(x - f.minimizer()) for x in build_coordinate_steps(f, gamma, d))
    return Case(after, bound_distance(x0, f.minimizer()), rate)


def build_regret(M, D, n, choose):
    """`choose` takes the set, the losses seen and the points played, and gives the next point."""
    C = pc.convex_set("C", pc.bounded_diameter(D))
    losses, played = [function(f"f{t}", convex, pc.lipschitz(M)) for t in range(n)], [C.point("x1")]
    for t in range(1, n):
        played.append(choose(C, losses[:t], played))
    return sum(f(x) - f(C.point("u")) for f, x in zip(losses, played, strict=True))


def build_online_gradient(M, D, n):
    def choose(C, seen, played):
        return C.project(played[-1] - D / (M * sqrt(n)) * seen[-1].subgradient(played[-1]))

    return Case(build_regret(M, D, n, choose), equals=M * D * sqrt(n))


def build_follow_the_leader(M, D, n):
    return Case(build_regret(M, D, n, lambda C, seen, _: sum(seen).minimizer(f"x{len(seen) + 1}", over=C)))


def build_follow_the_regularized_leader(M, D, n):
    metric = build_regret(M, D, n, lambda C, seen, played: (sum(seen) + C).prox(D / (M * sqrt(n)), played[0]))
    return Case(metric, equals=M * D * sqrt(n))


def build_online_frank_wolfe(M, D, n):
    eta, sigma = D / (2 * M) * sqrt(sqrt(Fraction(3, n) ** 3)), sqrt(min(1, Fraction(3, n)))

    def choose(C, seen, played):
        direction = played[-1] - played[0] + eta * sum(f.subgradient(x) for f, x in zip(seen, played, strict=True))
        return played[-1] + sigma * (pc.linear_minimizer(C, direction) - played[-1])

    return Case(build_regret(M, D, n, choose), at_most=4 * M * D * (n / 3) ** 0.75)


_S, _O = "stochastic_and_randomized_convex_minimization.", "online_learning.online_"
_BLOCKS, _GAME = _S + "randomized_coordinate_descent_smooth_", {"M": 1, "D": 0.5, "n": 2}

EXAMPLES = (
    define_example(_S + "sgd", build_sgd, L=1, mu=0.1, gamma=0.7, v=1, R=2, n=5),
    define_example(_S + "sgd_overparametrized", build_sgd_interpolating, L=1, mu=0.1, gamma=2.3, n=5),
    define_example(_S + "saga", build_saga, L=1, mu=0.1, n=5),
    define_example(_S + "point_saga", build_point_saga, L=1, mu=0.01, n=10),
    define_example(_BLOCKS + "convex", build_coordinates_convex, L=1, gamma=1, d=2, t=4),
    define_example(
        _BLOCKS + "strongly_convex", build_coordinates_strongly_convex, L=1, mu=0.1, gamma=Fraction(20, 11), d=2
    ),
    define_example(_O + "gradient_descent", build_online_gradient, **_GAME),
    define_example(_O + "follow_leader", build_follow_the_leader, **_GAME),
    define_example(_O + "follow_regularized_leader", build_follow_the_regularized_leader, **_GAME),
    define_example(_O + "frank_wolfe", build_online_frank_wolfe, **_GAME),
)
