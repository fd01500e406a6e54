"""Certified worst cases beside PEPit's floats: `python -m benchmarks.worst_case`.

Our time runs from building the model to both bounds accepted by the kernel. PEPit's runs from building the model to
its float, with the faster of its free solvers. Both are processor times on one thread, after a run that warms up.
PEPit runs in a process of its own, which is stopped at a cap. A speed-up marked > is then a lower bound.
"""

import argparse
import compileall
import math
import os
import resource
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from threadpoolctl import threadpool_limits

import proofcheck
from benchmarks.parity.compare import print_report
from benchmarks.parity.suite import EXAMPLES
from benchmarks.timing import CUTOFF_RATIO, SOLVERS, compare_times, format_speed_up, measure_time, run_with_timeout
from proofcheck import Points, Scalars, convex, define, function, indices, norm2, points, smooth, sqrt
from proofcheck.pep import Enclosure, worst_case

COMPOSITE = ("proximal-gradient", "fista")
METHODS = ("gradient-descent", "ogm", "heavy-ball", *COMPOSITE, "silver", "irregular")
DOCUMENT = (("gradient-descent", 50), ("heavy-ball", 40), ("ogm", 40), ("fista", 30))
_MOMENTUM = r"""define y_0 = x_0
define t_0 = 1
define t_{k+1} = \frac{1 + \sqrt{1 + 4 t_k^2}}{2}
define y_{k+1} = x_{k+1} + \frac{t_k - 1}{t_{k+1}} (x_{k+1} - x_k)"""
_SETTINGS = {
    "gradient-descent": r"define x_{k+1} = x_k - \nabla f(x_k)",
    "heavy-ball": r"""define x_{-1} = x_0
define x_{k+1} = x_k - \frac{1}{2} \nabla f(x_k) + \frac{1}{2} (x_k - x_{k-1})""",
    "ogm": _MOMENTUM
    + r""" + \frac{t_k}{t_{k+1}} (x_{k+1} - y_k)
define x_{k+1} = y_k - \nabla f(y_k)
define z = x_{LAST} + \frac{2}{1 + \sqrt{1 + 8 t_{BEFORE}^2}} ((t_{BEFORE} - 1) (x_{LAST} - x_{BEFORE}) \
+ t_{BEFORE} (x_{LAST} - y_{BEFORE}))""".replace("\\\n", ""),
    "fista": _MOMENTUM
    + r"""
h is convex
define F = f + h
define x_{k+1} = \operatorname{prox}_{h}(y_k - \nabla f(y_k))""",
}


class Arithmetic(NamedTuple):
    """What differs between the two libraries, so that both run the same loop."""

    gradient: Callable[[Any], Any]
    prox: Callable[[Any], Any]
    ratio: Callable[[int, int], Any]
    sqrt: Callable[[Any], Any]


def compute_last_iterate(method: str, steps: int, start: Any, use: Arithmetic) -> Any:
    x = y = before = start
    theta = use.ratio(1, 1)
    for k in range(steps):
        g = use.gradient(y)
        match method:
            case "gradient-descent":
                y = y - g
            case "heavy-ball":
                before, y = y, y - g / 2 + (y - before) / 2
            case "ogm":
                before, x = x, y - g
                old, theta = theta, (1 + use.sqrt(1 + (4 if k < steps - 1 else 8) * theta**2)) / 2
                y = x + (old - 1) / theta * (x - before) + old / theta * (x - y)
            case "proximal-gradient":
                x = y = use.prox(y - g)
            case "fista":
                before, x = x, use.prox(y - g)
                old, theta = theta, (1 + use.sqrt(1 + 4 * theta**2)) / 2
                y = x + (old - 1) / theta * (x - before)
            case "silver":
                y = y - (1 + (1 + use.sqrt(2)) ** (((k + 1) & -(k + 1)).bit_length() - 2)) * g
            case "irregular":
                y = y - use.ratio(50 + (37 * k * k + 101 * k + 71) % 251, 100) * g
    return x if method in COMPOSITE else y


