"""A quick numeric answer to whether a goal is worth a search."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from proofcheck.budget import Deadline
from proofcheck.kernel.algebra.region import Point
from proofcheck.kernel.lowering.forms import Form
from proofcheck.kernel.lowering.problem import FactId
from proofcheck.kernel.proof.goal import Goal
from proofcheck.prove.search.arrays import SystemEvaluator
from proofcheck.prove.search.faces import find_consequence, list_violated_bounds
from proofcheck.prove.search.probes import Infeasible, build_probe
from proofcheck.prove.search.sampling import generate_samples
from proofcheck.prove.search.selection import list_fact_stages
from proofcheck.prove.search.system import CertificateSystem


@dataclass(frozen=True)
class Screening:
    feasible: bool  # no sample shows that the SDP has no solution; this is evidence, never a proof
    margin: float  # the worst one seen, in units in which the goal's largest coefficient is 1
    point: Point | None = None  # where the SDP has no solution


def screen_goal(goal: Goal, seed: int = 0, facts: Iterable[FactId] | None = None) -> Screening:
    """Whether multipliers exist at each sample of the region, stopping at the first where they do not."""
    for offered in list_fact_stages(goal, facts):
        if (result := _screen_with_facts(goal, offered, seed)).feasible:
            break
    return result


def _screen_with_facts(goal: Goal, facts: Sequence[FactId], seed: int) -> Screening:
    system = CertificateSystem.from_goal(goal, facts)
    evaluator = SystemEvaluator(system)
    try:
        probes = [
            build_probe(evaluator, sample) for sample in generate_samples(goal.region, system.parameters, seed, inner=3)
        ]
    except Infeasible as error:
        if reduction := find_consequence(system, [error.point], Deadline(math.inf)):
            return screen_goal(reduction.goal, seed, facts)
        for bound in list_violated_bounds(system, error.point):
            if screen_goal(goal.create_auxiliary_goal(Form.from_constant(bound)), seed, facts).feasible:
                return screen_goal(goal.narrow_region(bound, ">="), seed, facts)
        return Screening(False, error.margin, error.point)
    return Screening(True, min((probe.margin for probe in probes if probe), default=0.0))
