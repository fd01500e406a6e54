"""Repairs are those that an author would make."""

import pytest

from proofcheck import Lemma
from proofcheck.check import decide
from proofcheck.notes import read_relation
from proofcheck.printing import format_text
from proofcheck.report.blocks import Notation
from proofcheck.report.plain import render_inline
from proofcheck.report.repairs import describe_repair

SETTING = r"""
let L > 0
f is convex, L-smooth
points x, y
x_* minimizes f
define x^+ = x - \frac{1}{L} \nabla f(x)
define y^+ = y - \frac{3}{L} \nabla f(y)
"""


def list_repairs(tex):
    statement = read_relation(tex, SETTING)
    result = decide(Lemma("claim", statement))
    assert result.verdict == "refuted"
    return statement, result.repairs


@pytest.mark.parametrize(
    ("tex", "expected"),
    [
        (r"f(x^+) \le f(x) - \frac{1}{L} \|\nabla f(x)\|^2", "with 1/(2L) for 1/L"),
        (r"f(y) \ge f(x) - \langle \nabla f(x), y - x \rangle", "with ⟨∇f(x), y − x⟩ for −⟨∇f(x), y − x⟩"),
    ],
)
def test_constant_or_sign_comes_first(tex, expected):
    statement, repairs = list_repairs(tex)
    assert render_inline(describe_repair(repairs[0], statement, Notation())) == expected


@pytest.mark.parametrize("tex", [r"f(y^+) \le f(y)", r"f(y) - f(x_*) \le \|\nabla f(x)\|^2 + \|x - x_*\|^2"])
def test_no_repair_is_vacuous(tex):
    claims = [format_text(repair.proved.statement.claim) for repair in list_repairs(tex)[1]]
    assert not any(claim.startswith("f(x_*)") for claim in claims)
