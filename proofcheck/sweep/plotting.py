"""A sweep as curves, or as a map where both axes are long. Importing this module loads matplotlib."""

from typing import TYPE_CHECKING, Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from proofcheck.pep.numeric.plotting import NotebookFigure
from proofcheck.sdp.program import Floats
from proofcheck.sweep.axes import Axis, format_number

if TYPE_CHECKING:
    from proofcheck.sweep.table import Sweep

_MAX_CURVES = 7
_MARKS = {
    "proved": ("o", "#009e73"),
    "refuted": ("x", "#d55e00"),
    "undecided": ("d", "#e69f00"),
    "unbounded": ("^", "#d55e00"),
    "no value": ("x", "#d55e00"),
    "any value": ("+", "#009e73"),
    "infeasible": ("s", "#bbbbbb"),
    "failed": ("d", "#000000"),
}


def create_figure(across: str, up: str) -> tuple[Figure, Axes]:
    figure = NotebookFigure(figsize=(6.8, 4), layout="constrained", facecolor="white")
    axes = figure.add_subplot()
    axes.set_xlabel(across, parse_math=False)
    axes.set_ylabel(up, parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def plot_sweep(sweep: Sweep) -> Figure:
    swept, labels = list(sweep.axes), sweep.labels
    values, statuses = sweep.values, np.array([cell.status for cell in sweep.cells]).reshape(sweep.values.shape)
    if len(swept) == 1:
        values, statuses = values[:, None], statuses[:, None]
    elif len(swept[0].values) <= _MAX_CURVES < len(swept[1].values):
        swept, labels, values, statuses = swept[::-1], labels[::-1], values.T, statuses.T
    has_numbers = bool(np.isfinite(values).any())
    is_map = len(swept) == 2 and (len(swept[1].values) > _MAX_CURVES or not has_numbers)
    figure, axes = create_figure(labels[0], labels[1] if is_map else sweep.quantity)
    across = _configure_scale(axes, "x", swept[0])
    if is_map:
        up = _configure_scale(axes, "y", swept[1])
        _mark_statuses(axes, across, up, statuses, axes.transData)
        if has_numbers:
            _draw_map(figure, axes, (across, up), values, sweep.quantity)
    else:
        names = [f"{labels[1]} = {format_number(value)}" for value in swept[1].values] if swept[1:] else [""]
        _draw_curves(axes, across, values, names)
        # Points with no number stand in rows above the curves, one row for each curve.
        rows = 0.98 - 0.035 * np.arange(len(names)) if has_numbers else np.array([0.5])
        _mark_statuses(axes, across, rows, statuses, axes.get_xaxis_transform())
    axes.set_title(sweep.conditions, parse_math=False, fontsize="medium")
    if axes.get_legend_handles_labels()[0]:
        for label in figure.legend(loc="outside right upper", frameon=False).get_texts():
            label.set_parse_math(False)
    return figure


def _configure_scale(axes: Axes, side: str, axis: Axis) -> Floats:
    positions = np.array(axis.values, dtype=float)
    gaps = np.diff(np.sort(positions))
    if _spans_decades(positions) and gaps.max() > 5 * gaps.min():
        axes.set(**{f"{side}scale": "log"})
    elif all(value.denominator == 1 for value in axis.values):
        (axes.xaxis if side == "x" else axes.yaxis).set_major_locator(MaxNLocator("auto", integer=True))
    return positions


def _spans_decades(values: Floats) -> bool:
    finite = values[np.isfinite(values)]
    return bool(finite.size and 0 < 30 * finite.min() < finite.max())


def _draw_curves(axes: Axes, across: Floats, values: Floats, names: list[str]) -> None:
    order = np.argsort(across)
    colours = matplotlib.colormaps["viridis"](np.linspace(0.15, 0.85, len(names)))
    for column, name, colour in zip(values.T, names, colours, strict=True):
        axes.plot(across[order], column[order], "o-", markersize=3.5, color=colour, label=name)
    if _spans_decades(values):
        axes.set_yscale("log")
    if not np.isfinite(values).any():
        axes.set_yticks([])
    elif np.isnan(values).any():
        axes.margins(y=0.06 + 0.05 * len(names))
    axes.grid(color="#e8e8e8")


def _draw_map(figure: Figure, axes: Axes, positions: tuple[Floats, Floats], values: Floats, quantity: str) -> None:
    across, up = map(np.argsort, positions)
    scale = "log" if _spans_decades(values) else "linear"
    mesh = axes.pcolormesh(
        positions[0][across], positions[1][up], values[across][:, up].T, shading="nearest", norm=scale
    )
    figure.colorbar(mesh).set_label(quantity, parse_math=False)


def _mark_statuses(axes: Axes, across: Floats, up: Floats, statuses: Any, transform: Any) -> None:
    for status, (marker, colour) in _MARKS.items():
        columns, rows = np.nonzero(statuses == status)
        if columns.size:
            axes.plot(across[columns], up[rows], marker, color=colour, markersize=5, label=status, transform=transform)
