"""Finds a closed-form certificate of one lowered goal, for all parameter values, with no hints."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import islice

from flint import fmpq

from proofcheck.budget import Deadline
from proofcheck.errors import OutOfTime, Rejected
from proofcheck.kernel.algebra.ratio import MAX_PARAMETERS, make_parameter
from proofcheck.kernel.algebra.region import Point
from proofcheck.kernel.lowering.problem import FactId
from proofcheck.kernel.proof.argument import check_argument
from proofcheck.kernel.proof.certificate import Argument
from proofcheck.kernel.proof.goal import Goal
from proofcheck.prove.search.arrays import SystemEvaluator
from proofcheck.prove.search.cases import GoalSearch
from proofcheck.prove.search.probes import Infeasible, Probe, ProbeSet
from proofcheck.prove.search.rounding import MultiplierRounding
from proofcheck.prove.search.sampling import RegionSample, generate_samples
from proofcheck.prove.search.screening import Screening, screen_goal
from proofcheck.prove.search.selection import select_essential_facts
from proofcheck.prove.search.system import CertificateSystem
from proofcheck.prove.search.units import Units

__all__ = ["Screening", "find_argument", "find_proved_points", "round_argument", "screen_goal"]

_SAMPLE_COUNT = 5


def find_argument(
    goal: Goal, deadline: Deadline, seed: int = 0, facts: Iterable[FactId] | None = None, effort: int = 2
) -> Argument | None:
    """An argument that the kernel has accepted for `goal`, or None. Raises OutOfTime at the deadline.

    It cites only `facts`, if they are given. Effort 0 makes only the cheap attempts, 1 also treats boundaries apart,
    and 2 tries everything.
    """
    # An ArithmeticError means numbers that floats cannot hold.
    with suppress(Infeasible, Rejected, ArithmeticError):
        argument = GoalSearch(deadline, seed, None if facts is None else list(facts), effort).prove_goal(goal)
        if argument is not None:
            check_argument(goal, argument)
            return argument
    return None


def round_argument(goal: Goal, deadline: Deadline, facts: Iterable[FactId] | None = None) -> Argument | None:
    """Return an argument for a goal that holds strictly at numeric parameters, by rounding one SDP's solution."""
    system = CertificateSystem.from_goal(goal, select_essential_facts(goal) if facts is None else facts)
    if system.parameters:
        return find_argument(goal, deadline, facts=facts, effort=1)
    with suppress(ArithmeticError):
        point = (fmpq(1),) * MAX_PARAMETERS
        probes = ProbeSet(system, [Probe(RegionSample(point), SystemEvaluator(system).evaluate_at(point))], deadline)
        return MultiplierRounding(probes, Units(system, [])).find_identity()
    return None


def find_proved_points(goal: Goal, deadline: Deadline, seed: int = 0) -> list[Point]:
    """Sample points of the region at which the kernel has accepted a certificate, as many as the deadline allows."""
    numbers = range(len(goal.problem.symbols.parameters))
    result = []
    with suppress(OutOfTime):
        for sample in islice(generate_samples(goal.region, numbers, seed, _SAMPLE_COUNT), _SAMPLE_COUNT):
            fixed = goal
            for number in numbers:
                fixed = fixed.narrow_region(make_parameter(number) - sample.point[number], "==")
            if goal.region.contains(sample.point) and find_argument(fixed, deadline, seed, effort=1):
                result.append(sample.point)
    return result
