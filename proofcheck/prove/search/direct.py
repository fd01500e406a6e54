"""Proofs that need no SDP: a sum of squares, one fact, or facts whose multipliers the function values fix."""

from collections.abc import Iterator, Sequence

from proofcheck.budget import Deadline
from proofcheck.kernel.algebra.ratio import Coef
from proofcheck.kernel.algebra.region import Point
from proofcheck.kernel.lowering.forms import Form, Key
from proofcheck.kernel.proof.certificate import Identity
from proofcheck.prove.search.family import MultiplierFamily
from proofcheck.prove.search.selection import list_corollaries
from proofcheck.prove.search.sos_decomposition import SquareCompletion
from proofcheck.prove.search.system import CertificateSystem, Column, build_column

_FEW_COLUMNS = 6
_MAX_SINGLE_FACTS = 60


def _get_value_keys(form: Form) -> set[Key]:
    return {key for key in form.terms if len(key) == 1}


def _generate_single_facts(system: CertificateSystem, may_add_corollaries: bool) -> Iterator[tuple[Column, Coef]]:
    """Facts that have the goal's function values, or if it has none its terms, each with the multiplier that fits."""
    goal = system.goal
    values = _get_value_keys(goal.form)
    alike = [
        column_entry
        for column_entry in system.columns
        if column_entry.which and _get_value_keys(column_entry.fact.form) == values
    ][:_MAX_SINGLE_FACTS]
    if may_add_corollaries:
        beside = [
            column_entry.which
            for column_entry in (alike if values else system.columns[:_MAX_SINGLE_FACTS])
            if column_entry.which
        ]
        alike += [build_column(goal, fact_id) for fact_id in list_corollaries(goal, beside)]
    for column_entry in sorted(alike, key=lambda column_entry: column_entry.cost):
        selected = column_entry.fact.form
        if (
            _get_value_keys(selected) == values
            and selected.terms
            and (values or selected.terms.keys() <= goal.form.terms.keys())
        ):
            key = min(values or selected.terms)
            yield column_entry, goal.form.terms[key] / selected.terms[key]


def prove_without_solver(
    system: CertificateSystem, points: Sequence[Point], may_add_corollaries: bool, deadline: Deadline
) -> Identity | None:
    completion = SquareCompletion(system.goal, points, deadline)
    for term in _generate_single_facts(system, may_add_corollaries):
        if isinstance(result := completion.build_identity([term]), Identity):
            return result
    if (
        len(system.columns) <= _FEW_COLUMNS
        and (family := MultiplierFamily.from_system(system, deadline))
        and not family.free_columns
    ):
        result = completion.build_identity(zip(system.columns, family.get_constant_multipliers(), strict=True))
        return result if isinstance(result, Identity) else None
    return None
