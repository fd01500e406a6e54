"""sympy and cvxpy repeat the checks, and a disagreement with either is an internal error."""

from dataclasses import replace

import cvxpy
import pytest

from proofcheck import convex, function, inner, lemma, norm2, parameters, points, smooth
from proofcheck.check import Options, cross_check, decide, verdict
from proofcheck.kernel.proof import argument
from proofcheck.kernel.proof.certificate import Identity
from proofcheck.sdp import conic

(L,), (u, v) = parameters("L"), points("u v")
f = function("f", convex, smooth(L))
TRUE = lemma("true", norm2(f.grad(u) - f.grad(v)) <= L * inner(f.grad(u) - f.grad(v), u - v))
FALSE = lemma("false", 2 * norm2(f.grad(u) - f.grad(v)) <= L * inner(f.grad(u) - f.grad(v), u - v))
OPTIONS = Options(cross_check=True, repairs=False)


@pytest.mark.parametrize(("claim", "expected"), [(TRUE, "proved"), (FALSE, "refuted")])
def test_pep_check_is_solved_through_cvxpy(monkeypatch, claim, expected):
    problems, solve = [], cvxpy.Problem.solve
    monkeypatch.setattr(cvxpy.Problem, "solve", lambda self, *a, **k: problems.append(self) or solve(self, *a, **k))
    assert "cvxpy" not in decide(claim, Options(repairs=False)).pep.detail and not problems
    result = decide(claim, OPTIONS)
    assert result.verdict == expected and "cvxpy" in result.pep.detail and problems
    assert ("sympy expanded" in result.symbolic.detail) == (expected == "proved")


def inject_wrong_multipliers(monkeypatch):
    """Make the search double every multiplier, and the kernel accept any identity."""
    prove = verdict.prove

    def double_multipliers(leaf):
        if not isinstance(leaf, Identity):
            return leaf
        return replace(leaf, multipliers=tuple((fact, 2 * value) for fact, value in leaf.multipliers))

    def prove_wrongly(*arguments, **options):
        attempt = prove(*arguments, **options)
        cases = [replace(c, arguments=tuple(map(double_multipliers, c.arguments))) for c in attempt.proof.cases]
        monkeypatch.setattr(argument, argument._check_identity.__name__, lambda *_: None)
        return replace(attempt, proof=replace(attempt.proof, cases=tuple(cases)))

    monkeypatch.setattr(verdict, "prove", prove_wrongly)


@pytest.mark.parametrize("is_enabled", [False, True])
def test_sympy_detects_an_identity_that_a_faulty_kernel_accepts(monkeypatch, is_enabled):
    inject_wrong_multipliers(monkeypatch)
    claim = lemma("tangent", f(u) >= f(v) + inner(f.grad(v), u - v))
    result = decide(claim, Options(cross_check=is_enabled))
    assert result.verdict == ("undecided" if is_enabled else "proved")
    assert ("sympy rejects an identity" in result.fault) == is_enabled


@pytest.mark.parametrize(("claim", "margin"), [(TRUE, 0.5), (FALSE, 0.0)])
def test_solver_disagreement_is_an_internal_error(monkeypatch, claim, margin):
    measure = cross_check.pep.margin

    def measure_wrongly(statement, **options):
        return margin if options.get("solver") is conic.solve else measure(statement, **options)

    monkeypatch.setattr(cross_check.pep, measure.__name__, measure_wrongly)
    result = decide(claim, OPTIONS)
    assert result.verdict == "undecided" and "by cvxpy" in result.fault
