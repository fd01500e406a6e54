"""Evaluates a generated case directly, in numpy: what its author means."""

from collections.abc import Iterator, Mapping
from typing import Any

from benchmarks.translation.instance import (
    AGGREGATES,
    ARITHMETIC,
    COMPONENT_COUNT,
    Draws,
    Instance,
    average_over_draws,
    get_draw,
)
from benchmarks.translation.model import RANGES, STEP, Case, Expression, Index

Bindings = Mapping[str, Any]  # the values of index letters, component letters and local variables
SAMPLED_STEP_COUNT = 2
MAX_OPERATION_COUNT = 30_000


class TooManyOperationsError(Exception):
    """Nested expectations over many steps make a case too costly to enumerate."""


def evaluate_index(index: Index, bindings: Bindings) -> int:
    return index.offset + (int(bindings[index.letter]) if index.letter else 0)


class Reference:
    def __init__(self, case: Case, instance: Instance) -> None:
        self.case, self.instance, self.operation_count = case, instance, 0
        self.recurrences = {recurrence.name: recurrence for recurrence in case.recurrences}

    def evaluate(self, expression: Expression, bindings: Bindings, draws: Draws) -> Any:
        (op, args), instance = expression, self.instance
        self.operation_count += 1
        if self.operation_count > MAX_OPERATION_COUNT:
            raise TooManyOperationsError

        def visit(arg: Any, **more: Any) -> Any:
            return self.evaluate(arg, {**bindings, **more} if more else bindings, draws)

        match op:
            case "number":
                return float(args[0])
            case "index":
                return evaluate_index(args[0], bindings)
            case "parameter":
                return instance.get_scalar(args[0])
            case "point":
                return instance.get_vector(args[0])
            case "variable" | "component":
                return bindings[args[0]]
            case "draw" | "coin":
                return get_draw(draws, args[0], evaluate_index(args[1], bindings))
            case "term" | "iterate":
                return self._evaluate_item(op, args[0], evaluate_index(args[1], bindings), draws)
            case "value" | "gradient":
                oracle = instance.evaluate_function if op == "value" else instance.evaluate_gradient
                components = range(COMPONENT_COUNT) if args[0] is None else [visit(args[0])]
                point = visit(args[1])
                return sum(oracle(("f", component), point) for component in components) / len(components)
            case "prox":
                return instance.evaluate_prox("r", visit(args[0]), visit(args[1]))
            case "projection":
                return instance.project("C", visit(args[0]))
            case "call":
                variables, body = self.case.definitions[args[0]]
                return self.evaluate(body, dict(zip(variables, map(visit, args[1:]), strict=True)), draws)
            case "mean":
                return sum(visit(args[1], **{args[0]: index}) for index in range(COMPONENT_COUNT)) / COMPONENT_COUNT
            case "expectation" | "conditional" | "partial":
                index = evaluate_index(args[0], bindings) if op != "expectation" else 0

                def is_averaged(name: str, other: int) -> bool:
                    if op == "partial":
                        return (name, other) == ("i", index)
                    return op == "expectation" or other - self.case.lag >= index

                return average_over_draws(lambda known: self.evaluate(args[-1], bindings, known), draws, is_averaged)
        if op in RANGES:
            first, last = (evaluate_index(bound, bindings) for bound in args[1:3])
            return AGGREGATES[op]([visit(args[3], **{args[0]: index}) for index in range(first, last + 1)])
        return ARITHMETIC[op](*map(visit, args))

    def _evaluate_item(self, op: str, name: str, index: int, draws: Draws) -> Any:
        recurrence = self.recurrences.get(name)
        if (name, index) in self.case.starts:
            return self.evaluate(self.case.starts[name, index], {}, draws)
        if recurrence is not None and index >= recurrence.first:
            return self.evaluate(recurrence.body, {STEP: index - recurrence.offset}, draws)
        outcome = get_draw(draws, name, index) if name in self.case.noises else 0
        return (self.instance.get_scalar if op == "term" else self.instance.get_vector)(name, index, outcome)

    def is_defined(self, expression: Any, bindings: Bindings) -> bool:
        """Return whether the items of `expression` exist, its ranges are not empty and no index divides by zero."""
        if not isinstance(expression, Expression):
            return True
        op, args = expression
        if op in RANGES:
            first, last = (evaluate_index(bound, bindings) for bound in args[1:3])
            bodies = (self.is_defined(args[3], {**bindings, args[0]: index}) for index in range(first, last + 1))
            return first <= last and all(bodies)
        if op in ("term", "iterate", "draw", "coin"):
            return evaluate_index(args[1], bindings) >= self.case.origin
        if op == "div" and args[1].op == "index" and not evaluate_index(args[1].args[0], bindings):
            return False
        return all(self.is_defined(arg, bindings) for arg in args)

    def compute_slack(self, relation: Expression, bindings: Bindings) -> float:
        left, right = (self.evaluate(side, bindings, self.instance.draws) for side in relation.args)
        return float(left - right if relation.op in ("ge", "gt") else right - left)

    def list_hypothesis_slacks(self, bindings: Bindings) -> Iterator[float]:
        """Yield the slack of each hypothesis: at `bindings`, or at the first steps at which it is stated."""
        for relation, scope, first_step in self.case.hypotheses:
            if scope == "every step":
                steps = [k for k in range(first_step, 8) if self.is_defined(relation, {**bindings, STEP: k})]
                yield from (self.compute_slack(relation, {**bindings, STEP: k}) for k in steps[:SAMPLED_STEP_COUNT])
            else:
                yield self.compute_slack(relation, {**bindings, "x": self.instance.get_vector("bound")})
