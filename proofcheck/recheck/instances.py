"""Checks a counterexample, a witness, or counterexamples for a whole range of a parameter."""

import math
import operator
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import partial
from typing import Any

from proofcheck.recheck.coefficients import parse_fraction, run_in_smallest_field
from proofcheck.recheck.conditions import generate_bounds, list_properties
from proofcheck.recheck.errors import CheckFailed, CheckUnsupported, require
from proofcheck.recheck.evaluation import LATE, Context, Run
from proofcheck.recheck.invariants import Invariant, assume_invariant, generate_invariants, list_gaps
from proofcheck.recheck.members import Explicit, Table, clamp
from proofcheck.recheck.membership import has_property, is_interpolable
from proofcheck.recheck.reals import Real, Reals, Vector
from proofcheck.recheck.signs import SignSolver
from proofcheck.recheck.statement import DECLARATIONS, Statement
from proofcheck.recheck.trees import COMPARISONS, COUNTER, Affine, Tree, make_number, make_tree, walk_trees

type Data = Mapping[str, Any]

_WITNESS_LOOKAHEAD = 2  # steps past the claim at which a witness must satisfy the every-step hypotheses
_ARITHMETIC = ("num", "add", "mul", "div", "pow", "sqrt", "abs", "exp", "log", "min", "max")


def _compare(run: Run, comparison: Tree, context: Context) -> bool:
    return bool(getattr(operator, comparison.op)(*(run.evaluate(side, context) for side in comparison.args)))


def _count_step_quantifiers(hypothesis: Tree) -> int:
    return sum(tree.op == "forall" and tree.args[0].op == "index" for tree in walk_trees(hypothesis))


def _satisfies_conditions(conditions: Any, values: Mapping[str, int]) -> bool:
    numbers = [
        (index.constant + sum(n * values[name] for name, n in index.multiples), relation)
        for index, relation in conditions
    ]
    return all(number >= 0 if relation == ">=" else number != 0 for number, relation in numbers)


