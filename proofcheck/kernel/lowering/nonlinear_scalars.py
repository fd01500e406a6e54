"""Scalars that are not linear in values and inner products. Each becomes a new parameter, constrained by facts."""

from collections.abc import Mapping, Sequence
from functools import reduce
from itertools import permutations
from operator import mul
from typing import Any, NamedTuple, cast

from flint import arb, fmpq

from proofcheck.errors import Unsupported
from proofcheck.kernel.algebra.ratio import Coef, find_parameters, make_quotient, replace_parameters, split_fraction
from proofcheck.kernel.algebra.region import Constraint
from proofcheck.kernel.lowering.forms import ONE, Form, Vec, combine_linearly
from proofcheck.kernel.lowering.plan import LoweringPlan
from proofcheck.kernel.lowering.symbol_table import Fact, SymbolTable
from proofcheck.kernel.real import Real, apply_function
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import Node

MAX_EXPONENT = 2000
_PLACEHOLDER_ATOMS, _PLACEHOLDER_VALUES = 4, 2


class LoweredNorm(NamedTuple):
    vector: Vec
    length: Form
    label: Node


class NonlinearScalars:
    def __init__(self, symbols: SymbolTable, least_indices: Mapping[Node, int], plan: LoweringPlan) -> None:
        self._symbols = symbols
        self._least_indices = least_indices
        self._uses_balls, self._balls_cancel = plan.bits > 0, plan.cancels
        self.promoted: list[tuple[Form, Coef]] = []  # each form equals the coefficient beside it
        self.norms: list[LoweredNorm] = []
        self._powers: list[tuple[Node, Coef, Coef]] = []  # an index variable, a base, and the base to that power
        self._curve_points: dict[str, list[tuple[Coef, Coef]]] = {"exp": [], "log": []}

    def convert_to_coefficient(self, form: Form, label: Node) -> Coef:
        if form.slots:
            raise Unsupported("a random scalar is used other than linearly")
        if form.is_constant():
            return form.offset
        coefficient = self.find_coefficient(form)
        return self._promote_form(form, label, 1) if coefficient is None else coefficient

    def find_coefficient(self, form: Form) -> Coef | None:
        """The value of `form`, if it is a multiple of a promoted form plus a constant."""
        for promoted, value in self.promoted:
            key = next(key for key in promoted.terms if key)
            if key in form.terms:
                ratio = form.terms[key] / promoted.terms[key]
                if isinstance(ratio, fmpq) and (remainder := form - promoted.multiply_by(ratio)).is_constant():
                    return ratio * value + remainder.offset
        return None

    def _promote_form(self, form: Form, label: Node, exponent: int) -> Coef:
        """A new parameter whose power `exponent` equals `form`."""
        if any(key[0] < (_PLACEHOLDER_VALUES, _PLACEHOLDER_ATOMS)[len(key) - 1] for key in form.terms if key):
            raise Unsupported("a condition that is not quadratic")
        value = self._symbols.intern_parameter(label, len(self.promoted))[0]
        self.promoted.append((form, value**exponent))
        self._symbols.add_fact(Fact(form - Form.from_constant(value**exponent), "==", "definition", (label,)))
        return value

    def lower_norm(self, vector: Vec, label: Node) -> Form:
        symbols, opposite = self._symbols, combine_linearly([(-ONE, vector)])
        for norm in self.norms:
            if norm.vector in (vector, opposite):
                return norm.length
        if not vector:
            return Form({})
        square = symbols.build_inner_product(vector, vector)
        mean_square = Form(square.terms)
        coefficient = self.find_coefficient(mean_square)
        root = build.make_node("sqrt", build.make_node("expect", build.norm2(label.args[0]))) if square.slots else label
        value = self._promote_form(mean_square, root, 2) if coefficient is None else self._take_root(coefficient, root)
        symbols.add_bound(value, ">=")
        length = Form.from_constant(value)
        if square.slots:
            length = symbols.add_value(label, square.slots)
            symbols.add_fact(Fact(length, ">=", "a norm is not negative", (label,)))
            symbols.add_fact(Fact(Form.from_constant(value) - length, ">=", "Jensen", (label,)))
        else:
            for other in self.norms:
                for sign in (ONE, -ONE) if not other.length.slots else ():
                    slack = other.length.multiply_by(value) - symbols.build_inner_product(
                        vector, other.vector
                    ).multiply_by(sign)
                    symbols.add_fact(Fact(slack, ">=", "Cauchy–Schwarz", (label, other.label)))
        self.norms.append(LoweredNorm(vector, length, label))
        return length

    def lower_sqrt(self, value: Coef, label: Node) -> Coef:
        self._symbols.require_sign(value, ">=", label, "a square root is taken of a number that is not negative")
        return self._take_root(value, label)

    def _take_root(self, value: Coef, label: Node) -> Coef:
        if isinstance(value, fmpq) and value >= 0 and value.p.is_square() and value.q.is_square():
            return fmpq(value.p.isqrt(), value.q.isqrt())
        if self._uses_balls:
            return self._compute_ball(value, "sqrt")
        root, is_new = self._symbols.intern_parameter(label, ("sqrt", value))
        if is_new:
            self._symbols.add_bound(root, ">=")
            self._symbols.add_bound(root**2 - value, "==")
        return root

    def _compute_ball(self, value: Coef, function: str) -> Coef:
        """A ball has a fraction's arithmetic, and a comparison of balls is true only where that is certain."""
        if self._balls_cancel and isinstance(value, fmpq | Real):
            return cast(Coef, apply_function(function, value))
        return cast(Coef, getattr(cast(Any, arb)(value), function)())

    def lower_extremum(self, values: Sequence[Coef], sign: int, label: Node) -> Coef:
        """The largest of `values` if `sign` is 1, and the smallest if it is -1."""
        region = self._symbols.build_assumed_region()
        for value in values:
            if all(value is other or region.implies(sign * (value - other), ">=") for other in values):
                return value
        extremum, is_new = self._symbols.intern_parameter(label, (sign, *values))
        if is_new:
            for value in values:
                self._symbols.add_bound(sign * (extremum - value), ">=")
            self._symbols.add_bound(reduce(mul, [extremum - value for value in values]), "==")
        return extremum

    def lower_power(self, base: Coef, exponent: Node, label: Node) -> Coef:
        multiples, constant = build.split_index(exponent)
        if not multiples.keys() <= self._least_indices.keys():
            raise Unsupported("an exponent has an index that the statement lacks")
        # With m the least value of k, base^(k - m) is a parameter even where the base may be zero.
        constant += sum(count * self._least_indices[variable] for variable, count in multiples.items())
        # ρ^(K - k) is defined at ρ = 0 though it is lowered as a quotient, so a hypothesis does not imply ρ ≠ 0.
        is_quotient = multiples and min(constant, *multiples.values()) < 0
        if is_quotient and self._symbols.is_assuming and not self._symbols.is_assumed(base, "!="):
            raise Unsupported("a power whose base may be zero, with an exponent that may be negative")
        result = self._raise_to_integer(base, constant, label)
        for variable, count in multiples.items():
            result = result * self._raise_to_integer(self._raise_to_index(base, variable, label), count, label)
        return result

    def _raise_to_integer(self, base: Coef, exponent: int, label: Node) -> Coef:
        if abs(exponent) > MAX_EXPONENT:
            raise Unsupported(f"an exponent is larger than {MAX_EXPONENT}")
        if exponent < 0:
            return self.lower_reciprocal(base, label) ** -exponent
        return base**exponent if exponent else ONE

    def lower_reciprocal(self, value: Coef, label: Node) -> Coef:
        self._symbols.require_sign(value, "!=", label, "a denominator is not zero")
        # Where the denominator is identically zero, that requirement fails or empties the region.
        return ONE if value == 0 else 1 / value

    def _raise_to_index(self, base: Coef, variable: Node, label: Node) -> Coef:
        """`base` to the power of `variable` less its least value."""
        if base == 1:
            return ONE
        power_label = build.make_node("pow", label.args[0], build.shift_index(variable, -self._least_indices[variable]))
        power, is_new = self._symbols.intern_parameter(power_label, ("pow", base, variable))
        if not is_new:
            return power
        add_bound = self._symbols.add_bound
        for sign in (">", ">=", "!="):
            add_bound(power, sign, [Constraint(base, sign)])
        add_bound(1 - power**2, ">=", [Constraint(1 - base**2, ">=")])
        for other in [(ONE, ONE), *(entry[1:] for entry in self._powers if entry[0] == variable)]:
            for (small, low), (large, high) in permutations([(base, power), other]):
                add_bound(high - low, ">=", [Constraint(small, ">="), Constraint(large - small, ">=")])
                if other[0] is not ONE:
                    add_bound(high - low**2, ">=", [Constraint(large - small**2, ">=")])
                    add_bound(high**2 - low, ">=", [Constraint(small, ">="), Constraint(large**2 - small, ">=")])
                    add_bound(high * low - 1, "==", [Constraint(large * small - 1, "==")])
        self._powers.append((variable, base, power))
        return power

    def lower_exp(self, value: Coef, label: Node) -> Coef:
        if value == 0:
            return ONE
        if self._uses_balls:
            return self._compute_ball(value, "exp")
        numerator, denominator = split_fraction(value)
        for variable in label.free & self._least_indices.keys():
            (number,) = find_parameters(self._symbols.intern_parameter(variable)[0])
            if numerator.degrees()[number] == 1 and denominator.degrees()[number] <= 0:
                rate, intercept = (
                    make_quotient(numerator.derivative(number), denominator),
                    replace_parameters(value, {number: fmpq()}),
                )
                at_zero, at_one = (build.substitute(label, {variable: build.num(n)}) for n in (0, 1))
                base_label = build.make_node("exp", build.sub(at_one.args[0], at_zero.args[0]))
                # exp(a(k − 1)) and exp(ak) must be recognized as powers of one number.
                shift = intercept / rate
                is_shifted = isinstance(shift, fmpq) and shift.q == 1
                exponent = build.shift_index(variable, int(cast(fmpq, shift))) if is_shifted else variable
                base = self.lower_exp(rate, base_label)
                power = self.lower_power(base, exponent, build.make_node("pow", base_label, exponent))
                return power if is_shifted else power * self.lower_exp(intercept, at_zero)
        result, is_new = self._symbols.intern_parameter(label, ("exp", value))
        if is_new:
            self._symbols.add_bound(result, ">")
            self._add_tangent_bounds("exp", value, result)
            self._symbols.add_bound(result - (1 + value + value**2 / 2 + value**3 / 6), ">=")
            self._symbols.add_bound(result - (1 + value / 2) ** 2, ">=", [Constraint(value + 2, ">=")])
        return result

    def lower_log(self, value: Coef, label: Node) -> Coef:
        self._symbols.require_sign(value, ">", label, "a logarithm is taken of a positive number")
        if value == 1:
            return fmpq()
        if self._uses_balls:
            return self._compute_ball(value, "log")
        result, is_new = self._symbols.intern_parameter(label, ("log", value))
        if is_new:
            self._add_tangent_bounds("log", result, value)
        return result

    def _add_tangent_bounds(self, function: str, x: Coef, y: Coef) -> None:
        """y = exp(x) lies above the tangent at every other known point of the curve, and they above its tangent."""
        for other in [(fmpq(), ONE), *self._curve_points[function]]:
            for (a, exp_a), (b, exp_b) in permutations([(x, y), other]):
                self._symbols.add_bound(exp_a - exp_b * (1 + a - b), ">=")
        self._curve_points[function].append((x, y))
