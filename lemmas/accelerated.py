"""Nesterov's method and FISTA

Both are written with three sequences: the step is taken from y, which lies between the iterate x and an anchor z.
A weighted gap plus the anchor's squared distance to a minimizer never rises, and the weight grows like k².
"""

from proofcheck.lemmas.notation import L, distance2, gap, k, x
from proofcheck.lemmas.proximal import F, f, g

from proofcheck import Function, Points, Relation, Scalar, Scalars, Vector, define, lemma, sqrt

y, z, t = Points("y"), Points("z"), Scalars("t")
gradient_step = y[k] - f.grad(y[k]) / L


def method(theta: Scalar, step: Vector) -> list[Relation]:
    return [
        define(z[0], x[0]),
        define(y[k], (1 - theta) * x[k] + theta * z[k]),
        define(x[k + 1], step),
        define(z[k + 1], z[k] + (step - y[k]) / theta),
    ]


def potential(objective: Function, weight: Scalar, n: Scalar) -> Scalar:
    return weight * gap(objective, x[n]) + L / 2 * distance2(objective, z[n])


def potential_decreases(objective: Function) -> Relation:
    return potential(objective, (k + 1) * (k + 3) / 4, k + 1) <= potential(objective, k * (k + 2) / 4, k)


def quadratic_rate(objective: Function) -> Relation:
    return gap(objective, x[k]) <= 2 * L * distance2(objective, x[0]) / (k * (k + 2))


NESTEROV = method(2 / (k + 2), gradient_step)
FISTA = method(2 / (k + 2), g.prox(1 / L, gradient_step))

nesterov_step = lemma(
    "nesterov.one-step",
    potential_decreases(f),
    NESTEROV,
    title="Nesterov's method: the potential never rises",
)
nesterov_rate = lemma(
    "nesterov.rate", quadratic_rate(f), NESTEROV, by=[nesterov_step], title="Nesterov's method: the rate"
)
fista_first_step = lemma(
    "fista.first-step",
    3 * gap(F, x[1]) / 4 + L / 2 * distance2(F, z[1]) <= L / 2 * distance2(F, x[0]),
    FISTA,
    title="FISTA: the first step",
    note="It stands apart because F may be infinite at the start.",
)
fista_step = lemma("fista.one-step", potential_decreases(F), FISTA, title="FISTA: the potential never rises")
fista_rate = lemma("fista.rate", quadratic_rate(F), FISTA, by=[fista_first_step, fista_step], title="FISTA: the rate")

WEIGHTS = [define(t[0], 0), define(t[k + 1], (1 + sqrt(1 + 4 * t[k] ** 2)) / 2)]
CLASSICAL = [WEIGHTS, method(1 / t[k + 1], gradient_step)]

weight_growth = lemma("nesterov.weight-growth", t[k] >= k / 2, WEIGHTS, title="The classical weights grow linearly")
classical_step = lemma(
    "nesterov.classical-one-step",
    potential(f, t[k + 1] ** 2, k + 1) <= potential(f, t[k] ** 2, k),
    CLASSICAL,
    title="The classical weights: the potential never rises",
)
classical_bound = lemma(
    "nesterov.classical-bound",
    t[k] ** 2 * gap(f, x[k]) <= L / 2 * distance2(f, x[0]),
    CLASSICAL,
    by=[classical_step],
    title="The classical weights: the weighted gap is bounded",
)
classical_rate = lemma(
    "nesterov.classical-rate",
    gap(f, x[k]) <= 2 * L * distance2(f, x[0]) / k**2,
    CLASSICAL,
    by=[classical_bound, weight_growth, gap(f, x[k]) >= 0],
    title="The classical weights: the rate",
)
