"""A program in standard form, and the linear system of one interior-point step, built from vectors alone."""

from typing import cast

import numpy as np
from scipy.linalg import blas, lapack

from proofcheck.sdp.nullspace import find_independent_columns
from proofcheck.sdp.program import Floats, Ints, Mask, Rows

_REGULARISATION = (1e-15, 1e-13, 1e-11, 1e-9, 1e-7)
_STRIP = 48
_FEW_ROWS = 80
_EXPANSION_COST = 1000  # of one entry of a row's matrix, in operations of a matrix product
_MAX_EXPANDED = 20_000_000
_MAX_QR_ENTRIES = 1_000_000


class StandardForm:
    """Minimise the goal where A(X) + B·x + E·z = b, with X semidefinite, x ≥ 0 and z free.

    Row 0 sets the unit to one. A constraint on a single value is no row, but makes that value part of x. The rest of
    x are the slacks of the inequalities, which come after the equations. Products are listed one for each row first.
    """

    bounded: Ints  # the values that are part of x
    bounds: Ints  # the rows that bound them
    signs: Floats
    equations: int
    order: Ints  # the rows of the program, with the goal last

    def __init__(self, rows: Rows, base: StandardForm | None = None) -> None:
        """With `base`, the rows after those of `base` are further inequalities, and its presolve is reused."""
        self.count, self.sizes = len(rows), rows.divisors
        if base is None:
            self._presolve(rows)
        else:
            self.bounded, self.bounds, self.signs, self.equations = (
                base.bounded,
                base.bounds,
                base.signs,
                base.equations,
            )
            self.order = np.concatenate((base.order[:-1], np.arange(base.count, self.count), base.order[-1:]))
        self.m = len(self.order) - 1
        # The constraints change sign, so that their multipliers are positive.
        self.weights = -1 / self.sizes[self.order]
        self.weights[[0, -1]] *= -1
        self._list_products(rows)
        linear = rows.linear[self.order] * self.weights[:, None]
        is_free = np.asarray(linear.any(axis=0))
        is_free[self.bounded] = False
        self.free: Ints = is_free.nonzero()[0] if base is None else base.free
        self.values = np.ascontiguousarray(linear[:-1, self.bounded] * self.signs)
        self.cost = np.concatenate((linear[-1, self.bounded] * self.signs, np.zeros(self.m - self.equations)))
        self.e_matrix, self.free_cost = np.ascontiguousarray(linear[:-1, self.free]), linear[-1, self.free]
        self.identity, self.no_step = np.eye(rows.u.shape[1]), (np.zeros(len(self.free)), np.zeros(self.m))
        self._whole = None  # B, if it is so small that one product with it is quicker than its parts
        if self.m <= _FEW_ROWS:
            self._whole = np.eye(self.m, len(self.cost), len(self.bounded) - self.equations)
            self._whole[:, : len(self.bounded)] = self.values
        self._total = np.zeros((self.m, self.m), order="F")

    def _presolve(self, rows: Rows) -> None:
        """Turn the constraints on a single value into bounds, and drop the dependent equations."""
        active, linear = rows.sizes > 0, rows.linear / self.sizes[:, None]
        alone = ((linear != 0).sum(axis=1) == 1) & ~rows.equal
        alone[rows.owner] = alone[:2] = False
        candidates, columns = (linear * alone[:, None]).nonzero()
        first = dict(zip(columns[::-1].tolist(), candidates[::-1].tolist(), strict=True))
        self.bounded, self.bounds = np.array(sorted(first.items()), np.intp).reshape(-1, 2).T
        self.signs = linear[self.bounds, self.bounded]
        active[self.bounds] = active[:2] = False
        equations = (active & rows.equal).nonzero()[0]
        if len(equations) > 1:
            equations = equations[_find_independent_rows(rows.take_rows(active & rows.equal), self.sizes[equations])]
        self.order = np.concatenate(([1], equations, (active & ~rows.equal).nonzero()[0], [0]))
        self.equations = 1 + len(equations)

    def _list_products(self, rows: Rows) -> None:
        index = np.full(self.count, -1)
        index[self.order] = np.arange(self.m + 1)
        owner = index[rows.owner]
        entries = owner.argsort(kind="stable")[np.count_nonzero(owner < 0) :]
        owner = owner[entries]
        is_further = owner == self.m
        is_further[1:] |= owner[1:] == owner[:-1]
        self.owner = np.concatenate((np.arange(self.m), owner[is_further]))
        self.products = int(np.count_nonzero(self.owner < self.m))  # those of the goal come after them
        targets = np.where(is_further, self.m - 1 + is_further.cumsum(), owner)
        self.vectors = np.zeros((2, len(self.owner), rows.u.shape[1]))
        self.vectors[0, targets], self.vectors[1, targets] = (
            rows.u[entries] * self.weights[owner, None],
            rows.v[entries],
        )
        if self.products > self.m:
            self._long, self._starts = np.unique(self.owner[self.m : self.products], return_index=True)

    def sum_by_row(self, per_product: Floats) -> Floats:
        """From a number for each product of the rows, one for each row."""
        return (
            per_product
            if self.products == self.m
            else np.bincount(self.owner[: self.products], per_product).astype(np.float64, copy=False)
        )

    def multiply_linear(self, x: Floats) -> Floats:
        """B·x."""
        if self._whole is not None:
            return self._whole.dot(x)  # type: ignore[no-any-return]
        result: Floats = self.values.dot(x[: len(self.bounded)])
        result[self.equations :] += x[len(self.bounded) :]
        return result

    def multiply_transposed(self, y: Floats) -> Floats:
        if self._whole is not None:
            return y.dot(self._whole)  # type: ignore[no-any-return]
        return np.concatenate((y.dot(self.values), y[self.equations :]))

    def factorise_schur(self, u: Floats, v: Floats, ratios: Floats, free_ratios: Floats) -> Floats | None:
        """Return the Cholesky factor of the Schur complement, which is a sum of Hadamard products of Gram matrices."""
        m, total = self.m, self._total
        first_u, first_v = u[:m] * 0.5**0.5, v[:m]
        # Where rows have many products each, it is cheaper to multiply their matrices than all pairs of products.
        size = len(self.identity)
        is_expanded = (self.products - m) * self.products * 8 > m * size * (
            m + _EXPANSION_COST
        ) and m * size**2 < _MAX_EXPANDED
        expanded = self._expand_rows(u, v) if is_expanded else None
        columns = self._scale_value_columns(ratios, free_ratios)
        diagonal = total.T.reshape(-1)[:: m + 1]
        for extra in _REGULARISATION:
            # A strip at a time, so that only the lower triangle is made, and its terms stay in the cache.
            for start in range(0, m, _STRIP) if expanded is None else ():
                us, vs = first_u[start:], first_v[start:]
                like, mixed = us[:_STRIP].dot(us.T), us[:_STRIP].dot(vs.T)
                like *= vs[:_STRIP].dot(vs.T)
                mixed *= vs[:_STRIP].dot(us.T)
                np.add(like, mixed, out=total.T[start : start + _STRIP, start:])
            if expanded is not None:
                blas.dsyrk(1.0, expanded.T, beta=0.0, c=total, trans=1, lower=1, overwrite_c=1)
            if columns.size:
                blas.dsyrk(1.0, columns.T, beta=1.0, c=total, trans=1, lower=1, overwrite_c=1)
            if self.products > m and expanded is None:
                self._add_extra_products(total, u, v)
            diagonal[self.equations :] += ratios[len(self.bounded) :]
            diagonal *= 1 + extra
            factor, failed = lapack.dpotrf(total, lower=1, clean=0, overwrite_a=1)
            if not failed:
                return cast(Floats, factor)
        return None

    @property
    def can_use_qr(self) -> bool:
        return self.products * self.identity.size <= _MAX_QR_ENTRIES

    def factorise_by_qr(self, u: Floats, v: Floats, ratios: Floats, free_ratios: Floats) -> Floats:
        """The same factor, from the QR decomposition of the rows. That is slower, and loses half as many digits."""
        rows = self._expand_rows(u, v)
        slacks = np.eye(self.m)[:, self.equations :] * np.sqrt(ratios[len(self.bounded) :])
        stacked = np.concatenate((rows, self._scale_value_columns(ratios, free_ratios), slacks), axis=1)
        factor: Floats = np.tril(lapack.dgeqrf(stacked.T)[0][: self.m].T)
        return factor

    def _expand_rows(self, u: Floats, v: Floats) -> Floats:
        """Return the upper triangle of each row's matrix, weighted so that inner products are preserved."""
        halves = u[: self.m, :, None] * v[: self.m, None]
        if self.products > self.m:
            for row, start, stop in zip(
                self._long, self._starts + self.m, [*self._starts[1:] + self.m, len(u)], strict=True
            ):
                halves[row] += u[start:stop].T @ v[start:stop]
        i, j = np.triu_indices(len(self.identity))
        rows: Floats = (halves[:, i, j] + halves[:, j, i]) * np.where(i == j, 0.5, 0.5**0.5)
        return rows

    def _scale_value_columns(self, ratios: Floats, free_ratios: Floats) -> Floats:
        columns: Floats = self.values * np.sqrt(ratios[: len(self.bounded)])
        return np.concatenate((columns, self.e_matrix * np.sqrt(free_ratios)), axis=1) if len(self.free) else columns

    def _add_extra_products(self, total: Floats, u: Floats, v: Floats) -> None:
        """The share of the rows that have more than one product."""
        m = self.m
        mixed = (u[m:] @ u.T) * (v[m:] @ v.T)
        mixed += (u[m:] @ v.T) * (v[m:] @ u.T)
        has_pairs_only = len(self._long) == len(u) - m
        mixed = (mixed if has_pairs_only else np.add.reduceat(mixed, self._starts)) / 2
        mixed[:, self._long] += (mixed[:, m:] if has_pairs_only else np.add.reduceat(mixed[:, m:], self._starts, 1)) / 2
        total[self._long] += mixed[:, :m]
        total[:, self._long] += mixed[:, :m].T


def _find_independent_rows(rows: Rows, sizes: Floats) -> Mask:
    """Flag a maximal independent set of rows, from their values at more points than there are rows."""
    generator = np.random.default_rng(0)
    count = len(rows) + 4
    points = generator.standard_normal((rows.u.shape[1], count))
    table = rows.linear @ generator.standard_normal((rows.linear.shape[1], count))
    table += rows.sum_vectors_by_row((rows.u @ points) * (rows.v @ points))
    kept = np.zeros(len(rows), np.bool_)
    kept[find_independent_columns(table.T / sizes)] = True
    return kept
