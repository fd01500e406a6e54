"""Jensen's inequality for a mean of iterates. It needs no rule of its own: it is an induction on the mean's length."""

from proofcheck.kernel.proof.certificate import ProofStep
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import Kind, Node, walk_subtrees
from proofcheck.kernel.syntax.setting import Setting
from proofcheck.prove import pattern_matching
from proofcheck.prove.layout import CitedStep, UnrollingView
from proofcheck.prove.search_state import SearchState


def _average_over_iterates(setting: Setting, quantity: Node, variable: Node) -> Node | None:
    """The mean of `quantity` over the iterates whose mean it is taken at."""
    for mean in reversed(list(walk_subtrees(quantity))):
        weight, total = pattern_matching.split_scale(setting, mean) if mean.kind is Kind.VECTOR else (build.ONE, mean)
        if total.op == "sum" and total.kind is Kind.VECTOR and variable in total.free:
            counter = build.make_fresh_variable(total.args[0], quantity.free)
            share, iterate = pattern_matching.split_scale(
                setting, build.substitute(total.args[3], {total.args[0]: counter})
            )
            at_iterate = pattern_matching.replace_outermost(quantity, {mean: iterate}.get)
            return pattern_matching.multiply_nodes(
                weight,
                build.make_node("sum", counter, *total.args[1:3], pattern_matching.multiply_nodes(share, at_iterate)),
            )
    return None


def apply_jensen(
    state: SearchState, relation: Node, variable: Node, known: list[CitedStep]
) -> tuple[Node, list[CitedStep]]:
    """A relation that implies this one, with values at a mean replaced by means of values, and the steps used."""
    setting, n = state.statement.setting, state.counter
    helpers = []
    for quantity in list(walk_subtrees(relation)):
        is_square = quantity.op == "pow" and quantity.args[0].op == "norm"
        spread = _average_over_iterates(setting, quantity, variable) if quantity.op == "value" or is_square else None
        if spread is None:
            continue
        jensen = build.substitute(build.make_node("le", quantity, spread), {variable: n})
        step = ProofStep(
            jensen, (), n, pattern_matching.get_first_regular_index(setting, jensen, n), "Jensen's inequality"
        )
        number = state.prove_step(step, known, [UnrollingView(lookback=None)])
        if number is not None:
            helpers.append(CitedStep(number, (0,)))
            relation = pattern_matching.replace_outermost(relation, {quantity: spread}.get)
    return relation, helpers
