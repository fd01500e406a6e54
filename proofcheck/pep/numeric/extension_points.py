"""Points at which a solver's samples cannot be continued, which shows that they come from no member of their class.

At a new point z, the conditions with all samples must leave slack for some slope g and value. They leave none if some
mixture of them, in which the value cancels, is negative for every g. For one mixture the worst z has a closed form,
and is a combination of the samples. So the search is over the mixtures, from many starts at once.
"""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from proofcheck.errors import Unsupported
from proofcheck.kernel.catalogue import get_profile
from proofcheck.kernel.lowering.problem import LoweredProblem, use_plan_precision
from proofcheck.kernel.lowering.tables import SampleTable
from proofcheck.kernel.lowering.well_definedness import HERE
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import Node
from proofcheck.sdp.assembly import convert_samples, convert_template
from proofcheck.sdp.floats import Columns, Quadratic
from proofcheck.sdp.gram_problem import Description, get_float_converter
from proofcheck.sdp.program import Floats, Ints, Iterate, dot_rows

_MAX_NEW_POINTS = 3  # new points of one table at a time
_STARTS = 32
_STEPS = 60
_MIN_VIOLATION = 1e-5  # how negative a mixture must be, where the samples have size one
_MIN_DISTANCE = 0.05
_DENOMINATOR = 1000


class _Conditions(NamedTuple):
    """Number c is (z, g)ᵀ·own[c]·(z, g) + 2·(z, g)ᵀ·cross[c]·(x, slope) of sample[c] + sign[c]·value + rest[c]."""

    own: Floats
    cross: Floats
    sample: Ints
    sign: Floats
    rest: Floats


def find_extension_points(description: Description, point: Iterate) -> list[Node]:
    """Return oracle calls at which `point` cannot be continued, for the classes whose conditions are only necessary."""
    problem = description.problem
    tables = [table for table in problem.tables if _is_defined_everywhere(problem, table)]
    return [call for table in tables for call in _search_table(description, table, point)]


def _is_defined_everywhere(problem: LoweredProblem, table: SampleTable) -> bool:
    if table.label.args or problem.symbols.is_random or len(table.samples) < 2:
        return False
    properties = get_profile(problem.lowering.setting, table.label)
    if (
        properties.exact
        or any(template.span for template in table.templates)
        or any(HERE in sample.label.free for sample in table.samples)
    ):
        return False
    queries = problem.lowering.oracles.intern_oracle(table.label).queries.values()
    return properties.has_property("differentiable") or (
        table.label.op == "operator" and any(query.is_single_valued for query in queries)
    )


def _search_table(description: Description, table: SampleTable, point: Iterate) -> list[Node]:
    problem = description.problem
    keys = {key: n for n, (key, _) in enumerate(description.shifted)}
    columns = Columns({atom: atom for atom in range(len(problem.symbols.atoms))}, keys, get_float_converter(problem))
    samples, coordinates = convert_samples(table, columns), description.compute_coordinates(point.factor)
    values = description.unshift_values(point.factor, point.values) * [unit for _, unit in description.shifted]
    constant = values[-1] or 1.0
    data = np.stack((samples.x @ coordinates, samples.g @ coordinates), axis=1) / abs(constant) ** 0.5
    centred = data - data.mean(axis=0)
    sizes = np.sqrt(dot_rows(centred, centred).mean(axis=0))
    if not (sizes.all() and samples.conditions):
        return []
    conditions = _build_conditions(
        problem, table, list(samples.conditions.values()), data, samples.f @ values / constant, sizes
    )
    weights, depths, positions = _minimise_mixtures(conditions, data / sizes[:, None])
    chosen: list[int] = []
    for start in depths.argsort().tolist():
        is_new = all(np.linalg.norm(positions[start] - positions[other]) > _MIN_DISTANCE for other in chosen)
        if depths[start] < -_MIN_VIOLATION and is_new and len(chosen) < _MAX_NEW_POINTS:
            chosen.append(start)
    return [_build_query(table, conditions, weights[start], sizes) for start in chosen]


def _list_minimizer_conditions(problem: LoweredProblem, table: SampleTable) -> Iterator[Quadratic]:
    lowering = problem.lowering
    for condition in get_profile(lowering.setting, table.label).at_minimizer:
        with suppress(Unsupported), use_plan_precision(lowering.plan):
            yield convert_template(
                lowering.lower_scalar(build.make_gap(condition.relation), lowering.top_scope),
                get_float_converter(problem),
            )


