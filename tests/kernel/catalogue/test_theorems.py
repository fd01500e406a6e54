from fractions import Fraction
from itertools import product

import numpy as np
import pytest

from proofcheck.kernel.catalogue import PROPERTIES, THEOREMS, get_profile
from proofcheck.kernel.syntax.build import make_leaf, make_node
from proofcheck.kernel.syntax.setting import Setting
from tests.kernel.catalogue.members import (
    CONSTANTS,
    MEMBERS,
    SIZE,
    L,
    compute_slack,
    make_nonlinear_member,
    make_squared_maximum,
    make_valley_member,
)


def make_profile(*names, transposed=False):
    subject = make_leaf(PROPERTIES[names[0]].subject_sort, "f")
    facts = [
        make_node("is", subject, *(Fraction(CONSTANTS[c]) for c in PROPERTIES[n].constants), name=n) for n in names
    ]
    return get_profile(Setting(tuple(facts)), make_node("adjoint", subject) if transposed else subject)


def list_slacks(condition, samples, rng):
    if condition.span is None:
        return [compute_slack(condition.relation, *pair) for pair in product(samples, repeat=2)]
    weights = rng.normal(size=(8, len(samples)))
    weights -= weights.mean(axis=1, keepdims=True) * (condition.span == "affine")
    mixed = [[row @ np.array(column) for column in zip(*samples, strict=True)] for row in weights]
    return [compute_slack(condition.relation, sample, sample) for sample in mixed]


def draw_samples(member, rng):
    return [member(rng.normal(size=SIZE) * scale) for scale in (0.1, 0.3, 1, 1, 3, 3)]


@pytest.mark.parametrize("theorem", THEOREMS, ids=lambda theorem: ", ".join(theorem.properties))
def test_members_satisfy_conditions_and_corollaries(theorem):
    rng, result = np.random.default_rng(0), make_profile(*theorem.properties)
    for _ in range(4):
        samples = draw_samples(MEMBERS[theorem.properties](rng), rng)
        for condition in (*result.conditions, *result.corollaries):
            assert min(list_slacks(condition, samples, rng)) > -1e-9, condition.name
        assert all(compute_slack(bound, samples[0], samples[0]) >= 0 for bound in result.bounds)
    assert result.exact == theorem.exact


@pytest.mark.parametrize("names", [names for names in MEMBERS if names[0] == "linear"], ids=", ".join)
def test_a_transpose_keeps_the_properties_of_its_matrix(names):
    rng = np.random.default_rng(1)
    points, values, _ = zip(*map(MEMBERS[names](rng), np.eye(SIZE)), strict=True)
    transpose = np.linalg.solve(points, values)
    samples = draw_samples(lambda x: (x, transpose @ x, 0.0), rng)
    result = make_profile(*names, transposed=True)
    assert result.has_property("linear")
    assert all(min(list_slacks(condition, samples, rng)) > -1e-9 for condition in result.conditions)


@pytest.mark.parametrize(
    ("names", "make_member"),
    [
        (["smooth"], lambda rng: make_nonlinear_member(rng, 0, L)),
        (["PL", "quadratically upper bounded"], lambda rng: make_nonlinear_member(rng, 1, L)),
        (["convex", "quadratically upper bounded"], make_squared_maximum),
        (["smooth", "weakly convex"], make_valley_member),
    ],
)
def test_members_satisfy_conditions_at_minimizer(names, make_member):
    rng, result = np.random.default_rng(2), make_profile(*names)
    member = make_member(rng)
    lowest = member(np.zeros(SIZE))
    assert (
        min(
            compute_slack(condition.relation, sample, lowest)
            for condition in result.at_minimizer
            for sample in draw_samples(member, rng)
        )
        > -1e-9
    )


@pytest.mark.parametrize(
    ("names", "outsider"),
    [
        (("convex",), ("weakly convex",)),
        (("strongly convex", "smooth"), ("convex", "smooth")),
        (("weakly convex", "smooth"), ("smooth",)),
        (("support function",), ("convex",)),
        (("quadratic", "smooth"), ("smooth",)),
        (("linear", "nonexpansive"), ("nonexpansive",)),
        (("symmetric", "Lipschitz operator"), ("linear", "Lipschitz operator")),
        (("skew-symmetric", "Lipschitz operator"), ("symmetric", "Lipschitz operator")),
        (("orthogonal projection",), ("linear", "firmly nonexpansive")),
        (("averaged",), ("linear", "nonexpansive")),
    ],
)
def test_exact_conditions_exclude_wider_class(names, outsider):
    rng, conditions = np.random.default_rng(3), make_profile(*names).conditions
    tables = [draw_samples(MEMBERS[outsider](rng), rng) for _ in range(10)]
    assert min(min(list_slacks(condition, samples, rng)) for condition in conditions for samples in tables) < -1e-3


@pytest.mark.parametrize(
    "names",
    [("monotone", "Lipschitz operator"), ("PL", "smooth"), ("weakly convex", "Lipschitz"), ("smooth", "Lipschitz")],
)
def test_two_classes_together_are_not_exact_without_a_theorem(names):
    assert not make_profile(*names).exact


def test_implied_properties_are_listed_in_full():
    for entry in PROPERTIES.values():
        assert {further for name in entry.implies for further in PROPERTIES[name].implies} <= set(entry.implies)
