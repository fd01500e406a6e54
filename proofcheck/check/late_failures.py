"""Refutes a rate that holds for many steps and then fails.

The worst instance of a long run has features on a tiny scale, such as the knot of a Huber function, which random draws
miss. So the search follows the worst instance from a short run to longer and longer ones.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from proofcheck.budget import Deadline, raise_recursion_limit
from proofcheck.errors import Rejected
from proofcheck.invariant_search import check_counterexample
from proofcheck.kernel.counterexample import Instance
from proofcheck.kernel.lowering.relations import square_norm_relation
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.statement import Statement
from proofcheck.prove import pattern_matching
from proofcheck.prove.invariants import RateClaim
from proofcheck.prove.pattern_matching import WeightedTerm
from proofcheck.refute.adversary import Adversary, Effort
from proofcheck.refute.batch import Layout
from proofcheck.refute.layouts import list_layouts
from proofcheck.refute.search_vectors import Array, SearchVectors

_STEP_COUNTS = (3, 8, 20, 45, 100, 220, 480)
_FAMILIES = (("two pieces", 1), ("three pieces", 1), ("kinked", 1), ("quadratic", 1), ("quadratic", 2))
_GENERATIONS = 24
_NOISE = 1e-9  # relative to the size of the claim's terms
_EFFORT = Effort(work=900_000, row_count=128, population_count=2, exact_attempts=12)


class _Continuation(Adversary):
    def follow(self, starts: list[Layout]) -> None:
        """Climb in each layout, keep those that come closest to a violation, and lengthen their runs."""
        domain = self.statement.domain
        populations = [(layout, SearchVectors.new(self.rng, self.effort.row_count)) for layout in starts]
        previous = -np.inf
        for step_count in _STEP_COUNTS:
            values = {variable: domain.get_lower_bound(variable) + step_count for variable in domain.variables}
            indices = {variable.name: value for variable, value in values.items()}
            scores = []
            for layout, genes in populations if domain.contains(values) else ():
                scores.append(self._climb(replace(layout, indices=indices), genes))
                if self.result.counterexample:
                    return
            if not scores:
                return
            best = max(scores)
            if step_count > _STEP_COUNTS[2] and best <= previous and best < -0.5:
                return  # the bound has a wide slack, which is not shrinking
            order = np.argsort(-np.array(scores), kind="stable")[
                : None if previous == -np.inf else self.effort.population_count
            ]
            populations, previous = [populations[number] for number in order], best

    def _climb(self, layout: Layout, genes: SearchVectors) -> float:
        """Improve `genes` in place, and return the best score."""
        fitness = self._measure(layout, genes)
        for generation in range(_GENERATIONS):
            if (
                self.result.counterexample
                or self.is_past_deadline()
                or self.work > self.effort.work
                or fitness.max() == -np.inf
            ):
                break
            if generation % 2 == 0:
                order = np.argsort(-fitness, kind="stable")
                parents = np.resize(order[: len(order) // 8], len(order) // 2)
                losers = order[-len(parents) :]
                genes.rows[losers], fitness[losers] = genes.rows[parents], fitness[parents]
            children = genes.with_rows(genes.mutate_rows())
            child_fitness = self._measure(layout, children)
            is_better = child_fitness >= fitness
            genes.rows[is_better], fitness[is_better] = (
                children.rows[is_better, : genes.rows.shape[1]],
                child_fitness[is_better],
            )
        return float(fitness.max())

    def _measure(self, layout: Layout, genes: SearchVectors) -> Array:
        """Return each row's violation relative to the bound, and have the kernel check any that is positive."""
        trial = None if self.is_past_deadline() or self.work > self.effort.work else self._run_trial(layout, genes)
        if trial is None:
            return np.full(len(genes.rows), -np.inf)
        if (trial.scores > _NOISE).any() and (scores := self._compute_scores(layout, genes)) is not None:
            self._confirm_violations(layout, genes, scores, simplify=True)
        return np.where(np.isfinite(trial.scores) & (np.abs(trial.scores) > _NOISE), trial.gaps, -np.inf)


@raise_recursion_limit()
def find_late_counterexample(statement: Statement, deadline: Deadline, seed: int) -> Instance | None:
    """Return a counterexample at a step up to 480, accepted by the kernel. Only rates are searched."""
    setting, claim = statement.setting, statement.claim
    rates = [index for index in statement.domain.variables if pattern_matching.is_rate(setting, claim, index)]
    if not rates or claim.op == "eq" or not setting.recursive or pattern_matching.is_stochastic(setting, claim):
        return None
    rate = RateClaim(setting, square_norm_relation(setting, claim), rates[0], rates[0])
    others = [term for term in rate.terms if term not in rate.current_terms]
    bound = [
        WeightedTerm(t.weight, rate.subtract_lower_bound(t.quantity))
        for t in others
        if t.quantity and t in rate.initial_terms
    ]
    bound += [t for t in others if t not in rate.initial_terms and (t.quantity is None or t.quantity.op != "value")]
    if not bound:
        return None
    # A run that starts at the solution has no slack either, so the slack is measured relative to the bound.
    size = build.make_node("abs", build.add(*(term.node for term in bound)))
    relative = build.make_node("ge", build.make_node("div", build.make_gap(rate.relation), size), 0)
    search = _Continuation(replace(statement, claim=relative), seed, deadline, _EFFORT)
    first = {(layout.family, layout.dimension): layout for layout in reversed(list_layouts(search.plan))}
    search.follow([first[family] for family in _FAMILIES if family in first])
    if instance := search.result.counterexample:
        with suppress(Rejected):
            check_counterexample(statement, instance)
            return instance
    return None
