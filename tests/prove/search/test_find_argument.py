from fractions import Fraction

import pytest

from benchmarks import claims
from benchmarks.claims import SHORT, A, L, a, descend, distance2, f, gamma, gap, mu, p, q, r, strong, t, x, z
from proofcheck import convex, function, inner, norm2, smooth, sqrt, strongly_convex
from proofcheck.budget import Deadline
from proofcheck.errors import OutOfTime
from proofcheck.kernel.proof.certificate import Empty, Have, Split, Substitute, Vanish
from proofcheck.prove.search import find_argument, find_proved_points, margin, screen_goal
from tests.prove.search.goals import argued, cited, goal_for, goal_of, parts

NAMED = {one.id: one for one in (*claims.MAIN, *claims.EXTRA, *claims.STRESS, *claims.EDGE, *claims.tight)}
SLOW = {"gap-free-rate", "last-gap-8", "last-gap-5"}
unit = function("f", convex, smooth(1))


@pytest.mark.parametrize("name", [name for name in NAMED if name not in SLOW])
def test_true_claims_pass_the_screen_and_are_proved(name):
    goal = goal_of(NAMED[name])
    assert screen_goal(goal).feasible
    assert argued(goal) is not None


@pytest.mark.parametrize("claim", claims.FALSE, ids=lambda claim: claim.id)
def test_false_claims_are_not_proved(claim):
    assert argued(goal_of(claim)) is None


def test_screen_returns_an_infeasible_point_of_the_region():
    goal = goal_for(gap(f, descend(f, gamma)) <= gap(f, x), gamma > 0)
    result = screen_goal(goal)
    assert not result.feasible and result.margin < 0
    assert goal.region.contains(result.point) and result.point[0] * result.point[1] > 2


@pytest.mark.parametrize(
    ("claim", "given"),
    [
        (norm2(x + z) <= 2 * norm2(x) + 2 * norm2(z), []),
        (2 * inner(x, z) <= a * norm2(x) + A * norm2(z), [a >= 0, A >= 0, a * A >= 1]),
        (gamma * (1 - gamma * L / 2) >= gamma / 2, [L > 0, SHORT]),
        (f(z) >= f(x) + inner(f.grad(x), z - x), []),
        (2 * mu * gap(strong, x) <= norm2(strong.grad(x)), [mu < L]),
    ],
)
def test_easy_goals_need_no_solver(claim, given, monkeypatch):
    monkeypatch.setattr(margin, "solve_with_clarabel", None)
    assert argued(goal_for(claim, given), effort=0) is not None


@pytest.mark.parametrize(
    ("kind", "claim", "given"),
    [
        (Empty, f(x) <= f(z), [a > 1, a < 0]),
        (Have, a >= 0, [norm2(x) <= a]),
        (Vanish, inner(x, z) <= 0, [norm2(x) <= 0]),
        (Vanish, gap(strong, descend(strong, 2 / (L + mu))) <= ((L - mu) / (L + mu)) ** 2 * gap(strong, x), []),
        (Split, 2 * t * inner(x, z) <= a * norm2(x) + A * norm2(z), [a >= 0, A >= 0, a * A >= t**2]),
        (Substitute, claims.nesterov, [A >= 0, a > 0, a**2 == A + a]),
        (Split, f(p * x + (1 - p) * z) >= p * f(x) + (1 - p) * f(z), [p * (1 - p) == 0]),
    ],
)
def test_degenerate_region_uses_the_expected_rule(kind, claim, given):
    assert any(isinstance(part, kind) for part in parts(argued(goal_for(claim, given))))


def test_strict_claim_requires_a_strict_fact():
    falls = f(descend(f, gamma)) < f(x)
    assert argued(goal_for(falls, [SHORT, norm2(f.grad(x)) > 0])) is not None
    assert argued(goal_for(falls, SHORT)) is None


def test_strict_claim_with_tiny_margin_is_proved():
    bound = Fraction(1, 6) + Fraction(1, 10**7)
    assert argued(goal_for(gap(unit, descend(unit, 1)) < bound, distance2(unit, x) <= 1)) is not None


