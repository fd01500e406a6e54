"""Lower bounds from explicit members: each function is a quadratic, and each operator a scaled rotation.

In one real or complex coordinate such a member multiplies by a number z, so a run costs one triangular solve. These
members attain many worst cases, and they exist also where a class's conditions are only necessary.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, Literal

import numpy as np
from flint import arb, fmpq
from scipy.linalg import block_diag

from proofcheck.budget import Deadline
from proofcheck.kernel.algebra.ratio import Ratio, to_rational
from proofcheck.kernel.catalogue import get_profile
from proofcheck.kernel.counterexample import Curve, Explicit, Instance
from proofcheck.kernel.lowering.forms import Form, Vec, subtract_vectors
from proofcheck.kernel.lowering.problem import LoweredProblem
from proofcheck.kernel.lowering.tables import OracleSample, SampleTable
from proofcheck.kernel.real import to_balls
from proofcheck.kernel.syntax.build import strip_names
from proofcheck.kernel.syntax.setting import Setting
from proofcheck.pep.numeric.affine_forms import AffineForms, build_affine_forms, get_newest_atom
from proofcheck.pep.numeric.point import ExactPoint
from proofcheck.sdp.mixture import Matrices, Mixture, MixtureSearch, RunFamily
from proofcheck.sdp.nullspace import find_simple_fraction
from proofcheck.sdp.program import Floats

_MAX_FREE_ATOMS = 6
_MAX_MEMBERS = 4
_STEEPEST = 1e5  # in a table's own units, for a class with no upper curvature
_INWARD = 1e-10  # the share of the way to the centre of its class by which z moves before it is rounded


@dataclass(frozen=True)
class _Region:
    """The numbers z of one class: those with a + b·Re z + c·|z|² ≥ 0 for each row (a, b, c) of `conditions`."""

    kind: Literal["real", "imaginary", "complex"]
    conditions: Floats
    scale: float

    def _measure_rays(self, start: float, directions: Any) -> Floats:
        """Return how far the region reaches from the real number `start` along each unit direction."""
        a, b, c = self.conditions.T[:, :, None]
        level, slope = np.maximum(a + b * start + c * start**2, 0), (b + 2 * c * start) * directions.real
        root = np.sqrt(slope**2 - 4 * c * level)
        reach = np.where(slope < 0, 2 * level / (root - slope), np.where(c < 0, (root + slope) / (-2 * c), np.inf))
        lengths: Floats = np.fmin.reduce(reach, axis=0, initial=_STEEPEST * self.scale)
        return lengths

    @cached_property
    def centre(self) -> float:
        """A real number inside the region."""
        if self.kind == "imaginary":
            return 0.0
        a, b, c = self.conditions.T
        roots = np.concatenate((-a / b, *((-b + sign * np.sqrt(b * b - 4 * a * c)) / (2 * c) for sign in (1, -1))))
        roots = np.unique([0, *roots[np.isfinite(roots)]])
        candidates = np.append((roots[1:] + roots[:-1]) / 2, roots[-1] + self.scale)[::-1]
        slacks = (a + b * candidates[:, None] + c * candidates[:, None] ** 2).min(axis=1, initial=1)
        return float(candidates[(slacks > 0).argmax()] if (slacks > 0).any() else roots[-1])

    def map_points(self, shares: Floats) -> Any:
        """Map the unit interval onto the region, or onto the upper half of its boundary if it is complex."""
        if self.kind == "complex":
            directions = np.exp(1j * np.pi * shares)
            return self.centre + directions * self._measure_rays(self.centre, directions)
        below, above = self._measure_rays(self.centre, np.array([-1, 1] if self.kind == "real" else [1j, 1j]))
        start, length = (self.centre - below, below + above) if self.kind == "real" else (0, 1j * above)
        spread = np.sin(np.pi / 2 * shares) ** 2
        ratio = abs(length) / self.scale if above >= _STEEPEST * self.scale else 1  # half of the samples stay moderate
        return start + length * spread / (ratio * (1 - spread) + spread)


@dataclass(frozen=True)
class _Relation:
    """g = z·x for the number z of one member, or for its conjugate. It determines the atom `pivot`."""

    pivot: int
    member: int
    is_adjoint: bool
    x: Vec
    g: Vec


class LinearMembers:
    """The runs of one problem on such members. Use `build_linear_members`."""

    def __init__(self, problem: LoweredProblem, forms: AffineForms, regions: list[_Region], relations: list[_Relation]):
        self._problem, self._forms, self._regions, self._relations = problem, forms, regions, relations
        vectors = [side for relation in relations for side in (relation.x, relation.g)]
        vectors += [side for products in forms.products for product in products for side in product]
        self.free_atoms = sorted(set().union(*vectors) - {relation.pivot for relation in relations})
        self._vectors = vectors

    def start_search(self, tolerance: float, deadline: Deadline) -> MixtureSearch:
        grid_size = 17 + 3 * len(self._relations) // len(self._regions)
        family = RunFamily(self._evaluate, len(self._regions), grid_size, self._forms.linear, self._forms.equal)
        return MixtureSearch(family, tolerance, deadline)

    @cached_property
    def _matrix(self) -> Floats:
        """The sides of each relation, and then those of each product, as rows."""
        matrix = np.zeros((len(self._vectors), len(self._problem.symbols.atoms)))
        rows = [row for row, vector in enumerate(self._vectors) for _ in vector]
        entries: Any = [value for vector in self._vectors for value in vector.values()]
        matrix[rows, [atom for vector in self._vectors for atom in vector]] = list(map(float, entries))
        return matrix

    def map_points(self, points: Floats) -> Any:
        """Return the number z of each member at each point of the unit cube."""
        return np.column_stack([region.map_points(row) for region, row in zip(self._regions, points.T, strict=True)])

    def _evaluate(self, points: Floats) -> Matrices:
        numbers, size = self.map_points(points).repeat(len(self.free_atoms), axis=0).T, len(self.free_atoms)
        # A complex array is multiplied by a real matrix as pairs of floats, which is four times as fast.
        atoms = np.zeros((self._matrix.shape[1], len(points) * size), numbers.dtype)
        atoms[self.free_atoms], floats = np.tile(np.eye(size), len(points)), atoms.view(float)
        for relation, sides in zip(self._relations, self._matrix.reshape(-1, 2, len(atoms)), strict=False):
            z = numbers[relation.member].conj() if relation.is_adjoint else numbers[relation.member]
            (x, g), (x_weight, g_weight) = sides.dot(floats).view(atoms.dtype), sides[:, relation.pivot].tolist()
            atoms[relation.pivot] = (z * x - g) / (g_weight - z * x_weight if x_weight else g_weight)
        sides = self._matrix[2 * len(self._relations) :].dot(floats).view(atoms.dtype).reshape(-1, 2, len(points), size)
        left, right = sides[:, 0].conj().transpose(1, 2, 0), sides[:, 1].transpose(1, 0, 2)
        stops = np.cumsum([len(products) for products in self._forms.products]).tolist()
        halves = np.stack([left[:, :, a:b] @ right[:, a:b] for a, b in zip([0, *stops], stops, strict=False)], axis=1)
        return (halves + halves.conj().mT) / 2

    def build_instances(
        self, setting: Setting, mixture: Mixture, numbers: Any, free_atoms: Sequence[int], margin: float
    ) -> Iterator[Instance]:
        """Yield roundings of `mixture`, the simplest first. `numbers` has its z for each run and each member."""
        centres = np.array([region.centre for region in self._regions])
        amplitudes = [mixture.amplitudes]
        nearby = _round_parts(mixture.amplitudes, 4 * margin)
        if all(part.denominator <= 1000 for row in nearby for entry in row for part in entry):
            amplitudes.insert(0, np.array([[complex(*entry) for entry in row] for row in nearby]))
        # A rounded point of a circle is as likely outside as inside.
        is_curved = any(region.kind == "complex" for region in self._regions)
        for inward in (_INWARD,) if is_curved else (0, _INWARD):
            rounded = _round_parts(numbers + inward * (centres - numbers), 1e-13)
            for own in amplitudes:
                starts = [dict(zip(free_atoms, row, strict=True)) for row in _round_parts(own, 1e-13)]
                yield self._build_instance(setting, rounded, starts)

    def _build_instance(self, setting: Setting, numbers: list[list[Any]], starts: list[dict[int, Any]]) -> Instance:
        problem, tables = self._problem, _list_member_tables(self._problem)
        origins = [_find_origin(problem, table) for table in tables]
        needed = [*problem.points.values(), *(side for origin in origins for side in (origin.x, origin.g))]
        last = max(atom for vector in needed for atom in (*vector, 0))
        runs = [self._solve_exactly(row, start, last) for row, start in zip(numbers, starts, strict=True)]
        sizes = [1 + any(im for _, im in (*row, *start.values())) for row, start in zip(numbers, starts, strict=True)]
        coordinates = {
            atom: [part for run, size in zip(runs, sizes, strict=True) for part in run.get(atom, (fmpq(),) * 2)[:size]]
            for atom in range(last + 1)
        }
        point, members = ExactPoint(replace(problem, tables=[]), coordinates, {}), {}
        for index, (table, origin) in enumerate(zip(tables, origins, strict=True)):
            blocks = [
                np.array([[row[index][0], -row[index][1]], row[index][::-1]], object)[:size, :size]
                for row, size in zip(numbers, sizes, strict=True)
            ]
            matrix, (x, g) = (
                block_diag(*blocks) + Fraction(),
                map(np.array, point.evaluate_vectors([origin.x, origin.g])),
            )
            offset = g - matrix @ x
            # A function's value at its origin is a free value, which the solver may have needed.
            curves = tuple(Curve(((Fraction(), entry),)) for entry in offset.tolist())
            constant = -(offset + matrix @ x / 2) @ x if origin.f.terms else Fraction()
            members[table.label.name] = (Explicit(curves, tuple(map(tuple, matrix.tolist())), constant),)
        return replace(point.build_instance(setting), members=members)

    def _solve_exactly(self, numbers: list[Any], start: dict[int, Any], last: int) -> dict[int, tuple[fmpq, fmpq]]:
        """Return the real and imaginary part of each atom up to `last`. Irrational weights are rounded."""
        atoms = {
            atom: (to_rational(re), to_rational(im)) for atom, (re, im) in start.items() if atom in self.free_atoms
        }
        for relation in (relation for relation in self._relations if relation.pivot <= last):
            a, b = map(to_rational, numbers[relation.member])
            b = -b if relation.is_adjoint else b
            x, g = (
                {k: v.mid().fmpq() if type(v) is arb else v for k, v in to_balls(side).items()}
                for side in (relation.x, relation.g)
            )
            (xr, xi), (gr, gi) = (
                [sum((weight * atoms[k][part] for k, weight in side.items() if k in atoms), fmpq()) for part in (0, 1)]
                for side in (x, g)
            )
            re, im = a * xr - b * xi - gr, a * xi + b * xr - gi
            c, d = g.get(relation.pivot, 0) - a * x.get(relation.pivot, 0), -b * x.get(relation.pivot, 0)
            size = c * c + d * d or fmpq(1)
            atoms[relation.pivot] = (re * c + im * d) / size, (im * c - re * d) / size
        return atoms


def _round_parts(numbers: Any, tolerance: float) -> list[list[tuple[Fraction, Fraction]]]:
    def round_part(part: float, size: float) -> Fraction:
        return find_simple_fraction(part, tolerance * size / abs(part)) if abs(part) > tolerance * size else Fraction()

    return [[(round_part(z.real, abs(z)), round_part(z.imag, abs(z))) for z in row] for row in numbers.tolist()]


def _list_member_tables(problem: LoweredProblem) -> list[SampleTable]:
    return [table for table in problem.tables if table.label.op != "adjoint"]


def _find_origin(problem: LoweredProblem, table: SampleTable) -> OracleSample:
    """Return the sample that fixes the member's offset."""
    is_linear = get_profile(problem.lowering.setting, table.label).has_property("linear") or not table.samples
    return OracleSample(table.label, {}, {}, Form({})) if is_linear else min(table.samples, key=get_newest_atom)


