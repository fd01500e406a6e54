"""A printed proof has no repeated fact, unused step or undefined name."""

import re

import pytest

from proofcheck.check import decide
from proofcheck.lemmas import svrg
from proofcheck.report import plain
from proofcheck.report.blocks import Notation
from proofcheck.report.proof import describe_proof


@pytest.fixture(scope="module")
def lines():
    certificate = decide(svrg.lyapunov).certificate
    return plain.render_lines(describe_proof(certificate.statement, certificate.proof, Notation()))


def test_each_fact_is_listed_once(lines):
    reasons = [line.partition(" is, by ")[2] for line in lines if " is, by " in line]
    assert len(reasons) == len(set(reasons)) > 5


def test_each_printed_step_is_used(lines):
    text = "\n".join(lines)
    assert set(re.findall(r"^Step (\d+)", text, re.MULTILINE)) == set(re.findall(r"by step (\d+)", text)) != set()


def test_names_come_from_the_statement(lines):
    assert not re.search(r"noise|mean\(|_m\b|_\{m", "\n".join(lines))
