"""Decides one statement. The cheap searches for a proof and for a counterexample run first."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from proofcheck import refute
from proofcheck.api.lemma import Citation
from proofcheck.budget import Deadline
from proofcheck.check import pep_check
from proofcheck.check.numerical import decide_numerically, is_long
from proofcheck.check.parameter_points import get_instance_point
from proofcheck.check.result import Check, Outcome, Proved, Refuted, Result
from proofcheck.errors import OutOfTime
from proofcheck.invariant_search import make_refuted
from proofcheck.kernel.counterexample import Instance
from proofcheck.kernel.proof.certificate import Proof
from proofcheck.kernel.syntax.statement import Statement
from proofcheck.prove import Attempt, prove

_PROOF_SHARE = 0.6  # of the remaining time, so that the thorough search for a counterexample can still run
_ACCEPTED = Check(Outcome.PASSED, "the kernel accepted a certificate")


def find_counterexample(statement: Statement, deadline: Deadline, seed: int) -> Refuted | None:
    """Run every search for a counterexample, for a statement that is expected to be false."""
    instance = refute.search_counterexample(statement, seed, deadline, "quick", with_witness=False).counterexample
    instance = instance or pep_check.find_sdp_counterexample(statement, deadline, seed, is_reproducible=True)
    instance = (
        instance
        or refute.search_counterexample(statement, seed, deadline, "thorough", with_witness=False).counterexample
    )
    return make_refuted(statement, instance) if instance else None


@dataclass
class VerdictSearch:
    """Collects the evidence on `statement` in `result`, and passes each update to `progress`."""

    result: Result
    statement: Statement
    deadline: Deadline
    seed: int
    progress: Callable[[Result], None]
    witness: Instance | None = None
    suspect: refute.Suspect | None = None  # an instance that violates the claim in floating point only
    instance_count: int = 0
    attempt: Attempt | None = None  # the latest search for a proof
    search_late_steps: Callable[[Statement, Deadline, int], Instance | None] | None = None  # runs if no proof is found

    def run_checks(self, by: Sequence[Citation] | None, earlier: Sequence[Citation]) -> Result:
        """Run the three checks. `by` is the author's argument, and `earlier` lists further relations to cite."""
        try:
            proof, instance = self._search(by, earlier)
            self._record_verdict(proof, instance)
            self._run_pep_check(instance)
        except OutOfTime:
            if self.result.certificate is None:
                self._add_remark("the time limit was reached")
        return self.result

    def confirm_proof(self, proof: Proof) -> Result:
        """Run the adversarial check at a best constant, which an SDP has produced."""
        self._record_verdict(proof, self._run_adversary("quick"))
        return replace(self.result, pep=Check(Outcome.PASSED, "the constant is the SDP's worst case"))

    def _search(
        self, by: Sequence[Citation] | None, earlier: Sequence[Citation]
    ) -> tuple[Proof | None, Instance | None]:
        statement = self.statement
        proof, instance, is_long_run = None, self._run_adversary("quick"), is_long(statement)
        if is_long_run and not instance and by is None:
            proof, instance = self._decide_numerically()
        if not (proof or instance):
            proof = self._search_proof(by, earlier)
        if not (proof or instance or is_long_run):
            proof, instance = self._decide_numerically()
        if not (proof or instance) and self.search_late_steps:
            instance = self.search_late_steps(statement, self.deadline, self.seed)
        if not (proof or instance) or (proof and not self.witness):
            instance = self._run_adversary("thorough")
        if not (proof or instance):
            instance = pep_check.find_sdp_counterexample(statement, self.deadline, self.seed)
            if instance and not is_long_run:
                instance = refute.shrink_instance(statement, instance, self.deadline)
        return proof, instance

    def _update(self, result: Result) -> None:
        self.result = result
        self.progress(result)

    def _add_remark(self, remark: str) -> None:
        self._update(replace(self.result, remarks=(*self.result.remarks, remark)))

    def _run_adversary(self, effort: Literal["quick", "thorough"]) -> Instance | None:
        search = refute.search_counterexample(
            self.statement, self.seed, self.deadline, effort, with_witness=not self.witness
        )
        self.witness, self.suspect = self.witness or search.witness, search.suspect or self.suspect
        self.instance_count += search.tried
        if search.counterexample or self.suspect:
            check = Check(
                Outcome.FAILED, "an instance violates it" + " in floating point" * (not search.counterexample)
            )
        elif self.instance_count:
            # The exact count depends on rounding, as the adversary follows near violations.
            count = 10 ** (len(str(self.instance_count)) - 1)
            check = Check(Outcome.PASSED, f"no violation on at least {count:,} instance{'s' * (count > 1)}")
        else:
            check = Check(Outcome.INCONCLUSIVE, "no random instance satisfied the hypotheses")
        self._update(replace(self.result, adversarial=check))
        return search.counterexample

    def _decide_numerically(self) -> tuple[Proof | None, Instance | None]:
        decision = decide_numerically(
            self.statement, self.deadline.limit_to(self.deadline.get_remaining() / 2), self.seed
        )
        instance = decision.counterexample
        if instance and not is_long(self.statement):
            instance = refute.shrink_instance(self.statement, instance, self.deadline)
        return decision.proof, instance

    def _search_proof(self, by: Sequence[Citation] | None, earlier: Sequence[Citation]) -> Proof | None:
        statement, deadline = self.statement, self.deadline.limit_to(_PROOF_SHARE * self.deadline.get_remaining())
        if by is not None:
            if proof := prove(statement, deadline.limit_to(deadline.get_remaining() / 2), self.seed, by=by).proof:
                self._update(replace(self.result, symbolic=Check(Outcome.PASSED, "it follows from what it cites")))
                return proof
            self._add_remark("it was not derived from what it cites alone")
        self.attempt = attempt = prove(statement, deadline, self.seed, earlier=earlier)
        self._update(replace(self.result, symbolic=_ACCEPTED if attempt.proof else _describe_failure(attempt)))
        return attempt.proof

    def _record_verdict(self, proof: Proof | None, instance: Instance | None) -> None:
        if proof and (instance or self.suspect):
            message = "a claim that the kernel proved is violated on an instance"
            self._update(replace(self.result, certificate=None, fault=message))
        elif instance:
            symbolic = Check(Outcome.FAILED, "the kernel accepted a counterexample in exact arithmetic")
            self._update(replace(self.result, certificate=make_refuted(self.statement, instance), symbolic=symbolic))
        elif proof and self.witness:
            symbolic = self.result.symbolic if self.result.symbolic.outcome is Outcome.PASSED else _ACCEPTED
            certificate = self.result.certificate
            if not (isinstance(certificate, Proved) and certificate.proof is proof):
                certificate = Proved(self.statement, proof, self.witness)
            self._update(replace(self.result, certificate=certificate, symbolic=symbolic))
        elif not self.witness:
            self._add_remark(
                "no instance that satisfies all the hypotheses was found, so they may contradict each other"
            )

    def _run_pep_check(self, instance: Instance | None) -> None:
        statement, deadline, certificate = self.statement, self.deadline, self.result.certificate
        check = pep_check.check_worst_case(
            statement, deadline, self.seed, get_instance_point(instance) if instance else None
        )
        if isinstance(certificate, Proved) and check.outcome is not Outcome.PASSED:
            if check.outcome is Outcome.FAILED and pep_check.find_sdp_counterexample(statement, deadline, self.seed):
                message = "a claim that the kernel proved is violated by the SDP's worst case"
                self._update(replace(self.result, certificate=None, fault=message))
            else:
                check = pep_check.check_each_case(statement, certificate.proof, self.seed, deadline)
        elif certificate is None and check.outcome is Outcome.FAILED:
            check = Check(Outcome.INCONCLUSIVE, f"{check.detail}, but it was not rounded to an exact instance")
        elif isinstance(certificate, Refuted) and check.outcome is Outcome.PASSED:
            check = Check(Outcome.INCONCLUSIVE, "the violation is too small for the SDP solver to detect")
        self._update(replace(self.result, pep=check))


def _describe_failure(attempt: Attempt) -> Check:
    if attempt.evidence.obstacle and not attempt.evidence.is_lowered:
        return Check(Outcome.INCONCLUSIVE, attempt.evidence.obstacle)
    detail = "the search for a certificate ran out of time" if attempt.out_of_time else "no certificate was found"
    return Check(Outcome.INCONCLUSIVE, detail)
