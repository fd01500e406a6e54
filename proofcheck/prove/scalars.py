"""Facts about sums and recurrences of plain numbers, such as Σα_i > 0 or t_k ≥ k/2, each proved by induction."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from math import floor
from typing import Any, cast

from flint import ctx

from proofcheck.errors import Unsupported
from proofcheck.kernel.algebra.ratio import Ratio
from proofcheck.kernel.lowering.expressions import Lowering
from proofcheck.kernel.lowering.plan import LoweringPlan
from proofcheck.kernel.proof.certificate import ProofStep
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import RANGES, Kind, Node, walk_subtrees
from proofcheck.kernel.syntax.setting import Setting
from proofcheck.kernel.syntax.statement import Domain
from proofcheck.printing import from_sympy, to_sympy
from proofcheck.prove import pattern_matching
from proofcheck.prove.layout import CitedStep
from proofcheck.prove.search_state import SearchState

_SIMULATED_STEPS = 120
_BITS = 400


def prove_signs(state: SearchState, relation: Node, variable: Node, all_sums: bool = False) -> list[CitedStep]:
    """Prove what signs the scalar recurrences in `relation` have, and the sums in its denominators, or all sums.

    A geometric or polynomial sum also gets its closed form.
    """
    setting, n = state.statement.setting, state.counter
    helpers: list[CitedStep] = []
    for name in pattern_matching.list_scalar_sequences(setting, relation):
        item, first = build.make_item("term", name, n), build.make_item("term", name, 0)
        lower = [build.make_node(op, item, bound) for op, bound in (("ge", 1), ("gt", 0), ("ge", 0))]
        for guesses in (lower, [build.make_node("le", item, 1), build.make_node("le", item, first)]):
            helpers += _prove_first(state, guesses, helpers)
    total = pattern_matching.inline_formulas(setting, relation)
    denominators = [node.args[1] for node in walk_subtrees(total) if node.op == "div"]
    divisors = set(walk_subtrees(*denominators))
    for node in walk_subtrees(total):
        is_own = variable in node.free and node.free <= {variable, *state.statement.domain.variables}
        if node.op in RANGES and is_own and setting.is_constant(node):
            so_far = build.substitute(node, {variable: n})
            if all_sums or node in divisors:
                helpers += _prove_first(state, [build.make_node(op, so_far, 0) for op in ("gt", "ge")], helpers)
            helpers += _prove_first(state, list(_generate_closed_forms(so_far)), helpers)
    return helpers


def prove_hypothesis_sum_signs(state: SearchState, known: list[CitedStep]) -> list[CitedStep]:
    """Prove that each partial sum in a hypothesis at every step is nonnegative, so that it bounds its last term."""
    helpers = []
    for variable, body in (
        hypothesis.args for hypothesis in state.statement.setting.hypotheses if hypothesis.op == "forall"
    ):
        for node in walk_subtrees(body):
            if node.op == "sum" and node.kind is Kind.SCALAR and node.free == {variable} and variable.op == "index":
                guess = build.make_node("ge", build.substitute(node, {variable: state.counter}), 0)
                helpers += [CitedStep(helper.step, (-1, 0)) for helper in _prove_first(state, [guess], known)]
    return helpers


def prove_growth_bounds(state: SearchState, relation: Node, known: list[CitedStep]) -> list[CitedStep]:
    """Prove how fast each scalar recurrence, or its reciprocal, grows, going by a simulation."""
    helpers: list[CitedStep] = []
    for name in pattern_matching.list_scalar_sequences(state.statement.setting, relation):
        helpers += _prove_first(
            state, list(_generate_growth_bounds(state.statement.setting, name, state.counter)), known
        )
    return helpers


def _prove_first(state: SearchState, guesses: list[Node], known: list[CitedStep]) -> list[CitedStep]:
    setting, n = state.statement.setting, state.counter
    for guess in guesses:
        step = ProofStep(
            guess, (), n, pattern_matching.get_first_regular_index(setting, guess, n), "a bound on the constants"
        )
        number = state.prove_step(step, known)
        if number is not None:
            return [CitedStep(number)]
    return []


def _generate_closed_forms(expanded: Node) -> Iterator[Node]:
    """What a geometric or polynomial sum comes to."""
    counter, first, last, term = expanded.args
    if expanded.op != "sum":
        return
    bounds = [build.substitute(term, {counter: bound}) for bound in (first, last)]
    powers = [node for node in walk_subtrees(term) if node.op == "pow" and counter in node.args[1].free]
    for base, exponent in (power.args for power in powers[:1]):
        count = build.split_index(exponent)[0][counter]
        ratio = base if abs(count) == 1 else build.make_node("pow", base, abs(count))
        large, small = bounds if count > 0 else bounds[::-1]
        yield build.make_node(
            "eq", build.mul(build.sub(build.ONE, ratio), expanded), build.sub(large, build.mul(ratio, small))
        )
    is_polynomial = all(
        node.op in ("num", "param", "index", "add", "mul", "pow")
        or (node.op == "div" and counter not in node.args[1].free)
        for node in walk_subtrees(term)
    )
    if is_polynomial and not powers:
        import sympy

        with suppress(Unsupported):
            total = sympy.summation(to_sympy(term), tuple(map(to_sympy, (counter, first, last))))
            yield build.make_node("eq", expanded, from_sympy(sympy.factor(total), [expanded]))


def _generate_growth_bounds(setting: Setting, name: str, n: Node) -> Iterator[Node]:
    values = _simulate_sequence(setting, name)
    item = build.make_item("term", name, n)
    falling = bool(values) and 0 < min(values) <= values[-1] < values[0]
    values = [1 / value for value in values] if falling else values
    for degree in (1, 2) if values and min(values) >= 0 else ():
        roots = [value ** (1 / degree) for value in values]
        slope = Fraction(roots[-1] - roots[-2]).limit_denominator(4)
        if slope > 0 and abs(roots[-1] - roots[-2] - slope) < 0.02:
            intercept = Fraction(floor(4 * min(root - slope * k for k, root in enumerate(roots)) + 1e-9), 4)
            line = build.add(
                pattern_matching.multiply_nodes(build.num(slope), n), *([build.num(intercept)] if intercept else [])
            )
            curve = line if degree == 1 else build.make_node("pow", line, 2)
            yield build.make_node("le", build.mul(curve, item), 1) if falling else build.make_node("ge", item, curve)


def _simulate_sequence(setting: Setting, name: str) -> list[float]:
    """The first items, if they are numbers."""
    with suppress(Unsupported, TypeError), ctx.workprec(_BITS):
        lowering = Lowering(setting, Domain((), (), ()), LoweringPlan(bits=_BITS), ())
        values = [lowering.lower_coefficient(build.make_item("term", name, k)) for k in range(_SIMULATED_STEPS)]
        if not any(isinstance(value, Ratio) for value in values):
            return [float(cast(Any, value)) for value in values]
    return []
