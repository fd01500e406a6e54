"""Evaluates trees on an instance, exactly."""

import math
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import reduce
from operator import add
from typing import Any

from proofcheck.recheck.coefficients import parse_fraction
from proofcheck.recheck.errors import CheckFailed, CheckUnsupported, require
from proofcheck.recheck.instance_oracles import InstanceOracles
from proofcheck.recheck.reals import Real, Reals, Symbolic, Vector, compute_power
from proofcheck.recheck.statement import MAX_STEPS, Statement
from proofcheck.recheck.trees import Tree, get_entry, make_tree, parse_table

MAX_DIMENSION, MAX_COMPONENTS = 2000, 100
LATE = 10**9  # an index near this stands for a generic late step: see `Run.begin_late_steps`
_MAX_OPERATIONS = 1_000_000
_POSITION = make_tree("index", data="#n")

type Draw = tuple[str, int]


class _OutcomeNeeded(Exception):
    def __init__(self, draw: Draw) -> None:
        self.draw = draw


@dataclass(frozen=True)
class Context:
    bindings: Mapping[Tree, Any] = field(default_factory=dict)
    outcomes: frozenset[tuple[Draw, int]] = frozenset()
    open_from: float = math.inf  # the draws from this step on are being enumerated; the others have the saved outcomes

    def bind(self, variable: Tree, value: Any) -> Context:
        return replace(self, bindings={**self.bindings, variable: value})


