"""Evaluates a tree to its normal form: a linear combination of monomials in atoms."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from proofcheck.recheck.atoms import Algebra, Dependency, list_counters
from proofcheck.recheck.averaging import Averaging
from proofcheck.recheck.coefficients import Coefficient
from proofcheck.recheck.errors import CheckUnsupported, require
from proofcheck.recheck.functions import FunctionBuilder
from proofcheck.recheck.identity import Form, combine_forms
from proofcheck.recheck.nonlinear import NonlinearScalars
from proofcheck.recheck.oracles import Oracles
from proofcheck.recheck.scopes import Bindings, Coin, OutcomeNeeded, Scope, Unrolling, Usage
from proofcheck.recheck.statement import MAX_STEPS, Statement
from proofcheck.recheck.trees import COUNTER, ITEMS, Affine, Tree, make_number, make_tree, require_affine

_MAX_COINS = 10
_TWO = make_number(2)


def is_square(tree: Tree) -> bool:
    """Return whether `tree` is a square, or a mean of squares."""
    return (
        is_square(tree.args[-1])
        if tree.op in ("expect", "expect_at", "mean")
        else tree.op == "pow" and tree.args[1] == _TWO
    )


class Normalizer:
    """The normal forms of one case. `base` binds the indices that the case fixes."""

    def __init__(self, statement: Statement, algebra: Algebra, base: Bindings, view: Unrolling, usage: Usage) -> None:
        self.statement, self.algebra, self.base, self.view, self.usage = statement, algebra, base, view, usage
        self.averaging, self.nonlinear = Averaging(algebra), NonlinearScalars(algebra)
        self.oracles = Oracles(algebra, statement)
        self.functions = FunctionBuilder(self)
        self.definitions: dict[Tree, Tree | Form] = {}  # parameters that stand for something else
        self.cache: dict[Hashable, Form] = {}
        self._one = algebra.field.one

    @contextmanager
    def presuppose_terms(self) -> Iterator[None]:
        """Inside, terms are the statement's own, so their subgradients and proximal points exist."""
        previous, self.oracles.is_stated = self.oracles.is_stated, True
        try:
            yield
        finally:
            self.oracles.is_stated = previous

    def evaluate(self, tree: Tree, bindings: Bindings, scope: Scope) -> Form:
        values = ((variable, bindings[variable]) for variable in tree.variables if variable in bindings)
        relevant = frozenset((v, self.algebra.freeze(value) if v.op == "point" else value) for v, value in values)
        counters = self.algebra.counters
        if all(isinstance(value, Affine) and not list_counters(value) for _, value in relevant):
            self.algebra.counters = {}  # the term is the same inside and outside the enclosing sums
        try:
            if (key := (tree, scope, relevant, *self.algebra.counters.items())) not in self.cache:
                self.cache[key] = self._compute(tree, bindings, scope)
            return self.cache[key]
        finally:
            self.algebra.counters = counters

    def evaluate_coefficient(self, tree: Tree, bindings: Bindings, scope: Scope) -> Coefficient:
        """Evaluate a scalar that no enclosing expectation averages."""
        form = self.evaluate(tree, bindings, scope)
        if any(form) and self.is_averaged(form, scope):
            raise CheckUnsupported("a random scalar enters an expectation other than linearly")
        if any(form) and is_square(tree):
            self.nonlinear.assume(form, ">=")
        return self.nonlinear.promote(form)

    def evaluate_constant(self, tree: Tree) -> Coefficient:
        """Evaluate a probability or the constant of a class."""
        value = self.evaluate_coefficient(tree, self.base, Scope())
        if self.algebra.get_coefficient_dependencies(value):
            raise CheckUnsupported("a probability or the constant of a class depends on a draw or a component")
        return value

    def evaluate_component(self, tree: Tree, bindings: Bindings, scope: Scope) -> Dependency:
        if tree.op == "which":
            component: Dependency = bindings.get(tree, Dependency("fixed", tree.data))
        else:
            step = self._record_item(tree, bindings) - self.statement.get_lag(tree.data)
            if list_counters(step) and scope.redrawn is not None:
                raise CheckUnsupported("a sum of free length lies inside an expectation at a random point")
            component = (
                Dependency("draw", tree.data, step)
                if scope.redrawn is None
                else Dependency("bound", (scope.redrawn, tree.data), step)
            )
        self.usage.components[component] = None
        return component

    def is_averaged(self, form: Form, scope: Scope) -> bool:
        dependencies = self.algebra.get_dependencies(form)
        if any(dependency.kind == "bound" for dependency in dependencies):
            return True
        return scope.floor is not None and not self.averaging.is_known(
            dependencies, None if scope.is_total else scope.floor
        )

    def get_probability(self, coin: Coin, outcome: int) -> Coefficient:
        require(coin.name in self.statement.probabilities, f"the Bernoulli variable {coin.name} has no probability")
        probability = self.evaluate_constant(self.statement.probabilities[coin.name])
        return probability if outcome else 1 - probability

    def _compute(self, tree: Tree, bindings: Bindings, scope: Scope) -> Form:
        algebra, nonlinear, args = self.algebra, self.nonlinear, tree.args

        def get_form(arg: Tree) -> Form:
            return self.evaluate(arg, bindings, scope)

        def get_coefficient(arg: Tree) -> Coefficient:
            return self.evaluate_coefficient(arg, bindings, scope)

        match tree.op:
            case "add":
                return combine_forms([(self._one, get_form(arg)) for arg in args])
            case "mul" if tree.sort == "V":
                return combine_forms([(get_coefficient(args[0]), get_form(args[1]))])
            case "mul":
                factor, other = sorted(
                    args, key=lambda arg: (any(get_form(arg)), self.is_averaged(get_form(arg), scope))
                )
                if any(get_form(factor)) and not self.is_averaged(get_form(other), scope):
                    return algebra.from_coefficient(get_coefficient(factor) * get_coefficient(other))
                return combine_forms([(get_coefficient(factor), get_form(other))])
            case "div":
                return combine_forms([(nonlinear.invert(get_coefficient(args[1])), get_form(args[0]))])
            case "inner":
                return algebra.compute_inner_product(*map(get_form, args))
            case "point":
                return bindings[tree] if tree in bindings else algebra.make_atom(("point", tree.data), (), True)
            case "zero":
                return {}
            case "param" if tree in self.definitions:
                definition = self.definitions[tree]
                return self.evaluate(definition, self.base, Scope()) if isinstance(definition, Tree) else definition
            case "pow":
                return self._evaluate_power(tree, bindings, scope)
            case "norm":
                return self.compute_norm(get_form(args[0]), scope)
            case "min" | "max":
                return self._compute_extreme(tree.op, [get_form(arg) for arg in args], scope)
            case "term" | "iterate":
                return self._evaluate_item(tree, bindings, scope)
            case "value" | "grad" | "subgrad" | "prox":
                if not algebra.counters and not any(v.op != "index" and v in bindings for v in args[-1].variables):
                    indices = frozenset((v, bindings[v]) for v in args[-1].variables if v in bindings)
                    self.usage.points.update(
                        dict.fromkeys([(args[-1], indices, scope)] if args[-1].sort == "V" else [])
                    )
                return self.functions.query(tree, bindings, scope)
            case "sum" | "minover" | "maxover":
                return self._evaluate_range(tree, bindings, scope)
            case "mean":
                component = Dependency("bound", scope.depth)
                body = self.evaluate(args[1], {**bindings, args[0]: component}, replace(scope, depth=scope.depth + 1))
                return self.averaging.average_component(body, component)
            case "expect" | "expect_at":
                return self._evaluate_expectation(tree, bindings, scope)
            case "num":
                value = algebra.field.from_number(tree.data)
            case "param":
                value = algebra.get_parameter(tree)
            case "index":
                value = algebra.from_affine(require_affine(tree, bindings))
            case "sqrt":
                value = nonlinear.compute_root(get_coefficient(args[0]), is_square(args[0]))
            case "abs":
                value = nonlinear.compute_extreme([get_coefficient(args[0]), -get_coefficient(args[0])], 1)
            case "exp":
                steps = [require_affine(variable, bindings) for variable in tree.free if variable.op == "index"]
                names = sorted({name for index in steps for name, _ in index.multiples})
                value = nonlinear.compute_exponential(get_coefficient(args[0]), names)
            case "log":
                value = nonlinear.compute_logarithm(get_coefficient(args[0]))
            case "coin":
                value = self._evaluate_coin(tree, bindings, scope)
            case _:
                raise CheckUnsupported(f"{tree.op!r} has no normal form")
        return algebra.from_coefficient(value)

    def _evaluate_power(self, tree: Tree, bindings: Bindings, scope: Scope) -> Form:
        base, exponent = tree.args[0], require_affine(tree.args[1], bindings)
        if exponent == Affine(1):
            return self.evaluate(base, bindings, scope)
        if base.op == "norm" and not exponent.multiples and exponent.constant % 2 == 0:
            if exponent.constant == 2:
                vector = self.evaluate(base.args[0], bindings, scope)
                return self.algebra.compute_inner_product(vector, vector)
            base, exponent = make_tree("pow", base, _TWO), Affine(exponent.constant // 2)
        elif exponent == Affine(2) and base.op in ("mul", "div") and not self.statement.is_constant(base):
            return self.evaluate(
                make_tree(base.op, *(make_tree("pow", arg, _TWO) for arg in base.args)), bindings, scope
            )
        value = self.nonlinear.compute_power(self.evaluate_coefficient(base, bindings, scope), exponent)
        return self.algebra.from_coefficient(value)

    def compute_norm(self, vector: Form, scope: Scope) -> Form:
        square = self.algebra.compute_inner_product(vector, vector)
        if self.is_averaged(square, scope):
            return self.algebra.make_atom(
                ("norm", self.algebra.freeze(square)), self.algebra.get_dependencies(square), False
            )
        return self.algebra.from_coefficient(
            self.nonlinear.compute_root(self.nonlinear.promote(square), is_square=True)
        )

    def _compute_extreme(self, op: str, terms: Sequence[Form], scope: Scope) -> Form:
        algebra = self.algebra
        if len(terms) == 1:
            return terms[0]
        if not any(map(any, terms)):
            values = [self.nonlinear.promote(term) for term in terms]
            return algebra.from_coefficient(self.nonlinear.compute_extreme(values, 1 if op == "max" else -1))
        dependencies = frozenset[Dependency]().union(*map(algebra.get_dependencies, terms))
        return algebra.make_atom((op, frozenset(map(algebra.freeze, terms))), dependencies, False)

    def _record_item(self, tree: Tree, bindings: Bindings) -> Affine:
        index = require_affine(tree.args[0], bindings)
        if not list_counters(index):
            self.usage.items[tree.data, index] = None
        return index

    def _get_branch(self, dependencies: Sequence[Dependency] | frozenset[Dependency], scope: Scope) -> Hashable:
        """Return the outcomes that something with `dependencies` may depend on, once those in view are all fixed."""
        stages = [dependency.stage for dependency in dependencies if dependency.is_random]
        if scope.floor is None or any(map(list_counters, stages)):
            return None
        for distance in (stage - scope.floor for stage in stages):
            for offset in range(0 if distance.multiples else distance.constant):
                for coin in (Coin(name, scope.floor + offset) for name in sorted(self.statement.probabilities)):
                    if coin not in dict(scope.outcomes):
                        raise OutcomeNeeded(coin)
        is_later = self.averaging.is_known
        return frozenset(pair for pair in scope.outcomes if not is_later(dependencies, pair[0].step)) or None

    def _evaluate_coin(self, tree: Tree, bindings: Bindings, scope: Scope) -> Coefficient:
        coin = Coin(tree.data, self._record_item(tree, bindings) - self.statement.get_lag(tree.data))
        if coin in (outcomes := dict(scope.outcomes)):
            return self.algebra.field.from_number(outcomes[coin])
        if scope.floor is not None and not (distance := coin.step - scope.floor).multiples and distance.constant >= 0:
            raise OutcomeNeeded(coin)
        # Unless it is provably earlier, it may be one of the variables whose outcome this branch fixes.
        dependencies = [Dependency("past", None, coin.step + 1), *list_counters(coin.step)]
        value = self.algebra.get_parameter((coin, self._get_branch(dependencies, scope)), dependencies)
        self.algebra.constrain(value * (1 - value), "==")
        return value

    def _evaluate_item(self, tree: Tree, bindings: Bindings, scope: Scope) -> Form:
        statement, index = self.statement, self._record_item(tree, bindings)
        if (definition := self._find_definition(tree.data, index)) is not None:
            require(definition[0].sort == tree.sort, f"{tree.data} names both scalars and vectors")
            with self.presuppose_terms():
                return self.evaluate(definition[0], {**self.base, **definition[1]}, scope)
        dependencies, lead = list_counters(index), statement.get_lead(tree)
        if lead == float("inf"):
            raise CheckUnsupported(f"the definition of {tree.data} uses draws that are unrelated to its index")
        if lead > float("-inf") and not statement.is_deterministic_start(tree, index):
            dependencies.append(Dependency("past", None, index + int(lead)))
        if statement.is_constant(make_tree(tree.op, make_number(0), data=tree.data)):
            return self.algebra.from_coefficient(self.algebra.get_parameter(("item", tree.data, index), dependencies))
        # A definition may mention a free component variable, which is never averaged and so is not a dependency here.
        return self.algebra.make_atom(
            ("item", tree.data, index, self._get_branch(dependencies, scope)), dependencies, tree.sort == "V"
        )

    def _find_definition(self, name: str, index: Affine) -> tuple[Tree, Bindings] | None:
        statement, view = self.statement, self.view
        if not index.multiples:
            definition = statement.get_definition(name, index.constant)
            return definition and (definition[0], {variable: Affine(n) for variable, n in definition[1].items()})
        rule = statement.rules.get(name)
        if rule is None or not self.algebra.is_nonnegative(index - statement.get_regular_start(name)):
            return None
        bindings = {rule.variable: index - rule.offset}
        if name in statement.recursive_names:
            used = [at for item, at in statement.list_mentions(rule.body, bindings) if item.op in ITEMS]
            earliest = min(at.constant for at in (index, *used) if at.multiples == index.multiples)
            if index.multiples != view.variable.multiples or earliest < view.anchor:
                return None
        return rule.body, bindings

    def evaluate_series(self, tree: Tree, bindings: Bindings, scope: Scope, last: Affine) -> tuple[str, Form]:
        """Return a new counter, and the term of the range `tree` at that distance from its first index."""
        counter = f"{COUNTER}{len(self.algebra.counters)}"
        index = require_affine(tree.args[1], bindings) + Affine.from_name(counter)
        with self.algebra.open_counter(counter, last):
            return counter, self.evaluate(tree.args[3], {**bindings, tree.args[0]: index}, scope)

    def _evaluate_range(self, tree: Tree, bindings: Bindings, scope: Scope) -> Form:
        algebra, averaging = self.algebra, self.averaging
        first, end = (require_affine(bound, bindings) for bound in tree.args[1:3])
        last = end - first

        def evaluate_terms(start: Affine) -> list[Form]:
            count = (last - start).constant + 1
            require(count <= MAX_STEPS + 1, f"a range of {count} terms exceeds the limit of {MAX_STEPS} steps")
            return [
                self.evaluate(tree.args[3], {**bindings, tree.args[0]: first + start + n}, scope) for n in range(count)
            ]

        if not algebra.is_nonnegative(last + (tree.op == "sum")):
            raise CheckUnsupported("the length of a range is not shown to be valid")
        if not last.multiples:
            terms = evaluate_terms(Affine())
            return (
                combine_forms((self._one, term) for term in terms)
                if tree.op == "sum"
                else self._compute_extreme(tree.op[:3], terms, scope)
            )
        counter, term = self.evaluate_series(tree, bindings, scope, last)
        if tree.op != "sum":
            dependencies = averaging.close_dependencies(algebra.get_dependencies(term), counter, last)
            return algebra.make_atom(
                (tree.op, algebra.freeze(term), last, self._get_branch(dependencies, scope)), dependencies, False
            )
        # All sums are cut at one index, and before the steps that an expectation averages: later terms are explicit.
        cut = Affine(min(last.constant, self.usage.sum_offsets.get(last.multiples, last.constant)), last.multiples)
        cut = cut if algebra.is_nonnegative(cut + 1) else last
        while scope.floor is not None and algebra.is_nonnegative(cut):
            stages = [
                s.stage - scope.floor
                for s in averaging.close_dependencies(algebra.get_dependencies(term), counter, cut)
                if s.kind == "past"
            ]
            if (
                not any(not stage.multiples and stage.constant > 0 for stage in stages)
                or last.constant - cut.constant > _MAX_COINS
            ):
                break
            cut -= 1
        if algebra.is_exploring:
            self.usage.sum_offsets[last.multiples] = min(
                cut.constant, self.usage.sum_offsets.get(last.multiples, cut.constant)
            )
        branch = self._get_branch(averaging.close_dependencies(algebra.get_dependencies(term), counter, cut), scope)
        terms = [averaging.sum_over(term, counter, cut, branch), *evaluate_terms(cut + 1)]
        return combine_forms((self._one, term) for term in terms)

    def _evaluate_expectation(self, tree: Tree, bindings: Bindings, scope: Scope) -> Form:
        algebra, body = self.algebra, tree.args[-1]
        step = require_affine(tree.args[0], bindings) if tree.op == "expect_at" else None
        given: list[Any] = [bindings[v] for v in body.variables if v in bindings and v.op != "index"]
        dependencies = [
            s
            for value in given
            for s in ([value] if isinstance(value, Dependency) else algebra.get_dependencies(value))
        ]
        if scope.redrawn is not None or not self.averaging.is_known(dependencies, step):
            return self._average_independent_draws(body, step, bindings, scope)
        if step is None:
            inner = Scope(self.view.variable + self.view.present, True, depth=scope.depth)
        else:
            kept = frozenset(pair for pair in scope.outcomes if not algebra.is_nonnegative(pair[0].step - step))
            if not all(algebra.is_nonnegative(step - coin.step - 1) for coin, _ in kept):
                raise CheckUnsupported("two nested expectations are conditional on unrelated steps")
            is_inside = scope.floor is not None and algebra.is_nonnegative(step - scope.floor)
            inner = replace(scope, floor=scope.floor if is_inside else step, outcomes=kept)
        if not algebra.counters:
            self.usage.scopes[Scope(inner.floor, inner.is_total)] = None
        return self._average_outcomes(body, step, bindings, inner)

    def _average_outcomes(self, body: Tree, step: Affine | None, bindings: Bindings, scope: Scope) -> Form:
        try:
            return self.averaging.condition_on(self.evaluate(body, bindings, scope), step)
        except OutcomeNeeded as needed:
            coin = needed.coin
            if step is not None and not self.algebra.is_nonnegative(coin.step - step):
                raise
        require(
            len(scope.outcomes) < _MAX_COINS, f"an expectation depends on more than {_MAX_COINS} Bernoulli variables"
        )
        branches = [(outcome, replace(scope, outcomes=scope.outcomes | {(coin, outcome)})) for outcome in (0, 1)]
        return combine_forms(
            (self.get_probability(coin, n), self._average_outcomes(body, step, bindings, branch))
            for n, branch in branches
        )

    def _average_independent_draws(self, body: Tree, step: Affine | None, bindings: Bindings, scope: Scope) -> Form:
        """Average over the draws in `body` alone: the value of a bound variable is given, even if it is random."""
        statement = self.statement
        is_plain = all(
            part.op not in ("iterate", "coin", "expect", "expect_at")
            and (part.op != "term" or statement.is_constant(part))
            for part in statement.list_reachable(body)
        )
        steps = [
            index - statement.get_lag(item.data)
            for item, index in statement.list_mentions(body, bindings)
            if item.op == "draw"
        ]
        if not is_plain or (step is not None and not all(self.algebra.is_nonnegative(at - step) for at in steps)):
            raise CheckUnsupported("an expectation is taken at a random value of a bound variable")
        if len({at.multiples for at in steps}) > 1:
            raise CheckUnsupported("an expectation spans a number of steps that is not fixed")
        form = self.evaluate(body, bindings, replace(scope, redrawn=scope.depth, depth=scope.depth + 1))
        for dependency in sorted(self.algebra.get_dependencies(form), key=repr):
            if dependency.kind == "bound" and isinstance(dependency.name, tuple) and dependency.name[0] == scope.depth:
                form = self.averaging.average_component(form, dependency)
        return form
