"""The entry point: runs every check and analysis of one lemma. Each stage is imported only if the lemma needs it."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from proofcheck.api.lemma import Citation, Lemma
from proofcheck.budget import Deadline, raise_recursion_limit
from proofcheck.check.earlier_lemmas import is_citable
from proofcheck.check.options import Options
from proofcheck.check.result import Check, Constant, Outcome, Proved, Refuted, Result
from proofcheck.errors import InputError, OutOfTime, Rejected, Unsupported
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.statement import Statement

type ProgressCallback = Callable[[Result], None]

_DIAGNOSTIC_SECONDS = 1.0  # granted past the deadline, to explain an undecided claim


@raise_recursion_limit()
def decide(
    lemma: Lemma,
    options: Options | None = None,
    earlier: Sequence[Lemma] = (),
    progress: ProgressCallback | None = None,
) -> Result:
    """Check `lemma` three ways. The result is true in a condition only if the claim is proved.

    Args:
        lemma: The claim, as `lemma(...)` returns it.
        options: The time limit, the seed and the optional analyses.
        earlier: Lemmas that may serve as steps. Each is proved again before it is used.
        progress: Called with each partial result. A refutation arrives before the search for its repairs starts.

    Raises:
        InputError: If an argument has the wrong type.
    """
    options = Options() if options is None else options
    _validate_arguments(lemma, options, earlier, progress)
    deadline, notify = Deadline.after(options.timeout), progress or (lambda _: None)

    def notify_unless_pending(partial: Result) -> None:
        """A proof is no verdict until the citations are checked."""
        is_pending = lemma.by and isinstance(partial.certificate, Proved)
        notify(replace(partial, certificate=None) if is_pending else partial)

    result = Result(lemma, constants=tuple(Constant(find) for find in lemma.find))
    try:
        result = _find_verdict(result, earlier, deadline, options.seed, notify_unless_pending)
        if lemma.by and isinstance(result.certificate, Proved):
            result = _check_citations(result, result.certificate, deadline, options.seed)
    except OutOfTime:
        return replace(result, certificate=None, remarks=("the time limit was reached",))
    except (InputError, Unsupported) as error:
        return replace(result, certificate=None, remarks=(str(error),))
    except Rejected as error:
        return replace(result, certificate=None, fault=f"the kernel rejected the certificate of a search: {error}")
    if options.cross_check:
        from proofcheck.check.cross_check import cross_check_verdict

        result = cross_check_verdict(result, deadline, options.seed)
    notify(result)
    if isinstance(result.certificate, Proved):
        return _analyse_proof(result, result.certificate, options, deadline)
    return _add_repairs(result, options, deadline) if options.repairs else result


@raise_recursion_limit()
def add_repairs(result: Result, options: Options) -> Result:
    """Return `result` with the repairs that `decide` omits when `options.repairs` is False."""
    return _add_repairs(result, options, Deadline.after(options.timeout))


def _validate_arguments(lemma: object, options: object, earlier: object, progress: object) -> None:
    if not isinstance(lemma, Lemma):
        claim = "claim, given" if isinstance(lemma, Statement) else "claim"
        raise InputError(f'decide(...) takes a lemma, not {type(lemma).__name__}; write decide(lemma("id", {claim}))')
    if not isinstance(options, Options):
        raise InputError(f"expected options such as Options(timeout=60), got {type(options).__name__}")
    if not isinstance(earlier, Sequence) or not all(isinstance(entry, Lemma) for entry in earlier):
        raise InputError("expected `earlier` to be a list of lemmas")
    if progress is not None and not callable(progress):
        raise InputError(f"expected `progress` to be a function of one result, got {type(progress).__name__}")


def _has_unknowns(lemma: Lemma) -> bool:
    return bool(lemma.find or lemma.some or lemma.choose)


def _find_verdict(
    result: Result, earlier: Sequence[Lemma], deadline: Deadline, seed: int, notify: ProgressCallback
) -> Result:
    lemma = result.lemma
    if lemma.some or lemma.choose:
        from proofcheck.check.discovery.unknowns import decide_unknowns

        return decide_unknowns(result, deadline, seed, notify)
    if len(lemma.find) == 1:
        return _find_constant(result, deadline, seed, notify)
    if lemma.find:
        from proofcheck.check.parameter_selection import select_best_parameters

        lemma, constants, conditions = select_best_parameters(lemma, deadline, seed)
        result = replace(result, constants=constants, remarks=(conditions,))
    from proofcheck.check.late_failures import find_late_counterexample
    from proofcheck.check.verdict import VerdictSearch

    citable = [Citation(other.id, other.statement.claim) for other in earlier if is_citable(other, lemma)]
    trial = VerdictSearch(result, lemma.statement, deadline, seed, notify, search_late_steps=find_late_counterexample)
    result = trial.run_checks(lemma.by, citable)
    if result.certificate is None and trial.attempt is not None and not result.fault:
        from proofcheck.check.discovery.diagnostics import describe_undecided

        with suppress(OutOfTime, InputError, Unsupported):
            extended = Deadline.after(max(deadline.get_remaining(), _DIAGNOSTIC_SECONDS))
            remarks = describe_undecided(lemma.statement, trial.attempt, extended, seed)
            result = replace(result, remarks=(*result.remarks, *remarks))
    return result


def _find_constant(result: Result, deadline: Deadline, seed: int, notify: ProgressCallback) -> Result:
    from proofcheck.check.constants import find_best_constant
    from proofcheck.check.verdict import VerdictSearch

    best = find_best_constant(result.lemma.statement, result.lemma.find[0], deadline, seed)
    constant, certificate = replace(best.constant, proved_at=best.value), best.certificate
    result = replace(result, constants=(constant,), certificate=certificate)
    if isinstance(certificate, Proved):
        result = replace(result, tightness="tight" if constant.sharpness else "")
        trial = VerdictSearch(result, certificate.statement, deadline, seed, notify, certificate.witness)
        return trial.confirm_proof(certificate.proof)
    if certificate is not None:
        failed = Check(Outcome.FAILED, "it is violated at every allowed value")
        return replace(result, symbolic=failed, adversarial=failed, pep=Check(Outcome.FAILED, "no finite worst case"))
    return result


def _check_citations(result: Result, certificate: Proved, deadline: Deadline, seed: int) -> Result:
    """Withdraw the verdict if `by` cites something invalid, at the reported values of the unknowns."""
    from proofcheck.check.citations import find_citation_errors

    values = result.get_unknown_values()
    citations = [
        replace(citation, relation=citation.relation and build.substitute(citation.relation, values))
        for citation in result.lemma.by or ()
    ]
    if not (errors := tuple(find_citation_errors(certificate.statement, citations, certificate.proof, deadline, seed))):
        return result
    symbolic = Check(Outcome.INCONCLUSIVE, "the claim has a proof, but the argument in `by` is not valid")
    constants = tuple(Constant(find) for find in result.lemma.find)
    return replace(result, certificate=None, symbolic=symbolic, constants=constants, some=(), remarks=errors)


def _analyse_proof(result: Result, certificate: Proved, options: Options, deadline: Deadline) -> Result:
    """Add what limits a proved claim, and what it has to spare."""
    if result.lemma.some:
        return result
    from proofcheck.check import tightness
    from proofcheck.check.hypothesis_diagnostics import describe_hypotheses

    with suppress(OutOfTime, InputError, Unsupported):
        result = describe_hypotheses(result, certificate, deadline, options.seed)
        if not _has_unknowns(result.lemma):
            result = replace(result, unused=tightness.find_unused_hypotheses(certificate, deadline, options.seed))
            if options.tightness:
                result = replace(
                    result, tightness=tightness.describe_tightness(certificate.statement, deadline, options.seed)
                )
    return result


def _add_repairs(result: Result, options: Options, deadline: Deadline) -> Result:
    if not isinstance(result.certificate, Refuted) or _has_unknowns(result.lemma):
        return result
    from proofcheck.check.repairs import find_repairs

    with suppress(OutOfTime, InputError, Unsupported):
        result = replace(result, repairs=find_repairs(result.certificate, deadline, options.seed))
    if options.cross_check:
        from proofcheck.check.cross_check import cross_check_repairs

        return cross_check_repairs(result, deadline)
    return result
