"""A system at its sample points, where small SDPs test whether a choice of facts and constraints is feasible."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from proofcheck.budget import Deadline
from proofcheck.kernel.algebra.ratio import Ratio, evaluate
from proofcheck.kernel.algebra.region import Point
from proofcheck.prove.search.arrays import ScaledSystem, SystemEvaluator
from proofcheck.prove.search.margin import MarginSolution, MultiplierSubspace
from proofcheck.prove.search.polynomials import list_factors
from proofcheck.prove.search.sampling import RegionSample
from proofcheck.prove.search.system import Affine, CertificateSystem

_NOISE = 2e-8
_SIGNIFICANT_MARGIN = 1e-6


class Infeasible(Exception):
    """At `point`, the margin of the SDP is negative by more than the solver's error can explain."""

    def __init__(self, point: Point, margin: float) -> None:
        super().__init__(point, margin)
        self.point, self.margin = point, margin


@dataclass(frozen=True)
class Probe:
    sample: RegionSample
    arrays: ScaledSystem
    margin: float = 0.0  # with all facts; what it falls short of zero is this sample's noise

    def is_feasible(self, solution: MarginSolution) -> bool:
        tolerance = max(_NOISE, -10 * self.margin)
        has_stalled = solution.margin > -_SIGNIFICANT_MARGIN and solution.bound > -tolerance
        return solution.margin > -tolerance or has_stalled

    def build_subspace(self, constraints: Sequence[Affine] = ()) -> MultiplierSubspace:
        return MultiplierSubspace(
            self.arrays.add_equations(constraints, self.sample.point) if constraints else self.arrays
        )


def build_probe(evaluator: SystemEvaluator, sample: RegionSample) -> Probe | None:
    """A probe at or just inside the sample, or None if floats cannot tell. Raises Infeasible."""
    with suppress(ArithmeticError):
        arrays = evaluator.evaluate_at(sample.point)
        solution = MultiplierSubspace(arrays).maximize_margin()
        if solution.margin < -_SIGNIFICANT_MARGIN / 10 and arrays.strict is not None:
            # A strict goal may hold by less than floats can see.
            arrays = replace(arrays, strict=None)
            solution = MultiplierSubspace(arrays).maximize_margin()
        if solution.margin > (-_SIGNIFICANT_MARGIN / 10 if sample.inside else -_SIGNIFICANT_MARGIN):
            return Probe(sample, arrays, solution.margin)
        # The solver's error grows with the multipliers.
        largest = 0.0 if solution.multipliers is None else abs(solution.multipliers).max(initial=0.0)
        if solution.bound < -_SIGNIFICANT_MARGIN * max(1.0, largest / 10) and not sample.inside:
            raise Infeasible(sample.point, solution.margin)
    # Multipliers may blow up on a boundary on which the claim is true.
    return build_probe(evaluator, RegionSample(sample.inside)) if sample.inside else None


class ProbeSet:
    """The probe that was last infeasible is tested first, since it is the likeliest to be infeasible again."""

    def __init__(self, system: CertificateSystem, probes: Iterable[Probe], deadline: Deadline) -> None:
        self.system, self.deadline = system, deadline
        self.all = list(probes)

    @classmethod
    def from_samples(cls, system: CertificateSystem, drawn: Iterable[RegionSample], deadline: Deadline) -> ProbeSet:
        """Raises Infeasible."""
        evaluator, probes = SystemEvaluator(system), []
        boundaries = list_factors(constraint.value for constraint in system.goal.region.constraints)
        singular: set[Ratio] = set()
        for sample in drawn:
            deadline.check()
            through = (
                {boundary for boundary in boundaries if evaluate(boundary, sample.point) == 0}
                if sample.inside
                else set()
            )
            # If multipliers diverge on a boundary, a corner at which they are finite must not exclude that pole.
            probe = build_probe(
                evaluator, RegionSample(sample.inside) if sample.inside and through & singular else sample
            )
            if len(through) == 1 and not (probe and probe.sample.inside):
                singular |= through
            probes.append(probe)
        return cls(system, filter(None, probes), deadline)

    def move_inside(self) -> ProbeSet:
        """With the probes on closed boundaries moved just inside."""
        moved = [RegionSample(probe.sample.inside) for probe in self.all if probe.sample.inside]
        probes = [probe for probe in self.all if not probe.sample.inside]
        return ProbeSet(
            self.system, probes + ProbeSet.from_samples(self.system, moved, self.deadline).all, self.deadline
        )

    def select_columns(self, columns: Sequence[int]) -> ProbeSet:
        probes = [replace(probe, arrays=probe.arrays.select_columns(columns)) for probe in self.all]
        return ProbeSet(self.system.select_columns(columns), probes, self.deadline)

    def find_infeasible_sample(
        self, constraints: Sequence[Affine] = (), columns: Sequence[int] | None = None
    ) -> Probe | None:
        """Return a probe at which no multipliers satisfy `constraints`, or none use only `columns`."""
        for index, probe in enumerate(self.all):
            self.deadline.check()
            try:
                subspace = (
                    probe.build_subspace(constraints)
                    if columns is None
                    else MultiplierSubspace(probe.arrays.select_columns(columns))
                )
            except ArithmeticError:
                return probe
            if not probe.is_feasible(subspace.maximize_margin()):
                self.all.insert(0, self.all.pop(index))
                return probe
        return None

    def remove_probe(self, unreliable: Probe) -> None:
        """Remove a probe that is infeasible for every choice of facts."""
        self.all = [probe for probe in self.all if probe is not unreliable]

    def rebuild_for(self, system: CertificateSystem) -> ProbeSet:
        """The same samples, for the same goal with other facts."""
        evaluator, probes = SystemEvaluator(system), []
        for probe in self.all:
            with suppress(ArithmeticError):
                arrays = evaluator.evaluate_at(probe.sample.point)
                strict = None if probe.arrays.strict is None else arrays.strict
                probes.append(replace(probe, arrays=replace(arrays, strict=strict)))
        return ProbeSet(system, probes, self.deadline)
