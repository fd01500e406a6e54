import json
from dataclasses import fields, replace
from fractions import Fraction

import pytest

from proofcheck import sqrt
from proofcheck.errors import InputError
from proofcheck.kernel.counterexample import FORMULA_INDEX, Instance
from proofcheck.kernel.counterexample.instance import Invariant
from proofcheck.store.instances import decode_instance, encode_instance
from tests.kernel.counterexample.members import HUBER, make_instance, make_linear, make_table, make_univariate

FULL = replace(
    make_instance(
        2,
        2,
        points={"u": (1, "-1/3")},
        iterates={("x", 0): (0, 1)},
        terms={("t", 3): "5/2"},
        choices={"g[0]": (1, 1)},
        indices={"k": 2},
        formulas={"t": FORMULA_INDEX},
        draws={("i", 0): 1},
        which={"i": 1},
        L="3/2",
        root=sqrt(2).node,
        f=[HUBER, make_univariate(lower=0, upper=1, constant=2)],
        A=make_linear((0, 1), (1, 0)),
        g=make_table(("next", (0, 0)), ("same", (1, 0), 2, "s"), ((1, 1), (0, 1))),
    ),
    irrationals={Fraction(7, 5): sqrt(2).node},
    invariants=(Invariant(1, 2, {"x": ((None, Fraction(1)), (Fraction(0), None))}, True),),
)


def test_every_field_of_an_instance_round_trips():
    assert all(getattr(FULL, field.name) != getattr(Instance(), field.name) for field in fields(Instance))
    for original in (FULL, Instance(), Instance(irrationals={})):
        assert decode_instance(json.loads(json.dumps(encode_instance(original)))) == original


@pytest.mark.parametrize(
    "change",
    [
        {"dimension": 0},
        {"dimension": True},
        {"components": 101},
        {"unknown": 1},
        {"parameters": {"L": 1.5}},
        {"parameters": {"L": "1/0"}},
        {"parameters": {"L": []}},
        {"points": {"u": [1]}},
        {"terms": [["t", 0, "1"], ["t", 0, "2"]]},
        {"formulas": {"t": [["add", None, [0, 0]]]}},
        {"formulas": {"t": [["num", "1e3", []]]}},
        {"members": {"f": [{}]}},
        {"members": {"f": [{"samples": [], "curves": []}]}},
        {"members": {"f": [{"samples": [{"x": "previous", "g": []}]}]}},
        {"irrationals": {"rows": [], "entries": [["1", 0]]}},
    ],
)
def test_damaged_instance_is_an_input_error(change):
    with pytest.raises(InputError):
        decode_instance(encode_instance(FULL) | change)
