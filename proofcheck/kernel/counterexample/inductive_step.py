"""The interpreter at a symbolic step n, which stands for all late steps.

The items of the state are unknowns in given boxes, and all others follow from their definitions. Where
an unknown may lie on several pieces of a function, one evaluation takes one of them and lists the others.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from flint import fmpq

from proofcheck.errors import Unsupported
from proofcheck.kernel.algebra.ratio import Ratio
from proofcheck.kernel.algebra.region import Constraint, Region, Sign
from proofcheck.kernel.counterexample.exact_interpreter import ExactInterpreter
from proofcheck.kernel.counterexample.explicit_members import (
    Interval,
    PiecewiseDerivative,
    PiecewiseQuadratic,
    get_interior_point,
    split_at_knots,
)
from proofcheck.kernel.counterexample.instance import FORMULA_INDEX
from proofcheck.kernel.counterexample.interpreter import Env, Summand
from proofcheck.kernel.counterexample.symbolic_interpreter import SymbolicInterpreter
from proofcheck.kernel.syntax.node import Node

_FAR_STEP = 10**9  # numbers the draws of step n apart from those of any numbered step


@dataclass(frozen=True)
class InductionState:
    """From step `first` on, the last `depth` items of each sequence that are known at a step lie in its box."""

    first: int
    depth: int
    leads: Mapping[str, int]  # item m of a sequence is known at step m + lead
    boxes: Mapping[str, Sequence[Interval]]
    is_random: bool
    is_open: bool  # the boxes exclude their bounds


class InductiveStepInterpreter(SymbolicInterpreter):
    def __init__(self, run: ExactInterpreter, state: InductionState, path: Sequence[int]) -> None:
        super().__init__(run)
        self.state, self.now = state, self.make_unknown((fmpq(state.first), None))
        self.other_paths: list[list[int]] = []
        self._path, self._forks = list(path), 0
        self._powers: dict[fmpq, Any] = {}

    def _get_step_offset(self, index: Any) -> int:
        distance = index - self.now
        if isinstance(distance, Ratio):
            raise Unsupported("an index whose distance from the current step is not constant")
        return int(distance)

    def evaluate_step(self, node: Node, env: Env) -> int:
        index = self.evaluate_index(node, env)
        if not isinstance(index, Ratio):
            return int(index)
        if self.state.first + self._get_step_offset(index) <= self.last_choice:
            raise Unsupported("a step at which a subgradient may be listed")
        return _FAR_STEP + self._get_step_offset(index)

    def _record_index(self, name: str, index: int) -> None:
        if index < _FAR_STEP // 2:
            super()._record_index(name, index)
            if index > self.state.first - 2:
                raise Unsupported("a numbered item that is not yet known")

    def evaluate_item(self, op: str, name: str, index: Any) -> Any:
        if not isinstance(index, Ratio):
            return super().evaluate_item(op, name, index)
        state, distance = self.state, self._get_step_offset(index)
        if name in state.leads and distance + state.leads[name] <= 0:
            if distance + state.leads[name] <= -state.depth:
                raise Unsupported("an item further back than the state reaches")
            entries = [box[0] if _is_point(box) else self.make_unknown(box) for box in state.boxes[name]]
            for entry, box in zip(entries, state.boxes[name], strict=True) if state.is_open else ():
                self.facts += _make_interval_constraints(entry, box, ">")
            return self.make_vector(entries) if op == "iterate" else entries[0]
        if state.first + distance < self.get_regular_index(name):
            raise Unsupported("an item that may be listed")
        if rule := self.setting.rules.get(name):
            return self.evaluate_node(rule.body, {**self.env, rule.variable: index - rule.offset})
        if name in self.instance.formulas:
            return self.evaluate_node(self.instance.formulas[name], {**self.env, FORMULA_INDEX: index})
        return self.get_free_item(op, name, self.get_regular_index(name))

    def _compute_node(self, node: Node, env: Env) -> Any:
        if node.op != "pow" or not isinstance(exponent := self.evaluate_index(node.args[1], env), Ratio):
            return super()._compute_node(node, env)
        base = self.evaluate_node(node.args[0], env)
        if not isinstance(base, fmpq) or base < 0 or self.state.first + self._get_step_offset(exponent) < 1:
            raise Unsupported("a growing power of an unknown or of a negative number")
        if base in (0, 1):
            return base
        if base not in self._powers:
            first = self.raise_to_power(base, self.state.first)
            self._powers[base] = self.make_unknown((fmpq(), first) if base < 1 else (first, None))
            self.facts.append(Constraint(self._powers[base], ">"))
        return self._powers[base] * self.raise_to_power(base, self._get_step_offset(exponent))

    def _evaluate_expectation(self, body: Node, env: Env, step: int | None) -> Any:
        is_certain = all(_is_point(box) for boxes in self.state.boxes.values() for box in boxes)
        if (step is None or step < _FAR_STEP) and self.state.is_random and not is_certain:
            raise Unsupported("an expectation over the draws that made the state")
        return super()._evaluate_expectation(body, env, step)

    def _assume_case(self, cases: Sequence[Sequence[Constraint]]) -> int:
        """Assume one of the cases, which together cover all values of the unknowns."""
        if len(cases) == 1:
            return 0
        if self._forks == len(self._path):
            known = self.list_constraints()
            first, *others = [n for n, case in enumerate(cases) if not Region([*known, *case]).is_empty()] or [0]
            self.other_paths += [[*self._path, other] for other in others]
            self._path.append(first)
        chosen = self._path[self._forks]
        self._forks += 1
        self.facts += cases[chosen]
        return chosen

    def _choose_piece(self, t: Any, slope: PiecewiseDerivative, separate_corners: bool) -> Any:
        """Return a number on the same piece of `slope` as `t`."""
        if not isinstance(t, Ratio):
            return t
        if not self.lies_in(t, (slope.lower, slope.upper)):
            raise Unsupported("an unknown point may lie outside a domain")
        spans = split_at_knots(slope.knots, slope.lower, slope.upper)
        corners = _list_corners(slope) if separate_corners else []
        cases = [_make_interval_constraints(t, span, ">" if separate_corners else ">=") for span in spans]
        cases += [[Constraint(t - corner, "==")] for corner in corners]
        return [*map(get_interior_point, spans), *corners][self._assume_case(cases)]

    def lies_in(self, t: Any, interval: Interval, strictly: bool = False) -> bool:
        return all(
            self.implies_sign(bound.value, bound.sign)
            for bound in _make_interval_constraints(t, interval, ">" if strictly else ">=")
        )

    def find_piece_point(self, point: Any, shape: PiecewiseQuadratic) -> Sequence[Any]:
        return [self._choose_piece(t, slope, False) for t, slope in zip(point.values, shape.derivatives, strict=True)]

    def get_subdifferential(self, shape: PiecewiseQuadratic, point: Any) -> list[Interval]:
        near = [self._choose_piece(t, slope, True) for t, slope in zip(point.values, shape.derivatives, strict=True)]
        moves = [t - at for t, at in zip(point.values, near, strict=True)]
        each = zip(
            shape.derivatives, near, moves, shape.apply_matrix(moves), shape.get_subdifferential(near), strict=True
        )
        result = []
        for slope, at, move, row, (lower, upper) in each:
            change = slope.pieces[slope.find_piece(at)][0] * move + row
            result.append((None if lower is None else lower + change, None if upper is None else upper + change))
        return result

    def choose_subgradient(self, parts: list[Summand], point: Any, label: str, env: Env) -> Any:
        self.require_rational(parts)
        return ExactInterpreter.choose_subgradient(self, parts, point, label, env)

    def compute_prox(self, parts: list[Summand], step: Any, point: Any, env: Env) -> Any:
        if not any(isinstance(value, Ratio) for value in (step, *point.values)):
            return super().compute_prox(parts, step, point, env)
        self.require_rational(parts)
        shape = self.sum_explicit_members(parts, env)
        if shape.matrix or not (shape.is_monotone() and self.implies_sign(step, ">")):
            raise Unsupported("a proximal step at an unknown point needs a separable convex function")
        return self.make_vector(
            [
                self._compute_scalar_prox(slope, step, y)
                for slope, y in zip(shape.derivatives, point.values, strict=True)
            ]
        )

    def _compute_scalar_prox(self, slope: PiecewiseDerivative, step: Any, y: Any) -> Any:
        answers = _list_corners(slope)
        cases = [
            _make_interval_constraints((y - corner) / step, slope.get_subdifferential(corner), ">=")
            for corner in answers
        ]
        for span in split_at_knots(slope.knots, slope.lower, slope.upper):
            a, b = slope.pieces[slope.find_piece(get_interior_point(span))]
            answers.append((y - step * b) / (1 + step * a))
            cases.append(_make_interval_constraints(answers[-1], span, ">"))
        return answers[self._assume_case(cases)]


def _is_point(interval: Interval) -> bool:
    return interval[0] is not None and interval[0] == interval[1]


def _list_corners(slope: PiecewiseDerivative) -> list[Any]:
    spans = split_at_knots(slope.knots, slope.lower, slope.upper)
    return list(dict.fromkeys(bound for span in spans for bound in span if bound is not None))


def _make_interval_constraints(t: Any, interval: Interval, sign: Sign) -> list[Constraint]:
    bounds = zip((1, -1), interval, strict=True)
    return [Constraint(side * (t - bound), sign) for side, bound in bounds if bound is not None]
