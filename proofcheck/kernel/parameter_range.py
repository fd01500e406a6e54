"""Checks that a statement is false at every allowed value of one parameter in an interval.

A parameter is *determined* if equations among the hypotheses give it as a formula in the varied parameter, as in
`L = 1` or `γ = c/2`. The *limits* are the hypotheses that compare determined parameters only, and a value is *allowed*
if it satisfies them. Every other hypothesis must hold on each instance at all allowed values in the interval.

An instance is evaluated with the parameter as an unknown. Terms that do not depend on it keep their exact values.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import Any

from proofcheck.budget import raise_recursion_limit
from proofcheck.errors import InputError, Rejected, Unsupported
from proofcheck.kernel.algebra import ratio
from proofcheck.kernel.algebra.region import Constraint, Region, Sign
from proofcheck.kernel.counterexample import Bounds, Instance, evaluate, numbers
from proofcheck.kernel.counterexample.check import evaluate_run
from proofcheck.kernel.counterexample.exact_interpreter import ExactInterpreter
from proofcheck.kernel.counterexample.interpreter import Env
from proofcheck.kernel.counterexample.symbolic_interpreter import SymbolicInterpreter
from proofcheck.kernel.homogeneity import Degrees
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import (
    COMPARISONS,
    ITEMS,
    Kind,
    Node,
    contains_op,
    list_subtrees_with_op,
    walk_subtrees,
)
from proofcheck.kernel.syntax.operations import OpTrait, select_operations
from proofcheck.kernel.syntax.setting import Setting
from proofcheck.kernel.syntax.statement import Statement

type Interval = tuple[Fraction | None, Fraction | None]
_ARITHMETIC = select_operations(OpTrait.ARITHMETIC) | {"named", "abs", "exp", "log", "min", "max"}
_READS_INSTANCE = select_operations(OpTrait.ITEM | OpTrait.QUERIES_ORACLE)
_NEGATED_SIGNS: Mapping[Sign, Sign] = {">=": ">", ">": ">=", "==": "!="}
_VARIABLE = ratio.make_parameter(0)


@raise_recursion_limit()
def substitute_parameter(statement: Statement, parameter: Node, value: Fraction) -> Statement:
    """`statement` at one value of `parameter`. Subtrees and a setting that do not mention it are shared."""
    values = {parameter: build.num(value)}
    if any(parameter in list_subtrees_with_op(hypothesis, "param") for hypothesis in statement.setting.hypotheses):
        return statement.substitute_values(values)
    return Statement(statement.setting, build.substitute(statement.claim, values))


def check_allowed_value(statement: Statement, parameter: Node, value: Fraction) -> None:
    """Raise Rejected unless `value` satisfies the limits of `parameter`."""
    if limits := tuple(_find_limits(statement.setting, parameter)[0].values()):
        evaluate(Statement(Setting(limits), build.make_node("le", 0, 0)), Instance(parameters={parameter.name: value}))


def _find_limits(setting: Setting, parameter: Node) -> tuple[dict[int, Node], dict[Node, Node]]:
    """The limits by their index in the setting, and the determined parameters, as formulas in `parameter` alone."""
    if parameter.op != "param":
        raise Rejected(f"expected a real parameter to vary, got an expression of type '{parameter.op}'")
    formulas: dict[Node, Node] = {}

    def is_determined(term: Node) -> bool:
        return not contains_op([term], "point", "iterate") and all(
            node.op in _ARITHMETIC or node == parameter or node in formulas for node in walk_subtrees(term)
        )

    comparisons = {index: one for index, one in enumerate(setting.hypotheses) if one.op in COMPARISONS}
    equations = [sides for one in comparisons.values() if one.op == "eq" for sides in (one.args, one.args[::-1])]
    while equation := next(
        ((a, b) for a, b in equations if a.op == "param" and not is_determined(a) and is_determined(b)), None
    ):
        formulas[equation[0]] = build.substitute(equation[1], formulas)
    limits = {i: build.substitute(one, formulas) for i, one in comparisons.items() if all(map(is_determined, one.args))}
    return (
        {index: limit for index, limit in limits.items() if parameter in walk_subtrees(limit)},
        {name: formula for name, formula in formulas.items() if parameter in walk_subtrees(formula)},
    )


class _Dependence:
    """Which terms change with the parameter, directly or through definitions."""

    def __init__(self, setting: Setting, parameter: Node) -> None:
        names = {*setting.rules, *(name for name, _ in setting.starts)}
        self._sequences = {
            name for name in names if parameter in setting.list_reachable(*setting.list_definitions(name))
        }
        self._cache = {parameter: True}

    def is_dependent(self, node: Node) -> bool:
        if node not in self._cache:
            self._cache[node] = bool(self._sequences or contains_op([node], "param")) and (
                (node.op in ITEMS and node.name in self._sequences) or any(map(self.is_dependent, node.args))
            )
        return self._cache[node]


class _RangeRun(SymbolicInterpreter):
    """Evaluates with the parameter as unknown number 0. With `degrees`, the instance is scaled by a formula in it."""

    def __init__(
        self, run: ExactInterpreter, parameter: Node, degrees: Degrees | None, pool: SymbolicInterpreter
    ) -> None:
        super().__init__(run)
        self.outcomes = run.outcomes
        self._intervals, self._roots, self.facts = pool._intervals, pool._roots, pool.facts
        self._run, self._parameter, self._degrees = run, parameter, degrees
        self._dependence = _Dependence(run.setting, parameter)
        self._listed_value = run.get_free_variable(parameter)
        self._scale = 1 + (_VARIABLE / (self._listed_value or 1)) ** 2 if degrees else self.make_number(1)

    def _compute_node(self, node: Node, env: Env) -> Any:
        if node == self._parameter:
            return _VARIABLE
        degree = self._degrees.get_degree(node) if self._degrees else 0
        is_bound = any(variable.op == "point" and variable in env for variable in node.free)
        if degree is None or is_bound or self._dependence.is_dependent(node):
            if self._degrees and node.op in _READS_INSTANCE:
                raise Unsupported(f"a term of type '{node.op}' depends on the parameter or does not scale by a power")
            return super()._compute_node(node, env)
        value, draws = self._run.track_draws(self._run.evaluate_node, node, env)
        self._used += draws
        if node.kind is Kind.VECTOR:
            return self.multiply(self._scale, self.make_vector([self._enclose(entry) for entry in value.entries()]))
        return self._scale**degree * self._enclose(value)

    def _enclose(self, number: Any) -> Any:
        """A rational number as it is, and an irrational one as an unknown within its ball."""
        enclosure = numbers.enclose_number(number)
        if isinstance(enclosure, Bounds):
            return self.make_unknown((ratio.to_rational(enclosure.lower), ratio.to_rational(enclosure.upper)))
        return ratio.to_rational(enclosure)

    def compute_constraint(self, relation: Node) -> Constraint:
        """The condition on the unknowns under which the comparison `relation` holds at the current draws."""
        left, right = (self.evaluate_node(side, self.env) for side in relation.args)
        gap = right + self.multiply(self.make_number(-1), left)
        if relation.args[0].kind is Kind.VECTOR:
            gap = self.compute_inner_product(gap, gap)
        return Constraint(-gap if relation.op in ("ge", "gt") else gap, self.get_sign(relation.op))

    def check_hypothesis(self, hypothesis: Node) -> None:
        """Raise Rejected unless `hypothesis`, which holds at the listed value, holds at all values."""
        is_fixed = hypothesis.op in ("rule", "start") or not self._dependence.is_dependent(hypothesis)
        if is_fixed and (self._degrees is None or self._degrees.is_invariant(hypothesis)):
            return
        if hypothesis.op in COMPARISONS:
            constraint, draws = self.track_draws(self.compute_constraint, hypothesis)
            if not draws and self.implies_sign(constraint.value, constraint.sign):
                return
        raise Rejected(f"a hypothesis is not shown to hold at every value of {self._parameter.name}: {hypothesis!r}")

    def is_always_violated(self, claim: Constraint) -> bool:
        """Whether `claim`, which is violated at the listed value, is violated at all values."""
        (lower, upper), (numerator, denominator) = self._intervals[_VARIABLE], ratio.split_fraction(claim.value)
        is_affine = claim.sign != "==" and numerator.degrees()[0] <= 1 and denominator.is_one() and not self._roots
        # A gap that falls away from the listed value needs no z3, even where it has irrational coefficients.
        for bound, direction in ((lower, -1), (upper, 1)) if is_affine and not self._degrees else ():
            if bound == self._listed_value and self.implies_sign(
                direction * ratio.make_quotient(numerator.derivative(0)), ">="
            ):
                return True
        return self.implies_sign(-claim.value, _NEGATED_SIGNS[claim.sign])


@raise_recursion_limit()
def check_refuted_range(
    statement: Statement, parameter: Node, instances: Sequence[Instance], interval: Interval, is_scaled: bool
) -> None:
    """Raise Rejected unless, at each allowed value of `parameter` in `interval`, one of `instances` refutes it.

    With `is_scaled`, an instance that lists the value v is scaled by 1 + (t/v)² at the value t; see `homogeneity`.
    """
    lower, upper = (None if bound is None else ratio.to_rational(bound) for bound in interval)
    if not instances or (lower is not None and upper is not None and lower > upper):
        raise Rejected(f"expected at least one instance and lower <= upper, got {len(instances)}, {lower} and {upper}")
    limits, formulas = _find_limits(statement.setting, parameter)
    statement = statement.substitute_values(formulas) if formulas else statement
    exact_runs = [_run_counterexample(statement, parameter, instance) for instance in instances]
    pool = SymbolicInterpreter(exact_runs[0])
    pool.make_unknown((lower, upper))
    degrees, claims = Degrees(statement.setting) if is_scaled else None, []
    try:
        runs = [_RangeRun(run, parameter, degrees, pool) for run in exact_runs]
        for limit in limits.values():
            with suppress(Unsupported):  # without a limit, more values must be refuted
                pool.facts.append(runs[0].compute_constraint(limit))
        for run in runs:
            for index, hypothesis in enumerate(statement.setting.hypotheses):
                if index not in limits:
                    run.check_hypothesis(hypothesis)
            claims.append(run.compute_constraint(statement.claim))
            if run.is_always_violated(claims[-1]):
                return
        if len(runs) > 1 and Region([*pool.list_constraints(), *claims]).is_empty():
            return
    except (InputError, Unsupported, ZeroDivisionError) as error:
        raise Rejected(f"the instance cannot be checked at all values of {parameter.name}: {error}") from error
    raise Rejected(f"the claim is not shown to be false at every allowed value of {parameter.name} in the range")


def _run_counterexample(statement: Statement, parameter: Node, instance: Instance) -> ExactInterpreter:
    trees = [value for value in (*instance.parameters.values(), *instance.formulas.values()) if isinstance(value, Node)]
    if not isinstance(instance.parameters.get(parameter.name), Fraction) or parameter in walk_subtrees(*trees):
        raise Rejected(f"the instance must list a rational value of {parameter.name}, and no formula that uses it")
    run = ExactInterpreter(statement.setting, instance)
    if evaluate_run(statement, run).holds is not False:
        raise Rejected(f"the instance is no counterexample at its own value of {parameter.name}")
    return run
