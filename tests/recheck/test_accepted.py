"""The second checker fully checks what the kernel accepts, on each kind of proof and instance."""

import json
from fractions import Fraction

import pytest

import proofcheck as pc
from proofcheck import E, inner, norm, norm2
from proofcheck.kernel.verdict import ProvedValue
from proofcheck.recheck.files import Status, check_data
from tests.recheck.certificates import STORE, decide_claim, encode, load_certificate

LIBRARY_SAMPLE = (
    *("basic.strong-convexity-shift", "gd.linear-rate", "proximal-gradient.contraction", "sgd.bounded-gradient"),
    *("sgd.rate", "svrg.rate", "svrg.lyapunov-tight", "subgradient.mean-iterate", "nesterov.weight-growth"),
    *("svrg.variance-pointwise", "svrg.lyapunov-tight--sharp-1", "sgd.largest-step--sharp-1"),
)
(L, c, gamma), (u, v), (k,), x, g = (
    pc.parameters("L c gamma"),
    pc.points("u v"),
    pc.indices("k"),
    pc.Points("x"),
    pc.Points("g"),
)
f, C, T = pc.function("f", pc.convex, pc.smooth(1)), pc.convex_set("C"), pc.operator("T", pc.monotone)
DESCENT = pc.define(x[k + 1], x[k] - f.grad(x[k]) / 2)
NOISY = [pc.define(x[k + 1], x[k] - g[k]), E(g[k], k) == f.grad(x[k]), E(norm2(g[k]), k) <= c]
CLAIMS = {
    "norms": (norm(u + v) <= norm(u) + norm(v), [], "proved"),
    "projection": (norm2(C.project(u) - C.project(v)) <= norm2(u - v), [], "proved"),
    "resolvent": (norm2(T.resolvent(gamma, u) - T.resolvent(gamma, v)) <= norm2(u - v), [gamma > 0], "proved"),
    "noise": (E(f(x[k + 1]), k) <= f(x[k]) - norm2(f.grad(x[k])) + c / 2, NOISY, "proved"),
    "excluded first index": (1 / (2 * k) <= 1, [], "proved"),
    "exponential": (1 - c <= pc.exp(-c), [], "proved"),
    "false with a root": (norm(u) + norm(v) <= pc.sqrt(2) * norm(u + v), [], "refuted"),
    "false with an invariant": (norm2(x[k + 1]) <= Fraction(1, 100), [DESCENT, norm2(x[k]) <= 1], "refuted"),
    "false with noise": (E(f(x[k + 1]), k) <= f(x[k]), NOISY, "refuted"),
}


def assert_fully_checked(data):
    status, detail = check_data(data)
    assert status is Status.OK, detail


@pytest.mark.parametrize("name", LIBRARY_SAMPLE)
def test_library_certificate(name):
    assert_fully_checked(load_certificate(name))


@pytest.mark.parametrize("name", ["independent-copy", "matrix-at-a-minimizer", "subgradients"])
def test_stored_proof(name):
    assert_fully_checked(json.loads((STORE / "version-2" / f"proved-{name}.json").read_text(encoding="utf-8")))


@pytest.mark.parametrize("name", CLAIMS)
def test_new_certificate(name):
    claim, given, expected = CLAIMS[name]
    result = decide_claim(claim, given)
    assert result.verdict == expected
    assert_fully_checked(encode(result.certificate))


def test_both_bounds_of_a_constant():
    claim = inner(u, v) <= c * (norm2(u) + norm2(v))
    result = decide_claim(claim, find=pc.least(c))
    assert_fully_checked(encode(result.constants[0].refuted_range))
    assert_fully_checked(encode(ProvedValue(result.lemma.statement, c.node, Fraction(1, 2), result.certificate.proof)))


def test_range_without_bounds():
    result = decide_claim(norm2(u) <= c, find=pc.least(c))
    assert result.constants[0].refuted_range.is_scaled
    assert_fully_checked(encode(result.constants[0].refuted_range))


def test_format_1_counterexample():
    assert_fully_checked(load_certificate("svrg.lyapunov-misprinted", version=1))
