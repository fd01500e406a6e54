"""Each rule of an argument, with a use that must pass and uses that must fail."""

import pytest
from flint import fmpq

from proofcheck import convex, function, inner, norm2, parameters, points, smooth, sqrt, statement
from proofcheck.errors import Rejected
from proofcheck.kernel.proof.certificate import Empty, Have, Identity, SpannedFactId, Split, Substitute, Vanish
from tests.kernel.proof.by_hand import (
    check_arguments,
    combine_atoms,
    find_atom,
    find_fact,
    find_parameter,
    lower_first_goal,
)

a, c, L = parameters("a c L")
x, y = points("x y")
ONE = fmpq(1)
YOUNG = inner(x, y) <= a / 2 * norm2(x) + norm2(y) / (2 * a)


def assert_rejected(statement, *arguments, match=None):
    with pytest.raises(Rejected, match=match):
        check_arguments(statement, *arguments)


def build_young_square(claim):
    goal = lower_first_goal(claim)
    return Identity(
        (), ((1 / (2 * find_parameter(goal, a)), combine_atoms(goal, (find_parameter(goal, a), x), (-1, y))),)
    )


def test_identity_accepts_a_square_with_a_positive_weight():
    check_arguments(statement(YOUNG, a > 0), build_young_square(statement(YOUNG, a > 0)))


def test_identity_rejects_a_weight_that_may_be_negative():
    claim = statement(YOUNG, a**2 > 0)
    assert_rejected(claim, build_young_square(claim), match="weight")


def test_identity_rejects_unequal_sides():
    claim = statement(inner(x, y) <= a / 2 * norm2(x) + norm2(y) / (2.000001 * a), a > 0)
    assert_rejected(claim, build_young_square(claim), match="differ")


def test_identity_rejects_a_cross_term_with_zero_diagonal():
    assert_rejected(statement(2 * inner(x, y) >= 0), Identity(), match="differ")


def test_identity_rejects_a_vector_with_a_pole():
    claim = statement(norm2(x) >= 0, a >= 0)
    goal = lower_first_goal(claim)
    assert_rejected(
        claim,
        Identity((), ((find_parameter(goal, a) ** 2, combine_atoms(goal, (1 / find_parameter(goal, a), x))),)),
        match="pole",
    )


@pytest.mark.parametrize("unknown", [-1, 99])
def test_identity_rejects_an_unknown_atom(unknown):
    assert_rejected(statement(norm2(x) >= 0), Identity((), ((ONE, {unknown: ONE}),)), match="unknown atom")


def test_identity_checks_the_sign_of_the_residual_constant():
    check_arguments(statement(a**2 + 1 > 0))
    check_arguments(statement(a**2 >= 0))
    assert_rejected(statement(a**2 > 0), match="constant")
    assert_rejected(statement(a >= 0), match="constant")


def test_strict_claim_needs_a_strict_fact_with_a_positive_multiplier():
    def attempt(hypotheses):
        claim = statement(c * inner(x, y) > 0, hypotheses)
        check_arguments(claim, Identity((((0,), find_parameter(lower_first_goal(claim), c)),)))

    attempt([inner(x, y) > 0, c > 0])
    for weaker in ([inner(x, y) >= 0, c > 0], [inner(x, y) > 0, c >= 0]):
        with pytest.raises(Rejected):
            attempt(weaker)


def test_only_an_equation_takes_a_negative_multiplier():
    flipped = Identity((((0,), -ONE),))
    check_arguments(statement(inner(x, y) >= 0, inner(x, y) == 0), flipped)
    assert_rejected(statement(inner(x, y) <= 0, inner(x, y) >= 0), flipped, match="multiplier")


def test_multiplier_of_an_equation_has_no_pole():
    claim = statement(inner(x, y) <= 0, a * inner(x, y) == 0)
    assert_rejected(claim, Identity((((0,), 1 / find_parameter(lower_first_goal(claim), a)),)), match="multiplier")


def test_equality_needs_both_directions():
    claim = statement(norm2(x) == 0)
    square = Identity((), ((ONE, combine_atoms(lower_first_goal(claim), (1, x))),))
    assert_rejected(claim, square, match="each goal")
    assert_rejected(claim, square, square)


