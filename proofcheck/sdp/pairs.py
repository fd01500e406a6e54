"""One condition on all pairs of a table's samples, stored by sample and made into rows on demand."""

from dataclasses import dataclass, replace

import numpy as np

from proofcheck.sdp.program import Floats, Ints, Mask, Rows, compute_lengths, dot_rows


@dataclass(frozen=True)
class Pairs:
    """The row of (i, j) is Σ ⟨a[r, i] + b[r, j], c[r, i] + d[r, j]⟩ over r, plus (first[i] + second[j])·F."""

    name: tuple[int, int]  # the table and the template
    vectors: Floats  # a, b, c and d
    first: Floats
    second: Floats
    allowed: Mask
    equal: bool
    order: Ints  # where each sample stands in the run
    anchors: Mask  # the samples that a proof usually pairs with all others
    same_step: Mask  # the pairs that stand at the same step of two runs

    def build_rows(self, chosen: Mask) -> Rows:
        i, j = chosen.nonzero()
        a, b, c, d = self.vectors
        count = len(a) * len(i)
        u, v = (a[:, i] + b[:, j]).reshape(count, a.shape[2]), (c[:, i] + d[:, j]).reshape(count, a.shape[2])
        owner = np.arange(count) % max(1, len(i))
        return Rows(u, v, owner, self.first[i] + self.second[j], np.full(len(i), self.equal)).drop_zero_products()

    def evaluate(self, factor: Floats, values: Floats) -> Floats:
        """All rows at once, as a matrix."""
        a, b, c, d = self.vectors @ factor
        mixed: Floats = (a @ d.mT + c @ b.mT).sum(axis=0)
        own_i, own_j = (
            dot_rows(a, c).sum(axis=0) + self.first @ values,
            dot_rows(b, d).sum(axis=0) + self.second @ values,
        )
        return mixed + own_i[:, None] + own_j  # type: ignore[no-any-return]

    def compute_magnitudes(self, factor: Floats, values: Floats) -> Floats:
        """Return the size of the terms of each row, which is never zero."""
        a, b, c, d = compute_lengths(self.vectors @ factor)
        mixed = ((a[:, :, None] + b[:, None]) * (c[:, :, None] + d[:, None])).sum(axis=0)
        result: Floats = mixed + (abs(self.first) @ abs(values))[:, None] + abs(self.second) @ abs(values)
        return result + 1e-300

    def select_neighbours(self, reach: int) -> Mask:
        """Return the pairs that are at most `reach` apart in the run, of the same step, or have an anchor."""
        if self.equal:
            return self.allowed
        is_near = (abs(self.order[:, None] - self.order) <= reach) | self.anchors[:, None] | self.anchors
        return (is_near | self.same_step) & self.allowed

    def restrict_columns(self, atoms: Mask, values: Mask) -> Pairs:
        return replace(
            self, vectors=self.vectors[..., atoms], first=self.first[:, values], second=self.second[:, values]
        )
