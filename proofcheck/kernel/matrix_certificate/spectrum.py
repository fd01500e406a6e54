"""Decides the sign of a quadratic form in the samples of one matrix, one eigenvalue at a time.

A symmetric or skew-symmetric matrix is diagonal in some orthonormal basis, and any matrix is diagonal between two such
bases. A sum of inner products is a sum over the coordinates in those bases. In one coordinate the matrix is a number t
of its spectrum, so each atom is a polynomial in t times a few free atoms. The form is then a small matrix of
polynomials, and it suffices that its principal minors are nonnegative on an interval that contains the spectrum.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Literal

from flint import arb, arb_poly, fmpq, fmpq_poly

from proofcheck.errors import Rejected
from proofcheck.kernel.catalogue import get_profile
from proofcheck.kernel.lowering.forms import Vec, subtract_vectors
from proofcheck.kernel.lowering.problem import LoweredProblem
from proofcheck.kernel.lowering.tables import SampleTable
from proofcheck.kernel.real import Real, to_balls
from proofcheck.kernel.syntax.build import strip_names

type Kind = Literal["symmetric", "skew", "singular"]  # t is an eigenvalue, i times a real number, or a singular value
type Polynomial = Any  # fmpq_poly, or arb_poly where a coefficient is irrational
type Product = tuple[Vec, Vec]  # an inner product

MAX_FREE_ATOMS = 4
_MAX_SUBINTERVALS = 20_000


@dataclass(frozen=True)
class Spectrum:
    kind: Kind
    lower: fmpq  # of t, or of −t² if `kind` is "skew"
    upper: fmpq
    relations: Sequence[tuple[Vec, Vec]]  # pairs (x, g) with g = t·x in every coordinate
    range_atoms: frozenset[int]  # those written in the second basis, if `kind` is "singular"


def find_spectrum(problem: LoweredProblem) -> Spectrum:
    """Describe the first table that belongs to a matrix with a bounded spectrum. Raises Rejected if there is none."""
    for table in () if problem.symbols.is_random else problem.tables:
        has = get_profile(problem.lowering.setting, table.label).has_property
        if table.label.args or not (has("quadratic") or has("linear")):
            continue
        kind: Kind = "skew" if has("skew-symmetric") else "singular"
        kind = "symmetric" if has("quadratic") or has("symmetric") else kind
        if not (intervals := list(_find_intervals(table, kind))):
            continue
        lower, upper = max(low for low, _ in intervals), min(high for _, high in intervals)
        lower, upper = (lower, upper) if kind == "symmetric" else (fmpq(), upper**2 if kind == "skew" else upper)
        forward, back = _list_relations(table, has("linear"), kind, lower, upper), []
        if kind != "singular":
            return Spectrum(kind, lower, upper, forward, frozenset())
        for other in problem.tables:
            if other.label.op == "adjoint" and strip_names(other.label.args[0]) == table.label:
                back += _list_relations(other, True, kind, lower, upper)
        oriented = [*forward, *((g, x) for x, g in back)]
        range_atoms = frozenset(atom for _, image in oriented for atom in image)
        if all(range_atoms.isdisjoint(argument) for argument, _ in oriented):
            return Spectrum(kind, lower, upper, forward + back, range_atoms)
    raise Rejected("no function or operator is a matrix that one basis, or one pair of bases, makes diagonal")


def _find_intervals(table: SampleTable, kind: Kind) -> Iterable[tuple[fmpq, fmpq]]:
    """A condition a‖x‖² + b⟨x, g⟩ + c‖g‖² ≥ 0 for every x, with c < 0, keeps the spectrum between two roots."""
    for template in table.templates:
        terms: Any = template.form.terms
        is_numeric = all(isinstance(value, fmpq | arb | Real) for value in terms.values())
        if not (template.span and template.sign == ">=" and is_numeric and terms.keys() <= {(0, 0), (0, 1), (1, 1)}):
            continue
        a, b, c = (to_balls(terms).get(key, fmpq()) for key in ((0, 0), (0, 1), (1, 1)))
        if c < 0 and (kind == "symmetric" or b == 0) and (square := (b * b - 4 * a * c) / (4 * c * c)) >= 0:
            is_square = isinstance(square, fmpq) and (square.p * square.q).is_square()
            radius = fmpq((square.p * square.q).isqrt(), square.q) if is_square else arb(square).sqrt()
            low, high = -b / (2 * c) - radius, -b / (2 * c) + radius
            yield (low, high) if isinstance(low, fmpq) else (low.lower().fmpq(), high.upper().fmpq())


def _list_relations(table: SampleTable, is_linear: bool, kind: Kind, lower: fmpq, upper: fmpq) -> list[tuple[Vec, Vec]]:
    """Return the samples, less an origin. A zero or a fixed point is the best origin, since it defines no atom."""
    samples = sorted(((sample.x, sample.g) for sample in table.samples), key=_get_pivot)
    origins = [sample for sample in samples if not _has_invertible_pivot(sample, kind, lower, upper)]
    x_origin, g_origin = [*origins, *[({}, {})] * is_linear, *samples, ({}, {})][0]
    return [(subtract_vectors(x, x_origin), subtract_vectors(g, g_origin)) for x, g in samples]


def _get_pivot(relation: tuple[Vec, Vec]) -> int:
    return max((*relation[0], *relation[1]), default=-1)


def _has_invertible_pivot(relation: tuple[Vec, Vec], kind: Kind, lower: fmpq, upper: fmpq) -> bool:
    """Whether the coefficient of the newest atom in g − t·x is certainly not zero for any t."""
    x, g = (to_balls(side).get(_get_pivot(relation), fmpq()) for side in relation)
    return bool(g * g > 0 if kind == "skew" else (g - lower * x) * (g - upper * x) > 0)


def expand_forms(
    spectrum: Spectrum, forms: Sequence[Sequence[Product]], removed: Collection[int]
) -> tuple[list[int], list[list[list[Polynomial]]]]:
    """Return the free atoms, and each form as a Hermitian matrix in them, times one positive function of t.

    The `removed` atoms are zero. A relation that does not determine its newest atom is ignored, which is sound.
    """
    usable = (
        one for one in spectrum.relations if _has_invertible_pivot(one, spectrum.kind, spectrum.lower, spectrum.upper)
    )
    relations = {pivot: one for one in usable if (pivot := _get_pivot(one)) not in removed}
    vectors = [vector for products in (relations.values(), *forms) for product in products for vector in product]
    free = sorted(set().union(*vectors) - {*relations, *removed})
    if len(free) > MAX_FREE_ATOMS:
        raise Rejected(f"expected at most {MAX_FREE_ATOMS} vectors that the matrix does not determine, got {len(free)}")
    is_exact = all(type(value) is fmpq for vector in vectors for value in vector.values())
    polynomial: Any = fmpq_poly if is_exact else arb_poly
    t, zero = polynomial([0, 1]), polynomial([])
    columns = [{atom: polynomial([1])} for atom in free]  # each holds the atoms where one free atom is 1

    def evaluate(vector: Vec) -> list[Polynomial]:
        terms = to_balls(vector).items()
        return [sum((column[atom] * value for atom, value in terms if atom in column), zero) for column in columns]

    for pivot, (x, g) in sorted(relations.items()):
        rests = [t * left - right for left, right in zip(evaluate(x), evaluate(g), strict=True)]
        slope, offset = (to_balls(side).get(pivot, fmpq()) for side in (x, g))
        for column, rest in zip(columns, rests, strict=True):
            if pivot in x:  # the division by a polynomial is replaced by a multiplication of all other atoms
                column.update({atom: value * (polynomial([offset]) - t * slope) for atom, value in column.items()})
            column[pivot] = rest if pivot in x else rest * (1 / offset)

    def conjugate(value: Polynomial) -> Polynomial:
        return (
            polynomial([-c if n % 2 else c for n, c in enumerate(value.coeffs())]) if spectrum.kind == "skew" else value
        )

    def expand(products: Sequence[Product]) -> list[list[Polynomial]]:
        if any(len({atom in spectrum.range_atoms for atom in (*left, *right)}) > 1 for left, right in products):
            raise Rejected("an inner product mixes the domain and the range of the matrix")
        sides = [(list(map(conjugate, evaluate(left))), evaluate(right)) for left, right in products]
        span = range(len(free))
        half = [[sum((left[i] * right[j] for left, right in sides), zero) for j in span] for i in span]
        return [[(half[i][j] + conjugate(half[j][i])) * fmpq(1, 2) for j in span] for i in span]

    return free, list(map(expand, forms))


def check_spectrum(problem: LoweredProblem, products: Sequence[Product], null_directions: Sequence[Vec]) -> None:
    """Raise Rejected unless the sum of `products` is nonnegative on every run.

    The caller has checked that the sum is invariant along the `null_directions`, which are in echelon form with their
    pivots first.
    """
    spectrum = find_spectrum(problem)
    for direction in null_directions:
        for vector in (side for relation in spectrum.relations for side in relation):
            if not sum((value * direction[atom] for atom, value in vector.items() if atom in direction), fmpq()) == 0:
                raise Rejected("a null direction changes a sample of the matrix")
    free, (matrix,) = expand_forms(spectrum, [products], {next(iter(direction)) for direction in null_directions})
    for size in range(1, len(free) + 1):
        for indices in combinations(range(len(free)), size):
            minor = _compute_determinant([[matrix[i][j] for j in indices] for i in indices])
            if spectrum.kind == "skew":  # a Hermitian determinant is real, so it is a polynomial in −t²
                minor = type(minor)([-c if n % 2 else c for n, c in enumerate(minor.coeffs()[::2])])
            if not _is_nonnegative(minor, spectrum.lower, spectrum.upper):
                raise Rejected("the remainder is not shown to be nonnegative on the whole spectrum")


def _compute_determinant(rows: Sequence[Sequence[Polynomial]]) -> Polynomial:
    if len(rows) == 1:
        return rows[0][0]
    minors = (_compute_determinant([[*row[:j], *row[j + 1 :]] for row in rows[1:]]) for j in range(len(rows)))
    terms = [entry * minor * (-1) ** j for j, (entry, minor) in enumerate(zip(rows[0], minors, strict=True))]
    return sum(terms[1:], terms[0])


def _is_nonnegative(value: Polynomial, lower: fmpq, upper: fmpq) -> bool:
    """Bisect until the Bernstein coefficients on every subinterval are nonnegative."""
    polynomial = type(value)
    pending = [value(polynomial([lower, upper - lower]))]  # each on the interval from 0 to 1
    for _ in range(_MAX_SUBINTERVALS):
        if not pending:
            return True
        part = pending.pop()
        if not (part(0) >= 0 and part(1) >= 0):
            return False
        if not all(c >= 0 for c in polynomial(part.coeffs()[::-1])(polynomial([1, 1])).coeffs()):
            pending += [part(polynomial([start, fmpq(1, 2)])) for start in (0, fmpq(1, 2))]
    return False
