"""Enforces equations with no new dimension, where the atoms have an order in which each equation is linear in its last.

A line search is the usual case: its slope is moved until it is orthogonal to the earlier ones.
"""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from flint import fmpq

from proofcheck.kernel.lowering.forms import Form
from proofcheck.pep.numeric.equations import Coordinates
from proofcheck.sdp.exact import solve_exactly
from proofcheck.sdp.nullspace import find_independent_columns
from proofcheck.sdp.program import Floats, triangularise

type Order = dict[int, list[Form]]  # the atoms from first to last, each with the equations that it must satisfy
_MAX_BITS = 4000  # the digits can double with every atom


def find_elimination_order(forms: Sequence[Form], atoms: Collection[int], slopes: Collection[int]) -> Order | None:
    """Of the equations that hold inner products alone. None if there are none, or they have no such order.

    The slopes come first if they can, since it is they that are orthogonal to each other.
    """
    left = {n: form for n, form in enumerate(forms) if all(len(key) != 1 for key in form.terms)}
    if not left or any(type(value) is not fmpq for form in left.values() for value in form.terms.values()):
        return None
    holding: dict[int, set[int]] = {atom: set() for atom in atoms}
    squaring: dict[int, set[int]] = {atom: set() for atom in atoms}
    for n, form in left.items():
        for a, b in (key for key in form.terms if key and key[0] in holding and key[1] in holding):
            holding[a].add(n)
            (squaring if a == b else holding)[b].add(n)
    backwards = []
    while free := [atom for atom in holding if squaring[atom].isdisjoint(left)]:
        last = min(free, key=lambda atom: (atom in slopes, len(holding[atom] & left.keys()), -atom))
        backwards.append((last, [left.pop(n) for n in sorted(holding.pop(last)) if n in left]))
    return None if holding else dict(reversed(backwards))


def align_factor(order: Order, atoms: Sequence[int], factor: Floats) -> Floats:
    """The factor turned to be a triangle in this order, so that orthogonal atoms get exact zeros and few digits."""
    rows = [atoms.index(atom) for atom in order]
    return triangularise(factor[rows])[np.argsort(rows)]


def enforce_in_order(order: Order, atoms: Coordinates) -> bool:
    """Change a few coordinates of each atom in place. Nearly dependent equations may stay unsatisfied."""
    for atom, forms in order.items():
        if not forms:
            continue
        coordinates, rows = atoms[atom], [_linearise_in_atom(form, atom, atoms) for form in forms]
        table = np.array([[float(entry) for entry in slope] for slope, _ in rows])
        table /= abs(table).max(axis=1, initial=1e-300)[:, None]
        rows = [rows[n] for n in find_independent_columns(table.T).tolist()]
        pivots = find_independent_columns(table).tolist()
        system = [{n: slope[axis] for n, axis in enumerate(pivots)} for slope, _ in rows]
        changes = solve_exactly(system, [-level for _, level in rows]) if len(rows) == len(pivots) else None
        if changes is None or any(change.height_bits() > _MAX_BITS for change in changes):
            return False
        for axis, change in zip(pivots, changes, strict=True):
            coordinates[axis] += change
    return True


def _linearise_in_atom(form: Form, atom: int, atoms: Coordinates) -> tuple[list[fmpq], fmpq]:
    """Return the form's gradient in the coordinates of one atom, and its value."""
    terms: Any = form.terms
    slope, level = [fmpq()] * len(atoms[atom]), terms.get((), fmpq())
    for (a, b), weight in ((key, weight) for key, weight in terms.items() if key and {*key} <= atoms.keys()):
        level += weight * sum((x * y for x, y in zip(atoms[a], atoms[b], strict=True) if x and y), fmpq())
        if atom in (a, b):
            slope = [old + weight * x for old, x in zip(slope, atoms[a + b - atom], strict=True)]
    return slope, level
