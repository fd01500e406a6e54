"""Exact Gaussian elimination on sparse rows, over any field whose zero is falsy."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

type Row = dict[int, Any]  # unknown -> nonzero coefficient; the equation says that the combination is zero


def eliminate(
    equations: Iterable[Row],
    choose_pivot: Callable[[Row], int | None],
    solved: Mapping[int, Row] | None = None,
    simplify: Callable[[Row], Row] = lambda row: row,
) -> tuple[dict[int, Row], list[Row]]:
    """Solve each equation in turn for one more unknown.

    Args:
        equations: A constant term is the coefficient of a key that `choose_pivot` never returns.
        choose_pivot: Returns an unknown whose coefficient is certainly not zero, or None.
        solved: The result of an earlier call, to extend.
        simplify: Applied to each row after a substitution.

    Returns:
        Each pivot as a combination of the other unknowns, and the nonzero equations that had no pivot.
    """
    solutions, unsolved = dict(solved or {}), []
    for equation in equations:
        row = simplify(_substitute(equation, solutions))
        if not row or (pivot := choose_pivot(row)) is None:
            unsolved.append(row)
            continue
        latest = {pivot: {unknown: -value / row[pivot] for unknown, value in row.items() if unknown != pivot}}
        solutions |= {key: simplify(_substitute(old, latest)) for key, old in solutions.items() if pivot in old}
        solutions |= latest
    return solutions, [rest for row in unsolved if (rest := simplify(_substitute(row, solutions)))]


def _substitute(row: Row, solutions: Mapping[int, Row]) -> Row:
    result = {unknown: value for unknown, value in row.items() if unknown not in solutions}
    for unknown, weight in row.items():
        for other, value in solutions.get(unknown, {}).items():
            if total := result[other] + weight * value if other in result else weight * value:
                result[other] = total
            else:
                result.pop(other, None)
    return result
