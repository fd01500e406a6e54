"""The conditions on its constants under which an author's argument goes through.

The argument may add up its cited relations and drop squared norms that are written in them, and nothing else. That is
linear algebra: the conditions say that the multipliers are not negative.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from flint import fmpq

from proofcheck.api.lemma import Citation
from proofcheck.budget import Deadline, raise_recursion_limit
from proofcheck.kernel.algebra import ratio
from proofcheck.kernel.algebra.ratio import Coef
from proofcheck.kernel.algebra.region import Constraint, Region
from proofcheck.kernel.lowering.forms import ONE, Form, combine_linearly
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import Node, walk_subtrees
from proofcheck.kernel.syntax.statement import Statement
from proofcheck.prove.layout import UnrollingView, lay_out_cases
from proofcheck.prove.search_state import SearchState
from proofcheck.prove.strategy import list_claim_indices, prove_citations

Row = dict[int, Coef]  # an affine function of the multipliers, by their numbers; _CONSTANT holds its constant term
_CONSTANT = -1
_MAX_ROWS = 200


@dataclass(frozen=True)
class Conditions:
    nonnegative: Sequence[Coef]
    region: Region
    parameters: Sequence[Node]


@raise_recursion_limit()
def derive_conditions(statement: Statement, by: Sequence[Citation], deadline: Deadline, seed: int) -> Conditions | None:
    state = SearchState(statement, deadline, seed)
    relations = [statement.claim, *(citation.relation for citation in by if citation.relation)]
    squares = [node for node in walk_subtrees(*relations) if node.op == "pow" and node.args[0].op == "norm"]
    dropped = [Citation("a square", build.make_node("ge", s, 0)) for s in squares if s.free <= statement.claim.free]
    cited = prove_citations(state, [*by, *dropped], share=1)
    drafts = lay_out_cases(
        state.build_claim_target(list_claim_indices(statement)[0]), state.steps, cited, UnrollingView()
    )
    if not drafts or not drafts[-1] or not isinstance(goals := drafts[-1].goals, list) or len(goals) != 1:
        return None
    problem = goals[0].problem
    # A relation that is cited both as it stands and in expectation gives the same form twice.
    forms = list({repr(sorted(f.form.terms.items())): f for f in problem.facts if f.premise is not None}.values())
    signed: list[Row] = [{number: ONE} for number, fact in enumerate(forms) if fact.sign != "=="]
    rows = _apply_equations(goals[0].form, [fact.form for fact in forms], signed, problem.region)
    rows = rows and _eliminate_free_multipliers(rows, problem.region)
    if rows is None:
        return None
    return Conditions(
        _select_essential([row.get(_CONSTANT, fmpq()) for row in rows], problem.region),
        problem.region,
        problem.symbols.parameters,
    )


def _apply_equations(goal: Form, facts: Sequence[Form], rows: list[Row], region: Region) -> list[Row] | None:
    """Match every coefficient of the goal, and put the result into the rows that must not be negative."""
    keys = sorted({key for form in (goal, *facts) for key in form.terms})

    def leftover(key: tuple[int, ...]) -> Row:
        entries = {_CONSTANT: goal.terms.get(key, fmpq())}
        entries.update({number: -fact.terms[key] for number, fact in enumerate(facts) if key in fact.terms})
        return {number: value for number, value in entries.items() if value != 0}

    equations, rows = [leftover(key) for key in keys if key], [*rows, leftover(())]
    while equations := [equation for equation in equations if equation]:
        pivots = [(e, n) for e in equations for n in e if n != _CONSTANT and region.implies(e[n], "!=")]
        if not pivots:
            return None
        equation, number = min(pivots, key=lambda pivot: (len(pivot[0]), not isinstance(pivot[0][pivot[1]], fmpq)))
        equations, rows = ([_cancel_unknown(row, equation, number) for row in group] for group in (equations, rows))
    return rows


def _cancel_unknown(row: Row, other: Row, number: int) -> Row:
    return combine_linearly([(ONE, row), (-row[number] / other[number], other)]) if number in row else row


def _eliminate_free_multipliers(rows: list[Row], region: Region) -> list[Row] | None:
    """Fourier–Motzkin elimination of the multipliers that are still free."""
    while free := sorted({number for row in rows for number in row} - {_CONSTANT}):
        number = min(free, key=lambda n: sum(n in row for row in rows))
        rising = [row for row in rows if number in row and region.implies(row[number], ">")]
        falling = [row for row in rows if number in row and region.implies(-row[number], ">")]
        rest = [row for row in rows if number not in row]
        if len(rising) + len(falling) + len(rest) < len(rows) or len(rising) * len(falling) > _MAX_ROWS:
            return None
        rows = rest + [_cancel_unknown(low, high, number) for low in rising for high in falling]
    return rows


def _select_essential(values: Sequence[Coef], region: Region) -> list[Coef]:
    """The conditions without their positive factors, and without those that the others imply."""
    kept = list(
        dict.fromkeys(_strip_positive_factors(value, region) for value in values if not region.implies(value, ">="))
    )
    for value in sorted(kept, key=lambda value: -len(repr(value))):
        others = [other for other in kept if other != value]
        if region.add_constraints(*(Constraint(other, ">=") for other in others)).implies(value, ">="):
            kept = others
    return kept


def _strip_positive_factors(value: Coef, region: Region) -> Coef:
    for side, direction in zip(ratio.split_fraction(value), (-1, 1), strict=True):
        for factor, power in ratio.factor_polynomial(side)[1]:
            for signed in (factor, -factor):
                if region.implies(signed, ">"):
                    value = value * signed ** (direction * power)
    numerator = ratio.split_fraction(value)[0]
    return value / abs(ratio.factor_polynomial(numerator)[0])
