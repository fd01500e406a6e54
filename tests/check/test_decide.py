"""Verdicts, best constants, repairs and evidence on claims outside the library."""

from fractions import Fraction

import pytest
import sympy

from proofcheck import (
    E,
    Points,
    RandomIndex,
    convex,
    define,
    finite_sum,
    function,
    greatest,
    indices,
    inner,
    least,
    lemma,
    lipschitz_operator,
    mean,
    monotone,
    norm,
    norm2,
    operator,
    parameters,
    points,
    smooth,
    strongly_convex,
)
from proofcheck.budget import Deadline
from proofcheck.check import Options, decide, pep_check, verdict
from proofcheck.check.result import Outcome
from proofcheck.invariant_search import check_counterexample
from proofcheck.kernel.proof.check import check_proof
from proofcheck.kernel.syntax.build import num
from proofcheck.lemmas import svrg
from proofcheck.printing import format_text, to_sympy
from proofcheck.prove import Attempt, prove

L, mu, gamma, c, sigma = parameters("L mu gamma c sigma")
(k,), (u, v), x, i = indices("k"), points("u v"), Points("x"), RandomIndex("i")
smooth_only, smooth_convex = function("f", smooth(L)), function("f", convex, smooth(L))
smooth_strongly_convex, finite_mean = function("f", strongly_convex(mu), smooth(L)), finite_sum("f", convex, smooth(L))
minimizer = smooth_convex.minimizer()
STEP = [gamma > 0, define(x[k + 1], x[k] - gamma * smooth_convex.grad(x[k]))]
sL, smu, sgamma = sympy.symbols("L mu gamma")


def decide_claim(claim, given=(), tightness=False, **options):
    return decide(lemma("claim", claim, given, **options), Options(tightness=tightness))


def optimality_gap(f, at):
    return f(at) - f(f.minimizer())


def test_contradictory_hypotheses_are_undecided():
    result = decide_claim(norm2(u) <= 0, [c > 1, c < 0])
    assert result.verdict == "undecided"
    assert "contradict" in result.remarks[0]


def test_undefined_claim_names_the_denominator():
    result = decide_claim(norm2(u) / c >= 0, c >= 0)
    assert result.verdict == "undecided"
    assert "denominator" in result.symbolic.detail


def test_timeout_is_undecided():
    result = decide(svrg.rate, Options(timeout=1e-3))
    assert result.verdict == "undecided"
    assert result.remarks


def test_rejected_proof_is_an_internal_error(monkeypatch):
    true = lemma("true", norm2(u) >= 0).statement
    proof = prove(true, Deadline.after(10)).proof
    monkeypatch.setattr(verdict, "prove", lambda *_, **__: Attempt(proof, None))
    monkeypatch.setattr(
        verdict.refute,
        "search_counterexample",
        lambda *_, **_options: verdict.refute.SearchResult(witness=search_result.witness, tried=1),
    )
    search_result = verdict.refute.adversary.search_counterexample(true)
    result = decide_claim(norm2(u) >= 1)
    assert result.verdict == "undecided"
    assert result.fault


def test_insufficient_argument_adds_a_remark():
    result = decide_claim(
        2 * mu * optimality_gap(smooth_strongly_convex, u) <= norm2(smooth_strongly_convex.grad(u)), by=["convexity"]
    )
    assert result.verdict == "proved"
    assert result.remarks == ("it was not derived from what it cites alone",)


def test_unused_hypotheses():
    result = decide_claim(smooth_convex(x[k + 1]) <= smooth_convex(x[k]), [STEP, gamma <= 2 / L, gamma >= 1 / L])
    assert {format_text(hypothesis) for hypothesis in result.unused} == {format_text(smooth_convex.given[0]), "γ ≥ 1/L"}


def test_tightness_of_contraction_factors():
    descent = [define(x[k + 1], x[k] - smooth_strongly_convex.grad(x[k]) / L), mu < L]
    for power, word in ((1, "slack"), (2, "tight")):
        claim = optimality_gap(smooth_strongly_convex, x[k + 1]) <= (1 - mu / L) ** power * optimality_gap(
            smooth_strongly_convex, x[k]
        )
        assert decide_claim(claim, descent, tightness=True).tightness.startswith(word)


F = operator("F", monotone, lipschitz_operator(1))
extrapolated = u - gamma * F(u)
NOISE = [sigma > 0, mean(lambda j: norm2(finite_mean[j].grad(finite_mean.minimizer()))) <= sigma**2]
BEST = {
    "a step size": (
        smooth_only(u - gamma * smooth_only.grad(u)) <= smooth_only(u),
        [gamma > 0],
        greatest(gamma),
        2 / sL,
    ),
    "a root": (
        norm2(u - gamma * F(extrapolated) - F.zero()) <= norm2(u - F.zero()) - norm2(extrapolated - u) / 2,
        [gamma > 0],
        greatest(gamma),
        sympy.sqrt(2) / 2,
    ),
    "two regimes": (
        norm2(x[k + 1] - smooth_strongly_convex.minimizer()) <= c * norm2(x[k] - smooth_strongly_convex.minimizer()),
        [STEP, mu < L, gamma < 2 / L],
        least(c),
        sympy.Max((1 - sgamma * smu) ** 2, (1 - sgamma * sL) ** 2),
    ),
    "before a norm": (norm(smooth_only.grad(u) - smooth_only.grad(v)) <= c * norm(u - v), [], least(c), sL),
    "two steps": (
        optimality_gap(smooth_convex, x[2]) <= c * norm2(x[0] - minimizer),
        [STEP, gamma <= 1 / L],
        least(c),
        sL / (8 * sgamma * sL + 2),
    ),
    "a rate": (
        norm2(x[k] - smooth_strongly_convex.minimizer()) <= c**k * norm2(x[0] - smooth_strongly_convex.minimizer()),
        [STEP, mu < L, gamma <= 1 / L],
        least(c),
        (1 - sgamma * smu) ** 2,
    ),
    "with noise": (
        mean(lambda j: norm2(finite_mean[j].grad(u))) <= 4 * L * optimality_gap(finite_mean, u) + c * sigma**2,
        NOISE,
        least(c),
        sympy.Integer(2),
    ),
    "set by its own bound": (
        smooth_convex(x[k + 1]) <= smooth_convex(x[k]),
        [STEP, gamma <= 1 / L],
        greatest(gamma),
        1 / sL,
    ),
}


