"""A kernel result cannot be obtained without a certificate that the kernel accepts."""

import copy
import pickle
from dataclasses import FrozenInstanceError, replace
from fractions import Fraction

import pytest
from flint import fmpq

from proofcheck import norm2, statement
from proofcheck.errors import Rejected
from proofcheck.kernel import verdict
from proofcheck.kernel.proof import check
from proofcheck.kernel.proof.certificate import Identity, Proof
from proofcheck.kernel.verdict import Proved, ProvedValue, Refuted
from tests.kernel.counterexample.members import make_instance
from tests.kernel.lowering.symbols import L, a, c, u
from tests.kernel.proof.by_hand import build_case

PROOF = Proof((), (build_case(Identity((((0,), fmpq(1)),))),))
TRUE, FALSE = statement(norm2(u) <= 2, norm2(u) <= 1), statement(norm2(u) <= 0, norm2(u) <= 1)
INSIDE, OUTSIDE = make_instance(points={"u": 1}), make_instance(points={"u": 2})


def test_constructors_check_the_certificate():
    assert Proved(TRUE, PROOF, INSIDE).evaluation.holds
    assert Refuted(FALSE, INSIDE).evaluation.holds is False
    for construct in (
        lambda: Proved(FALSE, PROOF, make_instance(points={"u": 0})),
        lambda: Proved(TRUE, Proof((), (build_case(),)), INSIDE),
        lambda: Proved(TRUE, PROOF, OUTSIDE),
        lambda: Refuted(TRUE, INSIDE),
        lambda: Refuted(FALSE, OUTSIDE),
    ):
        with pytest.raises(Rejected):
            construct()


def test_proved_rejects_a_witness_that_violates_the_claim(monkeypatch):
    monkeypatch.setattr(verdict, "require_proof", lambda *_: None)
    with pytest.raises(Rejected, match="false on its own witness"):
        Proved(FALSE, PROOF, INSIDE)


def test_replace_checks_again_and_assignment_fails():
    proved = Proved(TRUE, PROOF, make_instance(points={"u": 0}))
    with pytest.raises(Rejected):
        replace(proved, statement=FALSE)
    with pytest.raises(Rejected):
        replace(Refuted(FALSE, INSIDE), statement=TRUE)
    with pytest.raises(FrozenInstanceError):
        proved.statement = FALSE
    assert copy.copy(proved) is copy.deepcopy(proved) is proved


def test_subclassing_fails():
    with pytest.raises(TypeError, match="cannot subclass"):
        type("Unchecked", (Proved,), {"__post_init__": lambda _: None})


def test_accepted_proof_is_not_checked_twice(monkeypatch):
    proof = replace(PROOF)
    check.check_proof(TRUE, proof)
    monkeypatch.setattr(check, "check_proof", lambda *_: pytest.fail("checked twice"))
    assert Proved(TRUE, proof, INSIDE).proof is proof


def test_pickle_is_checked_again_unless_this_process_signed_it(monkeypatch):
    calls, check_counterexample = [], verdict.check_counterexample
    refuted = Refuted(FALSE, INSIDE)
    monkeypatch.setattr(verdict, "check_counterexample", lambda *args: calls.append(1) or check_counterexample(*args))
    assert pickle.loads(pickle.dumps(refuted)).evaluation == refuted.evaluation
    assert not calls
    unpickle, (payload, signature) = refuted.__reduce__()
    assert unpickle(payload, b"from another process") == refuted
    assert calls == [1]
    with pytest.raises(Rejected):
        unpickle(pickle.dumps((Refuted, [TRUE, INSIDE, refuted.evaluation])), signature)


def test_proved_value_needs_a_proof_at_an_allowed_value():
    general = statement(norm2(u) <= c, [norm2(u) <= 1, L == 2, a == c / L, a <= 2])
    assert ProvedValue(general, c.node, Fraction(4), PROOF).instantiated.claim == (norm2(u) <= 4).node
    with pytest.raises(Rejected, match="sign"):
        ProvedValue(general, c.node, Fraction(1, 2), PROOF)
    with pytest.raises(Rejected, match="hypothesis"):
        ProvedValue(general, c.node, Fraction(5), PROOF)
    with pytest.raises(Rejected, match="real parameter"):
        ProvedValue(general, u.node, Fraction(4), PROOF)
