"""Loopless proximal SVRG

A mean of convex, smooth components plus a convex term. The gradient estimate is corrected at a snapshot, which a coin
moves to the current iterate. Three steps of the exam are false as printed.
"""

from proofcheck.lemmas.notation import EXAM, K, L, alpha, distance2, gamma, gap, k, x

from proofcheck import (
    Bernoulli,
    E,
    Function,
    Points,
    RandomIndex,
    Relation,
    Scalar,
    Scalars,
    Sum,
    Vector,
    convex,
    define,
    finite_sum,
    function,
    greatest,
    inner,
    least,
    lemma,
    mean,
    norm2,
    parameters,
    smooth,
)
from proofcheck.lemmas import basic

p, beta, c = parameters("p beta c")
w, G, D = Points("w"), Points("G"), Scalars(r"\mathcal{D}")
i, b = RandomIndex("i"), Bernoulli("b", p)

f, g = finite_sum("f", convex, smooth(L)), function("g", convex)
F = (f + g).named("F")
x_star, f_i = F.minimizer(), f[i[k + 1]]


def estimator(objective: Function) -> list[Relation]:
    """The gradient estimate, the snapshot, and the snapshot's error at the objective's minimizer."""
    return [
        gamma > 0,
        p > 0,
        p < 1,
        define(G[k + 1], f.grad(w[k]) + f_i.grad(x[k]) - f_i.grad(w[k])),
        define(w[k + 1], (1 - b[k + 1]) * w[k] + b[k + 1] * x[k]),
        define(D[k], mean(lambda j: norm2(f[j].grad(w[k]) - f[j].grad(objective.minimizer())))),
    ]


# One step needs nothing of the first snapshot, so METHOD leaves it free.
METHOD = [*estimator(F), define(x[k + 1], g.prox(gamma, x[k] - gamma * G[k + 1]))]
AS_PRINTED = [*METHOD, define(w[0], x[0])]


def deviation(point: Vector) -> Scalar:
    return norm2(f_i.grad(point) - f_i.grad(x_star))


move, error = x[k + 1] - x[k], G[k + 1] - f.grad(x[k])
bregman = f(x_star) - f(x[k]) - inner(f.grad(x[k]), x_star - x[k])

smoothness = lemma(
    "svrg.smoothness",
    f(x[k + 1]) <= f(x[k]) + inner(f.grad(x[k]), move) + L / 2 * norm2(move),
    METHOD,
    by=[basic.quadratic_bound.at({basic.x: x[k], basic.y: x[k + 1]})],
    title="The descent lemma between two iterates",
    source=f"{EXAM}, question 1",
)
three_point = lemma(
    "svrg.three-point",
    g(x[k + 1]) + inner(G[k + 1], move) + norm2(move) / (2 * gamma)
    <= g(x_star) + inner(G[k + 1], x_star - x[k]) + (distance2(F, x[k]) - distance2(F, x[k + 1])) / (2 * gamma),
    METHOD,
    by=[basic.three_point.at({basic.x: x[k], basic.y: x_star, basic.v: G[k + 1]})],
    title="The three-point inequality at the minimizer",
    source=f"{EXAM}, question 2",
)
unbiased = lemma(
    "svrg.unbiased",
    E(inner(G[k + 1], x_star - x[k]), k) == inner(f.grad(x[k]), x_star - x[k]),
    METHOD,
    title="The estimate is unbiased",
    source=f"{EXAM}, question 3",
)
young = lemma(
    "svrg.young",
    inner(error, x[k] - x[k + 1]) <= alpha / 2 * norm2(error) + 1 / (2 * alpha) * norm2(move),
    [METHOD, alpha > 0],
    by=[basic.young.at({basic.a: error, basic.b: x[k] - x[k + 1]})],
    title="Young's inequality for the error",
    source=f"{EXAM}, question 4",
)
variance_pointwise = lemma(
    "svrg.variance-pointwise",
    norm2(error) <= 2 * deviation(x[k]) + 2 * deviation(w[k]),
    AS_PRINTED,
    erratum=True,
    title="The bound on the error, for every draw",
    source=f"{EXAM}, question 5 as printed",
    note="Both sides need a conditional expectation: see svrg.variance.",
)
variance = lemma(
    "svrg.variance",
    E(norm2(error), k) <= 2 * E(deviation(x[k]), k) + 2 * E(deviation(w[k]), k),
    METHOD,
    title="The variance of the estimate",
    source=f"{EXAM}, question 5, corrected",
)
memory = lemma(
    "svrg.memory",
    E(D[k + 1], k) == p * E(deviation(x[k]), k) + (1 - p) * D[k],
    METHOD,
    title="How the snapshot's error evolves",
    source=f"{EXAM}, question 6",
    note="The printed conditioning leaves out the coin of step k, on which the right side depends.",
)
cocoercivity_squared = lemma(
    "svrg.cocoercivity-squared",
    E(deviation(x[k]), k) <= 2 * L * bregman**2,
    AS_PRINTED,
    erratum=True,
    title="Cocoercivity with a square",
    source=f"{EXAM}, question 7 as printed",
    note="The outer square does not belong there: see svrg.cocoercivity.",
)
cocoercivity = lemma(
    "svrg.cocoercivity",
    E(deviation(x[k]), k) <= c * bregman,
    METHOD,
    find=least(c),
    title="Cocoercivity and its best constant",
    source=f"{EXAM}, question 7, corrected",
)
cocoercivity_used = lemma(
    "svrg.cocoercivity-as-used",
    E(deviation(x[k]), k) <= 2 * L * bregman,
    METHOD,
    title="Cocoercivity as it is used",
    source=f"{EXAM}, question 7, corrected",
)

