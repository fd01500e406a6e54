"""Every lemma of the library that is proved holds on generated instances."""

import pytest
from hypothesis import HealthCheck, given, settings

from proofcheck.invariant_search import evaluate
from proofcheck.strategies import instances
from proofcheck.workspace.collect import load_library

LEMMAS = [claim.lemma for topic in load_library().topics for claim in topic.claims]


@pytest.mark.parametrize(
    "lemma", [lemma for lemma in LEMMAS if not (lemma.erratum or lemma.find)], ids=lambda lemma: lemma.id
)
def test_lemma_holds_on_generated_instances(lemma):
    @settings(max_examples=3, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
    @given(instances(lemma, dimensions=[1, 2]))
    def check_instance(case):
        assert evaluate(lemma.statement, case.instance).holds is not False

    check_instance()
