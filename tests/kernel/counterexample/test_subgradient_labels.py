"""A subgradient that the instance chooses for one step must not be used at the symbolic step of an induction."""

from dataclasses import replace

import pytest

import proofcheck as pc
from proofcheck.errors import Rejected
from proofcheck.kernel.counterexample import Invariant, check_counterexample
from proofcheck.kernel.counterexample.inductive_step import _FAR_STEP
from tests.kernel.counterexample.members import ABS, make_instance


@pytest.mark.parametrize("offset", [0, 10**20])
def test_choice_with_the_label_of_the_symbolic_step_is_rejected(offset):
    (k,), (u, v), f = pc.indices("k"), pc.points("u v"), pc.function("f", pc.convex)
    bound = (k - 40) / (k + 1)
    # These contradict each other from k = 41 on.
    given = [f.subgradient(u, "g", k + offset) @ v >= bound, f.subgradient(u, "g", k + offset + 1) @ v <= -bound]
    choices = {f"g[{_FAR_STEP + offset}]": 1, f"g[{_FAR_STEP + offset + 1}]": -1}
    instance = make_instance(f=ABS, points={"u": 0, "v": 1}, choices=choices)
    statement = pc.statement(pc.scalar(1) <= 0, [pc.for_all(k, each) for each in given])
    with pytest.raises(Rejected, match="at most 9 digits"):
        check_counterexample(statement, replace(instance, invariants=(Invariant(2, 1, {}),)))