def solve_loop(method: str, steps: int) -> Enclosure:
    f, h, (start,) = function("f", convex, smooth(1)), function("h", convex), points("x_0")
    objective = f + h if method in COMPOSITE else f
    best = objective.minimizer()
    end = compute_last_iterate(method, steps, start, Arithmetic(f.grad, lambda x: h.prox(1, x), Fraction, sqrt))
    return worst_case(objective(end) - objective(best), norm2(start - best) <= 1)


def solve_recurrence(method: str, steps: int) -> Enclosure:
    f, h, (k,) = function("f", convex, smooth(1)), function("h", convex), indices("k")
    x, y, t = Points("x"), Points("y"), Scalars("t")
    objective, end = f + h if method in COMPOSITE else f, x[steps]
    best = objective.minimizer()
    if method in ("ogm", "fista"):
        rules = [define(y[0], x[0]), define(t[0], 1), define(t[k + 1], (1 + sqrt(1 + 4 * t[k] ** 2)) / 2)]
        descent = y[k] - f.grad(y[k])
        momentum = x[k + 1] + (t[k] - 1) / t[k + 1] * (x[k + 1] - x[k])
        if method == "fista":
            rules += [define(x[k + 1], h.prox(1, descent)), define(y[k + 1], momentum)]
        else:
            rules += [define(x[k + 1], descent), define(y[k + 1], momentum + t[k] / t[k + 1] * (x[k + 1] - y[k]))]
            old = t[steps - 1]
            end += ((old - 1) * (end - x[steps - 1]) + old * (end - y[steps - 1])) / ((1 + sqrt(1 + 8 * old**2)) / 2)
    elif method == "heavy-ball":
        rules = [define(x[-1], x[0]), define(x[k + 1], x[k] - f.grad(x[k]) / 2 + (x[k] - x[k - 1]) / 2)]
    else:
        descent = x[k] - f.grad(x[k])
        rules = [define(x[k + 1], h.prox(1, descent) if method in COMPOSITE else descent)]
    return worst_case(objective(end) - objective(best), [rules, norm2(x[0] - best) <= 1])


def solve_with_pepit(method: str, steps: int, solver: str) -> float:
    from PEPit import PEP
    from PEPit.functions import ConvexFunction, SmoothConvexFunction
    from PEPit.primitive_steps import proximal_step

    problem = PEP()
    objective = f = problem.declare_function(SmoothConvexFunction, L=1)
    if method in COMPOSITE:
        h = problem.declare_function(ConvexFunction)
        objective = f + h
    best, start = objective.stationary_point(), problem.set_initial_point()
    problem.set_initial_condition((start - best) ** 2 <= 1)
    use = Arithmetic(f.gradient, lambda x: proximal_step(x, h, 1)[0], lambda a, b: a / b, math.sqrt)
    problem.set_performance_metric(objective(compute_last_iterate(method, steps, start, use)) - objective(best))
    with warnings.catch_warnings(action="ignore"):
        return float(problem.solve(solver=solver, verbose=0))


def print_table(methods: Sequence[str], horizons: Sequence[int], cap: float) -> None:
    print("| method | steps | loop (ms) | recurrence (ms) | width | PEPit (ms) | its solver | its error | speed-up |")
    print("| --- " * 9 + "|")
    for method in methods:
        solvers = list(SOLVERS)
        for horizon in horizons:
            steps = 2 ** round(math.log2(horizon)) - 1 if method == "silver" else horizon
            forms = [solve_loop] if method in ("silver", "irregular") else [solve_loop, solve_recurrence]
            works = [partial(form, method, steps) for form in forms]
            ours, runs = compare_times(works, partial(solve_with_pepit, method, steps), cap, solvers)
            widths = [run.value.width for run in ours]
            cells = [method, str(steps), *(f"{run.seconds * 1e3:.1f}" for run in ours), *[""] * (2 - len(ours))]
            cells.append("not certified" if None in widths else f"{max(widths):.0e}")
            if cap:
                best = min(runs, key=lambda run: run.seconds)
                # Clarabel's time grows with about the sixth power of the steps, so once behind it is not run again.
                solvers = [r.solver for r in runs if r.solver == "SCS" or r.seconds < CUTOFF_RATIO * best.seconds]
                error = "stopped" if best.value is None else f"{abs(best.value / float(ours[0].value) - 1):.0e}"
                ratios = ", ".join(format_speed_up([best], our.seconds) for our in ours)
                cells += [f"{best.seconds * 1e3:.0f}", best.solver, error, ratios]
            print(f"| {' | '.join(cells + [''] * (9 - len(cells)))} |", flush=True)


