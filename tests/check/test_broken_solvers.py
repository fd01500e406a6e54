"""A solver that breaks down may cost a verdict, but never gives a wrong one or a traceback."""

from types import SimpleNamespace

import clarabel
import pytest

from proofcheck.check import Options, decide
from proofcheck.lemmas import gd, svrg


class PanicException(BaseException):
    """Named like the exception in which a panic in Rust arrives."""


def raise_panic(*_):
    raise PanicException


def build_constant_solver(value):
    def solver(_, costs, __, offsets, *___):
        answer = SimpleNamespace(x=[value] * len(costs), z=[value] * len(offsets), obj_val_dual=value, status="Solved")
        return SimpleNamespace(solve=lambda: answer)

    return solver


@pytest.mark.parametrize("solver", [raise_panic, build_constant_solver(float("nan")), build_constant_solver(1.0)])
@pytest.mark.parametrize(
    "lemma", [gd.best_step, gd.contraction_tight, svrg.cocoercivity_squared], ids=lambda lemma: lemma.id
)
def test_broken_solver_gives_no_wrong_verdict(monkeypatch, solver, lemma):
    monkeypatch.setattr(clarabel, "DefaultSolver", solver)
    result = decide(lemma, Options(timeout=2))
    assert result.verdict in ("undecided", "refuted" if lemma.erratum else "proved")
    assert not result.fault
