"""`choose`: rational step sizes or momenta that make a constant as good as a local search from several starts can."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
from flint import fmpq

from proofcheck.api.lemma import Lemma
from proofcheck.budget import Deadline
from proofcheck.check.discovery.rate_problem import RateProblem
from proofcheck.check.discovery.step_design import Design, WorstCaseOptimizer
from proofcheck.errors import InputError, OutOfTime, Unsupported
from proofcheck.kernel.algebra import ratio
from proofcheck.kernel.algebra.region import Point, Region
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import Node
from proofcheck.pep.constants.measurement import BoundaryFinder
from proofcheck.printing import format_text
from proofcheck.prove.layout import UnrollingView, lay_out_cases
from proofcheck.prove.search.arrays import Floats
from proofcheck.prove.search.polynomials import simplest_between
from proofcheck.prove.search.sampling import Sampler, find_linked_parameters
from proofcheck.prove.search.selection import select_essential_facts
from proofcheck.prove.search.system import CONSTANT, CertificateSystem
from proofcheck.prove.search_state import SearchState
from proofcheck.prove.strategy import list_claim_indices
from proofcheck.sdp.exact import to_exact_rational

type Objective = Callable[[Point], float]  # to be minimised; infinite where there is no value
_MAX_WORK = 45_000  # multipliers, summed over all SDPs
_STARTS_PER_PARAMETER = 7
_SAMPLE_COUNT = 12
_EVALUATIONS_PER_PARAMETER = 70
_ROUNDING_LOSS = 1e-6


def choose_parameters(lemma: Lemma, deadline: Deadline, seed: int) -> dict[Node, Node]:
    """Return a rational value for each parameter of `lemma.choose`."""
    find = lemma.find[0]
    sign = 1 if find.direction == "least" else -1
    if lemma.some:
        problem = RateProblem(lemma.statement, find, lemma.some, deadline, seed)
        space = _ParameterSpace(lemma, problem.labels, problem.region, problem.others, seed)

        def measure_rate(point: Point) -> float:
            estimate = problem.search.estimate(problem.get_values(point), max_history=0)
            return estimate.contraction if estimate else math.inf

        return space.round_point(_minimize_by_simplex(space, measure_rate), measure_rate)
    state = SearchState(lemma.statement, deadline, seed)
    draft = (
        lay_out_cases(state.build_claim_target(list_claim_indices(lemma.statement)[0]), [], [], UnrollingView())
        or [None]
    )[-1]
    goals = draft.goals if draft else Unsupported("the claim cannot be stated as an SDP")
    if not isinstance(goals, list):
        raise goals
    gauge, system = (
        BoundaryFinder(goals, find, deadline),
        CertificateSystem.from_goal(goals[0], select_essential_facts(goals[0])),
    )
    space = _ParameterSpace(lemma, gauge.labels, gauge.region, gauge.others, seed)
    has_roots = any(gauge.labels[n].op != "param" and not gauge.labels[n].is_number for n in gauge.others)
    if len(goals) > 1 or has_roots or not _is_affine(system, gauge.unknown):

        def measure_constant(point: Point) -> float:
            reading = gauge.measure_best_value(point)
            return sign * reading.value if reading else math.inf

        return space.round_point(_minimize_by_simplex(space, measure_constant), measure_constant)
    optimizer = WorstCaseOptimizer(system, space.chosen, gauge.unknown, sign, deadline)

    def measure_worst_case(point: Point) -> float:
        design = optimizer.evaluate(optimizer.to_floats(point))
        return design.cost if design else math.inf

    return space.round_point(_minimize_by_restarts(space, optimizer), measure_worst_case)


class _ParameterSpace:
    """The chosen parameters, as coordinates of the points of a region."""

    def __init__(self, lemma: Lemma, labels: Sequence[Node], region: Region, used: Sequence[int], seed: int) -> None:
        if missing := [node for node in lemma.choose if node not in labels]:
            raise InputError(
                f"`choose` lists {format_text(missing[0])}, which the claim does not depend on, or which is fixed"
            )
        related = [
            labels[number]
            for number in sorted(find_linked_parameters(region, {*used, *map(labels.index, lemma.choose)}))
        ]
        unknowns = {*lemma.choose, *lemma.some, lemma.find[0].parameter}
        if symbolic := [label for label in related if label.op == "param" and label not in unknowns]:
            name = format_text(symbolic[0])
            raise InputError(f"`choose` needs a value for every other parameter; add one such as `let {name} = 1`")
        self._nodes, self._labels, self._region = lemma.choose, labels, region
        self.chosen = [labels.index(node) for node in lemma.choose]
        self.random = np.random.default_rng(seed % 2**64)
        self._sampler = Sampler(region, seed)
        if (origin := self._sampler.sample_interior(self.chosen)) is None:
            raise Unsupported("no values of the chosen parameters satisfy the hypotheses")
        self._origin = origin

    def to_point(self, values: Sequence[fmpq] | Floats) -> Point | None:
        """Return the point with these values of the chosen parameters, or None if it is outside the region."""
        exact = [value if isinstance(value, fmpq) else to_exact_rational(value) for value in values]
        return self._sampler.complete_point(self._origin, dict(zip(self.chosen, exact, strict=True)))

    def generate_samples(self) -> Iterator[Floats]:
        """Yield random values, and each scaled down too: a method may only converge with short steps."""
        while point := self._sampler.sample_interior(self.chosen):
            values = np.array([float(point[number]) for number in self.chosen])
            yield values
            if self.to_point(shorter := np.abs(values) * 10 ** -self.random.uniform(0.3, 2.3, len(values))):
                yield shorter

    def round_point(self, values: Floats, objective: Objective) -> dict[Node, Node]:
        """Return the shortest fractions near `values` that lose next to nothing."""
        best = None
        for error in (1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 1e-2):
            widths = error * np.maximum(np.abs(values), 1e-2 * np.abs(values).max())
            rounded = [
                simplest_between(to_exact_rational(v - w), to_exact_rational(v + w))
                for v, w in zip(values, widths, strict=True)
            ]
            if point := self.to_point(rounded):
                with suppress(OutOfTime):
                    best = best or (rounded, math.inf)
                    if (cost := objective(point)) <= best[1] + _ROUNDING_LOSS * abs(cost):
                        best = rounded, min(cost, best[1])
        if best is None:
            raise Unsupported("no rational values of the chosen parameters were found within the hypotheses")
        return {node: build.num(ratio.to_fraction(value)) for node, value in zip(self._nodes, best[0], strict=True)}


def _is_affine(system: CertificateSystem, number: int) -> bool:
    """Whether this parameter occurs only in the goal, and linearly."""
    return all(
        numerator.degrees()[number] <= (column == CONSTANT) and denominator.degrees()[number] <= 0
        for row in system.rows.values()
        for column, value in row.items()
        if isinstance(value, ratio.Ratio)
        for numerator, denominator in [ratio.split_fraction(value)]
    )


def _minimize_by_restarts(space: _ParameterSpace, optimizer: WorstCaseOptimizer) -> Floats:
    """Descend from the best samples, and then from changes of the best design: equal steps are a local minimum."""

    def evaluate(values: Floats) -> Design | None:
        point = space.to_point(values)
        return optimizer.evaluate(optimizer.to_floats(point)) if point else None

    designs = sorted(filter(None, map(evaluate, islice(space.generate_samples(), _SAMPLE_COUNT))), key=lambda d: d.cost)
    if not designs:
        raise Unsupported("the SDP finds no finite constant at any sampled choice")
    best = designs[0]
    with suppress(OutOfTime):
        for attempt in range(_STARTS_PER_PARAMETER * len(space.chosen)):
            if optimizer.work > _MAX_WORK:
                break
            is_fresh = attempt < min(2, len(designs))
            start = designs[attempt] if is_fresh else evaluate(_perturb(best.point[space.chosen], space.random))
            if start and (design := optimizer.descend(start, 1e-4)).cost < best.cost:
                best = design
        best = optimizer.descend(best, 1e-8)
    values: Floats = best.point[space.chosen]
    return values


def _perturb(values: Floats, random: np.random.Generator) -> Floats:
    """Move one value elsewhere in the order, or lengthen one and shorten its neighbours."""
    first, second = random.permutation(max(len(values), 2))[:2] % len(values)
    if random.random() < 0.4 and first != second:
        return np.insert(np.delete(values, first), second, values[first])
    factors = np.where(np.abs(np.arange(len(values)) - first) == 1, 0.8, 1.0)
    factors[first] = random.choice([0.6, 1.4, 1.4, 2.0])
    return values * factors


def _minimize_by_simplex(space: _ParameterSpace, objective: Objective) -> Floats:
    """Minimise without derivatives, by the Nelder–Mead method, restarted once from its own result."""
    from scipy.optimize import minimize

    measured: dict[tuple[float, ...], float] = {}

    def evaluate(values: Floats) -> float:
        if (key := tuple(values)) not in measured:
            point, measured[key] = space.to_point(values), math.inf
            with suppress(ArithmeticError):
                measured[key] = objective(point) if point else math.inf
        return min(measured[key], 1e12)

    with suppress(OutOfTime):
        for values in islice(space.generate_samples(), 2 * _SAMPLE_COUNT):
            evaluate(values)
        for _ in range(2 if min(measured.values()) < math.inf else 0):
            start = np.array(min(measured, key=lambda key: measured[key]))
            simplex = np.vstack([start, start * (1 - 0.3 * np.eye(len(start)))])
            count = _EVALUATIONS_PER_PARAMETER * len(start)
            options: Any = {"maxfev": count, "xatol": 1e-7, "fatol": 1e-6, "initial_simplex": simplex}
            minimize(evaluate, start, method="Nelder-Mead", options=options)
    if min(measured.values(), default=math.inf) == math.inf:
        raise Unsupported("the SDP finds no finite constant at any sampled choice")
    return np.array(min(measured, key=lambda key: measured[key]))
