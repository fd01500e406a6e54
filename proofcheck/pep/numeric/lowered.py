"""Lowers a statement whose parameters are numbers, and reads off how an unknown constant enters its goals."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from flint import arb, fmpq

from proofcheck.api.lemma import Find
from proofcheck.budget import raise_recursion_limit, set_precision
from proofcheck.errors import Unsupported
from proofcheck.kernel.algebra.ratio import to_rational
from proofcheck.kernel.algebra.region import Sign
from proofcheck.kernel.counterexample import Instance
from proofcheck.kernel.lowering.forms import ONE, Form
from proofcheck.kernel.lowering.plan import LoweringPlan
from proofcheck.kernel.lowering.problem import LoweredProblem, lower_claim
from proofcheck.kernel.lowering.symbol_table import Fact
from proofcheck.kernel.lowering.tables import ConditionTemplate
from proofcheck.kernel.parameter_range import substitute_parameter
from proofcheck.kernel.proof.certificate import Argument, Proof, ProofCase
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import ITEMS, Node, contains_op, walk_subtrees
from proofcheck.kernel.syntax.setting import Setting
from proofcheck.kernel.syntax.statement import Statement

type Values = Mapping[Node, Fraction | int]  # of parameters and free indices
_ZERO = fmpq()
_MATRIX_CLASSES = {"quadratic", "linear", "symmetric", "skew-symmetric"}  # their polynomials lose more bits per step


@dataclass(frozen=True)
class LoweredStatement:
    statement: Statement
    plan: LoweringPlan
    problem: LoweredProblem

    @property
    def has_plain_balls(self) -> bool:
        return self.plan.bits > 0 and not self.plan.cancels

    def build_proof(self, arguments: list[Argument]) -> Proof:
        return Proof((), (ProofCase(self.plan, (), tuple(arguments)),))


@raise_recursion_limit()
def substitute_values(statement: Statement, values: Values) -> Statement:
    return (
        statement.substitute_values({key: build.num(value) for key, value in values.items()}) if values else statement
    )


def lower_statement(statement: Statement, cancels: bool = True) -> LoweredStatement:
    return _lower_with_variants(statement, (), LoweringPlan(cancels=cancels))


def _lower_with_variants(statement: Statement, variants: tuple[Node, ...], wish: LoweringPlan) -> LoweredStatement:
    """A free index is left free, so that a proof holds at every step.

    Irrational numbers become plain balls, which are much faster, unless they are requested or seen to have to cancel.
    """
    roots, variables = (*statement.setting.hypotheses, statement.claim), statement.domain.variables
    exact = LoweringPlan(variable=variables[0] if variables else None, extras=wish.extras)

    def by(plan: LoweringPlan) -> LoweredStatement:
        return LoweredStatement(
            statement, plan, lower_claim(statement.setting, statement.claim, statement.domain, plan, (), variants)
        )

    if contains_op(roots, "sqrt", "exp", "log"):
        nodes = list(walk_subtrees(*roots))
        # A ball widens by a few bits at every step.
        last = max((node.args[0].number for node in nodes if node.op in ITEMS and node.args[0].op == "num"), default=0)
        steps = max(int(last), sum(node.op in ("sqrt", "grad", "prox") for node in nodes) // 2)
        with suppress(Unsupported):  # a root of something that is no number, which only the exact lowering knows
            has_matrix = any(
                hypothesis.op == "is" and hypothesis.name in _MATRIX_CLASSES
                for hypothesis in statement.setting.hypotheses
            )
            balls = replace(exact, bits=160 + (24 if has_matrix else 5) * steps)
            if not wish.cancels and not _must_cancel((plain := by(balls)).problem):
                return plain
            return by(replace(balls, cancels=True))
    return by(exact)


def _must_cancel(problem: LoweredProblem) -> bool:
    """Whether there is an equation, or a ball in a fact or a slope, or on a value, an origin or a point's own slope."""
    samples = [sample for table in problem.tables for sample in table.samples]
    conditions: list[Fact | ConditionTemplate] = [
        *problem.facts,
        *(template for table in problem.tables for template in table.templates),
    ]
    forms = [*(form for form, _ in problem.goals), *(condition.form for condition in conditions)]
    origin = next(iter(problem.points.values()), {})
    exact: list[Any] = [value for form in forms for key, value in form.terms.items() if len(key) == 1]
    exact += [value for fact in problem.facts for value in fact.form.terms.values()]
    exact += [
        value for vector in (*problem.points.values(), *(sample.g for sample in samples)) for value in vector.values()
    ]
    exact += [sample.x.get(atom) for sample in samples for atom in (*origin, max(sample.g, default=0))]
    return arb in map(type, exact) or any(condition.sign == "==" for condition in conditions)


