"""Irrational numbers cancel where they are equal, and nowhere else."""

from fractions import Fraction
from functools import partial, reduce
from operator import add, mul, sub, truediv

import pytest
from flint import arb, ctx, fmpq
from hypothesis import given, settings
from hypothesis import strategies as st

from proofcheck import exp, parameters, scalar, sqrt
from proofcheck.errors import Unsupported
from proofcheck.kernel.algebra.ratio import make_parameter
from proofcheck.kernel.real import Real, apply_function, create_number_decoder, encode_number
from proofcheck.kernel.real.expansion import Expansion
from proofcheck.kernel.real.tower import MAX_TERMS, equals_integer

precise = ctx.workprec(200)
TINY = fmpq(1, 10**200)  # far inside every ball here


def root(number):
    return apply_function("sqrt", fmpq(number) if isinstance(number, int) else number)


def thetas(count):
    result = [fmpq(1)]
    for _ in range(count):
        result.append((1 + root(1 + 4 * result[-1] ** 2)) / 2)
    return result


def identities():
    """Pairs of equal numbers, made in different ways."""
    *_, before, theta = thetas(30)
    weights = [1 / theta for theta in thetas(12)]
    e = apply_function("exp", fmpq(1, 3))
    yield root(8), 2 * root(2)
    yield root(6) / root(2), root(3)
    yield root(fmpq(1, 2)) * 2, root(2)
    yield (1 + root(2)) ** 9, 1 / (root(2) - 1) ** 9
    yield 1 / (root(2) + root(3) + root(5)), (2 * root(3) + 3 * root(2) - root(30)) / 12
    yield theta**2 - theta, before**2
    yield (1 - 1 / theta) * before + before / theta, before
    yield sum(weight / sum(weights) for weight in weights), fmpq(1)
    yield (1 - e) * (1 + e), 1 - e * e
    yield root(root(2)) ** 4, fmpq(2)


@precise
def test_equal_numbers_cancel():
    for value, other in identities():
        assert type(value - other) is fmpq
        assert value - other == 0
        assert value == other
        assert value <= other <= value


@precise
def test_nearly_equal_numbers_do_not_cancel():
    for value, other in identities():
        for near in (other + TINY, other * (1 + TINY), other + TINY * root(2)):
            if isinstance(value, Real) or isinstance(near, Real):
                assert (value - near == 0, value == near, value >= near, value > near) == (False,) * 4


@precise
def test_root_differs_from_its_negative():
    assert root((1 - root(2)) ** 2) + (1 - root(2)) != 1
    assert root((1 - root(2)) ** 2) > 0 > 1 - root(2)
    assert abs(1 - root(2)) == root(2) - 1


@pytest.mark.parametrize("undefined", [lambda x: 1 / x, root, lambda x: apply_function("log", x), abs])
@precise
def test_unknown_sign_raises_unsupported(undefined):
    with pytest.raises(Unsupported):
        undefined(root(3 + 2 * root(2)) - 1 - root(2))


LEAVES = st.one_of(st.integers(-3, 3).map(fmpq), st.sampled_from([2, 3, 6, "nested", "exp"]))
TREES = st.recursive(LEAVES, lambda own: st.tuples(st.sampled_from([add, sub, mul, truediv]), own, own), max_leaves=12)


def computed(tree, irrational):
    if isinstance(tree, tuple):
        left, right = (computed(part, irrational) for part in tree[1:])
        return left if tree[0] is truediv and abs(float(right)) < 1e-20 else tree[0](left, right)
    if tree == "nested":
        return irrational("sqrt", 1 + irrational("sqrt", fmpq(2)))
    return (
        tree if isinstance(tree, fmpq) else irrational(*(("exp", fmpq(1)) if tree == "exp" else ("sqrt", fmpq(tree))))
    )


@settings(max_examples=400, deadline=None)
@given(TREES, TREES)
def test_each_test_for_a_whole_number_agrees_with_plain_balls(first, second):
    """The two tests are asked directly, without the ball that otherwise screens what reaches them."""
    with ctx.workprec(200):
        tree = (sub, (mul, (add, first, second), second), (mul, second, first))
        for number, ball in (
            (computed(value, apply_function), arb(computed(value, lambda op, x: getattr(arb(x), op)())))
            for value in (tree, (sub, tree, (mul, second, second)))
        ):
            assert ball.overlaps(number.ball if isinstance(number, Real) else arb(number))
            for integer in range(-2, 3) if isinstance(number, Real) else ():
                if Expansion(number, integer).is_zero() or equals_integer(number, integer, MAX_TERMS):
                    assert ball.contains(arb(integer))


@precise
def test_stored_number_round_trip():
    numbers = [value for pair in identities() for value in pair]
    trees = [tree for tree in map(encode_number, numbers) if not isinstance(tree, Fraction)]
    read = create_number_decoder(trees)
    assert all(read(encode_number(number)) == number for number in numbers)


@pytest.mark.parametrize("term", [sqrt(-1), 1 / scalar(0), 1 / (sqrt(2) - sqrt(2)), parameters("c")[0], exp(1) ** 2])
@precise
def test_invalid_number_tree_is_rejected(term):
    with pytest.raises(Unsupported):
        create_number_decoder([term.node])


