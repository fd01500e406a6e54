"""What the evaluation of a statement on an instance computes: its intermediate values and its oracle queries."""

from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, override

from proofcheck.invariant_search import evaluate_run
from proofcheck.kernel.counterexample import Instance, Table
from proofcheck.kernel.counterexample.exact_interpreter import ExactInterpreter
from proofcheck.kernel.counterexample.instance import Numbers
from proofcheck.kernel.counterexample.interpreter import Env
from proofcheck.kernel.syntax.build import num, substitute
from proofcheck.kernel.syntax.node import ITEMS, Kind, Node
from proofcheck.kernel.syntax.statement import Statement
from proofcheck.refute.tables import get_midpoint


@dataclass
class Trace:
    # The defined items and named points on which the claim depends and that depend on no averaged draw, in the order
    # of their computation. Irrational values are rounded.
    values: dict[Node, Numbers] = field(default_factory=dict)
    # For each function and component: the first coordinate of each query point, and the term that it is the value of.
    queries: dict[tuple[str, int], dict[Fraction, Node]] = field(default_factory=dict)


class _TracedRun(ExactInterpreter):
    def __init__(self, statement: Statement, instance: Instance) -> None:
        super().__init__(statement.setting, instance)
        self.trace = Trace()

    @override
    def evaluate_node(self, node: Node, env: Env) -> Any:
        result = super().evaluate_node(node, env)
        if node.op in ("value", "grad", "subgrad", "prox"):
            point = result if node.op == "prox" else super().evaluate_node(node.args[1], env)
            label = _bind_indices(node if node.op == "prox" else node.args[1], env)
            for part in self.evaluate_summands(node.args[0], env):
                if part.node.op != "lambda":
                    queries = self.trace.queries.setdefault((part.node.name, part.component), {})
                    queries.setdefault(get_midpoint(point[0, 0]), label)
        elif node.op in ITEMS or (node.op == "named" and node.kind is Kind.VECTOR and node.args[0].args):
            label = _bind_indices(node, env)
            if label not in self.trace.values and not label.free and self._is_computed(label, node, env):
                entries = result.entries() if node.kind is Kind.VECTOR else [result]
                self.trace.values[label] = tuple(map(get_midpoint, entries))
        return result

    def _is_computed(self, label: Node, node: Node, env: Env) -> bool:
        is_defined = node.op == "named" or self.setting.get_definition(node.name, int(label.args[0].number)) is not None
        return is_defined and set(self.track_draws(super().evaluate_node, node, env)[1]) <= self.instance.draws.keys()


def _bind_indices(node: Node, env: Env) -> Node:
    return substitute(node, {variable: num(env[variable]) for variable in node.free if variable.op == "index"})


def trace_claim(statement: Statement, instance: Instance) -> Trace:
    """Evaluate the claim alone. An instance with tables is checked whole, because queries place their samples."""
    run = _TracedRun(statement, instance)
    if any(isinstance(member, Table) for members in instance.members.values() for member in members):
        evaluate_run(statement, run)
    else:
        for side in statement.claim.args:
            run.evaluate_node(side, run.env)
    return run.trace
