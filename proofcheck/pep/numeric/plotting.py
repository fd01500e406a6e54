"""Draws the samples of a worst case. Importing this module loads matplotlib."""

from collections.abc import Mapping
from io import BytesIO

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from proofcheck.pep.numeric.samples import Samples
from proofcheck.sdp.program import Floats

_LABEL_SPACING = 0.05  # the least distance between two labels, as a share of the panel


class NotebookFigure(Figure):
    """A figure that a notebook displays even if pyplot, which registers that display, was never imported."""

    def _repr_png_(self) -> bytes:
        buffer = BytesIO()
        self.savefig(buffer, format="png")
        return buffer.getvalue()


def plot_samples(members: Mapping[str, Samples]) -> Figure:
    """In one dimension, draw the values with their tangents; otherwise two coordinates of the points and slopes."""
    figure = NotebookFigure(figsize=(5 * max(1, len(members)), 4), layout="constrained")
    for index, (name, samples) in enumerate(members.items(), 1):
        axes, points, slopes = figure.add_subplot(1, len(members), index), samples.points, samples.slopes
        axes.set_title(name, parse_math=False)
        if not len(points):
            continue
        if points.shape[1] > 1:
            heights = points[:, 1]
            axes.quiver(points[:, 0], heights, slopes[:, 0], slopes[:, 1], angles="xy", color="grey")
            axes.set(xlabel="first coordinate", ylabel="second coordinate")
        elif samples.values.any():
            heights, offsets = samples.values, np.array([[-0.5], [0.5]]) * (np.ptp(points) or 1) / len(points)
            axes.plot(points.T + offsets, heights + offsets * slopes.T, color="grey")
            axes.set(xlabel="point", ylabel="value")
        else:
            heights = slopes[:, 0]
            axes.set(xlabel="point", ylabel="slope")
        axes.plot(points[:, 0], heights, "o")
        _label_points(axes, np.column_stack((points[:, 0], heights)), list(samples.labels))
    return figure


def _label_points(axes: Axes, positions: Floats, labels: list[str]) -> None:
    """Omit a label that would overlap another. The first two points and the last one have priority."""
    scaled, shown = positions / np.maximum(np.ptp(positions, axis=0), 1e-300), list[int]()
    for index in sorted(range(len(labels)), key=lambda index: 1 < index < len(labels) - 1):
        if labels[index] and all(abs(scaled[index] - scaled[other]).max() > _LABEL_SPACING for other in shown):
            shown.append(index)
            position = float(positions[index, 0]), float(positions[index, 1])
            axes.annotate(labels[index], position, (4, 5), textcoords="offset points", parse_math=False)
