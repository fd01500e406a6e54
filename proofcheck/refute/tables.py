"""Making tables: from a function that the kernel has no formula for, or from samples with approximate points."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise
from typing import Any

import numpy as np

from proofcheck.errors import Rejected
from proofcheck.invariant_search import evaluate, evaluate_run
from proofcheck.kernel import catalogue
from proofcheck.kernel.counterexample import Curve, Explicit, Instance, Member, Sample, Table, numbers
from proofcheck.kernel.counterexample.exact_interpreter import ExactInterpreter
from proofcheck.kernel.counterexample.explicit_members import PiecewiseQuadratic
from proofcheck.kernel.counterexample.instance import Numbers
from proofcheck.kernel.counterexample.sampled_oracle import SampledOracle
from proofcheck.kernel.syntax.build import make_leaf, make_node
from proofcheck.kernel.syntax.statement import Statement
from proofcheck.printing.decimals import get_center
from proofcheck.refute.families import remove_redundant_knots

# Given a queried point, and the step if the query is a proximal one: the samples there. Their `x` is ignored.
type Source = Callable[[Numbers, Fraction | None], Sequence[Sample]]


def get_midpoint(number: Any) -> Fraction:
    return get_center(numbers.enclose_number(number))


def _get_midpoints(vector: Any) -> Numbers:
    return tuple(map(get_midpoint, vector.entries()))


class _Recorder(SampledOracle):
    def __init__(self, name: str, dimension: int, source: Source) -> None:
        super().__init__(name, Table(()), dimension)
        self.source = source
        self.samples: list[Sample] = []

    def pop_implicit_samples(self, point: Any, step: Any) -> list[Sample]:
        group = self.source(_get_midpoints(point), None if step is None else get_midpoint(step))
        self.samples += [replace(sample, x="same" if index else "next") for index, sample in enumerate(group)]
        return list(group)


def tabulate_members(statement: Statement, instance: Instance, sources: Mapping[tuple[str, int], Source]) -> Instance:
    """`instance` with a table in place of each (function, component) in `sources`, of what the statement asks it.

    Raises Rejected unless the result meets every hypothesis.
    """
    run = ExactInterpreter(statement.setting, instance)
    recorders = {(name, i): _Recorder(name, instance.dimension, source) for (name, i), source in sources.items()}
    for (name, component), recorder in recorders.items():
        run.members[name][component] = recorder
    evaluate_run(statement, run)
    members = {
        name: tuple(
            Table(tuple(recorders[name, i].samples)) if (name, i) in recorders else m for i, m in enumerate(group)
        )
        for name, group in instance.members.items()
    }
    return replace(instance, members=members)


def anchor_tables(statement: Statement, instance: Instance) -> Instance:
    """From tables whose points are only approximate, in any order, tables whose points the kernel computes.

    Each query takes the nearest sample not yet taken, with the "same" ones after it. Raises Rejected unless the
    result meets every hypothesis.
    """
    tables = {(n, i): m for n, group in instance.members.items() for i, m in enumerate(group) if isinstance(m, Table)}
    return tabulate_members(statement, instance, {key: _create_nearest_source(table) for key, table in tables.items()})


def _create_nearest_source(table: Table) -> Source:
    heads = [index for index, sample in enumerate(table.samples) if sample.x != "same"]
    groups = [table.samples[start:end] for start, end in pairwise([*heads, len(table.samples)])]
    points, slopes = (np.array([getattr(group[0], part) for group in groups], dtype=float) for part in "xg")
    taken = np.zeros(len(groups))

    def source(point: Numbers, step: Fraction | None) -> Sequence[Sample]:
        if taken.all():
            raise Rejected("a table has fewer samples than the statement has queries")
        misses = points + float(step or 0) * slopes - np.array(point, dtype=float)
        index = int((np.abs(misses).max(1) + taken).argmin())
        taken[index] = np.inf
        return groups[index]

    return source


def locate_samples(statement: Statement, instance: Instance) -> dict[str, list[list[Sample]]]:
    """The samples of each function's components with their points, irrational ones rounded. Explicit ones have none."""
    run = ExactInterpreter(statement.setting, instance)
    evaluate_run(statement, run)
    return {
        name: [
            [
                Sample(_get_midpoints(entry.x), _get_midpoints(entry.g), get_midpoint(entry.value), entry.label)
                for entry in (member.entries if isinstance(member, SampledOracle) else ())
            ]
            for member in group
        ]
        for name, group in run.members.items()
    }


