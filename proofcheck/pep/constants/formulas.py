"""Guesses a formula from measured best values. A guess counts for nothing until it is proved and shown sharp."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import combinations, product
from operator import mul

import numpy as np

from proofcheck.kernel.algebra import ratio
from proofcheck.kernel.algebra.ratio import Coef, Ratio
from proofcheck.kernel.algebra.region import Point
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import Node
from proofcheck.pep.constants.measurement import BoundaryFinder, Measurement
from proofcheck.printing import from_coef
from proofcheck.prove.pattern_matching import multiply_nodes
from proofcheck.prove.search.arrays import Floats
from proofcheck.prove.search.closed_form_fitting import evaluate_at_points, fit_closed_form
from proofcheck.prove.search.polynomials import simplest_between
from proofcheck.sdp.exact import to_exact_rational

_MAX_HEIGHT = 12
_MAX_COINCIDENCE = 0.02  # the probability that an equally simple number lies in the interval by coincidence
_MIN_GROUP_SIZE = 4
_MAX_VARIABLES = 4


def guess_numbers(value: float, error: float) -> Iterator[Node]:
    """Yield fractions and quadratic irrationals that are too simple to be within `error` of `value` by coincidence."""
    for unit in dict.fromkeys([Fraction(1), Fraction(10) ** math.floor(math.log10(abs(value) or 1))]):
        fraction = ratio.to_fraction(
            simplest_between(*(to_exact_rational((value + side * error) / unit) for side in (-1, 1)))
        )
        if fraction.denominator**2 * error / unit < _MAX_COINCIDENCE:
            yield build.num(fraction * unit)
    candidates = []
    for a, b in product(range(1, 2 * _MAX_HEIGHT + 1), range(-2 * _MAX_HEIGHT, 2 * _MAX_HEIGHT + 1)):
        c, slope = round(-value * (a * value + b)), abs(2 * a * value + b)
        height, square = max(a, abs(b), abs(c)), b * b - 4 * a * c
        is_irrational = square > 0 and math.isqrt(square) ** 2 != square and math.gcd(a, b, c) == 1
        if (
            is_irrational
            and abs(a * value**2 + b * value + c) <= slope * error
            and height**3 * error < 5 * _MAX_COINCIDENCE
        ):
            candidates.append((height, a, b, square))
    for _, a, b, square in sorted(candidates)[:2]:
        outside = max(factor for factor in range(1, math.isqrt(square) + 1) if square % factor**2 == 0)
        common = math.gcd(2 * a, b, outside)
        root = multiply_nodes(build.num(outside // common), build.make_node("sqrt", square // outside**2))
        numerator = build.add(
            root if 2 * a * value + b > 0 else build.neg(root), *([build.num(-b // common)] if b else [])
        )
        yield numerator if 2 * a == common else build.make_node("div", numerator, 2 * a // common)


def guess_monomials(gauge: BoundaryFinder, readings: Sequence[Measurement]) -> Iterator[Node]:
    """Yield a number times integer or half-integer powers of the parameters, if that fits `readings`."""
    values, errors = (np.array([getattr(reading, name) for reading in readings]) for name in ("value", "error"))
    if (np.abs(values) <= errors).all():
        yield build.ZERO
        return
    table = np.array([[float(reading.point[number]) for number in gauge.others] for reading in readings]).reshape(
        len(values), -1
    )
    usable = [bool((column > 0).all()) for column in table.T]
    if (values == 0).any():
        return
    logs = np.log(table[:, np.array(usable, dtype=bool)])
    fitted = np.linalg.lstsq(np.column_stack([logs, np.ones(len(values))]), np.log(np.abs(values)), rcond=None)[0]
    exponents = np.round(2 * fitted[:-1]) / 2
    scales = np.exp(logs @ exponents)
    low, high = ((values - errors) / scales).max(), ((values + errors) / scales).min()
    if low > high:
        return
    positive_indices = [number for number, keep in zip(gauge.others, usable, strict=True) if keep]
    integer_part: Coef = math.prod(
        (ratio.make_parameter(n) ** int(e) for n, e in zip(positive_indices, exponents, strict=True)),
        start=ratio.to_rational(1),
    )
    middle = (low + high) / 2
    for number in guess_numbers(middle, max((high - low) / 2, float((errors / scales).min()))):
        if number.op == "num":
            formula = from_coef(integer_part * ratio.to_rational(number.number), gauge.labels)
        else:
            formula = _multiply_by_monomial(number, integer_part, gauge.labels)
        for n, exponent in zip(positive_indices, exponents, strict=True):
            if exponent % 1:
                formula = build.make_node(
                    "mul" if exponent > 0 else "div", formula, build.make_node("sqrt", gauge.labels[n])
                )
        yield formula


def _multiply_by_monomial(number: Node, monomial: Coef, labels: Sequence[Node]) -> Node:
    upper_monomial, lower_monomial = (
        from_coef(ratio.make_quotient(side), labels) for side in ratio.split_fraction(monomial)
    )
    numerator, denominator = number.args if number.op == "div" else (number, build.ONE)
    denominator = multiply_nodes(denominator, lower_monomial)
    return (
        multiply_nodes(numerator, upper_monomial)
        if denominator == build.ONE
        else build.make_node("div", multiply_nodes(numerator, upper_monomial), denominator)
    )


def _list_candidate_factors(gauge: BoundaryFinder) -> list[Ratio]:
    """Return the parameters, the region's boundaries, and the sums and differences that rates are made of."""
    variables = [ratio.make_parameter(number) for number in gauge.others]
    candidates: list[Coef] = [*variables]
    for constraint in gauge.region.constraints:
        if ratio.find_parameters(constraint.value) <= set(gauge.others):
            candidates += [
                factor
                for side in ratio.split_fraction(constraint.value)
                for factor, _ in ratio.factor_polynomial(side)[1]
            ]
    for a, b in combinations(variables, 2):
        candidates += [a - b, a + b, 1 - a * b, 1 + a * b, 2 - a * b, 1 + 2 * a * b]
    candidates += [1 + sign * a for a in variables for sign in (1, -1)]
    return [
        factor
        for candidate in dict.fromkeys(candidates)
        for factor, _ in ratio.factor_polynomial(ratio.split_fraction(candidate)[0])[1][:1]
    ]


