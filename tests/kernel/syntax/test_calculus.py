import pytest

from proofcheck import differentiable, formula, function, indices, inner, norm, norm2, parameters, points, statement
from proofcheck.errors import InputError
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.calculus import expand_gradient, split_summands
from tests.kernel.proof.by_hand import is_provable

a, c = parameters("a c")
u, v = points("u v")
f, h = function("f", differentiable), function("h", differentiable)


def test_split_formula_into_weighted_functions():
    combination = a * formula("F", lambda z: c * f(z) + h(z) + 2 * norm2(z)) + f
    weights, result = zip(*split_summands(combination.node), strict=True)
    assert weights == ((a * c).node, a.node, (a * 2).node, build.ONE)
    assert result == (f.node, h.node, build.strip_names(formula("Q", norm2).node), f.node)


@pytest.mark.parametrize(
    "value", [lambda z: f(2 * z), lambda z: f(z) * f(z), lambda z: f(u), lambda z: (norm2(z) * f)(z)]
)
def test_nonlinear_formula_is_not_split(value):
    assert split_summands(formula("F", value).node) == [(build.ONE, build.strip_names(formula("F", value).node))]


@pytest.mark.parametrize(
    ("value", "gradient"),
    [
        (lambda z: a * f(z) + f(v) + c, a * f.grad(u)),
        (lambda z: norm2((v - a * z).named("w")) / 2, a * (a * u - v)),
        (lambda z: (norm2(z) + f(z)).named("G") * 3, 6 * u + 3 * f.grad(u)),
        (lambda z: f(z) * h(z), f(u) * h.grad(u) + h(u) * f.grad(u)),
        (lambda z: f(z) ** 3 + f(z) ** 2 + f(z) ** 1, (3 * f(u) ** 2 + 2 * f(u) + 1) * f.grad(u)),
        (lambda z: inner(2 * z + v, z / 3), 4 * u / 3 + v / 3),
        (lambda z: h(v - 2 * z), -2 * h.grad(v - 2 * u)),
    ],
)
def test_gradients(value, gradient):
    assert is_provable(statement(formula("F", value).grad(u) == gradient))
    assert is_provable(statement(formula("F", value)(u) == value(u)))


@pytest.mark.parametrize(
    "value",
    [
        norm,
        lambda z: norm(z) ** 4,
        lambda z: 1 / f(z),
        lambda z: f(z) ** -1,
        lambda z: f(z) ** 0,
        lambda z: f(z) ** indices("k")[0],
        lambda z: (norm2(z) * f)(u),
        lambda z: f(h.grad(z)),
        lambda z: f(f(z) * u),
        lambda z: f(u / f(z)),
    ],
)
def test_gradient_of_unsupported_formula_raises(value):
    with pytest.raises(InputError, match="cannot differentiate"):
        expand_gradient(formula("F", value).node, u.node)
