"""Rates that hold for their first steps only."""

from benchmarks.discovery import SMOOTH, read_lemmas
from proofcheck.budget import Deadline
from proofcheck.check.discovery.diagnostics import describe_undecided
from proofcheck.check.late_failures import find_late_counterexample
from proofcheck.invariant_search import check_counterexample

DESCENT = SMOOTH + "points x_k\n" + r"define x_{k+1} = x_k - \frac{1}{L} \nabla f(x_k)"


def bound_gap(factor):
    (lemma,) = read_lemmas(DESCENT, rf"f(x_k) - f(x_*) \le {factor} \|x_0 - x_*\|^2")
    return lemma.statement


def test_rate_that_first_fails_after_a_hundred_steps_is_refuted():
    statement = bound_gap(r"\frac{30 L}{(k+1)^2}")
    instance = find_late_counterexample(statement, Deadline.after(60), 0)
    assert check_counterexample(statement, instance).holds is False
    assert instance.indices["k"] > 118  # the worst case is L/(4k + 2)


def test_true_rate_has_no_late_counterexample():
    assert find_late_counterexample(bound_gap(r"\frac{L}{k+1}"), Deadline.after(60), 0) is None


def test_diagnostics_list_the_worst_ratios_and_warn_of_a_rising_one():
    (remark,) = describe_undecided(bound_gap(r"\frac{30 L}{(k+1)^2}"), None, Deadline.after(60), 0)
    assert "k = 1…10" in remark
    assert ", ".join(f"{(k + 1) ** 2 / (30 * (4 * k + 2)):.4g}" for k in (1, 2, 3)) in remark
    assert "may fail at a later step" in remark


def test_diagnostics_name_the_first_violated_step():
    (remark,) = describe_undecided(bound_gap(r"\frac{L}{(k+1)^2}"), None, Deadline.after(60), 0)
    assert "exceeds 1 at k = 3" in remark
