"""Upper bounds for a method on one quadratic function or linear operator, from polynomials on its spectrum.

The kernel's rule is in `kernel.matrix_certificate.spectrum`. Only the multipliers of the hypotheses are left to find.
"""

from typing import Any

import numpy as np
from flint import acb, acb_poly, arb, arb_poly, fmpq_poly

from proofcheck.budget import Deadline, set_precision
from proofcheck.errors import Rejected
from proofcheck.kernel.lowering.forms import ONE, Form, Key, Vec
from proofcheck.kernel.lowering.problem import FactId, LoweredProblem
from proofcheck.kernel.matrix_certificate import MatrixCertificate
from proofcheck.kernel.matrix_certificate.spectrum import expand_forms, find_spectrum
from proofcheck.kernel.real import encode_number
from proofcheck.pep.numeric.affine_forms import AffineForms, build_affine_forms, get_newest_atom
from proofcheck.pep.numeric.multiplier_balancing import balance_multipliers
from proofcheck.sdp.mixture import Matrices, MixtureSearch, RunFamily
from proofcheck.sdp.nullspace import (
    compute_null_space,
    find_independent_columns,
    find_simple_fraction,
    reduce_to_echelon,
)
from proofcheck.sdp.program import Floats

_EQUATION_PRIORITY = 1e30  # an equation's multiplier is the first to be solved for exactly


class SpectralProgram:
    """The least level at which goal + level·unit is nonnegative at every eigenvalue. Use `solve_on_spectrum`."""

    def __init__(self, problem: LoweredProblem, goal: Form, unit: Form, tolerance: float, deadline: Deadline) -> None:
        self._problem, self._spectrum = problem, find_spectrum(problem)
        self._tables = [table for table in problem.tables if _find_trapezoid_rule(table.templates) is not None]
        forms = build_affine_forms(problem, goal, unit, self._tables)
        if forms is None:
            raise Rejected("a coefficient is not a number")
        self.forms: AffineForms = forms
        # The oldest atom is free, so its square shows the common factor by which the kernel has multiplied each form.
        oldest: Vec = {min((atom for x, _ in self._spectrum.relations for atom in x), default=0): ONE}
        self.free_atoms, self._polynomials = expand_forms(self._spectrum, [*forms.products, [(oldest, oldest)]], ())
        degree = max((entry.degree() for matrix in self._polynomials for row in matrix for entry in row), default=0)
        if not self.free_atoms:
            raise Rejected("the run has no free vector")
        self._bits = 128 + 4 * degree
        # A linear member has no offset, so its zero or fixed point must be the origin.
        solutions = {
            atom
            for table in problem.tables
            for sample in table.samples
            if sample.g in ({}, sample.x)
            for atom in sample.x
        }
        priorities = np.array([1e-3 if atom in solutions else 1 for atom in self.free_atoms])
        family = RunFamily(self._evaluate, 1, 33 + 3 * degree, forms.linear, forms.equal, priorities)
        self.search = MixtureSearch(family, tolerance, deadline)
        while self.search.refine():
            pass

    def compute_eigenvalues(self, points: Floats) -> Any:
        """Map the unit interval onto the spectrum. Samples crowd towards the ends, as a polynomial's extrema do."""
        lower, upper, shares = float(self._spectrum.lower), float(self._spectrum.upper), np.sin(np.pi / 2 * points) ** 2
        return 1j * upper**0.5 * shares if self._spectrum.kind == "skew" else lower + (upper - lower) * shares

    def _evaluate(self, points: Floats) -> Matrices:
        eigenvalues, size = self.compute_eigenvalues(points[:, 0]), len(self.free_atoms)
        is_complex = self._spectrum.kind == "skew"
        types: Any = (acb, acb_poly, complex) if is_complex else (arb, arb_poly, float)
        number, polynomial, convert = types
        matrices = np.zeros((len(points), len(self._polynomials), size, size), convert)
        with set_precision(self._bits):
            arguments = list(map(number, eigenvalues.tolist()))
            for form, matrix in enumerate(self._polynomials):
                for i, j in zip(*np.triu_indices(size), strict=True):
                    if matrix[i][j].degree() >= 0:
                        values = polynomial(matrix[i][j]).evaluate(arguments, "iter")
                        matrices[:, form, i, j] = list(map(convert, values))
                        matrices[:, form, j, i] = matrices[:, form, i, j].conj()
        return matrices[:, :-1] / np.trace(matrices[:, -1], axis1=1, axis2=2).real[:, None, None, None]

    def build_certificate(self, goal: Form, multipliers: list[float]) -> MatrixCertificate | None:
        """Round `multipliers`, which are those of `forms`, such that the values in `goal` cancel exactly."""
        problem = self._problem
        rounded: dict[FactId, float] = {
            (index,): value for index, value in zip(self.forms.fact_indices, multipliers, strict=True)
        }
        shares = [1.0 if equal else abs(value) for equal, value in zip(self.forms.equal, multipliers, strict=True)]
        weights: list[Any] = [problem.facts[index].form.terms for index in self.forms.fact_indices]
        keys: list[Key] = sorted({key for terms in (goal.terms, *weights) for key in terms if len(key) == 1})
        for t, table in enumerate(problem.tables):
            c = _find_trapezoid_rule(table.templates)
            origin = min(range(len(table.samples)), key=lambda index: get_newest_atom(table.samples[index]))
            for i, sample in enumerate(table.samples):
                if c is not None and i != origin and not sample.f.terms.keys().isdisjoint(keys):
                    rounded[t, c, i, origin] = 0.0
                    weights.append((sample.f - table.samples[origin].f).terms)
                    shares.append(
                        _EQUATION_PRIORITY * max(shares, default=1.0) if len(shares) == len(multipliers) else shares[-1]
                    )
        matrix = np.array([[terms.get(key, 0) for key in keys] for terms in weights], float).reshape(
            len(weights), len(keys)
        )
        columns = {keys[n]: matrix[:, n] * shares for n in find_independent_columns(matrix).tolist()}
        if (exact := balance_multipliers(problem, goal, rounded, (), columns)) is None:
            return None
        entries = tuple((fact_id, encode_number(value)) for fact_id, value in zip(rounded, exact, strict=True) if value)
        return MatrixCertificate(entries, self._find_null_directions(), spectral=True)

    def _find_null_directions(self) -> Any:
        """Among balls, a minor that is zero has no certain sign, so the kernel must be told of the symmetries."""
        if isinstance(self._polynomials[0][0][0], fmpq_poly):
            return ()
        return tuple(
            tuple(
                (self.free_atoms[n], find_simple_fraction(vector[n]))
                for n in dict.fromkeys((pivot, *np.flatnonzero(vector).tolist()))
            )
            for pivot, vector in reduce_to_echelon(compute_null_space(self.search.stacked_forms))
        )


def _find_trapezoid_rule(templates: Any) -> int | None:
    return next((index for index, template in enumerate(templates) if template.name == "trapezoid rule"), None)


def solve_on_spectrum(
    problem: LoweredProblem, goal: Form, unit: Form, tolerance: float, deadline: Deadline
) -> SpectralProgram | None:
    """Return None unless one matrix is the problem's only oracle, and the level is finite."""
    if sum(not table.label.args for table in problem.tables) != 1 or not any(
        template.span for template in problem.tables[0].templates
    ):
        return None
    try:
        program = SpectralProgram(problem, goal, unit, tolerance, deadline)
    except Rejected, TypeError:  # a TypeError comes from a symbolic step size
        return None
    return program if program.search.level is not None else None
