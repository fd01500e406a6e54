"""Gradient descent: the stated factor of one step against the worst case."""

from typing import Any

import numpy as np
from proofcheck.lemmas.figures.formulas import BLUE, GREEN, ORANGE, evaluate_formula, get_right_side, round_for_plot
from proofcheck.lemmas.notation import L, gap, k, mu, x

from proofcheck import Lemma
from proofcheck.lemmas import gd
from proofcheck.report.blocks import Block, Code, Figure, Heading, make_paragraph
from proofcheck.report.drawing import render_svg
from proofcheck.sweep import sweep
from proofcheck.sweep.plotting import create_figure

_RATIOS = np.linspace(0.05, 0.95, 10)


def compute_stated_factor(lemma: Lemma, ratios: Any) -> Any:
    return evaluate_formula(get_right_side(lemma), {L: 1.0, mu: ratios, gap(gd.f, x[k]): 1.0})


def measure_tight_factor(lemma: Lemma, ratios: Any, jobs: int = 1) -> Any:
    """Return the stated factor times the worst ratio of the two sides of `lemma`."""
    ratio_sweep = sweep(lemma, {mu: ratios}, at={L: 1}, measure="ratio", certified=False, jobs=jobs)
    return ratio_sweep.values * compute_stated_factor(lemma, ratios)


def build_section(jobs: int) -> list[Block]:
    short_step_factors, best_step_factors = (
        round_for_plot(measure_tight_factor(lemma, _RATIOS, jobs)) for lemma in (gd.contraction, gd.best_step)
    )
    grid = np.linspace(0, 1, 41)
    figure, axes = create_figure("μ/L", "factor on f(x) − f(x*) in one step")
    axes.plot(grid, compute_stated_factor(gd.contraction, grid), color=ORANGE, label="step 1/L, as stated: 1 − μ/L")
    axes.plot(grid, compute_stated_factor(gd.contraction, grid) ** 2, color=BLUE, label="the square of that")
    axes.plot(_RATIOS, short_step_factors, "o", color=BLUE, label="step 1/L, worst case by SDP")
    axes.plot(grid, compute_stated_factor(gd.best_step, grid), color=GREEN, label="step 2/(L + μ), as proved")
    axes.plot(_RATIOS, best_step_factors, "s", color=GREEN, label="step 2/(L + μ), worst case by SDP")
    axes.set(xlim=(0, 1), ylim=(-0.02, 1.02))
    axes.legend(frameon=False)
    powers = np.log(short_step_factors) / np.log(compute_stated_factor(gd.contraction, _RATIOS))
    return [
        Heading(2, "The stated rate against the tight one"),
        Figure(
            "rates", "The factor of one gradient step against μ/L: as stated, and the worst case", render_svg(figure)
        ),
        make_paragraph(
            "The lines are the factors in ",
            Code(gd.contraction.id),
            " and ",
            Code(gd.best_step.id),
            "; the marks are worst cases over the whole class, in floating point. With the step 1/L, the worst case is "
            f"the stated factor to the power {powers.mean():.2f} (to within {np.ceil(100 * np.ptp(powers)) / 100:g} at "
            f"all {len(_RATIOS)} values of μ/L), so the stated rate overstates the number of steps by that factor.",
        ),
    ]
