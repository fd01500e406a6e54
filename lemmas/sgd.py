"""Stochastic gradient descent without convexity

The mean f is smooth and bounded below, and the second moment of a sampled gradient grows at most like that of the
full one. The weighted mean of the squared gradient norms then tends to zero.
"""

from proofcheck.lemmas.notation import LECTURE, K, L, alpha, k, x

from proofcheck import (
    E,
    RandomIndex,
    Relation,
    Scalar,
    Scalars,
    Sum,
    define,
    differentiable,
    finite_sum,
    for_all,
    greatest,
    indices,
    inner,
    lemma,
    mean,
    norm,
    norm2,
    parameters,
    points,
    smooth,
    sqrt,
)
from proofcheck.lemmas import basic

A, B, c, f_low = parameters("A B c f_low")
(j,), (z,) = indices("j"), points("z")
step, xi = Scalars("alpha"), RandomIndex("xi")

f = finite_sum("f", differentiable).having(smooth(L))
full_gradient, sampled_gradient = f.grad(x[k]), f[xi[k]].grad(x[k])
second_moment = mean(lambda i: norm2(f[i].grad(z)))

METHOD = [step[k] > 0, define(x[k + 1], x[k] - step[k] * sampled_gradient)]
GROWTH = [A >= 0, B >= 0, for_all(z, second_moment <= A + B * norm2(f.grad(z)))]
SHORT_STEPS = [*METHOD, *GROWTH, step[k] * L * B <= 1]
BOUNDED_BELOW = for_all(z, f(z) >= f_low)

bounded_gradient = lemma(
    "sgd.bounded-gradient",
    E(norm(sampled_gradient), k) <= sqrt(A),
    [METHOD, A >= 0, for_all(z, second_moment <= A)],
    title="With B = 0 the sampled gradient is bounded in expectation",
    source=f"{LECTURE}, (2)",
    note="Assumption 2 prints Δ where ∇ is meant.",
)
step_condition = lemma(
    "sgd.step-condition",
    1 - alpha * L * B / 2 >= 0.5,
    [L > 0, B > 0, alpha <= 1 / (L * B)],
    title="A short step keeps half of the decrease",
    source=f"{LECTURE}, Assumption 3",
)
step_condition_converse = lemma(
    "sgd.step-condition-converse",
    alpha <= 1 / (L * B),
    [L > 0, B > 0, 1 - alpha * L * B / 2 >= 0.5],
    title="Only a short step does",
    source=f"{LECTURE}, Assumption 3",
)

model = f(x[k]) + inner(full_gradient, x[k + 1] - x[k]) + L / 2 * norm2(x[k + 1] - x[k])
model_at_step = (
    f(x[k]) - step[k] * inner(full_gradient, sampled_gradient) + step[k] ** 2 * L / 2 * norm2(sampled_gradient)
)

smoothness = lemma(
    "sgd.smoothness",
    f(x[k + 1]) <= model,
    METHOD,
    by=[basic.quadratic_bound.at({basic.x: x[k], basic.y: x[k + 1]})],
    title="The descent lemma between two iterates",
    source=f"{LECTURE}, (4), first line",
)
substitution = lemma(
    "sgd.step-put-in",
    model == model_at_step,
    METHOD,
    title="Putting the step in",
    source=f"{LECTURE}, (4), second line",
)
descent = lemma(
    "sgd.descent",
    f(x[k + 1]) <= model_at_step,
    METHOD,
    by=[smoothness, substitution],
    title="Descent, for every draw",
    source=f"{LECTURE}, (4)",
)
sampled_mean = lemma(
    "sgd.expectation-is-mean",
    E(sampled_gradient, k) == mean(lambda i: f[i].grad(x[k])),
    METHOD,
    title="A uniform draw averages the components",
    source=f"{LECTURE}, (5), first link",
)
mean_gradient = lemma(
    "sgd.mean-of-gradients",
    mean(lambda i: f[i].grad(x[k])) == full_gradient,
    METHOD,
    title="The gradient of the mean",
    source=f"{LECTURE}, (5), second link",
)
unbiased = lemma(
    "sgd.unbiased",
    E(sampled_gradient, k) == full_gradient,
    METHOD,
    by=[sampled_mean, mean_gradient],
    title="The sampled gradient is unbiased",
    source=f"{LECTURE}, (5)",
)

