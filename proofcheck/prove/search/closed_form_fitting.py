"""Recognises a simple closed form from its values, or from intervals that hold them, at some parameter points."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import combinations_with_replacement

import numpy as np
from flint import fmpq

from proofcheck.kernel.algebra.ratio import Coef, Ratio, evaluate, find_parameters
from proofcheck.kernel.algebra.region import Point
from proofcheck.kernel.lowering.forms import ONE
from proofcheck.prove.search.arrays import Floats, Indices
from proofcheck.prove.search.polynomials import simplest_between
from proofcheck.sdp.exact import to_exact_rational

_MAX_PRODUCTS = 60_000
_MAX_DEGREE = 6
_HUGE = 1e30


def evaluate_at_points(value: Coef, points: Sequence[Point]) -> Floats:
    """NaN at a pole."""

    def one(point: Point) -> float:
        try:
            return float(evaluate(value, point))
        except ArithmeticError:
            return math.nan

    return np.array([one(point) for point in points])


@lru_cache(maxsize=64)
def _list_exponents(count: int, degree: int) -> Indices:
    """The integer vectors of this length whose absolute values add up to `degree`."""
    if not count:
        return np.zeros((int(degree == 0), 0), dtype=np.intp)
    if not degree:
        return np.zeros((1, count), dtype=np.intp)
    lower = _list_exponents(count, degree - 1)
    # Raising only the last nonzero entry or a later one generates each vector once.
    parts = []
    for index in range(count):
        open_ended = lower[~lower[:, index + 1 :].any(axis=1)]
        parts += [open_ended[open_ended[:, index] * s >= 0] + s * np.eye(count, dtype=np.intp)[index] for s in (1, -1)]
    return np.concatenate(parts)


def _measure_length(number: fmpq) -> float:
    return math.log2(max(1, abs(int(number.p))) * int(number.q)) * 0.8


def fit_products(
    atoms: Sequence[Ratio], points: Sequence[Point], low: Floats, high: Floats, count: int = 3, longest: float = 12
) -> list[Coef]:
    """The simplest few products of a constant and powers of `atoms` that lie in [low, high] at each point.

    The length of a product is its degree plus most of the bits of its constant.
    """
    if (low <= 0).all() and (high >= 0).all():
        return [fmpq()]
    table = np.array([evaluate_at_points(atom, points) for atom in atoms]).reshape(len(atoms), len(points))
    logs = np.log(np.abs(np.where(np.isfinite(table) & (table != 0), table, 1.0)))
    vanishes, blows_up = 1.0 * (table == 0), 1.0 * np.isnan(table)
    result: list[tuple[float, fmpq, list[int]]] = []
    for degree in range(min(_MAX_DEGREE, int(longest)) + 1):
        if len(result) >= count and result[count - 1][0] <= degree + 1:
            break
        exponents = _list_exponents(len(atoms), degree)
        above, below = np.maximum(exponents, 0), np.maximum(-exponents, 0)
        is_zero, has_pole = above @ vanishes + below @ blows_up > 0, below @ vanishes + above @ blows_up > 0
        with np.errstate(all="ignore"):
            inverse = np.exp(-exponents @ logs) * (1 - 2 * (exponents @ (1.0 * (table < 0)) % 2))
            bounds = low * inverse, high * inverse
        least = np.where(is_zero, -_HUGE, np.minimum(*bounds)).max(axis=1)
        most = np.where(is_zero, _HUGE, np.maximum(*bounds)).min(axis=1)
        fits = (least <= most) & ~(has_pole | (is_zero & ((low > 0) | (high < 0)))).any(axis=1)
        for line in np.flatnonzero(fits)[:200]:
            constant = simplest_between(to_exact_rational(least[line]), to_exact_rational(most[line]))
            if constant != 0 and degree + _measure_length(constant) <= longest:
                result.append((degree + _measure_length(constant), constant, exponents[line].tolist()))
        result.sort(key=lambda entry: entry[0])
        if 2 * len(atoms) * len(exponents) > (degree + 1) * _MAX_PRODUCTS:
            break
    products = [
        math.prod((atom**power for atom, power in zip(atoms, powers, strict=True) if power), start=constant)
        for _, constant, powers in result[:count]
    ]
    return list(dict.fromkeys(products))


def _list_monomials(variables: Sequence[Ratio], degree: int) -> list[Coef]:
    choices = (entry for selected in range(degree + 1) for entry in combinations_with_replacement(variables, selected))
    return [math.prod(entry, start=ONE) for entry in choices]


def _round_solution(matrix: Floats) -> list[fmpq] | None:
    """Short numbers c, the last of them 1, with `matrix @ c` between -1 and 1, rounded one after another."""
    known, rest = [ONE], matrix[:, -1]
    for count in range(matrix.shape[1] - 1, 0, -1):
        inverse = np.linalg.pinv(matrix[:, :count])
        solution = inverse @ -rest
        if np.abs(matrix[:, :count] @ solution + rest).max() > 1:
            return None
        uncertainty = np.linalg.norm(inverse[-1])
        known.insert(
            0,
            simplest_between(
                to_exact_rational(solution[-1] - uncertainty), to_exact_rational(solution[-1] + uncertainty)
            ),
        )
        rest = rest + float(known[0]) * matrix[:, count - 1]
    return known if np.abs(rest).max() <= 1 and max(map(_measure_length, known)) < 8 else None


def _fit_quotients(atoms: Sequence[Ratio], points: Sequence[Point], values: Floats, error: Floats) -> Iterator[Coef]:
    """Polynomials of low degree over an atom or two that come within `error` of the values."""
    variables = [atom for atom in atoms if len(atom.numerator) == 1 and len(atom.denominator) == 1]
    variables = variables[: len(frozenset().union(*map(find_parameters, atoms)))]
    denominators = [
        (denominator, evaluate_at_points(denominator, points))
        for denominator in _list_monomials(atoms, 2 if len(atoms) < 7 else 1)
    ]
    for degree in range(1, 5):
        monomials = _list_monomials(variables, degree)
        if not variables or len(monomials) > len(points) - 3:
            return
        table = np.array([evaluate_at_points(monomial, points) for monomial in monomials]).T
        for denominator, below in denominators:
            with np.errstate(all="ignore"):
                matrix = np.column_stack([table / below[:, None], -values]) / error[:, None]
            if np.isfinite(matrix).all() and (solution := _round_solution(matrix)):
                yield (
                    sum((c * monomial for c, monomial in zip(solution, monomials, strict=False)), fmpq()) / denominator
                )


def fit_closed_form(atoms: Sequence[Ratio], points: Sequence[Point], values: Floats, error: Floats) -> Coef | None:
    """A simple rational function within `error` of `values`. The atoms that are monomials serve as its variables."""
    result = fit_products(atoms, points, values - error, values + error, 1, 6 + len(points) / 3)
    return result[0] if result else next(_fit_quotients(atoms, points, values, error), None)
