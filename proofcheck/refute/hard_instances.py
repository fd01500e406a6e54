"""Instances on which a bound is nearly attained, or on which a slightly wrong method violates it.

Each coefficient of the method is scaled by a few factors, which stand for bugs in an implementation. An evolutionary
search maximizes the violation for all these mutants in one batch. Its best instances are returned for the true method.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import zip_longest
from typing import override

import numpy as np

from proofcheck.budget import raise_recursion_limit
from proofcheck.kernel.counterexample import Instance
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import Kind, Node, rewrite_subtrees
from proofcheck.kernel.syntax.setting import Setting
from proofcheck.kernel.syntax.statement import Statement
from proofcheck.refute.adversary import EFFORTS, EVALUATION_ERRORS, Adversary
from proofcheck.refute.batch import Batch, Layout
from proofcheck.refute.plan import SamplingPlan
from proofcheck.refute.search_vectors import Array, ColumnKind, SearchVectors
from proofcheck.refute.trial import evaluate_batch

_FACTORS = (0.01, 0.5, 0.8, 1.2, 1.5, 2.2)
_MAX_COEFFICIENTS = 6
_POPULATION_SIZE = 32  # for each mutant
_GENERATION_COUNT = 10
_MAX_WORK = 20_000
_MIN_SIDE = 1e-6  # below which a test's absolute tolerance would hide a violation
_INSTANCES_PER_HORIZON = 16
_FACTOR_PREFIX = "#factor "


class _MutantBatch(Batch):
    """A batch whose rows run different mutants of the method."""

    def __init__(self, plan: SamplingPlan, layout: Layout, genes: SearchVectors, factors: Array) -> None:
        super().__init__(plan, layout, genes, _MAX_WORK)
        self._factors = np.repeat(factors, _POPULATION_SIZE, axis=0)

    @override
    def get_free_variable(self, node: Node) -> Array:
        if node.name.startswith(_FACTOR_PREFIX):
            return self._factors[:, [int(node.name.removeprefix(_FACTOR_PREFIX))]]
        return super().get_free_variable(node)


@raise_recursion_limit()
def find_hard_instances(statement: Statement, horizons: Sequence[Sequence[Layout]], seed: int = 0) -> list[Instance]:
    """Return instances that the kernel accepts. Each entry of `horizons` lists the layouts for one run length."""
    mutant, coefficient_count = _insert_factors(statement)
    factors = np.ones((1 + coefficient_count * len(_FACTORS), max(coefficient_count, 1)))
    for index in range(coefficient_count):
        factors[1 + index * len(_FACTORS) : 1 + (index + 1) * len(_FACTORS), index] = _FACTORS
    plan, adversary = SamplingPlan(mutant), Adversary(statement, seed, None, EFFORTS["quick"])
    instances: list[Instance] = []
    for layouts in horizons:
        searches = []
        for layout in layouts:
            with suppress(*EVALUATION_ERRORS):
                searches.append((layout, *_maximize_violation(plan, layout, factors, adversary.rng)))
        limit = len(instances) + _INSTANCES_PER_HORIZON
        for search_index, mutant_index in _rank_mutants([scores for _, _, scores in searches]):
            layout, genes, _ = searches[search_index]
            accepted = adversary.build_exact_instance(layout, genes, genes.rows[mutant_index])
            if accepted is not None and accepted[0] not in instances:
                instances.append(accepted[0])
            if len(instances) == limit:
                break
    return instances


def _insert_factors(statement: Statement) -> tuple[Statement, int]:
    """Return `statement` with a parameter as a factor on each coefficient of its method, and their number."""
    factors: dict[Node, Node] = {}

    def insert_factor(node: Node) -> Node:
        position = {"mul": 0, "div": 1, "prox": 1}.get(node.op)
        if position is None or node.kind is not Kind.VECTOR or node.args[position] == build.num(-1):
            return node
        coefficient = node.args[position]
        if coefficient not in factors and len(factors) == _MAX_COEFFICIENTS:
            return node
        factor = factors.setdefault(coefficient, build.make_leaf("param", f"{_FACTOR_PREFIX}{len(factors)}"))
        scaled = build.make_node("div" if node.op == "div" else "mul", coefficient, factor)
        return node.with_args([*node.args[:position], scaled, *node.args[position + 1 :]])

    hypotheses = [
        rewrite_subtrees(hypothesis, insert_factor) if hypothesis.op == "rule" else hypothesis
        for hypothesis in statement.setting.hypotheses
    ]
    return replace(statement, setting=Setting(tuple(hypotheses))), len(factors)


def _maximize_violation(
    plan: SamplingPlan, layout: Layout, factors: Array, rng: np.random.Generator
) -> tuple[SearchVectors, Array]:
    """Return the best row for each mutant, and its relative violation."""
    genes = SearchVectors.new(rng, len(factors) * _POPULATION_SIZE)
    evaluate_batch(_MutantBatch(plan, layout, genes, factors))  # creates the columns
    shape = len(factors), _POPULATION_SIZE
    elite_count, mutants = _POPULATION_SIZE // 4, np.arange(len(factors))[:, None]
    rows = genes.rows
    for _ in range(_GENERATION_COUNT):
        genes.rows = _round_rows(genes, rows)
        scores = _score_rows(_MutantBatch(plan, layout, genes, factors)).reshape(shape)
        ranking = np.argsort(-scores, kind="stable")[:, :elite_count]
        elites = genes.rows.reshape(*shape, -1)[mutants, ranking]
        parents = np.tile(elites, (1, 4, 1))
        children = genes.with_rows(parents.reshape(len(genes.rows), -1)).mutate_rows().reshape(parents.shape)
        children[:, :elite_count] = elites
        rows = children.reshape(len(genes.rows), -1)
    return genes.with_rows(elites[:, 0]), scores.max(1)


def _score_rows(run: Batch) -> Array:
    """Return each row's violation relative to the claim's sides, or −∞ if it is invalid or both sides are tiny."""
    trial = evaluate_batch(run)
    with np.errstate(all="ignore"):
        size = sum(np.abs(run.evaluate_node(side, run.env)).sum(1) for side in run.plan.statement.claim.args)
        return np.where(np.isfinite(trial.scores + trial.gaps) & (size > _MIN_SIDE), trial.gaps / size, -np.inf)


def _round_rows(genes: SearchVectors, rows: Array) -> Array:
    """Round `rows` to two digits and to sizes at which a floating-point tolerance is meaningful."""
    is_unit = np.array(genes.kinds, dtype=int) == ColumnKind.UNIT
    smallest = np.where(is_unit, 0.001, 0.3)
    for key, columns in genes.columns.items():
        if isinstance(key, tuple) and key[-1] == "lengths":
            smallest[columns] = 0.001  # the worst Huber function of a long run has a short quadratic piece
    sizes = np.abs(rows).clip(smallest, np.where(is_unit, 1, 5))
    scales = 10.0 ** (1 - np.floor(np.log10(sizes)))
    return np.sign(rows) * (sizes * scales).round() / scales


def _rank_mutants(scores: Sequence[Array]) -> Iterator[tuple[int, int]]:
    """Yield (search, mutant), alternating between searches and between the smallest and largest violations."""
    rankings = [
        [(index, int(mutant)) for mutant in np.argsort(keys, kind="stable") if np.isfinite(search_scores[mutant])]
        for index, search_scores in enumerate(scores)
        for keys in (np.abs(search_scores), -search_scores)
    ]
    return (pair for pairs in zip_longest(*rankings) for pair in pairs if pair is not None)
