"""The one sign check: does a rational function keep a sign on the region cut out by some others?

Signs of irreducible factors settle most questions. The rest go to z3, which sees only polynomials, and whose
`unknown` counts as no.
"""

import re
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import Any, Literal

from flint import fmpq, fmpq_mpoly, fmpz_mat

from proofcheck.budget import lock_process_state
from proofcheck.kernel.algebra.ratio import (
    MAX_PARAMETERS,
    Coef,
    Ratio,
    factor_polynomial,
    find_parameters,
    has_denominator,
    list_terms,
    make_parameter,
    replace_parameters,
    split_fraction,
)

type Sign = Literal[">", ">=", "==", "!="]
type Point = tuple[fmpq, ...]
type Signs = frozenset[int]

_ANY: Signs = frozenset({-1, 0, 1})
_ALLOWED: Mapping[Sign, Signs] = {
    ">": frozenset({1}),
    ">=": frozenset({0, 1}),
    "==": frozenset({0}),
    "!=": frozenset({-1, 1}),
}
# z3's own measure of work, so that the answer does not depend on the machine; the clock is only a backstop.
_EFFORT = 3_000_000
_MILLISECONDS = 3_000


@dataclass(frozen=True)
class Constraint:
    """`value` is defined, and compares so with zero."""

    value: Coef
    sign: Sign

    def holds_at(self, point: Point) -> bool:
        value = self.value
        if isinstance(value, Ratio):
            denominator = value.denominator(*point)
            return denominator != 0 and _has_sign(value.numerator(*point) / denominator, self.sign)
        return _has_sign(value, self.sign)


def _has_sign(number: fmpq, sign: Sign) -> bool:
    # Spelled out so that it is also right for a ball, which compares true only when that is certain.
    if sign == "!=":
        return number > 0 or number < 0
    return number > 0 if sign == ">" else number >= 0 if sign == ">=" else number == 0


@lru_cache(maxsize=256)
def _get_region_memo(constraints: tuple[Constraint, ...]) -> tuple[set[Constraint], dict[Ratio, Signs]]:
    """Return the implied constraints and the signs of factors that all regions with `constraints` share."""
    return set(), {}


