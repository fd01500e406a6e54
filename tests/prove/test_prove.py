"""Claims beyond the library, each proved with no hint."""

from fractions import Fraction

import pytest

from proofcheck import (
    Bernoulli,
    E,
    MinOver,
    Points,
    RandomIndex,
    Scalars,
    Sum,
    convex,
    convex_set,
    define,
    differentiable,
    exp,
    finite_sum,
    for_all,
    function,
    indices,
    inner,
    lipschitz,
    log,
    maximum,
    mean,
    minimum,
    monotone,
    nonexpansive,
    norm,
    norm2,
    operator,
    parameters,
    points,
    smooth,
    sqrt,
    statement,
    strongly_convex,
)
from proofcheck.api.lemma import Citation
from proofcheck.budget import Deadline
from proofcheck.prove import prove

L, mu, gamma, M, R, G, a, sigma, p = parameters("L mu gamma M R G a sigma p")
k, K, j = indices("k K j")
u, v, z = points("u v z")
x, y, w, g = Points("x"), Points("y"), Points("w"), Points("g")
t, delta = Scalars("t"), Scalars("delta")
i, b = RandomIndex("i"), Bernoulli("b", p)

plain, smooth_convex = function("f", smooth(L)), function("f", convex, smooth(L))
strong, lipschitz_convex = function("f", strongly_convex(mu), smooth(L)), function("f", convex, lipschitz(M))
parts, h, C = finite_sum("f", convex, smooth(L)), function("h", convex), convex_set("C")
conditioned = function("f", strongly_convex(a**2 * L), smooth(L))
T = operator("T", nonexpansive)


def gap(f, at):
    return f(at) - f(f.minimizer())


def squared_distance(f, at):
    return norm2(at - f.minimizer())


def descent(f, step=1 / L):
    return define(x[k + 1], x[k] - step * f.grad(x[k]))


def average(first, last):
    return Sum(x[j], (j, first, last)) / (last - first + 1)


def momentum(weight, step=lambda at: at):
    move = define(x[k + 1], step(y[k] - smooth_convex.grad(y[k]) / L))
    return [define(y[0], x[0]), move, define(y[k + 1], x[k + 1] + weight * (x[k + 1] - x[k]))]


WEIGHTS = [define(t[0], 1), define(t[k + 1], (1 + sqrt(1 + 4 * t[k] ** 2)) / 2)]
CLASSICAL = (t[k] - 1) / t[k + 1]
TUNED = [R > 0, norm(x[0] - lipschitz_convex.minimizer()) <= R]
TUNED += [define(x[k + 1], x[k] - R / (M * sqrt(K)) * lipschitz_convex.subgradient(x[k]))]
ABSTRACT = [gamma > 0, define(x[k + 1], x[k] - gamma * g[k]), E(g[k], k) == smooth_convex.grad(x[k])]
ABSTRACT += [E(norm2(g[k]), k) <= G**2]
PROJECTED = [C.holds(x[0]), define(x[k + 1], C.project(x[k] - smooth_convex.grad(x[k]) / L))]
best = smooth_convex.minimizer(over=C)
KRASNOSELSKII = [define(x[k + 1], (x[k] + T(x[k])) / 2)]
strong_parts = finite_sum("f", strongly_convex(mu), smooth(L))
estimate = strong_parts[i[k]].grad(x[k]) - strong_parts[i[k]].grad(w[k]) + strong_parts.grad(w[k])
LOOPLESS = [define(x[k + 1], x[k] - estimate / (6 * L)), define(w[k + 1], b[k] * x[k] + (1 - b[k]) * w[k])]
LOOPLESS += [define(w[0], x[0]), mu < L, p == mu / (3 * L)]

