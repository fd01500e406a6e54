"""Proximal gradient and proximal point

Each step brings the iterate closer to a minimizer by an amount that pays for its gap, and the values never rise.
"""

from proofcheck.lemmas.notation import L, distance2, gamma, gap, k, mu, x

from proofcheck import convex, define, function, lemma, norm2, smooth, strongly_convex

f, g = function("f", convex, smooth(L)), function("g", convex)
F = (f + g).named("F")
strong_F = (f.having(strongly_convex(mu)) + g).named("F")

GRADIENT_METHOD = [gamma > 0, gamma <= 1 / L, define(x[k + 1], g.prox(gamma, x[k] - gamma * f.grad(x[k])))]
POINT_METHOD = [gamma > 0, define(x[k + 1], g.prox(gamma, x[k]))]

gradient_decrease = lemma(
    "proximal-gradient.decrease",
    F(x[k + 1]) <= F(x[k]) - norm2(x[k + 1] - x[k]) / (2 * gamma),
    GRADIENT_METHOD,
    title="Proximal gradient: the values fall",
)
gradient_step = lemma(
    "proximal-gradient.one-step",
    gap(F, x[k + 1]) <= (distance2(F, x[k]) - distance2(F, x[k + 1])) / (2 * gamma),
    GRADIENT_METHOD,
    title="Proximal gradient: one step",
)
gradient_rate = lemma(
    "proximal-gradient.rate",
    gap(F, x[k]) <= distance2(F, x[0]) / (2 * gamma * k),
    GRADIENT_METHOD,
    by=[gradient_step, gradient_decrease],
    title="Proximal gradient: the rate",
)
gradient_contraction = lemma(
    "proximal-gradient.contraction",
    distance2(strong_F, x[k + 1]) <= (1 - gamma * mu) ** 2 * distance2(strong_F, x[k]),
    [GRADIENT_METHOD, mu <= L],
    title="Proximal gradient under strong convexity: one step",
)
gradient_linear_rate = lemma(
    "proximal-gradient.linear-rate",
    distance2(strong_F, x[k]) <= (1 - gamma * mu) ** (2 * k) * distance2(strong_F, x[0]),
    [GRADIENT_METHOD, mu <= L],
    by=[gradient_contraction],
    title="Proximal gradient under strong convexity: the rate",
)

point_decrease = lemma(
    "proximal-point.decrease",
    g(x[k + 1]) <= g(x[k]) - norm2(x[k + 1] - x[k]) / gamma,
    POINT_METHOD,
    title="Proximal point: the values fall",
)
point_step = lemma(
    "proximal-point.one-step",
    gap(g, x[k + 1]) <= (distance2(g, x[k]) - distance2(g, x[k + 1]) - norm2(x[k + 1] - x[k])) / (2 * gamma),
    POINT_METHOD,
    title="Proximal point: one step",
)
point_rate = lemma(
    "proximal-point.rate",
    gap(g, x[k]) <= distance2(g, x[0]) / (2 * gamma * k),
    POINT_METHOD,
    by=[point_step, point_decrease],
    title="Proximal point: the rate",
)
