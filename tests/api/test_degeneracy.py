import pytest

import proofcheck as pc
from proofcheck import E, define, norm2, statement
from proofcheck.api.degeneracy import find_degeneracies
from proofcheck.budget import Deadline
from proofcheck.prove import prove

L, mu, gamma, sigma = pc.parameters("L mu gamma sigma")
(k,), (u,) = pc.indices("k"), pc.points("u")
x, g = pc.Points("x"), pc.Points("g")
f, h = pc.function("f", pc.smooth(L), pc.strongly_convex(mu)), pc.finite_sum("h", pc.smooth(1))
DESCENT = define(x[k + 1], x[k] - gamma * f.grad(x[k]))
UNBIASED = E(g[k], k) == h.grad(x[k])
SPREAD = pc.mean(lambda i: norm2(h[i].grad(u) - h.grad(u)))


def is_proved(candidate):
    return prove(candidate, Deadline.after(5)).proof is not None


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ([f(u) >= f(f.minimizer()), gamma == 1 / L, gamma == 2 / (L + mu)], ["μ = L"]),
        ([DESCENT, mu < L, gamma == 0], ["a constant run: x_{k+1} = x_k"]),
        ([DESCENT, mu < L, gamma > 0, norm2(f.grad(x[k])) <= 0], ["a constant run: x_{k+1} = x_k"]),
        ([UNBIASED, E(norm2(g[k]), k) <= norm2(h.grad(x[k]))], ["zero variance of g_k"]),
        ([UNBIASED, E(norm2(g[k]), k) <= norm2(h.grad(x[k])) + sigma**2], []),
        ([pc.for_all(u, SPREAD <= 0)], ["zero variance of the gradients of the components of h"]),
    ],
)
def test_degenerate_hypotheses_are_named(given, expected):
    descriptions = find_degeneracies(statement(norm2(u) >= 0, given), is_proved)
    assert descriptions == [f"the hypotheses force {each}" for each in expected]


def test_ordinary_hypotheses_need_no_search():
    given = [DESCENT, gamma > 0, mu < L, gamma <= 1 / L, norm2(x[0] - f.minimizer()) <= 1]
    assert find_degeneracies(statement(norm2(u) >= 0, given), pytest.fail) == []
