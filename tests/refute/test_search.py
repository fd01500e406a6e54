"""The search refutes what is false, by instances that a reader can check, and leaves what is true alone."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

import proofcheck as pc
from proofcheck import norm2, statement
from proofcheck.budget import Deadline
from proofcheck.errors import Rejected
from proofcheck.invariant_search import check_counterexample, evaluate
from proofcheck.kernel.counterexample import Table
from proofcheck.lemmas import svrg
from proofcheck.refute import adversary, describe_instance, find_witness, search_counterexample
from proofcheck.refute.adversary import EFFORTS, Adversary, draw_example
from proofcheck.refute.batch import Layout
from proofcheck.refute.function_builder import PIECES, RIDGES
from proofcheck.store.instances import decode_instance, encode_instance
from tests.kernel.counterexample.test_rules import make_class_statement, make_trait
from tests.refute import claims
from tests.refute.claims import FALSE, THIN, TRUE, L, c, f, k, u, x

ERRATA = {one.id: one.statement for one in vars(svrg).values() if isinstance(one, pc.Lemma) and one.erratum}


@pytest.mark.parametrize("name", [*FALSE, *ERRATA])
def test_false_claims_are_refuted_simply(name):
    stated = {**FALSE, **ERRATA}[name]
    result = search_counterexample(stated)
    assert check_counterexample(stated, decode_instance(encode_instance(result.counterexample))) == result.evaluation
    assert result.counterexample.dimension == 1 + (name == "from dimension 2")
    assert result.counterexample.components <= 2
    assert len(", ".join(line.text for line in describe_instance(stated, result.counterexample))) < 220


def test_quick_search_refutes_most_false_claims():
    result = [
        search_counterexample(claim_statement, seed, effort="quick", shrink=False)
        for claim_statement in FALSE.values()
        for seed in (1, 2)
    ]
    assert len(ERRATA) == 3
    assert sum(claim_statement.counterexample is not None for claim_statement in result) >= 0.93 * len(result)


@pytest.mark.parametrize("name", TRUE)
def test_true_claims_are_not_refuted(name, monkeypatch):
    monkeypatch.setitem(EFFORTS, "thorough", replace(EFFORTS["thorough"], work=25_000))
    result = search_counterexample(TRUE[name])
    assert (result.counterexample, result.suspect) == (None, None)
    assert result.tried > 300 and 0 <= result.margin < 0.5
    assert evaluate(TRUE[name], result.witness).holds


@pytest.mark.parametrize("name", THIN)
def test_witness_is_found_in_small_region(name):
    assert evaluate(THIN[name], find_witness(THIN[name])).holds is not None


@pytest.mark.parametrize(
    "given",
    [
        [c > 1, c < 0],
        [norm2(u) < 0],
        [pc.function("f", pc.strongly_convex(2), pc.smooth(1))(u) >= 0],
        [c > 0, pc.for_all(u, norm2(claims.steep.grad(u)) <= c)],
        [c > 0, claims.alpha[k] >= c * k, claims.alpha[k] <= 1],
    ],
)
def test_contradictory_setting_has_no_witness(given):
    result = search_counterexample(statement(c <= c - 1, given), effort="quick")
    assert (result.witness, result.counterexample) == (None, None)


def test_search_respects_seed_and_deadline():
    stated = FALSE["noise not summed"]
    assert search_counterexample(stated, 5) == pickle.loads(pickle.dumps(search_counterexample(stated, 5)))
    assert search_counterexample(stated, deadline=Deadline.after(-1)).tried == 0


F, T, C = pc.function("f"), pc.operator("T"), pc.convex_set("C")
CLASSES = [
    make_class_statement(F, *map(lambda one: make_trait(*one), traits))  # noqa: C417
    for traits in (
        [("smooth", 2)],
        [("convex",), ("Lipschitz", 2)],
        [("Lipschitz", 2), ("smooth", 3)],
        [("strongly convex", 2)],
        [("weakly convex", 2)],
        [("PL", 1), ("smooth", 3)],
        [("quadratic",), ("convex",)],
        [("quadratically upper bounded", 2), ("convex",)],
        [("support function",), ("Lipschitz", 2)],
    )
]
CLASSES += [
    make_class_statement(T, make_trait(name)) for name in ("monotone", "firmly nonexpansive", "linear", "symmetric")
]
CLASSES += [make_class_statement(T, make_trait(name)) for name in ("skew-symmetric", "orthogonal projection")]
CLASSES += [
    make_class_statement(T, make_trait(name, 0.5))
    for name in ("cocoercive", "averaged", "contraction", "negatively comonotone")
]
CLASSES += [make_class_statement(C, make_trait(name, 3)) for name in ("bounded diameter", "bounded radius")]
CLASSES += [make_class_statement(claims.m, pc.strongly_convex(claims.mu))]


@pytest.mark.parametrize("stated", CLASSES)
def test_every_class_has_random_members(stated):
    assert find_witness(stated) is not None
    assert draw_example(stated, 0, Layout("quadratic", 2, 2)) is not None


@pytest.mark.parametrize("family", [*PIECES, *RIDGES])
@pytest.mark.parametrize("name", ["tight rate", "average", "projection", "extragradient", "noise floor", "prox"])
@pytest.mark.parametrize("dimension", [1, 2])
def test_floats_agree_with_the_kernel(name, family, dimension):
    stated = TRUE[name]
    layout = Layout(family, dimension, 2, {variable.name: 2 for variable in stated.domain.variables})
    searcher = Adversary(stated, 0, None, EFFORTS["quick"])
    genes, _ = searcher.draw_batch(layout)
    genes.rows = genes.round_rows()
    trial = searcher._run_trial(layout, genes)
    for index in np.flatnonzero(np.isfinite(trial.scores))[:2]:
        _, exact = searcher.build_exact_instance(layout, genes, genes.rows[index])
        gap = float(exact.left - exact.right) * (1 if stated.claim.op == "le" else -1)
        assert gap == pytest.approx(trial.gaps[index], rel=1e-7, abs=1e-9)
    assert np.isfinite(trial.scores).sum() >= 2


@pytest.fixture
def logistic_only(monkeypatch):
    monkeypatch.setattr(adversary, "list_layouts", lambda *_: [Layout("logistic", indices={"k": 0})] * 9)


@pytest.mark.usefixtures("logistic_only")
def test_logistic_violation_is_tabulated_and_interpolated():
    stated = FALSE["equality for quadratics"]
    assert isinstance(search_counterexample(stated, shrink=False).counterexample.members["f"][0], Table)
    assert not isinstance(search_counterexample(stated).counterexample.members["f"][0], Table)


@pytest.mark.usefixtures("logistic_only")
def test_rejected_violation_is_reported_as_suspect(monkeypatch):
    def refuse(*_):
        raise Rejected

    monkeypatch.setattr(adversary.tables, "tabulate_members", refuse)
    monkeypatch.setitem(EFFORTS, "thorough", replace(EFFORTS["thorough"], work=15_000))
    result = search_counterexample(statement(f(x[k + 1]) >= f(x[k]), claims.descent(f, 1 / L)), effort="quick")
    assert result.counterexample is None and result.suspect.violation > 1e-6
    assert search_counterexample(TRUE["badly scaled"]).suspect is None
