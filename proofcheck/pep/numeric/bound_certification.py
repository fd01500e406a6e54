"""The two bounds of an enclosure: a proof on the safe side of the best value, and an instance on the other."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from itertools import islice, repeat
from math import inf, isfinite

from proofcheck.budget import Deadline
from proofcheck.errors import Rejected, Unsupported
from proofcheck.invariant_search import make_refuted_range
from proofcheck.kernel.counterexample import Instance
from proofcheck.kernel.lowering.problem import lower_claim
from proofcheck.kernel.proof.certificate import Argument, Proof
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.setting import Setting
from proofcheck.kernel.syntax.statement import Statement
from proofcheck.kernel.verdict import ProvedValue, RefutedRange
from proofcheck.pep.numeric.decision import assign_values, find_slack_argument, list_simple_roundings
from proofcheck.pep.numeric.dual_rounding import round_certificate
from proofcheck.pep.numeric.enclosure import Enclosure, round_outward
from proofcheck.pep.numeric.exact_search import search_exact_proof
from proofcheck.pep.numeric.lowered import BoundQuery, Pencil, Values, substitute_values
from proofcheck.pep.numeric.matrix_fitting import fit_around_matrices
from proofcheck.pep.numeric.primal_rounding import round_to_instances
from proofcheck.pep.numeric.solving import SolvedGoal
from proofcheck.pep.numeric.spectral import SpectralProgram
from proofcheck.sdp.program import Iterate
from proofcheck.sdp.witness import Witness

type Candidates = Iterator[tuple[Fraction, Proof]]  # values with proofs that the kernel will probably accept
_MAX_REJECTIONS = 4


def add_proof(query: BoundQuery, goal: SolvedGoal, result: Enclosure, width: float, deadline: Deadline) -> Enclosure:
    """Return `result` with a better safe bound, if the kernel accepts one."""
    return _add_first_proof(query, _list_proofs(query, goal, width, deadline), result)


def add_solver_proof(query: BoundQuery, goal: SolvedGoal, result: Enclosure, deadline: Deadline) -> Enclosure:
    """Like `add_proof`, from the solver's best multipliers alone."""
    return _add_first_proof(query, _round_iterate(query, goal, goal.optimum.solution.best, deadline), result)


def add_proof_at_zero(query: BoundQuery, result: Enclosure, deadline: Deadline) -> Enclosure:
    return _add_first_proof(query, _complete_proof(query, Fraction(), deadline), result)


def add_spectral_proof(query: BoundQuery, program: SpectralProgram, result: Enclosure, width: float) -> Enclosure:
    def list_candidates() -> Candidates:
        for margin in (width / 10, 1e-4, 1e-2):
            if (weights := program.search.find_multipliers(margin)) is not None:
                value = Fraction(round_outward(query.to_value(weights[0]), 12, query.sense > 0))
                if argument := program.build_certificate(
                    query.pencils[0].fix_level(query.to_level(value)), weights[1:]
                ):
                    yield value, query.lowered.build_proof([argument])

    return _add_first_proof(query, list_candidates(), result)


def _add_first_proof(query: BoundQuery, candidates: Candidates, result: Enclosure) -> Enclosure:
    for value, proof in islice(candidates, _MAX_REJECTIONS):
        if result.proved_value is not None and query.sense * (value - result.proved_value.value) >= 0:
            break
        _require_allowed(query, value)
        with suppress(Rejected):
            proved = ProvedValue(query.statement, query.find.parameter, value, proof)
            return replace(result, status="bounded", proved_value=proved)
    return result


def _complete_proof(
    query: BoundQuery, value: Fraction, deadline: Deadline, known: tuple[Pencil, Argument] | None = None
) -> Candidates:
    """Yield a proof at `value`, if an argument is found for every goal but the `known` one."""
    arguments = []
    for pencil in query.pencils:
        argument = known[1] if known and known[0] is pencil else None
        argument = argument or find_slack_argument(
            query.lowered, pencil.fix_level(query.to_level(value)), pencil.sign, deadline
        )
        if argument is None:
            if known is None and (proof := search_exact_proof(query, value, deadline)):
                yield value, proof
            return
        arguments.append(argument)
    yield value, query.lowered.build_proof(arguments)


def _require_allowed(query: BoundQuery, value: Fraction) -> None:
    """Outside its own limits the constant makes the hypotheses false, and the claim vacuous."""
    if query.limits:
        setting = query.lowered.statement.setting
        equations = [
            hypothesis
            for hypothesis in setting.hypotheses
            if hypothesis.op == "eq" and all(map(setting.is_constant, hypothesis.args))
        ]
        limits = Statement(Setting((*equations, *query.limits)), build.make_node("le", 0, 0))
        limits = substitute_values(limits, {query.find.parameter: value})
        if lower_claim(limits.setting, limits.claim, limits.domain).region.is_empty():
            raise Unsupported(f"the best value of {query.find.parameter.name} is set by its own bounds")