def interpolate_tables(statement: Statement, instance: Instance) -> Instance:
    """A one-dimensional instance with formulas through its tables, if they give the same sides; else `instance`."""
    if instance.dimension > 1 or not any(isinstance(m, Table) for member in instance.members.values() for m in member):
        return instance
    samples, run = locate_samples(statement, instance), ExactInterpreter(statement.setting, instance)
    members: dict[str, tuple[Member, ...]] = dict(instance.members)
    for node in statement.setting.list_reachable(statement.claim, *statement.setting.hypotheses):
        if node.op in ("function", "operator", "set") and node.name in members:
            subjects = (node, make_node("component", node, make_leaf("which", "i")))
            held = {entry for subject in subjects for entry in catalogue.list_properties_of(statement.setting, subject)}
            constants = {name: get_midpoint(run.evaluate_node(group[0], run.env)) for name, group in held if group}
            names = {name for name, _ in held}
            least = constants.get("strongly convex", Fraction() if "convex" in names else None)
            members[node.name] = tuple(
                _interpolate_samples(node.op, group, least, constants.get("smooth")) if group else member
                for member, group in zip(instance.members[node.name], samples[node.name], strict=True)
            )
    labelled = {
        entry.label: entry.g for sample in samples.values() for table in sample for entry in table if entry.label
    }
    result = replace(instance, members=members, choices={**instance.choices, **labelled})
    with suppress(Rejected):
        if evaluate(statement, result) == evaluate(statement, instance):
            return result
    return instance


def _interpolate_samples(op: str, samples: list[Sample], least: Fraction | None, most: Fraction | None) -> Explicit:
    nodes = sorted({(Fraction(sample.x[0]), sample.g[0], sample.value) for sample in samples})
    if op == "set":
        return Explicit((Curve(lower=nodes[0][0], upper=nodes[-1][0]),))
    if least is None and most is not None:
        least = -most
    corners = [nodes[0][:2]]
    for left, right in pairwise(nodes):
        corners += [*(_find_gradient_knots(left, right, least, most) if op == "function" else []), right[:2]]
    spans = [(a, b) for a, b in pairwise(corners) if a[0] != b[0]]
    bends = [(b[1] - a[1]) / (b[0] - a[0]) for a, b in spans]
    tail = (max(least or 0, 0) if op == "function" else min(bends, default=0)) + Fraction()
    lines = [(tail, corners[0]), *zip(bends, (a for a, _ in spans), strict=True), (tail, corners[-1])]
    knots = (*(a[0] for a, _ in spans), corners[-1][0])
    member = Explicit((remove_redundant_knots(Curve(tuple((a, g - a * x) for a, (x, g) in lines), knots)),))
    at = [numbers.make_vector([nodes[0][0]], 1)[0, 0]]
    return replace(
        member, constant=nodes[0][2] - get_midpoint(PiecewiseQuadratic.from_explicit(member, 1).evaluate_value(at, at))
    )


def _find_gradient_knots(left: Numbers, right: Numbers, least: Fraction | None, most: Fraction | None) -> list[Any]:
    """The corners of a slope from one sample to the next that has the right integral.

    It blends the lowest slope (least curvature first) with the highest (greatest curvature first).
    """
    (x, g, f), width, rise = left, right[0] - left[0], right[1] - left[1]
    least = least or Fraction()
    excess = rise - least * width
    if not width or not excess:
        return []
    steep = excess / (most - least) if most is not None and most != least else Fraction()
    if steep == width:
        return []
    share = (right[2] - f - (g + least * width / 2) * width - excess * steep / 2) / (excess * (width - steep))
    # All of the excess is gained in one steep stretch, placed so that the integral comes out right.
    start = (1 - share) * (width - steep)
    return [(x + start, g + least * start), (x + start + steep, g + least * (start + steep) + excess)]
