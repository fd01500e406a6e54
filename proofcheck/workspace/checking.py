"""The verdict of a claim, and the sequence of queries that determines it."""

from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass, replace

from proofcheck.check.options import Options
from proofcheck.check.result import Result, Verdict
from proofcheck.workspace.causes import find_cause
from proofcheck.workspace.claims import Claim
from proofcheck.workspace.queries import Query


@dataclass(frozen=True)
class CheckedClaim:
    """A claim with what is known about it."""

    claim: Claim
    result: Result | None = None  # None if the claim is unread or assumed
    proved_if: Sequence[str] = ()  # the other readings under which a refuted claim is proved
    undecided_if: Sequence[str] = ()  # the other readings under which it is neither proved nor refuted
    follows_from: str = ""  # the id of an earlier failing claim that implies this failing one

    @property
    def verdict(self) -> Verdict:
        reading = self.claim.reading
        if self.claim.read_failure:
            return Verdict.UNDECIDED
        if self.result is None:
            return Verdict.ASSUMED if reading and reading.is_assumed else Verdict.UNREAD
        is_doubtful = reading and reading.is_inferred and (reading.doubts or self.proved_if or self.undecided_if)
        return Verdict.SUSPECT if self.result.verdict is Verdict.REFUTED and is_doubtful else self.result.verdict

    @property
    def expected(self) -> Verdict:
        return Verdict.REFUTED if self.claim.lemma and self.claim.lemma.erratum else Verdict.PROVED

    @property
    def has_counterexample(self) -> bool:
        return self.verdict in (Verdict.REFUTED, Verdict.SUSPECT)

    @property
    def internal_error(self) -> str:
        return "" if self.result is None else self.result.fault

    @property
    def exit_status(self) -> int:
        """The exit status that this claim alone would give."""
        if self.verdict in (Verdict.UNDECIDED, Verdict.UNREAD, Verdict.SUSPECT):
            return 3
        return 1 if self.verdict not in (self.expected, Verdict.ASSUMED) else 3 if self.internal_error else 0


def compute_exit_status(checked_claims: Iterable[CheckedClaim]) -> int:
    """Return 1 if some claim has the opposite verdict, else 3 if some is open, else 0."""
    return min((checked.exit_status for checked in checked_claims if checked.exit_status), default=0)


# Yields a Query and is sent its Result; yields a Checked whose verdict is final; or yields None to be resumed later.
type Procedure = Generator[Query | CheckedClaim | None, Result, CheckedClaim]


def check_claim(claim: Claim, options: Options, get_earlier_failures: Callable[[], list[Claim] | None]) -> Procedure:
    """Decide `claim`. For a refuted one, try its other readings, then search for repairs and for an earlier cause.

    `get_earlier_failures` returns the failing claims before it in its derivation, or None while some lack a verdict.
    """
    lemma, reading = claim.lemma, claim.reading
    if lemma is None:
        return CheckedClaim(claim)
    result = yield Query(lemma, replace(options, repairs=False), claim.earlier)
    checked = CheckedClaim(claim, result)
    if result.verdict is not Verdict.REFUTED:
        return checked
    if reading and reading.undescribed:
        return CheckedClaim(replace(claim, reading=replace(reading, problem=reading.undescribed)))

    verdict_options = Options(options.timeout, options.seed, repairs=False)
    for description, statement in reading.alternatives if reading else ():
        alternative = yield Query(replace(lemma, statement=statement), verdict_options, claim.earlier)
        if alternative.verdict is Verdict.PROVED and not alternative.fault:
            checked = replace(checked, proved_if=(*checked.proved_if, description))
        elif alternative.verdict is not Verdict.REFUTED:
            checked = replace(checked, undecided_if=(*checked.undecided_if, description))
    yield checked

    checked = replace(checked, result=(yield Query(lemma, options, refutation=result)))
    if (failures := get_earlier_failures()) is None or failures:
        yield checked
    while (failures := get_earlier_failures()) is None:
        yield None
    causes = [failure.lemma for failure in failures if failure.lemma]
    return replace(checked, follows_from=(yield from find_cause(lemma, causes, options)))
