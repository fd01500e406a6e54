"""The shapes of instance worth trying for a statement, simplest first."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import islice, product
from typing import Any

from proofcheck.errors import Rejected, Unsupported
from proofcheck.kernel.algebra import ratio
from proofcheck.kernel.algebra.region import Constraint, Region, Sign
from proofcheck.kernel.counterexample import Instance
from proofcheck.kernel.counterexample.exact_interpreter import ExactInterpreter
from proofcheck.kernel.counterexample.symbolic_interpreter import SymbolicInterpreter
from proofcheck.kernel.syntax.build import make_gap, to_affine
from proofcheck.kernel.syntax.node import COMPARISONS, INDEXED, Node
from proofcheck.kernel.syntax.statement import is_index_constraint
from proofcheck.refute.batch import Layout
from proofcheck.refute.function_builder import RIDGES
from proofcheck.refute.plan import SamplingPlan, is_on_vectors

# Each option with its rank: the lower the sum of its ranks, the sooner a layout is tried.
_FAMILIES = {
    "quadratic": 0,
    "kinked": 1,
    "two pieces": 1,
    "three pieces": 5,
    "five pieces": 9,
    **dict.fromkeys(RIDGES, 6),
}
_WAVES = {"three pieces": 0.5}  # the fewest with which a function that is bounded below has a second valley
_DIMENSIONS = {1: 0, 2: 2, 3: 6, 5: 10}
_COMPONENTS = {1: 0, 2: 0.5, 3: 2.2}
_STEPS = {0: 0, 1: 0.7, 2: 1.6, 3: 2.4, 5: 3.5, 8: 5, 14: 6.5, 30: 7.5, 100: 9}
# Where there is no method to run, a late step costs next to nothing.
_LATE_STEPS = {400: 9.5, 5000: 10, 900_000: 10.5}


def list_index_values(plan: SamplingPlan) -> list[tuple[dict[str, int], float]]:
    """Values of the free indices at which the claim is made, with their ranks."""
    domain = plan.statement.domain
    equations = [
        to_affine(make_gap(hypothesis))
        for hypothesis in plan.setting.hypotheses
        if hypothesis.op == "eq" and is_index_constraint(hypothesis)
    ]

    def allowed(ranks: dict[int, Any]) -> Iterator[tuple[dict[str, int], float]]:
        least = [domain.get_lower_bound(variable) for variable in domain.variables]
        for steps in islice(product(ranks, repeat=len(least)), 20_000):
            values = {v: first + step for v, first, step in zip(domain.variables, least, steps, strict=True)}
            sums = (
                equation[1] + sum(count * values[v] for v, count in equation[0].items())
                for equation in equations
                if equation
            )
            if domain.contains(values) and not any(sums):
                yield {v.name: value for v, value in values.items()}, sum(ranks[step] for step in steps)

    ranks = _STEPS if any(node.op in INDEXED for node in plan.nodes) else _STEPS | _LATE_STEPS
    result = sorted(allowed(ranks), key=lambda entry: entry[1]) or list(allowed({n: n for n in range(120)}))
    return [(values, rank - result[0][1]) for values, rank in result[:24]]


def list_layouts(plan: SamplingPlan, fixed: dict[str, Fraction] | None = None) -> list[Layout]:
    functions = [node for node in plan.declared if node.op != "set"]
    may_jump = any(map(plan.may_jump, functions))

    def is_useful(family: str) -> bool:
        if family in RIDGES and (
            plan.has_all_points or all(n.op != "function" or n in plan.with_prox for n in functions)
        ):
            return False
        return family == "quadratic" or (bool(functions) and (may_jump or family not in ("kinked", "max-affine")))

    has_vectors = any(node.op in ("point", "iterate") for node in plan.nodes)
    has_components = any(node.op in ("which", "draw") for node in plan.nodes)
    ranked = [
        (a + b + c + d + decays / 4, Layout(family, dimension, components, indices, decays, fixed or {}))
        for (family, a), (dimension, b), (components, c), (indices, d), decays in product(
            [item for item in (_FAMILIES | (_WAVES if plan.bounded_below else {})).items() if is_useful(item[0])],
            list(_DIMENSIONS.items())[: None if has_vectors else 1],
            list(_COMPONENTS.items())[: None if has_components else 1],
            list_index_values(plan),
            (False, True) if plan.decaying else (False,),
        )
    ]
    return [layout for _, layout in sorted(ranked, key=lambda entry: entry[0])]


class _Parameters(SymbolicInterpreter):
    """Parameters as unknowns. Whatever must be defined is, at the point that is then checked."""

    def __init__(self, run: ExactInterpreter) -> None:
        super().__init__(run)
        self.names: dict[str, int] = {}

    def get_free_variable(self, node: Node) -> Any:
        self.names[node.name] = len(self._intervals)
        return self.make_unknown()

    def implies_sign(self, value: Any, sign: Sign) -> bool:
        return True


def solve_parameters(plan: SamplingPlan, indices: dict[str, int]) -> dict[str, Fraction]:
    """A point that z3 finds in a region of parameters too thin to hit by chance, or nothing."""
    run = _Parameters(ExactInterpreter(plan.setting, Instance(indices=indices)))
    constraints = []
    for hypothesis in plan.checks:
        if hypothesis.op in COMPARISONS and not is_on_vectors(hypothesis):
            try:
                constraints.append(
                    Constraint(run.evaluate_node(make_gap(hypothesis), run.env), run.get_sign(hypothesis.op))
                )
            except Rejected, Unsupported:
                continue
    point = Region([*constraints, *run.list_constraints()]).find_point() if constraints else None
    solved = {name for name, solutions in plan.limits.items() if any(entry.op == "eq" for entry in solutions)}
    return {name: ratio.to_fraction(point[index]) for name, index in run.names.items() if point and name not in solved}
