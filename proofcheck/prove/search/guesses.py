"""Constraints guessed from floats: a simple multiplier that fits all samples, or a null vector of the residual."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np

from proofcheck.kernel.algebra.ratio import Coef, Ratio, evaluate, find_parameters, make_parameter
from proofcheck.kernel.algebra.region import Point
from proofcheck.kernel.lowering.forms import ONE, Vec
from proofcheck.prove.search.arrays import Floats, SystemEvaluator
from proofcheck.prove.search.closed_form_fitting import evaluate_at_points, fit_closed_form, fit_products
from proofcheck.prove.search.family import MultiplierFamily
from proofcheck.prove.search.margin import MultiplierSubspace
from proofcheck.prove.search.nulls import build_null_vector_equations, choose_pivots, find_null_space
from proofcheck.prove.search.polynomials import (
    get_denominator_factors,
    get_numerator_factors,
    list_factors,
    measure_size,
)
from proofcheck.prove.search.probes import Probe, ProbeSet
from proofcheck.prove.search.sampling import RegionSample, Sampler
from proofcheck.prove.search.system import CONSTANT, Affine
from proofcheck.prove.search.units import Units

_MAX_FACTORS = 12
_FIRST_PROBES = 4
_ROUNDS = 6
_FITTING_POINTS = 14


class ConstraintGuesser:
    def __init__(self, probes: ProbeSet, seed: int) -> None:
        self._probes, self._system, self._seed = probes, probes.system, seed

    @cached_property
    def _units(self) -> Units:
        return Units(self._system, [probe.sample.point for probe in self._probes.all])

    def _list_factors(self, family: MultiplierFamily) -> list[Ratio]:
        """The factors of which a multiplier is likely to be made, without units."""
        system = self._system
        seen = [make_parameter(number) for number in self._units.parameters]
        seen += list_factors(constraint.value for constraint in system.goal.region.constraints)
        seen += [pole for value in system.coefficients for pole in get_denominator_factors(value)]
        seen += sorted(list_factors(system.goal.form.terms.values()), key=measure_size)
        rows = [*family.solved.values(), *system.rows.values(), *family.residual.values()]
        values = dict.fromkeys(value for row in rows for value in row.values() if measure_size(value) < 30)
        counts = Counter(factor for value in values for factor in get_numerator_factors(value) if factor not in seen)
        seen += sorted(counts, key=lambda factor: (measure_size(factor), -counts[factor]))[:4]
        return self._units.remove_units(atom for atom in seen if find_parameters(atom) <= set(self._units.parameters))[
            :_MAX_FACTORS
        ]

    def guess_multipliers(self, family: MultiplierFamily, constraints: Sequence[Affine]) -> MultiplierCandidates:
        columns = self._system.columns
        unfixed = [number for number, entry in enumerate(columns) if entry.which and not family.is_fixed(number)]
        return MultiplierCandidates(
            self._probes,
            constraints,
            self._list_factors(family),
            {n: self._units.get_multiplier_unit(n) for n in unfixed},
        )

    @cached_property
    def _inner_probes(self) -> list[Probe]:
        sampler, evaluator = Sampler(self._system.goal.region, self._seed + 1), SystemEvaluator(self._system)
        result = []
        for _ in range(_FITTING_POINTS if self._system.parameters else 1):
            with suppress(ArithmeticError):
                if point := sampler.sample_interior(self._units.parameters):
                    result.append(Probe(RegionSample(point), evaluator.evaluate_at(point)))
        return result

    def guess_null_vectors(self, family: MultiplierFamily, constraints: Sequence[Affine]) -> Iterator[list[Affine]]:
        """Yield constraints that all feasible multipliers satisfy: a tight claim's worst case is a null vector."""
        result: list[tuple[Probe, Floats]] = []
        for probe in self._inner_probes:
            self._probes.deadline.check()
            with suppress(ArithmeticError):
                subspace = probe.build_subspace(constraints)
                solution = subspace.maximize_margin()
                if solution.multipliers is not None and solution.margin > -1e-6:
                    result.append((probe, find_null_space(subspace, solution.multipliers)))
            if len(result) > 1 and not any(len(space) for _, space in result):
                return
        rank = Counter(len(space) for _, space in result).most_common(1)[0][0] if result else 0
        result = [(probe, space) for probe, space in result if len(space) == rank]
        chosen = choose_pivots([space for _, space in result]) if rank else []
        if not rank or len(chosen) < rank:
            return
        echelons = np.array([np.linalg.pinv(space[:, chosen]) @ space for _, space in result])
        atoms, probes = self._list_factors(family), [probe for probe, _ in result]
        vectors = [self._fit_vector(atoms, probes, echelons[:, line], pivot) for line, pivot in enumerate(chosen)]
        each = [build_null_vector_equations(self._system, [vector]) for vector in vectors if vector]
        yield from [[row for rows in each for row in rows], *each] if len(each) > 1 else each

    def _fit_vector(self, atoms: Sequence[Ratio], probes: Sequence[Probe], scaled: Floats, pivot: int) -> Vec | None:
        """The vector that `scaled` gives at each probe, with 1 at `pivot`."""
        points, names = [probe.sample.point for probe in probes], self._system.atoms
        lengths = np.array([probe.arrays.lengths for probe in probes])
        vector: Vec = {}
        for index, atom in enumerate(names):
            unit = self._units.get_quotient_unit(atom, names[pivot])
            scale = lengths[:, index] / lengths[:, pivot] / evaluate_at_points(unit, points)
            error = 5e-4 * (np.abs(scaled[:, index]) + 0.2 * np.abs(scaled).max(axis=1))
            entry = fit_closed_form(atoms, points, scaled[:, index] * scale, error * np.abs(scale))
            if entry is None:
                return None
            vector |= {atom: entry * unit} if entry != 0 else {}
        return vector


