"""The least contraction factor that a Lyapunov function certifies, at given values of the parameters.

The SDP is assembled once for each template, and only the factor changes between solves. Below the best factor the
margin is negative and smooth, and the multipliers give its slope, so Newton's method needs few solves.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from flint import fmpq

from proofcheck.errors import Unsupported
from proofcheck.kernel.algebra.region import Point
from proofcheck.kernel.syntax.node import Node
from proofcheck.prove import pattern_matching
from proofcheck.prove.lyapunov.invariant import LyapunovCandidate, build_candidate
from proofcheck.prove.lyapunov.monomials import list_constant_weights
from proofcheck.prove.lyapunov.obligations import LoweredTemplate, Obligation, generate_lowered_templates
from proofcheck.prove.lyapunov.program import SampledObligation, WeightProgram, WeightSolution
from proofcheck.prove.lyapunov.rounding import build_subspace, round_within_margin
from proofcheck.prove.unknowns.existential import ExistentialSearch
from proofcheck.prove.unknowns.linear_instances import LinearInstance, list_linear_instances
from proofcheck.sdp.exact import to_exact_rational

type Values = Mapping[Node, fmpq]
ACCURACY = 3e-7  # relative, of the factor
_MAX_HISTORY = 2
_MAX_CONTRACTION = 4.0
_MAX_SOLVES = 30
_MIN_BACKOFF = 0.01
_MIN_GAIN = 5e-6  # for which a larger template is worth its longer proof
_NOISE = 2e-9


class RateProgram:
    """The induction step and the conclusion of one template at one parameter point. The base only determines C."""

    def __init__(self, lowered: LoweredTemplate, values: Values) -> None:
        self.lowered, self._values = lowered, values
        self._samples = [
            SampledObligation(obligation, get_point(obligation, values)) for obligation in lowered.general_obligations
        ]
        self._monomials = list_constant_weights(lowered)
        self._support = [number for number, feature in enumerate(lowered.features) if feature.role != "initial"]
        self._program = WeightProgram(self._samples, self._monomials)
        self._solutions: dict[float, WeightSolution] = {}

    @cached_property
    def linear_instances(self) -> list[LinearInstance]:
        return list_linear_instances(self.lowered, self._samples[0].point)

    def solve(self, contraction: float) -> WeightSolution:
        if contraction not in self._solutions:
            self.lowered.induction.state.deadline.check()
            subspace = build_subspace(len(self._monomials), {}, self._support)
            self._solutions[contraction] = self._program.solve(subspace, contraction=contraction)
        return self._solutions[contraction]

    def is_feasible(self, contraction: float) -> bool:
        solution = self.solve(contraction)
        return solution.margin > -_NOISE * max(1.0, np.abs(solution.scaled).max() / 10)

    def find_contraction(self, lower: float, upper: float = _MAX_CONTRACTION) -> float | None:
        """Return a feasible factor within ACCURACY of the least, which is at least `lower`. None if above `upper`."""
        best, guess = None, lower * (1 + ACCURACY) if lower else 0.5
        backoff = 0.5  # the fraction of the bracket by which to step down from a feasible guess
        if upper < _MAX_CONTRACTION:  # the factor of a smaller template, on which a larger one usually gains little
            guess, backoff = upper - _MIN_BACKOFF * (upper - lower), 8 * _MIN_BACKOFF
        for _ in range(_MAX_SOLVES):
            if self.is_feasible(guess):
                best = upper = guess
                if upper <= lower * (1 + _MIN_GAIN) + 1e-9:
                    break
                guess, backoff = upper - backoff * (upper - lower), min(0.5, 8 * backoff)
                continue
            solution, lower = self.solve(guess), guess
            root = guess - solution.margin / solution.slope if solution.slope > 0 else math.inf
            if root < upper and root - guess < 2e-4 * root:
                lower = root  # Newton's method has converged, to the square of that step
            if upper <= lower * (1 + 2 * ACCURACY):
                break
            if root * (1 + ACCURACY) < upper:
                # A Newton step overshoots by about its square, so bisection would discard most of its progress.
                guess, backoff = root * (1 + ACCURACY), min(0.5, max(1 - guess / root, _MIN_BACKOFF))
            else:
                guess, backoff = min((lower + upper) / 2, 2 * lower), 0.5
        return best

    def build_candidate(self, contraction: float, rate: Values, is_squared: bool) -> LyapunovCandidate | None:
        """Round the weights at a factor that leaves a margin, and choose the unknowns that the base needs.

        `rate` gives the parameter of `find` a value with that factor.
        """
        solution, features = self.solve(contraction), self.lowered.features
        if solution.margin < _NOISE * np.abs(solution.scaled).max():
            return None
        claim = len(features) - 1
        fixed = round_within_margin(solution, self._support, claim)
        for number in [number for number in fixed if features[number].unknown and fixed[number] < 0]:
            fixed[number] = -_round_up(-float(fixed[number]))  # a larger noise term only helps
        initial = [number for number, feature in enumerate(features) if feature.role == "initial"]
        samples = [
            SampledObligation(obligation, get_point(obligation, {**self._values, **rate}))
            for obligation in self.lowered.initial_obligations
        ]
        program = WeightProgram([self._samples[1], *samples], self._monomials)
        base = program.solve(build_subspace(len(features), fixed, initial), np.array([1.0] * len(initial) + [0.0]))
        if base.margin < -1e-4 * np.abs(base.scaled).max() or base.coefficients[claim] <= 0:
            return None
        for number in initial:
            size = max(-base.coefficients[number] / base.coefficients[claim], 1e-3)
            fixed[number] = -(_round_up(math.sqrt(size)) ** 2 if is_squared else _round_up(size))
        return build_candidate(self.lowered, self._monomials, fixed, has_margin=True)


@dataclass(frozen=True)
class RateEstimate:
    """`contraction` is feasible for `program`. `instances` are linear ones, the slowest first."""

    contraction: float
    program: RateProgram
    instances: list[LinearInstance]

    @property
    def is_attained(self) -> bool:
        return bool(self.instances) and self.contraction <= self.instances[0].contraction * (1 + _MIN_GAIN) + 1e-8


class RateSearch:
    """Raises Unsupported if the claim's bound has no geometric factor."""

    def __init__(self, search: ExistentialSearch) -> None:
        builder = search.builder
        if builder.decay is None or not builder.recurrence.state or not builder.rate.current_terms:
            raise Unsupported(
                "with `for some`, `find` needs a bound with a factor such as ρ^k on the run of a recurrence"
            )
        is_stochastic = pattern_matching.is_stochastic(builder.rate.setting, builder.rate.relation)
        histories = range(1 if is_stochastic else _MAX_HISTORY + 1)
        templates = (builder.build_template(history, has_latest_calls=True) for history in histories)
        self._source = generate_lowered_templates(search.induction, builder, templates)
        self._templates: list[LoweredTemplate] = []

    def generate_templates(self) -> Iterator[LoweredTemplate]:
        yield from self._templates
        for lowered in self._source:
            self._templates.append(lowered)
            yield lowered

    def estimate(self, values: Values, max_history: int = _MAX_HISTORY) -> RateEstimate | None:
        """Return the least factor over the templates. A longer history is tried until it gains nothing."""
        best: RateEstimate | None = None
        instances: list[LinearInstance] | None = None
        for lowered in self.generate_templates():
            program = RateProgram(lowered, values)
            instances = program.linear_instances if instances is None else instances
            lower = instances[0].contraction if instances else 0.0
            if best and not program.is_feasible(best.contraction * (1 - _MIN_GAIN)):
                break
            if contraction := program.find_contraction(lower, best.contraction if best else _MAX_CONTRACTION):
                best = RateEstimate(contraction, program, instances)
            if (best and best.is_attained) or lowered.template.history >= max_history:
                break
        return best


def get_point(obligation: Obligation, values: Values) -> Point:
    """Return `values` in the numbering of the obligation's parameters. Any other parameter is taken from its region."""
    labels, point = obligation.problem.symbols.parameters, obligation.inner_point
    return (*map(values.get, labels, point, strict=False), *point[len(labels) :])


def _round_up(value: float) -> fmpq:
    """Return a decimal with two digits that exceeds `value` by at least 1 %."""
    unit = fmpq(10) ** (math.floor(math.log10(value)) - 1)
    return (to_exact_rational(value * 1.01) / unit).ceil() * unit
