"""A stored result is rejected unless its certificates back what it reports."""

from dataclasses import replace
from fractions import Fraction
from functools import cache

import pytest

from proofcheck import inner, least, lemma, norm2, parameters, points
from proofcheck.check import decide
from proofcheck.check.consistency import recheck_result
from proofcheck.errors import Rejected
from proofcheck.kernel.syntax.build import num

(c,), (u, v) = parameters("c"), points("u v")
LEMMAS = {
    "true": lemma("true", norm2(u) >= 0),
    "false": lemma("false", norm2(u) <= 0),
    "constant": lemma("constant", inner(u, v) <= c * (norm2(u) + norm2(v)), find=least(c)),
    "other constant": lemma("other", 3 * inner(u, v) <= c * (norm2(u) + norm2(v)), find=least(c)),
    "no value": lemma("no value", norm2(u) <= c * norm2(v), find=least(c)),
}


@cache
def get_result(name):
    return decide(LEMMAS[name])


@pytest.mark.parametrize("name", LEMMAS)
def test_result_is_accepted_only_for_its_own_lemma(name):
    assert get_result(name).certificate is not None
    recheck_result(get_result(name))
    for other in LEMMAS.keys() - {name}:
        with pytest.raises(Rejected):
            recheck_result(replace(get_result(name), lemma=LEMMAS[other]))


@pytest.mark.parametrize(
    "change",
    [{"upper": Fraction(1, 3)}, {"lower": Fraction(1, 2)}, {"closed_form": num(1)}, {"refuted_range": None}],
    ids=lambda change: next(iter(change)),
)
def test_altered_constant_is_rejected(change):
    result = get_result("constant")
    with pytest.raises(Rejected):
        recheck_result(replace(result, constants=(replace(result.constants[0], **change),)))


def test_one_counterexample_does_not_refute_every_value():
    result = get_result("constant")
    with pytest.raises(Rejected):
        recheck_result(replace(result, certificate=result.constants[0].sharpness[0]))
