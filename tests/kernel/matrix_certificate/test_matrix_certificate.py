import pickle
from dataclasses import replace
from fractions import Fraction
from functools import cache
from itertools import product
from types import SimpleNamespace

import pytest
from flint import ctx, fmpq

from proofcheck import (
    E,
    RandomIndex,
    Scalar,
    convex,
    convex_set,
    differentiable,
    finite_sum,
    function,
    inner,
    linear,
    monotone,
    norm2,
    operator,
    own_class,
    parameters,
    points,
    smooth,
    sqrt,
    statement,
    within_ball,
)
from proofcheck.errors import Rejected
from proofcheck.kernel.lowering.forms import Form
from proofcheck.kernel.lowering.plan import LoweringPlan
from proofcheck.kernel.lowering.problem import lower_claim
from proofcheck.kernel.matrix_certificate import (
    MatrixCertificate,
    check_matrix_certificate,
    get_matrix_fact,
    is_plain_condition,
    list_matrix_blocks,
)
from proofcheck.kernel.proof.goal import Goal
from proofcheck.kernel.syntax import build
from proofcheck.pep import decide, worst_case

x, y = points("x y")
f = function("f", convex, smooth(1))
ONE = Fraction(1)


def lower_goal(claim, given=(), plan=None):
    target = statement(claim, given)
    return Goal.list_goals(lower_claim(target.setting, target.claim, target.domain, plan))[0]


def atom(goal, point):
    return max(goal.problem.points[point.node])


def build_identity_factor(goal, *vectors):
    atoms = tuple(atom(goal, vector) for vector in vectors)
    return MatrixCertificate(atoms=atoms, factor=tuple((0,) * n + (1,) for n in range(len(atoms))))


def assert_rejected(goal, certificate, reason):
    with pytest.raises(Rejected, match=reason):
        check_matrix_certificate(goal, certificate)


@cache
def solve_descent():
    best, end = f.minimizer(), x
    for _ in range(3):
        end = end - f.grad(end)
    result = worst_case(f(end) - f(best), norm2(x - best) <= 1)
    proved = result.proved
    return Goal.list_goals(lower_claim(proved.setting, proved.claim, proved.domain))[0], result.proof.cases[
        0
    ].arguments[0]


def test_certificate_survives_pickle():
    goal, certificate = solve_descent()
    assert pickle.loads(pickle.dumps(certificate)) == certificate
    check_matrix_certificate(goal, certificate)


def test_every_changed_multiplier_is_rejected():
    goal, certificate = solve_descent()
    for n, (fact_id, value) in enumerate(certificate.multipliers):
        changed = (
            *certificate.multipliers[:n],
            (fact_id, value + Fraction(1, 1000)),
            *certificate.multipliers[n + 1 :],
        )
        assert_rejected(goal, replace(certificate, multipliers=changed), "cancel|constant")


def test_claim_that_is_false_by_a_millionth_is_rejected():
    goal, certificate = solve_descent()
    assert_rejected(replace(goal, form=goal.form - Form.from_constant(fmpq(1, 14 * 10**6))), certificate, "constant")


def test_rewritten_goal_is_rejected():
    goal, certificate = solve_descent()
    assert_rejected(replace(goal, rewrites=(lambda form: form,)), certificate, "substitution")


@pytest.mark.parametrize("sign", ["==", "!="])
def test_equality_goal_is_rejected(sign):
    assert_rejected(replace(solve_descent()[0], sign=sign), solve_descent()[1], "inequality")


@pytest.mark.parametrize(
    "which", [(), (9,), (-1,), (0, 0), (0, 0, 0, 99), (0, 0, -1, 0), (5, 0, 0, 1), (0, 0, 0, 1, 2)]
)
def test_fact_that_the_statement_does_not_give_is_rejected(which):
    goal, certificate = solve_descent()
    assert_rejected(goal, replace(certificate, multipliers=(*certificate.multipliers, (which, Fraction()))), "fact")


def test_strict_claim_needs_a_positive_constant():
    goal = lower_goal(norm2(x) > 0)
    assert_rejected(goal, build_identity_factor(goal, x), "constant")
    check_matrix_certificate(replace(goal, sign=">="), build_identity_factor(goal, x))


def test_only_an_equation_takes_a_negative_multiplier():
    certificate = MatrixCertificate((((0,), -ONE),))
    check_matrix_certificate(lower_goal(norm2(x) >= 1, norm2(x) == 1), certificate)
    assert_rejected(lower_goal(norm2(x) >= 1, norm2(x) <= 1), certificate, "negative")


