"""What is reported about one claim. The terminal, GitHub, pytest and the language server all render this."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING

from proofcheck.check.result import Refuted, Result, Verdict
from proofcheck.printing import format_text
from proofcheck.report import findings
from proofcheck.report.blocks import Inline, Notation
from proofcheck.report.counterexample import summarize_counterexample
from proofcheck.report.diagnostic_fixes import Fix, format_setting_comment, get_suggestion, list_fixes
from proofcheck.report.plain import escape_controls, render_inline
from proofcheck.report.repairs import describe_repair, format_source
from proofcheck.workspace.checking import CheckedClaim
from proofcheck.workspace.claims import Claim
from proofcheck.workspace.internal_errors import INTERNAL_ERROR_LABEL

if TYPE_CHECKING:
    from proofcheck.notes import Problem, SourceLocation


class Severity(StrEnum):
    ERROR = "error"  # the opposite of the expected verdict, or an internal error
    WARNING = "warning"  # undecided, unread or suspect
    NOTICE = "notice"  # the expected verdict, with a constant that was asked for
    NONE = "none"


@dataclass(frozen=True)
class Diagnostic:
    """Each text is one printable line."""

    severity: Severity
    title: str  # the verdict, in words
    location: str
    source_location: (
        SourceLocation | None
    )  # the span to mark: the relation's sign, or the token that was not understood
    statement: str  # the claim as it was read
    evidence: Sequence[str]  # known as soon as the verdict is
    notes: Sequence[str]  # may grow until the claim is final
    fixes: Sequence[Fix]

    @property
    def details(self) -> list[str]:
        return [*self.evidence, *self.notes]


def make_diagnostic(checked: CheckedClaim) -> Diagnostic:
    claim = checked.claim
    location = f"{claim.file}:{claim.line}"
    if claim.location is not None and claim.location.cell:
        location += f" (cell {claim.location.cell})"
    elif claim.location is None and claim.lemma is not None:
        location += f" {claim.id}"
    return Diagnostic(
        _get_severity(checked),
        findings.format_verdict(checked),
        escape_controls(location),
        claim.problem.location if claim.problem else claim.location,
        escape_controls(format_text(claim.lemma.statement.claim)) if claim.lemma else "",
        [render_inline(parts) for parts in _list_evidence(checked)],
        [render_inline(parts) for parts in _list_notes(checked)],
        list_fixes(checked),
    )


def list_doubts(checked: CheckedClaim) -> list[str]:
    """Return the reasons for which a claim is suspect rather than refuted."""
    reading = checked.claim.reading
    if checked.verdict is not Verdict.SUSPECT or reading is None:
        return []
    return [
        *(f"{doubt.location}: {doubt.message}" for doubt in reading.doubts),
        *(f"it is proved under another reading: {description}" for description in checked.proved_if),
        *(f"it is not refuted under another reading: {description}" for description in checked.undecided_if),
    ]


def _get_severity(checked: CheckedClaim) -> Severity:
    if checked.exit_status == 1 or checked.internal_error:
        return Severity.ERROR
    if checked.exit_status:
        return Severity.WARNING
    result = checked.result
    return Severity.NOTICE if result is not None and (result.constants or result.some) else Severity.NONE


def _list_evidence(checked: CheckedClaim) -> Iterator[Inline]:
    if checked.claim.problem is not None:
        yield [_format_problem(checked.claim, checked.claim.problem)]
    yield from ([doubt] for doubt in list_doubts(checked))
    if checked.result is not None and isinstance(checked.result.certificate, Refuted):
        yield summarize_counterexample(checked.result.certificate)


def _format_problem(claim: Claim, problem: Problem) -> str:
    is_elsewhere = (problem.location.file, problem.location.line) != (claim.file, claim.line)
    return f"{problem.location}: {problem.message}" if is_elsewhere else problem.message


def _list_notes(checked: CheckedClaim) -> Iterator[Inline]:
    claim = checked.claim
    if checked.internal_error:
        yield [f"{INTERNAL_ERROR_LABEL}: {checked.internal_error} ({findings.INTERNAL_ERROR_ADVICE})"]
    if checked.follows_from:
        yield [f"it would hold if {checked.follows_from} did; fix that line first"]
    if checked.result is not None:
        yield from _list_findings(claim, checked.result)
    if suggestion := get_suggestion(checked):
        yield [f"help: if it is meant, add before the display: {format_setting_comment(claim.file, suggestion)}"]
        if claim.needs_infer_in:
            comment = format_setting_comment(claim.needs_infer_in, "infer")
            yield [f"help: and keep the inferred hypotheses with a first line {comment}"]
    doubts = list_doubts(checked)
    yield from ([f"note: {remark}"] for remark in findings.list_remarks(checked) if remark not in doubts)


def _list_findings(claim: Claim, result: Result) -> Iterator[Inline]:
    write = Notation(claim.spelling)
    if result.verdict is Verdict.UNDECIDED or result.fault:
        yield from ([f"{name}: {check.detail or check.outcome}"] for name, check in findings.get_checks(result).items())
    yield from findings.describe_constants(result, write)
    for label, values in (("with", result.some), ("chosen:", result.chosen)):
        if values:
            yield [
                f"{label} "
                f"{', '.join(f'{format_text(parameter)} = {format_text(value)}' for parameter, value in values)}"
            ]
    if result.tightness:
        yield [result.tightness]
    if result.unused:
        yield findings.describe_unused(result, write)
    for repair in result.repairs:
        original, repaired = result.lemma.statement, repair.proved.statement.claim
        formula = format_source(repaired, claim.spelling) if claim.location else format_text(repaired)
        yield [
            "help: it is proved ",
            *describe_repair(repair, original, write),
            f": {formula}" * (repaired != original.claim),
        ]
