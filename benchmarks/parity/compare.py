"""Compares each example's certified worst case with the published value and with PEPit, in value and in time."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from benchmarks.parity.example import Example, to_float
from benchmarks.parity.suite import EXAMPLES, matches_literature, matches_pepit, solve_with_pepit
from benchmarks.timing import SOLVERS, compare_times, run_with_timeout


@dataclass(frozen=True)
class Row:
    name: str
    upper: float = math.nan
    ends: int = 0  # that are certified
    published: float = math.nan
    pepit: float = math.nan
    speedup: float = math.nan
    disagreement: str = ""


def compare_example(example: Example, cap: float) -> Row:
    work = partial(solve_with_pepit, example)
    ((seconds, result, _),), runs = compare_times([lambda: example.build_case().solve()], work, cap)
    if result.upper is None:
        return Row(example.name, disagreement=f"no certified upper bound: {result!r}")
    case, upper = example.build_case(), float(result.upper)
    if not any(run.value is not None and matches_pepit(upper, run.value) for run in runs):
        # The slower solver may be the more accurate.
        runs = [
            run_with_timeout(work, run.solver, cap) if run.value is None and run.seconds < cap else run for run in runs
        ]
    runs = [run for run in runs if run.value is None or not math.isnan(run.value)]
    values = [run.value for run in runs if run.value is not None]
    pepit = min(values, key=lambda value: abs(value - upper), default=math.nan)
    published = next((to_float(value) for value in (case.equals, case.at_most) if value is not None), math.nan)
    if not matches_literature(case, upper):
        reason = "differs from the published value"
    elif matches_pepit(upper, pepit):
        reason = ""
    elif pepit > upper:
        reason = example.differs or "PEPit's value is above our certified upper bound"
    else:
        reason = example.differs or ("PEPit's solvers gave no value" if math.isnan(pepit) else "PEPit's value is lower")
    speedup = min((run.seconds for run in runs), default=math.nan) / seconds
    return Row(example.name, upper, 1 + (result.lower is not None), published, pepit, speedup, reason)


def print_report(chosen: Sequence[Example], cap: float) -> bool:
    """Return whether all agree, or are known not to."""
    print(f"{'upper bound':>13} {'ends':>4} {'published':>13} {'PEPit':>13} {'speedup':>7} agrees  example")
    first, rows = next(iter(EXAMPLES.values())), []
    for solver in SOLVERS:  # so that no example pays for the imports
        solve_with_pepit(first, solver)
    for example in chosen:
        rows.append(row := compare_example(example, cap))
        figures = f"{row.upper:13.7g} {row.bound_count:4} {row.published:13.7g} {row.pepit:13.7g} {row.speedup:7.2f}"
        print(f"{figures} {'no' if row.disagreement else 'yes':6}  {row.name}", flush=True)
    others = [row for row in rows if row.disagreement]
    speedups = [row.speedup for row in rows if not math.isnan(row.speedup)] or [math.nan]
    print(
        f"\n{len(rows) - len(others)} of {len(rows)} agree; {sum(row.bound_count == 2 for row in rows)} have both ends"
    )
    print(f"median speedup {statistics.median(speedups):.1f}; slower than PEPit on {sum(s < 1 for s in speedups)}")
    for row in others:
        print(f"{row.name}: {row.disagreement}")
    return all(EXAMPLES[row.name].differs for row in others)
