"""From a floating-point worst case to an instance that the kernel can check."""

from collections.abc import Iterator
from dataclasses import replace
from math import frexp
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat

from proofcheck.kernel.algebra.ratio import to_rational
from proofcheck.kernel.catalogue import get_profile
from proofcheck.kernel.counterexample import Instance
from proofcheck.kernel.lowering.forms import Form, Key
from proofcheck.kernel.matrix_certificate import get_matrix_fact
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import Node
from proofcheck.kernel.syntax.setting import Setting
from proofcheck.pep.numeric.equations import Coordinates, enforce_equations
from proofcheck.pep.numeric.lowered import LoweredStatement
from proofcheck.pep.numeric.point import ExactPoint
from proofcheck.pep.numeric.reductions.base import Reduction
from proofcheck.pep.numeric.sequential_equations import align_factor, enforce_in_order, find_elimination_order
from proofcheck.printing import format_text
from proofcheck.sdp.exact import to_exact_rational
from proofcheck.sdp.gram_problem import Description
from proofcheck.sdp.nullspace import find_simple_fraction
from proofcheck.sdp.program import Floats
from proofcheck.sdp.witness import Witness

_RAY_SCALE = 1e9


def describe_relaxation(lowered: LoweredStatement) -> str:
    """Return why the program's data need not come from any instance, or nothing if they do."""
    problem, setting = lowered.problem, lowered.statement.setting
    if problem.symbols.is_random or any(table.is_component for table in problem.tables):
        return "the model of the expectations is a relaxation, so its worst case need not be attained"
    for table in problem.tables:
        if not _has_interpolation_theorem(setting, table.label):
            return (
                f"the conditions on {format_text(table.label)} are only necessary, "
                "so its worst case need not be attained"
            )
    if any(map(_is_for_all_points, setting.nodes)):
        return "a hypothesis for all points is used only at some, so its worst case need not be attained"
    return ""


def _has_interpolation_theorem(setting: Setting, label: Node) -> bool:
    properties = get_profile(setting, label)
    if label.args:
        return label.op == "adjoint" and properties.exact_with_adjoint
    has_minimizer = any(
        hypothesis.op == "minimizes" and build.strip_names(hypothesis.args[1]) == label
        for hypothesis in setting.hypotheses
    )
    if properties.exact or not properties.conditions or (properties.exact_with_minimizer and has_minimizer):
        return True
    # Samples that satisfy the conditions strictly also satisfy those of a smooth member, if its constant is huge.
    smooth = (
        setting.add_hypotheses(build.make_node("is", label, 1, name="smooth")) if label.op == "function" else setting
    )
    return not properties.has_property("smooth") and get_profile(smooth, label).exact


def _is_for_all_points(node: Node) -> bool:
    """A plain lower bound on a function is the one such hypothesis that a table can be shown to meet."""
    if node.op != "forall" or node.args[0].op != "point":
        return False
    sides = [side for side in node.args[1].args if node.args[0] in side.free]
    return not (len(sides) == 1 and sides[0].op == "value" and sides[0].args[1] == node.args[0])


def round_to_instances(
    lowered: LoweredStatement,
    description: Description,
    witness: Witness,
    tolerances: tuple[float, ...] = (0.0,),
    reduction: Reduction | None = None,
) -> Iterator[Instance]:
    for rounded_point in round_to_points(description, witness, tolerances):
        if (point := reduction.invert_point(rounded_point) if reduction else rounded_point) is None:
            continue
        yield (instance := point.build_instance(lowered.statement.setting))
        if lowered.plan.cancels and instance.irrationals is None:
            # Among plain balls the checker cannot see that x + c·(x − x) is x.
            yield replace(point, must_cancel=True).build_instance(lowered.statement.setting)


