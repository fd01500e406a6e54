"""Scalars that are not linear in the atoms. Each becomes a parameter, with the constraints that define it."""

from collections.abc import Hashable, Sequence
from itertools import permutations
from math import isqrt, prod

from proofcheck.recheck.atoms import Algebra, list_counters
from proofcheck.recheck.coefficients import MAX_DEGREE, Coefficient, get_hash_key, to_fraction
from proofcheck.recheck.errors import CheckUnsupported, require
from proofcheck.recheck.identity import Form
from proofcheck.recheck.signs import Constraint
from proofcheck.recheck.trees import Affine


class NonlinearScalars:
    def __init__(self, algebra: Algebra) -> None:
        self._algebra, self._field = algebra, algebra.field
        self._promoted: dict[Hashable, Coefficient] = {}
        self._assumed: dict[Hashable, list[tuple[Coefficient, Coefficient, str]]] = {}
        self._powers: dict[Hashable, tuple[str, Coefficient, Coefficient]] = {}
        self._exponentials: dict[Hashable, tuple[Coefficient, Coefficient]] = {}
        self._implications: list[tuple[Sequence[Constraint], Constraint]] = []

    @property
    def has_promotion(self) -> bool:
        return bool(self._promoted)

    def _make_parameter(self, op: Hashable, *arguments: Coefficient) -> Coefficient:
        key = op, *map(get_hash_key, arguments)
        return self._algebra.get_parameter(key, self._algebra.get_coefficient_dependencies(*arguments))

    def _normalise(self, form: Form) -> tuple[Hashable, Coefficient, Coefficient]:
        """Write `form` as factor × linear part + offset, and return the key of that part, the factor and the offset."""
        linear = {monomial: value for monomial, value in form.items() if monomial}
        leading = linear[min(linear, key=lambda monomial: [atom.serial for atom in monomial])]
        factor = self._field.from_number(leading.numer.LC) / leading.denom.LC
        key = self._algebra.freeze({monomial: value / factor for monomial, value in linear.items()})
        return key, factor, form.get((), self._field.zero)

    def promote(self, form: Form) -> Coefficient:
        """Return the scalar `form` as a coefficient."""
        if not any(form):
            return form.get((), self._field.zero)
        key, factor, offset = self._normalise(form)
        if key not in self._promoted:
            self._promoted[key] = self._algebra.get_parameter(key, self._algebra.get_dependencies(form))
        self._restate(key)
        return factor * self._promoted[key] + offset

    def assume(self, form: Form, relation: str) -> None:
        """Record that `form` satisfies `relation`, which constrains the region once it is a coefficient."""
        if not any(form):
            self._algebra.constrain(self.promote(form), relation)
            return
        key, factor, offset = self._normalise(form)
        self._assumed.setdefault(key, []).append((factor, offset, relation))
        self._restate(key)

    def _restate(self, key: Hashable) -> None:
        for factor, offset, relation in self._assumed.get(key, ()) if key in self._promoted else ():
            self._algebra.constrain(factor * self._promoted[key] + offset, relation)

    def invert(self, value: Coefficient) -> Coefficient:
        self._algebra.require(value, "!=", "a denominator")
        # A denominator that is identically 0 has failed that check, or emptied the region.
        return 1 / value if value else self._field.one

    def compute_root(self, value: Coefficient, is_square: bool = False) -> Coefficient:
        """Return √`value`. With `is_square`, `value` is a squared norm or a mean of such, and so is not negative."""
        if not is_square:
            self._algebra.require(value, ">=", "the argument of a square root")
        if (number := to_fraction(value)) is not None and number >= 0:
            numerator, denominator = isqrt(number.numerator), isqrt(number.denominator)
            if (numerator**2, denominator**2) == number.as_integer_ratio():
                return self._field.from_number(numerator) / denominator
        root = self._make_parameter("sqrt", value)
        self._algebra.constrain(root, ">=")
        self._algebra.constrain(root * root - value, "==")
        return root

    def compute_extreme(self, values: Sequence[Coefficient], direction: int) -> Coefficient:
        """Return the maximum of `values` if `direction` is 1, and the minimum if it is −1."""
        for value in values:
            if all(self._algebra.region.implies(direction * (value - other), ">=") for other in values):
                return value
        extreme = self._make_parameter(("extreme", direction), *values)
        for value in values:
            self._algebra.constrain(direction * (extreme - value), ">=")
        self._algebra.constrain(prod(extreme - value for value in values), "==")
        return extreme

    def compute_power(self, base: Coefficient, exponent: Affine) -> Coefficient:
        """With m the least value of an index k, base^(k − m) is a parameter. 0^0 is 1."""
        algebra = self._algebra
        powers = [(base, exponent.constant + sum(n * algebra.get_least_value(name) for name, n in exponent.multiples))]
        powers += [(self._get_growth(base, name), factor) for name, factor in exponent.multiples]
        if exponent.multiples and any(power < 0 for _, power in powers):
            # The quotient that stands for ρ^(K − k) is undefined at ρ = 0, although the power is not.
            if not (algebra.is_exploring or algebra.region.implies(base, "!=")):
                raise CheckUnsupported("a power whose base may be 0 has an exponent with a negative term")
        elif powers[0][1] < 0:
            algebra.require(base, "!=", "the base of a negative power")
        require(all(abs(power) <= MAX_DEGREE for _, power in powers), f"an exponent exceeds {MAX_DEGREE}")
        factors = [(value if power > 0 else 1 / value) ** abs(power) for value, power in powers if power and value]
        return prod(factors, start=self._field.zero if powers[0][1] and not base else self._field.one)

    def _get_growth(self, base: Coefficient, name: str) -> Coefficient:
        if base == 1:
            return base
        algebra, key = self._algebra, ("power", get_hash_key(base), name)
        power = algebra.get_parameter(
            key, [*algebra.get_coefficient_dependencies(base), *list_counters(Affine.from_name(name))]
        )
        if key in self._powers or algebra.counters:
            return power
        one, implications = self._field.one, self._implications
        implications += [([(base, relation)], (power, relation)) for relation in (">", ">=", "!=")]
        implications.append(([(1 - base * base, ">=")], (1 - power * power, ">=")))
        for other in [(one, one), *(pair for other_name, *pair in self._powers.values() if other_name == name)]:
            # t ↦ t^n increases on t ≥ 0, and commutes with squares and products.
            for (a, a_power), (b, b_power) in permutations([(base, power), other]):
                implications.append(([(a, ">="), (b - a, ">=")], (b_power - a_power, ">=")))
                implications.append(([(b - a * a, ">=")], (b_power - a_power * a_power, ">=")))
                implications.append(([(a, ">="), (b * b - a, ">=")], (b_power * b_power - a_power, ">=")))
                implications.append(([(a * b - 1, "==")], (a_power * b_power - 1, "==")))
        self._powers[key] = name, base, power
        self.apply_implications()
        return power

    def apply_implications(self) -> None:
        """Constrain the region by each pending implication whose conditions it now implies."""
        region, pending, self._implications = self._algebra.region, self._implications, []
        for conditions, conclusion in () if self._algebra.is_exploring else pending:
            if all(region.implies(*condition) for condition in conditions):
                self._algebra.constrain(*conclusion)
            else:
                self._implications.append((conditions, conclusion))

    def compute_exponential(self, value: Coefficient, index_names: Sequence[str]) -> Coefficient:
        """Return exp(`value`). With k among `index_names`, exp(a·k + b) is a power of exp(a)."""
        if not value:
            return self._field.one
        for name in index_names:
            index = self._field.parameters.index(self._algebra.from_affine(Affine.from_name(name)))
            if value.numer.degree(index) == 1 and value.denom.degree(index) <= 0:
                rest = self._field.substitute(value, index, self._field.zero)
                rate = self._field.substitute(value, index, self._field.one) - rest
                shift = int(ratio) if (ratio := to_fraction(rest / rate)) and ratio.denominator == 1 else 0
                growth = self.compute_power(self.compute_exponential(rate, ()), Affine.from_name(name) + shift)
                return growth * self.compute_exponential(rest - shift * rate, index_names)
        result = self._make_parameter("exp", value)
        self._algebra.constrain(result, ">")
        self._algebra.constrain(result - 1 - value - value**2 / 2 - value**3 / 6, ">=")
        if not self._algebra.counters:
            self._implications.append(([(value + 2, ">=")], (result - (1 + value / 2) ** 2, ">=")))
        self._add_tangents(value, result)
        return result

    def compute_logarithm(self, value: Coefficient) -> Coefficient:
        self._algebra.require(value, ">", "the argument of a logarithm")
        if value == 1:
            return self._field.zero
        result = self._make_parameter("log", value)
        self._add_tangents(result, value)
        return result

    def _add_tangents(self, x: Coefficient, y: Coefficient) -> None:
        """The point (x, y) lies on the graph of exp, which lies above each of its tangents."""
        if not self._algebra.counters:
            for other in [(self._field.zero, self._field.one), *self._exponentials.values()]:
                for (a, exp_a), (b, exp_b) in permutations([(x, y), other]):
                    self._algebra.constrain(exp_a - exp_b * (1 + a - b), ">=")
            self._exponentials[get_hash_key(x)] = x, y
