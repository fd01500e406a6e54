import math
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from proofcheck.lemmas.figures import build_sections, comparison, gd_rates, hessians, svrg_region
from proofcheck.lemmas.figures.lasso import Lasso

from proofcheck.lemmas import gd
from proofcheck.report.blocks import Figure
from proofcheck.report.markdown import Markdown
from proofcheck.workspace.collect import load_library


def test_sections_are_small_and_independent_of_jobs():
    topics = load_library().topics
    blocks_by_topic = build_sections(topics, 1)
    assert blocks_by_topic == build_sections(topics, 2)
    figures = [block for blocks in blocks_by_topic.values() for block in blocks if isinstance(block, Figure)]
    assert [figure.name for figure in figures] == ["rates", "comparison"]
    for figure in figures:
        assert ElementTree.fromstring(figure.svg).tag.endswith("svg") and len(figure.svg) < 40_000
        assert "fill: #ffffff" in figure.svg and "Matplotlib" not in figure.svg and "dc:date" not in figure.svg
    assert all("nan" not in Markdown().render(blocks).split() for blocks in blocks_by_topic.values())


def test_tight_factors_of_gradient_descent():
    ratios = np.array([0.1, 0.5, 0.75])
    assert gd_rates.compute_stated_factor(gd.contraction, ratios) == pytest.approx(1 - ratios)
    assert gd_rates.measure_tight_factor(gd.contraction, ratios) == pytest.approx((1 - ratios) ** 2, rel=1e-5)
    assert gd_rates.measure_tight_factor(gd.best_step, ratios) == pytest.approx(
        ((1 - ratios) / (1 + ratios)) ** 2, rel=1e-5
    )


def test_argued_region_lies_inside_sdp_region():
    weights = np.array([0.2, 0.5, 0.7])
    true, argued = svrg_region.compute_longest_steps(weights), svrg_region.compute_argued_steps(weights)
    alpha = np.minimum(weights / 2, (1 - weights) / 2)
    assert argued == pytest.approx(alpha / (1 + alpha), abs=1e-6)
    assert (argued < true).all() and true[1] == pytest.approx((math.sqrt(2) - 1) / 2, rel=1e-6)


@pytest.mark.parametrize("seed", [0, 1])
def test_runs_converge_under_their_proved_bounds(seed):
    for method in comparison.run_methods(Lasso(seed)):
        assert (0 < method.gaps).all() and (method.gaps < method.bounds).all()
        assert method.gaps[-1] < method.gaps[0] / 20


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("example", hessians.EXAMPLES, ids=lambda example: example.name)
def test_finite_inequality_matches_least_eigenvalue(example, seed):
    comparison = hessians.compare_with_hessians(example, seed)
    assert comparison.satisfied_count == 200 and comparison.fails_above_least
    assert comparison.short_pair_modulus == pytest.approx(comparison.least_eigenvalue, rel=1e-5)


def test_wrong_hessian_is_detected():
    example = hessians.EXAMPLES[0]
    assert (
        hessians.compare_with_hessians(replace(example, curvature=lambda z: 2 * example.curvature(z))).satisfied_count
        < 200
    )
    assert not hessians.compare_with_hessians(
        replace(example, curvature=lambda z: example.curvature(z) / 2)
    ).fails_above_least
