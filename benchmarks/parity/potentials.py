"""Potential functions, in discrete and in continuous time."""

from benchmarks.parity.example import Case, build_gap, declare_smooth_convex, define_example, x0, y0
from proofcheck import convex, function, norm2, sqrt, strongly_convex


def build_descent_potential(L, gamma, n, potential):
    f = declare_smooth_convex(0, L)
    return Case(potential(f, n + 1, x0 - gamma * f.grad(x0)) - potential(f, n, x0), equals=0)


def build_first_potential(L, gamma, n):
    return build_descent_potential(L, gamma, n, lambda f, k, x: k * build_gap(f, x) + L / 2 * norm2(x - f.minimizer()))


def build_second_potential(L, gamma, n):
    def potential(f, k, x):
        return (2 * k + 1) * L * build_gap(f, x) + k * (k + 2) * norm2(f.grad(x)) + L**2 * norm2(x - f.minimizer())

    return build_descent_potential(L, gamma, n, potential)


def build_accelerated_potential(L, gamma, lam):
    f, following = declare_smooth_convex(0, L), (1 + sqrt(1 + 4 * lam**2)) / 2

    def potential(weight, x, z):
        return weight**2 * build_gap(f, x) + L / 2 * norm2(z - f.minimizer())

    y = x0 + (y0 - x0) / following
    after = potential(following, y - gamma * f.grad(y), y0 - following / L * f.grad(y))
    return Case(after - potential(lam, x0, y0), equals=0)


def build_flow(t):
    f = function("f", convex)
    velocity = -f.subgradient(x0)
    return Case(build_gap(f, x0) - t * norm2(velocity) + (x0 - f.minimizer()) @ velocity, equals=0)


def build_strongly_convex_flow(mu):
    f = function("f", strongly_convex(mu))
    return Case(-norm2(f.subgradient(x0)), build_gap(f, x0) == 1, -2 * mu)


def build_accelerated_flow(t):
    f, velocity = function("f", convex), y0
    slope = f.subgradient(x0)
    acceleration = -3 / t * velocity - slope
    kinetic = (2 * (x0 - f.minimizer()) + t * velocity) @ (3 * velocity + t * acceleration)
    return Case(2 * t * build_gap(f, x0) + t**2 * (slope @ velocity) + kinetic, equals=0)


def build_damped_flow(mu):
    f, root, velocity = function("f", strongly_convex(mu)), sqrt(mu), y0
    slope, mixed = f.subgradient(x0), root * (x0 - f.minimizer()) + velocity
    change = slope @ velocity - mixed @ (root * velocity + slope)
    return Case(change, build_gap(f, x0) + norm2(mixed) / 2 == 1, -root)


_P, _C = "potential_functions.", "continuous_time_models."

EXAMPLES = (
    define_example(_P + "gradient_descent_lyapunov_1", build_first_potential, L=1, gamma=1, n=10),
    define_example(_P + "gradient_descent_lyapunov_2", build_second_potential, L=1, gamma=1, n=10),
    define_example(_P + "accelerated_gradient_method", build_accelerated_potential, L=1, gamma=1, lam=10),
    define_example(_C + "gradient_flow_convex", build_flow, t=2.5),
    define_example(_C + "gradient_flow_strongly_convex", build_strongly_convex_flow, mu=0.1),
    define_example(_C + "accelerated_gradient_flow_convex", build_accelerated_flow, t=3.4),
    define_example(_C + "accelerated_gradient_flow_strongly_convex", build_damped_flow, mu=0.1),
)
