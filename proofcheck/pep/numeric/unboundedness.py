"""Distinguishes contradictory hypotheses and an infinite worst case from a failure of the solver."""

from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

from proofcheck.budget import Deadline
from proofcheck.errors import InputError, Rejected, Unsupported
from proofcheck.kernel.counterexample import Instance
from proofcheck.kernel.lowering.forms import ONE, Form
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import Node
from proofcheck.kernel.syntax.statement import Statement
from proofcheck.kernel.verdict import RefutedRange
from proofcheck.pep.numeric.bound_certification import refute_up_to
from proofcheck.pep.numeric.decision import (
    assign_values,
    find_slack_argument,
    fix_first_step,
    list_violating_instances,
    maximise_violation,
)
from proofcheck.pep.numeric.enclosure import Enclosure, round_outward
from proofcheck.pep.numeric.lowered import BoundQuery, Values, build_query
from proofcheck.sdp.facial_reduction import Face, reduce_face
from proofcheck.sdp.gram_problem import count_pairs
from proofcheck.sdp.optimum import Optimum
from proofcheck.sdp.working_set import MAX_ROWS

type Centres = dict[Node, Node]
_HUGE = (1e9, 1e6, 1e3)  # multiples of the natural size of the constant
_NO_CERTIFICATE = "the solver finds that no multiples of the conditions bound it"
INFEASIBLE = Enclosure("infeasible", note="the hypotheses contradict each other")


def classify_failure(query: BoundQuery, optimum: Optimum, deadline: Deadline) -> Enclosure | None:
    """Return None if the hypotheses are not contradictory, and nothing points to an infinite worst case."""
    best = optimum.solution.best
    if best.error < 1e-4 and best.congruence is not None and optimum.description.preconditioner is None:
        return None
    if find_slack_argument(query.lowered, Form.from_constant(-ONE), ">=", deadline):
        return INFEASIBLE
    query, indices = fix_first_step(query)
    enclosure = _find_huge_violation(query, optimum, indices, {}, deadline)
    if (enclosure is None or enclosure.status == "failed") and (centres := _find_centres(query.statement)):
        with suppress(Unsupported, InputError):
            other = _find_huge_violation(query, optimum, indices, centres, deadline)
            enclosure = other if other is not None and other.status == "unbounded" else enclosure
    if enclosure is not None:
        return enclosure
    if not optimum.is_solved and _has_no_certificate(optimum):
        return Enclosure("failed", note=f"{_NO_CERTIFICATE}, so it is probably unbounded, but no instance shows this")
    return None


def _find_huge_violation(
    query: BoundQuery, optimum: Optimum, indices: Values, centres: Centres, deadline: Deadline
) -> Enclosure | None:
    searched = (
        build_query(_move_starts_to_centres(query.statement, centres), query.find, cancels=True) if centres else query
    )
    for size in _HUGE:
        value = query.sense * Fraction(
            round_outward(abs(query.to_value(size * query.sense * optimum.program.scale)), 1, True)
        )
        for item in searched.pencils:
            worst = maximise_violation(searched.lowered.problem, item.fix_level(query.to_level(value)), deadline)
            for instance in list_violating_instances(searched.lowered, worst, deadline):
                instance = assign_values(_restore_starts(instance, centres), indices)
                if violation := refute_up_to(query, value, instance):
                    return _extend_to_all_values(query, optimum, violation, value)
    return None


def _find_centres(statement: Statement) -> Centres:
    """Map each start that a hypothesis keeps near a point to that point. There, the instance can be scaled up."""
    enclosure = {}
    for hypothesis in (hypothesis for hypothesis in statement.setting.hypotheses if hypothesis.op in ("le", "lt")):
        small = hypothesis.args[0].args[0] if hypothesis.args[0].op == "pow" else hypothesis.args[0]
        if small.op == "norm" and small.args[0].op == "add" and small.args[0].args[-1].op == "mul":
            start, centre = small.args[0].args[0], small.args[0].args[-1].args[1]
            is_free = start.op == "point" or (start.op == "iterate" and start.args[0].op == "num")
            if is_free and centre.op == "point" and not statement.domain.variables:
                enclosure[start] = centre
    return enclosure


def _move_starts_to_centres(statement: Statement, centres: Centres) -> Statement:
    starts = [build.make_node("start", start, centre) for start, centre in centres.items() if start.op == "iterate"]
    statement = statement.substitute_values({start: centre for start, centre in centres.items() if start.op == "point"})
    return Statement(statement.setting.add_hypotheses(*starts), statement.claim)


def _restore_starts(instance: Instance, centres: Centres) -> Instance:
    points, iterates = dict(instance.points), dict(instance.iterates)
    for start, centre in centres.items():
        there = instance.points.get(centre.name, (Fraction(),) * instance.dimension)
        if start.op == "point":
            points[start.name] = there
        else:
            iterates[start.name, int(start.args[0].number)] = there
    return replace(instance, points=points, iterates=iterates)


def _has_no_certificate(optimum: Optimum) -> bool:
    description, everything = optimum.description, optimum.description.select_all_pairs()
    return (
        count_pairs(everything) <= MAX_ROWS
        and reduce_face(description, Face.from_program(description.build_program(everything))) is None
    )


def _extend_to_all_values(query: BoundQuery, optimum: Optimum, violation: RefutedRange, value: Fraction) -> Enclosure:
    """A violation at a huge value alone does not show that the worst case is infinite. The kernel must extend it."""
    for is_scaled in (False, True):
        with suppress(Rejected):
            everywhere = replace(violation, lower=None, upper=None, is_scaled=is_scaled)
            return Enclosure(
                "unbounded", refuted_range=everywhere, is_least=query.sense > 0, note="no value satisfies the claim"
            )
    cause = _NO_CERTIFICATE if _has_no_certificate(optimum) else "the solver did not converge"
    note = f"{cause}; the claim is still false at {float(value):g}, and may be at every value"
    return Enclosure("failed", refuted_range=violation, is_least=query.sense > 0, note=note)
