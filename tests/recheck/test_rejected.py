"""Certificates that the second checker must reject, each for the reason that its message gives."""

import json
from fractions import Fraction

import pytest

import proofcheck as pc
from proofcheck.recheck.files import Status, check_data
from tests.recheck.certificates import (
    STORE,
    add_row,
    decide_claim,
    drop_hypothesis,
    encode,
    find_records,
    load_certificate,
    reverse_claim,
)

(c, gamma), (u,), (k,) = pc.parameters("c gamma"), pc.points("u"), pc.indices("k")


def assert_rejected(data, message, expected=Status.FAILED):
    status, detail = check_data(data)
    assert (status, message in detail) == (expected, True), detail


def get_identity(data):
    return next(record for record in find_records(data, "multipliers") if record["multipliers"])


def change_multiplier(data):
    get_identity(data)["multipliers"][0][1] = "7"


def add_cancelling_squares(data):
    identity = find_records(data, "squares")[0]
    identity["squares"] += [["-1", [[0, "1"]]], ["1", [[0, "1"]]]]


def make_claim_strict(data):
    data["claim"] = add_row(data, "lt", *data["expressions"][data["claim"]][2])


def get_induction(data):
    return next(step for step in data["proof"]["steps"] if len(step["cases"]) > 1)


def use_step_at_its_own_index(data):
    step = get_induction(data)
    for use in step["cases"][-1]["uses"]:
        use["index"] = step["variable"]


def drop_base_case(data):
    del get_induction(data)["cases"][0]


def start_induction_later(data):
    get_induction(data)["start"] = 5


def divide_claim_by_a_parameter(data):
    quotient = add_row(data, "div", *[add_row(data, "param", value="new")] * 2)
    op, _, (left, right) = data["expressions"][data["claim"]]
    data["claim"] = add_row(data, op, add_row(data, "mul", quotient, left), right)


def drop_draw_lags(data):
    for row in data["expressions"][:]:
        if row[0] == "draw_lag":
            data["hypotheses"] = [index for index in data["hypotheses"] if data["expressions"][index] is not row]


def scale_slope(data):
    samples = [sample for sample in find_records(data, "slope") if sample["slope"]]
    samples[0]["slope"] = [[atom, "3"] for atom, _ in samples[0]["slope"]]


def cite_another_hypothesis(data):
    for fact in find_records(data, "hypothesis"):
        fact["hypothesis"] = 1


PROOFS = {
    "changed multiplier": ("gd.sufficient-decrease", change_multiplier, "the difference of the two sides"),
    "negative weight": ("basic.young", add_cancelling_squares, "a multiplier or weight"),
    "reversed claim": ("gd.contraction", reverse_claim, "the difference of the two sides"),
    "strict claim": ("gd.sufficient-decrease", make_claim_strict, "the remaining constant to be > 0"),
    "no sign hypothesis": ("basic.young", lambda data: drop_hypothesis(data, "gt"), "a denominator"),
    "no class": (
        "gd.contraction",
        lambda data: drop_hypothesis(data, "is", "strongly convex"),
        "do not imply the rule",
    ),
    "no recurrence": ("gd.sufficient-decrease", lambda data: drop_hypothesis(data, "rule"), "the two sides"),
    "circular induction": ("gd.linear-rate", use_step_at_its_own_index, "where it is not proved"),
    "no base case": ("gd.linear-rate", drop_base_case, "where it is not proved"),
    "late induction": ("gd.linear-rate", start_induction_later, "expected"),
    "no case": ("basic.young", lambda data: data["proof"].update(cases=[None]), "a case of the claim is missing"),
    "no argument": ("basic.young", lambda data: data["proof"]["cases"][0].update(arguments=[]), "expected 1 arguments"),
    "false empty case": (
        "basic.young",
        lambda data: data["proof"]["cases"][0].update(arguments=[{"kind": "empty"}]),
        "empty",
    ),
    "undefined claim": ("basic.young", divide_claim_by_a_parameter, "a denominator"),
    "draw that is already known": ("svrg.unbiased", drop_draw_lags, "the two sides"),
    "wrong subgradient": ("basic.prox-three-point", scale_slope, "not known to be a subgradient"),
    "wrong hypothesis": ("sgd.variance-descent", cite_another_hypothesis, "expected"),
    "witness outside the hypotheses": (
        "basic.young",
        lambda data: data["witness"]["parameters"].update({"\\alpha": "-1"}),
        "not satisfied",
    ),
}


@pytest.mark.parametrize("name", PROOFS)
def test_altered_proof(name):
    certificate, alter, message = PROOFS[name]
    alter(data := load_certificate(certificate))
    assert_rejected(data, message)