def _build_conditions(
    problem: LoweredProblem, table: SampleTable, forms: list[Quadratic], data: Floats, values: Floats, sizes: Floats
) -> _Conditions:
    """In units in which the points and the slopes have size one."""
    everywhere, lowest = np.arange(len(data)), np.flatnonzero([not sample.g for sample in table.samples])
    roles = [(form, side, everywhere) for form in forms for side in (0, 1)]
    roles += [(form, 0, lowest) for form in _list_minimizer_conditions(problem, table)]
    grams, parts = data @ data.mT, []
    for form, side, others in roles:
        new, old = slice(2 * side, 2 * side + 2), slice(2 - 2 * side, 4 - 2 * side)
        block, cross = (form.matrix[new, other] * sizes * sizes[:, None] for other in (new, old))
        size = abs(form.linear[side]) * sizes.prod() or abs(block).max()
        rest = (
            (grams[others] * form.matrix[old, old]).sum(axis=(1, 2))
            + form.linear[1 - side] * values[others]
            + form.linear[2]
        )
        if size:
            repeated = (np.broadcast_to(part / size, (len(others), 2, 2)) for part in (block, cross))
            parts.append((*repeated, others, np.full(len(others), np.sign(form.linear[side])), rest / size))
    return _Conditions(*map(np.concatenate, zip(*parts, strict=True)))


def _minimise_mixtures(conditions: _Conditions, data: Floats) -> tuple[Floats, Floats, Floats]:
    """For each start: the best mixture met, its value, and its z.

    Each weight is multiplied by a factor of its own, which grows while its slope keeps its sign.
    """
    generator, count = np.random.default_rng(0), len(conditions.rest)
    pulls = conditions.cross @ data[conditions.sample]
    linear = np.concatenate((conditions.own.reshape(count, 4), pulls.reshape(count, -1)), axis=1)
    # Each start leans on a few samples.
    leanings = generator.random((_STARTS, len(data))) ** (len(data) / 2)
    weights = leanings[:, conditions.sample] * generator.random((_STARTS, count))
    above, below, curves_up = (conditions.sign > 0) * 1.0, (conditions.sign < 0) * 1.0, np.sign(conditions.own[:, 1, 1])
    best = [weights.copy(), np.full(_STARTS, np.inf), np.zeros((_STARTS, data.shape[2]))]
    moves = np.zeros_like(weights)
    for _ in range(_STEPS):
        if above.any():
            weights *= np.sqrt((weights @ below) / (weights @ above))[:, None] ** conditions.sign
        weights /= weights.sum(axis=1, keepdims=True)
        mixed = weights @ linear
        saddle = -_invert_saddles(mixed[:, :4]) @ mixed[:, 4:].reshape(_STARTS, 2, -1)
        terms = np.concatenate(((saddle @ saddle.mT).reshape(_STARTS, 4), 2 * saddle.reshape(_STARTS, -1)), axis=1)
        levels = terms @ linear.T + conditions.rest
        depths = dot_rows(weights, levels)
        if above.any():  # the value at the new point is the price of keeping it out of the mixture
            levels -= (
                conditions.sign * (dot_rows(weights, levels * conditions.sign) / (weights @ (above + below)))[:, None]
            )
        is_better = depths < best[1]
        for kept, new in zip(best, (weights, depths, saddle[:, 0]), strict=True):
            kept[is_better] = new[is_better]
        signs = np.where(np.isnan(levels), curves_up, np.sign(levels - depths[:, None]))
        moves = signs * (abs(moves) * np.where(moves * signs > 0, 1.2, 0.5) + 0.3 * (moves == 0)).clip(0, 0.7)
        weights = weights * np.exp(-moves) + 1e-7
    return best[0], best[1], best[2]


def _invert_saddles(entries: Floats) -> Floats:
    """Of two-by-two matrices. It is not a number unless they curve down in g, and then up in z."""
    a, b, _, c = entries.T
    determinant = (a + 1e-6) * c - b * b
    scale = np.where((c < 0) & (determinant < 0), 1 / determinant, np.nan)
    inverses: Floats = np.array([c, -b, -b, a + 1e-6]) * scale
    return inverses.T.reshape(-1, 2, 2)


def _build_query(table: SampleTable, conditions: _Conditions, weights: Floats, sizes: Floats) -> Node:
    row = -_invert_saddles(weights[None] @ conditions.own.reshape(-1, 4))[0, 0]
    shares = np.zeros((len(table.samples), 2))
    np.add.at(shares, conditions.sample, weights[:, None] * (row @ conditions.cross))
    rounded = np.rint(shares * _DENOMINATOR).astype(int)
    # Whatever shift leaves the samples' conditions as they are must move the new point with them.
    totals = np.array([_DENOMINATOR, round(shares[:, 1].sum() * _DENOMINATOR)])
    rounded[abs(shares).argmax(axis=0), [0, 1]] += totals - rounded.sum(axis=0)
    step = Fraction(f"{sizes[0] / sizes[1]:.3g}")
    terms = []
    for sample, (of_point, of_slope) in zip(table.samples, rounded.tolist(), strict=True):
        terms += [build.mul(Fraction(of_point, _DENOMINATOR), sample.label)] * bool(of_point)
        terms += [build.mul(step * of_slope / _DENOMINATOR, build.make_node("grad", table.label, sample.label))] * bool(
            of_slope
        )
    return build.make_node("grad", table.label, build.add(*terms))
