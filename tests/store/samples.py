"""Saved proofs and counterexamples that the searches find quickly."""

import json
from functools import cache

from proofcheck import Points, convex, define, function, indices, norm2, smooth, statement
from proofcheck.budget import Deadline
from proofcheck.lemmas import basic, gd, svrg
from proofcheck.pep import decide
from proofcheck.prove import prove
from proofcheck.refute import find_witness, search_counterexample
from proofcheck.store.files import StoredCertificate, encode_certificate

LEMMAS = {
    "square": basic.young,
    "facts": gd.sufficient_decrease,
    "induction": gd.linear_rate,
    "random": svrg.variance,
    "false": svrg.cocoercivity_squared,
    "false for a draw": svrg.variance_pointwise,
}


@cache
def find_certificate(name):
    lemma = LEMMAS[name]
    if lemma.erratum:
        return StoredCertificate(lemma.id, lemma.statement, search_counterexample(lemma.statement).counterexample)
    proof = prove(lemma.statement, Deadline.after(30), by=lemma.by).proof
    assert proof is not None
    return StoredCertificate(lemma.id, lemma.statement, find_witness(lemma.statement), proof)


@cache
def find_matrix_certificate():
    """Three gradient steps at fixed parameters, with a solver's multipliers."""
    (k,), x, f = indices("k"), Points("x"), function("f", convex, smooth(1))
    x_star = f.minimizer()
    claim = statement(f(x[3]) - f(x_star) <= norm2(x[0] - x_star) / 13, define(x[k + 1], x[k] - f.grad(x[k])))
    return StoredCertificate("three steps", claim, find_witness(claim), decide(claim).proof)


@cache
def encode_sample(name):
    return encode_certificate(find_certificate(name))


def load_sample_json(name):
    return json.loads(encode_sample(name))


def reverse_claim(file):
    """The same file with the sides of its claim exchanged."""
    file["expressions"][file["claim"]][2].reverse()
    return file
