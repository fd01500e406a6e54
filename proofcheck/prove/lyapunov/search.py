"""Tries templates and polynomial degrees in order of size, and yields the invariants that hold at every sample."""

import random
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product

from flint import fmpq

from proofcheck.errors import InputError, Unsupported
from proofcheck.kernel.algebra.ratio import find_parameters
from proofcheck.kernel.algebra.region import Point
from proofcheck.kernel.syntax.node import Node
from proofcheck.prove.invariant_proof import Induction
from proofcheck.prove.lyapunov.invariant import LyapunovCandidate, build_candidate
from proofcheck.prove.lyapunov.monomials import MonomialBasis, WeightMonomial
from proofcheck.prove.lyapunov.obligations import LoweredTemplate, Obligation, generate_lowered_templates
from proofcheck.prove.lyapunov.program import SampledObligation, WeightProgram
from proofcheck.prove.lyapunov.rounding import SparseRounding
from proofcheck.prove.lyapunov.template import TemplateBuilder
from proofcheck.prove.lyapunov.work_budget import BudgetExhausted, WorkBudget
from proofcheck.prove.search.sampling import Sampler, find_linked_parameters

_MAX_MONOMIALS = 260
_MAX_MONOMIALS_PER_WEIGHT = 12
_DISTANCES = (fmpq(1, 200), fmpq(1, 4000))  # from the end of a range, in each round of sampling
_MODERATE_DISTANCES = (fmpq(1, 9), fmpq(1, 40))
_MAX_CORNERS = 4
_FEW_COEFFICIENTS = 5
_MAX_CANDIDATES = 8


def generate_candidates(
    induction: Induction, builder: TemplateBuilder, histories: range = range(2)
) -> Iterator[LyapunovCandidate]:
    """Yield invariants that imply the claim. A caller that cannot prove one asks for the next.

    Another invariant is often easier to find than a hard certificate, so a long one gets the full effort only last.
    """
    seen: set[Node] = set()
    unproved, postponed = induction.state.evidence.unproved_goals, []
    with suppress(BudgetExhausted):
        for candidate in _search_templates(induction, builder, histories):
            if candidate.invariant.relation in seen:
                continue
            seen.add(candidate.invariant.relation)
            count = len(unproved)
            yield candidate
            if len(unproved) > count and candidate.invariant.effort < 2:
                postponed.append(replace(candidate, invariant=replace(candidate.invariant, effort=2)))
            if len(seen) == _MAX_CANDIDATES:
                break
    yield from postponed[:2]


def _search_templates(induction: Induction, builder: TemplateBuilder, histories: range) -> Iterator[LyapunovCandidate]:
    budget = WorkBudget(induction, has_unknowns=bool(builder.unknowns))
    for lowered in generate_lowered_templates(induction, builder, builder.generate_templates(histories)):
        induction.state.evidence.templates.append(lowered.template.description)
        with suppress(Unsupported, InputError, ArithmeticError):
            search = TemplateSearch(lowered, budget)
            for bases in search.generate_bases():
                programs = [program for program in map(search.build_program, bases) if program.solve().is_feasible]
                for round_number, program in product(range(len(_DISTANCES)), programs[::-1]):
                    yield from search.generate_candidates(program, round_number)
                if programs and not search.has_parameters and any(one.degree for one in programs[0].monomials):
                    break


