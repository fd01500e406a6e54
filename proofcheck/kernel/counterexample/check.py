"""Evaluates a claim on an instance, and decides whether the instance is a counterexample."""

from collections.abc import Callable, Iterable
from typing import Any

from proofcheck.budget import raise_recursion_limit, set_precision
from proofcheck.errors import InputError, Rejected, Unsupported
from proofcheck.kernel.counterexample import hypotheses, numbers
from proofcheck.kernel.counterexample.box_invariant import is_inductive
from proofcheck.kernel.counterexample.classes import check_classes
from proofcheck.kernel.counterexample.exact_interpreter import ExactInterpreter
from proofcheck.kernel.counterexample.instance import Evaluation, Instance, Invariant, Side, Table
from proofcheck.kernel.counterexample.selection import is_continuable
from proofcheck.kernel.syntax.node import ITEMS, Kind, Node, contains_op, walk_subtrees
from proofcheck.kernel.syntax.operations import OpTrait
from proofcheck.kernel.syntax.setting import DECLARATIONS, MAX_STEPS
from proofcheck.kernel.syntax.statement import Statement

# Takes the run, an every-step hypothesis, and the last step that the claim mentions.
type InvariantSource = Callable[[ExactInterpreter, Node, int], Iterable[Invariant]]


def evaluate(statement: Statement, instance: Instance) -> Evaluation:
    """Return the sides of the claim on `instance`. Raise Rejected unless it satisfies every hypothesis.

    An every-step hypothesis is checked for every draw. If the claim is false, an invariant of `instance` must show
    that it holds at all steps, unless it is a selection that always has a solution. Otherwise
    it is checked up to `Evaluation.checked_steps`.
    """
    return evaluate_run(statement, ExactInterpreter(statement.setting, instance))


def check_counterexample(statement: Statement, instance: Instance) -> Evaluation:
    """Raise Rejected unless `instance` satisfies every hypothesis and the claim is certainly false on it."""
    return require_violation(evaluate(statement, instance))


def require_violation(evaluation: Evaluation) -> Evaluation:
    if evaluation.holds is not False:
        raise Rejected(
            "the claim holds on this instance" if evaluation.holds else "the two sides are too close to tell"
        )
    return evaluation


def _get_listed_invariants(run: ExactInterpreter, hypothesis: Node, last: int) -> Iterable[Invariant]:
    return run.instance.invariants


def evaluate_run(
    statement: Statement, run: ExactInterpreter, get_invariants: InvariantSource = _get_listed_invariants
) -> Evaluation:
    """Like `evaluate`, for a search that inspects `run` afterwards or supplies the invariants."""
    try:
        with raise_recursion_limit(), set_precision(_choose_precision(statement, run.instance)):
            _check_dimensions(statement, run)
            return _evaluate_claim(statement, run, get_invariants)
    except (InputError, Unsupported, ZeroDivisionError) as error:
        raise Rejected(f"the instance cannot be checked: {error}") from error
    except RecursionError as error:
        raise Rejected("a definition or a formula is circular") from error


def _choose_precision(statement: Statement, instance: Instance) -> int:
    """Return the precision of balls in bits. It grows with the length of the run, as rounding errors do."""
    lengths = [
        len(each.samples) for members in instance.members.values() for each in members if isinstance(each, Table)
    ]
    if contains_op((*statement.setting.hypotheses, statement.claim), "sqrt", "exp", "log"):
        nodes = list(walk_subtrees(statement.claim))
        indices = [int(node.args[0].number) for node in nodes if node.op in ITEMS and node.args[0].op == "num"]
        lengths += [min(index, MAX_STEPS) for index in (*indices, *instance.indices.values())]
        lengths.append(sum(node.has_trait(OpTrait.QUERIES_ORACLE) for node in nodes))
    return 320 + 4 * max([0, *lengths])


def _check_dimensions(statement: Statement, run: ExactInterpreter) -> None:
    """Check the dimension, the number of components, the values of the indices and the probabilities."""
    instance, domain = run.instance, statement.domain
    if instance.dimension < 1 or instance.components < 1:
        raise Rejected(
            f"expected dimension >= 1 and components >= 1, got {instance.dimension} and {instance.components}"
        )
    if any(variable not in run.env for variable in domain.variables) or not domain.contains(run.env):
        raise Rejected("the claim is not made at these values of its indices")
    steps = {rule.variable for rule in statement.setting.rules.values()}
    for probability in statement.setting.probabilities.values():
        is_listed = probability.free and any(
            node.op == "term" for node in statement.setting.list_reachable(probability)
        )
        if is_listed or probability.free & steps:
            raise Rejected("a probability that changes from step to step cannot be checked")
        run.get_bernoulli_distribution(run.evaluate_constant(probability, run.env))


def _evaluate_claim(statement: Statement, run: ExactInterpreter, get_invariants: InvariantSource) -> Evaluation:
    relations = [node for node in statement.setting.hypotheses if node.op not in DECLARATIONS]
    relations += [node.args[0] for node in statement.setting.hypotheses if node.op == "side_condition"]
    stepwise = [node for node in relations if hypotheses.is_stepwise(node)]
    _require_hypotheses(run, [node for node in relations if node not in stepwise], 0)
    left, right = (run.evaluate_node(side, run.env) for side in statement.claim.args)
    is_true = hypotheses.decide_comparison(run, statement.claim, run.env)
    last = max(run.last_index, *run.instance.indices.values(), 0)
    _require_hypotheses(run, stepwise, last)
    for hypothesis in run.partially_checked if is_true is False else ():
        if is_continuable(run, hypothesis, last):
            continue
        if not any(is_inductive(run, hypothesis, invariant) for invariant in get_invariants(run, hypothesis, last)):
            raise Rejected(f"a hypothesis is not shown to hold at all later steps: {hypothesis!r}")
    # A hypothesis on a whole table must also hold for the samples that were placed after it was checked.
    if not all(check() for check in run.final_checks):
        raise Rejected("a table goes below a minimum or a lower bound")
    check_classes(run)
    checked_steps = last + hypotheses.LOOKAHEAD if run.partially_checked and is_true is not False else None
    kind = statement.claim.args[0].kind
    return Evaluation(_enclose_side(left, kind), _enclose_side(right, kind), is_true, checked_steps)


def _require_hypotheses(run: ExactInterpreter, relations: list[Node], last: int) -> None:
    for relation in relations:
        if not hypotheses.is_satisfied(run, relation, last):
            raise Rejected(f"a hypothesis is not met: {relation!r}")


def _enclose_side(value: Any, kind: Kind) -> Side:
    return tuple(map(numbers.enclose_number, value.entries())) if kind is Kind.VECTOR else numbers.enclose_number(value)
