"""The data for plotting a counterexample: graphs of its functions, and the two sides of the claim."""

from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from proofcheck.errors import Rejected
from proofcheck.invariant_search import evaluate
from proofcheck.kernel.algebra.ratio import to_rational
from proofcheck.kernel.counterexample import Instance, Table
from proofcheck.kernel.counterexample.explicit_members import PiecewiseQuadratic, get_interior_point, split_at_knots
from proofcheck.kernel.syntax.build import make_item, make_leaf
from proofcheck.kernel.syntax.node import Kind
from proofcheck.kernel.syntax.statement import Statement
from proofcheck.printing import format_text
from proofcheck.printing.decimals import get_center
from proofcheck.refute.plan import get_plan
from proofcheck.refute.tables import get_midpoint
from proofcheck.refute.trace import trace_claim

_GRID_SIZE = 200
_MAX_INDEX_VALUES = 25


@dataclass(frozen=True)
class Graph:
    """The graph of a one-dimensional function or operator, and the labelled points at which the claim queries it."""

    label: str
    x: tuple[float, ...]
    y: tuple[float, ...]
    marks: tuple[tuple[float, float, str], ...]


@dataclass(frozen=True)
class Sides:
    """The sides of a scalar claim. The last entry is the counterexample; others are at smaller values of an index."""

    index_name: str
    indices: tuple[int, ...]
    left: tuple[float, ...]
    right: tuple[float, ...]


def compute_graphs(statement: Statement, instance: Instance) -> list[Graph]:
    """Return a graph for each explicit function and operator of a one-dimensional instance."""
    if instance.dimension > 1:
        return []
    queries = trace_claim(statement, instance).queries
    points = [point for labels in queries.values() for point in labels] or [Fraction()]
    margin = (max(points) - min(points)) / 4 or max(abs(points[0]), Fraction(1))
    first, last = to_rational(min(points) - margin), to_rational(max(points) + margin)
    graphs = []
    for node in get_plan(statement).declared:
        members = instance.members.get(node.name, ())
        for component, member in enumerate(members):
            if node.op == "set" or isinstance(member, Table):
                continue
            shape = PiecewiseQuadratic.from_explicit(member, 1)
            slope = shape.derivatives[0]
            lower = first if slope.lower is None else max(first, slope.lower)
            upper = last if slope.upper is None else min(last, slope.upper)
            grid = sorted({*slope.knots, *(lower + (upper - lower) * n / _GRID_SIZE for n in range(1, _GRID_SIZE))})
            line = dict.fromkeys(
                (float(get_midpoint(x)), _compute_height(shape, node.op, x, get_interior_point(span)))
                for span in split_at_knots(grid, lower, upper)
                for x in span
            )
            marks = tuple(
                (float(x), _compute_height(shape, node.op, to_rational(x), to_rational(x)), format_text(label))
                for x, label in queries.get((node.name, component), {}).items()
            )
            name = make_item("term", node.name, component + 1) if len(members) > 1 else make_leaf("param", node.name)
            graphs.append(Graph(format_text(name), tuple(x for x, _ in line), tuple(y for _, y in line), marks))
    return graphs


def _compute_height(shape: PiecewiseQuadratic, op: str, x: Any, near: Any) -> float:
    """Evaluate `shape` at `x` with the piece that contains `near`."""
    if op == "function":
        return float(get_midpoint(shape.evaluate_value([x], [near])))
    slope = shape.derivatives[0]
    return float(get_midpoint(slope.evaluate_piece(x, slope.find_piece(near)) + (shape.matrix or [[0]])[0][0] * x))


def compute_sides(statement: Statement, instance: Instance) -> Sides | None:
    if statement.claim.args[0].kind is not Kind.SCALAR:
        return None
    name, last = max(instance.indices.items(), key=lambda pair: pair[1], default=("", 0))
    rows = []
    for index in sorted({last * step // _MAX_INDEX_VALUES for step in range(_MAX_INDEX_VALUES + 1)}):
        with suppress(Rejected):
            evaluation = evaluate(statement, replace(instance, indices=dict(instance.indices) | {name: index}))
            rows.append((index, _convert_side(evaluation.left), _convert_side(evaluation.right)))
    indices, left, right = zip(*rows, strict=True)
    return Sides(format_text(make_leaf("index", name)) if name else "", indices, left, right)


def _convert_side(side: Any) -> float:
    return float(get_center(side))