def test_matrix_certificate_with_an_indefinite_remainder():
    data = json.loads((STORE / "version-2" / "proved-matrix-at-a-minimizer.json").read_text(encoding="utf-8"))
    get_identity(data)["multipliers"][0][1] = "1/100"
    assert_rejected(data, "not a sum of squares")


def set_parameter(name, value):
    return lambda data: data["counterexample"]["parameters"].update({name: value})


def raise_sample_value(data):
    data["counterexample"]["members"]["f"][0]["samples"][1]["value"] = "1"


COUNTEREXAMPLES = {
    "true claim": ("svrg.cocoercivity-squared", reverse_claim, "the claim holds"),
    "outside the class": ("svrg.cocoercivity-squared", set_parameter("L", "1/1000000"), "not satisfied"),
    "no probability": ("svrg.variance-pointwise", set_parameter("p", "2"), "probability"),
    "hypothesis for all points": ("sgd.largest-step--sharp-1", set_parameter("B", "1/2"), "not satisfied"),
    "table outside the class": ("svrg.lyapunov-tight--sharp-1", raise_sample_value, "not in its class"),
    "index outside the claim": (
        "svrg.cocoercivity-squared",
        lambda d: d["counterexample"].update(indices={"k": -1}),
        "indices",
    ),
}


@pytest.mark.parametrize("name", COUNTEREXAMPLES)
def test_altered_counterexample(name):
    certificate, alter, message = COUNTEREXAMPLES[name]
    alter(data := load_certificate(certificate))
    assert_rejected(data, message)


def test_hypothesis_that_fails_only_at_a_late_step():
    a = pc.Scalars("a")
    data = encode(decide_claim(a[0] <= 0, [a[k] > 0, a[k] <= 1000]).certificate)
    data["counterexample"].update(
        terms=[], formulas={"a": [["index", "#n", []], ["num", "1", []], ["add", None, [0, 1]]]}
    )
    assert_rejected(data, "is checked only up to step", Status.BEYOND)


def test_range_that_contains_a_feasible_value():
    result = decide_claim(pc.norm2(u) <= c * pc.norm2(u), find=pc.least(c))
    data = encode(result.constants[0].refuted_range)
    assert Fraction(data["upper"]) < 1
    assert_rejected({**data, "upper": "1"}, "no instance is a counterexample")


def build_refutation(*rows):
    header = {"format": "proofcheck certificate", "version": 2, "id": "claim", "verdict": "refuted", "hypotheses": []}
    return {**header, "expressions": list(rows), "claim": len(rows) - 1, "counterexample": {"dimension": 1}}


@pytest.mark.parametrize(("exponent", "message"), [("1/3", "not an integer"), ("99999999999", "bits")])
def test_invalid_exponent(exponent, message):
    rows = ["num", "8", []], ["num", exponent, []], ["pow", None, [0, 1]], ["num", "2", []], ["lt", None, [3, 2]]
    assert_rejected(build_refutation(*rows), message)


def test_ill_sorted_tree():
    assert_rejected(build_refutation(["num", "1", []], ["zero", None, []], ["le", None, [0, 1]]), "does not apply")


def test_format_1_proof_is_never_fully_checked():
    assert_rejected(load_certificate("gd.contraction", version=1), "does not tie its identities", Status.PARTLY)


def test_format_1_identity_is_expanded():
    data = load_certificate("gd.sufficient-decrease", version=1)
    data["identities"][-1]["facts"][0][0] = "7"
    assert_rejected(data, "the difference of the two sides")
    assert_rejected({**data, "identities": []}, "lists no identity")


def test_polynomial_of_huge_degree():
    data = load_certificate("basic.young")
    find_records(data, "squares")[0]["squares"][0][0] = [[["1", [[0, 10**9]]]], [["1", []]]]
    assert_rejected(data, "expected a degree from 1 to")


def test_component_at_a_dependent_point_is_not_unbiased():
    f, x, i = pc.finite_sum("f", pc.differentiable), pc.Points("x"), pc.RandomIndex("i")
    method = pc.define(x[k + 1], x[k] - f[i[k]].grad(x[k]))
    data = encode(decide_claim(pc.E(f[i[k]](x[k]), k) == pc.E(f(x[k]), k), method).certificate)
    rows = data["expressions"]
    following = next(rows[row][2][1] for row in data["hypotheses"] if rows[row][0] == "rule")
    sides = []
    for expectation in rows[data["claim"]][2]:
        step, value = rows[expectation][2]
        sides.append(add_row(data, "expect_at", step, add_row(data, "value", rows[value][2][0], following)))
    data["claim"] = add_row(data, "eq", *sides)
    assert_rejected(data, "the difference of the two sides")