chosen_alpha, chosen_beta = (1 / (4 * L)).named("alpha"), (1 / (4 * L * p)).named("beta")
coefficient = L / 2 - 1 / (2 * gamma) + 1 / (2 * chosen_alpha)
last_term = coefficient * E(norm2(move), k)


def after(weight: Scalar, anchor: Vector = x_star) -> Scalar:
    return E(F(x[k + 1]) + weight * D[k + 1] + 1 / (2 * gamma) * norm2(x[k + 1] - anchor), k)


def before(weight: Scalar) -> Scalar:
    return F(x_star) + weight * D[k] + 1 / (2 * gamma) * distance2(F, x[k])


def recursion(weight: Scalar) -> Relation:
    return after(weight) <= before(weight)


def absorption(weight: Scalar) -> Relation:
    return alpha / 2 * E(norm2(error), k) + weight * E(D[k + 1], k) <= weight * D[k] + bregman


lyapunov_misprinted = lemma(
    "svrg.lyapunov-misprinted",
    after(chosen_beta, anchor=x[k]) <= before(chosen_beta) + last_term,
    AS_PRINTED,
    erratum=True,
    title="The Lyapunov inequality with the wrong distance",
    source=f"{EXAM}, question 8 as printed",
    note="The distance on the left must be to the minimizer: see svrg.lyapunov. The last term, which the exam "
    "leaves outside the expectation, is read as inside it.",
)
lyapunov = lemma(
    "svrg.lyapunov",
    after(chosen_beta) <= before(chosen_beta) + last_term,
    METHOD,
    by=[smoothness, three_point, unbiased, young.at({alpha: chosen_alpha}), variance, memory, cocoercivity_used],
    title="The Lyapunov inequality",
    source=f"{EXAM}, question 8, corrected",
    note="This argument needs β ≥ α/p and 2L(α + βp) ≤ 1.",
)
young_constant = lemma(
    "svrg.young-constant",
    absorption(chosen_beta),
    [METHOD, alpha > 0],
    find=greatest(alpha),
    title="The largest Young parameter at which the snapshot's error absorbs the variance",
    source=f"after {EXAM}, questions 5 to 8",
)
inexact_descent = lemma(
    "svrg.inexact-descent",
    f(basic.y)
    <= f(basic.x)
    + inner(basic.v, basic.y - basic.x)
    + alpha / 2 * norm2(basic.v - f.grad(basic.x))
    + c / 2 * norm2(basic.y - basic.x),
    alpha > 0,
    find=least(c),
    title="The descent lemma with an inexact gradient; the argument needs c ≤ 1/γ",
    source=f"after {EXAM}, questions 1, 4 and 9",
)
step_range = lemma(
    "svrg.step-range",
    coefficient <= 0,
    [L > 0, gamma > 0],
    find=greatest(gamma),
    title="The steps for which the last term can be dropped",
    source=f"{EXAM}, question 9",
    note="The scan lost the signs between the three terms; they are those of question 8.",
)
proof_constants = lemma(
    "svrg.proof-constants",
    recursion(beta),
    [METHOD, alpha > 0, beta > 0],
    find=[greatest(gamma), greatest(alpha), least(beta)],
    by=[smoothness, three_point, unbiased, young, variance, memory, cocoercivity_used],
    title="The constants that allow the exam's argument its longest step",
    source=f"{EXAM}, questions 8 and 9",
)

SHORT_STEP = gamma <= 1 / (5 * L)
x_mean = (Sum(x[k], (k, 1, K)) / K).named(r"\bar{x}_K")

one_step = lemma(
    "svrg.one-step",
    recursion(chosen_beta),
    [METHOD, SHORT_STEP],
    by=[lyapunov],
    title="The recursion for short steps",
    source=f"{EXAM}, questions 8 and 9",
)
rate = lemma(
    "svrg.rate",
    E(gap(F, x_mean)) <= (chosen_beta * D[0] + 1 / (2 * gamma) * distance2(F, x[0])) / K,
    [AS_PRINTED, SHORT_STEP],
    by=[one_step, "convexity"],
    title="The rate at the mean of the iterates",
    source=f"{EXAM}, question 10",
    note="The printed definition of the mean lacks its summand.",
)
lyapunov_tight = lemma(
    "svrg.lyapunov-tight",
    recursion(chosen_beta),
    METHOD,
    find=greatest(gamma),
    title="The longest step for which the recursion holds, by any argument",
    source=f"after {EXAM}, question 9",
    note="The recursion is asked of every pair of iterate and snapshot.",
)
