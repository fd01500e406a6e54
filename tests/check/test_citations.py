"""A `by` argument fails if it cites a false step or an unknown condition."""

import pytest

from proofcheck import convex, function, inner, least, lemma, norm2, parameters, points, smooth
from proofcheck.check import decide

(c,), (u, v) = parameters("c"), points("u v")
f = function("f", convex, smooth(1))
CLAIM = f(f.minimizer()) <= f(u)
TANGENT = f(u) >= f(v) + inner(f.grad(v), u - v)


@pytest.mark.parametrize("others", [[], ["convexity"], [TANGENT]], ids=["alone", "with a name", "with a true step"])
def test_false_step_is_named(others):
    updates = []
    result = decide(lemma("claim", CLAIM, by=[*others, norm2(u) <= norm2(v)]), progress=updates.append)
    assert result.verdict == "undecided"
    assert len(result.remarks) == 1 and "‖u‖² ≤ ‖v‖², which is false" in result.remarks[0]
    assert all(update.certificate is None for update in updates)


def test_false_lemma_is_named_by_its_id():
    result = decide(lemma("claim", CLAIM, by=[lemma("wrong-step", f(u) <= f(v)), "convexity"]))
    assert result.verdict == "undecided" and "wrong-step" in result.remarks[0]


def test_unknown_condition_gets_a_suggestion():
    result = decide(lemma("claim", CLAIM, by=["convexity", "descent lema"]))
    assert result.verdict == "undecided"
    assert "'descent lema'" in result.remarks[0] and "did you mean 'descent lemma'" in result.remarks[0]


def test_condition_of_another_class_is_rejected():
    result = decide(lemma("claim", CLAIM, by=["strong convexity"]))
    assert result.verdict == "undecided" and "'strong convexity'" in result.remarks[0]


def test_true_but_unused_step_is_accepted():
    assert decide(lemma("claim", CLAIM, by=["convexity", norm2(v) >= 0])).verdict == "proved"


def test_false_claim_stays_refuted():
    assert decide(lemma("claim", f(u) <= f(v), by=[norm2(u) <= 0])).verdict == "refuted"


@pytest.mark.parametrize(("factor", "expected"), [(1, "proved"), (4, "undecided")])
def test_step_is_checked_at_the_best_constant(factor, expected):
    step = factor * norm2(u + v) <= c * (norm2(u) + norm2(v))
    assert (
        decide(lemma("claim", norm2(u - v) <= c * (norm2(u) + norm2(v)), find=least(c), by=[step])).verdict == expected
    )
