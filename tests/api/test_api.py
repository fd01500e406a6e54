import dataclasses
import pickle
import re
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import sympy

import proofcheck as pc
from proofcheck import InputError, lemma

L, mu = pc.parameters("L mu")
x, y = pc.points("x y")
k, K = pc.indices("k K")
xs = pc.Points("x")
f = pc.function("f", pc.convex, pc.smooth(L))


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (0.1, Fraction(1, 10)),
        (1e-9, Fraction(1, 10**9)),
        (np.float64(0.25), Fraction(1, 4)),
        (np.float32(0.1), Fraction(1, 10)),
        (np.int8(3), Fraction(3)),
        (sympy.Rational(1, 3), Fraction(1, 3)),
        (sympy.Float("0.25"), Fraction(1, 4)),
        (Decimal("0.3"), Fraction(3, 10)),
        (Fraction(1, 3), Fraction(1, 3)),
    ],
)
def test_numbers_are_exact(given, expected):
    assert (given * L).node.args[0].number == (given * x).node.args[0].number == expected


def test_numpy_integers_do_not_overflow():
    assert (np.int64(2**62) * L).node.args[0].number ** 2 == 2**124


def test_numbers_are_left_or_right_operands():
    terms = [1 - L, Fraction(1, 2) - L, 2 / L, 1 >= L, 0 - x, sum([x, y]), sum([f, f]), pc.E(1)]
    assert list(map(repr, terms)) == ["1 − L", "1/2 − L", "2/L", "L ≤ 1", "−x", "x + y", "f + f", "E[1]"]


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda: 1 / 3 * L, "Fraction"),
        (lambda: L + float("nan"), "exactly"),
        (lambda: np.float32(1 / 3) * L, "Fraction"),
        (lambda: L * sympy.Symbol("t"), "parameters"),
        (lambda: L * sympy.pi, "exact constant"),
        (lambda: x != y, "not a relation"),
        (lambda: abs(x), "norm"),
        (lambda: 1 / x, "divide"),
        (lambda: L * (L > 0), "scalar"),
        (lambda: pc.parameters(3), "names"),
        (lambda: pc.Points(3), "text"),
        (lambda: pc.mean(L), "lambda"),
        (lambda: pc.for_all(L, L > 0), "binds a point"),
        (lambda: pc.Sum(L, (L, 0, K)), "over an index"),
        (lambda: pc.define(xs[0], L), "by a scalar"),
        (lambda: pc.E(f), "scalar"),
        (lambda: f.minimizer(over=f), "convex set"),
        (lambda: (2 * pc.convex_set("C")).project(x), "not a set"),
        (lambda: (pc.convex_set("C") + pc.convex_set("D")).holds(x), "not a set"),
        (lambda: pc.at_this_step(pc.define(xs[k + 1], x)), "every step"),
        (lambda: lemma("a", L > 0).at({"L": mu}), "cannot replace 'L'"),
        (lambda: lemma("a", L > 0).at([L]), "dictionary"),
        (lambda: lemma("a", L > 0, some=x), "`some`"),
        (lambda: lemma("a", L > 0, some=L, find=pc.least(L)), "twice"),
        (lambda: lemma("a", L > mu, choose=mu), "exactly one `find`"),
        (lambda: L + True, "scalar"),
        (lambda: 0 < mu <= L, "two relations"),
        (lambda: max(L, mu), "truth value"),
        (lambda: L != 0, "< or >"),
        (lambda: x * y, "inner"),
        (lambda: x**2, "norm2"),
        (lambda: x <= y, "no order"),
        (lambda: x + L, "vector"),
        (lambda: f(L), "vector"),
        (lambda: f[0], "draw"),
        (lambda: f + 1, "expression"),
        (lambda: list(xs), "by index"),
        (lambda: xs[k / 2], "integer"),
        (lambda: L**mu, "exponent"),
        (lambda: pc.smooth(pc.parameters("L")), "unpack"),
        (lambda: pc.function("f", pc.smooth), "constants"),
        (lambda: pc.function("f", pc.monotone), "operator"),
        (lambda: pc.function("$f"), "cannot be a name"),
        (lambda: pc.define(x, y), "sequence"),
        (lambda: pc.Sum(xs[k], (0, K)), "first and last"),
        (lambda: lemma(L > 0, mu > 0), "id"),
        (lambda: lemma("a", [L > 0, mu > 0]), "one relation"),
        (lambda: lemma("a", L > 0, 1 > 0), "relation"),
        (lambda: lemma("a", L > 0, find=L), "least"),
        (lambda: lemma("a", L > 0, find=pc.least(mu)), "does not mention"),
        (lambda: lemma("a", L > 0, by=[3]), "lemmas"),
        (lambda: lemma("a", L > 0).at({L: x}), "of its kind"),
    ],
)
def test_misuse_names_the_fix(misuse, message):
    with pytest.raises(InputError, match=message):
        misuse()


def test_an_exact_sympy_constant_is_a_scalar():
    assert repr(L * sympy.sqrt(2) + sympy.sqrt(3) * L) == "L√2 + √3·L"


def test_public_objects_print_as_mathematics():
    claim = lemma("a", f(x) <= 2 / L, find=pc.least(L))
    assert repr(claim) == "a: f(x) ≤ 2/L, given f is convex, L-smooth; L > 0"
    assert [repr(each) for each in (claim.statement.claim, *claim.find, xs, pc.smooth(L))] == [
        "f(x) ≤ 2/L",
        "least(L)",
        "x_k",
        "smooth(L)",
    ]


def test_every_public_name_is_in_the_reference():
    reference = (
        (Path(__file__).parents[2] / "docs" / "python.md").read_text(encoding="utf-8").partition("## Reference")[2]
    )
    classes = [getattr(pc, name) for name in ("Function", "Operator", "ConvexSet", "Scalar", "Vector", "Lemma")]
    methods = {name for cls in classes for name in dir(cls) if name[0] != "_" and callable(getattr(cls, name))}
    assert [name for name in (*pc.__all__, *methods) if not re.search(rf"[`.]{name}[`(]", reference)] == []


def test_everything_is_immutable():
    example = lemma("a", f(x) <= f(y))
    for target, field in ((L, "node"), (L.node, "op"), (example, "id"), (example.statement, "claim"), (xs, "name")):
        with pytest.raises((dataclasses.FrozenInstanceError, AttributeError)):
            setattr(target, field, None)
    f.having(pc.strongly_convex(mu))
    assert lemma("a", f(x) <= f(y)).statement == example.statement == pickle.loads(pickle.dumps(example)).statement


def test_terms_carry_their_hypotheses():
    hypotheses = lemma("a", f(x) >= f(f.minimizer()), [[mu > 0], xs[k] == x]).statement.setting.hypotheses
    assert sorted(hypothesis.op for hypothesis in hypotheses) == ["forall", "gt", "gt", "is", "is", "minimizes"]


def test_citations():
    example = lemma("a", f(x) <= f(y))
    assert example.at({x: y, y: x}).relation == (f(y) <= f(x)).node
    assert [cited.name for cited in lemma("b", L > 0, by="convexity").by] == ["convexity"]
    assert lemma("b", L > 0, by=example).by == lemma("b", L > 0, by=[example]).by
    assert (example.by, lemma("b", L > 0, by=[]).by) == (None, ())


def test_every_spelling_of_a_name_is_one_name():
    assert {parameter.node for parameter in pc.parameters(r"μ mu \mu")} == {mu.node}
    assert len({parameter.node for parameter in pc.parameters(r"α0 alpha0 alpha_0 \alpha_0")}) == 1
