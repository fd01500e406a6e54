"""Checks that an argument establishes a goal."""

from proofcheck.errors import Rejected
from proofcheck.kernel.lowering.forms import ONE, Form
from proofcheck.kernel.lowering.problem import FactId
from proofcheck.kernel.lowering.symbol_table import Fact
from proofcheck.kernel.matrix_certificate import MatrixCertificate, check_matrix_certificate
from proofcheck.kernel.proof.certificate import (
    Argument,
    Empty,
    Have,
    Identity,
    SpannedFactId,
    Split,
    Substitute,
    Vanish,
)
from proofcheck.kernel.proof.goal import Goal


def check_argument(goal: Goal, argument: Argument) -> None:
    """Raises Rejected unless `argument` shows that the goal's form has its sign wherever the facts hold."""
    match argument:
        case Identity():
            _check_identity(goal, argument)
        case MatrixCertificate():
            check_matrix_certificate(goal, argument)
        case Empty():
            if not goal.region.is_empty():
                raise Rejected("the region of an `Empty` argument is not shown to be empty")
        case _:
            for subgoal, subargument in list_subgoals(goal, argument):
                check_argument(subgoal, subargument)


def list_subgoals(goal: Goal, argument: Split | Substitute | Have | Vanish) -> list[tuple[Goal, Argument]]:
    """The goals that together imply `goal`, each with its argument."""
    match argument:
        case Split(value, strict, holds, fails):
            return list(zip(goal.split_region(value, strict), (holds, fails), strict=True))
        case Substitute(parameter, value, then):
            return [(goal.substitute_parameter(parameter, value), then)]
        case Have(value, because, then):
            return [
                (goal.create_auxiliary_goal(Form.from_constant(value)), because),
                (goal.narrow_region(value, ">="), then),
            ]
        case Vanish(vector, atom, because, then):
            return [
                (goal.create_auxiliary_goal(goal.expand_square(vector).multiply_by(-ONE)), because),
                (goal.eliminate_atom(vector, atom), then),
            ]
    raise Rejected(f"expected an argument, got a {type(argument).__name__}")


def get_cited_fact(goal: Goal, fact_id: FactId | SpannedFactId) -> Fact:
    """The fact that a certificate refers to, rebuilt from the statement."""
    if not isinstance(fact_id, SpannedFactId):
        return goal.rewrite_fact(goal.problem.get_fact(fact_id))
    try:
        table = goal.problem.tables[fact_id.table]
        template = table.templates[fact_id.template]
        if template.span and all(map(goal.region.defines, fact_id.weights)):
            return goal.rewrite_fact(table.instantiate_span(template, fact_id.weights))
    except IndexError, ValueError:
        pass
    raise Rejected("the statement gives no such condition on a combination of samples")


def compute_remainder(goal: Goal, identity: Identity) -> Form:
    """The goal less the identity's facts and squares."""
    facts = [(-multiplier, get_cited_fact(goal, fact_id).form) for fact_id, multiplier in identity.multipliers]
    squares = [(-weight, goal.expand_square(vector)) for weight, vector in identity.squares]
    return Form.from_weighted_sum([(ONE, goal.form), *facts, *squares])


def _check_identity(goal: Goal, identity: Identity) -> None:
    region, is_strict = goal.region, False
    for fact_id, multiplier in identity.multipliers:
        fact = get_cited_fact(goal, fact_id)
        if not (region.defines(multiplier) if fact.sign == "==" else region.implies(multiplier, ">=")):
            raise Rejected(f"the multiplier of '{fact.name}' is not shown to be defined and non-negative")
        is_strict |= goal.sign == ">" and fact.sign == ">" and region.implies(multiplier, ">")
    if not all(region.implies(weight, ">=") for weight, _ in identity.squares):
        raise Rejected("the weight of a square is not shown to be non-negative")
    residual = compute_remainder(goal, identity)
    if not all(region.implies(value, "==") for key, value in residual.terms.items() if key):
        raise Rejected("the two sides of the identity differ")
    if not region.implies(residual.offset, ">=" if is_strict else goal.sign):
        raise Rejected("the constant that is left over is not shown to have the right sign")