@pytest.mark.parametrize("steps", [5, 12])
def test_tight_constants_are_recovered_exactly(steps):
    last = descend(unit, *[1] * steps)
    assert argued(goal_for(gap(unit, last) <= distance2(unit, x) / (4 * steps + 2))) is not None
    assert argued(goal_for(norm2(unit.grad(last)) <= distance2(unit, x) / (steps + 1) ** 2)) is not None
    assert argued(goal_for(gap(unit, last) <= distance2(unit, x) / (4 * steps + 3))) is None


@pytest.mark.parametrize(("least", "most", "steps"), [(10**5, 10**6, 1), (1, 10**6, 1), (1, 10**6, 2), (1, 10, 8)])
@pytest.mark.parametrize("scale", [1, Fraction(1, 10**9)])
def test_extreme_constants_are_exact_to_the_last_digit(least, most, steps, scale):
    g = function("f", strongly_convex(least * scale), smooth(most * scale))
    after, rate = (
        gap(g, descend(g, *[Fraction(1) / (most * scale)] * steps)),
        (1 - Fraction(least, most)) ** (2 * steps),
    )
    assert argued(goal_for(after <= rate * gap(g, x))) is not None
    assert argued(goal_for(after <= (rate - Fraction(1, 10**13)) * gap(g, x)), effort=0) is None


def test_an_irrational_step_is_handled_modulo_its_equation():
    assert argued(goal_for(gap(unit, descend(unit, sqrt(2))) <= distance2(unit, x) / (4 * sqrt(2) + 2))) is not None


def test_an_induction_step_uses_its_hypothesis():
    known = distance2(strong, x) <= q * r
    goal = goal_for(distance2(strong, descend(strong, gamma)) <= (1 - gamma * mu) * q * r, [SHORT, q >= 0, known])
    assert "hypothesis" in cited(goal, argued(goal))


def test_proofs_prefer_textbook_corollaries():
    goal = goal_of(NAMED["nesterov"])
    assert cited(goal, argued(goal)) == ["convexity", "convexity", "descent lemma"]


def test_only_the_allowed_facts_are_used():
    goal = goal_of(NAMED["value-potential"])

    def named(*names):
        return [which for which in goal.problem.list_fact_ids() if goal.problem.get_fact(which).name in names]

    only = "smooth convex interpolation"
    assert set(cited(goal, argued(goal, facts=named(only)))) == {only}
    assert argued(goal, facts=named("convexity")) is None
    assert not screen_goal(goal, facts=named("convexity")).feasible


def test_the_same_seed_gives_the_same_argument():
    assert argued(goal_of(NAMED["last-gap-2"]), seed=3) == argued(goal_of(NAMED["last-gap-2"]), seed=3)


def test_expired_deadline_raises_out_of_time():
    with pytest.raises(OutOfTime):
        find_argument(goal_of(NAMED["last-gap-2"]), Deadline.after(-1))


def test_evidence_lists_only_points_where_the_claim_holds():
    goal = goal_for(gap(f, descend(f, gamma)) <= gap(f, x), [gamma > 0, gamma * L <= 4])
    points = find_proved_points(goal, Deadline.after(60))
    assert points and all(goal.region.contains(point) and point[0] * point[1] <= 2 for point in points)


def test_a_bound_that_only_several_facts_imply_narrows_the_region():
    goal = goal_for(a * norm2(z) >= 0, gap(f, x) <= a)
    assert screen_goal(goal).feasible
    assert isinstance(argued(goal), Have)


def test_float_overflow_raises_no_error():
    g = function("f", strongly_convex(10**399), smooth(10**400))
    goal = goal_for(gap(g, descend(g, Fraction(1, 10**400))) <= gap(g, x) / 2)
    assert argued(goal) is None


@pytest.mark.parametrize("seed", range(6))
def test_large_multipliers_near_a_boundary_are_not_taken_for_infeasibility(seed):
    once = claims.forward_backward(strong, x, gamma)
    twice = claims.forward_backward(strong, once, gamma)
    goal = goal_for(norm2(twice - once) <= (1 - gamma * mu) ** 2 * norm2(once - x), SHORT)
    assert screen_goal(goal, seed).feasible
    assert argued(goal, seed=seed) is not None
