import json

import pytest

from proofcheck import statement
from tests.kernel.lowering.following import FOLLOW
from tests.kernel.lowering.not_following import DO_NOT_FOLLOW
from tests.kernel.lowering.record import CLAIMS, FILE, compute_digests
from tests.kernel.proof.by_hand import is_provable

RECORDED = json.loads(FILE.read_text(encoding="utf-8"))


def is_shown(claim, given, plan=None):
    return is_provable(statement(claim, given), plan)


@pytest.mark.parametrize("name", FOLLOW)
def test_true_claim_is_provable(name):
    assert is_shown(*FOLLOW[name])


@pytest.mark.parametrize("name", DO_NOT_FOLLOW)
def test_false_claim_is_not_provable(name):
    assert not is_shown(*DO_NOT_FOLLOW[name])


@pytest.mark.parametrize("name", CLAIMS)
def test_numbering_and_labels_of_stored_certificates_are_unchanged(name):
    assert compute_digests(name) == RECORDED[name]