class Region:
    """The real parameter values that satisfy some constraints."""

    def __init__(self, constraints: Iterable[Constraint] = ()) -> None:
        kept = [c for c in constraints if isinstance(c.value, Ratio) or not _has_sign(c.value, c.sign)]
        self.constraints = tuple(dict.fromkeys(c for c in kept if isinstance(c.value, Ratio)))
        if any(isinstance(c.value, fmpq) for c in kept):
            self.constraints = (Constraint(fmpq(0), ">"),)
        self._answers: dict[Constraint, bool] = {}
        self._implied, self._factor_signs = _get_region_memo(self.constraints)

    def add_constraints(self, *constraints: Constraint) -> Region:
        return Region((*self.constraints, *constraints))

    def implies(self, value: Coef, sign: Sign) -> bool:
        """Whether `value` is defined and compares so with zero on the whole region."""
        if not isinstance(value, Ratio):
            return _has_sign(value, sign)
        question = Constraint(value, sign)
        if question not in self._answers:
            self._answers[question] = question in self._implied or self._decide_sign(question, value)
            if self._answers[question]:
                self._implied.add(question)
        return self._answers[question]

    def defines(self, value: Coef) -> bool:
        """Whether `value` has no pole on the region."""
        return not has_denominator(value) or all(
            self.implies(item, "!=") for item, _ in factor_polynomial(split_fraction(value)[1])[1]
        )

    def find_violating_point(self, value: Coef, sign: Sign) -> Point | None:
        """A point in or very near the region at which `value` has a pole or another sign, if z3 finds one."""
        return _find_example(_format_script(self.constraints, _format_negation(Constraint(value, sign))))

    def is_empty(self) -> bool:
        return bool(self.constraints) and _is_impossible(_format_script(self.constraints, "true"))

    def find_point(self) -> Point | None:
        """A point of the region, with irrational coordinates rounded."""
        return _find_example(_format_script(self.constraints, "true"))

    def contains(self, point: Point) -> bool:
        return all(constraint.holds_at(point) for constraint in self.constraints)

    def _decide_sign(self, question: Constraint, value: Ratio) -> bool:
        if question in self.constraints:
            return True
        denominator = self._bound_signs(value.denominator)
        if (
            0 not in denominator
            and _multiply_signs(self._bound_signs(value.numerator), denominator) <= _ALLOWED[question.sign]
        ):
            return True
        known = self._find_related_constraints(value)
        units = self._find_unit_parameters([value, *(constraint.value for constraint in known)])
        fixed = [Constraint(replace_parameters(item.value, units), item.sign) for item in (*known, question)]
        return _is_impossible(_format_script(fixed[:-1], _format_negation(fixed[-1])))

    def _find_unit_parameters(self, values: Sequence[Coef]) -> dict[int, Coef]:
        """Positive parameters that may be set to 1, which makes z3 many times faster.

        If all terms of each polynomial have one degree under weights w, then p_i → t^w_i p_i changes no sign for
        t > 0, and it takes any positive parameter with a weight other than zero to 1.
        """
        exponents = [side.monoms() for value in values if isinstance(value, Ratio) for side in split_fraction(value)]
        numbers = sorted(frozenset().union(*map(find_parameters, values)))
        rows = [[int(other[n] - exponent[0][n]) for n in numbers] for exponent in exponents for other in exponent]
        units: dict[int, Coef] = {}
        for number in numbers:
            pinned = [*rows, [int(n == number) for n in numbers]]
            if (
                self._stated_signs.get(make_parameter(number)) == _ALLOWED[">"]
                and fmpz_mat(pinned).rank() > fmpz_mat(rows).rank()
            ):
                units[number], rows = fmpq(1), pinned
        return units

    def _find_related_constraints(self, value: Ratio) -> list[Constraint]:
        """The constraints linked to `value` by shared parameters. Leaving out the others can only turn yes to no."""
        linked, size = find_parameters(value), 0
        while size < len(linked):
            size = len(linked)
            linked = linked.union(*[group for _, group in self._with_parameters if group & linked])
        return [constraint for constraint, group in self._with_parameters if group & linked or not group]

    @cached_property
    def _with_parameters(self) -> list[tuple[Constraint, frozenset[int]]]:
        return [(constraint, find_parameters(constraint.value)) for constraint in self.constraints]

    @cached_property
    def _stated_signs(self) -> dict[Ratio, Signs]:
        """What single constraints say of irreducible polynomials, given what the ones before them said."""
        known: dict[Ratio, Signs] = {}
        for constraint in self.constraints:
            if not isinstance(constraint.value, Ratio):
                continue
            (above, tops), (below, bottoms) = (
                factor_polynomial(constraint.value.numerator),
                factor_polynomial(constraint.value.denominator),
            )
            for factor, _ in bottoms + (tops if constraint.sign in (">", "!=") else []):
                known[factor] = known.get(factor, _ANY) - {0}
            unsure = [(f, power) for f, power in tops + bottoms if len(known.get(f, _ANY) - {0}) != 1]
            others = [(f, power) for f, power in tops + bottoms if (f, power) not in unsure]
            if len(unsure) == 1 and unsure[0][1] % 2 and all(len(known[f]) == 1 for f, _ in others):
                rest = _compute_product_signs(above * below, [(known[f], power) for f, power in others])
                factor = unsure[0][0]
                known[factor] = known.get(factor, _ANY) & _multiply_signs(_ALLOWED[constraint.sign], rest)
        return known

    def _bound_signs(self, polynomial: fmpq_mpoly) -> Signs:
        """A superset of the signs that `polynomial` takes, found without z3."""
        constant, result = factor_polynomial(polynomial)
        for factor, _ in result:
            if factor not in self._factor_signs:
                self._factor_signs[factor] = self._stated_signs.get(factor, _ANY) & self._bound_signs_termwise(
                    factor.numerator
                )
        return _compute_product_signs(constant, [(self._factor_signs[factor], power) for factor, power in result])

    def _bound_signs_termwise(self, polynomial: fmpq_mpoly) -> Signs:
        term_signs = [
            _compute_product_signs(
                fmpq(coefficient.numerator),
                [(self._stated_signs.get(make_parameter(number), _ANY), power) for number, power in monomial],
            )
            for coefficient, monomial in list_terms(polynomial)
        ]
        union = frozenset().union(*term_signs)
        if {-1, 1} <= union:
            return _ANY
        return union if all(0 in signs for signs in term_signs) else union - {0}


