"""Finds the defects of a `by` argument: cited relations that are not true, and unknown names of conditions."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from difflib import get_close_matches

from proofcheck.api.lemma import Citation
from proofcheck.budget import Deadline
from proofcheck.check.verdict import find_counterexample
from proofcheck.errors import InputError, OutOfTime, Unsupported
from proofcheck.kernel.catalogue import get_profile
from proofcheck.kernel.proof.certificate import Proof
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import Kind, Node
from proofcheck.kernel.syntax.statement import Statement
from proofcheck.printing import format_text
from proofcheck.prove import prove
from proofcheck.refute import search_counterexample

# These hold for any vectors, so an argument may always use them.
_GENERAL_CONDITIONS = ("Cauchy–Schwarz", "Jensen")


def find_citation_errors(
    statement: Statement, citations: Sequence[Citation], proof: Proof, deadline: Deadline, seed: int
) -> Iterator[str]:
    """Yield a message for each of `citations` that is not valid under the hypotheses of `statement`.

    A relation that is a step of `proof`, which the kernel has accepted, is not checked again.
    """
    for index, citation in enumerate(citations):
        if citation.relation is None:
            names = _list_condition_names(statement)
            if citation.name not in names:
                similar = get_close_matches(citation.name, names, 1)
                advice = f"did you mean {similar[0]!r}?" if similar else f"use one of {', '.join(map(repr, names))}"
                yield f"`by` cites {citation.name!r}, which is not a condition of this lemma's classes; {advice}"
        elif not _is_step_of(citation.relation, proof):
            step = Statement(statement.setting, citation.relation)
            if error := _describe_step_error(step, citations[:index], deadline, seed):
                label = f"{citation.name}: " if citation.name else ""
                yield f"`by` cites {label}{format_text(citation.relation)}, which {error}"


def _list_condition_names(statement: Statement) -> list[str]:
    setting = statement.setting
    nodes = setting.list_reachable(statement.claim, *setting.hypotheses)
    profiles = [get_profile(setting, node) for node in nodes if node.kind is Kind.FUNCTION]
    conditions = [each for own in profiles for each in (*own.conditions, *own.corollaries, *own.at_minimizer)]
    return sorted({*_GENERAL_CONDITIONS, *(condition.name for condition in conditions)})


def _is_step_of(relation: Node, proof: Proof) -> bool:
    """Return whether `proof` has `relation` as a step, up to the name of its index."""
    indices = [variable for variable in relation.free if variable.op == "index"]
    return any(
        step.relation == relation
        or any(step.variable and step.relation == build.substitute(relation, {i: step.variable}) for i in indices)
        for step in proof.steps
    )


def _describe_step_error(step: Statement, earlier: Sequence[Citation], deadline: Deadline, seed: int) -> str:
    """Return why `step` cannot be cited, or "" if the kernel accepts a proof of it."""
    with suppress(OutOfTime, InputError, Unsupported):
        instance = search_counterexample(step, seed, deadline, "quick", shrink=False, with_witness=False).counterexample
        if (
            instance is None
            and prove(step, deadline.limit_to(deadline.get_remaining() / 3), seed, earlier=earlier).proof
        ):
            return ""
        if find_counterexample(step, deadline.limit_to(deadline.get_remaining() / 2), seed) is not None:
            return "is false under this lemma's hypotheses; check it as a lemma of its own for a counterexample"
    return "was not proved under this lemma's hypotheses; check it as a lemma of its own"
