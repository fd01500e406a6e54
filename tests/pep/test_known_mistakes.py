"""Mistakes that users have reported against other tools."""

from fractions import Fraction
from itertools import permutations

from flint import fmpq, fmpq_mat

from proofcheck import (
    convex,
    convex_set,
    define,
    formula,
    function,
    least,
    norm2,
    parameters,
    points,
    scalar,
    smooth,
    statement,
    strongly_convex,
)
from proofcheck.kernel.algebra.ratio import to_rational
from proofcheck.kernel.counterexample.numbers import is_semidefinite
from proofcheck.kernel.lowering.forms import ONE, Form
from proofcheck.kernel.lowering.problem import lower_claim
from proofcheck.pep import best_value, worst_case
from tests.pep.models import assert_encloses, define_descent, f, k, start_condition, x, x_star

gap = f(x[3]) - f(x_star)
y, z = points("y z")


def test_constant_added_to_function_changes_nothing():
    raised = f + formula("c", lambda _: scalar(1000))
    assert_encloses(worst_case(raised(x[3]) - raised(x_star), [define_descent(), start_condition]), Fraction(1, 14))
    assert_encloses(worst_case(gap, [define_descent(), start_condition, f(x_star) >= 1000]), Fraction(1, 14))
    assert_encloses(worst_case(f(x[3]), [define_descent(), start_condition, f(x_star) == 7]), 7 + Fraction(1, 14))


def test_optimum_need_not_be_origin():
    assert_encloses(worst_case(gap, [define_descent(), start_condition, norm2(x_star) >= 25]), Fraction(1, 14))


def test_translating_set_changes_nothing():
    C = convex_set("C")
    best = f.minimizer(over=C)
    given = [define(x[k + 1], C.project(x[k] - f.grad(x[k]))), norm2(x[0] - best) <= 1]
    for where in ([], [best == 0], [norm2(best) >= 25]):
        assert_encloses(worst_case(f(x[3]) - f(best), [given, where]), Fraction(1, 12))


def test_hypothesis_on_sum_is_used():
    g = function("g", convex, smooth(1))

    def contraction(total):
        best = total.minimizer()
        return worst_case(norm2(x[1] - best), define_descent(total, Fraction(1, 2)), per=norm2(x[0] - best)).upper

    assert 1 <= contraction(f + g) < 1.00001
    assert Fraction(9, 16) <= contraction((f + g).having(strongly_convex(0.5))) < 0.75001


def test_order_of_declarations_does_not_matter():
    for traits in permutations([convex, smooth(1)]):
        g = function("g", *traits)
        best = g.minimizer()
        for given in permutations([define_descent(g), norm2(best - x[0]) <= 1, g(x[0]) >= g(best)]):
            assert_encloses(worst_case(-g(best) + g(x[3]), given), Fraction(1, 14))


def test_two_problems_coexist():
    g = function("f", convex, smooth(2))
    first = gap, [define_descent(), start_condition]
    second = g(x[3]) - g(g.minimizer()), [define_descent(g, 0.5), norm2(x[0] - g.minimizer()) <= 1]
    result = [worst_case(*problem) for problem in (first, second, first)]
    assert_encloses(result[1], Fraction(1, 7))
    assert (result[0].proof, result[0].instance) == (result[2].proof, result[2].instance)


def test_hypothesis_added_after_solve_counts():
    given = [define_descent(), start_condition]
    assert_encloses(worst_case(gap, given), Fraction(1, 14))
    given.append(norm2(x[0] - x_star) <= Fraction(1, 4))
    assert_encloses(worst_case(gap, given), Fraction(1, 56))


def test_one_minus_expression_and_fractions():
    assert_encloses(
        worst_case(1 - Fraction(2, 3) * -gap, [define_descent(), 1 - norm2(x[0] - x_star) >= 0]), Fraction(22, 21)
    )


def test_claims_without_vectors_or_without_values():
    (c,) = parameters("c")
    assert_encloses(best_value(statement(3 <= 2 * c), least(c)), Fraction(3, 2))
    assert_encloses(worst_case(y @ z, per=norm2(y) + 4 * norm2(z)), Fraction(1, 4))


def test_proof_is_rebuilt_from_its_printed_multipliers():
    result = worst_case(gap, [define_descent(), start_condition])
    printed = [f"{multiplier.name}: {multiplier.value}" for multiplier in result.multipliers]
    facts = {multiplier.name: multiplier.fact.form for multiplier in result.multipliers}
    assert len(facts) == len(printed)
    assert "smooth convex interpolation of f at x_0, x_1" in facts
    goal, _ = lower_claim(result.proved.setting, result.proved.claim, result.proved.domain).goals[0]
    read = [line.split(": ") for line in printed]
    rest = Form.from_weighted_sum(
        [(ONE, goal), *((-to_rational(Fraction(value)), facts[name]) for name, value in read)]
    )
    assert rest.offset >= 0
    assert all(len(key) != 1 for key in rest.terms)
    atoms = sorted({atom for key in rest.terms for atom in key})
    half = fmpq_mat([[rest.terms.get((a, b), fmpq()) for b in atoms] for a in atoms])
    assert is_semidefinite((half + half.transpose()).tolist())