def test_disequality_fact_takes_no_multiplier():
    goal, certificate = lower_goal(norm2(x) <= 1, norm2(x) <= 1), MatrixCertificate((((0,), ONE),))
    check_matrix_certificate(goal, certificate)
    weaker = replace(goal.problem, facts=[replace(fact, sign="!=") for fact in goal.problem.facts])
    assert_rejected(replace(goal, problem=weaker), certificate, "negative")


@pytest.mark.parametrize("weight", [1, -1, 2])
def test_residual_function_value_is_rejected(weight):
    assert_rejected(lower_goal(weight * f(x) >= 0), MatrixCertificate(), "cancel")


def test_pair_takes_no_negative_multiplier():
    h = function("h", convex)
    goal = lower_goal(h(x) <= h(y) + inner(h.subgradient(y), x - y))
    for pair in ((0, 1), (1, 0)):
        assert_rejected(goal, MatrixCertificate((((0, 0, *pair), -ONE),)), "negative")


@pytest.mark.parametrize("claim", [inner(x, y) >= 0, norm2(x) + norm2(y) >= 3 * inner(x, y), norm2(x) >= norm2(y)])
def test_indefinite_remainder_is_rejected(claim):
    goal = lower_goal(claim)
    assert_rejected(goal, build_identity_factor(goal, x, y), "sum of squares")


@ctx.workprec(100)
def test_irrational_entries_count_as_their_balls():
    true, false = (
        lower_goal((sqrt(2) - c) * norm2(x) >= 0, plan=LoweringPlan(bits=100, cancels=True)) for c in (1.41, 1.42)
    )
    check_matrix_certificate(true, build_identity_factor(true, x))
    assert_rejected(false, build_identity_factor(false, x), "sum of squares")


def test_singular_factor_is_rejected():
    goal = lower_goal(norm2(x) >= norm2(y))
    assert_rejected(goal, replace(build_identity_factor(goal, x, y), factor=((1,), (0, 0))), "sum of squares")
    assert_rejected(goal, replace(build_identity_factor(goal, x, y), factor=((1,),)), "triangle")


def test_omitted_atom_is_rejected():
    goal = lower_goal(norm2(x) >= norm2(y))
    assert_rejected(goal, build_identity_factor(goal, x), "neither")
    goal, certificate = solve_descent()
    assert_rejected(goal, replace(certificate, atoms=certificate.atoms[:-1], factor=certificate.factor[:-1]), "neither")


def test_null_direction_is_checked():
    goal = lower_goal(norm2(x - y) >= 0)
    a, b = atom(goal, x), atom(goal, y)
    check_matrix_certificate(goal, replace(build_identity_factor(goal, y), null=(((a, ONE), (b, ONE)),)))
    assert_rejected(goal, replace(build_identity_factor(goal, y), null=(((a, ONE),),)), "vanish")
    # No curvature along a direction is not enough: [[0, 1], [1, 1]] is indefinite.
    goal = lower_goal(norm2(y) + inner(x, y) >= 0)
    assert_rejected(goal, replace(build_identity_factor(goal, y), null=(((atom(goal, x), ONE),),)), "vanish")


def test_each_null_direction_eliminates_one_atom():
    goal = lower_goal(norm2(x - y) <= 0)
    a, b = atom(goal, x), atom(goal, y)
    assert_rejected(goal, MatrixCertificate(null=(((a, ONE), (b, ONE)), ((b, ONE), (a, ONE)))), "echelon")
    assert_rejected(goal, MatrixCertificate(null=(((a, Fraction()),), ((b, Fraction()),))), "echelon")
    assert_rejected(goal, MatrixCertificate(null=((),)), "atom")


def test_symbolic_coefficient_is_rejected():
    (c,) = parameters("c")
    goal = lower_goal(c * norm2(x) >= 0)
    assert_rejected(goal, build_identity_factor(goal, x), "number")


def test_uncertain_ball_comparison_is_rejected():
    plan = LoweringPlan(bits=100)
    goal = lower_goal(sqrt(2) * norm2(x) >= Fraction(1414, 1000) * norm2(x), plan=plan)
    check_matrix_certificate(goal, build_identity_factor(goal, x))
    goal = lower_goal(sqrt(2) * norm2(x) >= sqrt(2 + Fraction(1, 10**60)) * norm2(x), plan=plan)
    assert_rejected(goal, build_identity_factor(goal, x), "sum of squares")
    assert_rejected(goal, MatrixCertificate(null=(((atom(goal, x), ONE),),)), "vanish")


def test_products_across_blocks_are_zero():
    g, i = finite_sum("g", convex, smooth(1)), RandomIndex("i")
    apart = g[i[0]].grad(x) - g[i[0]].grad(y)
    true = statement(E(norm2(apart), 0) <= Fraction(11, 10) * inner(g.grad(x) - g.grad(y), x - y) + norm2(x - y))
    certificate = decide(true).proof.cases[0].arguments[0]
    goal = Goal.list_goals(lower_claim(true.setting, true.claim, true.domain))[0]
    blocks = goal.problem.symbols.blocks
    check_matrix_certificate(goal, certificate)
    mixed = ((blocks.index(1), ONE), (atom(goal, x), ONE))
    assert_rejected(goal, replace(certificate, null=(mixed,)), "blocks")


