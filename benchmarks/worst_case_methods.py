"""Certified worst cases beside PEPit's floats, on methods of every kind: `python -m benchmarks.worst_case_methods`.

Times are CPU times on one thread, and include building the model. PEPit's is that of its faster free solver. A
speed-up marked > is a lower bound, because PEPit was stopped at `--cap` seconds.
"""

import argparse
import math
import statistics
from functools import partial
from typing import Any

from threadpoolctl import threadpool_limits

from benchmarks.timing import SOLVERS, compare_times, format_speed_up
from benchmarks.worst_case_libraries import Method, Model, Proofcheck, solve_with_pepit, solve_with_proofcheck


def build_descent(kind: str, rule: str, library: Proofcheck, step_count: int) -> Model:
    """Return the gap in value after a first-order method, from a start within distance 1 of a minimizer."""
    f = library.declare(kind)
    solution, start = library.add_solution(f), library.add_point()
    previous = x = start
    for k in range(step_count):
        match rule:
            case "plain":
                x = x - library.query(f, x)
            case "inexact":
                x = x - library.query_inexactly(f, x, library.divide(1, 10))
            case "heavy ball":
                previous, x = x, x + (x - previous - library.query(f, x)) / 2
            case "Nesterov":
                y = x + library.divide(max(0, k - 1), k + 2) * (x - previous)
                previous, x = x, y - library.query(f, y)
    return Model([f(x) - f(solution)], [library.square(start - solution) <= 1])


def build_gradient_norm(kind: str, library: Proofcheck, step_count: int) -> Model:
    """Return the last gradient of a convex function, or the least of a nonconvex one, per decrease in value."""
    f, iterates = library.declare(kind), list[Any]()
    solution = library.add_solution(f) if kind == "smooth convex" else None
    for _ in range(step_count + 1):
        iterates.append(iterates[-1] - library.query(f, iterates[-1]) if iterates else library.add_point())
    squares = [library.square(library.query(f, x)) for x in (iterates if solution is None else iterates[-1:])]
    return Model(squares, [f(iterates[0]) - f(iterates[-1] if solution is None else solution) <= 1])


def build_line_search(library: Proofcheck, step_count: int) -> Model:
    f = library.declare("smooth strongly convex")
    least_value, x = f(library.add_solution(f)), library.add_point()
    condition = f(x) - least_value <= 1
    for _ in range(step_count):
        x = library.search_line(f, x)
    return Model([f(x) - least_value], [condition])


def build_subgradient(library: Proofcheck, step_count: int) -> Model:
    f, step_size = library.declare("convex Lipschitz"), library.divide(round(100 / math.sqrt(step_count + 1)), 100)
    solution, x = library.add_solution(f), library.add_point()
    condition, gaps = library.square(x - solution) <= 1, [f(x) - f(solution)]
    for _ in range(step_count):
        x = x - step_size * library.query(f, x)
        gaps.append(f(x) - f(solution))
    return Model(gaps, [condition])


def build_frank_wolfe(library: Proofcheck, step_count: int) -> Model:
    f, domain = library.declare("smooth convex"), library.declare("bounded set")
    solution, x = library.add_solution(f, domain), library.add_point(domain)
    for k in range(step_count):
        x = library.divide(k, k + 2) * x + library.divide(2, k + 2) * library.find_vertex(domain, library.query(f, x))
    return Model([f(x) - f(solution)])


def build_forward_backward(has_momentum: bool, library: Proofcheck, step_count: int) -> Model:
    f, h = library.declare("smooth convex"), library.declare("convex")
    solution, start = library.add_solution(f + h), library.add_point()
    x = y = start
    for k in range(step_count):
        previous, x = x, library.apply_prox(h, y - library.query(f, y))
        y = x + library.divide(k, k + 3) * (x - previous) if has_momentum else x
    return Model([f(x) + h(x) - f(solution) - h(solution)], [library.square(start - solution) <= 1])


def build_splitting(has_third: bool, library: Proofcheck, step_count: int) -> Model:
    """Douglas–Rachford and its gap in value or, with a third function, Davis–Yin and its residual."""
    f, h = library.declare("smooth convex"), library.declare("convex")
    third = library.declare("smooth convex") if has_third else None
    solution, z = library.add_solution(f + h if third is None else f + h + third), library.add_point()
    condition = library.square(z - solution - library.query(f, solution)) <= 1
    for _ in range(step_count):
        x = library.apply_prox(f, z)
        y = library.apply_prox(h, 2 * x - z if third is None else 2 * x - z - library.query(third, x))
        z = z + y - x
    return Model([library.square(y - x) if has_third else f(y) + h(y) - f(solution) - h(solution)], [condition])