class Run:
    """One instance of a statement. `overrides` gives some parameters other values, and `scale` scales the instance."""

    def __init__(
        self,
        statement: Statement,
        data: Mapping[str, Any],
        reals: Reals,
        overrides: Mapping[Tree, Real | Tree],
        scale: Real = 1,
    ) -> None:
        self.statement, self.data, self.reals, self._overrides, self._scale = statement, data, reals, overrides, scale
        self.size, self.component_count = data["dimension"], data.get("components", 1)
        is_valid = type(self.size) is type(self.component_count) is int
        require(
            is_valid and 1 <= self.size <= MAX_DIMENSION and 1 <= self.component_count <= MAX_COMPONENTS,
            "the dimension or the number of components is out of range",
        )
        listed = [
            (op, name, value)
            for op, key in (("index", "indices"), ("which", "which"))
            for name, value in data.get(key, {}).items()
        ]
        require(
            all(type(value) is int and abs(value) < LATE // 2 for *_, value in listed),
            "an index is not a small integer",
        )
        self.root = Context({make_tree(op, data=name): value for op, name, value in listed})
        self.last_index = max([0, *data.get("indices", {}).values()])
        self._items = {
            (op, name, index): value for op in ("term", "iterate") for name, index, value in data.get(f"{op}s", ())
        }
        self.formulas = {name: parse_table(rows)[-1] for name, rows in data.get("formulas", {}).items()}
        self._saved_outcomes = {(name, index): outcome for name, index, outcome in data.get("draws", ())}
        irrationals = data.get("irrationals") or {"rows": [], "entries": []}
        trees = parse_table(irrationals["rows"])
        self._irrationals = {parse_fraction(number): get_entry(trees, row) for number, row in irrationals["entries"]}
        self._cache: dict[Hashable, Any] = {}
        self._operation_count = 0
        self._late_step: Real | None = None
        self.late_items: dict[tuple[str, int], Any] = {}  # the values of the recursive sequences at generic late steps
        self.oracles = InstanceOracles(self, statement, data, scale)

    def restart(self) -> Run:
        """Return the same run with nothing evaluated yet. It shares this run's tables."""
        run = Run(self.statement, self.data, self.reals, self._overrides, self._scale)
        run.oracles.members = self.oracles.members
        return run

    def read_number(self, data: Any) -> Real:
        number = parse_fraction(data)
        return self.evaluate(self._irrationals[number], Context()) if number in self._irrationals else number

    def read_vector(self, data: Any) -> Vector:
        require(len(data) == self.size, f"expected a vector of dimension {self.size}, got {len(data)} entries")
        return Vector(self.read_number(entry) * self._scale for entry in data)

    def evaluate_at(self, tree: Tree, variable: Tree | None, value: Any, context: Context | None) -> Any:
        context = context or self.root
        return self.evaluate(tree, context if variable is None else context.bind(variable, value))

    def evaluate(self, tree: Tree, context: Context) -> Any:
        values = [(variable, context.bindings.get(variable)) for variable in tree.variables]
        if any(isinstance(value, Vector) for _, value in values):
            return self._compute(tree, context)
        if (key := (tree, frozenset(values), context.outcomes, context.open_from)) not in self._cache:
            self._cache[key] = self._compute(tree, context)
        return self._cache[key]

    def evaluate_index(self, tree: Tree, context: Context) -> int:
        value = self.evaluate(tree, context)
        if isinstance(value, Symbolic) and self._late_step is not None:
            if isinstance(value := value - self._late_step, Symbolic):
                raise CheckUnsupported("an index grows faster than the step")
            value += LATE
        require(isinstance(value, Fraction) and value.denominator == 1, "an index or an exponent is not an integer")
        return int(value)

    def _compute(self, tree: Tree, context: Context) -> Any:
        self._operation_count += 1
        require(
            self._operation_count <= _MAX_OPERATIONS, f"the evaluation takes more than {_MAX_OPERATIONS} operations"
        )
        op, args = tree.op, tree.args
        match op:
            case "num":
                return tree.data
            case "param":
                return self._get_parameter(tree)
            case "index" | "which":
                value = context.bindings[tree]
                require(op == "index" or 0 <= value < self.component_count, "a component is out of range")
                return value - LATE + self._late_step if value > LATE // 2 else Fraction(value)
            case "point":
                return (
                    context.bindings[tree]
                    if tree in context.bindings
                    else self.read_vector(self.data["points"][tree.data])
                )
            case "zero":
                return Vector([Fraction(0)] * self.size)
            case "term" | "iterate":
                return self.get_item(op, tree.data, self.evaluate_index(args[0], context), context)
            case "draw" | "coin":
                return Fraction(self._get_outcome(tree, context))
            case "pow":
                if abs(exponent := self.evaluate_index(args[1], context)) > LATE // 2 and self._late_step is not None:
                    raise CheckUnsupported("an exponent grows with the step")
                if args[0].op == "norm" and exponent % 2 == 0:
                    vector = self.evaluate(args[0].args[0], context)
                    return compute_power(vector @ vector, exponent // 2)
                return compute_power(self.evaluate(args[0], context), exponent)
            case "sum" | "minover" | "maxover":
                return self._evaluate_range(tree, context)
            case "mean":
                terms = [self.evaluate(args[1], context.bind(args[0], n)) for n in range(self.component_count)]
                return reduce(add, terms) * Fraction(1, self.component_count)
            case "expect" | "expect_at":
                step = self.evaluate_index(args[0], context) if op == "expect_at" else -math.inf
                if self.late_items and step < LATE:
                    raise CheckUnsupported("an expectation at a late step averages over the run's history")
                branches = self.generate_branches(lambda branch: self.evaluate(args[-1], branch), context, step)
                return reduce(add, [value * probability for probability, value in branches])
            case "value" | "grad" | "subgrad" | "prox":
                index = [self.evaluate_index(index, context) for index in args[2:]] if op == "subgrad" else []
                return self.oracles.query(tree, context, tree.data and tree.data + "".join(f"[{n}]" for n in index))
        return self._apply(op, [self.evaluate(arg, context) for arg in args])

    def _apply(self, op: str, values: list[Any]) -> Any:
        match op:
            case "add":
                return reduce(add, values)
            case "mul":
                return values[1] * values[0]
            case "div":
                return values[0] * values[1] ** -1
            case "inner":
                return values[0] @ values[1]
            case "norm" | "sqrt":
                return self.reals.compute_root(values[0] @ values[0] if op == "norm" else values[0])
            case "exp" | "log":
                return self.reals.compute_transcendental(op, values[0])
            case "abs":
                return abs(values[0])
            case "min" | "max":
                return min(values) if op == "min" else max(values)
        raise CheckFailed(f"{op!r} has no value")

    def _get_parameter(self, tree: Tree) -> Real:
        value = self._overrides[tree] if tree in self._overrides else self.data["parameters"][tree.data]
        if isinstance(value, str):
            return parse_fraction(value)
        formula = parse_table(value)[-1] if isinstance(value, list) else value
        require(not isinstance(formula, Tree) or self.statement.is_constant(formula), "a parameter is not a constant")
        return self.evaluate(formula, self.root) if isinstance(formula, Tree) else formula

    def _evaluate_range(self, tree: Tree, context: Context) -> Any:
        first, last = (self.evaluate_index(bound, context) for bound in tree.args[1:3])
        if last - first > LATE // 4:
            raise CheckUnsupported("a range grows with the step")
        require(-(tree.op == "sum") <= last - first <= _MAX_OPERATIONS, f"a range from {first} to {last} has no value")
        terms = [self.evaluate(tree.args[3], context.bind(tree.args[0], n)) for n in range(first, last + 1)]
        if tree.op != "sum":
            return self._apply(tree.op[:3], terms)
        return reduce(add, terms, Vector([Fraction(0)] * self.size) if tree.sort == "V" else Fraction(0))

    def get_item(self, op: str, name: str, index: int, context: Context) -> Any:
        statement, is_late = self.statement, index > LATE // 2
        require(index >= statement.get_first_index(name), f"{name} has no item {index}")
        context = replace(context, bindings=self.root.bindings)
        if (name, index) in self.late_items:
            return self.late_items[name, index]
        if is_late and name in statement.rules:
            if name in statement.recursive_names and not any(
                key[0] == name and key[1] < index for key in self.late_items
            ):
                raise CheckUnsupported(f"no invariant bounds {name} at late steps")
            rule = statement.rules[name]
            return self.evaluate(rule.body, context.bind(rule.variable, index - rule.offset))
        if not is_late:
            self.last_index = max(self.last_index, index)
            if (definition := statement.get_definition(name, index)) is not None:
                return self.evaluate(definition[0], replace(context, bindings={**context.bindings, **definition[1]}))
        if (op, name, index) not in self._items and name in self.formulas:
            return self._evaluate_formula(make_tree(op, _POSITION, data=name), index, context)
        earlier = [key for key in self._items if key[:2] == (op, name) and key[2] <= index]
        require(earlier, f"the instance has no value for item {index} of {name}")
        value = self._items[max(earlier)]
        return self.read_vector(value) if op == "iterate" else parse_fraction(value)

    def _evaluate_formula(self, item: Tree, index: int, context: Context) -> Any:
        """Evaluate a free item's formula, which may use only the draws that are made before the item is known."""
        statement, formula = self.statement, self.formulas[item.data]
        require(formula.sort == item.sort, f"the formula for {item.data} has the wrong sort")
        if isinstance(self._scale, Symbolic):
            raise CheckUnsupported("an instance with formulas is scaled")
        is_noise = statement.random_sequences.get(item.data) == "noise"
        stage = (
            -math.inf
            if item.data in statement.rules or (index <= 0 and not is_noise)
            else index + statement.get_lead(item)
        )
        # With every draw open, the first one that the formula needs shows itself, and so on along each branch.
        inner = replace(context.bind(_POSITION, index), outcomes=frozenset(), open_from=math.inf)
        for _, (_, branch) in self.generate_branches(
            lambda branch: (self.evaluate(formula, branch), branch), inner, -math.inf
        ):
            is_adapted = all(self._get_step(draw) < stage for draw, _ in branch.outcomes)
            require(is_adapted, f"the formula for {item.data} uses a draw that is not yet made")
        return self.evaluate(formula, context.bind(_POSITION, index))

    def _get_step(self, draw: Draw) -> int:
        name, index = draw
        if name.startswith("#") and self.statement.random_sequences.get(name[1:]) != "noise":
            return index - 1
        return index - self.statement.get_lag(name.removeprefix("#"))

    def get_distribution(self, name: str) -> dict[int, Real]:
        """Return the possible outcomes of the draw `name` with their probabilities."""
        if name not in self.statement.probabilities and not name.startswith("#"):
            return dict.fromkeys(range(self.component_count), Fraction(1, self.component_count))
        probability = self.evaluate(self.statement.probabilities.get(name) or make_tree("param", data=name), self.root)
        require(0 <= probability <= 1, "a probability lies outside [0, 1]")
        return {outcome: p for outcome, p in ((0, 1 - probability), (1, probability)) if p > 0}

    def _get_outcome(self, tree: Tree, context: Context) -> int:
        name, index = draw = tree.data, self.evaluate_index(tree.args[0], context)
        is_coin = name in self.statement.probabilities or name.startswith("#")
        require(is_coin == (tree.op == "coin"), f"the draw {name} has no distribution")
        require(index >= self.statement.get_first_index(name), f"{name} has no draw {index}")
        self.last_index = self.last_index if index > LATE // 2 else max(self.last_index, index)
        outcomes, distribution = dict(context.outcomes), self.get_distribution(name)
        if draw not in outcomes and self._get_step(draw) >= context.open_from:
            raise _OutcomeNeeded(draw)
        outcome: int = outcomes.get(draw, self._saved_outcomes.get(draw, min(distribution)))
        require(outcome in distribution, f"the outcome of draw {index} of {name} is impossible")
        return outcome

    def generate_branches(self, compute: Any, context: Context, step: float) -> Iterator[tuple[Real, Any]]:
        """Yield the probability and the value of `compute` for each outcome of the draws from `step` on."""
        known = frozenset(pair for pair in context.outcomes if self._get_step(pair[0]) < step)
        pending: list[tuple[Real, Context]] = [
            (Fraction(1), replace(context, outcomes=known, open_from=min(step, context.open_from)))
        ]
        while pending:
            probability, branch = pending.pop()
            try:
                yield probability, compute(branch)
            except _OutcomeNeeded as needed:
                if self._get_step(needed.draw) < step:
                    raise
                for outcome, p in self.get_distribution(needed.draw[0]).items():
                    pending.append(
                        (probability * p, replace(branch, outcomes=branch.outcomes | {(needed.draw, outcome)}))
                    )

    def get_settled_step(self) -> int:
        """Return a step from which on every sequence follows its rule or formula, or repeats its last listed item."""
        statement = self.statement
        indices = [key[2] for key in self._items] + [index for _, index in statement.starts]
        indices += [*map(statement.get_regular_start, statement.rules), self.oracles.get_last_choice()]
        step = max([self.last_index, statement.origin, *indices]) + 1
        require(step <= MAX_STEPS + 1, f"the instance lists an item past step {MAX_STEPS}")
        return step

    def begin_late_steps(self, first: int) -> None:
        """From now on, the index LATE stands for any step from `first` on."""
        self._late_step = self.reals.get_unknown("step")
        self.reals.constrain(self._late_step - first, ">=")
