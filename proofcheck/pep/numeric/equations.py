"""Makes a rounded point satisfy the problem's equations exactly, with tiny coordinates in a few more dimensions."""

from collections.abc import Sequence
from math import isqrt
from typing import Any

import numpy as np
from flint import fmpq

from proofcheck.kernel.lowering.forms import Form, Key
from proofcheck.kernel.real import Real, apply_function
from proofcheck.sdp.exact import solve_exactly, to_exact_rational
from proofcheck.sdp.nullspace import find_independent_columns

Coordinates = dict[int, list[fmpq]]  # of each atom


def enforce_equations(
    forms: Sequence[Form],
    atoms: Coordinates,
    values: dict[Key, fmpq],
    padding: dict[int, float],
    sizes: dict[int, float],
) -> bool:
    """Change `atoms` and `values` in place. The squared length of an atom may grow by about its `padding`."""
    if not all(isinstance(value, fmpq | Real) for form in forms for value in form.terms.values()):
        return False
    spare = {atom: to_exact_rational(slack) for atom, slack in padding.items()}
    keys = sorted({key for form in forms for key in form.terms})

    def level(key: Key) -> fmpq:
        if len(key) < 2:
            return values.get(key, fmpq())
        extra = spare.get(key[0], fmpq()) if key[0] == key[1] else fmpq()
        return sum((a * b for a, b in zip(atoms.get(key[0], ()), atoms.get(key[1], ()), strict=False)), extra)

    def weight(key: Key) -> float:
        """Return how readily an entry is changed, in its own units."""
        if len(key) == 2 and all(atom in sizes for atom in key) and (key[0] != key[1] or key[0] in spare):
            return sizes[key[0]] * sizes[key[1]]
        return 1e3 * (abs(float(values.get(key, 0))) or 1.0) if len(key) == 1 else 0.0

    terms: list[Any] = [form.terms for form in forms]
    levels = {key: level(key) for key in keys}
    table = np.array([[float(term.get(key, 0)) for key in keys] for term in terms]) * [weight(key) for key in keys]
    table /= abs(table).max(axis=1, initial=1e-300)[:, None]
    rows = find_independent_columns(table.T).tolist()
    pivots = [keys[n] for n in find_independent_columns(table[rows]).tolist()]
    system = [{n: terms[row][key] for n, key in enumerate(pivots) if key in terms[row]} for row in rows]
    missing = [-sum((value * levels[key] for key, value in terms[row].items()), fmpq()) for row in rows]
    changes = solve_exactly(system, missing) if len(rows) == len(pivots) else None
    if changes is None:
        return False
    columns: list[dict[int, fmpq]] = []
    for key, change in zip(pivots, changes, strict=True):
        if len(key) == 1:
            values[key] = levels[key] + change
        elif key[0] == key[1]:
            spare[key[0]] += change
        elif change:
            first = fmpq(2) ** round(np.log2(abs(float(change)) * sizes[key[0]] / sizes[key[1]]) / 2)
            columns.append({key[0]: first, key[1]: change / first})
    for atom, slack in spare.items():
        slack -= sum((column.get(atom, fmpq()) ** 2 for column in columns), fmpq())
        if not slack >= 0:
            return False
        columns += [{atom: root} for root in _split_into_squares(slack)]
    for atom, coordinates in atoms.items():
        coordinates += [column.get(atom, fmpq()) for column in columns]
    return True


def _split_into_squares(value: Any) -> list[Any]:
    """Numbers whose squares add up to `value`. For a fraction, each greedy step halves the number of digits left."""
    if isinstance(value, Real):
        return [apply_function("sqrt", value)]
    left, roots = int(value.p * value.q), []
    while left:
        roots.append(fmpq(root := isqrt(left), value.q))
        left -= root * root
    return roots
