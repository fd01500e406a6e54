"""Methods whose worst cases need a working set, a lifted face or an explicit member."""

from fractions import Fraction

import pytest

from proofcheck import (
    bounded_diameter,
    convex,
    convex_set,
    function,
    linear_minimizer,
    lipschitz,
    lipschitz_operator,
    minimum,
    monotone,
    nonexpansive,
    norm2,
    operator,
    points,
)
from proofcheck.invariant_search import check_counterexample
from proofcheck.kernel.counterexample import Explicit
from proofcheck.pep import worst_case
from tests.pep.models import assert_encloses, define_descent, f, start_condition, x, x_star

(start,) = points("x_0")


def test_best_iterate_of_subgradient_method():
    h, iterates = function("h", convex, lipschitz(1)), [start]
    for _ in range(24):
        iterates.append(iterates[-1] - h.subgradient(iterates[-1]) / 5)
    metric = minimum(*(h(iterate) - h(h.minimizer()) for iterate in iterates))
    assert_encloses(worst_case(metric, norm2(start - h.minimizer()) <= 1), Fraction(1, 5))


def test_frank_wolfe():
    C = convex_set("C", bounded_diameter(1))
    best, last = f.minimizer(over=C), C.point("y")
    for step in range(12):
        last += Fraction(2, step + 2) * (linear_minimizer(C, f.grad(last)) - last)
    result = worst_case(f(last) - f(best))
    assert_encloses(result, float(result))
    assert result.upper < Fraction(2, 14)  # the textbook bound


def test_halpern_iteration_is_attained_by_rotation():
    T, last = operator("T", nonexpansive), start
    for step in range(30):
        last = (start + (step + 1) * T(last)) / (step + 2)
    result = worst_case(norm2(last - T(last)), norm2(start - T.fixed_point()) <= 1)
    assert_encloses(result, Fraction(4, 31**2))
    assert isinstance(result.instance.members["T"][0], Explicit)
    assert result.instance.dimension <= 2
    assert len(result.samples(T).points) == 32


def test_extragradient_has_lower_bound_although_its_class_is_relaxed():
    T, last = operator("T", monotone, lipschitz_operator(1)), start
    for _ in range(10):
        last -= T(last - T(last) / 2) / 2
    result = worst_case(norm2(T(last)), norm2(start - T.zero()) <= 1)
    rotations = (s / 1000 * (1 - s / 4000 + (s / 4000) ** 2) ** 10 for s in range(1001))
    assert 0.999 * max(rotations) < result.lower < result.upper < 1.2 * result.lower
    assert "linear member" in result.note
    check_counterexample(result.refuted, result.instance)


@pytest.mark.parametrize("step", [1, 2])
def test_plot_labels_its_points_and_displays_without_pyplot(step):
    figure = worst_case(f(x[3]) - f(x_star), [define_descent(step=step), start_condition]).plot()
    assert {repr(x[0]), repr(x_star)} <= {label.get_text() for label in figure.axes[0].texts}
    assert figure._repr_png_().startswith(b"\x89PNG")
