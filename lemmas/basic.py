"""Basic inequalities

What smoothness, convexity and the proximal map say about two or three points.
"""

from proofcheck.lemmas.notation import EXAM, LECTURE, L, alpha, gamma, gap, mu

from proofcheck import (
    Function,
    convex,
    differentiable,
    formula,
    function,
    inner,
    least,
    lemma,
    norm2,
    parameters,
    points,
    smooth,
    strongly_convex,
)

(c,) = parameters("c")
x, y, a, b, v = points("x y a b v")

f = function("f", smooth(L))
tangent = f(x) + inner(f.grad(x), y - x)

descent_lemma = lemma(
    "basic.descent-lemma",
    f(y) <= tangent + c * norm2(y - x),
    find=least(c),
    title="The descent lemma and its best constant",
    source=f"{LECTURE}, (3); {EXAM}, question 1",
    note="The function need not be convex.",
)
quadratic_bound = lemma(
    "basic.quadratic-upper-bound",
    f(y) <= tangent + L / 2 * norm2(y - x),
    title="The descent lemma as it is used",
    source=f"{LECTURE}, (3)",
)
young = lemma(
    "basic.young",
    inner(a, b) <= alpha / 2 * norm2(a) + 1 / (2 * alpha) * norm2(b),
    alpha > 0,
    title="Young's inequality",
    source=f"{EXAM}, question 4",
)

g = function("g", convex)
x_plus = g.prox(gamma, x - gamma * v).named("x^+")

three_point = lemma(
    "basic.prox-three-point",
    g(x_plus) + inner(v, x_plus - x) + norm2(x_plus - x) / (2 * gamma)
    <= g(y) + inner(v, y - x) + norm2(x - y) / (2 * gamma) - norm2(x_plus - y) / (2 * gamma),
    gamma > 0,
    by=["convexity"],
    title="The three-point inequality of a proximal step",
    source=f"{EXAM}, question 2",
    note="The exam asks for it at a minimizer; it holds at every y. The rest of the scanned line is scanning noise.",
)


def subtract_quadratic(whole: Function) -> Function:
    return formula("F", lambda point: whole(point) - mu / 2 * norm2(point))


WEIGHT = [alpha >= 0, alpha <= 1]
convex_combination = alpha * x + (1 - alpha) * y
f = function("f", strongly_convex(mu))
shifted = subtract_quadratic(f)
curvature_term = mu / 2 * alpha * (1 - alpha) * norm2(y - x)

square_is_convex = lemma(
    "basic.square-is-convex",
    alpha * norm2(x) / 2 + (1 - alpha) * norm2(y) / 2 >= norm2(convex_combination) / 2,
    WEIGHT,
    title="Half the squared norm lies below its chords",
    source=f"{LECTURE}, (13)",
)
chord = lemma(
    "basic.strong-convexity-chord",
    alpha * f(x) + (1 - alpha) * f(y) >= f(convex_combination) + curvature_term,
    WEIGHT,
    title="A strongly convex function lies well below its chords",
    source=f"{LECTURE}, (14)",
)
chord_identity = lemma(
    "basic.chord-identity",
    mu / 2 * (alpha * norm2(x) + (1 - alpha) * norm2(y) - norm2(convex_combination)) == curvature_term,
    title="The identity by which the two definitions of strong convexity differ",
    source=f"{LECTURE}, (14) and (15)",
)
shift = lemma(
    "basic.strong-convexity-shift",
    alpha * shifted(x) + (1 - alpha) * shifted(y) >= shifted(convex_combination),
    WEIGHT,
    by=[chord, chord_identity],
    title="Taking the quadratic away leaves a convex function",
    source=f"{LECTURE}, (15)",
)

f = f.having(differentiable)
shifted = subtract_quadratic(f)

shift_tangent = lemma(
    "basic.shift-tangent",
    shifted(y) >= shifted(x) + inner(shifted.grad(x), y - x),
    title="The shifted function lies above its tangents",
    source=f"{LECTURE}, (16), first line",
)
shift_written_out = lemma(
    "basic.shift-tangent-written-out",
    f(y) - mu / 2 * norm2(y) >= f(x) - mu / 2 * norm2(x) + inner(f.grad(x) - mu * x, y - x),
    by=[shift_tangent],
    title="The same, in terms of f",
    source=f"{LECTURE}, (16), second line",
)
lower_bound = lemma(
    "basic.strong-convexity-gradient",
    f(y) >= f(x) + inner(f.grad(x), y - x) + mu / 2 * norm2(y - x),
    by=[shift_written_out],
    title="The quadratic lower bound",
    source=f"{LECTURE}, (17)",
)
hessian = lemma(
    "basic.strong-convexity-hessian",
    inner(f.grad(y) - f.grad(x), y - x) >= mu * norm2(y - x),
    by=[lower_bound, lower_bound.at({x: y, y: x})],
    title="The bound on the Hessian, in finite form",
    source=f"{LECTURE}, (18)",
    note="For twice differentiable f, letting y tend to x gives ∇²f ⪰ μI, and integrating leads back. "
    "Those two limits are not machine-checked.",
)
polyak_lojasiewicz = lemma(
    "basic.polyak-lojasiewicz",
    gap(f, x) <= norm2(f.grad(x)) / (2 * mu),
    by=[lower_bound.at({y: f.minimizer()})],
    title="The Polyak–Łojasiewicz inequality",
    source=f"{LECTURE}, (22)",
)
