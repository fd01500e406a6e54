"""The numbers from which a batch of instances is built: one row for each instance, and columns made on first use.

They are drawn mostly from simple values and edges, since that is where claims fail and what a reader can check.
"""

from collections.abc import Hashable
from dataclasses import dataclass, field
from enum import IntEnum
from fractions import Fraction
from math import prod
from typing import Any

import numpy as np

type Array = Any  # of floats, or of Fractions when one instance is built exactly


class ColumnKind(IntEnum):
    UNIT = 0  # in [0, 1]
    SIZE = 1  # positive
    REAL = 2
    RARE = 3  # real, and mostly zero


def _build_pools() -> Array:
    """A thousand values of each kind, to be drawn from uniformly."""
    near = 10.0 ** -np.array([1, 1, 2, 2, 3, 4, 6])
    units: list[Array] = [[0.0] * 200, [1.0] * 280, [0.5] * 80, np.resize(near, 60), np.resize(1 - near, 60)]
    units += [np.resize([1 / 4, 3 / 4, 1 / 3, 2 / 3], 120), np.arange(1, 201) / 201]
    sizes: list[Array] = [[1.0] * 200, np.resize([2, 1 / 2, 3, 4, 1 / 4, 3 / 2, 2, 1 / 2, 10, 1 / 10], 400)]
    sizes += [np.geomspace(1 / 8, 8, 250), np.geomspace(1e-2, 1e2, 110), np.resize([1e-6, 1e-3, 1e3, 1e6], 40)]
    size = np.concatenate(sizes)
    real = size * np.resize([1, -1, 1, 1, -1, -1, 1], 1000)
    index = np.arange(1000) % 23
    return np.stack([np.concatenate(units), size, np.where(index < 4, 0, real), np.where(index < 16, 0, real)])


_POOLS = _build_pools()


@dataclass
class SearchVectors:
    rng: np.random.Generator
    rows: Array
    kinds: list[ColumnKind] = field(default_factory=list)
    columns: dict[Hashable, slice] = field(default_factory=dict)

    @classmethod
    def new(cls, rng: np.random.Generator, count: int) -> SearchVectors:
        return cls(rng, np.zeros((count, 0)))

    def with_rows(self, rows: Array) -> SearchVectors:
        return SearchVectors(self.rng, rows, list(self.kinds), dict(self.columns))

    def take_columns(self, key: Hashable, kind: ColumnKind, *shape: int) -> Array:
        if key not in self.columns:
            count = prod(shape)
            self.columns[key] = slice(len(self.kinds), len(self.kinds) + count)
            self.kinds += [kind] * count
            new = _POOLS[kind, self.rng.integers(1000, size=(len(self.rows), count))]
            self.rows = np.hstack([self.rows, to_fractions(new) if self.rows.dtype == object else new])
        return self.rows[:, self.columns[key]].reshape(len(self.rows), *shape)

    def list_simple_rows(self) -> Array:
        """A few rows of the simplest values. With all points at the centre, most hypotheses hold trivially."""
        options = np.array([[unit, 1, real, 0] for real in (0, 1) for unit in (1, 1 / 2, 0)])
        return options[:, np.array(self.kinds, dtype=int)]

    def round_rows(self) -> Array:
        """The rows with two decimals, and nothing far from 1 but zero."""
        most = np.where(np.array(self.kinds, dtype=int) == ColumnKind.UNIT, 1, 10)
        return np.sign(self.rows) * np.abs(self.rows).clip(0.1, most).round(2)

    def mutate_rows(self) -> Array:
        """Each row with a few entries resampled, or perturbed on a scale of its own."""
        rng, (count, width), kinds = self.rng, self.rows.shape, np.array(self.kinds, dtype=int)
        rates = rng.choice([1.5 / max(width, 1), 3 / max(width, 1), 0.5], (count, 1))
        noise = rng.standard_normal((count, width)) * 10 ** rng.uniform(-2, 0.2, (count, 1))
        scaled = self.rows * np.exp(noise)
        units = np.where(rng.random((count, 1)) < 0.5, scaled / (scaled + 1 - self.rows), self.rows + noise / 2)
        reals = np.where((kinds >= ColumnKind.REAL) & (rng.random((count, 1)) < 0.3), self.rows + noise, scaled)
        nudged = np.where(kinds == ColumnKind.UNIT, units.clip(0, 1), reals.clip(-1e15, 1e15))
        afresh = (rng.random((count, 1)) < 0.5) & (rates < 0.5)
        changed = np.where(afresh, _POOLS[kinds, rng.integers(1000, size=(count, width))], nudged)
        return np.where(rng.random((count, width)) < rates, changed, self.rows)


def to_simple_fraction(value: float) -> Fraction:
    """The short fraction or decimal that a float stands for."""
    short = Fraction(value).limit_denominator(1000)
    return short if abs(short - value) <= 1e-15 * abs(value) else Fraction(f"{value:.15g}")


def to_fractions(values: Array) -> Array:
    return np.frompyfunc(lambda value: to_simple_fraction(float(value)) if np.isfinite(value) else Fraction(), 1, 1)(
        values
    )


def list_simpler_values(value: float, kind: ColumnKind) -> list[float]:
    """The values to try in place of an entry, simplest first, up to the first that it already has."""
    plain = {ColumnKind.UNIT: [1, 0, 1 / 2, 1 / 4, 3 / 4], ColumnKind.SIZE: [1, 2, 1 / 2, 3, 4, 1 / 4, 10, 1 / 10]}
    result = plain.get(kind, [0, 1, -1, 2, -2, 1 / 2, -1 / 2, 3, 4, 10])
    result = result + [float(f"{value:.{digits}g}") for digits in (1, 2, 3, 5, 8)] + [value]
    return list(dict.fromkeys(result[: result.index(value)]))
