"""Reports what limits a proved claim: degenerate hypotheses, and a witness that is checked for finitely many steps."""

from contextlib import suppress
from dataclasses import replace

from proofcheck.api.degeneracy import find_degeneracies
from proofcheck.budget import Deadline
from proofcheck.check.numerical import is_long
from proofcheck.check.result import Proved, Result
from proofcheck.errors import InputError, Unsupported
from proofcheck.kernel.syntax.statement import Statement
from proofcheck.prove import prove

_SECONDS_PER_CANDIDATE = 2.0  # a backstop; the effort of the search bounds its work


def describe_hypotheses(result: Result, certificate: Proved, deadline: Deadline, seed: int) -> Result:
    """Return `result` with a remark for each degeneracy, and with the last step at which its witness was checked."""

    def is_proved(candidate: Statement) -> bool:
        with suppress(InputError, Unsupported):
            return prove(candidate, deadline.limit_to(_SECONDS_PER_CANDIDATE), seed, effort=0).proof is not None
        return False

    if (last_step := certificate.evaluation.checked_steps) is not None:
        detail = f"{result.symbolic.detail}; its witness satisfies the every-step hypotheses up to step {last_step}"
        result = replace(result, symbolic=replace(result.symbolic, detail=detail.removeprefix("; ")))
    if is_long(certificate.statement):  # each candidate would cost as much as the claim
        return result
    degeneracies = find_degeneracies(certificate.statement, is_proved, certificate.witness)
    return replace(result, remarks=(*result.remarks, *degeneracies))
