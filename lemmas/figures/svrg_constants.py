"""Proximal SVRG: the derived α, β and γ beside the values that cvxpy finds."""

from collections.abc import Mapping
from fractions import Fraction
from functools import cache
from typing import Any

from proofcheck.lemmas.figures.formulas import evaluate_formula
from proofcheck.lemmas.notation import L, alpha, gamma, k
from scipy.optimize import brentq, minimize_scalar

from proofcheck import E, Statement, greatest, least, norm2, pep, statement
from proofcheck.api.lemma import Find
from proofcheck.check.result import Result
from proofcheck.errors import Unsupported
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import Node
from proofcheck.lemmas import svrg
from proofcheck.report.blocks import Block, Code, Heading, Inline, Items, Notation, TableBlock, make_paragraph
from proofcheck.sdp import conic

SAMPLE_POINTS = (
    (Fraction(1), Fraction(1, 2)),
    (Fraction(2), Fraction(1, 10)),
    (Fraction(10), Fraction(4, 5)),
)  # (L, p)
NAMES = ("α", "β", "γ", "γ, by any argument")
_DECIMALS = 6  # a solver's later digits differ between machines, and must not reach a file
_RELATIVE_TOLERANCE = 1e-4


def _solve(general: Statement, find: Find, values: Mapping[Any, Fraction | float]) -> float:
    """Return the best value of `find.parameter` from cvxpy, with the other parameters at `values`."""
    numbers = {term.node: build.num(Fraction(value).limit_denominator(10**12)) for term, value in values.items()}
    value = pep.estimate(general.substitute_values(numbers), find, solver=conic.solve)
    if value is None:
        raise Unsupported(f"cvxpy found no best value of {find.parameter.name}")
    return value


def solve_constants(smoothness: Fraction, probability: Fraction) -> list[float]:
    """Return the values of NAMES from cvxpy. The searches use only the units of β and γ, not their derived values."""
    fixed: dict[Any, Fraction | float] = {L: smoothness, svrg.p: probability}
    absorption = statement(svrg.absorption(svrg.beta), svrg.METHOD)
    weight_unit, step_unit = float(1 / (smoothness * probability)), float(1 / smoothness)

    def compute_loss(weight: float) -> float:
        values = {**fixed, svrg.beta: weight * weight_unit, gamma: step_unit}
        return -_solve(absorption, greatest(alpha), values)

    best = minimize_scalar(compute_loss, bounds=(0.05, 0.4), method="bounded", options={"xatol": 0.02})
    young_parameter, weight = -float(best.fun), float(best.x) * weight_unit
    curvature = _solve(svrg.inexact_descent.statement, least(svrg.c), {L: smoothness, alpha: young_parameter})
    # The slack is c − L: an SDP's accuracy is relative, so its optimal value must stay away from 0.
    slack_term = (svrg.c - L) * E(norm2(svrg.move), k)
    recursion = statement(svrg.after(svrg.beta) + slack_term <= svrg.before(svrg.beta), svrg.METHOD)

    @cache
    def compute_slack(inverse_step: float) -> float:
        values = {**fixed, svrg.beta: weight, gamma: step_unit / inverse_step}
        return _solve(recursion, greatest(svrg.c), values) - float(smoothness)

    longest_step = step_unit / brentq(compute_slack, 4, 7, rtol=1e-7)
    return [young_parameter, weight, 1 / curvature, longest_step]


def _get_formulas(results: Mapping[str, Result]) -> list[Node | None]:
    """Return the derived formula for each of NAMES, or None where the lemma's result has none."""
    chosen = {constant.find.parameter: constant.chosen for constant in results[svrg.proof_constants.id].constants}
    longest = next((constant.closed_form for constant in results[svrg.lyapunov_tight.id].constants), None)
    return [*(chosen.get(parameter.node) for parameter in (alpha, svrg.beta, gamma)), longest]


def build_section(results: Mapping[str, Result]) -> tuple[list[Block], list[str]]:
    """Return the table of the constants, and an internal error for each row whose two values disagree."""
    rows: list[list[Inline]] = []
    errors: list[str] = []
    try:
        solved = [solve_constants(*point) for point in SAMPLE_POINTS]
    except (Unsupported, ValueError) as error:
        return [], [f"the table of α, β and γ was not computed: {error}"]
    for index, (name, formula) in enumerate(zip(NAMES, _get_formulas(results), strict=True)):
        for (smoothness, probability), values in zip(SAMPLE_POINTS, solved, strict=True):
            cells = ["", f"{values[index]:.{_DECIMALS}f}", ""]
            if formula is not None:
                derived = evaluate_formula(formula, {L: float(smoothness), svrg.p: float(probability)})
                difference = abs(derived - values[index])
                cells[0], cells[2] = (f"{number:.{_DECIMALS}f}" for number in (derived, difference))
                if difference > _RELATIVE_TOLERANCE * derived:
                    errors.append(
                        f"{name} is {derived:.7g} as derived but {values[index]:.7g} by cvxpy, "
                        f"at L = {smoothness} and p = {probability}"
                    )
            derivation: Inline = ["not derived"] if formula is None else [Notation()(formula)]
            rows.append([[name], derivation, *([cell] for cell in (str(smoothness), str(probability), *cells))])
    methods: list[Inline] = [
        [
            "α and β: the largest α in ",
            Code(svrg.young_constant.id),
            " over all weights β, and the weight that attains it.",
        ],
        ["γ: the reciprocal of the least c in ", Code(svrg.inexact_descent.id), " at that α."],
        [
            "γ, by any argument: the step at which the recursion of ",
            Code(svrg.lyapunov_tight.id),
            " has no slack left, at that β.",
        ],
    ]
    return [
        Heading(2, "The constants α, β and γ of proximal SVRG"),
        TableBlock(("constant", "derived", "L", "p", "derived value", "cvxpy", "difference"), rows),
        make_paragraph(
            "The first three are derived from the exam's argument in ",
            Code(svrg.proof_constants.id),
            ". Each cvxpy value comes from SDPs over the whole class, for any number of components:",
        ),
        Items(methods),
    ], errors
