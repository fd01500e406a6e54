"""The one description of a Gram problem that all solvers read, made from a lowered problem."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from proofcheck.errors import Unsupported
from proofcheck.kernel.algebra.ratio import Ratio, evaluate
from proofcheck.kernel.algebra.region import Point
from proofcheck.kernel.lowering.forms import ONE, Form, Key, Vec
from proofcheck.kernel.lowering.problem import FactId, LoweredProblem
from proofcheck.kernel.lowering.symbol_table import Fact
from proofcheck.kernel.matrix_certificate import get_matrix_fact, list_matrix_blocks
from proofcheck.sdp.assembly import (
    build_form_rows,
    build_pair_family,
    compute_depths,
    convert_samples,
    get_sample_order,
    list_loose_facts,
    scale_samples,
    shift_values,
    split_by_block,
)
from proofcheck.sdp.directions import recover_exact_direction
from proofcheck.sdp.floats import Columns, FloatTable, Number, Quadratic, fit_units
from proofcheck.sdp.nullspace import compute_null_space, find_flat_directions, reduce_to_echelon
from proofcheck.sdp.pairs import Pairs
from proofcheck.sdp.preconditioning import Preconditioner, to_exact_matrix
from proofcheck.sdp.program import Floats, Ints, Iterate, Mask, Program, Rows, compute_lengths, triangularise

type Selection = tuple[Mask, ...]  # some pairs of each family
CONSTANT: FactId = ()  # the fact that 1 ≥ 0
NEEDS_NUMBERS = "a worst case needs a number for every parameter, and terms that are at most quadratic"
_FEW_PAIRS = 60


@dataclass(frozen=True)
class Description:
    """Column n of the Gram matrix is atom `atoms[n]` in units of `atom_units[n]`, and likewise for the values.

    Atoms and values that change nothing, such as a translation or a constant added to f, are fixed at zero. A value
    is stored with its row of `shifts` added, which turns an interpolation condition into one product of two vectors.
    """

    problem: LoweredProblem
    forms: tuple[Form, Form]  # the goal and the unit
    atoms: Ints
    atom_units: Floats
    values: Sequence[Key]
    value_units: Floats
    table_units: Floats
    shifts: Rows  # of every value in `shifted`
    shifted: Sequence[tuple[Key, float]]  # with its unit
    kept: Mask  # which of those are in `values`
    goals: Rows
    facts: Rows
    fact_ids: Sequence[FactId]
    families: Sequence[Pairs]
    points: Floats  # the differences between the points of each table, and all slopes
    slopes: Floats
    curvatures: Sequence[
        tuple[int, Sequence[float]]
    ]  # for each table, its length and the extreme curvatures of its class
    symmetries: Sequence[Vec] = ()
    is_flat: bool = False  # whether no row curves along some direction that is no symmetry
    preconditioner: Preconditioner | None = None  # if given, the columns are its new atoms
    omitted_facts: Sequence[Fact] = ()  # those that hold a parameter

    def select_initial_pairs(self, reach: int = 1) -> Selection:
        """Return the pairs to start from."""
        if sum(np.count_nonzero(family.allowed) for family in self.families) <= _FEW_PAIRS + len(self.facts):
            return self.select_all_pairs()
        return tuple(family.select_neighbours(reach) for family in self.families)

    def select_all_pairs(self) -> Selection:
        return tuple(family.allowed for family in self.families)

    def restrict_pairs(self, masks: Iterable[Mask]) -> Description:
        entries = zip(self.families, masks, strict=True)
        return replace(self, families=[replace(family, allowed=family.allowed & mask) for family, mask in entries])

    def build_program(self, selection: Selection) -> Program:
        pairs = [family.build_rows(chosen) for family, chosen in zip(self.families, selection, strict=True)]
        return Program(Rows.stack([self.goals, self.facts, *pairs]))

    def split_rows(self, flags: Mask, selection: Selection) -> Selection:
        """Return the pairs whose constraints are flagged. `flags` has an entry for each constraint of the program."""
        offsets = np.cumsum([len(self.facts), *map(np.count_nonzero, selection)])
        masks = tuple(chosen.copy() for chosen in selection)
        for mask, chosen, family_flags in zip(masks, selection, np.split(flags, offsets)[1:-1], strict=True):
            mask[chosen] = family_flags
        return masks

    def list_fact_ids(self, selection: Selection) -> list[FactId]:
        """Return the fact behind each constraint of the program."""
        entries = zip(self.families, selection, strict=True)
        return [
            *self.fact_ids,
            *((*entry.name, i, j) for entry, chosen in entries for i, j in np.argwhere(chosen).tolist()),
        ]

    @property
    def can_be_preconditioned(self) -> bool:
        """A preconditioned basis mixes all atoms, which blocks and exact equations do not survive."""
        has_equations = self.facts.equal.any() or any(family.equal for family in self.families)
        return len(self.atoms) > 0 and not (has_equations or self.problem.symbols.is_random)

    def recover_direction(self, pivot: int, vector: Floats, tolerance: float = 1e-10) -> Vec:
        """Return `vector` exactly, in the atoms of the problem, with `pivot` first."""
        raw = (np.where(abs(vector) < 10 * tolerance, 0, vector) * self.atom_units / self.atom_units[pivot]).tolist()
        atoms = self.atoms.tolist()
        entries = {atoms[pivot]: 1.0, **{atom: entry for atom, entry in zip(atoms, raw, strict=True) if entry}}
        forms = [*self.forms, *(fact.form for fact in self.problem.facts)]
        return recover_exact_direction(self.problem, forms, entries, tolerance)

    def compute_coordinates(self, factor: Floats) -> Floats:
        """Return the coordinates of all atoms of the problem, in its units."""
        units = factor * self.atom_units[:, None]
        if self.preconditioner is not None:
            units = np.array(self.preconditioner.triangle.tolist(), float) @ units
        result = np.zeros((max(len(self.problem.symbols.atoms), int(self.atoms.max(initial=0)) + 1), factor.shape[1]))
        result[self.atoms] = units
        return result[: len(self.problem.symbols.atoms)]

    def unshift_values(self, factor: Floats, values: Floats) -> Floats:
        """Return the true value of everything in `shifted`."""
        result = -self.shifts.evaluate(factor, np.zeros(0))
        result[self.kept] += values
        return result

    def value_magnitudes(self, factor: Floats, values: Floats) -> Floats:
        """Return what the rounding errors of the true values are proportional to."""
        return abs(values) + self.shifts.compute_magnitudes(factor, np.zeros(0))[self.kept]

    @property
    def constant(self) -> int | None:
        """The column of the constant, unless the problem is homogeneous."""
        return len(self.values) - 1 if () in self.values else None


def count_pairs(selection: Iterable[Mask]) -> int:
    return sum(int(np.count_nonzero(chosen)) for chosen in selection)


def describe_problem(
    problem: LoweredProblem,
    goal: Form,
    unit: Form | None = None,
    point: Point | None = None,
    pairs: Callable[[Pairs], Mask] | None = None,
) -> Description:
    """Return the program for `goal` + τ·`unit`. If `pairs` is given, it chooses those that may be used at all.

    Symbolic parameters take their values from `point`. Without one, facts that hold a parameter are left out, and
    Unsupported is raised if anything else holds one.
    """
    plain = get_float_converter(problem)
    number = plain if point is None else lambda value: plain(evaluate(value, point))
    loose = list_loose_facts(problem)
    symbolic = [n for n, fact in loose.items() if point is None and Ratio in map(type, fact.form.terms.values())]
    omitted_facts = [loose.pop(n) for n in symbolic]
    try:
        with np.errstate(over="raise"):
            unreduced = _describe_unreduced(problem, (goal, unit or Form({})), loose, number)
            return _remove_symmetries(
                unreduced.restrict_pairs(map(pairs, unreduced.families)) if pairs else unreduced, omitted_facts
            )
    except TypeError:
        raise Unsupported(NEEDS_NUMBERS) from None
    except OverflowError, FloatingPointError:
        raise Unsupported("a coefficient is too large for floating point") from None


def get_float_converter(problem: LoweredProblem) -> Number:
    plan = problem.lowering.plan
    return _ball_as_float if plan.bits and not plan.cancels else cast(Number, float)


def _ball_as_float(value: Any) -> float:
    """The middle of a ball around zero is noise, which would be taken for a tiny coefficient."""
    result = float(value)
    return result if abs(result) > 1e-20 or value > 0 or value < 0 else 0.0


def precondition(description: Description, pilot: Iterate) -> tuple[Description, Iterate]:
    """Return the problem in the basis and the units in which `pilot` has size one, and `pilot` in them."""
    problem, old = description.problem, description.preconditioner
    step = to_exact_matrix(triangularise(pilot.factor) * description.atom_units[:, None])
    keys = {key: n for n, (key, _) in enumerate(description.shifted)}
    atoms = {atom: n for n, atom in enumerate(description.atoms.tolist())}
    frame = Preconditioner(
        atoms, keys, cast(Number, float), old.triangle * step if old else step, (old.bits if old else 128) + 160
    )
    factors = description.build_program(description.select_initial_pairs()).rows.compute_value_scales(
        pilot.factor, pilot.values
    )
    value_units = np.array([unit for _, unit in description.shifted])
    value_units[description.kept] *= factors
    forms = [
        *description.forms,
        *(get_matrix_fact(problem, n).form if n else Form.from_constant(ONE) for n in description.fact_ids),
    ]
    sizes = np.ones(len(atoms)), value_units, description.table_units
    tables = [convert_samples(table, frame) for table in problem.tables]
    equal = np.concatenate(([False, False], description.facts.equal))
    quadratics = [frame.convert_form(form) for form in forms]
    unreduced = _assemble_description(
        problem, description.forms, description.fact_ids, quadratics, equal, tables, frame, sizes
    )
    unreduced = replace(
        unreduced.restrict_pairs(description.select_all_pairs()),
        preconditioner=frame,
        symmetries=description.symmetries,
        omitted_facts=description.omitted_facts,
    )
    start = replace(pilot, factor=np.eye(len(atoms)), values=pilot.values / factors)
    return _restrict_description(unreduced, np.ones(len(atoms), np.bool_), description.kept), start


def _describe_unreduced(
    problem: LoweredProblem, goals: tuple[Form, Form], loose: dict[FactId, Fact], number: Number
) -> Description:
    forms = [*goals, *(fact.form for fact in loose.values()), Form.from_constant(ONE)]
    samples = [sample for table in problem.tables for sample in table.samples]
    keys = {key for form in (*forms, *(sample.f for sample in samples)) for key in form.terms}
    vectors = [vector for sample in samples for vector in (sample.x, sample.g)]
    atoms = sorted({atom for key in keys if len(key) == 2 for atom in key}.union(*vectors))
    # The value at the optimum comes first, so that it is the one fixed at zero and the others are small.
    early = [key for sample in sorted(samples, key=get_sample_order) for key in sample.f.terms]
    values: list[Key] = [*(key for key in dict.fromkeys((*early, *sorted(keys))) if len(key) == 1), ()]
    columns = Columns({atom: n for n, atom in enumerate(atoms)}, {key: n for n, key in enumerate(values)}, number)
    quadratics = [columns.convert_form(form) for form in forms]
    tables = [convert_samples(table, columns) for table in problem.tables]
    sizes = fit_units(quadratics[:-1], tables, len(atoms), len(values))
    equal = np.array([False, False, *(fact.sign == "==" for fact in loose.values()), False])
    return _assemble_description(problem, goals, [*loose, CONSTANT], quadratics, equal, tables, columns, sizes)


def _assemble_description(
    problem: LoweredProblem,
    goals: tuple[Form, Form],
    ids: Sequence[FactId],
    forms: Sequence[Quadratic],
    equal: Mask,
    tables: Sequence[FloatTable],
    columns: Columns,
    sizes: tuple[Floats, Floats, Floats],
) -> Description:
    (atom_units, value_units, table_units), atoms, values = sizes, list(columns.atoms), list(columns.values)
    scaled = [
        scale_samples(entry, atom_units, value_units, units) for entry, units in zip(tables, table_units, strict=True)
    ]
    shifts, scaled = shift_values(scaled, len(atoms), len(values))
    all_blocks = list_matrix_blocks(problem)
    blocks = np.array([all_blocks[atom] for atom in atoms], np.intp)
    shifts = split_by_block(shifts, blocks)
    rows = build_form_rows([form.rescale(atom_units, value_units) for form in forms], shifts, equal)
    (goal_rows, fact_rows), nothing = rows.split_goals(), np.zeros((0, len(atoms)))
    return Description(
        problem=problem,
        forms=goals,
        atoms=np.array(atoms, np.intp),
        atom_units=atom_units,
        values=values,
        value_units=value_units,
        table_units=table_units,
        shifts=shifts,
        shifted=list(zip(values, value_units.tolist(), strict=True)),
        kept=np.ones(len(values), np.bool_),
        goals=goal_rows,
        facts=fact_rows,
        fact_ids=ids,
        families=[
            build_pair_family(problem, (t, c), entry, blocks, np.array(depth))
            for t, (entry, depth) in enumerate(zip(scaled, compute_depths(problem), strict=True))
            for c in entry.conditions
        ],
        points=np.concatenate([nothing, *(entry.x - entry.x[:1] for entry in scaled)]),
        slopes=np.concatenate([nothing, *(entry.g for entry in scaled)]),
        curvatures=[(len(entry.x), entry.curvatures) for entry in scaled],
    )


def _remove_symmetries(unreduced: Description, omitted_facts: Sequence[Fact]) -> Description:
    """A direction is a symmetry if every combination of the rows in which the values cancel vanishes along it."""
    rows = unreduced.build_program(unreduced.select_initial_pairs()).rows
    sizes = rows.divisors
    linear = rows.linear / sizes[:, None]
    linear[2 + len(unreduced.facts) - 1] = 0  # the constant is needed only if another row has it
    values = np.ones(len(unreduced.values), np.bool_)
    constant = bool(linear[:, -1].any())
    linear[2 + len(unreduced.facts) - 1, -1] = constant
    values[
        [
            pivot
            for pivot, _ in reduce_to_echelon(
                compute_null_space(linear / np.maximum(compute_lengths(linear.T), 1e-300))
            )
        ]
    ] = False
    forms = rows.combine_without_values()
    null = reduce_to_echelon(compute_null_space(np.concatenate(forms), 1.0))
    atoms = np.ones(len(unreduced.atoms), np.bool_)
    atoms[[pivot for pivot, _ in null]] = False
    facts = np.ones(len(unreduced.facts), np.bool_)
    facts[-1] = constant
    forms = forms[:, atoms][:, :, atoms]
    return replace(
        _restrict_description(replace(unreduced, facts=unreduced.facts.take_rows(facts)), atoms, values),
        fact_ids=unreduced.fact_ids[: len(facts) - (not constant)],
        symmetries=[unreduced.recover_direction(*entry) for entry in null],
        is_flat=any(
            len(find_flat_directions(forms, fixed[:, atoms])) for fixed in (unreduced.points, unreduced.slopes)
        ),
        omitted_facts=omitted_facts,
    )


def _restrict_description(unreduced: Description, atoms: Mask, values: Mask) -> Description:
    return replace(
        unreduced,
        atoms=unreduced.atoms[atoms],
        atom_units=unreduced.atom_units[atoms],
        values=[key for key, kept in zip(unreduced.values, values.tolist(), strict=True) if kept],
        kept=values,
        value_units=unreduced.value_units[values],
        shifts=unreduced.shifts.restrict_columns(atoms, np.zeros(0, np.bool_)),
        goals=unreduced.goals.restrict_columns(atoms, values),
        facts=unreduced.facts.restrict_columns(atoms, values),
        families=[family.restrict_columns(atoms, values) for family in unreduced.families],
        points=unreduced.points[:, atoms],
        slopes=unreduced.slopes[:, atoms],
    )
