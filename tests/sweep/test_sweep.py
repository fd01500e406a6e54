import json
import math
import time
from fractions import Fraction

import numpy as np
import pytest

from proofcheck import (
    InputError,
    Points,
    convex,
    define,
    function,
    greatest,
    indices,
    least,
    lemma,
    norm2,
    parameters,
    smooth,
    sqrt,
)
from proofcheck.lemmas import gd, proximal, svrg
from proofcheck.pep import worst_case
from proofcheck.sweep import Cell, sweep
from proofcheck.sweep.axes import format_number, parse_axes

L, gamma, mu, tau, unused = parameters("L gamma mu tau unused")
k, N = indices("k N")
x, f = Points("x"), function("f", convex, smooth(L))
METHOD = [gamma > 0, define(x[k + 1], x[k] - gamma * f.grad(x[k]))]
START = norm2(x[0] - f.minimizer())
GAP = f(x[N]) - f(f.minimizer())
DESCENT = lemma("descent", f(x[k + 1]) <= f(x[k]), METHOD)


def tight(step, count):
    return max(Fraction(1, 2) / (2 * count * step + 1), (1 - step) ** (2 * count) / 2)


def of_gap(over, **options):
    return sweep(GAP, over, given=METHOD, per=START, **{"at": {L: 1}, **options})


def statuses(result):
    return [cell.status for cell in result.cells]


def test_encloses_known_worst_case_with_any_number_of_jobs():
    first, three = (of_gap({gamma: "0.5:1.9:3", N: range(1, 4)}, jobs=jobs) for jobs in (1, 3))
    assert first == three and first.values.shape == (3, 3)
    for (step, count), cell in first:
        assert cell.lower <= tight(step, count) <= cell.upper <= cell.lower * (1 + Fraction(1, 10**6))
        assert float(cell.lower) <= cell.estimate <= float(cell.upper)
    assert first[1.2, 2] is first.cells[4]


def test_floats_claim_no_bounds():
    result = of_gap({N: [1, 4]}, at={L: 1, gamma: 1}, certified=False)
    assert result.values == pytest.approx([1 / 6, 1 / 18], rel=1e-6)
    assert all(cell.lower is None and cell.upper is None for cell in result.cells)
    assert "not certified" in str(result) and json.loads(result.to_json())["certified"] is False


def unrolled(count):
    g = function("g", convex, smooth(1))
    point = x[0]
    for _ in range(count):
        point = point - g.grad(point)
    return g(point) - g(g.minimizer()), [norm2(x[0] - g.minimizer()) <= 1]


@pytest.mark.parametrize("make", [unrolled, lambda count: worst_case(*unrolled(count))])
def test_function_of_swept_value(make):
    assert sweep(make, {"n": "1:3"}).values == pytest.approx([1 / 6, 1 / 10, 1 / 14], rel=1e-6)