def _multiply_signs(left: Signs, right: Signs) -> Signs:
    return frozenset(a * b for a in left for b in right)


def _compute_product_signs(constant: fmpq, powers: Iterable[tuple[Signs, int]]) -> Signs:
    signs = frozenset({(constant > 0) - (constant < 0)})
    for group, power in powers:
        signs = _multiply_signs(signs, frozenset(sign ** (2 - power % 2) for sign in group))
    return signs


def _format_number(value: fmpq) -> str:
    size = f"(/ {abs(value.p)} {value.q})"
    return size if value >= 0 else f"(- {size})"


def _format_polynomial(polynomial: fmpq_mpoly) -> str:
    products = []
    for powers, coefficient in polynomial.terms():
        variables = "".join(f" p{index}" * int(power) for index, power in enumerate(powers) if power)
        products.append(f"(* 1 {_format_number(coefficient)}{variables})")
    return f"(+ 0 0 {' '.join(products)})"


@lru_cache(maxsize=4096)
def _format_constraint(constraint: Constraint) -> str:
    value = constraint.value
    if not isinstance(value, Ratio):
        return "true" if _has_sign(value, constraint.sign) else "false"
    (above, tops), (below, bottoms) = factor_polynomial(value.numerator), factor_polynomial(value.denominator)
    # Even powers do not change a sign, and dropping them keeps z3's degrees low.
    odd = " ".join(_format_polynomial(factor.numerator) for factor, power in tops + bottoms if power % 2)
    defined = " ".join(f"(distinct {_format_polynomial(factor.numerator)} 0)" for factor, _ in bottoms)
    zero = f"(or false {' '.join(f'(= {_format_polynomial(factor.numerator)} 0)' for factor, _ in tops)})"
    positive = f"(> (* 1 {_format_number(above * below)} {odd}) 0)"
    cases = {">": f"(and {positive} (not {zero}))", ">=": f"(or {positive} {zero})", "==": zero, "!=": f"(not {zero})"}
    return f"(and {cases[constraint.sign]} {defined} true)"


def _format_negation(constraint: Constraint) -> str:
    return f"(not {_format_constraint(constraint)})"


def _format_script(constraints: Iterable[Constraint], extra: str) -> str:
    body = f"(assert (and {' '.join(map(_format_constraint, constraints))} {extra} true))"
    return "".join(f"(declare-const {name} Real)" for name in sorted(set(re.findall(r"p\d+", body)))) + body


def _is_impossible(script: str) -> bool:
    try:
        return _is_unsatisfiable(script)
    except TimeoutError:
        return False


def _find_example(script: str) -> Point | None:
    try:
        return _find_model(script)
    except TimeoutError:
        return None


@cache
def _get_shared_context() -> Any:
    """Return a z3 context that the calling program does not use. Creating one costs more than most queries."""
    import z3

    return z3.Context()


def _run_solver(script: str, context: Any) -> tuple[str, Any]:
    """Return z3's answer and its solver. Raise TimeoutError, which no cache stores, if the backstop ended the query."""
    import z3

    solver = z3.Tactic("qfnra-nlsat", context).solver()
    solver.set(rlimit=_EFFORT, timeout=_MILLISECONDS, ctrl_c=False)
    solver.from_string(script)
    start_time = time.monotonic()
    answer = str(solver.check())
    if answer == "unknown" and time.monotonic() - start_time > 0.9e-3 * _MILLISECONDS:
        raise TimeoutError
    return answer, solver


@lru_cache(maxsize=4096)
@lock_process_state()
def _is_unsatisfiable(script: str) -> bool:
    return _run_solver(script, _get_shared_context())[0] == "unsat"


@lru_cache(maxsize=1024)
def _find_model(script: str) -> Point | None:
    import z3

    # In a new context, the model does not depend on earlier queries.
    answer, solver = _run_solver(script, z3.Context())
    if answer != "sat":
        return None
    model, point = solver.model(), [fmpq(1)] * MAX_PARAMETERS
    for name in (name for name in model if name.name().startswith("p")):
        value = model[name].approx(20) if z3.is_algebraic_value(model[name]) else model[name]
        point[int(name.name()[1:])] = fmpq(value.numerator_as_long(), value.denominator_as_long())
    return tuple(point)