def _fit_homogeneous_quotient(
    gauge: BoundaryFinder, points: Sequence[Point], values: Floats, errors: Floats
) -> Coef | None:
    """Fit a quotient of two polynomials whose terms each have one physical unit, as 1 − 2γμ + γ²L² has."""
    variables, units = [ratio.make_parameter(number) for number in gauge.others], gauge.compute_units(points)
    for degree in (1, 2, 3) if len(variables) <= _MAX_VARIABLES else ():
        groups: dict[tuple[int, ...], list[Coef]] = {}
        for powers in product(range(degree + 1), repeat=len(variables)):
            unit = tuple(sum(map(mul, powers, weights, strict=False)) for weights in zip(*units, strict=True))
            groups.setdefault(unit, []).append(
                math.prod(map(pow, variables, powers, strict=False), start=ratio.to_rational(1))
            )
        tables = [
            (group, np.array([evaluate_at_points(term, points) for term in group]).T) for group in groups.values()
        ]
        constant: tuple[list[Coef], Floats] = [ratio.to_rational(1)], np.ones((len(points), 1))
        for (numerator_terms, numerator_values), (denominator_terms, denominator_values) in product(
            tables, [constant, *tables]
        ):
            if len(numerator_terms) + len(denominator_terms) > len(points) - 2:
                continue
            rows = (
                np.hstack([numerator_values, -denominator_values * values[:, None]])
                / (errors * np.abs(denominator_values).max(axis=1))[:, None]
            )
            sizes = np.linalg.norm(rows, axis=0)
            _, spectrum, vectors = np.linalg.svd(rows / sizes)
            null = vectors[-1] / sizes
            if spectrum[-1] > 1e-6 or spectrum[-2] < 1e-5:
                continue
            weights = [
                ratio.to_rational(Fraction(x).limit_denominator(_MAX_HEIGHT * 2)) for x in null / np.abs(null).max()
            ]
            numerator = sum(map(mul, weights, numerator_terms, strict=False), ratio.to_rational(0))
            denominator = sum(
                map(mul, weights[len(numerator_terms) :], denominator_terms, strict=False), ratio.to_rational(0)
            )
            if (
                denominator != 0
                and (np.abs(evaluate_at_points(numerator / denominator, points) - values) <= errors).all()
            ):
                formula: Coef = numerator / denominator
                return formula
    return None


def _fit_rational_function(gauge: BoundaryFinder, readings: Sequence[Measurement]) -> Coef | None:
    atoms, points = list(dict.fromkeys(_list_candidate_factors(gauge))), [reading.point for reading in readings]
    values, errors = (np.array([getattr(reading, name) for reading in readings]) for name in ("value", "error"))
    formula = fit_closed_form(atoms, points, values, errors)
    formula = _fit_homogeneous_quotient(gauge, points, values, errors) if formula is None else formula
    for power in (-1, 2, -2, 4, 6) if (values > errors).all() else ():
        if formula is None:
            roots = values ** (1 / power)
            root = fit_closed_form(atoms, points, roots, errors * roots / values)
            formula = None if root is None else root**power
    return formula


def guess_rational_functions(gauge: BoundaryFinder, readings: Sequence[Measurement], extreme_op: str) -> Iterator[Node]:
    """Yield a rational function, its root, or the `extreme_op` ("max" or "min") of two that each fit a part."""
    if (fitted := _fit_rational_function(gauge, readings)) is not None:
        yield from_coef(fitted, gauge.labels)
        return
    squares = [
        Measurement(reading.point, reading.value**2, 2 * reading.error * abs(reading.value)) for reading in readings
    ]
    if (
        all(reading.value > 0 for reading in readings)
        and (fitted := _fit_rational_function(gauge, squares)) is not None
    ):
        yield build.make_node("sqrt", from_coef(fitted, gauge.labels))
        return
    for a, b in combinations(map(ratio.make_parameter, gauge.others), 2):
        ordered = [readings[n] for n in np.argsort(evaluate_at_points(a * b, [reading.point for reading in readings]))]
        pieces = [
            _fit_rational_function(gauge, group) for group in (ordered[:_MIN_GROUP_SIZE], ordered[-_MIN_GROUP_SIZE:])
        ]
        if pieces[0] is not None and pieces[1] is not None:
            table = np.array(
                [evaluate_at_points(piece, [reading.point for reading in readings]) for piece in (pieces[0], pieces[1])]
            )
            combined = table.max(axis=0) if extreme_op == "max" else table.min(axis=0)
            if all(
                abs(value - reading.value) <= reading.error for value, reading in zip(combined, readings, strict=True)
            ):
                yield build.make_node(
                    extreme_op, from_coef(pieces[0], gauge.labels), from_coef(pieces[1], gauge.labels)
                )
                return


def round_with_offset(value: float, offset: float) -> Fraction:
    """Return a short fraction between `offset` and twice as far from `value`."""
    return ratio.to_fraction(simplest_between(*sorted(to_exact_rational(value + factor * offset) for factor in (1, 2))))