def test_matrix_inequality_takes_only_a_semidefinite_multiplier():
    T = operator("T", linear, monotone)
    true = statement(inner(T(x) + T(y), x + y) + norm2(x) / 9 >= 0)
    certificate = decide(true).proof.cases[0].arguments[0]
    opposite = lower_goal(inner(T(x) + T(y), x + y) + norm2(x) / 9 <= 2 * norm2(x) / 9)
    negated = tuple((fact_id, -value) for fact_id, value in certificate.multipliers)
    assert any(len(fact_id) == 4 for fact_id, _ in negated)
    assert_rejected(opposite, replace(certificate, multipliers=negated), "sum of squares|vanish|negative")


def test_multiplier_counts_on_the_side_and_for_the_condition_that_it_names():
    goal, certificate = solve_descent()
    pairs = [(n, fact_id) for n, (fact_id, _) in enumerate(certificate.multipliers) if len(fact_id) == 4]
    assert pairs
    for n, (t, c, i, j) in pairs:
        for other in ((t, c, j, i), (t, c, i, i), (t, c, j, j)):
            moved = list(certificate.multipliers)
            moved[n] = other, moved[n][1]
            assert_rejected(goal, replace(certificate, multipliers=tuple(moved)), "cancel")


def test_negative_multiplier_is_rejected_despite_a_positive_total():
    goal, certificate = solve_descent()
    fact_id, _ = certificate.multipliers[-1]
    assert_rejected(
        goal, replace(certificate, multipliers=(*certificate.multipliers, (fact_id, ONE), (fact_id, -ONE))), "negative"
    )


def test_terms_in_one_sample_are_counted_once_each():
    apart = f.grad(x) - f.grad(y)
    both = MatrixCertificate((((0, 0, 0, 1), ONE), ((0, 0, 1, 0), ONE)))
    exact, false = (lower_goal(inner(apart, x - y) >= size * norm2(apart)) for size in (1, Fraction(1001, 1000)))
    build_zero_remainder = replace(both, null=tuple(((n, ONE),) for n in range(len(exact.problem.symbols.atoms))))
    check_matrix_certificate(exact, build_zero_remainder)
    assert_rejected(false, build_zero_remainder, "vanish")


def build_irrational_case():
    """√2·(f(x) − f(y) − ⟨∇f(y), x − y⟩) + ‖x − √3·y‖² ≥ 0, with an irrational multiplier and null direction."""
    h = function("h", convex)
    subgradient = h.subgradient(y)
    goal = lower_goal(
        sqrt(2) * (h(x) - h(y) - inner(subgradient, x - y)) + norm2(x - sqrt(3) * y) >= 0,
        plan=LoweringPlan(bits=100, cancels=True),
    )
    a, b = atom(goal, x), atom(goal, y)
    others = tuple(((n, ONE),) for n in range(len(goal.problem.symbols.atoms)) if n not in (a, b))
    null = (*others, ((b, ONE), (a, sqrt(3).node)))
    return goal, replace(build_identity_factor(goal, x), multipliers=(((0, 0, 0, 1), sqrt(2).node),), null=null)


def test_irrational_multipliers_and_directions_cancel_exactly():
    goal, certificate = build_irrational_case()
    with ctx.workprec(100):
        check_matrix_certificate(goal, certificate)
        tiny = Fraction(1, 10**90)
        assert_rejected(goal, replace(certificate, multipliers=(((0, 0, 0, 1), (sqrt(2) + tiny).node),)), "cancel")
        assert_rejected(goal, replace(certificate, multipliers=(((0, 0, 0, 1), (-sqrt(2)).node),)), "negative")
        *others, (pivot, (a, _)) = certificate.null
        assert_rejected(goal, replace(certificate, null=(*others, (pivot, (a, (sqrt(3) + tiny).node)))), "vanish")
        unsure = sqrt(3 + 2 * sqrt(2)) - 1 - sqrt(2)
        assert_rejected(goal, replace(certificate, null=(*others, ((pivot[0], unsure.node),))), "echelon")


def build_zero_remainder(goal, multipliers):
    """A certificate that says that nothing is left."""
    return MatrixCertificate(multipliers, tuple(((n, ONE),) for n in range(len(list_matrix_blocks(goal.problem)))))


