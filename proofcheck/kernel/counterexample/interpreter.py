"""The meaning of a tree, in any arithmetic: binders, sequences, draws and expectations.

The exact checker and the floating-point search share this interpreter. They supply the numbers and the oracles.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache, reduce
from itertools import product
from math import prod
from operator import add
from typing import Any, assert_never, cast

from proofcheck.errors import Rejected
from proofcheck.kernel.counterexample.instance import FORMULA_INDEX, Instance, ItemKey
from proofcheck.kernel.syntax import build, calculus
from proofcheck.kernel.syntax.node import Kind, Node
from proofcheck.kernel.syntax.operations import ValueOp
from proofcheck.kernel.syntax.setting import MAX_STEPS, Setting
from proofcheck.kernel.syntax.statement import compute_step_domain

MAX_WORK = 2_000_000  # subtrees evaluated
MAX_BRANCHES = 20_000  # of one tree of draws

type Env = Mapping[Node, Any]  # index and component variables to integers, point variables to a `Bound`

_split_summands = lru_cache(maxsize=4096)(calculus.split_summands)
_get_step_domain = lru_cache(maxsize=256)(compute_step_domain)
_expand_gradient = lru_cache(maxsize=256)(calculus.expand_gradient)


@dataclass(frozen=True, eq=False)
class BoundVector:
    """The value of a point variable. Vectors cannot be hashed; this is, by identity."""

    vector: Any


@dataclass(frozen=True)
class Summand:
    """One term of a function: a component of a declared function, operator or set, its adjoint, or a `lambda`."""

    weight: Any
    node: Node
    component: int = 0
    adjoint: bool = False


def parse_label_step(label: str) -> int:
    """Return the step in the `label` of a subgradient, such as "g[3]", or −1 if it has none."""
    result = re.search(r"\[(\d{1,9})\]$", label)
    return int(result[1]) if result else -1


class Interpreter(ABC):
    def __init__(self, setting: Setting, instance: Instance, limit: int = MAX_WORK) -> None:
        self.setting, self.instance, self.limit = setting, instance, limit
        self.env: Env = {
            **{build.make_leaf("index", name): value for name, value in instance.indices.items()},
            **{build.make_leaf("which", name): value for name, value in instance.which.items()},
        }
        self.outcomes = dict(instance.draws)
        self.last_index = 0  # the greatest index of an item or a draw evaluated so far
        self.work = 0
        self._used: list[ItemKey] = []  # a stack of the draws that the current computations have used
        self._depends: dict[Hashable, tuple[ItemKey, ...]] = {}
        self._values: dict[Hashable, Any] = {}
        self._certain: dict[Hashable, Any] = {}  # the results that depend on no draw

    @abstractmethod
    def make_number(self, value: Fraction | int) -> Any: ...
    @abstractmethod
    def make_zero_vector(self) -> Any: ...
    @abstractmethod
    def multiply(self, scalar: Any, other: Any) -> Any: ...
    @abstractmethod
    def compute_inner_product(self, left: Any, right: Any) -> Any: ...
    @abstractmethod
    def raise_to_power(self, base: Any, exponent: int) -> Any: ...
    @abstractmethod
    def apply_function(self, op: str, args: Sequence[Any]) -> Any:
        """One of sqrt, abs, exp, log, min and max."""

    @abstractmethod
    def get_free_variable(self, node: Node) -> Any:
        """A parameter or a free point."""

    @abstractmethod
    def get_free_item(self, op: str, name: str, index: int) -> Any: ...
    @abstractmethod
    def get_bernoulli_distribution(self, probability: Any) -> list[tuple[int, Any]]:
        """Return the possible outcomes of a Bernoulli variable, with their probabilities."""

    @abstractmethod
    def count_members(self, name: str) -> int:
        """Return the number of members of the function `name`: one per component, or one."""

    @abstractmethod
    def query_oracle(self, op: str, part: Summand, point: Any) -> Any:
        """Return the `value` or `grad` of a declared part, without its weight."""

    @abstractmethod
    def choose_subgradient(self, parts: list[Summand], point: Any, label: str, env: Env) -> Any: ...
    @abstractmethod
    def compute_prox(self, parts: list[Summand], step: Any, point: Any, env: Env) -> Any: ...

    def add_terms(self, terms: Sequence[Any]) -> Any:
        return reduce(add, terms)

    def evaluate_node(self, node: Node, env: Env) -> Any:
        key: Hashable = node.digest
        if len(node.free) == 1:
            key = key, env.get(*node.free)
        elif node.free:
            key = key, frozenset([(variable.digest, env.get(variable)) for variable in node.free])
        result = self._certain.get(key)
        return self._compute_memoized(key, self._compute_node, node, env) if result is None else result

    def _compute_memoized(self, key: Hashable, compute: Callable[[Any, Any], Any], first: Any, second: Any) -> Any:
        """Compute once for each outcome of the draws that the result depends on.

        No operation skips an argument, so which draws those are does not depend on their outcomes.
        """
        used = self._used
        if self._depends and (draws := self._depends.get(key)) is not None:
            result = self._values.get((key, *map(self.outcomes.get, draws)))
            if result is not None:
                used += draws
                return result
        self.work += 1
        if self.work > self.limit:
            raise Rejected(f"the evaluation takes more than {self.limit} operations")
        start = len(used)
        result = compute(first, second)
        if len(used) == start:
            self._certain[key] = result
            return result
        used[start:] = self._depends[key] = draws = tuple(sorted(set(used[start:])))
        self._values[(key, *map(self.outcomes.get, draws))] = result
        return result

    def track_draws(self, compute: Callable[..., Any], *args: Any) -> tuple[Any, tuple[ItemKey, ...]]:
        """Return `compute(*args)` and the draws that it depends on."""
        start = len(self._used)
        try:
            return compute(*args), tuple(sorted(set(self._used[start:])))
        finally:
            del self._used[start:]

    def evaluate_constant(self, node: Node, env: Env) -> Any:
        result, draws = self.track_draws(self.evaluate_node, node, env)
        if draws:
            raise Rejected("a parameter, a probability or the constant of a class depends on a draw")
        return result

    def _compute_node(self, node: Node, env: Env) -> Any:
        if node.kind is not Kind.SCALAR and node.kind is not Kind.VECTOR:
            raise Rejected(f"'{node.op}' has no value")
        op, args = cast("ValueOp", node.op), node.args
        match op:
            case "add":
                return self.add_terms([self.evaluate_node(arg, env) for arg in args])
            case "mul":
                return self.multiply(self.evaluate_node(args[0], env), self.evaluate_node(args[1], env))
            case "num":
                return self.make_number(node.number)
            case "param" | "point":
                return env[node].vector if node in env else self.get_free_variable(node)
            case "div":
                numerator = self.evaluate_node(args[0], env)
                return self.multiply(self.raise_to_power(self.evaluate_node(args[1], env), -1), numerator)
            case "term" | "iterate":
                key = op, node.data, self.evaluate_index(args[0], env)
                result = self._certain.get(key)
                return self._compute_memoized(key, self._compute_item, node, key[2]) if result is None else result
            case "named":
                return self.evaluate_node(args[0], env)
            case "inner":
                return self.compute_inner_product(self.evaluate_node(args[0], env), self.evaluate_node(args[1], env))
            case "pow":
                base, exponent = build.strip_names(args[0]), self.evaluate_integer(args[1], env)
                if base.op == "norm" and exponent % 2 == 0:
                    vector = self.evaluate_node(base.args[0], env)
                    return self.raise_to_power(self.compute_inner_product(vector, vector), exponent // 2)
                return self.raise_to_power(self.evaluate_node(base, env), exponent)
            case "norm":
                vector = self.evaluate_node(args[0], env)
                return self.apply_function("sqrt", [self.compute_inner_product(vector, vector)])
            case "sqrt" | "abs" | "exp" | "log" | "min" | "max":
                return self.apply_function(op, [self.evaluate_node(arg, env) for arg in args])
            case "value" | "grad":
                return self.query_sum(op, self.evaluate_summands(args[0], env), self.evaluate_node(args[1], env), env)
            case "subgrad":
                label = node.name + (f"[{self.evaluate_step(args[2], env)}]" if args[2:] else "")
                return self.choose_subgradient(
                    self.evaluate_summands(args[0], env), self.evaluate_node(args[1], env), label, env
                )
            case "prox":
                return self.compute_prox(
                    self.evaluate_summands(args[0], env),
                    self.evaluate_node(args[1], env),
                    self.evaluate_node(args[2], env),
                    env,
                )
            case "zero":
                return self.make_zero_vector()
            case "index":
                return self.make_number(self.evaluate_index(node, env))
            case "coin":
                return self.make_number(self._get_outcome(node, env))
            case "sum" | "minover" | "maxover":
                return self._evaluate_range(node, env)
            case "mean":
                count = self.instance.components
                terms = [self.evaluate_node(args[1], {**env, args[0]: component}) for component in range(count)]
                return self.multiply(self.make_number(Fraction(1, count)), self.add_terms(terms))
            case "expect" | "expect_at":
                return self._evaluate_expectation(args[-1], env, self.evaluate_step(args[0], env) if args[1:] else None)
            case _:
                assert_never(op)

    def evaluate_index(self, node: Node, env: Env) -> Any:
        result = build.to_affine(node)
        if result is None or not result[0].keys() <= env.keys():
            raise Rejected("an index or an exponent has no integer value")
        return result[1] + sum([count * env[variable] for variable, count in result[0].items()])

    def evaluate_integer(self, node: Node, env: Env) -> int:
        return int(self.evaluate_index(node, env))

    def evaluate_step(self, node: Node, env: Env) -> int:
        """Evaluate an index that only distinguishes the draws and subgradients of different steps."""
        return self.evaluate_integer(node, env)

    def _evaluate_range(self, node: Node, env: Env) -> Any:
        variable, body = node.args[0], node.args[3]
        first, last = self.evaluate_integer(node.args[1], env), self.evaluate_integer(node.args[2], env)
        if not first - (node.op == "sum") <= last < first + MAX_WORK:
            raise Rejected(f"a range from {first} to {last} has no value")
        terms = [self.evaluate_node(body, {**env, variable: index}) for index in range(first, last + 1)]
        if node.op != "sum":
            return self.apply_function(node.op[:3], terms)
        return (
            self.add_terms(terms)
            if terms
            else self.make_zero_vector()
            if body.kind is Kind.VECTOR
            else self.make_number(0)
        )

    def _record_index(self, name: str, index: int) -> None:
        if not self.setting.get_first_index(name) <= index <= MAX_STEPS:
            raise Rejected(f"{name} has no item {index}")
        self.last_index = max(self.last_index, index)

    def _compute_item(self, node: Node, index: Any) -> Any:
        return self.evaluate_item(node.op, node.name, index)

    def evaluate_item(self, op: str, name: str, index: int) -> Any:
        self._record_index(name, index)
        rule = self.setting.rules.get(name)
        if rule is not None and index >= rule.first:
            return self.evaluate_node(rule.body, {**self.env, rule.variable: index - rule.offset})
        definition = self.setting.get_definition(name, index)
        return self.get_free_item(op, name, index) if definition is None else self.evaluate_node(definition, self.env)

    def evaluate_formula(self, op: str, name: str, index: int) -> Any:
        """Evaluate the instance's formula for a free item. It may use only the draws that its stage allows."""
        formula = self.instance.formulas[name]
        value, draws = self.track_draws(self.evaluate_node, formula, {**self.env, FORMULA_INDEX: index})
        item = build.make_item(op, name, index)
        may_be_random = draws and name not in self.setting.rules and (index > 0 or self.setting.is_noise(item))
        lead = self.setting.get_stage_offset(item) if may_be_random else None
        if formula.kind is not item.kind or any(
            lead is None or self._get_draw_step(draw) >= index + lead for draw in draws
        ):
            raise Rejected(f"the formula for {name} is of the wrong kind, or uses a draw that is not yet made")
        self._used += draws
        return value

    def _get_draw_step(self, draw: ItemKey) -> int:
        """Return the step in which `draw` is made. The private draw n of a sequence is made just before its item n."""
        name, index = draw
        owner = name.removeprefix("#")
        if owner == name or any(self.setting.is_noise(build.make_item(op, owner, 0)) for op in ("iterate", "term")):
            return index - self.setting.get_draw_lag(owner)
        return index - 1

    def _get_distribution(self, name: str) -> list[tuple[int, Any]]:
        probability = build.make_leaf("param", name) if name.startswith("#") else self.setting.probabilities.get(name)
        if probability is None:
            count = self.instance.components
            return [(component, self.make_number(Fraction(1, count))) for component in range(count)]
        return self.get_bernoulli_distribution(self.evaluate_constant(probability, self.env))

    def _get_outcome(self, node: Node, env: Env) -> int:
        name, index = key = node.name, self.evaluate_step(node.args[0], env)
        self._record_index(name, index)
        if (name.startswith("#") or name in self.setting.probabilities) != (node.op == "coin"):
            raise Rejected(f"the draw {name} has no distribution")
        possible = [outcome for outcome, _ in self._get_distribution(name)]
        outcome = self.outcomes.setdefault(key, possible[0])
        if outcome not in possible:
            raise Rejected(f"draw {index} of {name} cannot have the outcome {outcome}")
        self._used.append(key)
        return outcome

    def enumerate_outcomes(self, draws: Sequence[ItemKey]) -> Iterator[Any]:
        """Set these draws to each of their joint outcomes in turn, and yield its probability."""
        distributions = [self._get_distribution(name) for name, _ in draws]
        if prod(map(len, distributions)) > MAX_BRANCHES:
            raise Rejected(f"the tree of draws has more than {MAX_BRANCHES} branches")
        saved_outcomes = {draw: self.outcomes[draw] for draw in draws}
        try:
            for branch in product(*distributions):
                self.outcomes.update(zip(draws, [outcome for outcome, _ in branch], strict=True))
                yield reduce(self.multiply, [probability for _, probability in branch], self.make_number(1))
        finally:
            self.outcomes.update(saved_outcomes)

    def _evaluate_expectation(self, body: Node, env: Env, step: int | None) -> Any:
        result, draws = self.track_draws(self.evaluate_node, body, env)
        averaged = [draw for draw in draws if step is None or self._get_draw_step(draw) >= step]
        self._used += set(draws).difference(averaged)
        if not averaged:
            return result
        terms = [
            self.multiply(probability, self.track_draws(self.evaluate_node, body, env)[0])
            for probability in self.enumerate_outcomes(averaged)
        ]
        return self.add_terms(terms)

    def evaluate_summands(self, function: Node, env: Env) -> list[Summand]:
        result: list[Summand] = []
        for factor, node in _split_summands(function):
            weight, adjoint = self.evaluate_node(factor, env), node.op == "adjoint"
            node = build.strip_names(node.args[0]) if adjoint else node
            base = build.strip_names(node.args[0]) if node.op == "component" else node
            if node.op == "lambda" and not adjoint:
                result.append(Summand(weight, node))
            elif base.args:
                raise Rejected("only a declared function or operator has components or an adjoint")
            elif node.op == "component":
                component = self._get_outcome(node.args[1], env) if node.args[1].op == "draw" else env.get(node.args[1])
                if component is None or not 0 <= component < self.instance.components:
                    raise Rejected(f"{base.name} has no component {component}")
                result.append(Summand(weight, base, component % self.count_members(base.name), adjoint))
            else:
                count = self.count_members(base.name)
                share = self.multiply(self.make_number(Fraction(1, count)), weight)
                result.extend(Summand(share, base, component, adjoint) for component in range(count))
        return result

    def query_sum(self, op: str, parts: Sequence[Summand], point: Any, env: Env) -> Any:
        """Return the `value` or `grad` of the sum of `parts` at `point`."""
        terms = []
        for part in parts:
            if part.node.op == "lambda":
                variable, body = part.node.args
                body = body if op == "value" else _expand_gradient(part.node, variable)
                terms.append(
                    self.multiply(part.weight, self.evaluate_node(body, {**env, variable: BoundVector(point)}))
                )
            else:
                terms.append(self.multiply(part.weight, self.query_oracle(op, part, point)))
        return self.add_terms(terms)

    def instantiate_hypothesis(self, hypothesis: Node, env: Env, last: int) -> Iterator[tuple[Node, Env]]:
        """Yield the instances of `hypothesis` for each component and each step up to `last`; points stay quantified."""
        if hypothesis.op != "forall" or hypothesis.args[0].op == "point":
            yield hypothesis, env
            return
        variable, body = hypothesis.args
        for value in range(self.instance.components if variable.op == "which" else last + 1):
            inner = {**env, variable: value}
            if variable.op == "which" or _get_step_domain(self.setting, variable, body).contains(_Indices(inner)):
                yield from self.instantiate_hypothesis(body, inner, last)


class _Indices(dict[Node, int]):
    def __missing__(self, variable: Node) -> int:
        raise Rejected(f"the index {variable.name} has no value")
