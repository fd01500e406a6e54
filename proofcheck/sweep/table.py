"""The result of a sweep, and its forms as text."""

import csv
import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from io import StringIO
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from proofcheck.api.terms import Number
from proofcheck.errors import InputError
from proofcheck.printing.names import to_plain_name
from proofcheck.printing.symbols import format_symbol
from proofcheck.sdp.program import Floats
from proofcheck.sweep.axes import Axis, format_number, parse_number
from proofcheck.sweep.cell import Cell

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MAX_WIDTH = 120
_MAX_NAMED_POINTS = 3
_CSV_DIGITS = 15


@dataclass(frozen=True, repr=False)
class Sweep:
    quantity: str  # what the cells hold, in words
    axes: tuple[Axis, ...]
    fixed: Mapping[str, Fraction]
    certified: bool
    cells: tuple[Cell, ...] = ()  # in the order of `points`

    @property
    def points(self) -> list[tuple[Fraction, ...]]:
        """The last axis runs fastest."""
        return list(product(*(axis.values for axis in self.axes)))

    def __iter__(self) -> Iterator[tuple[tuple[Fraction, ...], Cell]]:
        return zip(self.points, self.cells, strict=True)

    def __getitem__(self, point: Number | str | tuple[Number | str, ...]) -> Cell:
        """Return the cell at these values of the axes."""
        result = dict(iter(self)).get(tuple(map(parse_number, point if isinstance(point, tuple) else (point,))))
        if result is None:
            raise InputError(f"{point} is not one of the points of this sweep")
        return result

    @property
    def values(self) -> Floats:
        """The estimates, with a dimension for each axis, and NaN where there is no number."""
        estimates = [math.nan if cell.estimate is None else cell.estimate for cell in self.cells]
        return np.array(estimates).reshape([len(axis.values) for axis in self.axes])

    @property
    def labels(self) -> list[str]:
        return [format_symbol(axis.name).text for axis in self.axes]

    @property
    def conditions(self) -> str:
        return ", ".join(f"{format_symbol(name).text} = {format_number(value)}" for name, value in self.fixed.items())

    def __repr__(self) -> str:
        method = "between certified bounds" if self.certified else "in floating point, not certified"
        title = self.quantity + f" at {self.conditions}" * bool(self.fixed)
        title += f", {method}" * (self.quantity != "verdict")
        return "\n".join([title, "", *self._format_table(), *self._format_notes()])

    def _format_table(self) -> list[str]:
        """Two axes make a grid if it fits a terminal. Otherwise each point has a row."""
        if len(self.axes) == 2:
            (down, across), (left, numerator) = (axis.values for axis in self.axes), self.labels
            cells = map(str, self.cells)
            rows = [[format_number(value), *(next(cells) for _ in across)] for value in down]
            grid = _align_columns([[left, *(f"{numerator} = {format_number(value)}" for value in across)], *rows])
            if max(map(len, grid)) <= _MAX_WIDTH:
                return grid
        return _align_columns(
            [[*self.labels, self.quantity], *([*map(format_number, point), str(cell)] for point, cell in self)]
        )

    def _format_notes(self) -> list[str]:
        positions: dict[str, list[str]] = {}
        for point, cell in self:
            if cell.note:
                index = ", ".join(
                    f"{name} = {format_number(value)}" for name, value in zip(self.labels, point, strict=True)
                )
                positions.setdefault(cell.note, []).append(index)
        lines = []
        for note, locations in positions.items():
            more = f" and {len(locations) - _MAX_NAMED_POINTS} more" * (len(locations) > _MAX_NAMED_POINTS)
            lines.append(f"at {'; '.join(locations[:_MAX_NAMED_POINTS])}{more}: {note}")
        return ["", *lines] if lines else []

    def to_csv(self) -> str:
        """Return a row for each point. The bounds are decimals, rounded outwards."""
        out = StringIO()
        writer = csv.writer(out, lineterminator="\n")
        writer.writerow([*(axis.key for axis in self.axes), "status", "lower", "upper", "estimate", "note"])
        for point, cell in self:
            index = [f"{float(value)!r}" if "/" in format_number(value) else format_number(value) for value in point]
            note = f"'{cell.note}" if cell.note.startswith(("=", "+", "-", "@")) else cell.note  # or it is a formula
            writer.writerow([*index, cell.status, *cell.format_bounds(_CSV_DIGITS), cell.estimate, note])
        return out.getvalue()

    def to_json(self) -> str:
        """Values and bounds are exact rationals, in strings."""
        cells = [
            {
                "at": {axis.key: str(value) for axis, value in zip(self.axes, point, strict=True)},
                "status": cell.status,
                "lower": None if cell.lower is None else str(cell.lower),
                "upper": None if cell.upper is None else str(cell.upper),
                "estimate": cell.estimate,
                "note": cell.note,
            }
            for point, cell in self
        ]
        document = {
            "quantity": self.quantity,
            "certified": self.certified,
            "over": {axis.key: list(map(str, axis.values)) for axis in self.axes},
            "set": {to_plain_name(name): str(value) for name, value in self.fixed.items()},
            "cells": cells,
        }
        return json.dumps(document, indent=1)

    def plot(self) -> Figure:
        from proofcheck.sweep.plotting import plot_sweep

        return plot_sweep(self)


def _align_columns(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths, strict=False)).rstrip() for row in rows]
