"""Gradient descent

On a smooth, strongly convex function the gap to the minimum shrinks by a constant factor at every step.
"""

from proofcheck.lemmas.notation import LECTURE, L, alpha, gap, k, mu, rho, x

from proofcheck import (
    Relation,
    Scalar,
    define,
    formula,
    function,
    inner,
    least,
    lemma,
    norm2,
    parameters,
    smooth,
    strongly_convex,
)
from proofcheck.lemmas import basic

f = function("f", smooth(L), strongly_convex(mu))
gradient = f.grad(x[k])


def method(step: Scalar) -> list[Relation]:
    return [mu <= L, define(x[k + 1], x[k] - step * gradient)]


ANY_STEP = [alpha > 0, *method(alpha)]

model = f(x[k]) + inner(gradient, x[k + 1] - x[k]) + L / 2 * norm2(x[k + 1] - x[k])
substituted = f(x[k]) - alpha * inner(gradient, gradient) + L / 2 * norm2(alpha * gradient)
expanded = f(x[k]) - alpha * norm2(gradient) + alpha**2 * L / 2 * norm2(gradient)
collected = f(x[k]) - alpha * (1 - alpha * L / 2) * norm2(gradient)

chain = [
    lemma(
        "gd.smoothness",
        f(x[k + 1]) <= model,
        ANY_STEP,
        by=[basic.quadratic_bound.at({basic.x: x[k], basic.y: x[k + 1]})],
        title="The descent lemma between two iterates",
        source=f"{LECTURE}, (20), first line",
    ),
    lemma(
        "gd.step-put-in",
        model == substituted,
        ANY_STEP,
        title="Putting the step in",
        source=f"{LECTURE}, (20), second line",
    ),
    lemma("gd.expanded", substituted == expanded, ANY_STEP, title="Expanding", source=f"{LECTURE}, (20), third line"),
    lemma(
        "gd.collected", expanded == collected, ANY_STEP, title="Collecting terms", source=f"{LECTURE}, (20), last line"
    ),
]
descent = lemma(
    "gd.descent",
    f(x[k + 1]) <= collected,
    ANY_STEP,
    by=chain,
    title="Descent, for any step size",
    source=f"{LECTURE}, (20)",
)
sufficient_decrease = lemma(
    "gd.sufficient-decrease",
    f(x[k + 1]) <= f(x[k]) - 1 / (2 * L) * norm2(gradient),
    method(1 / L),
    by=[descent.at({alpha: 1 / L})],
    title="Sufficient decrease",
    source=f"{LECTURE}, (21)",
)
gap_decrease = lemma(
    "gd.gap-decrease",
    f(x[k + 1]) <= f(x[k]) - mu / L * gap(f, x[k]),
    method(1 / L),
    by=[sufficient_decrease, basic.polyak_lojasiewicz.at({basic.x: x[k]})],
    title="The decrease is a share of the gap",
    source=f"{LECTURE}, (23), first line",
)
contraction = lemma(
    "gd.contraction",
    gap(f, x[k + 1]) <= (1 - mu / L) * gap(f, x[k]),
    method(1 / L),
    by=[gap_decrease],
    title="The gap contracts",
    source=f"{LECTURE}, (23), second line",
    note="The lecture calls μ/L the condition number; it is the inverse of it.",
)
two_steps = lemma(
    "gd.two-steps",
    gap(f, x[k + 2]) <= (1 - mu / L) ** 2 * gap(f, x[k]),
    method(1 / L),
    by=[contraction, contraction.at({k: k + 1})],
    title="Two steps",
    source=f"{LECTURE}, (23), third line",
)
linear_rate = lemma(
    "gd.linear-rate",
    gap(f, x[k]) <= (1 - mu / L) ** k * gap(f, x[0]),
    method(1 / L),
    by=[contraction],
    title="The linear rate",
    source=f"{LECTURE}, (23), last line",
)
contraction_tight = lemma(
    "gd.contraction-tight",
    gap(f, x[k + 1]) <= rho * gap(f, x[k]),
    [method(1 / L), mu < L],
    find=least(rho),
    title="The best factor for the step 1/L",
    source=f"after {LECTURE}, (23)",
)

best_factor = ((L - mu) / (L + mu)) ** 2
(c,) = parameters("c")
quadratic = formula("q", lambda point: c / 2 * norm2(point))

best_step = lemma(
    "gd.contraction-best-step",
    gap(f, x[k + 1]) <= best_factor * gap(f, x[k]),
    method(2 / (L + mu)),
    title="The factor for the best step",
    note="No step does better: see gd.quadratic-factor and gd.no-better-step.",
)
quadratic_factor = lemma(
    "gd.quadratic-factor",
    quadratic(basic.x - alpha * quadratic.grad(basic.x)) == (1 - alpha * c) ** 2 * quadratic(basic.x),
    title="The exact factor on a quadratic",
)
no_better_step = lemma(
    "gd.no-better-step",
    rho >= best_factor,
    [mu > 0, mu <= L, rho >= (1 - alpha * mu) ** 2, rho >= (1 - alpha * L) ** 2],
    title="No step has a better factor",
    note="The quadratics of curvature μ and L are in the class, so by gd.quadratic-factor any factor ρ that holds "
    "for the step α meets these hypotheses.",
)
