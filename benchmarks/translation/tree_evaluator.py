"""Evaluates the statement that proofcheck built, in numpy, by the meaning that its setting declares."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from benchmarks.translation.instance import (
    AGGREGATES,
    ARITHMETIC,
    COMPONENT_COUNT,
    Draws,
    Instance,
    average_over_draws,
    get_draw,
)
from benchmarks.translation.reference import SAMPLED_STEP_COUNT
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import COMPARISONS, Node
from proofcheck.kernel.syntax.statement import Statement, compute_step_domain, is_index_constraint

Bindings = Mapping[Node, Any]
_RANDOM_OPERATIONS = {"i": "draw", "b": "coin", "g": "iterate", "xi": "term"}


class TreeEvaluator:
    def __init__(self, statement: Statement, instance: Instance, names: Mapping[str, str]) -> None:
        """`names` maps each name in the trees to the generator's name."""
        self.setting, self.instance, self.names = statement.setting, instance, names
        self._tree_names = {name: tree_name for tree_name, name in names.items()}

    def evaluate(self, node: Node, bindings: Bindings, draws: Draws) -> Any:
        op, args, instance = node.op, node.args, self.instance

        def visit(arg: Node, bound: Node | None = None, value: Any = None) -> Any:
            return self.evaluate(arg, bindings if bound is None else {**bindings, bound: value}, draws)

        if not args and node in bindings:
            return bindings[node]
        match op:
            case "num":
                return float(node.number)
            case "zero":
                return np.zeros(2)
            case "param":
                return instance.get_scalar(self.names[node.name])
            case "point":
                return instance.get_vector(self.names[node.name])
            case "named":
                return visit(args[0])
            case "draw" | "coin":
                return get_draw(draws, self.names[node.name], round(visit(args[0])))
            case "term" | "iterate":
                return self._evaluate_item(node, round(visit(args[0])), draws)
            case "value" | "grad":
                return self._query_oracle(op, args[0], visit(args[1]), bindings, draws)
            case "prox" if args[0].op == "set":
                return instance.project(self.names[args[0].name], visit(args[2]))
            case "prox":
                return instance.evaluate_prox(self.names[args[0].name], visit(args[1]), visit(args[2]))
            case "mean":
                return sum(visit(args[1], args[0], index) for index in range(COMPONENT_COUNT)) / COMPONENT_COUNT
            case "sum" | "minover" | "maxover":
                indices = range(round(visit(args[1])), round(visit(args[2])) + 1)
                return AGGREGATES[op]([visit(args[3], args[0], index) for index in indices])
            case "expect" | "expect_at":
                step = round(visit(args[0])) if op == "expect_at" else None

                def is_averaged(name: str, index: int) -> bool:
                    return step is None or index + self._get_lead(name) > step

                return average_over_draws(lambda known: self.evaluate(args[-1], bindings, known), draws, is_averaged)
        return ARITHMETIC[op](*map(visit, args))

    def _get_lead(self, name: str) -> int:
        """Return the n for which item k of the random sequence `name` is known at step k + n."""
        return (
            self.setting.get_stage_offset(
                build.make_item(_RANDOM_OPERATIONS[name], self._tree_names.get(name, name), 0)
            )
            or 0
        )

    def _evaluate_item(self, item: Node, index: int, draws: Draws) -> Any:
        definition = self.setting.get_definition(item.name, index)
        if definition is not None:
            return self.evaluate(definition, {}, draws)
        name = self.names[item.name]
        is_random = self.setting.is_noise(item) or (item.name in self.setting.random_scalars and index > 0)
        outcome = get_draw(draws, name, index) if is_random else 0
        return (self.instance.get_scalar if item.op == "term" else self.instance.get_vector)(name, index, outcome)

    def _query_oracle(self, op: str, function: Node, point: Any, bindings: Bindings, draws: Draws) -> Any:
        while function.op == "named":
            function = function.args[0]
        if function.op == "lambda":
            return self.evaluate(function.args[1], {**bindings, function.args[0]: point}, draws)
        components: Any = range(COMPONENT_COUNT)
        if function.op == "component":
            function, components = function.args[0], [self.evaluate(function.args[1], bindings, draws)]
        oracle = self.instance.evaluate_function if op == "value" else self.instance.evaluate_gradient
        return sum(oracle((self.names[function.name], index), point) for index in components) / len(components)

    def list_hypothesis_slacks(self, bindings: Bindings) -> Iterator[float]:
        for hypothesis in self.setting.hypotheses:
            if not is_index_constraint(hypothesis):
                yield from self._list_slacks(hypothesis, bindings)

    def _list_slacks(self, relation: Node, bindings: Bindings) -> Iterator[float]:
        if relation.op in COMPARISONS:
            left, right = (self.evaluate(side, bindings, self.instance.draws) for side in relation.args)
            yield float(left - right if relation.op in ("ge", "gt") else right - left)
        elif relation.op == "forall":
            variable, body = relation.args
            values: list[Any] = [self.instance.get_vector("bound")]
            if variable.op == "index":
                domain = compute_step_domain(self.setting, variable, body)
                values = [k for k in range(8) if domain.contains({**bindings, variable: k})][:SAMPLED_STEP_COUNT]
            for value in values:
                yield from self._list_slacks(body, {**bindings, variable: value})