class MultiplierCandidates:
    """Products of factors as values of multipliers with given units. Ranges are measured at infeasible probes only."""

    def __init__(
        self, probes: ProbeSet, constraints: Sequence[Affine], atoms: Sequence[Ratio], units: dict[int, Coef]
    ) -> None:
        self._probes, self._pins, self._atoms, self._units = probes, constraints, atoms, units
        self._ranges: dict[int, dict[int, tuple[Point, float, float]]] = {number: {} for number in units}
        self._slices: dict[int, MultiplierSubspace] = {}
        self._tried: set[tuple[int, Coef]] = set()

    def generate_up_to(self, length: float) -> Iterator[list[Affine]]:
        """Yield constraints that each fix one multiplier and are feasible at every probe."""
        first = sorted(self._probes.all, key=lambda probe: probe.sample.inside is not None)[:_FIRST_PROBES]
        for number, unit in self._units.items():
            for probe in first:
                self._measure_range(number, probe)
            for _ in range(_ROUNDS):
                points, low, high = zip(*self._ranges[number].values(), strict=True)
                guesses = fit_products(self._atoms, points, np.array(low), np.array(high), longest=length)
                guess = next((guess_entry for guess_entry in guesses if (number, guess_entry) not in self._tried), None)
                if guess is None:
                    break
                self._tried.add((number, guess))
                constraint: Affine = {number: ONE, CONSTANT: -guess * unit} if guess != 0 else {number: ONE}
                if infeasible_probe := self._probes.find_infeasible_sample([*self._pins, constraint]):
                    self._measure_range(number, infeasible_probe)
                else:
                    yield [constraint]
                    break

    def _measure_range(self, number: int, probe: Probe) -> None:
        if id(probe) not in self._ranges[number]:
            self._probes.deadline.check()
            with suppress(ArithmeticError):
                subspace = self._slices[id(probe)] = self._slices.get(id(probe)) or probe.build_subspace(self._pins)
                self._ranges[number][id(probe)] = (
                    probe.sample.point,
                    *_find_feasible_range(probe, subspace, number, self._units[number]),
                )


def _find_feasible_range(probe: Probe, subspace: MultiplierSubspace, number: int, unit: Coef) -> tuple[float, float]:
    """An interval, in `unit`s, a little wider than that in which one multiplier is feasible."""
    point: Point = probe.sample.point
    direction = np.eye(len(probe.arrays.units))[number]
    least, most = subspace.minimize_cost(direction), subspace.minimize_cost(-direction)
    with suppress(ArithmeticError):
        if least.multipliers is not None and most.multipliers is not None and min(least.margin, most.margin) > -1e-5:
            low, high = sorted((least.multipliers[number], most.multipliers[number]))
            scale = probe.arrays.units[number] / float(evaluate(unit, point))
            return (low - 1e-4 * (abs(low) + 0.1)) * scale, (high + 1e-4 * (abs(high) + 0.1)) * scale
    return -1e20, 1e20
