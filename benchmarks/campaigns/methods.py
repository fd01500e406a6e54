"""Worst cases of random methods on random classes: `python -m benchmarks.campaigns.methods`.

The units, the steps and the momentum are random too. It exits with 1 on a crash.
"""

import argparse
import sys
import traceback
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from random import Random
from typing import Any

from threadpoolctl import threadpool_limits

import proofcheck as pc
from benchmarks.parity.example import Case, bound_distance, x0, y0
from benchmarks.parity.varied import INCOMPLETE_OUTCOMES, classify_result
from proofcheck import Vector, norm2

type Step = Callable[[Vector, Vector, Any], Vector]  # from a point, the same with momentum, and a step size

_IRRATIONAL = 0.2


@dataclass
class CaseSampler:
    """The numbers of one case, and the names of its choices."""

    random: Random
    steps: int
    names: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.L = Fraction(self.random.choice(["1", "1", "3", "1e-4", "1e6"]))
        self.mu = self.L * Fraction(self.random.choice(["0.01", "0.1", "0.5", "0.9"]))
        self.radius = Fraction(self.random.choice(["1", "1", "1e-3", "100"]))
        factor: Any = Fraction(1, 20)
        if self.random.random() < _IRRATIONAL:
            factor *= self.choose_option(irrational=pc.sqrt(0.9))
        self.schedule = [
            (factor * self.random.randint(4, 32) / self.L, factor * self.random.randint(0, 14))
            for _ in range(self.steps)
        ]
        self.schedule = self.choose_option(constant=self.schedule[:1] * self.steps, varying=self.schedule)

    def choose_option(self, **options: Any) -> Any:
        self.names.append(self.random.choice(list(options)))
        return options[self.names[-1]]

    def run_method(self, step: Step, start: Vector = x0) -> list[Vector]:
        result = [start, start]
        for size, momentum in self.schedule:
            result.append(step(result[-1], result[-1] + momentum * (result[-1] - result[-2]), size))
        return result[1:]

    def draw_smooth_convex(self) -> pc.Function:
        smooth, strong = pc.smooth(self.L), pc.strongly_convex(self.mu)
        more = self.choose_option(convex=[pc.convex], strongly_convex=[strong], quadratic=[strong, pc.quadratic])
        return pc.function("f", smooth, *more)

    def draw_gradient_step(self, f: pc.Function) -> Step:
        step: Step = self.choose_option(
            descent=lambda x, _, size: x - size * f.grad(x),
            heavy_ball=lambda x, y, size: y - size * f.grad(x),
            nesterov=lambda _, y, size: y - size * f.grad(y),
            inexact=lambda x, _, size: x - size * pc.inexact(f.grad(x), 0.2, relative=True),
        )
        return step


def draw_unconstrained(draw: CaseSampler) -> Case:
    f = draw.draw_smooth_convex()
    best, x = f.minimizer(), draw.run_method(draw.draw_gradient_step(f))[-1]
    metric = draw.choose_option(gap=f(x) - f(best), distance=norm2(x - best), gradient=norm2(f.grad(x)))
    return Case(metric, bound_distance(x0, best, draw.radius))


def draw_nonconvex(draw: CaseSampler) -> Case:
    f = pc.function("f", pc.smooth(draw.L), *draw.choose_option(smooth=[], weakly_convex=[pc.weakly_convex(draw.mu)]))
    run = draw.run_method(draw.draw_gradient_step(f))
    return Case(pc.minimum(*(norm2(f.grad(x)) for x in run)), f(x0) - f(run[-1]) <= draw.L * draw.radius**2)


def draw_composite(draw: CaseSampler) -> Case:
    f, C = draw.draw_smooth_convex(), pc.convex_set("C")
    h = pc.function("h", draw.choose_option(convex=pc.convex, strongly_convex=pc.strongly_convex(draw.mu)))
    total, best, prox = draw.choose_option(
        proximal=(f + h, (f + h).minimizer(), h.prox), projected=(f, f.minimizer(over=C), lambda _, y: C.project(y))
    )
    step = draw.draw_gradient_step(f)
    *_, before, x = draw.run_method(lambda x, y, size: prox(size, step(x, y, size)))
    metric = draw.choose_option(gap=total(x) - total(best), distance=norm2(x - best), move=norm2(x - before))
    return Case(metric, bound_distance(x0, best, draw.radius))


