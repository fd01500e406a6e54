"""Interpolates certificates between the bounds of a parameter that no class depends on, such as a rate or ρ^k."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from proofcheck.errors import Rejected
from proofcheck.kernel.algebra.ratio import Coef, evaluate, find_parameters, make_parameter
from proofcheck.kernel.algebra.region import Point
from proofcheck.kernel.lowering.forms import ONE, combine_linearly
from proofcheck.kernel.proof.argument import compute_remainder
from proofcheck.kernel.proof.certificate import Argument, Identity, SpannedFactId
from proofcheck.kernel.proof.goal import Goal
from proofcheck.prove.search.polynomials import get_numerator_factors, solve_linear
from proofcheck.prove.search.sos_decomposition import Terms
from proofcheck.prove.search.system import CertificateSystem, build_column

Prover = Callable[[Goal], Argument | None]


def _generate_bounds(goal: Goal, number: int, points: Sequence[Point]) -> Iterator[Coef]:
    """The closed boundaries that one parameter can reach from every sample."""
    for factor in dict.fromkeys(
        f for c in goal.region.constraints if c.sign == ">=" for f in get_numerator_factors(c.value)
    ):
        with suppress(ZeroDivisionError):
            bound = solve_linear(factor, number)
            if bound is not None and all(
                goal.region.contains((*point[:number], evaluate(bound, point), *point[number + 1 :]))
                for point in points
            ):
                yield bound


def _combine_multipliers(goal: Goal, *parts: tuple[Coef, Identity]) -> Terms:
    total = combine_linearly((weight, dict(identity.multipliers)) for weight, identity in parts)
    return [
        (build_column(goal, fact_id), value)
        for fact_id, value in total.items()
        if not isinstance(fact_id, SpannedFactId)
    ]


def interpolate_from_extremes(system: CertificateSystem, points: Sequence[Point], prove: Prover) -> Iterator[Terms]:
    """Yield multipliers for the region: interpolated between two bounds, or extrapolated from one."""
    goal = system.goal
    paired = [column.fact.form for column in system.columns if column.which and len(column.which) > 1]
    in_classes = frozenset().union(*(find_parameters(value) for form in paired for value in form.terms.values()))
    for number in sorted(system.parameters - in_classes, reverse=True):
        proved = []
        for bound in _generate_bounds(goal, number, points):
            with suppress(Rejected):
                face = goal.narrow_region(make_parameter(number) - bound, "==").substitute_parameter(number, bound)
                if isinstance(result := prove(face), Identity):
                    proved.append((make_parameter(number) - bound, result))
        if len(proved) == 2:
            (first, at_first), (second, at_second) = proved
            yield _combine_multipliers(
                goal, (second / (second - first), at_first), (first / (first - second), at_second)
            )
        for distance, identity in proved:
            distance = distance if goal.region.implies(distance, ">=") else -distance
            with suppress(Rejected):
                if isinstance(
                    rest := prove(
                        goal.create_auxiliary_goal(compute_remainder(goal, identity).multiply_by(1 / distance))
                    ),
                    Identity,
                ):
                    yield _combine_multipliers(goal, (ONE, identity), (distance, rest))
