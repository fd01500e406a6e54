"""A lowered problem in floating point, in units in which its coefficients are near one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import log

import numpy as np
from scipy.linalg import lapack

from proofcheck.kernel.algebra.ratio import Coef
from proofcheck.kernel.lowering.forms import Form, Key, Vec
from proofcheck.sdp.program import Floats, Ints

Number = Callable[[Coef], float]
_SHORT_FORM = 4
_SIGNS = np.array([1.0, 1.0, -1.0])  # of the two sizes in a term, and of its group's


@dataclass(frozen=True)
class Quadratic:
    """One form: a symmetric matrix on some of the atoms, and the weights of the values."""

    support: Ints
    matrix: Floats
    linear: Floats

    def rescale(self, atoms: Floats, values: Floats) -> Quadratic:
        units = atoms[self.support]
        return Quadratic(self.support, self.matrix * units[:, None] * units, self.linear * values)


@dataclass(frozen=True)
class Columns:
    """Numbers the atoms and the values. The constant is the last value."""

    atoms: dict[int, int]
    values: dict[Key, int]
    number: Number

    def convert_vectors(self, entries: Sequence[Vec]) -> Floats:
        result = np.zeros((len(entries), len(self.atoms)))
        rows = [row for row, vector in enumerate(entries) for _ in vector]
        result[rows, [self.atoms[atom] for vector in entries for atom in vector]] = [
            self.number(value) for vector in entries for value in vector.values()
        ]
        return result

    def convert_values(self, entries: Sequence[Form]) -> Floats:
        result = np.zeros((len(entries), len(self.values)))
        for row, form in enumerate(entries):
            for key, value in form.terms.items():
                if len(key) < 2:
                    result[row, self.values[key]] = self.number(value)
        return result

    def convert_form(self, form: Form) -> Quadratic:
        products = [(key, self.number(value) / 2) for key, value in form.terms.items() if len(key) == 2]
        index = {atom: n for n, atom in enumerate(sorted({atom for key, _ in products for atom in key}))}
        half = np.zeros((len(index), len(index)))
        for (a, b), value in products:
            half[index[a], index[b]] = value
        return Quadratic(
            np.array([self.atoms[atom] for atom in index], np.intp), half + half.T, self.convert_values([form])[0]
        )


@dataclass(frozen=True)
class FloatTable:
    """A table, with its conditions as forms in (x_i, g_i, x_j, g_j) and (f_i, f_j, 1)."""

    x: Floats
    g: Floats
    f: Floats
    conditions: dict[int, Quadratic]

    @property
    def is_cone(self) -> bool:
        """Whether each slope can have any length, as a normal vector can, so that the slopes share no unit."""
        forms = [form for form in self.conditions.values() if form.matrix[1::2].any()]
        return all(not (form.linear.any() or form.matrix[1].any() or form.matrix[3, 3]) for form in forms)

    @property
    def curvatures(self) -> list[float]:
        """The greatest and the least c for which g = c·x satisfies the first condition, if both exist."""
        for form in self.conditions.values():
            (a, b), (_, c) = (form.matrix[:2, :2] + form.matrix[2:, 2:]).tolist()
            if c < 0 and b * b > a * c:
                return [(-b - sign * (b * b - a * c) ** 0.5) / c for sign in (1, -1)]
        return []


def fit_units(
    forms: Sequence[Quadratic], tables: Sequence[FloatTable], atoms: int, values: int
) -> tuple[Floats, Floats, Floats]:
    """Return the size of each atom, of each value, and of the points, slopes and values of each table.

    They are fitted to the coefficients by least squares in the logarithms, so a change of units changes nothing else.
    """
    # Each equation says that log|coefficient| + size a + size b is the size of its group.
    equations: list[tuple[int, int, int, float, float]] = []
    first_table, nothing = atoms + values, -1
    group = first_table + 3 * len(tables)

    def fit(form: Quadratic, own_atoms: Sequence[int], own_values: Sequence[int], every: bool) -> None:
        nonlocal group
        # In a long form, small coefficients mostly show that a method forgets its past, not that an atom is large.
        weight = min(1.0, _SHORT_FORM / max(1, len(form.support))) ** 2
        for a, row in enumerate(form.matrix.tolist()):
            partners = [a] if row[a] and not every else [b for b, entry in enumerate(row) if entry][: 4 if every else 1]
            equations.extend((own_atoms[a], own_atoms[b], group, log(abs(row[b])), weight) for b in partners)
        for index in form.linear.nonzero()[0].tolist():
            equations.append((own_values[index], nothing, group, log(abs(form.linear[index])), 1.0))
        group += 1

    for form in forms:
        fit(form, form.support.tolist(), range(atoms, first_table), False)
    for number, table in enumerate(tables):
        x, g, f = range(first_table + 3 * number, first_table + 3 * number + 3)
        for unknown_index, matrix, start in (
            (x, table.x, 0),
            (g, table.g * (not table.is_cone), 0),
            (f, table.f, atoms),
        ):
            largest = abs(matrix).max(axis=0, initial=0).tolist()
            equations.extend(
                (start + index, nothing, unknown_index, log(size), 1.0) for index, size in enumerate(largest) if size
            )
        for form in table.conditions.values():
            fit(form, (x, g, x, g), (f, f, first_table - 1), True)
    entries = np.array(equations).reshape(len(equations), 5)
    unknowns, width = entries[:, :3].astype(np.intp) % (group + 1), group + 1
    positions = (unknowns[:, :, None] * width + unknowns[:, None]).ravel()
    weights = _SIGNS[:, None] * _SIGNS * entries[:, 4, None, None]
    normal = np.bincount(positions, weights.ravel(), width**2).astype(np.float64, copy=False)
    normal[:: width + 1] += 1e-9
    right = np.bincount(unknowns.ravel(), (entries[:, 3:4] * entries[:, 4:] * -_SIGNS).ravel(), width)
    sizes = np.exp(lapack.dgesv(normal.reshape(width, width)[:-1, :-1], right[:-1])[2])
    return sizes[:atoms], sizes[atoms:first_table], sizes[first_table : first_table + 3 * len(tables)].reshape(-1, 3)