@dataclass(frozen=True)
class Pencil:
    """A goal as base + level·slope, where a higher level is a weaker claim."""

    base: Form
    slope: Form
    sign: Sign

    def fix_level(self, level: Fraction) -> Form:
        return Form.from_weighted_sum([(ONE, self.base), (to_rational(level), self.slope)])


@dataclass(frozen=True)
class BoundQuery:
    """The level of the unknown is `sense` times its `power`, which is 2 in a claim such as ‖x‖ ≤ τ‖y‖."""

    statement: Statement
    find: Find
    lowered: LoweredStatement
    pencils: list[Pencil]
    power: int
    limits: list[Node]  # the hypotheses that bound the unknown

    @property
    def sense(self) -> int:
        return 1 if self.find.direction == "least" else -1

    def to_level(self, value: Fraction) -> Fraction:
        return self.sense * value**self.power

    def to_value(self, level: float) -> float:
        return self.sense * level if self.power == 1 else float(max(0.0, self.sense * level) ** 0.5)

    @property
    def single_pencil(self) -> Pencil | None:
        """The goal, if there is only one and it has no free index."""
        return self.pencils[0] if len(self.pencils) == 1 and not self.statement.domain.variables else None

    def substitute_value(self, value: Fraction) -> Statement:
        return substitute_parameter(self.statement, self.find.parameter, value)

    def assign(self, instance: Instance, value: Fraction) -> Instance:
        """Return `instance` with `value` for the unknown."""
        return replace(instance, parameters={**instance.parameters, self.find.parameter.name: value})


@raise_recursion_limit()
def build_query(statement: Statement, find: Find, cancels: bool = False, extras: tuple[Node, ...] = ()) -> BoundQuery:
    unknown, setting, limits = find.parameter, statement.setting, []
    if unknown in setting.nodes:
        limits = [hypothesis for hypothesis in setting.hypotheses if unknown in walk_subtrees(hypothesis)]
        if not all(
            limit.op in ("le", "lt", "ge", "gt") and all(map(setting.is_constant, limit.args)) for limit in limits
        ):
            raise Unsupported(f"{unknown.name} must enter only the claim, and bounds on itself")
        setting = Setting(tuple(hypothesis for hypothesis in setting.hypotheses if hypothesis not in limits))
    first, *others = (build.substitute(statement.claim, {unknown: build.num(n)}) for n in (1, 2, 3))
    lowering = _lower_with_variants(
        Statement(setting, first), tuple(others), LoweringPlan(cancels=cancels, extras=extras)
    )
    with set_precision(lowering.plan.bits):
        for power in (1, 2):
            if pencils := _extract_pencils(lowering.problem, power, 1 if find.direction == "least" else -1):
                return BoundQuery(statement, find, lowering, pencils, power, limits)
    raise Unsupported(f"{unknown.name} does not enter the claim linearly")


def _extract_pencils(problem: LoweredProblem, power: int, sense: int) -> list[Pencil]:
    """From the goals at 1, 2 and 3, if they change as that power does. The kernel will not rely on this."""
    count, pencils = len(problem.goals) // 3, []
    for n, (form, sign) in enumerate(problem.goals[:count]):
        slope, other = (
            _subtract_forms(form, problem.goals[n + (value - 1) * count][0]).multiply_by(fmpq(1, value**power - 1))
            for value in (2, 3)
        )
        if _subtract_forms(slope, other).terms:
            return []
        pencils.append(Pencil(form - slope, slope.multiply_by(fmpq(sense)), sign))
    return pencils if any(pencil.slope.terms for pencil in pencils) else []


def _subtract_forms(old: Form, new: Form) -> Form:
    """Return the difference. Irrational coefficients that cannot be told apart count as equal."""
    pairs = ((key, old.terms.get(key, _ZERO), new.terms.get(key, _ZERO)) for key in {**old.terms, **new.terms})
    return Form({key: after - before for key, before, after in pairs if before != after})
