"""The subgradient method

On a convex, Lipschitz function the values need not fall, so the rates speak of the best and of the mean iterate.
"""

from proofcheck.lemmas.notation import K, distance2, gamma, gap, k, x

from proofcheck import MinOver, Scalars, Sum, convex, define, function, lemma, lipschitz, parameters

(M,) = parameters("M")
step = Scalars("alpha")
f = function("f", convex, lipschitz(M))

METHOD = [step[k] > 0, define(x[k + 1], x[k] - step[k] * f.subgradient(x[k]))]

budget = distance2(f, x[0]) + M**2 * Sum(step[k] ** 2, (k, 0, K))
x_mean = (Sum(x[k], (k, 0, K - 1)) / K).named(r"\bar{x}_K")

one_step = lemma(
    "subgradient.one-step",
    distance2(f, x[k + 1]) <= distance2(f, x[k]) - 2 * step[k] * gap(f, x[k]) + step[k] ** 2 * M**2,
    METHOD,
    by=["convexity", "bounded gradient"],
    title="One step",
)
telescoped = lemma(
    "subgradient.telescoped",
    2 * Sum(step[k] * gap(f, x[k]), (k, 0, K)) <= budget,
    METHOD,
    by=[one_step],
    title="Summing the steps",
)
best_iterate = lemma(
    "subgradient.best-iterate",
    MinOver(gap(f, x[k]), (k, 0, K)) <= budget / (2 * Sum(step[k], (k, 0, K))),
    METHOD,
    by=[one_step],
    title="The rate at the best iterate, for any steps",
)
mean_iterate = lemma(
    "subgradient.mean-iterate",
    gap(f, x_mean) <= distance2(f, x[0]) / (2 * gamma * K) + gamma * M**2 / 2,
    [gamma > 0, define(step[k], gamma), METHOD],
    by=[one_step, "convexity"],
    title="The rate at the mean iterate, for a constant step",
)
