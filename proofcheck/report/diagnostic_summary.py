"""Groups the verdicts of a document by theorem, and lists what was not checked."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from proofcheck.check.result import Verdict
from proofcheck.report import findings
from proofcheck.workspace.checking import CheckedClaim

SCOPE_NOTE = "Only relations in display math are checked; inline math and the reasoning in prose are not."

_MAX_LISTED_LINES = 8


@dataclass(frozen=True)
class TheoremSummary:
    title: str
    location: str
    counts: str  # the number of claims with each verdict
    first_error: str  # the first line that is refuted or suspect, if any
    unchecked: str  # the lines that are undecided or unread, if any


def summarize_theorems(checked_claims: Sequence[CheckedClaim]) -> list[TheoremSummary]:
    """Return one summary per theorem, and one per file for the claims outside any; none if no claim has a theorem."""
    groups: defaultdict[tuple[str, str], list[CheckedClaim]] = defaultdict(list)
    has_theorem = False
    for checked in checked_claims:
        if reading := checked.claim.reading:
            theorem = reading.theorem
            has_theorem |= theorem is not None
            key = (theorem.title, str(theorem.location)) if theorem else ("Outside any theorem", checked.claim.file)
            groups[key].append(checked)
    return [_summarize_group(*key, group) for key, group in groups.items() if has_theorem]


def _summarize_group(title: str, location: str, group: Sequence[CheckedClaim]) -> TheoremSummary:
    failures = [checked for checked in group if checked.has_counterexample]
    causes = [checked for checked in failures if not checked.follows_from] or failures
    unchecked = [
        f"{_format_lines(lines, location)} ({verdict})"
        for verdict in (Verdict.UNDECIDED, Verdict.UNREAD)
        if (lines := [checked for checked in group if checked.verdict is verdict])
    ]
    return TheoremSummary(
        title, location, findings.format_summary(group), _format_lines(causes[:1], location), ", ".join(unchecked)
    )


def _format_lines(group: Sequence[CheckedClaim], location: str) -> str:
    """Format line numbers, with the file's name where it is not that of `location`."""
    names = {
        str(claim.line) if f"{location}:".startswith(f"{claim.file}:") else f"{claim.file}:{claim.line}": None
        for claim in (checked.claim for checked in group)
    }
    listed = ", ".join(list(names)[:_MAX_LISTED_LINES]) + ", ..." * (len(names) > _MAX_LISTED_LINES)
    return listed and f"line{'s' * (len(names) > 1)} {listed}"
