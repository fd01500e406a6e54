import numpy as np
import pytest
from flint import fmpq

from proofcheck.kernel.algebra.ratio import make_parameter
from proofcheck.kernel.algebra.region import Constraint, Region
from proofcheck.prove.search.closed_form_fitting import evaluate_at_points, fit_closed_form, fit_products
from proofcheck.prove.search.polynomials import simplest_between
from proofcheck.prove.search.sampling import Sampler, generate_samples

a, b, c = map(make_parameter, range(3))
TINY = fmpq(1, 10**12)


def region(*constraints):
    return Region(Constraint(value, sign) for value, sign in constraints)


@pytest.mark.parametrize(
    "own",
    [
        region((a, ">"), (b, ">"), (1 - a * b, ">=")),
        region((a - b, ">"), (b + TINY - a, ">"), (b - 10**6, ">")),
        region((a, ">"), (b * b - a, "=="), (b, ">=")),
        region((1 - a * a - b * b, ">"), (a - fmpq(99, 100), ">")),
        region((a - b, "!="), (1 / a - 1, ">=")),
    ],
)
def test_samples_lie_in_the_region_and_differ(own):
    points = [sample.point for sample in generate_samples(own, {0, 1}) if own.contains(sample.point)]
    irrational = any(constraint.sign == "==" for constraint in own.constraints)
    assert irrational or len(points) == len(list(generate_samples(own, {0, 1})))
    assert len({sample.point for sample in generate_samples(own, {0, 1})}) >= 5


def test_samples_cover_boundaries_and_large_values():
    drawn = list(generate_samples(region((a, ">"), (1 - a, ">="), (b, ">=")), {0, 1}))
    assert any(sample.point[0] == 1 and sample.inside[0] < 1 for sample in drawn)
    assert any(0 < sample.point[0] < fmpq(1, 20) for sample in drawn)
    assert any(sample.point[1] > 20 for sample in drawn)


def test_an_irrational_point_is_approximated():
    (sample,) = generate_samples(region((a * a - 2, "=="), (a, ">")), {0})
    assert float(sample.point[0]) == pytest.approx(2**0.5, rel=1e-14)


def test_an_empty_region_has_no_samples():
    assert list(generate_samples(region((a, ">"), (-a, ">")), {0})) == []


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [((3, 10), (4, 10), (1, 3)), ((-1, 2), (5, 1), (0, 1)), ((-22, 7), (-22, 7), (-22, 7)), ((3, 2), (9, 1), (2, 1))],
)
def test_simplest_between(low, high, expected):
    assert simplest_between(fmpq(*low), fmpq(*high)) == fmpq(*expected)


def inner_points(count):
    sampler = Sampler(region((a, ">"), (1 - a, ">"), (b, ">")))
    return [sampler.sample_interior() for _ in range(count)]


@pytest.mark.parametrize("value", [3 * a * (1 - a) / (2 * b), -(b**2), (a * a + 3 * b - 1) / (1 - a), fmpq(5, 7)])
def test_a_closed_form_is_recognised_from_values(value):
    points = inner_points(14)
    values = evaluate_at_points(value, points)
    assert fit_closed_form([a, b, 1 - a], points, values, 1e-6 * (1 + abs(values))) == value


def test_noise_has_no_closed_form():
    values = np.random.default_rng(0).normal(size=14)
    assert fit_closed_form([a, b, 1 - a], inner_points(14), values, np.full(14, 1e-6)) is None


def test_the_simplest_product_in_some_intervals_comes_first():
    points = inner_points(8)
    values = evaluate_at_points(a * b, points)
    assert fit_products([a, b, 1 - a], points, 0.8 * values, 1.3 * values)[0] == a * b
