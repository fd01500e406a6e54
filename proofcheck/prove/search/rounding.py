"""Exact multipliers for a goal whose parameters, if it has any, are only units.

With room to spare, the solver's multipliers are rounded. A tight goal has none, so first its face of the cone is found
exactly: the multipliers that must be zero, and the vectors that the residual must annihilate.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from proofcheck.kernel.algebra.ratio import evaluate
from proofcheck.kernel.lowering.forms import ONE, Vec, combine_linearly
from proofcheck.kernel.proof.certificate import Identity
from proofcheck.prove.search.arrays import Floats
from proofcheck.prove.search.family import MultiplierFamily
from proofcheck.prove.search.margin import MultiplierSubspace
from proofcheck.prove.search.nulls import build_null_vector_equations, choose_pivots, find_null_space
from proofcheck.prove.search.polynomials import simplest_between
from proofcheck.prove.search.probes import ProbeSet
from proofcheck.prove.search.quadratics import generate_quadratic_runs
from proofcheck.prove.search.sos_decomposition import SquareCompletion
from proofcheck.prove.search.system import CONSTANT, Affine
from proofcheck.prove.search.units import Units
from proofcheck.sdp.exact import to_exact_rational

_MIN_SLACK = 1e-9
_MAX_SOLVES = 16


class MultiplierRounding:
    def __init__(self, probes: ProbeSet, units: Units) -> None:
        self._probes, self._system, self._units = probes, probes.system, units
        self._probe = probes.all[0]
        self._solves = _MAX_SOLVES

    def find_identity(self) -> Identity | None:
        family = MultiplierFamily.from_system(self._system, self._probes.deadline)
        return self._solve_on_face(family, []) if family else None

    def _solve_on_face(self, family: MultiplierFamily, constraints: list[Affine]) -> Identity | None:
        self._probes.deadline.check()
        if not family.free_columns:
            return self._complete_identity(family)
        self._solves -= 1
        subspace = self._probe.build_subspace(constraints)
        solution = subspace.maximize_margin()
        if solution.multipliers is None or solution.margin < -1e-6:
            return None
        if solution.margin > _MIN_SLACK and (
            result := self._round_multipliers(family, solution.multipliers, solution.margin)
        ):
            return result
        tried = []
        for new in self._generate_faces(family, subspace, solution.multipliers):
            if self._solves <= 0 or new in tried or self._probe.build_subspace(constraints + new).misfit > 1e-9:
                continue
            tried.append(new)
            narrower = family.add_equations(new)
            if (
                narrower
                and len(narrower.free_columns) < len(family.free_columns)
                and (result := self._solve_on_face(narrower, constraints + new))
            ):
                return result
        return None

    def _complete_identity(self, family: MultiplierFamily) -> Identity | None:
        completion = SquareCompletion(self._system.goal, [self._probe.sample.point], self._probes.deadline)
        result = completion.build_identity(zip(self._system.columns, family.get_constant_multipliers(), strict=True))
        return result if isinstance(result, Identity) else None

    def _round_multipliers(self, family: MultiplierFamily, multipliers: Floats, margin: float) -> Identity | None:
        for error in (margin / 4, margin / 100, margin / 1e4):
            constraints: list[Affine] = []
            for number in family.free_columns:
                unit = self._units.get_multiplier_unit(number)
                scale = self._probe.arrays.units[number] / float(evaluate(unit, self._probe.sample.point))
                # Powers of two keep the common denominator short.
                step = to_exact_rational(2.0 ** np.floor(np.log2(error * scale)))
                value = (to_exact_rational(multipliers[number] * scale) / step + ONE / 2).floor() * step
                constraints.append({number: ONE, CONSTANT: -value * unit} if value else {number: ONE})
            fixed = family.add_equations(constraints)
            if fixed and (result := self._complete_identity(fixed)):
                return result
        return None

    def _generate_faces(
        self, family: MultiplierFamily, subspace: MultiplierSubspace, multipliers: Floats
    ) -> Iterator[list[Affine]]:
        for vectors in generate_quadratic_runs(self._system, self._probes.deadline):
            yield build_null_vector_equations(self._system, vectors)
        unused = np.flatnonzero(subspace.arrays.signed & (multipliers < 1e-6)).tolist()
        zeros: list[Affine] = [{number: ONE} for number in unused if not family.is_fixed(number)]
        space = find_null_space(subspace, multipliers)
        chosen = choose_pivots([space]) if len(space) else []
        if chosen and len(chosen) == len(space):
            echelon = np.linalg.solve(space[:, chosen], space)
            for error in (1e-4, 3e-6, 1e-7, 1e-3):
                vectors = [self._round_vector(row, pivot, error) for row, pivot in zip(echelon, chosen, strict=True)]
                yield build_null_vector_equations(self._system, vectors)
        yield zeros

    def _round_vector(self, scaled: Sequence[float], pivot: int, error: float) -> Vec:
        atoms, lengths, parts = self._system.atoms, self._probe.arrays.lengths, []
        for atom, entry, length in zip(atoms, scaled, lengths, strict=True):
            unit = self._units.get_quotient_unit(atom, atoms[pivot])
            scale = length / lengths[pivot] / float(evaluate(unit, self._probe.sample.point))
            uncertainty = error * (abs(entry) + 0.1)
            parts.append(
                (
                    simplest_between(*(to_exact_rational((entry + d) * scale) for d in (-uncertainty, uncertainty))),
                    {atom: unit},
                )
            )
        return combine_linearly(parts)
