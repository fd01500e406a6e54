"""Decides a lemma with `for some` or `choose`. The unknowns are substituted before the kernel sees the statement."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

from proofcheck import refute
from proofcheck.api.lemma import Find
from proofcheck.budget import Deadline
from proofcheck.check.discovery.linear_rates import find_best_rate
from proofcheck.check.late_failures import find_late_counterexample
from proofcheck.check.result import Check, Constant, Outcome, Proved, Result
from proofcheck.errors import InputError, OutOfTime, Unsupported
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import COMPARISONS, Node, walk_subtrees
from proofcheck.kernel.syntax.setting import Setting
from proofcheck.kernel.syntax.statement import Statement
from proofcheck.printing import format_text
from proofcheck.prove import pattern_matching, prove
from proofcheck.prove.strategy import list_claim_indices
from proofcheck.prove.unknowns.existential import ExistentialSearch, Instantiation

type ProgressCallback = Callable[[Result], None]
_TRIAL_VALUES = (1, 4, 32, 1024)


def decide_unknowns(result: Result, deadline: Deadline, seed: int, notify: ProgressCallback) -> Result:
    """Find values for the `some`, `choose` and `find` of `result.lemma`, and certify the claim at them."""
    lemma, statement = result.lemma, result.lemma.statement
    if len(lemma.find) > 1:
        raise InputError(f"`for some` and `choose` go with one `find`, but the claim has {len(lemma.find)}")
    if lemma.choose:
        from proofcheck.check.discovery.parameter_design import choose_parameters  # loads scipy

        chosen = choose_parameters(lemma, deadline.limit_to(deadline.get_remaining() * 0.6), seed)
        result, statement = replace(result, chosen=tuple(chosen.items())), statement.substitute_values(chosen)
    if not lemma.some:
        return _certify_constant(result, statement, deadline, seed, notify)
    witness = None
    if lemma.find:
        constant, instantiation, witness = find_best_rate(statement, lemma.find[0], lemma.some, deadline, seed)
        if instantiation and not _is_allowed(statement, instantiation, deadline, seed):
            detail = "the values that were found are not shown to satisfy the hypotheses on the unknowns"
            constant, instantiation = Constant(lemma.find[0], detail=detail), None
        result = replace(result, constants=(constant,), tightness="tight" * (constant.closed_form is not None))
    else:
        candidates = filter(None, _generate_instantiations(statement, lemma.some, deadline, seed))
        instantiation = next((entry for entry in candidates if _is_allowed(statement, entry, deadline, seed)), None)
    if instantiation is None:
        return _explain_failure(result, statement, deadline, seed)
    result = replace(result, some=tuple((unknown, instantiation.values[unknown]) for unknown in lemma.some))
    adversarial = Check(Outcome.PASSED, "no violation on the slowest linear instance")
    if witness is None:
        search = refute.search_counterexample(instantiation.statement, seed, deadline, "quick", shrink=False)
        if search.counterexample:
            return replace(result, fault="a claim that the kernel proved is violated on an instance")
        witness, adversarial = search.witness, Check(Outcome.PASSED, f"no violation on {search.tried} instances")
    if witness is None:
        remark = "no instance that satisfies all the hypotheses was found, so they may contradict each other"
        return replace(result, some=(), constants=tuple(map(Constant, lemma.find)), remarks=(remark,))
    return replace(
        result,
        certificate=Proved(instantiation.statement, instantiation.proof, witness),
        symbolic=Check(Outcome.PASSED, "the kernel accepted a certificate"),
        adversarial=adversarial,
        pep=Check(Outcome.PASSED, "the proof comes from an SDP over the whole class"),
    )


def _is_allowed(statement: Statement, instantiation: Instantiation, deadline: Deadline, seed: int) -> bool:
    """Whether the values depend on no index, and the other hypotheses imply those on the unknowns.

    Otherwise a value such as C = L would turn `C ≤ 1` into a new restriction on L.
    """
    values, hypotheses = instantiation.values, statement.setting.hypotheses
    conditions = [hypothesis for hypothesis in hypotheses if not values.keys().isdisjoint(walk_subtrees(hypothesis))]
    others = Setting(tuple(hypothesis for hypothesis in hypotheses if hypothesis not in conditions))
    return not any(value.free for value in values.values()) and all(
        condition.op in COMPARISONS
        and prove(Statement(others, build.substitute(condition, values)), deadline, seed, effort=1).proof
        for condition in conditions
    )


def _certify_constant(
    result: Result, statement: Statement, deadline: Deadline, seed: int, notify: ProgressCallback
) -> Result:
    """Enclose the constant at the chosen parameters. Its failure there would refute nothing about other choices."""
    from proofcheck.check.constants import find_best_constant
    from proofcheck.check.verdict import VerdictSearch

    best = find_best_constant(statement, result.lemma.find[0], deadline, seed)
    if not isinstance(certificate := best.certificate, Proved):
        return replace(result, remarks=("no constant was certified at the chosen parameters",))
    result = replace(result, constants=(replace(best.constant, proved_at=best.value),), certificate=certificate)
    return VerdictSearch(result, certificate.statement, deadline, seed, notify, certificate.witness).confirm_proof(
        certificate.proof
    )


def _generate_instantiations(
    statement: Statement, unknowns: tuple[Node, ...], deadline: Deadline, seed: int
) -> Iterator[Instantiation | None]:
    """Yield the outcome of each method: a Lyapunov function, the best value, and a few round values."""
    from proofcheck.check.constants import find_best_constant

    with suppress(Unsupported, OutOfTime):
        yield ExistentialSearch(
            statement, unknowns, deadline.limit_to(deadline.get_remaining() / 2), seed
        ).find_instantiation()
    variable = list_claim_indices(statement)[0]
    is_rate = variable is not None and pattern_matching.is_rate(statement.setting, statement.claim, variable)
    for direction in ("least", "greatest") if len(unknowns) == 1 and not is_rate else ():
        with suppress(Unsupported, OutOfTime):
            share = deadline.limit_to(deadline.get_remaining() / 3)
            best = find_best_constant(statement, Find(direction, unknowns[0]), share, seed, sharp=False)
            if isinstance(best.certificate, Proved) and best.value is not None and not best.value.free:
                yield Instantiation({unknowns[0]: best.value}, best.certificate.statement, best.certificate.proof)
    for value in _TRIAL_VALUES:
        values = dict.fromkeys(unknowns, build.num(value))
        fixed = statement.substitute_values(values)
        search = refute.search_counterexample(fixed, seed, deadline, "quick", shrink=False)
        if search.witness and not search.counterexample:
            proof = prove(fixed, deadline.limit_to(deadline.get_remaining() / 3), seed, effort=1).proof
            yield Instantiation(values, fixed, proof) if proof else None


def _explain_failure(result: Result, statement: Statement, deadline: Deadline, seed: int) -> Result:
    from proofcheck.check.parameter_points import ParameterPoint, generate_parameter_points

    names = ", ".join(format_text(unknown) for unknown in result.lemma.some)
    remarks = [f"no value of {names} was found at which the claim is proved"]
    largest = statement.substitute_values(dict.fromkeys(result.lemma.some, build.num(_TRIAL_VALUES[-1])))
    for sample in () if result.lemma.find else generate_parameter_points(largest, seed, (1,), 1):
        # An unknown may depend on the other parameters, so only a counterexample at fixed ones says anything.
        parameters = ParameterPoint({key: value for key, value in sample.values.items() if key.op == "param"})
        fixed = parameters.substitute_into(largest)
        search = refute.search_counterexample(fixed, seed, deadline, "quick", shrink=False, with_witness=False)
        if search.counterexample or find_late_counterexample(fixed, deadline, seed):
            where = f", at {parameters}" if parameters.values else ""
            remarks.append(f"it is false even with {_TRIAL_VALUES[-1]} for {names}{where}")
    return replace(result, symbolic=Check(Outcome.INCONCLUSIVE, "no certificate was found"), remarks=tuple(remarks))