def round_to_points(
    description: Description, witness: Witness, tolerances: tuple[float, ...], enforces_equations: bool = True
) -> Iterator[ExactPoint]:
    """Yield the witness in the statement's own units, rounded to simple fractions within each tolerance.

    With no tolerance, it is also made to satisfy the equations, unless the caller enforces them in another way.
    """
    size = 1.0
    if description.constant is not None:
        size = float(witness.values[description.constant] * description.value_units[description.constant])
    elif any(tolerances) and witness.factor.any():
        size = float(abs(witness.factor[:, 0] * description.atom_units)[abs(witness.factor[:, 0]).argmax()] ** 2) or 1.0
    if not size > 0:
        return
    values = witness.evaluate(description.unshift_values)
    keys = [key for key, _ in description.shifted]
    value_units = np.array([unit for _, unit in description.shifted]) / size
    atom_units = description.atom_units / size**0.5
    largest, equations = abs(witness.factor).max(initial=0), _list_equations(description)
    for tolerance in tolerances:
        factor = np.where(abs(witness.factor) < tolerance * largest, 0, witness.factor) * atom_units[:, None]
        kept = np.where(abs(values) < tolerance * max(largest**2, abs(values).max()), 0, values) * value_units
        used = factor.any(axis=0)
        factor = factor[:, used] if used.any() else np.zeros((len(factor), 1))
        exact = {**dict(zip(keys, _round_numbers(kept, tolerance), strict=True)), (): fmpq(1)}
        can_slide = equations and enforces_equations and not (tolerance or witness.rays)
        if can_slide and (slid := _enforce_sequentially(equations, description, factor, atom_units, dict(exact))):
            yield slid
        atoms = _round_coordinates(description, factor, tolerance)
        _append_rays(atoms, description, witness, size)
        if (
            tolerance
            or not enforces_equations
            or _enforce_with_padding(equations, description, witness.padding, atom_units, atoms, exact)
        ):
            yield ExactPoint(description.problem, atoms, exact, bool(equations))


def _append_rays(atoms: Coordinates, description: Description, witness: Witness, size: float) -> None:
    """Give each ray a coordinate. Its scale is so large that the square of its offset is below the rounding errors."""
    for ray in witness.rays:
        offsets = dict(zip(description.atoms.tolist(), ray.offset * description.atom_units / size, strict=True))
        scale = to_exact_rational(2.0 ** frexp(_RAY_SCALE * abs(ray.offset).max() / size**0.5)[1])
        dimension = max(map(len, atoms.values()))
        for atom in {*atoms, *ray.exact}:
            entry: Any = scale * ray.exact.get(atom, 0) + to_exact_rational(offsets.get(atom, 0.0)) / scale
            atoms.setdefault(atom, [fmpq()] * dimension).append(entry)


def _round_coordinates(description: Description, factor: Floats, tolerance: float = 0.0) -> Coordinates:
    rows: Any = [_round_numbers(row, tolerance) for row in factor]
    if description.preconditioner is not None:
        rows = (description.preconditioner.triangle * fmpq_mat(rows)).tolist()
    return dict(zip(description.atoms.tolist(), rows, strict=True))


def _enforce_sequentially(
    forms: list[Form], description: Description, factor: Floats, units: Floats, values: dict[Key, fmpq]
) -> ExactPoint | None:
    """Return the point with no more dimensions than the factor has, if the equations allow that."""
    entries, slopes = description.atoms.tolist(), set(description.atoms[description.slopes.any(axis=0)].tolist())
    if (order := find_elimination_order(forms, entries, slopes)) is None:
        return None
    atoms = _round_coordinates(description, align_factor(order, entries, factor))
    if enforce_in_order(order, atoms) and _enforce_with_padding(
        forms, description, np.zeros(len(entries)), units, atoms, values
    ):
        return ExactPoint(description.problem, atoms, values, True)
    return None


def build_zero_instance(lowered: LoweredStatement) -> Instance:
    return ExactPoint(lowered.problem, {}, {(): fmpq(1)}).build_instance(lowered.statement.setting)


def _round_numbers(numbers: Floats, tolerance: float) -> list[fmpq]:
    if tolerance:
        return [to_rational(find_simple_fraction(number, tolerance)) for number in numbers.tolist()]
    return list(map(to_exact_rational, numbers.tolist()))


def _list_equations(description: Description) -> list[Form]:
    problem = description.problem
    ids = [fact_id for fact_id, equal in zip(description.fact_ids, description.facts.equal, strict=True) if equal]
    for family in description.families:
        ids += [(*family.name, i, j) for i, j in np.argwhere(family.allowed).tolist()] if family.equal else []
    # The atoms that stand for a matrix inequality are no part of an instance.
    real = len(problem.symbols.blocks)
    forms = [get_matrix_fact(problem, fact_id).form for fact_id in ids]
    return [form for form in forms if form.terms and all(len(key) < 2 or key[1] < real for key in form.terms)]


def _enforce_with_padding(
    forms: list[Form],
    description: Description,
    rooms: Floats,
    units: Floats,
    atoms: Coordinates,
    values: dict[Key, fmpq],
) -> bool:
    real = len(description.problem.symbols.blocks)
    if not forms and not rooms.any():
        return True
    entries = list(zip(description.atoms.tolist(), (rooms * units**2).tolist(), strict=True))
    padding = {atom: slack for atom, slack in entries if slack and atom < real}
    sizes = dict(zip(description.atoms.tolist(), units.tolist(), strict=True))
    return enforce_equations(forms or [Form({})], atoms, values, padding, sizes)
