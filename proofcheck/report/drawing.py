"""Figures as SVG that is the same in every run. Importing this module loads matplotlib."""

import re
import warnings
from collections.abc import Sequence
from io import StringIO
from itertools import cycle

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from proofcheck.refute.plot_data import Graph, Sides

_VIOLATION_COLOR = "#c62828"
_SIDE_COLORS = ("#37474f", "#78909c")
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_MAX_LABEL_LENGTH = 24
_MIN_LABEL_DISTANCE = 0.09  # as a fraction of the horizontal axis


def render_svg(figure: Figure) -> str:
    output = StringIO()
    with matplotlib.rc_context({"svg.hashsalt": "proofcheck", "svg.fonttype": "none"}), warnings.catch_warnings():
        # The text stays text, so the reader's fonts show a letter that matplotlib's lack.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(output, format="svg", facecolor="white", metadata={"Date": None, "Creator": None})
    return output.getvalue()


def draw_counterexample(graphs: Sequence[Graph], sides: Sides | None, sign: str) -> str:
    """Return the graphs with their query points, beside the sides of a claim whose relation sign is `sign`."""
    panel_count = bool(graphs) + (sides is not None)
    figure = Figure(figsize=(4.2 * panel_count, 3))
    panels = [figure.add_axes(((n + 0.16) / panel_count, 0.16, 0.8 / panel_count, 0.72)) for n in range(panel_count)]
    if graphs:
        _draw_graphs(panels[0], graphs)
    if sides is not None:
        _draw_sides(panels[-1], sides, sign)
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
    return render_svg(figure)


def _draw_graphs(axes: Axes, graphs: Sequence[Graph]) -> None:
    curves, labelled = [], list[float]()
    width = max(max(graph.x) - min(graph.x) for graph in graphs)
    for graph, line_style in zip(graphs, cycle(["-", "--", "-.", ":"]), strict=False):
        curves += axes.plot(graph.x, graph.y, line_style)
        axes.plot([mark[0] for mark in graph.marks], [mark[1] for mark in graph.marks], "o", c=curves[-1].get_color())
        # The claim's own points are queried first or last, so they have priority where labels would overlap.
        for x, y, label in (*graph.marks[:1], *reversed(graph.marks)):
            if len(label) <= _MAX_LABEL_LENGTH and all(abs(x - old) > _MIN_LABEL_DISTANCE * width for old in labelled):
                labelled.append(x)
                axes.annotate(
                    _lower_subscripts(label), (x, y), (0, 8), textcoords="offset points", ha="center", parse_math=False
                )
    for entry in axes.legend(curves, [_lower_subscripts(graph.label) for graph in graphs], frameon=False).get_texts():
        entry.set_parse_math(False)
    axes.set_xlabel("x")


def _lower_subscripts(label: str) -> str:
    return re.sub(r"_(\d|\{\d+\})", lambda match: match[1].strip("{}").translate(_SUBSCRIPTS), label).replace("_*", "*")


def _draw_sides(axes: Axes, sides: Sides, sign: str) -> None:
    left, right = sides.left[-1], sides.right[-1]
    axes.set_title(f"left {sign} right fails by {abs(left - right):.3g}", color=_VIOLATION_COLOR, fontsize=11)
    if len(sides.indices) > 2:
        for values, label, color, style in zip(
            (sides.left, sides.right), ("left", "right"), _SIDE_COLORS, ("-", "--"), strict=True
        ):
            axes.plot(sides.indices, values, style, color=color, label=f"{label} side")
        axes.plot([sides.indices[-1]] * 2, [left, right], "o-", color=_VIOLATION_COLOR)
        if min(*sides.left, *sides.right) > 0:
            axes.set_yscale("log" if max(sides.right) > 30 * min(sides.right) else "linear")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.set_xlabel(sides.index_name, parse_math=False)
        axes.legend(frameon=False)
    else:
        bars = axes.bar(["left side", "right side"], [left, right], 0.5, color=_SIDE_COLORS)
        axes.bar_label(bars, [f"{value:.6g}" for value in (left, right)], padding=2)
        axes.axhspan(min(left, right), max(left, right), color=_VIOLATION_COLOR, alpha=0.15, linewidth=0)
        axes.axhline(0, color="black", linewidth=0.8)
        axes.use_sticky_edges = False
        axes.margins(0.15)