def test_every_kind_of_term_of_a_condition_has_its_own_coefficient():
    def condition(i, j):
        own = 5 * norm2(i.x) + 7 * inner(i.g, i.x) + 11 * norm2(j.g)
        return 2 * i.f - 3 * j.f + own + 13 * inner(i.g, j.x) + 17 * inner(i.x, j.g) + 19 >= 0

    h = function("h", differentiable, own_class("odd", condition))
    at_x, at_y = (SimpleNamespace(x=point, g=h.grad(point), f=h(point)) for point in (3 * x, x + 2 * y))
    gap = Scalar(build.make_gap(condition(at_x, at_y).node), h.given)
    for factor, is_true in ((Fraction(2, 3), True), (Fraction(3, 2), False)):
        goal = lower_goal(gap * factor >= 0)
        certificate = build_zero_remainder(goal, (((0, 0, 0, 1), Fraction(2, 3)), ((0, 0, 1, 0), Fraction())))
        check_matrix_certificate(goal, certificate) if is_true else assert_rejected(goal, certificate, "cancel")
    goal = lower_goal(gap * Fraction(2, 3) >= Fraction(1, 1000))
    assert_rejected(goal, certificate, "constant")
    assert_rejected(replace(lower_goal(gap * Fraction(2, 3) >= 0), sign=">"), certificate, "constant")


def test_null_direction_is_weighted_by_its_entries():
    T = operator("T", monotone)
    goal = lower_goal(inner(T(x) - T(2 * y), x - 2 * y) + norm2(x - 3 * T(x)) >= 0)
    a, b = atom(goal, x), max(goal.problem.tables[0].samples[0].g)
    others = tuple(((n, ONE),) for n in range(len(goal.problem.symbols.atoms)) if n not in (a, b))
    certificate = replace(build_identity_factor(goal, x), multipliers=(((0, 0, 0, 1), ONE),))
    check_matrix_certificate(goal, replace(certificate, null=(*others, ((b, Fraction(2)), (a, Fraction(6))))))
    assert_rejected(goal, replace(certificate, null=(*others, ((b, Fraction(2)), (a, Fraction(3, 2))))), "vanish")
    assert_rejected(goal, replace(certificate, null=(((b, ONE), (-1, ONE)),)), "echelon")


def test_strict_hypothesis_takes_no_negative_multiplier_either():
    check_matrix_certificate(lower_goal(norm2(x) >= 1, norm2(x) > 1), MatrixCertificate((((0,), ONE),)))
    assert_rejected(lower_goal(norm2(x) <= 1, norm2(x) > 1), MatrixCertificate((((0,), -ONE),)), "negative")


def test_condition_with_a_fixed_point_in_it_is_not_plain():
    C = within_ball(convex_set("C"), y, 1)
    goal = lower_goal(norm2(C.point("z") - y) <= 1)
    (table,) = goal.problem.tables
    assert [is_plain_condition(template) for template in table.templates] == [True, False]
    check_matrix_certificate(goal, build_zero_remainder(goal, (((0, 1, 0, 0), ONE),)))
    plain = table.templates[0]
    for key, expected in (((3, 3), True), ((1,), True), ((), True), ((3, 4), False), ((2,), False)):
        assert is_plain_condition(replace(plain, form=Form({(0, 1): fmpq(1), key: fmpq(1)}))) == expected


def test_matrix_inequality_becomes_equations_in_auxiliary_atoms():
    A, B = (operator(name, linear, monotone) for name in "AB")
    problem = lower_goal(inner(A(x), A(y)) + inner(B(x), B(y)) >= 0).problem
    real, (c,) = len(problem.symbols.blocks), [n for n, each in enumerate(problem.tables[0].templates) if each.span]
    assert list_matrix_blocks(problem) == [*problem.symbols.blocks, -1, -1, -1, -1]
    for t, (i, j) in product((0, 1), ((0, 0), (1, 1), (0, 1))):
        fact, first = get_matrix_fact(problem, (t, c, i, j)), real + 2 * t
        further = {key: value for key, value in fact.form.terms.items() if key[1] >= real}
        assert further == {(first + i, first + j): -2, (first + i,) * 2: -1, (first + j,) * 2: -1}
        assert fact.sign == "=="
    assert get_matrix_fact(problem, (0, 0, 0, 1)) == problem.get_fact((0, 0, 0, 1))
    table = problem.tables[0]
    for key in ((0,), (1, 2)):
        odd = replace(table.templates[c], form=Form({(0, 1): fmpq(1), key: fmpq(1)}))
        with pytest.raises(Rejected, match="one sample"):
            get_matrix_fact(replace(problem, tables=[replace(table, templates=[odd])]), (0, 0, 0, 1))
    equation = replace(table, templates=[replace(table.templates[c], sign="==")])
    assert list_matrix_blocks(replace(problem, tables=[equation])) == problem.symbols.blocks