def build_monotone_equation(is_optimistic: bool, library: Proofcheck, step_count: int) -> Model:
    """Return the residual of the extragradient method or of the optimistic gradient method."""
    operator = library.declare("monotone Lipschitz")
    solution, x = library.add_solution(operator), library.add_point()
    condition, residuals = library.square(x - solution) <= 1, [library.query(operator, x)] * 2
    for _ in range(step_count):
        if is_optimistic:
            x = x - residuals[-1] / 2 + residuals[-2] / 4
        else:
            x = x - library.query(operator, x - residuals[-1] / 2) / 2
        residuals.append(library.query(operator, x))
    return Model([library.square(residuals[-1])], [condition])


def build_fixed_point(is_anchored: bool, library: Proofcheck, step_count: int) -> Model:
    """Return the residual of Halpern's iteration or of Krasnoselskii's."""
    operator = library.declare("nonexpansive")
    solution, start = library.add_fixed_point(operator), library.add_point()
    x = start
    for k in range(step_count):
        image = library.query(operator, x)
        x = (start + (k + 1) * image) / (k + 2) if is_anchored else (x + image) / 2
    return Model([library.square(x - library.query(operator, x))], [library.square(start - solution) <= 1])


def build_chambolle_pock(library: Proofcheck, step_count: int) -> Model:
    """Return the last step on the saddle function f(x) + ⟨Mx, y⟩ − g(y)."""
    f, g, matrix = map(library.declare, ("convex", "convex", "linear"))
    step_size, (x_star, y_star, x, y) = library.divide(9, 10), (library.add_point() for _ in range(4))
    conditions = library.require_subgradient(f, x_star, -library.query_adjoint(matrix, y_star))
    conditions += library.require_subgradient(g, y_star, library.query(matrix, x_star))
    conditions.append(library.square(x - x_star) + library.square(y - y_star) <= 1)
    for _ in range(step_count):
        x_move = library.apply_prox(f, x - step_size * library.query_adjoint(matrix, y), step_size) - x
        y_move = library.apply_prox(g, y + step_size * library.query(matrix, x + 2 * x_move), step_size) - y
        x, y = x + x_move, y + y_move
    return Model([library.square(x_move) + library.square(y_move)], conditions)


METHODS: dict[str, Method] = {
    "gradient-descent": partial(build_descent, "smooth convex", "plain"),
    "heavy-ball": partial(build_descent, "smooth convex", "heavy ball"),
    "nesterov": partial(build_descent, "smooth convex", "Nesterov"),
    "inexact-gradient": partial(build_descent, "smooth convex", "inexact"),
    "quadratic": partial(build_descent, "quadratic", "plain"),
    "gradient-norm": partial(build_gradient_norm, "smooth convex"),
    "nonconvex": partial(build_gradient_norm, "smooth"),
    "line-search": build_line_search,
    "subgradient": build_subgradient,
    "frank-wolfe": build_frank_wolfe,
    "proximal-gradient": partial(build_forward_backward, False),
    "fista": partial(build_forward_backward, True),
    "douglas-rachford": partial(build_splitting, False),
    "davis-yin": partial(build_splitting, True),
    "extragradient": partial(build_monotone_equation, False),
    "optimistic-gradient": partial(build_monotone_equation, True),
    "krasnoselskii": partial(build_fixed_point, False),
    "halpern": partial(build_fixed_point, True),
    "chambolle-pock": build_chambolle_pock,
}


def compare_method(name: str, step_count: int, cap: float) -> float:
    """Print one row, and return the speed-up, which is 0 without a certified upper bound."""
    ours, theirs = (partial(solve, METHODS[name], step_count) for solve in (solve_with_proofcheck, solve_with_pepit))
    ((seconds, result, _),), runs = compare_times([ours], theirs, cap)
    solved = [run for run in runs if run.value is not None and not math.isnan(run.value)]
    best = min(solved, key=lambda run: run.seconds, default=runs[0])
    width = "one bound" if result.width is None else f"{result.width:.0e}"
    error = f"{abs(best.value / float(result.upper) - 1):.0e}" if solved and result.upper else "no value"
    cells = [name, step_count, f"{seconds * 1e3:.0f}", width, f"{best.seconds * 1e3:.0f}", best.solver, error]
    print(f"| {' | '.join(map(str, cells))} | {format_speed_up([best], seconds)} |", flush=True)
    return best.seconds / seconds if result.upper is not None else 0.0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--steps", type=int, default=20)
    parser.add_argument("--cap", type=float, default=20, help="seconds for each run of PEPit")
    options = parser.parse_args()
    with threadpool_limits(1):
        for solver in SOLVERS:  # so that no row pays for the imports
            solve_with_pepit(METHODS["fista"], 2, solver)
        solve_with_proofcheck(METHODS["fista"], 2)
        print("| method | steps | ours (ms) | width | PEPit (ms) | its solver | its error | speed-up |")
        print("| --- " * 8 + "|")
        ratios = {name: compare_method(name, options.steps, options.cap) for name in options.methods}
    slowest = min(ratios, key=ratios.__getitem__)
    print(f"\nmedian speed-up {statistics.median(ratios.values()):.1f}; worst {ratios[slowest]:.1f} ({slowest})")


if __name__ == "__main__":
    main()
