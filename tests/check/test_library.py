"""The library's verdicts and constants, and the committed reports."""

import re
from functools import cache
from pathlib import Path

import pytest
import sympy

from proofcheck.budget import Deadline
from proofcheck.check import decide
from proofcheck.check.result import Outcome
from proofcheck.lemmas import svrg
from proofcheck.printing import format_text, to_sympy
from proofcheck.prove import prove
from proofcheck.store import files
from proofcheck.workspace.collect import load_library

REPORTS = Path(__file__).parents[2] / "reports"
LEMMAS = {claim.id: claim.lemma for topic in load_library().topics for claim in topic.claims}
L, mu, B, p = sympy.symbols("L mu B p")
CONSTANTS = {
    "basic.descent-lemma": L / 2,
    "gd.contraction-tight": (1 - mu / L) ** 2,
    "sgd.largest-step": 1 / (L * B),
    "svrg.cocoercivity": 2 * L,
    "svrg.young-constant": 1 / (4 * L),
    "svrg.inexact-descent": L + 1 / sympy.Symbol("alpha"),
    "svrg.step-range": 1 / (5 * L),
    "svrg.lyapunov-tight": (sympy.sqrt(2) - 1) / (2 * L),
}
EXPECTED_REPAIRS = {
    "svrg.variance-pointwise": "in expectation over the step's draws",
    "svrg.cocoercivity-squared": "without the square on",
    "svrg.lyapunov-misprinted": "with x_* for x_k in one term",
}


@cache
def read_reported_verdicts():
    rows = re.findall(
        r"^\| \[(.+?)\].*?\b(proved|refuted|undecided)\b", (REPORTS / "README.md").read_text(), re.MULTILINE
    )
    return {name.replace("\\", ""): verdict for name, verdict in rows}


def test_report_lists_every_lemma():
    assert list(read_reported_verdicts()) == list(LEMMAS), "run `python -m proofcheck` and commit reports/"


@pytest.mark.parametrize("name", LEMMAS)
def test_verdict_matches_report(name):
    lemma, result = LEMMAS[name], decide(LEMMAS[name])
    assert result.verdict == ("refuted" if name in EXPECTED_REPAIRS else "proved") == read_reported_verdicts()[name]
    assert lemma.erratum == (name in EXPECTED_REPAIRS)
    assert not result.fault
    assert "it was not derived from what it cites alone" not in result.remarks
    expected = Outcome.FAILED if lemma.erratum else Outcome.PASSED
    assert result.symbolic.outcome == result.adversarial.outcome == expected
    assert result.pep.outcome in (expected, Outcome.NOT_APPLICABLE)
    if name in CONSTANTS:
        assert sympy.simplify(to_sympy(result.constants[0].closed_form) - CONSTANTS[name]) == 0
    if name in EXPECTED_REPAIRS:
        assert result.repairs[0].change.startswith(EXPECTED_REPAIRS[name])
    saved = files.read_certificate(REPORTS / "certificates" / f"{name}.json")
    files.verify_certificate(saved)
    assert saved.statement == result.certificate.statement, "run `python -m proofcheck` and commit reports/"


@pytest.mark.parametrize("name", [name for name, lemma in LEMMAS.items() if lemma.by is not None and not lemma.find])
def test_lemma_is_proved_without_citations(name):
    assert prove(LEMMAS[name].statement, Deadline.after(60)).proof


def test_exam_constants_are_derived():
    result = decide(svrg.proof_constants)
    assert [to_sympy(constant.chosen) for constant in result.constants] == [1 / (5 * L), 1 / (4 * L), 1 / (4 * L * p)]
    for condition in ("βp − α ≥ 0", "1 − 2αL − 2βLp ≥ 0", "α − γ − αγL ≥ 0"):
        assert condition in result.remarks[0]


def test_lyapunov_repair_matches_library():
    repair = decide(svrg.lyapunov_misprinted).repairs[0]
    assert format_text(repair.proved.statement.claim) == format_text(svrg.lyapunov.statement.claim)
