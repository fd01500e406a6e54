"""The exact rate of one run on a linear instance, which no valid rate can beat.

On such an instance the claim's left side satisfies a linear recurrence of known order. The kernel evaluates enough of
its first values to determine that recurrence, whose largest root is the rate.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, cast

from flint import fmpq, fmpq_mat, fmpq_poly

from proofcheck.errors import InputError, Rejected, Unsupported
from proofcheck.invariant_search import evaluate
from proofcheck.kernel.algebra import ratio
from proofcheck.kernel.algebra.region import Point
from proofcheck.kernel.counterexample import Instance
from proofcheck.kernel.counterexample.instance import Curve, Explicit
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import Node, walk_subtrees
from proofcheck.kernel.syntax.statement import Statement
from proofcheck.prove.unknowns.best_rate import RateEstimate
from proofcheck.prove.unknowns.existential import ExistentialSearch
from proofcheck.prove.unknowns.linear_instances import Eigenvalue, LinearInstance

_MAX_ORDER = 16
_LINEAR_OPERATIONS = frozenset({"iterate", "point", "zero", "named", "add", "mul", "div", "grad", "subgrad", "prox"})


@dataclass(frozen=True)
class AttainedRate:
    """The claim's left side on `instance` shrinks by `contraction` per step or, unless `is_exact`, by a little less."""

    contraction: fmpq
    is_exact: bool
    instance: Instance


def find_attained_rate(search: ExistentialSearch, estimate: RateEstimate, point: Point) -> AttainedRate | None:
    """Return the slowest of the estimate's linear instances that satisfy the hypotheses."""
    best = None
    for linear in estimate.instances:
        if best is None or linear.contraction > float(best.contraction) * (1 + 1e-6):
            with suppress(Rejected, Unsupported, InputError):
                rate = _measure_rate(search, estimate, linear, point)
                best = rate if best is None or rate.contraction > best.contraction else best
    return best


def _measure_rate(
    search: ExistentialSearch, estimate: RateEstimate, linear: LinearInstance, point: Point
) -> AttainedRate:
    builder, lowered = search.builder, estimate.program.lowered
    rate, setting = builder.rate, search.statement.setting
    terms = [(term, builder.subtract_floor(term.quantity)) for term in rate.current_terms if term.quantity]
    side = build.neg(build.add(*(build.mul(term.weight, quantity) for term, quantity in terms)))
    state = builder.recurrence.state
    is_planar = any(imaginary for _, imaginary in linear.eigenvalues.values())
    order = len(state) ** 2 if is_planar else len(state) * (len(state) + 1) // 2
    if order > _MAX_ORDER or not all(_is_quadratic(quantity) and not term.weight.free for term, quantity in terms):
        raise Unsupported("the claim's left side is not a fixed quadratic form")
    problem = lowered.general_obligations[0].problem
    names = [node for node in (*setting.nodes, *walk_subtrees(search.statement.claim)) if node.op in ("param", "point")]
    parameters = {
        node.name: ratio.to_fraction(ratio.evaluate(problem.lowering.lower_coefficient(node), point))
        for node in names
        if node.op == "param"
    }
    origin = (Fraction(),) * (1 + is_planar)
    starts = [(item.name, setting.get_first_index(item.name) + lag) for item in state for lag in range(len(state))]
    free = [start for start in dict.fromkeys(starts) if setting.get_definition(*start) is None]
    instance = Instance(
        dimension=len(origin),
        parameters=parameters,
        points={node.name: origin for node in names if node.op == "point"},
        members={
            function.name: (_build_member(eigenvalue, is_planar),)
            for function, eigenvalue in linear.eigenvalues.items()
            if function.op in ("function", "operator", "set")
        },
        iterates={start: (Fraction(1, 1 + 6 * number), *origin[1:]) for number, start in enumerate(free)},
    )
    first = max(search.induction.target.regular, *(setting.rules[item.name].first - 1 for item in state))
    measured = Statement(setting, build.make_node("le", side, 0))
    runs = [replace(instance, indices={rate.variable.name: first + step}) for step in range(2 * order)]
    values = [evaluate(measured, run).left for run in runs]
    if not all(isinstance(value, Fraction) and value >= 0 for value in values):
        raise Unsupported("the claim's left side is irrational or negative on the instance")
    contraction, is_exact = _find_growth([ratio.to_rational(cast(Fraction, value)) for value in values])
    return AttainedRate(contraction, is_exact, runs[-1])


def _is_quadratic(quantity: Node) -> bool:
    """Whether `quantity` is a quadratic form in the state, once every function is a quadratic."""
    match quantity.op, quantity.args:
        case "add" | "named", arguments:
            return all(map(_is_quadratic, arguments))
        case "mul", (weight, rest):
            return weight.is_number and _is_quadratic(rest)
        case "pow", (base, exponent):
            return base.op == "norm" and exponent == build.num(2) and base.args[0].op in _LINEAR_OPERATIONS
    return quantity.op in ("value", "inner")


def _build_member(eigenvalue: Eigenvalue, is_planar: bool) -> Explicit:
    real, imaginary = eigenvalue
    if imaginary:
        return Explicit((Curve(), Curve()), ((real, -imaginary), (imaginary, real)))
    return Explicit((Curve(((real, Fraction()),)),) * (1 + is_planar))


def _find_growth(values: Sequence[fmpq]) -> tuple[fmpq, bool]:
    """Return the largest modulus of a root of the shortest recurrence of `values`, or a lower bound, and which."""
    size = len(values) // 2
    hankel: Any = fmpq_mat(size, size + 1, [values[row + column] for row in range(size) for column in range(size + 1)])
    echelon, order = hankel.rref()
    polynomial: Any = fmpq_poly([*(-echelon[row, order] for row in range(order)), 1])
    bounds = [(fmpq(), True)]
    for factor, _ in polynomial.factor()[1]:
        if factor.degree() == 1:
            bounds.append((abs(factor[0] / factor[1]), True))
        else:
            # Of equal moduli, such as those of |λ|² and λ² for a complex λ, the rational one wins.
            mantissa, exponent = max(abs(root).lower() for root, _ in factor.complex_roots()).man_exp()
            bounds.append((mantissa * fmpq(2) ** int(exponent), False))
    return max(bounds)
