"""The search for one goal, from the cheapest attempt to the splitting of its region."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

from proofcheck.budget import Deadline
from proofcheck.kernel.algebra.ratio import Coef, Ratio, find_parameters
from proofcheck.kernel.algebra.region import Point
from proofcheck.kernel.lowering.forms import Form
from proofcheck.kernel.lowering.problem import FactId
from proofcheck.kernel.proof.certificate import Argument, Empty, Have, Identity, Split
from proofcheck.kernel.proof.goal import Goal
from proofcheck.prove.search import faces
from proofcheck.prove.search.direct import prove_without_solver
from proofcheck.prove.search.extremes import interpolate_from_extremes
from proofcheck.prove.search.multiplier_fixing import MAX_FACTOR_TERMS, MultiplierFixing
from proofcheck.prove.search.polynomials import get_numerator_factors, list_factors, measure_size
from proofcheck.prove.search.probes import Infeasible, ProbeSet
from proofcheck.prove.search.rounding import MultiplierRounding
from proofcheck.prove.search.sampling import RegionSample, generate_samples
from proofcheck.prove.search.selection import list_fact_stages
from proofcheck.prove.search.sos_decomposition import SquareCompletion, Terms
from proofcheck.prove.search.system import CertificateSystem
from proofcheck.prove.search.units import Units

_LAST_ATTEMPTS = 6
_MAX_CUTS = 4
_MAX_DEPTH = 8
_FEW_ATOMS = 7


@dataclass(frozen=True)
class GoalSearch:
    """Its methods raise Infeasible once a sample shows that no argument of this kind exists."""

    deadline: Deadline
    seed: int
    facts: Sequence[FactId] | None
    effort: int
    depth: int = 0

    def prove_goal(self, goal: Goal) -> Argument | None:
        self.deadline.check()
        if not goal.form.terms and goal.sign != ">":
            return Identity()
        if not any(len(key) == 1 for key in goal.form.terms):
            used = frozenset().union(*map(find_parameters, goal.form.terms.values()))
            points = [sample.point for sample in generate_samples(goal.region, used, self.seed, inner=2)]
            if isinstance(result := SquareCompletion(goal, points, self.deadline).build_identity([]), Identity):
                return result
        *fewer, facts = list_fact_stages(goal, self.facts)
        for likely in fewer:
            with suppress(Infeasible):
                if argument := replace(self, effort=min(self.effort, 1))._solve_system(
                    CertificateSystem.from_goal(goal, likely)
                ):
                    return argument
        return self._solve_system(CertificateSystem.from_goal(goal, facts))

    @property
    def _nested_search(self) -> GoalSearch:
        return replace(self, depth=self.depth + 1)

    def _solve_system(self, system: CertificateSystem) -> Argument | None:
        goal = system.goal
        drawn = list(generate_samples(goal.region, system.parameters, self.seed))
        if not drawn:
            return Empty() if goal.region.is_empty() else None
        points = [sample.point for sample in drawn]
        if reduction := faces.find_substitution(goal, points, self.deadline) or faces.find_consequence(
            system, points, self.deadline
        ):
            rest = self.prove_goal(reduction.goal)
            return rest and reduction.wrap(rest)
        if identity := prove_without_solver(system, points, self.facts is None, self.deadline):
            return identity
        if self.depth >= _MAX_DEPTH:
            return None
        if (factor := faces.find_case_factor(goal.region)) is not None:
            return self._split_at_zeros(goal, factor, self._nested_search.prove_goal)
        try:
            return self._solve_with_sdp(system, drawn)
        except Infeasible as error:
            for bound in faces.list_violated_bounds(system, error.point):
                if because := self._prove_with_less_effort(goal.create_auxiliary_goal(Form.from_constant(bound))):
                    rest = self._nested_search.prove_goal(goal.narrow_region(bound, ">="))
                    return rest and Have(bound, because, rest)
            raise

    def _prove_with_less_effort(self, goal: Goal) -> Argument | None:
        """A try, with less effort, at a goal that may well be false."""
        with suppress(Infeasible):
            return replace(self._nested_search, effort=max(0, self.effort - 1)).prove_goal(goal)
        return None

    def _solve_with_sdp(self, system: CertificateSystem, drawn: Sequence[RegionSample]) -> Argument | None:
        points = [sample.point for sample in drawn]
        first = ProbeSet.from_samples(system, drawn[:1], self.deadline)
        units = Units(system, points)
        is_numeric = not units.dimensionless and bool(first.all)
        is_long = len(system.atoms) > _FEW_ATOMS
        if is_numeric and is_long and (identity := MultiplierRounding(first, units).find_identity()):
            return identity
        others = [] if is_numeric else ProbeSet.from_samples(system, drawn[1:], self.deadline).all
        probes = ProbeSet(system, [*first.all, *others], self.deadline)
        if not probes.all:
            return None
        goal = system.goal
        fixing = MultiplierFixing(
            probes, self.seed, self.facts is None, lambda terms: self._complete_multipliers(goal, terms, points)
        )
        result = fixing.find_argument()
        if is_numeric and not is_long:
            result = result or MultiplierRounding(first, units).find_identity()
        if result or not self.effort:
            return result
        result = self._prove_from_extremes(system, points) or fixing.find_argument()
        if self.effort == 1:
            return result or fixing.find_argument()
        result = result or self._split_region(goal, faces.generate_boundary_crossings(goal.region))
        for _ in range(_LAST_ATTEMPTS):
            result = result or fixing.find_argument()
        return result or self._split_region(goal, _generate_regime_boundaries(system, fixing))

    def _prove_from_extremes(self, system: CertificateSystem, points: Sequence[Point]) -> Argument | None:
        proposals = interpolate_from_extremes(system, points, self._prove_with_less_effort)
        return next(filter(None, (self._complete_multipliers(system.goal, terms, points) for terms in proposals)), None)

    def _complete_multipliers(self, goal: Goal, terms: Terms, points: Sequence[Point]) -> Argument | None:
        """Use these multipliers. If they fail only where some factor vanishes, start a new search there."""
        inside = [point for point in points if goal.region.contains(point)]
        result = SquareCompletion(goal, inside, self.deadline, MAX_FACTOR_TERMS).build_identity(terms)
        if isinstance(result, Identity):
            return result
        factors = get_numerator_factors(result.value) if result.sign != ">=" and self.depth < _MAX_DEPTH else ()
        factor = next((factor_entry for factor_entry in factors if not goal.region.implies(factor_entry, "!=")), None)
        if factor is None:
            return None
        return self._split_at_zeros(
            goal, factor, lambda part: self._nested_search._complete_multipliers(part, terms, inside)
        )

    def _split_at_zeros(
        self, goal: Goal, factor: Coef, elsewhere: Callable[[Goal], Argument | None]
    ) -> Argument | None:
        """One argument where `factor` is zero, and others on each side of that."""
        if goal.region.implies(-factor, ">="):
            factor = -factor
        above, rest = goal.split_region(factor, strict=True)
        first = elsewhere(above)
        if first is None:
            return None
        is_face = rest.region.implies(factor, "==")
        second = self._nested_search.prove_goal(rest) if is_face else self._split_at_zeros(rest, -factor, elsewhere)
        return second and Split(factor, True, first, second)

    def _split_region(self, goal: Goal, cuts: Iterator[Ratio]) -> Argument | None:
        inner = replace(self._nested_search, effort=1)
        changing = (cut for cut in cuts if not (goal.region.implies(cut, ">=") or goal.region.implies(-cut, ">=")))
        for cut in islice(changing, _MAX_CUTS):
            above, below = goal.split_region(cut, strict=False)
            if (first := inner.prove_goal(above)) and (second := inner.prove_goal(below)):
                return Split(cut, False, first, second)
        return None


def _generate_regime_boundaries(system: CertificateSystem, fixing: MultiplierFixing) -> Iterator[Ratio]:
    """Polynomials at whose zeros a proof may have to change: where one has failed, or a coefficient changes sign."""
    failed = sorted(list_factors(fixing.negatives), key=measure_size)
    simple = sorted(
        (factor for factor in list_factors(system.coefficients) if len(factor.numerator) <= 3), key=measure_size
    )
    return iter(dict.fromkeys([*(factor for factor in failed if len(factor.numerator) <= 5), *simple]))
