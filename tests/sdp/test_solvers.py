import subprocess
import sys
from fractions import Fraction
from functools import partial

import numpy as np
import pytest
from flint import fmpq

from proofcheck import (
    E,
    Points,
    RandomIndex,
    convex,
    define,
    finite_sum,
    function,
    indices,
    lipschitz,
    mean,
    minimum,
    nonexpansive,
    norm2,
    operator,
    parameters,
    quadratic,
    smooth,
    statement,
    strongly_convex,
)
from proofcheck.budget import Deadline
from proofcheck.errors import Unsupported
from proofcheck.kernel.algebra.ratio import MAX_PARAMETERS
from proofcheck.kernel.lowering.problem import lower_claim
from proofcheck.kernel.matrix_certificate import get_matrix_fact
from proofcheck.pep import bound_on
from proofcheck.pep.numeric.lowered import build_query
from proofcheck.sdp import conic, interior
from proofcheck.sdp.backends.clarabel import solve_with_clarabel
from proofcheck.sdp.backends.cvxpy import solve_with_cvxpy
from proofcheck.sdp.backends.structured import solve_structured
from proofcheck.sdp.constraint_generation import solve_description
from proofcheck.sdp.gram_problem import count_pairs, describe_problem
from proofcheck.sdp.plugin import Structured
from proofcheck.sdp.products import factor_into_products

(k,) = indices("k")
x = Points("x")


def descent(*traits, steps=3, step=1):
    f = function("f", *traits)
    best = f.minimizer()
    return f(x[steps]) - f(best), [define(x[k + 1], x[k] - step * f.grad(x[k])), norm2(x[0] - best) <= 1]


def composite():
    f, h = function("f", convex, smooth(1)), function("h", convex)
    best = (f + h).minimizer()
    return (f + h)(x[3]) - (f + h)(best), [define(x[k + 1], h.prox(1, x[k] - f.grad(x[k]))), norm2(x[0] - best) <= 1]


def subgradient():
    h = function("h", convex, lipschitz(1))
    best = h.minimizer()
    given = [define(x[k + 1], x[k] - h.subgradient(x[k]) / 2), norm2(x[0] - best) == 1]
    return minimum(*(h(x[n]) - h(best) for n in range(4))), given


def averaging():
    T = operator("T", nonexpansive)
    return norm2(x[3] - T(x[3])), [define(x[k + 1], (x[k] + T(x[k])) / 2), norm2(x[0] - T.fixed_point()) <= 1]


def stochastic():
    f, i = finite_sum("f", strongly_convex(0.1), smooth(1)), RandomIndex("i")
    best = f.minimizer()
    noise = mean(lambda j: norm2(f[j].grad(best))) <= 1
    return E(norm2(x[2] - best)), [define(x[k + 1], x[k] - f[i[k]].grad(x[k]) / 2), norm2(x[0] - best) <= 1, noise]


PROBLEMS = {
    "smooth": lambda: descent(convex, smooth(1)),
    "strongly convex": lambda: descent(strongly_convex(0.1), smooth(1)),
    "quadratic": lambda: descent(quadratic, convex, smooth(1)),
    "composite": composite,
    "subgradient": subgradient,
    "operator": averaging,
    "stochastic": stochastic,
}


def described(metric, given):
    query = build_query(*bound_on(metric, given))
    return describe_problem(query.lowered.problem, query.pencils[0].base, query.pencils[0].slope)


@pytest.mark.parametrize("name", PROBLEMS)
def test_backends_agree(name):
    description, deadline = described(*PROBLEMS[name]()), Deadline.after(60)
    program = description.build_program(description.select_all_pairs())
    general = conic.solve(program, 1e-7, deadline).best
    backends = (solve_with_clarabel, solve_structured, partial(solve_with_cvxpy, solver=Structured()))
    others = [conic.solve_with_backend(backend, program, 1e-6, deadline).best for backend in backends]
    for other in (interior.solve(program, 1e-7, deadline).best, *others):
        assert (other.bound, other.attained) == pytest.approx((general.bound, general.bound), rel=1e-5)


