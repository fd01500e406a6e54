"""Reads a function's tree as a weighted sum of declared functions and formulas, and differentiates the formulas."""

from collections.abc import Iterator
from typing import Protocol

from proofcheck.recheck.atoms import Algebra, Dependency, list_counters
from proofcheck.recheck.coefficients import Coefficient
from proofcheck.recheck.errors import CheckUnsupported
from proofcheck.recheck.identity import Form, combine_forms
from proofcheck.recheck.oracles import DECLARED, FormulaFunction, Function, Oracles
from proofcheck.recheck.scopes import Bindings, Scope
from proofcheck.recheck.trees import INDEXED, Tree, make_number, make_tree, require_affine, walk_trees

type Parts = Iterator[tuple[Coefficient, Function | FormulaFunction]]


class TreeEvaluator(Protocol):
    algebra: Algebra
    oracles: Oracles

    def evaluate(self, tree: Tree, bindings: Bindings, scope: Scope) -> Form: ...
    def evaluate_coefficient(self, tree: Tree, bindings: Bindings, scope: Scope) -> Coefficient: ...
    def evaluate_component(self, tree: Tree, bindings: Bindings, scope: Scope) -> Dependency: ...


class FunctionBuilder:
    def __init__(self, evaluator: TreeEvaluator) -> None:
        self._evaluator, self._oracles, self._one = evaluator, evaluator.oracles, evaluator.algebra.field.one

    def query(self, tree: Tree, bindings: Bindings, scope: Scope) -> Form:
        """Evaluate a tree of operation `value`, `grad`, `subgrad` or `prox`."""
        evaluator, oracles, args = self._evaluator, self._oracles, tree.args
        point = evaluator.evaluate(args[2 if tree.op == "prox" else 1], bindings, scope)
        if tree.op in ("value", "grad"):
            function = self.build(args[0], bindings, scope)
            return (
                oracles.compute_value(function, point)
                if tree.op == "value"
                else oracles.compute_gradient(function, point)
            )
        function = self.build_fixed(args[0], bindings, scope)
        if tree.op == "prox":
            return oracles.compute_proximal_point(
                function, evaluator.evaluate_coefficient(args[1], bindings, scope), point
            )
        indices = [require_affine(index, bindings) for index in args[2:]]
        counters = [counter for index in indices for counter in list_counters(index)]
        return oracles.choose_subgradient(function, point, tree.data, *indices, *counters)

    def build_fixed(self, tree: Tree, bindings: Bindings, scope: Scope) -> Function:
        """Build a function that its tree and its component identify."""
        function = self.build(tree, bindings, scope)
        varies = any(variable in bindings for variable in tree.free) or any(
            part.op in INDEXED for part in walk_trees(tree)
        )
        if function.parts and varies:
            raise CheckUnsupported("a combination of functions changes with the step or the component")
        return function

    def build(self, tree: Tree, bindings: Bindings, scope: Scope) -> Function:
        if tree.op == "component" and tree.args[0].op in DECLARED[:2]:
            return Function(tree.args[0], self._evaluator.evaluate_component(tree.args[1], bindings, scope))
        if tree.op == "component" or (tree.op == "adjoint" and tree.args[0].op != "operator"):
            raise CheckUnsupported(f"the {tree.op} of a combination of functions is taken")
        return (
            Function(tree)
            if tree.op in DECLARED
            else Function(tree, None, list(self._split(tree, None, bindings, scope)))
        )

    def _split(self, tree: Tree, variable: Tree | None, bindings: Bindings, scope: Scope) -> Parts:
        """Yield the weighted terms of a function, or with `variable`, of a scalar as a function of that point."""
        args = tree.args
        if tree.op == "add":
            for arg in args:
                yield from self._split(arg, variable, bindings, scope)
        elif tree.op == "mul" and variable not in args[0].variables:
            factor = self._evaluator.evaluate_coefficient(args[0], bindings, scope)
            yield from ((factor * weight, part) for weight, part in self._split(args[1], variable, bindings, scope))
        elif tree.op == "lambda":
            yield from self._split(args[1], args[0], bindings, scope)
        elif variable is None:
            yield self._one, self.build(tree, bindings, scope)
        elif tree.op == "value" and args[1] == variable and variable not in args[0].free:
            yield from self._split(args[0], None, bindings, scope)
        else:
            yield (
                self._one,
                FormulaFunction(
                    lambda point: self._evaluator.evaluate(tree, {**bindings, variable: point}, scope),
                    lambda point: self._differentiate(tree, variable, {**bindings, variable: point}, scope),
                ),
            )

    def _differentiate(self, tree: Tree, variable: Tree, bindings: Bindings, scope: Scope) -> Form:
        """Return the gradient of a scalar. Of a vector, which must be c × `variable` + a constant, return {(): c}."""
        evaluator, args = self._evaluator, tree.args

        def differentiate(arg: Tree) -> Form:
            return self._differentiate(arg, variable, bindings, scope)

        def get_factor(arg: Tree) -> Coefficient:
            return evaluator.evaluate_coefficient(arg, bindings, scope)

        def scale_by_slope(vector: Tree, other: Tree) -> tuple[Coefficient, Form]:
            return differentiate(vector).get((), evaluator.algebra.field.zero), evaluator.evaluate(
                other, bindings, scope
            )

        varies = [variable in arg.variables for arg in args]
        if not any(varies):
            return {(): self._one} if tree == variable else {}
        if tree.op == "add":
            return combine_forms((self._one, differentiate(arg)) for arg in args)
        if tree.op == "mul" and not (tree.sort == "V" and varies[0]):
            return combine_forms((get_factor(args[1 - n]), differentiate(args[n])) for n in (0, 1) if varies[n])
        if tree.op == "div" and not varies[1]:
            return combine_forms([(get_factor(make_tree("div", make_number(1), args[1])), differentiate(args[0]))])
        if tree.op == "inner":
            return combine_forms([scale_by_slope(*args), scale_by_slope(*reversed(args))])
        if tree.op == "pow" and args[0].op == "norm" and args[1] == make_number(2):
            return combine_forms([scale_by_slope(args[0].args[0], args[0].args[0])] * 2)
        if tree.op == "pow" and args[1].op == "num" and args[1].data >= 1:
            lowered = make_tree("mul", args[1], make_tree("pow", args[0], make_number(args[1].data - 1)))
            return combine_forms([(get_factor(lowered), differentiate(args[0]))])
        if tree.op == "value" and not varies[0]:
            return combine_forms([scale_by_slope(args[1], make_tree("grad", *args))])
        raise CheckUnsupported(f"{tree.op!r} in a formula is not differentiated")
