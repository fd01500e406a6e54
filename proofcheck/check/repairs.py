"""For a refuted claim, the nearest statements that the kernel proves."""

import math
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import islice

from proofcheck import refute
from proofcheck.budget import Deadline
from proofcheck.check.constants import find_best_constant
from proofcheck.check.numerical import is_long
from proofcheck.check.result import Proved, Refuted, Repair
from proofcheck.check.statement_mutations import Edit, generate_edits, insert_unknown_factor
from proofcheck.errors import InputError, OutOfTime, Rejected, Unsupported
from proofcheck.invariant_search import evaluate
from proofcheck.kernel.counterexample import Instance
from proofcheck.kernel.counterexample.exact_interpreter import ExactInterpreter
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import Kind, Node, walk_subtrees
from proofcheck.kernel.syntax.statement import Statement
from proofcheck.printing import format_text
from proofcheck.prove import pattern_matching, prove

_MAX_EDITS = 400
_MAX_ATTACKS = 14
_MAX_PROOFS = 4
_MAX_REPAIRS = 2
_MORE_INSTANCES = 3
_NEARLY_AS_NEAR = 0.1
_LONG_DENOMINATOR = 10**4
_SECONDS = 10  # the verdict is in, and should not wait long for its repair
_FAR = 0.75  # past this, an edit gives so much away that the best constant is worth finding


def find_repairs(refuted: Refuted, deadline: Deadline, seed: int) -> tuple[Repair, ...]:
    result: list[tuple[float, Repair]] = []
    deadline = deadline.limit_to(_SECONDS)
    with suppress(OutOfTime):
        # Each edit of a long run would cost a long proof.
        result.extend(
            islice(_repair_by_edits(refuted, deadline, seed), 0 if is_long(refuted.statement) else _MAX_REPAIRS)
        )
        if not result or result[0][0] > _FAR:
            result[:0] = [(0.0, repair) for repair in islice(_repair_by_constants(refuted, deadline, seed), 1)]
    return tuple(repair for _, repair in result[:_MAX_REPAIRS])


def _measure_slack(statement: Statement, instance: Instance) -> float | None:
    """How far apart the sides are: negative if the claim is false, None if the instance does not apply."""
    try:
        result = evaluate(statement, instance)
    except Rejected:
        return None
    sides = result.left, result.right
    apart = (
        abs(float(sides[0] - sides[1])) if isinstance(sides[0], Fraction) and isinstance(sides[1], Fraction) else 1.0
    )
    return -apart - 1e-300 if result.holds is False else apart


def _rank_edits(refuted: Refuted, deadline: Deadline, seed: int) -> list[tuple[float, Edit]]:
    """The edits that survive a few counterexamples. One is the nearer, the less slack it leaves on them."""
    statement = refuted.statement
    more = (
        refute.search_counterexample(statement, seed + n, deadline, "quick", shrink=False)
        for n in range(_MORE_INSTANCES)
    )
    instances = [refuted.instance, *(result.counterexample for result in more if result.counterexample)]
    violations = [-(_measure_slack(statement, instance) or -1.0) for instance in instances]
    ranked = []
    for edit in islice(generate_edits(statement), _MAX_EDITS):
        deadline.check()
        shares: list[float] = []
        for instance, violation in zip(instances, violations, strict=True):
            slack = _measure_slack(edit.statement, instance)
            if slack is not None and slack < 0:
                break
            # Only a new hypothesis is right to rule the counterexample out.
            unknown = 0.5 if edit.statement.claim == statement.claim else 1.0
            shares.append(unknown if slack is None else slack / (slack + violation))
        else:
            # If deleting a term would already satisfy every instance, then negating it corrects no sign.
            if _is_vacuous(statement, edit, instances) or (edit.rule == "_flip_sign" and min(shares) > 0.5):
                continue
            # Edits that leave the same slack everywhere say the same thing in two ways.
            is_telling = any(0 < share < 1 and share != 0.5 for share in shares)
            ranked.append(
                (edit.distance + sum(shares) / len(shares) / 2, edit, tuple(shares) if is_telling else edit.change)
            )
    nearest: dict[Hashable, tuple[float, Edit]] = {}
    # Of two equally near changes of a constant, the one to the shorter term comes first.
    ranked.sort(key=lambda entry: (entry[0], len(entry[1].change) * (entry[1].rule == "constant")))
    for distance, edit, effect in ranked:
        nearest.setdefault(effect, (distance, edit))
    return list(nearest.values())


def _is_vacuous(original: Statement, edit: Edit, instances: Sequence[Instance]) -> bool:
    """Return whether `edit` deletes a term rather than correcting it, as putting x_* for x in f(x) − f(x_*) does."""
    old_nodes, claim = set(walk_subtrees(original.claim)), edit.statement.claim
    terms = [node for node in walk_subtrees(claim) if node.op in ("add", "norm", "inner") and node not in old_nodes]
    runs = [ExactInterpreter(edit.statement.setting, instance) for instance in instances]

    def is_zero(term: Node, run: ExactInterpreter) -> bool:
        try:
            return bool(run.evaluate_node(build.norm2(term) if term.kind is Kind.VECTOR else term, run.env) == 0)
        except Rejected, Unsupported:
            return False

    is_substitution = edit.rule in ("_replace_point", "_shift_index")
    return is_substitution and any(
        term.free <= claim.free and all(is_zero(term, run) for run in runs) for term in terms
    )


def _repair_by_edits(refuted: Refuted, deadline: Deadline, seed: int) -> Iterator[tuple[float, Repair]]:
    """Each new counterexample screens the edits that remain."""
    pool: list[Instance] = []
    rules: set[str] = set()
    attacks, proofs, limit = 0, 0, math.inf
    for distance, edit in _rank_edits(refuted, deadline, seed):
        deadline.check()
        if attacks == _MAX_ATTACKS or proofs == _MAX_PROOFS or distance > limit:
            return
        if edit.rule in rules or any(
            (_measure_slack(edit.statement, instance) or 0) < 0 for instance in reversed(pool)
        ):
            continue
        attacks += 1
        with suppress(InputError, Unsupported):
            result = refute.search_counterexample(edit.statement, seed, deadline, "quick", shrink=False)
            if result.counterexample:
                pool.append(result.counterexample)
            elif result.witness:
                proofs += 1
                if proof := prove(
                    edit.statement, deadline.limit_to(deadline.get_remaining() / 3), seed, effort=1
                ).proof:
                    rules.add(edit.rule)
                    limit = min(limit, distance + _NEARLY_AS_NEAR)
                    yield distance, Repair(edit.change, Proved(edit.statement, proof, result.witness))


def _repair_by_constants(refuted: Refuted, deadline: Deadline, seed: int) -> Iterator[Repair]:
    """The best factor on one term."""
    statement = refuted.statement
    variables = statement.domain.variables
    if any(pattern_matching.is_cumulative(statement.setting, statement.claim, variable) for variable in variables):
        return
    for term, general, find in islice(insert_unknown_factor(statement), 2):
        with suppress(InputError, Unsupported):
            best = find_best_constant(general, find, deadline, seed, sharp=False)
            if best.value and best.value != build.ZERO and isinstance(best.certificate, Proved):
                yield Repair(f"with the factor {_format_factor(best.value)} on {format_text(term)}", best.certificate)


def _format_factor(value: Node) -> str:
    is_long_fraction = value.op == "num" and value.number.denominator > _LONG_DENOMINATOR
    return f"about {float(value.number):.7g}" if is_long_fraction else format_text(value)
