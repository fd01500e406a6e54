"""What the hypotheses of a file declare: sequences, draws, classes, and the index values at which relations hold."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from proofcheck.recheck.errors import require
from proofcheck.recheck.trees import (
    COMPARISONS,
    COUNTER,
    INDEXED,
    ITEMS,
    RANGES,
    Affine,
    Tree,
    require_affine,
    to_affine,
    walk_trees,
)

MAX_STEPS = 500
_INTEGER_DECLARATIONS = ("origin", "first_index", "rule_from", "draw_lag")
DECLARATIONS = (*_INTEGER_DECLARATIONS, "noise", "adapted", "empty_sums", "rule", "start", "bernoulli", "is", "obeys")

type IndexCondition = tuple[Affine, str]  # an integer expression, and ">=" or "!=" for its relation to 0


@dataclass(frozen=True)
class Rule:
    """The recurrence `name[variable + offset] = body`."""

    variable: Tree
    offset: int
    body: Tree


def _get_integer(tree: Tree) -> int:
    index = require_affine(tree, {})
    require(not index.multiples, "expected an integer in a declaration or a start")
    return index.constant


def _set_once[K, V](table: dict[K, V], key: K, value: V) -> None:
    require(table.setdefault(key, value) == value, f"{key} has two definitions")


class Statement:
    def __init__(self, hypotheses: Sequence[Tree], claim: Tree) -> None:
        require(claim.op in COMPARISONS, "the claim is not a comparison")
        require(all(hypothesis.sort == "R" for hypothesis in hypotheses), "a hypothesis is not a relation")
        self.hypotheses, self.claim = list(hypotheses), claim
        self.rules: dict[str, Rule] = {}
        self.starts: dict[tuple[str, int], Tree] = {}
        self.probabilities: dict[str, Tree] = {}
        self.random_sequences: dict[str, str] = {}  # "noise" or "adapted", by name
        self.integers: dict[tuple[str, str | None], int] = {}  # by declaration and name
        for hypothesis in hypotheses:
            self._declare(hypothesis)
        self.variables = claim.free.union(*(hypothesis.free for hypothesis in hypotheses))
        self.index_names = sorted(variable.data for variable in self.variables if variable.op == "index")

    def _declare(self, hypothesis: Tree) -> None:
        op, name, args = hypothesis.op, hypothesis.data, hypothesis.args
        if op == "rule":
            offset = require_affine(args[1].args[0], {}) if args[1].op in ITEMS else Affine()
            require(offset.multiples == ((args[0].data, 1),), "a rule must define the item at its index plus a number")
            _set_once(self.rules, args[1].data, Rule(args[0], offset.constant, args[2]))
        elif op == "start":
            require(args[0].op in ITEMS, "a start must define an item of a sequence")
            _set_once(self.starts, (args[0].data, _get_integer(args[0].args[0])), args[1])
        elif op == "bernoulli":
            _set_once(self.probabilities, name, args[0])
        elif op in ("noise", "adapted"):
            _set_once(self.random_sequences, name, op)
        elif op in _INTEGER_DECLARATIONS:
            _set_once(self.integers, (op, name), _get_integer(args[0]))

    @property
    def origin(self) -> int:
        return self.integers.get(("origin", None), 0)

    def get_first_index(self, name: str) -> int:
        return self.integers.get(("first_index", name), self.origin)

    def get_lag(self, name: str) -> int:
        """Return n such that item k + n of the draw or noise `name` is drawn in the step from k to k + 1."""
        return self.integers.get(("draw_lag", name), 0)

    def get_rule_start(self, name: str) -> int:
        return self.integers.get(("rule_from", name), self.origin + self.rules[name].offset)

    def get_regular_start(self, name: str) -> int:
        """Return the index from which the rule of `name` defines every item."""
        return max([self.get_rule_start(name), *(index + 1 for other, index in self.starts if other == name)])

    def get_definition(self, name: str, index: int) -> tuple[Tree, dict[Tree, int]] | None:
        """Return the tree that defines an item and the value of its rule's variable, or None if the item is free."""
        require(index <= MAX_STEPS, f"item {index} of {name} exceeds the limit of {MAX_STEPS} steps")
        if (name, index) in self.starts:
            return self.starts[name, index], {}
        rule = self.rules.get(name)
        return (
            (rule.body, {rule.variable: index - rule.offset}) if rule and index >= self.get_rule_start(name) else None
        )

    def list_reachable(self, *roots: Tree) -> list[Tree]:
        """Return the subtrees of `roots` and of the definitions of all sequences that they depend on."""
        trees: dict[Tree, None] = {}
        while batch := [tree for tree in walk_trees(*roots) if tree not in trees]:
            trees.update(dict.fromkeys(batch))
            names = {tree.data for tree in batch if tree.op in ITEMS}
            bodies = [rule.body for name, rule in self.rules.items() if name in names]
            roots = (*bodies, *(body for (name, _), body in self.starts.items() if name in names))
        return list(trees)

    @cached_property
    def recursive_names(self) -> frozenset[str]:
        return frozenset(
            name
            for name, rule in self.rules.items()
            if any(tree.op in ITEMS and tree.data == name for tree in self.list_reachable(rule.body))
        )

    def is_constant(self, tree: Tree) -> bool:
        """Return whether the parameters and indices alone determine the scalar `tree`."""
        return not any(
            part.sort != "S" or part.op == "coin" or (part.op == "term" and part.data in self.random_sequences)
            for part in self.list_reachable(tree)
        )

    def list_mentions(self, tree: Tree, bindings: Mapping[Tree, Any]) -> list[tuple[Tree, Affine]]:
        """Return the items and draws in `tree` with their indices; under a sum, at both bounds of its range."""
        mentions, stack, seen = [], [tree], set[Tree]()
        while stack:
            if (part := stack.pop()) in seen:
                continue
            seen.add(part)
            if part.op in INDEXED:
                mentions.append((part, require_affine(part.args[0], bindings)))
            elif part.op in RANGES:
                for bound in part.args[1:3]:
                    inner = {**bindings, part.args[0]: require_affine(bound, bindings)}
                    mentions += self.list_mentions(part.args[3], inner)
            else:
                stack += part.args
        return mentions

    def get_lead(self, item: Tree) -> float:
        """Return n such that `item` at index k depends only on the draws of the steps before k + n; −∞ for none."""
        if item.op in ITEMS and item.data in self.rules:
            return self._rule_leads[item.data]
        return self._get_declared_lead(item)

    def _get_declared_lead(self, item: Tree) -> float:
        if item.op not in ITEMS or self.random_sequences.get(item.data) == "noise":
            return 1 - self.get_lag(item.data)
        return 0 if item.op == "iterate" or item.data in self.random_sequences else -math.inf

    @cached_property
    def _rule_leads(self) -> Mapping[str, float]:
        """The least fixed point of: an item is known once everything in its definition is."""
        leads = dict.fromkeys(self.rules, -math.inf)
        no_bindings: dict[Tree, Affine] = {}
        definitions = [
            (name, Affine(index), body, no_bindings) for (name, index), body in self.starts.items() if name in leads
        ]
        counter = Affine.from_name(COUNTER)
        definitions += [(name, counter + r.offset, r.body, {r.variable: counter}) for name, r in self.rules.items()]
        mentions = [
            (name, at, *m) for name, at, body, bindings in definitions for m in self.list_mentions(body, bindings)
        ]
        for _ in range(2 * len(leads) + 2):
            previous = dict(leads)
            for name, defined_at, item, index in mentions:
                lead = leads[item.data] if item.op in ITEMS and item.data in leads else self._get_declared_lead(item)
                distance = index - defined_at
                if (
                    distance.get_factor(COUNTER) < 0
                ):  # an item at a fixed index is latest relative to the rule's first use
                    distance = distance.substitute(COUNTER, Affine(self.get_rule_start(name) - self.rules[name].offset))
                if lead > -math.inf and not self.is_deterministic_start(item, index):
                    leads[name] = max(leads[name], math.inf if distance.multiples else lead + distance.constant)
            if leads == previous:
                return leads
        return dict.fromkeys(leads, math.inf)

    def is_deterministic_start(self, item: Tree, index: Affine) -> bool:
        """Return whether `item` at `index` is a free item that no draw affects."""
        if item.op not in ITEMS or index.multiples or self.get_definition(item.data, index.constant) is not None:
            return False
        return item.data in self.rules or (index.constant <= 0 and self.random_sequences.get(item.data) != "noise")

    def generate_conditions(
        self, tree: Tree, bindings: Mapping[Tree, Any], names: set[str]
    ) -> Iterator[IndexCondition]:
        """Yield the conditions on the variables `names` under which `tree` is stated.

        Its items exist, its sums are not empty, and its integer denominators are not zero.
        """
        for index, relation in self._generate_all_conditions(tree, bindings):
            if names & {name for name, _ in index.multiples}:
                yield index, relation

    def _generate_all_conditions(self, tree: Tree, bindings: Mapping[Tree, Any]) -> Iterator[IndexCondition]:
        stack, seen = [tree], set[Tree]()
        while stack:
            if (part := stack.pop()) in seen or not any(variable.op == "index" for variable in part.free):
                continue
            seen.add(part)
            if part.op in RANGES:
                first, last = (require_affine(bound, bindings) for bound in part.args[1:3])
                yield last - first, ">="
                for bound in (first, last):
                    yield from self._generate_all_conditions(part.args[3], {**bindings, part.args[0]: bound})
            elif part.op in INDEXED:
                index = require_affine(part.args[0], bindings)
                yield index - self.get_first_index(part.data), ">="
                if part.op in ITEMS and self._is_formula(part.data):
                    rule = self.rules[part.data]
                    yield from self._generate_all_conditions(rule.body, {rule.variable: index - rule.offset})
            elif part.op in ("forall", "rule") and part.args[0].op == "index":
                inner = self._generate_all_conditions(
                    part.args[-1], {**bindings, part.args[0]: Affine.from_name(COUNTER)}
                )
                yield from (condition for condition in inner if not condition[0].get_factor(COUNTER))
            else:
                stack += part.args
                if part.op in ("div", "log"):
                    yield from ((factor, "!=") for factor in _generate_integer_factors(part.args[-1], bindings))

    def _is_formula(self, name: str) -> bool:
        """Return whether the rule of `name` is a mere abbreviation, which leaves no item free."""
        if name not in self.rules or name in self.recursive_names or any(other == name for other, _ in self.starts):
            return False
        if any((hypothesis.op, hypothesis.data) == ("empty_sums", name) for hypothesis in self.hypotheses):
            return False  # its sums may be empty, so its rule puts no condition on the index
        return self.rules[name].offset <= 0 or self.get_rule_start(name) == self.get_first_index(name)

    @cached_property
    def claim_conditions(self) -> list[IndexCondition]:
        """The claim is made at the integer values of its indices that satisfy these."""
        names = set(self.index_names)
        conditions = [(Affine.from_name(name), ">=") for name in self.index_names]
        conditions += self.generate_conditions(self.claim, {}, names)
        for hypothesis in self.hypotheses:
            conditions += [each for each in self.generate_conditions(hypothesis, {}, names) if each[1] == "!="]
            sides = [to_affine(side, {}) for side in hypothesis.args] if hypothesis.op in COMPARISONS else [None] * 2
            if sides[0] is not None and sides[1] is not None:
                gap = (sides[1] - sides[0]) * (-1 if hypothesis.op in ("ge", "gt") else 1)
                conditions.append((gap - (hypothesis.op in ("lt", "gt")), ">="))
        return conditions

    def list_class_hypotheses(self, function: Tree, is_component: bool) -> list[Tree]:
        """Return the `is` and `obeys` hypotheses on `function`, or on its components. One component stands for all."""
        subjects = [(each, each.args[0]) for each in self.hypotheses if each.op in ("is", "obeys")]
        if is_component:
            return [each for each, subject in subjects if subject.op == "component" and subject.args[0] == function]
        return [each for each, subject in subjects if subject == function]


def _generate_integer_factors(tree: Tree, bindings: Mapping[Tree, Any]) -> Iterator[Affine]:
    if (index := to_affine(tree, bindings)) is not None:
        yield index
    elif tree.op in ("mul", "sqrt", "pow", "div"):
        for factor in tree.args if tree.op == "mul" else tree.args[:1]:
            yield from _generate_integer_factors(factor, bindings)