def draw_nonsmooth(draw: CaseSampler) -> Case:
    f = pc.function("f", pc.convex, pc.lipschitz(draw.L * draw.radius))
    best, run = (
        f.minimizer(),
        draw.run_method(
            draw.choose_option(
                subgradient=lambda x, _, size: x - size / 3 * f.subgradient(x), prox=lambda _, y, size: f.prox(size, y)
            )
        ),
    )
    value = draw.choose_option(last=f(run[-1]), best=pc.minimum(*map(f, run)), mean=f(sum(run[1:], x0) / len(run)))
    return Case(value - f(best), bound_distance(x0, best, draw.radius))


def draw_inclusion(draw: CaseSampler) -> Case:
    bounded = pc.lipschitz_operator(draw.L)
    properties = draw.choose_option(
        cocoercive=[pc.cocoercive(1 / draw.L)],
        monotone=[pc.monotone, bounded],
        skew=[pc.skew_symmetric, bounded],
        symmetric=[pc.symmetric, pc.monotone, bounded],
    )
    T = pc.operator("T", *properties)
    step = draw.choose_option(
        resolvent=lambda _, y, size: T.resolvent(size, y),
        forward=lambda x, _, size: x - size * T(x),
        extragradient=lambda x, _, size: x - size / 2 * T(x - size / 2 * T(x)),
    )
    *_, before, x = draw.run_method(step)
    return Case(
        draw.choose_option(move=norm2(x - before), distance=norm2(x - T.zero())),
        bound_distance(x0, T.zero(), draw.radius),
    )


def draw_two_runs(draw: CaseSampler) -> Case:
    f, h = pc.function("f", pc.strongly_convex(draw.mu), pc.smooth(draw.L)), pc.function("h", pc.convex)
    step = draw.choose_option(
        splitting=lambda x, _, size: x + f.prox(size, 2 * h.prox(size, x) - x) - h.prox(size, x),
        proximal=lambda x, _, size: h.prox(size, x - size * f.grad(x)),
        fista=lambda _, y, size: h.prox(size, y - size * f.grad(y)),
        heavy_ball=lambda x, y, size: y - size * f.grad(x),
    )
    return Case(norm2(draw.run_method(step)[-1] - draw.run_method(step, y0)[-1]), bound_distance(x0, y0, draw.radius))


def run_case(number: int, horizons: list[int], seconds: float) -> tuple[str, str]:
    """Return the outcome of a case, and what the case was."""
    random = Random(number)
    draw = CaseSampler(random, random.choice(horizons))
    kinds = (draw_unconstrained, draw_nonconvex, draw_composite, draw_nonsmooth, draw_inclusion, draw_two_runs)
    case = draw.choose_option(**{kind.__name__: kind for kind in kinds})(draw)
    label = f"case {number}, {draw.steps} steps, {' '.join(draw.names)}"
    try:
        result = pc.worst_case(case.metric, case.given, timeout=seconds)
    except Exception:
        return "crash", f"{label}\n{traceback.format_exc()}"
    return classify_result(result), f"{label}: {result}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--steps", type=int, nargs="+", default=[1, 2, 3, 4, 6, 9])
    parser.add_argument("--seconds", type=float, default=15, help="for each case")
    options, counts = parser.parse_args(), Counter[str]()
    with threadpool_limits(1):
        for number in range(options.first, options.first + options.count):
            kind, text = run_case(number, options.steps, options.seconds)
            counts[kind] += 1
            if kind in (*INCOMPLETE_OUTCOMES, "crash"):
                print(text, flush=True)
    print("; ".join(f"{kind}: {count}" for kind, count in counts.most_common()))
    return int("crash" in counts)


if __name__ == "__main__":
    sys.exit(main())
