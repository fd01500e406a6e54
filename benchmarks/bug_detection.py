"""How many planted bugs in optimizers `instances(lemma)` finds: `python -m benchmarks.bug_detection [SEED_COUNT]`.

A bug counts if it violates the lemma's bound within 40 steps on a grid of one-dimensional quadratics and Huber
functions, or on some instance of the strategy. The grid is independent of proofcheck.
"""

import sys
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from itertools import product
from typing import Any

import numpy as np
from hypothesis import Phase, given, seed, settings

import proofcheck as pc
from proofcheck.strategies import Case, instances

L, mu = pc.parameters("L mu")
(k,), x, y = pc.indices("k"), pc.Points("x"), pc.Points("y")
MAX_STEPS, TOLERANCE = 40, 1e-9
type Gradient = Callable[[Any], Any]
type Options = Mapping[str, Any]


def run_gradient_descent(gradient: Gradient, point: Any, steps: int, L: float, mu: float, bug: Options) -> Any:
    for index in range(steps - bug.get("missing_steps", 0)):
        point = point - bug.get("step", 1) / (L * (1 + index) ** bug.get("decay", 0)) * gradient(point)
    return point


def run_momentum(weight: Callable[[int, float], float]) -> Callable[..., Any]:
    def run(gradient: Gradient, point: Any, steps: int, L: float, mu: float, bug: Options) -> Any:
        query = point
        for index in range(steps - bug.get("missing_steps", 0)):
            slope = gradient(point if bug.get("stale_gradient") else query)
            new = (point if bug.get("wrong_base") else query) - bug.get("step", 1) / L * slope
            counter = index % bug.get("restart", steps + 1) + bug.get("shift", 0)
            momentum = bug.get("constant", bug.get("momentum", 1) * weight(counter, (mu / L) ** bug.get("power", 0.5)))
            point, query = new, new + momentum * (new - point)
        return point

    return run


def run_averaged_descent(gradient: Gradient, point: Any, steps: int, L: float, mu: float, bug: Options) -> Any:
    total = point * 0
    for _ in range(steps):
        previous, point = point, point - bug.get("step", 1) / L * gradient(point)
        total = total + (previous if bug.get("early_average") else point)
    return total / (steps + bug.get("extra_count", 0))


@dataclass(frozen=True)
class Optimizer:
    name: str
    run: Callable[..., Any]
    bugs: tuple[Options, ...]
    is_strongly_convex: bool
    method: Callable[[pc.Function], list[pc.Relation]]
    bound: Callable[[Any, Any, Any, Any, Any], Any]  # of L, mu, k, the squared distance and the gap at the start
    output: Any = None

    def create_lemma(self) -> tuple[pc.Function, pc.Lemma]:
        f = pc.function("f", pc.strongly_convex(mu) if self.is_strongly_convex else pc.convex, pc.smooth(L))
        minimum = f(f.minimizer())
        bound = self.bound(L, mu, k, pc.norm2(x[0] - f.minimizer()), f(x[0]) - minimum)
        last = x[k] if self.output is None else self.output
        return f, pc.lemma(self.name, f(last) - minimum <= bound, [self.method(f), [mu < L] * self.is_strongly_convex])


def define_descent(f: pc.Function) -> list[pc.Relation]:
    return [pc.define(x[k + 1], x[k] - f.grad(x[k]) / L)]


def define_momentum(weight: Any) -> Callable[[pc.Function], list[pc.Relation]]:
    return lambda f: [
        pc.define(y[0], x[0]),
        pc.define(x[k + 1], y[k] - f.grad(y[k]) / L),
        pc.define(y[k + 1], x[k + 1] + weight * (x[k + 1] - x[k])),
    ]


