"""One seeded lasso problem, and runs of the library's three proximal methods on it."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from proofcheck.sdp.program import Floats

COMPONENTS, DIMENSION, RUNS = 200, 30, 8
_PENALTY, _NOISE, _SUPPORT = 0.003, 0.3, 8


class Lasso:
    """The mean of the (⟨a_i, x⟩ − b_i)²/2, plus a multiple of ‖x‖₁. Each a_i has length 1. Runs start at 0."""

    def __init__(self, seed: int = 0) -> None:
        # RandomState, because numpy promises that its streams never change.
        self._random = np.random.RandomState(seed)
        rows = self._random.standard_normal((COMPONENTS, DIMENSION)) + 1.0
        self.rows: Floats = rows / np.linalg.norm(rows, axis=1, keepdims=True)
        truth = self._random.standard_normal(DIMENSION) * (np.arange(DIMENSION) < _SUPPORT)
        self.targets: Floats = self.rows @ truth + _NOISE * self._random.standard_normal(COMPONENTS)
        self.start: Floats = np.zeros(DIMENSION)
        self.component_smoothness = float((self.rows**2).sum(axis=1).max())
        self.smoothness = float(np.linalg.norm(self.rows, 2) ** 2 / COMPONENTS)  # of the mean

    def compute_value(self, x: Floats) -> Floats:
        values: Floats = ((x @ self.rows.T - self.targets) ** 2).mean(axis=-1) / 2 + _PENALTY * abs(x).sum(axis=-1)
        return values

    def compute_gradients(self, x: Floats) -> Floats:
        """Return a row for each component."""
        return (self.rows @ x - self.targets)[:, None] * self.rows

    def _compute_mean_gradient(self, x: Floats) -> Floats:
        return (x @ self.rows.T - self.targets) @ self.rows / COMPONENTS

    def _take_step(self, x: Floats, direction: Floats, step: float) -> Floats:
        moved = x - step * direction
        return moved - np.maximum(np.minimum(moved, step * _PENALTY), -step * _PENALTY)

    @cached_property
    def minimizer(self) -> Floats:
        previous = self.start
        for x in self.run_proximal_gradient(1 / self.smoothness):
            if abs(x - previous).max() < 1e-12:
                break
            previous = x
        return x

    def run_proximal_gradient(self, step: float) -> Iterator[Floats]:
        x = self.start
        while True:
            yield (x := self._take_step(x, self._compute_mean_gradient(x), step))

    def _generate_draws(self) -> Iterator[tuple[Floats, Floats]]:
        """Yield for each step the row and the target of the component that each run draws."""
        while True:
            indices = self._random.randint(COMPONENTS, size=(COMPONENTS, RUNS))
            yield from zip(self.rows[indices], self.targets[indices], strict=True)

    def run_proximal_sgd(self, step: float) -> Iterator[Floats]:
        """Yield the iterates from x_1 on, with a row for each run."""
        x = np.tile(self.start, (RUNS, 1))
        for rows, targets in self._generate_draws():
            yield (x := self._take_step(x, (np.vecdot(rows, x) - targets)[:, None] * rows, step))

    def run_proximal_svrg(self, step: float, probability: float) -> Iterator[Floats]:
        x = snapshot = np.tile(self.start, (RUNS, 1))
        full = self._compute_mean_gradient(snapshot)
        for rows, _ in self._generate_draws():
            estimate = full + np.vecdot(rows, x - snapshot)[:, None] * rows
            if (is_updated := self._random.random_sample(RUNS) < probability).any():
                snapshot = np.where(is_updated[:, None], x, snapshot)
                full = self._compute_mean_gradient(snapshot)
            yield (x := self._take_step(x, estimate, step))
