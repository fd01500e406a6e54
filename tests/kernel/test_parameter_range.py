"""A claim is refuted on a range of a parameter only if it is false at every allowed value in it."""

from fractions import Fraction

import pytest

import proofcheck as pc
from proofcheck import E, define, norm, norm2, sqrt, statement
from proofcheck.errors import Rejected
from proofcheck.kernel.algebra.region import Region
from proofcheck.kernel.homogeneity import Degrees
from proofcheck.kernel.parameter_range import substitute_parameter
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.setting import Setting
from proofcheck.kernel.verdict import RefutedRange
from tests.kernel.counterexample.members import ABS, make_instance, make_quadratic, make_table, make_univariate
from tests.kernel.lowering.symbols import C, L, a, b2, c, d, h, j, k, square, t, u, v, x

g = pc.function("g", pc.convex, pc.smooth(1))
STEP = define(x[k + 1], x[k] - c * g.grad(x[k]))
RUN = {"g": make_quadratic(1), "iterates": {("x", 0): 1}}
POINTS = {"points": {"u": 2, "v": 0}}
DIAGONAL = {"dimension": 2, "points": {"u": (2, 2), "v": (1, 1)}}
MIXED = make_instance(c=9, **RUN, **POINTS)
TWO_WELLS = (1 - c) ** 2 * (1 - c / 10) ** 2 <= Fraction(1, 4)
SMOOTH = pc.function("q", pc.smooth(c))
HALF_STEP = [c > 0, a == c / 2]

