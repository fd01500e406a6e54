"""Writing, reading and verifying files of the current format."""

import json
import random
from dataclasses import replace
from fractions import Fraction

import pytest
from flint import fmpq

import proofcheck as pc
from proofcheck import norm2, statement
from proofcheck.errors import InputError, Rejected
from proofcheck.kernel.algebra.ratio import make_parameter
from proofcheck.kernel.counterexample import Instance
from proofcheck.kernel.lowering import problem
from proofcheck.kernel.lowering.plan import LoweringPlan
from proofcheck.kernel.matrix_certificate import MatrixCertificate
from proofcheck.kernel.proof.certificate import (
    Empty,
    Have,
    Identity,
    Proof,
    ProofCase,
    SpannedFactId,
    Split,
    Substitute,
    Vanish,
)
from proofcheck.kernel.verdict import ProvedValue, RefutedRange
from proofcheck.store.files import (
    StoredCertificate,
    decode_certificate,
    decode_result,
    encode_certificate,
    encode_result,
    verify_certificate,
)
from tests.kernel.counterexample.members import make_instance
from tests.kernel.lowering.symbols import a, c, u, v, z
from tests.store.samples import (
    LEMMAS,
    encode_sample,
    find_certificate,
    find_matrix_certificate,
    load_sample_json,
    reverse_claim,
)

BY_FIRST_FACT = Proof((), (ProofCase(LoweringPlan(), (), (Identity((((0,), fmpq(1)),)),)),))


def verify_data(file):
    return decode_result(json.dumps(file))


def get_first_case(file):
    return [*file["proof"]["steps"], file["proof"]][0]["cases"][0]


@pytest.mark.parametrize("name", LEMMAS)
def test_file_round_trips_and_verifies(name):
    loaded = decode_certificate(encode_sample(name))
    assert loaded == find_certificate(name)
    assert encode_result(verify_certificate(loaded), loaded.id) == encode_sample(name)


def test_matrix_certificate_round_trips():
    assert decode_certificate(encode_certificate(find_matrix_certificate())) == find_matrix_certificate()


def test_decoding_lowers_each_case_once(monkeypatch):
    file, calls, lower = encode_sample("induction"), [], problem.lower_claim
    monkeypatch.setattr(problem, "lower_claim", lambda *args: calls.append(args) or lower(*args))
    proof = decode_result(file).proof
    assert len(calls) == sum(len(owner.cases) for owner in (*proof.steps, proof))


def test_facts_are_cited_by_rule_and_terms():
    file = load_sample_json("facts")
    case = get_first_case(file)
    ((fact, _),) = case["arguments"][0]["multipliers"]
    assert fact["rule"] == "descent lemma"
    assert [file["expressions"][case["samples"][i]["function"]][:2] for i in fact["samples"]] == [["function", "f"]] * 2


def test_citations_survive_a_change_in_the_order_of_the_lowering():
    file = load_sample_json("facts")
    unused = len(file["expressions"])
    file["expressions"] += [["param", "t", []], ["point", "t", []], ["norm", None, [unused + 1]]]
    file["expressions"] += [["le", None, [unused + 2, unused]], ["le", None, [unused, unused]]]
    file["hypotheses"][:0] = [unused + 4, unused + 3]
    file["witness"]["parameters"]["t"], file["witness"]["points"] = "1", {"t": ["0"]}
    assert verify_data(file).proof != find_certificate("facts").proof


@pytest.mark.parametrize(("properties", "weights"), [((pc.linear, pc.nonexpansive), (2, 0, 3)), (None, (2, 3))])
def test_every_kind_of_argument_round_trips(properties, weights):
    oracle = pc.operator("A", *properties) if properties else pc.function("q", pc.quadratic, pc.smooth(1)).grad
    stated = statement(oracle(u) @ oracle(v) <= c * a * norm2(oracle(z)), norm2(u) <= 1)
    table = problem.lower_claim(stated.setting, stated.claim, stated.domain).tables[0]
    span = next(index for index, template in enumerate(table.templates) if template.span)
    plain = next(index for index, template in enumerate(table.templates) if not template.span)
    facts = [(0,), (0, plain, 2, 1), (0, plain, 1, 1), (0, plain, 2), SpannedFactId(0, span, tuple(map(fmpq, weights)))]
    leaf = Identity(tuple((fact, make_parameter(1) / 3) for fact in facts), ((make_parameter(0), {5: fmpq(-1)}),))
    multipliers = ((0, span, 0, 1), Fraction(1, 3)), ((0, span, 1, 1), pc.sqrt(2).node)
    matrix = MatrixCertificate(multipliers, (((6, Fraction(1)),),), (4, 10), ((7,), (10**5000, 1)))
    inner = Have(fmpq(1), matrix, Vanish({5: fmpq(1)}, 5, leaf, Empty()))
    proof = Proof((), (ProofCase(LoweringPlan(), (), (Split(fmpq(1), True, Substitute(0, fmpq(2), leaf), inner),)),))
    assert decode_certificate(encode_certificate(StoredCertificate("", stated, Instance(), proof))).proof == proof


