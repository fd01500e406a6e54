"""Finds one identity for a region: chooses few facts, then constrains their multipliers until none is free.

Each constraint is a linear equation with coefficients rational in the parameters. It is kept if the SDP
stays feasible at every sample. Multipliers that fail the exact check leave behind a new sample at which they fail.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from proofcheck.kernel.algebra.ratio import Ratio
from proofcheck.kernel.algebra.region import Point
from proofcheck.kernel.lowering.problem import FactId
from proofcheck.kernel.proof.certificate import Argument, Identity
from proofcheck.prove.search.arrays import SystemEvaluator
from proofcheck.prove.search.family import MultiplierFamily
from proofcheck.prove.search.guesses import ConstraintGuesser
from proofcheck.prove.search.minors import generate_minor_constraints
from proofcheck.prove.search.nulls import build_null_vector_equations
from proofcheck.prove.search.polynomials import measure_size
from proofcheck.prove.search.probes import ProbeSet, build_probe
from proofcheck.prove.search.quadratics import generate_quadratic_runs
from proofcheck.prove.search.sampling import RegionSample
from proofcheck.prove.search.selection import list_corollaries
from proofcheck.prove.search.sos_decomposition import SquareCompletion, Terms
from proofcheck.prove.search.support import find_minimal_support
from proofcheck.prove.search.system import Affine, CertificateSystem

_MAX_BACKTRACKS = 5  # nodes of the search tree beyond one depth-first path
MAX_FACTOR_TERMS = 30  # see `Completion`
_MAX_BOUNDARY_SPLITS = 3
_MAX_READABLE_FACTS = 8  # with more facts than this, corollaries would not make a proof read like a textbook's


BoundaryHandler = Callable[[Terms], Argument | None]


class MultiplierFixing:
    """`handle_boundary` builds an argument from multipliers that fail only where some factor vanishes."""

    def __init__(
        self, probes: ProbeSet, seed: int, may_add_corollaries: bool, handle_boundary: BoundaryHandler
    ) -> None:
        self._probes, self._seed, self._may_add_corollaries = probes, seed, may_add_corollaries
        self._random = np.random.default_rng(seed)
        self._handle_boundary, self._remaining_splits = handle_boundary, _MAX_BOUNDARY_SPLITS
        self._nodes = self._attempts = 0
        self._seen: set[tuple[tuple[FactId | None, ...], int, bool, bool]] = set()
        self.negatives: list[Ratio] = []  # what would have made a certificate, had it kept its sign

    def find_argument(self) -> Argument | None:
        """Try another choice of facts. Raise Infeasible if a sample shows that no choice is feasible."""
        # Every other attempt keeps off the closed boundaries, and so allows multipliers with poles there.
        is_open = self._attempts % 2 == 1
        choices = list(self._generate_supports(self._probes.move_inside() if is_open else self._probes))
        self._attempts += 1
        for probes, family in sorted(choices, key=lambda choice: max(1, len(choice[1].free_columns))):
            state = (
                tuple(column.which for column in probes.system.columns),
                len(self._probes.all),
                is_open,
                self._is_thorough,
            )
            if state not in self._seen:
                self._seen.add(state)
                self._nodes = _MAX_BACKTRACKS + len(family.free_columns)
                if result := self._search_depth_first(probes, ConstraintGuesser(probes, self._seed), family, []):
                    return result
        return None

    @property
    def _is_thorough(self) -> bool:
        """Long multipliers are costly to check and to read, so the first attempts do without them."""
        return self._attempts > 2

    def _generate_supports(self, probes: ProbeSet) -> Iterator[tuple[ProbeSet, MultiplierFamily]]:
        """A choice that may use the textbook's corollaries, and one without."""
        if not probes.all:
            return iter(())
        goal, choices = probes.system.goal, [self._prune_facts(probes)]
        used = [column.which for column in choices[0].system.columns if column.which is not None]
        is_expected = self._may_add_corollaries and self._attempts in (0, 5) and len(used) <= _MAX_READABLE_FACTS
        if is_expected and (extra := list_corollaries(goal, used)):
            wider = probes.rebuild_for(CertificateSystem.from_goal(goal, [*used, *extra]))
            choices[:0] = [self._prune_facts(wider)] if wider.all else []
        return (
            (choice, family)
            for choice in choices
            if (family := MultiplierFamily.from_system(choice.system, probes.deadline))
        )

    def _prune_facts(self, probes: ProbeSet) -> ProbeSet:
        costs = np.array([column.cost for column in probes.system.columns])
        if self._attempts > 3:
            costs *= np.exp(self._random.normal(size=len(costs)))
        return probes.select_columns(find_minimal_support(probes, costs))

    def _search_depth_first(
        self, probes: ProbeSet, guesser: ConstraintGuesser, family: MultiplierFamily, constraints: list[Affine]
    ) -> Argument | None:
        self._nodes -= 1
        if not family.free_columns:
            return self._complete_identity(probes, family)
        tried = []
        for new in _generate_constraints(probes, guesser, family, constraints, self._is_thorough):
            narrower = family.add_equations(new)
            if narrower is None or len(narrower.free_columns) == len(family.free_columns) or narrower.solved in tried:
                continue
            tried.append(narrower.solved)
            if result := self._search_depth_first(probes, guesser, narrower, [*constraints, *new]):
                return result
            if self._nodes <= 0 or probes.find_infeasible_sample(constraints):
                break
        return None

    def _complete_identity(self, probes: ProbeSet, family: MultiplierFamily) -> Argument | None:
        terms = list(zip(probes.system.columns, family.get_constant_multipliers(), strict=True))
        points = [probe.sample.point for probe in probes.all]
        longest = MAX_FACTOR_TERMS if self._is_thorough else MAX_FACTOR_TERMS // 2
        result = SquareCompletion(probes.system.goal, points, probes.deadline, longest).build_identity(terms)
        if isinstance(result, Identity):
            return result
        if not isinstance(result.value, Ratio):
            return None
        if result.sign != ">=":
            self._remaining_splits -= 1
            return self._handle_boundary(terms) if self._remaining_splits >= 0 else None
        self.negatives.append(result.value)
        if result.point is not None and result.point not in points:
            self._add_sample(probes, result.point)
        return None

    def _add_sample(self, probes: ProbeSet, point: Point) -> None:
        if probe := build_probe(SystemEvaluator(self._probes.system), RegionSample(point)):
            self._probes.all.insert(0, probe)
            probes.all[:0] = ProbeSet(self._probes.system, [probe], probes.deadline).rebuild_for(probes.system).all


