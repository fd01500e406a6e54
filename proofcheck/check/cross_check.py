"""Repeats two checks with independent libraries: sympy expands each identity, and cvxpy solves the PEP check."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from proofcheck import pep
from proofcheck.budget import Deadline
from proofcheck.check import pep_check
from proofcheck.check.parameter_points import ParameterPoint, get_instance_point
from proofcheck.check.result import Check, Constant, Outcome, Proved, Refuted, Result
from proofcheck.errors import OutOfTime
from proofcheck.kernel.syntax.statement import Statement
from proofcheck.recheck.errors import CheckFailed, CheckUnsupported
from proofcheck.recheck.identity import check_written_identity
from proofcheck.recheck.signs import SignSolver
from proofcheck.sdp import conic
from proofcheck.store.digits import allow_long_integers
from proofcheck.store.identities import check_and_expand_proof

# Two margins disagree if they differ by more than the sum of these.
_ABSOLUTE_TOLERANCE, _RELATIVE_TOLERANCE = 1e-4, 0.05


class _Disagreement(Exception):
    """Two independent computations of one quantity differ."""


def cross_check_verdict(result: Result, deadline: Deadline, seed: int) -> Result:
    """Return `result` with the evidence of sympy and cvxpy, or without a verdict if either disagrees with it."""
    certificate = result.certificate
    try:
        if isinstance(certificate, Proved):
            detail = f"{result.symbolic.detail}; {_expand_identities(certificate, deadline)}".removeprefix("; ")
            result = replace(result, symbolic=replace(result.symbolic, detail=detail))
        if certificate is not None:
            result = replace(result, pep=_repeat_pep_check(certificate, result.pep, deadline, seed))
    except _Disagreement as error:
        return replace(
            result, certificate=None, constants=tuple(Constant(find) for find in result.lemma.find), fault=str(error)
        )
    except OutOfTime:
        return replace(result, remarks=(*result.remarks, "the cross-check did not finish within the time limit"))
    return result


def cross_check_repairs(result: Result, deadline: Deadline) -> Result:
    """Return `result`, or with an internal error and no repairs if sympy rejects the certificate of one."""
    try:
        with suppress(OutOfTime):
            for repair in result.repairs:
                _expand_identities(repair.proved, deadline)
    except _Disagreement as error:
        return replace(result, repairs=(), fault=f"in a repair, {error}")
    return result


@allow_long_integers()
def _expand_identities(certificate: Proved, deadline: Deadline) -> str:
    """Expand every identity of `certificate` in sympy, and describe how many there were."""
    leaves = [
        leaf for leaf in check_and_expand_proof(certificate.statement, certificate.proof) if leaf["kind"] != "empty"
    ]
    solver, expanded_count = SignSolver(), 0
    for leaf in leaves:
        deadline.check()
        try:
            if leaf["kind"] != "numerical":
                check_written_identity(leaf, solver)
                expanded_count += 1
        except CheckFailed as error:
            raise _Disagreement(f"sympy rejects an identity that the kernel accepted: {error}") from None
        except CheckUnsupported:
            continue
    if expanded_count < len(leaves):
        return (
            f"sympy expanded {expanded_count} of its {len(leaves)} identities; the others are too large or irrational"
        )
    return "sympy expanded its identity" if len(leaves) == 1 else f"sympy expanded its {len(leaves)} identities"


def _repeat_pep_check(certificate: Proved | Refuted, previous: Check, deadline: Deadline, seed: int) -> Check:
    """Return the PEP check as cvxpy solves it, or `previous` where the SDP of the whole claim says nothing."""
    statement, is_proved = certificate.statement, isinstance(certificate, Proved)
    hint = get_instance_point(certificate.instance) if isinstance(certificate, Refuted) else None
    check = pep_check.summarize_margins(_compare_solvers(statement, hint, deadline, seed))
    if isinstance(certificate, Proved) and check.outcome is not Outcome.PASSED:
        check = pep_check.check_each_case(statement, certificate.proof, seed, deadline, conic.solve)
    if check.outcome is (Outcome.PASSED if is_proved else Outcome.FAILED):
        return Check(check.outcome, f"{check.detail} (solved through cvxpy)")
    return previous


def _compare_solvers(
    statement: Statement, hint: ParameterPoint | None, deadline: Deadline, seed: int
) -> Iterator[tuple[float, ParameterPoint]]:
    """Yield the margin from cvxpy at each sample point. `hint` is None for a proved claim.

    A margin that does not confirm the verdict must agree with that of the structured solver, as it does where the
    SDP is only a relaxation or the violation is tiny.
    """
    for margin, point in pep_check.measure_margins(statement, deadline, seed, hint, conic.solve):
        is_confirmed = (margin > _ABSOLUTE_TOLERANCE) == (hint is not None)
        reference = None if is_confirmed else pep.margin(point.substitute_into(statement), deadline=deadline)
        low, high = sorted(max(0.0, value) for value in (margin, margin if reference is None else reference))
        if high - low > _ABSOLUTE_TOLERANCE + _RELATIVE_TOLERANCE * high:
            location = f" at {point}" if point.values else ""
            raise _Disagreement(
                f"the worst violation{location} is {margin:.3g} by cvxpy but {reference:.3g} by our solver"
            )
        yield margin, point