NORMS = {
    "cauchy-schwarz": (inner(u, v) <= norm(u) * norm(v), []),
    "absolute": (abs(inner(u, v)) <= norm(u) * norm(v), []),
    "squared": (inner(u, v) ** 2 <= norm2(u) * norm2(v), []),
    "triangle": (norm(u + v) <= norm(u) + norm(v), []),
    "reverse-triangle": (abs(norm(u) - norm(v)) <= norm(u - v), []),
    "young": (norm(u) * norm(v) <= a / 2 * norm2(u) + norm2(v) / (2 * a), [a > 0]),
    "lipschitz-gradient": (norm(plain.grad(u) - plain.grad(v)) <= L * norm(u - v), []),
    "times-distance": (norm(plain.grad(u) - plain.grad(v)) * norm(u - v) <= L * norm2(u - v), []),
    "lipschitz-values": (abs(lipschitz_convex(u) - lipschitz_convex(v)) <= M * norm(u - v), []),
    "bounded-subgradient": (inner(lipschitz_convex.subgradient(u), u - v) <= M * norm(u - v), []),
    "gap-by-gradient": (gap(smooth_convex, u) <= norm(smooth_convex.grad(u)) * norm(u - smooth_convex.minimizer()), []),
    "gap-by-radius": (
        gap(smooth_convex, u) <= R * norm(smooth_convex.grad(u)),
        [norm(u - smooth_convex.minimizer()) <= R],
    ),
    "gap-squared": (
        gap(smooth_convex, u) ** 2 <= R**2 * norm2(smooth_convex.grad(u)),
        [norm(u - smooth_convex.minimizer()) <= R],
    ),
    "recursion": (
        gap(smooth_convex, u - smooth_convex.grad(u) / L)
        <= gap(smooth_convex, u) - gap(smooth_convex, u) ** 2 / (2 * L * R**2),
        [R > 0, norm(u - smooth_convex.minimizer()) <= R],
    ),
    "root-of-gap": (norm(smooth_convex.grad(u)) <= sqrt(2 * L * gap(smooth_convex, u)), []),
    "step-along-a-direction": (
        plain(u - inner(plain.grad(u), v) / L * v) <= plain(u) - inner(plain.grad(u), v) ** 2 / (2 * L),
        [norm2(v) == 1],
    ),
    "growth": (norm(plain.grad(u)) <= norm(plain.grad(v)) + L * norm(u - v), []),
    "strong-growth": (mu * norm(u - v) <= norm(strong.grad(u) - strong.grad(v)), []),
    "inexact-step": (norm(u - gamma * v - z) <= norm(u - z) + gamma * norm(v), [gamma > 0]),
}
ONE_STEP = {
    "strict": (smooth_convex(u - smooth_convex.grad(u) / L) < smooth_convex(u), [norm2(smooth_convex.grad(u)) > 0]),
    "nonconvex-gradient-bound": (norm2(plain.grad(u)) <= 2 * L * gap(plain, u), []),
    "lower-bound": (norm2(plain.grad(u)) <= 2 * L * (plain(u) - a), [for_all(z, plain(z) >= a)]),
    "bounded-components": (
        norm2(parts.grad(u)) <= G**2,
        [for_all(z, mean(lambda c: norm2(parts[c].grad(z))) <= G**2)],
    ),
    "chord-on-an-edge": (h((u + v + z) / 3) <= (h(u) + h(v) + h(z)) / 3, []),
    "maximum": (h((u + v) / 2) <= maximum(h(u), h(v)), []),
    "step-below-minimum": (
        smooth_convex(u - gamma * smooth_convex.grad(u)) <= smooth_convex(u),
        [gamma > 0, gamma <= minimum(1 / L, a)],
    ),
    "resolvent": (
        norm2(operator("A", monotone).resolvent(a, u) - operator("A", monotone).resolvent(a, v)) <= norm2(u - v),
        [a > 0],
    ),
    "feasible-iterates": (smooth_convex(x[k + 1]) <= smooth_convex(x[k]), PROJECTED),
    "abstract-noise": (
        E(squared_distance(smooth_convex, x[k + 1]), k)
        <= squared_distance(smooth_convex, x[k]) - 2 * gamma * gap(smooth_convex, x[k]) + gamma**2 * G**2,
        ABSTRACT,
    ),
    "jensen-for-a-step": (smooth_convex(E(x[k + 1], k)) <= E(smooth_convex(x[k + 1]), k), ABSTRACT),
}
RATES = {
    "radius": (
        gap(smooth_convex, x[k]) <= L * R**2 / (2 * k),
        [descent(smooth_convex), norm(x[0] - smooth_convex.minimizer()) <= R],
    ),
    "weaker": (
        gap(smooth_convex, x[k]) <= 2 * L * squared_distance(smooth_convex, x[0]) / (k + 1),
        [descent(smooth_convex)],
    ),
    "plus-four": (
        gap(smooth_convex, x[k]) <= 2 * L * squared_distance(smooth_convex, x[0]) / (k + 4),
        [descent(smooth_convex)],
    ),
    "tight": (
        gap(smooth_convex, x[k]) <= L * squared_distance(smooth_convex, x[0]) / (4 * k + 2),
        [descent(smooth_convex)],
    ),
    "tight-gradient": (
        norm2(smooth_convex.grad(x[k])) <= L**2 * squared_distance(smooth_convex, x[0]) / (k + 1) ** 2,
        [descent(smooth_convex)],
    ),
    "tight-for-any-short-step": (
        gap(smooth_convex, x[k]) <= L * squared_distance(smooth_convex, x[0]) / (4 * k * gamma * L + 2),
        [descent(smooth_convex, gamma), gamma > 0, gamma <= 1 / L],
    ),
    "tight-proximal-point": (
        gap(h, x[K]) <= squared_distance(h, x[0]) / (4 * Sum(t[j], (j, 0, K - 1))),
        [t[k] > 0, define(x[k + 1], h.prox(t[k], x[k]))],
    ),
    "tight-proximal-gradient": (
        gap(smooth_convex + h, x[k]) <= L * squared_distance(smooth_convex + h, x[0]) / (4 * k),
        [define(x[k + 1], h.prox(1 / L, x[k] - smooth_convex.grad(x[k]) / L))],
    ),
    "last-gradient": (
        norm2(smooth_convex.grad(x[k])) <= 2 * L * gap(smooth_convex, x[0]) / (k + 1),
        [descent(smooth_convex)],
    ),
    "best-gradient": (
        MinOver(norm2(plain.grad(x[j])), (j, 0, K - 1)) <= 2 * L * gap(plain, x[0]) / K,
        [descent(plain)],
    ),
    "best-unsquared": (
        MinOver(norm(plain.grad(x[j])), (j, 0, K - 1)) <= sqrt(2 * L * gap(plain, x[0]) / K),
        [descent(plain)],
    ),
    "unsquared": (
        norm(x[k] - strong.minimizer()) <= ((L - mu) / (L + mu)) ** k * norm(x[0] - strong.minimizer()),
        [descent(strong, 2 / (L + mu)), mu < L],
    ),
    "exponential": (gap(strong, x[k]) <= exp(-k * mu / L) * gap(strong, x[0]), [descent(strong), mu < L]),
    "values-from-distance": (
        gap(strong, x[k]) <= L / 2 * (1 - mu / L) ** k * squared_distance(strong, x[0]),
        [descent(strong), mu < L],
    ),
    "distance-from-values": (
        squared_distance(strong, x[k]) <= 2 / mu * (1 - mu / L) ** k * gap(strong, x[0]),
        [descent(strong), mu < L],
    ),
    "a-fixed-count": (gap(strong, x[20]) <= (1 - mu / L) ** 20 * gap(strong, x[0]), [descent(strong), mu < L]),
    "polyak-lojasiewicz": (
        gap(plain, x[k]) <= (1 - mu / L) ** k * gap(plain, x[0]),
        [descent(plain), mu > 0, mu <= L, for_all(z, norm2(plain.grad(z)) >= 2 * mu * gap(plain, z))],
    ),
    "tuned-step": (gap(lipschitz_convex, average(0, K - 1)) <= R * M / sqrt(K), TUNED),
    "tuned-drift": (
        squared_distance(lipschitz_convex, x[K]) <= squared_distance(lipschitz_convex, x[0]) + R**2,
        [TUNED, K >= 1],
    ),
    "tuned-best": (MinOver(gap(lipschitz_convex, x[j]), (j, 0, K - 1)) <= R * M / sqrt(K), TUNED),
    "weighted-mean": (
        gap(lipschitz_convex, Sum(t[j] * x[j], (j, 0, K)) / Sum(t[j], (j, 0, K)))
        <= (squared_distance(lipschitz_convex, x[0]) + M**2 * Sum(t[j] ** 2, (j, 0, K))) / (2 * Sum(t[j], (j, 0, K))),
        [t[k] > 0, define(x[k + 1], x[k] - t[k] * lipschitz_convex.subgradient(x[k]))],
    ),
    "projected": (smooth_convex(x[k]) - smooth_convex(best) <= L * norm2(x[0] - best) / (2 * k), PROJECTED),
    "abstract-noise-rate": (
        E(gap(smooth_convex, average(0, K - 1)))
        <= squared_distance(smooth_convex, x[0]) / (2 * gamma * K) + gamma * G**2 / 2,
        ABSTRACT,
    ),
    "decreasing-steps": (
        E(squared_distance(strong, x[k])) <= 4 * G**2 / (mu**2 * (k + 1)),
        [
            define(x[k + 1], x[k] - g[k] / (mu * (k + 1))),
            E(g[k], k) == strong.grad(x[k]),
            E(norm2(g[k]), k) <= G**2,
            k >= 1,
            mu < L,
        ],
    ),
    "fixed-point": (norm2(T(x[k]) - x[k]) <= 4 * norm2(x[0] - T.fixed_point()) / (k + 1), KRASNOSELSKII),
    "two-sequences": (
        gap(smooth_convex, x[k]) <= 2 * L * squared_distance(smooth_convex, x[0]) / (k + 1) ** 2,
        [momentum(k / (k + 3)), k >= 1],
    ),
    "classical-fista": (
        gap(smooth_convex + h, x[k]) <= 2 * L * squared_distance(smooth_convex + h, x[0]) / (k + 1) ** 2,
        [WEIGHTS, momentum(CLASSICAL, lambda at: h.prox(1 / L, at)), k >= 1],
    ),
    "hidden-potential": (
        E(squared_distance(strong_parts, x[k]))
        <= (1 - mu / (6 * L)) ** k * (1 + L / mu) * squared_distance(strong_parts, x[0]),
        LOOPLESS,
    ),
    "regret": (
        Sum(gap(lipschitz_convex, x[j]), (j, 0, K)) <= R**2 / (2 * t[K]) + M**2 / 2 * Sum(t[j], (j, 0, K)),
        [
            t[k] > 0,
            t[k + 1] <= t[k],
            squared_distance(lipschitz_convex, x[k]) <= R**2,
            define(x[k + 1], x[k] - t[k] * lipschitz_convex.subgradient(x[k])),
        ],
    ),
    "constant-momentum": (
        gap(conditioned, x[k]) <= (1 + a**2) * L / 2 * (1 - a) ** k * squared_distance(conditioned, x[0]),
        [momentum((1 - a) / (1 + a)), a > 0, a < 1],
    ),
    "bound-on-the-start": (
        gap(smooth_convex, x[k]) <= R * norm(smooth_convex.grad(x[k])),
        [descent(smooth_convex), norm(x[0] - smooth_convex.minimizer()) <= R],
    ),
    "weights": (t[k + 1] ** 2 - t[k + 1] == t[k] ** 2, WEIGHTS),
    "geometric-sum": (Sum(a**j, (j, 0, k)) <= 1 / (1 - a), [a >= 0, a < 1]),
    "convolution": (
        delta[k] <= a**k * delta[0] + Sum(a ** (k - 1 - j) * t[j], (j, 0, k - 1)),
        [a >= 0, delta[k + 1] <= a * delta[k] + t[k]],
    ),
    "harmonic": (Sum(1 / j, (j, 1, K)) <= 1 + log(K), []),
    "roots": (Sum(1 / sqrt(j), (j, 1, K)) <= 2 * sqrt(K), []),
    "bernoulli": ((1 + a) ** k >= 1 + k * a, [a >= 0]),
    "reciprocals": (delta[k] <= 1 / (a * k), [a > 0, delta[k] >= 0, delta[k + 1] <= delta[k] - a * delta[k] ** 2]),
}
TRUE = NORMS | ONE_STEP | RATES


