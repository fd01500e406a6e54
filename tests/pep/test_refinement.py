"""Classes whose conditions on pairs are only necessary, tightened by further samples or by conditions on triples."""

from fractions import Fraction

import numpy as np
import pytest

from proofcheck import (
    InputError,
    block_smooth,
    cocoercive,
    coordinate_blocks,
    function,
    lemma,
    lipschitz_operator,
    monotone,
    norm2,
    operator,
    own_class,
    points,
    polyak_lojasiewicz,
    smooth,
    sqrt,
    strongly_monotone,
    worst_case,
)
from proofcheck.budget import Deadline
from proofcheck.kernel.proof.check import check_proof
from proofcheck.kernel.syntax.build import substitute
from proofcheck.kernel.syntax.statement import Statement
from proofcheck.pep import decide
from tests.pep.models import assert_encloses, define_descent, f, start_condition, x, x_star

y, z, w = points("y z w")


def lojasiewicz(L=1, step=1):
    g = function("g", smooth(L), polyak_lojasiewicz(Fraction(L) / 5))
    return g(y - step * g.grad(y) / L) - g(g.minimizer()), g(y) - g(g.minimizer()) <= 1


def extragradient(*traits):
    T, end = operator("T", *traits), y
    for _ in range(2):
        end = end - T(end - T(end) / 2) / 2
    return norm2(T(end)), norm2(y - T.zero()) <= 1


@pytest.mark.parametrize("L", [Fraction(1, 10**6), 1, 10**8])
def test_one_round_reaches_published_strengthening_at_any_scale(L):
    result = worst_case(*lojasiewicz(L), refine=1)
    assert float(result.upper) == pytest.approx(0.683267, rel=1e-4)
    check_proof(result.proved, result.proof)


def test_further_rounds_go_below_it_but_not_below_member():
    bounds = [worst_case(*lojasiewicz(), refine=rounds).upper for rounds in (0, 1, 3)]
    assert bounds[0] > bounds[1] > bounds[2] > Fraction(4, 5) ** 2


def test_irrational_steps_are_refined_too():
    problem = lojasiewicz(step=1 / sqrt(2))
    assert worst_case(*problem, refine=2).upper < 0.99 * worst_case(*problem).upper


def test_monotone_and_lipschitz_operator():
    problem = extragradient(monotone, lipschitz_operator(1))
    result = worst_case(*problem, refine=3)
    sizes = np.linspace(0, 1, 50)[:, None] * np.exp(1j * np.linspace(0, np.pi / 2, 50))
    on_a_rotation = (abs(sizes * (1 - sizes / 2 * (1 - sizes / 2)) ** 2) ** 2).max()
    assert on_a_rotation <= result.upper < 0.999 * worst_case(*problem).upper
    check_proof(result.proved, result.proof)


def test_class_of_user_is_refined_like_catalogue_class():
    own_property = own_class(
        "both", lambda i, j: [(i.g - j.g) @ (i.x - j.x) >= 0, norm2(i.g - j.g) <= norm2(i.x - j.x)]
    )
    problem = extragradient(own_property)
    assert worst_case(*problem, refine=3).upper < 0.999 * worst_case(*problem).upper


def test_refining_never_loosens():
    problem = extragradient(strongly_monotone(Fraction(1, 10)), cocoercive(1))
    assert worst_case(*problem, refine=2).upper <= worst_case(*problem).upper * (1 + 1e-6)


def test_exact_class_is_left_as_it_is():
    assert_encloses(worst_case(f(x[3]) - f(x_star), [define_descent(), start_condition], refine=5), Fraction(1, 14))


@pytest.mark.parametrize("rounds", [-1, True, 1.5])
def test_rounds_are_count(rounds):
    with pytest.raises(InputError, match="refine=3"):
        worst_case(*lojasiewicz(), refine=rounds)


def test_triples_tighten_coordinate_descent():
    def bound(**options):
        P, Q = blocks = coordinate_blocks(2)
        g = block_smooth(function("g"), blocks, [1, 2], **options)
        middle = y - P(g.grad(y))
        return float(
            worst_case(g(middle - Q(g.grad(middle)) / 2) - g(g.minimizer()), norm2(y - g.minimizer()) <= 1).upper
        )

    assert bound() == pytest.approx(0.45030, rel=1e-4)
    assert bound(weights=[0.25, 0.5]) == pytest.approx(0.44546, rel=1e-4)
    with pytest.raises(InputError, match="between 0 and 1"):
        bound(weights=[1.5])


@pytest.mark.parametrize("t", [Fraction(1, 4), Fraction(2, 3)])
def test_condition_on_triples_follows_from_those_on_pairs(t):
    """By the kernel, once the function is asked at the step that the derivation takes."""
    P, _ = blocks = coordinate_blocks(2)
    plain, formatted = (block_smooth(function("g"), blocks, [3, 2], weights=weights) for weights in ([], [t]))
    triple = next(first for first in formatted.given if first not in plain.given)
    at = dict(
        zip(
            (triple.args[0], triple.args[1].args[0], triple.args[1].args[1].args[0]),
            (y.node, z.node, w.node),
            strict=True,
        )
    )
    step = y - (P(plain.grad(y)) - t * P(plain.grad(z)) - (1 - t) * P(plain.grad(w))) / 3
    setting = lemma("triple", plain(step) <= plain(step), plain(step) <= plain(step)).statement.setting
    decided = decide(Statement(setting, substitute(triple.args[1].args[1].args[1], at)), Deadline.after(60))
    assert decided.proof is not None