change, decrease = f(x[k + 1]) - f(x[k]), f(x[k]) - f(x[k + 1])

expected_descent = lemma(
    "sgd.expected-descent",
    E(change, k) <= -step[k] * norm2(full_gradient) + step[k] ** 2 * L / 2 * E(norm2(sampled_gradient), k),
    METHOD,
    by=[descent, unbiased],
    title="Descent in expectation",
    source=f"{LECTURE}, (6)",
)
variance_descent = lemma(
    "sgd.variance-descent",
    E(change, k) <= -step[k] * norm2(full_gradient) + step[k] ** 2 * L / 2 * (A + B * norm2(full_gradient)),
    [METHOD, GROWTH],
    by=[expected_descent, E(norm2(sampled_gradient), k) <= A + B * norm2(full_gradient)],
    title="Descent under the growth condition",
    source=f"{LECTURE}, (7), first line",
)
rearranged = lemma(
    "sgd.variance-descent-rearranged",
    step[k] * (1 - step[k] * L * B / 2) * norm2(full_gradient) <= E(decrease, k) + step[k] ** 2 * L * A / 2,
    [METHOD, GROWTH],
    by=[variance_descent],
    title="The same, solved for the gradient",
    source=f"{LECTURE}, (7), second line",
)


def progress_bound(step_size: Scalar) -> Relation:
    return step_size / 2 * norm2(full_gradient) <= E(decrease, k) + step_size**2 * A * L / 2


one_step = lemma(
    "sgd.one-step",
    progress_bound(step[k]),
    SHORT_STEPS,
    by=[rearranged],
    title="The decrease pays for the gradient",
    source=f"{LECTURE}, (8)",
)
one_step_total = lemma(
    "sgd.one-step-total",
    step[k] / 2 * E(norm2(full_gradient)) <= E(decrease) + step[k] ** 2 * A * L / 2,
    SHORT_STEPS,
    by=[one_step],
    title="The same, over all draws",
    source=f"{LECTURE}, (9)",
    note="The lecture's expectations list the draws 1 to K − 1. They must take in draws 0 and K as well.",
)
largest_step = lemma(
    "sgd.largest-step",
    progress_bound(alpha),
    [alpha > 0, define(x[k + 1], x[k] - alpha * sampled_gradient), GROWTH, B >= 1],
    find=greatest(alpha),
    title="The longest step for which the decrease pays for the gradient",
    source=f"after {LECTURE}, (8)",
)

weighted_gradients = Sum(step[k] * E(norm2(full_gradient)), (k, 0, K))
noise = A * L * Sum(step[k] ** 2, (k, 0, K))
total_step = Sum(step[j], (j, 0, K))
last_is_bounded = f(x[K + 1]) >= f_low

summed = lemma(
    "sgd.summed",
    weighted_gradients <= 2 * E(f(x[0]) - f(x[K + 1])) + noise,
    SHORT_STEPS,
    by=[one_step_total],
    title="Summing the steps",
    source=f"{LECTURE}, (10)",
    note="The lecture's loop stops at iterate K, while this sum needs iterate K + 1.",
)
telescoped = lemma(
    "sgd.telescoped",
    weighted_gradients <= 2 * (f(x[0]) - f_low) + noise,
    [SHORT_STEPS, BOUNDED_BELOW],
    by=[summed, last_is_bounded],
    title="The sum is bounded",
    source=f"{LECTURE}, (11)",
)
rate = lemma(
    "sgd.rate",
    Sum(step[k] / total_step * E(norm2(full_gradient)), (k, 0, K)) <= (2 * (f(x[0]) - f_low) + noise) / total_step,
    [SHORT_STEPS, BOUNDED_BELOW],
    by=[telescoped],
    title="The rate at a sampled iterate",
    source=f"{LECTURE}, (12)",
    note="The left side is the expected squared gradient norm at an iterate drawn with probability proportional to "
    "its step size.",
)
rate_constant_step = lemma(
    "sgd.rate-constant-step",
    Sum(E(norm2(full_gradient)), (k, 0, K)) / (K + 1) <= (2 * (f(x[0]) - f_low) / c + A * L * c) / sqrt(K + 1),
    [c > 0, define(step[k], c / sqrt(K + 1)), SHORT_STEPS, BOUNDED_BELOW],
    by=[one_step_total, last_is_bounded],
    title="The rate for a constant step tuned to the horizon",
    source=f"{LECTURE}, after (12)",
)
