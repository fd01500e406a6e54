"""Chooses few and cheap facts that are enough at every sample."""

from collections.abc import Sequence

import numpy as np

from proofcheck.prove.search.arrays import Floats
from proofcheck.prove.search.probes import Probe, ProbeSet

_MIN_USAGE = 1e-4


def _measure_usage(probe: Probe, costs: Floats) -> Floats:
    """How much a sparse solution uses each column, by reweighted L1."""
    selected, signed = probe.build_subspace(), probe.arrays.signed
    usage = np.ones(len(costs))
    for _ in range(2):
        weights = signed * costs / (usage + 0.05)
        result = selected.minimize_cost(weights / weights.max(initial=1e-9)).multipliers
        if result is None:
            break
        usage = np.abs(result) / np.abs(result[signed]).max(initial=1e-9)
    return usage


def find_minimal_support(probes: ProbeSet, costs: Floats) -> list[int]:
    """Columns that are enough at every probe, and of which none can be left out."""
    usage = _measure_usage(probes.all[0], costs)
    # Dropping the leftover constant would not shorten the proof, and would force long multipliers.
    leftover = [number for number, entry in enumerate(probes.system.columns) if entry.which is None]
    usage[leftover] = 1
    queried = [probes.all[0]]
    while (
        infeasible_probe := probes.find_infeasible_sample(columns=np.flatnonzero(usage > _MIN_USAGE).tolist())
    ) is not None:
        if not any(infeasible_probe is probe for probe in queried):
            queried.append(infeasible_probe)
            usage += _measure_usage(infeasible_probe, np.where(usage > _MIN_USAGE, costs / 10, costs))
        elif len(probes.all) == 1 or infeasible_probe.is_feasible(infeasible_probe.build_subspace().maximize_margin()):
            break
        else:
            probes.remove_probe(infeasible_probe)
    unused = np.flatnonzero(usage <= _MIN_USAGE).tolist()
    kept = [number for number in range(len(costs)) if infeasible_probe is not None or number not in unused]

    def drop(columns: Sequence[int]) -> None:
        rest = [number for number in kept if number not in columns]
        if probes.find_infeasible_sample(columns=rest) is None:
            kept[:] = rest
        elif len(columns) > 1:
            drop(columns[: len(columns) // 2])
            drop(columns[len(columns) // 2 :])

    order = np.argsort(usage / costs, kind="stable").tolist()
    if infeasible_probe is not None and unused:
        drop([number for number in order if number in unused])
    for number in order:
        if number not in unused and number not in leftover:
            drop([number])
    return kept
