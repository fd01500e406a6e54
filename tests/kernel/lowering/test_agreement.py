"""Whenever the lowering says that some scalars are linearly dependent, direct evaluation on a real run must agree."""

from fractions import Fraction
from itertools import combinations_with_replacement

import pytest
from flint import fmpq_mat
from hypothesis import given, settings
from hypothesis import strategies as st

from proofcheck import (
    Bernoulli,
    E,
    Points,
    RandomIndex,
    Scalars,
    Sum,
    convex,
    define,
    finite_sum,
    formula,
    function,
    indices,
    inner,
    mean,
    norm2,
    smooth,
    statement,
)
from proofcheck.errors import Unsupported
from proofcheck.kernel import counterexample
from proofcheck.kernel.algebra.ratio import MAX_PARAMETERS, evaluate, to_fraction, to_rational
from proofcheck.kernel.counterexample import Curve, Explicit, Instance
from proofcheck.kernel.lowering.expressions import Lowering
from proofcheck.kernel.lowering.plan import LoweringPlan

k, j = indices("k j")
x, w, G = Points("x"), Points("w"), Points("G")
D = Scalars("D")
i, b = RandomIndex("i"), Bernoulli("b", Fraction(1, 3))
f, g = finite_sum("f", convex, smooth(5)), function("g", convex)
shifted = formula("F", lambda z: 2 * f(z) - norm2(z - x[0]) / 2 + inner(x[0], z))
HALF = Fraction(1, 2)


def build_method(lag):
    drawn, coin = f[i[k + lag]], b[k + lag]
    return [
        define(G[k], f.grad(w[k]) + drawn.grad(x[k]) - drawn.grad(w[k])),
        define(x[k + 1], g.prox(HALF, x[k] - G[k] / 3)),
        define(w[k + 1], coin * x[k] + (1 - coin) * w[k]),
        define(D[k], mean(lambda c: norm2(f[c].grad(w[k])))),
    ]


def list_scalars(lag, n):
    """Scalars around step n, which is a number or the index k."""
    drawn, following = f[i[n + lag]], f[i[n + lag + 1]]
    vectors = [
        x[n],
        x[n + 1],
        w[n + 1],
        E(x[n + 1], n),
        E(w[n + 1], n),
        E(x[n + 2], n + 1),
        f.grad(x[n]),
        f.grad(x[n + 1]),
        f.grad(w[n]),
        drawn.grad(x[n]),
        drawn.grad(x[n + 1]),
        following.grad(x[n + 1]),
        following.grad(x[n]),
        G[n],
        mean(lambda c: f[c].grad(x[n + 1])),
        shifted.grad(x[n]),
        x[0],
    ]
    values = [h(z) for h in (f, drawn, following) for z in (x[n], x[n + 1], w[n + 1], w[n])]
    means = [mean(lambda c, u=u: inner(f[c].grad(x[n]), u)) for u in vectors]
    means += [mean(lambda c, z=z: norm2(f[c].grad(z))) for z in (x[n], x[n + 1], w[n])]
    means += [mean(lambda c: mean(lambda d: inner(f[c].grad(x[n]), f[d].grad(x[n])), "d")), D[n], D[n + 1]]
    means += [mean(lambda c: E(inner(f[c].grad(x[n]), drawn.grad(x[n])), n)), shifted(x[n])]
    sums = [Sum(f(x[j]), (j, 0, n)), Sum(f(x[j + 1]), (j, 0, n)), Sum(f(x[j]), (j, 1, n + 1)), f(x[0])]
    sums += [Sum(HALF ** (last - j) * f(x[j]), (j, 0, last)) for last in (n, n + 1)]
    sums += [Sum(3 * norm2(x[j]) + f(x[0]), (j, 0, last)) for last in (n + 1, n)]
    plain = [inner(u, v) for u, v in combinations_with_replacement(vectors, 2)] + values + means + sums
    return plain + [wrap(each) for each in plain for wrap in (lambda s: E(s, n), lambda s: E(s, n + 1), E)]


def find_dependencies(scalars, hypotheses, at):
    """Each linear relation among the lowered scalars, as (weight, scalar) pairs."""
    combined_statement = statement(sum(scalars) >= 0, hypotheses)
    lowering = Lowering(
        combined_statement.setting, combined_statement.domain, LoweringPlan(k.node), [combined_statement.claim]
    )
    forms = {}
    for scalar in scalars:
        try:
            forms[scalar.node] = lowering.lower_scalar(scalar.node, lowering.top_scope)
        except Unsupported:
            continue
    labels = lowering.symbols.parameters
    point = [to_rational(at if label == k.node else 0) for label in labels] + [to_rational(0)] * MAX_PARAMETERS
    keys = sorted({key for form in forms.values() for key in form.terms})
    entries = [
        [evaluate(form.terms[key], point[:MAX_PARAMETERS]) if key in form.terms else 0 for form in forms.values()]
        for key in keys
    ]
    reduced, rank = fmpq_mat(entries).rref()
    rows = reduced.tolist()[:rank]
    pivots = [next(column for column, value in enumerate(row) if value) for row in rows]
    kept = [scalar for scalar in scalars if scalar.node in forms]
    kept = list({scalar.node: scalar for scalar in kept}.values())
    for column in set(range(len(kept))) - set(pivots):
        others = [
            (-to_fraction(row[column]), kept[pivot]) for row, pivot in zip(rows, pivots, strict=True) if row[column]
        ]
        yield [(1, kept[column]), *others]


slopes = st.integers(0, 5).map(Fraction)
numbers = st.integers(-6, 6).map(Fraction)
components = st.builds(
    lambda left, right, tilt, constant: Explicit((Curve(((left, tilt), (right, tilt)), (Fraction(0),)),), (), constant),
    slopes,
    slopes,
    numbers,
    numbers,
)
KINK = Explicit((Curve(((Fraction(0), -HALF), (Fraction(1), HALF)), (Fraction(0),)),))


@pytest.mark.parametrize(("lag", "n", "at"), [(0, k, 1), (1, k, 0), (0, 0, 0), (1, 1, 0)])
def test_lowering_agrees_with_direct_evaluation(lag, n, at):
    hypotheses = build_method(lag)
    relations = list(find_dependencies(list_scalars(lag, n), hypotheses, at))
    assert sum(len(relation) > 2 for relation in relations) > 20

    @settings(max_examples=2, derandomize=True, deadline=None, phases=["generate"])
    @given(st.lists(components, min_size=2, max_size=2, unique=True), numbers, numbers, st.randoms())
    def agrees(members, start, snapshot, random):
        instance = Instance(
            components=len(members),
            indices={"k": at},
            members={"f": tuple(members), "g": (KINK,)},
            iterates={("x", 0): (start + HALF,), ("w", 0): (snapshot,)},
            draws={("i", step): step % 2 for step in range(5)},
        )
        # One random combination of all the relations is zero only if each of them is.
        total = sum(
            (random.randint(1, 10**6) + index) * sum(weight * scalar for weight, scalar in relation)
            for index, relation in enumerate(relations)
        )
        assert counterexample.evaluate(statement(total == 0, hypotheses), instance).left == 0

    agrees()