def _generate_constraints(
    probes: ProbeSet,
    guesser: ConstraintGuesser,
    family: MultiplierFamily,
    constraints: Sequence[Affine],
    is_thorough: bool,
) -> Iterator[list[Affine]]:
    """Yield sets of constraints that are feasible at every probe, the most promising first."""
    system, inner = probes.system, min(probes.all, key=lambda probe: probe.sample.inside is not None)

    def accepted(proposals: Iterator[list[Affine]]) -> Iterator[list[Affine]]:
        return (new for new in proposals if probes.find_infeasible_sample([*constraints, *new]) is None)

    def from_minors(*orders: int) -> Iterator[list[Affine]]:
        atoms = [system.atoms[index] for index in inner.build_subspace(constraints).spanning_atoms]
        for order in orders:
            probes.deadline.check()
            result = {
                tuple(constraint.items()): constraint for constraint in generate_minor_constraints(family, atoms, order)
            }.values()
            yield from (
                [constraint]
                for constraint in sorted(result, key=lambda constraint: sum(map(measure_size, constraint.values())))
            )

    is_last = len(family.free_columns) == 1
    yield from accepted(from_minors(1)) if is_last else ()
    yield from (
        accepted(build_null_vector_equations(system, run) for run in generate_quadratic_runs(system, probes.deadline))
        if not constraints
        else ()
    )
    yield from accepted(guesser.guess_null_vectors(family, constraints))
    guesses = guesser.guess_multipliers(family, constraints)
    yield from guesses.generate_up_to(4.9)
    yield from accepted(from_minors(2, 3) if is_last else from_minors(1, 2))
    if is_thorough:
        yield from guesses.generate_up_to(10)
        yield from accepted(from_minors(4) if is_last else from_minors(3, 4))
