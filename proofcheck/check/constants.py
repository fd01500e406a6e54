"""Finds the best value of an unknown, with the kernel results that back it."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import islice

from proofcheck import pep, refute
from proofcheck.api.lemma import Find
from proofcheck.budget import Deadline
from proofcheck.check import pep_check
from proofcheck.check.constant_optimality import RELATIVE_WIDTH, LocalOptimum, OptimalityCheck, get_other_parameters
from proofcheck.check.numerical import is_long
from proofcheck.check.parameter_points import ParameterPoint, generate_index_points, generate_parameter_points
from proofcheck.check.refuted_ranges import refute_all_values
from proofcheck.check.result import Constant, Proved, Refuted
from proofcheck.check.verdict import find_counterexample
from proofcheck.errors import OutOfTime, Unsupported
from proofcheck.invariant_search import make_refuted
from proofcheck.kernel.algebra.ratio import to_fraction, to_rational
from proofcheck.kernel.algebra.region import Point
from proofcheck.kernel.lowering.symbol_table import Undefined
from proofcheck.kernel.proof.goal import Goal
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import Node, walk_subtrees
from proofcheck.kernel.syntax.statement import Statement
from proofcheck.kernel.verdict import RefutedRange
from proofcheck.pep.constants import formulas
from proofcheck.pep.constants.measurement import BoundaryFinder, Measurement
from proofcheck.pep.numeric.best import enclose_relaxation
from proofcheck.prove import pattern_matching, prove
from proofcheck.prove.layout import UnrollingView, lay_out_cases
from proofcheck.prove.search.polynomials import simplest_between
from proofcheck.prove.search.sampling import Sampler
from proofcheck.prove.search_state import SearchState
from proofcheck.prove.strategy import list_claim_indices

_HUGE = Fraction(10**15)
_MODERATE_VALUES = tuple(map(Fraction, ("1", "1/100", "1/2", "100", "-1", "-100", "0")))
_READING_COUNT = 16
_MAX_EXACT_STEPS = 6


@dataclass(frozen=True)
class ConstantResult:
    constant: Constant
    certificate: Proved | Refuted | None = None
    value: Node | None = None  # at which the claim is proved


def find_best_constant(
    statement: Statement, find: Find, deadline: Deadline, seed: int, sharp: bool = True
) -> ConstantResult:
    """Find the best value of `find.parameter`. If `sharp` is False, seek only the proof at that value."""
    if find.parameter not in statement.setting.list_reachable(statement.claim, *statement.setting.hypotheses):
        return ConstantResult(Constant(find, detail="it does not occur in the claim or its hypotheses"))
    with suppress(Unsupported):
        if (enclosed := _enclose_constant(statement, find, deadline, seed)) is not None:
            return enclosed
    is_bounded = any(find.parameter in walk_subtrees(hypothesis) for hypothesis in statement.setting.hypotheses)
    weakest = _HUGE if find.direction == "least" else 1 / _HUGE if is_bounded else -_HUGE
    if sharp and (refuted := _refute_every_value(statement, find, [weakest], deadline, seed)):
        return refuted
    try:
        best = _measure_constant(statement, find, deadline, seed, sharp)
    except Unsupported as error:
        best = ConstantResult(Constant(find, detail=str(error)))
    if sharp and best.certificate is None:
        # Near the weakest value a violation may be too small for floating point, as for a step size close to 0.
        return _refute_every_value(statement, find, _MODERATE_VALUES, deadline, seed) or best
    return best


def prove_at_value(statement: Statement, find: Find, value: Node, deadline: Deadline, seed: int) -> Proved | None:
    """Prove `statement` with `value` for the unknown. Return None on failure."""
    fixed = statement.substitute_values({find.parameter: value})
    search = refute.search_counterexample(fixed, seed, deadline, "quick", shrink=False)
    proof = prove(fixed, deadline, seed).proof if search.witness and not search.counterexample else None
    return Proved(fixed, proof, search.witness) if proof and search.witness else None


def _enclose_constant(statement: Statement, find: Find, deadline: Deadline, seed: int) -> ConstantResult | None:
    """Get both bounds from one SDP. Raises Unsupported unless the unknown is the only parameter and enters linearly."""
    enclosure = enclose_relaxation(statement, find, deadline)
    constant, refuted_range = Constant(find, detail=enclosure.note), enclosure.refuted_range
    if refuted_range is not None:
        if refuted_range.lower is None and refuted_range.upper is None:
            return _describe_no_value(find, refuted_range)
        constant = replace(constant.with_refuted_range(refuted_range), sharpness=(_instantiate(refuted_range),))
    bound = enclosure.upper if find.direction == "least" else enclosure.lower
    if enclosure.proof is None or enclosure.proved is None or bound is None:
        return None if enclosure.status == "failed" else ConstantResult(constant)
    witness = enclosure.instance or refute.find_witness(enclosure.proved, seed, deadline)
    if witness is None:
        return ConstantResult(constant)
    constant = constant.with_proved_bound(bound)
    if constant.lower is None or constant.upper is None:
        if pattern_matching.is_stochastic(statement.setting, statement.claim):
            return None
    elif (exact := _find_simple_fraction(statement, constant.lower, constant.upper)) is not None:
        with suppress(OutOfTime):
            value = build.num(exact)
            if proved := prove_at_value(statement, find, value, deadline.limit_to(deadline.get_remaining() / 8), seed):
                return ConstantResult(replace(constant, closed_form=value).with_proved_bound(exact), proved, value)
    return ConstantResult(constant, Proved(enclosure.proved, enclosure.proof, witness), build.num(bound))


def _find_simple_fraction(statement: Statement, lower: Fraction, upper: Fraction) -> Fraction | None:
    """Return a fraction in the interval that is too simple to be a coincidence, if an exact proof is affordable."""
    window = pattern_matching.get_offset_range(statement.setting, statement.claim, None, last_terms=True)
    simplest = to_fraction(simplest_between(to_rational(lower), to_rational(upper)))
    is_significant = simplest.denominator**2 * (upper - lower) < Fraction(1, 50)
    return simplest if is_significant and (window is None or window[1] <= _MAX_EXACT_STEPS) else None


def _refute_every_value(
    statement: Statement, find: Find, values: Sequence[Fraction], deadline: Deadline, seed: int
) -> ConstantResult | None:
    """Refute the claim at all values of the unknown, for one choice of the other parameters."""
    for point in generate_parameter_points(statement, seed, pep_check.get_index_offsets(statement, False)[:1], 1):
        # With the other parameters free, the counterexamples could differ in them, and would then show nothing.
        others = {label: value for label, value in point.values.items() if label != find.parameter}
        statement = ParameterPoint(
            {label: value for label, value in others.items() if label.op != "index"}
        ).substitute_into(statement)
    refuted_range = refute_all_values(statement, find.parameter, values, deadline, seed)
    return None if refuted_range is None else _describe_no_value(find, refuted_range)


def _describe_no_value(find: Find, refuted_range: RefutedRange) -> ConstantResult:
    constant = Constant(find, detail="no allowed value satisfies the claim", refuted_range=refuted_range)
    return ConstantResult(constant, _instantiate(refuted_range))


def _instantiate(refuted_range: RefutedRange) -> Refuted:
    """Return the first counterexample of `refuted_range`, at the value of the parameter that it lists."""
    instance, parameter = refuted_range.instances[0], refuted_range.parameter
    parameters = dict(instance.parameters)
    value = parameters.pop(parameter.name)
    statement = refuted_range.statement.substitute_values(
        {parameter: value if isinstance(value, Node) else build.num(value)}
    )
    return make_refuted(statement, replace(instance, parameters=parameters))


def build_boundary_finder(statement: Statement, find: Find, deadline: Deadline, seed: int) -> BoundaryFinder:
    """Build the SDPs that measure the constant: at any step for a one-step claim, at the first few for a rate."""
    variable = list_claim_indices(statement)[0]
    is_rate = variable is not None and pattern_matching.is_cumulative(statement.setting, statement.claim, variable)
    points = generate_index_points(statement, pep_check.get_index_offsets(statement, False)) if is_rate else ()
    goals: list[Goal] = []
    for case in [point.substitute_into(statement) for point in points] or [statement]:
        state = SearchState(case, deadline, seed)
        for draft in filter(
            None,
            (lay_out_cases(state.build_claim_target(list_claim_indices(case)[0]), [], [], UnrollingView()) or [])[-1:],
        ):
            if not isinstance(draft.goals, list):
                raise draft.goals
            goals += draft.goals
    if not goals:
        raise Unsupported("the claim cannot be stated as an SDP")
    return BoundaryFinder(goals, find, deadline)


def _measure_at(check: OptimalityCheck, point: Point, is_global: bool) -> Measurement | None:
    """For a long run, one structured SDP is far quicker than the root finding, if the unknown enters linearly."""
    if is_long(check.statement):
        with suppress(Unsupported):
            fixed = get_other_parameters(check.gauge, point).substitute_into(check.statement)
            value = pep.estimate(fixed, check.find, check.deadline)
            return None if value is None else Measurement(point, value, 2e-7 * abs(value))
    return check.gauge.measure_best_value(point, is_global)


def _generate_readings(check: OptimalityCheck, is_global: bool) -> Iterator[Measurement]:
    gauge, sampler = check.gauge, Sampler(check.gauge.region, check.seed)
    for _ in range(2 * _READING_COUNT if gauge.others else 1):
        point = sampler.sample_interior([*gauge.others, gauge.unknown])
        if point is None or (reading := _measure_at(check, point, is_global)) is None:
            raise Unsupported("the SDP finds no feasible value")
        if math.isinf(reading.value):
            raise Unsupported("the SDP finds no bound on the feasible values")
        yield reading


def _guess_formulas(
    gauge: BoundaryFinder, find: Find, source: Iterator[Measurement], readings: list[Measurement]
) -> Iterator[Node]:
    """Yield candidate formulas, and extend `readings` from `source` as they need more data."""
    readings += islice(source, len(gauge.others) + 3)
    yield from formulas.guess_monomials(gauge, readings)
    for count in (_READING_COUNT * 3 // 4, 2 * _READING_COUNT) if gauge.others else ():
        readings += islice(source, count - len(readings))
        yield from formulas.guess_rational_functions(gauge, readings, "max" if find.direction == "least" else "min")


def _measure_constant(statement: Statement, find: Find, deadline: Deadline, seed: int, sharp: bool) -> ConstantResult:
    try:
        gauge = build_boundary_finder(statement, find, deadline, seed)
    except Undefined:
        # The unknown is in a denominator, under a root, or a factor of a norm.
        positive = statement.setting.add_hypotheses(build.make_node("gt", find.parameter, 0))
        gauge = build_boundary_finder(replace(statement, setting=positive), find, deadline, seed)
    check = OptimalityCheck(statement, find, gauge, deadline, seed)
    for is_global in (False, True):
        with suppress(LocalOptimum):
            return _fit_constant(check, is_global, sharp)
    return ConstantResult(
        Constant(find, detail="the feasible values form several intervals, and the best one was not located")
    )


def _fit_constant(check: OptimalityCheck, is_global: bool, sharp: bool) -> ConstantResult:
    statement, find, gauge, deadline = check.statement, check.find, check.gauge, check.deadline
    readings, tried = list[Measurement](), set[Node]()
    for formula in _guess_formulas(gauge, find, _generate_readings(check, is_global), readings):
        # A constant may not depend on an index, nor on itself through a root or a power.
        if formula in tried or formula.free or find.parameter in statement.setting.list_reachable(formula):
            continue
        tried.add(formula)
        if proved := prove_at_value(
            statement, find, formula, deadline.limit_to(deadline.get_remaining() / 2), check.seed
        ):
            return ConstantResult(check.check_formula(formula, readings) if sharp else Constant(find), proved, formula)
    if not gauge.others:
        return _bracket_constant(check, readings[0])
    samples = [(reading.value, get_other_parameters(gauge, reading.point)) for reading in readings[:3]]
    listed = "; ".join(f"{value:.6g}" + f" at {point}" * bool(point.values) for value, point in samples)
    return ConstantResult(Constant(find, detail=f"no formula was both found and proved; the SDP gives {listed}"))


def _bracket_constant(check: OptimalityCheck, reading: Measurement) -> ConstantResult:
    """For a number with no closed form, prove the claim slightly on one side of it and refute it on the other."""
    statement, find, deadline, seed = check.statement, check.find, check.deadline, check.seed
    direction = 1 if find.direction == "greatest" else -1
    for width in (RELATIVE_WIDTH / 5, 100 * RELATIVE_WIDTH):
        step = direction * max(float(width) * abs(reading.value), reading.error)
        feasible, infeasible = (formulas.round_with_offset(reading.value, side * step) for side in (-1, 1))
        if proved := prove_at_value(statement, find, build.num(feasible), deadline, seed):
            constant = Constant(find).with_proved_bound(feasible)
            if refuted := find_counterexample(
                ParameterPoint({find.parameter: infeasible}).substitute_into(statement), deadline, seed
            ):
                constant = replace(constant, sharpness=(refuted,))
                constant, is_certified = check.check_range(
                    constant, reading, ParameterPoint({}), infeasible, refuted.instance
                )
                if not is_certified:
                    detail = f"it is refuted at {float(infeasible):.9g}; beyond that, values were only tested by SDP"
                    constant = replace(constant, detail=detail)
            return ConstantResult(constant, proved, build.num(feasible))
    return ConstantResult(Constant(find, detail=f"the SDP gives {reading.value:.7g}, but no proof was found near it"))
