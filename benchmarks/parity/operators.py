"""Fixed points, monotone inclusions and projections."""

import math
from dataclasses import replace
from fractions import Fraction

import proofcheck as pc
from benchmarks.parity.example import Case, bound_distance, declare_smooth_convex, define_example, run_steps, x0, y0
from proofcheck import cocoercive, lipschitz_operator, monotone, norm2, operator, strongly_monotone

T, A = operator("T", pc.nonexpansive), operator("A", monotone)
C, D = pc.convex_set("C"), pc.convex_set("D")


def build_anchored(T, weights):
    x = x0
    for weight in weights:
        x = T(x) + weight * (x0 - T(x))
    return x


def build_harmonic(n):
    return [Fraction(1, k + 2) for k in range(n)]


def build_halpern(n):
    x = build_anchored(T, build_harmonic(n))
    return Case(norm2(x - T(x)), bound_distance(x0, T.fixed_point()), Fraction(2, n + 1) ** 2)


def build_inconsistent_halpern(n):
    x, x_star = build_anchored(T, build_harmonic(n)), pc.least_displaced_point(T)
    bound = ((math.sqrt(13 + sum(build_harmonic(n - 1))) + 1) / (n + 1)) ** 2
    return Case(norm2(x - T(x) - (x_star - T(x_star))), bound_distance(x0, x_star), at_most=bound)


def build_contractive_halpern(n, gamma):
    S = operator("S", pc.contraction(1 / gamma))
    x = build_anchored(S, [1 / sum(gamma ** (2 * j) for j in range(k + 2)) for k in range(n)])
    return Case(
        norm2(x - S(x)),
        bound_distance(x0, S.fixed_point()),
        ((1 + 1 / gamma) / sum(gamma**j for j in range(n + 1))) ** 2,
    )


def build_mann(weights):
    x = x0
    for weight in weights:
        x = x + weight * (T(x) - x)
    return norm2(x - T(x)) / 4, bound_distance(x0, T.fixed_point())


def build_mann_constant(n, gamma):
    return Case(*build_mann([gamma] * n), Fraction(n**n, (n + 1) ** (n + 1)) / (4 * gamma * (1 - gamma)))


def build_mann_increasing(n):
    return Case(*build_mann([1 - weight for weight in build_harmonic(n)]))


def build_proximal_point(alpha, n):
    *_, previous, x = run_steps(lambda x: A.resolvent(alpha, x), n)
    return Case(norm2(x - previous), bound_distance(x0, A.zero()), Fraction((n - 1) ** (n - 1), n**n))


def build_accelerated_proximal_point(alpha, n):
    x = y = earlier = x0
    for k in range(n - 1):
        new = A.resolvent(alpha, y)
        x, y, earlier = new, new + Fraction(k, k + 2) * (new - 2 * x + earlier), y
    return Case(norm2(A.resolvent(alpha, y) - y), bound_distance(x0, A.zero()), Fraction(1, n**2))


def build_optimal_proximal_point(n, mu):
    B, q, x, y, earlier = operator("B", strongly_monotone(mu)), 1 + 2 * mu, x0, x0, x0
    for k in range(n):
        before, now, after = (sum(q ** (2 * j) for j in range(k + shift)) for shift in range(3))
        new = B.resolvent(1, y)
        push = (now - 1) * (new - x) + 2 * mu * now * (new - y) + q * before * (earlier - x)
        x, y, earlier = new, new + push / after, y
    return Case(norm2(earlier - x), bound_distance(x0, B.zero()), (2 * mu / (q**n - 1)) ** 2)


def build_splitting(first, second, alpha, theta, forward=lambda x: 0):
    """How far one Davis–Yin step, which is Douglas–Rachford's if nothing goes forward, can move two points apart."""

    def step(w):
        x = first.resolvent(alpha, w)
        return w + theta * (second.resolvent(alpha, 2 * x - w - forward(x)) - x)

    return norm2(step(x0) - step(y0)), bound_distance(x0, y0)


def build_douglas_rachford_lipschitz(L, mu, alpha, theta):
    stated = build_splitting(operator("B", strongly_monotone(mu)), A.having(lipschitz_operator(L)), alpha, theta)
    m, square = alpha * mu, (alpha * L) ** 2
    spread = math.sqrt(((2 * (theta - 1) * m + theta - 2) ** 2 + square * (theta - 2 * m - 2) ** 2) / (square + 1))
    return Case(*stated, ((theta + spread) / (2 * m + 2)) ** 2)


def build_douglas_rachford_cocoercive(beta, mu, alpha, theta):
    stated = build_splitting(operator("B", strongly_monotone(mu)), A.having(cocoercive(beta)), alpha, theta)
    return Case(*stated, (1 - theta * alpha * mu / (1 + alpha * mu)) ** 2)


