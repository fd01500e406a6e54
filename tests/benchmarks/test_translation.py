"""A seeded slice of the translation campaign, and evidence that it detects a misreading."""

from dataclasses import replace

import pytest

from benchmarks.translation.comparison import FORMATS, check_translation, compare_statement
from benchmarks.translation.generator import generate_case
from benchmarks.translation.model import HORIZON, STEP, Case, Hypothesis, Index, Recurrence, make
from benchmarks.translation.python_writer import TREE_NAMES, PythonWriter

ITEM, NEXT_ITEM = (make("iterate", "z", Index(STEP, offset)) for offset in (0, 1))
ONE, BOUND = make("number", 1), make("le", make("norm", ITEM), make("number", 3))
GRADIENT = make("gradient", make("draw", "i", Index(STEP)), ITEM)
CASE = Case(
    seed=1,
    claim=make("le", make("conditional", Index(STEP), make("norm2", NEXT_ITEM)), ONE),
    sequences={"z": "iterate"},
    recurrences=[Recurrence("z", 1, make("sub", ITEM, GRADIENT), 1)],
    hypotheses=[Hypothesis(BOUND, "every step")],
)


@pytest.mark.parametrize("source_format", FORMATS)
def test_generated_statements_are_read_as_meant(source_format, tmp_path):
    outcomes = [check_translation(generate_case(seed), source_format, tmp_path) for seed in range(50)]
    assert [outcome for outcome in outcomes if outcome.detail] == []
    assert sum(outcome.status == "equal" for outcome in outcomes) >= 45


@pytest.mark.parametrize(
    ("change", "status"),
    [
        ({}, "equal"),
        ({"claim": make("le", make("norm2", NEXT_ITEM), ONE)}, "different"),
        ({"claim": CASE.claim._replace(op="lt")}, "different"),
        ({"first_step": 1}, "different"),
        ({"starts": {("z", 0): make("point", "x")}}, "different"),
        ({"hypotheses": [Hypothesis(BOUND, "this step")]}, "different"),
        ({"hypotheses": [Hypothesis(BOUND, "every step", 1)]}, "different"),
    ],
)
def test_comparison_detects_a_changed_statement(change, status):
    statement = PythonWriter(replace(CASE, **change)).build_statement()
    assert compare_statement(CASE, statement, TREE_NAMES, {STEP: STEP, HORIZON: HORIZON}).status == status
