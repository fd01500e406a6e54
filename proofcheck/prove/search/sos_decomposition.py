"""Turns exact multipliers into an identity with explicit squares, or returns the sign condition that fails."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from flint import fmpq

from proofcheck.budget import Deadline
from proofcheck.kernel.algebra.ratio import Coef, Ratio, evaluate, find_parameters, split_fraction
from proofcheck.kernel.algebra.region import Constraint, Point, Sign
from proofcheck.kernel.lowering.forms import ONE, Form, Key, Vec, combine_linearly, expand_inner_product
from proofcheck.kernel.proof.certificate import Identity
from proofcheck.kernel.proof.goal import Goal
from proofcheck.prove.search.polynomials import (
    find_common_denominator,
    get_denominator_factors,
    list_equalities,
    list_factors,
    measure_size,
    reduce_modulo,
)
from proofcheck.prove.search.sampling import Sampler
from proofcheck.prove.search.system import Column

Terms = list[tuple[Column, Coef]]
_ROUNDING = fmpq(1, 10**9)


@dataclass(frozen=True)
class Obstacle:
    """The multipliers are valid if `value` has this sign on the region. A constant `value` means that they are not."""

    value: Coef
    sign: Sign
    point: Point | None = None  # where it is negative


_INFEASIBLE = Obstacle(-ONE, ">=")


class SquareCompletion:
    """`points` of the region detect a wrong sign before the exact sign check runs.

    Guessed multipliers come with a limit, `longest`, on the terms of a factor in three or more parameters: z3 takes
    seconds over a long one, in which time a better guess is found.
    """

    def __init__(self, goal: Goal, points: Sequence[Point], deadline: Deadline, longest: float = math.inf) -> None:
        self._longest = longest
        self._goal, self._points, self._deadline = goal, points, deadline
        self._relations = list_equalities(goal.region)

    def build_identity(self, terms: Iterable[tuple[Column, Coef]]) -> Identity | Obstacle:
        """The identity with these multipliers. The leftover constant's own column is ignored."""
        goal, region = self._goal, self._goal.region
        used = [(entry.which, entry.fact, value) for entry, value in terms if entry.which is not None and value != 0]
        rest = self._reduce_terms(
            Form.from_weighted_sum([(ONE, goal.form), *((-value, fact.form) for _, fact, value in used)]).terms
        )
        leftover = rest.pop((), fmpq())
        signed = [leftover, *(value for _, fact, value in used if fact.sign != "==")]
        if any(len(key) == 1 for key in rest) or any(map(self._is_too_long, signed)):
            return _INFEASIBLE
        squares = self._find_negative_at_samples(signed) or self._complete_squares(rest)
        if isinstance(squares, Obstacle):
            return squares
        signed += [weight for weight, _ in squares]
        if obstacle := self._find_negative_at_samples(signed) or self._find_negative_nearby(signed):
            return obstacle
        if (pole := self._find_pole(value for _, _, value in used)) is not None:
            return Obstacle(pole, "!=")
        for value in signed:
            self._deadline.check()
            if (pole := self._find_pole([value])) is not None:
                return Obstacle(pole, "!=")
            if not region.implies(value, ">="):
                return Obstacle(value, ">=", Sampler(region.add_constraints(Constraint(-value, ">"))).sample_interior())
        strict = [value for value in (leftover, *(v for _, fact, v in used if fact.sign == ">")) if value != 0]
        if goal.sign == ">" and not any(region.implies(value, ">") for value in strict):
            return Obstacle(strict[0], ">") if strict else _INFEASIBLE
        return Identity(tuple((fact_id, value) for fact_id, _, value in used), tuple(squares))

    def _reduce_terms(self, terms: Mapping[Key, Coef]) -> dict[Key, Coef]:
        return {key: new for key, value in terms.items() if (new := reduce_modulo(value, self._relations)) != 0}

    def _is_too_long(self, value: Coef) -> bool:
        return measure_size(value) > self._longest and any(
            len(factor.numerator) > self._longest and len(find_parameters(factor)) > 2
            for factor in list_factors([value])
        )

    def _find_negative_at_samples(self, values: Iterable[Coef]) -> Obstacle | None:
        floor = -_ROUNDING if self._relations else fmpq()
        for value in values:
            for point in self._points if isinstance(value, Ratio) else [()]:
                if (not isinstance(value, Ratio) or value.denominator(*point) != 0) and evaluate(value, point) < floor:
                    return Obstacle(value, ">=", point or None)
        return None

    def _find_negative_nearby(self, values: Iterable[Coef]) -> Obstacle | None:
        """Look along the lines through the points, which is far cheaper than asking z3 about a long polynomial."""
        region = self._goal.region
        limits = list_factors(constraint.value for constraint in region.constraints)
        for value in values:
            if any(len(factor.numerator) > 3 for factor in list_factors([value]) if factor not in limits):
                self._deadline.check()
                if point := Sampler(region.add_constraints(Constraint(-value, ">"))).find_neighbor(self._points):
                    return Obstacle(value, ">=", point)
        return None

    def _find_pole(self, values: Iterable[Coef]) -> Ratio | None:
        """A factor of a denominator that may vanish on the region."""
        for factor in dict.fromkeys(factor for value in values for factor in get_denominator_factors(value)):
            self._deadline.check()
            if any(evaluate(factor, p) == 0 for p in self._points) or not self._goal.region.implies(factor, "!="):
                return factor
        return None

    def _complete_squares(self, rest: dict[Key, Coef]) -> list[tuple[Coef, Vec]] | Obstacle:
        """Completes one square after another, each time the simplest that has no pole."""
        squares = []
        while rest:
            self._deadline.check()
            rows: dict[int, Vec] = {}
            for (a, b), value in rest.items():
                rows.setdefault(a, {})[b] = rows.setdefault(b, {})[a] = value if a == b else value / 2
            if any(atom not in row for atom, row in rows.items()):
                return _INFEASIBLE
            if obstacle := self._find_negative_at_samples(row[atom] for atom, row in rows.items()):
                return obstacle
            first: Ratio | None = None
            for atom in sorted(rows, key=lambda a: (_measure_pivot_cost(rows[a], a), a)):
                if self._is_too_long(rows[atom][atom]):
                    continue
                weight, vector = self._complete_square(rows[atom], atom)
                if (pole := self._find_pole([weight])) is None:
                    break
                first = first or pole
            else:
                return Obstacle(first, "!=") if first else _INFEASIBLE
            squares.append((weight, vector))
            square = expand_inner_product(vector, vector, self._goal.problem.symbols.blocks)
            rest = self._reduce_terms(combine_linearly([(ONE, rest), (-weight, square)]))
        return squares

    def _complete_square(self, row: Vec, atom: int) -> tuple[Coef, Vec]:
        """Return the square that eliminates `row`, with the vector's poles moved into the weight."""
        vector = {other: reduce_modulo(value / row[atom], self._relations) for other, value in sorted(row.items())}
        if self._find_pole(vector.values()) is None:
            return row[atom], vector
        common = find_common_denominator(vector.values())
        return row[atom] / common**2, combine_linearly([(common, vector)])


def _measure_pivot_cost(row: Vec, atom: int) -> int:
    """Return the size of the square that eliminates `row`. Division by a sum has an extra cost."""
    pivot = row[atom]
    if not isinstance(pivot, Ratio):
        return sum(map(measure_size, row.values()))
    quotients = [value / pivot for value in row.values()]
    return measure_size(pivot) + sum(
        measure_size(value) + 10 * (len(split_fraction(value)[1]) - 1) for value in quotients
    )