STEP_BUGS = (*({"step": step} for step in (0.1, 0.25, 0.5, 0.9, 1.4, 2, 2.1, -1)), {"missing_steps": 1})
MOMENTUM_BUGS = (
    *STEP_BUGS,
    *({"momentum": factor} for factor in (0, 0.5, 0.9, 1.1, 1.3, -1)),
    *({"constant": value} for value in (0.5, 0.9, 1)),
    {"stale_gradient": True},
    {"wrong_base": True},
)
(j,), half = pc.indices("j"), Fraction(1, 2)
OPTIMIZERS = (
    Optimizer(
        "gradient descent",
        run_gradient_descent,
        (*STEP_BUGS, {"decay": 0.5}, {"decay": 1}),
        False,
        define_descent,
        lambda L, mu, k, distance, gap: L * distance / (4 * k + 2),
    ),
    Optimizer(
        "gradient descent, strongly convex",
        run_gradient_descent,
        (*STEP_BUGS, {"decay": 0.5}, {"decay": 1}),
        True,
        define_descent,
        lambda L, mu, k, distance, gap: (1 - mu / L) ** k * gap,
    ),
    Optimizer(
        "averaged gradient descent",
        run_averaged_descent,
        (*STEP_BUGS[:-1], {"early_average": True}, {"extra_count": 1}),
        False,
        define_descent,
        lambda L, mu, k, distance, gap: L * distance / (2 * k),
        pc.Sum(x[j], (j, 1, k)) / k,
    ),
    Optimizer(
        "Nesterov",
        run_momentum(lambda index, _: index / (index + 3)),
        (*MOMENTUM_BUGS, {"restart": 3}, {"restart": 10}, {"shift": 20}),
        False,
        define_momentum(k / (k + 3)),
        lambda L, mu, k, distance, gap: 2 * L * distance / (k + 1) ** 2,
    ),
    Optimizer(
        "Nesterov, strongly convex",
        run_momentum(lambda _, root: (1 - root) / (1 + root)),
        (*MOMENTUM_BUGS, {"power": 1}, {"power": 0.25}),
        True,
        define_momentum((1 - pc.sqrt(mu / L)) / (1 + pc.sqrt(mu / L))),
        lambda L, mu, k, distance, gap: (1 - (mu / L) ** half) ** k * (gap + mu * distance / 2),
    ),
)


def violates_on_grid(optimizer: Optimizer, bug: Options) -> bool:
    """Evaluate functions with curvature `inner` within `knot` of their minimizer 1, and `modulus` beyond."""
    grid = product((0.5, 0.1, 0.01, 0.001) if optimizer.is_strongly_convex else (0,), np.geomspace(1e-3, 1, 25))
    rows = [row for modulus, t in grid for row in ((modulus, max(t, modulus), 1e9), (modulus, 1, t))]
    modulus, inner, knot = np.array(rows).T

    def compute_gradient(point: Any) -> Any:
        return modulus * (point - 1) + (inner - modulus) * np.clip(point - 1, -knot, knot)

    def compute_value(point: Any) -> Any:
        clipped = np.minimum(np.abs(point - 1), knot)
        return modulus * (point - 1) ** 2 / 2 + (inner - modulus) * clipped * (np.abs(point - 1) - clipped / 2)

    start = np.zeros(len(rows))
    for steps in range(1, MAX_STEPS + 1):
        bound = np.asarray(optimizer.bound(1, modulus, steps, 1, compute_value(start)), dtype=float)
        if (compute_value(optimizer.run(compute_gradient, start, steps, 1, modulus, bug)) > bound + TOLERANCE).any():
            return True
    return False


def detect_bugs(optimizer: Optimizer, seeds: range, example_count: int = 100) -> Iterator[list[bool]]:
    """Yield for each seed whether the correct code, and then each bug, violates the bound on some example."""
    f, lemma = optimizer.create_lemma()
    strategy, variants = instances(lemma), ({}, *optimizer.bugs)
    failures: list[bool] = []

    def check_variants(case: Case) -> None:
        objective, start, bound = case.function(f), case.value(x[0]), case.right
        constants = case.indices["k"], case.value(L), case.value(mu) if optimizer.is_strongly_convex else 0
        minimum = objective(case.value(f.minimizer()))
        for index, bug in enumerate(variants):
            if not failures[index]:
                gap = objective(optimizer.run(objective.grad, start, *constants, bug)) - minimum
                failures[index] = gap > bound * (1 + TOLERANCE) + TOLERANCE

    options = settings(max_examples=example_count, deadline=None, database=None, phases=[Phase.generate])
    for number in seeds:
        failures[:] = [False] * len(variants)
        seed(number)(options(given(strategy)(check_variants)))()
        yield list(failures)


def main() -> None:
    seeds, totals = range(int(sys.argv[1]) if sys.argv[1:] else 3), np.zeros(3, dtype=int)
    print("| optimizer | bugs that violate the bound | detected | failures on correct code | CPU s |")
    print("| --- | --- | --- | --- | --- |")
    for optimizer in OPTIMIZERS:
        start_time = time.process_time()
        failures = np.array(list(detect_bugs(optimizer, seeds)))
        is_violating = failures[:, 1:].any(0) | [violates_on_grid(optimizer, bug) for bug in optimizer.bugs]
        counts = np.array([is_violating.sum() * len(seeds), failures[:, 1:].sum(), failures[:, 0].sum()])
        totals += counts
        print(f"| {optimizer.name} | {' | '.join(map(str, counts))} | {time.process_time() - start_time:.0f} |")
        for bug, is_missed in zip(optimizer.bugs, is_violating & ~failures[:, 1:].all(0), strict=True):
            if is_missed:
                print(f"missed: {optimizer.name} {bug}", file=sys.stderr)
    print(f"| all | {' | '.join(map(str, totals))} | |")


if __name__ == "__main__":
    main()
