"""One trial of a batch: which instances satisfy the hypotheses, and by how much each violates the claim."""

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import reduce

import numpy as np

from proofcheck.kernel.counterexample import Instance, Member, Table
from proofcheck.kernel.counterexample.hypotheses import LOOKAHEAD
from proofcheck.kernel.counterexample.instance import ItemKey, Numbers
from proofcheck.kernel.counterexample.interpreter import Env
from proofcheck.kernel.syntax.build import strip_names
from proofcheck.kernel.syntax.node import COMPARISONS, Node, walk_subtrees
from proofcheck.refute.batch import Batch
from proofcheck.refute.families import divide_or_default, dot
from proofcheck.refute.plan import SamplingPlan
from proofcheck.refute.search_vectors import Array

_TOLERANCE = 1e-13
_MOST_PROBES = 12


@dataclass(frozen=True)
class BatchOutcome:
    gaps: Array  # how far the claim fails; negative where it holds
    scores: Array  # the same relative to the size of its terms, or −∞ where a hypothesis fails
    draws: dict[ItemKey, int]  # the worst ones for the first instance


def _measure_violation(run: Batch, relation: Node, env: Env) -> tuple[Array, Array]:
    """By how much a comparison fails, and the size of its terms."""
    left, right = (run.evaluate_node(side, env) for side in relation.args)
    sides = [strip_names(side) for side in relation.args]
    terms = [run.evaluate_node(term, env) for side in sides for term in (side.args if side.op == "add" else [side])]
    size = dot(reduce(np.add, map(np.abs, terms)), 1)
    if relation.op == "eq":
        return dot(np.abs(left - right), 1), size
    return (left - right if relation.op in ("le", "lt") else right - left), size


def _is_satisfied(run: Batch, relation: Node, env: Env) -> Array:
    tolerance, args = Fraction(1, 10**13) if run.is_exact else _TOLERANCE + 100 * run.jitter, relation.args
    if relation.op in COMPARISONS:
        excess, size = _measure_violation(run, relation, env)
        return excess < 0 if relation.op in ("lt", "gt") else excess <= tolerance * size
    if relation.op == "inside":
        return run.query_sum("value", run.evaluate_summands(args[1], env), run.evaluate_node(args[0], env), env) == 0
    element, point = (
        (run.evaluate_node(args[0], env), args[2]) if relation.op == "belongs" else (run.make_zero_vector(), args[0])
    )
    lower, upper = run.bound_subgradients(run.evaluate_summands(args[1], env), run.evaluate_node(point, env), env)
    slack = tolerance * np.abs(element)
    return ((lower <= element + slack) & (element - slack <= upper)).all(-1, keepdims=True)


def _check_sum(run: Batch, fact: Node) -> None:
    """The class of a sum, by the sums of its parts' least and greatest curvatures."""
    least = most = run.one * 0
    for part in run.evaluate_summands(fact.args[0], run.env):
        if part.node.op == "lambda":
            slopes = [run.query_sum("grad", [part], run.make_zero_vector() + t, run.env)[:, :1] for t in (0, 1)]
            bounds = [slopes[1] - slopes[0]] * 2
        else:
            bounds = [part.weight * end for end in run.get_components(part.node)[part.component].bound_curvatures()]
        least, most = least + np.minimum(*bounds), most + np.maximum(*bounds)
    limits = run.evaluate_limits([(fact.name, fact.args[1:])] if fact.op == "is" else [])
    run.require(
        (limits.min_curvature is None or least >= limits.min_curvature)
        & (limits.max_curvature is None or most <= limits.max_curvature)
    )


def evaluate_batch(run: Batch) -> BatchOutcome:
    plan, claim = run.plan, run.plan.statement.claim
    with np.errstate(all="ignore"):
        for node in plan.unknowns:
            run.evaluate_node(node, run.env)
        probed = set(run.visited)
        draws = run.track_draws(_measure_violation, run, claim, run.env)[1]
        gaps, scores = np.zeros(len(run.one)), np.full(len(run.one), -np.inf)
        worst: dict[ItemKey, int] = {}
        for weight in run.enumerate_outcomes(draws):
            excess, size = _measure_violation(run, claim, run.env)
            branch_scores = np.where(weight > 0, divide_or_default(excess, size, 0), -np.inf).astype(float)[:, 0]
            run.require(~np.isnan(branch_scores)[:, None])
            worst = {draw: run.outcomes[draw] for draw in draws} if branch_scores[0] > scores[0] else worst
            gaps, scores = np.where(branch_scores > scores, excess[:, 0], gaps), np.maximum(branch_scores, scores)
        if (scores > _TOLERANCE).any():
            # A violation often comes from leaving the stretch on which a hypothesis for all points was sampled.
            run.extra_probes = [run.visited[key] for key in reversed(run.visited) if key not in probed][:_MOST_PROBES]
        # Constants were fitted to the nearer probes. What grows without bound outgrows them further out.
        run.probe_distances = [1, -1, 10**8, -(10**8)]
        last = max(run.last_index, run.horizon) + LOOKAHEAD
        for hypothesis in plan.checks:
            for relation, env in run.sample_hypothesis(hypothesis, run.env, last):
                holds, draws = run.track_draws(_is_satisfied, run, relation, env)
                for _ in run.enumerate_outcomes(draws) if draws else ():
                    holds = holds & _is_satisfied(run, relation, env)
                run.require(holds)
        for fact in plan.sums:
            _check_sum(run, fact)
        for node in plan.declared:
            run.get_components(node)
        for probability in plan.setting.probabilities.values():
            run.get_bernoulli_distribution(run.evaluate_node(probability, run.env))
    return BatchOutcome(gaps, np.where(run.valid[:, 0], scores, -np.inf), worst)


def _convert_first_row(row: Array) -> Numbers:
    return tuple(Fraction(entry) for entry in row[0])


def _get_parameter_value(plan: SamplingPlan, run: Batch, node: Node) -> Fraction | Node:
    """A value, or the tree that gives it where an equation may make it irrational."""
    value = Fraction(run.chosen[node][0, 0])
    for solution in plan.limits.get(node.name, ()):
        is_rounded = abs(value.numerator) * value.denominator > 10**12
        if solution.op == "eq" and is_rounded and solution.hypothesis.op != "forall":
            return solution.root
    return value


def extract_instance(run: Batch, trial: BatchOutcome) -> Instance:
    """The first instance of an exact batch. A member that the kernel has no formula for is an empty table."""
    members: dict[str, tuple[Member, ...]] = {
        node.name: tuple(member.to_explicit() or Table(()) for member in components)
        for node, components in run.members.items()
    }
    formulas = run.instance.formulas
    private = {node.data for node in walk_subtrees(*formulas.values())}
    chosen = {n: value for n, value in run.chosen.items() if not n.name.startswith("#") or n.name in private}
    return replace(
        run.instance,
        parameters={node.name: _get_parameter_value(run.plan, run, node) for node in chosen if node.op == "param"},
        points={node.name: _convert_first_row(value) for node, value in chosen.items() if node.op == "point"},
        members=members,
        terms={index: _convert_first_row(value)[0] for (op, index), value in run.items.items() if op == "term"},
        iterates={index: _convert_first_row(value) for (op, index), value in run.items.items() if op == "iterate"},
        draws=trial.draws,
        choices={label: _convert_first_row(value) for label, value in run.choices.items() if label != "#"},
    )
