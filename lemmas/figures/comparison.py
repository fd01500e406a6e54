"""Question 11 of the exam: proximal SVRG against proximal gradient and proximal SGD, at equal cost."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, islice
from typing import Any

import numpy as np
from proofcheck.lemmas.figures.formulas import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    evaluate_formula,
    get_right_side,
    get_upper_bound,
    round_for_plot,
)
from proofcheck.lemmas.figures.lasso import COMPONENTS, DIMENSION, RUNS, Lasso
from proofcheck.lemmas.notation import K, L, distance2, gamma, k, x

from proofcheck import Lemma
from proofcheck.lemmas import convex_sgd, proximal, svrg
from proofcheck.report.blocks import Block, Code, Figure, Heading, Inline, Notation, TableBlock, make_paragraph
from proofcheck.report.drawing import render_svg
from proofcheck.sdp.program import Floats
from proofcheck.sweep.plotting import create_figure

PASSES = np.array([2, 3, 4, 6, 8, 11, 15, 20, 27, 35, 45, 60, 77, 100])  # a pass is N component gradients


@dataclass(frozen=True)
class Method:
    name: str
    rate: Lemma
    cost: str  # of one step, in component gradients
    step: float
    bounds: Floats  # after each of PASSES
    gaps: Floats


def run_methods(problem: Lasso) -> list[Method]:
    minimizer, probability, budget = problem.minimizer, 1 / COMPONENTS, PASSES * COMPONENTS
    optimal_gradients = problem.compute_gradients(minimizer)
    known: dict[Any, Any] = {
        L: problem.component_smoothness,
        svrg.p: probability,
        distance2(svrg.F, x[0]): ((problem.start - minimizer) ** 2).sum(),
        svrg.D[0]: ((problem.compute_gradients(problem.start) - optimal_gradients) ** 2).sum(axis=1).mean(),
        convex_sgd.composite_variance: optimal_gradients.var(axis=0).sum(),
    }

    def run_method(name: str, rate: Lemma, cost: str, counts: Any, run: Any, smoothness: float) -> Method:
        """Run with the allowed step that minimises the final bound."""
        values = {**known, L: smoothness}
        steps = evaluate_formula(get_upper_bound(gamma, rate), values) * np.geomspace(1e-3, 1, 61)
        step = steps[
            evaluate_formula(get_right_side(rate), {**values, gamma: steps, K: counts[-1], k: counts[-1]}).argmin()
        ]
        bounds = evaluate_formula(get_right_side(rate), {**values, gamma: step, K: counts, k: counts})
        recorded_counts = set(counts)
        points = [point for count, point in enumerate(islice(run(step), counts[-1]), 1) if count in recorded_counts]
        gaps = [np.mean(problem.compute_value(point) - problem.compute_value(minimizer)) for point in points]
        return Method(name, rate, cost, step, bounds, np.array(gaps))

    # SVRG pays N for its first snapshot, and then 2 + pN for a step on average.
    svrg_steps = ((budget - COMPONENTS) // (2 + probability * COMPONENTS)).astype(int)
    return [
        run_method(
            "proximal gradient", proximal.gradient_rate, "N", PASSES, problem.run_proximal_gradient, problem.smoothness
        ),
        run_method(
            "proximal SGD",
            convex_sgd.proximal_rate,
            "1",
            budget,
            lambda step: _generate_running_means(problem.run_proximal_sgd(step)),
            known[L],
        ),
        run_method(
            "proximal SVRG",
            svrg.rate,
            "2 + pN on average",
            svrg_steps,
            lambda step: _generate_running_means(problem.run_proximal_svrg(step, probability)),
            known[L],
        ),
    ]


def _generate_running_means(iterates: Iterator[Floats]) -> Iterator[Floats]:
    return (total / count for count, total in enumerate(accumulate(iterates), 1))


def _draw_comparison(methods: list[Method]) -> str:
    figure, axes = create_figure("component gradients evaluated", "F − min F")
    for method, colour in zip(methods, (ORANGE, GREEN, BLUE), strict=True):
        axes.loglog(PASSES * COMPONENTS, round_for_plot(method.bounds), "--", color=colour)
        axes.loglog(PASSES * COMPONENTS, round_for_plot(method.gaps), color=colour, label=method.name)
    axes.plot([], [], "--", color=GREY, label="proved bound")
    axes.plot([], [], color=GREY, label="measured")
    axes.legend(frameon=False, loc="lower left")
    axes.minorticks_off()
    axes.set_xticks(ticks := [500, 1000, 2000, 5000, 10_000, 20_000], [f"{tick:,}" for tick in ticks])
    return render_svg(figure)


def _format_row(method: Method) -> list[Inline]:
    figures = [f"{method.step:.2g}", f"{method.bounds[-1]:.1e}", f"{method.gaps[-1]:.1e}"]
    bound = [Notation()(get_right_side(method.rate))]
    return [[method.name, ", ", Code(method.rate.id)], bound, [method.cost], *([figure] for figure in figures)]


def build_section(jobs: int) -> list[Block]:
    problem = Lasso()
    methods = run_methods(problem)
    by_bound = min(methods, key=lambda method: method.bounds[-1])
    first, second, third = sorted(methods, key=lambda method: method.gaps[-1])
    header = ("method", "proved bound", "gradients a step", "γ", "bound at the end", "measured at the end")
    return [
        Heading(2, "Comparison with other methods (question 11)"),
        make_paragraph(
            "Proximal SVRG has the 1/K rate of proximal gradient, with a constant step, but with p = 1/N a step costs "
            "3 component gradients on average instead of N. It pays with a shorter step and with the term βD₀, which "
            "grows like N. Proximal SGD is cheaper still, but its bound has a floor proportional to γV: the step must "
            "shrink like 1/√K, which leaves the rate 1/√K. So a small gap ε costs of the order of "
            "NL‖x₀ − x*‖²/ε gradients with proximal gradient, V‖x₀ − x*‖²/ε² with proximal SGD, and "
            "N + (L‖x₀ − x*‖² + ND₀/L)/ε with SVRG."
        ),
        TableBlock(header, [_format_row(method) for method in methods]),
        Figure(
            "comparison",
            "Proved bounds and measured gaps against component gradients evaluated",
            _draw_comparison(methods),
        ),
        make_paragraph(
            f"The problem is a seeded lasso with N = {COMPONENTS} in dimension {DIMENSION}; L is "
            f"{problem.component_smoothness:.2g} for a component, and proximal gradient uses the mean's "
            f"{problem.smoothness:.2g}. Each method takes the allowed step that makes its own bound least at the end, "
            f"after {PASSES[-1]} passes over the data. The stochastic ones are measured at the mean of their iterates, "
            f"over {RUNS} runs. At the end {by_bound.name} has the least bound, and {first.name} the least measured "
            f"gap: that of {second.name} is {second.gaps[-1] / first.gaps[-1]:.1f} times as large, and that of "
            f"{third.name} {third.gaps[-1] / first.gaps[-1]:.1f} times. The problem is strongly "
            "convex, which none of the bounds uses; proximal gradient, measured at its last iterate, gains most "
            "from that."
        ),
    ]