class _InstanceCheck:
    """The hypotheses and the claim on one run. Comparisons may split the region, so a check is used only once."""

    def __init__(self, run: Run) -> None:
        self._run, self._statement, self._oracles = run, run.statement, run.oracles
        self._steps: Sequence[int] = ()  # at which a hypothesis for all steps is checked

    def evaluate_claim(self) -> bool:
        """Return whether the claim holds. Raise CheckFailed unless the hypotheses do, up to a few steps past it."""
        run, statement = self._run, self._statement
        require(
            _satisfies_conditions(statement.claim_conditions, run.data.get("indices", {})),
            "the claim is not made at these indices",
        )
        for name in statement.probabilities:
            run.get_distribution(name)
        relations = [tree for tree in statement.hypotheses if tree.op not in DECLARATIONS]
        self._require_all([tree for tree in relations if not _count_step_quantifiers(tree)])
        holds = _compare(run, statement.claim, run.root)
        self._steps = range(max(run.last_index + _WITNESS_LOOKAHEAD, 0 if holds else self._get_first_late_step()) + 1)
        self._require_all(list(filter(_count_step_quantifiers, relations)))
        self._check_classes()
        return holds

    def _require_all(self, hypotheses: Sequence[Tree]) -> None:
        for hypothesis in hypotheses:
            index = self._statement.hypotheses.index(hypothesis)
            require(self._satisfies(hypothesis, self._run.root), f"hypothesis {index} is not satisfied")

    def _get_first_late_step(self) -> int:
        """Return a step from which on no hypothesis or rule reaches back to an item that is listed or a start."""
        statement = self._statement
        binders = [
            tree
            for tree in walk_trees(*statement.hypotheses)
            if tree.op in ("forall", "rule") and tree.args[0].op == "index"
        ]
        if not any(tree.op == "forall" for tree in binders):
            return 0
        mentions = [
            m
            for tree in binders
            for m in statement.list_mentions(tree.args[-1], {tree.args[0]: Affine.from_name(COUNTER)})
        ]
        reach = max((abs(index.constant) for _, index in mentions if index.get_factor(COUNTER)), default=0)
        firsts = [invariant["first"] for invariant in self._run.data.get("invariants", ())]
        return max([self._run.get_settled_step(), *firsts]) + reach * (
            1 + len(statement.rules.keys() - statement.recursive_names)
        )

    def _satisfies(self, tree: Tree, context: Context) -> bool:
        run, args = self._run, tree.args
        if tree.op == "side_condition":
            return self._satisfies(args[0], context)
        if tree.op != "forall":
            return all(
                holds
                for _, holds in run.generate_branches(lambda branch: self._holds(tree, branch), context, -math.inf)
            )
        if args[0].op == "point":
            self._require_no_table(tree)
            return self._satisfies(args[1], context.bind(args[0], self._make_point(context)))
        values = (
            range(run.component_count)
            if args[0].op == "which"
            else [n for n in self._steps if self._is_stated_at(tree, n, context)]
        )
        return all(self._satisfies(args[1], context.bind(args[0], value)) for value in values)

    def _make_point(self, context: Context) -> Vector:
        """Return a point with unknown coordinates, other than those that `context` binds or another instance uses."""
        depth = sum(variable.op == "point" for variable in context.bindings)
        return Vector(self._run.reals.get_unknown((id(self._run.data), depth, j)) for j in range(self._run.size))

    def _require_no_table(self, quantified: Tree) -> None:
        trees = [
            tree for tree in self._statement.list_reachable(quantified) if tree.op in ("function", "operator", "set")
        ]
        if any(isinstance(member, Table) for tree in trees for member in self._oracles.get_members(tree)):
            raise CheckUnsupported("a hypothesis for all points or all steps speaks of a table")

    def _is_stated_at(self, quantified: Tree, step: int, context: Context) -> bool:
        bindings = {v: Affine(n) for v, n in context.bindings.items() if v.op == "index"} | {
            quantified.args[0]: Affine.from_name(COUNTER)
        }
        conditions = self._statement.generate_conditions(quantified.args[1], bindings, {COUNTER})
        return step == LATE or _satisfies_conditions(conditions, {COUNTER: step})

    def _holds(self, tree: Tree, context: Context) -> bool:
        run, oracles, args = self._run, self._oracles, tree.args
        if tree.op in COMPARISONS:
            if run.late_items and all(side.op == "expect" or self._statement.is_constant(side) for side in args):
                # What holds in expectation given each state holds in total expectation.
                sides = [
                    make_tree("expect_at", make_number(LATE), *side.args) if side.op == "expect" else side
                    for side in args
                ]
                tree = make_tree(tree.op, *sides)
            return _compare(run, tree, context)
        if tree.op not in ("inside", "belongs", "minimizes"):
            raise CheckUnsupported(f"a hypothesis {tree.op!r} is not decided on an instance")
        parts, point = (
            list(oracles.split(args[1], context)),
            run.evaluate(args[2 if tree.op == "belongs" else 0], context),
        )
        if tree.op == "belongs":
            return oracles.is_subgradient(run.evaluate(args[0], context), parts, point, context)
        value = oracles.compute_value(parts, point, context)  # fails outside the domain
        if tree.op == "inside":
            return True
        tables, explicit = (
            [part for part in parts if isinstance(part.member, Table)],
            oracles.combine_explicit(parts, context),
        )
        if all(
            p.weight > 0 and oracles.has_property(p, "convex", "convex set") for p in tables
        ) and explicit.satisfies_everywhere(0, 1, 0, True):
            intervals = explicit.get_subdifferential(point)
            return (
                oracles.is_subgradient(point * 0, parts, point, context)
                if tables
                else all(clamp(Fraction(0), each) == 0 for each in intervals)
            )
        if tables:
            raise CheckUnsupported("a minimizer of a table that is not convex is not checked")
        other = Vector(
            clamp(t, curve.domain) for t, curve in zip(self._make_point(context).entries, explicit.curves, strict=True)
        )
        return bool(explicit.compute_value(other) >= value)

    def _check_classes(self) -> None:
        run, statement, oracles = self._run, self._statement, self._oracles

        def evaluate(tree: Tree) -> Real:
            require(statement.is_constant(tree), "the constant of a class depends on a point or a draw")
            return run.evaluate(tree, run.root)

        for index, hypothesis in enumerate(statement.hypotheses):
            if hypothesis.op == "obeys":
                raise CheckUnsupported("a class that the statement defines is not decided on an instance")
            if hypothesis.op != "is":
                continue
            subject, is_component = hypothesis.args[0], hypothesis.args[0].op == "component"
            whole = subject.args[0] if is_component else subject
            bounds = generate_bounds(list_properties(statement, whole, is_component), evaluate)
            require(
                all(value > 0 if relation == ">" else value >= 0 for value, relation in bounds),
                f"the constants of hypothesis {index} are out of range",
            )
            parts = list(oracles.split(whole, run.root))
            if any(isinstance(part.member, Table) for part in parts):
                if len(parts) > 1 and not (is_component and all(isinstance(part.member, Table) for part in parts)):
                    raise CheckUnsupported("the class of a sum with a table is not decided")
                if not whole.args:
                    continue
                raise CheckUnsupported("the class of a multiple of a table is not decided")
            members: Any = (
                [part.member for part in parts] if is_component else [oracles.combine_explicit(parts, run.root)]
            )
            constants = [evaluate(constant) for constant in hypothesis.args[1:]]
            require(
                all(has_property(m, hypothesis.data, constants) for m in members),
                f"hypothesis {index} is not satisfied",
            )
        for tree, members in oracles.members.items():
            declared = list_properties(statement, tree, True) + (
                list_properties(statement, tree) if len(members) == 1 else []
            )
            for member in members:
                if not isinstance(member, Explicit):
                    properties = list(dict.fromkeys(declared))
                    require(
                        is_interpolable(member, tree.op, properties, evaluate),
                        f"the table of {tree.data} is not in its class",
                    )

    def check_late_steps(self) -> None:
        """Check each every-step hypothesis at a generic late step, on the states that an invariant allows."""
        run, first = self._run, len(self._steps)
        for index, hypothesis in enumerate(self._statement.hypotheses):
            if not (count := _count_step_quantifiers(hypothesis)):
                continue
            with suppress(CheckFailed):  # a candidate is computed from later items, which a table may lack
                candidates = generate_invariants(run, hypothesis, first - 1) if count == 1 else ()
                if any(self._holds_late(hypothesis, invariant, first - 1) for invariant in candidates):
                    continue
            raise CheckUnsupported(f"hypothesis {index} is checked only up to step {first - 1}")

    def _holds_late(self, hypothesis: Tree, invariant: Invariant, base: int) -> bool:
        def check() -> bool:
            late = _InstanceCheck(self._run.restart())
            late._steps = [LATE]
            late._require_no_table(hypothesis)
            late._run.begin_late_steps(base)
            return assume_invariant(late._run, invariant, base) and late._satisfies(hypothesis, late._run.root)

        try:
            return self._run.reals.holds_everywhere(check)
        except CheckFailed, CheckUnsupported, ZeroDivisionError:
            return False  # a state that the run never reaches may violate it


