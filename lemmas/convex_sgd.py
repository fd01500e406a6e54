"""Stochastic methods on convex problems

With a constant step, SGD and proximal SGD converge down to a floor set by the variance V of the components' gradients
at the minimizer. Loopless SVRG has no such floor.
"""

from proofcheck.lemmas.notation import K, L, distance2, gamma, gap, k, mu, rho, x
from proofcheck.lemmas.svrg import D, F, G, estimator, f, g, i, p, x_mean

from proofcheck import E, Scalar, Sum, define, lemma, mean, norm2, strongly_convex

strong = f.having(strongly_convex(mu))
forward = x[k] - gamma * f[i[k]].grad(x[k])
variance = mean(lambda j: norm2(f[j].grad(f.minimizer()))).named("V")
early_mean = (Sum(x[k], (k, 0, K - 1)) / K).named(r"\bar{x}_K")

SGD = [gamma > 0, define(x[k + 1], forward)]
CONVEX = [*SGD, gamma <= 1 / (4 * L)]
STRONGLY_CONVEX = [*SGD, mu <= L, gamma <= 1 / (2 * L)]

convex_step = lemma(
    "convex-sgd.one-step",
    E(distance2(f, x[k + 1]), k) <= distance2(f, x[k]) - gamma * gap(f, x[k]) + 2 * gamma**2 * variance,
    CONVEX,
    title="Convex SGD: one step",
)
convex_rate = lemma(
    "convex-sgd.rate",
    E(gap(f, early_mean)) <= distance2(f, x[0]) / (gamma * K) + 2 * gamma * variance,
    CONVEX,
    by=[convex_step, "convexity"],
    title="Convex SGD: the rate at the mean iterate",
)
strong_step = lemma(
    "strongly-convex-sgd.one-step",
    E(distance2(strong, x[k + 1]), k) <= (1 - gamma * mu) * distance2(strong, x[k]) + 2 * gamma**2 * variance,
    STRONGLY_CONVEX,
    title="Strongly convex SGD: one step",
)
strong_rate = lemma(
    "strongly-convex-sgd.rate",
    E(distance2(strong, x[k])) <= (1 - gamma * mu) ** k * distance2(strong, x[0]) + 2 * gamma * variance / mu,
    STRONGLY_CONVEX,
    by=[strong_step],
    title="Strongly convex SGD: a linear rate down to the noise floor",
)

PROXIMAL = [gamma > 0, gamma <= 1 / (3 * L), define(x[k + 1], g.prox(gamma, forward))]
composite_variance = mean(lambda j: norm2(f[j].grad(F.minimizer()) - f.grad(F.minimizer()))).named("V")
floor = 3 * gamma / 2 * composite_variance

proximal_step = lemma(
    "proximal-sgd.one-step",
    E(gap(F, x[k + 1]), k) <= (distance2(F, x[k]) - E(distance2(F, x[k + 1]), k)) / (2 * gamma) + floor,
    PROXIMAL,
    title="Proximal SGD: one step",
)
proximal_rate = lemma(
    "proximal-sgd.rate",
    E(gap(F, x_mean)) <= distance2(F, x[0]) / (2 * gamma * K) + floor,
    PROXIMAL,
    by=[proximal_step, "convexity"],
    title="Proximal SGD: the rate at the mean iterate",
)

LOOPLESS = [*estimator(strong), define(x[k + 1], x[k] - gamma * G[k + 1]), mu <= L, gamma <= 1 / (6 * L)]
weight = 4 * gamma**2 / p


def potential(n: Scalar | int) -> Scalar:
    return distance2(strong, x[n]) + weight * D[n]


loopless_step = lemma(
    "loopless-svrg.one-step",
    E(potential(k + 1), k) <= (1 - gamma * mu) * distance2(strong, x[k]) + (1 - p / 2) * weight * D[k],
    LOOPLESS,
    title="Loopless SVRG: one step",
)
loopless_rate = lemma(
    "loopless-svrg.rate",
    E(potential(k)) <= rho**k * potential(0),
    [LOOPLESS, rho >= 1 - gamma * mu, rho >= 1 - p / 2],
    by=[loopless_step],
    title="Loopless SVRG: the linear rate",
)
