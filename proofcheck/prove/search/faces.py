"""Reductions before any search: equalities among parameters, and direct consequences of single facts."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import combinations

from proofcheck.budget import Deadline
from proofcheck.errors import Rejected
from proofcheck.kernel.algebra.ratio import Coef, Ratio, evaluate, find_parameters, make_parameter, make_quotient
from proofcheck.kernel.algebra.region import Constraint, Point, Region
from proofcheck.kernel.lowering.forms import ONE, Form
from proofcheck.kernel.proof.certificate import Argument, Have, Identity, Substitute, Vanish
from proofcheck.kernel.proof.goal import Goal
from proofcheck.prove.search.polynomials import (
    get_numerator_factors,
    list_equalities,
    list_factors,
    measure_size,
    solve_linear,
)
from proofcheck.prove.search.sos_decomposition import SquareCompletion, Terms
from proofcheck.prove.search.system import CertificateSystem


@dataclass(frozen=True)
class GoalReduction:
    """A simpler goal, and the way from an argument for it to an argument for the old one."""

    goal: Goal
    wrap: Callable[[Argument], Argument]


def find_vanishing_factors(region: Region, points: Sequence[Point], deadline: Deadline) -> list[Ratio]:
    """Return the irreducible polynomials that the region forces to zero, by equalities or opposite inequalities."""
    stated = [
        factor for relation in list_equalities(region) for factor in get_numerator_factors(make_quotient(relation))
    ]
    closed = [factor for c in region.constraints if c.sign == ">=" for factor in get_numerator_factors(c.value)]
    suspects = [factor for factor in closed if all(evaluate(factor, point) == 0 for point in points)]
    numbers = sorted(frozenset().union(*map(find_parameters, [*stated, *suspects])))
    fixed = [make_parameter(n) - points[0][n] for n in numbers if all(point[n] == points[0][n] for point in points)]
    candidates = dict.fromkeys([*stated, *suspects, *fixed])
    result = []
    for candidate in candidates:
        deadline.check()
        result += [candidate] if isinstance(candidate, Ratio) and region.implies(candidate, "==") else []
    return result


def find_substitution(goal: Goal, points: Sequence[Point], deadline: Deadline) -> GoalReduction | None:
    """Solve an equality for a parameter that enters it linearly."""
    options = [
        (make_quotient(relation.numerator.derivative(number)), number, value)
        for relation in find_vanishing_factors(goal.region, points, deadline)
        for number in sorted(find_parameters(relation), reverse=True)
        if (value := solve_linear(relation, number)) is not None
    ]
    for slope, number, value in sorted(options, key=lambda option: measure_size(option[0])):
        if goal.region.implies(slope, "!="):
            with suppress(Rejected):
                return GoalReduction(goal.substitute_parameter(number, value), partial(Substitute, number, value))
    return None


def find_case_factor(region: Region) -> Ratio | None:
    """One factor of an equality that holds because either it or another factor is zero."""
    for relation in list_equalities(region):
        possible = [
            factor for factor in get_numerator_factors(make_quotient(relation)) if not region.implies(factor, "!=")
        ]
        if len(possible) > 1 and not any(region.implies(factor, "==") for factor in possible):
            return possible[0]
    return None


def _generate_combinations(system: CertificateSystem) -> Iterator[Terms]:
    """Each fact alone, and on a face, where two samples may coincide, each with its mirror image."""
    by_id = {column.which: column for column in system.columns if column.which is not None}
    for fact_id, column in by_id.items():
        yield [(column, ONE)]
        if column.fact.sign == "==":
            yield [(column, -ONE)]
        elif (
            system.goal.rewrites and len(fact_id) == 4 and (mirror := by_id.get((*fact_id[:2], fact_id[3], fact_id[2])))
        ):
            yield [(column, ONE), (mirror, ONE)]


def find_consequence(system: CertificateSystem, points: Sequence[Point], deadline: Deadline) -> GoalReduction | None:
    """A fact `c − Σ squares ≥ 0` shows that c ≥ 0, and if c is zero, that the vectors are."""
    goal = system.goal
    for terms in _generate_combinations(system):
        form = Form.from_weighted_sum((sign, entry.fact.form) for entry, sign in terms)
        bound = form.offset
        if any(len(key) == 1 or key[:1] * 2 not in form.terms for key in form.terms):
            continue
        if bound != 0 and all(Constraint(bound, ">=").holds_at(point) for point in points):
            continue
        because = SquareCompletion(
            goal.create_auxiliary_goal(Form.from_constant(bound)), points, deadline
        ).build_identity(terms)
        if isinstance(because, Identity):
            if bound != 0:
                return GoalReduction(goal.narrow_region(bound, ">="), partial(Have, bound, because))
            if result := _eliminate_vanishing_vector(goal, because):
                return result
    return None


def list_violated_bounds(system: CertificateSystem, point: Point) -> list[Coef]:
    """The constants of hypotheses such as f(x) − f* ≤ Δ that are negative at `point`, which the facts may rule out."""
    if system.goal.form.is_constant():
        return []
    facts = [column.fact for column in system.columns if column.which and len(column.which) == 1]
    offsets = [sign * fact.form.offset for fact in facts for sign in ((1, -1) if fact.sign == "==" else (1,))]
    return [c for c in dict.fromkeys(offsets) if isinstance(c, Ratio) and Constraint(-c, ">").holds_at(point)]


def _eliminate_vanishing_vector(goal: Goal, zero: Identity) -> GoalReduction | None:
    """`zero` writes 0 as facts plus squares, so one of the squares is at most zero."""
    for weight, vector in zero.squares:
        atom = next((atom for atom in sorted(vector, reverse=True) if goal.region.implies(vector[atom], "!=")), None)
        if atom is not None and goal.region.implies(weight, ">"):
            because = Identity(
                tuple((fact_id, value / weight) for fact_id, value in zero.multipliers),
                tuple((other / weight, selected) for other, selected in zero.squares if selected is not vector),
            )
            return GoalReduction(goal.eliminate_atom(vector, atom), partial(Vanish, vector, atom, because))
    return None


def generate_boundary_crossings(region: Region) -> Iterator[Ratio]:
    """Polynomials whose sign may decide which of two boundaries is the nearer."""
    boundaries = [factor for factor in list_factors(c.value for c in region.constraints) if len(factor.numerator) > 1]
    resultants = [
        make_quotient(first.numerator.resultant(second.numerator, number))
        for first, second in combinations(boundaries, 2)
        for number in sorted(find_parameters(first) & find_parameters(second))
    ]
    return iter(sorted(list_factors(resultants), key=measure_size))