# The claim, the hypotheses, the instance, the range, and whether the kernel accepts it.
RANGES = {
    "zero slope": (norm2(u) <= c * norm2(v), [], make_instance(c=1, **POINTS), (None, None), True),
    "below the value": (norm2(u) <= c, [], make_instance(c=3, **POINTS), (None, 3), True),
    "up to a strict bound": (norm2(u) < c, [], make_instance(c=3, **POINTS), (None, 4), True),
    "up to a weak bound": (norm2(u) <= c, [], make_instance(c=3, **POINTS), (None, 4), False),
    "above the value": (norm2(u) <= c, [], make_instance(c=3, **POINTS), (3, None), False),
    "reversed sides": (c >= norm2(u), [], make_instance(c=3, **POINTS), (None, 3), True),
    "within limits": (norm2(u) <= c, [c <= 3], make_instance(c=3, **POINTS), (None, None), True),
    "limits through an equation": (
        norm2(u) <= c,
        [L == 3, c <= L],
        make_instance(c=3, L=3, **POINTS),
        (None, None),
        True,
    ),
    "a free bound is no limit": (norm2(u) <= c, [c <= L], make_instance(c=3, L=3, **POINTS), (None, None), False),
    "a hypothesis that fails": (norm2(u) <= 1, [norm2(u) <= c], make_instance(c=5, **POINTS), (None, 5), False),
    "a hypothesis that holds": (norm2(u) <= 1, [norm2(u) <= c], make_instance(c=5, **POINTS), (5, None), True),
    "a class constant": (
        SMOOTH(u) <= 1,
        [],
        make_instance(c=1, q=make_quadratic(1), **POINTS),
        (0, 1),
        False,
    ),
    "irrational below": (norm(u) <= c * norm(v), [], make_instance(c=1, **DIAGONAL), (None, 1), True),
    "irrational above": (norm(u) <= c * norm(v), [], make_instance(c=1, **DIAGONAL), (1, None), False),
    "a table": (g(u) <= c, [], make_instance(c=1, g=make_table((2, 1, 2)), **POINTS), (None, 1), True),
    "local edge": (TWO_WELLS, [c > 0], make_instance(c=2), (2, None), False),
    "disconnected limits": (c**3 - 3 * c <= -19, [c**2 >= 4], make_instance(c=2), (None, 2), False),
    "a rise between limits": (3 * c - c**3 >= 0, [c**2 >= 1], make_instance(c=-1), (-1, None), False),
    "global edge": (TWO_WELLS, [c > 0], make_instance(c=11), (11, None), True),
    "a defined parameter": (
        a * (1 - a) >= Fraction(3, 16),
        HALF_STEP,
        make_instance(c=9, a="9/2"),
        (None, None),
        False,
    ),
    "past a defined parameter": (a * (1 - a) >= Fraction(3, 16), HALF_STEP, make_instance(c=2, a=1), (2, None), True),
    "a defined sequence": (t[0] <= 1, [define(t[k], c / (k + 1))], make_instance(c=2), (None, None), False),
    "a long step": (g(x[1]) <= g(x[0]), [STEP], make_instance(c=3, **RUN), (3, None), True),
    "a shorter step": (g(x[1]) <= g(x[0]), [STEP], make_instance(c=3, **RUN), (2, None), False),
    "every step": (
        g(x[1]) <= 0,
        [STEP, norm2(x[k]) <= 1],
        make_instance(c="1/2", **RUN),
        (None, Fraction(1, 2)),
        False,
    ),
    "a vector equation": (c * u == v, [], make_instance(c=1, **POINTS), (1, None), True),
    "a vector equation with a root": (c * u == v, [], make_instance(c=1, **POINTS), (None, 1), False),
    "an expectation": (E(c * b2[0] - 1) >= 0, [], make_instance(c=3), (None, 3), True),
    "an expectation past its root": (E(c * b2[0] - 1) >= 0, [], make_instance(c=3), (None, 5), False),
    "a random hypothesis": (c <= 0, [c * b2[0] <= 1], make_instance(c=1), (1, None), False),
    "a pole": (1 / c**2 <= 0, [], make_instance(c=1), (None, None), False),
    "a root": (sqrt(c) <= 1, [c >= 0], make_instance(c=4), (4, None), True),
    "a formula in the parameter": (d <= 0, [d >= 1], make_instance(c=1, d=c.node), (None, None), False),
    "no listed value": (d <= 0, [], make_instance(d=1), (None, None), False),
    "bounds on another parameter": (c**2 <= 1, [a >= c, a >= 5], make_instance(c=5, a=5), (None, None), False),
    "an irrational listed value": (c <= 1, [], make_instance(c=sqrt(2).node), (2, None), False),
    "no scaling by default": (norm2(u + 0 * c * u) <= c, [], make_instance(c=1, **POINTS), (None, None), False),
    "one value": (norm2(u) <= c, [], make_instance(c=3, **POINTS), (3, 3), True),
    "a bounded interval": (norm2(u) <= c, [], make_instance(c=3, **POINTS), (0, 3), True),
    "a reversed equation": (a <= 1, [c / 2 == a], make_instance(c=4, a=2), (4, None), True),
    "an inequality defines nothing": (a <= 1, [a <= c], make_instance(c=2, a=2), (None, 2), False),
    "an equation with a free parameter": (a <= 1, [a == c * d], make_instance(c=2, a=2, d=1), (2, None), False),
    "an equation with a compound side": (a <= 1, [2 * a == c], make_instance(c=4, a=2), (4, None), False),
    "a limit that cannot be used": (norm2(u) <= c, [pc.exp(c) >= 0], make_instance(c=3, **POINTS), (None, 3), True),
    "a formula at a moving point": (square(c * u) <= 1, [], make_instance(c=1, **POINTS), (1, None), True),
    "a sum beside a moving step": (g(x[1]) <= pc.Sum(g(j * u), (j, 0, 1)), [STEP], MIXED, (9, None), True),
    "a membership": (c <= 0, [C.holds(c * u)], make_instance(c=1, C=make_univariate(), **POINTS), (1, 1), False),
    "an equation with a root": (norm2(u) == c, [], make_instance(c=3, **POINTS), (3, None), False),
    "an equation with a root below": (norm2(u) == c, [], make_instance(c=5, **POINTS), (None, 5), False),
    "a quotient": (1 / c >= 1, [c**2 > 0], make_instance(c=-1), (-1, None), False),
    "a quotient that recovers": ((1 + c) / (c - 1) >= 0, [(c - 1) ** 2 > 0], make_instance(c=0), (None, 0), False),
    "a root that recovers": (sqrt(c) - 2 >= 0, [c >= 0], make_instance(c=1), (1, None), False),
    "a parabola between limits": (
        c**2 - 9 * c >= 0,
        [(c - 5) ** 2 >= 16, c >= 0],
        make_instance(c=1),
        (None, 1),
        False,
    ),
    "no counterexample": (norm2(u) <= c, [], make_instance(c=5, **POINTS), (None, 3), False),
    "an empty interval": (norm2(u) <= c, [], make_instance(c=3, **POINTS), (3, 2), False),
}


def is_accepted(*args, **kwargs):
    try:
        RefutedRange(*args, **kwargs)
    except Rejected:
        return False
    return True


@pytest.mark.parametrize("name", RANGES)
def test_range_is_refuted(name):
    claim, hypotheses, counterexample, interval, expected = RANGES[name]
    assert is_accepted(statement(claim, hypotheses), c.node, [counterexample], *interval) is expected


def test_several_instances_cover_a_range_together():
    general = statement(c * (u @ v) >= 1)
    positive, negative = make_instance(c=0, points={"u": 1, "v": 1}), make_instance(c=0, points={"u": 1, "v": -1})
    assert RefutedRange(general, c.node, [positive, negative]).instances == (positive, negative)
    assert not is_accepted(general, c.node, [positive, positive])
    assert not is_accepted(general, c.node, [])


