"""A linear operator M of norm at most L among other functions, as in a primal-dual method, replaced by L·I.

That removes the equations between all pairs of its samples. It often loses nothing, because M/L is a projection of an
orthogonal matrix, and the other functions can absorb the projection.

To invert a certificate, split its remainder into a form D on the domain of M and a form R on its range. With x and u
the arguments of M and Mᵀ, write D in (x, Mᵀu/L) and R in (Mx/L, u). The identity makes those the same vectors, so
D + R is definite. Then so are D − K and R + K for K = (D − R)/2. The off-diagonal block of K weighs the equations
⟨Mx, u⟩ = ⟨x, Mᵀu⟩, and its diagonal blocks weigh the bounds on the norm, if they have the right signs.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self, override

import numpy as np
from flint import fmpq, fmpq_mat
from scipy.linalg import block_diag, null_space

from proofcheck.kernel.lowering.forms import ONE, Form, Vec, combine_linearly, substitute_atoms
from proofcheck.kernel.lowering.problem import FactId, LoweredProblem
from proofcheck.kernel.lowering.tables import ConditionTemplate, SampleTable
from proofcheck.kernel.matrix_certificate.facts import find_span_atoms
from proofcheck.kernel.real import apply_function
from proofcheck.pep.numeric.reductions.base import CertificateParts, Reduction
from proofcheck.sdp.exact import project_onto, round_triangle
from proofcheck.sdp.gram_problem import Description, describe_problem
from proofcheck.sdp.preconditioning import to_exact_matrix
from proofcheck.sdp.program import Floats, triangularise

_MIN_SAMPLES = 5  # with fewer, the general program is as fast
_SHARES = (0.5, 0.1, 0.9, 0.01, 0.99)  # of D + R, which is left on the domain


@dataclass(frozen=True)
class OperatorAsIdentity(Reduction):
    is_restriction = True
    original: LoweredProblem
    forms: tuple[Form, Form]  # the goal and the unit, in the original atoms
    norm: fmpq

    @override
    @classmethod
    def accepts(cls, problem: LoweredProblem) -> bool:
        """Return whether the tables are those of one linear operator, of its adjoint, and of something else."""
        matrices = [table for table in problem.tables if _has_span(table)]
        if sorted(table.label.op for table in matrices) != ["adjoint", "operator"] or problem.symbols.is_random:
            return False
        templates = [template for table in matrices for template in table.templates if not template.is_corollary]
        is_norm_only = all(template.span and template.form.terms.keys() == {(0, 0), (1, 1)} for template in templates)
        is_large = min(len(table.samples) for table in matrices) >= _MIN_SAMPLES
        return is_norm_only and is_large and len(templates) == 2 < len(problem.tables)

    @override
    @classmethod
    def apply(cls, problem: LoweredProblem, goal: Form, unit: Form) -> Self | None:
        matrices, blocks = [table for table in problem.tables if _has_span(table)], problem.symbols.blocks
        terms: Any = matrices[0].templates[0].form.terms
        if not (
            type(square := -terms[0, 0] / terms[1, 1]) is fmpq and type(norm := apply_function("sqrt", square)) is fmpq
        ):
            return None
        if (atoms := _substitute_identity(problem, norm)) is None:
            return None
        plain = _replace_conditions(problem, [])
        tables = [
            replace(table, samples=[sample.substitute_atoms(atoms, blocks) for sample in table.samples])
            for table in plain.tables
        ]
        facts = [replace(fact, form=fact.form.substitute_symbols(atoms, blocks)) for fact in plain.facts]
        points = {node: substitute_atoms(vector, atoms) for node, vector in problem.points.items()}
        reduced = replace(problem, tables=tables, facts=facts, points=points)
        return cls(
            describe_problem(reduced, goal.substitute_symbols(atoms, blocks), unit.substitute_symbols(atoms, blocks)),
            problem,
            (goal, unit),
            norm,
        )

    @property
    @override
    def preserves_value(self) -> bool:
        return False

    @override
    def invert_certificate(self, parts: CertificateParts, level: float) -> CertificateParts | None:
        problem = self.original
        indices = sorted(
            (t for t, item in enumerate(problem.tables) if _has_span(item)),
            key=lambda t: bool(problem.tables[t].label.args),
        )
        # A bound on differences has the same symmetries as the matrix, without its many equations.
        square: Any = {(0, 0): 1, (0, 2): -2, (2, 2): 1}
        terms = combine_linearly(
            [(self.norm**2, square), (-ONE, {(a + 1, b + 1): fmpq(w) for (a, b), w in square.items()})]
        )
        description = describe_problem(
            _replace_conditions(problem, [ConditionTemplate("", Form(terms), ">=", False, None)]), *self.forms
        )
        atoms, remainder = description.atoms.tolist(), _compute_remainder(description, parts.multipliers, level)
        generators = [_choose_generators(problem.tables[t], description.symmetries) for t in indices]
        (x, image), (u, back_image) = (
            [
                weights @ _to_floats([getattr(sample, side) for sample in problem.tables[t].samples], atoms)
                for side in "xg"
            ]
            for t, weights in zip(indices, generators, strict=True)
        )
        domain, codomain = np.vstack((x, back_image / float(self.norm))), np.vstack((image / float(self.norm), u))
        for coupling in _list_couplings(remainder, domain, codomain):
            forward, back = coupling[: len(x), : len(x)], -coupling[len(x) :, len(x) :]
            scales = [float(problem.tables[t].templates[0].form.terms[0, 0]) for t in indices]  # type: ignore[arg-type]
            spans = dict(zip(indices, (forward / scales[0], back / scales[1]), strict=True))
            rest = remainder - domain.T @ coupling @ domain + codomain.T @ coupling @ codomain
            try:
                root = np.linalg.cholesky(block_diag(rest, *(spans[t] for t in sorted(spans))))
            except np.linalg.LinAlgError:
                continue
            others = [index for index, fact in enumerate(problem.facts) if fact.name != "adjoint"]
            multipliers = {
                (others[key[0]],) if len(key) == 1 else key: value for key, value in parts.multipliers.items()
            }
            lifts = [to_exact_matrix(weights) for weights in generators]
            adjoint = (
                lifts[0].transpose() * to_exact_matrix(-2 * coupling[: len(x), len(x) :] / float(self.norm)) * lifts[1]
            )
            adjoint_facts = [(index,) for index, fact in enumerate(problem.facts) if fact.name == "adjoint"]
            if len(adjoint_facts) != adjoint.nrows() * adjoint.ncols():
                return None
            multipliers |= dict(zip(adjoint_facts, adjoint.entries(), strict=True))
            null = list(description.symmetries)
            for t, lift in sorted(zip(indices, lifts, strict=True), key=lambda entry: entry[0]):
                multipliers |= _list_span_multipliers(t, lift.transpose() * to_exact_matrix(spans[t]) * lift)
                further, is_translated = find_span_atoms(problem)[t, 0], lift.nrows() < lift.ncols()
                atoms += further[is_translated:]
                null += [dict.fromkeys(further, ONE)] * is_translated
            return CertificateParts(multipliers, null, atoms, round_triangle(triangularise(np.linalg.inv(root).T)))
        return None


def _has_span(table: SampleTable) -> bool:
    return any(template.span and not template.is_corollary for template in table.templates)


def _substitute_identity(problem: LoweredProblem, norm: fmpq) -> dict[int, Vec] | None:
    """Return the atoms in terms of fewer ones, such that M is norm·I. Return None if a weight is irrational.

    The result of each proximal step becomes an atom. In terms of subgradients its weights would decay geometrically.
    """
    definitions: dict[int, tuple[Vec, Vec]] = {}  # by its newest atom, a vector and what it is to equal
    for table in problem.tables:
        for sample in table.samples:
            if _has_span(table) and (residual := combine_linearly([(ONE, sample.g), (-norm, sample.x)])):
                definitions[max(residual)] = residual, {}
            elif sample.g and (atom := max(sample.g)) == max(sample.x, default=None):
                definitions.setdefault(atom, (sample.x, {atom: ONE}))
    atoms: dict[int, Vec] = {}
    for atom, (vector, target) in sorted(definitions.items()):
        if any(type(weight) is not fmpq for weight in vector.values()):
            return None
        rest = substitute_atoms({other: weight for other, weight in vector.items() if other != atom}, atoms)
        atoms[atom] = combine_linearly([(1 / vector[atom], target), (-1 / vector[atom], rest)])
    return atoms


def _replace_conditions(problem: LoweredProblem, templates: list[ConditionTemplate]) -> LoweredProblem:
    tables = [replace(table, templates=templates) if _has_span(table) else table for table in problem.tables]
    return replace(problem, tables=tables, facts=[fact for fact in problem.facts if fact.name != "adjoint"])


def _to_floats(vectors: list[Vec], atoms: list[int]) -> Floats:
    rows: Any = [[vector.get(atom, 0) for atom in atoms] for vector in vectors]
    return np.array(rows, float)


def _choose_generators(table: SampleTable, symmetries: Any) -> Floats:
    """Return combinations of the samples, as rows. If a symmetry moves them all, they are taken less the first."""
    first, identity = table.samples[0], np.eye(len(table.samples))
    is_translated = any(
        project_onto(vector, direction) != 0 for direction in symmetries for vector in (first.x, first.g)
    )
    return identity[1:] - identity[0] if is_translated else identity


def _compute_remainder(description: Description, multipliers: dict[FactId, Any], level: float) -> Floats:
    """Return the matrix of the goal at `level` less the weighted facts, in the atoms' own units."""
    selection = tuple(np.zeros_like(family.allowed) for family in description.families)
    masks = {family.name: mask for family, mask in zip(description.families, selection, strict=True)}
    for fact_id in (fact_id for fact_id in multipliers if len(fact_id) == 4 and fact_id[:2] in masks):
        masks[fact_id[0], fact_id[1]][fact_id[2:]] = True
    weights = np.array(
        [1, level, *(-float(multipliers.get(fact_id, 0)) for fact_id in description.list_fact_ids(selection))]
    )
    return description.build_program(selection).rows.combine_matrices(weights) / np.outer(*[description.atom_units] * 2)


def _list_couplings(remainder: Floats, domain: Floats, codomain: Floats) -> Iterator[Floats]:
    """Yield choices of K, or none if the rows of `domain` and `codomain` are dependent."""
    both = np.vstack((domain, codomain))
    free, inverse = null_space(both), np.linalg.pinv(both)
    if free.shape[1] + len(both) == len(remainder):
        # The vectors that M never sees take the values that minimise the remainder.
        mixed = free.T @ remainder
        form = inverse.T @ (remainder - mixed.T @ np.linalg.lstsq(mixed @ free, mixed)[0]) @ inverse
        form, size = (form + form.T) / 2, len(domain)
        yield from ((1 - share) * form[:size, :size] - share * form[size:, size:] for share in _SHARES)


def _list_span_multipliers(table_index: int, matrix: fmpq_mat) -> dict[FactId, Any]:
    """The kernel's facts are the condition at each sample, and at the sum of each two."""
    rows: Any = matrix.tolist()
    return {
        (table_index, 0, i, j): row[j] if i < j else 2 * row[i] - sum(row)
        for i, row in enumerate(rows)
        for j in range(i, len(row))
    }
