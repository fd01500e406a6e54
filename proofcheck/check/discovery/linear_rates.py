"""`for some C` with `find least ρ`: the best linear rate, as a certified number or formula."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import islice
from typing import NamedTuple

from proofcheck.api.lemma import Find
from proofcheck.budget import Deadline
from proofcheck.check.discovery.attained_rates import find_attained_rate
from proofcheck.check.discovery.rate_problem import RateProblem
from proofcheck.check.result import Constant
from proofcheck.kernel.algebra import ratio
from proofcheck.kernel.algebra.region import Point
from proofcheck.kernel.counterexample import Instance
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import Node
from proofcheck.kernel.syntax.statement import Statement
from proofcheck.printing import format_text
from proofcheck.prove.search.polynomials import simplest_between
from proofcheck.prove.unknowns.best_rate import RateEstimate
from proofcheck.prove.unknowns.existential import Instantiation
from proofcheck.sdp.exact import to_exact_rational

_RELAXATIONS = (0.0, 1e-6, 4e-6, 3e-5, 3e-4)  # relative increases of the factor, until the proof can be rounded
_FALLBACK_RELAXATIONS = (1e-4, 1e-2)
_MAX_DENOMINATOR = 10**4
_SHARPNESS = 1e-3


class BestRate(NamedTuple):
    constant: Constant
    instantiation: Instantiation | None = None
    witness: Instance | None = None


def find_best_rate(
    statement: Statement, find: Find, unknowns: Sequence[Node], deadline: Deadline, seed: int
) -> BestRate:
    problem = RateProblem(statement, find, unknowns, deadline, seed)
    if not problem.is_numeric:
        return _find_formula(problem)
    point = problem.step.inner_point
    estimate = problem.search.estimate(problem.get_values(point))
    if estimate is None:
        return BestRate(Constant(find, detail="no Lyapunov function was found at any rate"))
    attained = find_attained_rate(problem.existential, estimate, point)
    bound = problem.invert(attained.contraction, point) if attained else None
    constant, witness = Constant(find), attained.instance if attained else None
    is_least = find.direction == "least"
    if attained and bound is not None:
        is_short = attained.is_exact and bound.q <= _MAX_DENOMINATOR**2
        outward = ratio.to_fraction(bound) if is_short else _round_outward(float(bound), -1e-9 if is_least else 1e-9)
        constant = replace(constant, lower=outward) if is_least else replace(constant, upper=outward)
        nearest = outward.limit_denominator(_MAX_DENOMINATOR)
        is_simple = abs(nearest - outward) < 1e-8 and nearest.denominator**2 * abs(nearest - outward) < 1e-4
        exact = problem.evaluate_contraction(ratio.to_rational(nearest), point)
        if is_simple and estimate.is_attained and estimate.program.solve(exact).margin > -1e-6:
            value = build.num(nearest)
            if instantiation := problem.prove_at(value, estimate.program.lowered.template.history):
                constant = replace(constant.with_proved_bound(nearest), closed_form=value, proved_at=value)
                return BestRate(replace(constant, detail="a linear instance attains it"), instantiation, witness)
    for instantiation in filter(None, _generate_proofs(problem, estimate, point)):
        value = instantiation.values[find.parameter]
        detail = f"the Lyapunov function is in {estimate.program.lowered.template.description}"
        return BestRate(
            replace(constant.with_proved_bound(value.number), proved_at=value, detail=detail), instantiation, witness
        )
    return BestRate(
        Constant(find, detail=f"the SDP gives the factor {estimate.contraction:.7g}, but no proof was found")
    )


def _round_outward(value: float, relative: float) -> Fraction:
    bounds = sorted(to_exact_rational(value + factor * relative * max(abs(value), 1e-3)) for factor in (0.5, 1))
    return ratio.to_fraction(simplest_between(*bounds))


def _generate_proofs(problem: RateProblem, estimate: RateEstimate, point: Point) -> Iterator[Instantiation | None]:
    """Yield the outcome of certifying each of some values, from the best outwards."""
    parameter, sign = problem.find.parameter, 1 if problem.find.direction == "least" else -1
    for relaxation in _RELAXATIONS:
        contraction = estimate.contraction * (1 + relaxation)
        if (exact := problem.invert(contraction, point)) is not None:
            value = build.num(_round_outward(float(exact), sign * 1e-9))
            if candidate := estimate.program.build_candidate(
                contraction, {parameter: exact}, problem.existential.is_squared
            ):
                yield problem.existential.prove_candidate(candidate, {parameter: value})
    for relaxation in _FALLBACK_RELAXATIONS:
        if (exact := problem.invert(estimate.contraction, point)) is not None:
            yield problem.prove_at(build.num(_round_outward(float(exact), sign * relaxation)), 1)


def _find_formula(problem: RateProblem) -> BestRate:
    """Measure the rate at sample parameters, and prove a formula that fits."""
    from proofcheck.check.discovery.rate_formulas import generate_formulas  # loads the PEP layer

    measured: list[tuple[Point, RateEstimate]] = []
    for formula in islice(generate_formulas(problem, measured), 4):
        if instantiation := problem.prove_at(formula, 1):
            attained = [find_attained_rate(problem.existential, estimate, point) for point, estimate in measured[:3]]
            is_sharp = all(
                rate and estimate.contraction <= float(rate.contraction) * (1 + _SHARPNESS)
                for rate, (_, estimate) in zip(attained, measured, strict=False)
            )
            if is_sharp:
                detail = f"linear instances attain it at {len(attained)} parameter values"
                return BestRate(Constant(problem.find, None, None, formula, detail, proved_at=formula), instantiation)
            detail = f"it is proved at {format_text(formula)}, which no instance was found to attain"
            return BestRate(Constant(problem.find, detail=detail, proved_at=formula), instantiation)
    seen = "; ".join(
        f"{estimate.contraction:.6g} at "
        f"{', '.join(f'{format_text(k)} = {v}' for k, v in problem.get_values(point).items())}"
        for point, estimate in measured[:3]
    )
    detail = f"no formula was both found and proved; the factor per step is {seen}"
    return BestRate(Constant(problem.find, detail=detail if seen else "no Lyapunov function was found at any rate"))
