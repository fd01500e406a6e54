"""A set as a convex function, so that a projected method gets the same program as a proximal one.

The gradient at a constrained optimum can be arbitrarily steep, with the normals growing to match. A certificate must
be invariant to that, so its multipliers on the set balance as if each sample had a value. With such values the steep
part is a symmetry and is removed, which leaves a strictly feasible program that can be preconditioned. To invert it,
the set becomes the flattened epigraph of those values, in one more dimension.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import frexp
from typing import Any, Self, override

import numpy as np
from flint import fmpq

from proofcheck.kernel.lowering.forms import ONE, Form, Key, Vec, combine_linearly
from proofcheck.kernel.lowering.problem import LoweredProblem
from proofcheck.kernel.real import Real
from proofcheck.pep.numeric.point import ExactPoint
from proofcheck.pep.numeric.reductions.base import CertificateParts, Reduction
from proofcheck.sdp.exact import project_onto, to_exact_rational
from proofcheck.sdp.gram_problem import describe_problem
from proofcheck.sdp.pairs import Pairs
from proofcheck.sdp.program import Mask

_NORMAL_CONE: Mapping[Key, Any] = {(0, 3): -ONE, (2, 3): ONE}
_LIFTING_ERROR = 1e-15  # what the new dimension may add to a condition, relative to the least squared distance


@dataclass(frozen=True)
class SetAsFunction(Reduction):
    """Along `tilt` no point moves, each slope of the other table grows by 1, and each normal shrinks by its step."""

    original: LoweredProblem
    set_index: int  # among the tables
    tilt: Vec
    steps: Sequence[Any]

    @override
    @classmethod
    def accepts(cls, problem: LoweredProblem) -> bool:
        """Return whether the tables are those of a set and of one function or operator."""
        is_set = sorted(table.label.op == "set" for table in problem.tables)
        return is_set == [False, True] and not problem.symbols.is_random

    @override
    @classmethod
    def apply(cls, problem: LoweredProblem, goal: Form, unit: Form) -> Self | None:
        set_index = int(problem.tables[1].label.op == "set")
        if (tilting := _find_tilt(problem, set_index)) is None:
            return None
        (tilt, steps), set_table, other = tilting, problem.tables[set_index], problem.tables[1 - set_index]
        originals = (goal, unit, *(fact.form for fact in problem.facts))
        forms = [changed for form in originals if (changed := _add_set_values(problem, set_index, form)) is not None]
        if len(forms) < len(originals):
            return None
        keys, tables = [_get_value_key(problem, index) for index in range(len(steps))], list(problem.tables)
        # A member with no normal gets a slope that is never used, or it would be taken for the optimum.
        samples = [
            replace(
                sample, g=combine_linearly([(1 / step, sample.g)]) if step else other.samples[0].g, f=Form({key: ONE})
            )
            for key, sample, step in zip(keys, set_table.samples, steps, strict=True)
        ]
        convexity = replace(set_table.templates[0], form=Form({**_NORMAL_CONE, (0,): ONE, (1,): -ONE}))
        tables[set_index] = replace(set_table, samples=samples, templates=[convexity, *set_table.templates[1:]])
        facts = [replace(fact, form=form) for fact, form in zip(problem.facts, forms[2:], strict=True)]

        def allow_pairs(family: Pairs) -> Mask:
            """Return a member with no normal has no tangent, and its value has no upper bound unless a form uses it."""
            has_normal = np.array([step > 0 for step in steps])
            is_used = [any(key in form.terms for form in forms) for key in keys]
            return np.outer(has_normal | is_used, has_normal) if family.name == (set_index, 0) else family.allowed

        description = describe_problem(
            replace(problem, facts=facts, tables=tables), forms[0], forms[1], pairs=allow_pairs
        )
        is_symmetry = any(project_onto(other.samples[0].g, direction) != 0 for direction in description.symmetries)
        return cls(description, problem, set_index, tilt, steps) if is_symmetry else None

    @override
    def invert_certificate(self, parts: CertificateParts, level: float) -> CertificateParts:
        multipliers = {
            fact_id: value / self.steps[fact_id[3]]
            if fact_id[:2] == (self.set_index, 0) and len(fact_id) == 4
            else value
            for fact_id, value in parts.multipliers.items()
        }
        return parts._replace(multipliers=multipliers)

    @override
    def invert_point(self, point: ExactPoint) -> ExactPoint:
        """Each sample stands at its value over a huge number, and the slopes climb by that number."""
        problem, samples = self.original, point.problem.tables[self.set_index].samples
        positions, slopes = (
            np.array(point.evaluate_vectors([getattr(sample, side) for sample in samples]), float) for side in "xg"
        )
        values = [point.values.get(_get_value_key(problem, index), fmpq()) for index in range(len(samples))]
        distances = np.linalg.norm(positions[:, None] - positions, axis=2)
        ceiling = 2 * (max(map(abs, map(float, values))) + distances.max() * np.linalg.norm(slopes, axis=1).max())
        heights: Vec = {}
        for index, sample in sorted(enumerate(samples), key=lambda entry: max(entry[1].x, default=-1)):
            # A value that no condition has fixed must lie above every tangent.
            value = values[index] if self.steps[index] or values[index] else to_exact_rational(ceiling)
            if sample.x and (atom := max(sample.x)) not in heights:
                heights[atom] = _approximate((value - project_onto(sample.x, heights)) / sample.x[atom])
        least_distance = distances[distances > 0].min(initial=1.0)
        scale = fmpq(2) ** frexp((ceiling or 1.0) / least_distance / _LIFTING_ERROR**0.5)[1]
        zero, lifted = [fmpq()] * point.dimension, dict(point.values)
        for sample in problem.tables[1 - self.set_index].samples:
            lifted |= {
                key: lifted.get(key, 0) + _approximate(project_onto(sample.x, heights)) for key in sample.f.terms
            }
        atoms: Any = {
            atom: [
                *point.atoms.get(atom, zero),
                scale * _approximate(self.tilt.get(atom, 0)) + heights.get(atom, 0) / scale,
            ]
            for atom in sorted({*point.atoms, *self.tilt, *heights})
        }
        return replace(point, problem=problem, atoms=atoms, values=lifted)


def _find_tilt(problem: LoweredProblem, set_index: int) -> tuple[Vec, list[Any]] | None:
    """Return the tilt and the step before each sample of the set, or None unless each projection follows a step."""
    set_table, other = problem.tables[set_index], problem.tables[1 - set_index]
    if (
        not set_table.templates
        or set_table.templates[0].form.terms != _NORMAL_CONE
        or not all(sample.g for sample in other.samples)
    ):
        return None
    tilt: Vec = {max(sample.g): ONE for sample in other.samples}
    for sample in set_table.samples:
        if sample.g and (atom := max(sample.g)) not in tilt and atom in sample.x:
            tilt[atom] = -project_onto(sample.x, tilt) / sample.x[atom]
    steps = [-project_onto(sample.g, tilt) for sample in set_table.samples]
    entries = zip(steps, set_table.samples, strict=True)
    if not all(isinstance(step, fmpq | Real) and (step > 0) == bool(sample.g) for step, sample in entries):
        return None
    fixes_points = all(project_onto(sample.x, tilt) == 0 for sample in (*set_table.samples, *other.samples))
    return (
        (tilt, steps) if fixes_points and all(project_onto(sample.g, tilt) == 1 for sample in other.samples) else None
    )


def _get_value_key(problem: LoweredProblem, sample_index: int) -> Key:
    return (len(problem.symbols.values) + sample_index,)


def _add_set_values(problem: LoweredProblem, set_index: int, form: Form) -> Form | None:
    """Put the set's value beside each of the function's. Return None if one is taken at no sample of the set."""
    members, added = [sample.x for sample in problem.tables[set_index].samples], {}
    for sample in problem.tables[1 - set_index].samples:
        for key in sample.f.terms.keys() & form.terms.keys():
            if sample.x not in members:
                return None
            added[_get_value_key(problem, members.index(sample.x))] = form.terms[key]
    return Form({**form.terms, **added})


def _approximate(number: Any) -> fmpq:
    return number.ball.mid().fmpq() if type(number) is Real else number  # type: ignore[no-any-return]