def _find_region(problem: LoweredProblem, table: SampleTable, relations: list[_Relation]) -> _Region | None:
    """Evaluate each condition between the origin and the sample x = 1, g = z, f = z/2, in both orders."""
    conditions = []
    for template in (template for template in table.templates if template.sign != "==" and not template.is_corollary):
        terms: Any = template.form.terms
        if () in terms or Ratio in map(type, terms.values()) or any(max(key) > 3 for key in terms):
            return None
        for x, g, f in ((0, 1, 0), (2, 3, 1)):
            a, b, value, c = (float(terms.get(key, 0)) for key in ((x, x), (x, g), (f,), (g, g)))
            conditions += [(a, b + value / 2, c)] * bool(a or b or value or c)
    has = get_profile(problem.lowering.setting, table.label).has_property
    has_adjoint = any(
        other.label.op == "adjoint" and strip_names(other.label.args[0]) == table.label for other in problem.tables
    )
    is_real = table.label.op == "function" or has("symmetric") or has_adjoint
    pivots = {relation.pivot for relation in relations}
    steps = [abs(float(weight)) for relation in relations[-2:] for atom, weight in relation.x.items() if atom in pivots]  # type: ignore[arg-type]
    slopes = [abs(float(relation.g.get(relation.pivot, 0))) for relation in relations[-2:]]  # type: ignore[arg-type]
    scale = max(slopes, default=0) / max(steps, default=1) or 1.0
    kind = "imaginary" if has("skew-symmetric") else "real" if is_real else "complex"
    return _Region(kind, np.array(conditions).reshape(-1, 3), scale)  # type: ignore[arg-type]


