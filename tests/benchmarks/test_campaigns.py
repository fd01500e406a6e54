"""A seeded slice of each soundness campaign, and a check that the random one can fail."""

from collections import Counter
from itertools import islice

from benchmarks.campaigns.cases import generate_case, list_library_mutants
from benchmarks.campaigns.differential_check import LIGHT, compare_searches
from benchmarks.campaigns.methods import run_case
from proofcheck.kernel.lowering.oracles import Oracle


def outcomes(cases):
    records = [compare_searches(case, LIGHT) for case in cases]
    assert [record for record in records if record.is_fault] == []
    return Counter(record.outcome for record in records)


def test_no_random_claim_is_both_proved_and_violated():
    counts = outcomes(map(generate_case, range(40)))
    assert min(counts["proved"], counts["refuted"]) >= 8


def test_no_mutant_of_a_lemma_is_both_proved_and_violated():
    counts = outcomes(islice(list_library_mutants(), 0, None, 47))
    assert counts["proved"] >= 1
    assert counts["refuted"] >= 4


def test_random_methods_get_both_bounds():
    counts = Counter(run_case(number, [1, 2, 3, 4], 15)[0] for number in range(60))
    assert counts["crash"] == 0
    assert counts["enclosed"] >= 48


def test_case_generation_is_deterministic():
    assert generate_case(9) == generate_case(9) != generate_case(25)


def test_campaign_detects_unsound_lowering(monkeypatch):
    def any_slot(oracle, index):
        slot = oracle.component.identity if oracle.component else None
        return slot if isinstance(slot, int) and all(other <= slot for other in index.slots) else None

    monkeypatch.setattr(Oracle, "get_fresh_slot", any_slot)
    with_draws = map(generate_case, range(142, 2000, 16))
    assert any(compare_searches(case, LIGHT).outcome == "both" for case in with_draws)
