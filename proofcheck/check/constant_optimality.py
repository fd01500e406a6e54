"""Decides whether a proved formula is the closed form of a constant: better values must be refuted, or not allowed."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction

from proofcheck import refute
from proofcheck.api.lemma import Find
from proofcheck.budget import Deadline
from proofcheck.check.parameter_points import ParameterPoint, get_instance_point, label_point
from proofcheck.check.refuted_ranges import refute_better_values
from proofcheck.check.result import Constant, Refuted
from proofcheck.check.verdict import find_counterexample
from proofcheck.errors import OutOfTime, Unsupported
from proofcheck.invariant_search import evaluate, make_refuted
from proofcheck.kernel.algebra.region import Point
from proofcheck.kernel.counterexample import Bounds, Instance
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import Node
from proofcheck.kernel.syntax.setting import Setting
from proofcheck.kernel.syntax.statement import Statement
from proofcheck.pep.constants.formulas import round_with_offset
from proofcheck.pep.constants.measurement import BoundaryFinder, Measurement
from proofcheck.printing import format_text

RELATIVE_WIDTH = Fraction(1, 10**6)
_SHARPNESS = Fraction(1, 1000)
_SAMPLE_COUNT = 3


class LocalOptimum(Exception):
    """The measured value bounds one interval of feasible values, and a better interval seems to exist."""


def get_other_parameters(gauge: BoundaryFinder, point: Point) -> ParameterPoint:
    """Return the values at `point` of all parameters but the unknown."""
    values = label_point(gauge.labels, point).values
    return ParameterPoint({label: value for label, value in values.items() if label != gauge.labels[gauge.unknown]})


@dataclass(frozen=True)
class OptimalityCheck:
    """Tests the values beyond a proved one. Its methods raise LocalOptimum if one of those seems feasible."""

    statement: Statement
    find: Find
    gauge: BoundaryFinder
    deadline: Deadline
    seed: int

    def check_formula(self, formula: Node, readings: Sequence[Measurement]) -> Constant:
        """Return the constant, with `formula` as its closed form if it is sharp at the points of `readings`."""
        constant, locations, is_certified = Constant(self.find), [], True
        for reading in readings[:_SAMPLE_COUNT]:
            others = get_other_parameters(self.gauge, reading.point)
            bounds = _evaluate_formula(formula, others)
            value = float(bounds.lower)
            step = self._direction * (abs(value) or float(_SHARPNESS))
            nearby = [round_with_offset(value + 0.9 * step * _SHARPNESS, 0.045 * step * _SHARPNESS)]
            if not self.gauge.others:
                is_rational = bounds.lower == bounds.upper
                constant = constant.with_proved_bound(
                    bounds.lower if is_rational else round_with_offset(value, -1e-9 * step)
                )
                nearby.insert(0, round_with_offset(value, step * RELATIVE_WIDTH / 3))
            if not self.gauge.is_allowed_from(reading.point, nearby[0]):
                continue
            for better in nearby:
                if (refuted := self._refute_value(formula, others, better, step * value)) is not None:
                    break
            else:
                detail = f"it is proved at {format_text(formula)}, but a slightly better value was not refuted"
                return replace(constant, detail=detail, sharpness=())
            refutation, point, better = refuted
            locations.append(str(point))
            constant = replace(constant, sharpness=(*constant.sharpness, refutation))
            if is_certified:
                constant, is_certified = self.check_range(constant, reading, point, better, refutation.instance)
        if not locations:
            return replace(constant, closed_form=formula, detail="the hypotheses allow no better value")
        detail = "a value at most 0.1 % better is refuted" + f" at {'; at '.join(locations)}" * bool(self.gauge.others)
        detail += ", and so is every value beyond it" if is_certified else "; beyond it, values were only tested by SDP"
        return replace(constant, closed_form=formula, detail=detail)

    def check_range(
        self, constant: Constant, reading: Measurement, others: ParameterPoint, bound: Fraction, instance: Instance
    ) -> tuple[Constant, bool]:
        """Refute all values from `bound` on. Return `constant` with that bound, and whether the kernel accepted it."""
        statement = others.substitute_into(self.statement) if self.gauge.others else self.statement
        if not self.gauge.others:
            instance = others.extend_instance(instance)
        refuted_range = refute_better_values(statement, self.find, bound, instance, self.deadline, self.seed)
        if refuted_range is not None:
            return constant if self.gauge.others else constant.with_refuted_range(refuted_range), True
        if self.gauge.find_better_value(reading.point, reading.value) is not None:
            raise LocalOptimum
        return constant, False

    @property
    def _direction(self) -> int:
        return 1 if self.find.direction == "greatest" else -1

    def _refute_value(
        self, formula: Node, others: ParameterPoint, value: Fraction, growth: float
    ) -> tuple[Refuted, ParameterPoint, Fraction] | None:
        """Refute the claim near `value`, and return the other parameters and the value at which it is refuted.

        `growth` is positive if a better value is larger in magnitude than `formula`, and 0 if `formula` is 0.
        """
        fixed = ParameterPoint({**others.values, self.find.parameter: value}).substitute_into(self.statement)
        if instance := self._search_quickly(fixed):
            return make_refuted(fixed, instance), others, value
        if len(others.values) > 1 and growth:
            # Leaving parameters to the adversary helps where a hypothesis must be tight.
            scaled = build.mul(1 + _SHARPNESS * (1 if growth > 0 else -1), formula)
            first = ParameterPoint(dict(list(others.values.items())[:1]))
            general = first.substitute_into(self.statement.substitute_values({self.find.parameter: scaled}))
            if instance := self._search_quickly(general):
                values = {**first.values, **get_instance_point(instance).values}
                point = ParameterPoint({label: values.get(label, default) for label, default in others.values.items()})
                return make_refuted(general, instance), point, _evaluate_formula(scaled, point).lower
        with suppress(OutOfTime):
            refutation = find_counterexample(
                fixed, self.deadline.limit_to(self.deadline.get_remaining() / 2), self.seed
            )
            return None if refutation is None else (refutation, others, value)
        return None

    def _search_quickly(self, statement: Statement) -> Instance | None:
        return refute.search_counterexample(
            statement, self.seed, self.deadline, "quick", with_witness=False
        ).counterexample


def _evaluate_formula(formula: Node, point: ParameterPoint) -> Bounds:
    value = evaluate(point.substitute_into(Statement(Setting(), build.make_node("le", formula, 0))), Instance()).left
    if isinstance(value, tuple):
        raise Unsupported("expected a scalar constant, got a vector")
    return value if isinstance(value, Bounds) else Bounds(value, value)