def build_three_operators(L, mu, beta, alpha, theta):
    f = declare_smooth_convex(mu, L)
    return Case(*build_splitting(operator("B", cocoercive(beta)), A, alpha, theta, lambda x: alpha * f.grad(x)))


def build_optimistic(F, n, gamma):
    x = y = C.project(x0)
    for _ in range(n):
        previous, y = y, C.project(x - gamma * F(y))
        x = y + gamma * (F(previous) - F(y))
    return Case(norm2(y - previous), bound_distance(x0, (F + C).zero()))


def build_optimistic_lipschitz(n, gamma, L):
    return build_optimistic(A.having(lipschitz_operator(L)), n, gamma)


def build_optimistic_refined(n, gamma, L):
    return replace(build_optimistic_lipschitz(n, gamma, L), refine=1)


def build_optimistic_cocoercive(n, gamma, beta):
    return build_optimistic(operator("F", cocoercive(beta)), n, gamma)


def build_past_extragradient(n, gamma, L):
    F = A.having(lipschitz_operator(L))
    x = y = C.project(x0)
    for _ in range(n):
        y = C.project(x - gamma * F(y))
        previous, x = x, C.project(x - gamma * F(y))
    return Case(norm2(x - previous), bound_distance(x0, (F + C).zero()))


def build_feasibility(in_C, in_D):
    return Case(norm2(in_C - in_D), [bound_distance(x0, y0), C.holds(y0), D.holds(y0)])


def build_alternating_projections(n):
    x = run_steps(lambda x: D.project(C.project(x)), n)[-1]
    return build_feasibility(C.project(x), x)


def build_averaged_projections(n):
    x = run_steps(lambda x: (C.project(x) + D.project(x)) / 2, n)[-1]
    return build_feasibility(C.project(x), D.project(x))


def build_dykstra(n):
    x, p, q = x0, 0, 0
    for _ in range(n):
        y = C.project(x + p)
        p, x = x + p - y, D.project(y + q)
        q = y + q - x
    return build_feasibility(C.project(x), x)


_F, _M = "fixed_point_problems.", "monotone_inclusions_variational_inequalities."
_L = "low_dimensional_worst_cases_scenarios."
_NOT_ATTAINED = "PEPit's solvers stop short: the value keeps rising as the least displacement grows without bound"

EXAMPLES = (
    define_example(_F + "halpern_iteration", build_halpern, n=25),
    define_example(_L + "halpern_iteration", build_halpern, n=10),
    define_example(_F + "inconsistent_halpern_iteration", build_inconsistent_halpern, _NOT_ATTAINED, n=25),
    define_example(_F + "optimal_contractive_halpern_iteration", build_contractive_halpern, n=10, gamma=1.1),
    define_example(_F + "krasnoselskii_mann_constant_step_sizes", build_mann_constant, n=3, gamma=0.75),
    define_example(_F + "krasnoselskii_mann_increasing_step_sizes", build_mann_increasing, n=3),
    define_example(_M + "proximal_point", build_proximal_point, alpha=2, n=10),
    define_example(_L + "proximal_point", build_proximal_point, alpha=2.2, n=11),
    define_example(_M + "accelerated_proximal_point", build_accelerated_proximal_point, alpha=2, n=10),
    define_example(_M + "optimal_strongly_monotone_proximal_point", build_optimal_proximal_point, n=10, mu=0.05),
    define_example(
        _M + "douglas_rachford_splitting", build_douglas_rachford_lipschitz, L=1, mu=0.1, alpha=1.3, theta=0.9
    ),
    define_example(
        _M + "douglas_rachford_splitting_2", build_douglas_rachford_cocoercive, beta=1.2, mu=0.1, alpha=0.3, theta=1.5
    ),
    define_example(_M + "three_operator_splitting", build_three_operators, L=1, mu=0.1, beta=1, alpha=0.9, theta=1.3),
    define_example(_M + "optimistic_gradient", build_optimistic_lipschitz, n=5, gamma=0.25, L=1),
    define_example(_M + "optimistic_gradient_refined", build_optimistic_refined, n=1, gamma=0.25, L=1),
    define_example(
        _M + "optimistic_gradient_refined_cocoercive", build_optimistic_cocoercive, n=1, gamma=0.25, beta=0.25
    ),
    define_example(_M + "past_extragradient", build_past_extragradient, n=5, gamma=0.25, L=1),
    define_example(_L + "alternate_projections", build_alternating_projections, n=10),
    define_example(_L + "averaged_projections", build_averaged_projections, n=10),
    define_example(_L + "dykstra", build_dykstra, n=10),
)
