"""Answers the question at one point of a sweep."""

import math
from contextlib import suppress

from proofcheck import pep
from proofcheck.api.lemma import Find, Lemma
from proofcheck.budget import Deadline
from proofcheck.check.constants import build_boundary_finder, find_best_constant
from proofcheck.check.parameter_points import ParameterPoint
from proofcheck.check.result import Proved, Result
from proofcheck.check.verdict import VerdictSearch
from proofcheck.errors import Rejected, Unsupported
from proofcheck.invariant_search import evaluate
from proofcheck.kernel.counterexample import Instance
from proofcheck.kernel.syntax.node import COMPARISONS, walk_subtrees
from proofcheck.kernel.syntax.setting import Setting
from proofcheck.kernel.syntax.statement import Statement
from proofcheck.printing import format_text
from proofcheck.prove.search.sampling import Sampler
from proofcheck.sweep.cell import Cell, Status
from proofcheck.sweep.question import CellQuery

_ONE_SIDED = "it is proved at this value, but no better one was refuted"


def compute_cell(query: CellQuery, certified: bool, deadline: Deadline, seed: int) -> Cell:
    if reason := _explain_exclusion(query):
        return Cell("infeasible", note=reason)
    fixed = ParameterPoint(query.values).substitute_into(query.statement)
    if query.find is None:
        return _compute_verdict(fixed, deadline, seed)
    with suppress(Unsupported):
        if not certified and (value := pep.estimate(fixed, query.find, deadline)) is not None:
            return Cell("bounded", estimate=value)
        return convert_enclosure(pep.best_value(fixed, query.find, deadline), _get_no_value_status(query.find))
    # The unknown enters nonlinearly, or its own bounds decide.
    return (_bracket_constant if certified else _estimate_constant)(fixed, query.find, deadline, seed)


def convert_enclosure(enclosure: pep.Enclosure, hopeless: Status = "unbounded") -> Cell:
    status = hopeless if enclosure.status == "unbounded" else enclosure.status
    # Bounds around a value that the solver cannot resolve are kept, but they do not answer the question.
    status = "failed" if status == "bounded" and enclosure.estimate is None else status
    estimate = enclosure.estimate if status == "bounded" else None
    for bound, clip in ((enclosure.lower, max), (enclosure.upper, min)):
        if estimate is not None and bound is not None:  # the solver's own figure may lie just outside the bounds
            estimate = clip(estimate, float(bound))
    return Cell(status, enclosure.lower, enclosure.upper, estimate, enclosure.note)


def _get_no_value_status(find: Find) -> Status:
    """To call a greatest step "unbounded" where none satisfies the claim would suggest the opposite."""
    return "unbounded" if find.direction == "least" else "no value"


def _explain_exclusion(query: CellQuery) -> str:
    """Return why the claim says nothing at this point, if arithmetic alone tells."""
    domain = query.statement.domain
    for index in [index for index in domain.variables if index in query.values]:
        if (rest := domain.fix_variable(index, int(query.values[index]))) is None:
            return f"the claim is not made at this {format_text(index)}"
        domain = rest
    for hypothesis in query.statement.setting.hypotheses:
        parts = list(walk_subtrees(hypothesis))
        is_arithmetic = all(node in query.values or node.op == "num" or (node.args and not node.data) for node in parts)
        if hypothesis.op in COMPARISONS and is_arithmetic:
            try:
                holds = evaluate(
                    ParameterPoint(query.values).substitute_into(Statement(Setting(), hypothesis)), Instance()
                ).holds
            except Rejected:
                return f"the hypothesis {format_text(hypothesis)} is undefined"
            if holds is False:
                return f"the hypothesis {format_text(hypothesis)} is not met"
    return ""


def _compute_verdict(fixed: Statement, deadline: Deadline, seed: int) -> Cell:
    result = VerdictSearch(Result(Lemma("sweep", fixed)), fixed, deadline, seed, lambda _: None).run_checks(None, ())
    if result.fault:
        return Cell("failed", note=result.fault)
    if result.certificate is None:
        return Cell("undecided", note="; ".join(result.remarks) or result.symbolic.detail)
    return Cell("proved" if isinstance(result.certificate, Proved) else "refuted")


def _bracket_constant(fixed: Statement, find: Find, deadline: Deadline, seed: int) -> Cell:
    best = find_best_constant(fixed, find, deadline, seed)
    constant = best.constant
    refuted = constant.refuted_range
    if refuted is not None and refuted.lower is None and refuted.upper is None:
        return Cell(_get_no_value_status(find), note=constant.detail)
    safe, failing = (constant.upper, constant.lower)[:: 1 if find.direction == "least" else -1]
    if not isinstance(best.certificate, Proved):
        return Cell("failed", note=constant.detail)
    if safe is None:
        return Cell("failed", note="the best value is no number here; give the other parameters values")
    return Cell("bounded", constant.lower, constant.upper, float(safe), "" if failing is not None else _ONE_SIDED)


def _estimate_constant(fixed: Statement, find: Find, deadline: Deadline, seed: int) -> Cell:
    gauge = build_boundary_finder(fixed, find, deadline, seed)
    if gauge.others:
        raise Unsupported(f"it depends on {', '.join(format_text(gauge.labels[number]) for number in gauge.others)}")
    start = Sampler(gauge.region, seed).sample_interior([gauge.unknown])
    if start is None:
        return Cell("infeasible" if gauge.region.is_empty() else "failed", note="no allowed value was found")
    reading = gauge.measure_best_value(start)
    if reading is None:
        return _bracket_constant(fixed, find, deadline, seed)  # only the kernel says that no value satisfies the claim
    if math.isinf(reading.value):
        return Cell("any value", note="the SDP finds no limit to the values that serve")
    return Cell("bounded", estimate=reading.value)
