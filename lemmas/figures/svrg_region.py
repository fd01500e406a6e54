"""Proximal SVRG: the weights β and steps γ for which the recursion holds, and those that the exam's argument covers."""

from typing import Any

import numpy as np
from proofcheck.lemmas.figures.formulas import BLUE, GREY, ORANGE, evaluate_formula, get_upper_bound, round_for_plot
from proofcheck.lemmas.notation import L, alpha, gamma

from proofcheck import greatest
from proofcheck.budget import Deadline
from proofcheck.errors import Unsupported
from proofcheck.lemmas import svrg
from proofcheck.printing import format_text, from_coef
from proofcheck.prove.conditions import derive_conditions
from proofcheck.report.blocks import Block, Code, Figure, Heading, make_paragraph
from proofcheck.report.drawing import render_svg
from proofcheck.sweep import sweep
from proofcheck.sweep.plotting import create_figure

_AT: dict[Any, float] = {L: 1.0, svrg.p: 0.5}
_WEIGHTS = np.array([0.005, 0.08, 0.16, 0.24, 0.31, 0.38, 0.45, 0.5, 0.55, 0.62, 0.69, 0.76, 0.84, 0.92, 0.995])
_SECONDS = 60.0


def compute_longest_steps(weights: Any, jobs: int = 1) -> Any:
    """Return the longest step for each of `weights` at which the recursion holds, by SDP."""
    over: dict[Any, Any] = {svrg.beta: weights}
    return sweep(svrg.proof_constants, over, at=_AT, find=greatest(gamma), certified=False, jobs=jobs).values


def compute_argued_steps(weights: Any) -> Any:
    """Return the longest steps that the exam's argument allows, by bisection, with the best α of a grid."""
    argued = svrg.proof_constants
    argument = derive_conditions(argued.statement, argued.by or (), Deadline.after(_SECONDS), 0)
    if argument is None:
        raise Unsupported(f"the conditions of {argued.id} were not derived")
    formulas = [from_coef(value, argument.parameters) for value in argument.nonnegative]
    values = {**_AT, svrg.beta: np.asarray(weights)[:, None], alpha: np.arange(1, 401) / 400}
    steps = np.zeros((len(weights), 1))
    for power in range(1, 25):
        trial = steps + 0.5**power
        satisfied = np.broadcast_arrays(
            *(evaluate_formula(formula, {**values, gamma: trial}) > -1e-12 for formula in formulas)
        )
        steps = np.where(np.any(np.logical_and.reduce(satisfied), axis=1, keepdims=True), trial, steps)
    return steps[:, 0]


def build_section(jobs: int) -> list[Block]:
    steps, grid = compute_longest_steps(_WEIGHTS, jobs), np.linspace(0, 1, 41)
    argued, peak = compute_argued_steps(grid), int(np.nanargmax(steps))
    limit = get_upper_bound(gamma, svrg.rate)
    chosen = evaluate_formula(svrg.chosen_beta.node, _AT), evaluate_formula(limit, _AT)
    figure, axes = create_figure("weight β of the snapshot's error", "step γ")
    axes.fill_between(_WEIGHTS, round_for_plot(steps), color="#d3e7f3", label="the recursion holds (SDP)")
    axes.plot(_WEIGHTS, round_for_plot(steps), ".-", color=BLUE)
    axes.fill_between(
        grid, round_for_plot(argued), facecolor="#f8dcc6", edgecolor=ORANGE, label="the exam's argument shows it"
    )
    marks = [
        ((_WEIGHTS[peak], round_for_plot(steps[peak])), f"maximum: γ = {steps[peak]:.5f}", (0, 12), BLUE),
        (chosen, f"the exam's choice\nγ = {format_text(limit)}", (0, -62), ORANGE),
    ]
    for position, label, offset, colour in marks:
        axes.plot(*position, "o", color=colour)
        line = {"arrowstyle": "-", "color": GREY, "linewidth": 0.6}
        axes.annotate(label, position, offset, textcoords="offset points", ha="center", arrowprops=line)
    axes.set(xlim=(0, 1), ylim=(0, 1.3 * round_for_plot(steps[peak])))
    axes.legend(frameon=False, loc="upper left")
    return [
        Heading(2, "The weights and steps that work"),
        Figure("region", "The region of (β, γ) in which the recursion holds, at L = 1 and p = 1/2", render_svg(figure)),
        make_paragraph(
            f"At L = 1 and p = 1/2, the SDP gives the longest step at each of {len(_WEIGHTS)} weights, in floating "
            f"point: the maximum is γ = {steps[peak]:.5f} at β = {_WEIGHTS[peak]:g}, whose closed form is the "
            "constant of ",
            Code(svrg.lyapunov_tight.id),
            ". The conditions of ",
            Code(svrg.proof_constants.id),
            f" give the inner region, with its maximum γ = {argued.max():.5f} at β = {grid[argued.argmax()]:g}. The "
            f"measured maximum lies {steps[peak] / chosen[1] - 1:.1%} above the exam's step.",
        ),
    ]
