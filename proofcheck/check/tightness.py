"""Measures the slack of a proved claim: its unused hypotheses, and factors that could be improved."""

from contextlib import suppress

from proofcheck import pep
from proofcheck.budget import Deadline
from proofcheck.check import pep_check
from proofcheck.check.parameter_points import generate_parameter_points
from proofcheck.check.result import Proved
from proofcheck.check.statement_mutations import insert_unknown_factor
from proofcheck.errors import InputError, OutOfTime, Unsupported
from proofcheck.kernel.catalogue import get_profile
from proofcheck.kernel.matrix_certificate import MatrixCertificate
from proofcheck.kernel.proof.certificate import Identity
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import COMPARISONS, Node, walk_subtrees
from proofcheck.kernel.syntax.setting import Setting
from proofcheck.kernel.syntax.statement import Statement, is_index_constraint
from proofcheck.printing import format_text
from proofcheck.prove import pattern_matching
from proofcheck.prove.replay import collect_cited_facts, replay_proof

_MAX_CANDIDATES = 6
_MAX_TERMS = 3
_SLACK_THRESHOLD = 2e-4


def _is_sign_condition(hypothesis: Node) -> bool:
    comparison = hypothesis.args[1] if hypothesis.op == "forall" else hypothesis
    return build.ZERO in comparison.args and all(arg.op in ("num", "param", "term") for arg in comparison.args)


def find_unused_hypotheses(certificate: Proved, deadline: Deadline, seed: int) -> tuple[Node, ...]:
    """Return hypotheses that can be dropped together. Only those that share a symbol with the claim are tried."""
    statement, proof = certificate.statement, certificate.proof
    arguments = [argument for case in proof.cases if case for argument in case.arguments]
    is_algebra = not proof.steps and all(isinstance(leaf, Identity) and not leaf.multipliers for leaf in arguments)
    if is_algebra or any(isinstance(argument, MatrixCertificate) for argument in arguments):
        return ()
    setting, dropped = statement.setting, []
    symbols = {node.data for node in setting.list_reachable(statement.claim) if node.op != "num"} - {None}
    implied = {bound for function in setting.classified for bound in get_profile(setting, function).bounds}
    implied |= {build.make_node("le", probability, 1) for probability in setting.probabilities.values()}
    class_bounds = {pattern_matching.get_ordered_sides(bound) for bound in implied}
    candidates = [
        hypothesis
        for hypothesis in setting.hypotheses
        if hypothesis.op not in ("rule", "start", "bernoulli")
        and not (_is_sign_condition(hypothesis) or is_index_constraint(hypothesis))
        and not (hypothesis.op in COMPARISONS and pattern_matching.get_ordered_sides(hypothesis) in class_bounds)
        and hypothesis.data not in ("differentiable", "convex set")
        and all(
            node.data in symbols for node in walk_subtrees(hypothesis) if node.op in ("function", "operator", "iterate")
        )
        and (hypothesis.op != "minimizes" or (hypothesis.args[0].data in symbols and not proof.steps))
        and any(node.data in symbols for node in walk_subtrees(hypothesis))
    ]
    with suppress(OutOfTime):
        cited = collect_cited_facts(statement, proof) if candidates else set()
        for hypothesis in candidates[-_MAX_CANDIDATES:]:
            weaker_setting = Setting(tuple(other for other in setting.hypotheses if other != hypothesis))
            if weaker_setting.noises == setting.noises and replay_proof(
                Statement(weaker_setting, statement.claim), proof, cited, deadline, seed
            ):
                setting = weaker_setting
                dropped.append(hypothesis)
    return tuple(dropped)


def describe_tightness(statement: Statement, deadline: Deadline, seed: int) -> str:
    """Describe whether a term of the claim admits a better factor, by SDP at sample parameters."""
    if statement.claim.op == "eq":
        return "an identity"
    points = list(generate_parameter_points(statement, seed, pep_check.get_index_offsets(statement, False)[:2][-1:], 2))
    tight = []
    for term, general, find in list(insert_unknown_factor(statement))[:_MAX_TERMS]:
        factors = []
        for point in points:
            with suppress(Unsupported, InputError):
                value = pep.estimate(point.substitute_into(general), find, deadline)
                # A factor worse than the one that is proved shows only that the SDP is a relaxation.
                if value is not None and (value - 1) * (1 if find.direction == "greatest" else -1) > -_SLACK_THRESHOLD:
                    factors.append((value, point))
        if any(abs(value - 1) > _SLACK_THRESHOLD for value, _ in factors):
            descriptions = [
                f"{round(value, 6) + 0:.4g}" + (f" at {point}" if point.values else "") for value, point in factors
            ]
            return f"slack: {format_text(term)} could be multiplied by {', and by '.join(descriptions)}"
        tight += [term] if factors else []
    return (
        f"tight: no better factor on {' or on '.join(map(format_text, tight))}, at the sampled parameters"
        if tight
        else ""
    )
