"""Builds a generated case through the Python API."""

import operator
from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from typing import Any

import proofcheck as api
from benchmarks.translation.model import RANGES, STEP, Case, Expression, Index
from proofcheck.kernel.syntax.statement import Statement

TREE_NAMES = {f"\\{name}": name for name in ("alpha", "beta", "gamma", "xi")} | {name: name for name in "xyzwgaAVibfrC"}
_OPERATIONS: dict[str, Callable[..., Any]] = {
    **{
        name: getattr(operator, name)
        for name in ("add", "sub", "mul", "neg", "pow", "abs", "le", "lt", "ge", "gt", "eq")
    },
    **{name: getattr(api, name) for name in ("sqrt", "exp", "log", "inner", "norm", "norm2")},
    "div": operator.truediv,
    "min": api.minimum,
    "max": api.maximum,
    "expectation": api.E,
    "sum": api.Sum,
    "minover": api.MinOver,
    "maxover": api.MaxOver,
}
Bindings = Mapping[object, Any]


class PythonWriter:
    def __init__(self, case: Case) -> None:
        self.case = case
        self.function = api.finite_sum("f", api.differentiable)

    def build_statement(self) -> Statement:
        return api.statement(self._build(self.case.claim, {}), list(self._list_hypotheses()))

    def _list_hypotheses(self) -> Iterator[Any]:
        case, step = self.case, api.indices(STEP)[0]
        for name, offset, body, _ in case.recurrences:
            yield api.define(self._build_item(name, step + offset), self._build(body, {}))
        for (name, index), body in case.starts.items():
            yield api.define(self._build_item(name, index), self._build(body, {}))
        for relation, scope, first_step in case.hypotheses:
            (point,) = api.points("v")
            built = self._build(relation, {STEP: step + first_step, "x": point})
            yield (
                api.for_all(point, built)
                if scope == "every point"
                else api.at_this_step(built)
                if scope == "this step"
                else built
            )
        if case.first_step:
            yield step >= case.first_step

    def _build_item(self, name: str, index: Any) -> Any:
        return (api.Scalars if self.case.sequences[name] == "term" else api.Points)(name)[index]

    def _build_index(self, index: Index, bindings: Bindings) -> Any:
        if not index.letter:
            return index.offset
        return bindings.get(index.letter, api.indices(index.letter)[0]) + index.offset

    def _build(self, expression: Expression, bindings: Bindings) -> Any:
        op, args = expression

        def visit(arg: Expression, more: Bindings | None = None) -> Any:
            return self._build(arg, {**bindings, **(more or {})})

        match op:
            case "number":
                return api.scalar(args[0])
            case "index":
                return self._build_index(args[0], bindings)
            case "parameter":
                return api.parameters(args[0])[0]
            case "point":
                return api.points(args[0])[0]
            case "variable" | "component":
                return bindings[args[0]]
            case "term" | "iterate":
                return self._build_item(args[0], self._build_index(args[1], bindings))
            case "coin":
                return api.Bernoulli("b", Fraction(1, 4))[self._build_index(args[1], bindings)]
            case "draw":
                return bindings.get(expression, api.RandomIndex("i")[self._build_index(args[1], bindings)])
            case "value" | "gradient":
                function = self.function if args[0] is None else self.function[visit(args[0])]
                return function(visit(args[1])) if op == "value" else function.grad(visit(args[1]))
            case "prox":
                return api.function("r", api.convex).prox(visit(args[0]), visit(args[1]))
            case "projection":
                return api.convex_set("C").project(visit(args[0]))
            case "call":
                return self._build_call(args[0], [visit(arg) for arg in args[1:]])
            case "mean":
                return api.mean(lambda component: visit(args[1], {args[0]: component}))
            case "partial":
                return api.mean(lambda component: visit(args[1], {Expression("draw", ("i", args[0])): component}))
            case "conditional":
                return api.E(visit(args[1]), self._build_index(args[0], bindings))
        if op in RANGES:
            (variable,) = api.indices(args[0])
            bounds = (self._build_index(bound, bindings) for bound in args[1:3])
            return _OPERATIONS[op](visit(args[3], {args[0]: variable}), (variable, *bounds))
        return _OPERATIONS[op](*map(visit, args))

    def _build_call(self, name: str, arguments: list[Any]) -> Any:
        variables, body = self.case.definitions[name]
        if name == "h":
            return api.formula(name, lambda point: self._build(body, {"x": point}))(*arguments)
        value = self._build(body, dict(zip(variables, arguments, strict=True)))
        return value if variables else value.named(name)
