"""The worst case of a performance measure, as a user asks for it."""

from proofcheck.api.lemma import Find, Given, least, statement
from proofcheck.api.terms import Scalar, scalar
from proofcheck.budget import Deadline, lock_process_state
from proofcheck.errors import InputError, OutOfTime, Unsupported
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.statement import Statement
from proofcheck.pep.numeric.best import best_value
from proofcheck.pep.numeric.decision import DEFAULT_SECONDS
from proofcheck.pep.numeric.enclosure import Enclosure

_BOUND = Scalar(build.make_leaf("param", "#worst"))  # no name that a user can write holds "#"


def bound_on(metric: Scalar, given: Given = (), per: Scalar | None = None) -> tuple[Statement, Find]:
    """Return the question that `worst_case` asks, as `best_value` and `estimate` take it."""
    return statement(scalar(metric) <= (_BOUND if per is None else _BOUND * per), given, relaxed=True), least(_BOUND)


@lock_process_state()
def worst_case(
    metric: Scalar,
    given: Given = (),
    *,
    per: Scalar | None = None,
    width: float = 1e-6,
    timeout: float = DEFAULT_SECONDS,
    refine: int = 0,
) -> Enclosure:
    """Return the greatest value of `metric`, or of metric/`per`, under the hypotheses, between two certified bounds.

    `width` is relative, and `timeout` is in seconds of processor time. Each of `refine` rounds lowers the upper bound
    for the classes whose conditions are only necessary.
    """
    if not 0 < width < 1:
        raise InputError("the relative width must lie between 0 and 1, as in width=1e-6")
    if type(refine) is not int or refine < 0:
        raise InputError("`refine` is a number of rounds, as in refine=3")
    try:
        return best_value(*bound_on(metric, given, per), Deadline.after(timeout), width, refine=refine)
    except Unsupported as error:
        raise InputError(f"this worst case cannot be stated as a semidefinite program: {error}") from None
    except OutOfTime:
        return Enclosure("failed", note=f"the solver was stopped after {timeout:g} s; allow more with timeout=")
