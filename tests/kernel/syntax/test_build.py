from fractions import Fraction
from typing import get_args

import pytest

from proofcheck import E, Points, Scalars, Sum, function, indices, inner, parameters, points, scalar, sqrt
from proofcheck.errors import InputError
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.build import make_leaf, make_node, num, substitute, to_affine
from proofcheck.kernel.syntax.node import Node, contains_op, list_subtrees_with_op
from proofcheck.kernel.syntax.operations import OPERATIONS, Op, OpTrait, RelationOp, ValueOp, select_operations

a, c = parameters("a c")
k, K, j = indices("k K j")
u, v = points("u v")
x, t, h = Points("x"), Scalars("t"), function("h")


def substitute_terms(term, *pairs):
    return substitute(term.node, {old.node: getattr(new, "node", None) or num(new) for old, new in pairs})


def test_constants_and_empty_operations():
    assert (build.make_zero_like(u.node), build.make_zero_like(a.node)) == (build.ZERO_VECTOR, num(0))
    assert (build.add(), build.add(a.node), build.mul(), build.mul(2)) == (num(0), a.node, num(1), num(2))
    assert build.mul(u.node, a.node, 2) == make_node("mul", make_node("mul", a.node, 2), u.node)
    assert (build.neg(num(2)), build.neg(a.node)) == (num(-2), make_node("mul", -1, a.node))
    assert build.norm2(u.node) == make_node("pow", make_node("norm", u.node), 2)
    assert build.strip_names(a.named("p").named("q").node) == a.node


def test_powers():
    assert (a**k).node == make_node("pow", a.node, k.node)
    assert (a ** Fraction(1, 2)).node == sqrt(a).node
    assert (a ** (k / 2 + 1)).node == make_node("pow", sqrt(a).node, (k + 2).node)
    with pytest.raises(InputError, match="exponent"):
        a ** Fraction(1, 3)


def test_gap_is_larger_side_minus_smaller():
    assert {build.make_gap(relation.node) for relation in (a <= c, a < c, c >= a, c > a, a == c)} == {(c - a).node}


@pytest.mark.parametrize(
    ("index", "expected"),
    [
        (scalar(3), ({}, 3)),
        (0 * k + 1, ({}, 1)),
        (k * 2 - 3 * K + 1, ({k.node: 2, K.node: -3}, 1)),
        ((4 * k + 2) / 2 - 2 * k, ({}, 1)),
        (k.named("n"), ({k.node: 1}, 0)),
        *((index, None) for index in (scalar(0.5), k / 2, k * K, 1 / k, k / 0, k + a, k**1, t[k])),
    ],
)
def test_affine_indices(index, expected):
    assert to_affine(index.node) == expected


def test_equal_indices_have_one_normal_form():
    assert build.shift_index((1 - j + k * 2 + K).node, -1) == build.add(K.node, (2 * k).node, (-j).node)
    assert build.from_affine({k.node: 0, K.node: 1}, 2) == (K + 2).node
    assert x[k + 1 - k].node == x[1].node == build.make_item("iterate", "x", 1)
    with pytest.raises(InputError, match="integer"):
        x[k / 2]


def test_substitution_normalizes_indices():
    assert substitute_terms(x[2 * k + 1], (k, 3)) == x[7].node
    assert substitute_terms(x[k + K], (k, 3)) == x[K + 3].node
    assert substitute_terms(x[k + 1] + x[2] * a, (k, K - 1), (a, c)) == (x[K] + x[2] * c).node
    assert substitute_terms(a**k, (k, K + 1 - 1)) == (a**K).node
    assert substitute_terms(E(x[k], k), (k, K + 0)) == E(x[K], K).node
    assert substitute_terms(Sum(t[j], (j, k, k + 1)), (k, K + 0)) == Sum(t[j], (j, K, K + 1)).node
    assert substitute_terms(h.subgradient(u, step=k), (k, K + 0)) == h.subgradient(u, step=K).node
    assert substitute_terms(h.subgradient(u), (u, v)) == h.subgradient(v).node
    assert substitute_terms(h.prox(a, u), (u, v)) == h.prox(a, v).node
    assert build.get_index_positions(h.subgradient(u).node) == ()
    with pytest.raises(InputError, match="integer"):
        substitute_terms(x[k], (k, Fraction(1, 2)))


def test_substitution_drops_name_of_changed_subtree():
    named = inner(u, v).named("p")
    assert substitute_terms(named, (a, c)) == named.node
    assert substitute_terms(named, (u, v)) == inner(v, v).node


def test_substitution_respects_binders():
    primed, twice = indices("j' j''")
    assert substitute_terms(Sum(t[j], (j, 0, j)), (j, 3)) == Sum(t[j], (j, 0, 3)).node
    assert substitute_terms(Sum(t[j] * k, (j, 0, K)), (k, j)) == Sum(t[primed] * j, (primed, 0, K)).node
    assert substitute_terms(Sum(t[j + primed] * k, (j, 0, K)), (k, j)) == Sum(t[twice + primed] * j, (twice, 0, K)).node
    assert build.make_fresh_variable(j.node, [k.node]) == j.node
    assert build.make_fresh_variable(j.node, [j.node]) == make_leaf("index", "j'")


def test_compiled_substitution_matches_substitute():
    (k, j), (c,), (v,) = indices("k j"), parameters("c"), points("v")
    u, t, g = Points("u"), Scalars("t"), function("g")
    terms = [
        v,
        k * v,
        u[k + 1] - t[2 * k - 1] ** 2 * g.grad(u[k] + u[0]) / sqrt(k + 1),
        c**k * u[k],
        c ** (k + 1) * u[k],
        t[k] ** scalar(Fraction(4, 2)) * u[k + j],
        g.subgradient(u[k]),
        (u[k] - v).named("w") + u[3],
        Sum(u[j], (j, 0, k)),
        E(u[k + 1], k),
    ]
    for term in terms:
        at = build.compile_substitution(term.node, k.node)
        assert [at(n) for n in (0, 3)] == [substitute(term.node, {k.node: num(n)}) for n in (0, 3)]


def test_operations_contained_in_tree():
    (c,), (v,) = parameters("c"), points("v")
    term = sqrt(2) * inner(c * v, v)
    assert contains_op([v.node, term.node], "draw", "sqrt")
    assert not contains_op([term.node], "draw", "exp")
    assert list_subtrees_with_op(term.node, "param") == [c.node, (c * v).node, inner(c * v, v).node, term.node]


def test_the_type_of_operations_lists_exactly_the_table():
    literals = [op for alias in get_args(Op.__value__) for op in get_args(alias.__value__)]
    assert sorted(literals) == sorted(OPERATIONS)
    relations = {op for op, operation in OPERATIONS.items() if operation.signature.endswith("R")}
    values = {op for op, operation in OPERATIONS.items() if ">S" in operation.signature or ">V" in operation.signature}
    assert (set(get_args(RelationOp.__value__)), set(get_args(ValueOp.__value__))) == (relations, values)


def test_operations_are_selected_by_trait():
    assert select_operations(OpTrait.QUERIES_ORACLE) == {"value", "grad", "subgrad", "prox"}
    assert [Node("expect", [Node("zero")]).has_trait(trait) for trait in (OpTrait.LINEAR, OpTrait.ITEM)] == [
        True,
        False,
    ]
