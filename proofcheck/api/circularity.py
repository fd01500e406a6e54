"""Detects an induction step that assumes its own conclusion.

A hypothesis with the step index holds at every step, so it includes its own instance at k + 1. If that instance is the
claim, the author meant the hypothesis at step k only. The two relations are compared on pseudo-random data, so that
neither notation nor an expanded recurrence hides the match.
"""

import math
import random
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from proofcheck.errors import InputError
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.calculus import expand_gradient, expand_value, is_declared
from proofcheck.kernel.syntax.node import COMPARISONS, INDEXED, ITEMS, Kind, Node, contains_op
from proofcheck.kernel.syntax.setting import Setting
from proofcheck.kernel.syntax.statement import Statement
from proofcheck.printing import format_text

_STEP = 3  # the value of every free index
_MAX_SHIFT = 3
_MAX_INDEX = 40
_SAMPLE_COUNT = 4


def check_induction_step(statement: Statement, remedy: str = "`assume at this step`") -> None:
    """Raise InputError if the claim is about iterates and is an every-step hypothesis at a later index."""
    setting, claim = statement.setting, statement.claim
    candidates = [node for node in setting.hypotheses if node.op == "forall" and node.args[0].op == "index"]
    if not candidates or not any(variable.op == "index" for variable in claim.free):
        return
    if not any(node.op in ITEMS and _is_iterate(setting, node) for node in setting.list_reachable(claim)):
        return
    samples = [_Sample(setting, seed) for seed in range(_SAMPLE_COUNT)]
    for hypothesis in candidates:
        variable, body = hypothesis.args
        if body.op not in COMPARISONS or body.args[0].kind is not claim.args[0].kind:
            continue
        for shift in range(_MAX_SHIFT + 1):
            if _is_equivalent(samples, claim, body, {variable: _STEP + shift}):
                if shift == 0:
                    return
                raise InputError(
                    f"the claim is the hypothesis {format_text(body)} at {variable.name} + {shift}, "
                    "and that hypothesis "
                    f"holds at every step; to assume it at step {variable.name} only, use {remedy}"
                )


def _is_iterate(setting: Setting, item: Node) -> bool:
    return item.op == "iterate" or item.name in setting.recursive


def _is_equivalent(samples: Sequence[_Sample], claim: Node, hypothesis: Node, indices: Mapping[Node, int]) -> bool:
    """Return whether the slack of `claim` is a fixed positive multiple of that of `hypothesis` on all `samples`."""
    with suppress(ArithmeticError, ValueError, RecursionError):
        claim_slacks = zip(*(sample.list_slacks(claim, {}) for sample in samples), strict=True)
        hypothesis_slacks = list(zip(*(sample.list_slacks(hypothesis, indices) for sample in samples), strict=True))
        for left in claim_slacks:
            for right in hypothesis_slacks:
                factor = left[0] / right[0]
                is_varying = abs(right[0] - right[1]) > 1e-6 * abs(right[0])
                is_oriented = factor.real > 0 or hypothesis.op == "eq"
                is_proportional = all(abs(a - factor * b) < 1e-9 * abs(a) for a, b in zip(left, right, strict=True))
                if is_varying and is_oriented and is_proportional:
                    return True
    return False


class _Sample:
    """An arbitrary interpretation of all symbols that respects the recurrences. A plane vector is a complex number."""

    def __init__(self, setting: Setting, seed: int) -> None:
        self._setting, self._seed = setting, seed
        self._values: dict[tuple[Node, frozenset[tuple[Node, int]]], Any] = {}
        equations = (node.args for node in setting.hypotheses if node.op == "eq" and node.args[0].op == "param")
        self._definitions = {args[0]: args[1] for args in equations}

    def list_slacks(self, relation: Node, indices: Mapping[Node, int]) -> Iterator[complex]:
        """Yield the difference of the sides of `relation`, and that of their squares."""
        sides = relation.args if relation.op in ("ge", "gt") else relation.args[::-1]
        larger, smaller = (self._evaluate(side, indices) for side in sides)
        yield larger - smaller
        yield larger * abs(larger) - smaller * abs(smaller)

    def _draw_value(self, kind: Kind, *key: object, is_shared: bool = False) -> Any:
        generator = random.Random(repr((key, None if is_shared else self._seed)))
        value = generator.uniform(0.2, 0.9)
        return complex(value, generator.uniform(-1, 1)) if kind is Kind.VECTOR else value

    def _evaluate(self, node: Node, indices: Mapping[Node, int]) -> Any:
        key = node, frozenset(pair for pair in indices.items() if pair[0] in node.free)
        if key not in self._values:
            self._values[key] = self._compute(node, indices)
        return self._values[key]

    def _compute(self, node: Node, indices: Mapping[Node, int]) -> Any:
        op, args = node.op, node.args
        if op in INDEXED:
            index = round(self._evaluate(args[0], indices))
            if index > _MAX_INDEX:
                raise OverflowError(index)
            body = self._setting.get_definition(node.name, index) if op in ITEMS else None
            return self._evaluate(body, {}) if body else self._draw_value(node.kind, node.name, index)
        if op in ("sum", "minover", "maxover"):
            first, last = (round(self._evaluate(bound, indices)) for bound in args[1:3])
            if last - first > _MAX_INDEX:
                raise OverflowError(last)
            terms = [self._evaluate(args[3], {**indices, args[0]: index}) for index in range(first, last + 1)]
            return sum(terms) if op == "sum" else min(terms) if op == "minover" else max(terms)
        if op in ("value", "grad") and not is_declared(build.strip_names(args[0])) and not contains_op(args[:1], "set"):
            return self._evaluate((expand_value if op == "value" else expand_gradient)(*args), indices)
        if op == "index":
            return indices.get(node, _STEP)
        if node in self._definitions:
            return self._evaluate(self._definitions[node], {})
        if not args:
            is_literal = op in ("num", "zero")
            return (
                float(node.data or 0) if is_literal else self._draw_value(node.kind, node.name, is_shared=op == "param")
            )
        return self._apply_operation(node, [self._evaluate(arg, indices) for arg in args])

    def _apply_operation(self, node: Node, values: Sequence[Any]) -> Any:
        match node.op:
            case "named" | "expect" | "mean":
                return values[-1]
            case "expect_at":
                return values[-1] * self._draw_value(Kind.SCALAR, "step", values[0], is_shared=True)
            case "add":
                return sum(values)
            case "mul":
                return values[0] * values[1]
            case "div":
                return values[0] / values[1]
            case "pow":
                return values[0] ** round(values[1])
            case "sqrt":
                return math.sqrt(abs(values[0]))
            case "abs" | "norm":
                return abs(values[0])
            case "inner":
                return (values[0] * values[1].conjugate()).real
            case "min" | "max":
                return min(values) if node.op == "min" else max(values)
        # Any other operation is an arbitrary bounded, smooth function of its arguments.
        weights = [self._draw_value(Kind.VECTOR, node.op, node.data, index) for index in range(len(values))]
        phase = sum(weight * value for weight, value in zip(weights, values, strict=True))
        result = complex(math.sin(phase.real), math.cos(phase.imag))
        return result if node.kind is Kind.VECTOR else 2 + result.real * result.imag