@pytest.mark.parametrize("name", TRUE)
def test_proved_without_hints(name):
    assert prove(statement(*TRUE[name]), Deadline.after(60)).proof


FALSE = {
    "triangle-the-wrong-way": (norm(u + v) >= norm(u) + norm(v), []),
    "negative-factor": (norm(u) <= a * norm(u), [a**2 >= 1]),
    "expectation-of-a-value-after-the-draw": (
        E(parts[i[k]](x[k + 1]), k) == E(parts(x[k + 1]), k),
        [define(x[k + 1], x[k] - parts[i[k]].grad(x[k]) / L)],
    ),
    "random-against-its-mean": (parts(x[k]) <= E(parts(x[k])), [define(x[k + 1], x[k] - parts[i[k]].grad(x[k]) / L)]),
    "noise-is-not-known-beforehand": (E(norm2(g[k]), k) <= norm2(smooth_convex.grad(x[k])), ABSTRACT),
    "mean-of-norms": (sqrt(E(norm2(g[k]), k)) <= E(norm(g[k]), k), ABSTRACT),
    "not-invariant-under-translation": (
        inner(smooth_convex.grad(u), u) >= 0,
        [smooth_convex(u) >= smooth_convex(smooth_convex.minimizer())],
    ),
    "not-invariant-under-a-constant": (
        smooth_convex(u) >= 0,
        [smooth_convex(u) >= smooth_convex(smooth_convex.minimizer())],
    ),
    "not-invariant-under-scaling": (norm2(smooth_convex.grad(u)) <= 2 * gap(smooth_convex, u), []),
    "false-at-the-start-only": (gap(strong, x[k]) <= (1 - mu / L) ** (k + 1) * gap(strong, x[0]), [descent(strong)]),
    "a-start-outside-the-set": (smooth_convex(x[k + 1]) <= smooth_convex(x[k]), PROJECTED[1:]),
    "a-minimum-over-fewer": (MinOver(h(x[j]), (j, 0, K)) <= MinOver(h(x[j]), (j, 0, K + 1)), []),
    "a-negative-base": ((1 - a) ** k >= 0, [a > 0]),
    "stationary-is-not-minimal": (plain(plain.stationary_point()) <= plain(u), []),
    "differentiable-is-not-convex": (
        function("f", differentiable)(u) >= function("f", differentiable)(v),
        [function("f", differentiable).grad(v) == 0],
    ),
    "barely-too-small-bound": (
        gap(smooth_convex, x[k]) <= L * squared_distance(smooth_convex, x[0]) / (4 * k + 2 + Fraction(1, 10**9)),
        [descent(smooth_convex)],
    ),
}


@pytest.mark.parametrize("name", FALSE)
def test_a_false_claim_is_not_proved(name):
    assert prove(statement(*FALSE[name]), Deadline.after(60), effort=1).proof is None


def test_by_uses_only_the_cited_relations():
    claim = statement(gap(strong, x[k + 1]) <= (1 - mu / L) * gap(strong, x[k]), [descent(strong), mu < L])
    decrease = Citation("decrease", (strong(x[k + 1]) <= strong(x[k]) - norm2(strong.grad(x[k])) / (2 * L)).node)
    domination = Citation("domination", (2 * mu * gap(strong, x[k]) <= norm2(strong.grad(x[k]))).node)
    assert prove(claim, Deadline.after(60), by=[decrease, domination]).proof
    assert prove(claim, Deadline.after(60), by=[decrease]).proof is None


def test_false_citation_is_not_used():
    false = Citation("false", (norm2(u) <= 0).node)
    assert prove(statement(norm2(u) <= 0), Deadline.after(60), by=[false], earlier=[false]).proof is None
