"""The table of α, β and γ that opens the library's report."""

from dataclasses import replace
from fractions import Fraction
from math import sqrt

import pytest
from proofcheck.lemmas.figures import build_index_section, svrg_constants
from proofcheck.lemmas.notation import L

from proofcheck import sqrt as root
from proofcheck.check.result import Constant, Result
from proofcheck.lemmas import svrg
from proofcheck.report.blocks import Figure, TableBlock
from proofcheck.report.markdown import Markdown


def build_results(young_parameter):
    chosen = [1 / (5 * L), young_parameter, 1 / (4 * L * svrg.p)]
    finds = svrg.proof_constants.find
    constants = tuple(Constant(find, chosen=value.node) for find, value in zip(finds, chosen, strict=True))
    longest = replace(Constant(svrg.lyapunov_tight.find[0]), closed_form=((root(2) - 1) / (2 * L)).node)
    results = [Result(svrg.proof_constants, constants=constants), Result(svrg.lyapunov_tight, constants=(longest,))]
    return {result.lemma.id: result for result in results}


def test_cvxpy_values_at_other_parameters():
    expected = [1 / 12, 1 / 3, 1 / 15, (sqrt(2) - 1) / 6]
    assert svrg_constants.solve_constants(Fraction(3), Fraction(1, 4)) == pytest.approx(expected, rel=1e-6)


def test_section_has_the_table_and_the_plot():
    blocks, errors = build_index_section(build_results(1 / (4 * L)))
    (table,) = (block for block in blocks if isinstance(block, TableBlock))
    assert not errors and len(table.rows) == 12
    assert all(row[4] == row[5] and row[6] == ["0.000000"] for row in table.rows)
    assert [block.name for block in blocks if isinstance(block, Figure)] == ["region"]
    assert "γ = 0.20711 at β = 0.5" in Markdown().render(blocks)


def test_wrong_derived_value_is_an_internal_error(monkeypatch):
    monkeypatch.setattr(svrg_constants, "SAMPLE_POINTS", svrg_constants.SAMPLE_POINTS[:1])
    _, errors = svrg_constants.build_section(build_results(1 / (3 * L)))
    assert len(errors) == 1 and errors[0].startswith("α is 0.3333333 as derived but 0.25 by cvxpy")