@precise
def test_huge_number_tree_is_rejected():
    term = scalar(3)
    for _ in range(60):
        term = term * term
    with pytest.raises(Unsupported, match="bits"):
        create_number_decoder([term.node])


def made(op, *args):
    """A record that has not been simplified."""
    balls = [arg.ball if isinstance(arg, Real) else arb(arg) for arg in args]
    return Real(op, args, balls[0] + balls[1] if op == "add" else balls[0] * balls[1])


def both_tests(number, integer):
    return Expansion(number, integer).is_zero(), equals_integer(number, integer, MAX_TERMS)


@precise
def test_integer_tests_accept_only_the_exact_value():
    s, t, nested = root(2), root(fmpq(10**20 + 1, 3)), root(1 + root(2))
    cubed = made("mul", made("mul", nested, nested), nested)
    wholes = [
        (made("mul", s, s), 2),
        (made("mul", made("mul", t, t), fmpq(3)), 10**20 + 1),
        (made("mul", 1 / (1 + s), made("add", s, fmpq(1))), 1),
        (made("add", made("mul", made("mul", 1 / (3 - s), 1 / (3 - s)), made("mul", 3 - s, 3 - s)), fmpq(4)), 5),
        (made("add", made("add", 1 / (s - 1), made("mul", s, fmpq(-1))), fmpq(2)), 3),
        (made("add", cubed, made("mul", nested, -1 - s)), 0),
        (made("add", made("mul", cubed, nested), -2 * s), 3),
        (made("add", made("mul", made("mul", cubed, nested), nested), made("mul", nested, -3 - 2 * s)), 0),
    ]
    for number, integer in wholes:
        assert both_tests(number, integer) == (True, True)
        for other in {integer - 1, integer + 1, -integer, 2 * integer, 0} - {integer}:
            assert both_tests(number, other) == (False, False)
    for irrational in (s, made("add", s, s), cubed, 1 / (1 + s), made("add", 1 / (1 + s), fmpq(1))):
        assert not any(any(both_tests(irrational, integer)) for integer in range(-2, 4))


@pytest.mark.parametrize("square", [fmpq(2**3 * 3**2 * 5**4), fmpq(2**30 + 3, 2**30 + 7), fmpq(2**5, 3)])
@precise
def test_unreduced_root_is_normalized(square):
    unreduced = Real("sqrt", (square,), arb(square).sqrt())
    assert equals_integer(made("mul", made("mul", unreduced, unreduced), fmpq(square.q)), square.p, MAX_TERMS)


@precise
def test_exponentials_and_logarithms_are_symbols():
    for function in ("exp", "log"):
        value = apply_function(function, fmpq(4))
        square = made("mul", value, value)
        assert both_tests(made("add", square, made("mul", value, -value)), 0) == (True, None)
        assert not any(
            any(both_tests(number, integer)) for number in (value, square) for integer in (0, 1, 2, 4, 8, 16, 64)
        )
    assert float(apply_function("exp", fmpq(-4))) == pytest.approx(0.018315639)
    assert float(apply_function("log", fmpq(4))) == pytest.approx(1.386294361)


@precise
def test_expansion_past_work_limit_returns_false():
    product = reduce(partial(made, "mul"), [root(2**50 + n) + 1 for n in range(1, 40)])
    assert both_tests(product, 0) == (False, None)


@precise
def test_arithmetic_matches_floats():
    s, value = root(2), 2**0.5
    pairs = [
        *((s**n, value**n) for n in range(-3, 8)),
        *(((s - 2) ** n, (value - 2) ** n) for n in (-2, -1, 3)),
        (3 / s, 3 / value),
        (s / 3, value / 3),
        (3 - s, 3 - value),
        (s + s * 2, 3 * value),
        (s + s * -2, -value),
        (s + (s + -1), 2 * value - 1),
        (s + s * s * s, 3 * value),
        (abs(s - 1), value - 1),
        (abs(1 - s), value - 1),
        *((root(fmpq(*q)), (q[0] / q[1]) ** 0.5) for q in ((72, 1), (9, 4), (8, 27), (2**51, 1), (2**61 + 1, 4))),
    ]
    assert [float(one) for one, _ in pairs] == pytest.approx([other for _, other in pairs], rel=1e-12)
    assert (s * 0, s**0, s + 0) == (0, 1, s)
    assert root(2**41) == 2**20 * s
    assert (s <= 2, s >= 2, s <= 1, s >= 1, s >= s, s != 1, s != s + TINY) == (
        True,
        False,
        False,
        True,
        True,
        True,
        False,
    )
    assert s * s / 4 == fmpq(1, 2) == (s / 2) * (s / 2)


@precise
def test_point_ball_has_no_strict_order():
    value = apply_function("exp", fmpq(0))
    assert (value < 1, value > 1) == (False, False)


@precise
def test_long_sum_is_stored_without_recursion():
    total = sum((root(2) / n for n in range(2, 3000)), root(3))
    assert float(create_number_decoder([encode_number(total)])(encode_number(total))) == pytest.approx(float(total))


@precise
def test_other_kinds_of_numbers_are_refused():
    for other in (0.5, arb(2), make_parameter(0)):
        for operation in (add, mul):
            with pytest.raises(TypeError):
                operation(root(2), other)
    assert root(2) != "two"
    with pytest.raises(Unsupported):
        apply_function("log", fmpq(0))
