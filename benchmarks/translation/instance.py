"""Numerical values for every symbol, and expectations over the draws. Both evaluators use them."""

import zlib
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

COMPONENT_COUNT = 2
PROBABILITY = 0.25
Draws = Mapping[tuple[str, int], int]  # the outcome of each draw, by name and index
_DISTRIBUTIONS = {"b": (1 - PROBABILITY, PROBABILITY)}


class MissingDrawError(Exception):
    """An evaluation needs the draw `args[0]`, which an enclosing expectation has yet to enumerate."""


class Instance:
    def __init__(self, seed: int) -> None:
        self.seed = seed
        self._values: dict[tuple[object, ...], Any] = {}
        names = ("i", "b", "g", "xi")
        self.draws = {(name, n): int(self.get_scalar("draw", name, n) < 0.6) for name in names for n in range(-2, 12)}

    def _get_numbers(self, *key: object) -> Any:
        if key not in self._values:
            self._values[key] = np.random.default_rng([self.seed, zlib.crc32(repr(key).encode())]).random(3)
        return self._values[key]

    def get_scalar(self, *key: object) -> float:
        """Return a value between 0.2 and 1."""
        return 0.2 + 0.8 * float(self._get_numbers(*key)[0])

    def get_vector(self, *key: object) -> Any:
        return 2 * self._get_numbers(*key)[1:] - 1

    def evaluate_function(self, name: object, point: Any) -> float:
        shifted = point - self.get_vector("center", name)
        return float(self.get_scalar("weight", name) * np.sqrt(1 + shifted @ shifted))

    def evaluate_gradient(self, name: object, point: Any) -> Any:
        shifted = point - self.get_vector("center", name)
        return self.get_scalar("weight", name) * shifted / np.sqrt(1 + shifted @ shifted)

    def evaluate_prox(self, name: str, step: float, point: Any) -> Any:
        """Return the proximal point of ‖x − center‖²/2."""
        return (point + step * self.get_vector("center", name)) / (1 + step)

    def project(self, name: str, point: Any) -> Any:
        center = self.get_vector("center", name)
        return center + (point - center) / max(1.0, 2 * float(np.linalg.norm(point - center)))


def get_draw(draws: Draws, name: str, index: int) -> int:
    if (name, index) not in draws:
        raise MissingDrawError((name, index))
    return draws[name, index]


def average_over_draws(evaluate: Callable[[Draws], Any], draws: Draws, is_averaged: Callable[[str, int], bool]) -> Any:
    """Return the mean of `evaluate` over the draws for which `is_averaged` holds, with the others as in `draws`."""

    def enumerate_outcomes(known: Draws) -> Any:
        try:
            return evaluate(known)
        except MissingDrawError as missing:
            key = missing.args[0]
            if not is_averaged(*key):
                raise
        weights = _DISTRIBUTIONS.get(key[0], (1 / COMPONENT_COUNT,) * COMPONENT_COUNT)
        return sum(weight * enumerate_outcomes({**known, key: outcome}) for outcome, weight in enumerate(weights))

    return enumerate_outcomes({key: outcome for key, outcome in draws.items() if not is_averaged(*key)})


def _add(*terms: Any) -> Any:
    return sum(terms)


# The operations whose value depends on nothing but the values of their arguments.
ARITHMETIC: dict[str, Callable[..., Any]] = {
    "add": _add,
    "sub": np.subtract,
    "neg": np.negative,
    "mul": np.multiply,
    "div": np.divide,
    "pow": np.float_power,
    "sqrt": np.sqrt,
    "abs": abs,
    "exp": np.exp,
    "log": np.log,
    "min": min,
    "max": max,
    "inner": np.dot,
    "norm": np.linalg.norm,
    "norm2": lambda vector: vector @ vector,
}
AGGREGATES: dict[str, Callable[..., Any]] = {"sum": sum, "minover": min, "maxover": max, "product": np.prod}
