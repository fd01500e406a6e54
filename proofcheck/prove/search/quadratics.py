"""Exact candidates for a tight claim's worst case: every function is a quadratic at an extreme of its class."""

from collections.abc import Iterator, Sequence
from itertools import islice, product

from flint import fmpq

from proofcheck.budget import Deadline
from proofcheck.kernel.algebra.ratio import MAX_PARAMETERS, Coef, make_parameter
from proofcheck.kernel.lowering.forms import ONE, Form, Vec, combine_linearly
from proofcheck.kernel.lowering.symbol_table import Fact
from proofcheck.kernel.lowering.tables import SampleTable
from proofcheck.kernel.proof.goal import Goal
from proofcheck.prove.search.family import solve_equations
from proofcheck.prove.search.polynomials import get_numerator_factors, solve_linear
from proofcheck.prove.search.system import CertificateSystem

_MAX_CHOICES = 4
_SPARE_PARAMETER = MAX_PARAMETERS - 1


def _list_curvatures(goal: Goal, table: SampleTable) -> list[Coef]:
    """The c for which one of the class's conditions is an equality on c x²/2, taken between x = 1 and x = 0."""
    c = make_parameter(_SPARE_PARAMETER)
    at: dict[tuple[int, ...], Coef] = {(0,): c / 2, (0, 0): ONE, (0, 1): c, (1, 1): c * c}
    result = []
    for template in table.templates:
        terms = {} if template.is_corollary else goal.rewrite_fact(Fact(template.form, template.sign, "")).form.terms
        for factor in get_numerator_factors(
            sum((at[key] * value for key, value in terms.items() if key in at), fmpq())
        ):
            result.append(solve_linear(factor, _SPARE_PARAMETER))
    return [curvature for curvature in dict.fromkeys(result) if curvature is not None]


def _rewrite_vector(goal: Goal, vector: Vec) -> Vec:
    """The goal rewrites forms alone, so the vector passes as its product with a placeholder."""
    form = Form({(0, atom): value for atom, value in vector.items() if not goal.problem.symbols.blocks[atom]})
    return {key[1]: value for key, value in goal.rewrite_fact(Fact(form, "==", "")).form.terms.items()}


def _find_runs(
    system: CertificateSystem, tables: Sequence[SampleTable], curvatures: Sequence[Coef], deadline: Deadline
) -> list[Vec]:
    """A basis of the one-dimensional runs, without noise, in which each function has its curvature."""
    goal, equations = system.goal, []
    for table, c in zip(tables, curvatures, strict=True):
        points = [(_rewrite_vector(goal, sample.x), _rewrite_vector(goal, sample.g)) for sample in table.samples]
        offsets = [combine_linearly([(ONE, g), (-c, x)]) for x, g in points]
        equations += [combine_linearly([(ONE, offset), (-ONE, offsets[0])]) for offset in offsets[1:]]
    solved = solve_equations({}, equations, goal.region, deadline) or {}
    atoms = sorted({*system.atoms, *(atom for equation in equations for atom in equation)})
    free = [atom for atom in atoms if atom not in solved and not goal.problem.symbols.blocks[atom]]
    return [{atom: ONE, **{other: row[atom] for other, row in solved.items() if atom in row}} for atom in free]


def generate_quadratic_runs(system: CertificateSystem, deadline: Deadline) -> Iterator[list[Vec]]:
    """For each choice of extreme curvatures, vectors that the residual annihilates if the claim is tight there."""
    goal = system.goal
    if len(goal.problem.symbols.parameters) < _SPARE_PARAMETER:
        options = [(table, selected) for table in goal.problem.tables if (selected := _list_curvatures(goal, table))]
        for choice in islice(product(*(selected for _, selected in options)), _MAX_CHOICES if options else 0):
            yield _find_runs(system, [table for table, _ in options], choice, deadline)
