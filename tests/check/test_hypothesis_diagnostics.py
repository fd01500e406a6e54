"""A proved claim reports degenerate hypotheses, and how far its witness was checked."""

import re

import pytest

from proofcheck import Points, define, function, indices, lemma, norm2, parameters, smooth, strongly_convex
from proofcheck.check import decide

(L, mu, gamma), (k,), x = parameters("L mu gamma"), indices("k"), Points("x")
f = function("f", strongly_convex(mu), smooth(L))
METHOD = [define(x[k + 1], x[k] - gamma * f.grad(x[k])), gamma > 0, gamma <= 1 / L]


@pytest.mark.parametrize(
    ("hypotheses", "expected"),
    [
        ([], []),
        ([gamma >= 1 / mu], ["the hypotheses force μ = L"]),
        ([norm2(f.grad(x[k])) <= 0], ["the hypotheses force a constant run: x_{k+1} = x_k"]),
    ],
)
def test_degenerate_hypotheses_are_reported(hypotheses, expected):
    result = decide(lemma("square", norm2(f.grad(x[k + 1])) >= 0, [METHOD, hypotheses]))
    assert result.verdict == "proved" and list(result.remarks) == expected


def test_witness_reports_its_last_checked_step():
    bounded = decide(lemma("bounded", norm2(x[k + 1] - x[k]) <= gamma**2, [METHOD, norm2(f.grad(x[k])) <= 1]))
    assert re.search(r"witness satisfies the every-step hypotheses up to step \d+", bounded.symbolic.detail)
    assert "witness" not in decide(lemma("descent", f(x[k + 1]) <= f(x[k]), METHOD)).symbolic.detail
