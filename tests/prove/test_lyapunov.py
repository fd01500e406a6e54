"""The Lyapunov search, and proofs from earlier lines."""

import pytest

from benchmarks.discovery import SMOOTH, THEOREMS, read_lemmas
from proofcheck.api.lemma import Citation
from proofcheck.budget import Deadline
from proofcheck.printing import format_text
from proofcheck.prove import prove


def prove_text(setting, claim, earlier=()):
    *lines, lemma = read_lemmas(setting, *earlier, claim)
    citations = [Citation(f"line {number}", line.statement.claim) for number, line in enumerate(lines)]
    return prove(lemma.statement, Deadline.after(60), earlier=citations)


@pytest.mark.parametrize("name", ["heavy-ball-decreasing", "fast-extragradient", "proximal-point-residual"])
def test_theorem_is_proved_by_a_lyapunov_function(name):
    assert prove_text(*THEOREMS[name]).proof.steps[-1].name == "the Lyapunov function"


def test_norm_of_a_linear_operator_is_used():
    assert prove_text(*THEOREMS["chambolle-pock"]).proof


def test_same_seed_gives_the_same_potential():
    first, second = (prove_text(*THEOREMS["anchored-resolvent"]).proof.steps[-1].relation for _ in range(2))
    assert first == second
    assert format_text(first) == "n(1 + n)‖x_n − y_n‖² + (1 + n)⟨x_n − y_n, x_n − x_0⟩ ≤ 0"


def test_bound_slightly_below_the_tight_one_is_not_proved():
    setting, claim = THEOREMS["anchored-resolvent"]
    attempt = prove_text(setting, claim.replace(r"\frac{1}", r"\frac{0.999}"))
    assert attempt.proof is None
    assert not attempt.out_of_time
    assert attempt.evidence.templates


def test_partial_sum_in_a_hypothesis_bounds_its_last_term():
    assert prove_text("let b_k \\ge 0\nassume \\sum_{j=0}^k b_j \\le 3", r"b_{k+2} \le 3").proof


def test_needed_line_is_cited_after_many_later_lines(monkeypatch):
    monkeypatch.setattr("proofcheck.prove.lyapunov.search.generate_candidates", lambda *_: iter(()))
    setting = SMOOTH + "points x_k\n" + r"define x_{k+1} = x_k - \frac{1}{L} \nabla f(x_k)"
    claim = r"f(x_k) - f(x_*) \le \frac{L}{4k + 2} \|x_0 - x_*\|^2"
    potential = r"2 (#) L (f(x_{#}) - f(x_*)) + L^2 \|x_{#} - x_*\|^2 + (#)(# + 1) \|\nabla f(x_{#})\|^2"
    decrease = rf"{potential.replace('#', 'k+1')} \le {potential.replace('#', 'k')}"
    others = [rf"\|x_{{k+1}} - x_*\|^2 \le {factor} \|x_k - x_*\|^2" for factor in range(1, 9)]
    assert prove_text(setting, claim, others).proof is None
    assert prove_text(setting, claim, [decrease, *others]).proof
