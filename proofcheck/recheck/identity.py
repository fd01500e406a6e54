"""Checks one identity: goal = Σ multiplier × fact + Σ weight × ‖vector‖² + constant, with no negative term."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any

from proofcheck.recheck.coefficients import Coefficient, CoefficientField, to_fraction
from proofcheck.recheck.errors import CheckUnsupported, require
from proofcheck.recheck.signs import Region, SignSolver

# A linear combination. In a scalar, the key () is 1, (v,) an unknown scalar, and (a, b) an inner product of two atoms.
type Form = dict[Any, Coefficient]
type Term = tuple[Coefficient, Form, str]  # a multiplier, a form, and the relation of that form to 0


def combine_forms(terms: Iterable[tuple[Coefficient, Mapping[Any, Coefficient]]]) -> Form:
    """Return Σ weight × form, without zero entries."""
    total: Form = {}
    for weight, form in terms:
        is_unit = weight == 1
        for key, value in form.items():
            value = value if is_unit else value * weight
            total[key] = total[key] + value if key in total else value
    return {key: value for key, value in total.items() if value}


def subtract_terms(field: CoefficientField, region: Region, goal: Form, relation: str, terms: Sequence[Term]) -> Form:
    """Check the signs of the multipliers and of the constant, and return the other entries of `goal` − Σ `terms`."""
    for multiplier, _, fact_relation in terms:
        require(fact_relation in (">", ">=", "=="), f"a fact has the relation {fact_relation!r:.20}")
        region.require(multiplier, "defined" if fact_relation == "==" else ">=", "a multiplier or weight")
        if relation == fact_relation == ">" and region.implies(multiplier, ">"):
            relation = ">="
    remainder = combine_forms([(field.one, goal), *((-multiplier, form) for multiplier, form, _ in terms)])
    region.require(remainder.pop((), field.zero), relation, "the remaining constant")
    return remainder


def require_zero(region: Region, remainder: Form) -> None:
    for value in remainder.values():
        region.require(value, "==", "the difference of the two sides")


def require_semidefinite(remainder: Form) -> None:
    """Show by exact elimination that `remainder`, whose coefficients are numbers, is a sum of squared norms."""
    require(all(len(key) == 2 for key in remainder), "the function values do not cancel")
    rows: dict[Hashable, dict[Hashable, Fraction]] = {}
    for (first, second), value in remainder.items():
        if (number := to_fraction(value)) is None:
            raise CheckUnsupported("a semidefinite remainder depends on a parameter")
        for row, column in ((first, second), (second, first)):
            rows.setdefault(row, {})[column] = rows.get(row, {}).get(column, 0) + number
    while rows:
        atom, pivot_row = rows.popitem()
        pivot = pivot_row.pop(atom, Fraction(0))
        require(pivot > 0 or (pivot == 0 and not any(pivot_row.values())), "the remainder is not a sum of squares")
        for row_atom, entry in pivot_row.items():
            row = rows[row_atom]
            row.pop(atom, None)
            for column, other in pivot_row.items() if entry else ():
                row[column] = row.get(column, 0) - entry * other / pivot


def check_written_identity(data: Mapping[str, Any], solver: SignSolver) -> None:
    """Check a leaf of kind `identity` or `semidefinite` whose region, goal and facts are given as polynomial data."""
    field = CoefficientField(_count_parameters(data))

    def parse_form(entries: Any) -> Form:
        return combine_forms((field.one, {tuple(key): field.parse(value)}) for key, value in entries)

    region = Region([(field.parse(value), relation) for value, relation in data["region"]], solver)
    terms = [(field.parse(multiplier), parse_form(form), relation) for multiplier, form, relation in data["facts"]]
    for weight, vector in data.get("squares", ()):
        entries = [(atom, block, field.parse(value)) for atom, block, value in vector]
        for _, _, value in entries:
            region.require(value, "defined", "an entry of a squared vector")
        # Atoms of different blocks are orthogonal.
        products = ({(min(a, b), max(a, b)): x * y} for a, i, x in entries for b, j, y in entries if i == j)
        terms.append((field.parse(weight), combine_forms((field.one, product) for product in products), ">="))
    goal, relation = data["goal"]
    remainder = subtract_terms(field, region, parse_form(goal), relation, terms)
    if data["kind"] == "semidefinite":
        require_semidefinite(remainder)
    else:
        require_zero(region, remainder)


def _count_parameters(data: Mapping[str, Any]) -> int:
    forms = [data["goal"][0], *(form for _, form, _ in data["facts"]), *(row for _, row in data.get("squares", ()))]
    coefficients = [row[0] for name in ("region", "facts", "squares") for row in data.get(name, ())]
    coefficients += [entry[-1] for form in forms for entry in form]
    terms = [term for value in coefficients if not isinstance(value, str) for side in value for term in side]
    return 1 + max((index for _, monomial in terms for index, _ in monomial), default=0)
