"""Guesses a formula for a linear rate from its values at sample parameters."""

from collections.abc import Iterator

from proofcheck.check.discovery.rate_problem import RateProblem
from proofcheck.kernel.algebra.region import Point
from proofcheck.kernel.syntax.node import Node
from proofcheck.pep.constants import formulas
from proofcheck.pep.constants.measurement import BoundaryFinder, Measurement
from proofcheck.prove.search.sampling import Sampler
from proofcheck.prove.unknowns.best_rate import ACCURACY, RateEstimate

_SAMPLE_COUNTS = (12, 24)


class _RateGauge(BoundaryFinder):
    """Describes the parameters of a rate to `formulas`. The measuring is done by the Lyapunov search."""

    def __init__(self, problem: RateProblem) -> None:
        self.labels, self.region, self.unknown, self.others = (
            problem.labels,
            problem.region,
            problem.unknown,
            problem.others,
        )
        self._system = problem.step.system


def generate_formulas(problem: RateProblem, measured: list[tuple[Point, RateEstimate]]) -> Iterator[Node]:
    """Yield formulas for the parameter of `find`. Each sample point is appended to `measured` with its estimate."""
    gauge, sampler = _RateGauge(problem), Sampler(problem.region, problem.seed)
    readings: list[Measurement] = []
    seen: set[Node] = set()
    for count in _SAMPLE_COUNTS:
        while len(readings) < count:
            point = sampler.sample_interior(problem.others)
            estimate = point and problem.search.estimate(problem.get_values(point), max_history=0)
            if not point or not estimate:
                return
            measured.append((point, estimate))
            # A linear instance gives the factor to more digits than the SDP does.
            is_attained, contraction = estimate.is_attained, estimate.contraction
            center = estimate.instances[0].contraction if is_attained else contraction * (1 - ACCURACY)
            error = 1e-8 + center * (1e-8 if is_attained else 3 * ACCURACY)
            value, neighbor = (problem.invert(center + offset, point) for offset in (0.0, error))
            if value is None or neighbor is None:
                return
            readings.append(Measurement(point, float(value), abs(float(neighbor - value))))
        worst = "max" if problem.find.direction == "least" else "min"
        for source in (
            formulas.guess_monomials(gauge, readings),
            formulas.guess_rational_functions(gauge, readings, worst),
        ):
            for formula in source:
                if formula not in seen:
                    seen.add(formula)
                    yield formula
