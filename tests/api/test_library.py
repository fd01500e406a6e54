import math
import os
import random
from functools import cache

import pytest
from proofcheck.lemmas.topics import TOPICS

from benchmarks import claims
from proofcheck import Lemma
from proofcheck.kernel.catalogue import list_properties_of
from proofcheck.kernel.syntax.node import COMPARISONS, DRAWS, walk_subtrees
from proofcheck.lemmas import basic
from tests.api.line import Run, hinge

LIBRARY = [
    one
    for topic in TOPICS
    for value in vars(topic).values()
    for one in (value if isinstance(value, list) else [value])
    if isinstance(one, Lemma)
]
BENCHMARK = claims.MAIN + claims.EXTRA + claims.STRESS + claims.EDGE + claims.tight
RUNS = int(os.environ.get("RUNS", 8))
# Sampling does not meet an equality by chance.
SOLVED = {"A": lambda free: free("a") ** 2 - free("a"), "t": lambda free: (1 + math.hypot(1, 2 * free(r"\theta"))) / 2}


def sample_run(statement, rng):
    setting = statement.setting
    has_equality = any(fact.op == "eq" for fact in setting.hypotheses)

    @cache
    def free(name, index=None):
        if has_equality and name in SOLVED:
            return SOLVED[name](free)
        if name in ("x", "y", "z", "w", "v", "f_{low}"):
            return rng.gauss(0, 2)
        return math.exp(rng.gauss(-0.5, 1.2) if rng.random() < 0.8 else rng.uniform(-9, 9))

    bare = Run(type(setting)(), {}, free)
    plain = [fact for fact in setting.hypotheses if fact.op in COMPARISONS]
    if any(bare.value(fact, {}, {}) < -1e-15 for fact in plain):
        return None
    oracles = {}
    for function in (node for node in setting.nodes if node.op == "function"):
        properties = {
            name: [bare.value(entry, {}, {}) for entry in constants]
            for name, constants in list_properties_of(setting, function)
        }
        low = properties.get("strongly convex", [0 if "convex" in properties else -free("L")])[0]
        high = 0 if "Lipschitz" in properties else properties.get("smooth", [low + 1])[0]
        kink = 0 if "differentiable" in properties else properties.get("Lipschitz", [rng.expovariate(1)])[0]
        curvatures = [
            [rng.choice([low, max(low, 0), max(low, 0), high, rng.uniform(low, high)]) for _ in "lr"] for _ in "12"
        ]
        oracles[function.name] = [hinge(*pair, rng.gauss(0, 1), kink=kink) for pair in curvatures]
    return Run(setting, oracles, free)


def list_slacks(statement, count):
    rng = random.Random(0)
    setting, domain = statement.setting, statement.domain
    names = sorted({node.name for node in walk_subtrees(statement.claim, *setting.hypotheses) if node.op in DRAWS})
    result = []
    for _ in range(20_000 * count):
        steps = {variable: rng.randrange(3) for variable in domain.variables}
        run = sample_run(statement, rng) if domain.contains(steps) else None
        if run is None:
            continue
        last = max(steps.values(), default=0)
        draws = {(name, n + setting.get_draw_lag(name)): rng.randrange(2) for name in names for n in range(last + 1)}
        positions = {"index": range(last + 1), "point": [0, *(s * 1.5**n for s in (1, -1) for n in range(-6, 30))]}
        if all(
            run.value(fact.args[1], steps | {fact.args[0]: index}, draws) >= 0
            for fact in setting.hypotheses
            if fact.op == "forall"
            for index in positions[fact.args[0].op]
        ):
            result.append(run.value(statement.claim, steps, draws))
        if len(result) == count:
            break
    return result


@pytest.mark.parametrize(
    "one", [one for one in LIBRARY + BENCHMARK if not one.find and not one.erratum], ids=lambda one: one.id
)
def test_true_claims_hold_in_dimension_one(one):
    result = list_slacks(one.statement, RUNS)
    assert len(result) == RUNS
    assert min(result) > -1e-7


@pytest.mark.parametrize("one", [one for one in LIBRARY if one.erratum], ids=lambda one: one.id)
def test_errata_fail_in_dimension_one(one):
    assert min(list_slacks(one.statement, 150)) < -1e-4


def test_ids_are_distinct_and_citations_refer_to_earlier_lemmas():
    seen = set()
    for entry in LIBRARY:
        assert entry.id not in seen and entry.title
        assert {cited.name for cited in entry.by or () if "." in cited.name} <= seen
        seen |= set() if entry.erratum else {entry.id}


@pytest.mark.parametrize(
    ("oracle", "least_curvature"),
    [(lambda x: (math.cosh(x), math.sinh(x)), 1), (lambda x: (2 * x**2 + math.cos(x), 4 * x - math.sin(x)), 3)],
)
def test_the_finite_form_holds_exactly_up_to_the_least_second_derivative(oracle, least_curvature):
    def least_slack(mu):
        stated, grid = basic.hessian.statement, [n / 8 for n in range(-12, 13)]
        values = [{"x": x, "y": y, r"\mu": mu} for x in grid for y in grid]
        return min(Run(stated.setting, {"f": [oracle]}, value.get).value(stated.claim, {}, {}) for value in values)

    assert least_slack(least_curvature) >= 0 > least_slack(1.01 * least_curvature)
