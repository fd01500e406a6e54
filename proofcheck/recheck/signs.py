"""Decides the sign of a rational function on a region: by polynomial division first, and otherwise by z3."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from proofcheck.recheck.coefficients import Coefficient, Polynomial, get_hash_key, get_variables
from proofcheck.recheck.errors import CheckUnsupported, require

type Signs = frozenset[int]
type Constraint = tuple[Coefficient, str]  # the value is defined, and compares with 0 as the key of RELATIONS says

RELATIONS: Mapping[str, Signs] = {
    ">": frozenset({1}),
    ">=": frozenset({0, 1}),
    "==": frozenset({0}),
    "!=": frozenset({-1, 1}),
    "defined": frozenset({-1, 0, 1}),
}
_ANY, _NONZERO = RELATIONS["defined"], RELATIONS["!="]
_MAX_DEPTH = 2
_MAX_EXPANDED_DEGREE = 8
_Z3_RESOURCE_LIMIT = 20_000_000
_Z3_TIMEOUT_MILLISECONDS = 20_000


def _multiply(left: Signs, right: Signs, power: int = 1) -> Signs:
    return frozenset(a * b**power for a in left for b in right)


def _add(terms: list[Signs]) -> Signs:
    union = frozenset[int]().union(*terms)
    if _NONZERO <= union:
        return _ANY
    return union if all(0 in term for term in terms) else union - {0}


def _format_polynomial(polynomial: Polynomial) -> str:
    """Format as an SMT-LIB term."""
    terms = []
    for monomial, factor in polynomial.items():
        variables = "".join(f" p{index}" * power for index, power in enumerate(monomial))
        terms.append(f"(* 1 {factor if factor > 0 else f'(- {-factor})'}{variables})")
    return f"(+ 0 0 {' '.join(terms)})"


def _format_constraint(value: Coefficient, relation: str) -> str:
    numerator, denominator = _format_polynomial(value.numer), _format_polynomial(value.denom)
    comparisons = {
        ">": f"(ite (> {denominator} 0) (> {numerator} 0) (< {numerator} 0))",
        ">=": f"(ite (> {denominator} 0) (>= {numerator} 0) (<= {numerator} 0))",
        "==": f"(= {numerator} 0)",
        "!=": f"(distinct {numerator} 0)",
        "defined": "true",
    }
    return f"(and (distinct {denominator} 0) {comparisons[relation]})"


def _get_all_variables(value: Coefficient) -> set[int]:
    return get_variables(value.numer) | get_variables(value.denom)


@dataclass
class SignSolver:
    """The z3 context of one check, and the number of signs that needed it."""

    query_count: int = 0

    @cached_property
    def _context(self) -> Any:
        import z3

        return z3.Context()

    def is_satisfiable(self, constraints: list[Constraint], negated: Constraint | None) -> bool | None:
        """Return whether a point satisfies `constraints` and violates `negated`, or None if z3 cannot tell."""
        import z3

        values = [value for value, _ in [*constraints, *filter(None, [negated])]]
        lines = [f"(declare-const p{index} Real)" for index in sorted(set().union(*map(_get_all_variables, values)))]
        lines += [f"(assert {_format_constraint(*constraint)})" for constraint in constraints]
        lines += [f"(assert (not {_format_constraint(*negated)}))"] if negated else []
        solver = z3.SolverFor("QF_NRA", ctx=self._context)
        solver.set(rlimit=_Z3_RESOURCE_LIMIT, timeout=_Z3_TIMEOUT_MILLISECONDS, ctrl_c=False)
        solver.from_string("\n".join(lines))
        return {"sat": True, "unsat": False}.get(str(solver.check()))


class Region:
    """The parameter values that satisfy some constraints."""

    def __init__(self, constraints: Iterable[Constraint], solver: SignSolver) -> None:
        self.constraints = list({(get_hash_key(value), sign): (value, sign) for value, sign in constraints}.values())
        self._solver = solver
        self._known: dict[Hashable, tuple[Polynomial, Signs]] = {}  # polynomials whose signs a constraint restricts
        self._derived: dict[Hashable, Signs] = {}
        self._decisions: dict[Hashable, bool | None] = {}
        for value, relation in sorted(self.constraints, key=lambda constraint: not constraint[0].denom.is_ground):
            self._restrict(value.denom, _NONZERO)
            self._restrict(value.numer, _multiply(RELATIONS[relation], self._derive_signs(value.denom, 0) - {0}))

    def including(self, *constraints: Constraint) -> Region:
        return Region([*self.constraints, *constraints], self._solver)

    def implies(self, value: Coefficient, relation: str) -> bool:
        return self.decide(value, relation) is True

    def require(self, value: Coefficient, relation: str, description: str) -> None:
        """Raise CheckFailed if `value` violates `relation` at a point of the region; CheckUnsupported if unknown."""
        decision = self.decide(value, relation)
        if decision is not True:
            expected = relation if relation == "defined" else f"{relation} 0"
            require(decision is None, f"expected {description} to be {expected} on the region, got {value!s:.200}")
            raise CheckUnsupported(f"z3 did not decide whether {description} is {expected}")

    def is_empty(self) -> bool:
        return self._solver.is_satisfiable(self.constraints, None) is False

    def decide(self, value: Coefficient, relation: str) -> bool | None:
        """Return whether `value` satisfies `relation` on the whole region, or None if that is unknown."""
        key = get_hash_key(value), relation
        if key not in self._decisions:
            self._decisions[key] = self._is_derivable(value, relation) or self._query_solver(value, relation)
        return self._decisions[key]

    def _is_derivable(self, value: Coefficient, relation: str) -> bool:
        for depth in range(_MAX_DEPTH + 1):
            denominator = self._derive_signs(value.denom, depth)
            numerator = _ANY if relation == "defined" else self._derive_signs(value.numer, depth)
            if 0 not in denominator and _multiply(numerator, denominator) <= RELATIONS[relation]:
                return True
        return False

    def _query_solver(self, value: Coefficient, relation: str) -> bool | None:
        """Try the constraints that are linked to `value` first: unrelated ones slow z3 down."""
        variables, linked = _get_all_variables(value), list[Constraint]()
        while len(wider := [c for c in self.constraints if _get_all_variables(c[0]) & variables]) > len(linked):
            linked = wider
            variables = variables.union(*(_get_all_variables(constraint[0]) for constraint in linked))
        is_violated = self._solver.is_satisfiable(linked, (value, relation))
        if is_violated and len(linked) < len(self.constraints):
            is_violated = not self.is_empty()
        self._solver.query_count += is_violated is False
        return None if is_violated is None else not is_violated

    def _restrict(self, polynomial: Polynomial, signs: Signs) -> None:
        if not polynomial.is_ground:
            content, polynomial = polynomial.primitive()
            if polynomial.LC * content < 0:
                signs = _multiply(signs, frozenset({-1}))
            polynomial = -polynomial if polynomial.LC < 0 else polynomial
            key = frozenset(polynomial.items())
            self._known[key] = polynomial, signs & self._known.get(key, (None, _ANY))[1]
            self._derived.clear()

    def _derive_signs(self, polynomial: Polynomial, depth: int) -> Signs:
        """Return a superset of the signs of `polynomial`, expanding it in at most `depth` nested constraints."""
        key = frozenset(polynomial.items()), depth
        if key not in self._derived:
            signs = _ANY
            for bound in self._generate_sign_bounds(polynomial, depth):
                signs &= bound
                if len(signs) <= 1:
                    break
            self._derived[key] = signs
        return self._derived[key]

    def _generate_sign_bounds(self, polynomial: Polynomial, depth: int) -> Iterator[Signs]:
        terms = []
        for monomial, factor in polynomial.items():
            term = frozenset({1 if factor > 0 else -1})
            for variable, power in zip(polynomial.ring.gens, monomial, strict=True):
                if power:
                    term = _multiply(term, self._known.get(frozenset(variable.items()), (None, _ANY))[1], power)
            terms.append(term)
        yield _add(terms) if terms else frozenset({0})
        variables = get_variables(polynomial)
        bounds = [(bound, signs) for bound, signs in self._known.values() if get_variables(bound) & variables]
        for bound, signs in bounds:
            quotient, remainder = polynomial.div(bound)
            if not remainder and max(polynomial.degrees()) <= 4 * _MAX_EXPANDED_DEGREE:
                yield _multiply(signs, self._derive_signs(quotient, depth))
                return
        for bound, signs in bounds if depth else ():
            for index in sorted(get_variables(bound) & variables) if len(bound) > 1 and signs != _NONZERO else ():
                if bound.degree(index) == 1 and polynomial.degree(index) <= _MAX_EXPANDED_DEGREE:
                    yield self._expand_in_bound(polynomial, bound, signs, index, depth)

    def _expand_in_bound(
        self, polynomial: Polynomial, bound: Polynomial, signs: Signs, index: int, depth: int
    ) -> Signs:
        """With bound = slope·x + rest, write slope^degree · polynomial as a polynomial in `bound` that is free of x."""
        slope, rest, degree = bound.coeff_wrt(index, 1), bound.coeff_wrt(index, 0), polynomial.degree(index)
        slope_signs = self._derive_signs(slope, 0)
        if 0 in slope_signs:
            return _ANY
        expanded = polynomial.ring.zero
        for power in range(degree, -1, -1):
            term = polynomial.coeff_wrt(index, power) * slope ** (degree - power)
            expanded = expanded * (polynomial.ring.gens[index] - rest) + term
        terms = [self._derive_signs(expanded.coeff_wrt(index, power), depth - 1) for power in range(degree + 1)]
        total = _add([_multiply(term, signs, power) for power, term in enumerate(terms)])
        return _multiply(total, slope_signs, degree)