def test_bounds_on_a_parameter_round_trip():
    general = statement(norm2(u) <= c, norm2(u) <= 1)
    counterexample = make_instance(c="1/2", points={"u": 1})
    for result, verdict in (
        (ProvedValue(general, c.node, Fraction(3, 2), BY_FIRST_FACT), "proved at c = 3/2"),
        (RefutedRange(general, c.node, [counterexample], upper=Fraction(1, 2)), "refuted at every allowed c <= 1/2"),
        (
            RefutedRange(statement(norm2(u) <= c), c.node, [counterexample], is_scaled=True),
            "refuted at every allowed c",
        ),
    ):
        file = encode_result(result)
        assert decode_result(file) == result
        assert decode_certificate(file).verdict == verdict
        with pytest.raises(Rejected):
            decode_result(
                file.replace('"3/2"', '"0"').replace('"upper": "1/2"', '"upper": "2"').replace("true", "false")
            )


def test_huge_integers_round_trip():
    huge = 7**9000
    proof = Proof((), (ProofCase(LoweringPlan(), (), (Identity((), ((fmpq(huge), {4: fmpq(1)}),)),)),))
    original = StoredCertificate(
        "huge", statement(0 <= huge * norm2(u)), Instance(points={"u": (Fraction(huge, 3),)}), proof
    )
    assert StoredCertificate.from_result(decode_result(encode_certificate(original)), "huge") == original


@pytest.mark.parametrize("name", ["square", "facts", "induction", "false", "false for a draw"])
def test_reversed_claim_is_rejected(name):
    with pytest.raises(Rejected):
        verify_data(reverse_claim(load_sample_json(name)))


def test_changed_weight_is_rejected():
    file = load_sample_json("square")
    get_first_case(file)["arguments"][0]["squares"][0][0] = "1/3"
    with pytest.raises(Rejected, match="differ"):
        verify_data(file)


def test_dropped_hypothesis_is_rejected():
    with pytest.raises(Rejected):
        verify_data(load_sample_json("square") | {"hypotheses": []})


@pytest.mark.parametrize(
    "change",
    [
        {"rule": "cocoercivity"},
        {"occurrence": 1},
        {"samples": [0, 1, 0]},
        {"samples": [9]},
        {"hypothesis": 0},
        {"samples": []},
    ],
)
def test_unknown_fact_is_rejected(change):
    file = load_sample_json("facts")
    get_first_case(file)["arguments"][0]["multipliers"][0][0] |= change
    with pytest.raises(Rejected, match=r"no fact|lists only"):
        verify_data(file)


@pytest.mark.parametrize("key", ["atoms", "parameters"])
def test_unknown_symbol_is_rejected(key):
    file = load_sample_json("square")
    get_first_case(file)[key][0]["term"] = file["claim"]
    with pytest.raises(Rejected, match=f"entry 0 of a case's `{key}`"):
        verify_data(file)


def test_witness_must_satisfy_the_hypotheses():
    file = load_sample_json("square")
    file["witness"]["parameters"] = dict.fromkeys(file["witness"]["parameters"], "-1")
    with pytest.raises(Rejected, match="witness"):
        verify_data(file)
    with pytest.raises(Rejected, match="witness"):
        verify_certificate(replace(find_certificate("square"), instance=None))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "not valid JSON"),
        ("[" * 100_000, "not valid JSON"),
        ('{"a": 1}', "not a certificate"),
        ('{"format": "proofcheck certificate", "version": 3}', "upgrade"),
        ('{"format": "proofcheck certificate", "version": 1, "version": 1}', "twice"),
    ],
    ids=["empty", "deep", "foreign", "later", "repeated"],
)
def test_other_json_is_an_input_error(content, message):
    with pytest.raises(InputError, match=message):
        decode_certificate(content)


@pytest.mark.parametrize(
    "weight", ["__import__('os').getcwd()", "1e3", "1/0", 0.5, [[["1", []]], []], [[["1", [[0, 10**5]]]], [["1", []]]]]
)
def test_bad_number_is_reported_with_its_path(weight):
    file = load_sample_json("square")
    get_first_case(file)["arguments"][0]["squares"][0][0] = weight
    with pytest.raises(Rejected, match=r"Expected a .*proof\.cases\[0\]\.arguments\[0\]\.squares\[0\]\[0\]"):
        verify_data(file)


@pytest.mark.parametrize(
    "change", [{"factor": [["1/2"]]}, {"factor": [[1]]}, {"atoms": [-1]}, {"null": [[[0, True]]]}, {"numbers": []}]
)
def test_damaged_matrix_certificate_is_rejected(change):
    file = json.loads(encode_certificate(find_matrix_certificate()))
    get_first_case(file)["arguments"][0] |= change
    with pytest.raises(Rejected, match="damaged"):
        verify_data(file)


def list_entries(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from list_entries(value[key])


def count_rejected_mutations(text, seed):
    """Of 100 random edits. Any exception other than the two documented ones fails the test."""
    rng, rejected_count = random.Random(seed), 0
    junk = [None, True, -1, 0, 1, 3, 10**30, 1.5, "", "1/0", "-7/2", "add", "pow", [], [[]], {}, {"kind": "empty"}]
    for _ in range(100):
        file = json.loads(text)
        container, key = rng.choice(list(list_entries(file)))
        if rng.random() < 0.2:
            del container[key]
        else:
            container[key] = rng.choice(junk)
        try:
            verify_data(file)
        except InputError, Rejected:
            rejected_count += 1
    return rejected_count


@pytest.mark.parametrize("name", ["square", "facts", "induction", "false"])
def test_random_damage_is_rejected(name):
    assert count_rejected_mutations(encode_sample(name), name) > 85