def build_tangent_inequality(f):
    return f(y) >= f(x) + inner(f.grad(x), y - x)


def test_facts_come_from_the_statement_alone():
    f = function("f", convex, smooth(L))
    true = statement(build_tangent_inequality(f))
    argument = Identity(((find_fact(lower_first_goal(true), "convexity", f, y, x), ONE),))
    check_arguments(true, argument)
    assert_rejected(statement(build_tangent_inequality(function("f", smooth(L)))), argument)


@pytest.mark.parametrize(
    "which", [(0,), (-1,), (), (0, 0), (5, 0, 0, 1), (0, 0, -1, 0), (0, 0, 0), SpannedFactId(0, 0, (ONE, ONE))]
)
def test_identity_rejects_an_unknown_fact_id(which):
    assert_rejected(
        statement(build_tangent_inequality(function("f", convex, smooth(L)))),
        Identity(((which, ONE),)),
        match="gives no",
    )


def test_split_covers_the_boundary():
    claim = statement(a**2 > 0)
    value = find_parameter(lower_first_goal(claim), a)
    for strict in (True, False):
        assert_rejected(claim, Split(value, strict, Identity(), Identity()))
    check_arguments(statement(a**2 > 0, a**2 >= 1), Split(value, True, Identity(), Identity()))


def test_split_rejects_a_value_with_a_pole():
    claim = statement(a**2 > 0)
    assert_rejected(
        claim, Split(1 / find_parameter(lower_first_goal(claim), a), True, Identity(), Identity()), match="pole"
    )


def test_empty_argument_requires_an_empty_region():
    check_arguments(statement(norm2(x) <= 0, [a > 1, a**2 < 1]), Empty())
    assert_rejected(statement(norm2(x) <= 0, [a >= 1, a**2 <= 1]), Empty(), match="empty")


def test_substitute_requires_an_implied_equation():
    def attempt(hypothesis):
        claim = statement(a * c * norm2(x) <= norm2(x), hypothesis)
        goal = lower_first_goal(claim)
        check_arguments(
            claim, Substitute(goal.problem.symbols.parameters.index(a.node), 1 / find_parameter(goal, c), Identity())
        )

    attempt(a * c == 1)
    with pytest.raises(Rejected, match="need not equal"):
        attempt(a * c >= 1)


def test_have_checks_its_subproof():
    def attempt(hypothesis):
        claim = statement(a**3 >= 0, hypothesis)
        goal = lower_first_goal(claim)
        because = Identity((((0,), ONE),), ((ONE, combine_atoms(goal, (1, x))),))
        check_arguments(claim, Have(find_parameter(goal, a), because, Identity()))

    attempt(norm2(x) <= a)
    with pytest.raises(Rejected):
        attempt(norm2(x) <= a + 1)


def test_vanish_checks_its_subproof():
    def attempt(hypotheses, weight):
        claim = statement(inner(x, y) >= 0, hypotheses)
        goal = lower_first_goal(claim)
        scale = find_parameter(goal, a) if weight else ONE
        because = Identity((((0,), ONE),))
        check_arguments(claim, Vanish(combine_atoms(goal, (scale, x)), find_atom(goal, x), because, Identity()))

    attempt([norm2(x) <= 0], False)
    attempt([a**2 * norm2(x) <= 0, a > 0], True)
    with pytest.raises(Rejected):
        attempt([norm2(x) <= 1], False)
    with pytest.raises(Rejected, match="may vanish"):
        attempt([a**2 * norm2(x) <= 0], True)


@pytest.mark.parametrize(
    "claim",
    [a / a <= 1, 1 / (1 / a) <= a, sqrt(a) ** 2 <= a, sqrt(a) >= 0, a**-2 >= 0, 1 / (a - a) <= 1, 0 * (x / a) == 0 * x],
)
def test_possibly_undefined_term_is_rejected(claim):
    assert_rejected(statement(claim), match="not shown to ensure")


def test_root_of_a_nonnegative_term_is_accepted():
    check_arguments(statement(sqrt(a) ** 2 <= a, a >= 0))
    assert_rejected(statement(sqrt(a**2) <= a))
