"""The terminal and JSON layouts, on results that are built without a search."""

import json
from dataclasses import replace
from fractions import Fraction

from proofcheck.kernel.syntax import build
from proofcheck.notes import Problem, Reading, SourceLocation
from proofcheck.notes.document_model import Hypothesis, Theorem
from proofcheck.report import machine
from proofcheck.report.terminal import OrderedOutput, Terminal
from proofcheck.workspace.checking import CheckedClaim
from proofcheck.workspace.claims import Claim
from tests.report.results import result


def make_place(line):
    return SourceLocation("paper.tex", line, 3, 4, "a < b")


def make_checked(line, sample=None, theorem_line=None, **reading_fields):
    """Return the stored result `sample` as a relation on `line`, or an unread relation if `sample` is None."""
    outcome = None if sample is None else result(sample, erratum=False)
    lemma = None if outcome is None else outcome.lemma
    problem = None if sample else Problem("'z' was never declared", make_place(line), fix="points z")
    theorem = theorem_line and Theorem(f"Theorem {theorem_line}", make_place(theorem_line))
    reading = Reading(f"paper.tex:{line}", make_place(line), lemma, problem, theorem=theorem, **reading_fields)
    return CheckedClaim(Claim(reading.id, "paper.tex", line, lemma, reading, needs_infer_in="paper.tex"), outcome)


def test_summary_groups_by_theorem_and_lists_unchecked_lines():
    outcomes = [make_checked(2, "square"), *(make_checked(line, "false", 10) for line in (14, 15))]
    outcomes += [make_checked(16, None, 10), make_checked(17, None, 10), make_checked(31, "square", 30)]
    assert Terminal().format_report(outcomes)[-8:] == [
        "Outside any theorem (paper.tex): 1 claim: 1 proved",
        "Theorem 10 (paper.tex:10): 4 claims: 2 refuted, 2 unread",
        "   = first error: line 14",
        "   = not checked: lines 16, 17 (unread)",
        "Theorem 30 (paper.tex:30): 1 claim: 1 proved",
        "Only relations in display math are checked; inline math and the reasoning in prose are not.",
        "",
        "6 claims: 2 proved, 2 refuted, 2 unread",
    ]
    assert "| Theorem 10 | paper.tex:10 |" in machine.format_job_summary(outcomes)


def test_unread_claim_prints_setting_line_and_infer():
    output = "\n".join(Terminal().format_report([make_checked(3)]))
    assert "% proofcheck: points z" in output
    assert "% proofcheck: infer" in output


def test_streamed_lines_equal_batch_output_in_any_order():
    first, second = replace(make_checked(1, "false"), follows_from="other.tex:9"), make_checked(2, "square")
    output = OrderedOutput(Terminal())
    assert output.add_update(1, second) == []
    early_lines = output.add_update(0, replace(first, follows_from=""), is_final=False)
    assert early_lines[0] == "refuted: paper.tex:1"
    assert "the left side is" in early_lines[-1]
    lines = [*early_lines, *output.add_update(0, first), *output.format_summary([first, second])]
    assert lines == Terminal().format_report([first, second])


def test_json_has_hypotheses_cause_and_values_of_unknowns():
    checked = make_checked(5, "square", hypotheses=(Hypothesis("let L > 0", "paper.tex", None),))
    some = ((build.make_leaf("param", "C"), build.make_node("div", build.make_leaf("param", "L"), 2)),)
    chosen = ((build.make_leaf("param", r"\gamma"), build.num(Fraction(3, 2))),)
    checked = replace(checked, result=replace(checked.result, some=some, chosen=chosen), follows_from="paper.tex:1")
    (entry,) = json.loads(machine.format_json([checked]))["claims"]
    assert entry["hypotheses"] == [{"statement": "let L > 0", "file": "paper.tex", "line": None}]
    assert (entry["some"], entry["chosen"], entry["follows_from"]) == ({"C": "L/2"}, {"gamma": "3/2"}, "paper.tex:1")
    assert {"   = with C = L/2", "   = chosen: γ = 3/2"} <= set(Terminal().format_report([checked]))


def test_job_summary_stays_within_size_limit():
    summary = machine.format_job_summary([replace(make_checked(1), follows_from="x" * 10**5)] * 20)
    assert len(summary.encode()) < 2**20
    assert summary.endswith("The step's log has the rest.\n")