def build_linear_members(
    problem: LoweredProblem, goal: Form, unit: Form, forms: AffineForms | None = None
) -> LinearMembers | None:
    """Return None unless every class has such members, and they determine all of a run but a few vectors."""
    tables = _list_member_tables(problem)
    is_plain = all(table.label.op in ("function", "operator") for table in tables)
    if problem.symbols.is_random or not (is_plain and 0 < len(tables) <= _MAX_MEMBERS):
        return None
    labels, relations = [table.label for table in tables], list[_Relation]()
    for table in problem.tables:
        is_adjoint, origin = table.label.op == "adjoint", _find_origin(problem, table)
        if (label := strip_names(table.label.args[0]) if is_adjoint else table.label) not in labels:
            return None
        for sample in table.samples:
            if (x := subtract_vectors(sample.x, origin.x)) | (g := subtract_vectors(sample.g, origin.g)):
                relations.append(_Relation(max((*x, *g)), labels.index(label), is_adjoint, x, g))
    relations.sort(key=lambda relation: relation.pivot)
    is_symbolic = any(Ratio in map(type, side.values()) for relation in relations for side in (relation.x, relation.g))
    if is_symbolic or len({relation.pivot for relation in relations}) < len(relations):
        return None
    regions = [
        _find_region(problem, table, [relation for relation in relations if relation.member == index])
        for index, table in enumerate(tables)
    ]
    if None in regions or (forms := forms or build_affine_forms(problem, goal, unit, tables)) is None:
        return None
    members = LinearMembers(problem, forms, list(filter(None, regions)), relations)
    return members if 0 < len(members.free_atoms) <= _MAX_FREE_ATOMS else None