@pytest.mark.parametrize("name", PROBLEMS)
def test_each_row_is_lowered_fact(name):
    description, generator = described(*PROBLEMS[name]()), np.random.default_rng(0)
    everything = description.select_all_pairs()
    factor, values = generator.normal(size=(len(description.atoms), 3)), generator.normal(size=len(description.values))
    atoms = dict(zip(description.atoms.tolist(), factor * description.atom_units[:, None], strict=True))
    entries = zip(description.shifted, description.unshift_values(factor, values), strict=True)
    true_values = {key: unit * value for (key, unit), value in entries}

    def term(key):
        return true_values[key] if len(key) < 2 else atoms.get(key[0], np.zeros(3)) @ atoms.get(key[1], np.zeros(3))

    rows = description.build_program(everything).rows.evaluate(factor, values)[2:]
    for fact_id, row in zip(description.list_fact_ids(everything), rows, strict=True):
        terms = get_matrix_fact(description.problem, fact_id).form.terms if fact_id else {(): 1}
        assert row == pytest.approx(sum(float(weight) * term(key) for key, weight in terms.items()), abs=1e-9)


@pytest.mark.parametrize("name", ["smooth", "strongly convex", "composite", "operator"])
def test_pair_is_one_product(name):
    assert {family.vectors.shape[1] for family in described(*PROBLEMS[name]()).families} == {1}


def test_shifts_and_tilts_are_removed():
    assert [len(described(*PROBLEMS[name]()).symmetries) for name in ("smooth", "composite")] == [1, 2]


@pytest.mark.parametrize(("positive", "negative"), [(1, 0), (0, 2), (1, 1), (3, 2), (0, 0)])
def test_products_give_form_back(positive, negative):
    roots = np.random.default_rng(1).normal(size=(positive + negative, 6))
    matrix = roots.T * ([1] * positive + [-1] * negative) @ roots
    u, v = factor_into_products((matrix + matrix.T) / 2)
    assert (u.T @ v + v.T @ u) / 2 == pytest.approx(matrix, abs=1e-11)


def test_generating_pairs_gives_value_of_them_all():
    description = described(*descent(convex, smooth(1), steps=22, step=Fraction(19, 10)))
    deadline = Deadline.after(60)
    result = solve_description(description, 1e-8, deadline)
    unreduced = interior.solve(description.build_program(description.select_all_pairs()), 1e-8, deadline)
    assert count_pairs(result.selection) < count_pairs(description.select_all_pairs())
    assert result.solution.best.bound == pytest.approx(unreduced.best.bound, rel=1e-6)


def test_symbolic_problem_is_described_at_point():
    (L,) = parameters("L")
    f = function("f", convex, smooth(L))
    stated = statement(norm2(f.grad(x[0]) - f.grad(x[1])) <= 4 * norm2(x[0] - x[1]))
    problem = lower_claim(stated.setting, stated.claim, stated.domain)

    def violation(value):
        description = describe_problem(problem, problem.goals[0][0], point=(fmpq(value),) * MAX_PARAMETERS)
        return solve_description(description, 1e-4, Deadline.after(60), normalised=True).solution.best.bound

    assert violation(1) < 0 < violation(3)
    with pytest.raises(Unsupported, match="number for every parameter"):
        describe_problem(problem, problem.goals[0][0])


def test_ordinary_worst_case_does_not_import_cvxpy():
    code = (
        "import sys; from proofcheck import *; from proofcheck.pep import worst_case\n"
        "f = function('f', convex, smooth(1)); (x,) = points('x'); s = f.minimizer()\n"
        "assert worst_case(f(x - f.grad(x)) - f(s), norm2(x - s) <= 1).width < 1e-6\n"
        "assert 'cvxpy' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
