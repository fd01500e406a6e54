"""The search for a counterexample: draw batches of instances, climb the violation, and hand the best to the kernel."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Context
from fractions import Fraction
from functools import partial
from typing import Literal

import numpy as np

from proofcheck.budget import Deadline, raise_recursion_limit
from proofcheck.errors import InputError, Rejected, Unsupported
from proofcheck.invariant_search import evaluate
from proofcheck.kernel.counterexample import Evaluation, Instance, Sample, Table
from proofcheck.kernel.counterexample.instance import Numbers
from proofcheck.kernel.syntax.statement import Statement
from proofcheck.refute import shrinking, tables
from proofcheck.refute.batch import Batch, Layout
from proofcheck.refute.families import BatchMember
from proofcheck.refute.function_builder import RIDGES
from proofcheck.refute.layouts import list_layouts, solve_parameters
from proofcheck.refute.plan import get_plan
from proofcheck.refute.search_vectors import Array, SearchVectors, list_simpler_values, to_fractions
from proofcheck.refute.trial import BatchOutcome, evaluate_batch, extract_instance

EVALUATION_ERRORS = (
    Rejected,
    Unsupported,
    InputError,
    RecursionError,
    OverflowError,
    ZeroDivisionError,
)  # the last two: of Fractions
_NOISE = 1e-13  # relative violations below this are ties
_JITTER = 2e-15
_ROBUST = 1e-6
_TIE = -0.03  # the fitness of a tie, which is mostly a trivial instance that leads nowhere


@dataclass(frozen=True)
class Effort:
    """Work is counted in subtrees evaluated, so that a seed gives the same result on any machine."""

    work: int
    row_count: int
    population_count: int
    exact_attempts: int


EFFORTS = {"quick": Effort(3600, 192, 2, 4), "thorough": Effort(120_000, 256, 12, 24)}


@dataclass(frozen=True)
class Suspect:
    """A violation far above rounding error, on real functions, that the kernel could not confirm."""

    family: str
    violation: float
    instance: Instance  # with an empty table for each member that has no formula


@dataclass(frozen=True)
class SearchResult:
    counterexample: Instance | None = None  # accepted by the kernel
    evaluation: Evaluation | None = None  # of the counterexample
    witness: Instance | None = None  # accepted by the kernel as meeting every hypothesis
    tried: int = 0  # instances that satisfy the hypotheses
    margin: float | None = None  # the least slack where the claim held, relative to the size of the claim's terms
    suspect: Suspect | None = None


@dataclass
class _Population:
    layout: Layout
    vectors: SearchVectors
    fitness: Array
    cost: int


class Adversary:
    def __init__(self, statement: Statement, seed: int, deadline: Deadline | None, effort: Effort) -> None:
        self.statement, self.plan, self.effort, self.deadline = statement, get_plan(statement), effort, deadline
        self.rng = np.random.default_rng(seed % 2**64)
        self.work = self.exact_attempts = 0
        self.result = SearchResult()

    def is_past_deadline(self) -> bool:
        return self.deadline is not None and self.deadline.get_remaining() < 0

    def _run_trial(
        self, layout: Layout, genes: SearchVectors, limit: int = 200_000, jitter: float = 0
    ) -> BatchOutcome | None:
        run = Batch(self.plan, layout, genes, limit, jitter)
        try:
            return evaluate_batch(run)
        except EVALUATION_ERRORS:
            return None
        finally:
            # Wider arrays take longer.
            self.work += (20 + run.work) * (2 + layout.dimension) // 3

    def _compute_scores(self, layout: Layout, genes: SearchVectors, limit: int = 200_000) -> Array:
        """Relative violations, with those that rounding errors could explain set to zero."""
        trial = self._run_trial(layout, genes, limit)
        if trial is None:
            return None
        noise = _ROBUST if layout.family in RIDGES else _NOISE
        scores = np.where(np.abs(trial.scores) <= noise, 0, trial.scores)
        suspects = np.flatnonzero(scores > 0)
        if len(suspects):
            again = self._run_trial(layout, genes.with_rows(np.tile(genes.rows[suspects], (3, 1))), jitter=_JITTER)
            gaps = trial.gaps[suspects]
            with np.errstate(all="ignore"):
                is_stable = again is not None and np.abs(again.gaps.reshape(3, -1) - gaps).max(0) < gaps / 50
            scores[suspects] *= is_stable
        return scores

    def build_exact_instance(
        self, layout: Layout, genes: SearchVectors, row: Array
    ) -> tuple[Instance, Evaluation] | None:
        """One row as an instance that the kernel accepts as meeting the hypotheses."""
        run = Batch(self.plan, layout, genes.with_rows(to_fractions(row[None])), 200_000)
        try:
            trial = evaluate_batch(run)
            instance = extract_instance(run, trial)
        except EVALUATION_ERRORS:
            return None
        implicit = {
            (node.name, i): member
            for node, members in run.members.items()
            for i, member in enumerate(members)
            if isinstance(instance.members[node.name][i], Table)
        }
        result = None
        for digits in (3, 6, 12, None) if implicit else (None,):
            sources = {key: partial(_sample_member, member, digits) for key, member in implicit.items()}
            with suppress(*EVALUATION_ERRORS):
                accepted = tables.tabulate_members(self.statement, instance, sources) if sources else instance
                result = accepted, evaluate(self.statement, accepted)
                if result[1].holds is False:
                    break
        if result is None and implicit and trial.scores[0] > _ROBUST and not run.is_approximate:
            self.result = replace(self.result, suspect=Suspect(layout.family, float(trial.scores[0]), instance))
        return result

    def _is_violation(self, scores: Array) -> Array:
        return scores >= 0 if self.statement.claim.op in ("lt", "gt") else scores > 0

    def _simplify_row(self, layout: Layout, genes: SearchVectors, row: Array, score: float) -> Array:
        """The row with simpler entries that still violate: try all single changes, then as many together as can be."""
        for _ in range(10):
            changes = [(j, new) for j, kind in enumerate(genes.kinds) for new in list_simpler_values(row[j], kind)]
            rows = np.tile(row, (len(changes), 1))
            for index, (j, new) in enumerate(changes):
                rows[index, j] = new
            scores = (
                self._compute_scores(layout, genes.with_rows(rows)) if changes and not self.is_past_deadline() else None
            )
            floor = min(score / 1000, 1e-4)
            good: Array = np.flatnonzero(self._is_violation(scores) & (scores >= floor)) if scores is not None else []
            if not len(good):
                break
            best = dict(reversed([changes[index] for index in good]))
            rows = np.tile(row, (len(best), 1))
            for index, j in enumerate(sorted(best)):
                rows[index:, j] = best[j]
            scores = self._compute_scores(layout, genes.with_rows(rows))
            row = rows[max(np.flatnonzero(self._is_violation(scores) & (scores >= floor)), default=0)]
        return row

    def _confirm_violations(self, layout: Layout, genes: SearchVectors, scores: Array, simplify: bool) -> bool:
        """Count a batch, and have the kernel look at its best violations. Whether it accepted one."""
        valid = scores[np.isfinite(scores)]
        slack = 0.0 - valid[valid <= 0]
        margins = [*([float(slack.min())] if len(slack) else []), self.result.margin]
        margin = min((margin for margin in margins if margin is not None), default=None)
        self.result = replace(self.result, tried=self.result.tried + len(valid), margin=margin)
        # Among clear violations prefer ordinary numbers, which simplify better than extreme ones.
        with np.errstate(all="ignore"):
            oddness = np.abs(np.log(np.where(genes.rows == 0, 1, np.abs(genes.rows)))).sum(1)
        order = np.lexsort((oddness, -np.minimum(scores, 1e-3)))
        for index in order[self._is_violation(scores[order])][:2]:
            # Each failure makes the next attempt wait, so that a kind that the kernel refuses cannot use them all up.
            if self.exact_attempts > self.effort.exact_attempts * (0.5 + self.work / self.effort.work):
                break
            self.exact_attempts += 1
            row = genes.rows[index]
            for candidate in [self._simplify_row(layout, genes, row, scores[index]), row] if simplify else [row]:
                result = self.build_exact_instance(layout, genes, candidate)
                if result is not None and result[1].holds is False:
                    self.result = replace(self.result, counterexample=result[0], witness=result[0], suspect=None)
                    return True
        return False

    def draw_batch(self, layout: Layout, limit: int = 200_000, rows: int = 0) -> tuple[SearchVectors, Array]:
        genes = SearchVectors.new(self.rng, rows or self.effort.row_count)
        return genes, self._compute_scores(layout, genes, limit)

    def find_counterexample(self, simplify: bool) -> None:
        populations = self._explore_layouts(list_layouts(self.plan), simplify)
        if not populations and not self.result.counterexample and not self.is_past_deadline():
            self.work = 0
            populations = self._explore_layouts(self._list_solved_layouts(), simplify)
        if self.result.counterexample:
            return
        # Half of the populations are the most promising layouts, and half the simplest.
        promising = sorted(populations, key=lambda one: -np.sort(one.fitness)[-4:].mean())
        chosen = {id(one): one for pair in zip(promising, populations, strict=True) for one in pair}
        climbers = list(chosen.values())[: self.effort.population_count]
        share = (self.effort.work - self.work) // max(len(climbers), 1)
        for population in climbers:
            if self._maximize_violation(population, self.work + share, simplify):
                return

    def _list_solved_layouts(self) -> list[Layout]:
        first = list_layouts(self.plan)[:1]
        fixed = solve_parameters(self.plan, dict(first[0].indices)) if first else {}
        return list_layouts(self.plan, fixed) if fixed else []

    def _explore_layouts(self, candidates: list[Layout], simplify: bool) -> list[_Population]:
        populations: list[_Population] = []
        too_large: list[Layout] = []
        for index, layout in enumerate(candidates):
            if self.is_past_deadline() or (
                index > 1 and self.work > self.effort.work * (0.7 if self.effort.population_count < 4 else 0.4)
            ):
                break
            if any(_is_no_smaller(layout, other) for other in too_large):
                continue
            before, limit = self.work, 200_000 if index < 2 else max(self.effort.work // 12, 3 * self.work // index)
            genes, scores = self.draw_batch(layout, limit)
            if scores is None:
                too_large += [layout] * (self.work - before >= limit)
            elif self._confirm_violations(layout, genes, scores, simplify):
                break
            elif np.isfinite(scores).any():
                populations.append(_Population(layout, genes, _compute_fitness(scores), self.work - before))
        return populations

    def _maximize_violation(self, population: _Population, until: int, simplify: bool) -> bool:
        genes, worth, generation = population.vectors, population.fitness, 0
        while self.work + population.cost // 2 < until and not self.is_past_deadline():
            if generation % 4 == 0:
                order = np.argsort(-worth, kind="stable")
                parents = np.resize(order[: max(min(len(order) // 4, np.isfinite(worth).sum()), 1)], len(order) // 2)
                losers = order[len(order) - len(parents) :]
                genes.rows[losers], worth[losers] = genes.rows[parents], worth[parents]
            children = genes.with_rows(genes.mutate_rows())
            scores = self._compute_scores(population.layout, children)
            if scores is None or self._confirm_violations(population.layout, children, scores, simplify):
                return scores is not None
            is_better = _compute_fitness(scores) >= worth
            genes.rows[is_better], worth[is_better] = children.rows[is_better], _compute_fitness(scores)[is_better]
            generation += 1
        return False

    def generate_examples(self, only: Layout | None = None) -> Iterator[Instance]:
        """Instances that meet the hypotheses: the plainest first or, for one given layout, ordinary random ones."""
        for is_thin in (False, True):
            candidates = self._list_solved_layouts() if is_thin else [only] if only else list_layouts(self.plan)
            for layout in (
                [replace(only, fixed=candidate.fixed) for candidate in candidates[:1]] if only else candidates[:10]
            ):
                genes = SearchVectors.new(self.rng, 128)
                if self.is_past_deadline() or self._run_trial(layout, genes) is None:
                    continue
                genes.rows = genes.round_rows() if only else np.vstack([genes.list_simple_rows(), genes.rows])
                trial = self._run_trial(layout, genes)
                for index in np.flatnonzero(np.isfinite(trial.scores))[:8] if trial else ():
                    result = self.build_exact_instance(layout, genes, genes.rows[index])
                    if result is not None:
                        yield result[0]


def _compute_fitness(scores: Array) -> Array:
    return np.where(scores == 0, _TIE, scores)


def _is_no_smaller(layout: Layout, other: Layout) -> bool:
    return layout.components >= other.components and all(layout.indices[n] >= k for n, k in other.indices.items())


def _sample_member(member: BatchMember, digits: int | None, point: Numbers, step: Fraction | None) -> list[Sample]:
    def rounded(value: Fraction) -> Fraction:
        is_short = digits is None or abs(value.numerator) * value.denominator < 10**30
        return value if is_short else Fraction(Context(prec=digits).divide(value.numerator, value.denominator))

    x = np.array([point], dtype=object)
    return [Sample("next", tuple(map(rounded, member.gradient(x)[0])), rounded(member.value(x)[0, 0]))]


@raise_recursion_limit()
def find_witness(statement: Statement, seed: int = 0, deadline: Deadline | None = None) -> Instance | None:
    """An instance that the kernel accepts as meeting every hypothesis, which shows that they are consistent."""
    return next(Adversary(statement, seed, deadline, EFFORTS["quick"]).generate_examples(), None)


@raise_recursion_limit()
def draw_example(statement: Statement, seed: int, layout: Layout) -> Instance | None:
    """A random instance of this layout, with numbers of ordinary size, that satisfies every hypothesis."""
    return next(Adversary(statement, seed, None, EFFORTS["quick"]).generate_examples(layout), None)


@raise_recursion_limit()
def search_counterexample(
    statement: Statement,
    seed: int = 0,
    deadline: Deadline | None = None,
    effort: Literal["quick", "thorough"] = "thorough",
    *,
    shrink: bool = True,
    with_witness: bool = True,
) -> SearchResult:
    """Look for a counterexample. At the deadline it returns what it has. To screen many claims, turn off both flags."""
    adversary = Adversary(statement, seed, deadline, EFFORTS[effort])
    adversary.find_counterexample(shrink)
    result, instance = adversary.result, adversary.result.counterexample
    if instance is None and with_witness:
        instance = next(adversary.generate_examples(), None)
        result = replace(result, witness=instance)
        if instance is not None and evaluate(statement, instance).holds is not False:
            instance = None
    if instance is None:
        return result
    instance = shrinking.shrink_instance(statement, instance, deadline) if shrink else instance
    return replace(result, counterexample=instance, evaluation=evaluate(statement, instance), witness=instance)