def _list_proofs(query: BoundQuery, goal: SolvedGoal, width: float, deadline: Deadline) -> Candidates:
    """The best come first."""
    optimum = goal.optimum
    levels = [optimum.solution.best.bound + slack * optimum.size for slack in (width / 3, 1e-3) if optimum.is_solved]

    def prove_with_slack(limit: float) -> Candidates:
        while levels and levels[0] < limit:
            value = Fraction(round_outward(query.to_value(levels.pop(0)), 12, query.sense > 0))
            yield from _complete_proof(query, value, deadline)

    if optimum.is_zero or not optimum.is_solved:
        yield from _complete_proof(query, Fraction(), deadline)
    for iterate in (iterate for iterate in optimum.solution.iterates if iterate.congruence is not None):
        # Before settling for a worse iterate, look for any proof of a slightly weaker claim.
        yield from prove_with_slack(iterate.bound)
        yield from _round_iterate(query, goal, iterate, deadline)
    yield from prove_with_slack(inf)


def _round_iterate(query: BoundQuery, goal: SolvedGoal, iterate: Iterate, deadline: Deadline) -> Candidates:
    deadline.check()
    pencil, optimum, reduction = goal
    value = Fraction(round_outward(query.to_value(iterate.bound), 15, query.sense > 0))
    description, level = optimum.description, query.to_level(value)
    form = Pencil(*description.forms, pencil.sign).fix_level(level)
    if argument := round_certificate(
        description, optimum.selection, optimum.face, iterate, form, float(level), reduction
    ):
        yield from _complete_proof(query, value, deadline, (pencil, argument))


def add_instance(
    query: BoundQuery, goal: SolvedGoal, result: Enclosure, indices: Values, width: float, deadline: Deadline
) -> Enclosure:
    """Return `result` with a better violated bound, if the kernel accepts one."""
    optimum, safe = goal.optimum, result.proved_value
    spent = 0.0 if safe is None else (float(query.to_level(safe.value)) - optimum.solution.best.bound) / optimum.size
    candidates = _list_instances(query, goal, width - min(max(0, spent), width / 2), deadline)
    return add_first_instance(query, candidates, result, indices, deadline)


def add_first_instance(
    query: BoundQuery,
    candidates: Iterable[tuple[float, Instance]],
    result: Enclosure,
    indices: Values,
    deadline: Deadline,
) -> Enclosure:
    """`candidates` are instances, each with a level at which it probably violates the claim."""
    for level, instance in candidates:
        deadline.check()
        if not isfinite(level):
            continue
        value = Fraction(round_outward(query.to_value(level), 12, query.sense < 0))
        if result.refuted_value is not None and query.sense * (value - result.refuted_value) <= 0:
            break
        if refuted_range := refute_up_to(query, value, assign_values(instance, indices)):
            return replace(result, refuted_range=refuted_range)
    return result


def refute_up_to(query: BoundQuery, value: Fraction, instance: Instance) -> RefutedRange | None:
    """Return the kernel's result that `instance` refutes `value` and every better one, or None if it rejects that."""
    bounds = (None, value) if query.sense > 0 else (value, None)
    try:
        return make_refuted_range(query.statement, query.find.parameter, [query.assign(instance, value)], *bounds)
    except Rejected:
        return None


def _list_instances(
    query: BoundQuery, goal: SolvedGoal, width: float, deadline: Deadline
) -> Iterator[tuple[float, Instance]]:
    _, optimum, reduction = goal

    def get_level(witness: Witness, target: float) -> float:
        return max(target, optimum.compute_level(witness) - 1e-11 * optimum.size)

    def round_witnesses(witnesses: Iterator[Witness], target: float) -> Iterator[tuple[float, Instance]]:
        for witness in islice(witnesses, 2):
            rounded_instances = round_to_instances(query.lowered, optimum.description, witness, reduction=reduction)
            yield from zip(repeat(get_level(witness, target)), rounded_instances)

    for loss in (0.9 * width, 1e-3):
        target = optimum.solution.best.bound - loss * optimum.size
        for witness, instance in fit_around_matrices(query.lowered.statement.setting, optimum, target, deadline):
            yield get_level(witness, target), instance
        yield from round_witnesses(optimum.list_witnesses(target, deadline), target)
        yield from zip(repeat(target), list_simple_roundings(query.lowered, optimum))
        yield from round_witnesses(optimum.list_penalised_witnesses(target, deadline), target)
