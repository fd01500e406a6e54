"""Results built from saved samples, so that the layouts are tested apart from `decide`."""

from dataclasses import replace

from proofcheck.check.result import Result
from proofcheck.store.files import verify_certificate
from proofcheck.workspace.checking import CheckedClaim
from proofcheck.workspace.claims import Claim
from tests.store.samples import LEMMAS, find_certificate


def result(name, **changes):
    return Result(replace(LEMMAS[name], **changes), verify_certificate(find_certificate(name)))


def claim_of(name, **fields):
    return Claim(LEMMAS[name].id, "m.py", 3, LEMMAS[name], **fields)


def checked(name, fault="", **changes):
    results_so_far = replace(result(name, **changes), fault=fault)
    return CheckedClaim(Claim(results_so_far.lemma.id, "m.py", 3, results_so_far.lemma), results_so_far)