@pytest.mark.parametrize("name", BEST)
def test_closed_form(name):
    claim, given, find, expected = BEST[name]
    result = decide_claim(claim, given, find=find)
    (constant,) = result.constants
    at = {sL: 3, smu: 1, sgamma: sympy.Rational(3, 10)}
    for point in (at, {**at, sgamma: sympy.Rational(3, 5)}):
        assert sympy.simplify((to_sympy(constant.closed_form) - expected).subs(point)) == 0
    check_proof(result.certificate.statement, result.certificate.proof)
    for refuted in constant.sharpness:
        check_counterexample(refuted.statement, refuted.instance)


def test_enclosure_at_fixed_parameters():
    f = function("f", convex, smooth(1))
    result = decide_claim(
        optimality_gap(f, x[3]) <= c * norm2(x[0] - f.minimizer()), define(x[k + 1], x[k] - f.grad(x[k])), find=least(c)
    )
    (constant,) = result.constants
    assert Fraction(999_999, 14 * 10**6) <= constant.lower < constant.upper == Fraction(1, 14)
    assert constant.closed_form == num(Fraction(1, 14))


@pytest.mark.parametrize("smoothness", [1, L])
def test_claim_false_at_every_value_is_refuted(smoothness):
    f = function("f", convex, smooth(smoothness))
    assert decide_claim(norm2(u - f.minimizer()) <= c * optimality_gap(f, u), find=least(c)).verdict == "refuted"


def test_huge_best_value_is_not_refuted():
    f = function("f", strongly_convex(mu / 10**13), smooth(L))
    assert decide_claim(norm2(u - f.minimizer()) <= c * optimality_gap(f, u), find=least(c)).verdict != "refuted"


REPAIRS = {
    "with ≤ as its sign": (2 * inner(u, v) == norm2(u) + norm2(v), []),
    "with a square on μ": (
        norm2(u - smooth_strongly_convex.minimizer()) <= norm2(smooth_strongly_convex.grad(u)) / mu,
        [],
    ),
    "if f is convex": (
        inner(smooth_only.grad(u) - smooth_only.grad(v), u - v) >= norm2(smooth_only.grad(u) - smooth_only.grad(v)) / L,
        [],
    ),
    "with 2 for 1999/1000": (norm2(smooth_convex.grad(u)) <= 1.999 * L * optimality_gap(smooth_convex, u), []),
    "with k for k + 1": (
        optimality_gap(smooth_strongly_convex, x[k])
        <= (1 - mu / L) ** (k + 1) * optimality_gap(smooth_strongly_convex, x[0]),
        [define(x[k + 1], x[k] - smooth_strongly_convex.grad(x[k]) / L), mu < L],
    ),
    "with the other sign on ⟨∇f(u), v − u⟩": (
        smooth_convex(v) >= smooth_convex(u) - inner(smooth_convex.grad(u), v - u),
        [],
    ),
    "if γ ≤ 2/L": (norm2(x[k + 1] - minimizer) <= norm2(x[k] - minimizer), STEP),
    "in expectation over the step's draws": (
        finite_mean(x[k + 1])
        <= finite_mean(x[k]) - norm2(finite_mean.grad(x[k])) / L + E(norm2(finite_mean[i[k]].grad(x[k])), k) / (2 * L),
        [define(x[k + 1], x[k] - finite_mean[i[k]].grad(x[k]) / L)],
    ),
}


@pytest.mark.parametrize("change", REPAIRS)
def test_repair(change):
    result = decide_claim(*REPAIRS[change])
    assert result.verdict == "refuted"
    assert change in [repair.change for repair in result.repairs]
    for repair in result.repairs:
        check_proof(repair.proved.statement, repair.proved.proof)


def test_narrowly_false_stochastic_claim_is_refuted_on_two_components():
    values = {svrg.gamma.node: num(Fraction(2073, 10000)), svrg.L.node: num(1), svrg.p.node: num(Fraction(1, 2))}
    statement = svrg.lyapunov_tight.statement.substitute_values(values)
    instance = pep_check.find_sdp_counterexample(statement, Deadline.after(60), 0)
    assert instance.components == 2
    check_counterexample(statement, instance)


def test_pep_check_fails_on_a_false_claim():
    false = lemma("false", norm2(smooth_convex.grad(u)) <= L * optimality_gap(smooth_convex, u)).statement
    assert pep_check.check_worst_case(false, Deadline.after(60), 0).outcome is Outcome.FAILED


def test_lemma_and_result_render_as_markdown():
    claim = lemma("claim", 2 * inner(u, v) <= c * norm2(u) + norm2(v) / c, c > 0)
    assert r"$$2 \langle u, v \rangle \le" in claim._repr_markdown_()
    assert "- $c > 0$" in claim._repr_markdown_()
    assert "Proof" in decide(claim)._repr_markdown_()