def _require_refutation(run: Run) -> None:
    check = _InstanceCheck(run)
    require(not check.evaluate_claim(), "the claim holds on the counterexample")
    check.check_late_steps()


def _explore(solver: SignSolver, check: Callable[[Reals], None]) -> None:
    """Call `check`, which raises on failure, on every part of the region of its unknowns."""

    def explore(size: int) -> bool:
        reals = Reals(size, solver)

        def passes() -> bool:
            check(reals)
            return True

        return reals.holds_everywhere(passes)

    run_in_smallest_field(explore)


def _refute_with(statement: Statement, data: Data, overrides: Mapping[Tree, Tree], reals: Reals) -> None:
    _require_refutation(Run(statement, data, reals, overrides))


def check_counterexample(statement: Statement, data: Data, solver: SignSolver) -> None:
    _explore(solver, partial(_refute_with, statement, data, {}))


def check_witness(statement: Statement, data: Data, solver: SignSolver) -> None:
    """Check that `data` satisfies the hypotheses, those for all steps up to a few steps past the claim."""

    def check(reals: Reals) -> None:
        require(
            _InstanceCheck(Run(statement, data, reals, {})).evaluate_claim(), "the claim is false on its own witness"
        )

    _explore(solver, check)


def find_limits(statement: Statement, parameter: Tree) -> tuple[list[Tree], dict[Tree, Tree]]:
    """Return the hypotheses on `parameter` alone, and the parameters that equations give as formulas in it."""
    require(parameter.op == "param", "the varied term is not a parameter")
    comparisons = [tree for tree in statement.hypotheses if tree.op in COMPARISONS]
    equations = [sides for tree in comparisons if tree.op == "eq" for sides in (tree.args, tree.args[::-1])]
    formulas: dict[Tree, Tree] = {}

    def is_determined(*roots: Tree) -> bool:
        return all(tree.op in _ARITHMETIC or tree == parameter or tree in formulas for tree in walk_trees(*roots))

    for name, value in equations * len(equations):
        if name.op == "param" and not is_determined(name) and is_determined(value):
            formulas[name] = value
    return [tree for tree in comparisons if is_determined(*tree.args)], formulas


def _is_allowed(statement: Statement, parameter: Tree, value: Real, reals: Reals) -> bool:
    limits, formulas = find_limits(statement, parameter)
    run = Run(statement, {"dimension": 1}, reals, {**formulas, parameter: value})
    try:
        return all(_compare(run, limit, run.root) for limit in limits)
    except ZeroDivisionError, CheckFailed:
        return False  # a hypothesis whose terms are undefined is not satisfied


def check_allowed_value(statement: Statement, parameter: Tree, value: Fraction, solver: SignSolver) -> None:
    _explore(solver, lambda reals: require(_is_allowed(statement, parameter, value, reals), "the value is not allowed"))


def check_range(statement: Statement, parameter: Tree, record: Data, solver: SignSolver) -> None:
    """Check that at each allowed value of `parameter` in the range, one of the instances is a counterexample."""
    instances, formulas = record["counterexamples"], find_limits(statement, parameter)[1]
    lower, upper = (record.get(side) and parse_fraction(record[side]) for side in ("lower", "upper"))
    require(
        instances and (lower is None or upper is None or lower <= upper), "the range or its list of instances is empty"
    )
    for data in instances:
        _explore(solver, partial(_refute_with, statement, data, formulas))

    def check(reals: Reals) -> None:
        value, errors = reals.get_unknown(parameter), []
        for gap in list_gaps([value], [(lower, upper)]):
            reals.constrain(gap, ">=")
        for data in instances if _is_allowed(statement, parameter, value, reals) else ():
            listed = parse_fraction(data["parameters"][parameter.data]) or 1
            scale = 1 + (value / listed) ** 2 if record.get("scaled") else 1
            try:
                return _require_refutation(Run(statement, data, reals, {**formulas, parameter: value}, scale))
            except (CheckFailed, ZeroDivisionError) as error:
                errors.append(error)
        require(not errors, f"at some value in the range no instance is a counterexample: {errors and errors[0]}")
        return None

    _explore(solver, check)
