from fractions import Fraction

from proofcheck import Points, convex, define, function, indices, norm2, smooth
from proofcheck.invariant_search import check_counterexample
from proofcheck.kernel.proof.check import check_proof

(k,) = indices("k")
x = Points("x")
f = function("f", convex, smooth(1))
x_star = f.minimizer()
start_condition = norm2(x[0] - x_star) <= 1


def define_descent(of=f, step=1):
    return define(x[k + 1], x[k] - step * of.grad(x[k]))


def assert_encloses(result, value, width=1e-6):
    """Both bounds are checked again from nothing, as `verify` would check them."""
    assert result.status == "bounded", result
    assert result.lower <= Fraction(value) <= result.upper, result
    assert result.width <= width
    assert float(result) == float(value) or abs(float(result) / float(value) - 1) <= width
    check_proof(result.proved, result.proof)
    check_counterexample(result.refuted, result.instance)
