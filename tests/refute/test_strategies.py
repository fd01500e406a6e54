"""The strategies, used as a user would to test their own code."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import find, given, settings

from benchmarks.bug_detection import OPTIMIZERS, detect_bugs
from proofcheck import InputError, lemma, statement
from proofcheck.strategies import instances
from tests.refute.claims import GD, PROX_SVRG, TRUE, C, K, L, R, T, c, f, g, gamma, gap, m, u, x

RATE = lemma("rate", gap(f, x[K]) <= L * R**2 / (2 * K), GD)
quick = settings(max_examples=25, deadline=None, derandomize=True, database=None)


def measure_violation(case, step):
    objective, point = case.function(f), case.value(x[0])
    for _ in range(case.indices["K"]):
        point = point - step / case.value(L) * objective.grad(point)
    return objective(point) - objective(case.value(f.minimizer())) - case.right


@quick
@given(instances(RATE))
def test_correct_method_satisfies_bound(case):
    assert measure_violation(case, 1) <= 1e-9
    assert measure_violation(case, 1) == pytest.approx(case.left - case.right, abs=1e-9)
    assert case.evaluation.holds


def test_incorrect_method_fails_on_small_instance():
    case = find(
        instances(RATE), lambda case: measure_violation(case, 2.5) > 1e-9, settings=settings(quick, max_examples=100)
    )
    assert case.dimension == 1
    assert repr(case).startswith("Case(f(x) = ")


@quick
@given(instances(statement((m + g)(x[1]) >= (m + g)((m + g).minimizer()), PROX_SVRG).setting, dimensions=[3]))
def test_components_and_proximal_maps(case):
    mean_function, best, step = case.function(m), case.value((m + g).minimizer()), case.value(gamma)
    assert np.mean([component.grad(best) for component in mean_function], axis=0) == pytest.approx(
        mean_function.grad(best)
    )
    assert case.function(g).prox(step, best - step * mean_function.grad(best)) == pytest.approx(best)


@settings(quick, max_examples=5)
@given(instances(statement(T(C.project(u)) == u), dimensions=[2]))
def test_operators_sets_and_misuse(case):
    assert case.function(T)(case.function(C).prox(1, case.value(u))) == pytest.approx(case.left)
    for misuse in (
        lambda: case.function(T)([1.0]),
        lambda: case.function(T)([np.nan, 0]),
        lambda: case.function(C).prox(0, [0, 0]),
        lambda: case.function(u),
        lambda: case.value(T),
        lambda: case.value(c),
    ):
        with pytest.raises(InputError):
            misuse()


def test_bad_arguments():
    for bad in (
        lambda: instances("rate"),
        lambda: instances(TRUE["identity"], dimensions=[0]),
        lambda: instances(statement(c > 0, [c > 1, c < 0])),
    ):
        with pytest.raises(InputError):
            bad()


def test_subtle_momentum_bugs_are_detected_and_correct_code_passes():
    nesterov = next(optimizer for optimizer in OPTIMIZERS if optimizer.name == "Nesterov")
    bugs = ({"step": 0.5}, {"momentum": 0.9}, {"constant": 0.5})
    assert list(detect_bugs(replace(nesterov, bugs=bugs), range(1), 60)) == [[False, True, True, True]]