FIXED_STEP = define(x[k + 1], x[k] - g.grad(x[k]) / 2)
STEEP = pc.function("h", pc.convex, pc.lipschitz(1))
SCALED = {
    "a squared norm": (norm2(u) <= c, [], {}, True),
    "a norm": (norm(u) <= c, [], {}, True),
    "a run": (g(x[2]) <= c / 100, [FIXED_STEP], RUN, True),
    "a bound at the origin": (norm2(u) <= c, [norm2(v) <= 1], {}, True),
    "a homogeneous hypothesis": (norm2(u) <= c, [norm2(v) <= norm2(u)], {}, True),
    "a nonsmooth function": (h(u) <= c, [], {"h": ABS}, True),
    "a bounded point": (norm2(u) <= c, [norm2(u) <= 4], {}, False),
    "a bounded run": (g(x[0]) <= c / 100, [FIXED_STEP, norm2(x[k]) <= 4], RUN, False),
    "a Lipschitz function": (STEEP(u) <= c, [], {"h": ABS}, False),
    "a relative bound": (norm2(u) <= c * norm2(u) / 2, [], {}, False),
    "a normalized step": (norm2(x[1] - x[0]) <= c / 2, [define(x[k + 1], x[k] - x[k] / norm(x[k]))], RUN, False),
    "a shrinking point": (norm2(g.grad(u / norm2(u))) <= c / 8, [], RUN, False),
    "a point that moves with the parameter": (norm2(x[0]) <= c / 2, [define(x[k + 1], c * x[k])], RUN, False),
    "a bounded operator": (norm2(u) <= c, [h.subgradient(u) @ u <= 2], {"h": ABS}, False),
    "a minimizer": (g(u) - g(g.minimizer()) <= c, [], {"g": make_quadratic(1), "points": {"u": 2, "x_*": 0}}, True),
    "a normalized member": (norm2(u) <= c, [C.holds(u / norm(u))], {"C": make_univariate()}, False),
    "an oracle at a moving point": (g(u) - g(u + 0 * c * u) + 2 <= c, [], {"g": make_quadratic(0, 9)}, False),
    "a normalized point": (g(u / norm(u)) <= c / 4, [], RUN, False),
}


@pytest.mark.parametrize("name", SCALED)
def test_scaled_instance_shows_an_unbounded_constant(name):
    claim, hypotheses, entries, expected = SCALED[name]
    general, counterexample = statement(claim, hypotheses), make_instance(c=1, **POINTS | entries)
    assert not is_accepted(general, c.node, [counterexample])
    assert is_accepted(general, c.node, [counterexample], is_scaled=True) is expected


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        (a * t[k] + pc.exp(a) + a**k, 0),
        (sqrt(u @ v) + abs(norm(u)), 1),
        (g(u) / norm(C.project(u)), 1),
        (pc.Sum(norm2(x[j]), (j, 0, k)) + 0, 2),
        (norm(g.prox(a, u)) ** 3, 3),
        (norm(g.prox(norm(u), u)), None),
        (sqrt(norm(u)), None),
        (norm(u) ** k, None),
        (pc.log(norm(u)), None),
        (norm(u) + 1, None),
        (a**k * norm(u), 1),
        (pc.maximum(0, 0), 0),
        (pc.scalar(2) ** 3 * a**2, 0),
        (pc.formula("P", norm)(u), None),
        (pc.formula("Q", norm2)(u), 2),
    ],
)
def test_degree_of_a_term(term, expected):
    assert Degrees(statement(term <= 0).setting).get_degree(term.node) == expected


def test_substitute_parameter_reaches_every_hypothesis():
    general = statement(norm2(u) <= c, [a >= 0, norm2(v) <= c])
    assert substitute_parameter(general, c.node, Fraction(2)) == general.substitute_values({c.node: pc.scalar(2).node})
    assert substitute_parameter(general, d.node, Fraction(2)).setting is general.setting


def test_irrational_affine_claim_needs_no_z3(monkeypatch):
    monkeypatch.setattr(Region, "implies", lambda *_: pytest.fail("the region was asked"))
    for claim, interval in ((norm(u) <= c * norm(v), (None, 1)), (c * norm(u) <= norm(v), (1, None))):
        assert is_accepted(statement(claim), c.node, [make_instance(c=1, **DIAGONAL)], *interval)


def test_scale_adapts_to_the_listed_value():
    for value, point in ((0, 1), (Fraction(1, 10**6), Fraction(1, 100)), (10**6, 10**4)):
        assert is_accepted(
            statement(norm2(u) <= c), c.node, [make_instance(c=value, points={"u": point})], is_scaled=True
        )


@pytest.mark.parametrize(
    ("hypothesis", "expected"),
    [
        (build.make_node("side_condition", (norm2(u) <= norm2(v)).node), True),
        (define(t[k], norm2(u)).node, False),
        (build.make_node("is", build.mul(norm(u).node, h.node), name="convex"), False),
        (build.make_node("obeys", h.node, 1, (norm2(u) <= norm2(v)).node, name="own"), True),
    ],
)
def test_invariance_of_a_hypothesis(hypothesis, expected):
    assert Degrees(Setting((hypothesis,))).is_invariant(hypothesis) is expected
