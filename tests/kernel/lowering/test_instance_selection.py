"""Whatever the untrusted selection proposes, a hypothesis is instantiated only where it is made."""

import pytest

from proofcheck import statement
from proofcheck.kernel.lowering import instance_selection
from proofcheck.kernel.syntax import build
from tests.kernel.lowering.symbols import K, k, t
from tests.kernel.proof.by_hand import is_provable


def propose_every_step(*_):
    indices = [build.shift_index(origin, offset) for origin in (build.ZERO, k.node, K.node) for offset in range(-2, 3)]
    return [(index, None) for index in indices]


@pytest.mark.parametrize(
    ("claim", "hypothesis", "expected"),
    [
        (t[k] >= 0, t[k] >= 0, True),
        (t[0] >= 0, t[k + 1] >= 0, False),
        (t[k] >= 0, t[k + 1] >= 0, False),
        (t[2] >= 1, t[k] * (k - 1) / (k - 1) >= 1, True),
        (t[1] >= 1, t[k] * (k - 1) / (k - 1) >= 1, False),
    ],
)
def test_steps_outside_the_domain_are_ignored(monkeypatch, claim, hypothesis, expected):
    monkeypatch.setattr(instance_selection, "select_steps", propose_every_step)
    assert is_provable(statement(claim, [hypothesis, K >= 0])) is expected
