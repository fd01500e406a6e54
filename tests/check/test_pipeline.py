"""The arguments of `decide`, and the order in which its results arrive."""

import subprocess
import sys
from dataclasses import replace

import pytest

from proofcheck import InputError, Scalars, define, indices, inner, lemma, norm2, points, sqrt, statement
from proofcheck.check import Options, decide, pipeline

u, v = points("u v")
FALSE = lemma("false", 2 * inner(u, v) == norm2(u) + norm2(v))
MISUSES = {
    "a statement": lambda: decide(statement(norm2(u) >= 0)),
    "a relation": lambda: decide(norm2(u) >= 0),
    "a number for options": lambda: decide(FALSE, 10),
    "one earlier lemma": lambda: decide(FALSE, earlier=FALSE),
    "a list for progress": lambda: decide(FALSE, progress=[]),
    "a text for timeout": lambda: Options(timeout="10"),
    "a negative seed": lambda: Options(seed=-1),
}


@pytest.mark.parametrize("name", MISUSES)
def test_misuse_raises_input_error(name):
    with pytest.raises(InputError):
        MISUSES[name]()


def test_refutation_arrives_before_its_repairs():
    updates = []
    result = decide(FALSE, progress=updates.append)
    assert result.repairs and updates[-1] == replace(result, repairs=())


def test_repairs_can_be_added_later():
    first = decide(FALSE, Options(repairs=False))
    assert first.verdict == "refuted" and not first.repairs
    assert pipeline.add_repairs(first, Options()).repairs == decide(FALSE).repairs


def test_pep_check_skips_a_proof_with_irrational_numbers():
    (k,), t = indices("k"), Scalars("t")
    result = decide(lemma("roots", t[30] >= 16, [define(t[0], 1), define(t[k + 1], (1 + sqrt(1 + 4 * t[k] ** 2)) / 2)]))
    assert result.verdict == "proved" and not result.fault


def test_results_and_options_load_no_solver():
    program = "import sys, proofcheck.check.consistency; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


def test_only_a_proved_result_is_true():
    assert decide(lemma("true", norm2(u) >= 0))
    assert not decide(FALSE, Options(repairs=False))
    assert not decide(FALSE, Options(timeout=0))