class TemplateSearch:
    """The search within one template."""

    def __init__(self, lowered: LoweredTemplate, budget: WorkBudget) -> None:
        self._lowered, self._state, self._budget = lowered, lowered.induction.state, budget
        self._obligations = [*lowered.general_obligations, *lowered.initial_obligations]
        self._basis = MonomialBasis(lowered, self._obligations, self._state.seed)
        self._samples: dict[tuple[int, Point], SampledObligation] = {}

    @property
    def has_parameters(self) -> bool:
        """Whether a higher degree may be needed in a limit that the samples do not reach."""
        return bool(self._basis.parameter_variables)

    def generate_bases(self) -> Iterator[list[list[WeightMonomial]]]:
        """Yield, for growing degrees, the lists of monomials that the choices of units give."""
        rate = self._lowered.builder.rate
        is_uniform = not any(rate.variable in term.weight.free for term in rate.terms)
        step_degrees = (0, 2, 4)[not is_uniform :] if self._basis.step_variables else (0,)
        parameter_degrees = range(5 if self._basis.parameter_variables else 1)
        seen: list[list[WeightMonomial]] = [[]]
        for degrees in sorted(product(step_degrees, parameter_degrees), key=lambda pair: pair[0] + 0.6 * pair[1]):
            self._state.deadline.check()
            count = len(seen)
            for monomials in self._basis.generate_bases(*degrees):
                is_small = _count_per_weight(monomials) <= _MAX_MONOMIALS_PER_WEIGHT
                if is_small and len(monomials) <= _MAX_MONOMIALS and monomials not in seen:
                    seen.append(monomials)
            yield seen[count:]

    def build_program(self, monomials: Sequence[WeightMonomial], round_number: int = 0) -> WeightProgram:
        """Sample each obligation at enough points to determine the coefficients. A later round adds points."""
        sampled = []
        for number, obligation in enumerate(self._obligations):
            units, points = self._basis.unit_parameters[number], []
            is_uniform = not any(monomial.degree for monomial in monomials) and obligation.system.parameters <= units
            is_single = self._basis.has_only_units(number, obligation) or (is_uniform and obligation.contraction == 1)
            count = 0 if is_single else _count_per_weight(monomials) + 2
            for offset, distance in enumerate(_DISTANCES[: round_number + 1 if count else 1]):
                points += _choose_points(obligation, units, count, self._state.seed + offset, distance)
            for point, is_near_limit in dict(points).items():
                with suppress(ArithmeticError):
                    if (number, point) not in self._samples:
                        self._samples[number, point] = SampledObligation(obligation, point, is_near_limit)
                    sampled.append(self._samples[number, point])
        if not any(sample.obligation.kind == "conclusion" for sample in sampled):
            raise Unsupported("the claim cannot be evaluated at any sample")
        return WeightProgram(sampled, monomials, self._budget)

    def generate_candidates(self, program: WeightProgram, round_number: int) -> Iterator[LyapunovCandidate]:
        """Round a feasible program. A later round adds samples, in case the results failed between or beyond them."""
        if round_number:
            sample_count, program = len(program.samples), self.build_program(program.monomials, round_number)
            if len(program.samples) == sample_count or not program.solve().is_feasible:
                return
        has_parameters = any(monomial.degree > monomial.step_degree for monomial in program.monomials)
        for prefers_zeros in (has_parameters, not has_parameters):
            rounding = SparseRounding(program, self._lowered.features, prefers_zeros)
            for coefficients in rounding.generate_coefficients():
                candidate = build_candidate(self._lowered, program.monomials, coefficients)
                effort = 2 if len(coefficients) <= _FEW_COEFFICIENTS else 1
                yield replace(candidate, invariant=replace(candidate.invariant, effort=effort))


def _count_per_weight(monomials: Sequence[WeightMonomial]) -> int:
    features = [monomial.feature for monomial in monomials]
    return max(map(features.count, set(features)), default=0)


def _choose_points(
    obligation: Obligation, units: Collection[int], count: int, seed: int, distance: fmpq
) -> list[tuple[Point, bool]]:
    """Return `count` points inside the region, and points at which the parameters tend to the ends of their ranges.

    A rate is decided in such limits, as the step or the condition number grows.
    """
    region, labels = obligation.system.goal.region, obligation.problem.symbols.parameters
    used = obligation.system.parameters.union(*map(find_parameters, obligation.weighted[0].variables))
    moving = sorted(find_linked_parameters(region, used | find_parameters(obligation.contraction)))
    sampler = Sampler(region, seed)
    points = [(sampler.sample_interior(moving), False) for _ in range(max(count - 2, 1))]
    determined = {
        max(find_parameters(constraint.value), default=-1)
        for constraint in region.constraints
        if constraint.sign == "=="
    }
    free = [number for number in moving if number not in units and number not in determined] if count else []
    # The index goes last: it may be bounded by a sequence such as Nesterov's t_k.
    order = sorted(moving, key=lambda number: (number not in units, labels[number].op == "index"))
    # A power such as ρ^k only multiplies the initial terms, so it has no say in the corners.
    is_geometric = any(label.op in ("pow", "exp") and label.free for label in labels)
    decisive = [number for number in free if not (is_geometric and labels[number].free)]
    corners = list(product((False, True), repeat=len(decisive)))
    random.Random(seed).shuffle(corners)
    limits = [dict(zip(decisive, corner, strict=True)) for corner in corners[:_MAX_CORNERS] if len(decisive) > 1]
    limits += [{number: is_upper} for number in free for is_upper in (False, True)[: 1 + (number in decisive)]]
    for corner in limits:
        scales = (distance, *_MODERATE_DISTANCES[: 1 + (count > 4)]) if len(decisive) == 1 else (distance,)
        if sum(labels[number].op in ("term", "sum") for number in corner) > 1:
            scales = _MODERATE_DISTANCES[:1]  # the ratio of two step sizes is the square of that
        for scale in scales:
            distances = {number: (is_upper, scale) for number, is_upper in corner.items()}
            points.append((sampler.sample_near_bounds(order, distances), True))
    return [(point, is_near_limit) for point, is_near_limit in points if point]
