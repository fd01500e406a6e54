"""Which of a problem's facts to offer to the SDP."""

from collections import Counter
from collections.abc import Iterable
from itertools import product

from proofcheck.kernel.lowering.forms import Form
from proofcheck.kernel.lowering.problem import FactId
from proofcheck.kernel.lowering.symbol_table import Fact
from proofcheck.kernel.lowering.tables import SampleTable
from proofcheck.kernel.proof.goal import Goal

_FEW_SAMPLES = 4
_MANY_SAMPLES = 7


def select_essential_facts(goal: Goal) -> list[FactId]:
    """The facts from which the others follow. On an edge of a class, such as μ = L, that takes the corollaries too."""
    problem = goal.problem

    def has_values(form: Form) -> bool:
        return (0,) in goal.rewrite_fact(Fact(form, ">=", "")).form.terms

    on_edge = {
        number
        for number, table in enumerate(problem.tables)
        if any(template.span for template in table.templates)  # the search cites no condition on combinations
        or (
            not any(has_values(template.form) for template in table.templates if not template.is_corollary)
            and any(has_values(template.form) for template in table.templates)
        )
    }
    extra = (
        [fact_id for fact_id in problem.list_fact_ids() if len(fact_id) > 1 and fact_id[0] in on_edge]
        if on_edge
        else []
    )
    return list(dict.fromkeys([*problem.list_fact_ids(corollaries=False), *extra]))


def _find_optima(table: SampleTable) -> set[int]:
    """Samples with no slope, or whose point has nothing in common with any other."""
    counts = Counter(atom for sample in table.samples for atom in sample.x)
    return {n for n, sample in enumerate(table.samples) if not sample.g or all(counts[a] == 1 for a in sample.x)}


def _find_first_and_last(table: SampleTable) -> set[int]:
    """The first and last iterates."""
    lengths = [len(sample.x) for sample in table.samples]
    return {index for index, length in enumerate(lengths) if length in (min(lengths), max(lengths))}


def list_fact_stages(goal: Goal, facts: Iterable[FactId] | None) -> list[list[FactId]]:
    """Growing lists of facts, the last of which is `facts` (by default, the essential ones).

    A proof about a long run seldom needs more than the pairs with an optimum, with a neighbour or with an end.
    """
    tables, offered = goal.problem.tables, select_essential_facts(goal) if facts is None else list(facts)
    long = {number: table for number, table in enumerate(tables) if len(table.samples) >= _MANY_SAMPLES}
    optima = {number: _find_optima(table) for number, table in long.items()}
    bounds = {number: _find_first_and_last(table) for number, table in long.items()}

    def stage(which: FactId) -> int:
        if len(which) < 4 or which[0] not in long or which[2] == which[3] or optima[which[0]] & set(which[2:]):
            return 0
        return 1 if abs(which[2] - which[3]) == 1 else 2 if bounds[which[0]] & set(which[2:]) else 3

    numbers = [stage(which) for which in offered]
    return [
        [w for w, selected in zip(offered, numbers, strict=True) if selected <= last]
        for last in sorted(set(numbers) or {0})
    ]


def list_corollaries(goal: Goal, used: Iterable[FactId]) -> list[FactId]:
    """The corollaries on the samples of the facts in `used`; where those are many, only on the same pairs."""
    result: list[FactId] = []
    pairs = [fact_id for fact_id in used if len(fact_id) == 4]
    for number, table in enumerate(goal.problem.tables):
        groups = [fact_id[2:] for fact_id in pairs if fact_id[0] == number]
        together = tuple(sorted({index for group in groups for index in group}))
        for group in [together] if len(together) <= _FEW_SAMPLES else groups:
            result += [
                (number, index, i, j)
                for index, template in enumerate(table.templates)
                for i, j in product(group, repeat=2)
                if template.is_corollary and not template.span and template.is_single == (i == j)
            ]
    return list(dict.fromkeys(result))
