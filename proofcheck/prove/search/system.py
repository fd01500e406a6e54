"""A goal and some facts as one table of exact coefficients: what is left of the goal, as a function of multipliers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from flint import fmpq

from proofcheck.kernel.algebra.ratio import Coef, find_parameters
from proofcheck.kernel.lowering.forms import ONE, Form, Key
from proofcheck.kernel.lowering.problem import FactId
from proofcheck.kernel.lowering.symbol_table import Fact
from proofcheck.kernel.proof.goal import Goal

type Affine = dict[int, Coef]  # column -> coefficient of its multiplier, and CONSTANT -> the constant term
CONSTANT = -1

_PREMISE, _COROLLARY, _HYPOTHESIS, _RAW, _COPY, _LEFTOVER = 0.2, 0.6, 0.6, 1.0, 3.0, 0.05


@dataclass(frozen=True)
class Column:
    """A fact with its cost in a proof. The fact `1 > 0`, which absorbs a leftover constant, has no `which`."""

    which: FactId | None
    fact: Fact
    cost: float


def build_column(goal: Goal, which: FactId) -> Column:
    fact = goal.rewrite_fact(goal.problem.get_fact(which))
    if len(which) == 1:
        return Column(which, fact, _HYPOTHESIS if fact.premise is None else _PREMISE)
    template = goal.problem.tables[which[0]].templates[which[1]]
    # The conditions of a first course are the short ones, and have one gradient in them, not two.
    length = len(template.form.terms) / 8 + any(len(key) == 2 and 1 in key for key in template.form.terms)
    return Column(which, fact, _COPY if len(which) == 3 else length * (_COROLLARY if template.is_corollary else _RAW))


@dataclass(frozen=True)
class CertificateSystem:
    goal: Goal
    columns: Sequence[Column]
    atoms: Sequence[int]  # those of all products; leaving out columns keeps the list, so that arrays stay aligned

    @classmethod
    def from_goal(cls, goal: Goal, facts: Iterable[FactId]) -> CertificateSystem:
        """The goal with those of `facts` that a proof could use."""
        columns = [build_column(goal, fact_id) for fact_id in facts]
        columns = _remove_duplicates([column_entry for column_entry in columns if column_entry.fact.form.terms])
        if goal.sign == ">" or any(
            () in form.terms for form in (goal.form, *(column_entry.fact.form for column_entry in columns))
        ):
            columns.append(Column(None, Fact(Form.from_constant(ONE), ">", "leftover"), _LEFTOVER))
        forms = [goal.form, *(column_entry.fact.form for column_entry in columns)]
        system = cls(goal, columns, sorted({a for form in forms for key in form.terms if len(key) == 2 for a in key}))
        while unused := system._find_zero_columns():
            system = system.select_columns(number for number in range(len(system.columns)) if number not in unused)
        return system

    def select_columns(self, numbers: Iterable[int]) -> CertificateSystem:
        return CertificateSystem(self.goal, [self.columns[number] for number in numbers], self.atoms)

    @cached_property
    def rows(self) -> dict[Key, Affine]:
        """The coefficient of each term in goal − Σ multiplier × fact."""
        rows: dict[Key, Affine] = {key: {CONSTANT: value} for key, value in self.goal.form.terms.items()}
        for number, entry in enumerate(self.columns):
            for key, value in entry.fact.form.terms.items():
                rows.setdefault(key, {})[number] = -value
        return rows

    @cached_property
    def coefficients(self) -> list[Coef]:
        """The distinct ones, the goal's first."""
        return list(
            dict.fromkeys([*self.goal.form.terms.values(), *(v for r in self.rows.values() for v in r.values())])
        )

    @cached_property
    def parameters(self) -> frozenset[int]:
        return frozenset().union(*map(find_parameters, self.coefficients))

    def must_vanish(self, key: Key) -> bool:
        """Whether no sum of squares can contain this term."""
        return len(key) < 2 or any((atom, atom) not in self.rows for atom in key)

    def _find_zero_columns(self) -> set[int]:
        """Columns whose multipliers must be zero, because nothing can cancel one of their terms."""
        unused: set[int] = set()
        for key, row in self.rows.items():
            if CONSTANT in row:
                continue
            signs = {
                value > 0 if isinstance(value, fmpq) and self.columns[number].fact.sign != "==" else None
                for number, value in row.items()
            }
            if self.must_vanish(key):
                unused.update(row if len(row) == 1 or signs in ({True}, {False}) else ())
            elif key[0] == key[1] and signs == {False}:
                unused.update(row)
        return unused


def _remove_duplicates(columns: Sequence[Column]) -> list[Column]:
    """The cheapest of each set of equal facts."""
    kept: dict[tuple[str, frozenset[Key]], list[Column]] = {}
    for column in sorted(columns, key=lambda column: column.cost):
        alike = kept.setdefault((column.fact.sign, frozenset(column.fact.form.terms)), [])
        if all(other.fact.form.terms != column.fact.form.terms for other in alike):
            alike.append(column)
    return [column for alike in kept.values() for column in alike]