def format_section(method: str, steps: int) -> str:
    """One problem, as a document states it."""
    f, end = "F" if method in COMPOSITE else "f", "z" if method == "ogm" else f"x_{{{steps}}}"
    rules = _SETTINGS[method].replace("LAST", str(steps)).replace("BEFORE", str(steps - 1))
    setting = f"reset\nf is convex, 1-smooth\npoints x_k\n{rules}\nx_* minimizes {f}\nfind least c"
    return f"<!-- proofcheck\n{setting}\n-->\n\n$$ {f}({end}) - {f}(x_*) \\le c \\|x_0 - x_*\\|^2 $$\n\n"


def time_command() -> tuple[float, str]:
    """Return the processor time of the command and its workers, in a new directory so that no result is reused."""
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "four.md").write_text("".join(format_section(*entry) for entry in DOCUMENT), encoding="utf-8")
        command = [sys.executable, "-m", "proofcheck", "check", "four.md", "--jobs", "1"]
        before = os.times()
        printed = subprocess.run(command, cwd=directory, check=True, capture_output=True, encoding="utf-8").stdout
        after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system, printed


def print_document_times(cap: float) -> None:
    """PEPit's start-up is not counted, and ours is. At this size SCS is by far its faster solver."""
    compileall.compile_dir(Path(proofcheck.__file__).parent, quiet=1)  # as an install does
    seconds, printed = min(time_command() for _ in range(3))
    print(f"\n{printed}\n{', '.join(f'{method} {steps}' for method, steps in DOCUMENT)} in one file: {seconds:.2f} s")
    if cap:
        runs = [run_with_timeout(partial(solve_with_pepit, method, steps), "SCS", cap) for method, steps in DOCUMENT]
        summary = ", ".join(f"{run.value or 'stopped'} in {run.seconds:.1f} s" for run in runs)
        print(f"PEPit: {summary}; speed-up {format_speed_up(runs, seconds)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", nargs="*", choices=METHODS, default=METHODS)
    parser.add_argument("--steps", nargs="+", type=int, default=[10, 20, 40])
    parser.add_argument("--long", type=int, default=160, help="steps of the runs without PEPit; 0 skips them")
    parser.add_argument("--cap", type=float, default=45, help="seconds for each run of PEPit; 0 skips them")
    parser.add_argument("--no-document", action="store_true")
    parser.add_argument("--no-examples", action="store_true", help="leave out the 96 examples of PEPit")
    options = parser.parse_args()
    solve_loop("fista", 3)
    with threadpool_limits(1):
        # These come first, so that the peak memory is not PEPit's.
        for method in ("gradient-descent", "ogm", "heavy-ball") if options.long else ():
            seconds, result, _ = measure_time(solve_recurrence, method, options.long)
            megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            print(f"{method}, {options.long} steps: {result} in {seconds:.2f} s; peak memory {megabytes:.0f} MB")
        for solver in SOLVERS if options.cap else ():
            solve_with_pepit("fista", 3, solver)
        print()
        print_table(options.methods, options.steps, options.cap)
        if not options.no_document:
            print_document_times(options.cap)
        if options.cap and not options.no_examples:
            print()
            print_report(list(EXAMPLES.values()), options.cap)


if __name__ == "__main__":
    main()