def test_point_that_crashes_or_hangs_fails_only_its_cell():
    def make(count):
        while count == 3:
            time.process_time()
        return unrolled(2 // (2 - count))

    result = sweep(make, {"n": [1, 2, 3]}, timeout=0.5)
    assert statuses(result) == ["bounded", "failed", "failed"]
    assert "ZeroDivisionError" in result[2].note and "timeout" in result[3].note


@pytest.mark.parametrize("certified", [True, False])
def test_unbounded_and_infeasible_cells(certified):
    claim = lemma("far", norm2(x[N] - f.minimizer()) <= tau * (f(x[0]) - f(f.minimizer())), METHOD, find=least(tau))
    result = sweep(claim, {gamma: [0, 1], N: [-1, 1]}, at={L: 1}, certified=certified)
    assert statuses(result) == ["infeasible"] * 3 + ["unbounded"]
    assert np.isnan(result.values).all() and "γ > 0" in result[0, 1].note


def test_unknown_that_enters_nonlinearly():
    certified, floats = (sweep(DESCENT, {L: [1, 4]}, find=greatest(gamma), certified=first) for first in (True, False))
    assert all(cell.lower <= 2 / value < cell.upper for (value,), cell in certified)
    assert floats.values == pytest.approx([2, 0.5], rel=1e-5)


def test_verdicts_leave_other_parameters_free():
    assert statuses(sweep(DESCENT, {gamma: [2, 2.01]}, at={L: 1})) == ["proved", "refuted"]
    assert statuses(sweep(gd.contraction, {L: [1, 2]})) == ["proved", "proved"]
    assert statuses(sweep(gd.contraction_tight, {"rho": [0.24, 0.25]}, at={L: 2, mu: 1})) == ["refuted", "proved"]


def test_ratio_and_slack():
    ratios = sweep(proximal.gradient_rate, {k: "0:2"}, at={L: 1, gamma: 1}, measure="ratio")
    assert ratios.values == pytest.approx([math.nan, 0.5, 0.5], nan_ok=True)
    for claim in (GAP <= 1, 1 >= GAP):
        slack = sweep(claim, {N: [1]}, given=[METHOD, START <= 1], at={L: 1, gamma: 1}, measure="slack")[1]
        assert slack.lower <= Fraction(5, 6) <= slack.upper


def test_given_value_replaces_fixed_value_and_unrelated_names_need_none():
    result = sweep(GAP, {L: [2]}, given=[METHOD, L == 1, gamma == 1 / L, unused > 0], per=START, at={N: 1})
    assert result.values == pytest.approx([2 / 6])


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ("0.1:0.3:3", "0.1 0.2 0.3"),
        (np.linspace(0.1, 0.4, 4), "0.1 0.2 0.3 0.4"),
        (np.arange(1, 3), "1 2"),
        ("3:1", "3 2 1"),
        ("0:1:4", "0 1/3 2/3 1"),
        ("1e-3, 3/2,100,1.5", "0.001 1.5 100"),
    ],
)
def test_values_are_exact(values, expected):
    assert " ".join(map(format_number, parse_axes({"a": values})[0].values)) == expected


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: of_gap({"gama": [1]}), "gama is no parameter.*L, N, gamma"),
        (lambda: of_gap({gamma: [1]}), "no value for N"),
        (lambda: of_gap({gamma: [1], N: [1]}, at={}), "no value for L"),
        (lambda: of_gap({gamma: [1], N: [1, 1.5]}), "N is an index"),
        (lambda: of_gap({gamma: [1], "γ": [1]}), "twice"),
        (lambda: of_gap({L: [1]}), "twice"),
        (lambda: sweep(GAP, {L: [2], N: [1]}, given=[METHOD, gamma * L == 1]), "no value for gamma"),
        (lambda: of_gap({}), "one or two"),
        (lambda: of_gap({gamma: []}), "no values"),
        (lambda: of_gap({gamma: 1}), "as a list"),
        (lambda: of_gap({gamma: [math.nan]}), "nan"),
        (lambda: of_gap({gamma: "0.1:2"}), "not a range"),
        (lambda: of_gap({gamma: "0:1:1"}), "not a range"),
        (lambda: of_gap({gamma: "1/0"}), "not a number"),
        (lambda: of_gap({gamma: "1e999999999"}), "not a number"),
        (lambda: of_gap({N: "1:99999999999999"}), "at most 10000"),
        (lambda: of_gap({N: "1:101", gamma: "1:100"}), "at most 10000"),
        (lambda: of_gap({2 * gamma: [1]}), "an expression"),
        (lambda: of_gap({gamma: [1]}, jobs=0), "jobs"),
        (lambda: sweep("gd", {gamma: [1]}), "a sweep takes"),
        (lambda: sweep(svrg.proof_constants, {L: [1]}), "choose one"),
        (lambda: sweep(gd.contraction_tight, {L: [1]}, measure="ratio"), "give rho a value"),
        (lambda: sweep(DESCENT, {gamma: [1]}, find=greatest(gamma)), "cannot have a value"),
    ],
)
def test_misuse_is_explained(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_printed_bounds_are_rounded_outwards():
    assert str(Cell("bounded", Fraction(2, 3), Fraction(2, 3))) == "[0.66666666, 0.66666667]"
    assert str(Cell("bounded", None, Fraction(-1, 3))) == "[?, -0.33333333]"


def test_plots_show_numbers_and_cells_without_one():
    result = of_gap({N: [1, 2], gamma: "0:1.4:8"}, certified=False)
    lines = {line.get_label(): line for line in result.plot().axes[0].lines}
    assert lines["N = 2"].get_ydata() == pytest.approx(result.values[1], nan_ok=True)
    assert list(lines["infeasible"].get_xdata()) == [0, 0]
    grid = sweep(gd.contraction_tight, {mu: "1:8", L: "2:9"}, certified=False)
    drawn = grid.plot().axes[0].collections[0].get_array().filled(math.nan)
    assert drawn == pytest.approx(grid.values.T, nan_ok=True)


def build_descent(step_size):
    f, x = function("f", convex, smooth(1)), Points("x")
    method = define(x[k + 1], x[k] - step_size * f.grad(x[k]))
    return f(x[3]) - f(f.minimizer()), [method, norm2(x[0] - f.minimizer()) <= 1]


@pytest.mark.parametrize("values", [[0, 1], [1, 0]])
def test_error_at_one_point_fails_only_its_cell(values):
    result = sweep(lambda value: build_descent(Fraction(1, value)), {"n": values}, jobs=1)
    assert (result[0].status, result[1].status) == ("failed", "bounded")
    assert "ZeroDivisionError" in result[0].note


@pytest.mark.parametrize("certified", [False, True])
def test_extreme_step_sizes_give_no_wrong_cell(certified):
    tiny, huge = sweep(build_descent, {"gamma": ["1e-99", "1e99"]}, jobs=1, certified=certified).cells
    assert (tiny.status, tiny.estimate) in (("failed", None), ("bounded", pytest.approx(0.5)))
    assert huge.status in ("failed", "bounded")


@pytest.mark.parametrize(("value", "message"), [(sqrt(2), "not rational"), (float("nan"), "not a finite number")])
def test_invalid_axis_value_is_named(value, message):
    with pytest.raises(InputError, match=message):
        sweep(build_descent, {"gamma": [value]})
